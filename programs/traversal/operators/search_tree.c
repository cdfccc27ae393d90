#include "programs/traversal/operators/search_tree.h"

#include "base/cluster.h"
#include "programs/traversal/operators/rowwise.h"

/* A node is named by a handle: its rank, and its index there. */
#define NO_NODE UINT64_MAX

typedef struct Node {
    Value object;
    uint64_t predecessor;
} Node;

typedef VECTOR(Node) Nodes;

static bool open_nodes(OperatorState *run) {
    OperatorState *shared;
    TRY(run->state = shared = run_shared_in_scope(run));
    return shared->state || (shared->state = arena_zeroed(shared->arena, 1, sizeof(Nodes)));
}

static uint64_t node_of(const SearchTree *tree, const Batch *batch, size_t row) {
    Value node = batch_get(batch, tree->node, row);
    return node.type == VALUE_ABSENT ? NO_NODE : node.word;
}

static bool grow_batch(const OperatorState *run, Batch *batch) {
    const SearchTree *tree = run->settings;
    const OperatorState *shared = run->state;
    Nodes *nodes = shared->state;
    const Batch before = *batch;
    TRY(batch_new_lanes(batch, LANE(LANE_PATH) | LANE(tree->node)));
    for (size_t row = 0; row < batch->count; row++) {
        Value path = before.lanes[LANE_PATH][row];
        uint32_t kept = path.length - 2 * tree->stride;
        uint64_t node = node_of(tree, &before, row);
        for (size_t i = kept; (run->op->live & LANE(tree->node)) && i < path.length; i += 2) {
            TRY(nodes->count < UINT32_MAX ||
                fail(run->context, ERROR_LIMIT,
                     "a search has reached more than 2^32 elements on one rank; add ranks"));
            TRY(VECTOR_PUSH(shared->arena, nodes, (Node){value_reference(path.items[i]), node}));
            node = handle_of(run->context->rank, (uint32_t)nodes->count - 1);
        }
        batch->lanes[LANE_PATH][row] =
            kept ? value_of_items(VALUE_PATH, path.items, kept) : ABSENT_VALUE;
        batch->lanes[tree->node][row] = value_of_long((int64_t)node);
    }
    batch->filled &= run->op->live;
    return true;
}

static bool grow_tree(OperatorState *run, const Batches *wave) {
    VECTOR_EACH(batch, wave) {
        TRY(grow_batch(run, *batch));
    }
    return run_emit(run, wave);
}

bool lower_search_tree_begin(Lowering *lowering, SearchTree *tree) {
    TRY(lowering_temporary(lowering, &tree->node));
    lowering_assign(lowering, tree->node, TYPE_BIT(LONG));
    return lower_forget(lowering, ~LANE(tree->node));
}

bool lower_search_tree_grow(Lowering *body, SearchTree *tree) {
    static const OperatorKind GROW = {"note predecessors", OPERATOR_STREAMING, .take = grow_tree,
                                      .open = open_nodes};
    return (tree->owner = lowering_add(body, (Operator){&GROW, .needed_for = LANE(LANE_PATH)}, tree,
                                       sizeof *tree));
}

/* A walk up the tree from one row's node, which moves from rank to rank. */
typedef struct Trace {
    uint64_t row; /* The row's rank and index, as a handle. */
    uint64_t node;
    uint64_t height; /* How many nodes it has passed. */
} Trace;

/* An object that a trace has passed, to be sent to the rank of its row. */
typedef struct Ancestor {
    uint64_t row;
    uint64_t height;
    Value object;
} Ancestor;

/* Follows a trace as far as this rank's nodes go. Both `onward` and `ancestors` are by rank. */
static bool follow_trace(const Nodes *nodes, int rank, Trace trace, Buffer *onward,
                         Buffer *ancestors) {
    while (trace.node != NO_NODE && handle_rank(trace.node) == rank) {
        const Node *node = &nodes->items[handle_index(trace.node)];
        Ancestor ancestor = {handle_index(trace.row), trace.height++, node->object};
        TRY(buffer_append(&ancestors[handle_rank(trace.row)], &ancestor, sizeof ancestor));
        trace.node = node->predecessor;
    }
    return trace.node == NO_NODE ||
           buffer_append(&onward[handle_rank(trace.node)], &trace, sizeof trace);
}

/* Collective. One superstep: sends the traces on, and replaces them by those that have to go
 * further. The traces of each round lie in an arena of their own. */
static bool trace_round(Arena *parent, const Nodes *nodes, Buffer **onward, Buffer *ancestors) {
    const Context *context = arena_context(parent);
    Arena *former = (*onward)->arena;
    Arena *arena;
    Text *incoming;
    TRY(cluster_exchange_buffers(former, *onward, &incoming));
    TRY((arena = arena_child(parent)) && (*onward = buffers_open(arena, (size_t)context->ranks)));
    for (int rank = 0; rank < context->ranks; rank++) {
        const Trace *traces = (const Trace *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *traces; i++) {
            TRY(follow_trace(nodes, context->rank, traces[i], *onward, ancestors));
        }
    }
    arena_close(former);
    return true;
}

/* Collective. Gives the ancestors of the batch's rows, by the rank that holds them. */
static bool find_ancestors(const OperatorState *run, const Batch *batch, Text **found) {
    const SearchTree *tree = run->settings;
    Context *context = run->context;
    OperatorState owner = *run;
    owner.op = tree->owner;
    TRY(open_nodes(&owner));
    const Nodes *nodes = ((const OperatorState *)owner.state)->state;

    Arena *arena;
    Buffer *onward;
    Buffer *ancestors;
    TRY((arena = arena_child(batch->arena)) &&
        (onward = buffers_open(arena, (size_t)context->ranks)) &&
        (ancestors = buffers_open(batch->arena, (size_t)context->ranks)));
    for (uint32_t row = 0; row < batch->count; row++) {
        Trace trace = {handle_of(context->rank, row), node_of(tree, batch, row)};
        TRY(follow_trace(nodes, context->rank, trace, onward, ancestors));
    }
    for (;;) {
        Reducer any = {REDUCE_OR};
        for (int rank = 0; rank < context->ranks; rank++) {
            any.word |= onward[rank].count;
        }
        TRY(cluster_reduce(context, &any, 1));
        if (!any.word) {
            return cluster_exchange_buffers(batch->arena, ancestors, found);
        }
        TRY(trace_round(batch->arena, nodes, &onward, ancestors));
    }
}

/* Makes room in a path for so many more objects. Sets `*end` to its end. */
static bool widen_path(Arena *arena, Value *path, size_t objects, Value **end) {
    Value *items;
    TRY(ALLOCATE(arena, items, path->length + 2 * objects));
    for (size_t i = 0; i < path->length; i++) {
        items[i] = path->items[i];
    }
    *end = items + path->length + 2 * objects;
    *path = value_of_items(VALUE_PATH, items, path->length + 2 * objects);
    return true;
}

static bool trace_paths(OperatorState *run, const Batches *wave) {
    Batch *batch;
    Text *found;
    size_t *heights;
    Value **ends;
    TRY((batch = batch_join(run->arena, wave, ~(LaneSet)0)) && find_ancestors(run, batch, &found));
    TRY(ALLOCATE_ZEROED(batch->arena, heights, batch->count) &&
        ALLOCATE(batch->arena, ends, batch->count));
    Buffer all = {batch->arena};
    for (int rank = 0; rank < run->context->ranks; rank++) {
        TRY(buffer_add_text(&all, found[rank]));
    }
    const Ancestor *ancestors = (const Ancestor *)all.items;
    size_t count = all.count / sizeof *ancestors;
    for (size_t i = 0; i < count; i++) {
        heights[ancestors[i].row]++;
    }

    const Batch before = *batch;
    Value *paths;
    TRY(paths = batch_new_lane(batch, LANE_PATH));
    for (size_t row = 0; row < batch->count; row++) {
        paths[row] = batch_get(&before, LANE_PATH, row);
        TRY(widen_path(batch->arena, &paths[row], heights[row], &ends[row]));
    }
    for (size_t i = 0; i < count; i++) {
        Value *place = ends[ancestors[i].row] - 2 * (ancestors[i].height + 1);
        place[0] = ancestors[i].object;
        place[1] = (Value){VALUE_SET};
    }
    batch->filled &= run->op->live;
    TRY(run_emit_rows(run, batch));
    batch_release(batch);
    return true;
}

bool lower_search_tree_trace(Lowering *lowering, const SearchTree *tree) {
    static const OperatorKind TRACE = {"trace predecessors", OPERATOR_STREAMING,
                                       .take = trace_paths};
    return lowering_add(
        lowering, (Operator){&TRACE, .reads = LANE(tree->node), .needed_for = LANE(LANE_PATH)},
        tree, sizeof *tree);
}
