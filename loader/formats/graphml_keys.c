#include "loader/formats/graphml_keys.h"

#include "loader/cell.h"
#include "loader/formats/xml_parser.h"

#include <float.h>
#include <math.h>

/* GraphML's own types, then what Gephi and others write. Any other, such as a list, stays text. */
static ValueType type_named(const char *name) {
    static const struct {
        const char *name;
        ValueType type;
    } TYPES[] = {
        {"boolean", VALUE_BOOL},
        {"int", VALUE_INT},
        {"long", VALUE_LONG},
        {"float", VALUE_FLOAT},
        {"double", VALUE_DOUBLE},
        {"bool", VALUE_BOOL},
        {"integer", VALUE_INT},
        {"short", VALUE_SHORT},
        {"byte", VALUE_BYTE},
        {"biginteger", VALUE_BIGINT},
        {"bigdecimal", VALUE_BIGDECIMAL},
    };
    for (size_t i = 0; name && i < LENGTH(TYPES); i++) {
        if (text_is_any_case(text_trim(text_of(name)), TYPES[i].name)) {
            return TYPES[i].type;
        }
    }
    return VALUE_STRING;
}

static bool slot_of(GraphmlKeys *keys, ElementKind kind, Text id, GraphmlKey ***slot) {
    uint32_t ordinal;
    TRY(dictionary_intern(&keys->ids[kind], id, &ordinal));
    TRY(ordinal < keys->keys[kind].count || VECTOR_PUSH(keys->arena, &keys->keys[kind], NULL));
    *slot = &keys->keys[kind].items[ordinal];
    return true;
}

/* A key also serves the kind that it is not for, unless that has its own with the same id. */
static bool enter(GraphmlKeys *keys, const char *id, GraphmlKey *key, bool *is_new,
                  const char **fault) {
    *is_new = false;
    for (ElementKind kind = 0; kind < ELEMENT_KINDS; kind++) {
        GraphmlKey **slot;
        TRY(slot_of(keys, kind, text_of(id), &slot));
        const GraphmlKey *old = *slot;
        if (old && old->applies[kind] && key->applies[kind] &&
            (!old->declared || old->type != key->type || !text_equal(old->name, key->name))) {
            return (*fault = arena_format(
                        keys->arena, "the key \"%.*s\" is declared %s", TEXT_ARGUMENTS(text_of(id)),
                        old->declared ? "twice, differently"
                                      : "after its first <data>; import a file and not a pipe, or "
                                        "move the <key> above the <graph>"));
        }
        if (!old || (key->applies[kind] && !old->applies[kind])) {
            *slot = key;
            *is_new = true;
        }
    }
    return true;
}

/* NetworkX numbers its keys d0, d1 and so on, and declares all of NumPy's reals as float. */
static bool is_numbered(const char *id) {
    return id[0] == 'd' && id[1] && !id[1 + strspn(id + 1, "0123456789")];
}

static ValueType type_to_read(const GraphmlKeys *keys, const char *id, Text name,
                              const char **attributes) {
    ValueType type = type_named(xml_attribute(attributes, "attr.type"));

    /* APOC gives the type of a list's items, and writes the list as JSON. */
    if (xml_attribute(attributes, "attr.list") ||
        (type != VALUE_BOOL && key_types_find(keys->types, name))) {
        return VALUE_STRING;
    }
    return type == VALUE_FLOAT && is_numbered(id) ? VALUE_DOUBLE : type;
}

bool graphml_keys_declare(GraphmlKeys *keys, const char **attributes, GraphmlKey **key,
                          const char **fault) {
    const char *id = xml_attribute(attributes, "id");
    const char *name = xml_attribute(attributes, "attr.name");
    const char *domain = xml_attribute(attributes, "for");
    if (!id) {
        *fault = "a <key> has no id";
        return true;
    }
    bool named = name && *name;
    const char *kept;
    TRY(ALLOCATE(keys->arena, *key, 1));
    TRY(kept = arena_copy(keys->arena, text_of(named ? name : id)));

    **key = (GraphmlKey){text_of(kept), type_to_read(keys, id, text_of(kept), attributes), named,
                         xml_attribute(attributes, "yfiles.type"), .declared = true};
    bool all = !domain || text_is_any_case(text_of(domain), "all");
    (*key)->applies[KIND_VERTEX] = all || text_is_any_case(text_of(domain), "node");
    (*key)->applies[KIND_EDGE] = all || text_is_any_case(text_of(domain), "edge");
    bool is_new;
    TRY(enter(keys, id, *key, &is_new, fault));
    *key = is_new ? *key : NULL;
    keys->declarations++;
    return true;
}

GraphmlKey *graphml_keys_find(const GraphmlKeys *keys, ElementKind kind, Text id) {
    uint32_t ordinal = dictionary_find(&keys->ids[kind], id);
    return ordinal == NOT_FOUND ? NULL : keys->keys[kind].items[ordinal];
}

bool graphml_keys_assume(GraphmlKeys *keys, ElementKind kind, Text id, GraphmlKey **key) {
    GraphmlKey **slot;
    TRY(slot_of(keys, kind, id, &slot) && ALLOCATE(keys->arena, *slot, 1));
    **slot = (GraphmlKey){keys->ids[kind].keys.items[slot - keys->keys[kind].items], VALUE_STRING};
    (*slot)->applies[kind] = true;
    *key = *slot;
    return true;
}

/* A float is kept if the text is how a float is written: exactly, or with its fewest digits. */
static Parsed parse_float(Text text, Value *number) {
    Parsed parsed = number_parse(text, VALUE_FLOAT, number);
    if (parsed == PARSED && text.length <= FLT_DIG + 1 && isnormal((float)number->real)) {
        return PARSED;
    }
    Value wide;
    Value shortest = {0};
    char digits[NUMBER_TEXT_SIZE];
    Parsed as_wide = number_parse(text, VALUE_DOUBLE, &wide);
    if (parsed == PARSED && as_wide == PARSED) {
        number_parse((Text){digits, real_to_text(number->real, true, digits)}, VALUE_DOUBLE,
                     &shortest);
        if (isnan(wide.real) || wide.real == number->real || wide.real == shortest.real) {
            return PARSED;
        }
    }
    *number = wide;
    return as_wide;
}

static Parsed parse_number(Text text, ValueType type, Value *number) {
    if (type == VALUE_FLOAT) {
        return parse_float(text, number);
    }
    Parsed parsed = number_parse(text, type, number);
    bool may_widen = parsed == PARSED_OUT_OF_RANGE && (type == VALUE_INT || type == VALUE_LONG);
    return may_widen ? parse_number(text, type == VALUE_INT ? VALUE_LONG : VALUE_BIGINT, number)
                     : parsed;
}

bool graphml_key_read(const GraphmlKey *key, Text text, Arena *arena, Value *value,
                      const char **fault) {
    if (key->type == VALUE_STRING) {
        *value = value_of_text(VALUE_STRING, text);
        return value_keep(arena, value);
    }
    text = text_trim(text);
    Parsed parsed = PARSED;
    *value = ABSENT_VALUE;
    if (text.length) {
        parsed = key->type == VALUE_BOOL ? cell_parse(text, (Locale){0}, VALUE_BOOL, value)
                                         : parse_number(text, key->type, value);
    }
    if (parsed == PARSED) {
        return value_keep(arena, value);
    }
    *value = ABSENT_VALUE;
    return (*fault = arena_format(arena, "property \"%.*s\": \"%.*s\" is %s %s",
                                  TEXT_ARGUMENTS(key->name), TEXT_ARGUMENTS(text),
                                  parsed == PARSED_MALFORMED ? "not a valid" : "out of range for",
                                  value_type_name(key->type)));
}
