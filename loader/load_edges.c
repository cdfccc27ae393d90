/* The edges of one label in one shard of a load: sorted, paired with their twins and with the
 * edges that are stored, and written. */
#include "loader/load_shard.h"

#include "base/sort.h"
#include "loader/appender.h"

/* Edges in the order of source, target, id and then origin or place. */
typedef struct SortedEdges {
    const uint64_t *sources;
    const uint64_t *targets;
    const Column *ties; /* Parallel edges all have one, or are all bare. */
    Value *ids;         /* NULL if no edge has one. */
    uint32_t *order;
    size_t count;
} SortedEdges;

static Value id_of(const SortedEdges *edges, uint32_t row) {
    return edges->ids ? edges->ids[row] : ABSENT_VALUE;
}

static uint64_t tie_of(const SortedEdges *edges, uint32_t row) {
    const Column *ties = edges->ties;
    return ties && column_has(ties, row) ? column_plain_value(ties, column_place(ties, row)).word
                                         : 0;
}

/* No id comes last. */
static int compare_ids(Value a, Value b) {
    bool both = a.type != VALUE_ABSENT && b.type != VALUE_ABSENT;
    return both ? id_compare(a, b) : COMPARE(a.type == VALUE_ABSENT, b.type == VALUE_ABSENT);
}

static int compare_ends(const SortedEdges *first, uint32_t a, const SortedEdges *second,
                        uint32_t b) {
    int order = COMPARE(first->sources[a], second->sources[b]);
    return order ? order : COMPARE(first->targets[a], second->targets[b]);
}

static int order_parallel(const void *data, uint32_t a, uint32_t b) {
    const SortedEdges *edges = data;
    int order = compare_ids(id_of(edges, a), id_of(edges, b));
    return order ? order : COMPARE(tie_of(edges, a), tie_of(edges, b));
}

/* Where the edges that are parallel to the one at `begin` end. */
static size_t end_of_parallel(const SortedEdges *edges, size_t begin) {
    size_t end = begin + 1;
    while (end < edges->count &&
           compare_ends(edges, edges->order[begin], edges, edges->order[end]) == 0) {
        end++;
    }
    return end;
}

/* Both ends make one key where they fit in a word, which saves a sort. This gives the bits of the
 * key that the target takes, or -1 if they do not fit. `keys` may be the sources. */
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

/* Equal keys are left for edges that may be parallel. */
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

static bool sort_edges(const LoadShard *shard, Arena *scratch, const Rows *rows, Facet ties,
                       SortedEdges *edges) {
    *edges = (SortedEdges){rows_words(rows, FACET_SOURCE), rows_words(rows, FACET_TARGET),
                           rows_find(rows, ties, ""), .count = rows->count};
    const Column *ids = rows_find(rows, FACET_ID, "");
    TRY(!ids || ALLOCATE(scratch, edges->ids, rows->count));
    for (size_t row = 0; ids && row < rows->count; row++) {
        TRY(column_get(ids, row, scratch, &edges->ids[row]));
    }

    uint64_t *keys;
    TRY((edges->order = sort_identity(scratch, rows->count)) &&
        ALLOCATE(scratch, keys, rows->count));
    TRY(sort_by_ends(scratch, shard->commit->base->sharding, edges, keys));
    for (size_t begin = 0; begin + 1 < edges->count; begin++) {
        if (keys[begin] == keys[begin + 1]) {
            size_t end = end_of_parallel(edges, begin);
            sort_indexes(edges->order + begin, end - begin, order_parallel, edges);
            begin = end - 1;
        }
    }
    arena_release(keys);
    return true;
}

static Lister lister_of(const Column *sides, uint32_t row) {
    if (!column_has(sides, row)) {
        return LISTER_NONE;
    }
    return column_plain_value(sides, column_place(sides, row)).integer ? LISTER_TARGET
                                                                       : LISTER_SOURCE;
}

/* A vertex that is given on several lines lists its edges on each. Of these twins, strikes from
 * the order all but those of its first line or, for an update, its last. */
static void strike_repeats(SortedEdges *edges, const Column *sides, size_t begin, size_t end,
                           bool last_wins) {
    Origin chosen[LISTER_TARGET + 1] = {0};
    for (size_t i = 0; i < end - begin; i++) {
        uint32_t row = edges->order[last_wins ? begin + i : end - 1 - i];
        chosen[lister_of(sides, row)] = tie_of(edges, row);
    }
    for (uint32_t *row = edges->order + begin; row < edges->order + end; row++) {
        Lister lister = lister_of(sides, *row);
        *row = lister && tie_of(edges, *row) != chosen[lister] ? NOT_FOUND : *row;
    }
}

/* Of edges alike in ends and id, keeps those that their source listed, and of those that their
 * target listed only as many as it listed more. */
static void drop_twins(SortedEdges *edges, const Column *sides, bool last_wins) {
    uint32_t *order = edges->order;
    size_t kept = 0;
    for (size_t begin = 0, end = 0; begin < edges->count; begin = end) {
        Value id = id_of(edges, order[begin]);
        while (end < edges->count && compare_ends(edges, order[begin], edges, order[end]) == 0 &&
               compare_ids(id, id_of(edges, order[end])) == 0) {
            end++;
        }
        strike_repeats(edges, sides, begin, end, last_wins);
        size_t by_source = 0;
        for (size_t i = begin; i < end; i++) {
            by_source += order[i] != NOT_FOUND && lister_of(sides, order[i]) != LISTER_TARGET;
        }
        for (size_t i = begin; i < end; i++) {
            if (order[i] == NOT_FOUND) {
                continue;
            }
            if (by_source && lister_of(sides, order[i]) == LISTER_TARGET) {
                by_source--;
            } else {
                order[kept++] = order[i];
            }
        }
    }
    edges->count = kept;
}

/* Leaves one listing of each edge in `sorted`. The others no longer count as read. */
static bool merge_listings(const LoadShard *shard, const LabelledRows *edges, SortedEdges *sorted) {
    Column *sides = rows_find(&edges->rows, FACET_SIDE, "");
    if (!sides) {
        return true;
    }
    drop_twins(sorted, sides, shard->options->mode != LOAD_INSERT);
    column_release(sides);
    return load_report_count(shard->report, KIND_EDGE, edges->label, OUTCOME_READ,
                             (int64_t)sorted->count - (int64_t)edges->rows.count);
}

/* Replaces the ids at one end by numbers that sort as the uuids of this shard do. */
static bool number_ends(const LoadShard *shard, Rows *rows, Facet end) {
    IdMap ids = {{rows->arena}};
    uint32_t *ordinals;
    TRY(ALLOCATE(rows->arena, ordinals, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        TRY(rows_get(rows, end, "", row, &id) && id_map_intern(&ids, id, &ordinals[row]));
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
    TRY(number_ends(shard, rows, FACET_SOURCE) && number_ends(shard, rows, FACET_TARGET));
    TRY(sort_edges(shard, scratch, rows, FACET_ORIGIN, &sorted) &&
        merge_listings(shard, &listings, &sorted));
    for (size_t i = 0; i < sorted.count; i++) {
        sorted.order[i] = dangling->items[sorted.order[i]];
    }
    memcpy(dangling->items, sorted.order, sorted.count * sizeof *sorted.order);
    dangling->count = sorted.count;
    return true;
}

typedef struct Pairing {
    SortedEdges *given; /* A record that finds its edge is struck from the order: NOT_FOUND. */
    SortedEdges stored;
    uint32_t *matches;
} Pairing;

/* Within edges between the same ends: first by id, then those without one by occurrence. */
static void pair_parallel(Pairing *pairing, size_t begin, size_t end, size_t stored_begin,
                          size_t stored_end) {
    const SortedEdges *stored = &pairing->stored;
    size_t at = stored_begin;
    bool by_id = true;
    for (size_t i = begin; i < end; i++) {
        Value id = id_of(pairing->given, pairing->given->order[i]);
        if (by_id && id.type == VALUE_ABSENT) {
            by_id = false;
            at = stored_begin;
        }
        while (at < stored_end &&
               (pairing->matches[stored->order[at]] != NOT_FOUND ||
                (by_id && compare_ids(id_of(stored, stored->order[at]), id) < 0))) {
            at++;
        }
        if (at < stored_end && (!by_id || compare_ids(id_of(stored, stored->order[at]), id) == 0)) {
            pairing->matches[stored->order[at]] = pairing->given->order[i];
            pairing->given->order[i] = NOT_FOUND;
        }
    }
}

static void pair_with_stored(Pairing *pairing) {
    SortedEdges *given = pairing->given;
    const SortedEdges *stored = &pairing->stored;
    for (size_t begin = 0, at = 0; begin < given->count && at < stored->count;) {
        int order = compare_ends(given, given->order[begin], stored, stored->order[at]);
        size_t end = order <= 0 ? end_of_parallel(given, begin) : begin;
        size_t stored_end = order >= 0 ? end_of_parallel(stored, at) : at;
        if (order == 0) {
            pair_parallel(pairing, begin, end, at, stored_end);
        }
        begin = end;
        at = stored_end;
    }
    size_t kept = 0;
    for (size_t i = 0; i < given->count; i++) {
        if (given->order[i] != NOT_FOUND) {
            given->order[kept++] = given->order[i];
        }
    }
    given->count = kept;
}

/* Updates the edges that are stored already, and leaves the others in `given`. */
static bool update_stored(LoadShard *shard, Arena *scratch, const LabelledRows *records,
                          SortedEdges *given) {
    Rows stored;
    TRY(snapshot_read_label(shard->commit->base, KIND_EDGE, shard->number, records->label,
                            &WANT_EVERYTHING, scratch, &stored));
    if (stored.count == 0) {
        return true;
    }
    Pairing pairing = {given};
    TRY(sort_edges(shard, scratch, &stored, FACET_PLACE, &pairing.stored));
    TRY(ALLOCATE(scratch, pairing.matches, stored.count));
    memset(pairing.matches, 0xFF, stored.count * sizeof *pairing.matches);
    pair_with_stored(&pairing);
    return load_updates(shard, scratch, KIND_EDGE, records, &stored, pairing.matches);
}

bool edges_are_bare(const Rows *edges) {
    VECTOR_EACH(field, &edges->fields) {
        Facet facet = (*field)->facet;
        TRY(facet == FACET_SOURCE || facet == FACET_TARGET || facet == FACET_ORIGIN ||
            (*field)->column.count == 0);
    }
    return true;
}

/* A bare edge is all in its key, so no order has to be tracked and applied. */
static bool sort_bare(const LoadShard *shard, Arena *scratch, Rows *rows, bool *sorted) {
    Sharding sharding = shard->commit->base->sharding;
    uint64_t *sources = rows_words(rows, FACET_SOURCE);
    uint64_t *targets = rows_words(rows, FACET_TARGET);
    size_t count = rows->count;
    int shift = join_ends(sharding, &(SortedEdges){sources, targets, .count = count}, sources);
    *sorted = shift >= 0;
    if (*sorted) {
        TRY(sort_keys(scratch, sources, NULL, count));
        for (size_t row = 0; row < count; row++) {
            targets[row] = sources[row] & ((UINT64_C(1) << shift) - 1);
            sources[row] = uuid_of(sharding, shard->number, sources[row] >> shift);
        }
    }
    return true;
}

/* Leaves the edges that are to be added, in order. */
static bool sort_and_match(LoadShard *shard, Arena *scratch, LabelledRows *edges) {
    Rows *rows = &edges->rows;
    SortedEdges sorted;
    TRY(sort_edges(shard, scratch, rows, FACET_ORIGIN, &sorted) &&
        merge_listings(shard, edges, &sorted));
    TRY(shard->options->mode == LOAD_INSERT || update_stored(shard, scratch, edges, &sorted));
    edges_forget_origins(rows);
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
    if (!sorted && shard->options->mode == LOAD_INSERT && edges_are_bare(rows)) {
        edges_forget_origins(rows);
        TRY(sort_bare(shard, scratch, rows, &sorted));
    }
    return (sorted || sort_and_match(shard, scratch, edges)) &&
           commit_add(shard->commit, KIND_EDGE, shard->number, edges->label, rows) &&
           load_report_count(shard->report, KIND_EDGE, edges->label, OUTCOME_ADDED,
                             (int64_t)rows->count);
}
