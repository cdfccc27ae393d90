/* create().project, show().project and drop().project. */
#include "base/compare.h"
#include "base/protobuf.h"
#include "command/statement.h"
#include "programs/settings.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/projection_filter.h"
#include "programs/traversal/traversal.h"

static const Parameter CONFIG[] = {
    {"nodes", PARAMETER_MAP, NULL, "the properties to load for each vertex schema"},
    {"edges", PARAMETER_MAP, NULL, "likewise for edges"},
    {"node_filter", PARAMETER_TEXT, NULL, "a Gremlin filter that vertices must pass"},
    {"edge_filter", PARAMETER_TEXT, NULL, "likewise for edges"},
    {"direction", PARAMETER_CHOICE, "undirected", "the sides of each edge to load",
     .choices = "out in undirected both"},
    {"load_id", PARAMETER_BOOL, "true", "whether results have _id rather than _uuid"},
    {"replace", PARAMETER_BOOL, "false", "swaps out a projection of the same name"},
    {NULL},
};

static bool is_wildcard(Value name) {
    return text_is(value_text(name), "*");
}

static bool are_names(Value list) {
    TRY(list.type == VALUE_LIST);
    for (size_t i = 0; i < list.length; i++) {
        TRY(list.items[i].type == VALUE_STRING);
    }
    return true;
}

static const char *const SELECTION_KEYS[ELEMENT_KINDS] = {"nodes", "edges"};

static bool check_selections(const Statement *statement, const Settings *config) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        Value selection = settings_value(config, SELECTION_KEYS[kind]);
        for (size_t i = 0; i < selection.length; i += 2) {
            if (selection.items[i].type != VALUE_STRING || !are_names(selection.items[i + 1])) {
                return fail(
                    statement->context, ERROR_INVALID,
                    "`%s` gives each schema a list of properties, as in {\"*\": [\"name\"]}",
                    SELECTION_KEYS[kind]);
            }
        }
    }
    return true;
}

static bool require_selected(const Statement *statement, const Manifest *manifest, ElementKind kind,
                             Value selection) {
    for (size_t i = 0; i < selection.length; i += 2) {
        Value keys = selection.items[i + 1];
        const char *label = NULL;
        if (!is_wildcard(selection.items[i])) {
            TRY(label = arena_copy(statement->arena, value_text(selection.items[i])));
            TRY(schema_require_selected(statement->context, manifest, kind, label, NULL));
        }
        for (size_t k = 0; k < keys.length; k++) {
            const char *key;
            TRY(key = arena_copy(statement->arena, value_text(keys.items[k])));
            TRY(is_wildcard(keys.items[k]) ||
                schema_require_selected(statement->context, manifest, kind, label, key));
        }
    }
    return true;
}

/* Whether the label is selected and, unless `key` is NULL, that key of it. */
static bool selects(ElementKind kind, Value selection, const char *label, const char *key) {
    for (size_t i = 0; i < selection.length; i += 2) {
        Text wanted = value_text(selection.items[i]);
        if (!is_wildcard(selection.items[i]) && !text_is(wanted, label) &&
            !(kind == KIND_VERTEX && schema_label_matches(text_of(label), wanted))) {
            continue;
        }
        Value keys = selection.items[i + 1];
        for (size_t k = 0; key && k < keys.length; k++) {
            if (is_wildcard(keys.items[k]) || text_is(value_text(keys.items[k]), key)) {
                return true;
            }
        }
        if (!key) {
            return true;
        }
    }
    return false;
}

static void restrict_to(Manifest *manifest, ElementKind kind, Value selection) {
    Elements *elements = manifest->elements[kind];
    for (size_t i = elements->n_labels; i-- > 0;) {
        Label *label = elements->labels[i];
        for (size_t k = label->n_keys; k-- > 0;) {
            if (!selects(kind, selection, label->name, label->keys[k]->name)) {
                schema_remove_key(label, label->keys[k]->name);
            }
        }
        if (!selects(kind, selection, label->name, NULL)) {
            schema_remove_label(elements, label->name);
        }
    }
}

static bool describe(const Statement *statement, const Settings *config, CatalogEntry *entry) {
    const Syntax *call = &statement->links[1];
    Text written = text_from(call->items[1].passage->text, call->items[1].offset);
    while (written.length && !strchr("}]", written.data[written.length - 1])) {
        written.length--;
    }
    entry->direction = settings_direction(config);
    entry->load_id = settings_integer(config, "load_id");
    return statement_name(statement, &call->items[0], (const char **)&entry->name) &&
           (entry->config = arena_copy(statement->arena, written));
}

static const char *const FILTER_KEYS[ELEMENT_KINDS] = {"node_filter", "edge_filter"};

/* A traversal is no value, so settings_read gets a text in its place, and checks only its key. */
static bool read_config(const Statement *statement, Settings *config, const Syntax **filters) {
    Arena *arena = statement->arena;
    TRY(statement_takes(statement, 2, 2));
    Syntax written = statement->links[1].items[1];
    VECTOR(Syntax) items = {0};
    for (size_t i = 0; written.kind == SYNTAX_MAP && i < written.count; i++) {
        Syntax item = written.items[i];
        for (ElementKind kind = KIND_VERTEX; i % 2 && kind < ELEMENT_KINDS; kind++) {
            if (value_same(written.items[i - 1].value, value_of_string(FILTER_KEYS[kind]))) {
                filters[kind] = &written.items[i];
            }
        }
        if (item.kind == SYNTAX_CHAIN && !syntax_word(&item)) {
            item = (Syntax){SYNTAX_LITERAL, item.passage, item.offset,
                            .value = value_of_string("a traversal")};
        }
        TRY(VECTOR_PUSH(arena, &items, item));
    }
    written.items = items.count ? items.items : written.items;
    Value map;
    return syntax_to_value(arena, &written, &map) &&
           settings_read(arena, "create().project()", (const Parameter *[]){CONFIG, NULL}, map,
                         config) &&
           check_selections(statement, config);
}

static bool select_from(const Statement *statement, const Settings *config, Manifest *manifest) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        Value selection = settings_value(config, SELECTION_KEYS[kind]);
        TRY(require_selected(statement, manifest, kind, selection));
        restrict_to(manifest, kind, selection);
    }
    return true;
}

/* What the filters reject is deleted in a version of the projection's own. So whatever reads that
 * version later, on any number of ranks, needs to know nothing of them. */
static bool lease_selection(const Statement *statement, const Settings *config,
                            const Syntax *const *filters, Manifest **manifest) {
    Session *session = statement->session;
    Arena *arena = statement->arena;
    if (!filters[KIND_VERTEX] && !filters[KIND_EDGE]) {
        return (*manifest = database_lease(session->instance->database, arena, NULL)) &&
               select_from(statement, config, *manifest);
    }
    Commit *commit;
    TRY((commit = commit_begin(session->instance->database, arena)) &&
        select_from(statement, config, commit->next));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(!filters[kind] ||
            projection_filter_apply(commit, &session->instance->projections, kind, filters[kind]));
    }
    return (*manifest = commit_set_aside(commit, arena));
}

/* As the query that finds what the filter rejects. */
static bool check_filter(const Statement *statement, ElementKind kind, const Syntax *filter) {
    Arena *arena = statement->arena;
    Operand test;
    Traversal rejected = {0};
    TRY(operand_parse(arena, filter, &test));
    Query query = {.traversal = test.traversal};
    if (!test.traversal || query_writes(&query)) {
        return statement_fail(
            statement, filter,
            "expected a traversal that only reads, such as __.has(\"age\", gt(30))");
    }
    query.traversal = &rejected;
    return traversal_add(arena, &rejected,
                         step_new(arena, filter, kind == KIND_VERTEX ? "V" : "E", NULL, 0)) &&
           traversal_add(arena, &rejected, step_new(arena, filter, "not", &test, 1)) &&
           query_check(arena, &query);
}

static bool check_creation(Statement *statement) {
    Settings config;
    const Syntax *filters[ELEMENT_KINDS] = {0};
    TRY(read_config(statement, &config, filters) &&
        describe(statement, &config, &(CatalogEntry){0}));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(!filters[kind] || check_filter(statement, kind, filters[kind]));
    }
    return true;
}

static bool create_projection(Statement *statement) {
    Session *session = statement->session;
    Arena *arena = statement->arena;
    Settings config;
    const Syntax *filters[ELEMENT_KINDS] = {0};
    CatalogEntry *entry;
    TRY(read_config(statement, &config, filters));
    TRY((entry = message_new(arena, &catalog__entry__descriptor)) &&
        describe(statement, &config, entry));

    meter_enter(statement->context, PHASE_PROJECT);
    Manifest *manifest;
    TRY(lease_selection(statement, &config, filters, &manifest));

    Projection *projection;
    cache_unpin(&session->instance->projections);
    TRY(projection = catalog_create(session->instance->database, arena, manifest, entry,
                                    settings_integer(&config, "replace")));
    TRY(statement->job->record->result =
            arena_format(arena, "%lu vertices and %lu edges", projection->totals[KIND_VERTEX],
                         projection->totals[KIND_EDGE]));
    notify(statement->context, "projection \"%s\" has %s", entry->name,
           statement->job->record->result);
    if (!projection->totals[KIND_EDGE] && snapshot_count(projection->snapshot, KIND_EDGE)) {
        warn(statement->context, "no edge was loaded, since none has both ends among the `nodes`");
    }
    return cache_adopt(&session->instance->projections, projection, entry->pin);
}

static bool estimate_creation(Statement *statement, MemoryEstimate *estimate) {
    Database *database = statement->session->instance->database;
    Settings config;
    const Syntax *filters[ELEMENT_KINDS] = {0};
    Manifest *manifest;
    Snapshot *snapshot;
    TRY(read_config(statement, &config, filters));
    if (filters[KIND_VERTEX] || filters[KIND_EDGE]) {
        notify(statement->context, "the estimate takes every element to pass the filters");
    }
    return (manifest = database_lease(database, statement->arena, NULL)) &&
           select_from(statement, &config, manifest) &&
           (snapshot = snapshot_of(database, statement->arena, manifest)) &&
           estimate_begin(estimate, snapshot, true) &&
           estimate_named(estimate, settings_direction(&config), false);
}

static bool describe_holders(Arena *arena, const CatalogEntry *entry, Value *stats) {
    Value *holders;
    TRY(ALLOCATE(arena, holders, entry->n_holders));
    for (size_t i = 0; i < entry->n_holders; i++) {
        const Catalog__Holder *holder = entry->holders[i];
        Value items[] = {
            value_of_string("node_count"),     value_of_long((int64_t)holder->vertices),
            value_of_string("edge_in_count"),  value_of_long((int64_t)holder->in_edges),
            value_of_string("edge_out_count"), value_of_long((int64_t)holder->out_edges),
            value_of_string("bytes"),          value_of_long((int64_t)holder->bytes)};
        TRY(value_collect(arena, VALUE_MAP, items, LENGTH(items), &holders[i]));
    }
    *stats = value_of_items(VALUE_LIST, holders, entry->n_holders);
    return true;
}

/* `*name` is NULL if the statement, which must have `least` arguments, has none. */
static bool read_name(const Statement *statement, size_t least, const char **name) {
    const Syntax *call = &statement->links[1];
    *name = NULL;
    return statement_takes(statement, least, 1) &&
           (call->count == 0 || statement_name(statement, call->items, name));
}

static bool check_show(Statement *statement) {
    return read_name(statement, 0, &(const char *){0});
}

static bool check_drop(Statement *statement) {
    return read_name(statement, 1, &(const char *){0});
}

static bool show_projections(Statement *statement) {
    static const char *const COLUMNS[] = {"name", "graph_name", "status", "stats", "config"};
    const Database *database = statement->session->instance->database;
    Arena *arena = statement->arena;
    const char *name;
    TRY(read_name(statement, 0, &name));

    CatalogEntries entries = {0};
    Values cells = {0};
    TRY(statement->context->rank != 0 || catalog_list(database, arena, name, &entries));
    VECTOR_EACH(each, &entries) {
        const CatalogEntry *entry = *each;
        Value row[] = {value_of_string(entry->name), value_of_string(database->name),
                       value_of_string(catalog_status(database, arena, entry)), NULL_VALUE,
                       value_of_string(entry->config)};
        TRY(describe_holders(arena, entry, &row[3]));
        TRY(statement_add_row(statement, &cells, row, LENGTH(row)));
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool drop_projection(Statement *statement) {
    const char *name;
    TRY(read_name(statement, 1, &name));
    ASSUME(name);
    cache_forget(&statement->session->instance->projections, name);
    return catalog_drop(statement->session->instance->database, statement->arena, name);
}

const StatementKind PROJECTION_STATEMENTS[] = {
    {"create", "project", "project", check_creation, create_projection,
     .estimate = estimate_creation},
    {"create", "projection", "project", check_creation, create_projection,
     .estimate = estimate_creation},
    {"show", "project", NULL, check_show, show_projections},
    {"show", "projection", NULL, check_show, show_projections},
    {"drop", "project", NULL, check_drop, drop_projection},
    {"drop", "projection", NULL, check_drop, drop_projection},
    {NULL},
};
