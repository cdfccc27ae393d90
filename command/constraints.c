#include "command/constraints.h"

/* One entry of the map. */
typedef struct Constraint {
    const Statement *statement;
    const Syntax *name;
    const Syntax *value;
} Constraint;

static bool is_named(Constraint constraint, const char *name) {
    return constraint.name->value.type == VALUE_STRING &&
           text_is(value_text(constraint.name->value), name);
}

static bool refuse_name(Constraint constraint, const char *known) {
    return statement_fail(constraint.statement, constraint.name, "expected %s", known);
}

static bool read_truth(Constraint constraint, protobuf_c_boolean *truth) {
    *truth = constraint.value->value.integer != 0;
    return constraint.value->value.type == VALUE_BOOL ||
           statement_fail(constraint.statement, constraint.value, "expected true or false");
}

/* JanusGraph writes these names in capitals, and bare. */
static bool read_choice(Constraint constraint, const char *const *names, uint32_t count,
                        const char *choices, uint32_t *choice) {
    const Syntax *node = constraint.value;
    const Syntax *last = node->kind == SYNTAX_CHAIN ? &node->items[node->count - 1] : NULL;
    Text given = last && last->kind == SYNTAX_WORD  ? text_of(last->name)
                 : node->value.type == VALUE_STRING ? value_text(node->value)
                                                    : text_of("");
    for (*choice = 0; *choice < count; ++*choice) {
        if (text_is_any_case(given, names[*choice])) {
            return true;
        }
    }
    return statement_fail(constraint.statement, node, "expected %s", choices);
}

/* Reads the label that `from` or `to` requires. Null removes the constraint. */
static bool read_end(Constraint constraint, const Manifest *schema, char **label) {
    const Statement *statement = constraint.statement;
    const Syntax *node = constraint.value;
    const char *name = "";
    TRY(node->value.type == VALUE_NULL ||
        (node->value.type == VALUE_STRING ? statement_name(statement, node, &name)
                                          : statement_schema(statement, node, false, &name)));
    *label = (char *)name;
    return !schema || !*name ||
           schema_require_selected(statement->context, schema, KIND_VERTEX, name, NULL) ||
           statement_locate_error(statement, node);
}

static bool check_map(const Statement *statement, const Syntax *map, const char *example) {
    return constraints_are_given(map) ||
           statement_fail(statement, map, "expected a map such as {%s}", example);
}

bool constraints_read_key(const Statement *statement, const Syntax *map, ElementKind kind,
                          Key *key) {
    TRY(check_map(statement, map, "unique: true"));
    for (size_t i = 0; i < map->count; i += 2) {
        Constraint constraint = {statement, &map->items[i], &map->items[i + 1]};
        TRY(is_named(constraint, "unique") ? read_truth(constraint, &key->unique)
            : is_named(constraint, "cardinality")
                ? read_choice(constraint, CARDINALITY_NAMES, CARDINALITIES,
                              "\"single\", \"list\" or \"set\"", &key->cardinality)
                : refuse_name(constraint, "cardinality or unique"));
        TRY(kind == KIND_VERTEX || !cardinality_appends(key->cardinality) ||
            statement_fail(statement, constraint.value, "an edge has one value under a key"));
    }
    return true;
}

bool constraints_read_label(const Statement *statement, const Syntax *map, ElementKind kind,
                            const Manifest *schema, Label *label) {
    TRY(check_map(statement, map, "multiplicity: \"simple\""));
    for (size_t i = 0; i < map->count; i += 2) {
        Constraint constraint = {statement, &map->items[i], &map->items[i + 1]};
        TRY(kind == KIND_EDGE ||
            statement_fail(
                statement, constraint.name,
                "a node schema has no constraints of its own; give them to its properties"));
        TRY(is_named(constraint, "from") ? read_end(constraint, schema, &label->source_label)
            : is_named(constraint, "to") ? read_end(constraint, schema, &label->target_label)
            : is_named(constraint, "multiplicity")
                ? read_choice(constraint, MULTIPLICITY_NAMES, MULTIPLICITIES,
                              "\"multi\", \"simple\", \"many2one\", \"one2many\" or \"one2one\"",
                              &label->multiplicity)
                : refuse_name(constraint, "multiplicity, from or to"));
    }
    return true;
}

bool constraints_read_graph(const Statement *statement, const Syntax *map, Manifest *manifest) {
    TRY(check_map(statement, map, "strict: true"));
    for (size_t i = 0; i < map->count; i += 2) {
        Constraint constraint = {statement, &map->items[i], &map->items[i + 1]};
        TRY(is_named(constraint, "strict") ? read_truth(constraint, &manifest->strict)
                                           : refuse_name(constraint, "strict"));
    }
    return true;
}

static bool show_entry(Arena *arena, Values *items, bool holds, const char *name, Value value) {
    return !holds ||
           (VECTOR_PUSH(arena, items, value_of_string(name)) && VECTOR_PUSH(arena, items, value));
}

static Value map_of(const Values *items) {
    return items->count ? value_of_items(VALUE_MAP, items->items, items->count) : ABSENT_VALUE;
}

bool constraints_show_key(Arena *arena, const Key *key, Value *shown) {
    Values items = {0};
    TRY(show_entry(arena, &items, key->cardinality, "cardinality",
                   value_of_string(CARDINALITY_NAMES[key->cardinality % CARDINALITIES])) &&
        show_entry(arena, &items, key->unique, "unique", value_of_bool(true)));
    *shown = map_of(&items);
    return true;
}

bool constraints_show_label(Arena *arena, const Label *label, Value *shown) {
    Values items = {0};
    TRY(show_entry(arena, &items, label->multiplicity, "multiplicity",
                   value_of_string(MULTIPLICITY_NAMES[label->multiplicity % MULTIPLICITIES])) &&
        show_entry(arena, &items, *label->source_label, "from",
                   value_of_string(label->source_label)) &&
        show_entry(arena, &items, *label->target_label, "to",
                   value_of_string(label->target_label)));
    *shown = map_of(&items);
    return true;
}
