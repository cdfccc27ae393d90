/* Vertices or edges of one label as named columns: what is written to the store and read from it.
 * Everything here is local. */
#pragma once

#include "base/column.h"
#include "base/hash_table.h"

/* What a column says about its rows. The numbers are part of the store's format. */
typedef enum Facet {
    FACET_VALUES,       /* Of a key. Several are a multi; in a patch, null removes them. */
    FACET_PROPERTY_IDS, /* Of those values, where they were given: one, or a multi of as many. */
    FACET_METAS,        /* The meta-properties of those values: a map, or a multi of maps. */
    FACET_ID,           /* This and the following have no key. */
    FACET_PLACE,
    FACET_SOURCE, /* A uuid; on its way to the store, an id. */
    FACET_TARGET,
    FACET_CELLS,  /* Never stored: text of a key whose type is still open. */
    FACET_ORIGIN, /* Never stored: the file and line that the row came from. */
    FACET_SIDE,   /* Never stored: true for an edge as its target listed it. */
    FACET_LABEL,  /* Never stored: a row's label, where rows of several are mixed. */
    FACETS,
} Facet;

static inline bool facet_is_property(Facet facet) {
    return facet <= FACET_METAS;
}

typedef struct Field {
    Facet facet;
    const char *key; /* Empty if the facet has none. */
    Column column;   /* It may be shorter than the rows. */
} Field;

typedef struct Rows {
    Arena *arena;
    size_t count;
    VECTOR(Field *) fields;
    HashTable index;
} Rows;

static inline Rows rows_empty(Arena *arena) {
    return (Rows){.arena = arena, .index = {arena}};
}

/* The column, or NULL. */
Column *rows_find(const Rows *rows, Facet facet, const char *key);

/* The column, which is added if need be. It stays where it is as others are added. */
MUST_CHECK Column *rows_column(Rows *rows, Facet facet, const char *key);

/* The array of a keyless column of longs, such as the places; NULL if any row lacks one. */
uint64_t *rows_words(const Rows *rows, Facet facet);

/* Replaces that column by `rows->count` longs for the caller to fill. */
MUST_CHECK uint64_t *rows_new_words(Rows *rows, Facet facet);

/* The value of one cell, which may be absent. See column_get. */
MUST_CHECK bool rows_get(const Rows *rows, Facet facet, const char *key, size_t row, Value *value);

/* Leaves no rows, and keeps the memory. */
void rows_clear(Rows *rows);

/* A selection of rows in a new order, prepared so that applying it to a sparse column costs only as
 * much as that column has values. */
typedef struct RowSelection {
    const uint32_t *chosen;
    size_t count;
    size_t rows;         /* The number of rows that they are chosen from. */
    uint32_t *positions; /* The inverse of `chosen`; NULL if building it would not pay. */
} RowSelection;

MUST_CHECK bool row_selection_open(Arena *arena, const Rows *from, const uint32_t *chosen,
                                   size_t count, RowSelection *choice);

/* Like column_gather, for a column of those rows. */
MUST_CHECK bool row_selection_apply(const RowSelection *choice, Column *column, const Column *from);

/* Adds the given rows of `from`, in that order. */
MUST_CHECK bool rows_gather(Rows *rows, const Rows *from, const uint32_t *chosen, size_t count);

/* Adds the rows of `from` from `begin` up to `end`. */
MUST_CHECK bool rows_extend(Rows *rows, const Rows *from, size_t begin, size_t end);

/* Keeps only the given rows, in that order. It works on one column at a time, to save memory. */
MUST_CHECK bool rows_select(Rows *rows, const uint32_t *chosen, size_t count);

/* Sets `*rows` to the same rows without copying their values. Its columns may be cleared or
 * replaced, but must not grow or be released, and rows_find searches them one by one. */
MUST_CHECK bool rows_borrow(Arena *arena, const Rows *from, Rows *rows);

/* These serialise rows for other ranks. `more_fields` are further columns of the rows, as
 * field_pack has written them. rows_unpack appends to the rows. */
MUST_CHECK bool field_pack(Buffer *buffer, Facet facet, const char *key, const Column *column);
MUST_CHECK bool rows_pack(Buffer *buffer, const Rows *rows, Text more_fields);
MUST_CHECK bool rows_unpack(Cursor *cursor, Rows *rows);
