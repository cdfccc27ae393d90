/* Any value of the data model or of Gremlin, in 16 bytes that are passed by value. Text and items
 * belong to someone else, normally an arena, and are never changed. Everything here is local. */
#pragma once

#include "base/buffer.h"

/* The numbers are part of the store's format. */
typedef enum ValueType {
    VALUE_ABSENT, /* No value at all, as of a property that an element lacks. */
    VALUE_NULL,
    VALUE_BOOL, /* `integer` is 0 or 1. */
    VALUE_BYTE, /* `integer` */
    VALUE_SHORT,
    VALUE_INT,
    VALUE_LONG,
    VALUE_BIGINT, /* `text`: decimal digits after an optional minus, without leading zeros. */
    VALUE_FLOAT,  /* `real`, rounded to a float. */
    VALUE_DOUBLE,
    VALUE_BIGDECIMAL, /* `text`: a JSON number, whose digits give its scale. */
    VALUE_DATETIME,   /* `integer` seconds since 1970 in UTC, `length` nanoseconds, `offset`. */
    VALUE_STRING,     /* `text`, in UTF-8. */
    VALUE_UUID,       /* `text`: 36 characters in lower case. */
    VALUE_OPAQUE,     /* `text`: the GraphSON of a type that is only passed through. */
    VALUE_TOKEN,      /* `text`: a constant of Gremlin in full, such as "T.id". */
    VALUE_LIST,       /* `items` */
    VALUE_SET,        /* `items`, no two the same. */
    VALUE_MAP,        /* `items`: key, value, key, value… */
    VALUE_MULTI,      /* `items`: the several values of one vertex property key. */
    VALUE_ENTRY,      /* `items`: one key and its value. */
    VALUE_BAG,        /* `items`: value, long count, value, long count… (TinkerPop's BulkSet). */
    VALUE_PATH,       /* `items`: object, set of labels, object, set of labels… */
    VALUE_TREE,       /* `items`: key, tree, key, tree… */
    VALUE_GRAPH,      /* `items`: a list of vertices and a list of edges. */
    VALUE_VERTEX,     /* A reference into a projection, in `word` and `length`; or DETACHED. */
    VALUE_EDGE,
    VALUE_VERTEX_PROPERTY, /* `items`, by PropertyItem. */
    VALUE_PROPERTY,        /* `items`, by PropertyItem, up to its element. */
    VALUE_SPREAD,          /* A collection whose parts lie on all ranks; `word` says which. */
    VALUE_TYPES,
} ValueType;

/* What `variant` may hold. None of it affects equality. */
enum {
    VARIANT_DATE = 1,      /* A datetime that was, and is exported as, GraphSON's g:Date. */
    VARIANT_TIMESTAMP = 2, /* A datetime that was g:Timestamp. */
    VARIANT_INSTANT = 3,   /* A datetime that was gx:Instant. */
    VARIANT_DAY = 4,       /* A datetime that was a date without a time, in Arrow. */
    VARIANT_LOCAL = 5,     /* A datetime that was a timestamp without a zone, in Arrow. */
    VARIANT_CHAR = 1,      /* A string that was gx:Char. */
    VARIANT_RELATION = 2,  /* A string that was JanusGraph's RelationIdentifier. */
    VARIANT_DETACHED = 1,  /* An element that carries, by ElementItem, what it takes to show it. */
    VARIANT_FROM_HEAD = 2, /* An edge that was reached from its in-vertex. */
};

typedef enum ElementItem {
    ELEMENT_REFERENCE,
    ELEMENT_ID,
    ELEMENT_LABEL,
    ELEMENT_OUT_VERTEX, /* Detached too. Only edges have these two. */
    ELEMENT_IN_VERTEX,
    ELEMENT_PROPERTIES, /* A list, in the order of their keys. Only results may have it. */
} ElementItem;

typedef enum PropertyItem {
    PROPERTY_KEY,
    PROPERTY_VALUE,
    PROPERTY_ELEMENT,
    PROPERTY_ID,
    PROPERTY_METAS, /* A map. */
} PropertyItem;

typedef struct Value {
    uint8_t type;
    uint8_t variant;
    int16_t offset;  /* Minutes east of UTC. */
    uint32_t length; /* Of `text` in bytes, or of `items`. */
    union {
        int64_t integer;
        uint64_t word;
        double real;
        const char *text;
        const struct Value *items;
    };
} Value;

typedef VECTOR(Value) Values;

enum {
    VALUE_DEEPEST = 256,       /* How far collections may nest. */
    VALUE_LONGEST = INT32_MAX, /* Bytes of one text, or items of one collection. */
};

#define ABSENT_VALUE ((Value){.type = VALUE_ABSENT})
#define NULL_VALUE ((Value){.type = VALUE_NULL})

static inline Value value_of_integer(ValueType type, int64_t integer) {
    return (Value){.type = (uint8_t)type, .integer = integer};
}

static inline Value value_of_bool(bool truth) {
    return value_of_integer(VALUE_BOOL, truth);
}

static inline Value value_of_long(int64_t integer) {
    return value_of_integer(VALUE_LONG, integer);
}

static inline Value value_of_double(double real) {
    return (Value){.type = VALUE_DOUBLE, .real = real};
}

static inline Value value_of_float(double real) {
    return (Value){.type = VALUE_FLOAT, .real = (float)real};
}

static inline Value value_of_text(ValueType type, Text text) {
    return (Value){.type = (uint8_t)type, .length = (uint32_t)text.length, .text = text.data};
}

static inline Value value_of_string(const char *string) {
    return value_of_text(VALUE_STRING, text_of(string));
}

static inline Value value_of_items(ValueType type, const Value *items, size_t count) {
    return (Value){.type = (uint8_t)type, .length = (uint32_t)count, .items = items};
}

static inline Text value_text(Value value) {
    return (Text){value.text, value.length};
}

/* Whether it is a byte, short, int or long. */
static inline bool value_is_integer(Value value) {
    return value.type >= VALUE_BYTE && value.type <= VALUE_LONG;
}

static inline bool value_is_real(Value value) {
    return value.type == VALUE_FLOAT || value.type == VALUE_DOUBLE;
}

static inline bool value_is_nan(Value value) {
    return value_is_real(value) && value.real != value.real;
}

static inline bool value_is_number(Value value) {
    return value.type >= VALUE_BYTE && value.type <= VALUE_BIGDECIMAL;
}

/* Whether it is a vertex or an edge. */
static inline bool value_is_element(Value value) {
    return value.type == VALUE_VERTEX || value.type == VALUE_EDGE;
}

static inline bool value_is_property(Value value) {
    return value.type == VALUE_VERTEX_PROPERTY || value.type == VALUE_PROPERTY;
}

static inline bool value_is_token(Value value, const char *name) {
    return value.type == VALUE_TOKEN && text_is(value_text(value), name);
}

static inline bool value_has_text(Value value) {
    return value.type == VALUE_BIGINT || value.type == VALUE_BIGDECIMAL ||
           (value.type >= VALUE_STRING && value.type <= VALUE_TOKEN);
}

static inline bool value_has_items(Value value) {
    return value_is_element(value) ? value.variant & VARIANT_DETACHED
                                   : value.type >= VALUE_LIST && value.type <= VALUE_PROPERTY;
}

/* Whether it is a string without a zero byte, and so stays the same as a C string. */
static inline bool value_is_name(Value value) {
    return value.type == VALUE_STRING && (!value.length || !memchr(value.text, 0, value.length));
}

/* The reference that an element is or, if it is detached, holds. */
static inline Value value_reference(Value element) {
    return element.variant & VARIANT_DETACHED ? element.items[ELEMENT_REFERENCE] : element;
}

/* The properties that a detached element carries, as a list. */
static inline Value value_properties(Value element) {
    return element.length > ELEMENT_PROPERTIES ? element.items[ELEMENT_PROPERTIES]
                                               : (Value){.type = VALUE_LIST};
}

/* Points `*values` at the values under one property key, and returns their number: none if
 * `*stored` is absent, its items if it is a multi, and otherwise itself. */
static inline size_t value_each(const Value *stored, const Value **values) {
    *values = stored->type == VALUE_MULTI ? stored->items : stored;
    return stored->type == VALUE_MULTI ? stored->length : stored->type != VALUE_ABSENT;
}

/* A bit for its type and, if it is a multi, for the type of each item. */
static inline uint32_t value_type_bits(Value stored) {
    uint32_t types = 1U << stored.type;
    for (size_t i = 0; stored.type == VALUE_MULTI && i < stored.length; i++) {
        types |= 1U << stored.items[i].type;
    }
    return types;
}

/* "int", "string", "list" and so on, for messages. */
const char *value_type_name(ValueType type);

/* A collection of copies of `items`; what they point to is shared. */
MUST_CHECK bool value_collect(Arena *arena, ValueType type, const Value *items, size_t count,
                              Value *collection);

/* Makes a deep copy of `*value` in the arena. */
MUST_CHECK bool value_keep(Arena *arena, Value *value);

/* What a map has under `key`, or an absent value. Linear. */
Value value_lookup(Value map, Value key);

/* The bytes of a value in the store and in messages. Decoded text points into them. Collections
 * that nest deeper than VALUE_DEEPEST are refused both ways. */
MUST_CHECK bool value_encode(Buffer *buffer, Value value);
MUST_CHECK bool value_decode(Cursor *cursor, Value *value);
