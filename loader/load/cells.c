#include "loader/load/cells.h"

#include "base/cluster.h"

#include <inttypes.h>

typedef VECTOR(CellProfile) Profiles;

static uint32_t stored_types(const Elements *elements, const char *name) {
    uint32_t types = 0;
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Key *key = schema_key(elements->labels[i], name);
        types |= key ? key->types : 0;
    }
    return types;
}

static bool merge_profiles(Arena *arena, Text packed, Dictionary *keys, Profiles *profiles) {
    for (Cursor cursor = {arena, packed}; cursor.rest.length;) {
        Text key;
        CellProfile profile;
        uint32_t ordinal;
        TRY(cursor_sized(&cursor, &key) && cursor_read(&cursor, &profile, sizeof profile));
        TRY(dictionary_intern(keys, key, &ordinal));
        TRY(ordinal < profiles->count || VECTOR_PUSH(arena, profiles, EMPTY_PROFILE));
        cell_profile_merge(&profiles->items[ordinal], &profile);
    }
    return true;
}

static bool choose_reading(const Appender *appender, ElementKind kind, const char *key,
                           const CellProfile *profile, CellReading *reading) {
    const LoadReport *report = appender->report;
    *reading = cell_choose(profile, stored_types(appender->commit->next->elements[kind], key));
    const CellSample *doubt = &profile->first_doubt;
    if (!*reading) {
        return load_report_fail(report, ERROR_INVALID, doubt->origin, "\"%s\" under \"%s\" %s",
                                doubt->text, key, cell_profile_doubt(profile));
    }

    const CellSample *text = &profile->first_text;
    uint64_t values = profile->count - profile->missing;
    if (profile->texts && profile->texts * 2 <= values) {
        notify(arena_context(report->arena),
               "%s:%" PRIu64 ": \"%s\" makes all values of \"%s\" text, though %" PRIu64
               " of %" PRIu64 " could have another type",
               load_report_source(report, text->origin), origin_line(text->origin), text->text, key,
               values - profile->texts, values);
    }
    return true;
}

bool load_choose_readings(Arena *arena, Appender *const *appenders, ElementKind kind,
                          KeyReadings *chosen) {
    Context *context = arena_context(arena);
    Buffer mine = {arena};
    for (int thread = 0; thread < context->threads; thread++) {
        TRY(appender_pack_profiles(appenders[thread], kind, &mine));
    }
    Text *all;
    Profiles profiles = {0};
    *chosen = (KeyReadings){{{arena}}};
    TRY(cluster_gather_all(arena, buffer_text(&mine), &all));
    for (int rank = 0; rank < context->ranks; rank++) {
        TRY(merge_profiles(arena, all[rank], &chosen->keys, &profiles));
    }

    /* The keys are in no order, so check them all: the error earliest in the input is reported. */
    bool sound = true;
    for (size_t i = 0; i < profiles.count; i++) {
        CellReading reading;
        sound &= choose_reading(appenders[0], kind, chosen->keys.keys.items[i].data,
                                &profiles.items[i], &reading);
        TRY(VECTOR_PUSH(arena, &chosen->readings, reading));
    }
    return sound;
}

/* A cell that is spelled as an integer may have travelled as one. */
static bool read_cell(Arena *arena, CellReading reading, Value *cell) {
    if (cell->type == VALUE_STRING) {
        *cell = cell_read(value_text(*cell), reading);
    } else if (cell->type == VALUE_LONG && reading == READING_TEXT) {
        char *text;
        TRY(ALLOCATE(arena, text, NUMBER_TEXT_SIZE));
        *cell = value_of_text(VALUE_STRING, (Text){text, integer_to_text(cell->integer, text)});
    } else if (cell->type == VALUE_LONG && !reading_is_integer(reading)) {
        *cell = value_of_double((double)cell->integer);
    } else if (cell->type == VALUE_MULTI) {
        TRY(value_collect(arena, VALUE_MULTI, cell->items, cell->length, cell));
        Value *items = (Value *)cell->items;
        size_t count = 0;
        for (size_t i = 0; i < cell->length; i++) {
            items[count] = items[i];
            TRY(read_cell(arena, reading, &items[count]));
            count += items[count].type != VALUE_ABSENT;
        }
        *cell = count > 1 ? value_of_items(VALUE_MULTI, items, count)
                : count   ? items[0]
                          : ABSENT_VALUE;
    }
    return true;
}

static uint64_t next_row(const Column *column, uint64_t row) {
    row = column_next(column, row);
    return row < column->rows ? row : UINT64_MAX;
}

static bool merge_cells(Rows *rows, Column *cells, CellReading reading, Column *values) {
    bool are_values = cells->type == VALUE_LONG
                          ? reading_is_integer(reading)
                          : cells->type == VALUE_STRING && reading == READING_TEXT;
    if (are_values && values->count == 0) {
        *values = *cells;
        *cells = column_empty(rows->arena);
        return true;
    }
    Column merged = column_empty(rows->arena);
    uint64_t next_cell = next_row(cells, 0);
    uint64_t next_value = next_row(values, 0);
    for (uint64_t row; (row = SMALLER(next_cell, next_value)) < rows->count;) {
        bool is_cell = row == next_cell;
        Value value;
        TRY(column_get(is_cell ? cells : values, row, rows->arena, &value));
        TRY(!is_cell || read_cell(rows->arena, reading, &value));
        TRY(column_put(&merged, row, value));
        next_cell = is_cell ? next_row(cells, row + 1) : next_cell;
        next_value = row == next_value ? next_row(values, row + 1) : next_value;
    }
    column_release(cells);
    column_release(values);
    *values = merged;
    return true;
}

bool load_read_cells(const KeyReadings *chosen, Rows *rows) {
    for (size_t i = 0; i < rows->fields.count; i++) {
        Field *field = rows->fields.items[i];
        if (field->facet == FACET_CELLS) {
            uint32_t ordinal = dictionary_find(&chosen->keys, text_of(field->key));
            Column *values;
            TRY(values = rows_column(rows, FACET_VALUES, field->key));
            TRY(merge_cells(rows, &field->column, chosen->readings.items[ordinal], values));
        }
    }
    return true;
}
