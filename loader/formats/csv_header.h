/* The header of a CSV file, in any of its dialects: Neptune's, Neo4j's, UQL's, plain, or with
 * columns named by flags. Everything here is local. */
#pragma once

#include "loader/formats/delimited.h"

typedef enum Role {
    ROLE_ID,
    ROLE_FROM,
    ROLE_TO,
    ROLE_LABEL,
    ROLE_PROPERTY,
    ROLE_IGNORED,
} Role;

typedef struct Heading {
    Text written;
    Role role;
    Text key;       /* Of the property that its cells become; empty if they do not. */
    ValueType type; /* VALUE_ABSENT if it is open. */
    bool is_array;
    Text space; /* Of its ids; may be empty. */
} Heading;

typedef struct Header {
    ElementKind kind;
    char separator;
    Heading *headings;
    size_t count;    /* Up to the last that has a name. */
    bool is_marked;  /* It is in a dialect that marks its ids, as with ~id, :ID or _id. */
    bool is_padded;  /* Spaces around cells are layout, even in text. */
    bool quotes_all; /* So that "" is no value, rather than empty text. */
    Text label;      /* As Neo4j's :ID{label:Person} gives it. */

    uint64_t line;
    size_t titles; /* Rows above it that are neither blank nor comments. */
    size_t end;    /* Its offset in the head. */
} Header;

/* Looks for the header among the first rows. `header->count` is 0 if there is none. */
MUST_CHECK bool header_find(Arena *arena, const Source *source, Text head, Header *header);

/* Fails if a header that was found cannot be used, or if none was. */
MUST_CHECK bool header_check(Arena *arena, const LoadReport *report, const Source *source,
                             Text head, const Header *header);
