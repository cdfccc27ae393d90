#include "command/answer_rows.h"

enum {
    MOST_STORED_CELLS = 48
};

bool answer_rows_check(const Projection *projection, const Settings *settings) {
    PropertyNames stored;
    TRY(settings_properties(settings, "columns", &stored));
    VECTOR_EACH(name, &stored) {
        TRY(projection_require_key(projection, KIND_VERTEX, name->label, name->key));
    }
    return stored.count <= MOST_STORED_CELLS ||
           fail(arena_context(settings->arena), ERROR_LIMIT,
                "`columns` may name at most %d properties", MOST_STORED_CELLS);
}

/* A reader of JSON would keep only one of two columns of the same name. */
static bool add_stored_name(Arena *arena, Names *names, PropertyName property) {
    const char *name = property.key;
    while (names_find(names, name) >= 0) {
        TRY(name = arena_format(arena, "%s.%s", property.label ? property.label : "stored", name));
    }
    return VECTOR_PUSH(arena, names, name);
}

bool answer_rows_open(Engine *engine, const Settings *settings, const Answer *answer,
                      AnswerRows *rows) {
    Arena *arena = engine->arena;
    *rows = (AnswerRows){engine->projection, answer};
    if (!answer->table) {
        rows->naming = answer_naming(engine->projection, settings);
        TRY(settings_properties(settings, "columns", &rows->stored));
    }

    TRY(!rows->naming.by_id || VECTOR_PUSH(arena, &rows->names, "_id"));
    TRY(!rows->naming.by_uuid || VECTOR_PUSH(arena, &rows->names, "_uuid"));
    VECTOR_EACH(name, &answer->names) {
        TRY(VECTOR_PUSH(arena, &rows->names, *name));
    }
    Wanted wanted = {.ids = true};
    VECTOR_EACH(name, &rows->stored) {
        TRY(add_stored_name(arena, &rows->names, *name) &&
            wanted_add_key(arena, &wanted, name->key));
    }

    TRY(rows->names.count <= MOST_CELLS ||
        fail(engine->context, ERROR_LIMIT, "a result may have at most %d columns", MOST_CELLS));
    rows->lanes = LANE(rows->names.count) - 1;
    return projection_load(engine->projection, KIND_VERTEX, &wanted);
}

static bool fill_from_column(const AnswerRows *rows, const Column *column,
                             const VertexIndex *vertices, Batch *batch, Lane lane) {
    size_t count = batch->count;
    Value *values;
    TRY(values = batch_new_lane(batch, lane));

    VertexIndex owned = rows->projection->owned;
    if (column &&
        (column_has_words(column, owned) || column_is_filled(column, VALUE_DOUBLE, owned))) {
        const uint64_t *words = (const uint64_t *)column->data.items;
        Value value = {column->type, column->variant};
        for (size_t row = 0; row < count; row++) {
            value.word = words[vertices[row]];
            values[row] = value;
        }
        return true;
    }

    for (size_t row = 0; row < count; row++) {
        values[row] = ABSENT_VALUE;
        TRY(!column || column_get(column, vertices[row], batch->arena, &values[row]));
    }
    return true;
}

static bool fill_stored(const AnswerRows *rows, PropertyName name, const VertexIndex *vertices,
                        Batch *batch, Lane lane) {
    Value *values;
    TRY(values = batch_new_lane(batch, lane));
    for (size_t row = 0; row < batch->count; row++) {
        TRY(property_of_vertex(rows->projection, name, vertices[row], batch->arena, &values[row]));
    }
    return true;
}

static bool fill_handles(const AnswerRows *rows, const VertexIndex *vertices, Batch *batch) {
    Value *values;
    TRY(values = batch_new_lane(batch, LANE_HANDLE));
    for (size_t row = 0; row < batch->count; row++) {
        values[row] =
            value_of_long((int64_t)mirrors_handle(&rows->projection->mirrors, vertices[row]));
    }
    return true;
}

bool answer_rows_fill(const void *closure, const VertexIndex *vertices, Batch *batch) {
    const AnswerRows *rows = closure;
    const Projection *projection = rows->projection;
    const Column *ids = projection_column(projection, KIND_VERTEX, FACET_ID, "");
    Column uuids = column_view(VALUE_LONG, projection->uuids, projection->owned);
    TRY(!(rows->lanes & LANE(LANE_ID)) || fill_from_column(rows, ids, vertices, batch, LANE_ID));
    TRY(!(rows->lanes & LANE(LANE_HANDLE)) || fill_handles(rows, vertices, batch));

    Lane lane = 0;
    TRY(!rows->naming.by_id || fill_from_column(rows, ids, vertices, batch, lane++));
    TRY(!rows->naming.by_uuid || fill_from_column(rows, &uuids, vertices, batch, lane++));
    VECTOR_EACH(column, &rows->answer->columns) {
        TRY(fill_from_column(rows, *column, vertices, batch, lane++));
    }
    VECTOR_EACH(name, &rows->stored) {
        TRY(fill_stored(rows, *name, vertices, batch, lane++));
    }
    return true;
}
