/* P and TextP, and JanusGraph's Text and Geo. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

typedef struct PredicateKind PredicateKind;

typedef enum Connective {
    CONNECTIVE_NONE,
    CONNECTIVE_NOT, /* Negates `left`. */
    CONNECTIVE_AND,
    CONNECTIVE_OR,
} Connective;

struct Predicate {
    Connective connective;
    const Predicate *left;
    const Predicate *right;

    const PredicateKind *kind; /* The rest are for a predicate without a connective. */
    const Syntax *syntax;
    Value argument; /* For within(), without() and the ranges, a list. */
    const void *prepared;

    /* A fast path: if `is_integer_range`, an integer passes when it is at most `span` above
     * `least`, modulo 2^64. */
    bool is_integer_range;
    uint64_t least;
    uint64_t span;
};

bool predicate_is_named(const char *name);
/* "" for a predicate with a connective. */
const char *predicate_name(const Predicate *predicate);

/* Whether the predicate has that name and no connective. Accepts NULL. */
static inline bool predicate_is(const Predicate *predicate, const char *name) {
    return predicate && strcmp(predicate_name(predicate), name) == 0;
}

/* Whether any part of the predicate compares by order, as lt() and between() do. */
bool predicate_orders(const Predicate *predicate);

/* Whether any part of the predicate searches the text of values that are no strings, such as
 * numbers. */
bool predicate_spells_values(const Predicate *predicate);

/* `operands` are values. */
MUST_CHECK Predicate *predicate_new(Arena *arena, const Syntax *syntax, const char *name,
                                    const Operands *operands);

MUST_CHECK Predicate *predicate_connect(Arena *arena, Connective connective, const Predicate *left,
                                        const Predicate *right);

/* The name of each kind of predicate in turn, and then NULL. */
const char *predicate_name_at(size_t index);

/* The operand's predicate, or eq() of its value. */
MUST_CHECK const Predicate *predicate_of_operand(Arena *arena, const Operand *operand);

MUST_CHECK bool predicate_test_slowly(const Predicate *predicate, Arena *scratch, Value value,
                                      bool *passes);

/* From any thread. */
MUST_CHECK static inline bool predicate_test(const Predicate *predicate, Arena *scratch,
                                             Value value, bool *passes) {
    if (predicate->is_integer_range && value_is_integer(value)) {
        *passes = (uint64_t)value.integer - predicate->least <= predicate->span;
        return true;
    }
    return predicate_test_slowly(predicate, scratch, value, passes);
}

/* Tests the label of a vertex, which may join several labels. It passes if any of them does, and a
 * negated test such as neq() if all do. */
MUST_CHECK bool predicate_test_label(const Predicate *predicate, Arena *scratch, Value label,
                                     bool *passes);

/* Like predicate_test, but each predicate without a connective takes its argument from `arguments`,
 * in the order in which they were written; a range takes two. */
MUST_CHECK bool predicate_test_against(const Predicate *predicate, Arena *scratch, Value value,
                                       const Value *arguments, bool *passes);

/* Appends the written arguments that predicate_test_against replaces. For within() and without()
 * that is only the first. */
MUST_CHECK bool predicate_arguments(Arena *arena, const Predicate *predicate, Values *arguments);
