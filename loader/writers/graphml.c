/* GraphML, with labels under the keys labelV and labelE, as TinkerPop has them. */
#include "base/number.h"
#include "loader/writers/slots.h"

static const SlotType TYPES[VALUE_TYPES] = {
    [VALUE_BOOL] = {VALUE_BOOL, "boolean"},
    [VALUE_BYTE] = {VALUE_INT},
    [VALUE_SHORT] = {VALUE_INT},
    [VALUE_INT] = {VALUE_INT, "int"},
    [VALUE_LONG] = {VALUE_LONG, "long"},
    [VALUE_FLOAT] = {VALUE_FLOAT, "float"},
    [VALUE_DOUBLE] = {VALUE_DOUBLE, "double"},
    [VALUE_STRING] = {VALUE_STRING, "string"},
};

static const struct {
    const char *tag;
    const char *label_key;
    const char *data_opening; /* The number of a slot follows. */
} KINDS[ELEMENT_KINDS] = {{"node", "labelV", "<data key=\"v"}, {"edge", "labelE", "<data key=\"e"}};

/* Parsers turn white space in attributes into spaces, and line ends anywhere into \n. */
static const char *const ENTITIES[] = {
    ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;", ['"'] = "&quot;",
    ['&'] = "&amp;", ['<'] = "&lt;",   ['>'] = "&gt;"};

/* XML 1.0 has no way to write the other controls, U+FFFE or U+FFFF. A control becomes its symbol
 * in Unicode's Control Pictures, so that texts that differ still do. */
static bool add_escaped(WriteBuffer *out, Text text, ElementKind kind, uint32_t key) {
    size_t written = 0;
    for (size_t at = 0; at < text.length; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        const char *entity = byte < LENGTH(ENTITIES) ? ENTITIES[byte] : NULL;
        bool reserved = byte == 0xEF && text.length - at >= 3 && text.data[at + 1] == '\xBF' &&
                        (unsigned char)text.data[at + 2] >= 0xBE;
        if (!entity && !reserved && byte >= ' ') {
            continue;
        }
        char symbol[] = {'\xE2', '\x90', (char)(0x80 + byte), '\0'};
        losses_note(&out->losses, LOSS_CHARACTER, kind, key, !entity);
        TRY(buffer_append(&out->text, text.data + written, at - written) &&
            buffer_add_string(&out->text, entity     ? entity
                                          : reserved ? "\uFFFD"
                                                     : symbol));
        at += reserved ? 2 : 0;
        written = at + 1;
    }
    return buffer_add_text(&out->text, text_from(text, written));
}

static bool add_value(WriteBuffer *out, Value value, ElementKind kind, uint32_t key) {
    bool is_spelled_out = value_has_items(value) || value.type == VALUE_OPAQUE;
    if (!is_spelled_out && value_has_text(value)) {
        return add_escaped(out, value_text(value), kind, key);
    }
    if (!is_spelled_out) {
        return slots_add_value(&out->text, value);
    }
    Buffer json = {out->scratch};
    return slots_add_value(&json, value) && add_escaped(out, buffer_text(&json), kind, key);
}

static bool add_attribute(WriteBuffer *out, const char *opening, Value id) {
    return buffer_add_string(&out->text, opening) && add_value(out, id, KIND_VERTEX, NO_KEY) &&
           buffer_add_byte(&out->text, '"');
}

static bool add_property(WriteBuffer *out, ElementKind kind, const ExportedProperty *property) {
    if (property->ordinal) {
        losses_note(&out->losses, LOSS_FURTHER_VALUE, kind, property->key, 1);
        losses_note(&out->losses, LOSS_META_PROPERTY, kind, property->key,
                    property->metas.length / 2);
        return true;
    }
    uint32_t slot = slots_place(out, (const KeySlots *)out->state + kind, kind, property);
    if (slot == NOT_FOUND) {
        return true;
    }
    char number[NUMBER_TEXT_SIZE];
    integer_to_text(slot, number);
    return buffer_add_string(&out->text, KINDS[kind].data_opening) &&
           buffer_add_string(&out->text, number) && buffer_add_string(&out->text, "\">") &&
           add_value(out, property->value, kind, property->key) &&
           buffer_add_string(&out->text, "</data>");
}

static bool add_data(WriteBuffer *out, ElementKind kind, const ExportedElement *element) {
    out->written[kind]++;
    slots_check_id(out, element->id);
    TRY(buffer_add_string(&out->text, "><data key=\"") &&
        buffer_add_string(&out->text, KINDS[kind].label_key) &&
        buffer_add_string(&out->text, "\">") && add_escaped(out, element->label, kind, NO_KEY) &&
        buffer_add_string(&out->text, "</data>"));
    VECTOR_EACH(property, &element->properties) {
        TRY(add_property(out, kind, property));
    }
    return true;
}

static bool add_vertex(WriteBuffer *out, const ExportedElement *vertex,
                       const VertexEdges *incident) {
    (void)incident;
    return add_attribute(out, "<node id=\"", vertex->id) && add_data(out, KIND_VERTEX, vertex) &&
           buffer_add_string(&out->text, "</node>\n");
}

static bool add_edge(WriteBuffer *out, const ExportedElement *edge) {
    return add_attribute(out, "<edge id=\"", edge->id) &&
           add_attribute(out, " source=\"", edge->ends[END_SOURCE]) &&
           add_attribute(out, " target=\"", edge->ends[END_TARGET]) &&
           (edge->undirected == out->all_undirected ||
            buffer_add_string(&out->text, " directed=\"false\"")) &&
           add_data(out, KIND_EDGE, edge) && buffer_add_string(&out->text, "</edge>\n");
}

static bool add_keys(WriteBuffer *out, ElementKind kind) {
    const KeySlots *slots = (const KeySlots *)out->state + kind;
    const char *tag = KINDS[kind].tag;
    TRY(buffer_format(&out->text,
                      "<key id=\"%s\" for=\"%s\" attr.name=\"%s\" attr.type=\"string\"/>\n",
                      KINDS[kind].label_key, tag, KINDS[kind].label_key));
    for (size_t i = 0; i < slots->all.count; i++) {
        const KeySlot *slot = &slots->all.items[i];
        TRY(buffer_format(&out->text, "<key id=\"%c%zu\" for=\"%s\" attr.name=\"", *kind_name(kind),
                          i, tag) &&
            add_escaped(out, write_buffer_key(out, kind, slot->key), kind, slot->key) &&
            buffer_format(&out->text, "\" attr.type=\"%s\"/>\n", slot->type_name));
    }
    return true;
}

static bool add_header(WriteBuffer *out, ElementKind kind) {
    (void)kind;
    return buffer_add_string(&out->text,
                             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                             "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n") &&
           add_keys(out, KIND_VERTEX) && add_keys(out, KIND_EDGE) &&
           buffer_format(&out->text, "<graph id=\"G\" edgedefault=\"%s\">\n",
                         out->all_undirected ? "undirected" : "directed");
}

static bool can_name(ElementKind kind, Text key) {
    return !text_is(key, KINDS[kind].label_key);
}

/* igraph refuses a file in which two keys have the same name. */
static const void *open_slots(Arena *arena, const KeyTable *keys) {
    return slots_open(arena, keys, TYPES, can_name, true);
}

const Writer GRAPHML_WRITER = {
    "graphml",
    {".graphml", ".xml"},
    .holds_undirected = true,
    .open = open_slots,
    .add_header = add_header,
    .footer = "</graph>\n</graphml>\n",
    .add_vertex = add_vertex,
    .add_edge = add_edge,
};
