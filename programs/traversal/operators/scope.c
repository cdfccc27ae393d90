#include "programs/traversal/effect.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope_operator.h"
#include "programs/traversal/operators/sort.h"

/* Adds the operators that must come before a scope. A child with side effects runs once for each
 * unit of bulk. One that writes and also reads the graph runs for one parent at a time, so that it
 * sees its earlier writes. */
static bool prepare_parents(Lowering *lowering, const Operand *children, size_t count,
                            ScopeSettings *settings) {
    Isolation isolation = {0};
    unsigned traits = 0;
    for (size_t i = 0; i < count; i++) {
        effects_isolate(lowering->plan, children[i].traversal, &isolation);
        traits |= traversal_traits(children[i].traversal);
    }
    bool writes = traits & STEP_WRITES;
    settings->serial = isolation.serial || (writes && (traits & STEP_SEARCHES));
    settings->ordered =
        writes && !settings->serial && (lowering->ordered || stream_is_keyed(&lowering->stream));
    settings->held = isolation.after || writes;
    TRY(!(isolation.before || writes) || lower_hold(lowering));
    TRY(!(traits & (STEP_WRITES | STEP_AFFECTS)) || lower_unbulk(lowering));
    return !(settings->serial || settings->ordered) || lower_in_writing_order(lowering, -1);
}

static bool is_heavy(const Subplan *subplan) {
    bool nested = false;
    VECTOR_EACH(op, &subplan->operators) {
        nested |= (*op)->children.count > 0;
    }
    return nested || subplan_count(subplan, OPERATOR_EXPANDS) > 0;
}

/* If the child begins at the owner of its object, the parents go there first, which saves the
 * exchange back. */
static bool move_parents(Lowering *lowering, const Traversal *child, Lane from,
                         const ScopeSettings *settings) {
    bool at_owner = child->steps.count && (child->steps.items[0]->kind->traits & STEP_AT_OWNER);
    return !at_owner || settings->serial || settings->ordered || lower_to_owner(lowering, from);
}

static bool lower_child(const Lowering *lowering, Operator *op, ScopeSettings *settings,
                        Traversal *traversal, Lowering *child) {
    TRY(lowering_scope(lowering, op, settings->from, child));
    child->ordered = settings->ordered;
    child->first_only = settings->result == SCOPE_RESULT_FIRST ? traversal : NULL;
    TRY(lower_steps(child, traversal));
    settings->cuts |= subplan_count(child->subplan, OPERATOR_STOPS) > 0;
    return true;
}

static bool lower_nested(Lowering *lowering, Traversal *traversal, Lane from, Lane to,
                         bool needs_value) {
    ScopeSettings settings = {SCOPE_RESULT_FIRST, from, to};
    Operator op = {&SCOPE_OPERATOR, .reads = LANE(from), .writes = LANE(to)};
    Lowering child;
    TRY(prepare_parents(lowering, &(Operand){.traversal = traversal}, 1, &settings) &&
        move_parents(lowering, traversal, from, &settings));
    TRY(lower_child(lowering, &op, &settings, traversal, &child));
    TRY(lower_return_first(&child, needs_value));
    settings.heavy = is_heavy(child.subplan);
    lowering_assign(lowering, to, needs_value ? lowering_types(&child) : TYPE_BIT(BOOL));
    return lowering_add_inlinable(lowering, op, &settings, sizeof settings) &&
           (!settings.held || lower_hold(lowering));
}

bool lower_step_part(Lowering *lowering, StepPart part, Lane from, Lane *to) {
    TRY(lowering_temporary(lowering, to));
    ScopeSettings settings = {SCOPE_RESULT_FIRST, from, *to};
    Operator op = {&SCOPE_OPERATOR, .reads = LANE(from), .writes = LANE(*to)};
    Lowering child;
    TRY(prepare_parents(lowering, part.children, part.count, &settings) &&
        lowering_scope(lowering, &op, from, &child));
    child.ordered = settings.ordered;
    TRY(part.lower(&child, part.closure) && lower_return_first(&child, true));
    lowering_assign(lowering, *to, lowering_types(&child));
    return lowering_add_inlinable(lowering, op, &settings, sizeof settings) &&
           (!settings.held || lower_hold(lowering));
}

/* Whether the operators from `first` on begin with an exchange to the owner of a lane, and leave
 * the rows there. */
static bool only_moves_to_owner(const Subplan *subplan, size_t first, Lane lane) {
    TRY(first < subplan->operators.count);
    const Operator *exchange = subplan->operators.items[first];
    for (size_t i = first + 1; i < subplan->operators.count; i++) {
        TRY(!(subplan->operators.items[i]->kind->traits & OPERATOR_MOVES));
    }
    return (exchange->kind->traits & OPERATOR_TO_OWNER) && exchange->reads == LANE(lane);
}

static bool lower_inlined(Lowering *lowering, Traversal *traversal, Lane from, Lane to) {
    const Lowering outer = *lowering;
    lowering->inlined = traversal;
    lowering->object = to;
    lowering->stream.order = ORDER_SINGLE;
    TRY(lower_copy(lowering, from, to));
    size_t first = lowering->subplan->operators.count;
    TRY(lower_steps(lowering, traversal));

    lowering->stream.owned |= only_moves_to_owner(lowering->subplan, first, to) ? LANE(from) : 0;
    lowering->inlined = outer.inlined;
    lowering->object = outer.object;
    lowering->stream.order = outer.stream.order;
    lowering->stream.repeats = outer.stream.repeats;
    return true;
}

static bool lower_result(Lowering *lowering, Traversal *child, Lane from, Lane *to,
                         bool needs_value) {
    TRY(lowering_temporary(lowering, to));
    return !child          ? lower_copy(lowering, from, *to)
           : child->scoped ? lower_nested(lowering, child, from, *to, needs_value)
                           : lower_inlined(lowering, child, from, *to);
}

bool lower_first(Lowering *lowering, Traversal *child, Lane from, Lane *to) {
    return lower_result(lowering, child, from, to, true);
}

bool lower_exists(Lowering *lowering, Traversal *child, Lane from, Lane *to) {
    return lower_result(lowering, child, from, to, false);
}

bool lower_holds(Lowering *lowering, const Operand *test, Lane from, Lane *to) {
    Arena *arena = lowering->arena;
    Traversal *child = test->traversal;
    TRY(child || (child = traversal_of_step(arena, step_new(arena, test->syntax, "is", test, 1))));
    return lower_exists(lowering, child, from, to);
}

bool lower_by(Lowering *lowering, const Modulator *by, Lane from, Lane *to) {
    return lower_first(lowering, by ? by->traversal : NULL, from, to);
}

/* The items of a list, each with its index in a lane. */
static bool number_items(OperatorState *run, Expansion *expansion, int thread, Batch **output) {
    (void)thread;
    Batch *input = expansion->input;
    Lane lane = *(const Lane *)run->settings;
    ExpandOutput expanded;
    Value *indexes;
    TRY(expand_output_begin(run, input, UINT64_MAX, &expanded) &&
        ALLOCATE(expanded.batch->arena, indexes, expanded.room));
    while (expansion->row < input->count && expanded.count < expanded.room) {
        Value list = input->lanes[LANE_OBJECT][expansion->row];
        if (expansion->position == list.length) {
            expansion->row++;
            expansion->position = 0;
        } else if (list.items[expansion->position++].type != VALUE_ABSENT) {
            indexes[expanded.count] = value_of_long((int64_t)expansion->position - 1);
            expanded.objects[expanded.count] = list.items[expansion->position - 1];
            expanded.parents[expanded.count++] = (uint32_t)expansion->row;
        }
    }
    TRY(expand_output_end(run, &expanded, output));
    (*output)->lanes[lane] = indexes;
    (*output)->filled |= LANE(lane);
    return true;
}

typedef struct ByCycle {
    const Step *step;
    size_t size;
    size_t turn;
    Lane index;
} ByCycle;

static bool has_turn(const Row *row, bool *passes) {
    const ByCycle *cycle = row->settings;
    *passes = row_lane(row, cycle->index).word % cycle->size == cycle->turn;
    return true;
}

static bool lower_turn(Lowering *lowering, size_t turn, void *closure) {
    ByCycle *cycle;
    Lane result;
    TRY(ALLOCATE(lowering->arena, cycle, 1));
    *cycle = *(const ByCycle *)closure;
    cycle->turn = turn;
    TRY(cycle->size == 1 || lower_filter(lowering, has_turn, cycle, LANE(cycle->index)));
    return lower_by(lowering, step_modulator(cycle->step, "by", turn), LANE_OBJECT, &result) &&
           lower_copy(lowering, result, LANE_OBJECT);
}

bool lower_by_each(Lowering *lowering, const Step *step, Lane from, Lane *to) {
    static const OperatorKind ITEMS = {"items", OPERATOR_STREAMING, .expand = number_items};
    ByCycle cycle = {step};
    while (step_modulator(step, "by", cycle.size)) {
        cycle.size++;
    }
    TRY(lowering_temporary(lowering, to));
    if (cycle.size == 0) {
        return lower_copy(lowering, from, *to);
    }

    Operator op = {&SCOPE_OPERATOR, .reads = LANE(from), .writes = LANE(*to)};
    Lowering child;
    TRY(lowering_scope(lowering, &op, from, &child) && lowering_temporary(&child, &cycle.index));
    TRY(lowering_add(&child,
                     (Operator){&ITEMS, .reads = LANE(LANE_OBJECT),
                                .writes = LANE(LANE_OBJECT) | LANE(cycle.index)},
                     &cycle.index, sizeof cycle.index));
    lowering_assign(&child, LANE_OBJECT, TYPES_ANY);
    child.stream.order = ORDER_NONE;
    TRY(cycle.size == 1 ? lower_turn(&child, 0, &cycle)
                        : lower_fork(&child, cycle.size, lower_turn, &cycle, false));
    TRY(lower_return_slot(&child, LANE_OBJECT, cycle.index));
    lowering_assign(lowering, *to, TYPE_BIT(LIST));
    return lowering_add_inlinable(lowering, op, &(ScopeSettings){SCOPE_RESULT_SLOTS, from, *to},
                                  sizeof(ScopeSettings));
}

static bool lower_flat_map_child(Lowering *lowering, Traversal *traversal, Operator *op,
                                 ScopeSettings *settings, PhysicalProperties *joined) {
    Lowering child;
    TRY(lower_child(lowering, op, settings, traversal, &child));
    settings->heavy |= is_heavy(child.subplan);
    if (settings->flat_map.discards) {
        return lower_discard(&child);
    }
    settings->keyed |= stream_is_keyed(&child.stream);
    TRY(stream_is_keyed(&child.stream) || lower_forget(&child, ~LANE(LANE_ORDER)));
    TRY(lower_return_all(&child));
    child.stream.owned = 0;
    child.stream.gaps = settings->flat_map.carries ? child.stream.gaps : joined->gaps;
    stream_join(joined, &child.stream);
    return true;
}

bool lower_flat_map(Lowering *lowering, FlatMap flat_map) {
    ScopeSettings settings = {SCOPE_RESULT_ALL, .flat_map = flat_map};
    Operator op = {&SCOPE_OPERATOR, .reads = LANE(LANE_OBJECT)};
    TRY(prepare_parents(lowering, flat_map.children, flat_map.count, &settings));
    TRY(flat_map.count == 0 ||
        move_parents(lowering, flat_map.children->traversal, LANE_OBJECT, &settings));

    PhysicalProperties joined = lowering->stream;
    joined.order = ORDER_SINGLE;
    joined.types[LANE_OBJECT] &= flat_map.keeps_rest || flat_map.discards ? TYPES_ANY : 0;
    for (size_t i = 0; i < flat_map.count; i++) {
        TRY(lower_flat_map_child(lowering, flat_map.children[i].traversal, &op, &settings,
                                 &joined));
    }
    TRY(!settings.keyed || lower_order_begin(lowering));
    joined.order = LARGER(joined.order, lowering->stream.order);
    joined.order_is_partial |= settings.keyed && lowering->stream.order_is_partial;
    joined.owned = lowering->stream.owned & (flat_map.discards ? ~(LaneSet)0 : LANE(LANE_TAG));
    lowering->stream = joined;
    return lowering_add(lowering, op, &settings, sizeof settings) &&
           (!settings.held || lower_hold(lowering));
}
