#include "loader/formats/graphson_element.h"

#include "loader/lines.h"
#include "partition/id.h"

enum {
    QUOTED_BYTES = 24
};

/* The members of a vertex, an edge or a property. Any may be NULL. */
typedef struct Members {
    const Json *id;
    const Json *label;
    const Json *properties;
    const Json *value;
    const Json *out_vertex;
    const Json *in_vertex;
    const Json *out_edges;
    const Json *in_edges;
} Members;

bool element_reader_open(ElementReader *reader, const Source *source, Appender *appender,
                         Arena *scratch) {
    *reader = (ElementReader){source, appender, json_tape_open(scratch), .decoder = {scratch}};
    return reader->tape;
}

/* The array or object that `json` is or, as a g:List or a g:Vertex does, holds. */
static const Json *body_of(const ElementReader *reader, const Json *json) {
    return graphson_typed(&reader->decoder, json).body;
}

static const Json **place_of(Members *members, const Json *key) {
    return json_is(key, "id")           ? &members->id
           : json_is(key, "inV")        ? &members->in_vertex
           : json_is(key, "outV")       ? &members->out_vertex
           : json_is(key, "properties") ? &members->properties
           : json_is(key, "value")      ? &members->value
           : json_is(key, "label")      ? &members->label
           : json_is(key, "outE")       ? &members->out_edges
           : json_is(key, "inE")        ? &members->in_edges
                                        : NULL;
}

/* Whether the member only repeats what the element's position in the file says. */
static bool is_redundant(const Json *key) {
    return json_is(key, "@class") || json_is(key, "type") || json_is(key, "inVLabel") ||
           json_is(key, "outVLabel") || json_is(key, "vertex") || json_is(key, "key");
}

/* Finds the members that it can even after a fault, so that a rejected vertex has its label and its
 * edges. */
static bool find_members(ElementReader *reader, const Json *json, Members *members) {
    const Json *object = body_of(reader, json);
    *members = (Members){0};
    if (object->kind != JSON_OBJECT) {
        return graphson_refuse(&reader->decoder, "expected an object, and found %s",
                               json_kind_name(object));
    }
    bool sound = true;
    JSON_EACH_KEY(key, object) {
        const Json **place = place_of(members, key);
        if (place && !*place) {
            *place = key[1].kind == JSON_NULL && place != &members->value ? NULL : key + 1;
        } else if (sound && (place || !is_redundant(key))) {
            sound = graphson_refuse(&reader->decoder,
                                    place ? "\"%.*s\" is given twice"
                                          : "\"%.*s\" is not a key of GraphSON, which has "
                                            "properties under \"properties\"",
                                    TEXT_ARGUMENTS(json_text(key)));
        }
    }
    return sound;
}

/* The object under the member `name`, or the array of a g:Map that has the same form. */
static bool find_named(ElementReader *reader, const Json *json, const char *name,
                       const Json **object) {
    Typed typed = graphson_typed(&reader->decoder, json);
    bool named = typed.body->kind == JSON_OBJECT;
    if (typed.type && typed.body->kind == JSON_ARRAY && json_is(typed.type, "g:Map")) {
        size_t count = 0;
        named = true;
        JSON_EACH_ITEM(item, typed.body) {
            named &= count++ % 2 || item->kind == JSON_STRING;
        }
        named &= count % 2 == 0;
    }
    *object = typed.body;
    return named || graphson_refuse(&reader->decoder, "\"%s\" must be an object, and is %s", name,
                                    json_kind_name(typed.body));
}

static bool read_label(ElementReader *reader, const Json *label, Record *record) {
    if (!label) {
        record->label = source_label(reader->source);
        return true;
    }
    TRY(label->kind == JSON_STRING ||
        graphson_refuse(&reader->decoder, "a label must be a string, and this is %s",
                        json_kind_name(label)));
    record->label = json_text(label);
    return true;
}

/* The value of an edge's property or a meta-property, which may be wrapped with its key. */
static const Json *unwrap_property(const ElementReader *reader, const Json *key) {
    Typed typed = graphson_typed(&reader->decoder, key + 1);
    if (typed.body->kind != JSON_OBJECT || (typed.type && !json_is(typed.type, "g:Property"))) {
        return key + 1;
    }
    const Json *name = json_member(typed.body, "key");
    const Json *value = json_member(typed.body, "value");
    bool wrapped = value && (typed.type || (name && text_equal(json_text(name), json_text(key)) &&
                                            typed.body->inside == 4 + value->inside));
    return wrapped ? value : key + 1;
}

static bool read_metas(ElementReader *reader, const Json *json, int depth, Value *metas) {
    GraphsonDecoder *decoder = &reader->decoder;
    const Json *object;
    Values items = {0};
    TRY(find_named(reader, json, "properties", &object));
    JSON_EACH_KEY(key, object) {
        Value value;
        if (graphson_is_class_key(decoder, key)) {
            continue;
        }
        TRY(graphson_value(decoder, unwrap_property(reader, key), depth + 1, &value));
        if (value.type != VALUE_NULL) {
            TRY(VECTOR_PUSH(decoder->arena, &items, value_of_text(VALUE_STRING, json_text(key))));
            TRY(VECTOR_PUSH(decoder->arena, &items, value));
        }
    }
    TRY(graphson_distinct(decoder, VALUE_MAP, items.items, &items.count));
    *metas = items.count ? value_of_items(VALUE_MAP, items.items, items.count) : ABSENT_VALUE;
    return true;
}

/* One value of the key in hand, which is one of `several`, or the only one. */
static bool read_vertex_property(ElementReader *reader, const Json *json, bool several) {
    GraphsonDecoder *decoder = &reader->decoder;
    RecordProperty property = {reader->key};
    Members members = {.value = json};
    Typed typed = graphson_typed(decoder, json);
    if (typed.type ? json_is(typed.type, "g:VertexProperty") : json->kind == JSON_OBJECT) {
        TRY(find_members(reader, json, &members));
        TRY(members.value || graphson_refuse(decoder, "it has no \"value\""));
    }
    TRY(graphson_value(decoder, members.value, several, &property.value));
    if (property.value.type != VALUE_NULL) {
        TRY(graphson_id(decoder, members.id, &property.id));
        TRY(!members.properties ||
            read_metas(reader, members.properties, several, &property.metas));
    }
    return (several && property.value.type == VALUE_NULL) ||
           VECTOR_PUSH(decoder->arena, &reader->properties, property);
}

static bool read_vertex_key(ElementReader *reader, const Json *key) {
    const Json *list = body_of(reader, key + 1);
    if (list->kind != JSON_ARRAY) {
        return read_vertex_property(reader, key + 1, false);
    }
    JSON_EACH_ITEM(item, list) {
        TRY(read_vertex_property(reader, item, item->inside + 1U < list->inside));
    }
    return true;
}

static bool read_edge_key(ElementReader *reader, const Json *key) {
    RecordProperty property = {reader->key};
    return graphson_value(&reader->decoder, unwrap_property(reader, key), 0, &property.value) &&
           VECTOR_PUSH(reader->decoder.arena, &reader->properties, property);
}

static bool read_properties(ElementReader *reader, const Json *json, Record *record) {
    const Json *object;
    reader->properties.count = 0;
    if (!json) {
        return true;
    }
    TRY(find_named(reader, json, "properties", &object));
    JSON_EACH_KEY(key, object) {
        reader->key = json_text(key);
        TRY(graphson_is_class_key(&reader->decoder, key) ||
            (record->kind == KIND_VERTEX ? read_vertex_key : read_edge_key)(reader, key));
    }
    reader->key = (Text){0};
    record->properties = reader->properties.items;
    record->property_count = reader->properties.count;
    return true;
}

/* Rejects a record for the decoder's fault. Without a fault the load itself has failed, and this is
 * false. */
static bool reject(ElementReader *reader, const Record *record) {
    Arena *arena = reader->decoder.arena;
    const char *id = "";
    const char *key = "";
    TRY(reader->decoder.fault[0]);
    TRY(!id_is_valid(record->id) ||
        (id = arena_format(arena, " %s", id_describe(arena, record->id))));
    TRY(!reader->key.data ||
        (key = arena_format(arena, ", property \"%.*s\"", TEXT_ARGUMENTS(reader->key))));
    TRY(appender_reject(reader->appender, record, "%s%s%s: %s", kind_name(record->kind), id, key,
                        reader->decoder.fault));
    reader->decoder.fault[0] = '\0';
    reader->key = (Text){0};
    return true;
}

static bool read_end(ElementReader *reader, const Json *json, const char *name, Value *end) {
    TRY(json || graphson_refuse(&reader->decoder, "it has no \"%s\"", name));
    return graphson_id(&reader->decoder, json, end);
}

/* Completes an edge of which the vertex that lists it, if any, has given the label and one end. */
static bool read_edge(ElementReader *reader, const Members *members, Record *edge) {
    TRY(graphson_id(&reader->decoder, members->id, &edge->id));
    TRY(edge->from.type || read_end(reader, members->out_vertex, "outV", &edge->from));
    TRY(edge->to.type || read_end(reader, members->in_vertex, "inV", &edge->to));
    return read_properties(reader, members->properties, edge);
}

/* `lister` has what all edges of the list share. */
static bool add_listed_edges(ElementReader *reader, const Json *list, const Record *lister) {
    JSON_EACH_ITEM(item, list) {
        Record edge = *lister;
        Members members;
        edge.text = json_text(item);
        TRY(find_members(reader, item, &members) && read_edge(reader, &members, &edge)
                ? appender_add(reader->appender, &edge)
                : reject(reader, &edge));
    }
    return true;
}

static bool add_adjacent_edges(ElementReader *reader, const Json *json, const Record *vertex,
                               bool inward) {
    const char *name = inward ? "inE" : "outE";
    Record lister = {KIND_EDGE, vertex->origin, json_text(json),
                     .lister = inward ? LISTER_TARGET : LISTER_SOURCE};
    *(inward ? &lister.to : &lister.from) = vertex->id;
    const Json *object;
    if (!find_named(reader, json, name, &object)) {
        return reject(reader, &lister);
    }
    JSON_EACH_KEY(key, object) {
        const Json *list = body_of(reader, key + 1);
        lister.label = json_text(key);
        lister.text = json_text(key + 1);
        if (list->kind == JSON_ARRAY) {
            TRY(add_listed_edges(reader, list, &lister));
        } else if (!graphson_is_class_key(&reader->decoder, key)) {
            TRY(graphson_refuse(&reader->decoder, "\"%s\" must hold arrays, and has %s", name,
                                json_kind_name(list)) ||
                reject(reader, &lister));
        }
    }
    return true;
}

/* The edges of a rejected vertex are still added, so that they are counted and then found to
 * dangle. */
static bool add_vertex(ElementReader *reader, const Members *members, bool sound, Record *vertex) {
    GraphsonDecoder *decoder = &reader->decoder;
    sound = graphson_id(decoder, members->id, &vertex->id) && sound &&
            (members->id || graphson_refuse(decoder, "it has no \"id\"")) &&
            read_properties(reader, members->properties, vertex);
    TRY(sound ? appender_add(reader->appender, vertex) : reject(reader, vertex));
    if (id_is_valid(vertex->id)) {
        TRY(!members->out_edges || add_adjacent_edges(reader, members->out_edges, vertex, false));
        TRY(!members->in_edges || add_adjacent_edges(reader, members->in_edges, vertex, true));
    }
    return true;
}

static bool add_element(ElementReader *reader, const Json *json, Record record) {
    Members members;
    reader->decoder.classes = json_member(json, "@class");
    record.text = json_text(json);
    bool sound = find_members(reader, json, &members);
    sound &= read_label(reader, members.label, &record);
    if (record.kind == KIND_VERTEX && !members.out_vertex && !members.in_vertex) {
        return add_vertex(reader, &members, sound, &record);
    }
    record.kind = KIND_EDGE;
    return sound && read_edge(reader, &members, &record) ? appender_add(reader->appender, &record)
                                                         : reject(reader, &record);
}

/* The message quotes the text at the fault and gives its offset, since a line may be megabytes
 * long. */
static bool reject_malformed(ElementReader *reader, Record record) {
    const JsonTape *tape = reader->tape;
    record.origin += lines_count(record.text, tape->fault_offset);
    if (tape->cut) {
        return appender_reject(reader->appender, &record, "%s", tape->fault);
    }
    /* yajl stops after the first byte that it cannot take. */
    Text rest = text_from(record.text, LARGER(tape->fault_offset, 1) - 1);
    Text near = lines_take(&rest);
    near.length = text_valid_length((Text){near.data, SMALLER(near.length, QUOTED_BYTES)});
    Text word = text_from(near, text_starts_with(near, text_of("-")));
    bool is_real = text_starts_with(word, text_of("NaN")) || text_starts_with(word, text_of("Inf"));
    return appender_reject(
        reader->appender, &record, "%s (%zu byte%s into the record, at `%.*s`)%s", tape->fault,
        tape->fault_offset, tape->fault_offset == 1 ? "" : "s", TEXT_ARGUMENTS(near),
        is_real ? "; JSON has NaN and Infinity only in quotes" : "");
}

bool element_reader_read(ElementReader *reader, Text text, uint64_t line, ElementKind expected) {
    JsonTape *tape = reader->tape;
    Record record = {expected, origin_of(reader->source->number, line), text};
    TRY(json_tape_read(tape, text));
    if (tape->fault) {
        return reject_malformed(reader, record);
    }
    for (size_t at = 0; at < tape->tokens.count; at += 1U + tape->tokens.items[at].inside) {
        TRY(add_element(reader, &tape->tokens.items[at], record));
    }
    return true;
}
