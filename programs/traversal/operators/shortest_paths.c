#include "base/sort.h"
#include "programs/shortest_path.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hop.h"
#include "programs/traversal/operators/program.h"

/* What the step's children have found. All subplan states share it. */
typedef struct PathInputs {
    Links links;
    uint64_t *targets;
} PathInputs;

typedef struct Pathfinding {
    PathStep step;
    const Subplan *targets;
} Pathfinding;

/* The traversers that wait for their paths. */
typedef struct Starters {
    OperatorState *run;
    Batch *rows;
    uint64_t *vertices; /* Ascending, with the row of each in `order`. */
    uint32_t *order;
} Starters;

static bool open_paths(OperatorState *run) {
    return (run->state = row_buffer_open(run->arena));
}

static bool hold_starters(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    return row_buffer_add(run->state, batch, run->op->live | LANE(LANE_OBJECT));
}

static bool make_path(Arena *arena, FoundPath found, bool with_edges, Value *path) {
    Value *items;
    size_t count = 0;
    TRY(ALLOCATE(arena, items, found.count * (with_edges ? 4 : 2)));
    for (size_t i = 0; i < found.count; i++) {
        if (i && with_edges) {
            EdgeMark mark = found.stops[i].mark;
            items[count++] = graph_edge(found.stops[i - !(mark & 1)].vertex, mark >> 1, mark & 1);
            items[count++] = value_of_items(VALUE_SET, NULL, 0);
        }
        items[count++] = graph_vertex(found.stops[i].vertex);
        items[count++] = value_of_items(VALUE_SET, NULL, 0);
    }
    *path = value_of_items(VALUE_PATH, items, count);
    return true;
}

static bool emit_paths(void *closure, const FoundPath *found, size_t count, bool *enough) {
    const Starters *starters = closure;
    OperatorState *run = starters->run;
    bool with_edges = ((const Pathfinding *)run->settings)->step.input.names_edges;
    Arena *scratch;
    Indexes parents = {0};
    Values paths = {0};
    TRY(scratch = arena_child(run->arena));
    for (size_t i = 0; i < count; i++) {
        Value path;
        uint64_t source = handle_index(found[i].stops[0].vertex);
        size_t end = sorted_count_through(starters->vertices, starters->rows->count, source);
        TRY(make_path(scratch, found[i], with_edges, &path));
        for (; end && starters->vertices[end - 1] == source; end--) {
            TRY(VECTOR_PUSH(scratch, &parents, starters->order[end - 1]) &&
                VECTOR_PUSH(scratch, &paths, path));
        }
    }

    Batch *output;
    TRY(output =
            batch_gather(scratch, starters->rows, run->op->live, parents.items, parents.count));
    output->lanes[LANE_OBJECT] = paths.items;
    TRY(run_emit_rows(run, output));
    *enough = !run_outlook(run).wanted;
    batch_release(output);
    arena_close(scratch);
    return true;
}

static bool find_inputs(OperatorState *run, OperatorState *enduring) {
    const Pathfinding *pathfinding = run->settings;
    PathInputs *inputs;
    Engine engine = engine_of(enduring->arena, run->graph->projection);
    size_t words = bitmap_words(engine.projection->owned);
    TRY((enduring->state = ALLOCATE(engine.arena, inputs, 1)) &&
        ALLOCATE(engine.arena, inputs->targets, words));
    memset(inputs->targets, pathfinding->targets ? 0 : 0xff, words * sizeof *inputs->targets);
    return program_input_edges(run, &engine, &pathfinding->step.input, &inputs->links) &&
           (!pathfinding->targets ||
            program_input_vertices(run, pathfinding->targets, inputs->targets));
}

static bool list_starters(Starters *starters, uint64_t *sources) {
    const RowBuffer *row_buffer = starters->run->state;
    Arena *arena = row_buffer->arena;
    TRY(starters->rows = packed_batches_unpack(arena, row_buffer->packed_batches.items,
                                               row_buffer->packed_batches.count));
    size_t count = starters->rows->count;
    TRY(ALLOCATE(arena, starters->vertices, count) &&
        (starters->order = sort_identity(arena, count)));
    for (size_t row = 0; row < count; row++) {
        VertexIndex vertex;
        TRY(hop_vertex(starters->run, batch_get(starters->rows, LANE_OBJECT, row), &vertex));
        starters->vertices[row] = vertex;
        bitmap_set(sources, vertex);
    }
    return sort_keys(arena, starters->vertices, starters->order, count);
}

static bool find_paths(OperatorState *run) {
    const Pathfinding *pathfinding = run->settings;
    if (!run_outlook(run).wanted) {
        return true;
    }
    Engine engine = engine_of(((RowBuffer *)run->state)->arena, run->graph->projection);
    Starters starters = {run};
    uint64_t *sources;
    OperatorState *enduring;
    TRY(ALLOCATE_ZEROED(engine.arena, sources, bitmap_words(engine.projection->owned)));
    TRY(program_input_check_shape(run) && list_starters(&starters, sources) &&
        (enduring = run_enduring(run)));
    TRY(enduring->state || find_inputs(run, enduring));

    const PathInputs *inputs = enduring->state;
    ShortestPaths program = {
        inputs->links.selection,
        {inputs->links.marks[SIDE_OUT], inputs->links.marks[SIDE_IN]},
        pathfinding->step.input.names_edges,
        pathfinding->step.farthest,
        sources,
        inputs->targets,
        emit_paths,
        &starters,
    };
    TRY(shortest_paths_run(&engine, &program));
    arena_close(engine.arena);
    return true;
}

bool lower_shortest_paths(Lowering *lowering, PathStep step) {
    static const OperatorKind PATHS = {"shortest paths",        OPERATOR_SCOPES | OPERATOR_EXPANDS,
                                       .absorb = hold_starters, .finish = find_paths,
                                       .open = open_paths,      .analyse = program_input_analyse};
    Operator op = {&PATHS, .reads = LANE(LANE_OBJECT), .writes = LANE(LANE_OBJECT)};
    Pathfinding pathfinding = {step};
    pathfinding.step.input.both_ways = true;
    TRY(lower_to_owner(lowering, LANE_OBJECT) &&
        lower_edge_input(lowering, &op, &pathfinding.step.input));
    TRY(!step.target || lower_vertex_input(lowering, &op, step.target, &pathfinding.targets));
    TRY(lowering_add(lowering, op, &pathfinding, sizeof pathfinding));

    lowering_assign(lowering, LANE_OBJECT, TYPE_BIT(PATH));
    lowering->stream.order = LARGER(lowering->stream.order, ORDER_NONE);
    return true;
}
