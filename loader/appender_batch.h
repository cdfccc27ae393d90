/* The records of one label, as an appender holds them. For the appender*.c files alone. */
#pragma once

#include "loader/appender.h"

enum {
    POOLED_RECORDS = 1024 /* A label with more records than this gets rows of its own. */
};

typedef struct BatchKey {
    const char *name;
    const DeclaredType *declared;
    const char *refusal;     /* Why a strict schema refuses the key, or NULL. */
    ValueType type;          /* As --type gives it, or VALUE_ABSENT. */
    Column *columns[FACETS]; /* Found when first needed. */
    CellProfile profile;
    uint64_t record; /* The number of the last record that had this key... */
                     /* ...and the index of the key's first property in that record. */
    uint32_t first;
} BatchKey;

typedef struct LabelBatch {
    ElementKind kind;
    Text label;
    Rows *rows;      /* Its own, or the appender's pool. */
    int64_t waiting; /* How many of those rows have this label. */
                     /* Holds the columns that have no key: ids, ends, origins and labels. */
    BatchKey keyless;
    const char *refusal; /* Why a strict schema refuses the label, or NULL. */
    Dictionary key_names;
    VECTOR(BatchKey) keys;
    uint64_t records;
    DirectionClaims claims;
} LabelBatch;

static inline bool is_name(Text name) {
    return name.length && name.length <= LONGEST_NAME && !memchr(name.data, '\0', name.length);
}

static inline bool is_pooled(const Appender *appender, const LabelBatch *batch) {
    return batch->rows == &appender->pools[batch->kind];
}

static inline Column *column_of(LabelBatch *batch, BatchKey *key, Facet facet) {
    if (!key->columns[facet]) {
        key->columns[facet] = rows_column(batch->rows, facet, key->name);
    }
    return key->columns[facet];
}

/* The label, or the default if it is empty. */
Text appender_label(const Appender *appender, ElementKind kind, Text label);

/* Counts the values that were added and the bytes of the long ones, and drains the appender once it
 * has enough. */
MUST_CHECK bool appender_drain_if_full(Appender *appender, size_t values, size_t bytes);

/* Makes a label's batch the appender's `latest`, which the next two functions work on. */
MUST_CHECK bool appender_select_label(Appender *appender, ElementKind kind, Text label);

/* Finds or adds a key. Records mostly list their keys in the same order, so the `likely` ordinal is
 * tried first. */
MUST_CHECK bool appender_find_key(Appender *appender, Text name, uint32_t likely,
                                  uint32_t *ordinal);

/* Notes the direction of an edge. A flag for its file overrules what the file has `stated`. */
void appender_note_direction(Appender *appender, Origin origin, Directedness stated);

/* Gives a label rows of its own, for its further records. */
MUST_CHECK bool appender_leave_pool(Appender *appender, LabelBatch *batch);

/* Adds a cell to its key's profile. While all cells of the key are integers, it makes the cell a
 * long, which is far smaller than its text. */
void appender_note_cell(BatchKey *key, Value *cell, CellReadings readings, Origin origin);
