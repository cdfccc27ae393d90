/* The one hash table: it numbers distinct keys 0, 1, 2… in the order in which it first sees them.
 * Whatever belongs to a key lies in the caller's own arrays, under that ordinal. */
#pragma once

#include "base/vector.h"

#define NOT_FOUND UINT32_MAX

/* A bijection that spreads every bit over the whole word: the finalizer of SplitMix64. */
static inline uint64_t hash_mix(uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t word) {
    return hash_mix(hash * 0x9E3779B97F4A7C15U + word + 1);
}

/* XXH3. It is part of the store's format, as are hash_mix and hash_combine. */
uint64_t hash_text(Text text);

typedef struct __attribute__((packed)) HashSlot {
    uint64_t key;
    uint32_t after; /* The ordinal plus one; 0 in an empty slot. */
} HashSlot;

/* Keys are 64-bit words. Begin with `HashTable table = {arena}`. */
typedef struct HashTable {
    Arena *arena;
    HashSlot *slots;
    size_t capacity; /* A power of two, at least twice the count. */
    int shift;
    uint32_t count;
} HashTable;

MUST_CHECK bool hash_table_reserve(HashTable *table, size_t count);

/* Frees the slots now, and leaves the table empty. */
void hash_table_release(HashTable *table);

static inline size_t hash_table_home(const HashTable *table, uint64_t key) {
    return ((key ^ (key >> 29)) * 0xD6E8FEB86659FD93U) >> table->shift;
}

/* For keys that are hashes of something longer: is the thing numbered `ordinal` the one sought? */
typedef bool HashMatch(const void *sought, uint32_t ordinal);

ALWAYS_INLINE HashSlot *hash_table_probe(const HashTable *table, uint64_t key, HashMatch *match,
                                         const void *sought) {
    for (size_t at = hash_table_home(table, key);; at = (at + 1) & (table->capacity - 1)) {
        HashSlot *slot = &table->slots[at];
        if (!slot->after || (slot->key == key && (!match || match(sought, slot->after - 1)))) {
            return slot;
        }
    }
}

ALWAYS_INLINE uint32_t hash_table_find_by(const HashTable *table, uint64_t key, HashMatch *match,
                                          const void *sought) {
    return table->count ? hash_table_probe(table, key, match, sought)->after - 1 : NOT_FOUND;
}

/* Finds or adds a key. It was new if its ordinal is the count that the table had before. */
MUST_CHECK ALWAYS_INLINE bool hash_table_intern_by(HashTable *table, uint64_t key, HashMatch *match,
                                                   const void *sought, uint32_t *ordinal) {
    if ((size_t)table->count * 2 >= table->capacity) {
        TRY(hash_table_reserve(table, (size_t)table->count + 1));
    }
    HashSlot *slot = hash_table_probe(table, key, match, sought);
    if (!slot->after) {
        *slot = (HashSlot){key, ++table->count};
    }
    *ordinal = slot->after - 1;
    return true;
}

static inline uint32_t hash_table_find(const HashTable *table, uint64_t key) {
    return hash_table_find_by(table, key, NULL, NULL);
}

MUST_CHECK static inline bool hash_table_intern(HashTable *table, uint64_t key, uint32_t *ordinal) {
    return hash_table_intern_by(table, key, NULL, NULL, ordinal);
}

/* A hash table whose keys are texts, which it copies and ends with a zero byte. Begin with
 * `Dictionary dictionary = {{arena}}`. */
typedef struct Dictionary {
    HashTable table;
    VECTOR(Text) keys;
} Dictionary;

uint32_t dictionary_find(const Dictionary *dictionary, Text key);
MUST_CHECK bool dictionary_intern(Dictionary *dictionary, Text key, uint32_t *ordinal);
