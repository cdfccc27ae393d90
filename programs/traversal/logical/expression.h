/* The expressions of a logical plan. Each has a code for every row, and its id is also the index of
 * the vector that holds those codes while the plan runs. Everything here is local.
 *
 * A plan has room for few expressions, so that a set of them is one integer. When the plan is full,
 * functions return false without an error, which means that the traversal has no logical plan. */
#pragma once

#include "programs/traversal/access/attribute.h"
#include "programs/traversal/functions/formula.h"

enum {
    MOST_EXPRESSIONS = 128,
    MOST_OPERANDS = 8,
};

typedef int ExpressionId;
typedef unsigned __int128 ExpressionSet __attribute__((aligned(8)));

/* The id of the bulk, which is how many traversers a row stands for. It is never an operand, so the
 * id 0 also means "none". */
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

/* How many members come before `id`, which is its place in a record of the set. */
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
    EXPRESSION_INPUT, /* A variable of any other type. */

    /* Values. They are NO_CODE where an operand is. */
    EXPRESSION_CONSTANT,
    EXPRESSION_COPY, /* The same codes, perhaps with another encoding. */
    EXPRESSION_CODE, /* A vertex's code as a value, for tests that are not of whole labels. */
    /* The operand's code looked up in `mapping` or, without one, the same integer in another
     * encoding. */
    EXPRESSION_RECODE,
    EXPRESSION_ATTRIBUTE,
    EXPRESSION_MATH,
    EXPRESSION_DIFFERENCE, /* Of two integers or datetimes. */
    EXPRESSION_COALESCE,   /* The first operand that is present. */
    EXPRESSION_WHEN,       /* The first operand if the second holds. */
    /* The operand. If it is absent, the plan gives up and the steps report the error. */
    EXPRESSION_REQUIRE,

    /* Conditions, which are 1 or 0. */
    EXPRESSION_TEST,
    EXPRESSION_COMPARE,
    EXPRESSION_AND,
    EXPRESSION_OR,
    EXPRESSION_NOT,
    EXPRESSION_ADJACENT, /* Some edge leads from the first operand to the second. */
    /* Looks the operand up among the group keys of an uncorrelated query. If that query has a
     * measure, the result is the group's measure, and no condition. */
    EXPRESSION_MEMBER,

    EXPRESSION_SUBQUERY, /* The result of a correlated query: a condition or an aggregate. */
} ExpressionKind;

/* The outcomes of a comparison. */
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
    unsigned accepts; /* The FOUND_ outcomes for which a comparison holds. */
    CodeSet set;      /* The codes that pass a test. */
    Attribute *attribute;
    const uint64_t *labels; /* For an edge or an adjacency: a bitmap of edge labels. */
    bool either_way;        /* The edge may also run from the second operand to the first. */
    const Formula *formula;
    const CodeColumn *mapping;
    const struct QueryBlock *block; /* The last block of a member's or subquery's query. */
    ExpressionId first_own;         /* Variables from this id on are the subquery's own. */
    ExpressionId row_number;        /* The variable that numbers the outer rows of a subquery. */

    ExpressionSet variables; /* The variables that it depends on. */
    ExpressionSet joins;     /* The adjacencies, members and subqueries in it. */
} Expression;

typedef struct LogicalPlan {
    Arena *arena;
    Access *access;
    int count;
    Expression expressions[MOST_EXPRESSIONS];
} LogicalPlan;

MUST_CHECK LogicalPlan *logical_plan_new(Arena *arena, Access *access);

/* Finds an equal attribute or condition, or else adds the expression. */
MUST_CHECK bool expression_add(LogicalPlan *plan, Expression expression, ExpressionId *id);

/* As expression_add, for an expression that is only a kind and at most two operands. A value gets
 * the encoding of `a`. */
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

/* Replaces each vertex variable `v` by `same[v]`, which is an earlier variable, or 0 to keep `v`. A
 * replaced variable becomes a copy of its replacement. */
void logical_plan_unify(LogicalPlan *plan, const uint8_t *same);

/* The variable that finally replaces `id` under such a `same`, which may be NULL. */
static inline ExpressionId expression_representative(const uint8_t *same, ExpressionId id) {
    while (same && same[id]) {
        id = same[id];
    }
    return id;
}

/* Whether the codes of two encodings can be compared directly. Never so for reals, because of NaN
 * and the two zeros. */
bool encodings_agree(const Encoding *a, const Encoding *b);

/* From any thread. Computes at most a vector of an expression that reads only its operands, and not
 * the graph. False, with no error recorded, if it fails for some row, as by a division by zero. */
MUST_CHECK bool expression_compute(const LogicalPlan *plan, const Expression *expression,
                                   const Code *const *operands, size_t count, Code *results);
