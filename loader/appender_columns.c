/* Records that come as columns. They are copied a column at a time, unless something must be
 * checked or converted in each. */
#include "loader/appender_batch.h"

static size_t row_at(const RecordColumns *records, size_t i) {
    return records->rows ? records->rows[i] : i;
}

static bool take_property(Appender *appender, const RecordColumn *column, size_t row) {
    RecordProperty property = {column->key};
    Value stored;
    if (column->cells) {
        stored = value_of_text(VALUE_STRING, column->cells[row]);
        property.readings = column->readings[row];
    } else {
        TRY(column_get(column->values, row, appender->record, &stored));
    }
    const Value *values;
    for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
        property.value = values[i];
        TRY(VECTOR_PUSH(appender->arena, &appender->properties, property));
    }
    return true;
}

static bool add_one_by_one(Appender *appender, const RecordColumns *records) {
    for (size_t i = 0; i < records->count; i++) {
        size_t row = row_at(records, i);
        Record record = {records->kind, records->first + row, .label = records->label,
                         .directedness = records->directedness};
        TRY(!records->id || column_get(records->id, row, appender->record, &record.id));
        TRY(records->kind == KIND_VERTEX ||
            (column_get(records->from, row, appender->record, &record.from) &&
             column_get(records->to, row, appender->record, &record.to)));

        appender->properties.count = 0;
        for (size_t key = 0; key < records->property_count; key++) {
            TRY(take_property(appender, &records->properties[key], row));
        }
        record.properties = appender->properties.items;
        record.property_count = appender->properties.count;
        TRY(appender_add(appender, &record));
        arena_clear(appender->record);
    }
    return true;
}

/* Whether any of the records has a value in the column. Without one, their label has no such key.
 */
static bool has_values(const RecordColumns *records, const RecordColumn *column) {
    for (size_t i = 0; !column->cells && column->values->count && i < records->count; i++) {
        if (column_has(column->values, row_at(records, i))) {
            return true;
        }
    }
    return column->cells;
}

/* Selects the label's batch. `*fit` is true if whole columns can be copied into it, with no check
 * or conversion of each record. */
static bool fit_as_they_are(Appender *appender, const RecordColumns *records, bool *fit) {
    Text label = appender_label(appender, records->kind, records->label);
    *fit = false;
    if (!is_name(label)) {
        return true;
    }
    TRY(appender_select_label(appender, records->kind, label));
    LabelBatch *batch = appender->latest;
    if (batch->refusal ||
        (is_pooled(appender, batch) && batch->records + records->count <= POOLED_RECORDS)) {
        return true;
    }

    batch->records++;
    for (uint32_t i = 0, ordinal = NOT_FOUND; i < records->property_count; i++) {
        const RecordColumn *column = &records->properties[i];
        if (!has_values(records, column)) {
            continue;
        }
        if (!is_name(column->key)) {
            return true;
        }
        TRY(appender_find_key(appender, column->key, ordinal + 1, &ordinal));
        BatchKey *key = &batch->keys.items[ordinal];
        if (key->type || key->declared || key->refusal || key->record == batch->records) {
            return true;
        }
        key->record = batch->records;
    }
    *fit = true;
    return !is_pooled(appender, batch) || appender_leave_pool(appender, batch);
}

static bool put_column(LabelBatch *batch, BatchKey *key, Facet facet, const RecordColumns *records,
                       const Column *from) {
    Column *column;
    TRY((column = column_of(batch, key, facet)) && column_pad(column, batch->rows->count));
    return records->rows ? column_gather(column, from, records->rows, records->count)
                         : column_extend(column, from, 0, records->count);
}

static bool put_property(LabelBatch *batch, BatchKey *key, const RecordColumns *records,
                         const RecordColumn *from) {
    if (from->are_cells) {
        cell_profile_merge(&key->profile, &(CellProfile){READINGS_OF_INTEGER, records->count});
    }
    if (!from->cells) {
        return put_column(batch, key, from->are_cells ? FACET_CELLS : FACET_VALUES, records,
                          from->values);
    }
    Column *column;
    TRY(column = column_of(batch, key, FACET_CELLS));
    for (size_t i = 0; i < records->count; i++) {
        size_t row = row_at(records, i);
        Value cell = value_of_text(VALUE_STRING, from->cells[row]);
        appender_note_cell(key, &cell, from->readings[row], records->first + row);
        TRY(column_put(column, batch->rows->count + i, cell));
    }
    return true;
}

VECTORISED static void fence_ids(IdFence *fence, const int64_t *ids, size_t count) {
    int64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = LARGER(largest, ids[i]);
    }
    for (size_t i = 0; largest >= (int64_t)FIRST_GENERATED_ID && i < count; i++) {
        id_fence_note(fence, value_of_long(ids[i]));
    }
}

static bool put_ids(Appender *appender, const RecordColumns *records, Facet facet,
                    const Column *ids) {
    LabelBatch *batch = appender->latest;
    IdFence *fence = &appender->fences[facet == FACET_ID ? records->kind : KIND_VERTEX];
    if (!records->rows && column_has_words(ids, records->count)) {
        fence_ids(fence, (const int64_t *)ids->data.items, records->count);
        return put_column(batch, &batch->keyless, facet, records, ids);
    }
    for (size_t i = 0; i < records->count; i++) {
        Value id;
        TRY(column_get(ids, row_at(records, i), appender->scratch, &id));
        if (id.type != VALUE_ABSENT) {
            Column *column = column_of(batch, &batch->keyless, facet);
            id = facet == FACET_ID ? id : id_normal(id);
            id_fence_note(fence, id);
            TRY(column && column_put(column, batch->rows->count + i, id));
        }
    }
    return true;
}

static bool put_origins(LabelBatch *batch, const RecordColumns *records) {
    Column *column;
    Origin *origins;
    TRY((column = column_of(batch, &batch->keyless, FACET_ORIGIN)) &&
        (origins = column_add_plain(column, VALUE_LONG, records->count)));
    for (size_t i = 0; i < records->count; i++) {
        origins[i] = records->first + row_at(records, i);
    }
    return true;
}

bool appender_add_columns(Appender *appender, const RecordColumns *records) {
    bool fit = false;
    TRY(!records->count || fit_as_they_are(appender, records, &fit));
    if (!fit) {
        return add_one_by_one(appender, records);
    }

    LabelBatch *batch = appender->latest;
    TRY(put_origins(batch, records) &&
        (!records->id || put_ids(appender, records, FACET_ID, records->id)));
    if (records->kind == KIND_EDGE) {
        appender_note_direction(appender, records->first + row_at(records, 0),
                                records->directedness);
        appender->saw_edge_id |= records->id && records->id->count;
        TRY(put_ids(appender, records, FACET_SOURCE, records->from) &&
            put_ids(appender, records, FACET_TARGET, records->to));
    }
    size_t bytes = 0;
    for (uint32_t i = 0, ordinal = NOT_FOUND; i < records->property_count; i++) {
        const RecordColumn *column = &records->properties[i];
        const Column *values = column->values;
        bytes += values && values->count && !values->width
                     ? values->ends.items[values->count - 1] / values->rows * records->count
                     : 0;
        TRY(!has_values(records, column) ||
            (appender_find_key(appender, column->key, ordinal + 1, &ordinal) &&
             put_property(batch, &batch->keys.items[ordinal], records, column)));
    }

    batch->rows->count += records->count;
    batch->waiting += (int64_t)records->count;
    appender->saw_vertex |= records->kind == KIND_VERTEX;
    return appender_drain_if_full(appender, records->count * LARGER(records->property_count, 1),
                                  bytes);
}

bool appender_add_edges(Appender *appender, Text label, const PlainEdges *edges) {
    Column from = column_view(VALUE_LONG, edges->from, edges->count);
    Column to = column_view(VALUE_LONG, edges->to, edges->count);
    Column weights = column_view(VALUE_LONG, edges->weights, edges->count);
    RecordColumn weight = edges->weights ? (RecordColumn){text_of(WEIGHT_KEY), &weights, true}
                                         : (RecordColumn){text_of(WEIGHT_KEY),
                                                          .cells = edges->cells, edges->readings};
    return appender_add_columns(
        appender, &(RecordColumns){KIND_EDGE, label, edges->first, edges->count, .from = &from, &to,
                                   &weight, plain_edges_have_weights(edges), edges->directedness});
}
