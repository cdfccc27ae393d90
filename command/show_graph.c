/* show().graph(): the graph's labels, properties and degrees. */
#include "command/statement.h"
#include "compute/statistics.h"

#include <math.h>

/* The one table of show().graph(), whose sections share their columns. */
typedef struct Overview {
    const Statement *statement;
    Arena *arena;
    const Snapshot *snapshot;
    Values cells;
} Overview;

static const char *const COLUMNS[] = {"section", "name", "detail", "count", "percent"};

static bool add_line(Overview *overview, const char *section, const char *name, const char *detail,
                     uint64_t count, uint64_t whole) {
    TRY(name && detail);
    /* Rounding never gives 0 or 100, so that a few dirty records stay visible. */
    double percent = whole ? round(10000 * (double)count / (double)whole) / 100 : 0;
    percent = count > 0 && count < whole ? fmin(fmax(percent, 0.01), 99.99) : percent;
    Value row[] = {value_of_string(section), value_of_string(name), statement_text(detail),
                   value_of_long((int64_t)count), whole ? value_of_double(percent) : ABSENT_VALUE};
    return statement_add_row(overview->statement, &overview->cells, row, LENGTH(row));
}

static bool list_labels(Overview *overview, ElementKind kind) {
    const Elements *elements = overview->snapshot->manifest->elements[kind];
    uint64_t total = snapshot_count(overview->snapshot, kind);
    const char *section = kind == KIND_VERTEX ? "nodes" : "edges";
    TRY(add_line(overview, section, "*", "", total, total));
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *label = elements->labels[i];
        TRY(!label->count ||
            add_line(overview, section, label->name, label->undirected ? "undirected" : "",
                     (uint64_t)label->count, total));
    }
    return true;
}

static bool list_ends(Overview *overview, const Projection *projection) {
    Label *const *labels = overview->snapshot->manifest->elements[KIND_EDGE]->labels;
    EdgeStatisticsList statistics;
    TRY(statistics_of_edges(overview->arena, projection, &statistics));
    VECTOR_EACH(each, &statistics) {
        const char *ends = arena_format(overview->arena, "%s %s %s",
                                        projection_label(projection, KIND_VERTEX, each->from),
                                        labels[each->label]->undirected ? "--" : "->",
                                        projection_label(projection, KIND_VERTEX, each->to));
        TRY(add_line(overview, "ends", labels[each->label]->name, ends, each->count,
                     (uint64_t)labels[each->label]->count));
    }
    return true;
}

/* A key that is not uniform gets a further line for each of its types. */
static bool list_key(Overview *overview, ElementKind kind, const Label *label, const Key *key,
                     const KeyStatistics *statistics) {
    const char *name = arena_format(overview->arena, "%s.%s", label->name, key->name);
    uint32_t types = 0;
    for (ValueType type = VALUE_BOOL; type < VALUE_TYPES; type++) {
        types |= (uint32_t)(statistics->by_type[type] > 0) << type;
    }
    TRY(add_line(overview, kind == KIND_VERTEX ? "node property" : "edge property", name,
                 schema_describe_types(overview->arena, types), statistics->filled,
                 (uint64_t)label->count));
    for (ValueType type = VALUE_BOOL; __builtin_popcount(types) > 1 && type < VALUE_TYPES; type++) {
        TRY(!statistics->by_type[type] ||
            add_line(overview, "mixed", name,
                     type == VALUE_MULTI ? "several values" : value_type_name(type),
                     statistics->by_type[type], statistics->filled));
    }
    return true;
}

static bool list_keys(Overview *overview, ElementKind kind) {
    const Elements *elements = overview->snapshot->manifest->elements[kind];
    const KeyStatistics *statistics;
    TRY(statistics = statistics_of_keys(overview->arena, overview->snapshot, kind));
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *label = elements->labels[i];
        for (size_t k = 0; k < label->n_keys; k++, statistics++) {
            TRY(!label->count || list_key(overview, kind, label, label->keys[k], statistics));
        }
    }
    return true;
}

static bool list_degrees(Overview *overview, const Projection *projection, Direction direction) {
    static const char *const NAMES[] = {
        [DIRECTION_OUT] = "out", [DIRECTION_IN] = "in", [DIRECTION_BOTH] = "both"};
    DegreeStatistics statistics;
    TRY(statistics_of_degrees(projection, direction, &statistics));
    for (int width = 0; width < DEGREE_CLASSES; width++) {
        if (statistics.vertices[width]) {
            uint64_t least = width ? UINT64_C(1) << (width - 1) : 0;
            uint64_t most = width ? SMALLER(2 * least - 1, statistics.largest) : 0;
            const char *range =
                arena_format(overview->arena, least == most ? "%lu" : "%lu to %lu", least, most);
            TRY(add_line(overview, "degree", NAMES[direction], range, statistics.vertices[width],
                         projection->totals[KIND_VERTEX]));
        }
    }
    return true;
}

static bool show_graph(Statement *statement) {
    ProjectionCache *cache = &statement->session->instance->projections;
    Overview overview = {statement, statement->arena};
    Projection *projection;
    TRY(statement_takes(statement, 0, 0) && (overview.snapshot = cache_snapshot(cache)));
    TRY((projection = cache_private(cache, true)) &&
        projection_require(projection, DIRECTION_BOTH));

    Value strict[] = {value_of_string("setting"), value_of_string("strict"),
                      value_of_string("true"), ABSENT_VALUE, ABSENT_VALUE};
    TRY(!overview.snapshot->manifest->strict ||
        statement_add_row(statement, &overview.cells, strict, LENGTH(strict)));
    TRY(list_labels(&overview, KIND_VERTEX) && list_labels(&overview, KIND_EDGE));
    TRY(list_ends(&overview, projection));
    TRY(list_keys(&overview, KIND_VERTEX) && list_keys(&overview, KIND_EDGE));
    for (Direction direction = DIRECTION_OUT; direction <= DIRECTION_BOTH; direction++) {
        TRY(list_degrees(&overview, projection, direction));
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &overview.cells);
}

const StatementKind SHOW_GRAPH_STATEMENTS[] = {
    {"show", "graph", NULL, statement_check_bare, show_graph},
    {NULL},
};
