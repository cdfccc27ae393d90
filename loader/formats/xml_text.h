/* Extra passes over an XML file, besides the one that imports it. Everything here is local. */
#pragma once

#include "loader/formats/xml_parser.h"

/* A pipe cannot be read again, so it counts as empty unless `whole` has it. */
typedef struct XmlText {
    const Source *source;
    Text whole; /* Empty to have the file opened. */
} XmlText;

/* An upper bound on the number of start tags that have this local name and attributes. It searches
 * the text, and parses nothing. */
MUST_CHECK bool xml_text_count_tags(Arena *arena, XmlText text, const char *name, size_t *count);

MUST_CHECK bool xml_text_parse(Arena *arena, XmlText text, XmlParser *parser);
