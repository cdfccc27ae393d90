/* A pattern with what the search for its join order needs to know: relations, domains and
 * estimates. */
#pragma once

#include "programs/traversal/optimizer/simplify.h"

enum {
    /* Edges of one vertex whose degrees are sampled jointly. Further ones are assumed to be
     * independent. */
    MOST_SAMPLED_EDGES = 5
};

/* An end of an edge, as twice the edge's number plus 0 or 1. */
typedef int PatternIncidence;

typedef struct VertexStatistics {
    double size;           /* The number of vertices in its domain. */
    double scanned;        /* How many vertices a scan reads, which an index may make fewer. */
    const uint32_t *slots; /* The slots that an index has found on this rank; else NULL. */
    size_t slot_count;
    bool is_indexed; /* Some rank uses an index. */

    int incidence_count;
    PatternIncidence incidences[MOST_SAMPLED_EDGES];

    /* For each subset of `incidences`: the sum, over the vertices that pass the conditions, of the
     * product of their degrees. This accounts for skew, and for a filter that keeps a hub. */
    double moments[1 << MOST_SAMPLED_EDGES];
} VertexStatistics;

typedef struct JoinGraph {
    LogicalPlan *plan;
    GraphPattern pattern;
    Domains domains;
    ExpressionSet wanted; /* The variables that are read after the pattern. */
    ExpressionSet inputs; /* The variables that are bound before it. */
    bool repeats;         /* It is the body of a loop, whose levels may be of any size. */

    /* If its rows are made distinct afterwards: the keys, and the keys together with the variables
     * of the enclosing query. */
    ExpressionSet distinct_keys;
    ExpressionSet distinct_variables;

    /* By edge or adjacency, and by the end that it is seen from. NULL from a head that no other
     * edge or condition mentions. */
    const Relation *relations[MOST_EXPRESSIONS][2];
    VertexStatistics *vertices[MOST_EXPRESSIONS];
    double selectivities[MOST_EXPRESSIONS]; /* By condition. */
    struct SubqueryPlans *subqueries[MOST_EXPRESSIONS];
} JoinGraph;

/* Local. The conditions that read just that variable, and need no join. */
ExpressionSet join_graph_conditions_on(const JoinGraph *graph, ExpressionId variable);

/* Collective. Samples the graph for the statistics of the vertices, and for the selectivities of
 * conditions without joins. All ranks get the same figures. */
MUST_CHECK bool join_graph_sample(JoinGraph *graph);

/* Local. The moment of a vertex variable (see VertexStatistics) for those of its edges that are in
 * `edges`. */
double join_graph_moment(const JoinGraph *graph, ExpressionId vertex, ExpressionSet edges);
