#include "programs/traversal/planner/describe.h"

#include "programs/traversal/physical/operators.h"

#include <math.h>

enum {
    MOST_NAMED_LABELS = 3
};

static bool add_label(Buffer *text, const Elements *elements, size_t label, size_t *named) {
    return ++*named > MOST_NAMED_LABELS + 1 ||
           buffer_format(text, "%s%s", *named > 1 ? "|" : "",
                         *named > MOST_NAMED_LABELS ? "…" : elements->labels[label]->name);
}

static bool add_domain(Buffer *text, const LogicalPlan *plan, ExpressionId vertex,
                       const CodeSet *domain) {
    const Numbering *numbering = &plan->access->numbering;
    size_t named = 0;
    TRY(buffer_format(text, "v%d: ", vertex));
    for (size_t label = 0; label < numbering->labels; label++) {
        TRY(!numbering_has_label(numbering, domain, label) ||
            add_label(text, access_elements(plan->access, KIND_VERTEX), label, &named));
    }
    return named || buffer_add_string(text, "none");
}

static bool add_expression(Buffer *text, const LogicalPlan *plan, ExpressionId id);

static bool add_call(Buffer *text, const LogicalPlan *plan, const char *name,
                     const ExpressionId *operands, int count) {
    TRY(buffer_format(text, "%s(", name));
    for (int i = 0; i < count; i++) {
        TRY(buffer_add_string(text, i ? ", " : "") && add_expression(text, plan, operands[i]));
    }
    return buffer_add_byte(text, ')');
}

static bool add_expression(Buffer *text, const LogicalPlan *plan, ExpressionId id) {
    static const char *const CALLS[] = {[EXPRESSION_CONSTANT] = "constant",
                                        [EXPRESSION_MATH] = "math",
                                        [EXPRESSION_DIFFERENCE] = "difference",
                                        [EXPRESSION_COALESCE] = "coalesce",
                                        [EXPRESSION_WHEN] = "when",
                                        [EXPRESSION_COMPARE] = "compare",
                                        [EXPRESSION_AND] = "and",
                                        [EXPRESSION_OR] = "or",
                                        [EXPRESSION_NOT] = "not",
                                        [EXPRESSION_ADJACENT] = "adjacent",
                                        [EXPRESSION_MEMBER] = "member",
                                        [EXPRESSION_SUBQUERY] = NULL};
    static const char *const SOURCES[ATTRIBUTE_TEST + 1] = {[ATTRIBUTE_ID] = "id",
                                                            [ATTRIBUTE_LABEL] = "label",
                                                            [ATTRIBUTE_REFERENCE] = "reference",
                                                            [ATTRIBUTE_TAIL] = "tail"};
    const Expression *expression = &plan->expressions[id];
    switch (expression->kind) {
    case EXPRESSION_BULK:
        return buffer_add_string(text, "bulk");
    case EXPRESSION_VERTEX:
    case EXPRESSION_EDGE:
    case EXPRESSION_INPUT:
        return buffer_format(text, "%c%d", "vex"[expression->kind - EXPRESSION_VERTEX], id);
    case EXPRESSION_SUBQUERY:
        return buffer_format(text, "subquery%d", id);
    case EXPRESSION_ATTRIBUTE:
        return add_expression(text, plan, expression->operands[0]) &&
               buffer_format(text, ".%s",
                             SOURCES[expression->attribute->source]
                                 ? SOURCES[expression->attribute->source]
                                 : expression->attribute->key);
    default:
        return CALLS[expression->kind] ? add_call(text, plan, CALLS[expression->kind],
                                                  expression->operands, expression->count)
                                       : add_expression(text, plan, expression->operands[0]);
    }
}

static bool add_join(Buffer *text, const LogicalPlan *plan, const VectorOperator *op) {
    const Relation *relation = op->relation;
    const ExpressionId *ends = plan->expressions[op->result].operands;
    ExpressionId near = op->key ? op->key : ends[ends[0] == op->sought];
    size_t named = 0;
    if (!relation) {
        return add_call(text, plan, "equal", ends, 2);
    }
    TRY(buffer_format(text, "v%d %s", near, relation->direction == DIRECTION_IN ? "<-" : "-"));
    for (size_t label = 0; label < edge_label_count(plan->access); label++) {
        TRY(!bitmap_has(relation->edge_set->labels, label) ||
            add_label(text, access_elements(plan->access, KIND_EDGE), label, &named));
    }
    return buffer_format(text, "%s v%d", relation->direction == DIRECTION_OUT ? "->" : "-",
                         ends[ends[0] == near]);
}

static bool add_subject(Buffer *text, const LogicalPlan *plan, const VectorOperator *op) {
    static const char *const MEASURES[] = {"distinct", "count by", "sum by",
                                           "mean by",  "min by",   "max by"};
    if (op->kind == &SCAN_VERTICES || op->kind == &RESTRICT) {
        return add_domain(text, plan, op->result ? op->result : op->key, &op->domain);
    }
    if (op->kind == &EXPAND || op->kind == &SCAN_EDGES || op->kind == &COUNT_EDGES ||
        op->kind == &TALLY_EDGES || op->kind == &FIND_EDGE || op->kind == &MULTIPLY ||
        op->kind == &REACH) {
        return add_join(text, plan, op);
    }
    if (op->kind == &INTERSECT) {
        return buffer_format(text, "v%d: ", op->result) &&
               add_call(text, plan, "neighbours", (ExpressionId[]){op->key, op->sought}, 2);
    }
    if (op->kind == &AGGREGATE) {
        return add_call(text, plan, MEASURES[op->aggregation.measure], op->aggregation.keys,
                        op->aggregation.key_count);
    }
    if (op->kind == &TOP_ROWS) {
        return add_call(text, plan, "by", op->block->ranking.keys, op->block->ranking.key_count);
    }
    return !(op->result | op->key) || add_expression(text, plan, op->result ? op->result : op->key);
}

static const char *name_of(const VectorOperator *op) {
    if (op->kind == &EXPAND) {
        return !op->relation ? "hash join" : op->sought ? "probe" : "expand";
    }
    return op->kind == &FETCH                  ? "run once"
           : op->kind == &EXCHANGE && !op->key ? "deal to threads"
                                               : op->kind->name;
}

bool physical_plan_describe(const LogicalPlan *plan, const PhysicalPlan *physical, int depth,
                            OperatorLines *lines) {
    VECTOR_EACH(each, &physical->operators) {
        const VectorOperator *op = *each;
        Buffer subject = {plan->arena};
        if (op->dropped || op->kind == &COMPUTE || op->kind == &COLLECT ||
            op->kind == &PREFILTER_TOP_ROWS || op->kind == &GROUP_LISTS || op->kind == &END_ROUND ||
            op->kind == &END_BRANCH || op->kind == &END_BUILD_SIDE ||
            (op->kind == &FETCH && !op->child)) {
            continue;
        }
        TRY(add_subject(&subject, plan, op) && buffer_add_byte(&subject, '\0'));
        TRY(VECTOR_PUSH(plan->arena, lines,
                        (OperatorLine){depth, name_of(op), subject.items,
                                       llround(fmin(op->estimate, 1e18)),
                                       op->rows ? *op->rows : 0}));
        TRY((!op->child || physical_plan_describe(plan, op->child, depth + 1, lines)));
        VECTOR_EACH(branch, &op->branches) {
            TRY(physical_plan_describe(plan, *branch, depth + 1, lines));
        }
    }
    return true;
}
