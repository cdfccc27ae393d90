#include "loader/formats/registry.h"

#include <stdio.h>

extern const Format CSV_FORMAT;
extern const Format EDGE_LIST_FORMAT;
extern const Format MATRIX_MARKET_FORMAT;
extern const Format GRAPHML_FORMAT;
extern const Format GRAPHSON_FORMAT;
extern const Format GRYO_FORMAT;
extern const Format UNREAD_FORMAT;
extern const Format VERTEX_LIST_FORMAT;

/* If two formats are equally confident of a file, the earlier gets it. */
static const Format *const FORMATS[] = {
    &GRAPHSON_FORMAT,    &GRAPHML_FORMAT, &GRYO_FORMAT,          &EDGE_LIST_FORMAT,
    &VERTEX_LIST_FORMAT, &CSV_FORMAT,     &MATRIX_MARKET_FORMAT, &UNREAD_FORMAT,
};

const Format *format_find(const char *name) {
    for (size_t i = 0; i < LENGTH(FORMATS); i++) {
        if (FORMATS[i]->name && text_is_any_case(text_of(name), FORMATS[i]->name)) {
            return FORMATS[i];
        }
    }
    return NULL;
}

const Format *format_named(Context *context, const char *name) {
    if (format_find(name)) {
        return format_find(name);
    }
    char names[256];
    size_t length = 0;
    for (size_t i = 0; i < LENGTH(FORMATS); i++) {
        if (!FORMATS[i]->name) {
            continue;
        }
        length += (size_t)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                                   FORMATS[i]->name);
    }
    fail(context, ERROR_SYNTAX,
         "unknown format \"%s\"; the formats are %s, parquet, arrow, and those of a --plugin", name,
         names);
    return NULL;
}

const Format *format_choose(Context *context, const Source *source, Text head) {
    if (source->options.plugin) {
        return source->options.plugin;
    }
    if (source->options.format) {
        return format_named(context, source->options.format);
    }
    const Format *best = NULL;
    int best_confidence = 0;
    for (size_t i = 0; i < LENGTH(FORMATS) && best_confidence < 100; i++) {
        int confidence = FORMATS[i]->recognise(source, head);
        if (confidence > best_confidence) {
            best = FORMATS[i];
            best_confidence = confidence;
        }
    }
    if (!best) {
        fail(context, ERROR_INVALID,
             "%s:1: this is not text in a format that Shoal knows; if it is UTF-16 without a "
             "byte-order mark, pass --encoding UTF-16LE",
             source->path);
    }
    return best;
}
