#include "programs/traversal/logical/expression.h"

#include "programs/traversal/logical/query_block.h"

LogicalPlan *logical_plan_new(Arena *arena, Access *access) {
    LogicalPlan *plan;
    if (ALLOCATE(arena, plan, 1)) {
        plan->arena = arena;
        plan->access = access;
        plan->count = 1;
        plan->expressions[BULK_ID] =
            (Expression){EXPRESSION_BULK, .encoding.most = UINT64_MAX, .constant = 1};
    }
    return plan;
}

static bool is_variable(const Expression *expression) {
    return expression->kind >= EXPRESSION_VERTEX && expression->kind <= EXPRESSION_INPUT;
}

static void find_dependencies(LogicalPlan *plan, ExpressionId id) {
    Expression *expression = &plan->expressions[id];
    expression->variables = is_variable(expression) ? ONLY(id) : 0;
    expression->joins = expression->kind >= EXPRESSION_ADJACENT ? ONLY(id) : 0;
    for (int i = 0; !is_variable(expression) && i < expression->count; i++) {
        expression->variables |= plan->expressions[expression->operands[i]].variables;
        expression->joins |= plan->expressions[expression->operands[i]].joins;
    }
    for (const QueryBlock *block = expression->block;
         expression->kind == EXPRESSION_SUBQUERY && block; block = block->previous) {
        expression->variables |=
            query_block_variables(plan, block) & (ONLY(expression->first_own) - 1);
    }
}

bool encodings_agree(const Encoding *a, const Encoding *b) {
    return !encoding_is_real(a) && !encoding_is_real(b) && a->step == b->step &&
           a->bias == b->bias && a->dictionary == b->dictionary &&
           (a->type == b->type || (encoding_is_integer(a) && encoding_is_integer(b)));
}

static bool are_same(const Expression *a, const Expression *b) {
    bool plain = a->kind == EXPRESSION_ATTRIBUTE ||
                 (a->kind >= EXPRESSION_TEST && a->kind <= EXPRESSION_NOT);
    return plain && a->kind == b->kind &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           a->attribute == b->attribute && a->accepts == b->accepts &&
           code_set_includes(&a->set, &b->set) && code_set_includes(&b->set, &a->set);
}

bool expression_add(LogicalPlan *plan, Expression expression, ExpressionId *id) {
    for (*id = 0; *id < plan->count; ++*id) {
        if (are_same(&plan->expressions[*id], &expression)) {
            return true;
        }
    }
    TRY(plan->count < MOST_EXPRESSIONS);
    if (expression.kind == EXPRESSION_VERTEX) {
        const Numbering *numbering = &plan->access->numbering;
        expression.encoding =
            (Encoding){VALUE_VERTEX, .most = numbering_slots(numbering) << numbering->rank_bits};
    } else if (!expression.encoding.type) {
        expression.encoding.most =
            expression.kind == EXPRESSION_EDGE || expression.kind == EXPRESSION_INPUT ? UINT64_MAX
                                                                                      : 1;
    }
    plan->expressions[plan->count++] = expression;
    find_dependencies(plan, *id);
    return true;
}

bool expression_of(LogicalPlan *plan, ExpressionKind kind, ExpressionId a, ExpressionId b,
                   ExpressionId *id) {
    Expression expression = {kind, (a != 0) + (b != 0), {a, b}};
    if (a && kind < EXPRESSION_TEST) {
        expression.encoding = plan->expressions[a].encoding;
    }
    if (kind == EXPRESSION_NOT && plan->expressions[a].kind == EXPRESSION_NOT) {
        *id = plan->expressions[a].operands[0];
        return true;
    }
    return expression_add(plan, expression, id);
}

bool expression_test(LogicalPlan *plan, ExpressionId operand, CodeSet set, ExpressionId *id) {
    return code_set_index(plan->arena, &set, plan->expressions[operand].encoding.most) &&
           expression_add(plan, (Expression){EXPRESSION_TEST, 1, {operand}, .set = set}, id);
}

bool expression_all(LogicalPlan *plan, ExpressionSet conditions, ExpressionId *id) {
    if (!conditions) {
        return expression_add(plan, (Expression){EXPRESSION_CONSTANT, .constant = 1}, id);
    }
    *id = expressions_first(conditions);
    EXPRESSIONS_EACH(next, conditions & (conditions - 1)) {
        TRY(expression_of(plan, EXPRESSION_AND, *id, next, id));
    }
    return true;
}

ExpressionSet expressions_variables(const LogicalPlan *plan, ExpressionSet expressions) {
    ExpressionSet variables = 0;
    EXPRESSIONS_EACH(id, expressions) {
        variables |= plan->expressions[id].variables;
    }
    return variables;
}

ExpressionSet expressions_sources(const LogicalPlan *plan, ExpressionSet expressions) {
    ExpressionSet sources = 0;
    EXPRESSIONS_EACH(id, expressions) {
        const Expression *expression = &plan->expressions[id];
        bool is_source = is_variable(expression) || expression->kind == EXPRESSION_ATTRIBUTE ||
                         expression->kind >= EXPRESSION_ADJACENT;
        sources |= is_source ? ONLY(id) : 0;
        for (int i = 0; !is_source && i < expression->count; i++) {
            sources |= expressions_sources(plan, ONLY(expression->operands[i]));
        }
    }
    return sources;
}

ExpressionSet expressions_of_kind(const LogicalPlan *plan, ExpressionSet expressions,
                                  ExpressionKind kind) {
    ExpressionSet found = 0;
    EXPRESSIONS_EACH(id, expressions) {
        found |= plan->expressions[id].kind == kind ? ONLY(id) : 0;
    }
    return found;
}

void logical_plan_unify(LogicalPlan *plan, const uint8_t *same) {
    for (ExpressionId id = 1; id < plan->count; id++) {
        Expression *expression = &plan->expressions[id];
        if (same[id]) {
            *expression = (Expression){EXPRESSION_COPY, 1, {same[id]}, expression->encoding};
        }
        for (int i = 0; i < expression->count; i++) {
            expression->operands[i] = expression_representative(same, expression->operands[i]);
        }
        find_dependencies(plan, id);
    }
}
