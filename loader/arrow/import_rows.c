#include "loader/arrow/import_rows.h"

#include "loader/arrow/import_ids.h"
#include "loader/formats/csv/table.h"

/* The rows in hand, on their way to records. */
typedef struct ImportSlice {
    const ArrowTable *table;
    Arena *arena;
    ArrowRows rows;
    uint64_t before; /* How many rows of the table precede the slice. */
    const Column *ids[ID_ROLES];
    VECTOR(RecordColumn) properties;
    Text *labels;             /* By row; NULL if no column gives any. */
    const Column *directions; /* Gephi's Type column, or NULL. */
} ImportSlice;

static bool repeat_cell(const ImportSlice *slice, const HivePartition *partition, Column *column) {
    *column = column_empty(slice->arena);
    for (size_t row = 0; partition->cell.length && row < slice->rows.count; row++) {
        TRY(column_put(column, row, value_of_text(VALUE_STRING, partition->cell)));
    }
    return column_pad(column, slice->rows.count);
}

/* Adds a partition's value as untyped cells, so that its type is inferred from all folders, as in a
 * column of CSV. */
static bool add_open_cells(ImportSlice *slice, Text key, const HivePartition *partition) {
    Text *cells;
    CellReadings *readings;
    TRY(ALLOCATE(slice->arena, cells, slice->rows.count) &&
        ALLOCATE(slice->arena, readings, slice->rows.count));
    for (size_t row = 0; row < slice->rows.count; row++) {
        cells[row] = partition->cell;
        readings[row] = partition->readings;
    }
    return !partition->cell.length || VECTOR_PUSH(slice->arena, &slice->properties,
                                                  (RecordColumn){key, .cells = cells, readings});
}

/* Under a heading with [], the items of a list are the values of a vertex's property. */
static bool spread_items(Arena *arena, Value *value) {
    Values items = {0};
    for (size_t i = 0; i < value->length; i++) {
        TRY(value->items[i].type == VALUE_NULL || VECTOR_PUSH(arena, &items, value->items[i]));
    }
    *value = items.count > 1 ? value_of_items(VALUE_MULTI, items.items, items.count)
             : items.count   ? items.items[0]
                             : ABSENT_VALUE;
    return true;
}

static bool convert_value(ImportSlice *slice, const Heading *heading, ValueType type, size_t row,
                          Value *value) {
    Values items = {0};
    bool fits = true;
    if (heading->is_array && value->type == VALUE_STRING) {
        TRY(!value->length || table_split(slice->arena, value_text(*value), ';', &items));
        *value = value_of_items(VALUE_LIST, items.items, items.count);
    }
    TRY(!type || key_type_convert(slice->arena, type, 0, value, &fits));
    if (!fits) {
        *value = ABSENT_VALUE;
        return arrow_rows_complain(&slice->rows, row, heading->written,
                                   arena_format(slice->arena,
                                                "has a value that is not of the type %s",
                                                value_type_name(type)));
    }
    return !heading->is_array || slice->table->header->kind == KIND_EDGE ||
           value->type != VALUE_LIST || spread_items(slice->arena, value);
}

static bool add_property(ImportSlice *slice, const Heading *heading, Column *column) {
    bool is_double = heading->type == VALUE_FLOAT && slice->table->header->dialect->float_is_double;
    ValueType type = is_double ? VALUE_DOUBLE : heading->type;
    if (heading->is_array || (type && type != column->type)) {
        const Column *given = column;
        TRY(ALLOCATE(slice->arena, column, 1));
        *column = column_empty(slice->arena);
        COLUMN_EACH(row, given) {
            Value value;
            TRY(column_get(given, row, slice->arena, &value) &&
                convert_value(slice, heading, type, row, &value) && column_put(column, row, value));
        }
    }
    return VECTOR_PUSH(slice->arena, &slice->properties, (RecordColumn){heading->key, column});
}

static bool add_ids(ImportSlice *slice, const Heading *heading, Column *column) {
    bool is_needed = heading->role != ROLE_ID || slice->table->header->kind == KIND_VERTEX;
    return arrow_ids_read(&slice->rows, heading, slice->table->source->options.ids, is_needed,
                          column) &&
           arrow_ids_extend(&slice->rows, heading, column, &slice->ids[heading->role]) &&
           (!heading->key.length || add_property(slice, heading, column));
}

/* A vertex may have a list of labels. */
static bool add_label(ImportSlice *slice, const Heading *heading, size_t row, Value value) {
    const Header *header = slice->table->header;
    bool is_text;
    TRY(key_type_convert(slice->arena, VALUE_STRING, 0, &value, &is_text));
    bool is_list = value.type == VALUE_LIST;
    if (!is_text || (is_list && header->kind == KIND_EDGE)) {
        return arrow_rows_complain(&slice->rows, row, heading->written,
                                   "has a value that is no label");
    }
    if (header->kind == KIND_EDGE) {
        slice->labels[row] = value_text(value);
        return true;
    }
    for (size_t i = 0; i < (is_list ? value.length : 1); i++) {
        Text cell = value_text(is_list ? value.items[i] : value);
        TRY(!cell.length ||
            table_join_labels(slice->arena, header->dialect, cell, &slice->labels[row]));
    }
    return true;
}

static bool add_labels(ImportSlice *slice, const Heading *heading, const Column *column) {
    TRY(slice->labels || ALLOCATE_ZEROED(slice->arena, slice->labels, slice->rows.count));
    COLUMN_EACH(row, column) {
        Value value;
        TRY(column_get(column, row, slice->arena, &value) && add_label(slice, heading, row, value));
    }
    return true;
}

static bool add_column(ImportSlice *slice, const ArrowGroup *group, const struct ArrowArray *batch,
                       size_t place) {
    const ArrowTable *table = slice->table;
    const Heading *heading = &table->header->headings[place];
    size_t number = arrow_table_column(table, place);
    size_t own = table->columns + table->index.is_range;
    const HivePartition *partition = number < own ? NULL : &table->partitions.items[number - own];
    if (heading->role == ROLE_IGNORED) {
        return true;
    }
    if (partition && heading->role == ROLE_PROPERTY && !heading->type) {
        return add_open_cells(slice, heading->key, partition);
    }

    Column *column;
    TRY(ALLOCATE(slice->arena, column, 1) &&
        (partition                  ? repeat_cell(slice, partition, column)
         : number == table->columns ? pandas_index_values(slice->arena, &table->index,
                                                          slice->before, slice->rows.count, column)
                                    : arrow_column(&slice->rows, &group->fields[number],
                                                   batch->children[number], column)));
    slice->directions =
        heading->states_direction && column->type == VALUE_STRING ? column : slice->directions;
    return heading->role == ROLE_PROPERTY ? add_property(slice, heading, column)
           : heading->role == ROLE_LABEL  ? add_labels(slice, heading, column)
                                          : add_ids(slice, heading, column);
}

static Text label_of(const ImportSlice *slice, size_t row) {
    if (slice->labels && slice->labels[row].length) {
        return slice->labels[row];
    }
    const Heading *id = header_role(slice->table->header, ROLE_ID);
    Text given = source_label(slice->table->source);
    return given.length || !id ? given : heading_option(id, "label");
}

static Directedness direction_of(const ImportSlice *slice, size_t row) {
    const Column *cells = slice->directions;
    return cells && column_has(cells, row)
               ? table_direction(column_bytes(cells, column_place(cells, row)))
               : slice->table->directedness;
}

/* Rejects the rows that have a problem, and adds the others by their labels and directions. */
static bool add_by_label(const ImportSlice *slice, RecordColumns records, Appender *appender) {

    Dictionary labels = {{slice->arena}};
    VECTOR(Indexes) groups = {0};
    uint32_t ordinal = NOT_FOUND;
    for (size_t row = 0; row < slice->rows.count; row++) {
        Text label = label_of(slice, row);
        if (slice->rows.problems && slice->rows.problems[row]) {
            TRY(appender_reject(appender,
                                &(Record){records.kind, records.first + row, .label = label}, "%s",
                                slice->rows.problems[row]));
            continue;
        }
        TRY((ordinal != NOT_FOUND && text_equal(labels.keys.items[ordinal], label)) ||
            dictionary_intern(&labels, label, &ordinal));
        size_t group = (size_t)ordinal * DIRECTEDNESSES + direction_of(slice, row);
        while (groups.count <= group) {
            TRY(VECTOR_PUSH(slice->arena, &groups, (Indexes){0}));
        }
        TRY(VECTOR_PUSH(slice->arena, &groups.items[group], (uint32_t)row));
    }
    for (size_t i = 0; i < groups.count; i++) {
        records.label = labels.keys.items[i / DIRECTEDNESSES];
        records.directedness = (Directedness)(i % DIRECTEDNESSES);
        records.count = groups.items[i].count;
        records.rows = records.count < slice->rows.count ? groups.items[i].items : NULL;
        TRY(appender_add_columns(appender, &records));
    }
    return true;
}

bool arrow_rows_import(const ArrowGroup *group, const struct ArrowArray *batch, Origin first,
                       int64_t begin, size_t count, Appender *appender, Arena *scratch) {
    const Header *header = group->table->header;
    ImportSlice slice = {group->table,
                         scratch,
                         {{scratch}, batch->offset + begin, count},
                         origin_line(first) - 1 + (uint64_t)begin};
    for (size_t row = 0; arrow_may_have_nulls(batch) && row < count; row++) {
        TRY(arrow_bit(batch, 0, begin + (int64_t)row) ||
            arrow_rows_complain(&slice.rows, row, header->headings->written,
                                "lies in a row that is null"));
    }
    for (size_t i = 0; i < header->count; i++) {
        TRY(add_column(&slice, group, batch, i));
    }

    RecordColumns records = {header->kind,
                             label_of(&slice, 0),
                             first + (uint64_t)begin,
                             count,
                             NULL,
                             slice.ids[ROLE_ID],
                             slice.ids[ROLE_FROM],
                             slice.ids[ROLE_TO],
                             slice.properties.items,
                             slice.properties.count,
                             group->table->directedness};
    return slice.labels || slice.directions || slice.rows.problems
               ? add_by_label(&slice, records, appender)
               : appender_add_columns(appender, &records);
}
