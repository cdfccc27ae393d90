/* The longest beginning of a traversal that a logical plan can stand for, and how the rows of that
 * become traversers again. */
#pragma once

#include "programs/traversal/gremlin/translation.h"

/* A term, with the expressions that it takes to name its elements. */
typedef struct Assembly {
    Term term;
    ExpressionId index;   /* Of the vertex, or of the edge's tail, in its owner's projection. */
    ExpressionId ordinal; /* Of the edge. */
    const struct Assembly *items;
} Assembly;

typedef struct Prefix {
    LogicalPlan *plan;
    const QueryBlock *last;
    size_t steps; /* So many it stands for. */
    bool blocks;  /* It ends with an aggregate or a ranking, so all of its work would be done in any
                     case. */
    bool runs_ahead; /* Later steps may need only some of its rows. */
    ExpressionSet results;
    bool has_edges;   /* Among those. */
    Operand *written; /* Optional. A child of the next step, whose value follows the labels. */
    Assembly object;
    Assembly labels[MOST_TRANSLATED_LABELS]; /* Those that later steps may read. */
} Prefix;

/* Local. Whether it is worth opening the graph to look for one. */
bool prefix_may_exist(const Plan *plan);

/* Local. About how many edges in succession the traversal follows. */
double prefix_count_hops(const Plan *plan);

/* Collective, and false after a failure too. For a traversal that begins with V(id): whether it
 * is likely to follow enough edges to repay a plan. It reads only the degrees of those vertices. */
bool prefix_start_is_heavy(const Plan *plan, Projection *projection);

/* Collective. False without an error if there is none. */
MUST_CHECK bool prefix_translate(const Plan *plan, Access *access, Prefix *prefix);

/* Local. The value for a record that has `expressions`. */
MUST_CHECK bool assembly_value(const LogicalPlan *plan, const Assembly *assembly,
                               ExpressionSet expressions, const Code *record, Arena *arena,
                               Value *value);

/* Local. The types that such values can have. */
TypeSet assembly_types(const LogicalPlan *plan, const Assembly *assembly);
