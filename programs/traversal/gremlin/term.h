/* A term represents a Gremlin object by expressions. A map stays a struct of terms until it is
 * passed to the steps after the plan. Functions return false without an error for a term that they
 * cannot handle. */
#pragma once

#include "programs/traversal/logical/query_block.h"
#include "programs/traversal/predicate.h"

typedef enum TermKind {
    TERM_NONE, /* The term of a label that has not been set. */
    TERM_LOST, /* Unknown, since it depends on which traverser a barrier has kept. */
    TERM_SCALAR,
    TERM_VERTEX,
    TERM_EDGE,
    TERM_MAP,
    TERM_ENTRY,  /* Its items are a key and a value. */
    TERM_GROUPS, /* The map of a group(), with one key and value in each row. */
} TermKind;

typedef struct Term {
    TermKind kind;
    ExpressionId id; /* 0 for a constant. */
    Value otherwise; /* A scalar's value where its expression is absent; or the constant. */
    bool optional;   /* The expression may be absent in some rows, as for an item of a map. */
    bool from_head;  /* The edge was reached from its head. */
    size_t count;
    const Value *keys;
    const struct Term *items;
} Term;

static inline bool term_is_element(Term term) {
    return term.kind == TERM_VERTEX || term.kind == TERM_EDGE;
}

static inline ElementKind term_element_kind(Term element) {
    return element.kind == TERM_VERTEX ? KIND_VERTEX : KIND_EDGE;
}

/* Local. Turns a scalar into one expression that compares as the scalar does. */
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

/* Local. Turns two scalars of one type into expressions of one encoding, in `ids`. */
MUST_CHECK bool terms_unify(LogicalPlan *plan, Term a, Term b, ExpressionId *ids);

/* Local. The scalar that is `a` where a condition holds, and otherwise `b`. */
MUST_CHECK bool term_choose(LogicalPlan *plan, ExpressionId condition, Term a, Term b,
                            Term *result);

/* Collective. The expression for an attribute of a vertex or an edge. False if the attribute is not
 * coded. */
MUST_CHECK bool term_attribute(LogicalPlan *plan, Term element, AttributeSource source,
                               const char *key, ExpressionId *id);

/* Local. Rewrites a term to use the group variables of an aggregate. Its expressions must be keys;
 * with `adds`, those that are not become keys. */
MUST_CHECK bool term_group(LogicalPlan *plan, Aggregation *aggregation, bool adds, Term *term);

/* Local. The variables that a term depends on. */
ExpressionSet term_variables(const LogicalPlan *plan, Term term);
