#include "programs/traversal/logical/query_block.h"

void graph_pattern_require(const LogicalPlan *plan, GraphPattern *pattern, ExpressionId condition) {
    const Expression *expression = &plan->expressions[condition];
    if (expression->kind == EXPRESSION_AND) {
        graph_pattern_require(plan, pattern, expression->operands[0]);
        graph_pattern_require(plan, pattern, expression->operands[1]);
    } else if (expression->kind != EXPRESSION_CONSTANT || !expression->constant) {
        pattern->conditions |= ONLY(condition);
    }
}

ExpressionId condition_labels_edge(const LogicalPlan *plan, ExpressionId condition) {
    const Expression *test = &plan->expressions[condition];
    const Expression *tested = &plan->expressions[test->operands[0]];
    bool labels = test->kind == EXPRESSION_TEST && tested->kind == EXPRESSION_ATTRIBUTE &&
                  tested->attribute->kind == KIND_EDGE &&
                  tested->attribute->source == ATTRIBUTE_LABEL;
    return labels ? tested->operands[0] : 0;
}

const Relation *graph_pattern_relation(const LogicalPlan *plan, const GraphPattern *pattern,
                                       ExpressionId edge, int end) {
    const Expression *expression = &plan->expressions[edge];
    size_t count = edge_label_count(plan->access);
    uint64_t *labels =
        (uint64_t *)arena_copy(plan->arena, (Text){(const char *)expression->labels,
                                                   bitmap_words(count) * sizeof *labels});
    if (!labels) {
        return NULL;
    }
    EXPRESSIONS_EACH(condition, pattern->conditions) {
        const Expression *test = &plan->expressions[condition];
        for (size_t label = 0; condition_labels_edge(plan, condition) == edge && label < count;
             label++) {
            if (!code_set_has(
                    &test->set,
                    attribute_label_code(plan->expressions[test->operands[0]].attribute, label))) {
                bitmap_clear(labels, label);
            }
        }
    }
    return relation_open(plan->access, labels,
                         expression->either_way ? DIRECTION_BOTH
                         : end                  ? DIRECTION_IN
                                                : DIRECTION_OUT);
}

static ExpressionId end_of(const Expression *edge, int end, const uint8_t *same) {
    return expression_representative(same, edge->operands[end]);
}

bool graph_pattern_is_functional(const LogicalPlan *plan, const GraphPattern *pattern,
                                 const uint8_t *same, bool *functional) {
    GraphPattern left = *pattern;
    for (ExpressionSet before = 0; before != left.edges;) {
        before = left.edges;
        EXPRESSIONS_EACH(edge, before) {
            for (int end = 0; end < 2 && expressions_have(left.edges, edge); end++) {
                ExpressionId far = end_of(&plan->expressions[edge], !end, same);
                const Relation *relation;
                if (expressions_have(left.vertices, end_of(&plan->expressions[edge], end, same))) {
                    continue;
                }
                TRY((relation = graph_pattern_relation(plan, pattern, edge, end)) &&
                    (expressions_have(left.vertices, far) || relation->functional ||
                     relation_sort(relation)));
                if (relation->functional ||
                    (!expressions_have(left.vertices, far) && relation->simple)) {
                    left.edges &= ~ONLY(edge);
                    left.vertices &= ~ONLY(far);
                }
            }
        }
    }
    *functional = !left.edges && !left.vertices;
    return true;
}

ExpressionSet recursion_conditions(const Recursion *recursion, bool entering) {
    ExpressionSet conditions = 0;
    for (int i = 0; i < recursion->exit_count; i++) {
        conditions |=
            entering && !recursion->exits[i].leads ? 0 : ONLY(recursion->exits[i].condition);
    }
    return conditions & ~ONLY(BULK_ID);
}

ExpressionSet query_block_operands(const QueryBlock *block) {
    ExpressionSet operands = ONLY(block->aggregation.operand) | ONLY(block->recursion.start) |
                             ONLY(block->ranking.group);
    for (int i = 0; i < MOST_OPERANDS; i++) {
        operands |= ONLY(block->aggregation.keys[i]) | ONLY(block->ranking.keys[i]);
    }
    return operands & ~ONLY(BULK_ID);
}

ExpressionSet graph_pattern_variables(const LogicalPlan *plan, const GraphPattern *pattern) {
    ExpressionSet mentioned = pattern->conditions;
    EXPRESSIONS_EACH(edge, pattern->edges) {
        mentioned |=
            ONLY(plan->expressions[edge].operands[0]) | ONLY(plan->expressions[edge].operands[1]);
    }
    return expressions_variables(plan, mentioned);
}

ExpressionSet query_block_variables(const LogicalPlan *plan, const QueryBlock *block) {
    const Recursion *recursion = &block->recursion;
    ExpressionSet mentioned = query_block_operands(block) | ONLY(recursion->next) |
                              recursion_conditions(recursion, false);
    ExpressionSet variables = 0;
    for (int i = 0; i < block->branching.count; i++) {
        mentioned |= ONLY(block->branching.objects[i]);
        for (const QueryBlock *inner = block->branching.branches[i]; inner;
             inner = inner->previous) {
            variables |= query_block_variables(plan, inner);
        }
    }
    return variables | expressions_variables(plan, mentioned) |
           graph_pattern_variables(plan, &block->pattern) |
           graph_pattern_variables(plan, &recursion->body);
}
