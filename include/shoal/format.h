/* Formats of your own for `shoal import`, for plugins: a function from a line to vertices and
 * edges.
 *
 * Shoal finds the files, decompresses and decodes them, and shares their lines out. So the function
 * is called from many threads of all ranks at once, in no order, and must keep no state between
 * lines. */
#ifndef SHOAL_FORMAT_H
#define SHOAL_FORMAT_H

#include "shoal/value.h"

#include <string.h>

/* The line that is being read, until the function returns. */
typedef struct shoal_line shoal_line;

typedef struct shoal_format {
    const char *name;   /* One word, for --format. */
    const char *ending; /* Optional, such as ".adj": files so named need no --format. */

    /* `text` is valid UTF-8, has no line end and is not blank. It is a copy, which may be changed.
     */
    void (*read)(shoal_line *line, char *text);
} shoal_format;

/* Lists the formats of a shared object, as pointers. It may list programs too. */
#define SHOAL_FORMATS(...)                               \
    const int shoal_formats_version = SHOAL_API_VERSION; \
    const shoal_format *const shoal_plugin_formats[] = {__VA_ARGS__, NULL}

SHOAL_API const int shoal_formats_version;
SHOAL_API const shoal_format *const shoal_plugin_formats[];

/* The first line of a file is 1. */
SHOAL_API uint64_t shoal_line_number(const shoal_line *line);
SHOAL_API const char *shoal_line_path(const shoal_line *line);

/* These copy their text. An id is an integer or text, and text such as "7" is that integer. One of
 * type SHOAL_NONE is generated. A `label` that is NULL or empty is that of --label, or the default.
 */
SHOAL_API void shoal_add_vertex(shoal_line *line, shoal_value id, const char *label);
SHOAL_API void shoal_add_edge(shoal_line *line, shoal_value id, const char *label, shoal_value from,
                              shoal_value to);

/* Adds a property to the vertex or edge that was added last. A vertex may repeat a key, for several
 * values. */
SHOAL_API void shoal_add_property(shoal_line *line, const char *key, shoal_value value);

/* Rejects the line, so that nothing of it is loaded. The import stops with the file, the line and
 * this reason, or sets the line aside in --rejects. The first reason counts. */
SHOAL_API void shoal_reject(shoal_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Parses text as a SHOAL_BOOL, a SHOAL_INTEGER or a SHOAL_REAL, whatever the locale. NULL or blank
 * text gives SHOAL_NONE, and malformed text rejects the line. */
SHOAL_API shoal_value shoal_parse(shoal_line *line, const char *text, shoal_type type);

/* A string as a value; none for NULL. */
static inline shoal_value shoal_text(const char *text) {
    shoal_value value = {text ? SHOAL_TEXT : SHOAL_NONE, 0, 0, text, text ? strlen(text) : 0};
    return value;
}

#endif
