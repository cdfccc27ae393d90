/* The scope operator, and what its three files share: scope.c lowers it, scope_run.c sends parents
 * into its children, and scope_return.c ends those children. */
#pragma once

#include "programs/traversal/operators/scope.h"

typedef enum ScopeResult {
    SCOPE_RESULT_FIRST,
    SCOPE_RESULT_SLOTS, /* A list with a result for each item of the parent's list. */
    SCOPE_RESULT_ALL,
} ScopeResult;

typedef struct ScopeSettings {
    ScopeResult result;
    Lane from;
    Lane to;
    FlatMap flat_map;
    bool keyed;   /* Results add their order keys to their parents'. */
    bool serial;  /* One parent at a time, in order. */
    bool ordered; /* Its writes keep the order of the parents. */
    bool held;    /* Nothing goes on until the child has run for all parents. */
    bool cuts;    /* The child has an operator that stops early, such as limit(). */
    bool heavy;   /* A parent may take much memory, so few go at once until that is measured. */
} ScopeSettings;

/* The stretch of parents that a child is running for. */
typedef struct ParentBatch {
    FirstResults firsts; /* For SCOPE_RESULT_ALL, a value is there if any result has come. */
    OperatorState *owner;
    Batch *parents;
} ParentBatch;

/* Its settings are a ScopeSettings. */
extern const OperatorKind SCOPE_OPERATOR;

/* Local. Ends a subplan so that each result fills the slot that the lane `index` names. */
MUST_CHECK bool lower_return_slot(Lowering *child, Lane result, Lane index);

/* Local. Ends a subplan so that the owner emits each result, joined to its parent. */
MUST_CHECK bool lower_return_all(Lowering *child);
