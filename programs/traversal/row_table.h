/* A hash table of rows, keyed by the values of some of their lanes. It is for one thread at a time.
 * Everything here is local. */
#pragma once

#include "base/compare.h"
#include "compute/batch.h"

typedef struct RowTable {
    LaneSet keys;
    bool exact; /* An edge that was reached from its other end is a different key. */
    HashTable index;
    Batch rows; /* In the order first seen. Its arena is the table's own. */
    size_t capacity;
} RowTable;

/* Opens a table that stores `keys` and `lanes`. Closing `table->rows.arena` ends it. */
MUST_CHECK RowTable *row_table_open(Arena *parent, LaneSet keys, LaneSet lanes);

/* Whether the value can be compared and hashed by its sixteen bytes, apart from its variant. */
static inline bool value_is_word(Value value) {
    return (value.type >= VALUE_BOOL && value.type <= VALUE_LONG) ||
           (value_is_element(value) && !(value.variant & VARIANT_DETACHED));
}

static inline uint64_t word_hash(Value word) {
    return word.word + ((uint64_t)word.length << 40);
}

/* The hash of a row's keys, which is the same on all ranks. */
static inline uint64_t row_hash(const Batch *batch, size_t row, LaneSet keys) {
    uint64_t hash = 0;
    LANES_EACH(lane, keys) {
        Value value = batch_get(batch, (Lane)lane, row);
        value = value_is_element(value) ? value_reference(value) : value;
        hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U +
               (value_is_word(value) ? word_hash(value) : value_hash(value));
    }
    return hash;
}

/* The thread that a hash belongs to, where each thread has a table of its own. */
static inline size_t row_table_share(const Context *context, uint64_t hash) {
    return (size_t)((hash * 0xD1B54A32D192ED03U >> 32) * (uint64_t)context->threads >> 32);
}

/* The row with the same keys, or NOT_FOUND. */
uint32_t row_table_find(const RowTable *table, const Batch *batch, size_t row, uint64_t hash);

/* Finds the row with the same keys, or adds a copy of this one with a bulk of 0. */
MUST_CHECK bool row_table_intern_hashed(RowTable *table, const Batch *batch, size_t row,
                                        uint64_t hash, uint32_t *ordinal, bool *added);

/* Interns all rows of a batch, with a fast loop for a key that is one word. Returns their ordinals,
 * in the batch's arena. */
MUST_CHECK uint32_t *row_table_intern_all(RowTable *table, const Batch *batch);

MUST_CHECK static inline bool row_table_intern(RowTable *table, const Batch *batch, size_t row,
                                               uint32_t *ordinal, bool *added) {
    return row_table_intern_hashed(table, batch, row, row_hash(batch, row, table->keys), ordinal,
                                   added);
}
