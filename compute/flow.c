#include "compute/flow_kernel.h"

enum {
    DENSE_SHARE = 16,        /* A superstep is dense if it uses this share of the edges, or more. */
    EDGES_PER_BATCH_ROW = 8, /* A task has this many edges for each row of a batch. */
    MOST_TASKS_PER_THREAD = 64,
};

/* Allocates the outbox and the inbox. A dense flow writes each before it reads it, so they need no
 * clearing. */
static bool open_boxes(Flow *flow, bool dense) {
    Arena *arena = flow->engine->arena;
    size_t locals = mirrors_locals(&flow->engine->projection->mirrors);
    if (dense) {
        return ALLOCATE(arena, flow->outbox, locals) && ALLOCATE(arena, flow->inbox, locals);
    }
    TRY(ALLOCATE_ZEROED(arena, flow->outbox, locals) &&
        ALLOCATE_ZEROED(arena, flow->inbox, locals));
    if (flow->combiner->identity.word) {
        messages_fill(flow->outbox, flow->engine->projection->owned, flow->combiner->identity);
        messages_fill(flow->inbox, locals, flow->combiner->identity);
    }
    TRY(ALLOCATE_ZEROED(arena, flow->reached, bitmap_words(locals)));
    TRY(flow->posted = engine_open_lists(flow->engine));
    return (flow->superstep = arena_child(arena));
}

/* Tiles hold all the edges of the projection, without weights. */
static bool find_tiles(Flow *flow) {
    const EdgeSelection *selection = &flow->selection;
    if (flow->tiles || selection->view || selection->labels || selection->weights[SIDE_OUT] ||
        selection->weights[SIDE_IN]) {
        return true;
    }
    TRY(tiles_find(flow->engine, selection->direction, selection->repeated, &flow->tiles));
    return !flow->tiles ||
           mirror_exchange_open(flow->engine, &flow->tiles->routes, &flow->exchange);
}

static Flow *open_flow(Engine *engine, const Combiner *combiner, EdgeSelection selection,
                       bool dense) {
    Flow *flow;
    if (!ALLOCATE(engine->arena, flow, 1)) {
        return NULL;
    }
    *flow = (Flow){engine, combiner, .selection = selection};
    flow->sides = edge_selection_sides(&selection, engine->projection);
    bool opened = (!dense || find_tiles(flow)) &&
                  (flow->tiles || selection.view ||
                   projection_require(engine->projection, selection.direction)) &&
                  open_boxes(flow, dense);
    return opened ? flow : NULL;
}

Flow *flow_open(Engine *engine, const Combiner *combiner, EdgeSelection selection) {
    return open_flow(engine, combiner, selection, false);
}

Flow *flow_open_dense(Engine *engine, const Combiner *combiner, EdgeSelection selection) {
    return open_flow(engine, combiner, selection, true);
}

static bool sweep(FlowJob job, uint64_t work) {
    Context *context = job.flow->engine->context;
    job.tasks = SMALLER(work / (context->chunk_sizes.batch_rows * EDGES_PER_BATCH_ROW) + 1,
                        (size_t)context->threads * MOST_TASKS_PER_THREAD);
    job.contended = job.sweep == SWEEP_PUSH && job.tasks > 1 && context->threads > 1;
    return threads_run(context, job.tasks, job.flow->combiner->kernel, &job);
}

static uint64_t local_edges(const Flow *flow) {
    uint64_t edges = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        edges += direction_has(flow->selection.direction, side)
                     ? flow->sides[side].starts[flow->engine->projection->owned]
                     : 0;
    }
    return edges;
}

static bool fold_mirrors(Flow *flow) {
    const Mirrors *mirrors = &flow->engine->projection->mirrors;
    TRY(mirrors_collect(flow->engine->context, mirrors, flow->inbox, sizeof(Message),
                        flow->staging));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        size_t begin = mirrors->shared_starts[peer];
        FlowJob job = {flow, SWEEP_FOLD, .vertices = mirrors->shared + begin,
                       .messages = flow->staging + begin,
                       .count = mirrors->shared_starts[peer + 1] - begin};
        TRY(sweep(job, job.count));
    }
    return true;
}

static bool can_pull(const Flow *flow) {
    const EdgeSelection *selection = &flow->selection;
    bool weighted = selection->weights[SIDE_OUT] || selection->weights[SIDE_IN];
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        if (direction_has(direction_reverse(selection->direction), side)) {
            TRY(flow->sides[side].starts && (!weighted || selection->weights[side]));
        }
    }
    return !selection->weights_by_sender;
}

/* What is done with each stretch of the owned vertices once its inbox is whole. */
typedef struct Delivery {
    Flow *flow;
    Visitor *visitor; /* Or NULL. */
    void *program;
    Reducer *reducers;
    size_t reducer_count;
} Delivery;

static bool sweep_mirror_group(void *job, size_t index, int thread) {
    Flow *flow = job;
    return flow->combiner->kernel(&(FlowJob){flow, SWEEP_TILES, 1},
                                  flow->tiles->owned_groups + index, thread);
}

static bool sweep_owned_group(void *job, Visit visit) {
    const Delivery *delivery = job;
    Flow *flow = delivery->flow;
    const Tiles *tiles = flow->tiles;
    TRY(flow->combiner->kernel(&(FlowJob){flow, SWEEP_TILES, 1}, visit.begin, visit.thread));

    visit.begin = tiles->blocks.items[tiles->groups.items[visit.begin]];
    visit.end = tiles->blocks.items[tiles->groups.items[visit.end]];
    const RouteList *list = &tiles->routes.incoming;
    for (size_t peer = 0; peer < (size_t)flow->engine->context->ranks; peer++) {
        uint64_t last = list->starts[2 * peer + 1];
        uint64_t begin = indexes_seek(list->vertices, list->starts[2 * peer], last, visit.begin);
        FlowJob fold = {flow,
                        SWEEP_FOLD,
                        1,
                        .vertices = list->vertices + begin,
                        .messages = (const Message *)flow->exchange.received + begin,
                        .count = indexes_seek(list->vertices, begin, last, visit.end) - begin};
        TRY(flow->combiner->kernel(&fold, 0, visit.thread));
    }
    return !delivery->visitor || delivery->visitor(delivery->program, visit);
}

/* Mirrors receive only from owned vertices, so one exchange serves both ways. */
static bool sweep_tiles(Delivery *delivery) {
    Flow *flow = delivery->flow;
    const Tiles *tiles = flow->tiles;
    return threads_run(flow->engine->context, tiles->groups.count - 1 - tiles->owned_groups,
                       sweep_mirror_group, flow) &&
           mirror_exchange_run(&flow->exchange, &flow->outbox->word, &flow->inbox->word) &&
           engine_visit_each(flow->engine, tiles->owned_groups, sweep_owned_group, delivery,
                             delivery->reducers, delivery->reducer_count);
}

static bool sweep_rows(Flow *flow) {
    Projection *projection = flow->engine->projection;
    TRY(flow->staging ||
        ALLOCATE(flow->engine->arena, flow->staging, mirrors_shared_count(&projection->mirrors)));
    if (can_pull(flow)) {
        return mirrors_update(flow->engine->context, &projection->mirrors, flow->outbox,
                              sizeof(Message), flow->staging) &&
               sweep((FlowJob){flow, SWEEP_PULL}, local_edges(flow) + projection->owned);
    }
    messages_fill(flow->inbox, mirrors_locals(&projection->mirrors), flow->combiner->identity);
    return sweep((FlowJob){flow, SWEEP_PUSH, .count = projection->owned}, local_edges(flow)) &&
           fold_mirrors(flow);
}

static bool deliver_densely(Delivery delivery) {
    Flow *flow = delivery.flow;
    TRY(find_tiles(flow));
    flow->inbox_is_full = true;
    flow->receivers.count = 0;
    if (flow->tiles) {
        return sweep_tiles(&delivery);
    }
    return sweep_rows(flow) &&
           (!delivery.visitor ||
            engine_visit(flow->engine, flow->engine->projection->owned, delivery.visitor,
                         delivery.program, delivery.reducers, delivery.reducer_count));
}

bool flow_deliver_all(Flow *flow) {
    flow->engine->context->meter.supersteps++;
    return deliver_densely((Delivery){flow});
}

bool flow_iterate(Flow *flow, Visitor *visitor, void *program, Reducer *reducers,
                  size_t reducer_count) {
    flow->engine->context->meter.supersteps++;
    TRY(deliver_densely((Delivery){flow, visitor, program, reducers, reducer_count}));
    Message *next = flow->inbox;
    flow->inbox = flow->outbox;
    flow->outbox = next;
    return true;
}

static bool list_receivers(void *job, size_t begin, size_t end, int thread) {
    Flow *flow = job;
    Indexes *list = &flow->posted[thread].list;
    TRY(VECTOR_RESERVE(flow->engine->arena, list, end - begin));
    size_t count = list->count;
    for (size_t vertex = begin; vertex < end; vertex++) {
        list->items[count] = (VertexIndex)vertex;
        count += flow->inbox[vertex].word != flow->combiner->identity.word;
    }
    list->count = count;
    return true;
}

static void clear_inbox(Flow *flow) {
    Message identity = flow->combiner->identity;
    if (flow->inbox_is_full) {
        messages_fill(flow->inbox, mirrors_locals(&flow->engine->projection->mirrors), identity);
    } else {
        VECTOR_EACH(vertex, &flow->receivers) {
            flow->inbox[*vertex] = identity;
        }
    }
    flow->inbox_is_full = false;
    flow->receivers.count = 0;
}

/* Takes the mirrors out of the receivers, and sends each owner their messages, then their indexes.
 */
static bool exchange_reached(Flow *flow, Text **incoming) {
    const Mirrors *mirrors = &flow->engine->projection->mirrors;
    Buffer *messages;
    Buffer *vertices;
    TRY(messages = buffers_open(flow->superstep, 2 * (size_t)mirrors->ranks));
    vertices = messages + mirrors->ranks;
    size_t kept = 0;
    VECTOR_EACH(vertex, &flow->receivers) {
        if (*vertex < mirrors->owned) {
            flow->receivers.items[kept++] = *vertex;
            continue;
        }
        VertexHandle handle = mirrors_handle(mirrors, *vertex);
        VertexIndex original = handle_index(handle);
        TRY(buffer_append(&messages[handle_rank(handle)], &flow->inbox[*vertex], sizeof(Message)));
        TRY(buffer_append(&vertices[handle_rank(handle)], &original, sizeof original));
        flow->inbox[*vertex] = flow->combiner->identity;
        bitmap_clear(flow->reached, *vertex);
    }
    flow->receivers.count = kept;
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        TRY(buffer_add_text(&messages[peer], buffer_text(&vertices[peer])));
    }
    return cluster_exchange_buffers(flow->superstep, messages, incoming);
}

static bool fold_reached(Flow *flow) {
    Text *incoming;
    TRY(exchange_reached(flow, &incoming));
    for (int peer = 0; peer < flow->engine->context->ranks; peer++) {
        size_t count = incoming[peer].length / (sizeof(Message) + sizeof(VertexIndex));
        const Message *messages = (const Message *)incoming[peer].data;
        TRY(count == 0 ||
            sweep((FlowJob){flow, SWEEP_FOLD, .listing = true, .messages = messages,
                            .vertices = (const VertexIndex *)(messages + count), .count = count},
                  count));
    }
    arena_clear(flow->superstep);
    return engine_take_lists(flow->engine, flow->posted, &flow->receivers);
}

static bool deliver_sparsely(Flow *flow, uint64_t edges) {
    clear_inbox(flow);
    FlowJob job = {flow, SWEEP_PUSH, .listing = true, .vertices = flow->senders.items,
                   .count = flow->senders.count};
    TRY(sweep(job, edges) && engine_take_lists(flow->engine, flow->posted, &flow->receivers));
    TRY(flow->engine->context->ranks == 1 || fold_reached(flow));
    VECTOR_EACH(vertex, &flow->receivers) {
        bitmap_clear(flow->reached, *vertex);
    }
    return true;
}

void flow_retract(Flow *flow) {
    for (int thread = 0; thread < flow->engine->context->threads; thread++) {
        VECTOR_EACH(vertex, &flow->posted[thread].list) {
            flow->outbox[*vertex] = flow->combiner->identity;
        }
        flow->posted[thread].list.count = 0;
    }
}

bool flow_deliver(Flow *flow, uint64_t *senders) {
    Context *context = flow->engine->context;
    const Projection *projection = flow->engine->projection;
    TRY(engine_take_lists(flow->engine, flow->posted, &flow->senders));
    uint64_t edges = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        for (size_t i = 0;
             direction_has(flow->selection.direction, side) && i < flow->senders.count; i++) {
            edges += adjacency_degree(&flow->sides[side], flow->senders.items[i]);
        }
    }
    Reducer sums[] = {{REDUCE_SUM, .word = flow->senders.count},
                      {REDUCE_SUM, .word = edges},
                      {REDUCE_SUM, .word = local_edges(flow) + projection->owned}};
    TRY(cluster_reduce(context, sums, LENGTH(sums)));
    *senders = sums[0].word;
    context->meter.supersteps += *senders > 0;

    if (*senders == 0) {
        clear_inbox(flow);
    } else if (sums[1].word < sums[2].word / DENSE_SHARE) {
        TRY(deliver_sparsely(flow, edges));
    } else {
        TRY(deliver_densely((Delivery){flow}));
        TRY(threads_run_ranges(context, projection->owned, context->chunk_sizes.batch_rows,
                               list_receivers, flow));
        TRY(engine_take_lists(flow->engine, flow->posted, &flow->receivers));
    }
    VECTOR_EACH(vertex, &flow->senders) {
        flow->outbox[*vertex] = flow->combiner->identity;
    }
    flow->senders.count = 0;
    return true;
}
