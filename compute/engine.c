#include "compute/engine.h"

#include "base/threads.h"

enum {
    STRETCHES_PER_BATCH = 16
};

typedef struct Visiting {
    Visitor *visitor;
    void *program;
    Reducer *reducers;
    size_t count;
    Reducer *partial; /* By range, so that real sums do not depend on which thread took which. */
    size_t stride;
} Visiting;

static bool visit_range(void *job, size_t begin, size_t end, int thread) {
    const Visiting *visiting = job;
    Reducer own[MOST_REDUCERS];
    for (size_t i = 0; i < visiting->count; i++) {
        own[i] = reducer_empty(visiting->reducers[i].kind);
    }
    TRY(visiting->visitor(visiting->program, (Visit){begin, end, thread, own}));
    for (size_t i = 0; i < visiting->count; i++) {
        visiting->partial[begin / visiting->stride * visiting->count + i] = own[i];
    }
    return true;
}

static bool visit_all(Engine *engine, size_t count, size_t stride, Visitor *visitor, void *program,
                      Reducer *reducers, size_t reducer_count) {
    size_t partials = divide_up(count, stride) * reducer_count;
    TRY(buffer_reserve(&engine->staging, partials * sizeof(Reducer)));
    Visiting visiting = {
        visitor, program, reducers, reducer_count, (Reducer *)engine->staging.items, stride};
    TRY(threads_run_ranges(engine->context, count, stride, visit_range, &visiting));
    if (reducer_count == 0) {
        return true;
    }

    Reducer own[MOST_REDUCERS];
    for (size_t i = 0; i < reducer_count; i++) {
        own[i] = reducer_empty(reducers[i].kind);
    }
    for (size_t i = 0; i < partials; i++) {
        reducer_fold(&own[i % reducer_count], visiting.partial[i]);
    }
    TRY(cluster_reduce(engine->context, own, reducer_count));
    for (size_t i = 0; i < reducer_count; i++) {
        reducer_fold(&reducers[i], own[i]);
    }
    return true;
}

bool engine_visit(Engine *engine, size_t count, Visitor *visitor, void *program, Reducer *reducers,
                  size_t reducer_count) {
    return visit_all(engine, count, engine->context->chunk_sizes.batch_rows, visitor, program,
                     reducers, reducer_count);
}

bool engine_visit_rows(Engine *engine, size_t count, Visitor *visitor, void *program,
                       Reducer *reducers, size_t reducer_count) {
    size_t stride = divide_up(engine->context->chunk_sizes.batch_rows, STRETCHES_PER_BATCH);
    return visit_all(engine, count, stride, visitor, program, reducers, reducer_count);
}

bool engine_visit_each(Engine *engine, size_t count, Visitor *visitor, void *program,
                       Reducer *reducers, size_t reducer_count) {
    return visit_all(engine, count, 1, visitor, program, reducers, reducer_count);
}

PaddedIndexes *engine_open_lists(const Engine *engine) {
    return arena_zeroed(engine->arena, (size_t)engine->context->threads, sizeof(PaddedIndexes));
}

bool engine_take_lists(const Engine *engine, PaddedIndexes *lists, Indexes *all) {
    for (int thread = 0; thread < engine->context->threads; thread++) {
        Indexes *list = &lists[thread].list;
        if (list->count) {
            TRY(VECTOR_RESERVE(engine->arena, all, list->count));
            memcpy(all->items + all->count, list->items, list->count * sizeof *list->items);
            all->count += list->count;
            list->count = 0;
        }
    }
    return true;
}

bool engine_update_mirrors(Engine *engine, void *values, size_t width) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    TRY(buffer_reserve(&engine->staging, mirrors_shared_count(mirrors) * width));
    return mirrors_update(engine->context, mirrors, values, width, engine->staging.items);
}

/* The bits of the vertices that one peer mirrors, packed in the order of its mirrors. */
typedef struct Packing {
    const uint64_t *bitmap;
    const VertexIndex *shared;
    size_t count;
    uint64_t *words;
} Packing;

VECTORISED static bool pack_bits(void *job, Visit visit) {
    const Packing packing = *(const Packing *)job;
    for (size_t word = visit.begin; word < visit.end; word++) {
        uint64_t bits = 0;
        for (size_t i = SMALLER(packing.count, word * 64 + 64); i-- > word * 64;) {
            bits = bits << 1 | bitmap_has(packing.bitmap, packing.shared[i]);
        }
        packing.words[word] = bits;
    }
    return true;
}

static void unpack_bits(uint64_t *bitmap, uint64_t first, Text packed) {
    const uint64_t *words = (const uint64_t *)packed.data;
    for (size_t i = 0; i < packed.length / sizeof *words; i++) {
        uint64_t spilled = words[i] >> 1 >> (63 - first % 64);
        bitmap[first / 64 + i] |= words[i] << (first % 64);
        if (spilled) {
            bitmap[first / 64 + i + 1] |= spilled;
        }
    }
}

bool engine_update_mirror_bits(Engine *engine, uint64_t *bitmap) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    Arena *scratch;
    Text *outgoing;
    Text *incoming;
    TRY((scratch = arena_child(engine->arena)) &&
        ALLOCATE(scratch, outgoing, (size_t)mirrors->ranks));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        Packing packing = {bitmap, mirrors->shared + mirrors->shared_starts[peer],
                           mirrors->shared_starts[peer + 1] - mirrors->shared_starts[peer]};
        size_t words = bitmap_words(packing.count);
        TRY(ALLOCATE(scratch, packing.words, words) &&
            engine_visit_rows(engine, words, pack_bits, &packing, NULL, 0));
        outgoing[peer] = (Text){(const char *)packing.words, words * sizeof *packing.words};
    }
    TRY(cluster_exchange(scratch, outgoing, &incoming));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        unpack_bits(bitmap, mirrors->starts[peer], incoming[peer]);
    }
    arena_close(scratch);
    return true;
}

/* Copies the bits from `first` up to `end` to the start of `words`. */
static void slice_bits(const uint64_t *bitmap, uint64_t first, uint64_t end, uint64_t *words) {
    for (uint64_t bit = first; bit < end; bit += 64) {
        uint64_t count = SMALLER(64, end - bit);
        uint64_t spilled = bit % 64 + count > 64 ? bitmap[bit / 64 + 1] << (64 - bit % 64) : 0;
        *words++ = (bitmap[bit / 64] >> bit % 64 | spilled) & UINT64_MAX >> (64 - count);
    }
}

VECTORISED static void scatter_bits(uint64_t *bitmap, const VertexIndex *shared, Text packed) {
    const uint64_t *words = (const uint64_t *)packed.data;
    for (size_t i = 0; i < packed.length / sizeof *words; i++) {
        for (uint64_t bits = words[i]; bits; bits &= bits - 1) {
            bitmap_set(bitmap, shared[i * 64 + (size_t)__builtin_ctzll(bits)]);
        }
    }
}

bool engine_collect_mirror_bits(Engine *engine, uint64_t *bitmap) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    Arena *scratch;
    Text *outgoing;
    Text *incoming;
    TRY((scratch = arena_child(engine->arena)) &&
        ALLOCATE(scratch, outgoing, (size_t)mirrors->ranks));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        size_t count = bitmap_words(mirrors->starts[peer + 1] - mirrors->starts[peer]);
        uint64_t *words;
        TRY(ALLOCATE(scratch, words, count));
        slice_bits(bitmap, mirrors->starts[peer], mirrors->starts[peer + 1], words);
        outgoing[peer] = (Text){(const char *)words, count * sizeof *words};
    }
    TRY(cluster_exchange(scratch, outgoing, &incoming));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        scatter_bits(bitmap, mirrors->shared + mirrors->shared_starts[peer], incoming[peer]);
    }
    arena_close(scratch);
    return true;
}

bool engine_add_mirrors(Engine *engine, uint64_t *counts) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    TRY(buffer_reserve(&engine->staging, mirrors_shared_count(mirrors) * sizeof *counts));
    uint64_t *collected = (uint64_t *)engine->staging.items;
    TRY(mirrors_collect(engine->context, mirrors, counts, sizeof *counts, collected));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        counts[mirrors->shared[i]] += collected[i];
    }
    return true;
}

bool engine_end_superstep(Engine *engine, Reducer *reducers, size_t count) {
    engine->context->meter.supersteps++;
    return cluster_reduce(engine->context, reducers, count);
}
