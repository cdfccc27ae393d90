/* Sets and removes properties, at the owner of their element and while no other thread runs.
 * Errors point at the run's step. Everything here is local. */
#pragma once

#include "programs/traversal/executor.h"

/* The cardinality that a token names; CARDINALITY_DEFAULT for any other value. */
Cardinality cardinality_of(Value token);

typedef struct Assignment {
    Cardinality cardinality;
    Value key;
    Value value;  /* Null removes. Cardinality.list(1) and the like bring their own cardinality. */
    Value metas;  /* A map, which may give the property a T.id; or absent. */
    bool appends; /* With no cardinality given or declared, it is added to the other values. */
} Assignment;

/* The context of one step's writes. It caches the last key and declaration that it looked up. */
typedef struct GraphEditor {
    const OperatorState *run;
    Arena *scratch;

    ElementKind kind;
    GraphKey *key;
    const char *label; /* The label that `declared` was looked up for, or NULL. */
    KeyDeclaration declared;

    /* Indexes for vertices with many values under a key; NULL until one is needed. */
    struct MultiIndexes *indexes;
} GraphEditor;

#define editor_fail(editor, ...) \
    step_fail((editor)->run->context, (editor)->run->op->step, __VA_ARGS__)

/* Fails unless `name` can be stored as `what`: "label" or "key". */
MUST_CHECK bool name_check(Context *context, const Step *step, const char *what, Value name);

/* `*object` is an element or a vertex property, which is then replaced by what it has become. */
MUST_CHECK bool property_assign(GraphEditor *editor, Value *object, Assignment assignment);

/* Removes a property of a vertex or an edge, or a meta-property. One that is gone already is no
 * error. After the last removal, and before anything else reads or writes, call
 * properties_close_gaps. */
MUST_CHECK bool property_remove(GraphEditor *editor, Value property);
MUST_CHECK bool properties_close_gaps(GraphEditor *editor);
