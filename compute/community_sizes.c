/* Each rank counts its own vertices by label, and the rank of a label's hash adds the counts up. */
#include "compute/community_sizes.h"

#include "compute/sorted_dictionary.h"

enum {
    /* In a hash table. With several ranks there are a second table and messages. */
    BYTES_PER_LABEL = 48
};

typedef struct LabelCount {
    uint64_t key;
    uint64_t count;
} LabelCount;

typedef struct LabelCounts {
    HashTable ordinals;
    VECTOR(LabelCount) each;
} LabelCounts;

static bool add_count(LabelCounts *counts, LabelCount more, uint32_t *ordinal) {
    TRY(hash_table_intern(&counts->ordinals, more.key, ordinal));
    TRY(*ordinal < counts->each.count ||
        VECTOR_PUSH(counts->ordinals.arena, &counts->each, (LabelCount){more.key}));
    counts->each.items[*ordinal].count += more.count;
    return true;
}

/* Replaces each count that has arrived by the total of its label. */
static bool total_arrivals(Arena *arena, const Text *incoming) {
    LabelCounts totals = {{arena}};
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
            LabelCount *arrived = (LabelCount *)incoming[rank].data;
            for (size_t i = 0; i < incoming[rank].length / sizeof *arrived; i++) {
                uint32_t ordinal;
                TRY(add_count(&totals, (LabelCount){arrived[i].key, pass ? 0 : arrived[i].count},
                              &ordinal));
                arrived[i].count = totals.each.items[ordinal].count;
            }
        }
    }
    return true;
}

static bool add_other_ranks(Arena *arena, LabelCounts *counts) {
    size_t ranks = (size_t)arena_context(arena)->ranks;
    Buffer *boxes;
    Text *incoming;
    Text *replies;
    TRY(boxes = buffers_open(arena, ranks));
    VECTOR_EACH(each, &counts->each) {
        TRY(buffer_append(&boxes[hash_mix(each->key) % ranks], each, sizeof *each));
    }
    TRY(cluster_exchange_buffers(arena, boxes, &incoming) && total_arrivals(arena, incoming) &&
        cluster_exchange(arena, incoming, &replies));
    VECTOR_EACH(each, &counts->each) {
        Text *reply = &replies[hash_mix(each->key) % ranks];
        *each = *(const LabelCount *)reply->data;
        *reply = text_from(*reply, sizeof *each);
    }
    return true;
}

bool community_sizes(Engine *engine, const Column *labels, const uint64_t *members,
                     int64_t *sizes) {
    Arena *scratch;
    TRY(scratch = arena_child(engine->arena));
    Engine brief = engine_of(scratch, engine->projection);
    const SortedDictionary *keys;
    TRY(keys = sorted_dictionary_of_values(&brief, labels));

    LabelCounts counts = {{scratch}};
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        uint32_t ordinal = NOT_FOUND;
        bool counted = keys->of[vertex] != NO_KEY && (!members || bitmap_has(members, vertex));
        TRY(!counted || add_count(&counts, (LabelCount){(uint64_t)keys->of[vertex], 1}, &ordinal));
        sizes[vertex] = ordinal;
    }
    hash_table_release(&counts.ordinals);
    TRY(engine->context->ranks == 1 || add_other_ranks(scratch, &counts));
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        size_t ordinal = (size_t)sizes[vertex];
        sizes[vertex] = ordinal < counts.each.count ? (int64_t)counts.each.items[ordinal].count : 0;
    }
    arena_close(scratch);
    return true;
}

void estimate_community_sizes(MemoryEstimate *estimate) {
    estimate_words(estimate);
    uint64_t held = estimate->held;
    estimate_keys(estimate);
    estimate_pieces(estimate,
                    estimate->sizes.owned * BYTES_PER_LABEL * (estimate->sizes.mirrors ? 2 : 1));
    estimate_release(estimate, estimate->held - held);
}
