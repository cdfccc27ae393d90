/* Steps that use a traverser's history: its path and its sack. */
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/gremlin/translation.h"

enum {
    LARGEST_INCREMENT = 1 << 20 /* With larger constants, an induction might overflow. */
};

static bool read_induction(Translation *translation, Induction induction) {
    Encoding encoding = {induction.type, .widens = induction.type != VALUE_LONG,
                         .step = (uint64_t)induction.per_level,
                         .bias = (uint64_t)(induction.base - induction.per_level),
                         .most = UINT32_MAX};
    TRY(induction.type && !induction.relative);
    translation->object = (Term){TERM_SCALAR};
    if (!induction.level) {
        translation->object.otherwise = encoding_decode(&encoding, 1);
        return true;
    }
    return expression_add(translation->plan,
                          (Expression){EXPRESSION_COPY, 1, {induction.level}, encoding},
                          &translation->object.id);
}

/* Updates the sack by a sum, difference or product. One side must be a double, since the arithmetic
 * is then that of math(). */
static bool calculate_sack(Translation *translation, const Step *step, Operation operation,
                           Term operand) {
    static const char *const FORMULAS[] = {
        [OPERATION_SUM] = "a + b", [OPERATION_MINUS] = "a - b", [OPERATION_MULT] = "a * b"};
    LogicalPlan *plan = translation->plan;
    Expression math = {EXPRESSION_MATH, 2, .encoding = encoding_of_reals(VALUE_DOUBLE)};
    Formula *formula;
    TRY(operation < LENGTH(FORMULAS) && (!operand.id || operand.otherwise.type == VALUE_ABSENT) &&
        term_expression(plan, translation->sack_value, &math.operands[0]) &&
        term_expression(plan, operand, &math.operands[1]));
    const Encoding *a = &plan->expressions[math.operands[0]].encoding;
    const Encoding *b = &plan->expressions[math.operands[1]].encoding;
    TRY(encoding_is_number(a) && encoding_is_number(b) &&
        (a->type == VALUE_DOUBLE || b->type == VALUE_DOUBLE));
    translation->sack_value = (Term){TERM_SCALAR};
    return (math.formula = ALLOCATE(plan->arena, formula, 1)) &&
           formula_parse(plan->arena, step->syntax, text_of(FORMULAS[operation]), formula) &&
           expression_add(plan, math, &translation->sack_value.id);
}

static bool translate_sack(Translation *translation, const Step *step) {
    Induction *sack = &translation->sack;
    Term operand;
    if (!step->operands.count) {
        translation->object = translation->sack_value;
        return translation->object.kind || read_induction(translation, *sack);
    }
    Operation operation = operation_of_token(step_value(step, 0));
    TRY(translate_first(translation, modulator_traversal(step_modulator(step, "by", 0)),
                        translation->object, true, &operand) &&
        operand.kind == TERM_SCALAR);
    if (sack->type && operation == OPERATION_SUM && !operand.id &&
        value_is_integer(operand.otherwise) && operand.otherwise.word < LARGEST_INCREMENT) {
        sack->type = LARGER(sack->type, (ValueType)operand.otherwise.type);
        sack->base += operand.otherwise.integer;
        translation->sack_value = (Term){0};
        return true;
    }
    sack->type = VALUE_ABSENT;
    if (operation == OPERATION_ASSIGN) {
        translation->sack_value = operand;
        return !translation->in_loop && (!operand.id || operand.otherwise.type == VALUE_ABSENT);
    }
    return calculate_sack(translation, step, operation, operand);
}

/* Only path().count(local) is translated, since a plan knows just the length of a path. */
static bool translate_path(Translation *translation, const Step *step) {
    const Step *next = translation_peek(translation);
    TRY(!step->modulators.count && step_is(next, "count") && step_is_local(next) &&
        read_induction(translation, translation->path_length));
    translation->next++;
    translation->path_length.base++;
    translation->path = NULL;
    return true;
}

static bool is_end(const LogicalPlan *plan, Term edge, Term vertex) {
    const ExpressionId *ends = plan->expressions[edge.id].operands;
    return vertex.kind == TERM_VERTEX && (vertex.id == ends[0] || vertex.id == ends[1]);
}

/* Whether the path has only vertices, and edges that stand between their own ends. Such an edge can
 * only come again if a vertex does. */
static bool is_walk(const LogicalPlan *plan, const PathEntry *last) {
    Term after = {0};
    for (const PathEntry *entry = last; entry->previous; entry = entry->previous) {
        Term object = entry->object;
        TRY(object.kind == TERM_VERTEX ||
            (object.kind == TERM_EDGE && is_end(plan, object, after) &&
             is_end(plan, object, entry->previous->object)));
        after = object;
    }
    return true;
}

static bool translate_simple_path(Translation *translation, const Step *step) {
    ExpressionSet distinct = 0;
    ExpressionId condition;
    TRY(translation->path && !step->modulators.count &&
        is_walk(translation->plan, translation->path));
    for (const PathEntry *entry = translation->path; entry->previous; entry = entry->previous) {
        for (const PathEntry *earlier = entry->previous;
             entry->object.kind == TERM_VERTEX && earlier; earlier = earlier->previous) {
            TRY(earlier->object.kind != TERM_VERTEX ||
                term_compare(translation->plan, entry->object, earlier->object,
                             FOUND_LESS | FOUND_GREATER | FOUND_UNORDERED, &condition));
            distinct |= earlier->object.kind == TERM_VERTEX ? ONLY(condition) : 0;
        }
    }
    if (step_is(step, "simplePath")) {
        translation->pattern.conditions |= distinct;
        return true;
    }
    return expression_all(translation->plan, distinct, &condition) &&
           expression_of(translation->plan, EXPRESSION_NOT, condition, 0, &condition) &&
           translation_require(translation, condition);
}

const TranslationRow HISTORY_TRANSLATIONS[] = {
    {"sack", translate_sack},
    {"path", translate_path},
    {"simplePath cyclicPath", translate_simple_path},
    {NULL},
};
