/* A pattern with what the search for its join order needs to know: relations, domains and
 * estimates. */
#pragma once

#include "programs/traversal/optimizer/simplify.h"

enum {
    MOST_SAMPLED_EDGES = 5 /* Of one vertex. Further ones are taken to be independent. */
};

/* An end of an edge, as twice the edge's number plus 0 or 1. */
typedef int Incidence;

typedef struct VertexStatistics {
    double size;           /* Of its domain. */
    double scanned;        /* How many vertices a scan reads, which an index may make fewer. */
    const uint32_t *slots; /* If it does, those on this rank; else NULL. */
    size_t slot_count;
    bool is_indexed; /* On some rank. */

    int incidence_count;
    Incidence incidences[MOST_SAMPLED_EDGES];

    /* For each subset of those: the sum, over the vertices that pass its conditions, of the product
     * of their degrees. So skew counts, and so does a filter that keeps a hub. */
    double moments[1 << MOST_SAMPLED_EDGES];
} VertexStatistics;

typedef struct JoinGraph {
    LogicalPlan *plan;
    GraphPattern pattern;
    Domains domains;
    ExpressionSet wanted; /* The variables that are read after it. */
    ExpressionSet inputs; /* Those that it is given. */
    bool repeats;         /* It is the body of a loop, whose levels may be of any size. */

    /* If its rows are then made distinct: by which keys, and those with the variables of the
     * parent. */
    ExpressionSet distinct_keys;
    ExpressionSet distinct_variables;

    const Relation
        *relations[MOST_EXPRESSIONS][2]; /* By edge or adjacency, from each end. NULL from a head
                                            that no other edge or condition has. */
    VertexStatistics *vertices[MOST_EXPRESSIONS];
    double selectivities[MOST_EXPRESSIONS]; /* By condition. */
    struct SubqueryPlans *subqueries[MOST_EXPRESSIONS];
} JoinGraph;

/* Local. The conditions that read just that variable, and need no join. */
ExpressionSet join_graph_conditions_on(const JoinGraph *graph, ExpressionId variable);

/* Collective. Samples the graph for the statistics of the vertices, and for the selectivities of
 * conditions without joins. All ranks get the same figures. */
MUST_CHECK bool join_graph_sample(JoinGraph *graph);

/* Local. The moment of a vertex for those of its edges that are in a set. */
double join_graph_moment(const JoinGraph *graph, ExpressionId vertex, ExpressionSet edges);
