/* The tokens of one record of JSON, as yajl reports them, in a flat array that the next record
 * reuses. The members of an object can then be taken in any order, and nothing is allocated or
 * copied for them. Everything here is local. */
#pragma once

#include "base/value.h"
#include "loader/formats/json_shorthand.h"

#include <yajl/yajl_parse.h>

enum {
    /* A typed collection takes two levels, and the graph around a value a few more. */
    JSON_DEEPEST = 2 * VALUE_DEEPEST + 32,
};

typedef enum JsonKind {
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,  /* Its items follow it. */
    JSON_OBJECT, /* Its members follow it: key, value, key, value… */
} JsonKind;

typedef struct Json {
    const char *text; /* The characters of a string; anything else as it was written. */
    uint32_t length;
    uint32_t kind : 3;
    uint32_t inside : 29; /* How many tokens it contains. Enough for LONGEST_RECORD. */
} Json;

static inline Text json_text(const Json *json) {
    return (Text){json->text, json->length};
}

/* The token after this one and all that is inside it. */
static inline const Json *json_next(const Json *json) {
    return json + 1 + json->inside;
}

ALWAYS_INLINE bool json_is(const Json *json, const char *string) {
    return json->kind == JSON_STRING && json->length == strlen(string) &&
           memcmp(json->text, string, strlen(string)) == 0;
}

/* Loops over the items of an array. */
#define JSON_EACH_ITEM(item, array) \
    for (const Json *item = (array) + 1; item < json_next(array); item = json_next(item))

/* Loops over the keys of an object. The value of each is `key + 1`. */
#define JSON_EACH_KEY(key, object) \
    for (const Json *key = (object) + 1; key < json_next(object); key = json_next(key + 1))

/* The value under a key, or NULL if there is none or `object` is no object. Linear. */
const Json *json_member(const Json *object, const char *name);

/* "a number", "an object" and so on, for messages. */
const char *json_kind_name(const Json *json);

/* Appends the JSON of a value, without white space between its tokens. */
MUST_CHECK bool json_copy(Buffer *buffer, const Json *json);

typedef struct JsonTape {
    Arena *arena;
    VECTOR(Json) tokens; /* Any number of values, one after another. */

    const char *fault; /* Why the text is not JSON, or NULL. */
    size_t fault_offset;
    bool cut; /* The fault is only that the text ends too soon. */

    yajl_handle parser;
    Shorthand shorthand;
    size_t expanded;  /* How many of the shorthand's numbers have been put back. */
    Text text;        /* What the parser reads: the full text, or its shorthand. */
    const char *base; /* Plus the parser's offset, this is its place in the full text. */
    size_t depth;
    uint32_t open[JSON_DEEPEST]; /* The tokens of the arrays and objects that are not closed yet. */
} JsonTape;

MUST_CHECK JsonTape *json_tape_open(Arena *arena);

/* Replaces the tokens by those of `text`, which must outlast them. Malformed JSON, invalid UTF-8,
 * half a surrogate pair and nesting past JSON_DEEPEST are no failure, but set `fault`; arrays and
 * objects that were still open then extend to the last token. */
MUST_CHECK bool json_tape_read(JsonTape *tape, Text text);

/* The error of a parser that has stopped, on one line; NULL on failure. */
MUST_CHECK const char *json_error_message(Arena *arena, yajl_handle parser);
