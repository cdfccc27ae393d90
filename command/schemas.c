/* create(), alter() and drop() of schemas and properties. */
#include "command/constraints.h"
#include "command/schema_subject.h"
#include "command/statement.h"
#include "store/drop.h"
#include "store/version.h"

/* One link of a chain that creates, alters or drops. */
typedef struct SchemaChange {
    const Statement *statement;
    const Syntax *link;
    ElementKind kind;
    const struct SchemaChangeKind *how;
    const char *schema; /* NULL for all. */
    const char *key;
    const DeclaredType *type;
    char *description;
    const Syntax *constraints; /* The map of constraints, or NULL. */
    size_t arguments;          /* How many arguments come before that map. */
} SchemaChange;

typedef struct SchemaChangeKind {
    bool (*read)(SchemaChange *change);
    bool (*apply)(const SchemaChange *change, Commit *commit);
} SchemaChangeKind;

typedef VECTOR(SchemaChange) SchemaChanges;

static bool read_new_name(const SchemaChange *change, const Syntax *node, const char **name) {
    TRY(statement_name(change->statement, node, name));
    if (strcmp(*name, "*") == 0 || strlen(*name) > LONGEST_NAME) {
        return statement_fail(change->statement, node,
                              "a name may have up to %d bytes, and may not be \"*\"", LONGEST_NAME);
    }
    return true;
}

static bool read_description(SchemaChange *change, size_t place) {
    if (place >= change->arguments) {
        return true;
    }
    const Syntax *node = &change->link->items[place];
    if (node->value.type != VALUE_STRING) {
        return statement_fail(change->statement, node, "expected a description in quotes");
    }
    return (change->description = arena_copy(change->statement->arena, value_text(node->value)));
}

static bool require_schema(const SchemaChange *change, const Commit *commit) {
    return schema_require_label(change->statement->context, commit->next, change->kind,
                                change->schema) ||
           statement_locate_error(change->statement, change->link->items);
}

/* Constraints are a last argument, after at least `least` others and at most `most`. */
static bool read_arguments(SchemaChange *change, size_t least, size_t most) {
    const Syntax *link = change->link;
    bool given = link->count > least && constraints_are_given(&link->items[link->count - 1]);
    change->arguments = link->count - given;
    change->constraints = given ? &link->items[change->arguments] : NULL;
    return statement_arity(change->statement, link, least + given, most + given);
}

static bool constrain_label(const SchemaChange *change, const Manifest *schema, Label *label) {
    label->declared = true;
    return !change->constraints || constraints_read_label(change->statement, change->constraints,
                                                          change->kind, schema, label);
}

static bool constrain_key(const SchemaChange *change, Label *label, Key *key) {
    label->declared = true;
    return !change->constraints ||
           constraints_read_key(change->statement, change->constraints, change->kind, key);
}

static bool check_constraints(const SchemaChange *change) {
    Label label = DISK__LABEL__INIT;
    Key key = DISK__KEY__INIT;
    return change->key ? constrain_key(change, &label, &key)
                       : constrain_label(change, NULL, &label);
}

static bool read_new_schema(SchemaChange *change) {
    return read_arguments(change, 1, 2) &&
           read_new_name(change, change->link->items, &change->schema) &&
           read_description(change, 1) && check_constraints(change);
}

/* If constraints are given, the schema may exist already, as after an import, provided that it has
 * none yet. */
static bool create_schema(const SchemaChange *change, Commit *commit) {
    Elements *elements = commit->next->elements[change->kind];
    Label *label = schema_label(elements, change->schema);
    if (label && (!change->constraints || label_is_constrained(label))) {
        return statement_fail(change->statement, change->link->items, "%s schema \"%s\" exists%s",
                              schema_kind_name(change->kind), change->schema,
                              change->constraints ? "; change its constraints with alter()" : "");
    }
    TRY(label = schema_add_label(commit->arena, elements, change->schema, commit->next->version));
    label->description = *change->description ? change->description : label->description;
    return constrain_label(change, commit->next, label);
}

static bool read_type(SchemaChange *change) {
    const Syntax *node = &change->link->items[2];
    const char *name = change->arguments > 2 ? syntax_word(node) : "string";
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

static bool read_new_property(SchemaChange *change) {
    const Syntax *arguments = change->link->items;
    TRY(read_arguments(change, 2, 4));
    TRY(statement_schema(change->statement, arguments, true, &change->schema));
    TRY(read_new_name(change, &arguments[1], &change->key) && read_type(change));
    if (is_reserved(change->key)) {
        return statement_fail(change->statement, &arguments[1], "the name %s is reserved",
                              change->key);
    }
    return read_description(change, 3) && check_constraints(change);
}

/* If constraints are given, the key may exist already. It then keeps its type unless one is
 * given. */
static bool create_key(const SchemaChange *change, Commit *commit, Label *label) {
    Key *key = schema_key(label, change->key);
    if (key && (!change->constraints || key_is_constrained(key))) {
        return statement_fail(change->statement, &change->link->items[1],
                              "%s property @%s.%s exists%s", schema_kind_name(change->kind),
                              label->name, change->key,
                              change->constraints ? "; change its constraints with alter()" : "");
    }
    bool is_typed = !key || change->arguments > 2;
    TRY(key = schema_add_key(commit->arena, label, change->key, commit->next->version));
    key->declared = is_typed ? (char *)change->type->name : key->declared;
    key->description = *change->description ? change->description : key->description;
    return constrain_key(change, label, key);
}

static bool create_property(const SchemaChange *change, Commit *commit) {
    const Elements *elements = commit->next->elements[change->kind];
    TRY(!change->schema || require_schema(change, commit));
    for (size_t i = 0; i < elements->n_labels; i++) {
        Label *label = elements->labels[i];
        bool skipped = change->schema
                           ? strcmp(change->schema, label->name) != 0
                           : !change->constraints &&
                                 schema_declared(schema_key(label, change->key)) == change->type;
        TRY(skipped || create_key(change, commit, label));
    }
    return true;
}

static bool read_dropped_schema(SchemaChange *change) {
    const Syntax *node = change->link->items;
    TRY(statement_arity(change->statement, change->link, 1, 1) &&
        statement_schema(change->statement, node, false, &change->schema));
    return strcmp(change->schema, DEFAULT_SCHEMA) != 0 ||
           statement_fail(change->statement, node, "the schema %s cannot be dropped",
                          change->schema);
}

static bool drop_schema(const SchemaChange *change, Commit *commit) {
    TRY(require_schema(change, commit));
    const Elements *edges = commit->next->elements[KIND_EDGE];
    for (size_t i = 0; change->kind == KIND_VERTEX && i < edges->n_labels; i++) {
        const Label *label = edges->labels[i];
        if (strcmp(label->source_label, change->schema) == 0 ||
            strcmp(label->target_label, change->schema) == 0) {
            return statement_fail(change->statement, change->link->items,
                                  "the edges of @%s must end at this schema; drop that one first, "
                                  "or alter its from and to",
                                  label->name);
        }
    }
    schema_remove_label(commit->next->elements[change->kind], change->schema);
    return true;
}

static bool read_property(SchemaChange *change) {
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

static bool require_property(const SchemaChange *change, const Commit *commit) {
    return schema_require_key(change->statement->context, commit->next, change->kind,
                              change->schema, change->key) ||
           statement_locate_error(change->statement, change->link->items);
}

static bool drop_property(const SchemaChange *change, Commit *commit) {
    const Elements *elements = commit->next->elements[change->kind];
    TRY(require_property(change, commit));
    for (size_t i = 0; i < elements->n_labels; i++) {
        if (!change->schema || strcmp(change->schema, elements->labels[i]->name) == 0) {
            schema_remove_key(elements->labels[i], change->key);
        }
    }
    return true;
}

/* The set({…}) that ends an alteration. */
static bool read_setting(const Statement *statement, const Syntax **map) {
    const Syntax *set = &statement->links[SMALLER(2, statement->count - 1)];
    TRY(strcmp(set->name, "set") == 0 ||
        syntax_fail(statement->context, set, ERROR_SYNTAX, "expected set({…})"));
    *map = set->items;
    return statement_arity(statement, set, 1, 1) && statement_ends_after(statement, 3);
}

static bool read_altered_schema(SchemaChange *change) {
    return statement_arity(change->statement, change->link, 1, 1) &&
           statement_schema(change->statement, change->link->items, false, &change->schema) &&
           read_setting(change->statement, &change->constraints) && check_constraints(change);
}

static bool alter_schema(const SchemaChange *change, Commit *commit) {
    return require_schema(change, commit) &&
           constrain_label(change, commit->next,
                           schema_label(commit->next->elements[change->kind], change->schema));
}

static bool read_altered_property(SchemaChange *change) {
    return read_property(change) && read_setting(change->statement, &change->constraints) &&
           check_constraints(change);
}

static bool alter_property(const SchemaChange *change, Commit *commit) {
    const Elements *elements = commit->next->elements[change->kind];
    TRY(require_property(change, commit));
    for (size_t i = 0; i < elements->n_labels; i++) {
        Label *label = elements->labels[i];
        Key *key = !change->schema || strcmp(change->schema, label->name) == 0
                       ? schema_key(label, change->key)
                       : NULL;
        TRY(!key || constrain_key(change, label, key));
    }
    return true;
}

static bool begins_with(const Statement *statement, const char *head) {
    return strcmp(statement->links->name, head) == 0;
}

static bool read_changes(const Statement *statement, SchemaChanges *changes) {
    static const SchemaChangeKind CREATIONS[] = {{read_new_schema, create_schema},
                                                 {read_new_property, create_property}};
    static const SchemaChangeKind ALTERATIONS[] = {{read_altered_schema, alter_schema},
                                                   {read_altered_property, alter_property}};
    static const SchemaChangeKind DROPS[] = {{read_dropped_schema, drop_schema},
                                             {read_property, drop_property}};
    const SchemaChangeKind *kinds = begins_with(statement, "create")  ? CREATIONS
                                    : begins_with(statement, "alter") ? ALTERATIONS
                                                                      : DROPS;
    for (size_t i = 1; i < (kinds == ALTERATIONS ? 2 : statement->count); i++) {
        const SchemaSubject *subject = schema_subject_of(&statement->links[i]);
        if (!subject || subject->kind == ELEMENT_KINDS) {
            return statement_ends_after(statement, i);
        }
        SchemaChange change = {statement, &statement->links[i], subject->kind,
                               kinds + subject->is_property, .description = ""};
        TRY(change.how->read(&change) && VECTOR_PUSH(statement->arena, changes, change));
    }
    return true;
}

static bool check_changes(Statement *statement) {
    statement->may_add_data = begins_with(statement, "create");
    return read_changes(statement, &(SchemaChanges){0});
}

static bool change_schema(Statement *statement) {
    SchemaChanges changes = {0};
    Commit *commit;
    TRY(read_changes(statement, &changes));
    meter_enter(statement->context, PHASE_WRITE);
    TRY(commit = commit_begin(statement->session->instance->database, statement->arena));
    VECTOR_EACH(change, &changes) {
        TRY(change->how->apply(change, commit));
    }
    commit->changed = true;
    if (begins_with(statement, "drop")) {
        version_forget_ancestors(commit->next);
    }
    return drop_dangling_edges(commit) && commit_finish(commit);
}

static bool read_graph_setting(const Statement *statement, Manifest *manifest) {
    const Syntax *map;
    return statement_arity(statement, &statement->links[1], 0, 0) &&
           read_setting(statement, &map) && constraints_read_graph(statement, map, manifest);
}

static bool check_alter_graph(Statement *statement) {
    statement->may_add_data = true;
    return read_graph_setting(statement, &(Manifest){0});
}

static bool alter_graph(Statement *statement) {
    Commit *commit;
    meter_enter(statement->context, PHASE_WRITE);
    TRY((commit = commit_begin(statement->session->instance->database, statement->arena)) &&
        read_graph_setting(statement, commit->next));
    commit->changed = commit->next->strict != commit->base->manifest->strict;
    return commit_finish(commit);
}

const StatementKind SCHEMA_STATEMENTS[] = {
    {"alter", "graph", NULL, check_alter_graph, alter_graph},
    {"alter", "node_schema", NULL, check_changes, change_schema},
    {"alter", "edge_schema", NULL, check_changes, change_schema},
    {"alter", "node_property", NULL, check_changes, change_schema},
    {"alter", "edge_property", NULL, check_changes, change_schema},
    {"create", "node_schema", NULL, check_changes, change_schema},
    {"create", "edge_schema", NULL, check_changes, change_schema},
    {"create", "node_property", NULL, check_changes, change_schema},
    {"create", "edge_property", NULL, check_changes, change_schema},
    {"drop", "node_schema", NULL, check_changes, change_schema},
    {"drop", "edge_schema", NULL, check_changes, change_schema},
    {"drop", "node_property", NULL, check_changes, change_schema},
    {"drop", "edge_property", NULL, check_changes, change_schema},
    {NULL},
};
