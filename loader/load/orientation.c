#include "loader/load/orientation.h"

#include "base/cluster.h"

enum {
    RECORDS_PER_FILTER_WORD = 4,
    FILTER_SHARE = 64, /* The filter takes at most one in so many bytes of the budget. */
};

struct Reorienting {
    Arena *arena;
    Sharding sharding;
    Dictionary labels;
    Shuffle *records;
    Shuffle *stored;
    uint64_t *filter; /* A bit for a hash of the ends of each record. */
    size_t filter_words;
};

bool reorienting_open(Arena *arena, const Commit *commit, const Dictionary *undirected,
                      Spill *spill, Reorienting **reorienting) {
    Sharding sharding = commit->base->sharding;
    Reorienting opened = {arena, sharding, {{arena}}};
    *reorienting = NULL;
    VECTOR_EACH(name, &undirected->keys) {
        uint32_t ordinal;
        TRY(!schema_label(commit->next->elements[KIND_EDGE], name->data)->count ||
            dictionary_intern(&opened.labels, *name, &ordinal));
    }
    if (opened.labels.keys.count) {
        TRY((opened.records = shuffle_open(arena, sharding, spill)) &&
            (opened.stored = shuffle_open(arena, sharding, spill)) &&
            ALLOCATE(arena, *reorienting, 1));
        **reorienting = opened;
    }
    return true;
}

bool reorienting_size_filter(Reorienting *reorienting, const Shuffle *by_source) {
    Context *context = arena_context(reorienting->arena);
    Reducer all[] = {{REDUCE_SUM}, {REDUCE_MIN, .word = context->budget.limit / FILTER_SHARE}};
    for (uint32_t shard = 0; shard < reorienting->sharding.shards; shard++) {
        all[0].word += shuffle_shard_size(by_source, shard).rows;
    }
    TRY(cluster_reduce(context, all, LENGTH(all)));
    reorienting->filter_words =
        1 + SMALLER(all[0].word / RECORDS_PER_FILTER_WORD, all[1].word / sizeof(uint64_t));
    return ALLOCATE_ZEROED(reorienting->arena, reorienting->filter, reorienting->filter_words);
}

static bool concerns(const Reorienting *reorienting, const char *label) {
    return dictionary_find(&reorienting->labels, text_of(label)) != NOT_FOUND;
}

/* Sends edges to the shard of their lesser end. Records enter the filter, and stored edges must
 * pass it. */
static bool send_to_lesser_end(Reorienting *reorienting, Shuffle *shuffle, const char *label,
                               const Rows *rows) {
    const Uuid *sources = rows_words(rows, FACET_SOURCE);
    const Uuid *targets = rows_words(rows, FACET_TARGET);
    uint32_t *routes;
    TRY(ALLOCATE(rows->arena, routes, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        Uuid lesser = SMALLER(sources[row], targets[row]);
        uint64_t hash = hash_combine(hash_mix(lesser), LARGER(sources[row], targets[row]));
        uint64_t bit = hash % (reorienting->filter_words * 64);
        routes[row] = uuid_shard(reorienting->sharding, lesser);
        if (shuffle == reorienting->records) {
            __atomic_fetch_or(&reorienting->filter[bit / 64], UINT64_C(1) << bit % 64,
                              __ATOMIC_RELAXED);
        } else if (!bitmap_has(reorienting->filter, bit)) {
            routes[row] = NOT_FOUND;
        }
    }
    return !rows->count || shuffle_add(shuffle, label, rows, routes);
}

bool reorienting_divert(Reorienting *reorienting, const LoadShard *shard, Arena *scratch,
                        LabelledRows *edges) {
    Rows *rows = &edges->rows;
    if (!rows->count || !concerns(reorienting, edges->label)) {
        return true;
    }
    if (rows_find(rows, FACET_SIDE, "")) {
        SortedEdges sorted;
        TRY(sorted_edges_open(scratch, reorienting->sharding, rows, FACET_ORIGIN, &sorted) &&
            load_merge_listings(shard, edges, &sorted) &&
            rows_select(rows, sorted.order, sorted.count));
    }
    TRY(send_to_lesser_end(reorienting, reorienting->records, edges->label, rows));
    rows_clear(rows);
    return true;
}

bool reorienting_share_filter(Reorienting *reorienting) {
    return cluster_reduce_words(arena_context(reorienting->arena), REDUCE_OR, reorienting->filter,
                                reorienting->filter_words);
}

bool reorienting_send_stored(Reorienting *reorienting, const LoadShard *shard, Arena *scratch) {
    const Snapshot *base = shard->commit->base;
    VECTOR_EACH(part, &base->shards[KIND_EDGE][shard->number].added) {
        Rows rows;
        TRY(!concerns(reorienting, part->label->name) ||
            (snapshot_read(base, part, &WANT_EVERYTHING, scratch, &rows) &&
             send_to_lesser_end(reorienting, reorienting->stored, part->label->name, &rows)));
        arena_clear(scratch);
    }
    return true;
}

bool reorienting_deliver(Reorienting *reorienting) {
    return shuffle_deliver(reorienting->records) && shuffle_deliver(reorienting->stored);
}

ShardSize reorienting_bulk(const Reorienting *reorienting, uint32_t shard) {
    ShardSize records = shuffle_shard_size(reorienting->records, shard);
    ShardSize stored = shuffle_shard_size(reorienting->stored, shard);
    return (ShardSize){records.rows + stored.rows, records.bytes + stored.bytes};
}

static bool orient_like_stored(const LoadShard *shard, Arena *scratch, LabelledRows *records,
                               const Rows *stored) {
    Sharding sharding = shard->commit->base->sharding;
    SortedEdges given;
    SortedEdges sorted;
    uint32_t *matches;
    TRY(sorted_edges_open_undirected(scratch, sharding, &records->rows, FACET_ORIGIN, &given) &&
        sorted_edges_open_undirected(scratch, sharding, stored, FACET_PLACE, &sorted) &&
        load_match_edges(shard, scratch, records, &given, stored, &sorted, &matches));
    for (Facet end = FACET_SOURCE; end <= FACET_TARGET; end++) {
        Uuid *ends = rows_words(&records->rows, end);
        const Uuid *stored_ends = rows_words(stored, end);
        for (size_t row = 0; row < stored->count; row++) {
            if (matches[row] != NOT_FOUND) {
                ends[matches[row]] = stored_ends[row];
            }
        }
    }
    return true;
}

bool reorienting_return(Reorienting *reorienting, const LoadShard *shard, Arena *scratch,
                        Shuffle *by_source) {
    ShardRows records;
    ShardRows stored;
    TRY(shuffle_take(reorienting->records, shard->number, scratch, &records) &&
        shuffle_take(reorienting->stored, shard->number, scratch, &stored));
    size_t at = 0;
    VECTOR_EACH(edges, &records) {
        while (at < stored.count && strcmp(stored.items[at].label, edges->label) < 0) {
            at++;
        }
        TRY(at == stored.count || strcmp(stored.items[at].label, edges->label) != 0 ||
            orient_like_stored(shard, scratch, edges, &stored.items[at].rows));

        const Uuid *sources = rows_words(&edges->rows, FACET_SOURCE);
        uint32_t *routes;
        TRY(ALLOCATE(scratch, routes, edges->rows.count));
        for (size_t row = 0; row < edges->rows.count; row++) {
            routes[row] = uuid_shard(reorienting->sharding, sources[row]);
        }
        TRY(shuffle_add(by_source, edges->label, &edges->rows, routes));
    }
    return true;
}
