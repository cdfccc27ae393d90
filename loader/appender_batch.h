/* The records of one label, as an appender holds them. For appender.c and appender_columns.c. */
#pragma once

#include "loader/appender.h"

enum {
    POOLED_RECORDS = 1024 /* Of a label, before it leaves the pool. */
};

typedef struct BatchKey {
    const char *name;
    const DeclaredType *declared;
    const char *refusal;     /* Why a strict graph has no room for it; NULL if it has. */
    ValueType type;          /* As --type gives it, or VALUE_ABSENT. */
    Column *columns[FACETS]; /* Found when first needed. */
    CellProfile profile;
    uint64_t record; /* The last one that had this key, and where it first did. */
    uint32_t first;
} BatchKey;

typedef struct LabelBatch {
    ElementKind kind;
    Text label;
    Rows *rows;      /* Its own, or the appender's pool. */
    int64_t waiting; /* Of those, the ones of this label. */
    BatchKey keyless;
    const char *refusal; /* As for a key. */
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

/* Makes a label's batch the appender's `latest`, which the next two work on. */
MUST_CHECK bool appender_select_label(Appender *appender, ElementKind kind, Text label);

/* Records mostly list their keys in the order in which the batch first met them, so the ordinal
 * that is `likely` is tried first. */
MUST_CHECK bool appender_find_key(Appender *appender, Text name, uint32_t likely,
                                  uint32_t *ordinal);

/* What the user said of a file overrules what the file has `stated`. */
void appender_note_direction(Appender *appender, Origin origin, Directedness stated);

MUST_CHECK bool appender_leave_pool(Appender *appender, LabelBatch *batch);

/* While all cells of a key are integers it makes them such, which take a fraction of the room. */
void appender_note_cell(BatchKey *key, Value *cell, CellReadings readings, Origin origin);
