#include "loader/load/shared_ids.h"

#include "base/cluster.h"
#include "base/sort.h"

/* The labels under which ids travel. A shard gets them in this order. */
static const char ADDED[] = "added";
static const char STORED[] = "stored";

SharedIds *shared_ids_open(Arena *arena, const Snapshot *base, Spill *spill) {
    SharedIds *shared;
    if (!ALLOCATE(arena, shared, 1)) {
        return NULL;
    }
    *shared = (SharedIds){base, shuffle_open(arena, base->sharding, spill)};
    return shared->by_id ? shared : NULL;
}

static bool collect_keys(const Rows *edges, Rows *keys) {
    const Column *ids = rows_find(edges, FACET_ID, "");
    Column *column;
    TRY(column = rows_column(keys, FACET_ID, ""));
    for (size_t row = 0; ids && row < edges->count; row++) {
        Value id;
        TRY(column_get(ids, row, keys->arena, &id));
        TRY(id.type == VALUE_ABSENT ||
            column_put(column, keys->count++, value_of_long((int64_t)id_key(id_normal(id)))));
    }
    return true;
}

static bool send_keys(SharedIds *shared, const char *label, const Rows *keys) {
    uint32_t *routes;
    return !keys->count ||
           (shuffle_route(keys->arena, shared->base->sharding, keys, FACET_ID, &routes) &&
            shuffle_add(shared->by_id, label, keys, routes));
}

bool shared_ids_send_added(SharedIds *shared, Arena *scratch, const ShardRows *added) {
    Rows keys = rows_empty(scratch);
    VECTOR_EACH(edges, added) {
        TRY(collect_keys(&edges->rows, &keys));
    }
    return send_keys(shared, ADDED, &keys);
}

bool shared_ids_send_stored(SharedIds *shared, uint32_t shard, Arena *scratch) {
    VECTOR_EACH(part, &shared->base->shards[KIND_EDGE][shard].added) {
        Rows edges;
        Rows keys = rows_empty(scratch);
        TRY(snapshot_read(shared->base, part, &(Wanted){.given_ids = true}, scratch, &edges) &&
            collect_keys(&edges, &keys) && send_keys(shared, STORED, &keys));
        arena_clear(scratch);
    }
    return true;
}

bool shared_ids_count(SharedIds *shared, uint32_t shard, Arena *scratch) {
    ShardRows taken;
    TRY(shuffle_take(shared->by_id, shard, scratch, &taken));
    if (!taken.count || strcmp(taken.items[0].label, ADDED) != 0) {
        return true;
    }
    Words sorted[2] = {0};
    for (size_t i = 0; i < taken.count; i++) {
        const Rows *rows = &taken.items[i].rows;
        sorted[i] = (Words){rows_words(rows, FACET_ID), rows->count};
        TRY(sort_keys(scratch, sorted[i].items, NULL, rows->count));
    }

    const Words added = sorted[0];
    const Words stored = sorted[1];
    uint64_t count = 0;
    for (size_t i = 0, at = 0; i < added.count; i++) {
        uint64_t key = added.items[i];
        while (at < stored.count && stored.items[at] < key) {
            at++;
        }
        count += (i > 0 && added.items[i - 1] == key) ||
                 (i + 1 < added.count && added.items[i + 1] == key) ||
                 (at < stored.count && stored.items[at] == key);
    }
    shared->count += count;
    return true;
}

bool shared_ids_total(const SharedIds *shared, uint64_t *total) {
    *total = shared->count;
    return cluster_reduce_words(arena_context(shared->base->arena), REDUCE_SUM, total, 1);
}
