#include "command/projection_config.h"

#include "base/compare.h"
#include "loader/write_back.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/projection_edges.h"
#include "programs/traversal/projection_filter.h"
#include "programs/traversal/traversal.h"

static const Parameter CONFIG[] = {
    {"nodes", PARAMETER_MAP, NULL, "the properties to load for each vertex schema"},
    {"edges", PARAMETER_MAP, NULL, "likewise for edges, or a traversal that gives them"},
    {"node_filter", PARAMETER_TRAVERSAL, NULL, "a Gremlin filter that vertices must pass"},
    {"edge_filter", PARAMETER_TRAVERSAL, NULL, "likewise for edges"},
    {"parallel_edges", PARAMETER_MAP, NULL, "merges them, and makes properties of theirs"},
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
static const char *const FILTER_KEYS[ELEMENT_KINDS] = {"node_filter", "edge_filter"};
static const char *const MERGE_NAMES[MERGE_FUNCTIONS] = {"count", "sum", "min", "max"};

static bool add_traversed(ProjectionConfig *config, Value name, const Syntax *traversal) {
    const Statement *statement = config->statement;
    TraversedEdges edges = {.traversal = traversal};
    TRY((value_is_name(name) && name.length && !is_wildcard(name)) ||
        statement_fail(statement, traversal, "name one schema for the edges of this traversal"));
    TRY(edges.label = arena_copy(statement->arena, value_text(name)));
    VECTOR_EACH(other, &config->traversed) {
        TRY(strcmp(other->label, edges.label) != 0 ||
            statement_fail(statement, traversal, "\"%s\" is given twice", edges.label));
    }
    return VECTOR_PUSH(statement->arena, &config->traversed, edges);
}

static bool read_selection(ProjectionConfig *config, ElementKind kind) {
    const Statement *statement = config->statement;
    Value given = settings_value(&config->settings, SELECTION_KEYS[kind]);
    Values stored = {0};
    for (size_t i = 0; i < given.length; i += 2) {
        const Syntax *traversal = settings_traversal(given.items[i + 1]);
        if (traversal && kind == KIND_EDGE) {
            TRY(add_traversed(config, given.items[i], traversal));
            continue;
        }
        TRY((given.items[i].type == VALUE_STRING && are_names(given.items[i + 1])) ||
            fail(statement->context, ERROR_INVALID,
                 "`%s` gives each schema a list of properties, as in {\"*\": [\"name\"]}",
                 SELECTION_KEYS[kind]));
        TRY(VECTOR_PUSH(statement->arena, &stored, given.items[i]) &&
            VECTOR_PUSH(statement->arena, &stored, given.items[i + 1]));
    }
    config->selections[kind] = value_of_items(VALUE_MAP, stored.items, stored.count);
    return true;
}

static bool refuse_rule(const ProjectionConfig *config) {
    return fail(config->statement->context, ERROR_INVALID,
                "`parallel_edges` takes count, sum, min and max, as in {count: \"n\", sum: "
                "\"amount\", max: {largest: \"amount\"}}");
}

static bool add_rule(ProjectionConfig *config, MergeFunction function, Value name, Value key) {
    const Statement *statement = config->statement;
    MergeRule rule = {function};
    TRY((value_is_name(name) && value_is_name(key)) || refuse_rule(config));
    TRY((rule.name = arena_copy(statement->arena, value_text(name))) &&
        (function == MERGE_COUNT || (rule.key = arena_copy(statement->arena, value_text(key)))) &&
        write_back_check_name(statement->context, KIND_EDGE, rule.name));
    VECTOR_EACH(other, &config->rules) {
        TRY(strcmp(other->name, rule.name) != 0 ||
            fail(statement->context, ERROR_INVALID,
                 "`parallel_edges` makes \"%s\" twice; give one another name, as in max: "
                 "{largest: \"%s\"}",
                 rule.name, rule.name));
    }
    return VECTOR_PUSH(statement->arena, &config->rules, rule);
}

/* `given` is a key, a list of keys, or a map from new names to keys. */
static bool read_rules(ProjectionConfig *config, MergeFunction function, Value given) {
    bool renames = given.type == VALUE_MAP && function != MERGE_COUNT;
    if (given.type != VALUE_LIST && !renames) {
        return add_rule(config, function, given, given);
    }
    for (size_t i = 0; i < given.length; i += 1 + renames) {
        TRY(add_rule(config, function, given.items[i], given.items[i + renames]));
    }
    return true;
}

static bool read_merging(ProjectionConfig *config) {
    Value given = settings_value(&config->settings, "parallel_edges");
    config->merges = settings_given(&config->settings, "parallel_edges");
    for (size_t i = 0; i < given.length; i += 2) {
        MergeFunction function = MERGE_COUNT;
        while (function < MERGE_FUNCTIONS &&
               !value_same(given.items[i], value_of_string(MERGE_NAMES[function]))) {
            function++;
        }
        TRY(function < MERGE_FUNCTIONS ? read_rules(config, function, given.items[i + 1])
                                       : refuse_rule(config));
    }
    return true;
}

static bool refuse_filter(const Statement *statement, const Syntax *filter) {
    return statement_fail(statement, filter,
                          "expected a traversal that only reads, such as __.has(\"age\", gt(30))");
}

/* Finds the misplaced traversals and filters, whose errors point into `written`, the map's
 * syntax. */
static bool check_traversals(const Statement *statement, const Syntax *written, Value map) {
    for (size_t i = 0; written->kind == SYNTAX_MAP && i < map.length; i += 2) {
        Value key = map.items[i];
        const Syntax *traversal = settings_traversal(map.items[i + 1]);
        bool is_filter = value_same(key, value_of_string(FILTER_KEYS[KIND_VERTEX])) ||
                         value_same(key, value_of_string(FILTER_KEYS[KIND_EDGE]));
        TRY(traversal || !is_filter || map.items[i + 1].type == VALUE_NULL ||
            refuse_filter(statement, &written->items[i + 1]));
        TRY(!traversal || !value_same(key, value_of_string("edges")) ||
            statement_fail(statement, traversal,
                           "name a schema for these edges, as in edges: {related: g.V()…}"));
    }
    return true;
}

bool projection_config_read(const Statement *statement, ProjectionConfig *config) {
    Value map;
    *config = (ProjectionConfig){statement};
    TRY(statement_takes(statement, 2, 2) &&
        settings_value_of_syntax(statement->arena, &statement->links[1].items[1], &map) &&
        check_traversals(statement, &statement->links[1].items[1], map));
    TRY(settings_read(statement->arena, "create().project()", (const Parameter *[]){CONFIG, NULL},
                      map, &config->settings));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        config->filters[kind] =
            settings_traversal(settings_value(&config->settings, FILTER_KEYS[kind]));
        TRY(read_selection(config, kind));
    }
    return read_merging(config);
}

/* Checks a filter by compiling V().not(filter) or E().not(filter), which finds what it rejects. */
static bool check_filter(const Statement *statement, ElementKind kind, const Syntax *filter) {
    Arena *arena = statement->arena;
    Operand test;
    Traversal rejected = {0};
    TRY(operand_parse(arena, filter, &test));
    Query query = {.traversal = test.traversal};
    if (!test.traversal || query_writes(&query)) {
        return refuse_filter(statement, filter);
    }
    query.traversal = &rejected;
    return traversal_add(arena, &rejected,
                         step_new(arena, filter, kind == KIND_VERTEX ? "V" : "E", NULL, 0)) &&
           traversal_add(arena, &rejected, step_new(arena, filter, "not", &test, 1)) &&
           query_check(arena, &query);
}

bool projection_config_check(const ProjectionConfig *config) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(!config->filters[kind] || check_filter(config->statement, kind, config->filters[kind]));
    }
    VECTOR_EACH(edges, &config->traversed) {
        TRY(projection_edges_check(config->statement->arena, edges->traversal));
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

/* The keys of edges that a traversal gives are not known beforehand. */
static bool require_merged_keys(const ProjectionConfig *config, const Manifest *manifest) {
    VECTOR_EACH(rule, &config->rules) {
        TRY(!rule->key || config->traversed.count ||
            schema_require_selected(config->statement->context, manifest, KIND_EDGE, NULL,
                                    rule->key));
    }
    return true;
}

bool projection_config_select(const ProjectionConfig *config, Manifest *manifest) {
    TRY(require_merged_keys(config, manifest));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(require_selected(config->statement, manifest, kind, config->selections[kind]));
        restrict_to(manifest, kind, config->selections[kind]);
    }
    VECTOR_EACH(edges, &config->traversed) {
        if (schema_label(manifest->elements[KIND_EDGE], edges->label)) {
            schema_remove_label(manifest->elements[KIND_EDGE], edges->label);
        }
    }
    return true;
}

static bool derive_edges(const ProjectionConfig *config, Commit *commit) {
    ProjectionCache *cache = &config->statement->session->instance->projections;
    const Syntax *filter = config->filters[KIND_EDGE];
    DerivedEdges edges = {commit, config->merges, config->rules};
    TRY(derived_edges_open(&edges));
    TRY(!config->merges || (filter ? projection_edges_add_filtered(&edges, cache, filter)
                                   : derived_edges_add_stored(&edges)));
    VECTOR_EACH(each, &config->traversed) {
        TRY(projection_edges_add(&edges, cache, each->label, each->traversal,
                                 config->filters[KIND_VERTEX]));
    }
    return derived_edges_finish(&edges);
}

/* What the filters reject is deleted, and derived edges are added, in a version of the projection's
 * own. So whatever reads that version later, on any number of ranks, needs to know nothing of them.
 */
bool projection_config_lease(const ProjectionConfig *config, Manifest **manifest) {
    Instance *instance = config->statement->session->instance;
    Arena *arena = config->statement->arena;
    bool derives = config->merges || config->traversed.count;
    if (!config->filters[KIND_VERTEX] && !config->filters[KIND_EDGE] && !derives) {
        return (*manifest = database_lease(instance->database, arena, NULL)) &&
               projection_config_select(config, *manifest);
    }
    Commit *commit;
    TRY((commit = commit_begin(instance->database, arena)) &&
        projection_config_select(config, commit->next));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(!config->filters[kind] || (kind == KIND_EDGE && config->merges) ||
            projection_filter_apply(commit, &instance->projections, kind, config->filters[kind]));
    }
    return (!derives || derive_edges(config, commit)) &&
           (*manifest = commit_set_aside(commit, arena));
}
