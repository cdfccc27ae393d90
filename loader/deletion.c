#include "loader/deletion_search.h"

#include "base/cluster.h"
#include "store/scan.h"

static bool put_place(Rows *rows, uint64_t place) {
    Column *places = rows_column(rows, FACET_PLACE, "");
    return places && column_put(places, rows->count++, value_of_long((int64_t)place));
}

static bool delete_from_part(void *job, const Part *part, Arena *scratch) {
    Deletion *deletion = job;
    ElementKind kind = part->stored->kind;
    const uint64_t *marked = deletion->marked[kind][part->stored->shard].places;
    bool by_ends = kind == KIND_EDGE && deletion->vertices.bits;
    if (!marked && !by_ends) {
        return true;
    }
    Rows rows;
    Rows gone = rows_empty(scratch);
    TRY(snapshot_read(deletion->base, part, &(Wanted){.places = true, .ends = by_ends}, scratch,
                      &rows));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    const Uuid *sources = rows_words(&rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&rows, FACET_TARGET);
    for (size_t row = 0; row < rows.count; row++) {
        bool goes = (marked && bitmap_has(marked, places[row])) ||
                    (by_ends && (vertex_set_has(&deletion->vertices, sources[row]) ||
                                 vertex_set_has(&deletion->vertices, targets[row])));
        TRY(!goes || put_place(&gone, places[row]));
    }
    if (kind == KIND_VERTEX) {
        vertex_set_add(&deletion->vertices, part->stored->shard, &gone);
    }
    deletion_count(&deletion->counts.elements[kind], gone.count);
    return commit_delete(deletion->commit, kind, part->stored->shard, part->label->name, &gone);
}

static int order_groups(const PropertyRemoval *a, const PropertyRemoval *b) {
    int order = COMPARE(a->part->label_index, b->part->label_index);
    return order ? order : strcmp(a->key, b->key);
}

static int order_removals(const void *items, uint32_t a, uint32_t b) {
    const PropertyRemoval *removals = items;
    int order = order_groups(&removals[a], &removals[b]);
    return order ? order : COMPARE(removals[a].place, removals[b].place);
}

static bool remove_properties(Deletion *deletion, const ShardDeletions *marked, Arena *scratch) {
    const PropertyRemoval *removals = marked->removals.items;
    size_t total = marked->removals.count;
    uint32_t *order;
    TRY(order = sort_identity(scratch, total));
    sort_indexes(order, total, order_removals, removals);
    for (size_t begin = 0, end = 0; begin < total; begin = end) {
        const PropertyRemoval *first = &removals[order[begin]];
        Rows rows = rows_empty(scratch);
        Column *nulls;
        TRY(nulls = rows_column(&rows, FACET_VALUES, first->key));
        for (; end < total && order_groups(first, &removals[order[end]]) == 0; end++) {
            uint64_t place = removals[order[end]].place;
            bool is_new = (end == begin || place != removals[order[end - 1]].place) &&
                          schema_key(first->part->label, first->key);
            TRY(!is_new || (column_put(nulls, rows.count, NULL_VALUE) && put_place(&rows, place)));
        }
        deletion_count(&deletion->counts.properties, rows.count);
        TRY(commit_patch(deletion->commit, first->part->stored->kind, first->part->stored->shard,
                         first->part->label->name, &rows));
    }
    return true;
}

static bool remove_from_shard(void *job, uint32_t shard, Arena *scratch) {
    Deletion *deletion = job;
    return remove_properties(deletion, &deletion->marked[KIND_VERTEX][shard], scratch) &&
           remove_properties(deletion, &deletion->marked[KIND_EDGE][shard], scratch);
}

bool deletion_finish(Load *load, Commit *commit, const LoadReport *report, DeletionCounts *counts) {
    Context *context = arena_context(commit->arena);
    Deletion deletion = {load, commit, commit->base, commit->arena, .report = report};
    TRY(deletion_find(&deletion));

    Reducer any_vertex = {REDUCE_OR};
    for (uint32_t shard = 0; shard < commit->next->shards; shard++) {
        any_vertex.word |= deletion.marked[KIND_VERTEX][shard].places != NULL;
    }
    TRY(cluster_reduce(context, &any_vertex, 1));
    TRY(!any_vertex.word || (vertex_set_open(commit->arena, commit->base, &deletion.vertices) &&
                             scan_parts(commit->base, KIND_VERTEX, delete_from_part, &deletion) &&
                             vertex_set_share(&deletion.vertices)));
    TRY(scan_parts(commit->base, KIND_EDGE, delete_from_part, &deletion) &&
        scan_shards(commit->base, remove_from_shard, &deletion));
    *counts = deletion.counts;
    return cluster_reduce_words(context, REDUCE_SUM, (uint64_t *)counts,
                                sizeof *counts / sizeof(uint64_t));
}
