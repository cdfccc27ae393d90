#include "programs/traversal/projection_edges.h"

#include "base/threads.h"
#include "compute/remote.h"
#include "loader/write_back.h"
#include "programs/traversal/groovy/evaluate.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/parse.h"

typedef struct EdgeSink {
    DerivedEdges *edges;
    const Syntax *syntax;
    const char *label; /* NULL if the results are edges that keep their own. */
    bool is_child;     /* Each result is a map of the start and of what the user's child gave. */
    Operands wanted;   /* Without a label: the keys to read. */
    GraphKeys *keys;   /* The keys to read from results that are edges. */
} EdgeSink;

/* The edges of one batch, by label. Their ends are handles at first, and then uuids. */
typedef struct BatchEdges {
    Arena *arena;
    Dictionary labels;
    VECTOR(Rows *) rows;
    Dictionary keys; /* The keys of the maps, each ending with a zero byte. */
} BatchEdges;

typedef struct EdgeConversion {
    const OperatorState *run;
    const EdgeSink *sink;
    const Batches *wave;
    BatchEdges *edges; /* By batch. */
} EdgeConversion;

static bool refuse(const EdgeConversion *conversion, const char *what, Value found) {
    return syntax_fail(conversion->run->context, conversion->sink->syntax, ERROR_INVALID,
                       "%s, but one is of type %s", what, value_type_name(found.type));
}

static bool put_word(Rows *rows, Facet facet, uint64_t word) {
    Column *column = rows_column(rows, facet, "");
    return column && column_put(column, rows->count, value_of_long((int64_t)word));
}

static bool put_end(const EdgeConversion *conversion, Rows *rows, Facet facet, Value end) {
    return (end.type == VALUE_VERTEX ||
            refuse(conversion, "the ends of an edge, _from and _to, must be vertices", end)) &&
           put_word(rows, facet, value_reference(end).word);
}

static bool is_storable(Value value) {
    for (size_t i = 0; value_has_items(value) && i < value.length; i++) {
        TRY(is_storable(value.items[i]));
    }
    return TYPES_STORED >> value.type & 1 && value.type != VALUE_TOKEN;
}

static bool put_property(Rows *rows, const char *key, Value value) {
    Column *column;
    return value.type <= VALUE_NULL || ((column = rows_column(rows, FACET_VALUES, key)) &&
                                        column_put(column, rows->count, value));
}

/* Sets the ends that the map names, and adds its other entries as properties. */
static bool read_map(const EdgeConversion *conversion, BatchEdges *edges, Rows *rows, Value map,
                     Value *ends) {
    for (size_t i = 0; i < map.length; i += 2) {
        Value value = map.items[i + 1];
        TRY(value_is_name(map.items[i]) ||
            refuse(conversion, "the keys of an edge's map must be strings", map.items[i]));
        Text key = value_text(map.items[i]);
        if (text_is(key, "_from") || text_is(key, "_to")) {
            ends[text_is(key, "_to")] = value;
            continue;
        }
        TRY(is_storable(value) ||
            refuse(conversion,
                   "the ends of an edge are _from and _to, and its other entries must "
                   "be plain values",
                   value));
        uint32_t known = edges->keys.table.count;
        uint32_t ordinal;
        TRY(dictionary_intern(&edges->keys, key, &ordinal));
        const char *name = edges->keys.keys.items[ordinal].data;
        TRY((ordinal < known || write_back_check_name(conversion->run->context, KIND_EDGE, name)) &&
            put_property(rows, name, value));
    }
    return true;
}

static bool read_edge(const EdgeConversion *conversion, Rows *rows, Value edge, Value *ends) {
    const Graph *graph = conversion->run->graph;
    ends[0] = graph_tail(edge);
    ends[1] = graph_head(graph, edge);
    VECTOR_EACH(key, conversion->sink->keys) {
        Value value;
        TRY(graph_read(graph, edge, *key, FACET_VALUES, rows->arena, &value) &&
            put_property(rows, (*key)->name.text, value));
    }
    return true;
}

static bool read_result(const EdgeConversion *conversion, BatchEdges *edges, Rows *rows,
                        Value result, Value *ends) {
    if (conversion->sink->is_child) {
        ends[0] = result.items[1];
        result = result.items[3];
        if (result.type == VALUE_VERTEX) {
            ends[1] = result;
            return true;
        }
        return result.type == VALUE_MAP
                   ? read_map(conversion, edges, rows, result, ends)
                   : refuse(conversion,
                            "the results of this traversal must be vertices, or maps "
                            "of _to and properties",
                            result);
    }
    if (result.type == VALUE_PATH && result.length) {
        ends[0] = result.items[0];
        ends[1] = result.items[result.length - 2];
        return true;
    }
    return result.type == VALUE_EDGE  ? read_edge(conversion, rows, result, ends)
           : result.type == VALUE_MAP ? read_map(conversion, edges, rows, result, ends)
                                      : refuse(conversion,
                                               "the results of this traversal must be "
                                               "edges, paths, or maps of _from, _to and properties",
                                               result);
}

static bool rows_of_label(BatchEdges *edges, Text label, Rows **rows) {
    uint32_t ordinal;
    TRY(dictionary_intern(&edges->labels, label, &ordinal));
    if (ordinal >= edges->rows.count) {
        TRY(ALLOCATE(edges->arena, *rows, 1));
        **rows = rows_empty(edges->arena);
        return VECTOR_PUSH(edges->arena, &edges->rows, *rows);
    }
    *rows = edges->rows.items[ordinal];
    return true;
}

static bool read_batch(void *job, size_t index, int thread) {
    (void)thread;
    const EdgeConversion *conversion = job;
    const Batch *batch = conversion->wave->items[index];
    const char *label = conversion->sink->label;
    BatchEdges *edges = &conversion->edges[index];
    Rows *rows = NULL;
    for (size_t row = 0; row < batch->count; row++) {
        Value result = batch_get(batch, LANE_OBJECT, row);
        Value ends[] = {ABSENT_VALUE, ABSENT_VALUE};
        TRY((label && rows) ||
            rows_of_label(edges,
                          label ? text_of(label)
                                : value_text(graph_label(conversion->run->graph, result)),
                          &rows));
        TRY(read_result(conversion, edges, rows, result, ends) &&
            put_end(conversion, rows, FACET_SOURCE, ends[0]) &&
            put_end(conversion, rows, FACET_TARGET, ends[1]));
        TRY(batch->bulks[row] == 1 || (bulk_check(conversion->run->context, batch->bulks[row]) &&
                                       put_word(rows, FACET_BULK, batch->bulks[row])));
        rows->count++;
    }
    return true;
}

/* Collective. Turns the handles of all ends into uuids. */
static bool name_ends(const EdgeConversion *conversion, Arena *arena) {
    Engine engine = engine_of(arena, conversion->run->graph->projection);
    const Uuid *uuids = engine.projection->uuids;
    VECTOR(uint64_t *) waiting = {0};
    Words remote = {0};
    for (size_t batch = 0; batch < conversion->wave->count; batch++) {
        VECTOR_EACH(rows, &conversion->edges[batch].rows) {
            for (Facet facet = FACET_SOURCE; facet <= FACET_TARGET; facet++) {
                uint64_t *ends = rows_words(*rows, facet);
                for (uint64_t *end = ends; end < ends + (*rows)->count; end++) {
                    if (handle_rank(*end) == engine.context->rank) {
                        *end = uuids[handle_index(*end)];
                    } else {
                        TRY(VECTOR_PUSH(arena, &waiting, end) && VECTOR_PUSH(arena, &remote, *end));
                    }
                }
            }
        }
    }
    TRY(remote_read(&engine, (const int64_t *)uuids, (Handles){remote.items, remote.count},
                    (int64_t *)remote.items));
    for (size_t i = 0; i < remote.count; i++) {
        *waiting.items[i] = remote.items[i];
    }
    return true;
}

static bool send_batch(void *job, size_t index, int thread) {
    (void)thread;
    const EdgeConversion *conversion = job;
    const BatchEdges *edges = &conversion->edges[index];
    for (size_t i = 0; i < edges->rows.count; i++) {
        TRY(derived_edges_add(conversion->sink->edges, edges->labels.keys.items[i].data,
                              edges->rows.items[i]));
    }
    return true;
}

static bool take_results(OperatorState *run, const Batches *wave) {
    EdgeConversion conversion = {run, run->settings, wave};
    Arena *scratch;
    TRY((scratch = arena_child(run->arena)) && ALLOCATE(scratch, conversion.edges, wave->count));
    for (size_t i = 0; i < wave->count; i++) {
        Arena *arena;
        TRY(arena = arena_unshared(scratch));
        conversion.edges[i] = (BatchEdges){arena, {{arena}}, .keys = {{arena}}};
    }
    TRY(threads_run(run->context, wave->count, read_batch, &conversion) &&
        name_ends(&conversion, scratch) &&
        threads_run(run->context, wave->count, send_batch, &conversion));
    arena_close(scratch);
    return shuffle_deliver(conversion.sink->edges->shuffle);
}

static bool lower_sink(Lowering *lowering, void *closure) {
    static const OperatorKind ADD_EDGES = {"add edges", .take = take_results};
    EdgeSink *sink = closure;
    TRY(ALLOCATE_ZEROED(lowering->arena, sink->keys, 1));
    if (lowering_types(lowering) & TYPE_BIT(EDGE)) {
        TRY((!sink->label && !sink->wanted.count) ||
            graph_need_keys(lowering->graph, TYPE_BIT(EDGE), sink->wanted.items, sink->wanted.count,
                            false, sink->keys));
        TRY(lower_to_owner(lowering, LANE_OBJECT));
    }
    return lowering_add(lowering,
                        (Operator){&ADD_EDGES, .reads = LANE(LANE_OBJECT), .effects = true}, sink,
                        sizeof *sink);
}

static bool add_child(Arena *arena, Traversal *traversal, const char *name, const Syntax *child) {
    Operand operand;
    TRY(operand_parse(arena, child, &operand));
    TRY((operand.traversal && !traversal_has(operand.traversal, STEP_WRITES)) ||
        syntax_fail(arena_context(arena), child, ERROR_INVALID,
                    "expected a traversal that only reads"));
    return traversal_add_new(arena, traversal, child, name, &operand, 1);
}

/* V() or E(), then hasLabel(labels…), and filter(…) unless that is NULL. */
static bool add_scan(Arena *arena, Traversal *traversal, const Syntax *syntax, const char *scan,
                     const Names *labels, const Syntax *filter) {
    Operands operands = {0};
    VECTOR_EACH(label, labels) {
        TRY(VECTOR_PUSH(arena, &operands, (Operand){value_of_string(*label)}));
    }
    return traversal_add_new(arena, traversal, syntax, scan, NULL, 0) &&
           (!operands.count || traversal_add_new(arena, traversal, syntax, "hasLabel",
                                                 operands.items, operands.count)) &&
           (!filter || add_child(arena, traversal, "filter", filter));
}

/* ….as("_from").flatMap(child).as("_id").select("_from", "_id"). The second label must not be a key
 * of an edge's map, since select() prefers a key to a label. */
static bool query_of_child(Arena *arena, const Syntax *child, const Names *labels,
                           const Syntax *filter, Query *query) {
    Operand ends[] = {{value_of_string("_from")}, {value_of_string("_id")}};
    *query = (Query){0};
    return ALLOCATE_ZEROED(arena, query->traversal, 1) &&
           add_scan(arena, query->traversal, child, "V", labels, filter) &&
           traversal_add_new(arena, query->traversal, child, "as", &ends[0], 1) &&
           add_child(arena, query->traversal, "flatMap", child) &&
           traversal_add_new(arena, query->traversal, child, "as", &ends[1], 1) &&
           traversal_add_new(arena, query->traversal, child, "select", ends, LENGTH(ends));
}

static bool is_child(const Syntax *traversal) {
    return !syntax_is(traversal->items, SYNTAX_WORD, "g");
}

bool projection_edges_check(Arena *arena, const Syntax *traversal) {
    Query query;
    return is_child(traversal) ? query_of_child(arena, traversal, &(Names){0}, NULL, &query) &&
                                     query_check(arena, &query)
                               : evaluate_argument(arena, NULL, traversal, &(Query){0});
}

static bool drain(Arena *scratch, const Query *query, ProjectionCache *projections,
                  EdgeSink *sink) {
    TRY(query_drain(scratch, query, projections, lower_sink, sink));
    arena_close(scratch);
    cache_unpin(projections);
    return true;
}

bool projection_edges_add(DerivedEdges *edges, ProjectionCache *projections, const char *label,
                          const Syntax *traversal, const Syntax *node_filter) {
    const Elements *vertices = edges->commit->next->elements[KIND_VERTEX];
    EdgeSink sink = {edges, traversal, label, is_child(traversal)};
    Arena *scratch;
    Names labels = {0};
    Query query;
    TRY(derived_edges_add_label(edges, label));
    if (vertices->n_labels == 0) {
        return true;
    }
    TRY(scratch = arena_child(edges->commit->arena));
    for (size_t i = 0; i < vertices->n_labels; i++) {
        TRY(VECTOR_PUSH(scratch, &labels, vertices->labels[i]->name));
    }
    TRY(sink.is_child ? query_of_child(scratch, traversal, &labels, node_filter, &query)
                      : evaluate_argument(scratch, projections, traversal, &query));
    return drain(scratch, &query, projections, &sink);
}

bool projection_edges_add_filtered(DerivedEdges *edges, ProjectionCache *projections,
                                   const Syntax *filter) {
    if (edges->stored_labels.count == 0) {
        return true;
    }
    EdgeSink sink = {edges, filter};
    Arena *scratch;
    Wanted wanted;
    Traversal passing = {0};
    TRY((scratch = arena_child(edges->commit->arena)) && derived_edges_want(edges, &wanted));
    VECTOR_EACH(key, &wanted.keys.keys) {
        TRY(VECTOR_PUSH(scratch, &sink.wanted, (Operand){value_of_text(VALUE_STRING, *key)}));
    }
    return add_scan(scratch, &passing, filter, "E", &edges->stored_labels, filter) &&
           drain(scratch, &(Query){.traversal = &passing}, projections, &sink);
}
