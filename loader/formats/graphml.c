/* GraphML as a format: follows expat's events through keys, data and nested graphs. The nodes and
 * edges become records in graphml_element.c. */
#include "loader/formats/graphml_element.h"
#include "loader/formats/graphml_yed.h"
#include "loader/formats/xml_parser.h"
#include "loader/formats/xml_text.h"

enum {
    DEEPEST_TAG = 256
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

typedef struct Graphml {
    Arena *arena;
    XmlParser *xml;
    Appender *appender;
    GraphmlKeys *keys;
    Text namespace; /* The root's namespace and its separator. Files differ in it. */

    Text head;
    bool is_whole;
    bool has_looked_ahead;
    bool is_looking_ahead; /* This is the second pass, which reads only <key> tags. */

    size_t depth;
    Tag tags[DEEPEST_TAG];
    Directedness edge_defaults[DEEPEST_TAG]; /* Of the innermost <graph> at each depth. */
    GraphmlKey *key;                         /* Of the <key> or <data> in hand. */
    size_t text_depth; /* Of the <data> or <default> whose text is being gathered, or 0. */
    Buffer text;
    bool has_markup;
    size_t data_depth; /* Of the <data> in hand, or 0. */
    bool is_caption;   /* The text being gathered is a yEd caption within that <data>. */

    GraphmlElements elements;
} Graphml;

static bool look_ahead(Graphml *graphml);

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

static bool begin_element(Graphml *graphml, Tag tag, const char **attributes) {
    bool looks_ahead = graphml->is_whole || !graphml->keys->declarations;
    TRY(!looks_ahead || look_ahead(graphml));
    return graphml_element_begin(&graphml->elements,
                                 tag == TAG_NODE   ? GRAPHML_NODE
                                 : tag == TAG_EDGE ? GRAPHML_EDGE
                                                   : GRAPHML_HYPEREDGE,
                                 xml_parser_origin(graphml->xml), attributes,
                                 graphml->edge_defaults[graphml->depth - 1]);
}

static void gather_text(Graphml *graphml) {
    graphml->text_depth = graphml->key->foreign ? 0 : graphml->depth;
    graphml->text.count = 0;
    graphml->has_markup = false;
}

static bool begin_data(Graphml *graphml, const char **attributes) {
    OpenElement *element = graphml_innermost(&graphml->elements);
    const char *id = xml_attribute(attributes, "key");
    if (!id) {
        element->fault = "a <data> has no key";
        return true;
    }
    ElementKind kind = element->record.kind;
    graphml->key = graphml_keys_find(graphml->keys, kind, text_of(id));
    if (!graphml->key) {
        TRY(look_ahead(graphml));
        graphml->key = graphml_keys_find(graphml->keys, kind, text_of(id));
        TRY(graphml->key || graphml_keys_assume(graphml->keys, kind, text_of(id), &graphml->key));
    }
    graphml->data_depth = graphml->depth;
    gather_text(graphml);
    return true;
}

static bool begin_key(Graphml *graphml, const char **attributes) {
    const char *fault = NULL;
    TRY(graphml_keys_declare(graphml->keys, attributes, &graphml->key, &fault));
    graphml->tags[graphml->depth - 1] = graphml->key ? TAG_KEY : TAG_IGNORED;
    return !fault || refuse(graphml, ERROR_INVALID, fault);
}

static bool begin_markup(Graphml *graphml, const char *name, const char **attributes) {
    Text given;
    if (!graphml->data_depth || graphml->is_caption ||
        graphml_innermost(&graphml->elements)->caption.type ||
        !yed_is_caption(name, attributes, &given)) {
        return true;
    }
    graphml->is_caption = true;
    graphml->text_depth = graphml->depth;
    graphml->text.count = 0;
    return buffer_add_text(&graphml->text, given);
}

/* A tag counts only where it has a meaning. The data of a graph or a port is not kept. */
static Tag tag_within(const Graphml *graphml, Tag tag, Tag parent) {
    bool is_element = tag == TAG_NODE || tag == TAG_EDGE || tag == TAG_HYPEREDGE;
    bool counts = !(is_element && graphml->is_looking_ahead) && parent != TAG_IGNORED &&
                  parent != TAG_DATA && parent != TAG_DEFAULT &&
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
                  ? tag_within(graphml, tag_named(graphml, name), graphml->tags[graphml->depth - 1])
                  : TAG_GRAPHML;
    Directedness outer =
        graphml->depth ? graphml->edge_defaults[graphml->depth - 1] : DIRECTION_UNSTATED;
    graphml->edge_defaults[graphml->depth] =
        tag == TAG_GRAPH ? graphml_direction(xml_attribute(attributes, "edgedefault"), outer)
                         : outer;
    graphml->tags[graphml->depth++] = tag;
    graphml->has_markup = true;

    switch (tag) {
    case TAG_DATA:
        return begin_data(graphml, attributes);
    case TAG_NODE:
    case TAG_EDGE:
    case TAG_HYPEREDGE:
        return begin_element(graphml, tag, attributes);
    case TAG_KEY:
        return begin_key(graphml, attributes);
    case TAG_IGNORED:
        return begin_markup(graphml, name, attributes);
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
    TRY(take_text(graphml, graphml->elements.values, &datum.value,
                  &graphml_innermost(&graphml->elements)->fault));
    return !datum.value.type || VECTOR_PUSH(graphml->arena, &graphml->elements.data, datum);
}

static bool end_caption(Graphml *graphml) {
    Text text = graphml->text.count ? text_trim(buffer_text(&graphml->text)) : (Text){0};
    Value *caption = &graphml_innermost(&graphml->elements)->caption;
    graphml->is_caption = false;
    graphml->text_depth = 0;
    *caption = text.length ? value_of_text(VALUE_STRING, text) : ABSENT_VALUE;
    return value_keep(graphml->elements.values, caption);
}

static bool end_default(Graphml *graphml) {
    const char *fault = NULL;
    for (ElementKind kind = 0; kind < ELEMENT_KINDS; kind++) {
        if (graphml->key->applies[kind] && graphml->elements.has_added[kind]) {
            return refuse(graphml, ERROR_UNSUPPORTED,
                          "this <default> comes after elements that would have had it; move its "
                          "<key> above the <graph>");
        }
    }
    TRY(take_text(graphml, graphml->keys->arena, &graphml->key->preset, &fault));
    TRY(!fault || refuse(graphml, ERROR_INVALID, fault));
    return VECTOR_PUSH(graphml->keys->arena, &graphml->keys->with_presets, graphml->key);
}

static bool end_tag(Graphml *graphml) {
    bool ends_text = graphml->depth == graphml->text_depth;
    switch (graphml->tags[--graphml->depth]) {
    case TAG_DATA:
        graphml->data_depth = 0;
        return !ends_text || end_data(graphml);
    case TAG_IGNORED:
        return !ends_text || end_caption(graphml);
    case TAG_DEFAULT:
        return !ends_text || end_default(graphml);
    case TAG_NODE:
    case TAG_EDGE:
    case TAG_HYPEREDGE:
        return graphml_element_end(&graphml->elements, graphml->appender);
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
    bool is_wanted =
        graphml->is_caption ? graphml->depth == graphml->text_depth : graphml->text_depth;
    if (is_wanted && !add_text(graphml, (Text){text, (size_t)length})) {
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

static Graphml *graphml_open(Arena *arena, LoadReport *report, const Source *source, Text head,
                             GraphmlKeys *keys) {
    Graphml *graphml;
    XmlParser *xml = xml_parser_open(arena, report, source, head);
    Arena *values = arena_child(arena);
    if (!xml || !values || !ALLOCATE(arena, graphml, 1)) {
        return NULL;
    }
    *graphml = (Graphml){arena, xml, .keys = keys, .text = {arena},
                         .elements = {arena, values, source, keys}};
    XML_SetUserData(xml->expat, graphml);
    XML_SetElementHandler(xml->expat, on_begin, on_end);
    XML_SetCharacterDataHandler(xml->expat, on_text);
    XML_SetSkippedEntityHandler(xml->expat, on_skipped_entity);
    return graphml;
}

/* Declares the keys that are further down, by a second pass over the file. */
static bool look_ahead(Graphml *graphml) {
    if (graphml->has_looked_ahead) {
        return true;
    }
    graphml->has_looked_ahead = true;
    Arena *arena = arena_child(graphml->arena);
    const Source *source = graphml->xml->source;
    XmlText text = {source, graphml->is_whole ? graphml->head : (Text){0}};
    size_t count;
    TRY(arena && xml_text_count_tags(arena, text, TAG_NAMES[TAG_KEY], &count));
    if (count > graphml->keys->declarations) {
        Graphml *ahead;
        TRY(ahead =
                graphml_open(arena, graphml->xml->report, source, graphml->head, graphml->keys));
        ahead->is_looking_ahead = true;
        memcpy(ahead->elements.has_added, graphml->elements.has_added,
               sizeof ahead->elements.has_added);
        TRY(xml_text_parse(arena, text, ahead->xml));
    }
    arena_close(arena);
    return true;
}

static bool open_graphml(Arena *arena, LoadReport *report, const Source *source, Text head,
                         bool whole, FormatReader *reader) {
    GraphmlKeys *keys;
    Graphml *graphml;
    TRY(ALLOCATE(arena, keys, 1) && (graphml = graphml_open(arena, report, source, head, keys)));
    *keys = graphml_keys_empty(arena, source->options.types);
    graphml->head = head;
    graphml->is_whole = whole;
    *reader = (FormatReader){SPLIT_NOWHERE, graphml->xml->skipped, graphml, read_piece};
    return true;
}

/* Any XML is accepted, so that the error can say that it is not GraphML. */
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
