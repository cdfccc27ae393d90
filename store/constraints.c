#include "store/constraints.h"

#include "base/compare.h"

#include <stdio.h>

const char *const CARDINALITY_NAMES[CARDINALITIES] = {"default", "single", "list", "set"};
const char *const MULTIPLICITY_NAMES[MULTIPLICITIES] = {"multi", "simple", "many2one", "one2many",
                                                        "one2one"};

bool constraints_exist(const Manifest *manifest) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        for (size_t i = 0; i < manifest->elements[kind]->n_labels; i++) {
            const Label *label = manifest->elements[kind]->labels[i];
            bool constrained = label_is_constrained(label);
            for (size_t k = 0; label->declared && k < label->n_keys; k++) {
                constrained |= key_is_constrained(label->keys[k]);
            }
            if (constrained) {
                return true;
            }
        }
    }
    return false;
}

/* Takes the first of a vertex's labels off their joined name. */
static const Label *take_label(const Elements *elements, Text *rest) {
    Text one = schema_take_label(rest);
    char name[LONGEST_NAME + 1];
    snprintf(name, sizeof name, "%.*s", (int)one.length, one.data);
    return schema_label(elements, name);
}

static bool has_several(ElementKind kind, const char *label) {
    return kind == KIND_VERTEX && strstr(label, LABEL_SEPARATOR);
}

static void add_declaration(KeyDeclaration *declaration, const Key *key) {
    if (key) {
        declaration->exists = true;
        declaration->type = declaration->type ? declaration->type : schema_declared(key);
        declaration->cardinality =
            declaration->cardinality ? declaration->cardinality : key->cardinality;
    }
}

KeyDeclaration constraints_of_key(const Manifest *manifest, ElementKind kind, const char *label,
                                  const char *key) {
    const Elements *elements = manifest->elements[kind];
    KeyDeclaration declaration = {0};
    add_declaration(&declaration, schema_key(schema_label(elements, label), key));
    for (Text rest = text_of(has_several(kind, label) ? label : ""); rest.length;) {
        add_declaration(&declaration, schema_key(take_label(elements, &rest), key));
    }
    return declaration;
}

static bool has_label(const Elements *elements, ElementKind kind, const char *label) {
    bool has_each = has_several(kind, label);
    for (Text rest = text_of(label); has_each && rest.length;) {
        has_each = take_label(elements, &rest);
    }
    return has_each || schema_label(elements, label);
}

bool constraints_check_name(Arena *arena, const Manifest *manifest, ElementKind kind,
                            const char *label, const char *key, const char **refusal) {
    const Elements *elements = manifest->elements[kind];
    *refusal = NULL;
    if (!manifest->strict) {
        return true;
    }
    if (!has_label(elements, kind, label)) {
        Suggestion suggestion = {label};
        for (size_t i = 0; i < elements->n_labels; i++) {
            suggestion_offer(&suggestion, elements->labels[i]->name);
        }
        return (*refusal = arena_format(arena, "the graph is strict, and has no %s schema \"%s\"%s",
                                        schema_kind_name(kind), label,
                                        suggestion.best ? suggestion_advice(&suggestion)
                                                        : "; create it first"));
    }
    if (key && !constraints_of_key(manifest, kind, label, key).exists) {
        const Label *known = schema_label(elements, label);
        Suggestion suggestion = {key};
        for (size_t i = 0; known && i < known->n_keys; i++) {
            suggestion_offer(&suggestion, known->keys[i]->name);
        }
        return (*refusal = arena_format(
                    arena, "the graph is strict, and has no %s property \"%s\" in @%s%s",
                    schema_kind_name(kind), key, label,
                    suggestion.best ? suggestion_advice(&suggestion) : "; create it first"));
    }
    return true;
}

/* The values of a row, with null for an id or meta-properties that one lacks. */
typedef struct Properties {
    Values facets[FACET_METAS + 1];
    ValueSet seen;
} Properties;

static bool add_properties(Properties *properties, const Value facets[FACET_METAS + 1],
                           bool distinct) {
    const Value *values;
    size_t count = value_each(&facets[FACET_VALUES], &values);
    for (size_t i = 0; i < count; i++) {
        uint32_t ordinal = (uint32_t)properties->facets[FACET_VALUES].count;
        TRY(!distinct || value_set_intern(&properties->seen, values[i], &ordinal));
        bool is_new = ordinal == properties->facets[FACET_VALUES].count;
        for (Facet facet = FACET_VALUES; is_new && facet_is_property(facet); facet++) {
            const Value *items;
            Value item = i < value_each(&facets[facet], &items) ? items[i] : NULL_VALUE;
            TRY(VECTOR_PUSH(properties->seen.table.arena, &properties->facets[facet], item));
        }
    }
    return true;
}

bool constraints_append(Arena *arena, Cardinality cardinality, Value facets[FACET_METAS + 1],
                        const Value more[FACET_METAS + 1]) {
    Properties all = {.seen = {{arena}}};
    TRY(add_properties(&all, facets, cardinality == CARDINALITY_SET) &&
        add_properties(&all, more, cardinality == CARDINALITY_SET));
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        const Values *items = &all.facets[facet];
        bool any = false;
        VECTOR_EACH(item, items) {
            any |= item->type != VALUE_NULL;
        }
        facets[facet] = !any ? ABSENT_VALUE
                        : items->count == 1
                            ? items->items[0]
                            : value_of_items(VALUE_MULTI, items->items, items->count);
    }
    return true;
}
