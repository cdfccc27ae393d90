#include "programs/traversal/row_table.h"

enum {
    FIRST_CAPACITY = 16
};

RowTable *row_table_open(Arena *parent, LaneSet keys, LaneSet lanes) {
    Arena *arena = arena_child(parent);
    RowTable *table;
    if (!arena || !ALLOCATE_ZEROED(arena, table, 1)) {
        return NULL;
    }
    table->keys = keys;
    table->index.arena = table->rows.arena = arena;
    table->rows.filled = keys | lanes;
    return table;
}

typedef struct Sought {
    const RowTable *table;
    const Batch *batch;
    size_t row;
} Sought;

static inline bool matches(const void *closure, uint32_t ordinal) {
    const Sought *sought = closure;
    LANES_EACH(lane, sought->table->keys) {
        Value kept = sought->table->rows.lanes[lane][ordinal];
        Value value = batch_get(sought->batch, (Lane)lane, sought->row);
        TRY(kept.type == value.type && (!sought->table->exact || kept.variant == value.variant));
        TRY(value_is_word(kept) && value_is_word(value)
                ? kept.word == value.word && kept.length == value.length
                : value_same(kept, value));
    }
    return true;
}

uint32_t row_table_find(const RowTable *table, const Batch *batch, size_t row, uint64_t hash) {
    return hash_table_find_by(&table->index, hash, matches, &(Sought){table, batch, row});
}

static bool grow(RowTable *table) {
    Batch *rows = &table->rows;
    table->capacity = LARGER(2 * table->capacity, FIRST_CAPACITY);
    TRY(rows->bulks = arena_resize(rows->arena, rows->bulks, table->capacity, sizeof *rows->bulks));
    LANES_EACH(lane, rows->filled) {
        TRY(rows->lanes[lane] =
                arena_resize(rows->arena, rows->lanes[lane], table->capacity, sizeof(Value)));
    }
    return true;
}

bool row_table_intern_hashed(RowTable *table, const Batch *batch, size_t row, uint64_t hash,
                             uint32_t *ordinal, bool *added) {
    Batch *rows = &table->rows;
    TRY(hash_table_intern_by(&table->index, hash, matches, &(Sought){table, batch, row}, ordinal));
    *added = *ordinal == rows->count;
    if (!*added) {
        return true;
    }
    TRY(rows->count < table->capacity || grow(table));
    rows->bulks[rows->count++] = 0;
    LANES_EACH(lane, rows->filled) {
        Value *value = &rows->lanes[lane][*ordinal];
        *value = batch_get(batch, (Lane)lane, row);
        TRY(value_is_word(*value) || value_keep(rows->arena, value));
    }
    return true;
}

/* The row that has exactly these bytes in its one key lane, or NOT_FOUND. */
ALWAYS_INLINE uint32_t find_word(const RowTable *table, Lane lane, const Value *word) {
    uint32_t ordinal = hash_table_find(&table->index, word_hash(*word));
    if (ordinal == NOT_FOUND) {
        return NOT_FOUND;
    }
    const Value *kept = &table->rows.lanes[lane][ordinal];
    bool same = memcmp(kept, word, offsetof(Value, word)) == 0 && kept->word == word->word;
    return same ? ordinal : NOT_FOUND;
}

static bool intern_all(RowTable *table, const Batch *batch, uint32_t *ordinals) {
    Lane lane = table->keys ? __builtin_ctzll(table->keys) : 0;
    const Value *keys =
        table->keys == (batch->filled & LANE(lane)) && table->keys ? batch->lanes[lane] : NULL;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        ordinals[row] = keys && value_is_word(keys[row]) ? find_word(table, lane, &keys[row])
                        : row && !table->keys            ? 0
                                                         : NOT_FOUND;
        bool added;
        TRY(ordinals[row] != NOT_FOUND ||
            row_table_intern(table, batch, row, &ordinals[row], &added));
    }
    return true;
}

uint32_t *row_table_intern_all(RowTable *table, const Batch *batch) {
    uint32_t *ordinals;
    return ALLOCATE(batch->arena, ordinals, batch->count) && intern_all(table, batch, ordinals)
               ? ordinals
               : NULL;
}
