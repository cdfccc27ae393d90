/* The result of a statement, as Arrow batches or as objects. shoal_query makes one.
 *
 * Everything here is local, calls no MPI, and may be called from any thread, also while statements
 * run and after the database has been closed. A result, its streams, their batches and its cursors
 * may be released in any order. */
#ifndef SHOAL_RESULT_H
#define SHOAL_RESULT_H

#include "shoal/arrow.h"
#include "shoal/value.h"

typedef struct shoal_result shoal_result;

/* The rows that a stream gives on this rank. */
SHOAL_API uint64_t shoal_result_rows(const shoal_result *result);

/* Begins a new pass over the rows, whose schema is the same on all ranks; see docs/results.md.
 * False if memory has run out. */
SHOAL_API bool shoal_result_stream(shoal_result *result, struct ArrowArrayStream *stream);

/* Accepts NULL. */
SHOAL_API void shoal_result_close(shoal_result *result);

typedef enum shoal_object_type {
    SHOAL_OBJECT_NULL,
    SHOAL_OBJECT_BOOL, /* `integer` is 0 or 1. */
    SHOAL_OBJECT_INTEGER,
    SHOAL_OBJECT_REAL,
    SHOAL_OBJECT_DATETIME, /* `integer` seconds since 1970 in UTC, `nanoseconds` and `offset`. */
    SHOAL_OBJECT_LOCAL_DATETIME, /* The same, for a time without a zone. It counts as one in UTC. */
    SHOAL_OBJECT_DATE,           /* The same, for the midnight at which a day begins. */

    /* `length` bytes of UTF-8 at `text`, with no zero byte promised after them. */
    SHOAL_OBJECT_TEXT,
    SHOAL_OBJECT_BIG_INTEGER, /* Decimal digits after an optional minus. */
    SHOAL_OBJECT_DECIMAL,     /* A JSON number, whose digits give its scale. */
    SHOAL_OBJECT_UUID,        /* 36 characters in lower case. */
    SHOAL_OBJECT_TOKEN,       /* A constant of Gremlin, such as "T.id" or "Direction.OUT". */
    SHOAL_OBJECT_GRAPHSON,    /* A type that Shoal only passes through, such as a Geoshape. */

    /* `length` objects at `items`. */
    SHOAL_OBJECT_LIST,   /* Also a bulk set, with each item as often as it counts. */
    SHOAL_OBJECT_SET,    /* No two are the same. */
    SHOAL_OBJECT_MAP,    /* Key, value, key, value… Also a tree, whose values are trees. */
    SHOAL_OBJECT_ENTRY,  /* Key, value. */
    SHOAL_OBJECT_PATH,   /* Object, set of labels, object, set of labels… */
    SHOAL_OBJECT_VERTEX, /* Id, label. */
    SHOAL_OBJECT_EDGE,   /* Id, label, out-vertex, in-vertex. */
    SHOAL_OBJECT_VERTEX_PROPERTY, /* Key, value, id, map of its own properties. */
    SHOAL_OBJECT_PROPERTY,        /* Key, value. */
    SHOAL_OBJECT_GRAPH,           /* List of vertices, list of edges. */
} shoal_object_type;

/* Any value of Gremlin. */
typedef struct shoal_object {
    shoal_object_type type;
    int32_t offset; /* Minutes east of UTC. */
    union {
        size_t length;
        size_t nanoseconds;
    };
    union {
        int64_t integer;
        double real;
        const char *text;
        const struct shoal_object *items;
    };
} shoal_object;

typedef struct shoal_cursor shoal_cursor;

/* Begins a new pass over the objects as the statement gave them: the values of a traversal, or a
 * map for each row of a table. NULL if memory has run out. */
SHOAL_API shoal_cursor *shoal_cursor_open(shoal_result *result);

/* Lends the next object until the next call. NULL at the end, or on an error. */
SHOAL_API const shoal_object *shoal_cursor_next(shoal_cursor *cursor);

/* The cursor's error, or "" if there was none. */
SHOAL_API const char *shoal_cursor_error(const shoal_cursor *cursor);

/* Accepts NULL. */
SHOAL_API void shoal_cursor_close(shoal_cursor *cursor);

#endif
