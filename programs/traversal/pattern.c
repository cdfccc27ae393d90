#include "programs/traversal/pattern.h"

#include "programs/traversal/effect.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/steps/where.h"
#include "programs/traversal/variable.h"

static bool declare_pattern(Plan *plan, const Operand *operand) {
    Arena *arena = plan->arena;
    Traversal *whole = operand->traversal;
    Step *first = whole->steps.count ? whole->steps.items[0] : NULL;
    if (step_among(first, "and or")) {
        return whole->steps.count == 1
                   ? match_declare(plan, first)
                   : step_fail(plan->context, whole->steps.items[1],
                               "nothing may follow an and() or or() of patterns");
    }
    if (!first || (!step_is_variable(first) && !step_among(first, "where not"))) {
        return syntax_fail(plan->context, operand->syntax, ERROR_INVALID,
                           "a pattern begins with as() of one label, or with where(), not(), and() "
                           "or or()");
    }
    TRY(!step_is(first, "not") || where_resolve(arena, first->operands.items->traversal));

    Traversal middle = {{whole->steps.items + 1, whole->steps.count - 1}};
    Traversal rebuilt = {0};
    Step *end;
    TRY(traversal_take_end(plan->context, &middle, &end) && traversal_isolate(arena, &middle));
    TRY(traversal_add(arena, &rebuilt, first) && traversal_extend(arena, &rebuilt, &middle) &&
        (!end || traversal_add(arena, &rebuilt, end)));
    *whole = rebuilt;
    return true;
}

bool match_declare(Plan *plan, const Step *step) {
    VECTOR_EACH(operand, &step->operands) {
        TRY(declare_pattern(plan, operand));
    }
    return true;
}

static Lane named_lane(const Plan *plan, Value name) {
    return name.type == VALUE_STRING ? label_lane(plan, value_text(name)) : -1;
}

static LaneSet lanes_of(Lane lane) {
    return lane < 0 ? 0 : LANE(lane);
}

/* The label that a filter begins from; -1 if any part of it looks at the object instead. */
static Lane leading_label(const Plan *plan, const Step *step) {
    if (!step_among(step, "where not and or whereEnd whereStart") || step->operands.count == 0) {
        return -1;
    }
    Lane label = -1;
    VECTOR_EACH(operand, &step->operands) {
        const Traversal *child = operand->traversal;
        Lane each = child && child->steps.count ? leading_label(plan, child->steps.items[0]) : -1;
        if (child && each < 0) {
            return -1;
        }
        label = label < 0 ? each : label;
    }
    return label < 0 ? named_lane(plan, step_value(step, 0)) : label;
}

/* What the steps of a pattern, at any depth, do with labels. */
typedef struct Mentions {
    const Plan *plan;
    LaneSet read;
    LaneSet given;
    bool nests;
} Mentions;

static bool note_mentions(void *closure, Traversal *traversal) {
    Mentions *mentions = closure;
    VECTOR_EACH(step, &traversal->steps) {
        bool gives = step_is(*step, "as");
        Values names = {0};
        mentions->nests |= step_is(*step, "match");
        if (!gives && !step_among(*step, "where whereStart whereEnd select dedup")) {
            continue;
        }
        VECTOR_EACH(operand, &(*step)->operands) {
            TRY(operand->predicate
                    ? predicate_arguments(mentions->plan->arena, operand->predicate, &names)
                    : VECTOR_PUSH(mentions->plan->arena, &names, operand->value));
        }
        VECTOR_EACH(name, &names) {
            *(gives ? &mentions->given : &mentions->read) |=
                lanes_of(named_lane(mentions->plan, *name));
        }
    }
    return true;
}

static bool only_tests(const Traversal *steps) {
    VECTOR_EACH(step, &steps->steps) {
        TRY(step_among(*step, "has hasNot hasLabel hasId is where identity"));
        VECTOR_EACH(operand, &(*step)->operands) {
            TRY(!operand->traversal);
        }
        VECTOR_EACH(modulator, &(*step)->modulators) {
            TRY(!modulator->operands.count || !modulator->operands.items->traversal);
        }
    }
    return true;
}

typedef struct PatternReader {
    Lowering *lowering;
    ParsedMatch *match;
    LaneSet variables;
    LaneSet starts;
    LaneSet inner; /* Labels that are given within a pattern. */
} PatternReader;

static bool add_lane_once(Arena *arena, Indexes *list, LaneSet *set, Lane lane) {
    bool fresh = lanes_of(lane) & ~*set;
    *set |= lanes_of(lane);
    return !fresh || VECTOR_PUSH(arena, list, (uint32_t)lane);
}

static bool analyse_pattern(PatternReader *reader, Pattern *pattern) {
    Mentions mentions = {reader->lowering->plan};
    TRY(traversal_walk(&pattern->steps, note_mentions, &mentions));
    pattern->needs = (mentions.read & ~mentions.given) | lanes_of(pattern->start);
    pattern->binds = lanes_of(pattern->end);
    pattern->may_bind = pattern->binds | mentions.given;
    pattern->tests = only_tests(&pattern->steps);
    reader->match->keeps_order |= mentions.nests || (mentions.given & reader->inner) ||
                                  traversal_has(&pattern->steps, STEP_WRITES | STEP_AFFECTS);
    reader->inner |= mentions.given;
    return true;
}

static bool read_steps(PatternReader *reader, const Traversal *whole, Pattern *pattern) {
    const Plan *plan = reader->lowering->plan;
    ParsedMatch *match = reader->match;
    Step *first = whole->steps.items[0];
    size_t labelled = step_is(first, "as");
    Lane start = labelled ? named_lane(plan, step_value(first, 0)) : leading_label(plan, first);
    pattern->steps = (Traversal){{whole->steps.items + labelled, whole->steps.count - labelled}};
    TRY(traversal_take_end(plan->context, &pattern->steps, &pattern->label));
    pattern->start = labelled || whole->steps.count > 1 ? start : -1;
    pattern->end = pattern->label ? named_lane(plan, step_value(pattern->label, 0)) : -1;
    return add_lane_once(plan->arena, &match->starts, &reader->starts, labelled ? start : -1) &&
           add_lane_once(plan->arena, &match->variables, &reader->variables,
                         labelled ? start : -1) &&
           add_lane_once(plan->arena, &match->variables, &reader->variables, pattern->end) &&
           analyse_pattern(reader, pattern);
}

static bool read_conjunct(PatternReader *reader, const Operand *operand, Conjunction *conjunction);

static bool read_branches(PatternReader *reader, const Step *step, Pattern *pattern) {
    VECTOR_EACH(operand, &step->operands) {
        Conjunction branch = {0};
        TRY(read_conjunct(reader, operand, &branch) &&
            VECTOR_PUSH(reader->lowering->arena, &pattern->branches, branch));
    }
    return true;
}

static bool read_conjunct(PatternReader *reader, const Operand *operand, Conjunction *conjunction) {
    const Step *first = operand->traversal->steps.items[0];
    if (step_is(first, "and")) {
        VECTOR_EACH(inner, &first->operands) {
            TRY(read_conjunct(reader, inner, conjunction));
        }
        return true;
    }
    Pattern pattern = {first->syntax, -1, -1};
    TRY(conjunction->patterns.count < MOST_PATTERNS ||
        syntax_fail(reader->lowering->context, first->syntax, ERROR_LIMIT,
                    "match() may have at most %d patterns side by side", MOST_PATTERNS));
    TRY(step_is(first, "or") && first->operands.count
            ? read_branches(reader, first, &pattern)
            : read_steps(reader, operand->traversal, &pattern));
    return VECTOR_PUSH(reader->lowering->arena, &conjunction->patterns, pattern);
}

/* Adds the where() steps after a match() as patterns. Each runs on a constant null, so that no key
 * of a map object can shadow a variable. */
static bool read_later_filters(PatternReader *reader) {
    Lowering *lowering = reader->lowering;
    Plan *plan = lowering->plan;
    Arena *arena = lowering->arena;
    ParsedMatch *match = reader->match;
    LaneSet shadowed = 0;
    VECTOR_EACH(effect, &plan->effects) {
        shadowed |= lanes_of(named_lane(plan, (*effect)->name));
    }
    for (Step *step; step_is(step = lowering_peek(lowering), "where"); lowering_skip(lowering)) {
        Traversal alone = {{&step, 1}};
        Pattern pattern = {step->syntax, -1, -1};
        if (match->keeps_order || plan->reads_paths || (shadowed & reader->variables) ||
            match->all.patterns.count == MOST_PATTERNS || leading_label(plan, step) < 0 ||
            traversal_has(&alone, STEP_WRITES | STEP_AFFECTS) ||
            !rewrite_fires(plan, REWRITE_EARLY_FILTER)) {
            break;
        }
        TRY(traversal_add_new(arena, &pattern.steps, step->syntax, "constant",
                              &(Operand){NULL_VALUE}, 1));
        TRY(traversal_add(arena, &pattern.steps, step) && analyse_pattern(reader, &pattern));
        pattern.tests = only_tests(&alone);
        TRY(VECTOR_PUSH(arena, &match->all.patterns, pattern));
    }
    return true;
}

PatternSet conjunction_ready(const Conjunction *conjunction, PatternSet left, Bound bound) {
    PatternSet surely = 0;
    PatternSet perhaps = 0;
    LANES_EACH(index, left) {
        LaneSet needs = conjunction->patterns.items[index].needs;
        surely |= (PatternSet)((needs & ~bound.surely) == 0) << index;
        perhaps |= (PatternSet)((needs & ~bound.perhaps) == 0) << index;
    }
    return surely ? surely : perhaps & -perhaps;
}

PatternSet conjunction_stuck(const Conjunction *conjunction, Bound bound) {
    PatternSet left = conjunction_all(conjunction);
    for (PatternSet ready; (ready = conjunction_ready(conjunction, left, bound)); left &= ~ready) {
        LANES_EACH(index, ready) {
            bound = bound_after(bound, &conjunction->patterns.items[index]);
        }
    }
    return left;
}

/* Adds to an or() what one of its branches needs from outside, and what it binds. */
static void sum_up_branch(const Conjunction *branch, Pattern *whole) {
    Bound bound = {0};
    LaneSet needs = 0;
    VECTOR_EACH(pattern, &branch->patterns) {
        needs |= pattern->needs;
        bound = bound_after(bound, pattern);
    }
    needs &= ~bound.perhaps;
    for (PatternSet stuck; (stuck = conjunction_stuck(branch, (Bound){needs, needs}));) {
        needs |= branch->patterns.items[__builtin_ctzll(stuck)].needs;
    }
    whole->needs |= needs;
    whole->binds = branch == whole->branches.items ? bound.surely : whole->binds & bound.surely;
    whole->may_bind |= bound.perhaps;
}

/* Limits each pattern's needs to the labels that this match() binds. Other names do not affect the
 * order of the patterns. */
static void restrict_needs(Conjunction *conjunction, LaneSet own) {
    VECTOR_EACH(pattern, &conjunction->patterns) {
        pattern->needs &= own;
        VECTOR_EACH(branch, &pattern->branches) {
            restrict_needs(branch, own);
            sum_up_branch(branch, pattern);
        }
    }
}

bool match_read(Lowering *lowering, ParsedMatch *match) {
    PatternReader reader = {lowering, match};
    *match = (ParsedMatch){0};
    VECTOR_EACH(operand, &lowering->step->operands) {
        TRY(read_conjunct(&reader, operand, &match->all));
    }
    if (!reader.starts && match->all.patterns.count) {
        const Step *first = lowering->step->operands.items->traversal->steps.items[0];
        TRY(add_lane_once(lowering->arena, &match->starts, &reader.starts,
                          leading_label(lowering->plan, first)));
    }
    TRY(read_later_filters(&reader));
    match->keeps_order |= (reader.inner & reader.variables) != 0;
    restrict_needs(&match->all, reader.variables | reader.inner);
    return true;
}
