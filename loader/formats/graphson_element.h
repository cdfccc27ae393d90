/* GraphSON's vertices, with the edges that they list, and its edges, as records. All local. */
#pragma once

#include "loader/format.h"
#include "loader/formats/graphson_value.h"

/* What one thread needs to read the elements of one piece. */
typedef struct ElementReader {
    const Source *source;
    Appender *appender;
    JsonTape *tape;
    GraphsonDecoder decoder;
    VECTOR(RecordProperty) properties;
    Text key; /* Of the property being read, for messages. */
} ElementReader;

MUST_CHECK bool element_reader_open(ElementReader *reader, const Source *source, Appender *appender,
                                    Arena *scratch);

/* Adds or rejects the elements in `text`, which begins on `line`. An element that has an inV or
 * an outV is an edge, and any other is of the `expected` kind. */
MUST_CHECK bool element_reader_read(ElementReader *reader, Text text, uint64_t line,
                                    ElementKind expected);
