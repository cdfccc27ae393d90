/* The patterns of match(), as what each needs and binds. A variable is the lane of its label.
 * Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

enum {
    MOST_PATTERNS = 64
};

typedef uint64_t PatternSet; /* A bit for each pattern of a conjunction. */

typedef struct Conjunction Conjunction;

typedef struct Pattern {
    const Syntax *syntax;
    Lane start;      /* -1 if the pattern begins at the current object. */
    Lane end;        /* -1 if it has none. */
    Traversal steps; /* The steps between the start and the end. */
    Step *label;     /* The as() of its end. */
    /* The alternatives of an or(), which has none of the fields above. */
    VECTOR(Conjunction) branches;

    LaneSet needs;
    LaneSet binds;
    LaneSet may_bind; /* `binds`, and the variables that only some of its results have. */
    bool tests;       /* It only filters: it has no child, and does not move the traverser. */
} Pattern;

struct Conjunction {
    VECTOR(Pattern) patterns;
};

typedef struct ParsedMatch {
    Conjunction all;
    Indexes variables; /* The starts and ends, in the order of mention. */
    Indexes starts;
    /* The order of the patterns can be observed, so they must not be reordered. */
    bool keeps_order;
} ParsedMatch;

/* The variables that traversers have bound. */
typedef struct Bound {
    LaneSet surely;
    LaneSet perhaps; /* A superset of `surely`. */
} Bound;

/* For StepKind.declare: checks the children of a match(), and puts them in the form that
 * match_read expects. */
MUST_CHECK bool match_declare(Plan *plan, const Step *step);

/* Reads the match() that is being lowered. It takes in, and skips, each where() after it that is
 * about its variables. */
MUST_CHECK bool match_read(Lowering *lowering, ParsedMatch *match);

static inline PatternSet conjunction_all(const Conjunction *conjunction) {
    size_t count = conjunction->patterns.count;
    return count == MOST_PATTERNS ? ~(PatternSet)0 : ((PatternSet)1 << count) - 1;
}

/* The patterns among `left` whose variables are bound. If there is none, the first whose variables
 * may be bound. */
PatternSet conjunction_ready(const Conjunction *conjunction, PatternSet left, Bound bound);

/* The patterns that can never run, since nothing binds a variable that they need. */
PatternSet conjunction_stuck(const Conjunction *conjunction, Bound bound);

static inline Bound bound_after(Bound bound, const Pattern *pattern) {
    return (Bound){bound.surely | pattern->binds, bound.perhaps | pattern->may_bind};
}
