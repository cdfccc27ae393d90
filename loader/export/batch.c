#include "loader/export/batch.h"

#include <stdlib.h>

bool key_table_fill(Arena *arena, const Elements *elements, KeyTable *table) {
    *table = (KeyTable){{{arena}}};
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *label = elements->labels[i];
        for (size_t k = 0; k < label->n_keys; k++) {
            uint32_t number;
            TRY(dictionary_intern(&table->names, text_of(label->keys[k]->name), &number));
            TRY(number < table->types.count || VECTOR_PUSH(arena, &table->types, 0));
            table->types.items[number] |= label->keys[k]->types;
        }
    }
    return true;
}

static int order_by_number(const void *a, const void *b) {
    return COMPARE(((const BatchKeyColumns *)a)->number, ((const BatchKeyColumns *)b)->number);
}

bool export_batch_open(const KeyTable *keys, const char *label, Rows rows, ExportBatch *batch) {
    *batch = (ExportBatch){label, strlen(label), rows, rows_find(&rows, FACET_ID, "")};
    VECTOR_EACH(field, &rows.fields) {
        if ((*field)->facet == FACET_VALUES && (*field)->column.count) {
            BatchKeyColumns key = {dictionary_find(&keys->names, text_of((*field)->key))};
            for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
                key.facets[facet] = rows_find(&rows, facet, (*field)->key);
            }
            TRY(VECTOR_PUSH(rows.arena, &batch->keys, key));
        }
    }
    if (batch->keys.count) {
        qsort(batch->keys.items, batch->keys.count, sizeof(BatchKeyColumns), order_by_number);
    }
    return true;
}

/* The id or the meta-properties of one value of a key. In a multi, null means that the value has
 * none. */
static Value detail_of(const Value *stored, size_t ordinal) {
    const Value *details;
    bool given = ordinal < value_each(stored, &details) && details[ordinal].type != VALUE_NULL;
    return given ? details[ordinal] : ABSENT_VALUE;
}

static bool read_key(const BatchKeyColumns *key, size_t row, Arena *arena, Arena *scratch,
                     ExportedElement *element) {
    Value stored[FACET_METAS + 1] = {0};
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        TRY(!key->facets[facet] || column_get(key->facets[facet], row, scratch, &stored[facet]));
    }
    const Value *values;
    size_t count = value_each(&stored[FACET_VALUES], &values);
    for (uint32_t i = 0, ordinal = 0; i < count; i++) {
        if (values[i].type != VALUE_NULL) {
            ExportedProperty property = {key->number, ordinal++, values[i],
                                         detail_of(&stored[FACET_PROPERTY_IDS], i),
                                         detail_of(&stored[FACET_METAS], i)};
            TRY(VECTOR_PUSH(arena, &element->properties, property));
        }
    }
    return true;
}

bool export_batch_read(const ExportBatch *batch, size_t row, Arena *arena, Arena *scratch,
                       ExportedElement *element) {
    element->label = (Text){batch->label, batch->label_length};
    element->id = ABSENT_VALUE;
    element->properties.count = 0;
    TRY(!batch->ids || column_get(batch->ids, row, scratch, &element->id));
    if (batch->far_ids) {
        element->ends[batch->far_end] = batch->far_ids[row];
    }
    VECTOR_EACH(key, &batch->keys) {
        TRY(!column_has(key->facets[FACET_VALUES], row) ||
            read_key(key, row, arena, scratch, element));
    }
    return true;
}
