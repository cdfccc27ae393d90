#include "server/protocol/graphbinary.h"

#include "base/number.h"
#include "loader/writers/display.h"
#include "server/protocol/opaque.h"

#include <endian.h>
#include <time.h>

const BinaryEnum BINARY_ENUMS[] = {
    {"Barrier", 0x13},  {"Cardinality", 0x16},
    {"Column", 0x17},   {"Direction", 0x18},
    {"Operator", 0x19}, {"Order", 0x1a},
    {"Pick", 0x1b},     {"Pop", 0x1c},
    {"Scope", 0x1f},    {"T", 0x20},
    {"Merge", 0x2e},    {"DT", 0x2f},
    {"GType", 0x30},    {NULL},
};

static const uint8_t TYPES[VALUE_TYPES] = {
    [VALUE_BOOL] = BINARY_BOOL,
    [VALUE_BYTE] = BINARY_BYTE,
    [VALUE_SHORT] = BINARY_SHORT,
    [VALUE_INT] = BINARY_INT,
    [VALUE_LONG] = BINARY_LONG,
    [VALUE_BIGINT] = BINARY_BIGINT,
    [VALUE_FLOAT] = BINARY_FLOAT,
    [VALUE_DOUBLE] = BINARY_DOUBLE,
    [VALUE_BIGDECIMAL] = BINARY_BIGDECIMAL,
    [VALUE_DATETIME] = BINARY_OFFSET_DATETIME,
    [VALUE_STRING] = BINARY_STRING,
    [VALUE_UUID] = BINARY_UUID,
    [VALUE_LIST] = BINARY_LIST,
    [VALUE_SET] = BINARY_SET,
    [VALUE_MAP] = BINARY_MAP,
    [VALUE_MULTI] = BINARY_LIST,
    [VALUE_ENTRY] = BINARY_MAP,
    [VALUE_BAG] = BINARY_BULK_SET,
    [VALUE_PATH] = BINARY_PATH,
    [VALUE_TREE] = BINARY_TREE,
    [VALUE_GRAPH] = BINARY_GRAPH,
    [VALUE_VERTEX] = BINARY_VERTEX,
    [VALUE_EDGE] = BINARY_EDGE,
    [VALUE_VERTEX_PROPERTY] = BINARY_VERTEX_PROPERTY,
    [VALUE_PROPERTY] = BINARY_PROPERTY,
};

bool graphbinary_add_integer(Buffer *buffer, uint64_t number, size_t size) {
    uint64_t bytes = htobe64(number << (64 - 8 * size));
    TRY(buffer_append(buffer, &bytes, sizeof bytes));
    buffer->count -= sizeof bytes - size;
    return true;
}

static bool add_count(Buffer *buffer, size_t count) {
    return graphbinary_add_integer(buffer, count, 4);
}

bool graphbinary_add_string(Buffer *buffer, Text text) {
    return add_count(buffer, text.length) && buffer_add_text(buffer, text);
}

bool graphbinary_add_uuid(Buffer *buffer, const char uuid[UUID_LENGTH]) {
    uint8_t bytes[16] = {0};
    for (size_t i = 0, digits = 0; i < UUID_LENGTH && digits < 2 * sizeof bytes; i++) {
        if (uuid[i] != '-') {
            int digit = uuid[i] <= '9' ? uuid[i] - '0' : uuid[i] - 'a' + 10;
            bytes[digits / 2] = (uint8_t)(bytes[digits / 2] << 4 | digit);
            digits++;
        }
    }
    return buffer_append(buffer, bytes, sizeof bytes);
}

static bool add_null(Buffer *buffer) {
    return buffer_append(buffer, (uint8_t[]){BINARY_NULL, BINARY_FLAG_NULL}, 2);
}

/* In two's complement, with as few bytes as Java takes. The digits are changed. */
static bool add_digits(Buffer *buffer, mpz_t digits) {
    bool is_negative = mpz_sgn(digits) < 0;
    if (is_negative) {
        mpz_com(digits, digits);
    }
    size_t bits = mpz_sizeinbase(digits, 2);
    size_t size = bits / 8 + 1;
    TRY(add_count(buffer, size) && buffer_reserve(buffer, size));
    char *bytes = memset(buffer->items + buffer->count, 0, size);
    mpz_export(bytes + size - divide_up(bits, 8), NULL, 1, 1, 0, 0, digits);
    for (size_t i = 0; is_negative && i < size; i++) {
        bytes[i] = (char)~bytes[i];
    }
    buffer->count += size;
    return true;
}

static bool add_big_number(Buffer *buffer, Value number) {
    mpz_t digits;
    mpz_init(digits);
    int64_t scale = number_to_scaled(number, digits);
    bool added =
        (number.type == VALUE_BIGINT || graphbinary_add_integer(buffer, (uint64_t)scale, 4)) &&
        add_digits(buffer, digits);
    mpz_clear(digits);
    return added;
}

static bool add_datetime(Buffer *buffer, Value datetime) {
    time_t local = datetime.integer + datetime.offset * 60;
    struct tm parts;
    TRY(gmtime_r(&local, &parts) ||
        fail(arena_context(buffer->arena), ERROR_LIMIT, "a date is too far off for GraphBinary"));
    uint64_t seconds =
        (uint64_t)parts.tm_hour * 3600 + (uint64_t)parts.tm_min * 60 + (uint64_t)parts.tm_sec;
    return graphbinary_add_integer(buffer, (uint64_t)parts.tm_year + 1900, 4) &&
           buffer_add_byte(buffer, parts.tm_mon + 1) && buffer_add_byte(buffer, parts.tm_mday) &&
           graphbinary_add_integer(buffer, seconds * 1000000000 + datetime.length, 8) &&
           graphbinary_add_integer(buffer, (uint64_t)datetime.offset * 60, 4);
}

/* Every `step`th item, from `first` on. */
static bool add_items(Buffer *buffer, Value list, size_t first, size_t step) {
    for (size_t i = first; i < list.length; i += step) {
        TRY(graphbinary_add_value(buffer, list.items[i]));
    }
    return true;
}

/* A bag and a tree have a bare value after each key. */
static bool add_keyed(Buffer *buffer, Value pairs) {
    TRY(add_count(buffer, pairs.length / 2));
    for (size_t i = 0; i < pairs.length; i += 2) {
        Value held = pairs.items[i + 1];
        TRY(graphbinary_add_value(buffer, pairs.items[i]) &&
            (pairs.type == VALUE_BAG ? graphbinary_add_integer(buffer, held.word, 8)
                                     : add_keyed(buffer, held)));
    }
    return true;
}

/* The labels, and then the objects. */
static bool add_path(Buffer *buffer, Value path) {
    for (size_t first = 2; first-- > 0;) {
        TRY(graphbinary_add_type(buffer, BINARY_LIST) && add_count(buffer, path.length / 2) &&
            add_items(buffer, path, first, 2));
    }
    return true;
}

static bool add_property(Buffer *buffer, Value key, Value value) {
    return graphbinary_add_string(buffer, value_text(key)) &&
           graphbinary_add_value(buffer, value) && add_null(buffer);
}

/* Within a graph, lists of properties have no type, and the ends of an edge no label. */
static bool add_vertex_property(Buffer *buffer, Value property, bool in_graph) {
    Value metas = property.length > PROPERTY_METAS ? property.items[PROPERTY_METAS] : ABSENT_VALUE;
    size_t count = metas.type == VALUE_MAP ? metas.length / 2 : 0;
    TRY(graphbinary_add_value(buffer, property.items[PROPERTY_ID]) &&
        add_property(buffer, property.items[PROPERTY_KEY], property.items[PROPERTY_VALUE]) &&
        (in_graph || graphbinary_add_type(buffer, BINARY_LIST)) && add_count(buffer, count));
    for (size_t i = 0; i < count; i++) {
        TRY(graphbinary_add_type(buffer, BINARY_PROPERTY) &&
            add_property(buffer, metas.items[2 * i], metas.items[2 * i + 1]));
    }
    return true;
}

static bool add_identity(Buffer *buffer, Value element, bool has_label) {
    TRY(value_has_items(element) || display_refuse(buffer, element));
    return graphbinary_add_value(buffer, element.items[ELEMENT_ID]) &&
           (has_label ? graphbinary_add_string(buffer, value_text(element.items[ELEMENT_LABEL]))
                      : add_null(buffer));
}

static bool add_element(Buffer *buffer, Value element, bool in_graph) {
    TRY(add_identity(buffer, element, true));
    TRY(element.type == VALUE_VERTEX ||
        (add_identity(buffer, element.items[ELEMENT_IN_VERTEX], !in_graph) &&
         add_identity(buffer, element.items[ELEMENT_OUT_VERTEX], !in_graph) && add_null(buffer)));

    Value properties = value_properties(element);
    TRY((in_graph || graphbinary_add_type(buffer, BINARY_LIST)) &&
        add_count(buffer, properties.length));
    for (size_t i = 0; i < properties.length; i++) {
        TRY(in_graph && element.type == VALUE_VERTEX
                ? add_vertex_property(buffer, properties.items[i], true)
                : graphbinary_add_value(buffer, properties.items[i]));
    }
    return true;
}

static bool add_graph(Buffer *buffer, Value graph) {
    for (const Value *list = graph.items; list < graph.items + graph.length; list++) {
        TRY(add_count(buffer, list->length));
        for (size_t i = 0; i < list->length; i++) {
            TRY(add_element(buffer, list->items[i], true));
        }
    }
    return true;
}

static bool add_float(Buffer *buffer, float single) {
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return graphbinary_add_integer(buffer, bits, sizeof bits);
}

static bool add_bare(Buffer *buffer, Value value) {
    switch ((ValueType)value.type) {
    case VALUE_BOOL:
    case VALUE_BYTE:
        return graphbinary_add_integer(buffer, value.word, 1);
    case VALUE_SHORT:
        return graphbinary_add_integer(buffer, value.word, 2);
    case VALUE_INT:
        return graphbinary_add_integer(buffer, value.word, 4);
    case VALUE_LONG:
    case VALUE_DOUBLE:
        return graphbinary_add_integer(buffer, value.word, 8);
    case VALUE_FLOAT:
        return add_float(buffer, (float)value.real);
    case VALUE_BIGINT:
    case VALUE_BIGDECIMAL:
        return add_big_number(buffer, value);
    case VALUE_DATETIME:
        return add_datetime(buffer, value);
    case VALUE_STRING:
        return graphbinary_add_string(buffer, value_text(value));
    case VALUE_UUID:
        return graphbinary_add_uuid(buffer, value.text);
    case VALUE_LIST:
    case VALUE_SET:
    case VALUE_MULTI:
        return add_count(buffer, value.length) && add_items(buffer, value, 0, 1);
    case VALUE_MAP:
    case VALUE_ENTRY:
        return add_count(buffer, value.length / 2) && add_items(buffer, value, 0, 1);
    case VALUE_BAG:
    case VALUE_TREE:
        return add_keyed(buffer, value);
    case VALUE_PATH:
        return add_path(buffer, value);
    case VALUE_GRAPH:
        return add_graph(buffer, value);
    case VALUE_VERTEX:
    case VALUE_EDGE:
        return add_element(buffer, value, false);
    case VALUE_VERTEX_PROPERTY:
        return add_vertex_property(buffer, value, false);
    case VALUE_PROPERTY:
        return add_property(buffer, value.items[PROPERTY_KEY], value.items[PROPERTY_VALUE]);
    default:
        return display_refuse(buffer, value);
    }
}

static bool add_token(Buffer *buffer, Value token) {
    Text name = display_token_name(token);
    Text family = {token.text, token.length - SMALLER(token.length, name.length + 1)};
    for (const BinaryEnum *each = BINARY_ENUMS; each->family; each++) {
        TRY(!text_is(family, each->family) || graphbinary_add_type(buffer, each->type));
    }
    return graphbinary_add_value(buffer, value_of_text(VALUE_STRING, name));
}

bool graphbinary_add_value(Buffer *buffer, Value value) {
    switch (value.type) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        return add_null(buffer);
    case VALUE_TOKEN:
        return add_token(buffer, value);
    case VALUE_OPAQUE:
        return opaque_add_graphbinary(buffer, value);
    default:
        return graphbinary_add_type(buffer, TYPES[value.type]) && add_bare(buffer, value);
    }
}
