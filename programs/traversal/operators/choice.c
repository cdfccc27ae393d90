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
typedef struct ChoiceState {
    SubplanState **branches;
    size_t best;
    uint64_t waves;
} ChoiceState;

typedef struct ProbeCount {
    uint64_t count;
    uint64_t enough;
} ProbeCount;

static bool count_wave(OperatorState *run, const Batches *wave) {
    ProbeCount *counted = run->subplan_state->closure;
    Reducer sum = {REDUCE_SUM};
    VECTOR_EACH(batch, wave) {
        sum.word = add_saturating(sum.word, batch_bulk(*batch));
    }
    TRY(cluster_reduce(run->context, &sum, 1));
    counted->count = add_saturating(counted->count, sum.word);
    run->satisfied = counted->count >= counted->enough;
    return true;
}

static bool open_choice(OperatorState *run) {
    size_t count = run->op->children.count / 2;
    ChoiceState *choice;
    TRY((run->state = ALLOCATE_ZEROED(run->arena, choice, 1)) &&
        ALLOCATE_ZEROED(run->arena, choice->branches, count));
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

static bool run_trial(OperatorState *run, const Batches *wave) {
    ChoiceState *choice = run->state;
    size_t count = run->op->children.count / 2;
    size_t first = choice->best;
    uint64_t fewest = UINT64_MAX;
    Batch *sample;
    TRY(sample = take_sample(run, wave));
    for (size_t i = 0; i < count && fewest; i++) {
        size_t index = (first + i) % count;
        ProbeCount counted = {0, SMALLER(fewest, (uint64_t)LARGEST_YIELD)};
        SubplanState *probe;
        TRY(probe = subplan_open(run, run->op->children.items[2 * index], NULL, &counted));
        TRY(subplan_push(probe, 0, batch_source_of_rows(run->context, sample)) &&
            subplan_finish(probe, 0));
        arena_close(probe->arena);
        choice->best = counted.count < fewest ? index : choice->best;
        fewest = SMALLER(fewest, counted.count);
    }
    batch_release(sample);
    return true;
}

static bool take_best(OperatorState *run, const Batches *wave) {
    ChoiceState *choice = run->state;
    uint64_t waves = choice->waves++;
    TRY(((waves & (waves - 1)) && waves % WAVES_PER_TRIAL) || run_trial(run, wave));
    SubplanState **branch = &choice->branches[choice->best];
    TRY(*branch ||
        (*branch = subplan_open(run, run->op->children.items[2 * choice->best + 1], NULL, NULL)));
    return subplan_push(*branch, 0, batch_source_of_wave(wave));
}

static bool finish_choice(OperatorState *run) {
    const ChoiceState *choice = run->state;
    for (size_t i = 0; i < run->op->children.count / 2; i++) {
        TRY(!choice->branches[i] || subplan_finish(choice->branches[i], 0));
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
    static const OperatorKind CHOICE = {"choose by sample",  OPERATOR_STREAMING,
                                        .take = take_best,   .finish = finish_choice,
                                        .open = open_choice, .analyse = analyse_choice};
    static const OperatorKind COUNT = {"tally the sample", OPERATOR_STREAMING | OPERATOR_STOPS,
                                       .take = count_wave};
    Operator op = {&CHOICE, .writes = ~(LaneSet)0};
    PhysicalProperties joined = {.owned = ~(LaneSet)0};
    for (size_t index = 0; index < count; index++) {
        Lowering child;
        TRY(lowering_branch(lowering, &op, &child) && probe(&child, index, closure));
        TRY(lowering_add(&child, (Operator){&COUNT, .reads = child.scoped ? LANE(LANE_TAG) : 0},
                         NULL, 0));
        TRY(lowering_branch(lowering, &op, &child) && branch(&child, index, closure) &&
            lower_rejoin(&child));
        stream_join(&joined, &child.stream);
    }
    lowering->stream = joined;
    return lowering_add(lowering, op, NULL, 0);
}
