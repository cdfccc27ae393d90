#include "programs/traversal/operators/entries.h"

#include "base/cluster.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"

enum {
    /* Lanes are few, so a map of more keys is made in halves, which are joined. */
    KEYS_AT_ONCE = 8,
    /* A map of more keys is made in parts, each in a scope, and for fewer rows than a full
     * batch. */
    WIDE = 512,
    /* Those rows have as many entries together as a full batch with this many keys. */
    KEYS_PER_ROW = 128,
};

typedef struct MapPart {
    const Value *keys;
    size_t count;
    Lane values[KEYS_AT_ONCE];
} MapPart;

static bool make_map(const Row *row, Value *map) {
    const MapPart *part = row->settings;
    Value *items;
    size_t length = 0;
    TRY(ALLOCATE(row->arena, items, 2 * part->count));
    for (size_t i = 0; i < part->count; i++) {
        items[length] = part->keys[i];
        items[length + 1] = row_lane(row, part->values[i]);
        length += items[length + 1].type == VALUE_ABSENT ? 0 : 2;
    }
    *map = value_of_items(VALUE_MAP, items, length);
    return true;
}

/* The object is the second half, and the settings are the lane of the first. */
static bool join_halves(const Row *row, Value *map) {
    Value first = row_lane(row, *(const Lane *)row->settings);
    Value *items;
    TRY(ALLOCATE(row->arena, items, first.length + row->object.length));
    memcpy(items, first.items, first.length * sizeof *items);
    memcpy(items + first.length, row->object.items, row->object.length * sizeof *items);
    *map = value_of_items(VALUE_MAP, items, first.length + row->object.length);
    return true;
}

typedef struct Entries {
    const Value *keys;
    EntryLowering *lower;
    const void *closure;
    size_t first;
    size_t count;
    bool wide; /* The entries belong to a wide map, and are not yet in the scope of a part. */
} Entries;

static bool lower_small_part(Lowering *lowering, const Entries *entries, Lane to) {
    MapPart *part;
    LaneSet values = 0;
    TRY(ALLOCATE(lowering->arena, part, 1));
    *part = (MapPart){entries->keys + entries->first, entries->count};
    for (size_t i = 0; i < entries->count; i++) {
        LaneSet before = lowering->temporaries;
        TRY(entries->lower(lowering, entries->first + i, entries->closure, &part->values[i]));
        lowering->temporaries = before | (lowering->temporaries & LANE(part->values[i]));
        values |= LANE(part->values[i]);
    }

    /* Any lane without gaps can stand for the row, and then the object need not be made. */
    LaneSet full = lowering->inlined ? 0 : values & ~lowering->stream.gaps;
    return lower_compute(lowering, make_map, part, values,
                         full ? __builtin_ctzll(full) : lowering->object, to, TYPE_BIT(MAP));
}

static bool lower_part(Lowering *lowering, const Entries *entries, Lane to);

static bool lower_own_subplan(Lowering *child, void *entries) {
    ((Entries *)entries)->wide = false;
    return lower_part(child, entries, LANE_OBJECT);
}

static bool lower_part_in_scope(Lowering *lowering, Entries entries, Lane to) {
    /* For its traits and effects, the part counts as the step with only these keys. */
    Operand keys[WIDE];
    for (size_t i = 0; i < entries.count; i++) {
        keys[i] = (Operand){entries.keys[entries.first + i]};
    }
    Step part = *lowering->step;
    part.operands = (Operands){keys, entries.count};
    Operand step = {.traversal = &(Traversal){{&(Step *){&part}, 1}}};
    Lane map;
    return lower_step_part(lowering, (StepPart){lower_own_subplan, &entries, &step, 1},
                           lowering->object, &map) &&
           lower_require(lowering, map, true) && lower_copy(lowering, map, to);
}

static bool lower_halves(Lowering *lowering, const Entries *entries, Lane to) {
    Entries front = *entries;
    Entries back = *entries;
    front.count = divide_up(entries->count, 2 * (size_t)KEYS_AT_ONCE) * KEYS_AT_ONCE;
    back.first += front.count;
    back.count -= front.count;
    Lane *begun;
    return ALLOCATE(lowering->arena, begun, 1) && lowering_temporary(lowering, begun) &&
           lower_part(lowering, &front, *begun) && lower_part(lowering, &back, to) &&
           lower_compute(lowering, join_halves, begun, LANE(*begun), to, to, TYPE_BIT(MAP));
}

/* The lane `to` is written only once all values are made, so it may be the object's. */
static bool lower_part(Lowering *lowering, const Entries *entries, Lane to) {
    LaneSet temporaries = lowering->temporaries;
    TRY(entries->wide && entries->count <= WIDE ? lower_part_in_scope(lowering, *entries, to)
        : entries->count <= KEYS_AT_ONCE        ? lower_small_part(lowering, entries, to)
                                                : lower_halves(lowering, entries, to));
    lowering->temporaries = temporaries;
    return true;
}

/* Passes rows on a few at a time, to bound the memory of wide maps. The settings are the number of
 * keys. */
static bool emit_in_small_batches(OperatorState *run, const Batches *wave) {
    size_t most = divide_up(run->context->chunk_sizes.batch_rows * KEYS_PER_ROW,
                            *(const size_t *)run->settings);
    Batch *all;
    TRY(all = batch_join(run->arena, wave, run->op->live));
    Reducer longest = {REDUCE_MAX, .word = all->count};
    TRY(cluster_reduce(run->context, &longest, 1));
    for (size_t done = 0; done < longest.word && run_downstream(run).wanted; done += most) {
        size_t first = SMALLER(done, all->count);
        Batch *few;
        TRY(few = batch_slice(run->arena, all, first, SMALLER(most, all->count - first)));
        TRY(run_emit_rows(run, few));
        batch_release(few);
    }
    batch_release(all);
    return true;
}

bool lower_entries(Lowering *lowering, const Value *keys, size_t count, EntryLowering *lower,
                   const void *closure) {
    static const OperatorKind SMALL_BATCHES = {"few rows at a time", OPERATOR_STREAMING,
                                               .take = emit_in_small_batches};
    TRY(count <= WIDE || lowering_add(lowering, (Operator){&SMALL_BATCHES}, &count, sizeof count));
    return lower_part(lowering, &(Entries){keys, lower, closure, 0, count, count > WIDE},
                      lowering->object);
}
