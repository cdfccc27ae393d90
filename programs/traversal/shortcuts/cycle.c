/* A walk b → c → a that must end at a known vertex a needs only those c that are neighbours of both
 * b and a. The rows meet at the owner of a, which marks the neighbours of a, once for all of them,
 * and then looks for marks among the neighbours of each b. */
#include "base/sort.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/shortcuts/factorised.h"
#include "programs/traversal/shortcuts/shortcuts.h"
#include "programs/traversal/variable.h"

typedef struct Meeting {
    EdgeSelection selection; /* From b. */
    EdgeSelection back;      /* From a. */
    Lane goal;
} Meeting;

/* The rows of a wave, by goal. */
typedef struct Seekers {
    Batch *all;
    uint32_t *rows;
} Seekers;

/* A mark counts the edges, since each closes a cycle of its own. */
static void add_marks(Stretch stretch, VertexIndex goal, uint32_t change) {
    const Meeting *meeting = stretch.hop->run->settings;
    for (size_t i = 0; i < edge_selection_slices(&meeting->back); i++) {
        Slice slice = edge_selection_slice(&meeting->back, stretch.lists->projection, goal, i);
        for (size_t k = 0; k < slice.count; k++) {
            stretch.marks->words.items[slice.items[k]] += change;
        }
    }
}

static uint64_t sum_marks(const uint32_t *marks, Slice slice) {
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < slice.count; k++) {
        sum += marks[slice.items[k]];
    }
    return sum;
}

typedef struct Found {
    Indexes rows;
    Words walks;
    Values vertices;
} Found;

static bool add_found(Arena *arena, Found *found, uint32_t row, uint64_t walks) {
    return walks == 0 ||
           (VECTOR_PUSH(arena, &found->rows, row) && VECTOR_PUSH(arena, &found->walks, walks));
}

static bool seek(Stretch stretch, size_t index, Arena *arena, Found *found) {
    const uint32_t *marks = stretch.marks->words.items;
    uint32_t row = ((const Seekers *)stretch.hop->closure)->rows[index];
    bool listing = stretch.hop->run->op->live & LANE(LANE_OBJECT);
    uint64_t walks = 0;
    for (size_t i = 0; i < remote_adjacency_slices(stretch.lists, index); i++) {
        Slice slice = remote_adjacency_slice(stretch.lists, index, i);
        walks += listing ? 0 : sum_marks(marks, slice);
        for (size_t k = 0; listing && k < slice.count; k++) {
            VertexIndex met = slice.items[k];
            TRY(!marks[met] ||
                (add_found(arena, found, row, marks[met]) &&
                 VECTOR_PUSH(arena, &found->vertices,
                             graph_vertex(remote_adjacency_handle(stretch.lists, met)))));
        }
    }
    return add_found(arena, found, row, walks);
}

static bool meet_stretch(Stretch stretch, Batch **output) {
    const Batch *all = ((const Seekers *)stretch.hop->closure)->all;
    const uint64_t *goals = stretch.hop->anchors;
    Found found = {0};
    Batch *batch;
    TRY(*output = batch = batch_slice(stretch.arena, all, 0, all->count));
    for (size_t index = stretch.begin; index < stretch.end;) {
        VertexIndex goal = (VertexIndex)goals[index];
        add_marks(stretch, goal, 1);
        for (; index < stretch.end && goals[index] == goal; index++) {
            TRY(seek(stretch, index, batch->arena, &found));
        }
        add_marks(stretch, goal, UINT32_MAX);
    }

    LaneSet live = stretch.hop->run->op->live;
    batch->filled &= live & ~LANE(LANE_OBJECT);
    TRY(batch_select(batch, found.rows.items, found.rows.count));
    for (size_t i = 0; i < found.rows.count; i++) {
        found.walks.items[i] = multiply_saturating(found.walks.items[i], batch->bulks[i]);
    }
    batch->bulks = found.walks.items;
    batch->lanes[LANE_OBJECT] = found.vertices.items;
    batch->filled |= live & LANE(LANE_OBJECT);
    return true;
}

static bool take_seekers(OperatorState *run, const Batches *wave) {
    const Meeting *meeting = run->settings;
    Seekers seekers;
    uint64_t *goals;
    VertexHandle *vertices;
    size_t count = 0;
    TRY(seekers.all = batch_join(run->arena, wave, run->op->live | run->op->reads));
    Arena *arena = seekers.all->arena;
    TRY(ALLOCATE(arena, goals, seekers.all->count) &&
        ALLOCATE(arena, seekers.rows, seekers.all->count));
    for (uint32_t row = 0; row < seekers.all->count; row++) {
        Value goal = value_reference(batch_get(seekers.all, meeting->goal, row));
        goals[count] = handle_index(goal.word);
        seekers.rows[count] = row;
        count += goal.type == VALUE_VERTEX &&
                 hop_degree(run, &meeting->back, handle_index(goal.word)) > 0;
    }

    TRY(sort_keys(arena, goals, seekers.rows, count) && ALLOCATE(arena, vertices, count));
    for (size_t i = 0; i < count; i++) {
        vertices[i] = value_reference(seekers.all->lanes[LANE_OBJECT][seekers.rows[i]]).word;
    }
    TRY(factorised_run(
        &(Factorised){run, meeting->selection, {vertices, count}, goals, meet_stretch, &seekers}));
    batch_release(seekers.all);
    return true;
}

static bool lower_meeting(Lowering *lowering, Meeting meeting) {
    static const OperatorKind MEET = {"hop to common neighbours",
                                      OPERATOR_PASSES | OPERATOR_EXPANDS, .take = take_seekers,
                                      .rewrite = REWRITE_CYCLE};
    Operator op = {&MEET, .reads = LANE(LANE_OBJECT) | LANE(meeting.goal),
                   .writes = LANE(LANE_OBJECT)};
    TRY(lower_to_owner(lowering, meeting.goal));
    TRY(lowering_add(lowering, op, &meeting, sizeof meeting));
    lowering_assign(lowering, LANE_OBJECT, TYPE_BIT(VERTEX));
    lowering->stream.order = ORDER_NONE;
    lowering->stream.repeats = true;
    return lower_path_step(lowering);
}

static size_t count_asides(const Lowering *lowering, size_t places) {
    size_t count = 0;
    while (step_is_aside(shortcut_ahead(lowering, places + count))) {
        count++;
    }
    return count;
}

static bool is_relabelled(const Lowering *lowering, size_t places, Lane lane) {
    bool found = false;
    for (size_t i = 1; i < places; i++) {
        const Step *step = shortcut_ahead(lowering, i);
        VECTOR_EACH(operand, &step->operands) {
            found |= step_is(step, "as") &&
                     label_lane(lowering->plan, value_text(operand->value)) == lane;
        }
    }
    return found;
}

bool shortcut_cycle(Lowering *lowering, Step *step, bool *taken) {
    if (!step_is_hop(step) || lowering_types(lowering) != TYPE_BIT(VERTEX) ||
        stream_is_keyed(&lowering->stream)) {
        return true;
    }
    const Projection *named = lowering->plan->named;
    size_t between = count_asides(lowering, 1);
    const Step *closing = shortcut_ahead(lowering, between + 1);
    size_t after = count_asides(lowering, between + 2);
    size_t test = between + after + 2;
    Meeting meeting = {.goal =
                           shortcut_compared_lane(lowering, shortcut_ahead(lowering, test), "eq")};
    if (!step_is_hop(closing) || meeting.goal < 0 || is_relabelled(lowering, test, meeting.goal) ||
        (named && (direction_reverse(walk_direction(closing)) & ~named->direction))) {
        return true;
    }

    *taken = true;
    TRY(walk_selection(lowering, step, walk_direction(step), &meeting.selection));
    TRY(walk_selection(lowering, closing, direction_reverse(walk_direction(closing)),
                       &meeting.back));
    TRY(lower_meeting(lowering, meeting) && shortcut_lower_next(lowering, between));
    lowering_skip(lowering);
    TRY(lower_copy(lowering, meeting.goal, LANE_OBJECT) && lower_path_step(lowering));
    TRY(shortcut_lower_next(lowering, after));
    lowering_skip(lowering);
    return true;
}
