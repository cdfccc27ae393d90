/* What scope.c, which sends parents into a child, shares with the operators that end the child. */
#pragma once

#include "programs/traversal/operators/scope.h"

typedef enum Yield {
    YIELD_FIRST,
    YIELD_SLOTS, /* A list with a result for each item of the parent's list. */
    YIELD_ALL,
} Yield;

typedef struct Nesting {
    Yield yield;
    Lane from;
    Lane to;
    Descent descent;
    bool keyed;   /* Results add their order keys to their parents'. */
    bool serial;  /* One parent at a time, in order. */
    bool ordered; /* Its writes keep the order of the parents. */
    bool held;    /* Nothing goes on until the child has run for all parents. */
    bool cuts;    /* The child has a window on rows as they come. */
    bool heavy;   /* A parent may take much memory, so few go at once until that is measured. */
} Nesting;

/* The stretch of parents that a child is running for. */
typedef struct ParentBatch {
    Firsts firsts; /* For YIELD_ALL, a value is there if any result has come. */
    OperatorState *owner;
    Batch *parents;
} ParentBatch;

/* Local. Ends a subplan so that each result fills the slot that the lane `index` names. */
MUST_CHECK bool lower_return_slot(Lowering *child, Lane result, Lane index);

/* Local. Ends a subplan so that the owner emits each result, joined to its parent. */
MUST_CHECK bool lower_return_all(Lowering *child);
