/* Values as JSON, on one line: plain, or typed as GraphSON. They have the same shapes, and
 * differ in the wrappers that name types. Elements must be detached. Everything here is local. */
#pragma once

#include "base/value.h"

typedef enum JsonDialect {
    JSON_PLAIN,            /* Maps are objects, whose keys are display text. */
    JSON_GRAPHSON,         /* Every datetime is a gx:OffsetDateTime. */
    JSON_GRAPHSON_STORED,  /* A datetime that came as a g:Date or g:Timestamp leaves as one. */
    JSON_GRAPHSON_2,       /* Collections are plain, and all else is typed. */
    JSON_GRAPHSON_UNTYPED, /* Plain, but an element says its "type", as Gremlin Server has it. */
} JsonDialect;

MUST_CHECK bool json_add_value(Buffer *buffer, Value value, JsonDialect dialect);

/* A quoted string. A byte that is not UTF-8 becomes U+FFFD. */
MUST_CHECK bool json_add_string(Buffer *buffer, Text text);

/* A map as an object, whatever the dialect: how properties are listed. */
MUST_CHECK bool json_add_object(Buffer *buffer, Value map, JsonDialect dialect);
