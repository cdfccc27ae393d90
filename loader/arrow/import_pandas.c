#include "loader/arrow/import_pandas.h"

#include "base/number.h"
#include "loader/formats/json_tape.h"

/* The index of the column with that name, or the number of columns if there is none. */
static int64_t find_column(const struct ArrowSchema *schema, Text name) {
    int64_t i = 0;
    while (i < schema->n_children &&
           !(schema->children[i]->name && text_is(name, schema->children[i]->name))) {
        i++;
    }
    return i;
}

static bool numbers_rows(const struct ArrowSchema *column) {
    return text_starts_with(text_of(column->name), text_of("__index_level_")) &&
           !column->dictionary && strchr("csilCSIL", *column->format);
}

static bool has_integer(const Json *range, const char *key, int64_t *integer) {
    const Json *member = json_member(range, key);
    return member && integer_from_canonical(json_text(member), integer);
}

static void read_range(const struct ArrowSchema *schema, const Json *range, PandasIndex *index,
                       Text *name) {
    const Json *given = json_member(range, "name");
    int64_t start, stop, step;
    if (given && given->kind != JSON_NULL && has_integer(range, "start", &start) &&
        has_integer(range, "stop", &stop) && has_integer(range, "step", &step) && step &&
        find_column(schema, json_text(given)) == schema->n_children) {
        uint64_t distance = (uint64_t)LARGER(start, stop) - (uint64_t)SMALLER(start, stop);
        uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
        *index = (PandasIndex){(uint64_t)schema->n_children, true, start, step,
                               distance / stride + (distance % stride != 0)};
        *name = json_text(given);
    }
}

bool pandas_index_read(Arena *arena, const struct ArrowSchema *schema, PandasIndex *index,
                       Text *name) {
    Text metadata = arrow_metadata(schema, "pandas");
    *index = (PandasIndex){0};
    if (!metadata.length) {
        return true;
    }

    JsonTape *tape;
    TRY((tape = json_tape_open(arena)) && json_tape_read(tape, metadata));
    const Json *levels =
        tape->tokens.count ? json_member(tape->tokens.items, "index_columns") : NULL;
    if (!levels || levels->kind != JSON_ARRAY || !levels->inside) {
        return true;
    }
    const Json *first = levels + 1;
    int64_t column = find_column(schema, json_text(first));
    if (first->kind != JSON_STRING) {
        read_range(schema, first, index, name);
    } else if (column < schema->n_children && !numbers_rows(schema->children[column])) {
        index->column = (uint64_t)column;
    }
    return true;
}

bool pandas_index_values(Arena *arena, const PandasIndex *index, uint64_t begin, size_t count,
                         Column *column) {
    uint64_t *values;
    TRY(ALLOCATE(arena, values, count));
    for (size_t row = 0; row < count; row++) {
        values[row] = (uint64_t)index->start + (begin + row) * (uint64_t)index->step;
    }
    *column = column_view(VALUE_LONG, values, count);
    return true;
}
