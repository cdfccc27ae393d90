/* A CSV file that is ready to be read, and the rules that other tables share with it. Everything
 * here is local. */
#pragma once

#include "loader/formats/csv/header.h"
#include "loader/formats/json_tape.h"

typedef struct CsvTable {
    Arena *arena;
    const Source *source;
    Header header;
    Locale locale;
    Text label;
    bool is_edge_list; /* Its rows are two ends and perhaps a weight, and nothing else. */
} CsvTable;

/* Settles what the headings leave to flags and to the first rows: types, zones, the spelling of ids
 * and the direction of edges. */
MUST_CHECK bool table_settle_columns(Arena *arena, const LoadReport *report, CsvTable *table,
                                     Text head);

/* The part of table_settle_columns that Arrow tables need too: the direction of edges, and ids of
 * several columns. */
void table_settle_roles(const Header *header, TableSample below);

/* If the dialect has sets, lets the rows of a source add to vertices with the same id. */
MUST_CHECK bool table_allow_repeats(Arena *arena, const Header *header, const Source *source,
                                    Load *load);

/* Adds the labels in a vertex's cell to `*label`, which may be empty: A;B becomes A::B. */
MUST_CHECK bool table_join_labels(Arena *arena, const Dialect *dialect, Text cell, Text *label);

/* A FormatReader's `read`, whose state is the table. */
MUST_CHECK bool table_read_rows(void *state, Piece piece, Appender *appender, Arena *scratch);

/* What Gephi means by a cell under Type. */
Directedness table_direction(Text cell);

/* The row in hand, on its way to a record. */
typedef struct RowConversion {
    const CsvTable *table;
    Arena *arena; /* For this record. */
    bool has_allocated;
    Record record;
    Text label; /* As its cells give it. */

    Text id_texts[ID_ROLES]; /* Of the ids that are put together from parts. */
    const char *problem;     /* The first reason to reject the row, or NULL. */

    Arena *lasting; /* Lasts for the whole piece, and holds the fields below. */
    VECTOR(RecordProperty) properties;
    Dictionary zone_names;
    VECTOR(const TimeZone *) zones;
    JsonTape *tape;
} RowConversion;

/* Records why the row will be rejected. `what` follows the cell in the message. */
MUST_CHECK bool conversion_complain(RowConversion *conversion, const Heading *heading, Text cell,
                                    const char *what);

/* Cuts a cell into strings at each `mark` that does not follow a backslash. */
MUST_CHECK bool table_split(Arena *arena, Text cell, char mark, Values *items);

/* Adds the values of a cell, if it has any, under the heading's key. */
MUST_CHECK bool conversion_add_cell(RowConversion *conversion, const Heading *heading,
                                    DelimitedCell cell);
