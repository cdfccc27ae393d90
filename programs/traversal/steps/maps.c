/* Steps that make a map of an element. */
#include "programs/traversal/steps/maps.h"

#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/property.h"
#include "programs/traversal/steps/families.h"

/* The bits of WithOptions. */
typedef enum Tokens {
    TOKEN_IDS = 1,
    TOKEN_LABELS = 2,
    TOKEN_KEYS = 4,
    TOKEN_VALUES = 8,
    ALL_TOKENS = 15,
} Tokens;

typedef enum Several {
    SEVERAL_LISTED, /* A vertex has a list under each key, even of one value. */
    SEVERAL_FIRST,
    SEVERAL_LAST,
} Several;

typedef struct Mapping {
    PropertyKeys keys;
    unsigned tokens;
    Several several;
    Lane detached; /* The edge, if its ends are wanted; otherwise -1. */
    Lane visible;  /* The visible properties, if a strategy hides others; otherwise -1. */
} Mapping;

Traversal *step_visible_properties(const Step *step) {
    VECTOR_EACH(with, &step->modulators) {
        if (with->operands.count == 2 &&
            value_same(with->operands.items->value, value_of_string(VISIBLE_PROPERTIES))) {
            return with->operands.items[1].traversal;
        }
    }
    return NULL;
}

static LaneSet lanes_read(const Mapping *mapping) {
    return (mapping->detached < 0 ? 0 : LANE(mapping->detached)) |
           (mapping->visible < 0 ? 0 : LANE(mapping->visible));
}

#define TOKEN(name) value_of_text(VALUE_TOKEN, (Text){name, sizeof(name) - 1})

static bool add_entry(const Row *row, Values *map, Value key, Value value) {
    return VECTOR_PUSH(row->arena, map, key) && VECTOR_PUSH(row->arena, map, value);
}

static bool add_tokens(const Row *row, unsigned tokens, Values *map) {
    Value object = row->object;
    Value token;
    TRY(!(tokens & TOKEN_IDS) ||
        (property_id(row, &token) && add_entry(row, map, TOKEN("T.id"), token)));
    if (object.type != VALUE_VERTEX_PROPERTY) {
        return !(tokens & TOKEN_LABELS) ||
               (property_label(row, &token) && add_entry(row, map, TOKEN("T.label"), token));
    }
    TRY(!(tokens & TOKEN_KEYS) || add_entry(row, map, TOKEN("T.key"), object.items[PROPERTY_KEY]));
    return !(tokens & TOKEN_VALUES) ||
           add_entry(row, map, TOKEN("T.value"), object.items[PROPERTY_VALUE]);
}

static bool add_end(const Row *row, Value direction, Value vertex, Values *map) {
    Value items[] = {TOKEN("T.id"), vertex.items[ELEMENT_ID], TOKEN("T.label"),
                     vertex.items[ELEMENT_LABEL]};
    Value end;
    return value_collect(row->arena, VALUE_MAP, items, LENGTH(items), &end) &&
           add_entry(row, map, direction, end);
}

static bool add_stored(const Row *row, const GraphKey *key, Several several, Values *map) {
    Value stored;
    const Value *values;
    TRY(property_read(row, row->object, key, &stored));
    size_t count = value_each(&stored, &values);
    if (count == 0) {
        return true;
    }
    Value value = values[several == SEVERAL_LAST ? count - 1 : 0];
    TRY(several != SEVERAL_LISTED || row->object.type != VALUE_VERTEX ||
        value_collect(row->arena, VALUE_LIST, values, count, &value));
    return add_entry(row, map, key->name, value);
}

/* How many of the properties in a list, from `first` on, have the same key. */
static size_t run_length(Value properties, size_t first) {
    size_t end = first;
    while (end < properties.length && value_same(properties.items[first].items[PROPERTY_KEY],
                                                 properties.items[end].items[PROPERTY_KEY])) {
        end++;
    }
    return end - first;
}

static bool add_visible(const Row *row, const Mapping *mapping, Values *map) {
    Value properties = row_lane(row, mapping->visible);
    Value *values;
    TRY(ALLOCATE(row->arena, values, properties.length));
    for (size_t i = 0; i < properties.length; i++) {
        values[i] = properties.items[i].items[PROPERTY_VALUE];
    }
    for (size_t first = 0, count; first < properties.length; first += count) {
        count = run_length(properties, first);
        TRY(add_entry(row, map, properties.items[first].items[PROPERTY_KEY],
                      mapping->several == SEVERAL_LISTED && row->object.type == VALUE_VERTEX
                          ? value_of_items(VALUE_LIST, &values[first], count)
                          : values[first]));
    }
    return true;
}

static bool give_value_map(const Row *row, Value *result) {
    enum {
        USUAL_ITEMS = 16
    };
    const Mapping *mapping = row->settings;
    Values map = {0};
    TRY(value_has_properties(row->object) || row_refuse(row, "an element"));
    TRY(VECTOR_RESERVE(row->arena, &map, USUAL_ITEMS) && add_tokens(row, mapping->tokens, &map));
    if (mapping->detached >= 0 && row->object.type == VALUE_EDGE) {
        const Value *edge = row_lane(row, mapping->detached).items;
        TRY(add_end(row, TOKEN("Direction.IN"), edge[ELEMENT_IN_VERTEX], &map) &&
            add_end(row, TOKEN("Direction.OUT"), edge[ELEMENT_OUT_VERTEX], &map));
    }
    if (mapping->visible >= 0) {
        TRY(add_visible(row, mapping, &map));
    } else if (mapping->keys.all && row->object.type == VALUE_VERTEX_PROPERTY) {
        Value metas = property_metas(row->object);
        for (size_t i = 0; i < metas.length; i++) {
            TRY(VECTOR_PUSH(row->arena, &map, metas.items[i]));
        }
    } else {
        VECTOR_EACH(key, &mapping->keys.named) {
            TRY(add_stored(row, *key, mapping->several, &map));
        }
    }
    *result = value_of_items(VALUE_MAP, map.items, map.count);
    return true;
}

static bool give_property_map(const Row *row, Value *result) {
    const Mapping *mapping = row->settings;
    Values stored = {0};
    Values map = {0};
    TRY(mapping->visible >= 0 || property_list(row, &mapping->keys, &stored));
    Value properties = mapping->visible >= 0
                           ? row_lane(row, mapping->visible)
                           : value_of_items(VALUE_LIST, stored.items, stored.count);
    for (size_t first = 0, count; first < properties.length; first += count) {
        const Value *run = &properties.items[first];
        count = run_length(properties, first);
        TRY(add_entry(row, &map, run->items[PROPERTY_KEY],
                      row->object.type == VALUE_VERTEX ? value_of_items(VALUE_LIST, run, count)
                                                       : *run));
    }
    *result = value_of_items(VALUE_MAP, map.items, map.count);
    return true;
}

static bool list_map_values(const Row *row, Value *list) {
    Value *values;
    TRY(ALLOCATE(row->arena, values, row->object.length / 2));
    for (size_t i = 0; i < row->object.length / 2; i++) {
        values[i] = row->object.items[2 * i + 1];
    }
    *list = value_of_items(VALUE_LIST, values, row->object.length / 2);
    return true;
}

static bool replace_map_values(const Row *row, Value *result) {
    Value values = row_lane(row, *(const Lane *)row->settings);
    Values map = {0};
    for (size_t i = 0; i < values.length; i++) {
        TRY(values.items[i].type == VALUE_ABSENT ||
            add_entry(row, &map, row->object.items[2 * i], values.items[i]));
    }
    *result = value_of_items(VALUE_MAP, map.items, map.count);
    return true;
}

/* Replaces each value of the map by what by() makes of it, and drops the keys where it makes
 * none. */
static bool lower_modulation(Lowering *lowering, const Step *step) {
    Lane values;
    Lane *results;
    TRY(ALLOCATE(lowering->arena, results, 1) && lowering_temporary(lowering, &values));
    TRY(lower_compute(lowering, list_map_values, NULL, 0, lowering->object, values,
                      TYPE_BIT(LIST)));
    return lower_by_each(lowering, step, values, results) &&
           lower_map(lowering, replace_map_values, results, LANE(*results), TYPE_BIT(MAP));
}

static bool read_tokens(Lowering *lowering, const Step *step, unsigned *tokens) {
    Value first = step_value(step, 0);
    *tokens = first.type == VALUE_BOOL && first.integer ? ALL_TOKENS : 0;
    VECTOR_EACH(with, &step->modulators) {
        const Operand *operands = with->operands.items;
        if (strcmp(with->name, "with") != 0 ||
            !text_is(value_text(operands->value), "~tinkerpop.valueMap.tokens")) {
            continue;
        }
        Value bits = with->operands.count > 1 ? operands[1].value : value_of_bool(true);
        if (bits.type != VALUE_BOOL && !value_is_integer(bits)) {
            return syntax_fail(lowering->context, with->syntax, ERROR_INVALID,
                               "expected WithOptions.ids, labels, keys, values, all or none");
        }
        *tokens |= (unsigned)(bits.integer * (bits.type == VALUE_BOOL ? ALL_TOKENS : 1));
    }
    return true;
}

static Mapping *open_mapping(Lowering *lowering, const Step *step, bool objects) {
    size_t first = step_value(step, 0).type == VALUE_BOOL;
    Mapping *mapping;
    if (!ALLOCATE(lowering->arena, mapping, 1)) {
        return NULL;
    }
    *mapping = (Mapping){.detached = -1, .visible = -1};
    Traversal *visible = step_visible_properties(step);
    return (!visible || lower_first(lowering, visible, lowering->object, &mapping->visible)) &&
                   lower_to_owner(lowering, lowering->object) &&
                   property_keys_need(lowering,
                                      first ? step->operands.items + 1 : step->operands.items,
                                      step->operands.count - first, objects, &mapping->keys)
               ? mapping
               : NULL;
}

static bool lower_value_map(Lowering *lowering, Step *step) {
    const Modulator *by = step_modulator(step, "by", 0);
    Traversal *child = by ? by->traversal : NULL;
    TypeSet objects = lowering_types(lowering);
    Mapping *mapping;
    TRY((mapping = open_mapping(lowering, step, false)) &&
        read_tokens(lowering, step, &mapping->tokens));
    graph_need_ids(lowering->graph, mapping->tokens & TOKEN_IDS ? objects : 0);

    /* The lists that by(unfold()) would open need not be made. */
    bool unfolds = objects == TYPE_BIT(VERTEX) && child && child->steps.count == 1 &&
                   step_is(child->steps.items[0], "unfold");
    mapping->several = unfolds ? SEVERAL_FIRST : SEVERAL_LISTED;
    return lower_map(lowering, give_value_map, mapping, lanes_read(mapping), TYPE_BIT(MAP)) &&
           (!child || unfolds || lower_modulation(lowering, step));
}

static bool lower_property_map(Lowering *lowering, Step *step) {
    Mapping *mapping;
    TRY(mapping = open_mapping(lowering, step, true));
    return lower_map(lowering, give_property_map, mapping, lanes_read(mapping), TYPE_BIT(MAP)) &&
           (!step_modulator(step, "by", 0) || lower_modulation(lowering, step));
}

static bool lower_element_map(Lowering *lowering, Step *step) {
    TypeSet objects = lowering_types(lowering);
    Mapping *mapping;
    TRY(mapping = open_mapping(lowering, step, false));
    mapping->tokens = ALL_TOKENS;
    mapping->several = SEVERAL_LAST;
    graph_need_ids(lowering->graph, objects);
    TRY(!(objects & TYPE_BIT(EDGE)) ||
        (lower_first(lowering, NULL, lowering->object, &mapping->detached) &&
         lower_detach(lowering, mapping->detached)));
    return lower_map(lowering, give_value_map, mapping, lanes_read(mapping), TYPE_BIT(MAP));
}

enum {
    READS = STEP_AT_OWNER | STEP_SEARCHES
};

const StepKind MAP_STEPS[] = {
    {"valueMap", "bool? string/null*", "by",
     "a map of an element's values, in lists for a vertex; with true, its id and label too", READS,
     .lower = lower_value_map},
    {"propertyMap", "string/null*", "by", "a map of an element's properties, in lists for a vertex",
     READS, .lower = lower_property_map},
    {"elementMap", "string/null*", NULL,
     "a map of its id, its label, an edge's ends, and the last value of each key", READS,
     .lower = lower_element_map},
    {NULL},
};
