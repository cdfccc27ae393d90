/* Steps on datetimes. */
#include "base/compare.h"
#include "base/datetime.h"
#include "programs/traversal/gremlin/translation.h"

/* Turns a datetime into its milliseconds as a long. Only the encoding changes, and not the
 * codes. */
static bool read_milliseconds(LogicalPlan *plan, Term date, Term *number) {
    Encoding encoding = plan->expressions[date.id].encoding;
    TRY(date.kind == TERM_SCALAR);
    if (!date.id) {
        *number =
            (Term){TERM_SCALAR, .otherwise = value_of_long(datetime_milliseconds(date.otherwise))};
        return date.otherwise.type == VALUE_DATETIME &&
               value_equal(datetime_of_milliseconds(number->otherwise.integer), date.otherwise);
    }
    TRY(encoding.type == VALUE_DATETIME && date.otherwise.type == VALUE_ABSENT &&
        (!date.optional || expression_of(plan, EXPRESSION_REQUIRE, date.id, 0, &date.id)));
    encoding.type = VALUE_LONG;
    encoding.variant = 0;
    *number = (Term){TERM_SCALAR};
    return expression_add(plan, (Expression){EXPRESSION_COPY, 1, {date.id}, encoding}, &number->id);
}

static bool translate_as_number(Translation *translation, const Step *step) {
    return !step->operands.count &&
           read_milliseconds(translation->plan, translation->object, &translation->object);
}

static bool translate_date_difference(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    Term dates[] = {translation->object, {TERM_SCALAR, .otherwise = step_value(step, 0)}};
    Expression difference = {EXPRESSION_DIFFERENCE, 2};
    int64_t least;
    int64_t most;
    TRY(!step->operands.items->traversal ||
        translate_first(translation, step->operands.items->traversal, translation->object, false,
                        &dates[1]));
    for (int i = 0; i < 2; i++) {
        TRY((dates[i].id || dates[i].otherwise.type == VALUE_DATETIME) &&
            read_milliseconds(plan, dates[i], &dates[i]) &&
            term_expression(plan, dates[i], &difference.operands[i]));
    }
    const Encoding *a = &plan->expressions[difference.operands[0]].encoding;
    const Encoding *b = &plan->expressions[difference.operands[1]].encoding;
    TRY(!__builtin_sub_overflow(code_integer(a, 1), code_integer(b, b->most), &least) &&
        !__builtin_sub_overflow(code_integer(a, a->most), code_integer(b, 1), &most));
    difference.encoding = (Encoding){VALUE_LONG, .step = 1, .bias = (uint64_t)least - 1,
                                     .most = (uint64_t)most - (uint64_t)least + 1};
    translation->object = (Term){TERM_SCALAR};
    return difference.encoding.most && expression_add(plan, difference, &translation->object.id);
}

const TranslationRow DATE_TRANSLATIONS[] = {
    {"asNumber", translate_as_number},
    {"dateDiff", translate_date_difference},
    {NULL},
};
