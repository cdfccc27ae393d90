#include "compute/vector/code_column.h"

#include "base/bitmap.h"

/* One more item stays NO_CODE, and stands for all keys outside the column. */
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
