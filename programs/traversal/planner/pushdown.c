#include "programs/traversal/planner/pushdown.h"

#include "programs/traversal/physical/operators.h"

/* If a larger share of the edges passes a test, it is quicker to make a row of each and filter
 * those. */
static const double LARGEST_PASSING_SHARE = 0.2;

/* The operator that reads all elements of an attribute in the order of its column, and has no
 * bounds yet; or NULL. */
static VectorOperator *find_scan(const Placement *placement, const Expression *value) {
    VectorOperator *const *operators = placement->physical->operators.items;
    size_t place = value->kind == EXPRESSION_ATTRIBUTE && value->attribute->kind == KIND_EDGE;
    if (value->kind != EXPRESSION_ATTRIBUTE || placement->physical->operators.count <= place ||
        operators[0]->kind != &SCAN_VERTICES) {
        return NULL;
    }

    /* The ending of an earlier block must see the rows that a later block drops. */
    VECTOR_EACH(op, &placement->physical->operators) {
        if ((*op)->block) {
            return NULL;
        }
    }
    VectorOperator *op = operators[place];
    bool reads_all = !operators[0]->is_indexed &&
                     (!place || (op->kind == &EXPAND && op->relation && !op->sought));
    return reads_all && op->result == value->operands[0] && !op->column ? op : NULL;
}

static bool attach_column(VectorOperator *scan, Attribute *attribute) {
    const EdgeColumn *edges = NULL;
    TRY(scan->relation ? (edges = attribute_of_edges(attribute, scan->relation)) != NULL
                       : attribute_of_owned(attribute) != NULL);
    CodeColumn *column = edges ? (CodeColumn *)&edges->codes : &attribute->owned;
    scan->kind = edges ? &SCAN_EDGES : scan->kind;
    scan->column = column;
    if (column->zones) {
        return true;
    }
    Phase phase = meter_enter(attribute->access->context, PHASE_PROJECT);
    TRY(code_column_zone(attribute->arena, column));
    meter_enter(attribute->access->context, phase);
    return true;
}

bool push_down_test(const Placement *placement, ExpressionId condition) {
    const Expression *test = &placement->plan->expressions[condition];
    const Expression *value = &placement->plan->expressions[test->operands[0]];
    VectorOperator *scan = test->kind == EXPRESSION_TEST && !code_set_has(&test->set, NO_CODE)
                               ? find_scan(placement, value)
                               : NULL;
    if (!scan ||
        (scan->relation && (test->set.count > 2 ||
                            placement->graph->selectivities[condition] > LARGEST_PASSING_SHARE))) {
        return true;
    }
    code_set_hull(&test->set, &scan->bounds.least, &scan->bounds.most);
    return attach_column(scan, value->attribute);
}

bool push_down_ranking(const Placement *placement, ExpressionId key, VectorLookup **lookup) {
    const Expression *value = &placement->plan->expressions[key];
    VectorOperator *scan = find_scan(placement, value);
    return !scan || !scan->relation ||
           ((*lookup = ALLOCATE_ZEROED(placement->plan->arena, scan->lookup, 1)) &&
            attach_column(scan, value->attribute));
}
