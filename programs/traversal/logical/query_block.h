/* A query as a chain of blocks. Each block joins the rows of the previous one with a graph pattern,
 * and then has an ending, such as an aggregate. A pattern is a set: nothing in it tells in which
 * order or direction it was written. */
#pragma once

#include "programs/traversal/logical/expression.h"

typedef struct GraphPattern {
    /* The vertices that it binds. Its edges may also end at earlier ones. */
    ExpressionSet vertices;
    ExpressionSet edges;
    ExpressionSet conditions;
} GraphPattern;

typedef enum BlockEnding {
    ENDING_NONE,
    ENDING_AGGREGATE,
    ENDING_LOOP,
    ENDING_UNION,
    ENDING_TOP, /* Drops rows that cannot be among the first `limit`. */
} BlockEnding;

typedef enum AggregateMeasure {
    MEASURE_NONE, /* Keys are made distinct. In a subquery: whether there is any row. */
    MEASURE_COUNT,
    MEASURE_SUM,
    MEASURE_MEAN,
    MEASURE_MIN,
    MEASURE_MAX,
} AggregateMeasure;

typedef struct Aggregation {
    int key_count;
    ExpressionId keys[MOST_OPERANDS];
    ExpressionId groups[MOST_OPERANDS]; /* The variables that the keys become. */
    AggregateMeasure measure;
    ExpressionId operand;
    ExpressionId result;
    /* Optional: a query whose groups are also groups here, with a count of 0 if no row has their
     * keys. */
    const struct QueryBlock *seeds;
} Aggregation;

/* times(), until() or emit(). */
typedef struct LoopExit {
    bool leads;             /* The exit also applies before the first round. */
    bool stays;             /* Rows that leave also stay in the loop, as with emit(). */
    int64_t times;          /* The exit applies from this level on. */
    ExpressionId condition; /* Optional. */
} LoopExit;

typedef struct Recursion {
    ExpressionId start;
    ExpressionId current; /* The variable for a row's vertex, at each level and after the loop. */
    ExpressionId level;
    GraphPattern body;
    ExpressionId next; /* The vertex at which the body ends. */
    bool visits_once;  /* The body ends with dedup(). */
    bool may_not_end;  /* The loop is in a subquery, and has no times(). */
    int exit_count;
    LoopExit exits[3];
} Recursion;

/* A union: each row goes through every branch. */
typedef struct Branching {
    int count;
    /* The last block of each branch. No branch aggregates. */
    const struct QueryBlock *branches[MOST_OPERANDS];
    ExpressionId objects[MOST_OPERANDS];
    ExpressionId result; /* The variable that each branch's object becomes. */
} Branching;

typedef struct RowRanking {
    int key_count;
    int tie_key_count; /* How many of the last keys were added only to break ties. */
    ExpressionId keys[MOST_OPERANDS];
    bool descending[MOST_OPERANDS];
    ExpressionId group; /* Optional. The limit applies to each value of this expression. */
    /* No later step applies the limit, so this must keep exactly the first rows. In a subquery the
     * limit then applies to each outer row. */
    bool is_exact;
    uint64_t limit;
    /* Rows that tie with the last are kept, since a later step orders them by more than these
     * keys. */
    bool keeps_ties;
} RowRanking;

/* Rows that agree in the keys may leave a query as one, with the sum of their bulks. */
typedef struct ResultMerge {
    ExpressionSet keys; /* Empty if rows may not be merged. */
    /* Values that the merged row takes from any one of its rows. They are at most two, of 32 bits
     * each. */
    ExpressionSet samples;
} ResultMerge;

typedef struct QueryBlock {
    const struct QueryBlock *previous;
    GraphPattern pattern;
    BlockEnding ending;
    Aggregation aggregation;
    Recursion recursion;
    Branching branching;
    RowRanking ranking;
    ResultMerge merge; /* Only in the last block, if that has no ending. */
} QueryBlock;

/* Local. Adds a condition, or each part of a conjunction. */
void graph_pattern_require(const LogicalPlan *plan, GraphPattern *pattern, ExpressionId condition);

/* Local. */
static inline void graph_pattern_merge(GraphPattern *pattern, const GraphPattern *other) {
    pattern->vertices |= other->vertices;
    pattern->edges |= other->edges;
    pattern->conditions |= other->conditions;
}

/* Local. The edge whose label a condition tests, or 0. */
ExpressionId condition_labels_edge(const LogicalPlan *plan, ExpressionId condition);

/* Collective. The relation of an edge or an adjacency, seen from its operand `end`, with only the
 * labels that the pattern's conditions allow. */
MUST_CHECK const Relation *graph_pattern_relation(const LogicalPlan *plan,
                                                  const GraphPattern *pattern, ExpressionId edge,
                                                  int end);

/* Collective. Whether the graph has at most one match for each value of the variables that the
 * pattern does not bind. `same` is as for logical_plan_unify, or NULL. */
MUST_CHECK bool graph_pattern_is_functional(const LogicalPlan *plan, const GraphPattern *pattern,
                                            const uint8_t *same, bool *functional);

/* Local. The conditions of a loop's exits; with `entering`, of those that apply before the first
 * round. */
ExpressionSet recursion_conditions(const Recursion *recursion, bool entering);

/* Local. The expressions that a block's ending reads. */
ExpressionSet query_block_operands(const QueryBlock *block);

/* Local. The variables that anything in a pattern, or in a block, depends on. */
ExpressionSet graph_pattern_variables(const LogicalPlan *plan, const GraphPattern *pattern);
ExpressionSet query_block_variables(const LogicalPlan *plan, const QueryBlock *block);
