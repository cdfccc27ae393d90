/* Neo4j's APOC writes a node's labels as ":A:B" and an edge's as it is: in an attribute, and again
 * as a <data>. Everything here is local. */
#pragma once

#include "loader/appender.h"

/* The name of both the attribute and the key that hold the labels. */
static inline const char *apoc_label_key(ElementKind kind) {
    return kind == KIND_VERTEX ? "labels" : "label";
}

/* Whether the text is a node's labels as APOC writes them. */
bool apoc_is_labels(Text text);

/* Turns ":A:B" into the store's "A::B". */
MUST_CHECK bool apoc_read_labels(Arena *arena, Text labels, Text *joined);

/* Whether a property only repeats the attribute. */
bool apoc_repeats_label(ElementKind kind, Text attribute, Text key, Value value);
