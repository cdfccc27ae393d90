/* Checks that no two elements have the same value, or the same ends. Each value or pair of ends is
 * an entry, which is sent to the shard of its hash and compared there. Where little has changed, a
 * Bloom filter of the new entries keeps nearly all old ones from being sent. */
#include "store/audit_check.h"

#include "base/cluster.h"
#include "base/compare.h"
#include "store/scan.h"
#include "store/shuffle.h"

enum {
    FILTER_BITS_PER_ENTRY = 64,
    MOST_FILTERED_ENTRIES = 1 << 20,
};

/* The facets in which entries are shuffled. Those of edges carry their ends in place of a hash. */
#define ENTRY_UUID FACET_PLACE
#define ENTRY_HASH FACET_ID

typedef struct UniquenessCheck {
    ConstraintCheck *check;
    Wanted wanted;
    uint64_t *filter; /* A bitmap by hash; NULL if all entries are sent. */
    uint64_t filter_mask;
    Shuffle *shuffle;
} UniquenessCheck;

typedef struct UniqueEntry {
    Value value;
    Uuid ends[2];
    uint64_t hash;
} UniqueEntry;

/* Where the entries of one part go: into `rows` to be sent or, if that is NULL, into the filter. */
typedef struct EntrySink {
    const UniquenessCheck *uniqueness;
    uint32_t shard;
    Arena *kept;
    ShardOrigins origins;
    Rows *rows;
    Indexes routes;
} EntrySink;

/* Whether conflicting edges always have the same source, and so lie in one shard. */
static bool stays_in_shard(const ConstraintCheck *check) {
    return check->constraint == CONSTRAINT_ONE_OUT ||
           (check->constraint == CONSTRAINT_ONE_PAIR && !check->label->undirected);
}

static UniqueEntry entry_of_edge(const ConstraintCheck *check, Uuid source, Uuid target) {
    UniqueEntry entry = {.ends = {check->constraint == CONSTRAINT_ONE_IN ? 0 : source,
                                  check->constraint == CONSTRAINT_ONE_OUT ? 0 : target}};
    if (check->constraint == CONSTRAINT_ONE_PAIR && check->label->undirected) {
        entry = (UniqueEntry){.ends = {SMALLER(source, target), LARGER(source, target)}};
    }
    entry.hash = hash_combine(entry.ends[0], entry.ends[1]);
    return entry;
}

static bool put_word(Rows *rows, Facet facet, uint64_t word) {
    Column *column = rows_column(rows, facet, "");
    return column && column_put(column, rows->count, value_of_long((int64_t)word));
}

static bool send_entry(EntrySink *sink, uint64_t place, UniqueEntry entry) {
    const ConstraintCheck *check = sink->uniqueness->check;
    Sharding sharding = check->snapshot->sharding;
    Rows *rows = sink->rows;
    Column *values;
    TRY(sink->origins.order || origin_log_read(check->audit->origins, check->kind, sink->shard,
                                               sink->kept, &sink->origins));
    TRY(put_word(rows, ENTRY_UUID, uuid_of(sharding, sink->shard, place)) &&
        put_word(rows, FACET_ORIGIN,
                 origin_log_find(&sink->origins, place, check_key_name(check))));
    TRY(check->key ? put_word(rows, ENTRY_HASH, entry.hash) &&
                         (values = rows_column(rows, FACET_VALUES, "value")) &&
                         column_put(values, rows->count, entry.value)
                   : put_word(rows, FACET_SOURCE, entry.ends[0]) &&
                         put_word(rows, FACET_TARGET, entry.ends[1]));
    rows->count++;
    return VECTOR_PUSH(rows->arena, &sink->routes,
                       stays_in_shard(check) ? sink->shard : shard_of_hash(sharding, entry.hash));
}

static inline bool take_entry(EntrySink *sink, uint64_t place, UniqueEntry entry) {
    const UniquenessCheck *uniqueness = sink->uniqueness;
    if (!sink->rows) {
        bitmap_claim(uniqueness->filter, entry.hash & uniqueness->filter_mask);
        return true;
    }
    return (uniqueness->filter &&
            !bitmap_has(uniqueness->filter, entry.hash & uniqueness->filter_mask)) ||
           send_entry(sink, place, entry);
}

static bool list_entries(EntrySink *sink, const Rows *rows) {
    const ConstraintCheck *check = sink->uniqueness->check;
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    if (!check->key) {
        const Uuid *sources = rows_words(rows, FACET_SOURCE);
        const Uuid *targets = rows_words(rows, FACET_TARGET);
        for (size_t row = 0; row < rows->count; row++) {
            TRY(take_entry(sink, places[row], entry_of_edge(check, sources[row], targets[row])));
        }
        return true;
    }

    const Column *column = rows_find(rows, FACET_VALUES, check->key->name);
    for (size_t row = 0; column && row < rows->count; row++) {
        Value stored;
        const Value *values;
        TRY(column_get(column, row, rows->arena, &stored));
        for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
            TRY(take_entry(
                sink, places[row],
                (UniqueEntry){values[i], .hash = hash_mix(value_equality_hash(values[i]))}));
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

static bool filter_parts(const UniquenessCheck *uniqueness, const Parts *parts, Arena *scratch) {
    VECTOR_EACH(part, parts) {
        Rows rows = rows_empty(scratch);
        if (is_new(uniqueness->check, part)) {
            TRY(snapshot_append_stored(part, &uniqueness->wanted, &rows) &&
                list_entries(&(EntrySink){uniqueness}, &rows));
            arena_clear(scratch);
        }
    }
    return true;
}

static bool filter_shard(void *job, uint32_t shard, Arena *scratch) {
    const UniquenessCheck *uniqueness = job;
    const ShardParts *parts = &uniqueness->check->snapshot->shards[uniqueness->check->kind][shard];
    return filter_parts(uniqueness, &parts->added, scratch) &&
           filter_parts(uniqueness, &parts->changes, scratch);
}

static bool fill_filter(UniquenessCheck *uniqueness, uint64_t count) {
    const ConstraintCheck *check = uniqueness->check;
    uint64_t bits = UINT64_C(1) << bit_width(count * FILTER_BITS_PER_ENTRY);
    uniqueness->filter_mask = bits - 1;
    return ALLOCATE_ZEROED(check->arena, uniqueness->filter, bitmap_words(bits)) &&
           scan_shards(check->snapshot, filter_shard, uniqueness) &&
           cluster_reduce_words(arena_context(check->arena), REDUCE_OR, uniqueness->filter,
                                bitmap_words(bits));
}

/* Whether the filter has no entry, as when only other keys were written. */
static bool is_empty(const UniquenessCheck *uniqueness) {
    for (size_t i = 0; i < bitmap_words(uniqueness->filter_mask + 1); i++) {
        TRY(!uniqueness->filter[i]);
    }
    return true;
}

static bool send_shard(void *job, uint32_t shard, Arena *arena) {
    const UniquenessCheck *uniqueness = job;
    const ConstraintCheck *check = uniqueness->check;
    if (stays_in_shard(check) && !count_new_rows(check, shard)) {
        return true;
    }
    EntrySink sink = {uniqueness, shard, arena};
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    VECTOR_EACH(part, &check->snapshot->shards[check->kind][shard].added) {
        Rows stored;
        Rows sent = rows_empty(scratch);
        sink.rows = &sent;
        sink.routes = (Indexes){0};
        TRY(!check_covers(check, part) ||
            (snapshot_read(check->snapshot, part, &uniqueness->wanted, scratch, &stored) &&
             list_entries(&sink, &stored)));
        TRY(!sent.count || shuffle_add(uniqueness->shuffle, "", &sent, sink.routes.items));
        arena_clear(scratch);
    }
    return true;
}

/* The entries that have reached a shard. */
typedef struct ReceivedEntries {
    ConstraintCheck *check;
    Rows *rows;
    const Uuid *uuids;
    const uint64_t *origins;
    const Uuid *ends[2];
} ReceivedEntries;

static int order_by_priority(const void *items, uint32_t a, uint32_t b) {
    const ReceivedEntries *received = items;
    int order = COMPARE(received->origins[a], received->origins[b]);
    return order ? order : COMPARE(received->uuids[a], received->uuids[b]);
}

static bool compare_entries(const ReceivedEntries *received, uint32_t a, uint32_t b, Value *value,
                            bool *same) {
    Value other;
    TRY(rows_get(received->rows, FACET_VALUES, "value", a, &other) &&
        rows_get(received->rows, FACET_VALUES, "value", b, value));
    *same = received->check->key ? value_same(*value, other) || value_equal(*value, other)
                                 : received->ends[0][a] == received->ends[0][b] &&
                                       received->ends[1][a] == received->ends[1][b];
    return true;
}

/* Reports the duplicates among `rows`, which have one hash. Of equal entries, that of the earliest
 * origin and then of the least uuid is no violation. */
static bool report_duplicates(const ReceivedEntries *received, uint32_t *rows, size_t count) {
    sort_indexes(rows, count, order_by_priority, received);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++) {
        Violation violation = {received->uuids[rows[i]], received->origins[rows[i]]};
        bool same = false;
        for (size_t earlier = 0; !same && earlier < distinct; earlier++) {
            violation.other = received->uuids[rows[earlier]];
            violation.other_origin = received->origins[rows[earlier]];
            TRY(compare_entries(received, rows[earlier], rows[i], &violation.value, &same));
        }
        if (!same) {
            rows[distinct++] = rows[i];
        }
        TRY(!same || violation.other == violation.uuid || check_report(received->check, violation));
    }
    return true;
}

static bool find_duplicates(void *job, uint32_t shard, Arena *scratch) {
    const UniquenessCheck *uniqueness = job;
    ShardRows taken;
    TRY(shuffle_take(uniqueness->shuffle, shard, scratch, &taken));
    if (!taken.count) {
        return true;
    }
    Rows *rows = &taken.items->rows;
    ReceivedEntries received = {uniqueness->check,
                                rows,
                                rows_words(rows, ENTRY_UUID),
                                rows_words(rows, FACET_ORIGIN),
                                {rows_words(rows, FACET_SOURCE), rows_words(rows, FACET_TARGET)}};
    uint64_t *hashes = rows_words(rows, ENTRY_HASH);
    uint32_t *order;
    TRY((uniqueness->check->key || ALLOCATE(scratch, hashes, rows->count)) &&
        (order = sort_identity(scratch, rows->count)));
    for (size_t row = 0; !uniqueness->check->key && row < rows->count; row++) {
        hashes[row] = hash_combine(received.ends[0][row], received.ends[1][row]);
    }
    TRY(sort_keys(scratch, hashes, order, rows->count));

    for (size_t begin = 0, end = 0; begin < rows->count; begin = end) {
        while (end < rows->count && hashes[end] == hashes[begin]) {
            end++;
        }
        TRY(end - begin == 1 || report_duplicates(&received, order + begin, end - begin));
    }
    return true;
}

bool check_uniqueness(ConstraintCheck *check) {
    const Snapshot *snapshot = check->snapshot;
    uint64_t count = 0;
    for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
        count += count_new_rows(check, shard);
    }
    if (count == 0) {
        return true;
    }

    UniquenessCheck uniqueness = {check};
    Spill *spill;
    TRY(check_want(check, check->arena, &uniqueness.wanted) &&
        (!check->since || count > MOST_FILTERED_ENTRIES || fill_filter(&uniqueness, count)));
    if (uniqueness.filter && is_empty(&uniqueness)) {
        return true;
    }
    return (spill = spill_open(check->arena, snapshot->database->segment_folder)) &&
           (uniqueness.shuffle = shuffle_open(check->arena, snapshot->sharding, spill)) &&
           scan_shards_sending(snapshot, send_shard, &uniqueness, uniqueness.shuffle) &&
           scan_shards(snapshot, find_duplicates, &uniqueness);
}
