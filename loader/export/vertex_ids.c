#include "loader/export/vertex_ids.h"

#include "base/cluster.h"
#include "base/protobuf.h"
#include "base/threads.h"

static bool read_shard(void *job, size_t shard, int thread) {
    (void)thread;
    const VertexIds *ids = job;
    const Snapshot *snapshot = ids->snapshot;
    const Context *context = arena_context(ids->arena);
    const Parts *parts = &snapshot->shards[KIND_VERTEX][shard].added;
    if (shard_writer(context, (uint32_t)shard) != context->rank || !parts->count) {
        return true;
    }
    ShardIds *own = &ids->shards[shard];
    Arena *kept;
    Arena *scratch;
    own->places = snapshot->manifest->elements[KIND_VERTEX]->next_places[shard];
    TRY((kept = arena_child(ids->arena)) && (scratch = arena_child(kept)));
    TRY(ALLOCATE_ZEROED(kept, own->ids, own->places));
    TRY(!ids->notes_touches || ALLOCATE_ZEROED(kept, own->touched, bitmap_words(own->places)));
    VECTOR_EACH(part, parts) {
        Rows rows;
        TRY(snapshot_read(snapshot, part, &(Wanted){.places = true, .ids = true}, scratch, &rows));
        const uint64_t *places = rows_words(&rows, FACET_PLACE);
        const Column *column = rows_find(&rows, FACET_ID, "");
        for (size_t row = 0; row < rows.count; row++) {
            TRY(places[row] < own->places ||
                fail_damaged(arena_context(kept), part->segment->path));
            Value *id = &own->ids[places[row]];
            TRY(column_get(column, row, scratch, id) && value_keep(kept, id));
        }
        arena_clear(scratch);
    }
    return true;
}

VertexIds *vertex_ids_open(Arena *arena, const Snapshot *snapshot, bool notes_touches) {
    VertexIds *ids;
    if (!ALLOCATE(arena, ids, 1)) {
        return NULL;
    }
    *ids = (VertexIds){arena, snapshot, notes_touches};
    bool read = ALLOCATE_ZEROED(arena, ids->shards, (size_t)1 << snapshot->sharding.bits) &&
                threads_run(arena_context(arena), snapshot->sharding.shards, read_shard, ids);
    return read ? ids : NULL;
}

void vertex_ids_touch(const VertexIds *ids, Uuid uuid) {
    Sharding sharding = ids->snapshot->sharding;
    const ShardIds *shard = &ids->shards[uuid_shard(sharding, uuid)];
    if (shard->touched && uuid_place(sharding, uuid) < shard->places) {
        bitmap_claim(shard->touched, uuid_place(sharding, uuid));
    }
}

bool vertex_ids_is_touched(const VertexIds *ids, Uuid uuid) {
    Sharding sharding = ids->snapshot->sharding;
    const uint64_t *touched = ids->shards[uuid_shard(sharding, uuid)].touched;
    return touched && bitmap_has(touched, uuid_place(sharding, uuid));
}

/* What one query asks of one rank, or the answer to that. Each query has its own, so that threads
 * can write and read them independently. */
typedef struct IdMessage {
    int rank;
    Text received;
    Buffer written;
} IdMessage;

typedef VECTOR(IdMessage) IdMessages;

typedef struct Resolution {
    const VertexIds *ids;
    Arena *arena;
    const IdQuery *queries;
    size_t count;
    IdMessages asked; /* By rank, then by query. */
    IdMessages answered;
    int *owners; /* By shard. */
} Resolution;

static int owner_of(const Resolution *resolution, Uuid uuid) {
    return resolution->owners[uuid_shard(resolution->ids->snapshot->sharding, uuid)];
}

static bool ask(void *job, size_t index, int thread) {
    (void)thread;
    const Resolution *resolution = job;
    const IdQuery *query = &resolution->queries[index];
    int rank = arena_context(resolution->arena)->rank;
    for (size_t i = 0; i < query->count; i++) {
        Uuid uuid = query->uuids[i];
        int owner = owner_of(resolution, uuid);
        if (owner == rank) {
            query->ids[i] = vertex_ids_get(resolution->ids, uuid);
            vertex_ids_touch(resolution->ids, uuid);
        } else {
            IdMessage *message =
                &resolution->asked.items[(size_t)owner * resolution->count + index];
            TRY(buffer_add_varint(&message->written, uuid));
        }
    }
    return true;
}

static bool answer(void *job, size_t index, int thread) {
    (void)thread;
    const Resolution *resolution = job;
    IdMessage *message = &resolution->answered.items[index];
    for (Cursor cursor = {resolution->arena, message->received}; cursor.rest.length;) {
        Uuid uuid;
        TRY(cursor_varint(&cursor, &uuid) &&
            value_encode(&message->written, vertex_ids_get(resolution->ids, uuid)));
        vertex_ids_touch(resolution->ids, uuid);
    }
    return true;
}

static bool take_answers(void *job, size_t index, int thread) {
    (void)thread;
    const Resolution *resolution = job;
    const IdQuery *query = &resolution->queries[index];
    int rank = arena_context(resolution->arena)->rank;
    for (size_t i = 0; i < query->count; i++) {
        int owner = owner_of(resolution, query->uuids[i]);
        if (owner != rank) {
            IdMessage *message =
                &resolution->asked.items[(size_t)owner * resolution->count + index];
            Cursor cursor = {resolution->arena, message->received};
            TRY(value_decode(&cursor, &query->ids[i]));
            message->received = cursor.rest;
        }
    }
    return true;
}

/* Collective. Sends what is written in `sent`, and lists what arrives, by rank and in order. */
static bool exchange_messages(Arena *arena, IdMessages *sent, IdMessages *arrived) {
    int ranks = arena_context(arena)->ranks;
    Buffer *outgoing;
    Text *incoming;
    TRY(outgoing = buffers_open(arena, (size_t)ranks));
    VECTOR_EACH(message, sent) {
        TRY(buffer_add_sized(&outgoing[message->rank], buffer_text(&message->written)));
        buffer_release(&message->written);
    }
    TRY(cluster_exchange_buffers(arena, outgoing, &incoming));
    arrived->count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        for (Cursor cursor = {arena, incoming[rank]}; cursor.rest.length;) {
            IdMessage message = {rank, .written = {arena}};
            TRY(cursor_sized(&cursor, &message.received) && VECTOR_PUSH(arena, arrived, message));
        }
    }
    return true;
}

bool vertex_ids_resolve(const VertexIds *ids, Arena *arena, const IdQuery *queries, size_t count) {
    Context *context = arena_context(arena);
    Resolution resolution = {ids, arena, queries, count};
    uint32_t numbers = 1U << ids->snapshot->sharding.bits;
    TRY(ALLOCATE(arena, resolution.owners, numbers));
    for (uint32_t shard = 0; shard < numbers; shard++) {
        resolution.owners[shard] = shard_writer(context, shard);
    }
    for (size_t i = 0; i < (size_t)context->ranks * count; i++) {
        TRY(VECTOR_PUSH(arena, &resolution.asked,
                        (IdMessage){(int)(i / count), .written = {arena}}));
    }
    TRY(threads_run(context, count, ask, &resolution));
    return context->ranks == 1 ||
           (exchange_messages(arena, &resolution.asked, &resolution.answered) &&
            threads_run(context, resolution.answered.count, answer, &resolution) &&
            exchange_messages(arena, &resolution.answered, &resolution.asked) &&
            threads_run(context, count, take_answers, &resolution));
}
