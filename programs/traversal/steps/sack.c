/* Steps that read and change the value that a traverser carries with it. */
#include "programs/traversal/sack.h"

#include "programs/traversal/arithmetic.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/merge.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"

typedef struct SackSettings {
    Sacks sacks;
    Operation operation;
} SackSettings;

static SackSettings *sack_settings_of(const Lowering *lowering, const Step *step) {
    SackSettings *settings;
    if (ALLOCATE(lowering->arena, settings, 1)) {
        *settings = (SackSettings){sacks_of(lowering->plan),
                                   step->operands.count ? operation_of_token(step_value(step, 0))
                                                        : OPERATION_ASSIGN};
    }
    return settings;
}

static bool give_sack(const Row *row, Value *sack) {
    *sack = sack_in(&((const SackSettings *)row->settings)->sacks, row->batch, row->index);
    return true;
}

static bool lower_sack(Lowering *lowering, Step *step) {
    const SackSettings *settings;
    return (settings = sack_settings_of(lowering, step)) &&
           lower_map(lowering, give_sack, settings, LANE(LANE_SACK),
                     lowering->stream.types[LANE_SACK] | (TypeSet)1
                                                             << settings->sacks.initial.type);
}

static bool change_sack(const Row *row, Value *sack) {
    const SackSettings *settings = row->settings;
    return operation_apply(row->step, row->arena, settings->operation,
                           sack_in(&settings->sacks, row->batch, row->index), row->object, sack);
}

static bool lower_change(Lowering *lowering, Step *step) {
    const SackSettings *settings;
    Lane operand;
    TRY((settings = sack_settings_of(lowering, step)) &&
        lower_by(lowering, step_modulator(step, "by", 0), lowering->object, &operand) &&
        lower_require(lowering, operand, true));
    bool assigns = settings->operation == OPERATION_ASSIGN;
    return assigns ? lower_copy(lowering, operand, LANE_SACK)
                   : lower_compute(lowering, change_sack, settings, LANE(LANE_SACK), operand,
                                   LANE_SACK, sack_types(settings->operation));
}

typedef struct NormState {
    OperatorState *run;
    RowBuffer *waiting;
    Values totals; /* By parent. Outside any scope, the one total is this rank's until the end. */
    BatchSource drained;
} NormState;

static bool open_norming(OperatorState *run) {
    NormState *norm;
    TRY(run->state = ALLOCATE_ZEROED(run->arena, norm, 1));
    norm->run = run;
    return (norm->waiting = row_buffer_open(run->arena)) &&
           VECTOR_PUSH(run->arena, &norm->totals, value_of_double(0));
}

static bool weigh_sack(const OperatorState *run, const Batch *batch, size_t row, uint64_t bulk,
                       Value *weight) {
    *weight = sack_in(run->settings, batch, row);
    TRY(value_is_number(*weight) ||
        step_fail(run->context, run->op->step,
                  "normSack needs sacks that are numbers, but one is of type %s; see withSack()",
                  value_type_name(weight->type)));
    return bulk_check(run->context, bulk) &&
           operation_apply(run->op->step, batch->arena, OPERATION_MULT, *weight,
                           value_of_long((int64_t)bulk), weight);
}

static bool add_weight(const OperatorState *run, size_t parent, Value weight) {
    Values *totals = &((NormState *)run->state)->totals;
    while (totals->count <= parent) {
        TRY(VECTOR_PUSH(run->arena, totals, value_of_double(0)));
    }
    Value *total = &totals->items[parent];
    return operation_apply(run->op->step, run->arena, OPERATION_SUM, *total, weight, total);
}

static bool take_to_norm(OperatorState *run, const Batches *wave) {
    VECTOR_EACH(batch, wave) {
        for (size_t row = 0; row < (*batch)->count; row++) {
            Value weight;
            TRY(weigh_sack(run, *batch, row, (*batch)->bulks[row], &weight) &&
                add_weight(run, parent_number(*batch, row), weight));
        }
        TRY(row_buffer_add(((NormState *)run->state)->waiting, *batch,
                           run->op->live | run->op->reads));
    }
    return true;
}

/* Unless sacks merge, a bulk stands for so many traversers, each of which gets its own share. */
static bool make_normed(const void *source, size_t piece, Arena *parent, Batch **output) {
    const NormState *norm = source;
    const OperatorState *run = norm->run;
    bool merged = ((const Sacks *)run->settings)->merger.type != VALUE_ABSENT;
    TRY(norm->drained.make(norm->drained.source, piece, parent, output));
    const Batch before = **output;
    Value *sacks;
    TRY(sacks = batch_new_lane(*output, LANE_SACK));
    for (size_t row = 0; row < before.count; row++) {
        TRY(weigh_sack(run, &before, row, merged ? before.bulks[row] : 1, &sacks[row]) &&
            operation_apply(run->op->step, before.arena, OPERATION_DIV, sacks[row],
                            norm->totals.items[parent_number(&before, row)], &sacks[row]));
    }
    (*output)->filled &= run->op->live;
    return true;
}

static bool share_total(const OperatorState *run) {
    Value *total = ((NormState *)run->state)->totals.items;
    Batch *mine = &(Batch){.count = 1, .bulks = (uint64_t[]){1}, LANE(LANE_OBJECT), {total}};
    Batch *all;
    TRY(all = wave_gather_all(run->arena, &(Batches){&mine, 1}, LANE(LANE_OBJECT)));
    *total = value_of_double(0);
    return operation_fold(run->op->step, run->arena, OPERATION_SUM, total, all->lanes[LANE_OBJECT],
                          all->count);
}

static bool emit_normed(OperatorState *run) {
    NormState *norm = run->state;
    return ((run->op->reads & LANE(LANE_TAG)) || share_total(run)) &&
           batch_source_of_row_buffer(norm->waiting, &norm->drained) &&
           run_emit_source(run, (BatchSource){norm->drained.pieces, make_normed, norm});
}

static bool lower_norming(Lowering *lowering, Step *step) {
    static const OperatorKind NORM = {"normalise sacks", .take = take_to_norm,
                                      .finish = emit_normed, .open = open_norming};
    (void)step;
    Sacks sacks = sacks_of(lowering->plan);
    TRY(!sacks.merges_show || lower_barrier(lowering));
    TRY(!lowering->scoped || lower_to_parent(lowering));
    lowering_assign(lowering, LANE_SACK, TYPE_BIT(DOUBLE) | TYPE_BIT(BIGDECIMAL));
    LaneSet reads = LANE(LANE_SACK) | (lowering->scoped ? LANE(LANE_TAG) : 0);
    return lowering_add(lowering, (Operator){&NORM, .reads = reads}, &sacks, sizeof sacks);
}

const StepKind SACK_STEPS[] = {
    {"sack", "", NULL, "the traverser's sack", .lower = lower_sack},
    {"sack", "Operator", "by", "applies the operator to the sack and the object", STEP_KEEPS,
     .lower = lower_change},
    {"barrier", "Barrier.normSack", NULL, "barrier(), which also scales the sacks to a sum of 1",
     STEP_KEEPS, .lower = lower_norming},
    {NULL},
};
