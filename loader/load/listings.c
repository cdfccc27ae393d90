/* A dump lists an edge with each of its vertices. Here those listings become one edge. */
#include "loader/load/shard.h"

#include "loader/appender.h"

static Lister lister_of(const Column *sides, uint32_t row) {
    if (!column_has(sides, row)) {
        return LISTER_NONE;
    }
    return column_plain_value(sides, column_place(sides, row)).integer ? LISTER_TARGET
                                                                       : LISTER_SOURCE;
}

/* A vertex that is given on several lines lists its edges on each. Of such equal listings, keeps
 * those of its first line or, for an update, its last. A dropped listing is NOT_FOUND in the
 * order. */
static void drop_repeats(SortedEdges *edges, const Column *sides, size_t begin, size_t end,
                         bool last_wins) {
    Origin chosen[LISTER_TARGET + 1] = {0};
    for (size_t i = 0; i < end - begin; i++) {
        uint32_t row = edges->order[last_wins ? begin + i : end - 1 - i];
        chosen[lister_of(sides, row)] = sorted_edges_tie(edges, row);
    }
    for (uint32_t *row = edges->order + begin; row < edges->order + end; row++) {
        Lister lister = lister_of(sides, *row);
        *row = lister && sorted_edges_tie(edges, *row) != chosen[lister] ? NOT_FOUND : *row;
    }
}

/* JanusGraph lists a self-loop twice on each side. So of two listings in a row by the same side,
 * with one id and the same properties, drops the second. */
static bool drop_doubled_loops(SortedEdges *edges, const Rows *rows, const Column *sides,
                               size_t begin, size_t end) {
    uint64_t previous[LISTER_TARGET + 1];
    bool has_previous[LISTER_TARGET + 1] = {0};
    for (uint32_t *row = edges->order + begin; row < edges->order + end; row++) {
        Lister lister = *row == NOT_FOUND ? LISTER_NONE : lister_of(sides, *row);
        uint64_t hash;
        if (lister) {
            TRY(edges_hash_contents(rows, *row, &hash));
            bool is_double = has_previous[lister] && previous[lister] == hash;
            has_previous[lister] = !is_double;
            previous[lister] = hash;
            *row = is_double ? NOT_FOUND : *row;
        }
    }
    return true;
}

/* Among listings with the same ends and id, pairs each one by the target with one by the source,
 * and drops the former. Returns the number of edges that only one end listed. */
static int64_t drop_second_listings(SortedEdges *edges, const Column *sides, size_t begin,
                                    size_t end) {
    uint32_t *order = edges->order;
    int64_t listed[LISTER_TARGET + 1] = {0};
    for (size_t i = begin; i < end; i++) {
        if (order[i] != NOT_FOUND) {
            listed[lister_of(sides, order[i])]++;
        }
    }
    int64_t pairs = listed[LISTER_NONE] + listed[LISTER_SOURCE];
    int64_t alone = LARGER(listed[LISTER_TARGET] - pairs, 0) +
                    LARGER(listed[LISTER_SOURCE] - listed[LISTER_TARGET], 0);
    for (size_t i = begin; pairs && i < end; i++) {
        if (order[i] != NOT_FOUND && lister_of(sides, order[i]) == LISTER_TARGET) {
            order[i] = NOT_FOUND;
            pairs--;
        }
    }
    return alone;
}

static size_t end_of_alike(const SortedEdges *edges, size_t begin) {
    const uint32_t *order = edges->order;
    Value id = sorted_edges_id(edges, order[begin]);
    size_t end = begin + 1;
    while (end < edges->count &&
           sorted_edges_compare_ends(edges, order[begin], edges, order[end]) == 0 &&
           sorted_edges_compare_ids(id, sorted_edges_id(edges, order[end])) == 0) {
        end++;
    }
    return end;
}

/* `*alone` is the number of edges that only one end listed. */
static bool merge_listings(const LoadShard *shard, const LabelledRows *edges, SortedEdges *sorted,
                           int64_t *alone) {
    Column *sides = rows_find(&edges->rows, FACET_SIDE, "");
    *alone = 0;
    if (!sides) {
        return true;
    }
    for (size_t begin = 0, end; begin < sorted->count; begin = end) {
        uint32_t row = sorted->order[begin];
        bool is_loop_with_id = sorted->sources[row] == sorted->targets[row] &&
                               sorted_edges_id(sorted, row).type != VALUE_ABSENT;
        end = end_of_alike(sorted, begin);
        drop_repeats(sorted, sides, begin, end, shard->options->mode != LOAD_INSERT);
        TRY(!is_loop_with_id || drop_doubled_loops(sorted, &edges->rows, sides, begin, end));
        *alone += drop_second_listings(sorted, sides, begin, end);
    }
    sorted_edges_close_gaps(sorted);
    column_release(sides);
    return load_report_count(shard->report, KIND_EDGE, edges->label, OUTCOME_READ,
                             (int64_t)sorted->count - (int64_t)edges->rows.count);
}

bool load_merge_listings(const LoadShard *shard, const LabelledRows *edges, SortedEdges *sorted) {
    int64_t alone;
    return merge_listings(shard, edges, sorted, &alone) &&
           load_report_count(shard->report, KIND_EDGE, edges->label, OUTCOME_LISTED_ONCE, alone);
}

/* Replaces the ids at one end by numbers that sort as the uuids of this shard do. */
static bool number_ends(const LoadShard *shard, Rows *rows, Facet end, IdMap *ids) {
    uint32_t *ordinals;
    TRY(ALLOCATE(rows->arena, ordinals, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        TRY(rows_get(rows, end, "", row, &id) && id_map_intern(ids, id, &ordinals[row]));
    }
    uint64_t *numbers;
    TRY(numbers = rows_new_words(rows, end));
    for (size_t row = 0; row < rows->count; row++) {
        numbers[row] = uuid_of(shard->commit->base->sharding, shard->number, ordinals[row]);
    }
    return true;
}

bool load_merge_dangling(const LoadShard *shard, Arena *scratch, const LabelledRows *edges,
                         Indexes *dangling) {
    if (!rows_find(&edges->rows, FACET_SIDE, "")) {
        return true;
    }
    LabelledRows listings = {edges->label, rows_empty(scratch)};
    Rows *rows = &listings.rows;
    SortedEdges sorted;
    TRY(rows_gather(rows, &edges->rows, dangling->items, dangling->count));
    IdMap ids = {{scratch}};
    int64_t alone;
    TRY(number_ends(shard, rows, FACET_SOURCE, &ids) &&
        number_ends(shard, rows, FACET_TARGET, &ids));
    TRY(sorted_edges_open(scratch, shard->commit->base->sharding, rows, FACET_ORIGIN, &sorted) &&
        merge_listings(shard, &listings, &sorted, &alone));
    for (size_t i = 0; i < sorted.count; i++) {
        sorted.order[i] = dangling->items[sorted.order[i]];
    }
    memcpy(dangling->items, sorted.order, sorted.count * sizeof *sorted.order);
    dangling->count = sorted.count;
    return true;
}
