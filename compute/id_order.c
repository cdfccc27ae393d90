/* Numbers vertices by a sample sort of their keys. Only each key's position is sent back to its
 * owner. */
#include "compute/id_order.h"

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

/* Joins the words that came from each rank, and says where each rank's begin. */
static bool join_words(Arena *arena, const Text *incoming, uint64_t **words, uint64_t **starts) {
    size_t ranks = (size_t)arena_context(arena)->ranks;
    Buffer joined = {arena};
    TRY(buffer_reserve(&joined, sizeof **words) && ALLOCATE_ZEROED(arena, *starts, ranks + 1));
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(buffer_add_text(&joined, incoming[rank]));
        (*starts)[rank + 1] = joined.count / sizeof **words;
    }
    *words = (uint64_t *)joined.items;
    return true;
}

/* Cuts this rank's ascending keys into a stretch for each rank, at splitters that all share. */
static bool split_keys(Arena *arena, const Words *keys, uint64_t total, uint64_t *cuts) {
    size_t ranks = (size_t)arena_context(arena)->ranks;
    Buffer sample = {arena};
    for (size_t i = 0; i < keys->count; i += total / (ranks * ranks * SAMPLES_PER_RANK) + 1) {
        TRY(buffer_append(&sample, &keys->items[i], sizeof *keys->items));
    }
    Text *all;
    uint64_t *samples;
    uint64_t *starts;
    TRY(cluster_gather_all(arena, buffer_text(&sample), &all) &&
        join_words(arena, all, &samples, &starts) &&
        sort_keys(arena, samples, NULL, starts[ranks]));
    for (size_t rank = 1; keys->count && rank < ranks; rank++) {
        uint64_t splitter = samples[starts[ranks] * rank / ranks];
        cuts[rank] = sorted_count_through(keys->items, keys->count, splitter);
    }
    cuts[ranks] = keys->count;
    return true;
}

static bool number_keys(Arena *arena, const Words *keys, IdOrder *order) {
    Context *context = arena_context(arena);
    size_t ranks = (size_t)context->ranks;
    uint64_t before;
    uint64_t *cuts;
    Text *outgoing;
    TRY(ALLOCATE_ZEROED(arena, cuts, ranks + 1) && ALLOCATE(arena, outgoing, ranks));
    TRY(cluster_prefix(context, keys->count, &before, &order->total) &&
        split_keys(arena, keys, order->total, cuts));
    for (size_t rank = 0; rank < ranks; rank++) {
        outgoing[rank] = (Text){(const char *)(keys->items + cuts[rank]),
                                (cuts[rank + 1] - cuts[rank]) * sizeof *keys->items};
    }

    Text *incoming;
    uint64_t *words;
    uint64_t *starts;
    uint32_t *arrivals;
    TRY(cluster_exchange(arena, outgoing, &incoming) &&
        join_words(arena, incoming, &words, &starts));
    size_t count = starts[ranks];
    TRY((arrivals = sort_identity(arena, count)) && sort_keys(arena, words, arrivals, count) &&
        cluster_prefix(context, count, &before, &order->total));
    for (size_t i = 0; i < count; i++) {
        words[arrivals[i]] = before + i;
    }
    return cluster_transfer(context, sizeof *words, words, starts, order->positions, cuts);
}

bool id_order_number_members(Engine *engine, const int64_t *keys, const uint64_t *members,
                             IdOrder *order) {
    Arena *scratch;
    *order = (IdOrder){0};
    TRY((scratch = arena_child(engine->arena)) && list_members(engine, members, &order->vertices));
    Words sorted = {.count = order->vertices.count};
    TRY(ALLOCATE(engine->arena, order->positions, sorted.count) &&
        ALLOCATE(scratch, sorted.items, sorted.count));
    for (size_t i = 0; i < sorted.count; i++) {
        sorted.items[i] = sort_key_of_integer(keys[order->vertices.items[i]]);
    }
    TRY(number_keys(scratch, &sorted, order));
    arena_close(scratch);
    return true;
}

bool id_order_number(Engine *engine, const int64_t *keys, const Indexes *chosen, IdOrder *order) {
    uint64_t *members = NULL;
    TRY(!chosen ||
        ALLOCATE_ZEROED(engine->arena, members, bitmap_words(engine->projection->owned)));
    for (size_t i = 0; chosen && i < chosen->count; i++) {
        bitmap_set(members, chosen->items[i]);
    }
    TRY(id_order_number_members(engine, keys, members, order));
    arena_release(members);
    return true;
}
