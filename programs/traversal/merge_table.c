#include "programs/traversal/merge_table.h"

#include "base/threads.h"
#include "programs/traversal/order_key.h"

typedef struct MergeJob {
    const MergeTable *merged;
    const Batches *wave;
} MergeJob;

static bool keep_earlier_key(Batch *kept, size_t kept_row, Value key) {
    Value *former = &kept->lanes[LANE_ORDER][kept_row];
    if (order_key_compare(key, *former) >= 0) {
        return true;
    }
    *former = key;
    return value_keep(kept->arena, former);
}

static bool add_row(const MergeTable *merged, RowTable *table, const Batch *batch, size_t row,
                    uint64_t hash) {
    uint32_t ordinal;
    bool added;
    TRY(row_table_intern_hashed(table, batch, row, hash, &ordinal, &added));
    table->rows.bulks[ordinal] = add_saturating(table->rows.bulks[ordinal], batch->bulks[row]);
    TRY(added || !(merged->lanes & LANE(LANE_ORDER)) ||
        keep_earlier_key(&table->rows, ordinal, batch_get(batch, LANE_ORDER, row)));
    return added || !merged->fold ||
           merged->fold(merged->closure, &table->rows, ordinal, batch, row);
}

static bool add_share(void *job, size_t share, int thread) {
    (void)thread;
    const MergeJob *merge = job;
    const MergeTable merged = *merge->merged;
    const Context *context = arena_context(merged.arena);
    RowTable **table = &merged.tables[share];
    TRY(*table || (*table = row_table_open(merged.arena, merged.keys, merged.lanes)));
    (*table)->exact = merged.exact;
    VECTOR_EACH(batch, merge->wave) {
        for (size_t row = 0; row < (*batch)->count; row++) {
            uint64_t hash = merged.searchable
                                ? value_equality_hash(batch_get(*batch, LANE_OBJECT, row))
                                : row_hash(*batch, row, merged.keys);
            TRY(row_table_share(context, hash) != share ||
                add_row(&merged, *table, *batch, row, hash));
        }
    }
    return true;
}

bool merge_table_add(MergeTable *merged, const Batches *wave) {
    Context *context = arena_context(merged->arena);
    size_t shares = (size_t)context->threads;
    return (merged->tables || ALLOCATE_ZEROED(merged->arena, merged->tables, shares)) &&
           (!wave->count || threads_run(context, shares, add_share, &(MergeJob){merged, wave}));
}

static size_t count_shares(const MergeTable *merged) {
    return merged->tables ? (size_t)arena_context(merged->arena)->threads : 0;
}

uint64_t merge_table_count(const MergeTable *merged) {
    uint64_t count = 0;
    for (size_t share = 0; share < count_shares(merged); share++) {
        count += merged->tables[share] ? merged->tables[share]->rows.count : 0;
    }
    return count;
}

typedef struct Sought {
    const Value *objects;
    Value value;
} Sought;

static inline bool is_equal(const void *closure, uint32_t ordinal) {
    const Sought *sought = closure;
    return value_equal(sought->value, sought->objects[ordinal]);
}

bool merge_table_has(const MergeTable *merged, Value value) {
    uint64_t hash = value_equality_hash(value);
    const RowTable *table =
        merged->tables ? merged->tables[row_table_share(arena_context(merged->arena), hash)] : NULL;
    return table &&
           hash_table_find_by(&table->index, hash, is_equal,
                              &(Sought){table->rows.lanes[LANE_OBJECT], value}) != NOT_FOUND;
}

bool merge_table_rows(const MergeTable *merged, Arena *arena, Batches *wave) {
    for (size_t share = 0; share < count_shares(merged); share++) {
        TRY(!merged->tables[share] || batch_cut(arena, &merged->tables[share]->rows, arena, wave));
    }
    return true;
}

void merge_table_clear(MergeTable *merged, Arena *new_owner) {
    for (size_t share = 0; share < count_shares(merged); share++) {
        if (merged->tables[share] && new_owner) {
            arena_move(merged->tables[share]->rows.arena, new_owner);
        } else if (merged->tables[share]) {
            arena_close(merged->tables[share]->rows.arena);
        }
        merged->tables[share] = NULL;
    }
}
