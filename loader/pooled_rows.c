#include "loader/pooled_rows.h"

/* Where a pooled row goes. */
typedef struct Destination {
    uint32_t label;
    uint32_t row;
} Destination;

static bool find_group(Arena *arena, Dictionary *labels, Text label, ShardRows *groups,
                       uint32_t *ordinal) {
    TRY(dictionary_intern(labels, label, ordinal));
    return *ordinal < groups->count ||
           VECTOR_PUSH(arena, groups,
                       (LabelledRows){labels->keys.items[*ordinal].data, rows_empty(arena)});
}

/* Copies a column to the groups one value at a time, since most labels may lack it. */
static bool deal_field(Arena *arena, const Field *field, const Destination *destinations,
                       const ShardRows *groups) {
    COLUMN_EACH(row, &field->column) {
        Destination to = destinations[row];
        Column *column;
        Value value;
        TRY(column = rows_column(&groups->items[to.label].rows, field->facet, field->key));
        TRY(column_get(&field->column, row, arena, &value) && column_put(column, to.row, value));
    }
    return true;
}

static bool deal_rows(Arena *arena, const Rows *pooled, Dictionary *labels, ShardRows *groups) {
    const Column *names = rows_find(pooled, FACET_LABEL, "");
    Destination *destinations;
    TRY(ALLOCATE(arena, destinations, pooled->count));
    for (size_t row = 0; row < pooled->count; row++) {
        uint32_t label;
        TRY(find_group(arena, labels, column_bytes(names, row), groups, &label));
        destinations[row] = (Destination){label, (uint32_t)groups->items[label].rows.count++};
    }
    VECTOR_EACH(field, &pooled->fields) {
        TRY((*field)->facet == FACET_LABEL || deal_field(arena, *field, destinations, groups));
        column_release(&(*field)->column);
    }
    arena_release(destinations);
    return true;
}

static bool append_own(Rows *rows, Rows *own) {
    if (rows->count == 0) {
        *rows = *own;
        return true;
    }
    TRY(rows_extend(rows, own, 0, own->count));
    VECTOR_EACH(field, &own->fields) {
        column_release(&(*field)->column);
    }
    return true;
}

bool pooled_rows_split(Arena *arena, ShardRows *records) {
    if (records->count == 0 || !rows_are_pooled(records->items)) {
        return true;
    }
    Dictionary labels = {{arena}};
    ShardRows groups = {0};
    TRY(deal_rows(arena, &records->items[0].rows, &labels, &groups));
    for (size_t i = 1; i < records->count; i++) {
        uint32_t label;
        TRY(find_group(arena, &labels, text_of(records->items[i].label), &groups, &label) &&
            append_own(&groups.items[label].rows, &records->items[i].rows));
    }
    *records = groups;
    return shard_rows_sort(arena, records);
}
