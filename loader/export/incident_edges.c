#include "loader/export/incident_edges.h"

#include "base/cluster.h"
#include "base/sort.h"
#include "base/threads.h"

#include <stdlib.h>

enum {
    /* The estimated memory of a waiting edge: bytes for its ids, and a factor on its compressed
     * size. */
    WAITING_EDGE_BYTES = 32,
    WAITING_GROWTH = 4,
};

#define MOST_WAITING_BYTES (UINT64_C(2) << 30)

bool incident_edges_plan(const ExportGraph *graph, Context *context, uint32_t *shards) {
    uint64_t bytes = 0;
    VECTOR_EACH(part, &graph->parts[KIND_EDGE]) {
        bytes += (uint64_t)part->stored->rows * WAITING_EDGE_BYTES;
        bytes += segment_part_size(part->stored) * WAITING_GROWTH;
    }
    uint64_t room = SMALLER(context->budget.limit / 4 + 1, MOST_WAITING_BYTES);
    Reducer passes = {REDUCE_MAX, .word = bytes / room + 1};
    TRY(cluster_reduce(context, &passes, 1));
    uint64_t each = divide_up(graph->snapshot->sharding.shards, (uint64_t)context->ranks);
    *shards = (uint32_t)(divide_up(each, passes.word) * (uint64_t)context->ranks);
    return true;
}

typedef struct Delivery {
    const ExportGraph *graph;
    Arena *arena;
    Shuffle *shuffle;
    uint32_t first_shard;
    uint32_t end_shard;
    size_t first_part;
} Delivery;

/* The copies carry the id of their source in place of its uuid. */
static bool send_batch(const Delivery *delivery, ExportBatch *batch) {
    Rows *rows = &batch->rows;
    const Uuid *targets = rows_words(rows, FACET_TARGET);
    Column sources = column_empty(rows->arena);
    uint32_t *shards;
    TRY(ALLOCATE(rows->arena, shards, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        Value source = vertex_ids_get(delivery->graph->ids, batch->local_uuids[row]);
        uint32_t shard = uuid_shard(delivery->graph->snapshot->sharding, targets[row]);
        bool due = shard >= delivery->first_shard && shard < delivery->end_shard;
        shards[row] = due && source.type != VALUE_ABSENT ? shard : NOT_FOUND;
        TRY(column_put(&sources, row, source));
    }
    *rows_find(rows, FACET_SOURCE, "") = sources;
    return shuffle_add(delivery->shuffle, batch->label, rows, shards);
}

static bool send_part(void *job, size_t index, int thread) {
    (void)thread;
    const Delivery *delivery = job;
    const Part *part = &delivery->graph->parts[KIND_EDGE].items[delivery->first_part + index];
    Arena *scratch;
    ExportBatches batches = {0};
    TRY((scratch = arena_child(delivery->arena)) &&
        export_graph_read(delivery->graph, part, scratch, &batches));
    TRY(!batches.count || send_batch(delivery, batches.items));
    arena_close(scratch);
    return true;
}

bool incident_edges_deliver(const ExportGraph *graph, Arena *arena, Shuffle *shuffle,
                            uint32_t first, uint32_t end) {
    Context *context = arena_context(arena);
    Delivery delivery = {graph, arena, shuffle, first, end};
    size_t parts = graph->parts[KIND_EDGE].count;
    for (Reducer more = {REDUCE_OR, .word = true}; more.word;) {
        size_t count = SMALLER(parts - delivery.first_part, 4 * (size_t)context->threads);
        TRY(threads_run(context, count, send_part, &delivery) && shuffle_deliver(shuffle));
        delivery.first_part += count;
        more.word = delivery.first_part < parts;
        TRY(cluster_reduce(context, &more, 1));
    }
    return true;
}

static int order_by_label(const void *a, const void *b) {
    const ExportBatch *first = a;
    const ExportBatch *second = b;
    int order = strcmp(first->label, second->label);
    return order ? order
                 : COMPARE(*rows_words(&first->rows, FACET_PLACE),
                           *rows_words(&second->rows, FACET_PLACE));
}

static bool read_out_edges(const ExportGraph *graph, uint32_t shard, Arena *arena,
                           ExportBatches *batches) {
    VECTOR_EACH(part, &graph->snapshot->shards[KIND_EDGE][shard].added) {
        TRY(export_graph_read(graph, part, arena, batches));
    }
    if (batches->count) {
        qsort(batches->items, batches->count, sizeof(ExportBatch), order_by_label);
    }
    return true;
}

static bool take_in_edges(const ExportGraph *graph, Shuffle *shuffle, uint32_t shard, Arena *arena,
                          ExportBatches *batches) {
    ShardRows taken;
    TRY(shuffle_take(shuffle, shard, arena, &taken));
    VECTOR_EACH(labelled, &taken) {
        ExportBatch batch;
        TRY(export_batch_open(&graph->keys[KIND_EDGE], labelled->label, labelled->rows, &batch));
        TRY(ALLOCATE(arena, batch.far_ids, batch.rows.count));
        batch.local_uuids = rows_words(&batch.rows, FACET_TARGET);
        batch.far_end = END_SOURCE;
        const Column *sources = rows_find(&batch.rows, FACET_SOURCE, "");
        for (size_t row = 0; row < batch.rows.count; row++) {
            TRY(column_get(sources, row, arena, &batch.far_ids[row]));
        }
        TRY(VECTOR_PUSH(arena, batches, batch));
    }
    return true;
}

/* A counting sort by place. A batch of in-edges is first sorted by its uuids, in place, so that a
 * vertex's line does not depend on the order in which edges arrived. */
static bool index_edges(Sharding sharding, uint64_t places, Arena *arena,
                        EdgesByVertex *by_vertex) {
    uint64_t *starts;
    TRY(by_vertex->starts = ALLOCATE_ZEROED(arena, starts, places + 3));
    VECTOR_EACH(batch, &by_vertex->batches) {
        for (size_t row = 0; row < batch->rows.count; row++) {
            starts[SMALLER(uuid_place(sharding, batch->local_uuids[row]), places) + 2]++;
        }
    }
    for (uint64_t place = 0; place <= places; place++) {
        starts[place + 2] += starts[place + 1];
    }

    TRY(ALLOCATE(arena, by_vertex->edge_rows, starts[places + 2]));
    for (uint32_t number = 0; number < by_vertex->batches.count; number++) {
        const ExportBatch *batch = &by_vertex->batches.items[number];
        uint32_t *order;
        TRY(order = sort_identity(arena, batch->rows.count));
        TRY(batch->far_end == END_TARGET ||
            sort_keys(arena, rows_words(&batch->rows, FACET_PLACE), order, batch->rows.count));
        for (size_t i = 0; i < batch->rows.count; i++) {
            uint64_t place = SMALLER(uuid_place(sharding, batch->local_uuids[order[i]]), places);
            by_vertex->edge_rows[starts[place + 1]++] = (EdgeRow){number, order[i]};
        }
        arena_release(order);
    }
    return true;
}

bool incident_edges_read(const ExportGraph *graph, Shuffle *shuffle, Arena *arena,
                         IncidentEdges *incident) {
    Sharding sharding = graph->snapshot->sharding;
    uint64_t places = graph->ids->shards[incident->shard].places;
    return read_out_edges(graph, incident->shard, arena, &incident->at[END_SOURCE].batches) &&
           take_in_edges(graph, shuffle, incident->shard, arena,
                         &incident->at[END_TARGET].batches) &&
           index_edges(sharding, places, arena, &incident->at[END_SOURCE]) &&
           index_edges(sharding, places, arena, &incident->at[END_TARGET]);
}

EdgeRows incident_edges_at(const IncidentEdges *incident, EdgeEnd end, uint64_t place) {
    const EdgesByVertex *by_vertex = &incident->at[end];
    uint64_t start = by_vertex->starts[place];
    return (EdgeRows){by_vertex->batches.items, by_vertex->edge_rows + start,
                      by_vertex->starts[place + 1] - start};
}
