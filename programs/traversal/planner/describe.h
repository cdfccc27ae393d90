/* A physical plan in words, for explain() and profile(). */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

typedef struct OperatorLine {
    int depth;
    const char *name;
    const char *subject; /* Such as `v1 -knows-> v3`, where v1 and v3 are variables. */
    int64_t estimate;    /* How many rows it is expected to give, on all ranks. */
    uint64_t rows;       /* How many it gave on this rank, if they were counted. */
} OperatorLine;

typedef VECTOR(OperatorLine) OperatorLines;

/* Local. Appends a line for each operator but those that only give rows a value. */
MUST_CHECK bool physical_plan_describe(const LogicalPlan *plan, const PhysicalPlan *physical,
                                       int depth, OperatorLines *lines);
