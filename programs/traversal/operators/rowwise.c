#include "programs/traversal/operators/rowwise.h"

#include "base/cancellation.h"
#include "programs/traversal/order_key.h"
#include "programs/traversal/predicate.h"

typedef struct Rowwise {
    RowMap *map;
    RowTest *test;
    RowExpand *expand;
    const void *settings;
    Lane from;
    Lane to;
    bool drops; /* A row without a result is dropped. If false, it gets an absent `to`. */
    bool keyed;
    const GraphKey *key; /* In place of a function; see lower_read. */
} Rowwise;

bool row_refuse(const Row *row, const char *expected) {
    const char *found = value_type_name(row->object.type);
    return row_fail(row, "%s() needs %s, but got %s%s", row->step->syntax->name, expected,
                    row->object.type == VALUE_NULL ? ""
                    : strchr("aeio", *found)       ? "an "
                                                   : "a ",
                    found);
}

static Row row_of(const OperatorState *run, const Batch *batch, int thread) {
    const Rowwise *rowwise = run->settings;
    return (Row){.batch = batch,
                 .arena = batch->arena,
                 .settings = rowwise->settings,
                 .step = run->op->step,
                 .graph = run->graph,
                 .run = run,
                 .thread = thread};
}

static bool keep_where(Batch *batch, const Value *values, bool present, LaneSet live) {
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[count] = row;
        count += (values[row].type != VALUE_ABSENT) == present;
    }
    batch->filled &= live;
    return count == batch->count || batch_select(batch, rows, count);
}

static bool map_rows(OperatorState *run, Batch *batch, int thread) {
    const Rowwise rowwise = *(const Rowwise *)run->settings;
    Row row = row_of(run, batch, thread);
    Value *results;
    bool gaps = false;
    TRY(ALLOCATE(batch->arena, results, batch->count));
    for (size_t index = 0; index < batch->count; index++) {
        row.index = index;
        row.object = batch_get(batch, rowwise.from, index);
        results[index] = ABSENT_VALUE;
        TRY(cancellation_poll_row(run->context, row.index, row.object));
        TRY(row.object.type == VALUE_ABSENT || rowwise.map(&row, &results[index]));
        gaps |= results[index].type == VALUE_ABSENT;
    }
    batch->lanes[rowwise.to] = results;
    batch->filled |= LANE(rowwise.to);
    return !gaps || !rowwise.drops || keep_where(batch, results, true, run->op->live);
}

/* Keeps only the listed rows. In an inlined child the others stay, and lose their objects. */
static bool narrow(const OperatorState *run, Batch *batch, const uint32_t *rows, size_t count) {
    const Rowwise *rowwise = run->settings;
    if (count == batch->count) {
        return true;
    }
    if (rowwise->drops) {
        batch->filled &= run->op->live;
        return batch_select(batch, rows, count);
    }
    Value *objects;
    TRY(ALLOCATE_ZEROED(batch->arena, objects, batch->count));
    for (size_t i = 0; i < count; i++) {
        objects[rows[i]] = batch_get(batch, rowwise->from, rows[i]);
    }
    batch->lanes[rowwise->to] = objects;
    batch->filled |= LANE(rowwise->to);
    return true;
}

static bool filter_rows(OperatorState *run, Batch *batch, int thread) {
    const Rowwise rowwise = *(const Rowwise *)run->settings;
    Row row = row_of(run, batch, thread);
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t index = 0; index < batch->count; index++) {
        bool passes = false;
        row.index = index;
        row.object = batch_get(batch, rowwise.from, index);
        TRY(cancellation_poll_row(run->context, row.index, row.object));
        TRY(row.object.type == VALUE_ABSENT || rowwise.test(&row, &passes));
        rows[count] = index;
        count += passes;
    }
    return narrow(run, batch, rows, count);
}

static bool read_rows(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Rowwise *rowwise = run->settings;
    Value *values;
    bool gaps;
    TRY(values = graph_read_lane(run->graph, batch, rowwise->from, rowwise->key, &gaps));
    batch->lanes[rowwise->to] = values;
    batch->filled |= LANE(rowwise->to);
    return !gaps || !rowwise->drops || keep_where(batch, values, true, run->op->live);
}

static bool filter_by_value(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Rowwise *rowwise = run->settings;
    const Predicate predicate = *(const Predicate *)rowwise->settings;
    const Value *values;
    uint32_t *rows;
    size_t count = 0;
    TRY((values = graph_read_lane(run->graph, batch, rowwise->from, rowwise->key, &(bool){0})) &&
        ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0, end = (uint32_t)batch->count; row < end; row++) {
        bool passes = false;
        TRY(predicate.is_integer_range || cancellation_poll_row(run->context, row, values[row]));
        TRY(values[row].type == VALUE_ABSENT ||
            predicate_test(&predicate, batch->arena, values[row], &passes));
        rows[count] = row;
        count += passes;
    }
    return narrow(run, batch, rows, count);
}

bool expand_output_begin(const OperatorState *run, Batch *input, uint64_t expected,
                         ExpandOutput *expanded) {
    *expanded = (ExpandOutput){.room = SMALLER(expected, run->context->chunk_sizes.batch_rows)};
    TRY(expanded->batch = batch_share(run->arena, input, run->op->live & ~LANE(LANE_OBJECT)));
    return ALLOCATE(expanded->batch->arena, expanded->objects, expanded->room) &&
           ALLOCATE(expanded->batch->arena, expanded->parents, expanded->room);
}

bool expand_output_end(const OperatorState *run, ExpandOutput *expanded, Batch **output) {
    Batch *batch = *output = expanded->batch;
    TRY(batch_select(batch, expanded->parents, expanded->count));
    batch->lanes[LANE_OBJECT] = expanded->objects;
    batch->filled |= run->op->live & LANE(LANE_OBJECT);
    return true;
}

/* Extends each row's order key by its ordinal among its parent's results. `first` is that of the
 * first row. */
static bool key_expanded(Batch *batch, const uint32_t *parents, uint64_t first) {
    const Value *inherited = batch->filled & LANE(LANE_ORDER) ? batch->lanes[LANE_ORDER] : NULL;
    Value *keys;
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0, ordinal = first; row < batch->count; row++, ordinal++) {
        ordinal = row && parents[row] != parents[row - 1] ? 0 : ordinal;
        keys[row] = inherited ? inherited[row] : ABSENT_VALUE;
        TRY(order_key_extend(batch->arena, &keys[row], ordinal));
    }
    return true;
}

static bool expand_rows(OperatorState *run, Expansion *expansion, int thread, Batch **output) {
    const Rowwise *rowwise = run->settings;
    Row row = row_of(run, expansion->input, thread);
    Values *results = expansion->held;
    uint64_t first = expansion->position;
    ExpandOutput expanded;
    TRY(results || (expansion->held = ALLOCATE_ZEROED(row.arena, results, 1)));
    TRY(expand_output_begin(run, expansion->input, UINT64_MAX, &expanded));
    while (expansion->row < row.batch->count && expanded.count < expanded.room) {
        if (expansion->position == 0) {
            results->count = 0;
            row.index = expansion->row;
            row.object = batch_get(row.batch, rowwise->from, row.index);
            TRY(cancellation_poll_row(run->context, row.index, row.object));
            TRY(row.object.type == VALUE_ABSENT || !run_wants(run, row.batch, row.index) ||
                rowwise->expand(&row, results));
        }
        for (; expansion->position < results->count && expanded.count < expanded.room;
             expanded.count++) {
            expanded.objects[expanded.count] = results->items[expansion->position++];
            expanded.parents[expanded.count] = (uint32_t)expansion->row;
        }
        if (expansion->position == results->count) {
            expansion->row++;
            expansion->position = 0;
        }
    }
    return expand_output_end(run, &expanded, output) &&
           (!rowwise->keyed || !(run->op->live & LANE(LANE_ORDER)) ||
            key_expanded(*output, expanded.parents, first));
}

static const OperatorKind MAP = {"map", OPERATOR_STREAMING, .transform = map_rows};
static const OperatorKind FILTER = {"filter", OPERATOR_STREAMING, .transform = filter_rows};
static const OperatorKind EXPAND = {"expand", OPERATOR_STREAMING | OPERATOR_EXPANDS,
                                    .expand = expand_rows};

bool lower_map(Lowering *lowering, RowMap *map, const void *settings, LaneSet reads,
               TypeSet types) {
    Lane object = lowering->object;
    Rowwise rowwise = {.map = map, .settings = settings, object, object, !lowering->inlined};
    lowering_assign(lowering, object, types);
    return lowering_add_inlinable(
        lowering, (Operator){&MAP, .reads = reads | LANE(object), .writes = LANE(object)}, &rowwise,
        sizeof rowwise);
}

bool lower_compute(Lowering *lowering, RowMap *map, const void *settings, LaneSet reads, Lane from,
                   Lane to, TypeSet types) {
    Rowwise rowwise = {.map = map, .settings = settings, from, to};
    lowering_assign(lowering, to, types);
    return lowering_add_inlinable(lowering,
                                  (Operator){&MAP, .reads = reads | LANE(from), LANE(to), LANE(to)},
                                  &rowwise, sizeof rowwise);
}

bool lower_filter(Lowering *lowering, RowTest *test, const void *settings, LaneSet reads) {
    Lane object = lowering->object;
    Rowwise rowwise = {.test = test, .settings = settings, object, object, !lowering->inlined};
    return lowering_add_inlinable(lowering, (Operator){&FILTER, .reads = reads | LANE(object)},
                                  &rowwise, sizeof rowwise);
}

static bool never_passes(const Row *row, bool *passes) {
    (void)row;
    *passes = false;
    return true;
}

bool lower_drop_all(Lowering *lowering) {
    return lower_filter(lowering, never_passes, NULL, 0);
}

bool lowering_can_read(const Lowering *lowering, const GraphKey *key) {
    TypeSet objects = lowering_types(lowering);
    return !(objects & ~TYPES_ELEMENT) &&
           !(graph_key_types(lowering->graph, objects, key->name.text) & TYPE_BIT(MULTI));
}

bool lower_read(Lowering *lowering, const GraphKey *key, TypeSet types) {
    static const OperatorKind READ = {"map", OPERATOR_STREAMING, .transform = read_rows};
    Lane object = lowering->object;
    Rowwise rowwise = {.from = object, object, !lowering->inlined, .key = key};
    lowering_assign(lowering, object, types);
    return lowering_add_inlinable(lowering,
                                  (Operator){&READ, .reads = LANE(object), .writes = LANE(object)},
                                  &rowwise, sizeof rowwise);
}

bool lower_value_filter(Lowering *lowering, const GraphKey *key, const Predicate *predicate) {
    static const OperatorKind BY_VALUE = {"filter", OPERATOR_STREAMING,
                                          .transform = filter_by_value};
    Lane object = lowering->object;
    Rowwise rowwise = {.settings = predicate, object, object, !lowering->inlined, .key = key};
    return lowering_add_inlinable(lowering, (Operator){&BY_VALUE, .reads = LANE(object)}, &rowwise,
                                  sizeof rowwise);
}

bool lower_expand(Lowering *lowering, RowExpand *expand, const void *settings, LaneSet reads,
                  TypeSet types) {
    PhysicalProperties *stream = &lowering->stream;
    TRY(stream->order == ORDER_NONE || lower_order_begin(lowering));
    Rowwise rowwise = {
        .expand = expand, .settings = settings, LANE_OBJECT, .keyed = stream_is_keyed(stream)};
    lowering_assign(lowering, LANE_OBJECT, types);
    return lowering_add(lowering,
                        (Operator){&EXPAND, .reads = reads | LANE(LANE_OBJECT), LANE(LANE_OBJECT)},
                        &rowwise, sizeof rowwise);
}

static bool copy_lane(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Rowwise *rowwise = run->settings;
    batch_copy_lane(batch, rowwise->to, rowwise->from);
    return true;
}

bool lower_copy(Lowering *lowering, Lane from, Lane to) {
    static const OperatorKind COPY = {"copy", OPERATOR_STREAMING, .transform = copy_lane};
    PhysicalProperties *stream = &lowering->stream;
    bool owned = stream->owned & LANE(from);
    lowering_assign(lowering, to, stream->types[from]);
    stream->owned |= owned ? LANE(to) : 0;
    return from == to || lowering_add_inlinable(
                             lowering, (Operator){&COPY, .reads = LANE(from), LANE(to), LANE(to)},
                             &(Rowwise){.from = from, .to = to}, sizeof(Rowwise));
}

typedef struct Requirement {
    Rowwise rowwise;
    Lane lane;
    bool present;
} Requirement;

static bool require_lane(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Requirement *requirement = run->settings;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[count] = row;
        count +=
            (batch_get(batch, requirement->lane, row).type != VALUE_ABSENT) == requirement->present;
    }
    return narrow(run, batch, rows, count);
}

static const OperatorKind REQUIRE = {"require", OPERATOR_STREAMING, .transform = require_lane};

bool lower_require(Lowering *lowering, Lane lane, bool present) {
    Requirement requirement = {
        {.from = lowering->object, lowering->object, !lowering->inlined}, lane, present};
    return lowering_add_inlinable(lowering, (Operator){&REQUIRE, .reads = LANE(lane)}, &requirement,
                                  sizeof requirement);
}

bool lower_unless(Lowering *lowering, Lane lane, Lane other) {
    Requirement requirement = {{.from = lane, lane}, other, false};
    return lowering_add_inlinable(lowering, (Operator){&REQUIRE, .reads = LANE(lane) | LANE(other)},
                                  &requirement, sizeof requirement);
}

static bool forget_lanes(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    batch->filled &= ~run->op->writes;
    return true;
}

bool lower_forget(Lowering *lowering, LaneSet kept) {
    static const OperatorKind FORGET = {"forget", OPERATOR_STREAMING, .transform = forget_lanes};
    LaneSet lost = ~(kept | LANE(LANE_TAG));
    return lowering_add(lowering, (Operator){&FORGET, .writes = lost, .needed_for = lost}, NULL, 0);
}

static bool unbulk_rows(OperatorState *run, Expansion *expansion, int thread, Batch **output) {
    (void)thread;
    Batch *input = expansion->input;
    ExpandOutput expanded;
    TRY(expand_output_begin(run, input, batch_bulk(input), &expanded));
    for (; expansion->row < input->count && expanded.count < expanded.room; expanded.count++) {
        TRY(bulk_check(run->context, input->bulks[expansion->row]));
        expanded.objects[expanded.count] = batch_get(input, LANE_OBJECT, expansion->row);
        expanded.parents[expanded.count] = (uint32_t)expansion->row;
        if (++expansion->position >= input->bulks[expansion->row]) {
            expansion->row++;
            expansion->position = 0;
        }
    }
    return expand_output_end(run, &expanded, output) && batch_set_bulks(*output, 1);
}

bool lower_unbulk(Lowering *lowering) {
    static const OperatorKind UNBULK = {"unbulk", OPERATOR_STREAMING | OPERATOR_KEEPS_ALL_ROWS,
                                        .expand = unbulk_rows};
    return lowering_add(lowering, (Operator){&UNBULK}, NULL, 0);
}
