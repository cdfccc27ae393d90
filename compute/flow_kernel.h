/* The edge loops of a flow, written once. A combiner is made of them like this:
 *
 *     static const Rule RULE = {{.word = 0}, combine, cross};
 *
 *     static bool kernel(void *job, size_t index, int thread) {
 *         return flow_kernel(job, index, thread, &RULE);
 *     }
 *
 * The rule is a constant there, so its functions are inlined into the loops. */
#pragma once

#include "compute/flow.h"

typedef struct Rule {
    Message identity;
    Message (*combine)(const void *closure, Message a, Message b);
    Message (*cross)(Message message, double weight); /* NULL if edges have no weights. */
} Rule;

typedef enum Sweep {
    SWEEP_PUSH,  /* From a stretch of the senders. */
    SWEEP_PULL,  /* Into a stretch of the owned vertices. */
    SWEEP_TILES, /* Into one group of blocks. */
    SWEEP_FOLD,  /* From what mirrors collected into their originals, which all differ. */
} Sweep;

typedef struct FlowJob {
    Flow *flow;
    Sweep sweep;
    size_t tasks;
    bool listing;                /* Receivers are to be listed as they are reached. */
    bool contended;              /* Threads may write to the same receiver. */
    const VertexIndex *vertices; /* To push from, or NULL for all; or to fold into. */
    const Message *messages;     /* To fold. */
    size_t count;
} FlowJob;

/* memset writes whole cache lines without reading them first. */
static inline void messages_fill(Message *messages, size_t count, Message message) {
    if (message.word == 0) {
        memset(messages, 0, count * sizeof *messages);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        messages[i] = message;
    }
}

ALWAYS_INLINE bool kernel_receive(const FlowJob *job, int thread, VertexIndex vertex,
                                  Message message, const Rule *rule) {
    Flow *flow = job->flow;
    Message *slot = &flow->inbox[vertex];
    Message old = {__atomic_load_n(&slot->word, __ATOMIC_RELAXED)};
    Message combined = rule->combine(flow->closure, old, message);
    if (!job->contended) {
        *slot = combined;
    }
    while (job->contended && combined.word != old.word &&
           !__atomic_compare_exchange_n(&slot->word, &old.word, combined.word, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        combined = rule->combine(flow->closure, old, message);
    }
    return !job->listing || old.word != rule->identity.word ||
           !bitmap_claim(flow->reached, vertex) ||
           VECTOR_PUSH(flow->engine->arena, &flow->posted[thread].list, vertex);
}

ALWAYS_INLINE bool kernel_push(const FlowJob *job, VertexIndex sender, int thread,
                               const Rule *rule) {
    const EdgeSelection *selection = &job->flow->selection;
    Message message = job->flow->outbox[sender];
    for (Side side = SIDE_OUT; side < SIDES && message.word != rule->identity.word; side++) {
        const Adjacency *rows = &job->flow->sides[side];
        const double *weights = rule->cross ? selection->weights[side] : NULL;
        for (size_t i = 0;
             direction_has(selection->direction, side) && i < edge_selection_ranges(selection);
             i++) {
            EdgeRange range = edge_selection_range(selection, rows, sender, i);
            for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
                TRY(kernel_receive(job, thread, rows->neighbours[edge],
                                   weights ? rule->cross(message, weights[edge]) : message, rule));
            }
        }
    }
    return true;
}

/* Edges are read once, so they are fetched past the caches that the messages need. */
ALWAYS_INLINE void kernel_stream(const void *edges) {
    __builtin_prefetch((const char *)edges + 1024, 0, 0);
}

/* Four sums run side by side, so that a load need not wait for the addition before it. */
ALWAYS_INLINE Message kernel_gather(const Flow *flow, const VertexIndex *neighbours,
                                    const double *weights, EdgeRange range, const Rule *rule) {
    const Message *outbox = flow->outbox;
    const void *closure = flow->closure;
    Message sums[] = {rule->identity, rule->identity, rule->identity, rule->identity};
    EdgeIndex edge = range.begin;
    for (; !weights && edge + 4 <= range.end; edge += 4) {
        kernel_stream(neighbours + edge);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            sums[i] = rule->combine(closure, sums[i], outbox[neighbours[edge + i]]);
        }
    }
    for (; edge < range.end; edge++) {
        Message message = outbox[neighbours[edge]];
        sums[0] = rule->combine(closure, sums[0],
                                weights ? rule->cross(message, weights[edge]) : message);
    }
    return rule->combine(closure, rule->combine(closure, sums[0], sums[1]),
                         rule->combine(closure, sums[2], sums[3]));
}

ALWAYS_INLINE void kernel_pull(const FlowJob *job, size_t task, const Rule *rule) {
    const Flow *flow = job->flow;
    const Projection *projection = flow->engine->projection;
    Direction arriving = direction_reverse(flow->selection.direction);
    const Adjacency *guide = &flow->sides[direction_has(arriving, SIDE_OUT) ? SIDE_OUT : SIDE_IN];
    VertexIndex end = adjacency_cut(guide, projection->owned, task + 1, job->tasks);
    for (VertexIndex vertex = adjacency_cut(guide, projection->owned, task, job->tasks);
         vertex < end; vertex++) {
        Message sum = rule->identity;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            const Adjacency *rows = &flow->sides[side];
            const double *weights = rule->cross ? flow->selection.weights[side] : NULL;
            for (size_t i = 0;
                 direction_has(arriving, side) && i < edge_selection_ranges(&flow->selection);
                 i++) {
                EdgeRange range = edge_selection_range(&flow->selection, rows, vertex, i);
                sum = rule->combine(flow->closure, sum,
                                    kernel_gather(flow, rows->neighbours, weights, range, rule));
            }
        }
        flow->inbox[vertex] = sum;
    }
}

ALWAYS_INLINE const uint16_t *kernel_pieces(const uint16_t *piece, uint32_t count, size_t length,
                                            const Message *from, Message *to, const void *closure,
                                            const Rule *rule) {
    for (const uint16_t *end = piece + count * (length + 1); piece < end; piece += length + 1) {
        kernel_stream(piece);
        Message sums[2] = {from[piece[1]], length > 1 ? from[piece[2]] : rule->identity};
#pragma GCC unroll 16
        for (size_t i = 2; i < length; i++) {
            sums[i % 2] = rule->combine(closure, sums[i % 2], from[piece[1 + i]]);
        }
        Message sum = length > 1 ? rule->combine(closure, sums[0], sums[1]) : sums[0];
        to[piece[0]] = rule->combine(closure, to[piece[0]], sum);
    }
    return piece;
}

/* A block that will be read all over comes into the cache much faster in order. A group's own
 * blocks are left out, since a graph with locality reads them in order anyway. */
ALWAYS_INLINE void kernel_fetch_senders(const Flow *flow, size_t begin, size_t end, size_t from) {
    const Tiles *tiles = flow->tiles;
    size_t first = tiles->blocks.items[from];
    size_t count = tiles->blocks.items[from + 1] - first;
    size_t reads = 0;
    for (size_t to = begin; to < end; to++) {
        reads += tile_size(&tiles->tiles[tiles_place(tiles, to, from)]);
    }
    for (size_t i = 0; reads * 2 > count && i < count; i += 8) {
        __builtin_prefetch(flow->outbox + first + i, 0, 2);
    }
}

ALWAYS_INLINE void kernel_tiles(const Flow *flow, size_t group, const Rule *rule) {
    const Tiles *tiles = flow->tiles;
    const uint32_t *firsts = tiles->blocks.items;
    size_t begin = tiles->groups.items[group];
    size_t end = tiles->groups.items[group + 1];
    messages_fill(flow->inbox + firsts[begin], firsts[end] - firsts[begin], rule->identity);
    for (size_t from = 0; from < tiles_senders(tiles, begin); from++) {
        if (from < begin || from >= end) {
            kernel_fetch_senders(flow, begin, end, from);
        }
        for (size_t to = begin; to < end; to++) {
            const Tile *tile = &tiles->tiles[tiles_place(tiles, to, from)];
            const uint16_t *piece = tile->pieces;
#pragma GCC unroll 6
            for (size_t i = 0; i < TILE_CLASSES; i++) {
                piece = tile->counts[i]
                            ? kernel_pieces(piece, tile->counts[i], TILE_LENGTHS[i],
                                            flow->outbox + firsts[from], flow->inbox + firsts[to],
                                            flow->closure, rule)
                            : piece;
            }
        }
    }
}

ALWAYS_INLINE bool flow_kernel(const FlowJob *shared, size_t task, int thread, const Rule *rule) {
    const FlowJob job = *shared;
    size_t end = job.count * (task + 1) / job.tasks;
    switch (job.sweep) {
    case SWEEP_PUSH:
        /* Interleaved, since hubs come first. */
        for (size_t i = task; i < job.count; i += job.tasks) {
            TRY(kernel_push(&job, job.vertices ? job.vertices[i] : (VertexIndex)i, thread, rule));
        }
        break;
    case SWEEP_PULL:
        kernel_pull(&job, task, rule);
        break;
    case SWEEP_TILES:
        kernel_tiles(job.flow, task, rule);
        break;
    case SWEEP_FOLD:
        for (size_t i = job.count * task / job.tasks; i < end; i++) {
            TRY(kernel_receive(&job, thread, job.vertices[i], job.messages[i], rule));
        }
        break;
    }
    return true;
}
