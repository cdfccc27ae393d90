#include "loader/edge_ids.h"

#include "base/cluster.h"
#include "loader/sought_vertices.h"
#include "store/scan.h"

enum {
    STORED = 1 << 0,       /* Some edge has the id. */
    STORED_ALIKE = 1 << 1, /* That edge also has the record's label and ends. */
};

typedef struct IdCheck {
    const Snapshot *snapshot;
    LoadReport *report;
    const LoadOptions *options;
    Arena *arena;

    IdMap ids;
    VECTOR(Record *) firsts; /* The first record of each id, by its ordinal. */
                             /* The STORED bits of each id. */
    uint64_t *findings;

    SoughtVertices ends;
    Uuid *uuids; /* By ordinal of the end; all ones where there is no such vertex. */
} IdCheck;

/* `place` is where the id is in use. */
static bool reject(const IdCheck *check, const Record *record, const char *place) {
    const char *reason = arena_format(
        check->arena, "edge %s %s%s%s", id_describe(check->arena, record->id), place,
        check->options->mode == LOAD_INSERT ? "; " : " with another schema or other ends",
        check->options->mode == LOAD_INSERT ? check->options->repeat_advice : "");
    return reason && load_report_reject(check->report, KIND_EDGE, record->label.data,
                                        (Reject){record->origin, reason});
}

static bool has_key(const Record *record, Text key) {
    for (size_t i = 0; i < record->property_count; i++) {
        if (text_equal(record->properties[i].key, key)) {
            return true;
        }
    }
    return false;
}

static bool fold(const IdCheck *check, Record *first, const Record *later) {
    VECTOR(RecordProperty) properties = {0};
    for (size_t i = 0; check->options->mode == LOAD_UPSERT && i < first->property_count; i++) {
        TRY(has_key(later, first->properties[i].key) ||
            VECTOR_PUSH(check->arena, &properties, first->properties[i]));
    }
    for (size_t i = 0; i < later->property_count; i++) {
        TRY(VECTOR_PUSH(check->arena, &properties, later->properties[i]));
    }
    first->origin = later->origin;
    first->properties = properties.items;
    first->property_count = properties.count;
    return true;
}

static bool have_same_ends(const IdCheck *check, const Record *a, const Record *b) {
    const Label *label =
        schema_label(check->snapshot->manifest->elements[KIND_EDGE], a->label.data);
    return (id_compare(a->from, b->from) == 0 && id_compare(a->to, b->to) == 0) ||
           (label && label->undirected && id_compare(a->from, b->to) == 0 &&
            id_compare(a->to, b->from) == 0);
}

static bool settle_repeat(const IdCheck *check, Record *first, const Record *later) {
    if (check->options->mode != LOAD_INSERT && have_same_ends(check, first, later)) {
        return fold(check, first, later);
    }
    char place[LONGEST_PLACE];
    const char *given;
    load_report_place(check->report, first->origin, place);
    return (given = arena_format(check->arena, "was already given at %s", place)) &&
           reject(check, later, given);
}

/* Records whose ids or ends are no ids are left to the load, which rejects them. */
static bool list_ids(IdCheck *check, Records *records) {
    size_t kept = 0;
    VECTOR_EACH(record, records) {
        uint32_t ordinal;
        if (id_is_valid(record->id) && id_is_valid(record->from) && id_is_valid(record->to)) {
            TRY(id_map_intern(&check->ids, record->id, &ordinal));
            if (ordinal < check->firsts.count) {
                TRY(settle_repeat(check, check->firsts.items[ordinal], record));
                continue;
            }
            TRY(VECTOR_PUSH(check->arena, &check->firsts, &records->items[kept]) &&
                id_map_intern(&check->ends.ids, record->from, &ordinal) &&
                id_map_intern(&check->ends.ids, record->to, &ordinal));
        }
        records->items[kept++] = *record;
    }
    records->count = kept;
    return true;
}

static bool search_part(void *job, const Part *part, Arena *scratch) {
    const IdCheck *check = job;
    return sought_vertices_search(&check->ends, check->snapshot, part, scratch);
}

static bool is_alike(const IdCheck *check, const Record *record, const Part *part, const Rows *rows,
                     size_t row) {
    Uuid source = rows_words(rows, FACET_SOURCE)[row];
    Uuid target = rows_words(rows, FACET_TARGET)[row];
    Uuid from = check->uuids[id_map_find(&check->ends.ids, record->from)];
    Uuid to = check->uuids[id_map_find(&check->ends.ids, record->to)];
    return text_is(record->label, part->label->name) &&
           ((source == from && target == to) ||
            (part->label->undirected && source == to && target == from));
}

static bool find_edges(void *job, const Part *part, Arena *scratch) {
    const IdCheck *check = job;
    bool updates = check->options->mode != LOAD_INSERT;
    Rows rows;
    TRY(snapshot_read(check->snapshot, part, &(Wanted){.ids = true, .ends = updates}, scratch,
                      &rows));
    const Column *ids = rows_find(&rows, FACET_ID, "");
    for (size_t row = 0; row < rows.count; row++) {
        Value id;
        TRY(column_get(ids, row, scratch, &id));
        uint32_t ordinal = id_map_find(&check->ids, id);
        if (ordinal != NOT_FOUND) {
            bool alike = updates && is_alike(check, check->firsts.items[ordinal], part, &rows, row);
            __atomic_fetch_or(&check->findings[ordinal], alike ? STORED_ALIKE : STORED,
                              __ATOMIC_RELAXED);
        }
    }
    return true;
}

static bool look_up_ends(IdCheck *check) {
    size_t count = check->ends.ids.ids.count;
    TRY(ALLOCATE(check->arena, check->uuids, count) && sought_vertices_begin(&check->ends) &&
        scan_parts(check->snapshot, KIND_VERTEX, search_part, check));
    for (size_t i = 0; i < count; i++) {
        check->uuids[i] = check->ends.parts[i]
                              ? sought_vertices_uuid(&check->ends, check->snapshot->sharding, i)
                              : UINT64_MAX;
    }
    return cluster_reduce_words(arena_context(check->arena), REDUCE_MIN, check->uuids, count);
}

bool edge_ids_settle(Commit *commit, LoadReport *report, const LoadOptions *options, Arena *arena,
                     Records *records) {
    IdCheck check = {commit->base, report, options, arena, {{arena}}, .ends = {{{arena}}}};
    TRY(list_ids(&check, records));
    size_t count = check.firsts.count;
    if (count == 0) {
        return true;
    }
    TRY(options->mode == LOAD_INSERT || look_up_ends(&check));
    TRY(ALLOCATE_ZEROED(arena, check.findings, count) &&
        scan_parts(check.snapshot, KIND_EDGE, find_edges, &check) &&
        cluster_reduce_words(arena_context(arena), REDUCE_OR, check.findings, count));
    for (size_t i = 0; i < count; i++) {
        TRY(check.findings[i] != STORED ||
            reject(&check, check.firsts.items[i], "is already in the database"));
    }
    return true;
}
