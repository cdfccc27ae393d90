#include "loader/export/graph.h"
#include "loader/deletion.h"
#include "loader/export/changes.h"

bool export_graph_list(Arena *arena, ExportGraph *graph) {
    const Context *context = arena_context(arena);
    const Snapshot *snapshot = graph->snapshot;
    Key key = {.name = PROPERTY_COLUMN, .types = 1U << VALUE_STRING};
    Label label = {.count = 1, .n_keys = 1, .keys = (Key *[]){&key}};
    const Elements removals = {.n_labels = 1, .labels = (Label *[]){&label}};
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(key_table_fill(arena,
                           graph->lists_removed ? &removals : snapshot->manifest->elements[kind],
                           &graph->keys[kind]));
        for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
            VECTOR_EACH(part, &snapshot->shards[kind][shard].added) {
                TRY(shard_writer(context, shard) != context->rank ||
                    VECTOR_PUSH(arena, &graph->parts[kind], *part));
            }
        }
    }
    return true;
}

/* An edge whose source is gone is made a loop, so that it is left out and does not count as an edge
 * of its target. */
static bool prepare_edges(const ExportGraph *graph, ExportBatch *batch) {
    Uuid *targets = rows_words(&batch->rows, FACET_TARGET);
    batch->local_uuids = rows_words(&batch->rows, FACET_SOURCE);
    batch->far_end = END_TARGET;
    for (size_t row = 0; row < batch->rows.count; row++) {
        if (vertex_ids_get(graph->ids, batch->local_uuids[row]).type == VALUE_ABSENT) {
            targets[row] = batch->local_uuids[row];
        }
    }
    return ALLOCATE(batch->rows.arena, batch->far_ids, batch->rows.count);
}

static bool read_changes(const ExportGraph *graph, const Part *part, Wanted wanted, Rows *rows,
                         uint64_t **changed) {
    bool keeps_all = graph->keeps_vertices && part->stored->kind == KIND_VERTEX;
    wanted.all_keys = !changes_part_is_same(graph->snapshot, graph->other, part);
    if (!wanted.all_keys && !keeps_all) {
        return true;
    }
    TRY(snapshot_read(graph->snapshot, part, &wanted, rows->arena, rows));
    if (graph->lists_removed) {
        return changes_keep_removed(graph->other, part, rows);
    }

    Indexes written = {0};
    TRY(!wanted.all_keys || changes_keep_written(graph->other, part, rows, &written));
    if (!keeps_all) {
        return rows_select(rows, written.items, written.count);
    }
    TRY(ALLOCATE_ZEROED(rows->arena, *changed, bitmap_words(rows->count)));
    VECTOR_EACH(row, &written) {
        bitmap_set(*changed, *row);
    }
    return true;
}

bool export_graph_read(const ExportGraph *graph, const Part *part, Arena *arena,
                       ExportBatches *batches) {
    ElementKind kind = (ElementKind)part->stored->kind;
    Wanted wanted = WANT_EVERYTHING;
    wanted.ids = kind == KIND_VERTEX || !graph->skips_generated_edge_ids ||
                 segment_part_has_ids(part->stored);
    Rows rows = rows_empty(arena);
    ExportBatch batch;
    uint64_t *changed = NULL;
    TRY(graph->other ? read_changes(graph, part, wanted, &rows, &changed)
                     : snapshot_read(graph->snapshot, part, &wanted, arena, &rows));
    if (!rows.count) {
        return true;
    }
    TRY(export_batch_open(&graph->keys[kind], part->label->name, rows, &batch));

    /* Places become uuids, which mean the same in any shard. */
    uint64_t *places = rows_words(&rows, FACET_PLACE);
    for (size_t row = 0; row < rows.count; row++) {
        places[row] = uuid_of(graph->snapshot->sharding, part->stored->shard, places[row]);
    }
    batch.local_uuids = places;
    batch.changed = changed;
    return (kind == KIND_VERTEX || prepare_edges(graph, &batch)) &&
           VECTOR_PUSH(arena, batches, batch);
}

bool export_graph_resolve(const ExportGraph *graph, Arena *arena, const ExportBatches *batches) {
    IdQuery *queries;
    TRY(ALLOCATE(arena, queries, batches->count));
    for (size_t i = 0; i < batches->count; i++) {
        const ExportBatch *batch = &batches->items[i];
        queries[i] =
            (IdQuery){rows_words(&batch->rows, FACET_TARGET), batch->rows.count, batch->far_ids};
    }
    return vertex_ids_resolve(graph->ids, arena, queries, batches->count);
}
