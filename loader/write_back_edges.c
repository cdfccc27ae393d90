#include "loader/write_back_edges.h"

#include "base/cluster.h"
#include "base/threads.h"
#include "loader/appender.h"
#include "loader/write_back.h"
#include "store/scan.h"
#include "store/vertex_set.h"

bool write_back_edges_check(const Projection *projection, const Manifest *manifest,
                            EdgeTarget target, ValueType type) {
    Context *context = arena_context(projection->arena);
    const Label *label = schema_label(manifest->elements[KIND_EDGE], target.label);
    if (!*target.label || strcmp(target.label, "*") == 0 || target.label[0] == '@') {
        return fail(context, ERROR_INVALID,
                    "`edge` takes the bare name of a schema, such as \"similar\", not \"%s\"",
                    target.label);
    }
    if (label && label->undirected) {
        return fail(context, ERROR_INVALID,
                    "the \"%s\" edges are undirected, and a pair leads from one vertex to another; "
                    "name another schema",
                    target.label);
    }
    return write_back_check_database(projection) &&
           (!target.key || write_back_check_name(context, KIND_EDGE, target.key)) &&
           write_back_check_key(projection->arena, manifest, KIND_EDGE, target.label, target.key,
                                type);
}

typedef struct EdgeRemoval {
    EdgeWriteBack *writing;
    const Projection *projection;
    Shuffle *ids;
    VertexSet projected; /* In the commit's base. */
    _Atomic uint64_t removed;
} EdgeRemoval;

static bool send_ids(const EdgeRemoval *removal, Arena *arena) {
    const Projection *projection = removal->projection;
    Rows rows = rows_empty(arena);
    Column *ids;
    uint32_t *shards;
    rows.count = projection->owned;
    return rows.count == 0 ||
           ((ids = rows_column(&rows, FACET_ID, "")) &&
            column_extend(ids, projection_column(projection, KIND_VERTEX, FACET_ID, ""), 0,
                          rows.count) &&
            shuffle_route(arena, removal->projected.sharding, &rows, FACET_ID, &shards) &&
            shuffle_add(removal->ids, "", &rows, shards));
}

static bool mark_part(EdgeRemoval *removal, const Part *part, const IdMap *projected,
                      Arena *arena) {
    Rows rows;
    Indexes found = {0};
    TRY(snapshot_read(removal->writing->commit->base, part, &(Wanted){.places = true, .ids = true},
                      arena, &rows));
    const Column *ids = rows_find(&rows, FACET_ID, "");
    for (uint32_t row = 0; row < rows.count; row++) {
        Value id;
        TRY(column_get(ids, row, arena, &id) &&
            (id_map_find(projected, id) == NOT_FOUND || VECTOR_PUSH(arena, &found, row)));
    }
    TRY(rows_select(&rows, found.items, found.count));
    vertex_set_add(&removal->projected, part->stored->shard, &rows);
    return true;
}

static bool mark_shard(void *job, uint32_t shard, Arena *arena) {
    EdgeRemoval *removal = job;
    ShardRows taken;
    IdMap projected = {{arena}};
    TRY(shuffle_take(removal->ids, shard, arena, &taken));
    VECTOR_EACH(sent, &taken) {
        const Column *ids = rows_find(&sent->rows, FACET_ID, "");
        for (size_t row = 0; row < sent->rows.count; row++) {
            Value id;
            uint32_t ordinal;
            TRY(column_get(ids, row, arena, &id) && id_map_intern(&projected, id, &ordinal));
        }
    }
    VECTOR_EACH(part, &removal->writing->commit->base->shards[KIND_VERTEX][shard].added) {
        TRY(mark_part(removal, part, &projected, arena));
    }
    return true;
}

static bool remove_from_part(void *job, const Part *part, Arena *arena) {
    EdgeRemoval *removal = job;
    Commit *commit = removal->writing->commit;
    if (strcmp(part->label->name, removal->writing->target.label) != 0) {
        return true;
    }
    Rows rows;
    Rows removed = rows_empty(arena);
    Column *removed_places;
    TRY(snapshot_read(commit->base, part, &(Wanted){.places = true, .ends = true}, arena, &rows) &&
        (removed_places = rows_column(&removed, FACET_PLACE, "")));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    const Uuid *sources = rows_words(&rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&rows, FACET_TARGET);
    for (size_t row = 0; row < rows.count; row++) {
        TRY(!vertex_set_has(&removal->projected, sources[row]) ||
            !vertex_set_has(&removal->projected, targets[row]) ||
            column_put(removed_places, removed.count++, value_of_long((int64_t)places[row])));
    }
    removal->removed += removed.count;
    return commit_delete(commit, KIND_EDGE, part->stored->shard, part->label->name, &removed);
}

static bool remove_former(EdgeWriteBack *writing, Projection *projection) {
    const Snapshot *base = writing->commit->base;
    EdgeRemoval removal = {writing, projection};
    Arena *scratch;
    TRY((scratch = arena_child(writing->commit->arena)) &&
        projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}) &&
        vertex_set_open(scratch, base, &removal.projected) &&
        (removal.ids = shuffle_open(scratch, base->sharding, NULL)));
    TRY(send_ids(&removal, scratch) && shuffle_deliver(removal.ids) &&
        scan_shards(base, mark_shard, &removal) && vertex_set_share(&removal.projected) &&
        scan_parts(base, KIND_EDGE, remove_from_part, &removal));
    arena_close(scratch);
    writing->removed = removal.removed;
    return cluster_reduce_words(arena_context(writing->commit->arena), REDUCE_SUM,
                                &writing->removed, 1);
}

/* Adds the label and the key, so that later statements can name them even if there are no pairs. */
static bool add_to_schema(Commit *commit, EdgeTarget target) {
    Elements *edges = commit->next->elements[KIND_EDGE];
    Label *label = schema_label(edges, target.label);
    commit->changed |= !label || (target.key && !schema_key(label, target.key));
    return (label = schema_add_label(commit->arena, edges, target.label, commit->next->version)) &&
           (!target.key || schema_add_key(commit->arena, label, target.key, commit->next->version));
}

bool write_back_edges_begin(Commit *commit, Projection *projection, EdgeTarget target,
                            EdgeWriteBack *writing) {
    const Label *former = schema_label(commit->base->manifest->elements[KIND_EDGE], target.label);
    Names sources = {0};
    *writing = (EdgeWriteBack){commit, target};
    return add_to_schema(commit, target) && VECTOR_PUSH(commit->arena, &sources, "the pairs") &&
           (writing->report = load_report_open(commit->arena, sources, false)) &&
           (writing->load =
                load_begin(commit, writing->report, (LoadOptions){LOAD_INSERT, DANGLING_SKIP})) &&
           (!former || !former->count || remove_former(writing, projection));
}

typedef struct Adding {
    const EdgeWriteBack *writing;
    IdPairs pairs;
} Adding;

static bool add_pairs(void *job, size_t begin, size_t end, int thread) {
    const Adding *adding = job;
    const EdgeWriteBack *writing = adding->writing;
    Appender *appender = load_appender(writing->load, thread);
    RecordProperty property = {text_of(writing->target.key ? writing->target.key : "")};
    Record record = {KIND_EDGE, .label = text_of(writing->target.label), .properties = &property,
                     .property_count = writing->target.key != NULL};
    for (size_t i = begin; i < end; i++) {
        record.origin = origin_of(0, writing->offered + i + 1);
        record.from = adding->pairs.from[i];
        record.to = adding->pairs.to[i];
        property.value = adding->pairs.values[i];
        TRY(appender_add(appender, &record));
    }
    return true;
}

bool write_back_edges_add(EdgeWriteBack *writing, IdPairs pairs) {
    Context *context = arena_context(writing->commit->arena);
    TRY(threads_run_ranges(context, pairs.count, context->chunk_sizes.batch_rows, add_pairs,
                           &(Adding){writing, pairs}));
    writing->offered += pairs.count;
    return load_flush(writing->load);
}

bool write_back_edges_finish(EdgeWriteBack *writing) {
    LabelCounts *tallies;
    size_t count;
    TRY(load_finish(writing->load) && load_report_totals(writing->report, &tallies, &count));
    for (size_t i = 0; i < count; i++) {
        writing->written += (uint64_t)tallies[i].counts[OUTCOME_ADDED];
        writing->left_out += (uint64_t)tallies[i].counts[OUTCOME_REJECTED];
    }
    return writing->written || !writing->left_out ||
           fail(arena_context(writing->commit->arena), ERROR_INVALID,
                "the graph no longer has the vertices of any pair; create the projection again");
}
