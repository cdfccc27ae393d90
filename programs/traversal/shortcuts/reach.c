/* The distinct ends of a hop, for each parent. A parent's rows wait on its rank, which then stamps
 * the items of their adjacency lists, so that no row is made of a vertex that has been seen.
 *
 * The operator's child is the plain hop and dedup, which spread their work over the ranks. It gets
 * the parents that are too large for one, and everything if rows have more lanes than these two. */
#include "base/sort.h"
#include "programs/traversal/operators/dedup.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/shortcuts/factorised.h"
#include "programs/traversal/shortcuts/shortcuts.h"

#define STAMPED_LANES (LANE(LANE_OBJECT) | LANE(LANE_TAG))

typedef struct Reaching {
    Words tags;
    Words vertices;
    SubplanState *plain; /* Once it is open, it takes all rows. */
} Reaching;

static uint32_t next_stamp(Marks *marks) {
    if (++marks->stamp == 0) {
        memset(marks->words.items, 0, marks->words.count * sizeof *marks->words.items);
        marks->stamp = 1;
    }
    return marks->stamp;
}

static uint64_t count_unstamped(uint32_t *stamps, uint32_t stamp, Slice slice) {
    uint64_t count = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < slice.count; k++) {
        uint32_t *word = &stamps[slice.items[k]];
        count += *word != stamp;
        *word = stamp;
    }
    return count;
}

static bool list_unstamped(Arena *arena, uint32_t *stamps, uint32_t stamp, Slice slice,
                           Indexes *list) {
    TRY(VECTOR_RESERVE(arena, list, slice.count));
    size_t count = list->count;
    for (size_t k = 0; k < slice.count; k++) {
        ASSUME(list->items);
        VertexIndex vertex = list->items[count] = slice.items[k];
        count += stamps[vertex] != stamp;
        stamps[vertex] = stamp;
    }
    list->count = count;
    return true;
}

/* Where nothing reads the vertices, a parent has one row, whose bulk is their number. */
static bool reach_stretch(Stretch stretch, Batch **output) {
    const uint64_t *anchors = stretch.hop->anchors;
    bool listing = stretch.hop->run->op->live & LANE(LANE_OBJECT);
    uint32_t *stamps = stretch.marks->words.items;
    Indexes reached = {0};
    Values tags = {0};
    Words bulks = {0};
    Batch *batch;
    TRY(*output = batch = batch_open(stretch.arena, NULL, 0));
    for (size_t index = stretch.begin; index < stretch.end;) {
        uint64_t tag = anchors[index];
        uint32_t stamp = next_stamp(stretch.marks);
        uint64_t count = 0;
        for (; index < stretch.end && anchors[index] == tag; index++) {
            for (size_t i = 0; i < remote_adjacency_slices(stretch.lists, index); i++) {
                Slice slice = remote_adjacency_slice(stretch.lists, index, i);
                count += listing ? 0 : count_unstamped(stamps, stamp, slice);
                TRY(!listing || list_unstamped(batch->arena, stamps, stamp, slice, &reached));
            }
        }
        for (size_t rows = listing ? reached.count : tags.count + (count > 0); tags.count < rows;) {
            TRY(VECTOR_PUSH(batch->arena, &tags, value_of_long((int64_t)tag)) &&
                VECTOR_PUSH(batch->arena, &bulks, listing ? 1 : count));
        }
    }

    batch->count = tags.count;
    batch->bulks = bulks.items;
    batch->lanes[LANE_TAG] = tags.items;
    batch->filled = LANE(LANE_TAG);
    TRY(!listing || batch_new_lane(batch, LANE_OBJECT));
    for (size_t row = 0; row < reached.count; row++) {
        batch->lanes[LANE_OBJECT][row] =
            graph_vertex(remote_adjacency_handle(stretch.lists, reached.items[row]));
    }
    return true;
}

static bool open_plain(OperatorState *run) {
    Reaching *reaching = run->state;
    return (reaching->plain = subplan_open(run, run->op->children.items[0], NULL, NULL));
}

/* Sends waiting rows to the plain operators: those listed, or the first ones if `rows` is NULL. */
static bool hand_over(OperatorState *run, const uint32_t *rows, size_t count) {
    Reaching *reaching = run->state;
    Batch *batch;
    TRY(open_plain(run) && (batch = batch_open(run->arena, NULL, count)));
    TRY(batch_set_bulks(batch, 1) && batch_new_lane(batch, LANE_TAG) &&
        batch_new_lane(batch, LANE_OBJECT));
    for (size_t i = 0; i < count; i++) {
        size_t row = rows ? rows[i] : i;
        batch->lanes[LANE_TAG][i] = value_of_long((int64_t)reaching->tags.items[row]);
        batch->lanes[LANE_OBJECT][i] = graph_vertex(reaching->vertices.items[row]);
    }
    TRY(subplan_push(reaching->plain, 0, batch_source_of_rows(run->context, batch)));
    batch_release(batch);
    return true;
}

static bool open_reach(OperatorState *run) {
    return (run->state = arena_zeroed(run->arena, 1, sizeof(Reaching))) &&
           (!(run->op->live & ~STAMPED_LANES) || open_plain(run));
}

static bool take_to_reach(OperatorState *run, const Batches *wave) {
    Reaching *reaching = run->state;
    if (reaching->plain) {
        return subplan_push(reaching->plain, 0, batch_source_of_wave(wave));
    }
    VECTOR_EACH(each, wave) {
        const Batch *batch = *each;
        TRY(VECTOR_RESERVE(run->arena, &reaching->tags, batch->count) &&
            VECTOR_RESERVE(run->arena, &reaching->vertices, batch->count));
        for (size_t row = 0; row < batch->count; row++) {
            reaching->tags.items[reaching->tags.count++] = batch->lanes[LANE_TAG][row].word;
            reaching->vertices.items[reaching->vertices.count++] =
                value_reference(batch->lanes[LANE_OBJECT][row]).word;
        }
    }
    Reducer crowded = {REDUCE_OR, .word = reaching->tags.count > factorised_quota(run)};
    TRY(cluster_reduce(run->context, &crowded, 1));
    return !crowded.word || hand_over(run, NULL, reaching->tags.count);
}

static bool sort_by_tag(Arena *arena, Reaching *reaching) {
    size_t count = reaching->tags.count;
    uint32_t *rows;
    VertexHandle *sorted;
    TRY((rows = sort_identity(arena, count)) &&
        sort_keys(arena, reaching->tags.items, rows, count));
    TRY(ALLOCATE(arena, sorted, count));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = reaching->vertices.items[rows[i]];
    }
    arena_release(rows);
    arena_release(reaching->vertices.items);
    reaching->vertices = (Words){sorted, count, count};
    return true;
}

static bool finish_reach(OperatorState *run) {
    Reaching *reaching = run->state;
    if (!reaching->plain) {
        Indexes spared = {0};
        TRY(sort_by_tag(run->arena, reaching));
        TRY(factorised_run(&(Factorised){run,
                                         *(const EdgeSelection *)run->settings,
                                         {reaching->vertices.items, reaching->vertices.count},
                                         reaching->tags.items,
                                         reach_stretch,
                                         .spared = &spared}));
        Reducer any = {REDUCE_OR, .word = spared.count};
        TRY(cluster_reduce(run->context, &any, 1));
        TRY(!any.word || hand_over(run, spared.items, spared.count));
    }
    return !reaching->plain || subplan_finish(reaching->plain, 0);
}

static LaneSet analyse_reach(Plan *plan, Operator *op) {
    return subplan_analyse(plan, op->children.items[0], op->live);
}

static bool lower_reach(Lowering *lowering, EdgeSelection selection) {
    static const OperatorKind REACH = {"hop to distinct neighbours", OPERATOR_EXPANDS,
                                       .take = take_to_reach,        .finish = finish_reach,
                                       .open = open_reach,           .analyse = analyse_reach,
                                       .rewrite = REWRITE_REACH};
    Operator op = {&REACH, .reads = STAMPED_LANES, .writes = LANE(LANE_OBJECT)};
    Lowering plain;
    TRY(lower_to_parent(lowering) && lowering_branch(lowering, &op, &plain));
    TRY(lower_hop(&plain, (Hop){selection, .most = UINT64_MAX}) &&
        lower_dedup(&plain, LANE(LANE_OBJECT)) && lower_rejoin(&plain));
    lowering->stream = plain.stream;
    lowering->stream.owned = 0;
    return lowering_add(lowering, op, &selection, sizeof selection) && lower_path_step(lowering);
}

/* Duplicates may as well go after each hop that leads up to the dedup(). In a loop, dedup()
 * remembers the levels before. */
bool shortcut_reach(Lowering *lowering, Step *step, bool *taken) {
    size_t hops = 1;
    while (step_is_hop(step) && step_is_hop(shortcut_ahead(lowering, hops))) {
        hops++;
    }
    if (!step_is_hop(step) || !step_is_bare(shortcut_ahead(lowering, hops), "dedup") ||
        !lowering->scoped || lowering->loops || lowering_types(lowering) != TYPE_BIT(VERTEX) ||
        stream_is_keyed(&lowering->stream) ||
        (hops > 1 && lowering->stream.order == ORDER_SINGLE)) {
        return true;
    }
    EdgeSelection selection;
    *taken = true;
    lowering->next += hops == 1;
    return walk_selection(lowering, step, walk_direction(step), &selection) &&
           lower_reach(lowering, selection);
}
