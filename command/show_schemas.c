/* show() of schemas and properties. */
#include "command/constraints.h"
#include "command/schema_subject.h"

static bool describe_label(const Statement *statement, ElementKind kind, const Label *label,
                           size_t width, Values *cells) {
    Value *keys;
    Value constraints;
    TRY(ALLOCATE(statement->arena, keys, label->n_keys) &&
        constraints_show_label(statement->arena, label, &constraints));
    for (size_t i = 0; i < label->n_keys; i++) {
        keys[i] = value_of_string(label->keys[i]->name);
    }
    Value row[] = {value_of_string(schema_kind_name(kind)),
                   value_of_string(label->name),
                   value_of_long(label->count),
                   value_of_items(VALUE_LIST, keys, label->n_keys),
                   statement_text(label->description),
                   constraints};
    return statement_add_row(statement, cells, row, width);
}

static bool describe_keys(const Statement *statement, ElementKind kind, const Label *label,
                          size_t width, Values *cells) {
    for (size_t i = 0; i < label->n_keys; i++) {
        const Key *key = label->keys[i];
        const char *type = key->declared;
        Value constraints;
        TRY(constraints_show_key(statement->arena, key, &constraints));
        TRY(*type || (type = schema_describe_types(statement->arena, key->types)));
        Value row[] = {value_of_string(schema_kind_name(kind)),
                       value_of_string(label->name),
                       value_of_string(key->name),
                       statement_text(type),
                       value_of_bool(*key->declared),
                       statement_text(key->description),
                       constraints};
        TRY(statement_add_row(statement, cells, row, width));
    }
    return true;
}

/* Where both kinds are shown, either may have the schema. */
static bool require_shown(const Statement *statement, const Manifest *manifest, ElementKind kind,
                          const char *name) {
    if (kind == ELEMENT_KINDS) {
        kind = schema_label(manifest->elements[KIND_EDGE], name) ? KIND_EDGE : KIND_VERTEX;
    }
    return schema_require_selected(statement->context, manifest, kind, name, NULL) ||
           statement_locate_error(statement, statement->links[1].items);
}

/* `*name` is NULL for all schemas. */
static bool read_shown(const Statement *statement, const char **name) {
    const Syntax *call = &statement->links[1];
    *name = NULL;
    return statement_takes(statement, 0, 1) &&
           (call->count == 0 || statement_schema(statement, call->items, true, name));
}

static bool check_show(Statement *statement) {
    return read_shown(statement, &(const char *){0});
}

static bool show_schema(Statement *statement) {
    static const char *const OF_LABELS[] = {"kind",       "name",        "count",
                                            "properties", "description", "constraints"};
    static const char *const OF_KEYS[] = {"kind",     "schema",      "name",       "type",
                                          "declared", "description", "constraints"};
    const SchemaSubject *subject = schema_subject_of(&statement->links[1]);
    const char *name;
    const Manifest *manifest;
    TRY(read_shown(statement, &name));
    TRY(manifest = database_lease(statement->session->instance->database, statement->arena, NULL));
    TRY(!name || require_shown(statement, manifest, subject->kind, name));

    /* The last column is left out for a graph that has no constraints. */
    size_t width =
        (subject->is_property ? LENGTH(OF_KEYS) : LENGTH(OF_LABELS)) - !constraints_exist(manifest);
    Values cells = {0};
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = manifest->elements[kind];
        bool shown = subject->kind == kind || subject->kind == ELEMENT_KINDS;
        for (size_t i = 0; shown && i < elements->n_labels; i++) {
            const Label *label = elements->labels[i];
            TRY(!schema_selects(kind, name, label->name) ||
                (subject->is_property ? describe_keys : describe_label)(statement, kind, label,
                                                                        width, &cells));
        }
    }
    return statement_print(statement, subject->is_property ? OF_KEYS : OF_LABELS, width, &cells);
}

const StatementKind SHOW_SCHEMA_STATEMENTS[] = {
    {"show", "schema", NULL, check_show, show_schema},
    {"show", "node_schema", NULL, check_show, show_schema},
    {"show", "edge_schema", NULL, check_show, show_schema},
    {"show", "property", NULL, check_show, show_schema},
    {"show", "node_property", NULL, check_show, show_schema},
    {"show", "edge_property", NULL, check_show, show_schema},
    {NULL},
};
