/* Turns records of elements that are stored already into patches of only what differs, so that
 * loading the same records again writes nothing. */
#include "loader/load/shard.h"

#include "base/compare.h"

/* The columns of one key, by facet; any may be NULL. */
typedef struct KeyColumns {
    const Column *facets[FACET_METAS + 1];
} KeyColumns;

typedef struct Update {
    Arena *scratch;
    const Rows *records;
    const Rows *stored;
    const uint32_t *matches;
    bool overwrites;
    Rows patch; /* A row for each stored one. */
    uint64_t *changed;
    const Manifest *schema;
    ElementKind kind;
    const char *label;
} Update;

static KeyColumns columns_of(const Rows *rows, const char *key) {
    return (KeyColumns){{rows_find(rows, FACET_VALUES, key),
                         rows_find(rows, FACET_PROPERTY_IDS, key),
                         rows_find(rows, FACET_METAS, key)}};
}

static bool read_facets(const KeyColumns *columns, size_t row, Arena *arena, Value *facets) {
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        facets[facet] = ABSENT_VALUE;
        TRY(!columns->facets[facet] ||
            column_get(columns->facets[facet], row, arena, &facets[facet]));
    }
    return true;
}

/* A record that repeats the values and says nothing of their ids or meta-properties leaves those.
 */
static bool differs(const Value *given, const Value *stored) {
    if (given[FACET_VALUES].type == VALUE_NULL) {
        return stored[FACET_VALUES].type != VALUE_ABSENT;
    }
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        if (given[facet].type != VALUE_ABSENT && (!value_same(given[facet], stored[facet]) ||
                                                  given[facet].offset != stored[facet].offset)) {
            return true;
        }
    }
    return false;
}

static bool update_key(Update *update, const char *key) {
    Cardinality cardinality =
        constraints_of_key(update->schema, update->kind, update->label, key).cardinality;
    bool appends = cardinality_appends(cardinality) && !update->overwrites;
    KeyColumns given_columns = columns_of(update->records, key);
    KeyColumns stored_columns = columns_of(update->stored, key);
    for (size_t row = 0; row < update->stored->count; row++) {
        Value given[FACET_METAS + 1];
        Value stored[FACET_METAS + 1];
        if (update->matches[row] == NOT_FOUND) {
            continue;
        }
        TRY(read_facets(&given_columns, update->matches[row], update->scratch, given));
        TRY(read_facets(&stored_columns, row, update->scratch, stored));
        if (update->overwrites && given[FACET_VALUES].type == VALUE_ABSENT) {
            given[FACET_VALUES] = NULL_VALUE;
        }
        if (appends && given[FACET_VALUES].type > VALUE_NULL) {
            Value more[FACET_METAS + 1];
            memcpy(more, given, sizeof more);
            memcpy(given, stored, sizeof given);
            TRY(constraints_append(update->scratch, cardinality, given, more));
        }
        if (!differs(given, stored)) {
            continue;
        }
        bitmap_set(update->changed, row);
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            Column *column;
            TRY(column = rows_column(&update->patch, facet, key));
            TRY(column_put(column, row, given[facet]));
        }
    }
    return true;
}

static bool add_origins(Update *update, const Indexes *changed) {

    Origin *origins;
    TRY(origins = rows_new_words(&update->patch, FACET_ORIGIN));
    for (size_t i = 0; i < changed->count; i++) {
        Value origin;
        TRY(rows_get(update->records, FACET_ORIGIN, "", update->matches[changed->items[i]],
                     &origin));
        origins[i] = origin.word;
    }
    return true;
}

bool load_updates(LoadShard *shard, Arena *scratch, ElementKind kind, const LabelledRows *records,
                  const Rows *stored, const uint32_t *matches) {
    Update update = {scratch,
                     &records->rows,
                     stored,
                     matches,
                     shard->options->mode == LOAD_OVERWRITE,
                     rows_empty(scratch),
                     NULL,
                     shard->commit->next,
                     kind,
                     records->label};
    TRY(ALLOCATE_ZEROED(scratch, update.changed, bitmap_words(stored->count)));
    VECTOR_EACH(field, &records->rows.fields) {
        TRY((*field)->facet != FACET_VALUES || update_key(&update, (*field)->key));
    }
    VECTOR_EACH(field, &stored->fields) {
        bool left_out = (*field)->facet == FACET_VALUES &&
                        !rows_find(&records->rows, FACET_VALUES, (*field)->key);
        TRY(!(update.overwrites && left_out) || update_key(&update, (*field)->key));
    }

    Indexes changed = {0};
    int64_t matched = 0;
    for (uint32_t row = 0; row < stored->count; row++) {
        matched += matches[row] != NOT_FOUND;
        TRY(!bitmap_has(update.changed, row) || VECTOR_PUSH(scratch, &changed, row));
    }
    Column *places;
    TRY(places = rows_column(&update.patch, FACET_PLACE, ""));
    TRY(column_extend(places, rows_find(stored, FACET_PLACE, ""), 0, stored->count));
    TRY(rows_select(&update.patch, changed.items, changed.count));
    TRY(!shard->commit->audit || add_origins(&update, &changed));
    return commit_patch(shard->commit, kind, shard->number, records->label, &update.patch) &&
           load_report_count(shard->report, kind, records->label, OUTCOME_UPDATED,
                             (int64_t)changed.count) &&
           load_report_count(shard->report, kind, records->label, OUTCOME_UNCHANGED,
                             matched - (int64_t)changed.count);
}
