/* An array of codes, each in as few bytes as the greatest needs. Everything here is local. */
#pragma once

#include "compute/vector/encoding.h"

/* A range of codes, with both ends inclusive. */
typedef struct CodeRange {
    Code least;
    Code most;
} CodeRange;

/* The code for a key is item `(key >> shift) - first`. Keys outside the array read as NO_CODE. */
typedef struct CodeColumn {
    void *items;
    uint32_t width; /* In bytes; 0 for one bit. */
    uint32_t shift;
    uint64_t first;
    uint64_t count;
    /* Optional zone map: the least and greatest code of each zone; see code_column_zone. */
    CodeRange *zones;
} CodeColumn;

/* Allocates `column->count` items that are NO_CODE, and wide enough for `most`. */
MUST_CHECK bool code_column_open(Arena *arena, CodeColumn *column, Code most);

/* Allocates `column->count` items of one bit each, all clear. `items` is then a bitmap. */
MUST_CHECK bool code_column_open_bits(Arena *arena, CodeColumn *column);

static inline uint64_t code_column_place(const CodeColumn *column, uint64_t key) {
    uint64_t place = (key >> column->shift) - column->first;
    return SMALLER(place, column->count);
}

ALWAYS_INLINE Code code_items_get(const void *items, uint32_t width, uint64_t place) {
    switch (width) {
    case 0:
        return ((const uint64_t *)items)[place / 64] >> (place % 64) & 1;
    case 1:
        return ((const uint8_t *)items)[place];
    case 2:
        return ((const uint16_t *)items)[place];
    case 4:
        return ((const uint32_t *)items)[place];
    default:
        return ((const uint64_t *)items)[place];
    }
}

static inline Code code_column_get(const CodeColumn *column, uint64_t key) {
    return code_items_get(column->items, column->width, code_column_place(column, key));
}

/* Sets an item of a column that is not of bits. */
static inline void code_column_set(const CodeColumn *column, uint64_t place, Code code) {
    switch (column->width) {
    case 1:
        ((uint8_t *)column->items)[place] = (uint8_t)code;
        break;
    case 2:
        ((uint16_t *)column->items)[place] = (uint16_t)code;
        break;
    case 4:
        ((uint32_t *)column->items)[place] = (uint32_t)code;
        break;
    default:
        ((uint64_t *)column->items)[place] = code;
    }
}

/* Reads the codes for many keys. */
void code_column_gather(const CodeColumn *column, const Code *keys, size_t count, Code *codes);

/* Reads `count` adjacent items from `place` on. All must lie within the column. */
void code_column_read(const CodeColumn *column, uint64_t place, size_t count, Code *codes);

/* Builds the zone map, unless the column has one. A zone is vector_rows() adjacent items. */
MUST_CHECK bool code_column_zone(Arena *arena, CodeColumn *column);

static inline bool code_ranges_meet(CodeRange a, CodeRange b) {
    return a.least <= b.most && b.least <= a.most;
}

/* Lists in `found` at most `room` places from `*place` up to `end` whose codes are in `range`, and
 * advances `*place`. Returns their number. The column needs a zone map: zones outside the range are
 * skipped, and the others are compared without widening their items. */
size_t code_column_find(const CodeColumn *column, size_t zone_size, CodeRange range,
                        uint64_t *place, uint64_t end, Code *found, size_t room);
