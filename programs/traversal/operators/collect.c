#include "programs/traversal/operators/collect.h"

#include "base/compare.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/sort.h"

#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/rowwise.h"
#include <stdlib.h>

typedef struct Gather {
    ValueType type;
    /* For a map without an order: its keys, with the ids of their elements. Otherwise 0. */
    Lane key;
} Gather;

typedef VECTOR(Values) Collections; /* By parent. */

static bool add_item(const OperatorState *run, Values *items, Value item, uint64_t bulk) {
    ValueType type = ((const Gather *)run->settings)->type;
    TRY(bulk_check(run->context, bulk) && value_keep(run->arena, &item));
    if (type == VALUE_MAP || type == VALUE_BAG) {
        return VECTOR_PUSH(run->arena, items, type == VALUE_MAP ? item.items[0] : item) &&
               VECTOR_PUSH(run->arena, items,
                           type == VALUE_MAP ? item.items[1] : value_of_long((int64_t)bulk));
    }
    bulk = type == VALUE_SET ? 1 : bulk;
    if (bulk > VALUE_LONGEST - items->count) {
        return syntax_fail(run->context, run->op->step->syntax, ERROR_LIMIT,
                           "a list may have at most %d items", VALUE_LONGEST);
    }
    TRY(VECTOR_RESERVE(run->arena, items, bulk));
    while (bulk--) {
        items->items[items->count++] = item;
    }
    return true;
}

static bool open_gather(OperatorState *run) {
    return (run->state = arena_zeroed(run->arena, 1, sizeof(Collections)));
}

static bool collection_of(const OperatorState *run, uint32_t number, Values **items) {
    Collections *collections = run->state;
    while (collections->count <= number) {
        TRY(VECTOR_PUSH(run->arena, collections, (Values){0}));
    }
    *items = &collections->items[number];
    return true;
}

/* Appends an entry's sort key as a third item, which sort_entries removes. */
static bool add_sort_key(const OperatorState *run, Values *items, Value key) {
    bool differs = value_has_items(key);
    key = differs ? key : items->items[items->count - 2];
    return (!differs || value_keep(run->arena, &key)) && VECTOR_PUSH(run->arena, items, key);
}

static bool gather_items(OperatorState *run, const Batches *wave) {
    const Gather *gather = run->settings;
    VECTOR_EACH(batch, wave) {
        for (size_t row = 0; (run->op->live & LANE(LANE_OBJECT)) && row < (*batch)->count; row++) {
            Values *items;
            TRY(collection_of(run, parent_number(*batch, row), &items));
            TRY(add_item(run, items, (*batch)->lanes[LANE_OBJECT][row], (*batch)->bulks[row]));
            TRY(!gather->key || add_sort_key(run, items, (*batch)->lanes[gather->key][row]));
        }
    }
    return true;
}

static int order_entries(const void *a, const void *b) {
    return value_order(((const Value *)a)[2], ((const Value *)b)[2]);
}

/* A map has no order of its own, and should not take one from the number of ranks. */
static void sort_entries(Values *items) {
    size_t count = items->count / 3;
    qsort(items->items, count, 3 * sizeof(Value), order_entries);
    for (size_t i = 0; i < count; i++) {
        memmove(&items->items[2 * i], &items->items[3 * i], 2 * sizeof(Value));
    }
    items->count = 2 * count;
}

/* Leaves each member of a set or bag once. */
static bool merge_duplicates(Arena *arena, ValueType type, Values *items) {
    size_t stride = type == VALUE_BAG ? 2 : 1;
    ValueSet seen = {{arena}};
    for (size_t i = 0; i < items->count; i += stride) {
        uint32_t known = seen.table.count;
        uint32_t ordinal;
        TRY(value_set_intern(&seen, items->items[i], &ordinal));
        if (ordinal == known) {
            memmove(&items->items[ordinal * stride], &items->items[i], stride * sizeof(Value));
        } else if (type == VALUE_BAG) {
            Value *count = &items->items[ordinal * stride + 1];
            count->word = add_saturating(count->word, items->items[i + 1].word);
            TRY(bulk_check(arena_context(arena), count->word));
        }
    }
    items->count = seen.table.count * stride;
    return true;
}

static bool emit_collections(OperatorState *run) {
    const Gather *gather = run->settings;
    Indexes parents;
    Batch *results;
    Value *tags;
    Value *objects;
    TRY(run_parents(run, run->arena, &parents) &&
        (results = batch_open(run->arena, NULL, parents.count)));
    TRY(batch_set_bulks(results, 1) && (tags = batch_new_lane(results, LANE_TAG)));
    TRY(objects = batch_new_lane(results, LANE_OBJECT));
    for (size_t row = 0; row < parents.count; row++) {
        Values *items;
        TRY(collection_of(run, parents.items[row], &items));
        TRY(gather->type == VALUE_LIST || gather->type == VALUE_MAP ||
            merge_duplicates(results->arena, gather->type, items));

        if (gather->key && items->count) {
            sort_entries(items);
        }
        tags[row] = tag_of(run->context->rank, parents.items[row]);
        objects[row] = value_of_items(gather->type, items->items, items->count);
    }
    results->filled &= run->op->live;
    return run_emit_rows(run, results);
}

/* The items are not needed if nothing reads the collection, which then stays empty. */
static LaneSet analyse_gather(Plan *plan, Operator *op) {
    (void)plan;
    return op->live & LANE(LANE_OBJECT)
               ? LANE(LANE_OBJECT) | LANE(((const Gather *)op->settings)->key)
               : 0;
}

static bool give_key(const Row *row, Value *key) {
    *key = row->object.items[0];
    return true;
}

bool lower_entry_keys(Lowering *lowering, Lane *keys) {
    return lowering_temporary(lowering, keys) &&
           lower_compute(lowering, give_key, NULL, 0, LANE_OBJECT, *keys, TYPES_ANY) &&
           lower_detach(lowering, *keys);
}

bool lower_gather(Lowering *lowering, ValueType type) {
    static const OperatorKind GATHER = {"gather",
                                        OPERATOR_EMITS_ON_EMPTY | OPERATOR_GATHERS,
                                        .take = gather_items,
                                        .finish = emit_collections,
                                        .open = open_gather,
                                        .analyse = analyse_gather};
    Gather gather = {type};
    LaneSet reads = lowering->scoped ? LANE(LANE_TAG) : 0;

    TRY(lower_to_parent(lowering) && lower_in_local_order(lowering, LANE(LANE_OBJECT)));
    TRY(type != VALUE_MAP || stream_is_keyed(&lowering->stream) ||
        lower_entry_keys(lowering, &gather.key));
    TRY(lowering_add(lowering, (Operator){&GATHER, .reads = reads, .writes = ~(LaneSet)0}, &gather,
                     sizeof gather));
    lowering_restart(lowering, (TypeSet)1 << type, ORDER_SINGLE);
    lowering->stream.owned = LANE(LANE_TAG);
    return true;
}
