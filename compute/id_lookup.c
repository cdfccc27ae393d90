#include "compute/id_lookup.h"

static Buffer *box_of(Buffer *boxes, Value id) {
    uint64_t ranks = (uint64_t)arena_context(boxes->arena)->ranks;
    return &boxes[hash_mix(id_key(id_normal(id))) % ranks];
}

static bool collect_sought(Arena *arena, const Values *ids, IdMap *sought) {
    int ranks = arena_context(arena)->ranks;
    Buffer *boxes;
    Text *incoming;
    TRY(boxes = buffers_open(arena, (size_t)ranks));
    VECTOR_EACH(id, ids) {
        TRY(value_encode(box_of(boxes, *id), *id));
    }
    TRY(cluster_exchange_buffers(arena, boxes, &incoming));
    for (int rank = 0; rank < ranks; rank++) {
        for (Cursor cursor = {arena, incoming[rank]}; cursor.rest.length;) {
            Value id;
            uint32_t ordinal;
            TRY(value_decode(&cursor, &id) && id_map_intern(sought, id, &ordinal));
        }
    }
    return true;
}

/* Each rank learns which of its vertices are sought, by their places in the order of ids. */
static bool match_vertices(Arena *arena, const Projection *projection, const IdMap *sought,
                           Text **matches) {
    int ranks = arena_context(arena)->ranks;
    Buffer *boxes;
    Buffer *replies;
    Text *incoming;
    TRY((boxes = buffers_open(arena, (size_t)ranks)) &&
        (replies = buffers_open(arena, (size_t)ranks)));
    for (uint32_t place = 0; place < projection->owned; place++) {
        Value id = projection_id(projection, projection->by_id[place]);
        Buffer *box = box_of(boxes, id);
        TRY(value_encode(box, id) && buffer_append(box, &place, sizeof place));
    }
    TRY(cluster_exchange_buffers(arena, boxes, &incoming));
    for (int rank = 0; rank < ranks; rank++) {
        for (Cursor cursor = {arena, incoming[rank]}; cursor.rest.length;) {
            Value id;
            uint32_t place;
            TRY(value_decode(&cursor, &id) && cursor_read(&cursor, &place, sizeof place));
            TRY(id_map_find(sought, id) == NOT_FOUND ||
                buffer_append(&replies[rank], &place, sizeof place));
        }
    }
    return cluster_exchange_buffers(arena, replies, matches);
}

bool id_lookup(Engine *engine, const Values *ids, IdLookup *lookup) {
    Projection *projection = engine->projection;
    Arena *scratch;
    uint64_t *is_found;
    TRY((scratch = arena_child(engine->arena)) &&
        ALLOCATE_ZEROED(scratch, is_found, bitmap_words(projection->owned)) &&
        projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}));
    IdMap sought = {{scratch}};
    Text *matches;
    TRY(collect_sought(scratch, ids, &sought) &&
        match_vertices(scratch, projection, &sought, &matches));

    for (int rank = 0; rank < engine->context->ranks; rank++) {
        for (size_t i = 0; i < matches[rank].length / sizeof(uint32_t); i++) {
            bitmap_set(is_found, ((const uint32_t *)matches[rank].data)[i]);
        }
    }
    *lookup = (IdLookup){0};
    for (uint32_t place = 0; place < projection->owned; place++) {
        TRY(!bitmap_has(is_found, place) ||
            VECTOR_PUSH(engine->arena, &lookup->vertices, projection->by_id[place]));
    }
    Reducer totals[] = {{REDUCE_SUM, .word = sought.ids.count},
                        {REDUCE_SUM, .word = lookup->vertices.count}};
    arena_close(scratch);
    TRY(engine_reduce(engine, totals, LENGTH(totals)));
    lookup->sought = totals[0].word;
    lookup->found = totals[1].word;
    return true;
}
