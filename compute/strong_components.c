/* Each round shrinks the graph, in up to three ways.
 *
 * Trimming removes the nodes that have no edge in, or none out.
 *
 * Bypassing removes nodes of low degree, no two of them adjacent, and links their predecessors to
 * their successors. That takes a share of every path and cycle, however long. In the end, such a
 * node joins the component that has both a predecessor and a successor of it, if there is one.
 *
 * When those remove little, colouring finds the least random priority among each node's ancestors,
 * and among its descendants (Orzan, 2004). Nodes for which the two are the same form components,
 * and an edge between nodes that differ in either is on no cycle. */
#include "compute/strong_components.h"

#include "base/cancellation.h"
#include "base/sort.h"
#include "compute/remote.h"

enum {
    MOST_BYPASSES = 25,  /* The edges that may replace a node. */
    TRIMMING_STEPS = 16, /* In one round and direction. */
    SLOW_SHARE = 16,     /* A round that removes under one in so many nodes leads to colouring. */
};

typedef struct Signal {
    uint64_t value;
    uint64_t node;
} Signal;

typedef struct Shrinking {
    Digraph *graph;
    Engine *engine;
    VertexHandle *leaders;
    uint64_t round;

    /* For each bypassed node: its index, its numbers of predecessors and of successors, and their
     * handles. */
    Words bypassed;
    Words round_ends;

    uint64_t *values[SIDES]; /* By node, what reaches it along that side. */
    Words arrived_values;
    Indexes arrived_nodes;
    Indexes stack;
} Shrinking;

static inline VertexHandle own_handle(const Shrinking *shrinking, VertexIndex node) {
    return handle_of(shrinking->engine->context->rank, node);
}

static inline int handle_bits(const Shrinking *shrinking) {
    return 32 + bit_width((uint64_t)shrinking->engine->context->ranks);
}

/* Random bits, and below them the handle. */
static inline uint64_t priority_of(const Shrinking *shrinking, VertexHandle handle) {
    return hash_combine(shrinking->round, handle) << handle_bits(shrinking) | handle;
}

static inline bool signal_node(const Shrinking *shrinking, VertexHandle handle, uint64_t value) {
    Signal signal = {value, handle_index(handle)};
    return buffer_append(mail_box(shrinking->graph->mail, 0, handle_rank(handle)), &signal,
                         sizeof signal);
}

static inline bool note_arrival(Shrinking *shrinking, VertexIndex node, uint64_t value) {
    return VECTOR_PUSH(shrinking->engine->arena, &shrinking->arrived_values, value) &&
           VECTOR_PUSH(shrinking->engine->arena, &shrinking->arrived_nodes, node);
}

/* One superstep. `*total` is the number of arrivals on all ranks. */
static bool deliver_signals(Shrinking *shrinking, uint64_t *total) {
    Text *incoming;
    shrinking->arrived_values.count = shrinking->arrived_nodes.count = 0;
    TRY(mail_deliver(shrinking->graph->mail, &incoming));
    for (int rank = 0; rank < shrinking->engine->context->ranks; rank++) {
        const Signal *signals = (const Signal *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *signals; i++) {
            TRY(note_arrival(shrinking, (VertexIndex)signals[i].node, signals[i].value));
        }
    }
    Reducer arrivals = {REDUCE_SUM, .word = shrinking->arrived_nodes.count};
    TRY(engine_end_superstep(shrinking->engine, &arrivals, 1));
    *total = arrivals.word;
    return true;
}

/* Takes a value that has reached a node along a side, and says whether the node passes it on. */
typedef bool Receiver(const Shrinking *shrinking, Side side, VertexIndex node, uint64_t value);

/* Passes a value on from a node, as far as it goes within the rank. */
ALWAYS_INLINE bool cascade(Shrinking *shrinking, Side side, Receiver *receive, VertexIndex first,
                           uint64_t value) {
    Indexes *stack = &shrinking->stack;
    TRY(!receive(shrinking, side, first, value) ||
        VECTOR_PUSH(shrinking->engine->arena, stack, first));
    while (stack->count) {
        NodeRow row = digraph_row(shrinking->graph, side, stack->items[--stack->count]);
        for (size_t i = 0; i < row.count; i++) {
            VertexIndex node = handle_index(row.items[i]);
            if (row.items[i] != own_handle(shrinking, node)) {
                TRY(signal_node(shrinking, row.items[i], value));
            } else if (receive(shrinking, side, node, value)) {
                TRY(VECTOR_PUSH(shrinking->engine->arena, stack, node));
            }
        }
    }
    return true;
}

/* Spreads the arrivals. The least go first, so that a node takes one value in a superstep. */
ALWAYS_INLINE bool propagate(Shrinking *shrinking, Side side, Receiver *receive, uint64_t steps) {
    for (uint64_t arrivals = 1; arrivals && steps; steps--) {
        Arena *scratch;
        size_t count = shrinking->arrived_nodes.count;
        TRY((scratch = arena_child(shrinking->engine->arena)) &&
            sort_keys(scratch, shrinking->arrived_values.items, shrinking->arrived_nodes.items,
                      count));
        arena_close(scratch);
        for (size_t i = 0; i < count; i++) {
            TRY(((i + 1) % POLL_LENGTH || cancellation_poll(shrinking->engine->context)) &&
                cascade(shrinking, side, receive, shrinking->arrived_nodes.items[i],
                        shrinking->arrived_values.items[i]));
        }
        TRY(deliver_signals(shrinking, &arrivals));
    }
    shrinking->arrived_values.count = shrinking->arrived_nodes.count = 0;
    return true;
}

static inline bool lose_edge(const Shrinking *shrinking, Side side, VertexIndex node,
                             uint64_t value) {
    (void)value;
    uint32_t *tag = &shrinking->graph->tags[node];
    bool is_trimmed = *tag != NODE_GONE && --shrinking->values[side][node] == 0;
    *tag = is_trimmed ? NODE_GONE : *tag;
    return is_trimmed;
}

/* Removes the nodes that no edge reaches along `side`, and then those that only they reached. */
static bool trim(Shrinking *shrinking, Side side) {
    VECTOR_EACH(node, &shrinking->graph->nodes) {
        size_t edges = digraph_row(shrinking->graph, !side, *node).count;
        shrinking->values[side][*node] = LARGER(edges, 1);
        TRY(edges || note_arrival(shrinking, *node, 0));
    }
    return propagate(shrinking, side, lose_edge, TRIMMING_STEPS);
}

static bool keep_edges(void *job, Visit visit) {
    const Shrinking *shrinking = job;
    const Digraph *graph = shrinking->graph;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex node = graph->nodes.items[i];
        NodeRow row = digraph_row(graph, SIDE_OUT, node);
        for (size_t k = 0; graph->tags[node] != NODE_GONE && k < row.count; k++) {
            TRY(digraph_add(graph, visit.thread, own_handle(shrinking, node), row.items[k],
                            graph->tags[node]));
        }
    }
    return true;
}

/* Of two adjacent nodes that could be bypassed, the one of lesser priority is. */
static bool choose_bypassed(Shrinking *shrinking, uint64_t *is_chosen) {
    const Digraph *graph = shrinking->graph;
    VECTOR_EACH(node, &graph->nodes) {
        NodeRow rows[] = {digraph_row(graph, SIDE_OUT, *node), digraph_row(graph, SIDE_IN, *node)};
        uint64_t priority = priority_of(shrinking, own_handle(shrinking, *node));
        is_chosen[*node] = graph->tags[*node] != NODE_GONE &&
                           multiply_saturating(rows[0].count, rows[1].count) <= MOST_BYPASSES;
        for (size_t side = 0; is_chosen[*node] && side < SIDES; side++) {
            for (size_t i = 0; i < rows[side].count; i++) {
                TRY(priority_of(shrinking, rows[side].items[i]) < priority ||
                    signal_node(shrinking, rows[side].items[i], 0));
            }
        }
    }
    uint64_t objections;
    TRY(deliver_signals(shrinking, &objections));
    VECTOR_EACH(node, &shrinking->arrived_nodes) {
        is_chosen[*node] = false;
    }
    shrinking->arrived_values.count = shrinking->arrived_nodes.count = 0;
    return true;
}

static bool bypass_node(Shrinking *shrinking, VertexIndex node) {
    Digraph *graph = shrinking->graph;
    Words *log = &shrinking->bypassed;
    NodeRow in = digraph_row(graph, SIDE_IN, node);
    NodeRow out = digraph_row(graph, SIDE_OUT, node);
    for (size_t i = 0; i < in.count; i++) {
        for (size_t k = 0; k < out.count; k++) {
            TRY(digraph_add(graph, 0, in.items[i], out.items[k], graph->tags[node]));
        }
    }
    graph->tags[node] = NODE_GONE;

    TRY(VECTOR_RESERVE(shrinking->engine->arena, log, 3 + in.count + out.count));
    uint64_t *entry = log->items + log->count;
    entry[0] = node;
    entry[1] = in.count;
    entry[2] = out.count;
    memcpy(entry + 3, in.items, in.count * sizeof *entry);
    memcpy(entry + 3 + in.count, out.items, out.count * sizeof *entry);
    log->count += 3 + in.count + out.count;
    return true;
}

static bool bypass(Shrinking *shrinking) {
    uint64_t *is_chosen = shrinking->values[SIDE_OUT];
    TRY(choose_bypassed(shrinking, is_chosen));
    VECTOR_EACH(node, &shrinking->graph->nodes) {
        TRY(!is_chosen[*node] || bypass_node(shrinking, *node));
    }
    return VECTOR_PUSH(shrinking->engine->arena, &shrinking->round_ends, shrinking->bypassed.count);
}

static inline bool take_lesser(const Shrinking *shrinking, Side side, VertexIndex node,
                               uint64_t value) {
    bool is_less =
        shrinking->graph->tags[node] != NODE_GONE && value < shrinking->values[side][node];
    shrinking->values[side][node] = is_less ? value : shrinking->values[side][node];
    return is_less;
}

/* Two colours may get the same tag, which only keeps some edges for another round. */
static bool colour(Shrinking *shrinking) {
    Digraph *graph = shrinking->graph;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        VECTOR_EACH(node, &graph->nodes) {
            shrinking->values[side][*node] = UINT64_MAX;
            TRY(note_arrival(shrinking, *node,
                             priority_of(shrinking, own_handle(shrinking, *node))));
        }
        TRY(propagate(shrinking, side, take_lesser, UINT64_MAX));
    }
    VECTOR_EACH(node, &graph->nodes) {
        uint64_t ancestor = shrinking->values[SIDE_OUT][*node];
        uint64_t descendant = shrinking->values[SIDE_IN][*node];
        graph->tags[*node] = (uint32_t)(hash_combine(ancestor, descendant) >> 33);
        if (ancestor == descendant) {
            shrinking->leaders[*node] = ancestor & ((UINT64_C(1) << handle_bits(shrinking)) - 1);
            graph->tags[*node] = NODE_GONE;
        }
    }
    return true;
}

static bool shrink(Shrinking *shrinking) {
    Digraph *graph = shrinking->graph;
    Engine *engine = shrinking->engine;
    uint64_t former = UINT64_MAX; /* The nodes before the last round, unless that coloured. */
    Checkpoint checkpoint = {engine};
    TRY(digraph_keep(graph, &checkpoint) && CHECKPOINT_KEEP(&checkpoint, &former, 1) &&
        CHECKPOINT_KEEP(&checkpoint, &shrinking->round, 1) &&
        CHECKPOINT_KEEP(&checkpoint, shrinking->leaders, graph->count) &&
        CHECKPOINT_KEEP_VECTOR(&checkpoint, &shrinking->bypassed) &&
        CHECKPOINT_KEEP_VECTOR(&checkpoint, &shrinking->round_ends));
    for (;; shrinking->round++) {
        TRY(checkpoint_pass(&checkpoint));
        Reducer left = {REDUCE_SUM, .word = graph->nodes.count};
        TRY(engine_reduce(engine, &left, 1));
        if (left.word == 0) {
            return true;
        }
        bool is_slow = former - left.word <= former / SLOW_SHARE;
        former = is_slow ? UINT64_MAX : left.word;
        TRY(is_slow ? colour(shrinking)
                    : trim(shrinking, SIDE_OUT) && trim(shrinking, SIDE_IN) && bypass(shrinking));
        TRY(engine_visit(engine, graph->nodes.count, keep_edges, shrinking, NULL, 0) &&
            digraph_build(graph));
    }
}

/* Finds the leaders of the nodes that one round bypassed, given those of all that it left. */
static bool restore_round(Shrinking *shrinking, size_t begin, size_t end) {
    const uint64_t *log = shrinking->bypassed.items;
    Arena *scratch;
    Words neighbours = {0};
    TRY(scratch = arena_child(shrinking->engine->arena));
    for (size_t at = begin; at < end; at += 3 + log[at + 1] + log[at + 2]) {
        for (size_t i = 0; i < log[at + 1] + log[at + 2]; i++) {
            TRY(VECTOR_PUSH(scratch, &neighbours, log[at + 3 + i]));
        }
    }
    TRY(remote_read(shrinking->engine, (const int64_t *)shrinking->leaders,
                    (Handles){neighbours.items, neighbours.count}, (int64_t *)neighbours.items));

    for (size_t at = begin, first = 0; at < end; at += 3 + log[at + 1] + log[at + 2]) {
        size_t successors = first + log[at + 1];
        for (size_t i = first; i < successors; i++) {
            for (size_t k = successors; k < successors + log[at + 2]; k++) {
                if (neighbours.items[i] == neighbours.items[k]) {
                    shrinking->leaders[log[at]] = neighbours.items[i];
                }
            }
        }
        first = successors + log[at + 2];
    }
    arena_close(scratch);
    return true;
}

bool strong_components_find(Digraph *graph, VertexHandle *leaders) {
    Shrinking shrinking = {graph, graph->engine, leaders};
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(ALLOCATE(graph->engine->arena, shrinking.values[side], graph->count));
    }
    for (VertexIndex node = 0; node < graph->count; node++) {
        leaders[node] = own_handle(&shrinking, node);
    }
    TRY(shrink(&shrinking));
    for (size_t round = shrinking.round_ends.count; round-- > 0;) {
        TRY(restore_round(&shrinking, round ? shrinking.round_ends.items[round - 1] : 0,
                          shrinking.round_ends.items[round]));
    }
    return true;
}
