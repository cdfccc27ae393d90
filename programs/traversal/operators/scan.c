#include "programs/traversal/operators/scan.h"

#include "base/progress.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/order_key.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/writes/search.h"

typedef struct ScanSettings {
    ElementScan scan;
    bool keyed;
} ScanSettings;

typedef struct FoundElement {
    Value element;
    uint64_t place; /* The index of its id among the step's ids. */
} FoundElement;

typedef VECTOR(FoundElement) FoundElements;

typedef struct CrossProduct {
    const OperatorState *run;
    const Batch *inputs;
    const FoundElements *matches; /* NULL for all elements. */
    uint64_t elements;
    bool shows_progress;
} CrossProduct;

static void list_elements(const CrossProduct *product, uint64_t first, size_t count,
                          Value *objects) {
    const Graph *graph = product->run->graph;
    const Projection *projection = graph->projection;
    int rank = product->run->context->rank;
    if (product->matches) {
        for (size_t i = 0; i < count; i++) {
            objects[i] = product->matches->items[first + i].element;
        }
    } else if (((const ScanSettings *)product->run->settings)->scan.kind == KIND_VERTEX) {
        for (size_t i = 0; i < count; i++) {
            objects[i] = graph_vertex(handle_of(rank, (VertexIndex)(first + i)));
        }
    } else {
        const EdgeIndex *starts = projection->sides[SIDE_OUT].starts;
        EdgeIndex stored = projection_edges(projection, SIDE_OUT);
        VertexIndex source = handle_index(graph_element(graph, KIND_EDGE, first).word);
        EdgeIndex edge = first;
        for (; edge < SMALLER(first + count, stored); edge++) {
            while (starts[source + 1] == edge) {
                source++;
            }
            *objects++ =
                graph_edge(handle_of(rank, source), (uint32_t)(edge - starts[source]), false);
        }
        for (; edge < first + count; edge++) {
            *objects++ = graph_element(graph, KIND_EDGE, edge);
        }
    }
}

static bool key_pairs(const CrossProduct *product, Batch *batch, uint64_t first) {
    const Batch before = *batch;
    Value *keys;
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0; row < batch->count; row++) {
        keys[row] = batch_get(&before, LANE_ORDER, row);
        TRY(order_key_extend(batch->arena, &keys[row],
                             product->matches->items[(first + row) % product->elements].place));
    }
    return true;
}

static bool make_pairs(const void *source, size_t piece, Arena *parent, Batch **output) {
    const CrossProduct *product = source;
    const OperatorState *run = product->run;
    uint64_t first = piece * run->context->chunk_sizes.batch_rows;
    size_t count = SMALLER(run->context->chunk_sizes.batch_rows,
                           product->inputs->count * product->elements - first);
    Batch *batch;
    uint32_t *rows;
    Value *objects;
    if (product->shows_progress && piece >= (size_t)run->context->threads) {
        progress_add(run->context, 1); /* A thread comes for more when it has finished a piece. */
    }
    TRY(*output = batch = batch_slice(parent, product->inputs, 0, product->inputs->count));
    TRY(ALLOCATE(batch->arena, rows, count) && ALLOCATE(batch->arena, objects, count));
    for (size_t done = 0; done < count;) {
        uint32_t input = (uint32_t)((first + done) / product->elements);
        uint64_t element = (first + done) % product->elements;
        size_t taken = SMALLER(count - done, product->elements - element);
        list_elements(product, element, taken, objects + done);
        for (size_t end = done + taken; done < end; done++) {
            rows[done] = input;
        }
    }
    TRY(batch_select(batch, rows, count));
    batch->lanes[LANE_OBJECT] = objects;
    batch->filled |= LANE(LANE_OBJECT);
    return !((const ScanSettings *)run->settings)->keyed || !(run->op->live & LANE(LANE_ORDER)) ||
           key_pairs(product, batch, first);
}

static bool find_element(const OperatorState *run, ElementKind kind, Value id, Values *found) {
    if (run->graph->overlay) {
        return search_by_id(run->graph, kind, id, run->arena, found);
    }
    VertexIndex vertex = projection_find(run->graph->projection, id);
    return vertex == NOT_FOUND ||
           VECTOR_PUSH(run->arena, found, graph_element(run->graph, KIND_VERTEX, vertex));
}

static bool match_indexed(const OperatorState *run, const ElementScan *scan,
                          FoundElements *matches) {
    Values found = {0};
    for (size_t place = 0; place < scan->ids.count; place++, found.count = 0) {
        TRY(find_element(run, scan->kind, scan->ids.items[place], &found));
        VECTOR_EACH(element, &found) {
            TRY(VECTOR_PUSH(run->arena, matches, (FoundElement){*element, place}));
        }
    }
    return true;
}

/* The key and the value of has(key, value), with or without a label before them. */
static bool read_equality(const Step *test, Value entry[2]) {
    size_t count = test->operands.count;
    TRY(step_is(test, "has") && count >= 2);
    const Operand *sought = &test->operands.items[count - 1];
    const Predicate *predicate = sought->predicate;
    entry[0] = step_value(test, count - 2);
    entry[1] = predicate_is(predicate, "eq") ? predicate->argument : sought->value;
    return value_is_name(entry[0]) && entry[1].type > VALUE_NULL && entry[1].type < VALUE_OPAQUE;
}

const Step *scan_find_equality(const Traversal *traversal, size_t step) {
    while (++step < traversal->steps.count &&
           step_among(traversal->steps.items[step], "has hasLabel hasNot")) {
        if (read_equality(traversal->steps.items[step], (Value[2]){0})) {
            return traversal->steps.items[step];
        }
    }
    return NULL;
}

static bool match_equal(const OperatorState *run, const ElementScan *scan, FoundElements *matches) {
    Value entry[2];
    Values found = {0};
    TRY(read_equality(scan->equality, entry) &&
        search_by_map(run->graph, scan->kind, &(Identity){0}, value_of_items(VALUE_MAP, entry, 2),
                      run->arena, &found));
    VECTOR_EACH(element, &found) {
        TRY(VECTOR_PUSH(run->arena, matches, (FoundElement){*element}));
    }
    return true;
}

/* A projection has no index of edges by id, so this reads them all. */
static bool match_edges(const OperatorState *run, const Values *ids, FoundElements *matches) {
    IdMap sought = {{run->arena}};
    Indexes *places;
    TRY(ALLOCATE_ZEROED(run->arena, places, ids->count));
    for (uint32_t place = 0, ordinal; place < ids->count; place++) {
        TRY(!id_is_valid(ids->items[place]) ||
            (id_map_intern(&sought, ids->items[place], &ordinal) &&
             VECTOR_PUSH(run->arena, &places[ordinal], place)));
    }
    for (EdgeIndex edge = 0; edge < graph_rows(run->graph, KIND_EDGE); edge++) {
        Value id;
        TRY(graph_id_at(run->graph, KIND_EDGE, edge, run->arena, &id));
        uint32_t ordinal = id_map_find(&sought, id);
        for (size_t i = 0; ordinal != NOT_FOUND && i < places[ordinal].count; i++) {
            Value element = graph_element(run->graph, KIND_EDGE, edge);
            TRY(VECTOR_PUSH(run->arena, matches,
                            (FoundElement){element, places[ordinal].items[i]}));
        }
    }
    return true;
}

/* Where nothing reads the elements, their number is enough. */
static bool emit_counted(OperatorState *run, Batch *inputs, uint64_t elements) {
    for (size_t row = 0; row < inputs->count; row++) {
        inputs->bulks[row] = multiply_saturating(inputs->bulks[row], elements);
    }
    inputs->count *= elements > 0;
    return run_emit_rows(run, inputs);
}

static bool begins_statement(const OperatorState *run) {
    return !run->subplan_state->owner && run == run->subplan_state->runs;
}

/* Emits a row for each input and element. The scan that begins a statement reports progress, being
 * the best measure of the whole traversal. */
static bool emit_pairs(OperatorState *run, CrossProduct *product) {
    Context *context = run->context;
    size_t pieces =
        divide_up(product->inputs->count * product->elements, context->chunk_sizes.batch_rows);
    product->shows_progress = begins_statement(run) && !product->matches;
    if (product->shows_progress) {
        ElementKind kind = ((const ScanSettings *)run->settings)->scan.kind;
        progress_begin_with_rate(context, "traversing", pieces,
                                 run->graph->projection->totals[kind],
                                 kind == KIND_VERTEX ? "vertices" : "edges");
    }
    TRY(run_emit_source(run, (BatchSource){pieces, make_pairs, product}));
    if (product->shows_progress) {
        progress_end(context);
    }
    return true;
}

static bool scan_wave(OperatorState *run, const Batches *wave) {
    const ElementScan *scan = &((const ScanSettings *)run->settings)->scan;
    if (scan->by_id && !run->state) {
        TRY(run->state = arena_zeroed(run->arena, 1, sizeof(FoundElements)));
        /* In a traversal that writes, a child may run once for each parent. */
        TRY(scan->kind == KIND_VERTEX || (run->graph->overlay && run->subplan_state->owner)
                ? match_indexed(run, scan, run->state)
                : match_edges(run, &scan->ids, run->state));
    }
    if (scan->equality) {
        TRY((run->state = arena_zeroed(run->arena, 1, sizeof(FoundElements))) &&
            match_equal(run, scan, run->state));
    }
    CrossProduct product = {run, .matches = run->state};
    product.elements =
        product.matches ? product.matches->count : graph_rows(run->graph, scan->kind);
    Arena *scratch;
    Batch *inputs;
    TRY(scratch = arena_child(run->arena));
    /* The traverser that a statement begins with is empty, and need not be sent. */
    TRY(begins_statement(run)
            ? (inputs = batch_open(scratch, NULL, 1)) && batch_set_bulks(inputs, 1)
            : (inputs = wave_gather_all(scratch, wave, run->op->live & ~LANE(LANE_OBJECT))) !=
                  NULL);
    product.inputs = inputs;
    TRY(run->op->live & (LANE(LANE_OBJECT) | LANE(LANE_ORDER))
            ? emit_pairs(run, &product)
            : emit_counted(run, inputs, product.elements));
    arena_close(scratch);
    return true;
}

static bool is_there(const Row *row, bool *passes) {
    *passes = !graph_lacks(row->graph, row->object);
    return true;
}

bool lower_scan(Lowering *lowering, ElementScan scan) {
    static const OperatorKind SCAN = {"scan", OPERATOR_STREAMING | OPERATOR_EXPANDS,
                                      .take = scan_wave};
    static const OperatorKind LOOK_UP = {"look up", OPERATOR_STREAMING, .take = scan_wave};
    PhysicalProperties *stream = &lowering->stream;
    TypeSet types = types_of_kind(scan.kind);
    bool one =
        scan.kind == KIND_VERTEX && scan.by_id && scan.ids.count <= 1; /* Edges may share an id. */
    ScanSettings scanning = {scan, scan.by_id && !one && stream->order != ORDER_NONE};
    Order order = stream->order == ORDER_KEYED || one ? stream->order
                  : scanning.keyed                    ? ORDER_LOOSE
                                                      : ORDER_NONE;
    stream->repeats = stream->order != ORDER_SINGLE;
    TRY(!scanning.keyed || lower_order_begin(lowering));

    lowering_assign(lowering, LANE_OBJECT, types);
    stream->order = order;
    stream->owned = LANE(LANE_OBJECT);
    graph_need_ids(lowering->graph, scan.by_id ? types : 0);
    lowering->graph->has_edges |= scan.kind == KIND_EDGE;
    lowering->graph->named |= scan.kind == KIND_EDGE ? DIRECTION_OUT : DIRECTION_NONE;
    return lowering_add(lowering,
                        (Operator){scan.by_id || scan.equality ? &LOOK_UP : &SCAN,
                                   .writes = LANE(LANE_OBJECT)},
                        &scanning, sizeof scanning) &&
           (!lowering->plan->topology_changed || lower_filter(lowering, is_there, NULL, 0));
}

bool scan_list_ids(Arena *arena, const Step *step, Values *ids) {
    VECTOR_EACH(operand, &step->operands) {
        bool several = operand->value.type == VALUE_LIST || operand->value.type == VALUE_SET;
        for (size_t i = 0; i < (several ? operand->value.length : 1); i++) {
            TRY(VECTOR_PUSH(arena, ids,
                            id_sought(several ? operand->value.items[i] : operand->value)));
        }
    }
    return true;
}
