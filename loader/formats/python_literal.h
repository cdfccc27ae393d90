/* The dictionary that NetworkX writes after the ends of an edge, as Python's repr() spells it.
 * Everything here is local. */
#pragma once

#include "loader/appender.h"

typedef VECTOR(RecordProperty) RecordProperties;

/* The offset of a dictionary that begins after the line's first byte, or else the line's length. An
 * id such as {AB-12} is no dictionary. */
size_t python_dictionary_start(Text line);

/* Appends a property for each item that is not None. Numbers are cells, so that a key gets one
 * type; an object of an unknown class is the text that stands for it. If the text is malformed, it
 * sets `*fault` instead. Values point into the text or the arena. */
MUST_CHECK bool python_dictionary_read(Arena *arena, Text text, RecordProperties *properties,
                                       const char **fault);
