#include "loader/load_constraints.h"

#include "store/audit.h"
#include "store/drop.h"
#include "store/scan.h"

static const char *describe(const LoadReport *report, Arena *arena, const Violation *violation) {
    char place[LONGEST_PLACE];
    if (!violation->other_origin) {
        return violation->reason;
    }
    load_report_place(report, violation->other_origin, place);
    return arena_format(arena, "%s, given at %s", violation->reason, place);
}

static bool refuse(void *data, const Violation *violation, const char *others) {
    const LoadReport *report = data;
    const char *reason = describe(report, report->arena, violation);
    return reason &&
           load_report_fail(report, ERROR_INVALID, violation->origin, "%s%s", reason, others);
}

bool load_watch_constraints(Commit *commit, LoadReport *report, const char *spill_folder) {
    if (!constraints_exist(commit->next)) {
        return true;
    }
    const Database *database = commit->base->database;
    Arena *arena;
    TRY((arena = arena_child(report->arena)) && ALLOCATE(arena, commit->audit, 1));
    *commit->audit =
        (Audit){arena,
                commit->base->manifest,
                origin_log_open(arena, commit->base->sharding,
                                spill_folder ? spill_folder : database->segment_folder),
                report->keeps_rejects,
                refuse,
                report};
    return commit->audit->origins;
}

/* One commit that takes back the violations of one constraint. */
typedef struct Undoing {
    LoadReport *report;
    Audit *audit;
    const Snapshot *before; /* The version before the load. */
    Commit *commit;
    VertexSet deleted;
    Indexes *by_shard; /* Indexes into the audit's violations. */
} Undoing;

static bool reject(const Undoing *undoing, ElementKind kind, const char *label, Outcome outcome,
                   Reject reject) {
    return load_report_count(undoing->report, kind, label, outcome, -1) &&
           load_report_skip(undoing->report, kind, label, reject);
}

/* The elements of a label at ascending places, all of which the snapshot has. */
static bool read_at(const Snapshot *snapshot, ElementKind kind, uint32_t shard, const char *label,
                    const Rows *at, Rows *rows) {
    const uint64_t *places = rows_words(at, FACET_PLACE);
    uint32_t *chosen;
    TRY(snapshot_read_label(snapshot, kind, shard, label,
                            &(Wanted){.places = true, .all_keys = true, .details = true}, at->arena,
                            rows) &&
        ALLOCATE(at->arena, chosen, at->count));
    for (size_t i = 0; i < at->count; i++) {
        chosen[i] =
            (uint32_t)sorted_count_through(rows_words(rows, FACET_PLACE), rows->count, places[i]) -
            1;
    }
    return rows_select(rows, chosen, at->count);
}

/* Gives updated elements their former properties, and removes the others. */
static bool restore(const Undoing *undoing, uint32_t shard, const char *label, const Rows *at) {
    ElementKind kind = undoing->audit->kind;
    Rows former;
    Rows updated;
    TRY(read_at(undoing->before, kind, shard, label, at, &former) &&
        read_at(undoing->commit->base, kind, shard, label, at, &updated));
    VECTOR_EACH(field, &updated.fields) {
        Column *column;
        Column restored = column_empty(at->arena);
        if ((*field)->facet == FACET_VALUES) {
            TRY(column = rows_column(&former, FACET_VALUES, (*field)->key));
            for (size_t row = 0; row < at->count; row++) {
                Value value;
                TRY(column_get(column, row, at->arena, &value) &&
                    column_put(&restored, row, value.type ? value : NULL_VALUE));
            }
            *column = restored;
        }
    }
    return commit_patch(undoing->commit, kind, shard, label, &former);
}

static bool undo_label(Undoing *undoing, uint32_t shard, const uint32_t *numbers, size_t count,
                       Arena *scratch) {
    const Audit *audit = undoing->audit;
    const char *label = audit->violations.items[*numbers].label;
    Rows added = rows_empty(scratch);
    Rows updated = rows_empty(scratch);
    for (size_t i = 0; i < count; i++) {
        const Violation *violation = &audit->violations.items[numbers[i]];
        uint64_t place = uuid_place(undoing->before->sharding, violation->uuid);
        bool is_new = place >= undoing->before->manifest->elements[audit->kind]->next_places[shard];
        Rows *rows = is_new ? &added : &updated;
        Column *places;
        Reject record = {violation->origin, describe(undoing->report, scratch, violation)};
        TRY(violation->origin ||
            fail(arena_context(scratch), ERROR_INVALID, "%s", violation->reason));
        TRY(record.reason &&
            reject(undoing, audit->kind, label, is_new ? OUTCOME_ADDED : OUTCOME_UPDATED, record));
        TRY(origin_log_forget(audit->origins, audit->kind, shard, place));
        TRY((places = rows_column(rows, FACET_PLACE, "")) &&
            column_put(places, rows->count++, value_of_long((int64_t)place)));
    }
    if (audit->kind == KIND_VERTEX) {
        vertex_set_add(&undoing->deleted, shard, &added);
    }
    return commit_delete(undoing->commit, audit->kind, shard, label, &added) &&
           (!updated.count || restore(undoing, shard, label, &updated));
}

static int order_by_label(const void *violations, uint32_t a, uint32_t b) {
    return strcmp(((const Violation *)violations)[a].label,
                  ((const Violation *)violations)[b].label);
}

static bool undo_shard(void *job, uint32_t shard, Arena *scratch) {
    Undoing *undoing = job;
    const Violation *violations = undoing->audit->violations.items;
    const Indexes *numbers = &undoing->by_shard[shard];
    sort_indexes(numbers->items, numbers->count, order_by_label, violations);
    for (size_t begin = 0, end = 0; begin < numbers->count; begin = end) {
        while (end < numbers->count &&
               order_by_label(violations, numbers->items[begin], numbers->items[end]) == 0) {
            end++;
        }
        TRY(undo_label(undoing, shard, numbers->items + begin, end - begin, scratch));
    }
    return true;
}

/* Rejects the edges of rejected vertices. Those vertices were new, so the load added all their
 * edges. */
static bool reject_edges(void *data, const Part *part, const Rows *edges) {
    const Undoing *undoing = data;
    const uint64_t *places = rows_words(edges, FACET_PLACE);
    ShardOrigins origins;
    TRY(origin_log_read(undoing->audit->origins, KIND_EDGE, part->stored->shard, edges->arena,
                        &origins));
    for (size_t row = 0; row < edges->count; row++) {
        TRY(reject(undoing, KIND_EDGE, part->label->name, OUTCOME_ADDED,
                   (Reject){origin_log_find(&origins, places[row], ""),
                            "a vertex at an end of this edge was rejected"}));
    }
    return true;
}

static bool undo(Undoing *undoing) {
    Audit *audit = undoing->audit;
    Commit *commit;
    TRY(commit = undoing->commit = commit_begin(undoing->before->database, audit->arena));
    commit->audit = audit;
    TRY(ALLOCATE_ZEROED(commit->arena, undoing->by_shard, commit->next->shards) &&
        vertex_set_open(commit->arena, commit->base, &undoing->deleted));
    for (uint32_t i = 0; i < audit->violations.count; i++) {
        TRY(VECTOR_PUSH(
            commit->arena,
            &undoing->by_shard[uuid_shard(commit->base->sharding, audit->violations.items[i].uuid)],
            i));
    }
    return scan_shards(commit->base, undo_shard, undoing) &&
           (audit->kind == KIND_EDGE ||
            drop_edges_at(commit, &undoing->deleted, reject_edges, undoing)) &&
           commit_finish(commit);
}

bool load_commit(Commit *commit, LoadReport *report) {
    Audit *audit = commit->audit;
    if (!audit || !audit->lists_all) {
        return commit_finish(commit);
    }
    Undoing undoing = {report, audit};
    TRY(undoing.before = snapshot_open(commit->base->database, audit->arena, NULL));
    audit->sound = undoing.before->manifest;
    TRY(commit_finish(commit));
    while (audit->total) {
        TRY(undo(&undoing));
    }
    arena_close(audit->arena);
    return true;
}
