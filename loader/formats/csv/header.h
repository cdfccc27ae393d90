/* The header of a CSV file: where it is, and what its columns hold. Everything here is local. */
#pragma once

#include "loader/formats/csv/heading.h"
#include "loader/table/sample.h"

typedef struct Header {
    const Dialect *dialect;
    ElementKind kind;
    Delimiters delimiters;
    Heading *headings;
    size_t count;      /* Up to the last that has a name. */
    size_t edge_start; /* In a file of both kinds, the first column of edges; otherwise 0. */
    bool is_padded;    /* Spaces around cells are layout, even in text. */
    bool quotes_all;   /* So that "" is no value, rather than empty text. */

    Text text; /* As it was written; empty if the file has no header, and columns have numbers. */
    uint64_t line;
    size_t titles; /* Rows above it that are neither blank nor comments. */
    size_t end;    /* The offset in the head at which records begin. */

    const TableSample *sample; /* Of a table that is not text, and so has no head. */

    /* For the user, where not NULL. */
    const char *doubt; /* Why the file cannot be read without a further flag. */
    const char *warning;
    const char *notice;
} Header;

#define HEADER_EACH(heading, header)                                                            \
    for (Heading *heading = (header)->headings; heading < (header)->headings + (header)->count; \
         heading++)

/* Parses a row as a header, with the headings in the row's arena. Only the roles that the dialect
 * marks are assigned; see roles.h for the rest. */
MUST_CHECK bool header_parse(const DelimitedRow *row, Header *header);

/* R's write.table puts a quoted number before each row, and no heading above those. If the rows are
 * so, this adds a heading without a name, as write.csv has. */
MUST_CHECK bool header_add_row_names(Arena *arena, Text head, Header *header);

/* Headings without names, for `count` columns. */
MUST_CHECK bool header_number(Arena *arena, size_t count, Header *header);

/* The first heading with the role, or NULL. */
Heading *header_role(const Header *header, Role role);

/* The first of the columns from `start` on with that name, in any case if none has it exactly. */
Heading *header_named(const Header *header, Text name, size_t start);

/* Whether the row is the header again, as where files were joined end to end. */
bool header_is_repeated(const Header *header, const DelimitedRow *row);

/* The first well-formed rows below the header. */
MUST_CHECK bool header_sample(Arena *arena, const Header *header, Text head, TableSample *sample);

/* Sets `doubt` to say that the row may be a header or a record. */
MUST_CHECK bool header_doubt(Arena *arena, Header *header, Text row, const char *advice);

/* Fails if the header cannot be used. */
MUST_CHECK bool header_check(Arena *arena, const LoadReport *report, Origin origin,
                             const Header *header);

/* Prints the header's notice and warning, if it has them. */
void header_notify(const Context *context, const Source *source, const Header *header);
