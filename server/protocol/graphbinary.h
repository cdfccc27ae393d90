/* GraphBinary 1, as TinkerPop's IO reference defines it. Everything here is local. */
#pragma once

#include "server/protocol/request.h"

typedef enum BinaryType {
    BINARY_CUSTOM = 0x00,
    BINARY_INT = 0x01,
    BINARY_LONG = 0x02,
    BINARY_STRING = 0x03,
    BINARY_DATE = 0x04,
    BINARY_TIMESTAMP = 0x05,
    BINARY_CLASS = 0x06,
    BINARY_DOUBLE = 0x07,
    BINARY_FLOAT = 0x08,
    BINARY_LIST = 0x09,
    BINARY_MAP = 0x0a,
    BINARY_SET = 0x0b,
    BINARY_UUID = 0x0c,
    BINARY_EDGE = 0x0d,
    BINARY_PATH = 0x0e,
    BINARY_PROPERTY = 0x0f,
    BINARY_GRAPH = 0x10,
    BINARY_VERTEX = 0x11,
    BINARY_VERTEX_PROPERTY = 0x12,
    BINARY_BINDING = 0x14,
    BINARY_BYTECODE = 0x15,
    BINARY_LAMBDA = 0x1d,
    BINARY_P = 0x1e,
    BINARY_TRAVERSER = 0x21,
    BINARY_BIGDECIMAL = 0x22,
    BINARY_BIGINT = 0x23,
    BINARY_BYTE = 0x24,
    BINARY_BYTES = 0x25,
    BINARY_SHORT = 0x26,
    BINARY_BOOL = 0x27,
    BINARY_TEXT_P = 0x28,
    BINARY_STRATEGY = 0x29,
    BINARY_BULK_SET = 0x2a,
    BINARY_TREE = 0x2b,
    BINARY_CHAR = 0x80,
    BINARY_DURATION = 0x81,
    BINARY_INSTANT = 0x83,
    BINARY_LOCAL_DATE = 0x84,
    BINARY_LOCAL_DATETIME = 0x85,
    BINARY_OFFSET_DATETIME = 0x88,
    BINARY_ZONED_DATETIME = 0x8d,
    BINARY_NULL = 0xfe,
} BinaryType;

enum {
    BINARY_VERSION = 0x81,

    /* The flag that follows a type code. */
    BINARY_FLAG_VALUE = 0,
    BINARY_FLAG_NULL = 1,
};

/* Gremlin's enums, each of which is a type. It ends with a NULL family. */
typedef struct BinaryEnum {
    const char *family;
    uint8_t type;
} BinaryEnum;

extern const BinaryEnum BINARY_ENUMS[];

/* The message points into the bytes. Its id is set as soon as it is read. */
MUST_CHECK bool graphbinary_read_request(const SyntaxMaker *maker, Text bytes, Envelope *envelope);

/* A value with its type. Elements must be detached. */
MUST_CHECK bool graphbinary_add_value(Buffer *buffer, Value value);

/* These write values without a type code. An integer is its low `size` bytes, big-endian. */
MUST_CHECK bool graphbinary_add_integer(Buffer *buffer, uint64_t number, size_t size);
MUST_CHECK bool graphbinary_add_string(Buffer *buffer, Text text);
MUST_CHECK bool graphbinary_add_uuid(Buffer *buffer, const char uuid[UUID_LENGTH]);

/* What stands before a bare value that is not null. */
MUST_CHECK static inline bool graphbinary_add_type(Buffer *buffer, uint8_t type) {
    return buffer_append(buffer, (uint8_t[]){type, BINARY_FLAG_VALUE}, 2);
}
