/* The method of Efraimidis and Spirakis: each unit of bulk gets an exponential arrival time whose
 * rate is its weight, and the earliest units are the sample. Only the `size` earliest units of a
 * row can be among them, so a row generates just those, in order. */
#include "programs/traversal/operators/sample.h"

#include <math.h>

#include "base/compare.h"
#include "base/number.h"
#include "programs/traversal/operators/draw.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/sort.h"

typedef struct Sampling {
    uint64_t size;
    Lane weight;
    Lane draw; /* The row's random word, which is replaced by its arrival time. */
    /* For a sampled hop, which has a direction: each edge counts as the row's bulk of units. */
    Hop hop;
} Sampling;

typedef struct RowSampler {
    uint64_t state;
    double weight;
    double time; /* The latest arrival time, before division by the weight. */
    uint64_t units;

    /* For a hop. */
    VertexIndex vertex;
    uint64_t degree;
    /* The units that arrive first. Those that have been taken are at the front. */
    Words chosen;
} RowSampler;

/* Floyd's method: `count` distinct units, in as many draws. */
static bool choose_units(Arena *arena, RowSampler *sampler, uint64_t count) {
    bool all = count == sampler->units;
    HashTable seen = {0};
    TRY(all || count == 1 || (seen.arena = arena_child(arena)));
    sampler->chosen.count = 0;
    for (uint64_t last = sampler->units - count; last < sampler->units; last++) {
        uint64_t unit = all ? last : draw_next(&sampler->state) % (last + 1);
        if (seen.arena) {
            unit = hash_table_find(&seen, unit) == NOT_FOUND ? unit : last;
            TRY(hash_table_intern(&seen, unit, &(uint32_t){0}));
        }
        TRY(VECTOR_PUSH(arena, &sampler->chosen, unit));
    }
    arena_close(seen.arena);
    return true;
}

static bool start_sampler(const OperatorState *run, const Batch *batch, size_t row,
                          RowSampler *sampler) {
    const Sampling *sampling = run->settings;
    Value weight =
        sampling->weight < 0 ? value_of_long(1) : batch_get(batch, sampling->weight, row);
    if (!value_is_number(weight)) {
        return step_fail(run->context, run->op->step,
                         "the weights of sample() must be numbers, but one is of type %s",
                         value_type_name(weight.type));
    }
    *sampler = (RowSampler){batch_get(batch, sampling->draw, row).word, number_to_real(weight),
                            .units = batch->bulks[row], .chosen = sampler->chosen};
    if (!sampling->hop.selection.direction) {
        return sampler->weight >= 0 ||
               step_fail(run->context, run->op->step,
                         "the weights of sample() must be 0 or more, but one is %g",
                         sampler->weight);
    }

    TRY(hop_vertex(run, batch_get(batch, LANE_OBJECT, row), &sampler->vertex));
    sampler->degree = hop_degree(run, &sampling->hop.selection, sampler->vertex);
    sampler->units = multiply_saturating(sampler->degree, sampler->units);
    return choose_units(batch->arena, sampler, SMALLER(sampler->units, sampling->size));
}

/* Takes one of the chosen units at random, and gives the hop's result for its edge. */
static Value take_edge(const OperatorState *run, RowSampler *sampler, uint64_t arrived) {
    uint64_t *rest = sampler->chosen.items + arrived;
    uint64_t next = draw_next(&sampler->state) % (sampler->chosen.count - arrived);
    uint64_t unit = rest[next];
    rest[next] = rest[0];
    return hop_end(run, &((const Sampling *)run->settings)->hop, sampler->vertex,
                   unit % sampler->degree);
}

static bool expand_samples(OperatorState *run, Expansion *expansion, int thread, Batch **output) {
    (void)thread;
    const Sampling *sampling = run->settings;
    bool hops = sampling->hop.selection.direction;
    Batch *input = expansion->input;
    RowSampler *sampler = expansion->held;
    ExpandOutput expanded;
    Value *times;
    TRY(sampler || (expansion->held = ALLOCATE_ZEROED(input->arena, sampler, 1)));
    TRY(expand_output_begin(
            run, input, multiply_saturating(input->count, LARGER(sampling->size, 1)), &expanded) &&
        ALLOCATE(expanded.batch->arena, times, expanded.room));
    while (expansion->row < input->count && expanded.count < expanded.room) {
        TRY(expansion->position || start_sampler(run, input, expansion->row, sampler));
        uint64_t placed = SMALLER(sampler->units, sampling->size);
        for (; expansion->position < placed && expanded.count < expanded.room;
             expansion->position++, expanded.count++) {
            sampler->time -=
                log(draw_uniform(&sampler->state)) / (double)(sampler->units - expansion->position);
            times[expanded.count] =
                value_of_double(sampler->weight > 0 ? sampler->time / sampler->weight : INFINITY);
            expanded.objects[expanded.count] = hops ? take_edge(run, sampler, expansion->position)
                                                    : batch_get(input, LANE_OBJECT, expansion->row);
            expanded.parents[expanded.count] = (uint32_t)expansion->row;
        }
        if (expansion->position == placed) {
            expansion->row++;
            expansion->position = 0;
        }
    }
    TRY(expand_output_end(run, &expanded, output));
    (*output)->lanes[sampling->draw] = times;
    (*output)->filled |= run->op->live & LANE(sampling->draw);
    return batch_set_bulks(*output, 1);
}

static bool lower_arrival_times(Lowering *lowering, Sampling *sampling) {
    static const OperatorKind SAMPLE = {"race", OPERATOR_STREAMING, .expand = expand_samples};
    static const OperatorKind DRAW = {"draw edges", OPERATOR_STREAMING | OPERATOR_EXPANDS,
                                      .expand = expand_samples};
    bool hops = sampling->hop.selection.direction;
    TRY((!hops || lower_to_owner(lowering, LANE_OBJECT)) &&
        lower_draw_for_units(lowering, &sampling->draw));
    LaneSet lanes = LANE(sampling->draw) | (hops ? LANE(LANE_OBJECT) : 0);
    lowering_assign(lowering, sampling->draw, TYPE_BIT(DOUBLE));
    return lowering_add(
        lowering,
        (Operator){hops ? &DRAW : &SAMPLE,
                   .reads = lanes | (sampling->weight < 0 ? 0 : LANE(sampling->weight)),
                   .writes = lanes},
        sampling, sizeof *sampling);
}

/* Keeps the first to arrive for each parent. Seeded times may tie. */
static bool lower_earliest(Lowering *lowering, const Sampling *sampling) {
    Ordering ordering = {0};
    Ties *ties = NULL;
    lowering->stream.order = ORDER_NONE;
    TRY(VECTOR_PUSH(lowering->arena, &ordering, (SortKey){sampling->draw, false, value_order}) &&
        (!lowering->plan->seeded || (ties = lower_ties(lowering))));
    TRY(lower_sort(lowering, ordering, ties) &&
        lower_window(lowering, (Window){0, sampling->size}));
    lowering->stream.order = SMALLER(lowering->stream.order, ORDER_LOOSE);
    return true;
}

bool lower_sample(Lowering *lowering, uint64_t count, Lane weight) {
    Sampling sampling = {count, weight};
    return lower_arrival_times(lowering, &sampling) && lower_earliest(lowering, &sampling);
}

/* How many of the next steps give one traverser for each. */
static size_t count_maps(const Lowering *lowering, bool edges) {
    for (size_t count = 0;; count++) {
        const Step *step = lowering_ahead(lowering, count);
        if (!step_is(step, "as") && !(edges && step_among(step, "inV outV otherV"))) {
            return count;
        }
        edges &= step_is(step, "as");
    }
}

static int64_t sample_size(const Step *sample) {
    return step_value(sample, sample->operands.count - 1).integer;
}

/* A seeded draw must not depend on the ranks, as the places of in-edges do. For out-edges this
 * method defines what a seed gives, so it applies without rewrites too. */
bool hop_is_sampled(const Lowering *lowering, const Hop *hop) {
    Plan *plan = lowering->plan;
    const Step *sample = lowering_ahead(lowering, count_maps(lowering, hop->to_edges));
    return !plan->topology_changed && !lowering->inlined && step_is(sample, "sample") &&
           !step_is_local(sample) && !sample->modulators.count && sample_size(sample) > 0 &&
           (!plan->seeded || hop->selection.direction == DIRECTION_OUT) &&
           (rewrite_fires(plan, REWRITE_DRAW_EDGES) || plan->seeded);
}

bool lower_sampled_hop(Lowering *lowering, Hop hop) {
    size_t maps = count_maps(lowering, hop.to_edges);
    const Step *sample = lowering_ahead(lowering, maps);
    Sampling sampling = {(uint64_t)sample_size(sample), -1, .hop = hop};
    bool single = lowering->stream.order == ORDER_SINGLE && sampling.size == 1;
    TRY(lower_arrival_times(lowering, &sampling));
    lowering_note_hop(lowering, &hop);
    lowering->stream.order = single ? ORDER_SINGLE : ORDER_NONE;

    TRY(lower_path_step(lowering) && lower_next_steps(lowering, maps));
    lowering_skip(lowering);
    lowering->step = sample;
    lowering->has_extended_path = true;
    return single || lower_earliest(lowering, &sampling);
}
