/* Steps that count, cut and sort the members of one collection. */
#include "base/sort.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/draw.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/steps/range.h"

static uint64_t count_members(Value whole) {
    uint64_t count = whole.type == VALUE_BAG ? 0 : collection_size(whole);
    for (size_t i = 0; whole.type == VALUE_BAG && i < collection_size(whole); i++) {
        count = add_saturating(count, collection_bulk(whole, i));
    }
    return count;
}

static bool give_count(const Row *row, Value *result) {
    *result = value_of_long((int64_t)count_members(row->object));
    return bulk_check(row->run->context, result->word);
}

static bool give_distinct(const Row *row, Value *result) {
    Collector distinct = collector_of(row->arena, VALUE_SET);
    TRY(collector_add_all(&distinct, row->object));
    *result = collector_value(&distinct);
    return true;
}

static bool prepare_window(Lowering *lowering, const Step *step, const void **settings) {
    Window *window;
    return (*settings = ALLOCATE(lowering->arena, window, 1)) &&
           range_window(lowering->context, step, window);
}

static bool give_window(const Row *row, Value *result) {
    Value whole = row->object;
    Window window = *(const Window *)row->settings;
    uint64_t count = count_members(whole);
    if (window.from_end) {
        window = (Window){count - SMALLER(window.high, count), count};
    }
    if (whole.type == VALUE_BAG || whole.type == VALUE_PATH) {
        Collector kept = collector_of(row->arena, whole.type == VALUE_BAG ? VALUE_SET : VALUE_LIST);
        for (uint64_t i = 0, position = 0; i < collection_size(whole); i++) {
            TRY(!window_overlap(window, position, collection_bulk(whole, i)) ||
                collector_add(&kept, collection_member(whole, i), 1));
            position = add_saturating(position, collection_bulk(whole, i));
        }
        *result = collector_value(&kept);
        return true;
    }
    *result = whole;
    if (count && (value_is_collection(whole) || value_is_map(whole))) {
        size_t stride = value_is_map(whole) ? 2 : 1;
        *result = value_of_items(stride == 2 ? VALUE_MAP : whole.type,
                                 whole.items + stride * SMALLER(window.low, count),
                                 stride * window_overlap(window, 0, count));
    }
    return true;
}

/* One by() of order(local). Its lane has a list with the key of each member. */
typedef struct Criterion {
    Lane keys;
    bool descending;
} Criterion;

typedef struct Criteria {
    Lane members;
    Lane draw; /* For a shuffle. */
    VECTOR(Criterion) list;
} Criteria;

typedef struct Sorting {
    const Criteria *criteria;
    const Row *row;
} Sorting;

static bool list_sortable(const Row *row, Value *members) {
    return (!value_is_collection(row->object) && !value_is_map(row->object)) ||
           collection_to_list(row->arena, row->object, members);
}

static bool draw_keys(const Row *row, Value *keys) {
    uint64_t state = row_lane(row, ((const Criteria *)row->settings)->draw).word;
    Value *draws;
    TRY(ALLOCATE(row->arena, draws, row->object.length));
    for (size_t i = 0; i < row->object.length; i++) {
        bool productive = row->object.items[i].type != VALUE_ABSENT;
        draws[i] = productive ? value_of_long((int64_t)draw_next(&state)) : ABSENT_VALUE;
    }
    *keys = value_of_items(VALUE_LIST, draws, row->object.length);
    return true;
}

static const Value *keys_of(const Sorting *sorting, const Criterion *criterion) {
    return row_lane(sorting->row, criterion->keys).items;
}

static int order_members(const void *closure, uint32_t a, uint32_t b) {
    const Sorting *sorting = closure;
    VECTOR_EACH(criterion, &sorting->criteria->list) {
        const Value *keys = keys_of(sorting, criterion);
        int order = value_order(keys[a], keys[b]);
        if (order) {
            return criterion->descending ? -order : order;
        }
    }
    return 0;
}

static bool give_sorted(const Row *row, Value *result) {
    Sorting sorting = {row->settings, row};
    Value members = row_lane(row, sorting.criteria->members);
    if (members.type == VALUE_ABSENT) {
        *result = row->object;
        return true;
    }
    uint32_t *places;
    size_t count = 0;
    TRY(ALLOCATE(row->arena, places, members.length));
    for (uint32_t i = 0; i < members.length; i++) {
        bool productive = true;
        VECTOR_EACH(criterion, &sorting.criteria->list) {
            productive &= keys_of(&sorting, criterion)[i].type != VALUE_ABSENT;
        }
        places[count] = i;
        count += productive;
    }
    sort_indexes(places, count, order_members, &sorting);

    bool map = value_is_map(row->object);
    size_t stride = map ? 2 : 1;
    Value *items;
    TRY(ALLOCATE(row->arena, items, count * stride));
    for (size_t i = 0; i < count; i++) {
        memcpy(&items[i * stride], map ? members.items[places[i]].items : &members.items[places[i]],
               stride * sizeof *items);
    }
    *result = value_of_items(map ? VALUE_MAP : VALUE_LIST, items, count * stride);
    return true;
}

static bool lower_criterion(Lowering *lowering, size_t turn, Criteria *criteria) {
    const Modulator *by = step_modulator(lowering->step, "by", turn);
    Criterion criterion = {.descending = by && value_is_token(by->order, "Order.desc")};
    Step single = *lowering->step;
    single.modulators = (Modulators){(Modulator *)by, by && by->traversal};
    TRY(lower_by_each(lowering, &single, criteria->members, &criterion.keys) &&
        lower_detach(lowering, criterion.keys));

    /* As in TinkerPop, a shuffle undoes the keys before it, and later keys undo it. */
    if (by && value_is_token(by->order, "Order.shuffle")) {
        criteria->list.count = 0;
        if (step_modulator(lowering->step, "by", turn + 1)) {
            return true;
        }
        TRY(lower_draw(lowering, &criteria->draw) &&
            lower_compute(lowering, draw_keys, criteria, LANE(criteria->draw), criterion.keys,
                          criterion.keys, TYPE_BIT(LIST)));
    }
    return VECTOR_PUSH(lowering->arena, &criteria->list, criterion);
}

static bool lower_local_order(Lowering *lowering, Step *step) {
    Criteria *criteria;
    TRY(ALLOCATE_ZEROED(lowering->arena, criteria, 1) &&
        lowering_temporary(lowering, &criteria->members));
    TRY(lower_compute(lowering, list_sortable, NULL, 0, lowering->object, criteria->members,
                      TYPE_BIT(LIST)));
    LaneSet reads = LANE(criteria->members);
    for (size_t i = 0; i == 0 || step_modulator(step, "by", i); i++) {
        TRY(lower_criterion(lowering, i, criteria));
    }
    VECTOR_EACH(criterion, &criteria->list) {
        reads |= LANE(criterion->keys);
    }
    TypeSet types = lowering_types(lowering);
    return lower_map(lowering, give_sorted, criteria, reads,
                     types | TYPE_BIT(LIST) | (types & TYPE_BIT(TREE) ? TYPE_BIT(MAP) : 0));
}

static bool prepare_indexer(Lowering *lowering, const Step *step, const void **settings) {
    Value indexer = step_option(step, "~tinkerpop.index.indexer");
    *settings = value_is_integer(indexer) && indexer.integer == 1 ? step : NULL;
    return indexer.type == VALUE_ABSENT || (value_is_integer(indexer) && indexer.word <= 1) ||
           lowering_fail(lowering, "the indexer is WithOptions.list or WithOptions.map");
}

/* The settings are not NULL if a map is wanted. */
static bool give_indexed(const Row *row, Value *result) {
    bool map = row->settings;
    Value members;
    Value *pairs;
    Value *lists;
    TRY(collection_to_list(row->arena, row->object, &members));
    TRY(ALLOCATE(row->arena, pairs, 2 * (size_t)members.length) &&
        ALLOCATE(row->arena, lists, map ? 0 : members.length));
    for (size_t i = 0; i < members.length; i++) {
        pairs[2 * i + map] = members.items[i];
        pairs[2 * i + !map] = value_of_integer(VALUE_INT, (int64_t)i);
        if (!map) {
            lists[i] = value_of_items(VALUE_LIST, &pairs[2 * i], 2);
        }
    }
    *result = map ? value_of_items(VALUE_MAP, pairs, 2 * (size_t)members.length)
                  : value_of_items(VALUE_LIST, lists, members.length);
    return true;
}

#define CUTS .yields = TYPES_ANY, .map = give_window, .prepare = prepare_window

const StepKind LOCAL_STEPS[] = {
    {"count", "Scope.local", NULL, "the number of members of a collection, a path or a map",
     .yields = TYPE_BIT(LONG), .map = give_count},
    {"dedup", "Scope.local string*", NULL, "the set of them", .yields = TYPE_BIT(SET),
     .map = give_distinct},
    {"limit", "Scope.local integer", NULL, "the first so many of them", CUTS},
    {"skip", "Scope.local integer", NULL, "all but those", CUTS},
    {"range", "Scope.local integer integer", NULL, "those from one position up to another", CUTS},
    {"tail", "Scope.local integer?", NULL, "the last so many, or the last one", CUTS},
    {"order", "Scope.local", "by*", "a collection or a map, sorted", .lower = lower_local_order},
    {"index", "", NULL, "the members of a collection, each with its position",
     .yields = TYPE_BIT(LIST) | TYPE_BIT(MAP), .map = give_indexed, .prepare = prepare_indexer},
    {NULL},
};
