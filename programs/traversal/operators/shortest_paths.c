#include "base/sort.h"
#include "programs/shortest_path.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/hop.h"
#include "programs/traversal/operators/program.h"

/* What the step's children have found. All subplan states share it. */
typedef struct PathInputs {
    Links links;
    uint64_t *targets;
} PathInputs;

typedef struct PathSettings {
    PathStep step;
    const Subplan *targets;
} PathSettings;

/* The traversers that wait for their paths. */
typedef struct PathSources {
    OperatorState *run;
    Batch *rows;
    uint64_t *vertices; /* Ascending, with the row of each in `order`. */
    uint32_t *order;
} PathSources;

static bool open_paths(OperatorState *run) {
    return (run->state = row_buffer_open(run->arena));
}

static bool hold_sources(OperatorState *run, Batch *batch, int thread) {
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
    const PathSources *waiting = closure;
    OperatorState *run = waiting->run;
    bool with_edges = ((const PathSettings *)run->settings)->step.input.names_edges;
    Arena *scratch;
    Indexes parents = {0};
    Values paths = {0};
    TRY(scratch = arena_child(run->arena));
    for (size_t i = 0; i < count; i++) {
        Value path;
        uint64_t source = handle_index(found[i].stops[0].vertex);
        size_t end = sorted_count_through(waiting->vertices, waiting->rows->count, source);
        TRY(make_path(scratch, found[i], with_edges, &path));
        for (; end && waiting->vertices[end - 1] == source; end--) {
            TRY(VECTOR_PUSH(scratch, &parents, waiting->order[end - 1]) &&
                VECTOR_PUSH(scratch, &paths, path));
        }
    }

    Batch *output;
    TRY(output = batch_gather(scratch, waiting->rows, run->op->live, parents.items, parents.count));
    output->lanes[LANE_OBJECT] = paths.items;
    TRY(run_emit_rows(run, output));
    *enough = !run_downstream(run).wanted;
    batch_release(output);
    arena_close(scratch);
    return true;
}

static bool find_inputs(OperatorState *run, OperatorState *shared) {
    const PathSettings *settings = run->settings;
    PathInputs *inputs;
    Engine engine = engine_of(shared->arena, run->graph->projection);
    size_t words = bitmap_words(engine.projection->owned);
    TRY((shared->state = ALLOCATE(engine.arena, inputs, 1)) &&
        ALLOCATE(engine.arena, inputs->targets, words));
    memset(inputs->targets, settings->targets ? 0 : 0xff, words * sizeof *inputs->targets);
    return program_input_edges(run, &engine, &settings->step.input, &inputs->links) &&
           (!settings->targets || program_input_vertices(run, settings->targets, inputs->targets));
}

static bool list_sources(PathSources *waiting, uint64_t *sources) {
    const RowBuffer *row_buffer = waiting->run->state;
    Arena *arena = row_buffer->arena;
    TRY(waiting->rows = packed_batches_unpack(arena, row_buffer->packed_batches.items,
                                              row_buffer->packed_batches.count));
    size_t count = waiting->rows->count;
    TRY(ALLOCATE(arena, waiting->vertices, count) &&
        (waiting->order = sort_identity(arena, count)));
    for (size_t row = 0; row < count; row++) {
        VertexIndex vertex;
        TRY(hop_vertex(waiting->run, batch_get(waiting->rows, LANE_OBJECT, row), &vertex));
        waiting->vertices[row] = vertex;
        bitmap_set(sources, vertex);
    }
    return sort_keys(arena, waiting->vertices, waiting->order, count);
}

static bool find_paths(OperatorState *run) {
    const PathSettings *settings = run->settings;
    if (!run_downstream(run).wanted) {
        return true;
    }
    Engine engine = engine_of(((RowBuffer *)run->state)->arena, run->graph->projection);
    PathSources waiting = {run};
    uint64_t *sources;
    OperatorState *shared;
    TRY(ALLOCATE_ZEROED(engine.arena, sources, bitmap_words(engine.projection->owned)));
    TRY(program_input_check_topology(run) && list_sources(&waiting, sources) &&
        (shared = run_shared_in_statement(run)));
    TRY(shared->state || find_inputs(run, shared));

    const PathInputs *inputs = shared->state;
    ShortestPaths program = {
        inputs->links.selection,
        {inputs->links.marks[SIDE_OUT], inputs->links.marks[SIDE_IN]},
        settings->step.input.names_edges,
        settings->step.farthest,
        sources,
        inputs->targets,
        emit_paths,
        &waiting,
    };
    TRY(shortest_paths_run(&engine, &program));
    arena_close(engine.arena);
    return true;
}

bool lower_shortest_paths(Lowering *lowering, PathStep step) {
    static const OperatorKind PATHS = {"shortest paths",       OPERATOR_SCOPES | OPERATOR_EXPANDS,
                                       .absorb = hold_sources, .finish = find_paths,
                                       .open = open_paths,     .analyse = program_input_analyse};
    Operator op = {&PATHS, .reads = LANE(LANE_OBJECT), .writes = LANE(LANE_OBJECT)};
    PathSettings settings = {step};
    settings.step.input.both_ways = true;
    TRY(lower_to_owner(lowering, LANE_OBJECT) &&
        lower_edge_input(lowering, &op, &settings.step.input));
    TRY(!step.target || lower_vertex_input(lowering, &op, step.target, &settings.targets));
    TRY(lowering_add(lowering, op, &settings, sizeof settings));

    lowering_assign(lowering, LANE_OBJECT, TYPE_BIT(PATH));
    lowering->stream.order = LARGER(lowering->stream.order, ORDER_NONE);
    return true;
}
