/* The vertex records of one shard of a load: matched with the stored vertices by id, and then
 * added, applied as updates or rejected. */
#include "loader/load/shard.h"

#include "base/sort.h"

/* The records of one label, and for each the ordinal of its id. */
typedef struct LabelMatches {
    LabelledRows *records;
    uint32_t *ordinals; /* NOT_FOUND for one that has no id. */
    Indexes accepted;   /* Rows, in the order of the input. */
} LabelMatches;

typedef struct Matching {
    LoadShard *shard;
    Arena *scratch;
    size_t stored; /* The number of stored vertices. Greater ordinals are new ids. */
    Words firsts;  /* The origin of the first record of each new id. */
} Matching;

static bool reject_repeat(const Matching *matching, const LabelMatches *matched, Origin origin,
                          uint32_t ordinal) {
    const LoadShard *shard = matching->shard;
    Arena *scratch = matching->scratch;
    if (!load_report_needs_reason(shard->report, origin)) {
        return true;
    }
    const char *id = id_describe(scratch, shard->ids.ids.items[ordinal]);
    const char *advice = shard->options->repeat_advice;
    const char *reason;
    if (shard->options->mode != LOAD_INSERT) {
        reason = arena_format(scratch, "vertex %s has the label \"%s\", which cannot become \"%s\"",
                              id, shard->labels.items[ordinal], matched->records->label);
    } else if (ordinal < matching->stored) {
        reason = arena_format(scratch, "vertex %s is already in the database; %s", id, advice);
    } else {
        char first[LONGEST_PLACE];
        ASSUME(matching->firsts.items);
        load_report_place(shard->report, matching->firsts.items[ordinal - matching->stored], first);
        reason = arena_format(scratch, "vertex %s was already given at %s; %s", id, first, advice);
    }
    return reason && load_report_reject(shard->report, KIND_VERTEX, matched->records->label,
                                        (Reject){origin, reason});
}

static bool match_record(Matching *matching, LabelMatches *matched, uint32_t row, Origin origin) {
    LoadShard *shard = matching->shard;
    const char *label = matched->records->label;
    uint32_t *ordinal = &matched->ordinals[row];
    Value id;
    TRY(rows_get(&matched->records->rows, FACET_ID, "", row, &id));
    *ordinal = NOT_FOUND;
    TRY(id.type == VALUE_ABSENT || id_map_intern(&shard->ids, id, ordinal));

    if (*ordinal == shard->uuids.count) {
        TRY(VECTOR_PUSH(shard->arena, &shard->uuids, NO_UUID));
        TRY(VECTOR_PUSH(shard->arena, &shard->labels, label));
        TRY(VECTOR_PUSH(matching->scratch, &matching->firsts, origin));
    } else if (*ordinal != NOT_FOUND && (shard->options->mode == LOAD_INSERT ||
                                         strcmp(shard->labels.items[*ordinal], label) != 0)) {
        return reject_repeat(matching, matched, origin, *ordinal);
    }
    return VECTOR_PUSH(matching->scratch, &matched->accepted, row);
}

/* Goes through the records of all labels in the order of the input, so that of two with one id it
 * is the later that is the repeat. */
static bool match_records(Matching *matching, LabelMatches *matched, size_t labels) {
    Arena *scratch = matching->scratch;
    Words origins = {0};
    uint64_t *starts;
    TRY(ALLOCATE(scratch, starts, labels));
    for (size_t label = 0; label < labels; label++) {
        const Rows *rows = &matched[label].records->rows;
        starts[label] = origins.count;
        TRY(ALLOCATE(scratch, matched[label].ordinals, rows->count));
        TRY(VECTOR_RESERVE(scratch, &origins, rows->count));
        if (rows->count) {
            memcpy(origins.items + origins.count, rows_words(rows, FACET_ORIGIN),
                   rows->count * sizeof(Origin));
        }
        origins.count += rows->count;
    }
    uint32_t *order;
    TRY(order = sort_identity(scratch, origins.count));
    TRY(sort_keys(scratch, origins.items, order, origins.count));
    for (size_t i = 0; i < origins.count; i++) {
        size_t label = sorted_count_through(starts, labels, order[i]) - 1;
        TRY(match_record(matching, &matched[label], (uint32_t)(order[i] - starts[label]),
                         origins.items[i]));
    }
    return true;
}

/* For a key that is declared as a list or a set, folds the values of all records of an id together.
 * For other keys the last record wins. */
static bool fold_appending(const LabelMatches *matched, const uint32_t *folds_into, const char *key,
                           Cardinality cardinality, Rows *folded) {
    const Rows *rows = &matched->records->rows;
    Value(*all)[FACET_METAS + 1];
    TRY(ALLOCATE_ZEROED(folded->arena, all, rows->count));
    VECTOR_EACH(row, &matched->accepted) {
        Value facets[FACET_METAS + 1];
        Value *into = all[folds_into[*row]];
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            TRY(rows_get(rows, facet, key, *row, &facets[facet]));
        }
        if (facets[FACET_VALUES].type == VALUE_NULL ||
            (facets[FACET_VALUES].type && into[FACET_VALUES].type <= VALUE_NULL)) {
            memcpy(into, facets, sizeof facets);
        } else if (facets[FACET_VALUES].type) {
            TRY(constraints_append(folded->arena, cardinality, into, facets));
        }
    }
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        Column *column;
        TRY(column = rows_column(folded, facet, key));
        column_clear(column);
        for (size_t row = 0; row < rows->count; row++) {
            TRY(column_put(column, row, all[row][facet]));
        }
    }
    return true;
}

/* Folds the records of each id into the first of them, later values winning. */
static bool fold_repeats(const LoadShard *shard, Arena *scratch, LabelMatches *matched) {
    Rows *rows = &matched->records->rows;
    HashTable seen = {scratch};
    Indexes firsts = {0};
    uint32_t *folds_into;
    TRY(ALLOCATE(scratch, folds_into, rows->count));
    VECTOR_EACH(row, &matched->accepted) {
        uint32_t ordinal = matched->ordinals[*row];
        uint32_t group;
        TRY(hash_table_intern(&seen, ordinal == NOT_FOUND ? ~(uint64_t)*row : ordinal, &group));
        TRY(group < firsts.count || VECTOR_PUSH(scratch, &firsts, *row));
        folds_into[*row] = firsts.items[group];
    }
    size_t repeats = matched->accepted.count - firsts.count;
    if (repeats == 0) {
        return true;
    }

    Rows folded = rows_empty(rows->arena);
    uint32_t *chosen;
    TRY(ALLOCATE(scratch, chosen, rows->count));
    VECTOR_EACH(field, &rows->fields) {
        bool property = facet_is_property((*field)->facet);
        const Column *values = property ? rows_find(rows, FACET_VALUES, (*field)->key) : NULL;
        memset(chosen, 0xFF, rows->count * sizeof *chosen);
        VECTOR_EACH(row, &matched->accepted) {
            bool resets = shard->options->mode == LOAD_OVERWRITE && property;
            if (resets || (values ? column_has(values, *row) : folds_into[*row] == *row)) {
                chosen[folds_into[*row]] = *row;
            }
        }
        Column *column;
        TRY(column = rows_column(&folded, (*field)->facet, (*field)->key));
        TRY(column_gather(column, &(*field)->column, chosen, rows->count));
    }
    VECTOR_EACH(field, &rows->fields) {
        Cardinality cardinality = constraints_of_key(shard->commit->next, KIND_VERTEX,
                                                     matched->records->label, (*field)->key)
                                      .cardinality;
        TRY((*field)->facet != FACET_VALUES || !cardinality_appends(cardinality) ||
            shard->options->mode == LOAD_OVERWRITE ||
            fold_appending(matched, folds_into, (*field)->key, cardinality, &folded));
    }
    folded.count = rows->count;
    *rows = folded;
    matched->accepted = firsts;
    return load_report_count(shard->report, KIND_VERTEX, matched->records->label, OUTCOME_UPDATED,
                             (int64_t)repeats);
}

static bool update_stored(const Matching *matching, const LabelMatches *matched) {
    LoadShard *shard = matching->shard;
    const Snapshot *base = shard->commit->base;
    Rows stored = {0};
    uint32_t *matches = NULL;
    VECTOR_EACH(row, &matched->accepted) {
        if (matched->ordinals[*row] >= matching->stored) {
            continue;
        }
        if (!matches) {
            TRY(snapshot_read_label(base, KIND_VERTEX, shard->number, matched->records->label,
                                    &(Wanted){.places = true, .all_keys = true, .details = true},
                                    matching->scratch, &stored));
            TRY(ALLOCATE(matching->scratch, matches, stored.count));
            memset(matches, 0xFF, stored.count * sizeof *matches);
        }
        uint64_t place = uuid_place(base->sharding, shard->uuids.items[matched->ordinals[*row]]);
        matches[sorted_count_through(rows_words(&stored, FACET_PLACE), stored.count, place) - 1] =
            *row;
    }
    return !matches ||
           load_updates(shard, matching->scratch, KIND_VERTEX, matched->records, &stored, matches);
}

static bool add_new(const Matching *matching, const LabelMatches *matched) {
    LoadShard *shard = matching->shard;
    Arena *scratch = matching->scratch;
    Indexes ordinals = {0};
    Indexes named = {0};
    VECTOR_EACH(row, &matched->accepted) {
        uint32_t ordinal = matched->ordinals[*row];
        if (ordinal >= matching->stored && ordinal != NOT_FOUND) {
            TRY(VECTOR_PUSH(scratch, &ordinals, ordinal) && VECTOR_PUSH(scratch, &named, *row));
        }
    }
    uint32_t *order;
    Indexes chosen = {0};
    TRY(load_assign_places(shard, scratch, &ordinals, &order));
    for (size_t i = 0; i < named.count; i++) {
        TRY(VECTOR_PUSH(scratch, &chosen, named.items[order[i]]));
    }
    VECTOR_EACH(row, &matched->accepted) {
        TRY(matched->ordinals[*row] != NOT_FOUND || VECTOR_PUSH(scratch, &chosen, *row));
    }

    LabelledRows *records = matched->records;
    return rows_select(&records->rows, chosen.items, chosen.count) &&
           commit_add(shard->commit, KIND_VERTEX, shard->number, records->label, &records->rows) &&
           load_report_count(shard->report, KIND_VERTEX, records->label, OUTCOME_ADDED,
                             (int64_t)chosen.count);
}

bool load_vertices(LoadShard *shard, Arena *scratch, ShardRows *records) {
    if (records->count == 0) {
        return true;
    }
    LabelMatches *matched;
    TRY(load_read_stored_ids(shard));
    TRY(shard->options->mode == LOAD_INSERT || load_relabel_records(shard, scratch, records));
    TRY(ALLOCATE_ZEROED(scratch, matched, records->count));
    for (size_t label = 0; label < records->count; label++) {
        matched[label].records = &records->items[label];
    }
    Matching matching = {shard, scratch, shard->uuids.count};
    TRY(match_records(&matching, matched, records->count));

    for (size_t label = 0; label < records->count; label++) {
        if (shard->options->mode != LOAD_INSERT) {
            TRY(fold_repeats(shard, scratch, &matched[label]));
            TRY(update_stored(&matching, &matched[label]));
        }
        TRY(add_new(&matching, &matched[label]));
    }
    arena_release(shard->labels.items);
    shard->labels = (Names){0};
    return true;
}
