/* create(), drop() and show() of schemas and properties. */
#include "command/statement.h"
#include "store/drop.h"

/* What a link such as node_property(…) is about. */
typedef struct Subject {
    const char *name;
    ElementKind kind; /* ELEMENT_KINDS for both, which only show() takes. */
    bool is_property;
} Subject;

static const Subject SUBJECTS[] = {
    {"node_schema", KIND_VERTEX, false},  {"edge_schema", KIND_EDGE, false},
    {"node_property", KIND_VERTEX, true}, {"edge_property", KIND_EDGE, true},
    {"schema", ELEMENT_KINDS, false},     {"property", ELEMENT_KINDS, true},
};

static const Subject *subject_of(const Syntax *link) {
    for (size_t i = 0; i < LENGTH(SUBJECTS); i++) {
        if (strcmp(SUBJECTS[i].name, link->name) == 0) {
            return &SUBJECTS[i];
        }
    }
    return NULL;
}

/* One link of a chain that creates or drops. */
typedef struct Change {
    const Statement *statement;
    const Syntax *link;
    ElementKind kind;
    const struct ChangeKind *how;
    const char *schema; /* NULL for all. */
    const char *key;
    const DeclaredType *type;
    char *description;
} Change;

typedef struct ChangeKind {
    bool (*read)(Change *change);
    bool (*apply)(const Change *change, Commit *commit);
} ChangeKind;

typedef VECTOR(Change) Changes;

static bool read_new_name(const Change *change, const Syntax *node, const char **name) {
    TRY(statement_name(change->statement, node, name));
    if (strcmp(*name, "*") == 0 || strlen(*name) > LONGEST_NAME) {
        return statement_fail(change->statement, node,
                              "a name may have up to %d bytes, and may not be \"*\"", LONGEST_NAME);
    }
    return true;
}

static bool read_description(Change *change, size_t place) {
    if (place >= change->link->count) {
        return true;
    }
    const Syntax *node = &change->link->items[place];
    if (node->value.type != VALUE_STRING) {
        return statement_fail(change->statement, node, "expected a description in quotes");
    }
    return (change->description = arena_copy(change->statement->arena, value_text(node->value)));
}

static bool require_schema(const Change *change, const Commit *commit) {
    return schema_require_label(change->statement->context, commit->next, change->kind,
                                change->schema) ||
           statement_blame(change->statement, change->link->items);
}

static bool read_new_schema(Change *change) {
    return statement_arity(change->statement, change->link, 1, 2) &&
           read_new_name(change, change->link->items, &change->schema) &&
           read_description(change, 1);
}

static bool create_schema(const Change *change, Commit *commit) {
    Elements *elements = commit->next->elements[change->kind];
    Label *label;
    if (schema_label(elements, change->schema)) {
        return statement_fail(change->statement, change->link->items, "%s schema \"%s\" exists",
                              schema_kind_name(change->kind), change->schema);
    }
    TRY(label = schema_add_label(commit->arena, elements, change->schema, commit->next->version));
    label->declared = true;
    label->description = change->description;
    return true;
}

static bool read_type(Change *change) {
    const Syntax *node = &change->link->items[2];
    const char *name = change->link->count > 2 ? syntax_word(node) : "string";
    if (!name && node->value.type == VALUE_STRING) {
        TRY(name = arena_copy(change->statement->arena, value_text(node->value)));
    }
    change->type = name ? declared_type(name) : NULL;
    return change->type ||
           statement_fail(change->statement, node, "expected a type: %s", DECLARED_TYPE_NAMES);
}

static bool is_reserved(const char *key) {
    static const char *const RESERVED[] = {"_id",        "_uuid",    "_from",  "_to",
                                           "_from_uuid", "_to_uuid", "_schema"};
    return names_find(&(Names){(const char **)RESERVED, LENGTH(RESERVED)}, key) >= 0;
}

static bool read_new_property(Change *change) {
    const Syntax *arguments = change->link->items;
    TRY(statement_arity(change->statement, change->link, 2, 4));
    TRY(statement_schema(change->statement, arguments, true, &change->schema));
    TRY(read_new_name(change, &arguments[1], &change->key) && read_type(change));
    if (is_reserved(change->key)) {
        return statement_fail(change->statement, &arguments[1], "the name %s is reserved",
                              change->key);
    }
    return read_description(change, 3);
}

static bool create_property(const Change *change, Commit *commit) {
    const Elements *elements = commit->next->elements[change->kind];
    TRY(!change->schema || require_schema(change, commit));
    for (size_t i = 0; i < elements->n_labels; i++) {
        Label *label = elements->labels[i];
        Key *key = schema_key(label, change->key);
        if (change->schema ? strcmp(change->schema, label->name) != 0
                           : schema_declared(key) == change->type) {
            continue;
        }
        if (key) {
            return statement_fail(change->statement, &change->link->items[1],
                                  "%s property @%s.%s exists", schema_kind_name(change->kind),
                                  label->name, change->key);
        }
        TRY(key = schema_add_key(commit->arena, label, change->key, commit->next->version));
        key->declared = (char *)change->type->name;
        key->description = change->description;
        label->declared = true;
    }
    return true;
}

static bool read_dropped_schema(Change *change) {
    const Syntax *node = change->link->items;
    TRY(statement_arity(change->statement, change->link, 1, 1) &&
        statement_schema(change->statement, node, false, &change->schema));
    return strcmp(change->schema, DEFAULT_SCHEMA) != 0 ||
           statement_fail(change->statement, node, "the schema %s cannot be dropped",
                          change->schema);
}

static bool drop_schema(const Change *change, Commit *commit) {
    TRY(require_schema(change, commit));
    schema_remove_label(commit->next->elements[change->kind], change->schema);
    return true;
}

static bool read_dropped_property(Change *change) {
    const Syntax *node = change->link->items;
    TRY(statement_arity(change->statement, change->link, 1, 1));
    if (node->kind != SYNTAX_SCHEMA || !node->count || node->items->kind != SYNTAX_WORD) {
        return statement_fail(change->statement, node,
                              "expected a property, such as @user.age or @*.age");
    }
    change->schema = strcmp(node->name, "*") == 0 ? NULL : node->name;
    change->key = node->items->name;
    return true;
}

static bool drop_property(const Change *change, Commit *commit) {
    const Elements *elements = commit->next->elements[change->kind];
    TRY(schema_require_key(change->statement->context, commit->next, change->kind, change->schema,
                           change->key) ||
        statement_blame(change->statement, change->link->items));
    for (size_t i = 0; i < elements->n_labels; i++) {
        if (!change->schema || strcmp(change->schema, elements->labels[i]->name) == 0) {
            schema_remove_key(elements->labels[i], change->key);
        }
    }
    return true;
}

static bool creates(const Statement *statement) {
    return strcmp(statement->links->name, "create") == 0;
}

static bool read_changes(const Statement *statement, Changes *changes) {
    static const ChangeKind CREATIONS[] = {{read_new_schema, create_schema},
                                           {read_new_property, create_property}};
    static const ChangeKind DROPS[] = {{read_dropped_schema, drop_schema},
                                       {read_dropped_property, drop_property}};
    for (size_t i = 1; i < statement->count; i++) {
        const Subject *subject = subject_of(&statement->links[i]);
        if (!subject || subject->kind == ELEMENT_KINDS) {
            return statement_ends_after(statement, i);
        }
        const ChangeKind *how = (creates(statement) ? CREATIONS : DROPS) + subject->is_property;
        Change change = {statement, &statement->links[i], subject->kind, how, .description = ""};
        TRY(how->read(&change) && VECTOR_PUSH(statement->arena, changes, change));
    }
    return true;
}

static bool check_changes(Statement *statement) {
    statement->fills = creates(statement);
    return read_changes(statement, &(Changes){0});
}

static bool change_schema(Statement *statement) {
    Changes changes = {0};
    Commit *commit;
    TRY(read_changes(statement, &changes));
    meter_enter(statement->context, PHASE_WRITE);
    TRY(commit = commit_begin(statement->session->instance->database, statement->arena));
    VECTOR_EACH(change, &changes) {
        TRY(change->how->apply(change, commit));
    }
    commit->changed = true;
    return drop_loose_edges(commit) && commit_finish(commit);
}

static bool describe_label(const Statement *statement, ElementKind kind, const Label *label,
                           Values *cells) {
    Value *keys;
    TRY(ALLOCATE(statement->arena, keys, label->n_keys));
    for (size_t i = 0; i < label->n_keys; i++) {
        keys[i] = value_of_string(label->keys[i]->name);
    }
    Value row[] = {value_of_string(schema_kind_name(kind)), value_of_string(label->name),
                   value_of_long(label->count), value_of_items(VALUE_LIST, keys, label->n_keys),
                   statement_text(label->description)};
    return statement_add_row(statement, cells, row, LENGTH(row));
}

static bool describe_keys(const Statement *statement, ElementKind kind, const Label *label,
                          Values *cells) {
    for (size_t i = 0; i < label->n_keys; i++) {
        const Key *key = label->keys[i];
        const char *type = key->declared;
        TRY(*type || (type = schema_describe_types(statement->arena, key->types)));
        Value row[] = {value_of_string(schema_kind_name(kind)),
                       value_of_string(label->name),
                       value_of_string(key->name),
                       statement_text(type),
                       value_of_bool(*key->declared),
                       statement_text(key->description)};
        TRY(statement_add_row(statement, cells, row, LENGTH(row)));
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
           statement_blame(statement, statement->links[1].items);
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
    static const char *const OF_LABELS[] = {"kind", "name", "count", "properties", "description"};
    static const char *const OF_KEYS[] = {"kind", "schema",   "name",
                                          "type", "declared", "description"};
    const Subject *subject = subject_of(&statement->links[1]);
    const char *name;
    const Manifest *manifest;
    TRY(read_shown(statement, &name));
    TRY(manifest = database_lease(statement->session->instance->database, statement->arena, NULL));
    TRY(!name || require_shown(statement, manifest, subject->kind, name));

    Values cells = {0};
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = manifest->elements[kind];
        bool shown = subject->kind == kind || subject->kind == ELEMENT_KINDS;
        for (size_t i = 0; shown && i < elements->n_labels; i++) {
            const Label *label = elements->labels[i];
            TRY(!schema_selects(kind, name, label->name) ||
                (subject->is_property ? describe_keys : describe_label)(statement, kind, label,
                                                                        &cells));
        }
    }
    return subject->is_property ? statement_print(statement, OF_KEYS, LENGTH(OF_KEYS), &cells)
                                : statement_print(statement, OF_LABELS, LENGTH(OF_LABELS), &cells);
}

const StatementKind SCHEMA_STATEMENTS[] = {
    {"create", "node_schema", NULL, check_changes, change_schema},
    {"create", "edge_schema", NULL, check_changes, change_schema},
    {"create", "node_property", NULL, check_changes, change_schema},
    {"create", "edge_property", NULL, check_changes, change_schema},
    {"drop", "node_schema", NULL, check_changes, change_schema},
    {"drop", "edge_schema", NULL, check_changes, change_schema},
    {"drop", "node_property", NULL, check_changes, change_schema},
    {"drop", "edge_property", NULL, check_changes, change_schema},
    {"show", "schema", NULL, check_show, show_schema},
    {"show", "node_schema", NULL, check_show, show_schema},
    {"show", "edge_schema", NULL, check_show, show_schema},
    {"show", "property", NULL, check_show, show_schema},
    {"show", "node_property", NULL, check_show, show_schema},
    {"show", "edge_property", NULL, check_show, show_schema},
    {NULL},
};
