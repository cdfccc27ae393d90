/* match(), where no vector query replaces it. Its patterns become plain steps, one after another.
 * Patterns that only filter run as soon as they can. Where several other patterns could come next,
 * each order is lowered, and samples of the traversers decide among them. */
#include "programs/traversal/operators/choice.h"
#include "programs/traversal/operators/entries.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/pattern.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/steps/where.h"
#include "programs/traversal/variable.h"

enum {
    /* The most orders that are lowered. Beyond them, the next pattern is guessed. */
    MOST_ORDERS = 24
};

/* How far the patterns of a conjunction have been turned into steps. */
typedef struct Schedule {
    const Conjunction *conjunction;
    PatternSet left;
    Bound bound;
    LaneSet at;    /* Variables that the object is known to be. */
    size_t orders; /* How many different orders of the remaining patterns may be lowered. */
    bool keeps_order;
    Traversal steps; /* Steps that are yet to be lowered. */
} Schedule;

static const Pattern *pattern_at(const Schedule *schedule, size_t index) {
    return &schedule->conjunction->patterns.items[index];
}

static bool write_pattern(Lowering *lowering, Schedule *schedule, const Pattern *pattern) {
    Arena *arena = lowering->arena;
    Traversal *steps = &schedule->steps;
    if (pattern->start >= 0 &&
        (!(schedule->at & LANE(pattern->start)) || lowering->plan->reads_paths)) {
        Operand start = {value_of_long(pattern->start)};
        TRY(traversal_add_new(arena, steps, pattern->syntax, "laneValue", &start, 1));
        schedule->at = LANE(pattern->start);
    }
    TRY(traversal_extend(arena, steps, &pattern->steps));
    VECTOR_EACH(step, &pattern->steps.steps) {
        schedule->at =
            step_among(*step, "has hasNot hasLabel hasId is where not") ? schedule->at : 0;
    }
    if (pattern->end >= 0) {
        LaneSet end = LANE(pattern->end);
        TRY(!(schedule->bound.perhaps & end) ||
            traversal_add(arena, steps, step_equals_lane(arena, pattern->syntax, pattern->end)));
        TRY(((schedule->bound.surely & end) && !lowering->plan->reads_paths) ||
            traversal_add(arena, steps, pattern->label));
        schedule->at |= end;
    }
    schedule->bound = bound_after(schedule->bound, pattern);
    return true;
}

static bool write_tests(Lowering *lowering, Schedule *schedule) {
    LANES_EACH(index, schedule->keeps_order ? 0 : schedule->left) {
        const Pattern *pattern = pattern_at(schedule, index);
        if (pattern->tests && !((pattern->needs | pattern->binds) & ~schedule->bound.surely)) {
            schedule->left &= ~LANE(index);
            TRY(write_pattern(lowering, schedule, pattern));
        }
    }
    return true;
}

static bool lower_written(Lowering *lowering, Schedule *schedule) {
    Traversal steps = schedule->steps;
    schedule->steps = (Traversal){0};
    return lower_steps(lowering, &steps);
}

static bool lower_schedule(Lowering *lowering, Schedule schedule);

typedef struct Disjunction {
    const Schedule *schedule;
    const Pattern *pattern;
} Disjunction;

static bool lower_disjunct(Lowering *branch, size_t index, void *closure) {
    const Disjunction *disjunction = closure;
    Schedule schedule = *disjunction->schedule;
    schedule.conjunction = &disjunction->pattern->branches.items[index];
    schedule.left = conjunction_all(schedule.conjunction);
    schedule.orders = 1;
    return lower_schedule(branch, schedule);
}

/* Schedules one pattern, and then the filters whose variables are bound. */
static bool schedule_pattern(Lowering *lowering, Schedule *schedule, size_t index) {
    const Pattern *pattern = pattern_at(schedule, index);
    schedule->left &= ~LANE(index);
    if (pattern->branches.count) {
        TRY(lower_written(lowering, schedule) &&
            lower_fork(lowering, pattern->branches.count, lower_disjunct,
                       &(Disjunction){schedule, pattern}, false));
        schedule->bound = bound_after(schedule->bound, pattern);
        schedule->at = 0;
    } else {
        TRY(write_pattern(lowering, schedule, pattern));
    }
    return write_tests(lowering, schedule);
}

typedef struct PatternChoice {
    Schedule schedule;
    uint8_t candidates[MOST_PATTERNS];
} PatternChoice;

static bool lower_probe(Lowering *probe, size_t index, void *closure) {
    const PatternChoice *choice = closure;
    Schedule schedule = choice->schedule;
    return schedule_pattern(probe, &schedule, choice->candidates[index]) &&
           lower_written(probe, &schedule);
}

static bool lower_candidate(Lowering *branch, size_t index, void *closure) {
    const PatternChoice *choice = closure;
    Schedule schedule = choice->schedule;
    return schedule_pattern(branch, &schedule, choice->candidates[index]) &&
           lower_schedule(branch, schedule);
}

static bool lower_pattern_choice(Lowering *lowering, Schedule schedule, PatternSet ready) {
    PatternChoice choice;
    size_t count = 0;
    TRY(lower_written(lowering, &schedule));
    LANES_EACH(index, ready) {
        choice.candidates[count++] = (uint8_t)index;
    }
    count = SMALLER(count, schedule.orders);
    schedule.orders /= LARGER(count, (size_t)1);
    choice.schedule = schedule;
    return lower_choice(lowering, count, lower_probe, lower_candidate, &choice);
}

static bool refuse_unsolvable(Lowering *lowering, const Pattern *pattern, LaneSet bound) {
    LaneSet missing = pattern->needs & ~bound ? pattern->needs & ~bound : pattern->needs;
    return syntax_fail(lowering->context, pattern->syntax, ERROR_INVALID,
                       "match() cannot be solved: no pattern leads from its start to \"%s\"; turn "
                       "a pattern round, or bind that label before",
                       label_name(lowering->plan, __builtin_ctzll(missing)).text);
}

/* Chooses without a sample. It prefers a pattern that binds nothing new, since that mostly
 * filters. */
static size_t guess_next(const Schedule *schedule, PatternSet ready) {
    LANES_EACH(index, schedule->keeps_order ? 0 : ready) {
        if (!(pattern_at(schedule, index)->may_bind & ~schedule->bound.surely)) {
            return index;
        }
    }
    return (size_t)__builtin_ctzll(ready);
}

static bool lower_schedule(Lowering *lowering, Schedule schedule) {
    TRY(write_tests(lowering, &schedule));
    while (schedule.left) {
        PatternSet ready = conjunction_ready(schedule.conjunction, schedule.left, schedule.bound);
        if (!ready) {
            return refuse_unsolvable(lowering,
                                     pattern_at(&schedule, __builtin_ctzll(schedule.left)),
                                     schedule.bound.perhaps);
        }
        if ((ready & (ready - 1)) && schedule.orders > 1) {
            return lower_pattern_choice(lowering, schedule, ready);
        }
        TRY(schedule_pattern(lowering, &schedule, guess_next(&schedule, ready)));
    }
    return lower_written(lowering, &schedule);
}

static Bound labels_bound(const Lowering *lowering) {
    LaneSet given = 0;
    LANES_EACH(lane, plan_label_lanes(lowering->plan)) {
        given |= lowering->stream.types[lane] ? LANE(lane) : 0;
    }
    return (Bound){given & ~lowering->stream.gaps, given};
}

/* The start that traversers are given, unless they have one of the labels in `given`. */
typedef struct StartLabel {
    Lane start;
    LaneSet given;
} StartLabel;

static bool has_start(const Row *row, bool *passes) {
    LANES_EACH(lane, *(const LaneSet *)row->settings) {
        *passes |= row_lane(row, (Lane)lane).type != VALUE_ABSENT;
    }
    return true;
}

static bool lower_start_branch(Lowering *branch, size_t index, void *closure) {
    const StartLabel *label = closure;
    if (index) {
        return lower_filter(branch, has_start, &label->given, label->given);
    }
    LANES_EACH(lane, label->given) {
        TRY(lower_require(branch, (Lane)lane, false));
    }
    return lower_label(branch, label->start);
}

/* A traverser that has none of the start labels gets the first from which all patterns can be
 * solved. */
static bool lower_start(Lowering *lowering, const ParsedMatch *match, Schedule *schedule) {
    Bound bound = schedule->bound;
    LaneSet starts = 0;
    Lane start = -1;
    VECTOR_EACH(lane, &match->starts) {
        starts |= LANE(*lane);
        Bound begun = {bound.surely | LANE(*lane), bound.surely | LANE(*lane)};
        start = start < 0 && !conjunction_stuck(&match->all, begun) ? (Lane)*lane : start;
    }
    if (!starts || (starts & bound.surely)) {
        return true;
    }

    StartLabel *label;
    TRY(ALLOCATE(lowering->arena, label, 1));
    *label = (StartLabel){start < 0 ? (Lane)match->starts.items[0] : start, starts & bound.perhaps};
    schedule->at = label->given ? 0 : LANE(label->start);
    schedule->bound = (Bound){bound.surely | schedule->at, bound.perhaps | LANE(label->start)};
    return label->given ? lower_fork(lowering, 2, lower_start_branch, label, false)
                        : lower_label(lowering, label->start);
}

static bool give_variable(Lowering *lowering, size_t index, const void *match, Lane *value) {
    (void)lowering;
    *value = (Lane)((const ParsedMatch *)match)->variables.items[index];
    return true;
}

static bool lower_bindings(Lowering *lowering, const ParsedMatch *match) {
    LaneSet variables = 0;
    Value *keys;
    TRY(ALLOCATE(lowering->arena, keys, match->variables.count));
    for (size_t i = 0; i < match->variables.count; i++) {
        keys[i] = label_name(lowering->plan, (Lane)match->variables.items[i]);
        variables |= LANE(match->variables.items[i]);
    }
    TRY(lower_entries(lowering, keys, match->variables.count, give_variable, match));
    lowering->stream.in_object_map |= lowering->inlined ? 0 : variables & ~lowering->stream.gaps;
    return true;
}

static bool lower_match(Lowering *lowering, Step *step) {
    (void)step;
    Plan *plan = lowering->plan;
    ParsedMatch match;
    TRY(match_read(lowering, &match));
    Schedule schedule = {&match.all, conjunction_all(&match.all), labels_bound(lowering)};
    schedule.keeps_order = match.keeps_order || plan->reads_paths || match.all.patterns.count < 2 ||
                           !rewrite_fires(plan, REWRITE_PATTERN_ORDER);
    schedule.orders = schedule.keeps_order ? 1 : MOST_ORDERS;
    return lower_start(lowering, &match, &schedule) && lower_schedule(lowering, schedule) &&
           lower_bindings(lowering, &match);
}

static bool give_start(const Row *row, Value *result) {
    Lane start = (Lane)step_value(row->step, 0).integer;
    *result = row_lane(row, start);
    return result->type != VALUE_ABSENT ||
           row_fail(row, "match() cannot be solved: a traverser has no \"%s\" to start from here",
                    label_name(row->run->subplan_state->executor->plan, start).text);
}

static bool lower_lane_value(Lowering *lowering, Step *step) {
    Lane start = (Lane)step_value(step, 0).integer;
    const PhysicalProperties *stream = &lowering->stream;
    return lowering->inlined || (stream->gaps & LANE(start))
               ? lower_map(lowering, give_start, NULL, LANE(start), stream->types[start])
               : lower_copy(lowering, start, lowering->object);
}

const StepKind MATCH_STEPS[] = {
    {"match", "traversal*", NULL, "a map for each way to bind the labels so that all patterns hold",
     .lower = lower_match, .declare = match_declare},
    {"laneValue", "integer", NULL, "the object in that lane", STEP_HIDDEN,
     .lower = lower_lane_value},
    {NULL},
};
