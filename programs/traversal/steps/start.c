/* Steps that bring objects into a traversal. */
#include "partition/id.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scan.h"
#include "programs/traversal/steps/families.h"

static bool lower_elements(Lowering *lowering, Step *step) {
    ElementScan scan = {step_is(step, "V") ? KIND_VERTEX : KIND_EDGE, step->operands.count > 0};
    TRY(scan_list_ids(lowering->arena, step, &scan.ids));

    /* A kept overlay keeps its indexes for later statements, so building one pays. */
    if (!scan.by_id && lowering->plan->changes && lowering->traversal && scan.kind == KIND_VERTEX) {
        scan.equality = scan_find_equality(lowering->traversal, lowering->next - 1);
    }
    TRY(lower_scan(lowering, scan));

    /* A memo says that the ids came from a hasId(), whose order must not decide ties. */
    lowering->stream.order_is_partial |= step->memo && lowering->stream.order == ORDER_LOOSE;
    return true;
}

static bool list_operands(const Row *row, Values *results) {
    VECTOR_EACH(operand, &row->step->operands) {
        TRY(VECTOR_PUSH(row->arena, results, operand->value));
    }
    return true;
}

static bool give_operand(const Row *row, Value *result) {
    *result = step_value(row->step, 0);
    return true;
}

static TypeSet types_of_operands(const Step *step) {
    TypeSet types = 0;
    VECTOR_EACH(operand, &step->operands) {
        types |= (TypeSet)1 << operand->value.type;
    }
    return types;
}

static bool lower_constant(Lowering *lowering, Step *step) {
    return lower_map(lowering, give_operand, NULL, 0, types_of_operands(step));
}

static bool make_injected(const void *source, size_t piece, Arena *parent, Batch **output) {
    const OperatorState *run = source;
    const Operands *operands = &run->op->step->operands;
    Batch *batch;
    TRY((*output = batch = batch_open(parent, NULL, operands->count)) && batch_set_bulks(batch, 1));
    TRY(batch_new_lane(batch, LANE_OBJECT) && batch_new_lane(batch, LANE_TAG));
    TRY(batch_new_lane(batch, LANE_ORDER) && batch_new_lane(batch, LANE_PATH));
    for (size_t row = 0; row < operands->count; row++) {
        Value object = operands->items[row].value;
        batch->lanes[LANE_OBJECT][row] = object;
        batch->lanes[LANE_TAG][row] =
            tag_of(run->context->rank, ((const Indexes *)run->state)->items[piece]);
        batch->lanes[LANE_ORDER][row] = value_of_long((int64_t)row + 1);
        TRY(value_collect(batch->arena, VALUE_PATH, (Value[]){object, {VALUE_SET}}, 2,
                          &batch->lanes[LANE_PATH][row]));
    }
    batch->filled &= run->op->live;
    return true;
}

static bool inject_at_end(OperatorState *run) {
    Indexes parents;
    run->state = &parents;
    return run_parents(run, run->arena, &parents) &&
           run_emit_source(run, (BatchSource){parents.count, make_injected, run});
}

/* Within a traversal, the values join those that are passing, and come before them. At the head of
 * a child they come after its parent, as in TinkerPop. */
static bool lower_inject(Lowering *lowering, Step *step) {
    static const OperatorKind INJECT = {"inject", OPERATOR_EMITS_ON_EMPTY, .take = run_emit,
                                        .finish = inject_at_end};
    PhysicalProperties *stream = &lowering->stream;
    if (lowering->loops) {
        return lowering_fail(
            lowering, "inject() cannot stand inside repeat(); use union(identity(), constant(…))");
    }
    if (lowering_types(lowering) == TYPES_START) {
        TRY(step->operands.count == 1
                ? lower_constant(lowering, step)
                : lower_expand(lowering, list_operands, NULL, 0, types_of_operands(step)));
        return lower_path_step(lowering);
    }
    TRY(lower_order_mark(lowering, lowering->next == 1 ? 0 : step->operands.count + 1, true));
    stream->types[lowering->object] |= types_of_operands(step);
    stream->owned &= ~LANE(LANE_TAG);
    stream->gaps |= ~(LANE(FIRST_FREE_LANE) - 1);
    stream->in_object_map = stream->stored_as_effect = 0;
    return lowering_add(lowering, (Operator){&INJECT}, NULL, 0);
}

const StepKind START_STEPS[] = {
    {"V", "value*", NULL, "all vertices, or those with the ids", STEP_STARTS | STEP_SEARCHES,
     .lower = lower_elements},
    {"E", "value*", NULL, "all edges, or those with the ids", STEP_STARTS | STEP_SEARCHES,
     .lower = lower_elements},
    {"inject", "value*", NULL, "adds the values to the stream", STEP_STARTS | STEP_KEEPS,
     .lower = lower_inject},
    {"constant", "value", NULL, "the value", .lower = lower_constant},
    {NULL},
};
