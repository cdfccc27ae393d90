/* Numbers vertices by a sample sort of their ids. Only each id's position is sent back to its
 * owner. */
#include "compute/id_order.h"

#include "base/packing.h"
#include "base/sort.h"
#include "compute/sorted_dictionary.h"

enum {
    SAMPLES_PER_RANK = 16
};

const int64_t *id_order_keys(Engine *engine) {
    const Projection *projection = engine->projection;
    const SortedDictionary *own = sorted_dictionary_of_ids(engine, KEYS_BY_ID);
    int64_t *keys;
    if (!own || !ALLOCATE(engine->arena, keys, mirrors_locals(&projection->mirrors))) {
        return NULL;
    }
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        keys[vertex] = own->of[vertex];
    }
    return engine_update_mirrors(engine, keys, sizeof *keys) ? keys : NULL;
}

static bool list_members(Engine *engine, const uint64_t *members, Indexes *vertices) {
    const Projection *projection = engine->projection;
    size_t count = members ? 0 : projection->owned;
    for (size_t word = 0; members && word < bitmap_words(projection->owned); word++) {
        count += (size_t)__builtin_popcountll(members[word]);
    }

    TRY(ALLOCATE(engine->arena, vertices->items, count + 1));
    for (size_t i = 0; i < projection->owned; i++) {
        vertices->items[vertices->count] = projection->by_id[i];
        vertices->count += !members || bitmap_has(members, projection->by_id[i]);
    }
    return true;
}

/* Puts the rows of a dense column of ids in order. It may change the column. */
static bool sort_ids(Arena *arena, const Column *ids, uint32_t **order) {
    if (column_has_words(ids, ids->rows)) {
        uint64_t *words = column_words(ids, ids->rows);
        for (size_t row = 0; row < ids->rows; row++) {
            words[row] = sort_key_of_integer((int64_t)words[row]);
        }
        return (*order = sort_identity(arena, ids->rows)) &&
               sort_keys(arena, words, *order, ids->rows);
    }

    Value *values;
    TRY(ALLOCATE(arena, values, ids->rows));
    for (size_t row = 0; row < ids->rows; row++) {
        TRY(column_get(ids, row, arena, &values[row]));
    }
    TRY(*order = id_sort(arena, values, ids->rows));
    arena_release(values);
    return true;
}

/* Gives every rank the same sample of all ranks' ids, and its order. */
static bool sample_ids(const Projection *projection, Arena *arena, const IdOrder *order,
                       Values *sample, uint32_t **sorted) {
    size_t ranks = (size_t)arena_context(arena)->ranks;
    Buffer own = {arena};
    for (size_t i = 0; i < order->vertices.count;
         i += order->total / (ranks * ranks * SAMPLES_PER_RANK) + 1) {
        TRY(value_encode(&own, projection_id(projection, order->vertices.items[i])));
    }

    Text *all;
    TRY(cluster_gather_all(arena, buffer_text(&own), &all));
    for (size_t rank = 0; rank < ranks; rank++) {
        for (Cursor cursor = {arena, all[rank]}; cursor.rest.length;) {
            Value id;
            TRY(value_decode(&cursor, &id) && VECTOR_PUSH(arena, sample, id));
        }
    }
    return (*sorted = id_sort(arena, sample->items, sample->count));
}

/* Cuts this rank's vertices into a stretch for each rank, at splitters that all share. */
static bool split_vertices(const Projection *projection, Arena *arena, const IdOrder *order,
                           uint64_t *cuts) {
    size_t ranks = (size_t)arena_context(arena)->ranks;
    Values sample = {0};
    uint32_t *sorted;
    TRY(sample_ids(projection, arena, order, &sample, &sorted));

    for (size_t rank = 1; sample.items && rank < ranks; rank++) {
        Value splitter = sample.items[sorted[sample.count * rank / ranks]];
        size_t low = cuts[rank - 1];
        for (size_t high = order->vertices.count; low < high;) {
            size_t middle = low + (high - low) / 2;
            bool is_before =
                id_compare(projection_id(projection, order->vertices.items[middle]), splitter) < 0;
            low = is_before ? middle + 1 : low;
            high = is_before ? high : middle;
        }
        cuts[rank] = low;
    }
    cuts[ranks] = order->vertices.count;
    return true;
}

/* Sends the ids of each stretch to its rank. `starts` says where those from each rank begin. */
static bool exchange_ids(const Projection *projection, const IdOrder *order, const uint64_t *cuts,
                         Column *received, uint64_t *starts) {
    Arena *scratch;
    Buffer *outgoing;
    size_t ranks = (size_t)projection->mirrors.ranks;
    TRY((scratch = arena_child(received->data.arena)) && (outgoing = buffers_open(scratch, ranks)));

    const Column *ids = projection_column(projection, KIND_VERTEX, FACET_ID, "");
    Column stretch = column_empty(scratch);
    for (size_t rank = 0; rank < ranks; rank++) {
        size_t count = cuts[rank + 1] - cuts[rank];
        column_clear(&stretch);
        TRY(count == 0 ||
            (column_gather(&stretch, ids, order->vertices.items + cuts[rank], count) &&
             column_pack(&outgoing[rank], &stretch)));
    }
    column_release(&stretch);

    Text *incoming;
    TRY(cluster_exchange_buffers(scratch, outgoing, &incoming));
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(incoming[rank].length == 0 ||
            column_unpack(&(Cursor){scratch, incoming[rank]}, received));
        starts[rank + 1] = received->rows;
    }
    arena_close(scratch);
    return true;
}

static bool find_positions(const Projection *projection, Arena *arena, IdOrder *order) {
    Context *context = arena_context(arena);
    size_t ranks = (size_t)context->ranks;
    uint64_t before;
    uint64_t *cuts;
    uint64_t *starts;
    Column received = column_empty(arena);
    TRY(ALLOCATE_ZEROED(arena, cuts, ranks + 1) && ALLOCATE_ZEROED(arena, starts, ranks + 1));
    TRY(cluster_prefix(context, order->vertices.count, &before, &order->total) &&
        split_vertices(projection, arena, order, cuts) &&
        exchange_ids(projection, order, cuts, &received, starts));

    size_t count = received.rows;
    uint32_t *arrivals;
    uint64_t *positions;
    TRY(sort_ids(arena, &received, &arrivals));
    column_release(&received);
    TRY(ALLOCATE(arena, positions, count) &&
        cluster_prefix(context, count, &before, &order->total));
    for (size_t i = 0; i < count; i++) {
        positions[arrivals[i]] = before + i;
    }
    return cluster_transfer(context, sizeof *positions, positions, starts, order->positions, cuts);
}

bool id_order_number_members(Engine *engine, const uint64_t *members, IdOrder *order) {
    Arena *scratch;
    *order = (IdOrder){0};
    TRY(projection_load(engine->projection, KIND_VERTEX, &(Wanted){.ids = true}) &&
        list_members(engine, members, &order->vertices));
    TRY(ALLOCATE(engine->arena, order->positions, order->vertices.count) &&
        (scratch = arena_child(engine->arena)) &&
        find_positions(engine->projection, scratch, order));
    arena_close(scratch);
    return true;
}

bool id_order_number(Engine *engine, const Indexes *chosen, IdOrder *order) {
    uint64_t *members = NULL;
    TRY(!chosen ||
        ALLOCATE_ZEROED(engine->arena, members, bitmap_words(engine->projection->owned)));
    for (size_t i = 0; chosen && i < chosen->count; i++) {
        bitmap_set(members, chosen->items[i]);
    }
    TRY(id_order_number_members(engine, members, order));
    arena_release(members);
    return true;
}
