#include "programs/traversal/operators/draw.h"

#include "base/compare.h"
#include "base/number.h"
#include "partition/id.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/merge.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/sort.h"

#include <math.h>

/* A hash that does not depend on which ranks own the elements in a value. Those must be
 * detached. */
static uint64_t hash_by_ids(Value value) {
    if (value_is_element(value) || value.type == VALUE_VERTEX_PROPERTY) {
        Value id = value.items[value_is_element(value) ? ELEMENT_ID : (ElementItem)PROPERTY_ID];
        return hash_combine(value.type, value_hash(id_is_valid(id) ? id_normal(id) : id));
    }
    if (!value_has_items(value)) {
        return value_hash(value);
    }
    uint64_t hash = value.type;
    for (size_t i = 0; i < (value.type == VALUE_PROPERTY ? PROPERTY_ELEMENT : value.length); i++) {
        hash += hash_mix(hash_by_ids(value.items[i]));
    }
    return hash;
}

static bool draw_for_object(const Row *row, Value *word) {
    uint64_t hash = *(const uint64_t *)row->settings;
    for (const Loop *loop = row->run->subplan_state->loop; loop; loop = loop->outer) {
        hash = hash_combine(hash, (uint64_t)loop->level);
    }
    *word = value_of_long((int64_t)hash_combine(hash, hash_by_ids(row->object)));
    return true;
}

static bool draw_unseeded(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    StepExecutor *executor = run->subplan_state->executor;
    uint64_t stream = hash_combine(executor->plan->seed, (uint64_t)run->context->rank);
    uint64_t first = atomic_fetch_add(&executor->serial, batch->count);
    Value *words;
    TRY(words = batch_new_lane(batch, *(const Lane *)run->settings));
    for (size_t row = 0; row < batch->count; row++) {
        words[row] = value_of_long((int64_t)hash_combine(stream, first + row));
    }
    return true;
}

typedef struct Salting {
    const Step *step;
    uint64_t salt;
} Salting;

/* A step's salt counts the earlier steps of its name. Unlike its offset, that does not change with
 * white space. */
static bool count_earlier_steps(void *closure, Traversal *traversal) {
    Salting *salting = closure;
    VECTOR_EACH(step, &traversal->steps) {
        salting->salt += step_is(*step, salting->step->kind->name) &&
                         (*step)->syntax->offset < salting->step->syntax->offset;
    }
    return true;
}

bool lower_draw(Lowering *lowering, Lane *to) {
    static const OperatorKind DRAW = {"draw", OPERATOR_STREAMING, .transform = draw_unseeded};
    Plan *plan = lowering->plan;
    TRY(lowering_temporary(lowering, to));
    if (!plan->seeded) {
        lowering_assign(lowering, *to, TYPE_BIT(LONG));
        return lowering_add(lowering, (Operator){&DRAW, .writes = LANE(*to), LANE(*to)}, to,
                            sizeof *to);
    }
    Salting salting = {lowering->step, hash_text(text_of(lowering->step->kind->name))};
    uint64_t *seed;
    TRY(traversal_walk(plan->traversal, count_earlier_steps, &salting) &&
        ALLOCATE(lowering->arena, seed, 1));
    *seed = hash_combine(plan->seed, salting.salt);
    return lower_copy(lowering, lowering->object, *to) && lower_detach(lowering, *to) &&
           lower_compute(lowering, draw_for_object, seed, 0, *to, *to, TYPE_BIT(LONG));
}

bool lower_draw_for_units(Lowering *lowering, Lane *to) {
    return (!lowering->plan->seeded || lower_merge(lowering, true, NULL)) &&
           lower_draw(lowering, to);
}

/* Exact, by drawing the gaps between successes. If many successes are expected, it uses the normal
 * approximation. */
static uint64_t draw_binomial(uint64_t *state, uint64_t trials, double chance) {
    enum {
        MOST_EXPECTED = 1000
    };
    if (trials == 1) {
        return draw_uniform(state) < chance;
    }
    if (chance > 0.5) {
        return trials - draw_binomial(state, trials, 1 - chance);
    }
    double expected = (double)trials * chance;
    if (expected > MOST_EXPECTED) {
        double radius = sqrt(-2 * log(draw_uniform(state)) * expected * (1 - chance));
        return (uint64_t)llround(expected + radius * cos(2 * M_PI * draw_uniform(state)));
    }
    uint64_t successes = 0;
    for (double position = 0; chance > 0; successes++) {
        position += ceil(log(draw_uniform(state)) / log1p(-chance));
        if (position > (double)trials) {
            break;
        }
    }
    return successes;
}

typedef struct Thinning {
    double chance;
    Lane draw;
} Thinning;

static bool thin_rows(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Thinning *thinning = run->settings;
    uint64_t *bulks;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, bulks, batch->count) && ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        uint64_t state = batch_get(batch, thinning->draw, row).word;
        TRY(bulk_check(run->context, batch->bulks[row]));
        bulks[row] = draw_binomial(&state, batch->bulks[row], thinning->chance);
        rows[count] = row;
        count += bulks[row] > 0;
    }
    batch->bulks = bulks;
    batch->filled &= run->op->live;
    return count == batch->count || batch_select(batch, rows, count);
}

bool lower_thinning(Lowering *lowering, double chance) {
    static const OperatorKind THIN = {"thin", OPERATOR_STREAMING, .transform = thin_rows};
    Thinning thinning = {chance};
    return lower_draw_for_units(lowering, &thinning.draw) &&
           lowering_add(lowering, (Operator){&THIN, .reads = LANE(thinning.draw)}, &thinning,
                        sizeof thinning);
}
