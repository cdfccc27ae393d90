/* Steps whose outcome is left to chance, or to the clock. */
#include "base/cluster.h"
#include "base/number.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/operators/draw.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"

#include "programs/traversal/operators/sample.h"
#include <math.h>

static bool lower_coin(Lowering *lowering, Step *step) {
    double chance = number_to_real(step_value(step, 0));
    return chance >= 1 || lower_thinning(lowering, fmax(chance, 0));
}

static bool check_size(Lowering *lowering, const Step *step, uint64_t *size) {
    Value number = step_value(step, step->operands.count - 1);
    *size = number.word;
    return number.integer >= 0 ||
           lowering_fail(lowering, "a sample cannot have %ld items", number.integer);
}

static bool lower_stream_sample(Lowering *lowering, Step *step) {
    const Modulator *by = step_modulator(step, "by", 0);
    uint64_t size;
    Lane weight = -1;
    TRY(check_size(lowering, step, &size));
    TRY(!by || (lower_by(lowering, by, lowering->object, &weight) &&
                lower_require(lowering, weight, true)));
    return lower_sample(lowering, size, weight);
}

typedef struct Selection {
    uint64_t size;
    Lane draw;
} Selection;

/* Selection sampling: each member is taken with the probability (places left) / (members left). */
static bool sample_members(const Row *row, Value *result) {
    const Selection *selection = row->settings;
    Value members = *result = row->object;
    if (!value_is_collection(members) && !value_is_map(members)) {
        return true;
    }
    TRY(collection_to_list(row->arena, row->object, &members));
    if (members.length <= selection->size) {
        return true;
    }
    Collector sample = collector_of(row->arena, value_is_map(row->object)       ? VALUE_MAP
                                                : row->object.type == VALUE_SET ? VALUE_SET
                                                                                : VALUE_LIST);
    uint64_t state = row_lane(row, selection->draw).word;
    for (size_t i = 0, places = selection->size; places > 0; i++) {
        bool taken = draw_next(&state) % (members.length - i) < places;
        TRY(!taken || collector_add(&sample, members.items[i], 1));
        places -= taken;
    }
    *result = collector_value(&sample);
    return true;
}

static bool lower_local_sample(Lowering *lowering, Step *step) {
    Selection *selection;
    TRY(ALLOCATE(lowering->arena, selection, 1) && check_size(lowering, step, &selection->size));
    TRY(lower_unbulk(lowering) && lower_draw(lowering, &selection->draw));
    return lower_map(lowering, sample_members, selection, LANE(selection->draw),
                     lowering_types(lowering) | TYPE_BIT(LIST) | TYPE_BIT(MAP));
}

/* The clock starts with the first traverser, and runs on through all levels of a loop. */
static bool take_in_time(OperatorState *run, const Batches *wave) {
    OperatorState *lasting;
    TRY(lasting = run_shared_in_scope(run));
    double *began = lasting->state;
    if (!began) {
        TRY(lasting->state = ALLOCATE(lasting->arena, began, 1));
        *began = clock_seconds();
    }
    double milliseconds = (double)step_value(run->op->step, 0).integer;
    Reducer late = {REDUCE_OR, .word = (clock_seconds() - *began) * 1000 >= milliseconds};
    TRY(cluster_reduce(run->context, &late, 1));
    run->satisfied = late.word;
    return run->satisfied || run_emit(run, wave);
}

static bool lower_time_limit(Lowering *lowering, Step *step) {
    static const OperatorKind TIME_LIMIT = {"time limit", OPERATOR_STOPS, .take = take_in_time};
    (void)step;
    return lowering_add(lowering, (Operator){&TIME_LIMIT}, NULL, 0);
}

const StepKind CHANCE_STEPS[] = {
    {"coin", "number", NULL, "keeps each traverser with that chance", STEP_KEEPS | STEP_AFFECTS,
     .lower = lower_coin},
    {"sample", "Scope.global? integer", "by",
     "keeps so many traversers at random, with by() as their weights", STEP_KEEPS | STEP_AFFECTS,
     .lower = lower_stream_sample},
    {"sample", "Scope.local integer", NULL, "so many members of a collection or a map, at random",
     STEP_AFFECTS, .lower = lower_local_sample},
    {"timeLimit", "integer", NULL, "keeps the traversers that come within so many milliseconds",
     STEP_KEEPS, .lower = lower_time_limit},
    {NULL},
};
