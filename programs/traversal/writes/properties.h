/* Sets and removes properties, at the owner of their element and while no other thread runs.
 * Errors point at the run's step. Everything here is local. */
#pragma once

#include "programs/traversal/executor.h"

/* The default for anything but a token of that family. */
Cardinality cardinality_of(Value token);

typedef struct Assignment {
    Cardinality cardinality;
    Value key;
    Value value;  /* Null removes. Cardinality.list(1) and the like bring their own cardinality. */
    Value metas;  /* A map, which may give the property a T.id; or absent. */
    bool appends; /* With no cardinality given or declared, it is added to the other values. */
} Assignment;

/* Writes for one step. It keeps what it last looked up. */
typedef struct Editor {
    const OperatorState *run;
    Arena *scratch;

    ElementKind kind;
    GraphKey *key;
    const char *label; /* For which `declared` holds; NULL if for none. */
    KeyDeclaration declared;

    struct Crowds *crowds; /* Of vertices with many values under a key; NULL until it meets one. */
} Editor;

#define editor_fail(editor, ...) \
    step_fail((editor)->run->context, (editor)->run->op->step, __VA_ARGS__)

/* Fails unless `name` can be stored as `what`: "label" or "key". */
MUST_CHECK bool name_check(Context *context, const Step *step, const char *what, Value name);

/* `*object` is an element or a vertex property, which is then replaced by what it has become. */
MUST_CHECK bool property_assign(Editor *editor, Value *object, Assignment assignment);

/* Of any kind. One that is gone already is no error. After the last of them, and before anything
 * else reads or writes, call properties_close_gaps. */
MUST_CHECK bool property_remove(Editor *editor, Value property);
MUST_CHECK bool properties_close_gaps(Editor *editor);

/* Copies the items of a multi to where later writes can append to them, as an overlay needs. */
MUST_CHECK bool property_make_room(Arena *arena, Value *multi);
