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
static bool add_escaped(Page *page, Text text, ElementKind kind, uint32_t key) {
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
        losses_note(&page->losses, LOSS_CHARACTER, kind, key, !entity);
        TRY(buffer_append(&page->text, text.data + written, at - written) &&
            buffer_add_string(&page->text, entity     ? entity
                                           : reserved ? "\uFFFD"
                                                      : symbol));
        at += reserved ? 2 : 0;
        written = at + 1;
    }
    return buffer_add_text(&page->text, text_from(text, written));
}

static bool add_value(Page *page, Value value, ElementKind kind, uint32_t key) {
    bool is_spelled_out = value_has_items(value) || value.type == VALUE_OPAQUE;
    if (!is_spelled_out && value_has_text(value)) {
        return add_escaped(page, value_text(value), kind, key);
    }
    if (!is_spelled_out) {
        return slots_add_value(&page->text, value);
    }
    Buffer json = {page->scratch};
    return slots_add_value(&json, value) && add_escaped(page, buffer_text(&json), kind, key);
}

static bool add_attribute(Page *page, const char *opening, Value id) {
    return buffer_add_string(&page->text, opening) && add_value(page, id, KIND_VERTEX, NO_KEY) &&
           buffer_add_byte(&page->text, '"');
}

static bool add_property(Page *page, ElementKind kind, const ExportedProperty *property) {
    if (property->ordinal) {
        losses_note(&page->losses, LOSS_FURTHER_VALUE, kind, property->key, 1);
        losses_note(&page->losses, LOSS_META_PROPERTY, kind, property->key,
                    property->metas.length / 2);
        return true;
    }
    uint32_t slot = slots_place(page, (const Slots *)page->state + kind, kind, property);
    if (slot == NOT_FOUND) {
        return true;
    }
    char number[NUMBER_TEXT_SIZE];
    integer_to_text(slot, number);
    return buffer_add_string(&page->text, KINDS[kind].data_opening) &&
           buffer_add_string(&page->text, number) && buffer_add_string(&page->text, "\">") &&
           add_value(page, property->value, kind, property->key) &&
           buffer_add_string(&page->text, "</data>");
}

static bool add_data(Page *page, ElementKind kind, const Exported *element) {
    page->written[kind]++;
    slots_check_id(page, element->id);
    TRY(buffer_add_string(&page->text, "><data key=\"") &&
        buffer_add_string(&page->text, KINDS[kind].label_key) &&
        buffer_add_string(&page->text, "\">") && add_escaped(page, element->label, kind, NO_KEY) &&
        buffer_add_string(&page->text, "</data>"));
    VECTOR_EACH(property, &element->properties) {
        TRY(add_property(page, kind, property));
    }
    return true;
}

static bool add_vertex(Page *page, const Exported *vertex, const Surroundings *around) {
    (void)around;
    return add_attribute(page, "<node id=\"", vertex->id) && add_data(page, KIND_VERTEX, vertex) &&
           buffer_add_string(&page->text, "</node>\n");
}

static bool add_edge(Page *page, const Exported *edge) {
    return add_attribute(page, "<edge id=\"", edge->id) &&
           add_attribute(page, " source=\"", edge->ends[END_SOURCE]) &&
           add_attribute(page, " target=\"", edge->ends[END_TARGET]) &&
           (edge->undirected == page->all_undirected ||
            buffer_add_string(&page->text, " directed=\"false\"")) &&
           add_data(page, KIND_EDGE, edge) && buffer_add_string(&page->text, "</edge>\n");
}

static bool add_keys(Page *page, ElementKind kind) {
    const Slots *slots = (const Slots *)page->state + kind;
    const char *tag = KINDS[kind].tag;
    TRY(buffer_format(&page->text,
                      "<key id=\"%s\" for=\"%s\" attr.name=\"%s\" attr.type=\"string\"/>\n",
                      KINDS[kind].label_key, tag, KINDS[kind].label_key));
    for (size_t i = 0; i < slots->all.count; i++) {
        const Slot *slot = &slots->all.items[i];
        TRY(buffer_format(&page->text, "<key id=\"%c%zu\" for=\"%s\" attr.name=\"",
                          *kind_name(kind), i, tag) &&
            add_escaped(page, page_key(page, kind, slot->key), kind, slot->key) &&
            buffer_format(&page->text, "\" attr.type=\"%s\"/>\n", slot->type_name));
    }
    return true;
}

static bool add_header(Page *page, ElementKind kind) {
    (void)kind;
    return buffer_add_string(&page->text,
                             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                             "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n") &&
           add_keys(page, KIND_VERTEX) && add_keys(page, KIND_EDGE) &&
           buffer_format(&page->text, "<graph id=\"G\" edgedefault=\"%s\">\n",
                         page->all_undirected ? "undirected" : "directed");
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
