/* Shoal's public API: the version, and the values that cross it. docs/api.md is the manual. */
#ifndef SHOAL_VALUE_H
#define SHOAL_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raised whenever a struct or a function that plugins use changes, but not when one is added. */
#define SHOAL_API_VERSION 1

#ifdef __cplusplus
#define SHOAL_API extern "C" __attribute__((visibility("default")))
#else
#define SHOAL_API extern __attribute__((visibility("default")))
#endif

typedef enum shoal_type {
    SHOAL_NONE,    /* Null, or no value. */
    SHOAL_BOOL,    /* `integer` is 0 or 1. */
    SHOAL_INTEGER, /* `integer`; where Shoal gives one, `real` too. */
    SHOAL_REAL,
    SHOAL_TEXT,   /* `length` bytes of UTF-8 at `text`, with no zero byte promised after them. */
    SHOAL_VERTEX, /* `integer` is a vertex's number: see shoal_numbers. */
    SHOAL_JSON,   /* `text`, for what is none of the above. Only Shoal gives these. */
} shoal_type;

typedef struct shoal_value {
    shoal_type type;
    int64_t integer;
    double real;
    const char *text;
    size_t length;
} shoal_value;

#endif
