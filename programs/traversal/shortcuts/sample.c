/* A hop followed by sample(k) needs at most k edges of each traverser, which it draws by their
 * places in the adjacency list.
 *
 * Those places depend on the ranks. Seeded draws must not, so they still go by the ids of all
 * neighbours. */
#include "base/compare.h"
#include "programs/traversal/operators/draw.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/shortcuts/shortcuts.h"

#include <math.h>

typedef struct DrawnHop {
    Hop hop;
    Lane draw; /* It becomes the time of arrival; see lower_earliest. */
} DrawnHop;

/* One row's part in the race. It has a unit for each of its edges and each unit of its bulk. */
typedef struct Entrant {
    uint64_t state;
    uint64_t degree;
    uint64_t units;
    double time;
    Words chosen; /* The units that come first. Those that have arrived are at the front. */
} Entrant;

/* Floyd's method: `count` distinct units, in as many draws. */
static bool choose_units(Arena *arena, Entrant *entrant, uint64_t count) {
    bool all = count == entrant->units;
    ValueSet seen = {0};
    TRY(all || count == 1 || (seen.table.arena = arena_child(arena)));
    entrant->chosen.count = 0;
    for (uint64_t last = entrant->units - count; last < entrant->units; last++) {
        uint64_t unit = all ? last : draw_next(&entrant->state) % (last + 1);
        if (seen.table.arena) {
            unit = value_set_find(&seen, value_of_long((int64_t)unit)) == NOT_FOUND ? unit : last;
            TRY(value_set_intern(&seen, value_of_long((int64_t)unit), &(uint32_t){0}));
        }
        TRY(VECTOR_PUSH(arena, &entrant->chosen, unit));
    }
    arena_close(seen.table.arena);
    return true;
}

static bool enter_race(const OperatorState *run, const Batch *batch, size_t row, VertexIndex vertex,
                       Entrant *entrant) {
    const DrawnHop *drawn = run->settings;
    entrant->state = batch_get(batch, drawn->draw, row).word;
    entrant->degree = hop_degree(run, &drawn->hop.selection, vertex);
    entrant->units = multiply_saturating(entrant->degree, batch->bulks[row]);
    entrant->time = 0;
    return choose_units(batch->arena, entrant, SMALLER(entrant->units, drawn->hop.most));
}

/* Lets the next of the chosen units arrive, and gives the place of its edge. */
static uint64_t arrive(Entrant *entrant, uint64_t arrived) {
    uint64_t *rest = entrant->chosen.items + arrived;
    uint64_t next = draw_next(&entrant->state) % (entrant->chosen.count - arrived);
    uint64_t unit = rest[next];
    rest[next] = rest[0];
    entrant->time -= log(draw_uniform(&entrant->state)) / (double)(entrant->units - arrived);
    return unit % entrant->degree;
}

static bool draw_edges(OperatorState *run, Expansion *expansion, int thread, Batch **output) {
    (void)thread;
    const DrawnHop *drawn = run->settings;
    Batch *input = expansion->input;
    Entrant *entrant = expansion->held;
    ExpandOutput expanded;
    Value *times;
    TRY(entrant || (expansion->held = ALLOCATE_ZEROED(input->arena, entrant, 1)));
    TRY(expand_output_begin(run, input, multiply_saturating(input->count, drawn->hop.most),
                            &expanded) &&
        ALLOCATE(expanded.batch->arena, times, expanded.room));
    while (expansion->row < input->count && expanded.count < expanded.room) {
        VertexIndex vertex;
        TRY(hop_vertex(run, batch_get(input, LANE_OBJECT, expansion->row), &vertex));
        TRY(expansion->position || enter_race(run, input, expansion->row, vertex, entrant));
        for (; expansion->position < entrant->chosen.count && expanded.count < expanded.room;
             expanded.count++) {
            expanded.objects[expanded.count] =
                hop_end(run, &drawn->hop, vertex, arrive(entrant, expansion->position++));
            expanded.parents[expanded.count] = (uint32_t)expansion->row;
            times[expanded.count] = value_of_double(entrant->time);
        }
        if (expansion->position == entrant->chosen.count) {
            expansion->row++;
            expansion->position = 0;
        }
    }
    TRY(expand_output_end(run, &expanded, output));
    (*output)->lanes[drawn->draw] = times;
    (*output)->filled |= run->op->live & LANE(drawn->draw);
    return batch_set_bulks(*output, 1);
}

/* Whether the step gives one traverser for each, of which it gets vertices or else edges. */
static bool maps_each(const Step *step, bool edges) {
    return step_is(step, "as") || (edges && step_among(step, "inV outV otherV"));
}

bool shortcut_sample(Lowering *lowering, Step *step, bool *taken) {
    static const OperatorKind DRAW = {"draw edges", OPERATOR_PASSES | OPERATOR_EXPANDS,
                                      .expand = draw_edges};
    if (!step_walks(step) || lowering->plan->seeded) {
        return true;
    }
    DrawnHop drawn = {{.to_edges = step_elements(step) == TYPE_BIT(EDGE)}};
    size_t between = 0;
    for (bool edges = drawn.hop.to_edges;
         maps_each(shortcut_ahead(lowering, between + 1), edges);) {
        edges &= step_is(shortcut_ahead(lowering, ++between), "as");
    }
    const Step *sample = shortcut_ahead(lowering, between + 1);
    if (!step_is(sample, "sample") || step_is_local(sample) || sample->modulators.count) {
        return true;
    }
    Value size = step_value(sample, sample->operands.count - 1);
    *taken = size.integer > 0 && rewrite_fires(lowering->plan, REWRITE_DRAW_EDGES);
    if (!*taken) {
        return true;
    }

    bool single = lowering->stream.order == ORDER_SINGLE && size.integer == 1;
    drawn.hop.most = size.word;
    TRY(walk_selection(lowering, step, walk_direction(step), &drawn.hop.selection));
    TRY(lower_to_owner(lowering, LANE_OBJECT) && lower_draw(lowering, &drawn.draw));
    LaneSet lanes = LANE(LANE_OBJECT) | LANE(drawn.draw);
    TRY(lowering_add(lowering, (Operator){&DRAW, .reads = lanes, lanes}, &drawn, sizeof drawn));
    lowering_note_hop(lowering, &drawn.hop);
    lowering->stream.order = single ? ORDER_SINGLE : ORDER_NONE;
    TRY(lower_path_step(lowering) && shortcut_lower_next(lowering, between));

    lowering_skip(lowering);
    lowering->step = sample;
    return single || lower_earliest(lowering, size.word, drawn.draw);
}
