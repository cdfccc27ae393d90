/* expat, set up for files from anywhere: it knows iconv's encodings, opens no other file, and
 * bounds what entities expand to. Its errors name the file and the line. All local. */
#pragma once

#include "loader/format.h"

#include <expat.h>

/* Handlers get names as "namespace local", or "local". */
#define XML_NAMESPACE_SEPARATOR ' '

typedef struct XmlParser {
    XML_Parser expat; /* Its user data and its handlers of elements and text are the caller's. */
    LoadReport *report;
    const Source *source;
    size_t skipped; /* White space before the declaration, which XML forbids. */
    uint64_t skipped_lines;
    bool stopped;
} XmlParser;

MUST_CHECK XmlParser *xml_parser_open(Arena *arena, LoadReport *report, const Source *source,
                                      Text head);

/* Calls the handlers for the next piece of the file, less its first `skipped` bytes. */
MUST_CHECK bool xml_parser_read(XmlParser *parser, Piece piece);

/* The origin of the event in hand. */
Origin xml_parser_origin(const XmlParser *parser);

/* Stops the parse, from a handler that has failed. A few more events may still follow. */
void xml_parser_stop(XmlParser *parser);

/* The value of an attribute, or NULL. */
const char *xml_attribute(const char **attributes, const char *name);
