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
    OperatorState *lasting;
    TRY(run->state = lasting = run_lasting(run));
    return lasting->state || (lasting->state = arena_zeroed(lasting->arena, 1, sizeof(Nodes)));
}

static uint64_t node_of(const SearchTree *tree, const Batch *batch, size_t row) {
    Value node = batch_get(batch, tree->node, row);
    return node.type == VALUE_ABSENT ? NO_NODE : node.word;
}

static bool grow_batch(const OperatorState *run, Batch *batch) {
    const SearchTree *tree = run->settings;
    const OperatorState *lasting = run->state;
    Nodes *nodes = lasting->state;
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
            TRY(VECTOR_PUSH(lasting->arena, nodes, (Node){value_reference(path.items[i]), node}));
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
    static const OperatorKind GROW = {"note predecessors", OPERATOR_PASSES, .take = grow_tree,
                                      .open = open_nodes};
    return (tree->keeper = lowering_add(body, (Operator){&GROW, .matters = LANE(LANE_PATH)}, tree,
                                        sizeof *tree));
}

/* A walk up the tree from one row's node, which moves from rank to rank. */
typedef struct Climber {
    uint64_t row; /* The row's rank and index, as a handle. */
    uint64_t node;
    uint64_t height; /* How many nodes it has passed. */
} Climber;

/* An object that a trace has passed, to be sent to the rank of its row. */
typedef struct Finding {
    uint64_t row;
    uint64_t height;
    Value object;
} Finding;

/* Follows a trace as far as this rank's nodes go. Both `onward` and `ancestors` are by rank. */
static bool climb(const Nodes *nodes, int rank, Climber climber, Buffer *onward, Buffer *findings) {
    while (climber.node != NO_NODE && handle_rank(climber.node) == rank) {
        const Node *node = &nodes->items[handle_index(climber.node)];
        Finding finding = {handle_index(climber.row), climber.height++, node->object};
        TRY(buffer_append(&findings[handle_rank(climber.row)], &finding, sizeof finding));
        climber.node = node->predecessor;
    }
    return climber.node == NO_NODE ||
           buffer_append(&onward[handle_rank(climber.node)], &climber, sizeof climber);
}

static Buffer *buffers_by_rank(Arena *arena) {
    int ranks = arena_context(arena)->ranks;
    Buffer *buffers = arena_allocate(arena, (size_t)ranks, sizeof *buffers);
    for (int rank = 0; buffers && rank < ranks; rank++) {
        buffers[rank] = (Buffer){arena};
    }
    return buffers;
}

/* Collective. One superstep: sends the traces on, and replaces them by those that have to go
 * further. The traces of each round lie in an arena of their own. */
static bool climb_round(Arena *parent, const Nodes *nodes, Buffer **onward, Buffer *findings) {
    const Context *context = arena_context(parent);
    Arena *former = (*onward)->arena;
    Arena *arena;
    Text *incoming;
    TRY(cluster_exchange_buffers(former, *onward, &incoming));
    TRY((arena = arena_child(parent)) && (*onward = buffers_by_rank(arena)));
    for (int rank = 0; rank < context->ranks; rank++) {
        const Climber *climbers = (const Climber *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *climbers; i++) {
            TRY(climb(nodes, context->rank, climbers[i], *onward, findings));
        }
    }
    arena_close(former);
    return true;
}

/* Collective. Gives the ancestors of the batch's rows, by the rank that holds them. */
static bool find_ancestors(const OperatorState *run, const Batch *batch, Text **found) {
    const SearchTree *tree = run->settings;
    Context *context = run->context;
    OperatorState keeper = *run;
    keeper.op = tree->keeper;
    TRY(open_nodes(&keeper));
    const Nodes *nodes = ((const OperatorState *)keeper.state)->state;

    Arena *arena;
    Buffer *onward;
    Buffer *findings;
    TRY((arena = arena_child(batch->arena)) && (onward = buffers_by_rank(arena)) &&
        (findings = buffers_by_rank(batch->arena)));
    for (uint32_t row = 0; row < batch->count; row++) {
        Climber climber = {handle_of(context->rank, row), node_of(tree, batch, row)};
        TRY(climb(nodes, context->rank, climber, onward, findings));
    }
    for (;;) {
        Reducer any = {REDUCE_OR};
        for (int rank = 0; rank < context->ranks; rank++) {
            any.word |= onward[rank].count;
        }
        TRY(cluster_reduce(context, &any, 1));
        if (!any.word) {
            return cluster_exchange_buffers(batch->arena, findings, found);
        }
        TRY(climb_round(batch->arena, nodes, &onward, findings));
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
    const Finding *findings = (const Finding *)all.items;
    size_t count = all.count / sizeof *findings;
    for (size_t i = 0; i < count; i++) {
        heights[findings[i].row]++;
    }

    const Batch before = *batch;
    Value *paths;
    TRY(paths = batch_new_lane(batch, LANE_PATH));
    for (size_t row = 0; row < batch->count; row++) {
        paths[row] = batch_get(&before, LANE_PATH, row);
        TRY(widen_path(batch->arena, &paths[row], heights[row], &ends[row]));
    }
    for (size_t i = 0; i < count; i++) {
        Value *place = ends[findings[i].row] - 2 * (findings[i].height + 1);
        place[0] = findings[i].object;
        place[1] = (Value){VALUE_SET};
    }
    batch->filled &= run->op->live;
    TRY(run_emit_rows(run, batch));
    batch_release(batch);
    return true;
}

bool lower_search_tree_trace(Lowering *lowering, const SearchTree *tree) {
    static const OperatorKind TRACE = {"trace predecessors", OPERATOR_PASSES, .take = trace_paths};
    return lowering_add(lowering,
                        (Operator){&TRACE, .reads = LANE(tree->node), .matters = LANE(LANE_PATH)},
                        tree, sizeof *tree);
}
