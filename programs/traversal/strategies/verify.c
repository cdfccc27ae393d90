#include "programs/traversal/strategies/verify.h"

#include "base/compare.h"
#include "programs/traversal/operators/loop.h"
#include "programs/traversal/plan.h"

bool verify_loops(const Strategy *strategy, Traversal *traversal) {
    VECTOR_EACH(loop, &traversal->steps) {
        const Traversal *body = step_is(*loop, "repeat") ? loop_body(*loop) : &(Traversal){0};
        VECTOR_EACH(step, &body->steps) {
            if (step_reduces(*step) && strcmp((*step)->kind->name, "cap") != 0) {
                return step_fail(strategy->plan->context, *step,
                                 "%s() cannot be a step of repeat(); put it in local(), or reduce "
                                 "each level by withoutStrategies(%s)",
                                 (*step)->kind->name, strategy->kind->name);
            }
        }
    }
    return true;
}

bool verify_read_only(const Strategy *strategy, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        if ((*step)->kind->traits & STEP_WRITES) {
            return step_fail(strategy->plan->context, *step,
                             "%s() writes to the graph, which ReadOnlyStrategy forbids",
                             (*step)->kind->name);
        }
    }
    return true;
}

bool verify_no_programs(const Strategy *strategy, Traversal *traversal) {
    const Plan *plan = strategy->plan;
    VECTOR_EACH(step, &traversal->steps) {
        if ((*step)->kind->traits & STEP_RUNS_PROGRAM) {
            return step_fail(plan->context, *step, "%s() is a vertex program, which %s forbids",
                             (*step)->kind->name, strategy->kind->name);
        }
    }
    return !plan->on_computer ||
           syntax_fail(plan->context, strategy->call, ERROR_INVALID,
                       "%s forbids withComputer() and VertexProgramStrategy", strategy->kind->name);
}

/* Warns, fails, or does both or neither, as the strategy's options say. `violation` is NULL if
 * formatting it has failed. */
static bool report_violation(const Strategy *strategy, const Step *step, const char *violation) {
    Context *context = strategy->plan->context;
    TRY(violation);
    if (strategy_option(strategy, "logWarning")->value.integer) {
        step_warn(context, step, violation);
    }
    return !strategy_option(strategy, "throwException")->value.integer ||
           step_fail(context, step, "%s, which %s forbids", violation, strategy->kind->name);
}

/* outE().hasLabel("knows") names its label too. */
bool verify_edge_labels(const Strategy *strategy, Traversal *traversal) {
    Step **end = traversal->steps.items + traversal->steps.count;
    VECTOR_EACH(step, &traversal->steps) {
        const Step *next = step + 1 < end ? step[1] : *step;
        bool filtered = step_elements(*step) == TYPE_BIT(EDGE) && step_among(next, "hasLabel") &&
                        step_value(next, 0).type == VALUE_STRING;
        if (step_walks(*step) && !filtered &&
            (*step)->operands.count == step_among(*step, "to toE")) {
            TRY(report_violation(strategy, *step,
                                 arena_format(strategy->plan->arena, "%s() names no edge label",
                                              (*step)->kind->name)));
        }
    }
    return true;
}

static bool verify_key(const Strategy *strategy, const Step *step, Value key) {
    Value usual[] = {value_of_string("id"), value_of_string("label")};
    const Operand *given = strategy_option(strategy, "keys");
    Value reserved = given->syntax ? given->value : value_of_items(VALUE_SET, usual, LENGTH(usual));
    for (size_t i = 0; key.type == VALUE_STRING && i < reserved.length; i++) {
        if (value_same(reserved.items[i], key)) {
            return report_violation(strategy, step,
                                    arena_format(strategy->plan->arena,
                                                 "property() sets the reserved key \"%.*s\"",
                                                 TEXT_ARGUMENTS(value_text(key))));
        }
    }
    return true;
}

/* After a cardinality, property() has keys and values in turn, or a map of them. */
bool verify_keys(const Strategy *strategy, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        if (!step_is(*step, "property")) {
            continue;
        }
        Value first = step_value(*step, 0);
        bool skips =
            first.type == VALUE_TOKEN && !text_starts_with(value_text(first), text_of("T."));
        for (size_t i = skips; i < (*step)->operands.count; i += 2) {
            Value key = step_value(*step, i);
            TRY(verify_key(strategy, *step, key));
            for (size_t k = 0; key.type == VALUE_MAP && k < key.length; k += 2) {
                TRY(verify_key(strategy, *step, key.items[k]));
            }
        }
    }
    return true;
}
