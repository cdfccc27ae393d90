#include "loader/edge_ids.h"

#include "base/cluster.h"
#include "loader/sought_vertices.h"
#include "store/scan.h"

enum {
    STORED = 1 << 0,       /* Some edge has the id. */
    STORED_ALIKE = 1 << 1, /* Along with the record's label and ends. */
};

typedef struct Claims {
    const Snapshot *snapshot;
    LoadReport *report;
    const LoadOptions *options;
    Arena *arena;

    IdMap ids;
    VECTOR(Record *) firsts; /* By ordinal of the id, as are the findings. */
    uint64_t *findings;

    SoughtVertices ends;
    Uuid *uuids; /* By ordinal of the end; all ones where there is no such vertex. */
} Claims;

/* `place` is where the id is in use. */
static bool reject(const Claims *claims, const Record *record, const char *place) {
    const char *reason = arena_format(
        claims->arena, "edge %s %s%s%s", id_describe(claims->arena, record->id), place,
        claims->options->mode == LOAD_INSERT ? "; " : " with another schema or other ends",
        claims->options->mode == LOAD_INSERT ? claims->options->repeat_advice : "");
    return reason && load_report_reject(claims->report, KIND_EDGE, record->label.data,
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

static bool fold(const Claims *claims, Record *first, const Record *later) {
    VECTOR(RecordProperty) properties = {0};
    for (size_t i = 0; claims->options->mode == LOAD_UPSERT && i < first->property_count; i++) {
        TRY(has_key(later, first->properties[i].key) ||
            VECTOR_PUSH(claims->arena, &properties, first->properties[i]));
    }
    for (size_t i = 0; i < later->property_count; i++) {
        TRY(VECTOR_PUSH(claims->arena, &properties, later->properties[i]));
    }
    first->origin = later->origin;
    first->properties = properties.items;
    first->property_count = properties.count;
    return true;
}

static bool have_same_ends(const Claims *claims, const Record *a, const Record *b) {
    const Label *label =
        schema_label(claims->snapshot->manifest->elements[KIND_EDGE], a->label.data);
    return (id_compare(a->from, b->from) == 0 && id_compare(a->to, b->to) == 0) ||
           (label && label->undirected && id_compare(a->from, b->to) == 0 &&
            id_compare(a->to, b->from) == 0);
}

static bool settle_repeat(const Claims *claims, Record *first, const Record *later) {
    if (claims->options->mode != LOAD_INSERT && have_same_ends(claims, first, later)) {
        return fold(claims, first, later);
    }
    char place[LONGEST_PLACE];
    const char *given;
    load_report_place(claims->report, first->origin, place);
    return (given = arena_format(claims->arena, "was already given at %s", place)) &&
           reject(claims, later, given);
}

/* Records whose ids or ends are no ids are left to the load, which rejects them. */
static bool list_claims(Claims *claims, Records *records) {
    size_t kept = 0;
    VECTOR_EACH(record, records) {
        uint32_t ordinal;
        if (id_is_valid(record->id) && id_is_valid(record->from) && id_is_valid(record->to)) {
            TRY(id_map_intern(&claims->ids, record->id, &ordinal));
            if (ordinal < claims->firsts.count) {
                TRY(settle_repeat(claims, claims->firsts.items[ordinal], record));
                continue;
            }
            TRY(VECTOR_PUSH(claims->arena, &claims->firsts, &records->items[kept]) &&
                id_map_intern(&claims->ends.ids, record->from, &ordinal) &&
                id_map_intern(&claims->ends.ids, record->to, &ordinal));
        }
        records->items[kept++] = *record;
    }
    records->count = kept;
    return true;
}

static bool search_part(void *job, const Part *part, Arena *scratch) {
    const Claims *claims = job;
    return sought_vertices_search(&claims->ends, claims->snapshot, part, scratch);
}

static bool is_alike(const Claims *claims, const Record *record, const Part *part, const Rows *rows,
                     size_t row) {
    Uuid source = rows_words(rows, FACET_SOURCE)[row];
    Uuid target = rows_words(rows, FACET_TARGET)[row];
    Uuid from = claims->uuids[id_map_find(&claims->ends.ids, record->from)];
    Uuid to = claims->uuids[id_map_find(&claims->ends.ids, record->to)];
    return text_is(record->label, part->label->name) &&
           ((source == from && target == to) ||
            (part->label->undirected && source == to && target == from));
}

static bool find_edges(void *job, const Part *part, Arena *scratch) {
    const Claims *claims = job;
    bool updates = claims->options->mode != LOAD_INSERT;
    Rows rows;
    TRY(snapshot_read(claims->snapshot, part, &(Wanted){.ids = true, .ends = updates}, scratch,
                      &rows));
    const Column *ids = rows_find(&rows, FACET_ID, "");
    for (size_t row = 0; row < rows.count; row++) {
        Value id;
        TRY(column_get(ids, row, scratch, &id));
        uint32_t ordinal = id_map_find(&claims->ids, id);
        if (ordinal != NOT_FOUND) {
            bool alike =
                updates && is_alike(claims, claims->firsts.items[ordinal], part, &rows, row);
            __atomic_fetch_or(&claims->findings[ordinal], alike ? STORED_ALIKE : STORED,
                              __ATOMIC_RELAXED);
        }
    }
    return true;
}

static bool look_up_ends(Claims *claims) {
    size_t count = claims->ends.ids.ids.count;
    TRY(ALLOCATE(claims->arena, claims->uuids, count) && sought_vertices_begin(&claims->ends) &&
        scan_parts(claims->snapshot, KIND_VERTEX, search_part, claims));
    for (size_t i = 0; i < count; i++) {
        claims->uuids[i] = claims->ends.parts[i]
                               ? sought_vertices_uuid(&claims->ends, claims->snapshot->sharding, i)
                               : UINT64_MAX;
    }
    return cluster_reduce_words(arena_context(claims->arena), REDUCE_MIN, claims->uuids, count);
}

bool edge_ids_settle(Commit *commit, LoadReport *report, const LoadOptions *options, Arena *arena,
                     Records *records) {
    Claims claims = {commit->base, report, options, arena, {{arena}}, .ends = {{{arena}}}};
    TRY(list_claims(&claims, records));
    size_t count = claims.firsts.count;
    if (count == 0) {
        return true;
    }
    TRY(options->mode == LOAD_INSERT || look_up_ends(&claims));
    TRY(ALLOCATE_ZEROED(arena, claims.findings, count) &&
        scan_parts(claims.snapshot, KIND_EDGE, find_edges, &claims) &&
        cluster_reduce_words(arena_context(arena), REDUCE_OR, claims.findings, count));
    for (size_t i = 0; i < count; i++) {
        TRY(claims.findings[i] != STORED ||
            reject(&claims, claims.firsts.items[i], "is already in the database"));
    }
    return true;
}
