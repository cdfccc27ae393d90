/* The dialects of CSV, and all that sets them apart. Everything here is local. */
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

#define ID_ROLES (ROLE_TO + 1)

typedef struct Dialect {
    const char *marks[ROLE_PROPERTY]; /* The name of the column that has each role, or NULL. */
    bool is_plain;                    /* Nothing marks its ids, so usual names and flags tell. */
    bool untyped_is_text;
    bool float_is_double;
    bool has_composite_ids; /* Several columns may make one id. */
    bool has_header_files;  /* A file with nothing but a header gives it to others. */
    bool has_sets;          /* Rows with one id add to one vertex, and equal values count once. */
    bool has_both_kinds;    /* Columns of edges may follow those of vertices. */
    bool has_java_values;   /* Numbers are as Java prints them, and lists are JSON. */
    bool has_colon_labels;  /* As :A:B, rather than A;B. */
} Dialect;

const Dialect *dialect_plain(void);

/* The dialect that a row is in, if it is a header. */
const Dialect *dialect_of(const DelimitedRow *row);

/* The role of a column whose name the dialect reserves; otherwise ROLE_PROPERTY. */
Role dialect_role(const Dialect *dialect, Text name);
