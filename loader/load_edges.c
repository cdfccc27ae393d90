/* The edges of one label in one shard of a load: sorted, paired with their twins and with the
 * edges that are stored, and written. */
#include "loader/load_shard.h"

#include "base/compare.h"

/* Updates the edges that are stored already, and leaves the others in `given`. */
static bool update_stored(LoadShard *shard, Arena *scratch, const LabelledRows *records,
                          SortedEdges *given) {
    const Snapshot *base = shard->commit->base;
    Rows stored;
    TRY(snapshot_read_label(base, KIND_EDGE, shard->number, records->label, &WANT_EVERYTHING,
                            scratch, &stored));
    if (stored.count == 0) {
        return true;
    }
    SortedEdges sorted;
    uint32_t *matches;
    return sorted_edges_open(scratch, base->sharding, &stored, FACET_PLACE, &sorted) &&
           load_match_edges(shard, scratch, records, given, &stored, &sorted, &matches) &&
           load_updates(shard, scratch, KIND_EDGE, records, &stored, matches);
}

bool edges_are_bare(const Rows *edges) {
    VECTOR_EACH(field, &edges->fields) {
        Facet facet = (*field)->facet;
        TRY(facet == FACET_SOURCE || facet == FACET_TARGET || facet == FACET_ORIGIN ||
            (*field)->column.count == 0);
    }
    return true;
}

bool edges_hash_contents(const Rows *edges, size_t row, uint64_t *hash) {
    *hash = 0;
    VECTOR_EACH(each, &edges->fields) {
        const Field *field = *each;
        Value value;
        if ((field->facet == FACET_VALUES || field->facet == FACET_ID) &&
            column_has(&field->column, row)) {
            TRY(column_get(&field->column, row, edges->arena, &value));
            *hash += hash_combine(hash_text(text_of(field->key)), value_hash(value));
        }
    }
    return true;
}

/* Leaves the edges that are to be added, in order. */
static bool sort_and_match(LoadShard *shard, Arena *scratch, LabelledRows *edges) {
    Rows *rows = &edges->rows;
    SortedEdges sorted;
    TRY(sorted_edges_open(scratch, shard->commit->base->sharding, rows, FACET_ORIGIN, &sorted) &&
        load_merge_listings(shard, edges, &sorted));
    TRY(shard->options->mode == LOAD_INSERT || update_stored(shard, scratch, edges, &sorted));
    if (!shard->commit->audit) {
        edges_forget_origins(rows);
    }
    return rows_select(rows, sorted.order, sorted.count);
}

void edges_forget_origins(Rows *edges) {
    Column *origins = rows_find(edges, FACET_ORIGIN, "");
    if (origins) {
        column_release(origins);
    }
}

bool load_edges(LoadShard *shard, Arena *scratch, LabelledRows *edges) {
    Rows *rows = &edges->rows;
    bool sorted = rows->count == 0;
    if (!sorted && shard->options->mode == LOAD_INSERT && !shard->commit->audit &&
        edges_are_bare(rows)) {
        edges_forget_origins(rows);
        TRY(sorted_edges_sort_bare(scratch, shard->commit->base->sharding, rows, &sorted));
    }
    return (sorted || sort_and_match(shard, scratch, edges)) &&
           commit_add(shard->commit, KIND_EDGE, shard->number, edges->label, rows) &&
           load_report_count(shard->report, KIND_EDGE, edges->label, OUTCOME_ADDED,
                             (int64_t)rows->count);
}
