/* Parquet and Arrow: a table of vertices and one of edges, whose columns are named as an import
 * reads them. A key has a column for each simple type that it holds, and one for all the others. */
#include "loader/arrow/records.h"
#include "loader/writers/csv_cell.h"
#include "loader/writers/writer.h"

static const char *const TYPE_NAMES[VALUE_TYPES] = {
    [VALUE_BOOL] = "Bool",     [VALUE_BYTE] = "Byte",     [VALUE_SHORT] = "Short",
    [VALUE_INT] = "Int",       [VALUE_LONG] = "Long",     [VALUE_BIGINT] = "BigInteger",
    [VALUE_FLOAT] = "Float",   [VALUE_DOUBLE] = "Double", [VALUE_DATETIME] = "Date",
    [VALUE_STRING] = "String", [VALUE_OPAQUE] = "Any",    [VALUE_MULTI] = "Any[]",
};

/* The columns of one key. */
typedef struct KeyColumns {
    uint32_t first;
    uint32_t types; /* A bit for the type of each column, which is one of TYPE_NAMES. */
} KeyColumns;

typedef struct TableColumns {
    Values names;
    KeyColumns *keys;
} TableColumns;

static uint32_t column_bit(ValueType type) {
    return VALUE_BIT(TYPE_NAMES[type] ? type : VALUE_OPAQUE);
}

/* Chooses the types of a key's columns. A key with several values gets one column of lists, which
 * keeps their order. A key that cannot be escaped in a typed heading gets one column of Any. */
static uint32_t choose_columns(Text key, uint32_t stored_types) {
    bool is_odd = key.data[0] == '~' || key.data[key.length - 1] == '\\' ||
                  text_trim(key).length != key.length;
    uint32_t types = 0;
    for (ValueType type = VALUE_BOOL; type < VALUE_MULTI; type++) {
        types |= stored_types & VALUE_BIT(type) ? column_bit(is_odd ? VALUE_OPAQUE : type) : 0;
    }
    return stored_types & VALUE_BIT(VALUE_MULTI) ? VALUE_BIT(VALUE_MULTI) : types;
}

/* A column is named by its key alone where that and its Arrow type say all. Otherwise the type
 * follows a colon. A key before :Any is taken literally, and so needs no escapes. */
static bool name_column(Buffer *name, Text key, ValueType type, bool is_alone) {
    if (is_alone && type != VALUE_BIGINT && type != VALUE_MULTI) {
        bool is_plain = key.data[0] != '~' && !memchr(key.data, ':', key.length) &&
                        text_trim(key).length == key.length;
        return buffer_add_text(name, key) && (is_plain || buffer_add_string(name, ":Any"));
    }
    return (type >= VALUE_OPAQUE ? buffer_add_text(name, key)
                                 : csv_cell_add_escaped(name, key, ':')) &&
           buffer_format(name, ":%s", TYPE_NAMES[type]);
}

static bool name_columns(Arena *arena, Text key, uint32_t types, Values *names) {
    for (ValueType type = VALUE_BOOL; type <= VALUE_MULTI; type++) {
        Buffer name = {arena};
        TRY(!(types & VALUE_BIT(type)) ||
            (name_column(&name, key, type, types == VALUE_BIT(type)) &&
             VECTOR_PUSH(arena, names, value_of_text(VALUE_STRING, buffer_text(&name)))));
    }
    return true;
}

static bool plan_table(Arena *arena, ElementKind kind, const KeyTable *keys, TableColumns *table) {
    static const char *const OWN[ELEMENT_KINDS][5] = {
        [KIND_VERTEX] = {"~id", "~label"}, [KIND_EDGE] = {"~id", "~from", "~to", "~label"}};
    for (const char *const *name = OWN[kind]; *name; name++) {
        TRY(VECTOR_PUSH(arena, &table->names, value_of_string(*name)));
    }
    TRY(ALLOCATE(arena, table->keys, keys->types.count));
    for (size_t key = 0; key < keys->types.count; key++) {
        uint32_t types = choose_columns(keys->names.keys.items[key], keys->types.items[key]);
        table->keys[key] = (KeyColumns){(uint32_t)table->names.count, types};
        TRY(name_columns(arena, keys->names.keys.items[key], types, &table->names));
    }
    return true;
}

static const void *open_tables(Arena *arena, const KeyTable *keys) {
    TableColumns *tables;
    bool opened = ALLOCATE_ZEROED(arena, tables, ELEMENT_KINDS) &&
                  plan_table(arena, KIND_VERTEX, &keys[KIND_VERTEX], &tables[KIND_VERTEX]) &&
                  plan_table(arena, KIND_EDGE, &keys[KIND_EDGE], &tables[KIND_EDGE]);
    return opened ? tables : NULL;
}

static bool add_header(WriteBuffer *out, ElementKind kind) {
    VECTOR_EACH(name, &((const TableColumns *)out->state)[kind].names) {
        TRY(VECTOR_PUSH(out->text.arena, &out->cells, *name));
    }
    return true;
}

static bool add_properties(WriteBuffer *out, ElementKind kind, const ExportedElement *element,
                           Value *row) {
    const TableColumns *table = (const TableColumns *)out->state + kind;
    Value *items = NULL;
    for (size_t i = 0; i < element->properties.count; i++) {
        const ExportedProperty *property = &element->properties.items[i];
        KeyColumns columns = table->keys[property->key];
        Value *cells = row + columns.first;
        losses_note(&out->losses, LOSS_PROPERTY_ID, kind, property->key,
                    property->id.type != VALUE_ABSENT);
        losses_note(&out->losses, LOSS_META_PROPERTY, kind, property->key,
                    property->metas.length / 2);
        if (columns.types == VALUE_BIT(VALUE_MULTI)) {
            TRY(items || ALLOCATE(out->scratch, items, element->properties.count));
            items[i] = property->value;
            *cells =
                value_of_items(VALUE_LIST, items + i - property->ordinal, property->ordinal + 1);
        } else {
            uint32_t earlier = columns.types & (column_bit(property->value.type) - 1);
            cells[earlier == columns.types ? 0 : __builtin_popcount(earlier)] = property->value;
        }
    }
    return true;
}

static bool add_element(WriteBuffer *out, ElementKind kind, const ExportedElement *element,
                        Text label) {
    size_t width = ((const TableColumns *)out->state)[kind].names.count;
    TRY(VECTOR_RESERVE(out->text.arena, &out->cells, width));
    Value *row = memset(out->cells.items + out->cells.count, 0, width * sizeof *row);
    Value *cell = row;
    out->cells.count += width;
    out->written[kind]++;
    *cell++ = element->id;
    for (EdgeEnd end = 0; kind == KIND_EDGE && end < EDGE_ENDS; end++) {
        *cell++ = element->ends[end];
    }
    *cell = value_of_text(VALUE_STRING, label);
    return add_properties(out, kind, element, row);
}

/* A semicolon is escaped, since an import would split the label at it. */
static bool add_vertex(WriteBuffer *out, const ExportedElement *vertex,
                       const VertexEdges *incident) {
    (void)incident;
    Buffer label = {out->scratch};
    TRY(!memchr(vertex->label.data, ';', vertex->label.length) ||
        csv_cell_add_escaped(&label, vertex->label, ';'));
    return add_element(out, KIND_VERTEX, vertex, label.count ? buffer_text(&label) : vertex->label);
}

static bool add_edge(WriteBuffer *out, const ExportedElement *edge) {
    return add_element(out, KIND_EDGE, edge, edge->label);
}

#define TABLE_WRITER                                                                           \
    .splits_kinds = true, .writes_cells = true, .open = open_tables, .add_header = add_header, \
    .add_vertex = add_vertex, .add_edge = add_edge

const Writer PARQUET_WRITER = {"parquet", {".parquet", ".pq"}, TABLE_WRITER};
const Writer ARROW_FILE_WRITER = {"arrow", {".arrow", ".feather", ".ipc"}, TABLE_WRITER};
const Writer ARROW_STREAM_WRITER = {"arrows", {".arrows"}, TABLE_WRITER};
