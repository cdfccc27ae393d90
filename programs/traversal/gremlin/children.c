/* Child traversals. One that only tests or reads its parent becomes an expression, one with a
 * single match joins the pattern, and any other is a subquery. */

#include "programs/traversal/gremlin/translation.h"

bool translate_child(Translation *translation, const Traversal *steps, Term object,
                     Translation *child) {
    *child = *translation;
    child->blocks = NULL;
    child->pattern = (GraphPattern){0};
    child->object = object;
    child->group_key = (Term){0};
    child->inlined_parent = 0;
    child->has_order = child->order_is_loose = false;
    child->first_own = child->first_free = translation->plan->count;
    TRY(++child->depth <= DEEPEST_TRANSLATED_CHILD &&
        translate_steps(child, steps, 0, steps->steps.count) && child->object.kind != TERM_GROUPS);
    memcpy(translation->same, child->same, sizeof child->same);
    return true;
}

bool translation_subquery(Translation *child, Aggregation aggregation, Encoding encoding,
                          ExpressionId *id) {
    Expression subquery = {EXPRESSION_SUBQUERY, .encoding = encoding,
                           .first_own = child->first_own};
    TRY(translation_end_block(child, (QueryBlock){.ending = ENDING_AGGREGATE, aggregation}) &&
        expression_add(child->plan, (Expression){EXPRESSION_INPUT}, &subquery.row_number));
    subquery.block = child->blocks;
    child->blocks = NULL;
    return expression_add(child->plan, subquery, id);
}

/* Whether a child has a result does not depend on a limit at its end. */
static Traversal without_limit(const Traversal *steps) {
    Traversal rest = *steps;
    const Step *last = rest.steps.count ? rest.steps.items[rest.steps.count - 1] : NULL;
    rest.steps.count -=
        step_is(last, "limit") &&
        (rest.steps.count < 2 || !step_is(rest.steps.items[rest.steps.count - 2], "order")) &&
        last->operands.count == 1 && step_value(last, 0).integer > 0;
    return rest;
}

bool translate_exists(Translation *translation, const Traversal *steps, ExpressionId *condition) {
    Traversal rest = without_limit(steps);
    Translation child;
    TRY(translate_child(translation, &rest, translation->object, &child));
    return has_only_conditions(&child)
               ? expression_all(child.plan, child.pattern.conditions, condition)
               : translation_subquery(&child, (Aggregation){0}, (Encoding){0}, condition);
}

static bool is_presence_of(const LogicalPlan *plan, ExpressionSet conditions, ExpressionId id) {
    const Expression *test = &plan->expressions[expressions_first(conditions)];
    return expressions_count(conditions) == 1 && test->kind == EXPRESSION_TEST &&
           test->operands[0] == id && code_set_includes(&test->set, &PRESENT_CODES);
}

/* Turns the scalar result of a child into an expression that is absent where the child has no
 * result. */
static bool make_optional(Translation *child, Term *result) {
    LogicalPlan *plan = child->plan;
    Term object = child->object;
    ExpressionId condition;
    *result = (Term){TERM_SCALAR, object.id, .optional = true};
    TRY((!object.id || object.otherwise.type == VALUE_ABSENT) &&
        term_expression(plan, object, &object.id));
    result->id = object.id;
    if (!has_only_conditions(child)) {
        return translation_subquery(child,
                                    (Aggregation){.measure = MEASURE_MIN, .operand = object.id},
                                    plan->expressions[object.id].encoding, &result->id);
    }
    return is_presence_of(plan, child->pattern.conditions, object.id) ||
           (expression_all(plan, child->pattern.conditions, &condition) &&
            expression_of(plan, EXPRESSION_WHEN, object.id, condition, &result->id));
}

bool translate_first(Translation *translation, const Traversal *steps, Term object, bool required,
                     Term *result) {
    Translation child;
    bool functional;
    *result = object;
    if (!steps) {
        return true;
    }
    Traversal rest = without_limit(steps);
    const PathEntry *path = translation->path;
    translation->path = NULL;
    TRY(translate_child(translation, &rest, object, &child) &&
        (!child.blocks ||
         (child.blocks->ending == ENDING_TOP && child.blocks->ranking.limit == 1)) &&
        child.object.kind != TERM_LOST &&
        graph_pattern_is_functional(child.plan, &child.pattern, child.same, &functional) &&
        functional);
    translation->path = path;
    *result = child.object;
    if (required && child.blocks) {
        TRY(make_optional(&child, result));
        result->optional = false;
        return translation_require_present(translation, result->id);
    }
    if (required) {
        graph_pattern_merge(&translation->pattern, &child.pattern);
        return true;
    }
    return (has_only_conditions(&child) && !child.pattern.conditions) ||
           make_optional(&child, result);
}

static bool translate_filter(Translation *translation, const Step *step) {
    ExpressionId condition;
    VECTOR_EACH(operand, &step->operands) {
        TRY(operand->traversal ? translate_exists(translation, operand->traversal, &condition)
                               : term_test(translation->plan, translation->object,
                                           operand->predicate, &condition));
        TRY((!step_is(step, "not") ||
             expression_of(translation->plan, EXPRESSION_NOT, condition, 0, &condition)) &&
            translation_require(translation, condition));
    }
    return step->operands.count > 0;
}

static bool translate_or(Translation *translation, const Step *step) {
    ExpressionId any = 0;
    ExpressionId condition;
    VECTOR_EACH(operand, &step->operands) {
        TRY(translate_exists(translation, operand->traversal, &condition) &&
            (!any || expression_of(translation->plan, EXPRESSION_OR, any, condition, &condition)));
        any = condition;
    }
    return any && translation_require(translation, any);
}

static bool translate_map(Translation *translation, const Step *step) {
    return translate_first(translation, step->operands.items->traversal, translation->object, true,
                           &translation->object);
}

/* Translates a local() with order() and limit() inline. If each vertex is exactly one row, the
 * ranking can group by the vertex, and needs no subquery. */
static bool translate_local_ranking(Translation *translation, const Traversal *steps) {
    const GraphPattern *pattern = &translation->pattern;
    bool ranks = false;
    TRY(!translation->depth && !translation->in_loop && !translation->blocks && !pattern->edges &&
        translation->object.kind == TERM_VERTEX &&
        pattern->vertices == ONLY(translation->object.id));
    VECTOR_EACH(step, &steps->steps) {
        TRY((!step_is_barrier(*step) || step_among(*step, "order limit")) &&
            !step_among(*step, "repeat aggregate match"));
        ranks |= step_is(*step, "order");
    }
    translation->inlined_parent = translation->object.id;
    TRY(ranks && translate_steps(translation, steps, 0, steps->steps.count));
    translation->inlined_parent = 0;

    return true;
}

/* flatMap() and local(). A child's changes to paths, labels and sacks stay within flatMap(), while
 * local() passes them on. */
static bool translate_all_results(Translation *translation, const Step *step) {
    const Traversal *steps = step->operands.items->traversal;
    Translation child = *translation;
    if (step_is(step, "local") && translate_local_ranking(&child, steps)) {
        *translation = child;
        return true;
    }
    TRY(translate_child(translation, steps, translation->object, &child) && !child.blocks);
    graph_pattern_merge(&translation->pattern, &child.pattern);
    translation->object = child.object;
    if (step_is(step, "local")) {
        memcpy(translation->labels, child.labels, sizeof child.labels);
        translation->path = child.path;
        translation->path_length = child.path_length;
        translation->sack = child.sack;
        translation->sack_value = child.sack_value;
    }
    return true;
}

const TranslationRow CHILD_TRANSLATIONS[] = {
    {"filter not and", translate_filter},
    {"or", translate_or},
    {"map", translate_map},
    {"flatMap local", translate_all_results},

    {NULL},
};
