#include "loader/arrow/import_ids.h"

#include "loader/id_spelling.h"

#include <math.h>

/* pandas turns a column of integers into reals once it has a gap. */
static const char *read_real(Value *id) {
    if (value_is_nan(*id)) {
        *id = ABSENT_VALUE;
        return NULL;
    }
    if (id->real != floor(id->real)) {
        return "has a fraction, and must be an id";
    }
    if (fabs(id->real) >= (id->type == VALUE_FLOAT ? 0x1p24 : 0x1p53)) {
        return "has a real number too large to be an exact id; store the ids as integers";
    }
    *id = id_sought(*id);
    return NULL;
}

/* Returns NULL, or why the value is no id. */
static const char *read_id(IdSpelling spelling, Value *id) {
    if (value_is_integer(*id)) {
        *id = value_of_long(id->integer);
        return NULL;
    }
    if (value_is_real(*id)) {
        return read_real(id);
    }
    if (id->type == VALUE_STRING && !id->length) {
        *id = ABSENT_VALUE;
        return NULL;
    }
    if (id->type == VALUE_BIGDECIMAL || (id->type == VALUE_STRING && spelling == IDS_INTEGERS)) {
        return id_read(value_text(*id), IDS_INTEGERS, id)
                   ? "has a value that is no integer, and must be an id"
                   : NULL;
    }
    return id->type == VALUE_ABSENT || id_is_valid(*id)
               ? NULL
               : "must hold ids, which are integers or text";
}

static bool has_only_texts(const Column *column) {
    for (size_t row = 0; column->type == VALUE_STRING && row < column->count; row++) {
        TRY(column_bytes(column, row).length);
    }
    return column->type == VALUE_STRING && column_is_dense(column);
}

static bool widen_integers(Arena *arena, Column *ids) {
    int64_t *longs;
    TRY(ALLOCATE(arena, longs, ids->count));
    for (size_t row = 0; row < ids->count; row++) {
        longs[row] = ((const int32_t *)ids->data.items)[row];
    }
    *ids = column_view(VALUE_LONG, longs, ids->count);
    return true;
}

bool arrow_ids_read(ArrowRows *rows, const Heading *heading, IdSpelling spelling, bool is_needed,
                    Column *ids) {
    Arena *arena = rows->decoder.arena;
    if (column_has_words(ids, rows->count) || (spelling != IDS_INTEGERS && has_only_texts(ids))) {
        return true;
    }
    if (ids->type == VALUE_INT && column_is_dense(ids)) {
        return widen_integers(arena, ids);
    }

    Column given = *ids;
    *ids = column_empty(arena);
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        TRY(column_get(&given, row, arena, &id));
        const char *problem = read_id(spelling, &id);
        problem = !problem && is_needed && id.type == VALUE_ABSENT
                      ? "has no value, and must be an id"
                      : problem;
        TRY(problem ? arrow_rows_complain(rows, row, heading->written, problem)
                    : column_put(ids, row, id));
    }
    return column_pad(ids, rows->count);
}

static bool add_id(Buffer *text, Value id) {
    char digits[NUMBER_TEXT_SIZE];
    return buffer_add_text(text, id.type == VALUE_LONG
                                     ? (Text){digits, integer_to_text(id.integer, digits)}
                                     : value_text(id));
}

bool arrow_ids_extend(ArrowRows *rows, const Heading *heading, const Column *part,
                      const Column **whole) {
    Arena *arena = rows->decoder.arena;
    const Column *start = *whole;
    Column *joined;
    Buffer text = {arena};
    if (!start && !heading->space.length) {
        *whole = part;
        return true;
    }

    TRY(*whole = ALLOCATE(arena, joined, 1));
    *joined = column_empty(arena);
    COLUMN_EACH(row, part) {
        Value first = ABSENT_VALUE;
        Value id;
        TRY((!start || column_get(start, row, arena, &first)) && column_get(part, row, arena, &id));
        text.count = 0;
        TRY((start ? add_id(&text, first)
                   : buffer_add_text(&text, heading->space) && buffer_add_byte(&text, ':')) &&
            add_id(&text, id));
        TRY(column_put(joined, row, id_normal(value_of_text(VALUE_STRING, buffer_text(&text)))));
    }
    return column_pad(joined, rows->count);
}
