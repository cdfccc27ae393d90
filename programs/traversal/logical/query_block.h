/* A query as a chain of blocks. Each joins the rows of the one before with a graph pattern, and
 * ends with a barrier. A pattern is a set: nothing in it tells in which order or direction it was
 * written. */
#pragma once

#include "programs/traversal/logical/expression.h"

typedef struct GraphPattern {
    ExpressionSet vertices; /* Those that it binds. Its edges may also end at earlier ones. */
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

typedef enum Measure {
    MEASURE_NONE, /* Keys are made distinct. In a subquery: whether there is any row. */
    MEASURE_COUNT,
    MEASURE_SUM,
    MEASURE_MEAN,
    MEASURE_MIN,
    MEASURE_MAX,
} Measure;

typedef struct Aggregation {
    int key_count;
    ExpressionId keys[MOST_OPERANDS];
    ExpressionId groups[MOST_OPERANDS]; /* The variables that the keys become. */
    Measure measure;
    ExpressionId operand;
    ExpressionId result;
    const struct QueryBlock
        *seeds; /* Optional. Its groups are these keys, and exist with a count of 0 too. */
} Aggregation;

/* times(), until() or emit(). */
typedef struct LoopExit {
    bool leads;             /* It also applies before the first round. */
    bool stays;             /* Rows that leave go round too. */
    int64_t times;          /* It applies from this level on. */
    ExpressionId condition; /* Optional. */
} LoopExit;

typedef struct Recursion {
    ExpressionId start;
    ExpressionId current; /* The vertex of a row, at each level and once it has left. */
    ExpressionId level;
    GraphPattern body;
    ExpressionId next; /* Where the body ends. */
    bool visits_once;  /* The body ends with dedup(). */
    bool may_not_end;  /* It is in a subquery, and has no times(). */
    int exit_count;
    LoopExit exits[3];
} Recursion;

/* Each row goes through every branch. */
typedef struct Branching {
    int count;
    const struct QueryBlock *branches[MOST_OPERANDS]; /* The last block of each. None aggregates. */
    ExpressionId objects[MOST_OPERANDS];
    ExpressionId result; /* The variable that those become. */
} Branching;

typedef struct Ranking {
    int key_count;
    int tie_key_count; /* The last so many were not written, and only settle ties. */
    ExpressionId keys[MOST_OPERANDS];
    bool descending[MOST_OPERANDS];
    ExpressionId group; /* Optional. The limit is for each of its values. */
    bool is_exact; /* No step follows that would cut. In a subquery it is then for each row that
                      asks. */
    uint64_t limit;
    bool keeps_ties; /* Something else than the keys decides among them. */
} Ranking;

/* Rows that agree in the keys may leave a query as one, with the sum of their bulks. */
typedef struct ResultMerge {
    ExpressionSet keys; /* None if they may not. */
    ExpressionSet
        samples; /* It has these of any one of them. They are at most two, of 32 bits each. */
} ResultMerge;

typedef struct QueryBlock {
    const struct QueryBlock *previous;
    GraphPattern pattern;
    BlockEnding ending;
    Aggregation aggregation;
    Recursion recursion;
    Branching branching;
    Ranking ranking;
    ResultMerge merge; /* Of the last block, if that has no ending. */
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

/* Collective. The relation of an edge or an adjacency from its operand `end`, with only the labels
 * that the pattern's conditions allow. */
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
