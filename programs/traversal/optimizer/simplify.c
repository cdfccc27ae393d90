#include "programs/traversal/optimizer/simplify.h"

/* Rewrites a test of whether a subquery's count is zero as a test for any row. The expression is
 * changed in place: it stays a condition, with the same variables. */
static bool rewrite_count_as_exists(LogicalPlan *plan, ExpressionId id) {
    Expression *test = &plan->expressions[id];
    const Expression *tested = &plan->expressions[test->operands[0]];
    const Expression *count = &plan->expressions[tested->operands[0]];
    if (test->kind != EXPRESSION_TEST || tested->kind != EXPRESSION_COALESCE ||
        count->kind != EXPRESSION_SUBQUERY || count->block->aggregation.measure != MEASURE_COUNT ||
        plan->count == MOST_EXPRESSIONS) {
        return true;
    }

    Code zero = plan->expressions[tested->operands[1]].constant;
    CodeSet positive = {(const Code[]){2, tested->encoding.most + 1}, 2};
    CodeSet passing;
    QueryBlock *block;
    TRY(code_set_intersect(plan->arena, test->set, positive, &passing));
    bool wants_rows = code_set_includes(&passing, &positive);
    if (zero != 1 || code_set_has(&test->set, zero) == wants_rows ||
        (!wants_rows && passing.count)) {
        return true;
    }

    TRY(ALLOCATE(plan->arena, block, 1));
    *block = *count->block;
    block->aggregation = (Aggregation){0};
    Expression exists = {EXPRESSION_SUBQUERY,
                         .encoding.most = 1,
                         .block = block,
                         .first_own = count->first_own,
                         .row_number = count->row_number,
                         .variables = count->variables,
                         .joins = ONLY(id)};
    ExpressionId added;
    if (wants_rows) {
        *test = exists;
        return true;
    }
    TRY(expression_add(plan, exists, &added));
    *test = (Expression){
        EXPRESSION_NOT,      1, {added}, exists.encoding, .variables = exists.variables,
        .joins = ONLY(added)};
    return true;
}

static bool is_pattern_test(const Expression *expression) {
    return expression->kind == EXPRESSION_SUBQUERY && !expression->block->previous &&
           expression->block->aggregation.measure == MEASURE_NONE;
}

static bool rewrite_exists_as_adjacency(const LogicalPlan *plan, Expression *exists) {
    if (!is_pattern_test(exists) || exists->block->pattern.vertices ||
        expressions_count(exists->block->pattern.edges) != 1) {
        return true;
    }
    const GraphPattern *pattern = &exists->block->pattern;
    ExpressionId id = expressions_first(pattern->edges);
    const Expression *edge = &plan->expressions[id];
    const Relation *relation;
    EXPRESSIONS_EACH(condition, pattern->conditions) {
        if (condition_labels_edge(plan, condition) != id) {
            return true;
        }
    }
    TRY(relation = graph_pattern_relation(plan, pattern, id, 0));
    exists->kind = EXPRESSION_ADJACENT;
    exists->count = 2;
    exists->operands[0] = edge->operands[0];
    exists->operands[1] = edge->operands[1];
    exists->labels = relation->edge_set->labels;
    exists->either_way = edge->either_way;
    return true;
}

bool simplify_expressions(LogicalPlan *plan) {
    for (ExpressionId id = 1; id < plan->count; id++) {
        Expression *expression = &plan->expressions[id];
        TRY(rewrite_count_as_exists(plan, id) && rewrite_exists_as_adjacency(plan, expression));
        if (expression->joins && expression->kind < EXPRESSION_ADJACENT) {
            expression->joins = 0;
            for (int i = 0; i < expression->count; i++) {
                expression->joins |= plan->expressions[expression->operands[i]].joins;
            }
        }
    }
    return true;
}

bool simplify_semi_joins(LogicalPlan *plan, GraphPattern *pattern) {
    ExpressionSet tried = 0;
    for (ExpressionSet left; (left = pattern->conditions & ~tried);) {
        ExpressionId id = expressions_first(left);
        const Expression *condition = &plan->expressions[id];
        bool functional = false;
        tried |= ONLY(id);
        TRY(!(is_pattern_test(condition) || condition->kind == EXPRESSION_ADJACENT) ||
            graph_pattern_is_functional(plan, &condition->block->pattern, NULL, &functional));
        if (functional) {
            pattern->conditions &= ~ONLY(id);
            graph_pattern_merge(pattern, &condition->block->pattern);
        }
    }
    return true;
}

static bool narrow_domains(const LogicalPlan *plan, const GraphPattern *pattern,
                           const Relation *(*relations)[2], Domains *domains) {
    EXPRESSIONS_EACH(id, pattern->conditions) {
        const Expression *test = &plan->expressions[id];
        CodeSet *domain = &domains->of[test->operands[0]];
        TRY(test->kind != EXPRESSION_TEST ||
            !expressions_have(pattern->vertices, test->operands[0]) ||
            code_set_intersect(plan->arena, *domain, test->set, domain));
    }
    EXPRESSIONS_EACH(edge, pattern->edges) {
        for (int end = 0; end < 2; end++) {
            ExpressionId vertex = plan->expressions[edge].operands[end];
            TRY(!expressions_have(pattern->vertices, vertex) ||
                code_set_intersect(plan->arena, domains->of[vertex],
                                   end ? relations[edge][0]->far : relations[edge][0]->near,
                                   &domains->of[vertex]));
        }
    }
    return true;
}

static bool always_holds(const LogicalPlan *plan, const GraphPattern *pattern,
                         const Relation *(*relations)[2], const Domains *domains, ExpressionId id,
                         bool *holds) {
    const Expression *test = &plan->expressions[id];
    const Expression *tested = &plan->expressions[test->operands[0]];
    ExpressionId element = tested->operands[0];
    *holds = expressions_have(pattern->edges, condition_labels_edge(plan, id)) ||
             (test->kind == EXPRESSION_TEST && tested->kind == EXPRESSION_VERTEX &&
              code_set_includes(&test->set, &domains->of[test->operands[0]]));
    if (*holds || test->kind != EXPRESSION_TEST || tested->kind != EXPRESSION_ATTRIBUTE ||
        !code_set_covers(&test->set, 1, tested->encoding.most)) {
        return true;
    }

    const EdgeColumn *column;
    if (tested->attribute->kind == KIND_VERTEX) {
        TRY(attribute_of_owned(tested->attribute));
        *holds = code_set_includes(&tested->attribute->complete, &domains->of[element]);
    } else if (expressions_have(pattern->edges, element)) {
        TRY(column = attribute_of_edges(tested->attribute, relations[element][0]));
        *holds = column->complete;
    }
    return true;
}

bool simplify_conditions(const LogicalPlan *plan, GraphPattern *pattern,
                         const Relation *(*relations)[2], Domains *domains) {
    TRY(narrow_domains(plan, pattern, relations, domains));
    EXPRESSIONS_EACH(id, pattern->conditions) {
        bool holds;
        TRY(always_holds(plan, pattern, relations, domains, id, &holds));
        pattern->conditions &= holds ? ~ONLY(id) : ~(ExpressionSet)0;
    }
    return true;
}
