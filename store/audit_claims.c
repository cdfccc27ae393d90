/* Checks that no two elements have the same value, or the same ends. Each value or pair of ends is
 * an entry, which is sent to the shard of its hash and compared there. Where little has changed, a
 * Bloom filter of the new entries keeps nearly all old ones from being sent. */
#include "store/audit_check.h"

#include "base/cluster.h"
#include "base/compare.h"
#include "store/scan.h"
#include "store/shuffle.h"

enum {
    FILTER_BITS_PER_CLAIM = 64,
    MOST_FILTERED_CLAIMS = 1 << 20,
};

/* The facets in which entries are shuffled. Those of edges carry their ends in place of a hash. */
#define CLAIM_UUID FACET_PLACE
#define CLAIM_HASH FACET_ID

typedef struct Claims {
    ConstraintCheck *check;
    Wanted wanted;
    uint64_t *filter; /* A bitmap by hash; NULL if all entries are sent. */
    uint64_t filter_mask;
    Shuffle *shuffle;
} Claims;

typedef struct Claim {
    Value value;
    Uuid ends[2];
    uint64_t hash;
} Claim;

/* Where the entries of one part go: into `rows` to be sent or, if that is NULL, into the filter. */
typedef struct ClaimSink {
    const Claims *claims;
    uint32_t shard;
    Arena *kept;
    ShardOrigins origins;
    Rows *rows;
    Indexes routes;
} ClaimSink;

/* Whether conflicting edges always have the same source, and so lie in one shard. */
static bool stays_in_shard(const ConstraintCheck *check) {
    return check->demand == DEMAND_ONE_OUT ||
           (check->demand == DEMAND_ONE_PAIR && !check->label->undirected);
}

static Claim claim_of_edge(const ConstraintCheck *check, Uuid source, Uuid target) {
    Claim claim = {.ends = {check->demand == DEMAND_ONE_IN ? 0 : source,
                            check->demand == DEMAND_ONE_OUT ? 0 : target}};
    if (check->demand == DEMAND_ONE_PAIR && check->label->undirected) {
        claim = (Claim){.ends = {SMALLER(source, target), LARGER(source, target)}};
    }
    claim.hash = hash_combine(claim.ends[0], claim.ends[1]);
    return claim;
}

static bool put_word(Rows *rows, Facet facet, uint64_t word) {
    Column *column = rows_column(rows, facet, "");
    return column && column_put(column, rows->count, value_of_long((int64_t)word));
}

static bool send_claim(ClaimSink *sink, uint64_t place, Claim claim) {
    const ConstraintCheck *check = sink->claims->check;
    Sharding sharding = check->snapshot->sharding;
    Rows *rows = sink->rows;
    Column *values;
    TRY(sink->origins.order || origin_log_read(check->audit->origins, check->kind, sink->shard,
                                               sink->kept, &sink->origins));
    TRY(put_word(rows, CLAIM_UUID, uuid_of(sharding, sink->shard, place)) &&
        put_word(rows, FACET_ORIGIN,
                 origin_log_find(&sink->origins, place, check_key_name(check))));
    TRY(check->key ? put_word(rows, CLAIM_HASH, claim.hash) &&
                         (values = rows_column(rows, FACET_VALUES, "value")) &&
                         column_put(values, rows->count, claim.value)
                   : put_word(rows, FACET_SOURCE, claim.ends[0]) &&
                         put_word(rows, FACET_TARGET, claim.ends[1]));
    rows->count++;
    return VECTOR_PUSH(rows->arena, &sink->routes,
                       stays_in_shard(check) ? sink->shard : shard_of_hash(sharding, claim.hash));
}

static inline bool take_claim(ClaimSink *sink, uint64_t place, Claim claim) {
    const Claims *claims = sink->claims;
    if (!sink->rows) {
        bitmap_claim(claims->filter, claim.hash & claims->filter_mask);
        return true;
    }
    return (claims->filter && !bitmap_has(claims->filter, claim.hash & claims->filter_mask)) ||
           send_claim(sink, place, claim);
}

static bool list_claims(ClaimSink *sink, const Rows *rows) {
    const ConstraintCheck *check = sink->claims->check;
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    if (!check->key) {
        const Uuid *sources = rows_words(rows, FACET_SOURCE);
        const Uuid *targets = rows_words(rows, FACET_TARGET);
        for (size_t row = 0; row < rows->count; row++) {
            TRY(take_claim(sink, places[row], claim_of_edge(check, sources[row], targets[row])));
        }
        return true;
    }

    const Column *column = rows_find(rows, FACET_VALUES, check->key->name);
    for (size_t row = 0; column && row < rows->count; row++) {
        Value stored;
        const Value *values;
        TRY(column_get(column, row, rows->arena, &stored));
        for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
            TRY(take_claim(sink, places[row],
                           (Claim){values[i], .hash = hash_mix(value_equality_hash(values[i]))}));
        }
    }
    return true;
}

static bool is_new(const ConstraintCheck *check, const Part *part) {
    Action action = part->stored->action;
    return check_covers(check, part) && part->segment->version >= check->since &&
           (action == ACTION_ADD || (action == ACTION_PATCH && check->key));
}

static uint64_t count_new_rows(const ConstraintCheck *check, uint32_t shard) {
    const ShardParts *parts = &check->snapshot->shards[check->kind][shard];
    uint64_t count = 0;
    VECTOR_EACH(part, &parts->added) {
        count += is_new(check, part) ? part->stored->rows : 0;
    }
    VECTOR_EACH(part, &parts->changes) {
        count += is_new(check, part) ? part->stored->rows : 0;
    }
    return count;
}

static bool filter_parts(const Claims *claims, const Parts *parts, Arena *scratch) {
    VECTOR_EACH(part, parts) {
        Rows rows = rows_empty(scratch);
        if (is_new(claims->check, part)) {
            TRY(snapshot_append_stored(part, &claims->wanted, &rows) &&
                list_claims(&(ClaimSink){claims}, &rows));
            arena_clear(scratch);
        }
    }
    return true;
}

static bool filter_shard(void *job, uint32_t shard, Arena *scratch) {
    const Claims *claims = job;
    const ShardParts *parts = &claims->check->snapshot->shards[claims->check->kind][shard];
    return filter_parts(claims, &parts->added, scratch) &&
           filter_parts(claims, &parts->changes, scratch);
}

static bool fill_filter(Claims *claims, uint64_t count) {
    const ConstraintCheck *check = claims->check;
    uint64_t bits = UINT64_C(1) << bit_width(count * FILTER_BITS_PER_CLAIM);
    claims->filter_mask = bits - 1;
    return ALLOCATE_ZEROED(check->arena, claims->filter, bitmap_words(bits)) &&
           scan_shards(check->snapshot, filter_shard, claims) &&
           cluster_reduce_words(arena_context(check->arena), REDUCE_OR, claims->filter,
                                bitmap_words(bits));
}

/* Whether the filter has no entry, as when only other keys were written. */
static bool is_empty(const Claims *claims) {
    for (size_t i = 0; i < bitmap_words(claims->filter_mask + 1); i++) {
        TRY(!claims->filter[i]);
    }
    return true;
}

static bool send_shard(void *job, uint32_t shard, Arena *arena) {
    const Claims *claims = job;
    const ConstraintCheck *check = claims->check;
    if (stays_in_shard(check) && !count_new_rows(check, shard)) {
        return true;
    }
    ClaimSink sink = {claims, shard, arena};
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    VECTOR_EACH(part, &check->snapshot->shards[check->kind][shard].added) {
        Rows stored;
        Rows sent = rows_empty(scratch);
        sink.rows = &sent;
        sink.routes = (Indexes){0};
        TRY(!check_covers(check, part) ||
            (snapshot_read(check->snapshot, part, &claims->wanted, scratch, &stored) &&
             list_claims(&sink, &stored)));
        TRY(!sent.count || shuffle_add(claims->shuffle, "", &sent, sink.routes.items));
        arena_clear(scratch);
    }
    return true;
}

/* The entries that have reached a shard. */
typedef struct Arrived {
    ConstraintCheck *check;
    Rows *rows;
    const Uuid *uuids;
    const uint64_t *origins;
    const Uuid *ends[2];
} Arrived;

static int order_by_priority(const void *items, uint32_t a, uint32_t b) {
    const Arrived *arrived = items;
    int order = COMPARE(arrived->origins[a], arrived->origins[b]);
    return order ? order : COMPARE(arrived->uuids[a], arrived->uuids[b]);
}

static bool claim_same(const Arrived *arrived, uint32_t a, uint32_t b, Value *value, bool *same) {
    Value other;
    TRY(rows_get(arrived->rows, FACET_VALUES, "value", a, &other) &&
        rows_get(arrived->rows, FACET_VALUES, "value", b, value));
    *same = arrived->check->key ? value_same(*value, other) || value_equal(*value, other)
                                : arrived->ends[0][a] == arrived->ends[0][b] &&
                                      arrived->ends[1][a] == arrived->ends[1][b];
    return true;
}

/* Reports the duplicates among `rows`, which have one hash. Of equal entries, that of the earliest
 * origin and then of the least uuid is no violation. */
static bool judge_group(const Arrived *arrived, uint32_t *rows, size_t count) {
    sort_indexes(rows, count, order_by_priority, arrived);
    size_t holders = 1;
    for (size_t i = 1; i < count; i++) {
        Violation violation = {arrived->uuids[rows[i]], arrived->origins[rows[i]]};
        bool same = false;
        for (size_t holder = 0; !same && holder < holders; holder++) {
            violation.other = arrived->uuids[rows[holder]];
            violation.other_origin = arrived->origins[rows[holder]];
            TRY(claim_same(arrived, rows[holder], rows[i], &violation.value, &same));
        }
        if (!same) {
            rows[holders++] = rows[i];
        }
        TRY(!same || violation.other == violation.uuid || check_report(arrived->check, violation));
    }
    return true;
}

static bool judge_shard(void *job, uint32_t shard, Arena *scratch) {
    const Claims *claims = job;
    ShardRows taken;
    TRY(shuffle_take(claims->shuffle, shard, scratch, &taken));
    if (!taken.count) {
        return true;
    }
    Rows *rows = &taken.items->rows;
    Arrived arrived = {claims->check,
                       rows,
                       rows_words(rows, CLAIM_UUID),
                       rows_words(rows, FACET_ORIGIN),
                       {rows_words(rows, FACET_SOURCE), rows_words(rows, FACET_TARGET)}};
    uint64_t *hashes = rows_words(rows, CLAIM_HASH);
    uint32_t *order;
    TRY((claims->check->key || ALLOCATE(scratch, hashes, rows->count)) &&
        (order = sort_identity(scratch, rows->count)));
    for (size_t row = 0; !claims->check->key && row < rows->count; row++) {
        hashes[row] = hash_combine(arrived.ends[0][row], arrived.ends[1][row]);
    }
    TRY(sort_keys(scratch, hashes, order, rows->count));

    for (size_t begin = 0, end = 0; begin < rows->count; begin = end) {
        while (end < rows->count && hashes[end] == hashes[begin]) {
            end++;
        }
        TRY(end - begin == 1 || judge_group(&arrived, order + begin, end - begin));
    }
    return true;
}

bool check_claims(ConstraintCheck *check) {
    const Snapshot *snapshot = check->snapshot;
    uint64_t count = 0;
    for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
        count += count_new_rows(check, shard);
    }
    if (count == 0) {
        return true;
    }

    Claims claims = {check};
    Spill *spill;
    TRY(check_want(check, check->arena, &claims.wanted) &&
        (!check->since || count > MOST_FILTERED_CLAIMS || fill_filter(&claims, count)));
    if (claims.filter && is_empty(&claims)) {
        return true;
    }
    return (spill = spill_open(check->arena, snapshot->database->segment_folder)) &&
           (claims.shuffle = shuffle_open(check->arena, snapshot->sharding, spill)) &&
           scan_shards_sending(snapshot, send_shard, &claims, claims.shuffle) &&
           scan_shards(snapshot, judge_shard, &claims);
}
