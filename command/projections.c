/* create().project, show().project and drop().project. */
#include "base/lexer.h"
#include "base/protobuf.h"
#include "command/projection_config.h"
#include "programs/traversal/groovy/chain.h"

static bool format_config(Buffer *text, const Syntax *node, bool is_key) {
    bool is_map = node->kind == SYNTAX_MAP;
    if (node->kind == SYNTAX_LITERAL && node->value.type == VALUE_STRING) {
        const char *string;
        TRY(string = arena_copy(text->arena, value_text(node->value)));
        return buffer_format(text, is_key && lexer_is_name(string) ? "%s" : "\"%s\"", string);
    }
    if (!is_map && node->kind != SYNTAX_LIST) {
        return chain_describe(text, node);
    }
    TRY(buffer_add_string(text, is_map ? "{" : "["));
    for (size_t i = 0; i < node->count; i++) {
        TRY((i == 0 || buffer_add_string(text, is_map && i % 2 ? ": " : ", ")) &&
            format_config(text, &node->items[i], is_map && i % 2 == 0));
    }
    return buffer_add_string(text, is_map ? "}" : "]");
}

/* The configuration is kept as it was written, or is spelled out if it came from a variable. */
static bool describe(const Statement *statement, const Settings *config, CatalogEntry *entry) {
    const Syntax *call = &statement->links[1];
    Text written = text_from(call->items[1].passage->text, call->items[1].offset);
    if (written.length && !strchr("{[", written.data[0])) {
        Buffer spelled = {statement->arena};
        TRY(format_config(&spelled, &call->items[1], false));
        written = buffer_text(&spelled);
    }
    while (written.length && !strchr("}]", written.data[written.length - 1])) {
        written.length--;
    }
    entry->direction = settings_direction(config);
    entry->load_id = settings_integer(config, "load_id");
    return statement_name(statement, &call->items[0], (const char **)&entry->name) &&
           (entry->config = arena_copy(statement->arena, written));
}

static bool check_creation(Statement *statement) {
    ProjectionConfig config;
    return projection_config_read(statement, &config) &&
           describe(statement, &config.settings, &(CatalogEntry){0}) &&
           projection_config_check(&config);
}

static bool create_projection(Statement *statement) {
    Session *session = statement->session;
    Arena *arena = statement->arena;
    ProjectionConfig config;
    CatalogEntry *entry;
    TRY(projection_config_read(statement, &config));
    TRY((entry = message_new(arena, &catalog__entry__descriptor)) &&
        describe(statement, &config.settings, entry));

    meter_enter(statement->context, PHASE_PROJECT);
    Manifest *manifest;
    TRY(projection_config_lease(&config, &manifest));

    Projection *projection;
    cache_unpin(&session->instance->projections);
    TRY(projection = catalog_create(session->instance->database, arena, manifest, entry,
                                    settings_integer(&config.settings, "replace")));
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
    ProjectionConfig config;
    Manifest *manifest;
    Snapshot *snapshot;
    TRY(projection_config_read(statement, &config));
    if (config.merges) {
        notify(statement->context, "the estimate takes no edges to be parallel");
    }
    if (config.traversed.count) {
        warn(statement->context, "the estimate leaves out the edges that traversals give, which "
                                 "cannot be foreseen");
    }
    if (config.filters[KIND_VERTEX] || config.filters[KIND_EDGE]) {
        notify(statement->context, "the estimate takes every element to pass the filters");
    }
    return (manifest = database_lease(database, statement->arena, NULL)) &&
           projection_config_select(&config, manifest) &&
           (snapshot = snapshot_of(database, statement->arena, manifest)) &&
           estimate_begin(estimate, snapshot, true) &&
           estimate_named(estimate, settings_direction(&config.settings), false);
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
