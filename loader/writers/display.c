#include "loader/writers/display.h"

#include "base/datetime.h"
#include "base/number.h"
#include "loader/geoshape/geoshape.h"

typedef enum Spelling {
    SPELLING_JAVA,
    SPELLING_SHORTEST,
} Spelling;

static bool add(Buffer *buffer, Value value, Spelling spelling);

bool display_refuse(const Buffer *buffer, Value value) {
    return fail(arena_context(buffer->arena), ERROR_INTERNAL,
                "a %s was to be written before it had been fetched", value_type_name(value.type));
}

Text display_token_name(Value token) {
    const char *dot = memchr(token.text, '.', token.length);
    return text_from(value_text(token), dot ? (size_t)(dot + 1 - token.text) : 0);
}

bool display_repeat(Buffer *buffer, size_t start, const char *separator, uint64_t times) {
    Text between = text_of(separator);
    size_t length = buffer->count - start;
    size_t extra;
    if (times <= 1) {
        return true;
    }
    if (__builtin_mul_overflow(times - 1, length + between.length, &extra) ||
        extra > VALUE_LONGEST) {
        return fail(arena_context(buffer->arena), ERROR_LIMIT,
                    "a collection is too large to print as one value; unfold() it");
    }
    TRY(buffer_reserve(buffer, extra));
    for (uint64_t i = 1; i < times; i++) {
        TRY(buffer_add_text(buffer, between) &&
            buffer_append(buffer, buffer->items + start, length));
    }
    return true;
}

/* Java leaves out seconds that are zero. */
static size_t spell_datetime(Value value, Spelling spelling, char *text) {
    size_t length = datetime_to_text(value, text);
    if (spelling != SPELLING_JAVA || value.length || value.integer % 60) {
        return length;
    }
    char *seconds = strchr(text, 'T') + strlen("T00:00");
    length -= strlen(":00");
    memmove(seconds, seconds + strlen(":00"), length - (size_t)(seconds - text));
    return length;
}

static bool add_scalar(Buffer *buffer, Value value, Spelling spelling) {

    TRY(buffer_reserve(buffer, LARGER((size_t)NUMBER_TEXT_SIZE, (size_t)DATETIME_TEXT_SIZE)));
    char *end = buffer->items + buffer->count;
    if (value_is_real(value)) {
        buffer->count += (spelling == SPELLING_JAVA ? real_to_java_text : real_to_text)(
            value.real, value.type == VALUE_FLOAT, end);
    } else if (value.type == VALUE_DATETIME) {
        buffer->count += spell_datetime(value, spelling, end);
    } else {
        buffer->count += integer_to_text(value.integer, end);
    }
    return true;
}

/* Every `step`th item, in square brackets. */
static bool add_list(Buffer *buffer, Value list, size_t step, Spelling spelling) {
    TRY(buffer_add_byte(buffer, '['));
    for (size_t i = 0; i < list.length; i += step) {
        TRY(i == 0 || buffer_add_string(buffer, ", "));
        size_t start = buffer->count;
        TRY(add(buffer, list.items[i], spelling));
        TRY(list.type != VALUE_BAG || display_repeat(buffer, start, ", ", list.items[i + 1].word));
    }
    return buffer_add_byte(buffer, ']');
}

static bool add_pairs(Buffer *buffer, Value map, Spelling spelling) {
    for (size_t i = 0; i < map.length; i += 2) {
        TRY(i == 0 || buffer_add_string(buffer, ", "));
        TRY(add(buffer, map.items[i], spelling) && buffer_add_byte(buffer, '=') &&
            add(buffer, map.items[i + 1], spelling));
    }
    return true;
}

static bool add_element(Buffer *buffer, Value element, Spelling spelling) {
    const Value *items = element.items;
    TRY(value_has_items(element) || display_refuse(buffer, element));
    TRY(buffer_add_string(buffer, element.type == VALUE_VERTEX ? "v[" : "e[") &&
        add(buffer, items[ELEMENT_ID], spelling));
    if (element.type == VALUE_EDGE) {
        TRY(buffer_add_string(buffer, "][") &&
            add(buffer, items[ELEMENT_OUT_VERTEX].items[ELEMENT_ID], spelling) &&
            buffer_add_byte(buffer, '-') && add(buffer, items[ELEMENT_LABEL], spelling) &&
            buffer_add_string(buffer, "->") &&
            add(buffer, items[ELEMENT_IN_VERTEX].items[ELEMENT_ID], spelling));
    }
    return buffer_add_byte(buffer, ']');
}

static bool add_property(Buffer *buffer, Value property, Spelling spelling) {
    return buffer_add_string(buffer, property.type == VALUE_PROPERTY ? "p[" : "vp[") &&
           add(buffer, property.items[PROPERTY_KEY], spelling) && buffer_add_string(buffer, "->") &&
           add(buffer, property.items[PROPERTY_VALUE], spelling) && buffer_add_byte(buffer, ']');
}

static bool add_opaque(Buffer *buffer, Value opaque) {
    Arena *scratch = NULL;
    Geoshape shape;
    TRY(geoshape_of_value(buffer->arena, &scratch, opaque, &shape));
    TRY(shape.kind ? geoshape_add_wkt(buffer, &shape)
                   : buffer_add_text(buffer, value_text(opaque)));
    arena_close(scratch);
    return true;
}

static bool add(Buffer *buffer, Value value, Spelling spelling) {
    switch ((ValueType)value.type) {
    case VALUE_OPAQUE:
        return add_opaque(buffer, value);
    case VALUE_ABSENT:
    case VALUE_NULL:
        return buffer_add_string(buffer, "null");
    case VALUE_BOOL:
        return buffer_add_string(buffer, value.integer ? "true" : "false");
    case VALUE_TOKEN:
        return buffer_add_text(buffer, display_token_name(value));
    case VALUE_LIST:
    case VALUE_SET:
    case VALUE_MULTI:
        return add_list(buffer, value, 1, spelling);
    case VALUE_BAG:
        return add_list(buffer, value, 2, spelling);
    case VALUE_PATH:
        return buffer_add_string(buffer, "path") && add_list(buffer, value, 2, spelling);
    case VALUE_MAP:
    case VALUE_TREE:
        return buffer_add_byte(buffer, '{') && add_pairs(buffer, value, spelling) &&
               buffer_add_byte(buffer, '}');
    case VALUE_ENTRY:
        return add_pairs(buffer, value, spelling);
    case VALUE_GRAPH:
        return buffer_format(buffer, "graph[vertices:%u edges:%u]", value.items[0].length,
                             value.items[1].length);
    case VALUE_VERTEX:
    case VALUE_EDGE:
        return add_element(buffer, value, spelling);
    case VALUE_VERTEX_PROPERTY:
    case VALUE_PROPERTY:
        return add_property(buffer, value, spelling);
    case VALUE_SPREAD:
        return display_refuse(buffer, value);
    default:
        return value_has_text(value) ? buffer_add_text(buffer, value_text(value))
                                     : add_scalar(buffer, value, spelling);
    }
}

bool display_add(Buffer *buffer, Value value) {
    return add(buffer, value, SPELLING_JAVA);
}

bool display_add_shortest(Buffer *buffer, Value value) {
    return add(buffer, value, SPELLING_SHORTEST);
}
