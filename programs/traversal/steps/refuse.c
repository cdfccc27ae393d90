/* Steps that end a statement with an error: fail(), and those that Shoal does not have. */
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/steps/families.h"

static bool fail_row(const Row *row, bool *passes) {
    Value message = step_value(row->step, 0);
    *passes = false;
    Text text =
        message.type == VALUE_STRING ? value_text(message) : text_of("fail() step triggered");
    return syntax_fail(row->run->context, row->step->syntax, ERROR_FAIL_STEP, "%.*s",
                       TEXT_ARGUMENTS(text));
}

static bool refuse_call(Lowering *lowering, Step *step) {
    return syntax_fail(lowering->context, step->syntax, ERROR_UNSUPPORTED,
                       "there are no services to call(); show().algo() lists the algorithms, and "
                       "has() with a TextP searches text");
}

static bool refuse_io(Lowering *lowering, Step *step) {
    return syntax_fail(
        lowering->context, step->syntax, ERROR_UNSUPPORTED,
        "%s() is not supported; read a graph with `shoal import`, and write one with "
        "`shoal export`",
        step->kind->name);
}

const StepKind REFUSING_STEPS[] = {
    {"fail", "string/null?", NULL, "ends the statement with that message, if a traverser comes",
     .test = fail_row},
    {"call", "value/traversal*", NULL, "not supported: there are no services", STEP_STARTS,
     .lower = refuse_call},
    {"io", "string", NULL, "not supported: use `shoal import` or `shoal export`", STEP_STARTS,
     .lower = refuse_io},
    {"read", "", NULL, "not supported, like io()", .lower = refuse_io},
    {"write", "", NULL, "not supported, like io()", .lower = refuse_io},
    {NULL},
};
