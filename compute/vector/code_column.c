#include "compute/vector/code_column.h"

#include "base/bitmap.h"
#include "compute/vector/records.h"
#include <limits.h>

/* An extra item at the end stays NO_CODE, and is read for all keys outside the column. */
bool code_column_open(Arena *arena, CodeColumn *column, Code most) {
    column->width = most <= UINT8_MAX ? 1 : most <= UINT16_MAX ? 2 : most <= UINT32_MAX ? 4 : 8;
    return (column->items = arena_zeroed(arena, column->count + 1, column->width));
}

bool code_column_open_bits(Arena *arena, CodeColumn *column) {
    column->width = 0;
    return (column->items = arena_zeroed(arena, bitmap_words(column->count + 1), sizeof(uint64_t)));
}

ALWAYS_INLINE void gather(const CodeColumn column, uint32_t width, const Code *restrict keys,
                          size_t count, Code *restrict codes) {
    for (size_t i = 0; i < count; i++) {
        codes[i] = code_items_get(column.items, width, code_column_place(&column, keys[i]));
    }
}

VECTORISED void code_column_gather(const CodeColumn *column, const Code *keys, size_t count,
                                   Code *codes) {
    switch (column->width) {
    case 0:
        gather(*column, 0, keys, count, codes);
        break;
    case 1:
        gather(*column, 1, keys, count, codes);
        break;
    case 2:
        gather(*column, 2, keys, count, codes);
        break;
    case 4:
        gather(*column, 4, keys, count, codes);
        break;
    default:
        gather(*column, 8, keys, count, codes);
    }
}

ALWAYS_INLINE void widen(const void *restrict items, uint32_t width, uint64_t place, size_t count,
                         Code *restrict codes) {
    for (size_t i = 0; i < count; i++) {
        codes[i] = code_items_get(items, width, place + i);
    }
}

VECTORISED void code_column_read(const CodeColumn *column, uint64_t place, size_t count,
                                 Code *codes) {
    switch (column->width) {
    case 0:
        widen(column->items, 0, place, count, codes);
        break;
    case 1:
        widen(column->items, 1, place, count, codes);
        break;
    case 2:
        widen(column->items, 2, place, count, codes);
        break;
    case 4:
        widen(column->items, 4, place, count, codes);
        break;
    default:
        widen(column->items, 8, place, count, codes);
    }
}

bool code_column_zone(Arena *arena, CodeColumn *column) {
    size_t size = vector_rows(arena_context(arena));
    Code codes[MOST_VECTOR_ROWS];
    if (column->zones) {
        return true;
    }
    TRY(ALLOCATE(arena, column->zones, column->count / size + 1));
    for (uint64_t first = 0; first < column->count; first += size) {
        CodeRange range = {UINT64_MAX, 0};
        size_t count = SMALLER(size, column->count - first);
        code_column_read(column, first, count, codes);
        for (size_t i = 0; i < count; i++) {
            range = (CodeRange){SMALLER(range.least, codes[i]), LARGER(range.most, codes[i])};
        }
        column->zones[first / size] = range;
    }
    return true;
}

/* The arithmetic is in the items' own type, so that many are compared at once. */
#define FLAG_ITEMS(type)                                                                         \
    for (size_t i = 0; i < count; i++) {                                                         \
        flags[i] = (type)(((const type *)column->items)[place + i] - (type)least) <= (type)span; \
    }

VECTORISED static void flag_items(const CodeColumn *column, uint64_t place, size_t count,
                                  Code least, Code span, uint8_t *restrict flags) {
    switch (column->width) {
    case 1:
        FLAG_ITEMS(uint8_t) break;
    case 2:
        FLAG_ITEMS(uint16_t) break;
    case 4:
        FLAG_ITEMS(uint32_t) break;
    default:
        FLAG_ITEMS(uint64_t)
    }
}

size_t code_column_find(const CodeColumn *column, size_t zone_size, CodeRange range,
                        uint64_t *place, uint64_t end, Code *found, size_t room) {
    uint64_t flags[MOST_VECTOR_ROWS / sizeof(uint64_t)];
    size_t count = 0;
    while (*place < end && count < room) {
        uint64_t first = *place;
        CodeRange zone = column->zones[first / zone_size];
        *place = SMALLER(end, (first / zone_size + 1) * zone_size);
        if (!code_ranges_meet(zone, range)) {
            continue;
        }

        Code least = LARGER(zone.least, range.least);
        size_t words = divide_up(*place - first, sizeof *flags);
        flags[words - 1] = 0;
        flag_items(column, first, *place - first, least, SMALLER(zone.most, range.most) - least,
                   (uint8_t *)flags);
        for (size_t i = 0; i < words; i++) {
            for (uint64_t word = flags[i]; word; word &= word - 1) {
                found[count++] = first + i * sizeof word + (size_t)__builtin_ctzll(word) / CHAR_BIT;
                if (count == room) {
                    *place = found[count - 1] + 1;
                    return count;
                }
            }
        }
    }
    return count;
}
