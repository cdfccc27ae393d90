#include "loader/arrow/records.h"

#include "loader/writers/display.h"

#define KEY(name) \
    { VALUE_STRING, .length = sizeof(name) - 1, .text = (name) }

static const Value ENTRY_KEYS[] = {KEY("key"), KEY("value")};
static const Value ELEMENT_KEYS[MOST_RECORD_PARTS] = {
    KEY("id"), KEY("label"), KEY("outV"), KEY("outVLabel"), KEY("inV"), KEY("inVLabel")};
static const Value PATH_KEYS[] = {KEY("labels"), KEY("objects")};
static const Value GRAPH_KEYS[] = {KEY("vertices"), KEY("edges")};
static const Value VERTEX_PROPERTY_KEYS[] = {KEY("id"), KEY("label"), KEY("value"),
                                             KEY("properties")};

Value record_keys(ValueType type) {
    return type == VALUE_ENTRY    ? value_of_items(VALUE_LIST, ENTRY_KEYS, LENGTH(ENTRY_KEYS))
           : type == VALUE_VERTEX ? value_of_items(VALUE_LIST, ELEMENT_KEYS, 2)
           : type == VALUE_EDGE   ? value_of_items(VALUE_LIST, ELEMENT_KEYS, LENGTH(ELEMENT_KEYS))
                                  : ABSENT_VALUE;
}

void record_split(Value record, Value parts[MOST_RECORD_PARTS]) {
    const Value *pair = record.type == VALUE_ENTRY ? record.items : record.items + ELEMENT_ID;
    parts[0] = pair[0];
    parts[1] = pair[1];
    if (record.type == VALUE_EDGE) {
        memcpy(parts + 2, record.items[ELEMENT_OUT_VERTEX].items + ELEMENT_ID, 2 * sizeof *parts);
        memcpy(parts + 4, record.items[ELEMENT_IN_VERTEX].items + ELEMENT_ID, 2 * sizeof *parts);
    }
}

bool record_join(Arena *arena, ValueType type, const Value *parts, Value *record) {
    if (type == VALUE_ENTRY) {
        return value_collect(arena, type, parts, 2, record);
    }
    Value items[ELEMENT_PROPERTIES] = {ABSENT_VALUE, parts[0], parts[1]};
    TRY(type != VALUE_EDGE ||
        (record_join(arena, VALUE_VERTEX, parts + 2, &items[ELEMENT_OUT_VERTEX]) &&
         record_join(arena, VALUE_VERTEX, parts + 4, &items[ELEMENT_IN_VERTEX])));
    TRY(value_collect(arena, type, items, type == VALUE_EDGE ? LENGTH(items) : ELEMENT_LABEL + 1,
                      record));
    record->variant = VARIANT_DETACHED;
    return true;
}

static bool make_map(Arena *arena, const Value *keys, const Value *parts, size_t count,
                     Value *map) {
    Value *items;
    TRY(ALLOCATE(arena, items, 2 * count));
    for (size_t i = 0; i < count; i++) {
        items[2 * i] = keys[i];
        items[2 * i + 1] = parts[i];
    }
    *map = value_of_items(VALUE_MAP, items, 2 * count);
    return true;
}

static bool list_bag(Arena *arena, Value *bag) {
    uint64_t count = 0;
    for (size_t i = 0; i < bag->length; i += 2) {
        count = add_saturating(count, bag->items[i + 1].word);
    }
    TRY(count <= VALUE_LONGEST ||
        fail(arena_context(arena), ERROR_LIMIT,
             "a collection of more than %d members cannot be one cell; unfold() it",
             VALUE_LONGEST));
    Value *items;
    TRY(ALLOCATE(arena, items, count));
    for (size_t i = 0, filled = 0; i < bag->length; i += 2) {
        for (uint64_t repeat = 0; repeat < bag->items[i + 1].word; repeat++) {
            items[filled++] = bag->items[i];
        }
    }
    *bag = value_of_items(VALUE_LIST, items, count);
    return true;
}

static bool list_tree(Arena *arena, Value *tree) {
    size_t count = tree->length / 2;
    Value *entries;
    TRY(ALLOCATE(arena, entries, count));
    for (size_t i = 0; i < count; i++) {
        entries[i] = value_of_items(VALUE_ENTRY, tree->items + 2 * i, 2);
    }
    *tree = value_of_items(VALUE_LIST, entries, count);
    return true;
}

static bool map_path(Arena *arena, Value *path) {
    size_t steps = path->length / 2;
    Value *items;
    TRY(ALLOCATE(arena, items, 2 * steps));
    for (size_t i = 0; i < steps; i++) {
        items[i] = path->items[2 * i + 1];
        items[steps + i] = path->items[2 * i];
    }
    Value parts[] = {value_of_items(VALUE_LIST, items, steps),
                     value_of_items(VALUE_LIST, items + steps, steps)};
    return make_map(arena, PATH_KEYS, parts, LENGTH(parts), path);
}

static bool map_vertex_property(Arena *arena, Value *property) {
    const Value *items = property->items;
    Value parts[] = {property->length > PROPERTY_ID ? items[PROPERTY_ID] : ABSENT_VALUE,
                     items[PROPERTY_KEY], items[PROPERTY_VALUE],
                     property->length > PROPERTY_METAS ? items[PROPERTY_METAS] : ABSENT_VALUE};
    bool has_metas = parts[3].type == VALUE_MAP && parts[3].length;
    return make_map(arena, VERTEX_PROPERTY_KEYS, parts, LENGTH(parts) - !has_metas, property);
}

bool record_simplify(Arena *arena, Value *value) {
    Value parts[MOST_RECORD_PARTS];
    switch (value->type) {
    case VALUE_SET:
    case VALUE_MULTI:
        value->type = VALUE_LIST;
        return true;
    case VALUE_BAG:
        return list_bag(arena, value);
    case VALUE_TREE:
        return list_tree(arena, value);
    case VALUE_PATH:
        return map_path(arena, value);
    case VALUE_GRAPH:
        return make_map(arena, GRAPH_KEYS, value->items, LENGTH(GRAPH_KEYS), value);
    case VALUE_ENTRY:
    case VALUE_PROPERTY:
        return make_map(arena, ENTRY_KEYS, value->items, LENGTH(ENTRY_KEYS), value);
    case VALUE_VERTEX_PROPERTY:
        return map_vertex_property(arena, value);
    case VALUE_VERTEX:
    case VALUE_EDGE:
        TRY(value_has_items(*value) || display_refuse(&(Buffer){arena}, *value));
        record_split(*value, parts);
        return make_map(arena, ELEMENT_KEYS, parts, record_keys(value->type).length, value);
    default:
        return true;
    }
}

DateDetail record_date_detail(Value datetime) {
    bool is_local =
        !datetime.offset && (datetime.variant == VARIANT_DAY || datetime.variant == VARIANT_LOCAL);
    bool is_day = datetime.variant == VARIANT_DAY && datetime.integer % SECONDS_OF_DAY == 0 &&
                  !datetime.length;
    return !is_local ? DETAIL_ZONE : is_day ? DETAIL_DAY : DETAIL_TIME;
}
