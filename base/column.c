#include "base/column.h"

#include "base/datetime.h"

enum {
    FEW_VALUES = 8,
    /* Rows for each value from which a list is used. A bitmap would take 64 bytes a value. */
    SPARSE_ROWS = 256,
};

size_t column_width_of(ValueType type) {
    static const uint8_t widths[VALUE_TYPES] = {
        [VALUE_BOOL] = 1, [VALUE_BYTE] = 1,  [VALUE_SHORT] = 2,  [VALUE_INT] = 4,
        [VALUE_LONG] = 8, [VALUE_FLOAT] = 4, [VALUE_DOUBLE] = 8, [VALUE_DATETIME] = 8,
    };
    return widths[type];
}

void column_clear(Column *column) {
    column->type = column->variant = column->width = 0;
    column->rows = column->count = 0;
    column->presence.count = column->listed.count = column->data.count = column->ends.count = 0;
}

void column_release(Column *column) {
    arena_release(column->presence.items);
    arena_release(column->listed.items);
    arena_release(column->data.items);
    arena_release(column->ends.items);
    *column = column_empty(column->data.arena);
}

size_t column_size(const Column *column) {
    return column->presence.count * sizeof(CountedWord) + column->data.count +
           (column->ends.count + column->listed.count) * sizeof(uint64_t);
}

Value column_plain_value(const Column *column, uint64_t place) {
    const void *data = column->data.items;
    switch (column->type) {
    case VALUE_BOOL:
    case VALUE_BYTE:
        return value_of_integer(column->type, ((const int8_t *)data)[place]);
    case VALUE_SHORT:
        return value_of_integer(VALUE_SHORT, ((const int16_t *)data)[place]);
    case VALUE_INT:
        return value_of_integer(VALUE_INT, ((const int32_t *)data)[place]);
    case VALUE_LONG:
        return value_of_long(((const int64_t *)data)[place]);
    case VALUE_FLOAT:
        return value_of_float(((const float *)data)[place]);
    case VALUE_DOUBLE:
        return value_of_double(((const double *)data)[place]);
    default: {
        Value value = column->type == VALUE_DATETIME
                          ? datetime_of_milliseconds(((const int64_t *)data)[place])
                          : value_of_text(column->type, column_bytes(column, place));
        value.variant = column->variant;
        return value;
    }
    }
}

uint64_t column_next(const Column *column, uint64_t row) {
    if (row >= column->rows || column_is_dense(column)) {
        return SMALLER(row, column->rows);
    }
    if (column_is_sparse(column)) {
        uint64_t place = column_place(column, row);
        return place < column->count ? column->listed.items[place] : column->rows;
    }
    size_t word = row / 64;
    uint64_t bits = column->presence.items[word].bits & UINT64_MAX << (row % 64);
    while (!bits && ++word < column->presence.count) {
        bits = column->presence.items[word].bits;
    }
    return bits ? word * 64 + (uint64_t)__builtin_ctzll(bits) : column->rows;
}

static bool suits_list(uint64_t count, uint64_t rows) {
    return count <= FEW_VALUES || count <= rows / SPARSE_ROWS;
}

/* Lists the rows of a column that is dense or has a bitmap. */
static bool list_rows(Column *column) {
    TRY(VECTOR_RESERVE(column->data.arena, &column->listed, column->count));
    COLUMN_EACH(row, column) {
        column->listed.items[column->listed.count++] = row;
    }
    column->presence.count = 0;
    return true;
}

/* Extends the presence bitmap to cover `rows`, or makes it for a dense or sparse column. */
static bool cover_rows(Column *column, uint64_t rows) {
    size_t words = bitmap_words(rows);
    size_t covered = column->presence.count;
    TRY(VECTOR_RESERVE(column->data.arena, &column->presence, words - covered));
    CountedWord *presence = column->presence.items;
    bool was_dense = column_is_dense(column);
    for (size_t word = covered; word < words; word++) {
        uint64_t before = SMALLER(word * 64, column->count);
        uint64_t filled = was_dense ? column->count - before : 0;
        presence[word] = (CountedWord){filled >= 64 ? UINT64_MAX : (UINT64_C(1) << filled) - 1,
                                       was_dense ? before : column->count};
    }
    column->presence.count = words;
    if (column->listed.count) {
        VECTOR_EACH(row, &column->listed) {
            counted_set(presence, *row);
        }
        counted_tally(presence, words);
        column->listed.count = 0;
    }
    return true;
}

/* A bitmap becomes a list only at half the density at which a list becomes a bitmap, so that the
 * changes cost no more than the values. */
bool column_pad(Column *column, uint64_t rows) {
    if (rows <= column->rows) {
        return true;
    }
    if (!column_is_sparse(column)) {
        TRY(suits_list(column->count, rows / 2) ? list_rows(column) : cover_rows(column, rows));
    }
    column->rows = rows;
    return true;
}

/* Counts `count` more rows, whose values have just been added. */
static bool add_present(Column *column, uint64_t count) {
    if (column_is_dense(column)) {
        column->rows = column->count += count;
        return true;
    }
    if (column_is_sparse(column)) {
        if (suits_list(column->count + count, column->rows + count)) {
            TRY(VECTOR_RESERVE(column->data.arena, &column->listed, count));
            for (uint64_t i = 0; i < count; i++) {
                column->listed.items[column->listed.count++] = column->rows++;
            }
            column->count += count;
            return true;
        }
        TRY(cover_rows(column, column->rows));
    }
    for (uint64_t i = 0; i < count; i++) {
        TRY(column->rows % 64 || cover_rows(column, column->rows + 1));
        column->presence.items[column->rows / 64].bits |= UINT64_C(1) << (column->rows % 64);
        column->rows++;
        column->count++;
    }
    return true;
}

static ValueType plain_type_of(Value value) {
    if (value.type == VALUE_DATETIME) {
        bool fits = value.integer > INT64_MIN / 1000 && value.integer < INT64_MAX / 1000;
        return fits && !value.offset && value.length % 1000000 == 0 ? VALUE_DATETIME
                                                                    : COLUMN_GENERAL;
    }
    return column_width_of(value.type) || value_has_text(value) ? value.type : COLUMN_GENERAL;
}

static bool end_value(Column *column) {
    return VECTOR_PUSH(column->data.arena, &column->ends, column->data.count);
}

static bool generalise(Column *column) {
    Column general = column_empty(column->data.arena);
    for (uint64_t place = 0; place < column->count; place++) {
        TRY(value_encode(&general.data, column_plain_value(column, place)) && end_value(&general));
    }
    arena_release(column->data.items);
    arena_release(column->ends.items);
    column->data = general.data;
    column->ends = general.ends;
    column->type = COLUMN_GENERAL;
    column->variant = column->width = 0;
    return true;
}

/* Gives a column without values this type. True if the column now has it. */
static bool adopt_type(Column *column, ValueType type, uint8_t variant) {
    if (column->count == 0) {
        column->type = (uint8_t)type;
        column->variant = type == COLUMN_GENERAL ? 0 : variant;
        column->width = (uint8_t)column_width_of(type);
    }
    return column->type == type && (type == COLUMN_GENERAL || column->variant == variant);
}

static bool add_plain_value(Column *column, Value value) {
    if (column->width == 0) {
        return buffer_add_text(&column->data, value_text(value)) && end_value(column);
    }
    if (value.type == VALUE_FLOAT) {
        return buffer_append(&column->data, &(float){(float)value.real}, sizeof(float));
    }
    /* The low bytes come first: the build refuses big-endian machines. */
    int64_t word = value.type == VALUE_DATETIME ? datetime_milliseconds(value) : value.integer;
    TRY(buffer_reserve(&column->data, sizeof word));
    memcpy(column->data.items + column->data.count, &word, sizeof word);
    column->data.count += column->width;
    return true;
}

bool column_append(Column *column, Value value) {
    if (value.type == VALUE_ABSENT) {
        return column_pad(column, column->rows + 1);
    }
    if (!adopt_type(column, plain_type_of(value), value.variant) &&
        column->type != COLUMN_GENERAL) {
        TRY(generalise(column));
    }
    if (column->type == COLUMN_GENERAL) {
        TRY(value_encode(&column->data, value) && end_value(column));
    } else {
        TRY(add_plain_value(column, value));
    }
    return add_present(column, 1);
}

void *column_add_plain(Column *column, ValueType type, size_t count) {
    adopt_type(column, type, column->variant);
    size_t size = count * column->width;
    if (!buffer_reserve(&column->data, LARGER(size, 1)) || !add_present(column, count)) {
        return NULL;
    }
    column->data.count += size;
    return column->data.items + column->data.count - size;
}

/* Adds a row for each of `count` values of `from`, beginning at `place`. */
static bool append_places(Column *column, const Column *from, uint64_t place, uint64_t count) {
    if (!adopt_type(column, from->type, from->variant)) {
        TRY(column->type == COLUMN_GENERAL || generalise(column));
        if (from->type != COLUMN_GENERAL) {
            for (uint64_t i = 0; i < count; i++) {
                TRY(column_append(column, column_plain_value(from, place + i)));
            }
            return true;
        }
    }
    if (from->width) {
        TRY(buffer_append(&column->data, from->data.items + place * from->width,
                          count * from->width));
        return add_present(column, count);
    }

    uint64_t start = place ? from->ends.items[place - 1] : 0;
    TRY(VECTOR_RESERVE(column->data.arena, &column->ends, count));
    uint64_t *restrict ends = column->ends.items + column->ends.count;
    for (uint64_t i = 0, shift = column->data.count - start; i < count; i++) {
        ends[i] = from->ends.items[place + i] + shift;
    }
    column->ends.count += count;
    TRY(buffer_append(&column->data, from->data.items + start,
                      from->ends.items[place + count - 1] - start));
    return add_present(column, count);
}

ALWAYS_INLINE void gather_fixed(char *to, const Column *from, const uint32_t *rows, size_t count,
                                size_t width) {
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * width, from->data.items + (size_t)rows[i] * width, width);
    }
}

static bool all_below(const uint32_t *rows, size_t count, uint64_t limit) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = LARGER(largest, rows[i]);
    }
    return largest < limit;
}

/* The rows may be far apart, so their ends are prefetched, and later their bytes. A short value is
 * copied as a block of fixed size, which takes no call and no branch on its length. */
static bool gather_bytes(Column *column, const Column *from, const uint32_t *rows, size_t count) {
    enum {
        LOOK_AHEAD = 8,
        BLOCK = 32
    };
    TRY(VECTOR_RESERVE(column->data.arena, &column->ends, count));
    const Column source = *from;
    const char *limit = source.data.items + source.ends.items[source.count - 1];
    uint64_t *ends = column->ends.items + column->ends.count;
    Buffer data = column->data;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * LOOK_AHEAD < count) {
            __builtin_prefetch(source.ends.items + rows[i + 2 * LOOK_AHEAD]);
            __builtin_prefetch(column_bytes(&source, rows[i + LOOK_AHEAD]).data);
        }
        Text bytes = column_bytes(&source, rows[i]);
        if (data.capacity - data.count < bytes.length + BLOCK) {
            column->data.count = data.count;
            TRY(buffer_reserve(&column->data, bytes.length + BLOCK));
            data = column->data;
        }
        if (bytes.length <= BLOCK && limit - bytes.data >= BLOCK) {
            memcpy(data.items + data.count, bytes.data, BLOCK);
        } else if (bytes.length) {
            memcpy(data.items + data.count, bytes.data, bytes.length);
        }
        ends[i] = data.count += bytes.length;
    }
    column->data.count = data.count;
    column->ends.count += count;
    return add_present(column, count);
}

bool column_gather(Column *column, const Column *from, const uint32_t *rows, size_t count) {
    if (count && column_is_dense(from) && all_below(rows, count, from->rows) &&
        adopt_type(column, from->type, from->variant)) {
        if (!from->width) {
            return gather_bytes(column, from, rows, count);
        }
        char *to;
        TRY(to = column_add_plain(column, from->type, count));
        if (from->width == 8) {
            gather_fixed(to, from, rows, count, 8);
        } else if (from->width == 4) {
            gather_fixed(to, from, rows, count, 4);
        } else {
            gather_fixed(to, from, rows, count, from->width);
        }
        return true;
    }

    uint64_t first = column->rows;
    for (size_t i = 0; i < count; i++) {
        if (column_has(from, rows[i])) {
            TRY(column_pad(column, first + i));
            TRY(append_places(column, from, column_place(from, rows[i]), 1));
        }
    }
    return column_pad(column, first + count);
}

static bool place_values(Column *column, const Column *from, uint64_t first, uint64_t *positions,
                         uint32_t *places, size_t count) {
    TRY(sort_keys(column->data.arena, positions, places, count));
    uint64_t start = column->rows;
    for (size_t i = 0; i < count; i++) {
        TRY(column_pad(column, start + positions[i]) &&
            append_places(column, from, first + places[i], 1));
    }
    return true;
}

bool column_scatter(Column *column, const Column *from, uint64_t begin, uint64_t end,
                    const uint32_t *positions, size_t count) {
    enum {
        ON_STACK = 512 /* Smaller arrays could not be released before their arena closes. */
    };
    uint64_t first = column_place(from, begin);
    size_t values = column_place(from, end) - first;
    uint64_t few_keys[ON_STACK];
    uint32_t few_places[ON_STACK];
    uint64_t *keys = few_keys;
    uint32_t *places = few_places;
    TRY(values <= ON_STACK || (ALLOCATE(column->data.arena, keys, values) &&
                               ALLOCATE(column->data.arena, places, values)));

    size_t kept = 0;
    for (uint64_t i = 0, row = begin; i < values; i++, row++) {
        row = column_is_sparse(from) ? from->listed.items[first + i] : column_next(from, row);
        keys[kept] = positions[row - begin];
        places[kept] = (uint32_t)i;
        kept += keys[kept] < count;
    }
    uint64_t rows = column->rows + count;
    TRY(place_values(column, from, first, keys, places, kept) && column_pad(column, rows));
    if (values > ON_STACK) {
        arena_release(keys);
        arena_release(places);
    }
    return true;
}

bool column_extend(Column *column, const Column *from, uint64_t begin, uint64_t end) {
    uint64_t first = column->rows;
    uint64_t last = SMALLER(end, from->rows);
    uint64_t place = column_place(from, begin);
    if (column_is_sparse(from)) {
        for (; place < from->count && from->listed.items[place] < last; place++) {
            TRY(column_pad(column, first + from->listed.items[place] - begin));
            TRY(append_places(column, from, place, 1));
        }
        return column_pad(column, first + end - begin);
    }
    for (uint64_t row = begin, after = column_place(from, last); place < after;) {
        row = column_next(from, row);
        uint64_t run = column_is_dense(from) ? last : row;
        while (run < last && column_has(from, run)) {
            run++;
        }
        TRY(column_pad(column, first + row - begin));
        TRY(append_places(column, from, place, run - row));
        place += run - row;
        row = run;
    }
    return column_pad(column, first + end - begin);
}

bool column_types(const Column *column, Arena *scratch, uint32_t *types) {
    *types = column->count && column->type != COLUMN_GENERAL ? 1U << column->type : 0;
    for (uint64_t place = 0; column->type == COLUMN_GENERAL && place < column->count; place++) {
        Value value;
        TRY(value_decode(&(Cursor){scratch, column_bytes(column, place)}, &value));
        *types |= value_type_bits(value);
    }
    return true;
}
