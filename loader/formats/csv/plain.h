/* Tables in which nothing marks the ends of edges, so that names and first rows must tell whether
 * there are any. Everything here is local. */
#pragma once

#include "loader/formats/csv/header.h"

/* The columns of ids that are known so far. Any may be NULL. */
typedef struct PlainColumns {
    Heading *id;
    Heading *from;
    Heading *to;
    bool is_id_stated; /* A flag or the dialect names the id. */
} PlainColumns;

/* Sets the ends that are not yet known, if the table holds edges. If that is ambiguous, it sets the
 * header's `doubt`. If the table is taken for vertices though it looks like edges, it sets the
 * `warning`. */
MUST_CHECK bool plain_find_ends(Arena *arena, const Source *source, Text head, Header *header,
                                PlainColumns *columns);

/* Gives the header a notice of which columns were taken for the ends. */
MUST_CHECK bool plain_notify_ends(Arena *arena, Header *header, const Heading *from,
                                  const Heading *to);
