/* A hop of traversers that are only a vertex and a bulk. It is a barrier at which they merge into a
 * vector, and then a superstep like PageRank's, with bulks for ranks. */
#include "compute/count_spmv.h"
#include "compute/flow.h"
#include "programs/traversal/operators/hop.h"

enum {
    SPARSE_SHARE = 64,    /* Of the vertices or edges, below which no vector is worth its memory. */
    PULLED_SHARE = 32,    /* Of the edges, from which it pays to read them all. */
    HURRIED_BATCHES = 64, /* Of rows that go ahead unmerged, in case a limit is met by them. */
};

typedef struct Frontier {
    Arena *arena;
    Engine engine;
    SubplanState *sparse;
    uint64_t sent_ahead; /* In edges. */

    HashTable few; /* The vertices, while there is no vector. */
    VECTOR(Value) vertices;
    Words bulks;
    uint64_t *vector; /* The bulk of each owned vertex. */
    Arena *holder;    /* Of nothing but the vector, which can then be handed on; or NULL. */
} Frontier;

static bool open_frontier(OperatorState *run) {
    Frontier *frontier;
    TRY(run->state = ALLOCATE_ZEROED(run->arena, frontier, 1));
    TRY(frontier->few.arena = frontier->arena = arena_child(run->arena));
    frontier->engine = engine_of(frontier->arena, run->graph->projection);
    return true;
}

static bool send_sparsely(OperatorState *run, BatchSource batch_source) {
    Frontier *frontier = run->state;
    TRY(frontier->sparse ||
        (frontier->sparse = subplan_open(run, run->op->children.items[0], NULL, NULL)));
    return subplan_push(frontier->sparse, 0, batch_source);
}

static bool widen(const OperatorState *run) {
    Frontier *frontier = run->state;
    TRY((frontier->holder = arena_child(frontier->arena)) &&
        ALLOCATE_ZEROED(frontier->holder, frontier->vector, run->graph->projection->owned));
    for (size_t i = 0; i < frontier->vertices.count; i++) {
        frontier->vector[handle_index(frontier->vertices.items[i].word)] = frontier->bulks.items[i];
    }
    return true;
}

static bool add_to_table(const OperatorState *run, const Batch *batch) {
    Frontier *frontier = run->state;
    for (size_t row = 0; row < batch->count; row++) {
        Value object = batch_get(batch, LANE_OBJECT, row);
        VertexIndex vertex;
        uint32_t ordinal;
        TRY(hop_vertex(run, object, &vertex) &&
            hash_table_intern(&frontier->few, vertex, &ordinal));
        TRY(ordinal < frontier->vertices.count ||
            (VECTOR_PUSH(frontier->arena, &frontier->vertices, value_reference(object)) &&
             VECTOR_PUSH(frontier->arena, &frontier->bulks, 0)));
        frontier->bulks.items[ordinal] =
            add_saturating(frontier->bulks.items[ordinal], batch->bulks[row]);
    }
    return true;
}

static bool add_to_vector(const OperatorState *run, const Batch *batch) {
    uint64_t *vector = ((const Frontier *)run->state)->vector;
    const Value *objects = batch->lanes[LANE_OBJECT];
    for (size_t row = 0, count = batch->count; row < count; row++) {
        VertexIndex vertex;
        TRY(hop_vertex(run, objects[row], &vertex));
        vector[vertex] = add_saturating(vector[vertex], batch->bulks[row]);
    }
    return true;
}

/* Sends on, unmerged, as many of the wave's first rows as the allowance covers. */
static bool hurry(OperatorState *run, const Batches *wave, uint64_t allowance) {
    Frontier *frontier = run->state;
    const EdgeSelection *selection = &((const Hop *)run->settings)->selection;
    Reducer edges = {REDUCE_MAX};
    Batches ahead = {0};
    VECTOR_EACH(each, wave) {
        Batch *batch = *each;
        size_t count = 0;
        for (VertexIndex vertex; count < batch->count && edges.word < allowance; count++) {
            TRY(hop_vertex(run, batch_get(batch, LANE_OBJECT, count), &vertex));
            edges.word += hop_degree(run, selection, vertex) + 1;
        }
        Batch *first;
        TRY((first = batch_slice(batch->arena, batch, 0, count)) &&
            VECTOR_PUSH(frontier->arena, &ahead, first));
        batch->count -= count;
        batch->bulks += count;
        batch->lanes[LANE_OBJECT] += count;
    }
    TRY(engine_reduce(&frontier->engine, &edges, 1));
    frontier->sent_ahead += edges.word;
    return send_sparsely(run, batch_source_of_wave(&ahead));
}

static bool take_frontier(OperatorState *run, const Batches *wave) {
    const Frontier *frontier = run->state;
    uint64_t allowance = HURRIED_BATCHES * run->context->chunk_sizes.batch_rows;
    TRY(frontier->sent_ahead >= allowance || !run_outlook(run).hurried ||
        hurry(run, wave, allowance - frontier->sent_ahead));
    VECTOR_EACH(batch, wave) {
        size_t most = frontier->vertices.count + (*batch)->count;
        TRY(frontier->vector || most <= run->graph->projection->owned / SPARSE_SHARE || widen(run));
        TRY(frontier->vector ? add_to_vector(run, *batch) : add_to_table(run, *batch));
    }
    return true;
}

enum {
    EDGES,
    IDLE_EDGES, /* Of the vertices in a vector that send nothing. */
    LEAST_BULK, /* Of those that do. */
    MOST_BULK,
    WIDENED, /* On any rank, as is the next. */
    PARTIAL,
    SURVEYED,
};

/* `starts` are those of the one side of an edge selection without labels, over a vector; or NULL.
 */
ALWAYS_INLINE void survey_stretch(const OperatorState *run, const EdgeIndex *starts, Visit visit) {
    const Frontier frontier = *(const Frontier *)run->state;
    const EdgeSelection selection = ((const Hop *)run->settings)->selection;
    const uint64_t *bulks = frontier.vector ? frontier.vector : frontier.bulks.items;
    uint64_t all = 0;
    uint64_t edges = 0;
    uint64_t below_least = UINT64_MAX - 1;
    uint64_t most = 0;
    for (size_t i = visit.begin; i < visit.end; i++) {
        uint64_t degree =
            starts ? starts[i + 1] - starts[i]
                   : hop_degree(run, &selection,
                                frontier.vector ? (VertexIndex)i
                                                : handle_index(frontier.vertices.items[i].word));
        all += degree;
        edges += degree & -(uint64_t)(bulks[i] > 0);
        below_least = SMALLER(below_least, bulks[i] - 1);
        most = LARGER(most, bulks[i]);
    }
    visit.reducers[EDGES].word = edges;
    visit.reducers[IDLE_EDGES].word = all - edges;
    visit.reducers[LEAST_BULK].word = below_least + 1;
    visit.reducers[MOST_BULK].word = most;
}

VECTORISED static bool survey_senders(void *closure, Visit visit) {
    const OperatorState *run = closure;
    const EdgeIndex *starts =
        edge_selection_starts(&((const Hop *)run->settings)->selection, run->graph->projection);
    if (starts && ((const Frontier *)run->state)->vector) {
        survey_stretch(run, starts, visit);
    } else {
        survey_stretch(run, NULL, visit);
    }
    return true;
}

typedef struct Uniform {
    const OperatorState *run;
    uint64_t bulk;
    const uint64_t *missing; /* For each vertex, its edges from those that send nothing; or NULL. */
} Uniform;

static bool arrive_uniformly(void *closure, Visit visit) {
    const Uniform uniform = *(const Uniform *)closure;
    uint64_t *vector = ((const Frontier *)uniform.run->state)->vector;
    EdgeSelection reverse = ((const Hop *)uniform.run->settings)->selection;
    reverse.direction = direction_reverse(reverse.direction);
    const EdgeIndex *starts = edge_selection_starts(&reverse, uniform.run->graph->projection);
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        uint64_t edges = starts ? starts[vertex + 1] - starts[vertex]
                                : hop_degree(uniform.run, &reverse, (VertexIndex)vertex);
        edges -= uniform.missing ? uniform.missing[vertex] : 0;
        vector[vertex] = multiply_saturating(uniform.bulk, edges);
    }
    return true;
}

/* The senders all have one bulk, so what arrives follows from the degrees. Only the few edges that
 * carry nothing are followed, to take them off. */
static bool send_uniformly(const OperatorState *run, uint64_t bulk, bool some_idle) {
    Frontier *frontier = run->state;
    const EdgeSelection *selection = &((const Hop *)run->settings)->selection;
    Uniform uniform = {run, bulk};
    TRY(!some_idle ||
        (uniform.missing = count_spmv_missing(&frontier->engine, selection, frontier->vector)));
    return engine_visit(&frontier->engine, run->graph->projection->owned, arrive_uniformly,
                        &uniform, NULL, 0);
}

static bool send_by_flow(const OperatorState *run, const Combiner *combiner) {
    Frontier *frontier = run->state;
    Flow *flow;
    uint64_t senders;
    TRY(flow = flow_open(&frontier->engine, combiner, ((const Hop *)run->settings)->selection));
    for (VertexIndex vertex = 0; vertex < run->graph->projection->owned; vertex++) {
        TRY(!frontier->vector[vertex] ||
            flow_post(flow, 0, vertex, (Message){frontier->vector[vertex]}));
    }
    arena_close(frontier->holder);
    frontier->holder = NULL;
    frontier->vector = &flow->inbox->word;
    return flow_deliver(flow, &senders);
}

/* The run that a vector's rows go to. They are at their owners already. */
static OperatorState *consumer_of(OperatorState *run) {
    const Operator *next = run[1].op;
    return run + 1 + ((next->kind->traits & OPERATOR_TO_OWNER) && next->reads == LANE(LANE_OBJECT));
}

static bool minds_bulks(OperatorState *run) {
    while (run->op->kind == &FRONTIER_HOP) {
        run = consumer_of(run);
    }
    return !(run->op->kind->traits & OPERATOR_RECOUNTS);
}

/* Replaces the bulks in the vector by those that arrive. */
static bool send_densely(OperatorState *run, const Reducer *input) {
    Frontier *frontier = run->state;
    const Projection *projection = run->graph->projection;
    const EdgeSelection *selection = &((const Hop *)run->settings)->selection;
    uint64_t most = input[MOST_BULK].word;
    uint64_t idle = input[IDLE_EDGES].word;
    if (input[LEAST_BULK].word == most && !input[PARTIAL].word &&
        idle <= input[EDGES].word / PULLED_SHARE &&
        edge_selection_can_reverse(selection, projection)) {
        return send_uniformly(run, most, idle > 0);
    }
    bool pulled = input[EDGES].word >= projection->totals[KIND_EDGE] / PULLED_SHARE;
    if (pulled && !minds_bulks(run) && edge_selection_can_reverse(selection, projection)) {
        return count_spmv_reach(&frontier->engine, selection, frontier->vector);
    }
    if (multiply_saturating(most, input[EDGES].word) == UINT64_MAX) {
        return send_by_flow(run, &COMBINE_SATURATING_SUM);
    }
    return pulled && count_spmv_can_extend(projection, selection, most)
               ? count_spmv_extend(&frontier->engine, selection, most, frontier->vector)
               : send_by_flow(run, &COMBINE_SUM);
}

static bool make_arrivals(const void *source, size_t piece, Arena *parent, Batch **output) {
    const OperatorState *run = source;
    const uint64_t *vector = ((const Frontier *)run->state)->vector;
    size_t begin = piece * run->context->chunk_sizes.batch_rows;
    size_t end =
        SMALLER(begin + run->context->chunk_sizes.batch_rows, run->graph->projection->owned);
    Batch *batch;
    Value *objects;
    TRY((*output = batch = batch_open(parent, NULL, end - begin)) &&
        (objects = batch_new_lane(batch, LANE_OBJECT)));
    uint64_t *bulks = batch->bulks;
    VertexHandle first = handle_of(run->context->rank, 0);
    size_t count = 0;
    for (size_t vertex = begin; vertex < end; vertex++) {
        objects[count] = graph_vertex(first + vertex);
        bulks[count] = vector[vertex];
        count += vector[vertex] > 0;
    }
    batch->count = count;
    return true;
}

static bool add_to_next_vector(void *closure, Visit visit) {
    const uint64_t *vector = ((const Frontier *)((OperatorState *)closure)->state)->vector;
    uint64_t *next = ((const Frontier *)consumer_of(closure)->state)->vector;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        next[vertex] = add_saturating(next[vertex], vector[vertex]);
    }
    return true;
}

static bool hand_over(OperatorState *run, const OperatorState *consumer) {
    const Frontier *frontier = run->state;
    Frontier *next = consumer->state;
    if (frontier->holder && !next->vector && next->vertices.count == 0) {
        arena_move(next->holder = frontier->holder, next->arena);
        next->vector = frontier->vector;
        return true;
    }
    return (next->vector || widen(consumer)) &&
           engine_visit(&next->engine, run->graph->projection->owned, add_to_next_vector, run, NULL,
                        0);
}

/* A hop that follows needs no rows, unless it is in a hurry or a profile is to count them. */
static bool pass_on(OperatorState *run) {
    SubplanState *subplan_state = run->subplan_state;
    OperatorState *consumer = consumer_of(run);
    if (consumer->op->kind == &FRONTIER_HOP && !run_outlook(run).hurried &&
        !subplan_state->executor->profile) {
        return hand_over(run, consumer);
    }
    size_t pieces = divide_up(run->graph->projection->owned, run->context->chunk_sizes.batch_rows);
    return subplan_push(subplan_state, (size_t)(consumer - subplan_state->runs),
                        (BatchSource){pieces, make_arrivals, run});
}

static bool send(OperatorState *run, const Reducer *input) {
    Frontier *frontier = run->state;
    const Projection *projection = run->graph->projection;
    if (!input[WIDENED].word && input[EDGES].word <= projection->totals[KIND_EDGE] / SPARSE_SHARE) {
        Batch few = {.count = frontier->vertices.count,
                     .bulks = frontier->bulks.items,
                     LANE(LANE_OBJECT),
                     {frontier->vertices.items}};
        return send_sparsely(run, batch_source_of_rows(run->context, &few));
    }
    return (frontier->vector || widen(run)) && send_densely(run, input) && pass_on(run);
}

static bool finish_frontier(OperatorState *run) {
    Frontier *frontier = run->state;
    size_t owned = run->graph->projection->owned;
    size_t count = frontier->vector ? owned : frontier->vertices.count;
    Reducer input[SURVEYED] = {{REDUCE_SUM},
                               {REDUCE_SUM},
                               reducer_empty(REDUCE_MIN),
                               {REDUCE_MAX},
                               {REDUCE_OR, .word = frontier->vector != NULL},
                               {REDUCE_OR, .word = count < owned}};
    TRY(engine_visit(&frontier->engine, count, survey_senders, run, input, WIDENED));
    TRY(engine_reduce(&frontier->engine, input + WIDENED, SURVEYED - WIDENED));
    TRY(!input[EDGES].word || !run_outlook(run).wanted || send(run, input));
    arena_close(frontier->arena);
    return true;
}

const OperatorKind FRONTIER_HOP = {"hop of a frontier",   OPERATOR_PASSES | OPERATOR_EXPANDS,
                                   .take = take_frontier, .finish = finish_frontier,
                                   .open = open_frontier, .rewrite = REWRITE_FRONTIER};
