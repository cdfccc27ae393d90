/* One cell of a CSV header: name:suffix(argument)[]{options}. Everything here is local. */
#pragma once

#include "base/time_zone.h"
#include "loader/formats/csv/dialect.h"

typedef struct Heading {
    Text written;
    Text name; /* Without its type. */
    Role role;
    Text key;       /* Of the property that its cells become; empty if they do not. */
    ValueType type; /* VALUE_ABSENT if it is to be inferred. */
    bool is_array;
    bool is_literal; /* Its key is exactly as written, and names no type. */
    bool is_single;  /* Neptune's cardinality, as opposed to a set. */
    Text space;      /* The id space, as in :ID(Person); may be empty. */

    /* These depend on the rest of the file, and on flags. */
    IdSpelling spelling;
    bool is_id_part;       /* One of several columns that make an id. */
    bool states_direction; /* Its cells say Directed or Undirected, as Gephi's do. */
    const TimeZone *zone;  /* Of the times that name none; NULL for UTC. */
} Heading;

/* What stands before a known suffix, and the role which that suffix gives. */
Text heading_name(Text written, Role *role);

/* What a heading says by itself. If it ends in a type that is unknown, all of it is the key. */
MUST_CHECK bool heading_parse(Arena *arena, const Dialect *dialect, Text written, Heading *heading);

/* The unknown type that a heading ends in; empty for any other heading. */
Text heading_unknown_type(const Heading *heading);

/* The value of an option, as Person is of "label" in :ID{label:Person}; or empty text. */
Text heading_option(const Heading *heading, const char *option);
