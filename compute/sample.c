#include "compute/sample.h"

#include "base/sort.h"

/* Sorts the owned vertices by hash, and keeps those among the `size` least of all ranks, which it
 * finds by bisection. */
static bool keep_least(Engine *engine, uint64_t size, uint64_t seed, Indexes *vertices) {
    Projection *projection = engine->projection;
    uint64_t *hashes;
    TRY(projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}) &&
        ALLOCATE(engine->arena, hashes, projection->owned));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        Value id = id_normal(projection_id(projection, vertex));
        hashes[vertex] = hash_combine(hash_mix(seed), id_key(id));
    }
    TRY(sort_keys(engine->arena, hashes, vertices->items, projection->owned));

    uint64_t low = 0;
    for (uint64_t high = UINT64_MAX; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        Reducer count = {REDUCE_SUM,
                         .word = sorted_count_through(hashes, projection->owned, middle)};
        TRY(engine_reduce(engine, &count, 1));
        low = count.word < size ? middle + 1 : low;
        high = count.word < size ? high : middle;
    }
    vertices->count = sorted_count_through(hashes, projection->owned, low);
    arena_release(hashes);
    return true;
}

bool sample_draw(Engine *engine, uint64_t size, uint64_t seed, VertexSample *sample) {
    const Projection *projection = engine->projection;
    Indexes *vertices = &sample->vertices;
    *vertices = (Indexes){sort_identity(engine->arena, projection->owned), projection->owned,
                          projection->owned};
    TRY(vertices->items);
    TRY(size >= projection->totals[KIND_VERTEX] || keep_least(engine, size, seed, vertices));
    return cluster_prefix(engine->context, vertices->count, &sample->before, &sample->total);
}
