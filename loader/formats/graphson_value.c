#include "loader/formats/graphson_value.h"

#include "base/compare.h"
#include "base/datetime.h"
#include "base/number.h"
#include "base/uuid_text.h"
#include "loader/geoshape/geoshape.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct KnownType {
    Text name;
    ValueType type;
    uint8_t variant;
} KnownType;

#define NAMED(name) \
    { name, sizeof name - 1 }

/* The commonest come first. */
static const KnownType KNOWN_TYPES[] = {
    {NAMED("g:Int64"), VALUE_LONG},
    {NAMED("g:Int32"), VALUE_INT},
    {NAMED("g:Double"), VALUE_DOUBLE},
    {NAMED("g:Float"), VALUE_FLOAT},
    {NAMED("g:Date"), VALUE_DATETIME, VARIANT_DATE},
    {NAMED("g:Timestamp"), VALUE_DATETIME, VARIANT_TIMESTAMP},
    {NAMED("g:UUID"), VALUE_UUID},
    {NAMED("g:List"), VALUE_LIST},
    {NAMED("g:Set"), VALUE_SET},
    {NAMED("g:Map"), VALUE_MAP},
    {NAMED("gx:OffsetDateTime"), VALUE_DATETIME},
    {NAMED("gx:Instant"), VALUE_DATETIME, VARIANT_INSTANT},
    {NAMED("gx:Char"), VALUE_STRING, VARIANT_CHAR},
    {NAMED("gx:Byte"), VALUE_BYTE},
    {NAMED("gx:Int16"), VALUE_SHORT},
    {NAMED("gx:BigInteger"), VALUE_BIGINT},
    {NAMED("gx:BigDecimal"), VALUE_BIGDECIMAL},
    {NAMED("java.lang.Long"), VALUE_LONG},
    {NAMED("java.lang.Integer"), VALUE_INT},
    {NAMED("java.lang.Double"), VALUE_DOUBLE},
    {NAMED("java.lang.Float"), VALUE_FLOAT},
    {NAMED("java.lang.Short"), VALUE_SHORT},
    {NAMED("java.lang.Byte"), VALUE_BYTE},
    {NAMED("java.math.BigInteger"), VALUE_BIGINT},
    {NAMED("java.math.BigDecimal"), VALUE_BIGDECIMAL},
    {NAMED("java.util.UUID"), VALUE_UUID},
    {NAMED("java.util.Date"), VALUE_DATETIME, VARIANT_DATE},
    {NAMED("java.sql.Timestamp"), VALUE_DATETIME, VARIANT_TIMESTAMP},
    {NAMED("java.time.OffsetDateTime"), VALUE_DATETIME},
    {NAMED("java.time.Instant"), VALUE_DATETIME, VARIANT_INSTANT},
    {NAMED("java.lang.Character"), VALUE_STRING, VARIANT_CHAR},
};

bool graphson_refuse(GraphsonDecoder *decoder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(decoder->fault, sizeof decoder->fault, format, arguments);
    va_end(arguments);
    return false;
}

static Typed typed_object(const Json *object) {
    const Json *first = object + 1;
    const Json *second = json_next(first + 1);
    const Json *end = json_next(object);
    if (second < end && json_next(second + 1) == end) {
        if (json_is(first, "@type") && json_is(second, "@value") && first[1].kind == JSON_STRING) {
            return (Typed){first + 1, second + 1};
        }
        if (json_is(first, "@value") && json_is(second, "@type") && second[1].kind == JSON_STRING) {
            return (Typed){second + 1, first + 1};
        }
    }
    return (Typed){NULL, object};
}

Typed graphson_typed(const GraphsonDecoder *decoder, const Json *json) {
    if (json->inside < 2) {
        return (Typed){NULL, json};
    }
    if (json->kind == JSON_OBJECT) {
        return typed_object(json);
    }
    bool classed =
        decoder->classes && json[1].kind == JSON_STRING && json_next(json + 2) == json_next(json);
    return classed ? (Typed){json + 1, json + 2} : (Typed){NULL, json};
}

/* Java has many classes of each collection, such as java.util.Collections$SingletonList. */
static bool is_java_collection(const Json *class, const char *noun) {
    return text_starts_with(json_text(class), text_of("java.util.")) &&
           memmem(class->text, class->length, noun, strlen(noun));
}

static KnownType look_up_type(Typed typed) {
    /* Unrolled, each comparison is of a word or two with a constant. */
#pragma GCC unroll 32
    for (size_t i = 0; i < LENGTH(KNOWN_TYPES); i++) {
        if (json_is(typed.type, KNOWN_TYPES[i].name.data)) {
            return KNOWN_TYPES[i];
        }
    }
    ValueType type = VALUE_OPAQUE;
    if (typed.body->kind == JSON_ARRAY && is_java_collection(typed.type, "")) {
        type = is_java_collection(typed.type, "Set") ? VALUE_SET : VALUE_LIST;
    }
    return (KnownType){json_text(typed.type), type};
}

static bool refuse_body(GraphsonDecoder *decoder, Text type, const Json *body) {
    const char *quote = body->kind == JSON_STRING ? "\"" : "";
    return body->kind >= JSON_ARRAY
               ? graphson_refuse(decoder, "%s is not a valid %.*s", json_kind_name(body),
                                 TEXT_ARGUMENTS(type))
               : graphson_refuse(decoder, "%s%.*s%s is not a valid %.*s", quote,
                                 TEXT_ARGUMENTS(json_text(body)), quote, TEXT_ARGUMENTS(type));
}

/* The body is a string for NaN and the infinities, and where a writer guards a long's digits. */
static bool read_number(GraphsonDecoder *decoder, Text name, ValueType type, const Json *body,
                        Value *number) {
    Text text = json_text(body);
    Parsed parsed = number_parse(text, type, number);
    if (parsed == PARSED_MALFORMED && type <= VALUE_BIGINT && text_ends_with(text, text_of(".0"))) {
        /* A whole number that went through a tool which has only doubles. */
        parsed = number_parse((Text){text.data, text.length - strlen(".0")}, type, number);
    }
    if (parsed == PARSED_OUT_OF_RANGE) {
        return graphson_refuse(decoder, "%.*s is out of range for %.*s",
                               TEXT_ARGUMENTS(json_text(body)), TEXT_ARGUMENTS(name));
    }
    return parsed == PARSED || refuse_body(decoder, name, body);
}

/* As TinkerPop reads it: the narrowest of int, long and big integer, or else a double. */
static bool read_plain_number(GraphsonDecoder *decoder, const Json *json, Value *number) {
    switch (number_parse(json_text(json), VALUE_LONG, number)) {
    case PARSED:
        number->type = integer_fits(number->integer, VALUE_INT) ? VALUE_INT : VALUE_LONG;
        return true;
    case PARSED_OUT_OF_RANGE:
        return read_number(decoder, text_of("a big integer"), VALUE_BIGINT, json, number);
    default:
        return read_number(decoder, text_of("a double"), VALUE_DOUBLE, json, number);
    }
}

static bool read_datetime(GraphsonDecoder *decoder, KnownType known, const Json *body,
                          Value *datetime) {
    if (known.variant == VARIANT_DATE || known.variant == VARIANT_TIMESTAMP) {
        Value milliseconds;
        TRY(read_number(decoder, known.name, VALUE_LONG, body, &milliseconds));
        *datetime = datetime_of_milliseconds(milliseconds.integer);
    } else {
        TRY(datetime_parse(json_text(body), datetime) || refuse_body(decoder, known.name, body));
    }
    datetime->variant = known.variant;
    return true;
}

static bool read_character(GraphsonDecoder *decoder, Text name, const Json *body, Value *string) {
    size_t characters = 0;
    for (size_t at = 0; body->kind == JSON_STRING && at < body->length; at++) {
        characters += !utf8_continues(body->text[at]);
    }
    TRY(characters == 1 || refuse_body(decoder, name, body));
    *string = value_of_text(VALUE_STRING, json_text(body));
    string->variant = VARIANT_CHAR;
    return true;
}

static bool read_uuid(GraphsonDecoder *decoder, Text name, const Json *body, Value *uuid) {
    char *lower;
    TRY(ALLOCATE(decoder->arena, lower, UUID_LENGTH));
    TRY(uuid_text_parse(json_text(body), lower) || refuse_body(decoder, name, body));
    *uuid = value_of_text(VALUE_UUID, (Text){lower, UUID_LENGTH});
    return true;
}

static bool read_opaque(GraphsonDecoder *decoder, Typed typed, Value *opaque) {
    Buffer text = {decoder->arena};
    TRY(buffer_reserve(&text, typed.type->length + sizeof "{'@type':'','@value':''}" +
                                  typed.body->length));
    TRY(buffer_add_string(&text, "{\"@type\":") && json_copy(&text, typed.type));
    TRY(buffer_add_string(&text, ",\"@value\":") && json_copy(&text, typed.body));
    TRY(buffer_add_byte(&text, '}'));
    *opaque = value_of_text(VALUE_OPAQUE, buffer_text(&text));
    return geoshape_normalise(decoder->arena, opaque);
}

bool graphson_distinct(GraphsonDecoder *decoder, ValueType type, Value *items, size_t *count) {
    size_t step = type == VALUE_MAP ? 2 : 1;
    if (*count <= step) {
        return true;
    }
    ValueSet seen = {{arena_child(decoder->arena)}};
    TRY(seen.table.arena);
    for (size_t i = 0; i < *count; i += step) {
        uint32_t ordinal;
        TRY(value_set_intern(&seen, items[i], &ordinal));
        if (type == VALUE_SET) {
            items[ordinal] = items[i];
        } else if (ordinal != i / step) {
            arena_close(seen.table.arena);
            return graphson_refuse(decoder, "a map has the same key twice");
        }
    }
    *count = seen.values.count * step;
    arena_close(seen.table.arena);
    return true;
}

/* On the tape, an object looks like the array of a g:Map: keys and values in turn. */
static bool read_collection(GraphsonDecoder *decoder, ValueType type, const Json *body, int depth,
                            Value *collection) {
    if (depth >= VALUE_DEEPEST) {
        return graphson_refuse(decoder, "collections nest deeper than %d", VALUE_DEEPEST);
    }
    size_t count = 0;
    JSON_EACH_ITEM(item, body) {
        count++;
    }
    TRY(type != VALUE_MAP || count % 2 == 0 ||
        graphson_refuse(decoder, "a g:Map has a key without a value"));

    Value *items;
    TRY(ALLOCATE(decoder->arena, items, count));
    count = 0;
    JSON_EACH_ITEM(item, body) {
        if (body->kind == JSON_OBJECT && count % 2 == 0 && graphson_is_class_key(decoder, item)) {
            item++;
        } else {
            TRY(graphson_value(decoder, item, depth + 1, &items[count++]));
        }
    }
    TRY(type == VALUE_LIST || graphson_distinct(decoder, type, items, &count));
    *collection = value_of_items(type, items, count);
    return true;
}

static bool read_typed(GraphsonDecoder *decoder, Typed typed, int depth, Value *value) {
    KnownType known = look_up_type(typed);
    const Json *body = typed.body;
    if (known.type == VALUE_OPAQUE) {
        return read_opaque(decoder, typed, value);
    }
    if (body->kind == JSON_NULL) {
        *value = NULL_VALUE;
        return true;
    }
    switch (known.type) {
    case VALUE_DATETIME:
        return read_datetime(decoder, known, body, value);
    case VALUE_STRING:
        return read_character(decoder, known.name, body, value);
    case VALUE_UUID:
        return read_uuid(decoder, known.name, body, value);
    case VALUE_LIST:
    case VALUE_SET:
    case VALUE_MAP:
        TRY(body->kind == JSON_ARRAY || (body->kind == JSON_OBJECT && known.type == VALUE_MAP) ||
            refuse_body(decoder, known.name, body));
        return read_collection(decoder, known.type, body, depth, value);
    default:
        return read_number(decoder, known.name, known.type, body, value);
    }
}

/* Also sees the type of a version 1 object that is not a map, which is its "@class". */
static Typed typed_value(const GraphsonDecoder *decoder, const Json *json) {
    const Json *class = decoder->classes ? json_member(json, "@class") : NULL;
    bool foreign = class && class->kind == JSON_STRING && !is_java_collection(class, "");
    return foreign ? (Typed){class, json} : graphson_typed(decoder, json);
}

static bool read_value(GraphsonDecoder *decoder, Typed typed, int depth, Value *value) {
    if (typed.type) {
        return read_typed(decoder, typed, depth, value);
    }
    const Json *json = typed.body;
    switch (json->kind) {
    case JSON_STRING:
        *value = value_of_text(VALUE_STRING, json_text(json));
        return true;
    case JSON_NUMBER:
        return read_plain_number(decoder, json, value);
    case JSON_BOOL:
        *value = value_of_bool(json->text[0] == 't');
        return true;
    case JSON_NULL:
        *value = NULL_VALUE;
        return true;
    default:
        return read_collection(decoder, json->kind == JSON_ARRAY ? VALUE_LIST : VALUE_MAP, json,
                               depth, value);
    }
}

bool graphson_value(GraphsonDecoder *decoder, const Json *json, int depth, Value *value) {
    return read_value(decoder, typed_value(decoder, json), depth, value);
}

/* The string of a RelationIdentifier, or NULL. Written without types, it is the bare object. */
static const Json *relation_identifier(Typed typed) {
    if (typed.type ? !text_ends_with(json_text(typed.type), text_of("RelationIdentifier"))
                   : typed.body->kind != JSON_OBJECT) {
        return NULL;
    }
    const Json *string = json_member(typed.body, "relationId");
    string = string ? string : json_member(typed.body, "value");
    string = string ? string : typed.body;
    return string->kind == JSON_STRING ? string : NULL;
}

bool graphson_id(GraphsonDecoder *decoder, const Json *json, Value *id) {
    *id = ABSENT_VALUE;
    if (!json || json->kind == JSON_NULL) {
        return true;
    }
    Typed typed = typed_value(decoder, json);
    const Json *relation = relation_identifier(typed);
    /* The ids of a property's several values are stored in a collection. */
    Value value;
    TRY(read_value(decoder, relation ? (Typed){NULL, relation} : typed, 1, &value));
    *id = value;
    id->variant = relation ? VARIANT_RELATION : value.variant;
    return true;
}
