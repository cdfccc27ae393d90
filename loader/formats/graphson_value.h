/* The values of GraphSON 1, 2 and 3, typed or not. Everything here is local. */
#pragma once

#include "loader/formats/json_tape.h"

typedef struct GraphsonDecoder {
    Arena *arena;
    bool classes;    /* The record is of version 1 with types, which are named by Java classes. */
    char fault[512]; /* What is wrong with the record. Empty if the load itself has failed. */
} GraphsonDecoder;

/* Sets the fault, and is false. */
MUST_CHECK bool graphson_refuse(GraphsonDecoder *decoder, const char *format, ...) FORMATS(2, 3);

typedef struct Typed {
    const Json *type; /* Its name; NULL for plain JSON. */
    const Json *body;
} Typed;

/* Takes {"@type": type, "@value": body} apart, or version 1's [class, body]. */
Typed graphson_typed(const GraphsonDecoder *decoder, const Json *json);

/* Whether `key`, in an object, only names the object's Java class. */
static inline bool graphson_is_class_key(const GraphsonDecoder *decoder, const Json *key) {
    return decoder->classes && json_is(key, "@class");
}

/* Decodes a value that will be stored inside `depth` collections. It points into the tape's text or
 * into the decoder's arena. A type that Shoal does not compute with is opaque. */
MUST_CHECK bool graphson_value(GraphsonDecoder *decoder, const Json *json, int depth, Value *value);

/* Decodes an id, which is absent if `json` is NULL or null. JanusGraph's RelationIdentifier becomes
 * the string that it holds. */
MUST_CHECK bool graphson_id(GraphsonDecoder *decoder, const Json *json, Value *id);

/* Drops the repeated items of a set, and refuses a map that repeats a key. */
MUST_CHECK bool graphson_distinct(GraphsonDecoder *decoder, ValueType type, Value *items,
                                  size_t *count);
