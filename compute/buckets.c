#include "compute/buckets.h"

#include "base/threads.h"

#include <float.h>

enum {
    /* A thread keeps its own entries while it has at most so many times what it asks for. */
    OWN_MULTIPLE = 4
};

bool buckets_open(Engine *engine, double width, Buckets *buckets) {
    *buckets = (Buckets){engine, 1 / LARGER(width, DBL_MIN)};
    return ALLOCATE_ZEROED(engine->arena, buckets->heaps, (size_t)engine->context->threads);
}

static void mark_occupied(void *data) {
    const Buckets *buckets = data;
    for (int thread = 0; thread < buckets->engine->context->threads; thread++) {
        RadixHeap *heap = &buckets->heaps[thread];
        memset(heap->occupied, 0, sizeof heap->occupied);
        for (int place = 0; place < DIGITS; place++) {
            for (int digit = 0; digit < 1 << DIGIT_BITS; digit++) {
                heap->occupied[place] |= (uint64_t)(heap->lists[place][digit].count > 0) << digit;
            }
        }
    }
}

bool buckets_keep(Buckets *buckets, Checkpoint *checkpoint) {
    for (int place = 0; place < DIGITS; place++) {
        for (int digit = 0; digit < 1 << DIGIT_BITS; digit++) {
            TRY(checkpoint_keep_vectors(checkpoint, &buckets->heaps->lists[place][digit],
                                        sizeof(BucketEntry), sizeof(RadixHeap)));
        }
    }
    checkpoint->after_restore = mark_occupied;
    checkpoint->hook_data = buckets;
    return CHECKPOINT_KEEP(checkpoint, &buckets->current, 1);
}

/* Marks as empty, and returns, the list at `place` that has the current bucket's digit. */
static BucketEntries *vacate(const Buckets *buckets, size_t thread, int place) {
    RadixHeap *heap = &buckets->heaps[thread];
    size_t digit = buckets->current >> (place * DIGIT_BITS) & ((1U << DIGIT_BITS) - 1);
    heap->occupied[place] &= ~(UINT64_C(1) << digit);
    return &heap->lists[place][digit];
}

bool buckets_take(Buckets *buckets) {
    BucketEntries *taken = &buckets->taken;
    taken->count = 0;
    for (int thread = 0; thread < buckets->engine->context->threads; thread++) {
        BucketEntries *list = vacate(buckets, (size_t)thread, 0);
        if (list->count) {
            TRY(VECTOR_RESERVE(buckets->engine->arena, taken, list->count));
            memcpy(taken->items + taken->count, list->items, list->count * sizeof(BucketEntry));
            taken->count += list->count;
            list->count = 0;
        }
    }
    return true;
}

size_t buckets_take_own(Buckets *buckets, int thread, BucketEntry *entries, size_t most) {
    BucketEntries *list = &buckets->heaps[thread].lists[0][buckets->current % (1U << DIGIT_BITS)];
    if (list->count == 0 || list->count > most * OWN_MULTIPLE) {
        return 0;
    }
    size_t count = SMALLER(list->count, most);
    list->count -= count;
    memcpy(entries, list->items + list->count, count * sizeof *entries);
    if (list->count == 0) {
        vacate(buckets, (size_t)thread, 0);
    }
    return count;
}

/* A lower bound on the buckets of the heap's entries, or UINT64_MAX if it has none. */
static uint64_t first_bucket(const RadixHeap *heap, uint64_t current) {
    for (int place = 0; place < DIGITS; place++) {
        if (heap->occupied[place]) {
            int shift = place * DIGIT_BITS;
            uint64_t above = current >> shift >> DIGIT_BITS << DIGIT_BITS;
            return (above | (uint64_t)__builtin_ctzll(heap->occupied[place])) << shift;
        }
    }
    return UINT64_MAX;
}

typedef struct Redistribution {
    Buckets *buckets;
    int place;
} Redistribution;

static bool redistribute_heap(void *job, size_t heap, int thread) {
    (void)thread;
    const Redistribution *redistribution = job;
    BucketEntries *list = vacate(redistribution->buckets, heap, redistribution->place);
    VECTOR_EACH(entry, list) {
        TRY(buckets_add(redistribution->buckets, (int)heap, *entry));
    }
    list->count = 0;
    return true;
}

bool buckets_advance(Buckets *buckets, bool *empty) {
    Context *context = buckets->engine->context;
    Reducer first = reducer_empty(REDUCE_MIN);
    for (int thread = 0; thread < context->threads; thread++) {
        uint64_t bucket = first_bucket(&buckets->heaps[thread], buckets->current);
        first.word = SMALLER(first.word, bucket);
    }
    TRY(engine_end_superstep(buckets->engine, &first, 1));
    *empty = first.word == UINT64_MAX;

    Redistribution redistribution = {buckets, (bit_width((first.word ^ buckets->current) | 1) - 1) /
                                                  DIGIT_BITS};
    buckets->current = first.word;
    return *empty || redistribution.place == 0 ||
           threads_run(context, (size_t)context->threads, redistribute_heap, &redistribution);
}
