#include "server/protocol/graphbinary.h"

#include "base/datetime.h"
#include "base/number.h"
#include "server/protocol/opaque.h"
#include "server/protocol/shape_reader.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_BIG_NUMBER = NUMBER_MOST_DIGITS * 2 / 5, /* In bytes, each of which is 2.41 digits. */
};

typedef struct GraphbinaryReader {
    const SyntaxMaker *maker;
    Text rest;
    int depth;
} GraphbinaryReader;

static bool read_node(GraphbinaryReader *reader, Syntax *node);

static bool take(GraphbinaryReader *reader, size_t size, Text *bytes) {
    TRY(size <= reader->rest.length || maker_fail(reader->maker, "the request ends too soon"));
    *bytes = (Text){reader->rest.data, size};
    reader->rest = text_from(reader->rest, size);
    return true;
}

/* Signed and big-endian. */
static bool read_integer(GraphbinaryReader *reader, size_t size, int64_t *integer) {
    Text bytes;
    TRY(take(reader, size, &bytes));
    uint64_t word = *bytes.data & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++) {
        word = word << 8 | (uint8_t)bytes.data[i];
    }
    *integer = (int64_t)word;
    return true;
}

/* Reads a count of items. Each takes at least a byte, so the rest of the request bounds it. */
static bool read_count(GraphbinaryReader *reader, size_t *count) {
    int64_t integer;
    TRY(read_integer(reader, 4, &integer));
    *count = (size_t)integer;
    return *count <= reader->rest.length || maker_fail(reader->maker, "the request ends too soon");
}

static bool read_bytes(GraphbinaryReader *reader, Text *bytes) {
    size_t length;
    return read_count(reader, &length) && take(reader, length, bytes);
}

static bool check_text(const GraphbinaryReader *reader, Text text) {
    return text_valid_length(text) == text.length ||
           maker_fail(reader->maker, "the request has a string that is not UTF-8");
}

static bool read_string(GraphbinaryReader *reader, Text *text) {
    return read_bytes(reader, text) && check_text(reader, *text);
}

/* Reads a count, and then `each` nodes for each of that many items. */
static bool read_nodes(GraphbinaryReader *reader, size_t each, SyntaxNodes *nodes) {
    size_t count;
    *nodes = (SyntaxNodes){0};
    TRY(read_count(reader, &count));
    for (size_t i = 0; i < count * each; i++) {
        Syntax node;
        TRY(read_node(reader, &node) && VECTOR_PUSH(reader->maker->arena, nodes, node));
    }
    return true;
}

static bool read_collection(GraphbinaryReader *reader, SyntaxKind kind, Syntax *node) {
    SyntaxNodes items;
    TRY(read_nodes(reader, kind == SYNTAX_MAP ? 2 : 1, &items));
    *node = bytecode_collection(reader->maker, kind, items);
    return true;
}

static bool read_instructions(GraphbinaryReader *reader, SyntaxNodes *calls) {
    size_t count;
    TRY(read_count(reader, &count));
    for (size_t i = 0; i < count; i++) {
        Text name;
        SyntaxNodes arguments;
        Syntax call;
        TRY(read_string(reader, &name) && read_nodes(reader, 1, &arguments) &&
            bytecode_call(reader->maker, name, arguments, &call) &&
            VECTOR_PUSH(reader->maker->arena, calls, call));
    }
    return true;
}

static bool read_bytecode(GraphbinaryReader *reader, Syntax *node) {
    SyntaxNodes steps = {0};
    SyntaxNodes sources = {0};
    return read_instructions(reader, &steps) && read_instructions(reader, &sources) &&
           bytecode_traversal(reader->maker, sources, steps, node);
}

/* Drivers send the items of a collection as if they were the arguments. */
static bool read_predicate(GraphbinaryReader *reader, Syntax *node) {
    Text name;
    SyntaxNodes arguments;
    TRY(read_string(reader, &name) && read_nodes(reader, 1, &arguments));
    if (text_is(name, "within") || text_is(name, "without") ||
        ((text_is(name, "eq") || text_is(name, "neq")) && arguments.count != 1)) {
        Syntax list = bytecode_collection(reader->maker, SYNTAX_LIST, arguments);
        arguments = (SyntaxNodes){0};
        TRY(VECTOR_PUSH(reader->maker->arena, &arguments, list));
    }
    return bytecode_predicate(reader->maker, name, arguments, node);
}

static bool read_identity(GraphbinaryReader *reader, Syntax *id, Text *label) {
    return read_node(reader, id) && read_string(reader, label);
}

/* An element's parent and properties are read and ignored. */
static bool read_element(GraphbinaryReader *reader, bool is_edge, Syntax *node) {
    Syntax id;
    Text label;
    Syntax ends[2];
    Syntax other;
    TRY(read_identity(reader, &id, &label));
    for (int end = 1; is_edge && end >= 0; end--) {
        Text end_label;
        TRY(read_identity(reader, &other, &end_label) &&
            bytecode_element(reader->maker, &other, end_label, NULL, &ends[end]));
    }
    return (!is_edge || read_node(reader, &other)) && read_node(reader, &other) &&
           bytecode_element(reader->maker, &id, label, is_edge ? ends : NULL, node);
}

/* The properties of an element that is handed back are read only to be passed over. */
static bool read_property(GraphbinaryReader *reader, BinaryType type, Syntax *node) {
    Syntax other;
    Text key;
    TRY(type == BINARY_PROPERTY || read_node(reader, &other));
    TRY(read_string(reader, &key) && read_node(reader, &other) && read_node(reader, &other));
    TRY(type == BINARY_PROPERTY || read_node(reader, &other));
    return bytecode_property(reader->maker, node);
}

static bool read_big_number(GraphbinaryReader *reader, ValueType type, Value *number) {
    int64_t scale = 0;
    Text bytes;
    TRY((type == VALUE_BIGINT || read_integer(reader, 4, &scale)) && read_bytes(reader, &bytes));
    TRY((bytes.length && bytes.length <= LONGEST_BIG_NUMBER) ||
        maker_fail(reader->maker, "a big number takes from 1 to %d bytes", LONGEST_BIG_NUMBER));
    char *text;
    size_t room = 3 * bytes.length + 2 * NUMBER_TEXT_SIZE;
    TRY(ALLOCATE(reader->maker->arena, text, room));

    mpz_t digits;
    mpz_t wrap;
    mpz_inits(digits, wrap, NULL);
    mpz_import(digits, bytes.length, 1, 1, 0, 0, bytes.data);
    if (*bytes.data & 0x80) {
        mpz_setbit(wrap, 8 * bytes.length);
        mpz_sub(digits, digits, wrap);
    }
    gmp_snprintf(text, room, scale ? "%ZdE%ld" : "%Zd", digits, (long)-scale);
    mpz_clears(digits, wrap, NULL);
    return number_parse(text_of(text), type, number) == PARSED ||
           maker_fail(reader->maker, "the request has a big number that is out of range");
}

/* A date, a time unless it is a local date, and an offset unless it is local. */
static bool read_datetime(GraphbinaryReader *reader, BinaryType type, Value *datetime) {
    int64_t year;
    int64_t month;
    int64_t day;
    int64_t nanoseconds = 0;
    int64_t offset = 0;
    TRY(read_integer(reader, 4, &year) && read_integer(reader, 1, &month) &&
        read_integer(reader, 1, &day));
    TRY(type == BINARY_LOCAL_DATE || read_integer(reader, 8, &nanoseconds));
    TRY(type == BINARY_LOCAL_DATE || type == BINARY_LOCAL_DATETIME ||
        read_integer(reader, 4, &offset));

    char text[128];
    int64_t seconds = nanoseconds / 1000000000;
    snprintf(text, sizeof text, "%s%04ld-%02ld-%02ldT%02ld:%02ld:%02ld.%09ld%c%02ld:%02ld",
             year < 0      ? "-"
             : year > 9999 ? "+"
                           : "",
             labs(year), month, day, seconds / 3600, seconds / 60 % 60, seconds % 60,
             nanoseconds % 1000000000, offset < 0 ? '-' : '+', labs(offset) / 3600,
             labs(offset) / 60 % 60);
    TRY(datetime_parse(text_of(text), datetime) ||
        maker_fail(reader->maker, "%s is not a valid date", text));
    datetime->integer -= offset % 60;
    return true;
}

static bool read_timespan(GraphbinaryReader *reader, BinaryType type, Value *value) {
    int64_t seconds;
    int64_t nanoseconds;
    TRY(read_integer(reader, 8, &seconds) && read_integer(reader, 4, &nanoseconds));
    if (type == BINARY_DURATION) {
        return opaque_of_duration(reader->maker->arena, seconds, (int32_t)nanoseconds, value);
    }
    TRY((nanoseconds >= 0 && nanoseconds < 1000000000 && seconds > INT64_MIN / 1000 &&
         seconds < INT64_MAX / 1000) ||
        maker_fail(reader->maker, "the request has an instant that is out of range"));
    *value = (Value){VALUE_DATETIME, VARIANT_INSTANT, 0, (uint32_t)nanoseconds, .integer = seconds};
    return true;
}

static bool read_character(GraphbinaryReader *reader, Value *value) {
    uint8_t first = reader->rest.length ? (uint8_t)*reader->rest.data : 0;
    Text text;
    TRY(take(reader, 1U + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0), &text) &&
        check_text(reader, text));
    *value = value_of_text(VALUE_STRING, text);
    value->variant = VARIANT_CHAR;
    return true;
}

static bool read_uuid(GraphbinaryReader *reader, Value *value) {
    Text bytes;
    TRY(take(reader, 16, &bytes));
    RequestId uuid = request_id_of_bytes((const uint8_t *)bytes.data);
    *value = value_of_text(VALUE_UUID, text_of(uuid.text));
    return value_keep(reader->maker->arena, value);
}

static bool read_fixed(GraphbinaryReader *reader, ValueType type, size_t size, Value *value) {
    *value = value_of_integer(type, 0);
    TRY(read_integer(reader, size, &value->integer));
    if (type == VALUE_FLOAT) {
        float single;
        memcpy(&single, &(uint32_t){(uint32_t)value->word}, sizeof single);
        value->real = single;
    } else if (type == VALUE_BOOL) {
        value->integer = value->integer != 0;
    }
    return true;
}

static bool read_scalar(GraphbinaryReader *reader, BinaryType type, Value *value) {
    Text text;
    switch (type) {
    case BINARY_BOOL:
        return read_fixed(reader, VALUE_BOOL, 1, value);
    case BINARY_BYTE:
        return read_fixed(reader, VALUE_BYTE, 1, value);
    case BINARY_SHORT:
        return read_fixed(reader, VALUE_SHORT, 2, value);
    case BINARY_INT:
        return read_fixed(reader, VALUE_INT, 4, value);
    case BINARY_LONG:
        return read_fixed(reader, VALUE_LONG, 8, value);
    case BINARY_FLOAT:
        return read_fixed(reader, VALUE_FLOAT, 4, value);
    case BINARY_DOUBLE:
        return read_fixed(reader, VALUE_DOUBLE, 8, value);
    case BINARY_BIGINT:
    case BINARY_BIGDECIMAL:
        return read_big_number(reader, type == BINARY_BIGINT ? VALUE_BIGINT : VALUE_BIGDECIMAL,
                               value);
    case BINARY_STRING:
        TRY(read_string(reader, &text));
        *value = value_of_text(VALUE_STRING, text);
        return true;
    case BINARY_CHAR:
        return read_character(reader, value);
    case BINARY_UUID:
        return read_uuid(reader, value);
    case BINARY_BYTES:
        return read_bytes(reader, &text) && opaque_of_bytes(reader->maker->arena, text, value);
    case BINARY_DATE:
    case BINARY_TIMESTAMP:
        TRY(read_integer(reader, 8, &value->integer));
        *value = datetime_of_milliseconds(value->integer);
        value->variant = type == BINARY_DATE ? VARIANT_DATE : VARIANT_TIMESTAMP;
        return true;
    case BINARY_LOCAL_DATE:
    case BINARY_LOCAL_DATETIME:
    case BINARY_OFFSET_DATETIME:
    case BINARY_ZONED_DATETIME:
        return read_datetime(reader, type, value);
    case BINARY_INSTANT:
    case BINARY_DURATION:
        return read_timespan(reader, type, value);
    default:
        return maker_fail(reader->maker, "a request cannot hold GraphBinary's type 0x%02x", type);
    }
}

static bool read_enum_or_scalar(GraphbinaryReader *reader, BinaryType type, Syntax *node) {
    for (const BinaryEnum *each = BINARY_ENUMS; each->family; each++) {
        if (each->type == type) {
            TRY(read_node(reader, node));
            return node->value.type == VALUE_STRING
                       ? bytecode_enum(reader->maker, text_of(each->family),
                                       value_text(node->value), node)
                       : maker_fail(reader->maker, "a %s must be a string", each->family);
        }
    }
    *node = bytecode_literal(reader->maker, NULL_VALUE);
    return read_scalar(reader, type, &node->value);
}

static bool read_bare(GraphbinaryReader *reader, BinaryType type, Syntax *node) {
    const SyntaxMaker *maker = reader->maker;
    SyntaxNodes items = {0};
    Text text;
    switch (type) {
    case BINARY_LIST:
        return read_collection(reader, SYNTAX_LIST, node);
    case BINARY_SET:
        return read_collection(reader, SYNTAX_SET, node);
    case BINARY_MAP:
        return read_collection(reader, SYNTAX_MAP, node);
    case BINARY_BYTECODE:
        return read_bytecode(reader, node);
    case BINARY_P:
    case BINARY_TEXT_P:
        return read_predicate(reader, node);
    case BINARY_CLASS:
    case BINARY_STRATEGY:
        return read_string(reader, &text) &&
               (type == BINARY_CLASS || read_nodes(reader, 2, &items)) &&
               bytecode_strategy(maker, text, items, node);
    case BINARY_BINDING:
        return read_string(reader, &text) && read_node(reader, node);
    case BINARY_TRAVERSER:
        return take(reader, 8, &text) && read_node(reader, node);
    case BINARY_LAMBDA:
        TRY(read_string(reader, &text));
        return read_bytes(reader, &text) && take(reader, 4, &text) && bytecode_lambda(maker, node);
    case BINARY_VERTEX:
    case BINARY_EDGE:
        return read_element(reader, type == BINARY_EDGE, node);
    case BINARY_VERTEX_PROPERTY:
    case BINARY_PROPERTY:
        return read_property(reader, type, node);
    default:
        return read_enum_or_scalar(reader, type, node);
    }
}

/* One of the types that JanusGraph's drivers add. */
static bool read_custom(GraphbinaryReader *reader, Text name, Syntax *node) {
    if (text_is(name, "janusgraph.Geoshape")) {
        *node = bytecode_literal(reader->maker, NULL_VALUE);
        return shape_read(reader->maker, &reader->rest, &node->value);
    }
    TRY(text_is(name, "janusgraph.P") ||
        maker_fail(reader->maker, "a request cannot hold the custom type \"%.*s\"",
                   TEXT_ARGUMENTS(name)));
    SyntaxNodes arguments = {0};
    return read_string(reader, &name) && read_node(reader, node) &&
           VECTOR_PUSH(reader->maker->arena, &arguments, *node) &&
           bytecode_predicate(reader->maker, name, arguments, node);
}

static bool read_node(GraphbinaryReader *reader, Syntax *node) {
    Text head;
    Text custom = {0};
    TRY(bytecode_check_depth(reader->maker, ++reader->depth) && take(reader, 1, &head));
    BinaryType type = (uint8_t)*head.data;

    /* A custom type has a name, and then a number that says the same. */
    TRY(type != BINARY_CUSTOM || (read_string(reader, &custom) && take(reader, 4, &head)));
    TRY(take(reader, 1, &head));
    if (*head.data == BINARY_FLAG_NULL) {
        *node = bytecode_literal(reader->maker, NULL_VALUE);
    } else {
        TRY(type == BINARY_CUSTOM ? read_custom(reader, custom, node)
                                  : read_bare(reader, type, node));
    }
    reader->depth--;
    return true;
}

bool graphbinary_read_request(const SyntaxMaker *maker, Text bytes, Envelope *envelope) {
    GraphbinaryReader reader = {maker, bytes};
    Text head;
    Text processor; /* Ignored: the operation and the session imply it. */
    TRY(take(&reader, 1 + 16, &head));
    TRY((uint8_t)*head.data == BINARY_VERSION ||
        maker_fail(maker, "the request is not of GraphBinary 1"));
    envelope->id = request_id_of_bytes((const uint8_t *)head.data + 1);
    TRY(read_string(&reader, &envelope->operation) && read_string(&reader, &processor) &&
        read_collection(&reader, SYNTAX_MAP, &envelope->arguments));
    return !reader.rest.length || maker_fail(maker, "the request goes on past its arguments");
}
