/* The common types are taken a column at a time, and the others value by value. */
#include "loader/arrow/read_column.h"

#include "base/datetime.h"

typedef struct ArrowArray Array;

bool arrow_rows_complain(ArrowRows *rows, size_t row, Text column, const char *what) {
    Arena *arena = rows->decoder.arena;
    TRY(what && (rows->problems || ALLOCATE_ZEROED(arena, rows->problems, rows->count)));
    return rows->problems[row] ||
           (rows->problems[row] =
                arena_format(arena, "the column \"%.*s\" %s", TEXT_ARGUMENTS(column), what));
}

static bool read_each(ArrowRows *rows, const ArrowField *field, const Array *array,
                      Column *column) {
    *column = column_empty(rows->decoder.arena);
    for (size_t row = 0; row < rows->count; row++) {
        Value value;
        rows->decoder.problem = NULL;
        TRY(arrow_value(&rows->decoder, field, array, rows->begin + (int64_t)row, &value));
        TRY(rows->decoder.problem
                ? arrow_rows_complain(rows, row, field->name, rows->decoder.problem)
                : value.type == VALUE_NULL || column_put(column, row, value));
    }
    return column_pad(column, rows->count);
}

/* The next four functions are fast paths. Each gives the column a value for every row, null or not,
 * or leaves it empty if the values do not allow that. */

static void view_numbers(const ArrowRows *rows, const ArrowField *field, const Array *array,
                         Column *column) {
    const char *values =
        (const char *)array->buffers[1] + (size_t)(array->offset + rows->begin) * field->width;
    if (field->type != VALUE_BOOL && field->width == column_width_of(field->type) &&
        (uintptr_t)values % field->width == 0) {
        *column = column_view(field->type, values, rows->count);
    }
}

static bool scale_times(const ArrowRows *rows, const ArrowField *field, const Array *array,
                        Column *column) {
    enum {
        DAY_MILLISECONDS = 86400000
    };
    int64_t *milliseconds;
    TRY(ALLOCATE(rows->decoder.arena, milliseconds, rows->count));
    bool are_exact = !field->zone;
    for (size_t row = 0; are_exact && row < rows->count; row++) {
        int64_t units = arrow_integer(array, 1, field->width, true, rows->begin + (int64_t)row);
        if (field->scale > 1000) {
            milliseconds[row] = field->scale == 1000000 ? units / 1000 : units / 1000000;
            are_exact = milliseconds[row] * (field->scale / 1000) == units;
        } else {
            are_exact = units > -DATETIME_MOST_SECONDS && units < DATETIME_MOST_SECONDS;
            milliseconds[row] =
                are_exact ? units * (field->scale ? 1000 / field->scale : DAY_MILLISECONDS) : 0;
        }
    }
    if (are_exact) {
        *column = column_view(VALUE_DATETIME, milliseconds, rows->count);
        column->variant = field->variant;
    }
    return true;
}

static bool view_texts(const ArrowRows *rows, const ArrowField *field, const Array *array,
                       Column *column) {
    uint64_t *ends;
    TRY(ALLOCATE(rows->decoder.arena, ends, rows->count));
    int64_t start = arrow_integer(array, 1, field->width, true, rows->begin);
    for (size_t row = 0; row < rows->count; row++) {
        ends[row] =
            (uint64_t)(arrow_integer(array, 1, field->width, true, rows->begin + (int64_t)row + 1) -
                       start);
    }
    size_t length = ends[rows->count - 1];
    Text all = {length ? (const char *)array->buffers[2] + start : "", length};
    bool is_valid = length <= VALUE_LONGEST / 2 && text_valid_length(all) == length;
    for (size_t row = 0; is_valid && row < rows->count && ends[row] < length; row++) {
        is_valid = !utf8_continues(all.data[ends[row]]);
    }
    if (is_valid) {
        *column = column_view(VALUE_STRING, all.data, rows->count);
        column->ends.items = ends;
    }
    return true;
}

/* A dictionary that is longer than the slice is left to the slow path, since decoding all of it
 * would cost more. */
static bool expand_dictionary(const ArrowRows *rows, const ArrowField *field, const Array *array,
                              Column *column) {
    ArrowRows entries = {{rows->decoder.arena}, 0, (size_t)array->dictionary->length};
    if (!entries.count || entries.count > rows->count) {
        return true;
    }
    Column dictionary;
    uint32_t *indexes;
    TRY(arrow_column(&entries, field->children, array->dictionary, &dictionary) &&
        ALLOCATE(rows->decoder.arena, indexes, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        int64_t at = rows->begin + (int64_t)row;
        bool is_null = arrow_may_have_nulls(array) && !arrow_bit(array, 0, at);
        uint64_t index =
            is_null ? 0 : (uint64_t)arrow_integer(array, 1, field->width, field->is_signed, at);
        if (index >= entries.count) {
            return true;
        }
        indexes[row] = (uint32_t)index;
    }
    return !column_is_dense(&dictionary) ||
           column_gather(column, &dictionary, indexes, rows->count);
}

static bool drop_nulls(const ArrowRows *rows, const Array *array, Column *column) {
    Arena *arena = rows->decoder.arena;
    size_t words = bitmap_words(rows->count);
    uint32_t *present;
    CountedWord *presence;
    size_t count = 0;
    TRY(ALLOCATE(arena, present, rows->count) && ALLOCATE_ZEROED(arena, presence, words));
    for (size_t row = 0; row < rows->count; row++) {
        bool is_present = arrow_bit(array, 0, rows->begin + (int64_t)row);
        presence[row / 64].bits |= (uint64_t)is_present << row % 64;
        present[count] = (uint32_t)row;
        count += is_present;
    }
    if (count == rows->count) {
        return true;
    }

    Column all = *column;
    *column = column_empty(arena);
    TRY(column_gather(column, &all, present, count));
    counted_tally(presence, words);
    column->presence.items = presence;
    column->presence.count = words;
    column->rows = rows->count;
    return true;
}

bool arrow_column(ArrowRows *rows, const ArrowField *field, const Array *array, Column *column) {
    *column = column_empty(rows->decoder.arena);
    if (field->layout == LAYOUT_SIGNED || field->layout == LAYOUT_REAL) {
        view_numbers(rows, field, array, column);
    } else if (field->layout == LAYOUT_TIME) {
        TRY(scale_times(rows, field, array, column));
    } else if (field->layout == LAYOUT_BYTES && field->type == VALUE_STRING) {
        TRY(view_texts(rows, field, array, column));
    } else if (field->layout == LAYOUT_DICTIONARY) {
        TRY(expand_dictionary(rows, field, array, column));
    }
    return !column->rows ? read_each(rows, field, array, column)
                         : !arrow_may_have_nulls(array) || drop_nulls(rows, array, column);
}
