/* The vertices of one shard of a load, and the look-up of their ids. */
#include "loader/load/shard.h"

#include "base/sort.h"
#include "loader/pooled_rows.h"

static bool number_ids(LoadShard *shard, Arena *scratch, const Rows *rows, Facet facet,
                       uint32_t *ordinals) {
    const uint64_t *integers = rows_words(rows, facet);
    if (integers) {
        return id_map_intern_integers(&shard->ids, integers, rows->count, ordinals);
    }
    const Column *ids = rows_find(rows, facet, "");
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        TRY(column_get(ids, row, scratch, &id) && id_map_intern(&shard->ids, id, &ordinals[row]));
    }
    return true;
}

static bool note_stored_part(LoadShard *shard, const Part *part, Arena *scratch) {
    const Snapshot *base = shard->commit->base;
    Rows rows;
    TRY(snapshot_read(base, part, &(Wanted){.places = true, .ids = true}, scratch, &rows));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    uint32_t *ordinals;
    TRY(ALLOCATE(scratch, ordinals, rows.count) &&
        number_ids(shard, scratch, &rows, FACET_ID, ordinals));
    TRY(VECTOR_RESERVE(shard->arena, &shard->uuids, rows.count) &&
        VECTOR_RESERVE(shard->arena, &shard->labels, rows.count));
    for (size_t row = 0; row < rows.count; row++) {
        shard->uuids.items[shard->uuids.count++] =
            uuid_of(base->sharding, shard->number, places[row]);
        shard->labels.items[shard->labels.count++] = part->label->name;
    }
    return true;
}

/* Only shards that records reach have their ids read. */
static bool read_stored_ids(LoadShard *shard) {
    if (shard->arena) {
        return true;
    }
    Arena *scratch;
    TRY((shard->arena = arena_child(shard->commit->arena)) &&
        (scratch = arena_child(shard->arena)));
    shard->ids = (IdMap){{shard->arena}};
    size_t stored = 0;
    VECTOR_EACH(part, &shard->commit->base->shards[KIND_VERTEX][shard->number].added) {
        stored += part->stored->rows;
    }
    TRY(!stored || hash_table_reserve(&shard->ids.table, stored + stored / 16));
    VECTOR_EACH(part, &shard->commit->base->shards[KIND_VERTEX][shard->number].added) {
        TRY(note_stored_part(shard, part, scratch));
        arena_clear(scratch);
    }
    arena_close(scratch);
    return true;
}

/* The records of one label, and for each the ordinal of its id. */
typedef struct Matched {
    LabelledRows *records;
    uint32_t *ordinals; /* NOT_FOUND for one that has no id. */
    Indexes accepted;   /* Rows, in the order of the input. */
} Matched;

typedef struct Matching {
    LoadShard *shard;
    Arena *scratch;
    size_t stored; /* Ordinals from here on are new. */
    Words firsts;  /* The origin of each new one. */
} Matching;

static bool reject_repeat(const Matching *matching, const Matched *matched, Origin origin,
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

static bool match_record(Matching *matching, Matched *matched, uint32_t row, Origin origin) {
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
static bool match_records(Matching *matching, Matched *matched, size_t labels) {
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

/* For a key that is declared as a list or a set: the values of all records of an id, in place of
 * those of its last. */
static bool fold_appending(const Matched *matched, const uint32_t *folds_into, const char *key,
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
static bool fold_repeats(const LoadShard *shard, Arena *scratch, Matched *matched) {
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

static bool update_stored(const Matching *matching, const Matched *matched) {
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

/* Gives new ordinals the shard's next places, in the order of their ids, which `*order` returns. */
static bool assign_places(LoadShard *shard, Arena *scratch, const Indexes *ordinals,
                          uint32_t **order) {
    Value *ids;
    TRY(ALLOCATE(scratch, ids, ordinals->count));
    for (size_t i = 0; i < ordinals->count; i++) {
        ids[i] = shard->ids.ids.items[ordinals->items[i]];
    }
    TRY(*order = id_sort(scratch, ids, ordinals->count));
    uint64_t first = commit_next_place(shard->commit, KIND_VERTEX, shard->number);
    for (size_t i = 0; i < ordinals->count; i++) {
        shard->uuids.items[ordinals->items[(*order)[i]]] =
            uuid_of(shard->commit->base->sharding, shard->number, first + i);
    }
    return true;
}

static bool add_new(const Matching *matching, const Matched *matched) {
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
    TRY(assign_places(shard, scratch, &ordinals, &order));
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
    Matched *matched;
    TRY(read_stored_ids(shard));
    TRY(shard->options->mode == LOAD_INSERT || load_adopt_labels(shard, scratch, records));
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

/* Deals with the ids that edges were the first to name. */
static bool settle_unknown(LoadShard *shard, Arena *scratch, Facet end) {
    Indexes unknown = {0};
    while (shard->uuids.count < shard->ids.ids.count) {
        TRY(VECTOR_PUSH(scratch, &unknown, (uint32_t)shard->uuids.count));
        TRY(VECTOR_PUSH(shard->arena, &shard->uuids, NO_UUID));
    }
    if (shard->options->dangling != DANGLING_CREATE) {
        shard->has_unknown_ids |= unknown.count > 0;
        return true;
    }
    uint32_t *order;
    Rows created = rows_empty(scratch);
    Column *ids;
    TRY(assign_places(shard, scratch, &unknown, &order));
    TRY(ids = rows_column(&created, FACET_ID, ""));
    for (; created.count < unknown.count; created.count++) {
        TRY(column_append(ids, shard->ids.ids.items[unknown.items[order[created.count]]]));
    }
    const char *label = load_end_label(shard->options, end);
    return commit_add(shard->commit, KIND_VERTEX, shard->number, label, &created) &&
           load_report_count(shard->report, KIND_VERTEX, label, OUTCOME_CREATED,
                             (int64_t)created.count);
}

static bool reject_dangling(const LoadShard *shard, Arena *texts, const char *label, Facet end,
                            Origin origin, Value id) {
    LoadReport *report = shard->report;
    bool skipping = shard->options->dangling == DANGLING_SKIP;
    Reject reject = {origin, ""};
    if (skipping ? report->keeps_rejects : load_report_needs_reason(report, origin)) {
        arena_clear(texts);
        TRY(reject.reason = arena_format(texts, "edge %s at unknown vertex %s%s%s",
                                         end == FACET_SOURCE ? "starts" : "ends",
                                         id_describe(texts, id), skipping ? "" : "; ",
                                         skipping ? "" : shard->options->dangling_advice));
    }
    return (skipping ? load_report_skip : load_report_reject)(report, KIND_EDGE, label, reject);
}

/* Drops the edges whose end is unknown, from the rows and from `ordinals` alike. */
static bool drop_dangling(const LoadShard *shard, Arena *scratch, LabelledRows *edges, Facet end,
                          uint32_t *ordinals) {
    Indexes kept = {0};
    Indexes dangling = {0};
    for (uint32_t row = 0; row < edges->rows.count; row++) {
        Indexes *side = shard->uuids.items[ordinals[row]] == NO_UUID ? &dangling : &kept;
        TRY(VECTOR_PUSH(scratch, side, row));
    }
    if (dangling.count == 0) {
        arena_release(kept.items);
        return true;
    }

    const uint64_t *origins = rows_words(&edges->rows, FACET_ORIGIN);
    Arena *texts;
    TRY(load_merge_dangling(shard, scratch, edges, &dangling) && (texts = arena_child(scratch)));
    VECTOR_EACH(row, &dangling) {
        TRY(reject_dangling(shard, texts, edges->label, end, origins[*row],
                            shard->ids.ids.items[ordinals[*row]]));
    }
    for (size_t i = 0; i < kept.count; i++) {
        ordinals[i] = ordinals[kept.items[i]];
    }
    return rows_select(&edges->rows, kept.items, kept.count);
}

/* User 1 and movie 1 would otherwise become one vertex. */
static bool check_sources_are_no_targets(const LoadShard *shard, Arena *scratch, const Rows *edges,
                                         const uint32_t *ordinals) {
    const Origin *origins = rows_words(edges, FACET_ORIGIN);
    Origin first = NO_ORIGIN;
    uint32_t ordinal = 0;
    for (size_t row = 0; row < edges->count; row++) {
        uint64_t place =
            uuid_place(shard->commit->base->sharding, shard->uuids.items[ordinals[row]]);
        if (place >= shard->created_targets[0] && place < shard->created_targets[1] &&
            origins[row] < first) {
            first = origins[row];
            ordinal = ordinals[row];
        }
    }
    if (first == NO_ORIGIN) {
        return true;
    }
    const char *reason = arena_format(
        scratch,
        "vertex %s is a source here and a target too, so it would be both \"%s\" and \"%s\"; keep "
        "the two apart with id spaces, as in --from COLUMN:A --to COLUMN:B, or give --from-label "
        "and --to-label the same name",
        id_describe(scratch, shard->ids.ids.items[ordinal]), shard->options->source_label,
        load_end_label(shard->options, FACET_TARGET));
    return reason && load_report_stop(shard->report, (Reject){first, reason});
}

static bool replace_ends(LoadShard *shard, Arena *scratch, LabelledRows *edges, Facet end,
                         uint32_t *ordinals) {
    Rows *rows = &edges->rows;
    TRY(end == FACET_TARGET || !load_ends_must_differ(shard->options) ||
        check_sources_are_no_targets(shard, scratch, rows, ordinals));

    uint64_t *uuids;
    TRY(!shard->has_unknown_ids || drop_dangling(shard, scratch, edges, end, ordinals));
    TRY(uuids = rows_new_words(rows, end));
    const Uuid *known = shard->uuids.items;
    for (size_t row = 0, count = rows->count; row < count; row++) {
        uuids[row] = known[ordinals[row]];
    }
    arena_release(ordinals);
    return true;
}

static bool number_all_ends(LoadShard *shard, Arena *scratch, const ShardRows *records, Facet end,
                            uint32_t ***ordinals) {
    TRY(ALLOCATE(scratch, *ordinals, records->count));
    for (size_t i = 0; i < records->count; i++) {
        const Rows *rows = &records->items[i].rows;
        TRY(ALLOCATE(scratch, (*ordinals)[i], rows->count) &&
            number_ids(shard, scratch, rows, end, (*ordinals)[i]));
    }
    return true;
}

/* Vertices are created for all labels at once, so their places do not depend on what was pooled. */
bool load_resolve_ends(LoadShard *shard, Arena *scratch, ShardRows *records, Facet end) {
    if (records->count == 0) {
        return true;
    }
    uint32_t **ordinals;
    TRY(read_stored_ids(shard) && number_all_ends(shard, scratch, records, end, &ordinals) &&
        settle_unknown(shard, scratch, end));

    /* Dangling edges are matched with their twins, and counted, by label. */
    if (shard->has_unknown_ids && rows_are_pooled(records->items)) {
        TRY(pooled_rows_split(scratch, records) &&
            number_all_ends(shard, scratch, records, end, &ordinals));
    }
    for (size_t i = 0; i < records->count; i++) {
        TRY(replace_ends(shard, scratch, &records->items[i], end, ordinals[i]));
    }
    return true;
}
