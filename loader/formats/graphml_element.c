#include "loader/formats/graphml_element.h"

#include "loader/formats/graphml_apoc.h"
#include "loader/formats/graphml_yed.h"
#include "loader/formats/xml_parser.h"
#include "partition/id.h"

enum {
    ELEMENTS_PER_CLEARING = 256
};

static bool keep_attribute(GraphmlElements *elements, const char **attributes, const char *name,
                           Value *value) {
    const char *text = xml_attribute(attributes, name);
    *value = text && *text ? value_of_string(text) : ABSENT_VALUE;
    return value_keep(elements->values, value);
}

Directedness graphml_direction(const char *attribute, Directedness otherwise) {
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

bool graphml_element_begin(GraphmlElements *elements, GraphmlElementTag tag, Origin origin,
                           const char **attributes, Directedness edge_default) {
    OpenElement element = {{tag == GRAPHML_NODE ? KIND_VERTEX : KIND_EDGE, origin},
                           elements->data.count};
    Record *record = &element.record;
    TRY(keep_attribute(elements, attributes, "id", &record->id));
    TRY(keep_attribute(elements, attributes, apoc_label_key(record->kind),
                       &element.label_attribute));
    if (tag == GRAPHML_NODE) {
        element.fault = record->id.type ? NULL : "it has no id";
    } else if (tag == GRAPHML_HYPEREDGE) {
        element.fault = "a hyperedge has no place in a property graph; make it a node";
    } else {

        TRY(keep_attribute(elements, attributes, "source", &record->from));
        TRY(keep_attribute(elements, attributes, "target", &record->to));

        record->directedness =
            graphml_direction(xml_attribute(attributes, "directed"), edge_default);
        element.fault = !record->from.type ? "it has no source"
                        : !record->to.type ? "it has no target"
                                           : NULL;
    }
    return VECTOR_PUSH(elements->arena, &elements->open, element);
}

static bool add_datum(GraphmlElements *elements, Datum datum, OpenElement *element) {
    Record *record = &element->record;
    datum.key->element = elements->ended;
    if (apoc_repeats_label(record->kind, value_text(element->label_attribute), datum.key->name,
                           datum.value)) {
        return true;
    }
    if (datum.value.type == VALUE_STRING &&
        text_is(datum.key->name, record->kind == KIND_VERTEX ? "labelV" : "labelE")) {
        record->label = text_trim(value_text(datum.value));
        return true;
    }
    return VECTOR_PUSH(elements->arena, &elements->properties,
                       (RecordProperty){datum.key->name, datum.value});
}

/* The property of the element in hand that has the key, or NULL. */
static RecordProperty *find_property(const GraphmlElements *elements, const char *key) {
    VECTOR_EACH(property, &elements->properties) {
        if (text_is(property->key, key)) {
            return property;
        }
    }
    return NULL;
}

/* Finds the label of an element that has no labelV or labelE: in APOC's attribute, or else in its
 * <data>, which is all that survives a pass through other programs. */
static bool find_label(GraphmlElements *elements, OpenElement *element) {
    Record *record = &element->record;
    Text given = value_text(element->label_attribute);
    RecordProperty *datum = record->kind == KIND_VERTEX && !given.length
                                ? find_property(elements, apoc_label_key(KIND_VERTEX))
                                : NULL;
    if (datum && datum->value.type == VALUE_STRING && apoc_is_labels(value_text(datum->value))) {
        given = value_text(datum->value);
        size_t after = --elements->properties.count - (size_t)(datum - elements->properties.items);
        memmove(datum, datum + 1, after * sizeof *datum);
    }
    record->label = given.length ? given : source_label(elements->source);
    return record->kind != KIND_VERTEX || !apoc_is_labels(given) ||
           apoc_read_labels(elements->values, given, &record->label);
}

static bool complete_record(GraphmlElements *elements, OpenElement *element) {
    Record *record = &element->record;
    elements->ended++;
    elements->has_added[record->kind] = true;
    elements->properties.count = 0;
    for (size_t i = element->first_datum; i < elements->data.count; i++) {
        TRY(add_datum(elements, elements->data.items[i], element));
    }
    elements->data.count = element->first_datum;
    VECTOR_EACH(each, &elements->keys->with_presets) {
        GraphmlKey *key = *each;
        if (key->applies[record->kind] && key->preset.type && key->element != elements->ended) {
            TRY(add_datum(elements, (Datum){key, key->preset}, element));
        }
    }
    if (element->caption.type && !find_property(elements, YED_CAPTION_KEY)) {
        TRY(VECTOR_PUSH(elements->arena, &elements->properties,
                        (RecordProperty){text_of(YED_CAPTION_KEY), element->caption}));
    }

    TRY(record->label.length || find_label(elements, element));
    record->properties = elements->properties.items;
    record->property_count = elements->properties.count;
    return true;
}

bool graphml_element_end(GraphmlElements *elements, Appender *appender) {
    OpenElement *element = graphml_innermost(elements);
    Record *record = &element->record;
    TRY(complete_record(elements, element));
    if (element->fault) {
        TRY(appender_reject(
            appender, record, "%s%s%s: %s", record->kind == KIND_VERTEX ? "node" : "edge",
            record->id.type ? " " : "",
            record->id.type ? id_describe(elements->values, record->id) : "", element->fault));
    } else {
        TRY(appender_add(appender, record));
    }
    if (--elements->open.count == 0 && elements->ended >= elements->next_clearing) {
        elements->next_clearing = elements->ended + ELEMENTS_PER_CLEARING;
        arena_clear(elements->values);
    }
    return true;
}
