/* The longest beginning of a traversal that a logical plan can express. The remaining steps run on
 * its rows. */
#pragma once

#include "programs/traversal/gremlin/assembly.h"
#include "programs/traversal/gremlin/translation.h"

typedef struct Prefix {
    LogicalPlan *plan;
    const QueryBlock *last;
    size_t steps; /* How many steps it replaces. */
    /* It ends with an aggregate or a ranking, so the steps too would have to read all its input. */
    bool blocks;
    bool runs_ahead; /* Later steps may need only some of its rows. */
    ExpressionSet results;
    bool has_edges; /* Some result is an edge. */
    /* Optional. A child of the next step, a property(), whose value is planned as one more
     * label. */
    Operand *written;
    Assembly object;
    Assembly labels[MOST_TRANSLATED_LABELS]; /* Only the labels that later steps may read. */
} Prefix;

/* Local. Whether a traversal may have a prefix, so that it is worth opening the graph to look. */
bool prefix_may_exist(const Plan *plan);

/* Local. About how many edges in succession the traversal follows. */
double prefix_count_hops(const Plan *plan);

/* Collective. For a traversal that begins with V(id): whether it is likely to follow enough edges
 * to repay a plan. It reads only degrees. It is false after a failure too. */
bool prefix_start_is_heavy(const Plan *plan, Projection *projection);

/* Collective. Finds the prefix. False without an error if there is none. */
MUST_CHECK bool prefix_translate(const Plan *plan, Access *access, Prefix *prefix);
