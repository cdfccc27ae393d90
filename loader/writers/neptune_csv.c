/* CSV as Amazon Neptune's Gremlin loader reads it: files of vertices and files of edges, whose
 * headers give each column's type. Cells are never altered for the sake of spreadsheets. */
#include "base/compare.h"
#include "loader/writers/csv_cell.h"
#include "loader/writers/slots.h"

static const SlotType TYPES[VALUE_TYPES] = {
    [VALUE_BOOL] = {VALUE_BOOL, "Bool"},       [VALUE_BYTE] = {VALUE_BYTE, "Byte"},
    [VALUE_SHORT] = {VALUE_SHORT, "Short"},    [VALUE_INT] = {VALUE_INT, "Int"},
    [VALUE_LONG] = {VALUE_LONG, "Long"},       [VALUE_FLOAT] = {VALUE_FLOAT, "Float"},
    [VALUE_DOUBLE] = {VALUE_DOUBLE, "Double"}, [VALUE_DATETIME] = {VALUE_DATETIME, "Date"},
    [VALUE_STRING] = {VALUE_STRING, "String"},
};

static bool add_cell(Buffer *text, Value value) {
    size_t start = text->count;
    return slots_add_value(text, value) && (value_is_number(value) || csv_cell_quote(text, start));
}

/* The values of one key that belong in one column of arrays, which is a set. Only vertices have
 * several. */
static bool add_array(WriteBuffer *out, const ExportedProperty *properties, const uint32_t *places,
                      size_t count, uint32_t slot) {
    Buffer *text = &out->text;
    size_t start = text->count;
    Buffer item = {out->scratch};
    ValueSet seen = {{out->scratch}};
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (places[i] != slot) {
            continue;
        }
        size_t distinct = seen.values.count;
        uint32_t ordinal = 0;
        TRY(count == 1 || value_set_intern(&seen, properties[i].value, &ordinal));
        if (ordinal < distinct) {
            losses_note(&out->losses, LOSS_REPEATED_VALUE, KIND_VERTEX, properties->key, 1);
            continue;
        }
        bool would_escape = any && text_ends_with(buffer_text(&item), text_of("\\"));
        losses_note(&out->losses, LOSS_BACKSLASH, KIND_VERTEX, properties->key, would_escape);
        item.count = 0;
        TRY(buffer_add_string(text, would_escape ? " ;"
                                    : any        ? ";"
                                                 : "") &&
            slots_add_value(&item, properties[i].value) &&
            csv_cell_add_escaped(text, buffer_text(&item), ';'));
        any = true;
    }
    return !any || csv_cell_quote(text, start);
}

static bool add_properties(WriteBuffer *out, ElementKind kind, const ExportedElement *element) {
    const KeySlots *slots = (const KeySlots *)out->state + kind;
    const ExportedProperty *properties = element->properties.items;
    size_t count = element->properties.count;
    uint32_t *places = NULL;
    TRY(!count || ALLOCATE(out->scratch, places, count));
    for (size_t i = 0; i < count; i++) {
        places[i] = slots_place(out, slots, kind, &properties[i]);
    }

    size_t first = 0; /* The properties of the slot's key. */
    size_t end = 0;
    for (uint32_t number = 0; number < slots->all.count; number++) {
        const KeySlot *slot = &slots->all.items[number];
        while (end < count && properties[end].key <= slot->key) {
            end++;
        }
        while (first < end && properties[first].key < slot->key) {
            first++;
        }
        TRY(buffer_add_byte(&out->text, ','));
        if (first < end && slot->multi) {
            TRY(add_array(out, properties + first, places + first, end - first, number));
        } else if (first < end && places[first] == number) {
            TRY(add_cell(&out->text, properties[first].value));
        }
    }
    return buffer_add_byte(&out->text, '\n');
}

static bool add_element(WriteBuffer *out, ElementKind kind, const ExportedElement *element) {
    Buffer *text = &out->text;
    out->written[kind]++;
    slots_check_id(out, element->id);
    TRY(add_cell(text, element->id) && buffer_add_byte(text, ','));
    for (EdgeEnd end = 0; kind == KIND_EDGE && end < EDGE_ENDS; end++) {
        TRY(add_cell(text, element->ends[end]) && buffer_add_byte(text, ','));
    }
    /* A semicolon is escaped, since an import would split a vertex's label at it. */
    size_t start = text->count;
    return (kind == KIND_VERTEX ? csv_cell_add_escaped(text, element->label, ';')
                                : buffer_add_text(text, element->label)) &&
           csv_cell_quote(text, start) && add_properties(out, kind, element);
}

static bool add_vertex(WriteBuffer *out, const ExportedElement *vertex,
                       const VertexEdges *incident) {
    (void)incident;
    return add_element(out, KIND_VERTEX, vertex);
}

static bool add_edge(WriteBuffer *out, const ExportedElement *edge) {
    return add_element(out, KIND_EDGE, edge);
}

static bool add_header(WriteBuffer *out, ElementKind kind) {
    Buffer *text = &out->text;
    TRY(buffer_add_string(text, kind == KIND_VERTEX ? "~id,~label" : "~id,~from,~to,~label"));
    VECTOR_EACH(slot, &((const KeySlots *)out->state)[kind].all) {
        TRY(buffer_add_byte(text, ','));
        size_t start = text->count;
        TRY(csv_cell_add_escaped(text, write_buffer_key(out, kind, slot->key), ':') &&
            buffer_format(text, ":%s%s", slot->type_name, slot->multi ? "[]" : "") &&
            csv_cell_quote(text, start));
    }
    return buffer_add_byte(text, '\n');
}

/* A tilde marks Neptune's own columns, and a last backslash would escape the type's colon. */
static bool can_name(ElementKind kind, Text key) {
    (void)kind;
    return key.data[0] != '~' && key.data[key.length - 1] != '\\' &&
           text_trim(key).length == key.length;
}

static const void *open_columns(Arena *arena, const KeyTable *keys) {
    return slots_open(arena, keys, TYPES, can_name, false);
}

const Writer NEPTUNE_CSV_WRITER = {
    "csv",
    {".csv"},
    .splits_kinds = true,
    .open = open_columns,
    .add_header = add_header,
    .add_vertex = add_vertex,
    .add_edge = add_edge,
};
