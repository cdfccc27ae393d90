#include "programs/traversal/strategies/element_id.h"

#include "base/compare.h"
#include "programs/traversal/plan.h"
#include "programs/traversal/predicate.h"

typedef struct Replacing {
    Arena *arena;
    Operand key;
    Traversal made;
    const Step *unnamed; /* An addV() or addE() that no property() has given the key so far. */
} Replacing;

static bool add(Replacing *replacing, const Step *model, const char *name, const Operand *operands,
                size_t count) {
    return traversal_add_new(replacing->arena, &replacing->made, model->syntax, name, operands,
                             count);
}

/* `ids` are values, or one predicate. */
static bool add_test(Replacing *replacing, const Step *model, Operands ids) {
    Operand has[] = {replacing->key, {.predicate = ids.items->predicate, .syntax = model->syntax}};
    return (has[1].predicate ||
            (has[1].predicate = predicate_new(replacing->arena, model->syntax, "within", &ids))) &&
           add(replacing, model, "has", has, LENGTH(has));
}

static void replace_key(Replacing *replacing, Value *key) {
    *key = value_is_token(*key, "T.id") ? replacing->key.value : *key;
    replacing->unnamed = value_same(*key, replacing->key.value) ? NULL : replacing->unnamed;
}

/* The key comes before the value and any pairs of meta-properties, or else there is one map. */
static bool replace_keys(Replacing *replacing, Step *property) {
    size_t count = property->operands.count;
    Value *map = &property->operands.items[count - 1].value;
    Value first = step_value(property, 0);
    bool skips = first.type == VALUE_TOKEN && !text_starts_with(value_text(first), text_of("T."));
    if (count > 1U + skips) {
        replace_key(replacing, &property->operands.items[skips].value);
    } else if (map->type == VALUE_MAP) {
        Value *items;
        TRY(ALLOCATE(replacing->arena, items, map->length));
        for (size_t i = 0; i < map->length; i += 2) {
            items[i] = map->items[i];
            items[i + 1] = map->items[i + 1];
            replace_key(replacing, &items[i]);
        }
        map->items = items;
    }
    return true;
}

/* A new element that was given no id gets its own, as text. The identity() keeps the property()
 * apart from the step that adds, so that its child starts from the new element. */
static bool name_new_element(Replacing *replacing) {
    const Step *model = replacing->unnamed;
    Replacing child = {replacing->arena};
    replacing->unnamed = NULL;
    if (!model) {
        return true;
    }
    Operand pair[] = {replacing->key, {.syntax = model->syntax}};
    TRY(add(&child, model, "id", NULL, 0) && add(&child, model, "asString", NULL, 0) &&
        ALLOCATE(replacing->arena, pair[1].traversal, 1));
    *pair[1].traversal = child.made;
    return add(replacing, model, "identity", NULL, 0) &&
           add(replacing, model, "property", pair, LENGTH(pair));
}

static bool replace_step(Replacing *replacing, Step *step) {
    Operands operands = step->operands;
    TRY(step_among(step, "as property") || name_new_element(replacing));
    if (step_among(step, "V E") && operands.count) {
        return add(replacing, step, step->kind->name, NULL, 0) &&
               add_test(replacing, step, operands);
    }
    if (step_is(step, "hasId")) {
        return add_test(replacing, step, operands);
    }
    if (step_is(step, "has") && value_is_token(step_value(step, 0), "T.id")) {
        return add(replacing, step, "has", (Operand[]){replacing->key, operands.items[1]}, 2);
    }
    if (step_is(step, "id")) {
        return add(replacing, step, "values", &replacing->key, 1);
    }
    TRY(!step_is(step, "property") || replace_keys(replacing, step));
    replacing->unnamed = step_among(step, "addV addE") ? step : replacing->unnamed;
    return traversal_add(replacing->arena, &replacing->made, step);
}

bool element_id_replace(const Strategy *strategy, Traversal *traversal) {
    Replacing replacing = {strategy->plan->arena, *strategy_option(strategy, "idPropertyKey")};
    if (!replacing.key.syntax) {
        replacing.key = (Operand){value_of_string("__id"), .syntax = strategy->call};
    }
    VECTOR_EACH(step, &traversal->steps) {
        TRY(replace_step(&replacing, *step));
    }
    TRY(name_new_element(&replacing));
    traversal->steps = replacing.made.steps;
    return true;
}
