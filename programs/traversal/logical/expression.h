/* The expressions of a logical plan. Each has a code for every row, and its number is also that of
 * the vector that holds those codes while the plan runs. Everything here is local.
 *
 * A plan has room for few expressions, so that a set of them is one integer. A function that finds
 * no room is false without an error, like all that find that a traversal has no logical plan. */
#pragma once

#include "programs/traversal/access/attribute.h"
#include "programs/traversal/functions/formula.h"

enum {
    MOST_EXPRESSIONS = 128,
    MOST_OPERANDS = 8,
};

typedef int ExpressionId;
typedef unsigned __int128 ExpressionSet __attribute__((aligned(8)));

/* How many traversers a row stands for. No other expression uses it, so 0 also means "none". */
#define BULK_ID 0

#define ONLY(id) ((ExpressionSet)1 << (id))

static inline bool expressions_have(ExpressionSet set, ExpressionId id) {
    return set >> id & 1;
}

static inline ExpressionId expressions_first(ExpressionSet set) {
    return (uint64_t)set ? __builtin_ctzll((uint64_t)set)
                         : 64 + __builtin_ctzll((uint64_t)(set >> 64));
}

static inline size_t expressions_count(ExpressionSet set) {
    return (size_t)__builtin_popcountll((uint64_t)set) +
           (size_t)__builtin_popcountll((uint64_t)(set >> 64));
}

/* How many members come before `id`. */
static inline size_t expressions_place(ExpressionSet set, ExpressionId id) {
    return expressions_count(set & (ONLY(id) - 1));
}

/* Loops with `id` set to each member of a set. `break` ends only the inner of its two loops. */
#define EXPRESSIONS_EACH(id, set)                                                      \
    for (ExpressionSet id##_rest = (set); id##_rest; id##_rest &= id##_rest - 1)       \
        for (ExpressionId id = expressions_first(id##_rest), id##_once = 1; id##_once; \
             id##_once = 0)

typedef enum ExpressionKind {
    EXPRESSION_BULK,

    /* Variables, which patterns and barriers bind. */
    EXPRESSION_VERTEX,
    EXPRESSION_EDGE,  /* From its first operand to its second. Its code is a position in a relation.
                       */
    EXPRESSION_INPUT, /* Any other value. */

    /* Values, which are NO_CODE where an operand is. */
    EXPRESSION_CONSTANT,
    EXPRESSION_COPY,   /* The same codes, perhaps with another encoding. */
    EXPRESSION_CODE,   /* Of a vertex, for tests that are not of whole labels. */
    EXPRESSION_RECODE, /* What `mapping` has for the code, or else an equal value in another
                              encoding. */
    EXPRESSION_ATTRIBUTE,
    EXPRESSION_MATH,
    EXPRESSION_DIFFERENCE, /* Of two integers or datetimes. */
    EXPRESSION_COALESCE,   /* The first operand that is present. */
    EXPRESSION_WHEN,       /* The first operand if the second holds. */
    EXPRESSION_REQUIRE,    /* The operand, whose absence is an error. */

    /* Conditions, which are 1 or 0. */
    EXPRESSION_TEST,
    EXPRESSION_COMPARE,
    EXPRESSION_AND,
    EXPRESSION_OR,
    EXPRESSION_NOT,
    EXPRESSION_ADJACENT, /* Some edge leads from the first operand to the second. */
    EXPRESSION_MEMBER,   /* Looks the operand up among the keys of a query that reads nothing of the
                            row. If that has a measure, it is the value. */

    EXPRESSION_SUBQUERY, /* What a query gives for the row: a condition or an aggregate. */
} ExpressionKind;

/* What a comparison can find. */
enum {
    FOUND_LESS = 1,
    FOUND_EQUAL = 2,
    FOUND_GREATER = 4,
    FOUND_UNORDERED = 8,
};

typedef struct Expression {
    ExpressionKind kind;
    int count;
    ExpressionId operands[MOST_OPERANDS];
    Encoding encoding;

    Code constant;
    unsigned accepts; /* Of a comparison. */
    CodeSet set;      /* Of a test. */
    Attribute *attribute;
    const uint64_t *labels; /* Of an edge or an adjacency: a bitmap of edge labels, */
    bool either_way;        /* and whether it may also run from the second operand to the first. */
    const Formula *formula;
    const CodeColumn *mapping;
    const struct QueryBlock *block; /* The last of a query. */
    ExpressionId first_own;         /* Of a subquery: variables from this one on are its own. */
    ExpressionId row_number;        /* And this one numbers the rows that it runs for. */

    ExpressionSet variables; /* Those that it depends on. */
    ExpressionSet joins;     /* The adjacencies, members and subqueries in it. */
} Expression;

typedef struct LogicalPlan {
    Arena *arena;
    Access *access;
    int count;
    Expression expressions[MOST_EXPRESSIONS];
} LogicalPlan;

MUST_CHECK LogicalPlan *logical_plan_new(Arena *arena, Access *access);

/* Finds or adds an expression. A variable is always new. */
MUST_CHECK bool expression_add(LogicalPlan *plan, Expression expression, ExpressionId *id);

/* The same for one with at most two operands, and nothing else but perhaps the first's encoding. */
MUST_CHECK bool expression_of(LogicalPlan *plan, ExpressionKind kind, ExpressionId a,
                              ExpressionId b, ExpressionId *id);

MUST_CHECK bool expression_test(LogicalPlan *plan, ExpressionId operand, CodeSet set,
                                ExpressionId *id);

/* The conjunction of any number of conditions. */
MUST_CHECK bool expression_all(LogicalPlan *plan, ExpressionSet conditions, ExpressionId *id);

ExpressionSet expressions_variables(const LogicalPlan *plan, ExpressionSet expressions);

/* The attributes, variables and joins from which some expressions are computed. */
ExpressionSet expressions_sources(const LogicalPlan *plan, ExpressionSet expressions);

ExpressionSet expressions_of_kind(const LogicalPlan *plan, ExpressionSet expressions,
                                  ExpressionKind kind);

/* Replaces each vertex by `same` of it, where that is not 0, which must be an earlier one. The
 * vertex itself becomes a copy. */
void logical_plan_unify(LogicalPlan *plan, const uint8_t *same);

/* Whether equal codes mean equal values, and order is kept. Never so for reals. */
bool encodings_agree(const Encoding *a, const Encoding *b);

/* From any thread. Computes at most a vector of an expression that needs nothing but its operands.
 * False, with no error recorded, if some row is an error. */
MUST_CHECK bool expression_compute(const LogicalPlan *plan, const Expression *expression,
                                   const Code *const *operands, size_t count, Code *results);
