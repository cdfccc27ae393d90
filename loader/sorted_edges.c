#include "loader/sorted_edges.h"

#include "base/sort.h"

uint64_t sorted_edges_tie(const SortedEdges *edges, uint32_t row) {
    const Column *ties = edges->ties;
    return ties && column_has(ties, row) ? column_plain_value(ties, column_place(ties, row)).word
                                         : 0;
}

int sorted_edges_compare_ids(Value a, Value b) {
    bool both = a.type != VALUE_ABSENT && b.type != VALUE_ABSENT;
    return both ? id_compare(a, b) : COMPARE(a.type == VALUE_ABSENT, b.type == VALUE_ABSENT);
}

static int order_parallel(const void *data, uint32_t a, uint32_t b) {
    const SortedEdges *edges = data;
    int order = sorted_edges_compare_ids(sorted_edges_id(edges, a), sorted_edges_id(edges, b));
    return order ? order : COMPARE(sorted_edges_tie(edges, a), sorted_edges_tie(edges, b));
}

size_t sorted_edges_end_of_parallel(const SortedEdges *edges, size_t begin) {
    size_t end = begin + 1;
    while (end < edges->count &&
           sorted_edges_compare_ends(edges, edges->order[begin], edges, edges->order[end]) == 0) {
        end++;
    }
    return end;
}

/* Packs both ends of each edge into one sort key, which saves a second sort. Returns how many bits
 * the target takes, or -1 if the ends do not fit in a word. `keys` may be the array of sources. */
static int join_ends(Sharding sharding, const SortedEdges *edges, uint64_t *keys) {
    const uint64_t *sources = edges->sources;
    const uint64_t *targets = edges->targets;
    size_t count = edges->count;
    uint64_t any_source = 0;
    uint64_t any_target = 0;
    for (size_t row = 0; row < count; row++) {
        any_source |= sources[row];
        any_target |= targets[row];
    }
    int shift = bit_width(any_target);
    if (bit_width(uuid_place(sharding, any_source)) + shift >= 64) {
        return -1;
    }
    for (size_t row = 0; row < count; row++) {
        keys[row] = uuid_place(sharding, sources[row]) << shift | targets[row];
    }
    return shift;
}

/* Sorts the order by source and target. Afterwards, parallel edges have equal `keys`. */
static bool sort_by_ends(Arena *scratch, Sharding sharding, SortedEdges *edges, uint64_t *keys) {
    if (join_ends(sharding, edges, keys) >= 0) {
        return sort_keys(scratch, keys, edges->order, edges->count);
    }
    memcpy(keys, edges->targets, edges->count * sizeof *keys);
    TRY(sort_keys(scratch, keys, edges->order, edges->count));
    for (size_t i = 0; i < edges->count; i++) {
        keys[i] = edges->sources[edges->order[i]];
    }
    return sort_keys(scratch, keys, edges->order, edges->count);
}

/* The caller has set the sources and targets of `edges`. */
static bool sort_edges(Arena *scratch, Sharding sharding, const Rows *rows, Facet ties,
                       SortedEdges *edges) {
    edges->ties = rows_find(rows, ties, "");
    edges->count = rows->count;
    const Column *ids = rows_find(rows, FACET_ID, "");
    TRY(!ids || ALLOCATE(scratch, edges->ids, rows->count));
    for (size_t row = 0; ids && row < rows->count; row++) {
        TRY(column_get(ids, row, scratch, &edges->ids[row]));
    }

    uint64_t *keys;
    TRY((edges->order = sort_identity(scratch, rows->count)) &&
        ALLOCATE(scratch, keys, rows->count));
    TRY(sort_by_ends(scratch, sharding, edges, keys));
    for (size_t begin = 0; begin + 1 < edges->count; begin++) {
        if (keys[begin] == keys[begin + 1]) {
            size_t end = sorted_edges_end_of_parallel(edges, begin);
            sort_indexes(edges->order + begin, end - begin, order_parallel, edges);
            begin = end - 1;
        }
    }
    arena_release(keys);
    return true;
}

bool sorted_edges_open(Arena *scratch, Sharding sharding, const Rows *rows, Facet ties,
                       SortedEdges *edges) {
    *edges = (SortedEdges){rows_words(rows, FACET_SOURCE), rows_words(rows, FACET_TARGET)};
    return sort_edges(scratch, sharding, rows, ties, edges);
}

bool sorted_edges_open_undirected(Arena *scratch, Sharding sharding, const Rows *rows, Facet ties,
                                  SortedEdges *edges) {
    const Uuid *sources = rows_words(rows, FACET_SOURCE);
    const Uuid *targets = rows_words(rows, FACET_TARGET);
    Uuid *lesser;
    Uuid *greater;
    TRY(ALLOCATE(scratch, lesser, rows->count) && ALLOCATE(scratch, greater, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        lesser[row] = SMALLER(sources[row], targets[row]);
        greater[row] = LARGER(sources[row], targets[row]);
    }
    *edges = (SortedEdges){lesser, greater};
    return sort_edges(scratch, sharding, rows, ties, edges);
}

/* The sort key holds all of a bare edge, so no permutation has to be tracked and applied. */
bool sorted_edges_sort_bare(Arena *scratch, Sharding sharding, Rows *rows, bool *sorted) {
    uint64_t *sources = rows_words(rows, FACET_SOURCE);
    uint64_t *targets = rows_words(rows, FACET_TARGET);
    uint32_t shard = uuid_shard(sharding, sources[0]);
    size_t count = rows->count;
    int shift = join_ends(sharding, &(SortedEdges){sources, targets, .count = count}, sources);
    *sorted = shift >= 0;
    if (*sorted) {
        TRY(sort_keys(scratch, sources, NULL, count));
        for (size_t row = 0; row < count; row++) {
            targets[row] = sources[row] & ((UINT64_C(1) << shift) - 1);
            sources[row] = uuid_of(sharding, shard, sources[row] >> shift);
        }
    }
    return true;
}

void sorted_edges_close_gaps(SortedEdges *edges) {
    size_t kept = 0;
    for (size_t i = 0; i < edges->count; i++) {
        if (edges->order[i] != NOT_FOUND) {
            edges->order[kept++] = edges->order[i];
        }
    }
    edges->count = kept;
}
