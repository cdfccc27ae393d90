#include "loader/dense_ids.h"

#include "base/cluster.h"

enum {
    /* Counted per edge of an average shard, so that the bitmap takes less memory than loading a
     * shard would. */
    MOST_IDS_PER_EDGE = 256,
    IDS_PER_BLOCK = 256,
};

/* Among the ids that differ only in their low bits, each shard has one. If the number of shards is
 * no power of two, a shard may have a second: see `has_seconds`, and shard_of_integer. */
struct DenseIdMap {
    Commit *commit;
    Sharding sharding;
    bool has_seconds;
    size_t words;        /* Of a shard. */
    CountedWord *places; /* By shard, a bit for each of its ids in their order. */
};

static inline uint64_t bit_in_shard(const DenseIdMap *ids, uint64_t id) {
    bool is_second = uuid_shard(ids->sharding, id) >= ids->sharding.shards;
    return id >> ids->sharding.bits << ids->has_seconds | is_second;
}

static uint64_t id_of_bit(const DenseIdMap *ids, uint32_t shard, uint64_t bit) {
    Sharding sharding = ids->sharding;
    uint64_t high = bit >> ids->has_seconds;
    uint32_t hashed = shard_of_hash(sharding, hash_mix(high));
    uint32_t low = shard - hashed + (shard < hashed ? sharding.shards : 0);
    return high << sharding.bits | (low + (bit & ids->has_seconds) * sharding.shards);
}

bool dense_ids_suit(Sharding sharding, uint64_t greatest, uint64_t edges) {
    return greatest < edges * MOST_IDS_PER_EDGE / sharding.shards;
}

DenseIdMap *dense_ids_open(Arena *arena, Commit *commit, uint64_t greatest) {
    Sharding sharding = commit->base->sharding;
    bool has_seconds = sharding.shards < 1U << sharding.bits;
    size_t words = bitmap_words(((greatest >> sharding.bits) + 1) << has_seconds);
    DenseIdMap *ids;
    if (!ALLOCATE(arena, ids, 1)) {
        return NULL;
    }
    *ids = (DenseIdMap){commit, sharding, has_seconds, words};
    return ALLOCATE_ZEROED(arena, ids->places, words * sharding.shards) ? ids : NULL;
}

/* Finds the shard of each id, and its bit in the bitmap of all shards. */
VECTORISED static void locate(const DenseIdMap ids, const uint64_t *ends, size_t count,
                              uint64_t *restrict bits, uint32_t *restrict shards) {
    for (size_t i = 0; i < count; i++) {
        shards[i] = shard_of_integer(ids.sharding, ends[i]);
        bits[i] = shards[i] * ids.words * 64 + bit_in_shard(&ids, ends[i]);
    }
}

void dense_ids_note(DenseIdMap *ids, const Rows *edges) {
    uint64_t bits[IDS_PER_BLOCK];
    uint32_t shards[IDS_PER_BLOCK];
    for (Facet end = FACET_SOURCE; end <= FACET_TARGET; end++) {
        const uint64_t *ends = rows_words(edges, end);
        for (size_t row = 0; row < edges->count; row += IDS_PER_BLOCK) {
            size_t count = SMALLER(IDS_PER_BLOCK, edges->count - row);
            locate(*ids, ends + row, count, bits, shards);
            for (size_t i = 0; i < count; i++) {
                bitmap_claim(&ids->places[bits[i] / 64].bits, bits[i] % 64);
            }
        }
    }
}

void dense_ids_note_bitmap(DenseIdMap *ids, const Words *bitmap) {
    for (size_t word = 0; word < bitmap->count; word++) {
        for (uint64_t bits = bitmap->items[word]; bits; bits &= bits - 1) {
            uint64_t id = word * 64 + (uint64_t)__builtin_ctzll(bits);
            uint64_t bit =
                shard_of_integer(ids->sharding, id) * ids->words * 64 + bit_in_shard(ids, id);
            bitmap_claim(&ids->places[bit / 64].bits, bit % 64);
        }
    }
}

bool dense_ids_settle(DenseIdMap *ids) {
    size_t words = ids->words * ids->sharding.shards;
    TRY(cluster_reduce_words(arena_context(ids->commit->arena), REDUCE_OR, &ids->places->bits,
                             words * sizeof(CountedWord) / sizeof(uint64_t)));
    for (uint32_t shard = 0; shard < ids->sharding.shards; shard++) {
        CountedWord *places = ids->places + shard * ids->words;
        counted_tally(places, ids->words);
        for (size_t word = 0; word < ids->words; word++) {
            places[word].before += commit_next_place(ids->commit, KIND_VERTEX, shard);
        }
    }
    return true;
}

bool dense_ids_create(const DenseIdMap *ids, uint32_t shard, const char *label, LoadReport *report,
                      Arena *scratch) {
    const CountedWord *places = ids->places + shard * ids->words;
    const CountedWord last = places[ids->words - 1];
    Rows created = rows_empty(scratch);
    uint64_t *next;
    created.count = last.before + (size_t)__builtin_popcountll(last.bits) - places->before;
    if (created.count == 0) {
        return true;
    }
    TRY(next = rows_new_words(&created, FACET_ID));
    for (size_t word = 0; word < ids->words; word++) {
        for (uint64_t bits = places[word].bits; bits; bits &= bits - 1) {
            *next++ = id_of_bit(ids, shard, word * 64 + (uint64_t)__builtin_ctzll(bits));
        }
    }
    return commit_add(ids->commit, KIND_VERTEX, shard, label, &created) &&
           load_report_count(report, KIND_VERTEX, label, OUTCOME_CREATED, (int64_t)created.count);
}

void dense_ids_resolve(const DenseIdMap *ids, Rows *edges) {
    uint64_t bits[IDS_PER_BLOCK];
    uint32_t shards[IDS_PER_BLOCK];
    for (Facet end = FACET_SOURCE; end <= FACET_TARGET; end++) {
        uint64_t *ends = rows_words(edges, end);
        for (size_t row = 0; row < edges->count; row += IDS_PER_BLOCK) {
            size_t count = SMALLER(IDS_PER_BLOCK, edges->count - row);
            locate(*ids, ends + row, count, bits, shards);
            for (size_t i = 0; i < count; i++) {
                ends[row + i] =
                    uuid_of(ids->sharding, shards[i], counted_place(ids->places, bits[i]));
            }
        }
    }
}
