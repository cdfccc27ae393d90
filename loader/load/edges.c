/* The edges of one label in one shard of a load. They are sorted, their two listings are merged,
 * they are matched with the stored edges, and they are written. */
#include "loader/load/shard.h"

#include "base/compare.h"

enum {
    FILTER_BITS_PER_RECORD = 32
};

/* A Bloom filter, with one hash, of the ends of the records. */
typedef struct EndsFilter {
    uint64_t *bits;
    int shift;
} EndsFilter;

static inline uint64_t filter_bit(EndsFilter filter, Uuid source, Uuid target) {
    return (source * 0x9E3779B97F4A7C15U + target) * 0xD6E8FEB86659FD93U >> filter.shift;
}

static bool filter_open(Arena *arena, const Rows *records, EndsFilter *filter) {
    const Uuid *sources = rows_words(records, FACET_SOURCE);
    const Uuid *targets = rows_words(records, FACET_TARGET);
    int width = bit_width(records->count * FILTER_BITS_PER_RECORD);
    filter->shift = 64 - width;
    TRY(ALLOCATE_ZEROED(arena, filter->bits, bitmap_words(UINT64_C(1) << width)));
    for (size_t row = 0; row < records->count; row++) {
        bitmap_set(filter->bits, filter_bit(*filter, sources[row], targets[row]));
    }
    return true;
}

/* Adds to `stored` the edges of a part that pass the filter. Its other columns are read only if
 * some do. */
static bool add_candidates(const Snapshot *base, const Part *part, EndsFilter filter,
                           const Wanted *rest, Arena *scratch, Rows *stored) {
    Rows ends;
    uint32_t *chosen;
    size_t count = 0;
    TRY(snapshot_read(base, part, &(Wanted){.ends = true}, scratch, &ends) &&
        ALLOCATE(scratch, chosen, ends.count));
    const Uuid *sources = rows_words(&ends, FACET_SOURCE);
    const Uuid *targets = rows_words(&ends, FACET_TARGET);
    for (uint32_t row = 0; row < ends.count; row++) {
        chosen[count] = row;
        count += bitmap_has(filter.bits, filter_bit(filter, sources[row], targets[row]));
    }
    if (count == 0) {
        return true;
    }

    Rows rows;
    TRY(snapshot_read(base, part, rest, scratch, &rows));
    for (Facet end = FACET_SOURCE; end <= FACET_TARGET; end++) {
        Column *column;
        TRY(column = rows_column(&rows, end, ""));
        *column = *rows_find(&ends, end, "");
    }
    return rows_gather(stored, &rows, chosen, count);
}

/* The stored edges of the label that may lie between the ends of some record, by place. */
static bool read_candidates(const LoadShard *shard, Arena *arena, const LabelledRows *records,
                            Rows *stored) {
    const Snapshot *base = shard->commit->base;
    const Column *ids = rows_find(&records->rows, FACET_ID, "");
    Wanted rest = {.places = true,
                   .ids = ids && ids->count,
                   .given_ids = true,
                   .all_keys = true,
                   .details = true};
    Parts parts;
    EndsFilter filter;
    Arena *scratch;
    *stored = rows_empty(arena);
    TRY(snapshot_list_label(base, KIND_EDGE, shard->number, records->label, arena, &parts));
    if (parts.count == 0) {
        return true;
    }
    TRY(filter_open(arena, &records->rows, &filter) && (scratch = arena_child(arena)));
    VECTOR_EACH(part, &parts) {
        TRY(add_candidates(base, part, filter, &rest, scratch, stored));
        arena_clear(scratch);
    }
    return true;
}

/* Updates the edges that are stored already, and leaves the others in `given`. */
static bool update_stored(LoadShard *shard, Arena *scratch, const LabelledRows *records,
                          SortedEdges *given) {
    const Snapshot *base = shard->commit->base;
    Rows stored;
    TRY(read_candidates(shard, scratch, records, &stored));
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
