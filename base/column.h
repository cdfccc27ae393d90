/* A value, or none, for each of a number of rows, in flat arrays that can be saved and mapped.
 *
 * Only the values that are present take room. While they are all of one scalar type the column is
 * plain: an array of that type, or bytes and their ends for text. The first value of another type,
 * or a collection, turns it into a general column of encoded values. Columns grow at the end only,
 * and rows past the end read as absent. Begin with `Column column = column_empty(arena)`.
 * Everything here is local; many threads may read a column that none is changing. */
#pragma once

#include "base/bitmap.h"
#include "base/sort.h"
#include "base/value.h"

#define COLUMN_GENERAL VALUE_MULTI

typedef struct Column {
    uint8_t type; /* The type of all values, COLUMN_GENERAL, or VALUE_ABSENT if there are none. */
    uint8_t variant; /* Of all its values. A plain datetime is milliseconds in UTC. */
    uint8_t width;   /* Bytes of one value in `data`; 0 if they vary, and `ends` has their ends. */
    uint64_t rows;
    uint64_t count;               /* Of rows that have a value. */
    VECTOR(CountedWord) presence; /* A bit for each row, unless the column is dense or sparse. */
    Buffer data;
    Words ends;
    Words listed; /* The rows that have a value, if it is sparse. */
} Column;

static inline Column column_empty(Arena *arena) {
    return (Column){.data = {arena}};
}

/* Makes the column empty, and keeps its memory for reuse. */
void column_clear(Column *column);

/* Frees its memory now, and leaves it empty. */
void column_release(Column *column);

/* Bytes in use. */
size_t column_size(const Column *column);

static inline bool column_is_dense(const Column *column) {
    return column->count == column->rows;
}

/* Whether so few rows have a value that they are listed. A look-up is then logarithmic. */
static inline bool column_is_sparse(const Column *column) {
    return !column_is_dense(column) && column->presence.count == 0;
}

/* The place of a row's value among the values: how many earlier rows have one. */
static inline uint64_t column_place(const Column *column, uint64_t row) {
    if (row >= column->rows) {
        return column->count;
    }
    if (column_is_dense(column) || row == 0) {
        return row;
    }
    return column->presence.count
               ? counted_place(column->presence.items, row)
               : sorted_count_through(column->listed.items, column->count, row - 1);
}

/* The first row from `row` on that has a value, or the number of rows if there is none. */
uint64_t column_next(const Column *column, uint64_t row);

/* Loops with `row` at each row that has a value. */
#define COLUMN_EACH(row, column)                                      \
    for (uint64_t row = column_next(column, 0); row < (column)->rows; \
         row = column_next(column, row + 1))

static inline bool column_has(const Column *column, uint64_t row) {
    return row < column->rows && (column_is_dense(column) ||
                                  (column->presence.count ? counted_has(column->presence.items, row)
                                                          : column_next(column, row) == row));
}

/* The bytes of the value at a place (see column_place), in a column whose width is 0. */
static inline Text column_bytes(const Column *column, uint64_t place) {
    uint64_t start = place ? column->ends.items[place - 1] : 0;
    return (Text){column->data.items + start, column->ends.items[place] - start};
}

/* The value at a place of a plain column. Text points into the column. */
Value column_plain_value(const Column *column, uint64_t place);

/* The value of a row, which may be absent. Text points into the column; the items of a collection
 * are allocated in `arena`. */
MUST_CHECK static inline bool column_get(const Column *column, uint64_t row, Arena *arena,
                                         Value *value) {
    if (!column_has(column, row)) {
        *value = ABSENT_VALUE;
        return true;
    }
    uint64_t place = column_place(column, row);
    if (column->type == VALUE_LONG) {
        *value = value_of_long(((const int64_t *)column->data.items)[place]);
        return true;
    }
    if (column->type != COLUMN_GENERAL) {
        *value = column_plain_value(column, place);
        return true;
    }
    return value_decode(&(Cursor){arena, column_bytes(column, place)}, value);
}

/* Whether the column has a value of the fixed-width `type` in each of its first `rows` rows. */
static inline bool column_is_filled(const Column *column, ValueType type, uint64_t rows) {
    return column->type == type && column_is_dense(column) && column->rows >= rows;
}

/* Whether the column has a long in each of its first `rows` rows. */
static inline bool column_has_words(const Column *column, uint64_t rows) {
    return column_is_filled(column, VALUE_LONG, rows);
}

/* The array of longs if column_has_words holds, and otherwise NULL. */
static inline uint64_t *column_words(const Column *column, uint64_t rows) {
    return column_has_words(column, rows) ? (uint64_t *)column->data.items : NULL;
}

/* Adds rows without a value until there are `rows`. */
MUST_CHECK bool column_pad(Column *column, uint64_t rows);

/* Adds a row with a copy of `value`, which may be absent. */
MUST_CHECK bool column_append(Column *column, Value value);

/* Sets a row at or past the end. */
MUST_CHECK static inline bool column_put(Column *column, uint64_t row, Value value) {
    if (value.type == VALUE_LONG && column->type == VALUE_LONG && column->count == row &&
        column->data.capacity - column->data.count >= sizeof value.word) {
        ((uint64_t *)column->data.items)[row] = value.word;
        column->data.count += sizeof value.word;
        column->rows = column->count = row + 1;
        return true;
    }
    return value.type == VALUE_ABSENT || (column_pad(column, row) && column_append(column, value));
}

/* Adds `count` rows to a column that is empty or plain of the fixed-width `type`, and returns
 * their array for the caller to fill. */
MUST_CHECK void *column_add_plain(Column *column, ValueType type, size_t count);

/* Adds the given rows of `from`, in that order. */
MUST_CHECK bool column_gather(Column *column, const Column *from, const uint32_t *rows,
                              size_t count);

/* Adds `count` rows. Row `begin + i` of `from`, up to `end`, becomes the `positions[i]`th of them,
 * unless that is `count` or more. The cost follows the values, and not the rows. */
MUST_CHECK bool column_scatter(Column *column, const Column *from, uint64_t begin, uint64_t end,
                               const uint32_t *positions, size_t count);

/* Adds the rows of `from` from `begin` up to `end`. */
MUST_CHECK bool column_extend(Column *column, const Column *from, uint64_t begin, uint64_t end);

/* The width of a plain column of `type`; 0 for text and for general columns. */
size_t column_width_of(ValueType type);

/* The value_type_bits of all its values together. */
MUST_CHECK bool column_types(const Column *column, Arena *scratch, uint32_t *types);

/* A column that only reads an array of values. One of text also needs its `ends`. */
static inline Column column_view(ValueType type, const void *values, size_t count) {
    return (Column){(uint8_t)type, .width = (uint8_t)column_width_of(type), count, count,
                    .data.items = (char *)values};
}
