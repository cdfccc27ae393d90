/* GraphML: nodes and edges, at any depth of nested graphs, from expat's events. */
#include "loader/formats/graphml_keys.h"
#include "loader/formats/xml_parser.h"
#include "partition/id.h"

enum {
    DEEPEST_TAG = 256,
    ELEMENTS_PER_CLEARING = 256,
};

typedef enum Tag {
    TAG_DATA,
    TAG_EDGE,
    TAG_NODE,
    TAG_KEY,
    TAG_DEFAULT,
    TAG_HYPEREDGE,
    TAG_LOCATOR,
    TAG_GRAPH,
    TAG_GRAPHML,
    TAG_IGNORED, /* With all that it holds: descriptions, ports, other namespaces. */
} Tag;

static const char *const TAG_NAMES[TAG_IGNORED] = {
    "data", "edge", "node", "key", "default", "hyperedge", "locator", "graph", "graphml"};

/* A node or an edge whose end tag is still to come. */
typedef struct OpenElement {
    Record record;
    size_t first_datum;
    const char *fault;
} OpenElement;

typedef struct Datum {
    GraphmlKey *key;
    Value value;
} Datum;

typedef struct Graphml {
    Arena *arena;
    XmlParser *xml;
    Appender *appender;
    GraphmlKeys keys;
    Text namespace; /* Of the root, with its separator: files differ in what they call it. */

    size_t depth;
    Tag tags[DEEPEST_TAG];
    Directedness edge_defaults[DEEPEST_TAG]; /* Of the innermost <graph> at each depth. */
    GraphmlKey *key;                         /* Of the <key> or <data> in hand. */
    size_t text_depth; /* Of the <data> or <default> whose text is being gathered, or 0. */
    Buffer text;
    bool has_markup;

    Arena *values; /* Of the open elements. */
    VECTOR(OpenElement) open;
    VECTOR(Datum) data;
    VECTOR(RecordProperty) properties;
    uint64_t elements; /* That have ended. */
    uint64_t next_clearing;
} Graphml;

static bool refuse(const Graphml *graphml, ErrorKind kind, const char *cause) {
    return load_report_fail(graphml->xml->report, kind, xml_parser_origin(graphml->xml), "%s",
                            cause);
}

static bool begin_root(Graphml *graphml, const char *name) {
    const char *separator = strrchr(name, XML_NAMESPACE_SEPARATOR);
    const char *local = separator ? separator + 1 : name;
    if (!text_is_any_case(text_of(local), "graphml")) {
        return load_report_fail(
            graphml->xml->report, ERROR_INVALID, xml_parser_origin(graphml->xml),
            "this XML is not GraphML: it begins with <%.*s>", TEXT_ARGUMENTS(text_of(local)));
    }
    graphml->namespace = (Text){name, (size_t)(local - name)};
    return (graphml->namespace.data = arena_copy(graphml->arena, graphml->namespace));
}

static Tag tag_named(const Graphml *graphml, const char *name) {
    Text local = text_of(name);
    if (text_starts_with(local, graphml->namespace)) {
        local = text_from(local, graphml->namespace.length);
    }
    Tag tag = 0;
    while (tag < TAG_IGNORED && !text_is_any_case(local, TAG_NAMES[tag])) {
        tag++;
    }
    return tag;
}

static bool keep_attribute(Graphml *graphml, const char **attributes, const char *name,
                           Value *value) {
    const char *text = xml_attribute(attributes, name);
    *value = text && *text ? value_of_string(text) : ABSENT_VALUE;
    return value_keep(graphml->values, value);
}

/* Reads edgedefault or directed. What is not a known word says nothing. */
static Directedness read_direction(const char *attribute, Directedness otherwise) {
    static const struct {
        const char *word;
        Directedness directedness;
    } WORDS[] = {
        {"directed", STATED_DIRECTED}, {"undirected", STATED_UNDIRECTED},
        {"true", STATED_DIRECTED},     {"false", STATED_UNDIRECTED},
        {"1", STATED_DIRECTED},        {"0", STATED_UNDIRECTED},
    };
    for (size_t i = 0; attribute && i < LENGTH(WORDS); i++) {
        if (text_is_any_case(text_trim(text_of(attribute)), WORDS[i].word)) {
            return WORDS[i].directedness;
        }
    }
    return otherwise;
}

static bool begin_element(Graphml *graphml, Tag tag, const char **attributes) {
    OpenElement element = {
        {tag == TAG_NODE ? KIND_VERTEX : KIND_EDGE, xml_parser_origin(graphml->xml)},
        graphml->data.count};
    Record *record = &element.record;
    TRY(keep_attribute(graphml, attributes, "id", &record->id));
    if (tag == TAG_NODE) {
        element.fault = record->id.type ? NULL : "it has no id";
    } else if (tag == TAG_HYPEREDGE) {
        element.fault = "a hyperedge has no place in a property graph; make it a node";
    } else {
        /* Where TinkerPop 2 and Neo4j's APOC put the label. */
        Value label;
        TRY(keep_attribute(graphml, attributes, "label", &label));
        TRY(keep_attribute(graphml, attributes, "source", &record->from));
        TRY(keep_attribute(graphml, attributes, "target", &record->to));
        record->label = value_text(label);
        record->directedness = read_direction(xml_attribute(attributes, "directed"),
                                              graphml->edge_defaults[graphml->depth - 1]);
        element.fault = !record->from.type ? "it has no source"
                        : !record->to.type ? "it has no target"
                                           : NULL;
    }
    return VECTOR_PUSH(graphml->arena, &graphml->open, element);
}

static OpenElement *innermost(const Graphml *graphml) {
    return &graphml->open.items[graphml->open.count - 1];
}

static void gather_text(Graphml *graphml) {
    graphml->text_depth = graphml->key->foreign ? 0 : graphml->depth;
    graphml->text.count = 0;
    graphml->has_markup = false;
}

static bool begin_data(Graphml *graphml, const char **attributes) {
    OpenElement *element = innermost(graphml);
    const char *id = xml_attribute(attributes, "key");
    if (!id) {
        element->fault = "a <data> has no key";
        return true;
    }
    TRY(graphml_keys_find(&graphml->keys, element->record.kind, text_of(id), &graphml->key));
    gather_text(graphml);
    return true;
}

/* A tag counts only where it has a meaning. The data of a graph or a port is not kept. */
static Tag tag_within(Tag tag, Tag parent) {
    bool counts = parent != TAG_IGNORED && parent != TAG_DATA && parent != TAG_DEFAULT &&
                  (tag != TAG_DATA || parent == TAG_NODE || parent == TAG_EDGE) &&
                  (tag == TAG_DEFAULT) == (parent == TAG_KEY);
    return counts ? tag : TAG_IGNORED;
}

static bool begin_tag(Graphml *graphml, const char *name, const char **attributes) {
    if (graphml->depth == DEEPEST_TAG) {
        return load_report_fail(graphml->xml->report, ERROR_LIMIT, xml_parser_origin(graphml->xml),
                                "tags nest deeper than %d", DEEPEST_TAG);
    }
    TRY(graphml->depth || begin_root(graphml, name));
    Tag tag = graphml->depth
                  ? tag_within(tag_named(graphml, name), graphml->tags[graphml->depth - 1])
                  : TAG_GRAPHML;
    Directedness outer =
        graphml->depth ? graphml->edge_defaults[graphml->depth - 1] : DIRECTION_UNSTATED;
    graphml->edge_defaults[graphml->depth] =
        tag == TAG_GRAPH ? read_direction(xml_attribute(attributes, "edgedefault"), outer) : outer;
    graphml->tags[graphml->depth++] = tag;
    graphml->has_markup = true;

    const char *fault = NULL;
    switch (tag) {
    case TAG_DATA:
        return begin_data(graphml, attributes);
    case TAG_NODE:
    case TAG_EDGE:
    case TAG_HYPEREDGE:
        return begin_element(graphml, tag, attributes);
    case TAG_KEY:
        TRY(graphml_keys_declare(&graphml->keys, attributes, &graphml->key, &fault));
        return !fault || refuse(graphml, ERROR_INVALID, fault);
    case TAG_DEFAULT:
        gather_text(graphml);
        return true;
    case TAG_LOCATOR:
        return refuse(graphml, ERROR_UNSUPPORTED,
                      "a <locator> points to another file, which is not read; remove it, and "
                      "import that file too");
    default:
        return true;
    }
}

/* Text with markup in it is a value only under a key that was named as a property. */
static bool take_text(Graphml *graphml, Arena *arena, Value *value, const char **fault) {
    Text text = graphml->text.count ? buffer_text(&graphml->text) : text_of("");
    bool is_drawing = graphml->has_markup && (!graphml->key->named || !text_trim(text).length);
    graphml->text_depth = 0;
    *value = ABSENT_VALUE;
    return is_drawing || graphml_key_read(graphml->key, text, arena, value, fault);
}

static bool end_data(Graphml *graphml) {
    Datum datum = {graphml->key};
    TRY(take_text(graphml, graphml->values, &datum.value, &innermost(graphml)->fault));
    return !datum.value.type || VECTOR_PUSH(graphml->arena, &graphml->data, datum);
}

static bool end_default(Graphml *graphml) {
    const char *fault = NULL;
    TRY(take_text(graphml, graphml->arena, &graphml->key->preset, &fault));
    TRY(!fault || refuse(graphml, ERROR_INVALID, fault));
    return VECTOR_PUSH(graphml->arena, &graphml->keys.with_presets, graphml->key);
}

static bool add_datum(Graphml *graphml, Datum datum, Record *record) {
    datum.key->element = graphml->elements;
    if (datum.value.type == VALUE_STRING &&
        text_is(datum.key->name, record->kind == KIND_VERTEX ? "labelV" : "labelE")) {
        record->label = text_trim(value_text(datum.value));
        return true;
    }
    return VECTOR_PUSH(graphml->arena, &graphml->properties,
                       (RecordProperty){datum.key->name, datum.value});
}

static bool complete_record(Graphml *graphml, size_t first_datum, Record *record) {
    graphml->elements++;
    graphml->properties.count = 0;
    for (size_t i = first_datum; i < graphml->data.count; i++) {
        TRY(add_datum(graphml, graphml->data.items[i], record));
    }
    graphml->data.count = first_datum;
    VECTOR_EACH(each, &graphml->keys.with_presets) {
        GraphmlKey *key = *each;
        if (key->applies[record->kind] && key->preset.type && key->element != graphml->elements) {
            TRY(add_datum(graphml, (Datum){key, key->preset}, record));
        }
    }

    record->label = record->label.length ? record->label : source_label(graphml->xml->source);
    record->properties = graphml->properties.items;
    record->property_count = graphml->properties.count;
    return true;
}

static bool end_element(Graphml *graphml) {
    OpenElement *element = innermost(graphml);
    Record *record = &element->record;
    TRY(complete_record(graphml, element->first_datum, record));
    if (element->fault) {
        TRY(appender_reject(
            graphml->appender, record, "%s%s%s: %s", record->kind == KIND_VERTEX ? "node" : "edge",
            record->id.type ? " " : "",
            record->id.type ? id_describe(graphml->values, record->id) : "", element->fault));
    } else {
        TRY(appender_add(graphml->appender, record));
    }
    if (--graphml->open.count == 0 && graphml->elements >= graphml->next_clearing) {
        graphml->next_clearing = graphml->elements + ELEMENTS_PER_CLEARING;
        arena_clear(graphml->values);
    }
    return true;
}

static bool end_tag(Graphml *graphml) {
    bool ends_text = graphml->depth == graphml->text_depth;
    switch (graphml->tags[--graphml->depth]) {
    case TAG_DATA:
        return !ends_text || end_data(graphml);
    case TAG_DEFAULT:
        return !ends_text || end_default(graphml);
    case TAG_NODE:
    case TAG_EDGE:
    case TAG_HYPEREDGE:
        return end_element(graphml);
    default:
        return true;
    }
}

static bool add_text(Graphml *graphml, Text text) {
    if (graphml->text.count + text.length > LONGEST_RECORD) {
        return load_report_fail(graphml->xml->report, ERROR_LIMIT, xml_parser_origin(graphml->xml),
                                "a value is longer than %d MB", LONGEST_RECORD >> 20);
    }
    return buffer_add_text(&graphml->text, text);
}

static void on_begin(void *data, const char *name, const char **attributes) {
    Graphml *graphml = data;
    if (!graphml->xml->stopped && !begin_tag(graphml, name, attributes)) {
        xml_parser_stop(graphml->xml);
    }
}

static void on_end(void *data, const char *name) {
    (void)name;
    Graphml *graphml = data;
    if (!graphml->xml->stopped && !end_tag(graphml)) {
        xml_parser_stop(graphml->xml);
    }
}

static void on_text(void *data, const char *text, int length) {
    Graphml *graphml = data;
    if (graphml->text_depth && !add_text(graphml, (Text){text, (size_t)length})) {
        xml_parser_stop(graphml->xml);
    }
}

/* An entity that only an external DTD could define would otherwise vanish from its text. */
static void on_skipped_entity(void *data, const char *name, int is_parameter) {
    Graphml *graphml = data;
    if (!is_parameter &&
        !load_report_fail(graphml->xml->report, ERROR_UNSUPPORTED, xml_parser_origin(graphml->xml),
                          "&%.*s; is not defined in this file, and external entities are not read",
                          TEXT_ARGUMENTS(text_of(name)))) {
        xml_parser_stop(graphml->xml);
    }
}

static bool read_piece(void *state, Piece piece, Appender *appender, Arena *scratch) {
    (void)scratch;
    Graphml *graphml = state;
    graphml->appender = appender;
    return xml_parser_read(graphml->xml, piece);
}

static bool open_graphml(Arena *arena, LoadReport *report, const Source *source, Text head,
                         bool whole, Reader *reader) {
    (void)whole;
    Graphml *graphml;
    TRY(ALLOCATE(arena, graphml, 1));
    *graphml =
        (Graphml){arena, xml_parser_open(arena, report, source, head),
                  .keys = graphml_keys_empty(arena), .text = {arena}, .values = arena_child(arena)};
    TRY(graphml->xml && graphml->values);

    XML_Parser expat = graphml->xml->expat;
    XML_SetUserData(expat, graphml);
    XML_SetElementHandler(expat, on_begin, on_end);
    XML_SetCharacterDataHandler(expat, on_text);
    XML_SetSkippedEntityHandler(expat, on_skipped_entity);
    *reader = (Reader){SPLIT_NOWHERE, graphml->xml->skipped, graphml, read_piece};
    return true;
}

/* Other XML is taken too, to be told that it is not GraphML. */
static int recognise(const Source *source, Text head) {
    Text text = text_trim(head);
    if (text_starts_with(text, text_of("<?xml")) ||
        (text_starts_with(text, text_of("<")) &&
         memmem(text.data, text.length, "graphml", strlen("graphml")))) {
        return 100;
    }
    bool named = source_is_named(source, ".graphml") || source_is_named(source, ".xml");
    return named ? 70 : 0;
}

const Format GRAPHML_FORMAT = {"graphml", recognise, open_graphml};
