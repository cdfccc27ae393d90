#include "programs/traversal/operators/program_input.h"

#include "base/number.h"
#include "compute/weights.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scan.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/navigate.h"

#include <math.h>

static bool lower_every_vertex(const Lowering *lowering, Operator *op, Lowering *child) {
    TRY(lowering_scope(lowering, op, lowering->object, child));
    child->scoped = false;
    child->loops = NULL;
    lowering_restart(child, TYPES_START, ORDER_SINGLE);
    return lower_scan(child, (ElementScan){KIND_VERTEX}) && lower_path_step(child);
}

static bool run_input(OperatorState *run, const Subplan *subplan, void *closure) {
    Scope whole = {run->context->rank == 0};
    SubplanState *subplan_state;
    TRY(subplan_state = subplan_open(run, subplan, &whole, closure));
    TRY(subplan_run_root(subplan_state));
    arena_close(subplan_state->arena);
    return true;
}

LaneSet program_input_analyse(Plan *plan, Operator *op) {
    scope_analyse(plan, op);
    return 0;
}

typedef struct Linking {
    Lane origin;
    Lane length; /* -1 for none. */
} Linking;

static bool read_length(const OperatorState *run, Value length, double *weight) {
    *weight = value_is_number(length) ? number_to_real(length) : 0;
    if (length.type != VALUE_ABSENT && !value_is_number(length)) {
        return step_fail(run->context, run->op->step, "`distance` must give numbers, but gave %s",
                         value_type_name(length.type));
    }
    return (*weight >= 0 && isfinite(*weight)) ||
           step_fail(run->context, run->op->step,
                     "`distance` gave %g; it must be finite, and not negative", *weight);
}

static bool link_row(const OperatorState *run, const Batch *batch, size_t row, Link *link) {
    const Linking *linking = run->settings;
    Value edge = batch_get(batch, LANE_OBJECT, row);
    if (edge.type != VALUE_EDGE) {
        return step_fail(run->context, run->op->step,
                         "`edges` must give edges, as outE() does, but gave %s",
                         value_type_name(edge.type));
    }
    VertexHandle from = batch_get(batch, linking->origin, row).word;
    VertexHandle tail = graph_tail(edge).word;
    VertexHandle head = graph_head(run->graph, edge).word;
    if (from != tail && from != head) {
        return step_fail(run->context, run->op->step,
                         "`edges` must give the edges of the vertex that it starts from");
    }
    *link = (Link){from, from == tail ? head : tail,
                   value_reference(edge).length << 1 | (from != tail)};
    return linking->length < 0 ||
           read_length(run, batch_get(batch, linking->length, row), &link->weight);
}

static bool link_rows(OperatorState *run, Batch *batch, int thread) {
    for (size_t row = 0; row < batch->count; row++) {
        Link link;
        TRY(link_row(run, batch, row, &link));
        for (uint64_t i = 0; i < batch->bulks[row]; i++) {
            TRY(links_add(run->subplan_state->closure, thread, link));
        }
    }
    return true;
}

/* Whether the traversal only picks and filters a vertex's edges, and so needs no scope. */
static bool only_filters_edges(const Traversal *edges) {
    bool filters = edges->steps.count && step_among(edges->steps.items[0], "outE inE bothE toE");
    for (size_t i = 1; i < edges->steps.count; i++) {
        filters &= step_among(edges->steps.items[i], "has hasLabel hasId hasNot filter not and or");
    }
    return filters;
}

static bool lower_linking(const Lowering *lowering, Operator *op, EdgeInput *input) {
    static const OperatorKind LINK = {"link", .absorb = link_rows};
    Lowering child;
    Linking linking = {.length = -1};
    TRY(lower_every_vertex(lowering, op, &child) && lowering_temporary(&child, &linking.origin) &&
        lower_copy(&child, LANE_OBJECT, linking.origin));
    TRY(only_filters_edges(input->edges.traversal)
            ? lower_steps(&child, input->edges.traversal)
            : lower_flat_map(&child, (FlatMap){&input->edges, 1}));
    TRY(!input->length || lower_first(&child, input->length, LANE_OBJECT, &linking.length));

    LaneSet reads =
        LANE(LANE_OBJECT) | LANE(linking.origin) | (input->length ? LANE(linking.length) : 0);
    input->subplan = child.subplan;
    return lower_to_owner(&child, LANE_OBJECT) &&
           lowering_add(&child, (Operator){&LINK, .reads = reads}, &linking, sizeof linking);
}

/* The key of `values(key)`, if the store has it as plain numbers. */
static const char *stored_number_key(const Lowering *lowering, const Traversal *length) {
    const Step *step = length->steps.count == 1 ? length->steps.items[0] : NULL;
    if (!step_is(step, "values") || step->operands.count != 1 ||
        !value_is_name(step_value(step, 0)) || lowering->plan->writes) {
        return NULL;
    }
    const char *name = arena_copy(lowering->arena, value_text(step_value(step, 0)));
    TypeSet types = name ? graph_key_types(lowering->graph, TYPE_BIT(EDGE), name) : 0;
    return types && !(types & ~TYPES_NUMBER) ? name : NULL;
}

bool lower_edge_input(Lowering *lowering, Operator *op, EdgeInput *input) {
    const Traversal *edges = input->edges.traversal;
    const Projection *named = lowering->plan->named;
    Graph *graph = lowering->graph;
    input->length_key = input->length ? stored_number_key(lowering, input->length) : NULL;
    if (edges->steps.count > 1 || !only_filters_edges(edges) ||
        (input->length && !input->length_key) ||
        (input->both_ways && named && named->direction != DIRECTION_BOTH)) {
        return lower_linking(lowering, op, input);
    }
    const Step *walk = edges->steps.items[0];
    TRY(walk_selection(lowering, walk, walk_direction(walk), &input->selection));
    graph->walked |= input->both_ways ? DIRECTION_BOTH : DIRECTION_NONE;
    graph->named |= input->names_edges ? DIRECTION_BOTH : DIRECTION_NONE;
    return true;
}

bool program_input_check_topology(const OperatorState *run) {
    const Overlay *overlay = run->graph->overlay;
    return !overlay ||
           !(overlay->has_drops || overlay->edits[KIND_VERTEX].added.count ||
             overlay->edits[KIND_EDGE].added.count) ||
           syntax_fail(run->context, run->op->step->syntax, ERROR_UNSUPPORTED,
                       "%s() cannot follow steps that added or dropped elements; make those a "
                       "statement of their own",
                       run->op->step->kind->name);
}

bool program_input_edges(OperatorState *run, Engine *engine, const EdgeInput *input, Links *links) {
    if (input->subplan) {
        return links_open(engine, input->length, links) && run_input(run, input->subplan, links) &&
               links_finish(links);
    }
    *links = (Links){engine, .selection = input->selection};
    if (input->length_key) {
        Weighting weighting = {{&(PropertyName){NULL, input->length_key}, 1}};
        links->selection.direction = DIRECTION_BOTH;
        TRY(weights_of_edges(engine, &weighting, &links->selection));
        links->selection.direction = input->selection.direction;
    }
    return true;
}

static bool mark_vertices(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    for (size_t row = 0; row < batch->count; row++) {
        bitmap_claim(run->subplan_state->closure,
                     handle_index(batch_get(batch, LANE_OBJECT, row).word));
    }
    return true;
}

bool lower_vertex_input(Lowering *lowering, Operator *op, Traversal *filter,
                        const Subplan **subplan) {
    static const OperatorKind MARK = {"mark", .absorb = mark_vertices};
    Lowering child;
    Lane found;
    TRY(lower_every_vertex(lowering, op, &child));
    *subplan = child.subplan;
    return lower_exists(&child, filter, LANE_OBJECT, &found) &&
           lower_require(&child, found, true) && lower_to_owner(&child, LANE_OBJECT) &&
           lowering_add(&child, (Operator){&MARK, .reads = LANE(LANE_OBJECT)}, NULL, 0);
}

bool program_input_vertices(OperatorState *run, const Subplan *subplan, uint64_t *found) {
    return run_input(run, subplan, found);
}
