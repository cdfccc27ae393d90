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
typedef struct Course {
    const Conjunction *conjunction;
    PatternSet left;
    Bound bound;
    LaneSet at;    /* Variables that the object is known to be. */
    size_t orders; /* How many different orders of the remaining patterns may be lowered. */
    bool rigid;
    Traversal steps; /* Steps that are yet to be lowered. */
} Course;

static const Pattern *pattern_at(const Course *course, size_t index) {
    return &course->conjunction->patterns.items[index];
}

static bool write_pattern(Lowering *lowering, Course *course, const Pattern *pattern) {
    Arena *arena = lowering->arena;
    Traversal *steps = &course->steps;
    if (pattern->start >= 0 &&
        (!(course->at & LANE(pattern->start)) || lowering->plan->reads_paths)) {
        Operand start = {value_of_long(pattern->start)};
        TRY(traversal_add(arena, steps, step_new(arena, pattern->syntax, "resume", &start, 1)));
        course->at = LANE(pattern->start);
    }
    TRY(traversal_extend(arena, steps, &pattern->steps));
    VECTOR_EACH(step, &pattern->steps.steps) {
        course->at = step_among(*step, "has hasNot hasLabel hasId is where not") ? course->at : 0;
    }
    if (pattern->end >= 0) {
        LaneSet end = LANE(pattern->end);
        TRY(!(course->bound.perhaps & end) ||
            traversal_add(arena, steps, step_arriving_at(arena, pattern->syntax, pattern->end)));
        TRY(((course->bound.surely & end) && !lowering->plan->reads_paths) ||
            traversal_add(arena, steps, pattern->label));
        course->at |= end;
    }
    course->bound = bound_after(course->bound, pattern);
    return true;
}

static bool write_tests(Lowering *lowering, Course *course) {
    LANES_EACH(index, course->rigid ? 0 : course->left) {
        const Pattern *pattern = pattern_at(course, index);
        if (pattern->tests && !((pattern->needs | pattern->binds) & ~course->bound.surely)) {
            course->left &= ~LANE(index);
            TRY(write_pattern(lowering, course, pattern));
        }
    }
    return true;
}

static bool lower_written(Lowering *lowering, Course *course) {
    Traversal steps = course->steps;
    course->steps = (Traversal){0};
    return lower_steps(lowering, &steps);
}

static bool lower_course(Lowering *lowering, Course course);

typedef struct Disjunction {
    const Course *course;
    const Pattern *pattern;
} Disjunction;

static bool lower_disjunct(Lowering *branch, size_t index, void *closure) {
    const Disjunction *disjunction = closure;
    Course course = *disjunction->course;
    course.conjunction = &disjunction->pattern->branches.items[index];
    course.left = conjunction_all(course.conjunction);
    course.orders = 1;
    return lower_course(branch, course);
}

/* Schedules one pattern, and then the filters whose variables are bound. */
static bool make_move(Lowering *lowering, Course *course, size_t index) {
    const Pattern *pattern = pattern_at(course, index);
    course->left &= ~LANE(index);
    if (pattern->branches.count) {
        TRY(lower_written(lowering, course) &&
            lower_fork(lowering, pattern->branches.count, lower_disjunct,
                       &(Disjunction){course, pattern}, false));
        course->bound = bound_after(course->bound, pattern);
        course->at = 0;
    } else {
        TRY(write_pattern(lowering, course, pattern));
    }
    return write_tests(lowering, course);
}

typedef struct Crossing {
    Course course;
    uint8_t ways[MOST_PATTERNS];
} Crossing;

static bool lower_probe(Lowering *probe, size_t index, void *closure) {
    const Crossing *crossing = closure;
    Course course = crossing->course;
    return make_move(probe, &course, crossing->ways[index]) && lower_written(probe, &course);
}

static bool lower_way(Lowering *branch, size_t index, void *closure) {
    const Crossing *crossing = closure;
    Course course = crossing->course;
    return make_move(branch, &course, crossing->ways[index]) && lower_course(branch, course);
}

static bool lower_crossing(Lowering *lowering, Course course, PatternSet ready) {
    Crossing crossing;
    size_t count = 0;
    TRY(lower_written(lowering, &course));
    LANES_EACH(index, ready) {
        crossing.ways[count++] = (uint8_t)index;
    }
    count = SMALLER(count, course.orders);
    course.orders /= LARGER(count, (size_t)1);
    crossing.course = course;
    return lower_choice(lowering, count, lower_probe, lower_way, &crossing);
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
static size_t guess_next(const Course *course, PatternSet ready) {
    LANES_EACH(index, course->rigid ? 0 : ready) {
        if (!(pattern_at(course, index)->may_bind & ~course->bound.surely)) {
            return index;
        }
    }
    return (size_t)__builtin_ctzll(ready);
}

static bool lower_course(Lowering *lowering, Course course) {
    TRY(write_tests(lowering, &course));
    while (course.left) {
        PatternSet ready = conjunction_ready(course.conjunction, course.left, course.bound);
        if (!ready) {
            return refuse_unsolvable(lowering, pattern_at(&course, __builtin_ctzll(course.left)),
                                     course.bound.perhaps);
        }
        if ((ready & (ready - 1)) && course.orders > 1) {
            return lower_crossing(lowering, course, ready);
        }
        TRY(make_move(lowering, &course, guess_next(&course, ready)));
    }
    return lower_written(lowering, &course);
}

static Bound labels_bound(const Lowering *lowering) {
    LaneSet given = 0;
    LANES_EACH(lane, plan_label_lanes(lowering->plan)) {
        given |= lowering->stream.shapes[lane] ? LANE(lane) : 0;
    }
    return (Bound){given & ~lowering->stream.gaps, given};
}

/* The start that traversers are given, unless they have one of the labels in `given`. */
typedef struct Entrance {
    Lane start;
    LaneSet given;
} Entrance;

static bool has_start(const Row *row, bool *passes) {
    LANES_EACH(lane, *(const LaneSet *)row->settings) {
        *passes |= row_lane(row, (Lane)lane).type != VALUE_ABSENT;
    }
    return true;
}

static bool lower_entrance(Lowering *branch, size_t index, void *closure) {
    const Entrance *entrance = closure;
    if (index) {
        return lower_filter(branch, has_start, &entrance->given, entrance->given);
    }
    LANES_EACH(lane, entrance->given) {
        TRY(lower_require(branch, (Lane)lane, false));
    }
    return lower_label(branch, entrance->start);
}

/* A traverser that has none of the start labels gets the first from which all patterns can be
 * solved. */
static bool lower_start(Lowering *lowering, const Match *match, Course *course) {
    Bound bound = course->bound;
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

    Entrance *entrance;
    TRY(ALLOCATE(lowering->arena, entrance, 1));
    *entrance =
        (Entrance){start < 0 ? (Lane)match->starts.items[0] : start, starts & bound.perhaps};
    course->at = entrance->given ? 0 : LANE(entrance->start);
    course->bound = (Bound){bound.surely | course->at, bound.perhaps | LANE(entrance->start)};
    return entrance->given ? lower_fork(lowering, 2, lower_entrance, entrance, false)
                           : lower_label(lowering, entrance->start);
}

static bool give_variable(Lowering *lowering, size_t index, const void *match, Lane *value) {
    (void)lowering;
    *value = (Lane)((const Match *)match)->variables.items[index];
    return true;
}

static bool lower_bindings(Lowering *lowering, const Match *match) {
    LaneSet variables = 0;
    Value *keys;
    TRY(ALLOCATE(lowering->arena, keys, match->variables.count));
    for (size_t i = 0; i < match->variables.count; i++) {
        keys[i] = label_name(lowering->plan, (Lane)match->variables.items[i]);
        variables |= LANE(match->variables.items[i]);
    }
    TRY(lower_entries(lowering, keys, match->variables.count, give_variable, match));
    lowering->stream.echoed |= lowering->inlined ? 0 : variables & ~lowering->stream.gaps;
    return true;
}

static bool lower_match(Lowering *lowering, Step *step) {
    (void)step;
    Plan *plan = lowering->plan;
    Match match;
    TRY(match_read(lowering, &match));
    Course course = {&match.all, conjunction_all(&match.all), labels_bound(lowering)};
    course.rigid = match.rigid || plan->reads_paths || match.all.patterns.count < 2 ||
                   !rewrite_fires(plan, REWRITE_PATTERN_ORDER);
    course.orders = course.rigid ? 1 : MOST_ORDERS;
    return lower_start(lowering, &match, &course) && lower_course(lowering, course) &&
           lower_bindings(lowering, &match);
}

static bool give_start(const Row *row, Value *result) {
    Lane start = (Lane)step_value(row->step, 0).integer;
    *result = row_lane(row, start);
    return result->type != VALUE_ABSENT ||
           row_fail(row, "match() cannot be solved: a traverser has no \"%s\" to start from here",
                    label_name(row->run->subplan_state->executor->plan, start).text);
}

static bool lower_resumption(Lowering *lowering, Step *step) {
    Lane start = (Lane)step_value(step, 0).integer;
    const PhysicalProperties *stream = &lowering->stream;
    return lowering->inlined || (stream->gaps & LANE(start))
               ? lower_map(lowering, give_start, NULL, LANE(start), stream->shapes[start])
               : lower_copy(lowering, start, lowering->object);
}

const StepKind MATCH_STEPS[] = {
    {"match", "traversal*", NULL, "a map for each way to bind the labels so that all patterns hold",
     .lower = lower_match, .declare = match_declare},
    {"resume", "integer", NULL, "the object in that lane", STEP_HIDDEN, .lower = lower_resumption},
    {NULL},
};
