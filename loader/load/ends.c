/* Turns the ids at one end of a shard's edges into uuids. An id that no vertex has gets a new
 * vertex, or has its edges rejected, as LoadOptions.dangling says. */
#include "loader/load/shard.h"

#include "loader/pooled_rows.h"

/* Handles the ids that edges name and no vertex has: creates their vertices, or marks them
 * NO_UUID. */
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
    TRY(load_assign_places(shard, scratch, &unknown, &order));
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

/* Where sources and targets get different labels, fails if an id is both. User 1 and movie 1 would
 * otherwise become one vertex. */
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

static bool intern_all_ends(LoadShard *shard, Arena *scratch, const ShardRows *records, Facet end,
                            uint32_t ***ordinals) {
    TRY(ALLOCATE(scratch, *ordinals, records->count));
    for (size_t i = 0; i < records->count; i++) {
        const Rows *rows = &records->items[i].rows;
        TRY(ALLOCATE(scratch, (*ordinals)[i], rows->count) &&
            load_intern_ids(shard, scratch, rows, end, (*ordinals)[i]));
    }
    return true;
}

/* Vertices are created for all labels at once, so their places do not depend on what was pooled. */
bool load_resolve_ends(LoadShard *shard, Arena *scratch, ShardRows *records, Facet end) {
    if (records->count == 0) {
        return true;
    }
    uint32_t **ordinals;
    TRY(load_read_stored_ids(shard) && intern_all_ends(shard, scratch, records, end, &ordinals) &&
        settle_unknown(shard, scratch, end));

    /* Dangling edges are merged and counted by label, so the pool has to be split first. */
    if (shard->has_unknown_ids && rows_are_pooled(records->items)) {
        TRY(pooled_rows_split(scratch, records) &&
            intern_all_ends(shard, scratch, records, end, &ordinals));
    }
    for (size_t i = 0; i < records->count; i++) {
        TRY(replace_ends(shard, scratch, &records->items[i], end, ordinals[i]));
    }
    return true;
}
