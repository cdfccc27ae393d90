/* How the rows of a plan become Gremlin's values again, for the steps after it. */
#pragma once

#include "programs/traversal/gremlin/term.h"
#include "programs/traversal/plan.h"

/* A term, with the further expressions that identify its elements in the projection. */
typedef struct Assembly {
    Term term;
    /* The index of the vertex, or of the edge's tail, in its owner's projection. */
    ExpressionId index;
    ExpressionId ordinal; /* The edge's place in its tail's row. */
    const struct Assembly *items;
} Assembly;

/* Local. Makes the Gremlin value of a record that has a word for each of `expressions`. */
MUST_CHECK bool assembly_value(const LogicalPlan *plan, const Assembly *assembly,
                               ExpressionSet expressions, const Code *record, Arena *arena,
                               Value *value);

/* Local. The types that assembly_value can give. */
TypeSet assembly_types(const LogicalPlan *plan, const Assembly *assembly);
