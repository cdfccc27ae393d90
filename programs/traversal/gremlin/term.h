/* What an object of Gremlin is in terms of expressions. A map stays a struct of them until it is
 * handed to the steps that follow. Functions are false without an error where a term does not suit.
 */
#pragma once

#include "programs/traversal/logical/query_block.h"
#include "programs/traversal/predicate.h"

typedef enum TermKind {
    TERM_NONE, /* Of a label that has not been given. */
    TERM_LOST, /* It belongs to whichever traverser a barrier has kept. */
    TERM_SCALAR,
    TERM_VERTEX,
    TERM_EDGE,
    TERM_MAP,
    TERM_ENTRY,  /* Its items are a key and a value. */
    TERM_GROUPS, /* A map with such an entry for each row. */
} TermKind;

typedef struct Term {
    TermKind kind;
    ExpressionId id; /* 0 for a constant. */
    Value otherwise; /* Of a scalar: its value where the expression has none. */
    bool optional;   /* Of an item of a map: some rows may lack it. */
    bool from_head;  /* Of an edge. */
    size_t count;
    const Value *keys;
    const struct Term *items;
} Term;

/* Local. A scalar as one expression that compares as it does. */
MUST_CHECK bool term_expression(LogicalPlan *plan, Term term, ExpressionId *id);

/* Local. The codes that pass a predicate. NO_CODE is not among them. */
MUST_CHECK bool predicate_codes(Arena *arena, const Predicate *predicate, const Encoding *encoding,
                                CodeSet *codes);

/* Local. The condition that a scalar passes a predicate. */
MUST_CHECK bool term_test(LogicalPlan *plan, Term term, const Predicate *predicate,
                          ExpressionId *condition);

/* Collective. The condition that two terms compare in one of the ways in `accepts`. */
MUST_CHECK bool term_compare(LogicalPlan *plan, Term a, Term b, unsigned accepts,
                             ExpressionId *condition);

/* Local. Two scalars of one type as expressions of one encoding. */
MUST_CHECK bool terms_unify(LogicalPlan *plan, Term a, Term b, ExpressionId *ids);

/* Local. The scalar that is `a` where a condition holds, and otherwise `b`. */
MUST_CHECK bool term_choose(LogicalPlan *plan, ExpressionId condition, Term a, Term b,
                            Term *result);

/* Collective. An attribute of a vertex or an edge, if that is coded. */
MUST_CHECK bool term_attribute(LogicalPlan *plan, Term element, AttributeSource source,
                               const char *key, ExpressionId *id);

/* Local. Turns a term into what it is after an aggregate. With `adds`, its expressions become keys
 * if they are not yet. */
MUST_CHECK bool term_group(LogicalPlan *plan, Aggregation *aggregation, bool adds, Term *term);

/* Local. The variables that it depends on. */
ExpressionSet term_variables(const LogicalPlan *plan, Term term);
