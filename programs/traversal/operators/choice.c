#include "programs/traversal/operators/choice.h"

#include "base/cluster.h"
#include "programs/traversal/executor.h"

enum {
    LARGEST_SAMPLE = 32,     /* The most rows that one rank samples. */
    SAMPLE_STRIDE = 16,      /* At most one row in so many is taken. */
    LARGEST_YIELD = 1 << 16, /* A probe that gives more is not followed to its end. */
    /* A trial is held once in so many waves; before that, at powers of two. */
    WAVES_PER_TRIAL = 32,
};

/* The operator's children alternate: a probe, and then its branch. */
typedef struct Choosing {
    SubplanState **branches;
    size_t best;
    uint64_t waves;
} Choosing;

typedef struct Tally {
    uint64_t count;
    uint64_t enough;
} Tally;

static bool tally_wave(OperatorState *run, const Batches *wave) {
    Tally *tally = run->subplan_state->closure;
    Reducer sum = {REDUCE_SUM};
    VECTOR_EACH(batch, wave) {
        sum.word = add_saturating(sum.word, batch_bulk(*batch));
    }
    TRY(cluster_reduce(run->context, &sum, 1));
    tally->count = add_saturating(tally->count, sum.word);
    run->satisfied = tally->count >= tally->enough;
    return true;
}

static bool open_choice(OperatorState *run) {
    size_t count = run->op->children.count / 2;
    Choosing *choosing;
    TRY((run->state = ALLOCATE_ZEROED(run->arena, choosing, 1)) &&
        ALLOCATE_ZEROED(run->arena, choosing->branches, count));
    return true;
}

/* Takes the middle row of each of some equal stretches. The first rows would be biased, since hubs
 * come first. */
static Batch *take_sample(OperatorState *run, const Batches *wave) {
    uint32_t rows[LARGEST_SAMPLE];
    Batch *all = batch_join(run->arena, wave, ~(LaneSet)0);
    size_t count = all ? SMALLER(divide_up(all->count, SAMPLE_STRIDE), LENGTH(rows)) : 0;
    for (size_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)((2 * i + 1) * all->count / (2 * count));
    }
    return all && batch_select(all, rows, count) && batch_set_bulks(all, 1) ? all : NULL;
}

static bool hold_trial(OperatorState *run, const Batches *wave) {
    Choosing *choosing = run->state;
    size_t count = run->op->children.count / 2;
    size_t first = choosing->best;
    uint64_t fewest = UINT64_MAX;
    Batch *sample;
    TRY(sample = take_sample(run, wave));
    for (size_t i = 0; i < count && fewest; i++) {
        size_t index = (first + i) % count;
        Tally tally = {0, SMALLER(fewest, (uint64_t)LARGEST_YIELD)};
        SubplanState *probe;
        TRY(probe = subplan_open(run, run->op->children.items[2 * index], NULL, &tally));
        TRY(subplan_push(probe, 0, batch_source_of_rows(run->context, sample)) &&
            subplan_finish(probe, 0));
        arena_close(probe->arena);
        choosing->best = tally.count < fewest ? index : choosing->best;
        fewest = SMALLER(fewest, tally.count);
    }
    batch_release(sample);
    return true;
}

static bool take_best(OperatorState *run, const Batches *wave) {
    Choosing *choosing = run->state;
    uint64_t waves = choosing->waves++;
    TRY(((waves & (waves - 1)) && waves % WAVES_PER_TRIAL) || hold_trial(run, wave));
    SubplanState **branch = &choosing->branches[choosing->best];
    TRY(*branch ||
        (*branch = subplan_open(run, run->op->children.items[2 * choosing->best + 1], NULL, NULL)));
    return subplan_push(*branch, 0, batch_source_of_wave(wave));
}

static bool finish_choice(OperatorState *run) {
    const Choosing *choosing = run->state;
    for (size_t i = 0; i < run->op->children.count / 2; i++) {
        TRY(!choosing->branches[i] || subplan_finish(choosing->branches[i], 0));
    }
    return true;
}

static LaneSet analyse_choice(Plan *plan, Operator *op) {
    LaneSet needs = 0;
    for (size_t i = 0; i < op->children.count; i++) {
        needs |= subplan_analyse(plan, op->children.items[i], i % 2 ? op->live : 0);
    }
    return needs;
}

bool lower_choice(Lowering *lowering, size_t count, BranchLowering *probe, BranchLowering *branch,
                  void *closure) {
    static const OperatorKind CHOICE = {"choose by sample",  OPERATOR_PASSES,
                                        .take = take_best,   .finish = finish_choice,
                                        .open = open_choice, .analyse = analyse_choice};
    static const OperatorKind TALLY = {"tally the sample", OPERATOR_PASSES | OPERATOR_STOPS,
                                       .take = tally_wave};
    Operator op = {&CHOICE, .writes = ~(LaneSet)0};
    PhysicalProperties joined = {.owned = ~(LaneSet)0};
    for (size_t index = 0; index < count; index++) {
        Lowering child;
        TRY(lowering_branch(lowering, &op, &child) && probe(&child, index, closure));
        TRY(lowering_add(&child, (Operator){&TALLY, .reads = child.scoped ? LANE(LANE_TAG) : 0},
                         NULL, 0));
        TRY(lowering_branch(lowering, &op, &child) && branch(&child, index, closure) &&
            lower_rejoin(&child));
        stream_join(&joined, &child.stream);
    }
    lowering->stream = joined;
    return lowering_add(lowering, op, NULL, 0);
}
