#include "programs/traversal/profile.h"

#include "base/cluster.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/explain.h"
#include "programs/traversal/operators/sort.h"

#include "programs/traversal/planner/describe.h"
#include "programs/traversal/vector_query.h"
#include <math.h>

typedef struct OperatorCounters {
    uint64_t rows; /* The rows that reached the operator. */
    uint64_t bulk;
    uint64_t bytes;
    double seconds;
} OperatorCounters;

typedef struct Stopwatch {
    const Operator *op;
    double since;
    uint64_t bytes_before;
    OperatorCounters *counters; /* By the operators' numbers. */
    char padding[64];
} Stopwatch;

typedef struct ProfiledOperator {
    const Operator *op;
    const Step *counted; /* The step whose results are this operator's input, if any. */
    LaneSet results;     /* For an inlined step: only rows with a value in this lane are results. */
} ProfiledOperator;

struct Profile {
    const Plan *plan;
    VECTOR(ProfiledOperator) operators;
    Stopwatch *stopwatches; /* The collective one, and then one for each thread. */
    Values cells;
};

bool lower_profiled(Lowering *lowering, void *unused) {
    static const OperatorKind DISCARD = {"discard", .absorb = run_ignore};
    (void)unused;
    TRY(lower_in_order(lowering));
    lowering->step = NULL;
    return lowering_add(lowering, (Operator){&DISCARD, .reads = LANE(LANE_OBJECT)}, NULL, 0);
}

const Operator *profile_turn_stopwatch(Profile *profile, int thread, const Operator *op) {
    Stopwatch *stopwatch = &profile->stopwatches[thread + 1];
    const Operator *former = stopwatch->op;
    double now = clock_seconds();
    uint64_t bytes = thread == PROFILE_COLLECTIVE ? profile->plan->context->meter.bytes_sent : 0;
    if (former) {
        stopwatch->counters[former->number].seconds += now - stopwatch->since;
        stopwatch->counters[former->number].bytes += bytes - stopwatch->bytes_before;
    }
    *stopwatch = (Stopwatch){op, now, bytes, stopwatch->counters};
    return former;
}

void profile_count(Profile *profile, int thread, const Operator *op, const Batch *batch) {
    OperatorCounters *counter = &profile->stopwatches[thread + 1].counters[op->number];
    LaneSet results = profile->operators.items[op->number].results;
    for (size_t row = 0; row < batch->count; row++) {
        if (!results || batch_get(batch, __builtin_ctzll(results), row).type != VALUE_ABSENT) {
            counter->rows++;
            counter->bulk = add_saturating(counter->bulk, batch->bulks[row]);
        }
    }
}

/* The operators that a subplan lies within. */
typedef struct Enclosing {
    const Operator *op;
    const struct Enclosing *outer;
} Enclosing;

/* Whether the operator before `next` is the last of its step, and so gives that step's results. */
static bool ends_step(const Subplan *subplan, size_t next, const Enclosing *enclosing) {
    const Step *step = subplan->operators.items[next - 1]->step;
    for (size_t i = next; i < subplan->operators.count; i++) {
        TRY(subplan->operators.items[i]->step != step);
    }
    for (; enclosing; enclosing = enclosing->outer) {
        TRY(enclosing->op->step != step);
    }
    return true;
}

static bool number_operators(Profile *profile, const Subplan *subplan, const Enclosing *enclosing) {
    const Plan *plan = profile->plan;
    for (size_t i = 0; i < subplan->operators.count; i++) {
        Operator *op = subplan->operators.items[i];
        ProfiledOperator profiled = {op};
        if (i > 0 && ends_step(subplan, i, enclosing)) {
            const Operator *last = subplan->operators.items[i - 1];
            profiled.counted = last->step;
            profiled.results = last->object == LANE_OBJECT ? 0 : LANE(last->object) & last->live;
        }
        op->number = profile->operators.count;
        TRY(VECTOR_PUSH(plan->arena, &profile->operators, profiled));
        VECTOR_EACH(child, &op->children) {
            TRY(number_operators(profile, *child, &(Enclosing){op, enclosing}));
        }
    }
    return true;
}

enum {
    ROWS,
    BULK,
    BYTES,
    SECONDS,
    FIGURES,
};

/* Sums this rank's figures for a step. `known` marks those that some operator contributes to. */
static void add_up(const Profile *profile, const Step *step, Reducer *figures, bool *known) {
    for (size_t number = 0; number < profile->operators.count; number++) {
        const ProfiledOperator *profiled = &profile->operators.items[number];
        for (int i = 0; i <= profile->plan->context->threads; i++) {
            const OperatorCounters *counter = &profile->stopwatches[i].counters[number];
            if (profiled->counted == step) {
                known[ROWS] = known[BULK] = true;
                figures[ROWS].word += counter->rows;
                figures[BULK].word = add_saturating(figures[BULK].word, counter->bulk);
            }
            if (profiled->op->step == step) {
                known[BYTES] = known[SECONDS] = true;
                figures[BYTES].word += counter->bytes;
                figures[SECONDS].real += counter->seconds;
            }
        }
    }
}

static const char *const COLUMNS[] = {"step",       "traversers",   "bulk",
                                      "bytes_sent", "milliseconds", "estimate"};

static bool add_row(Profile *profile, Value name, Reducer *figures, const bool *known) {
    Arena *arena = profile->plan->arena;
    TRY(cluster_reduce(profile->plan->context, figures, FIGURES));
    TRY(VECTOR_PUSH(arena, &profile->cells, name));
    for (int i = 0; i < FIGURES; i++) {
        Value cell = i == SECONDS ? value_of_double(round(figures[i].real * 1e6) / 1e3)
                                  : value_of_long((int64_t)SMALLER(figures[i].word, INT64_MAX));
        TRY(VECTOR_PUSH(arena, &profile->cells, known[i] ? cell : NULL_VALUE));
    }
    return VECTOR_PUSH(arena, &profile->cells, NULL_VALUE);
}

static bool add_steps(Profile *profile, const Traversal *traversal, int depth);

static bool add_children(Profile *profile, const Operands *operands, int depth) {
    VECTOR_EACH(operand, operands) {
        TRY(!operand->traversal || add_steps(profile, operand->traversal, depth));
    }
    return true;
}

static bool add_steps(Profile *profile, const Traversal *traversal, int depth) {
    VECTOR_EACH(step, &traversal->steps) {
        Reducer figures[FIGURES] = {[SECONDS] = {REDUCE_REAL_MAX}};
        bool known[FIGURES] = {0};
        Value name;
        add_up(profile, *step, figures, known);
        TRY(explain_step(profile->plan->arena, *step, depth, &name) &&
            add_row(profile, name, figures, known));
        TRY(add_children(profile, &(*step)->operands, depth + 1));
        VECTOR_EACH(modulator, &(*step)->modulators) {
            TRY(modulator->traversal ? add_steps(profile, modulator->traversal, depth + 1)
                                     : add_children(profile, &modulator->operands, depth + 1));
        }
    }
    return true;
}

/* Adds the lines of a vector query. The steps that it replaces have no figures. Each of its
 * operators has its rows, and one line has the cost of all. */
static bool add_vector_query(Profile *profile, const VectorQuery *query) {
    Arena *arena = profile->plan->arena;
    OperatorLines lines = {0};
    Reducer cost[FIGURES] = {[BYTES] = {REDUCE_SUM, .word = query->bytes_sent},
                             [SECONDS] = {REDUCE_REAL_MAX, .real = query->seconds}};
    TRY(add_steps(profile, &(Traversal){{query->written.steps.items, query->prefix.steps}}, 0) &&
        add_row(profile, value_of_string("vectors"), cost,
                (bool[FIGURES]){[BYTES] = true, [SECONDS] = true}));
    TRY(physical_plan_describe(query->prefix.plan, query->physical, 1, &lines));
    VECTOR_EACH(line, &lines) {
        Reducer figures[FIGURES] = {[ROWS] = {REDUCE_SUM, .word = line->rows}};
        const char *name;
        TRY((name = arena_format(arena, "%*s%s%s%s", 2 * line->depth, "", line->name,
                                 *line->subject ? " " : "", line->subject)) &&
            add_row(profile, value_of_string(name), figures, (bool[FIGURES]){[ROWS] = true}));
        profile->cells.items[profile->cells.count - 1] = value_of_long(line->estimate);
    }
    return true;
}

bool profile_run(Plan *plan, Results *results) {
    const Meter *meter = &plan->context->meter;
    Profile profile = {plan};
    TRY(number_operators(&profile, plan->root, NULL) &&
        ALLOCATE_ZEROED(plan->arena, profile.stopwatches, (size_t)plan->context->threads + 1));
    for (int i = 0; i <= plan->context->threads; i++) {
        TRY(ALLOCATE_ZEROED(plan->arena, profile.stopwatches[i].counters, profile.operators.count));
    }

    double began = clock_seconds();
    uint64_t bytes_before = meter->bytes_sent;
    TRY(executor_run(plan, &profile));
    Reducer total[FIGURES] = {[BYTES] = {REDUCE_SUM, .word = meter->bytes_sent - bytes_before},
                              [SECONDS] = {REDUCE_REAL_MAX, .real = clock_seconds() - began}};

    const VectorQuery *query = plan->vector_query;
    total[BYTES].word += query ? query->bytes_sent : 0;
    total[SECONDS].real += query ? query->seconds : 0;
    TRY((!query || add_vector_query(&profile, query)) && add_steps(&profile, plan->traversal, 0));
    TRY(add_row(&profile, value_of_string("total"), total,
                (bool[FIGURES]){[BYTES] = true, [SECONDS] = true}));
    return results_print(results, COLUMNS, LENGTH(COLUMNS), &profile.cells);
}
