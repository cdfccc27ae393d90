#include "programs/traversal/explain.h"

#include "loader/writers/display.h"
#include "loader/writers/json_value.h"
#include "programs/traversal/planner/describe.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/vector_query.h"

enum {
    INDENT = 2,
    LONGEST_STEP = 60, /* In bytes. More operands than fit are left out. */
};

static const Value BLANK = {VALUE_STRING, .text = ""};

static bool add_value(Buffer *text, Value value) {
    return value.type == VALUE_STRING ? json_add_string(text, value_text(value))
                                      : display_add(text, value);
}

static bool add_operand(Buffer *text, const Operand *operand) {
    const Predicate *predicate = operand->predicate;
    if (operand->traversal || (predicate && predicate->connective)) {
        return buffer_add_string(text, "…");
    }
    return predicate ? buffer_format(text, "%s(", predicate_name(predicate)) &&
                           add_value(text, predicate->argument) && buffer_add_byte(text, ')')
                     : add_value(text, operand->value);
}

static bool add_call(Buffer *text, const char *name, const Operands *operands) {
    size_t start = text->count;
    TRY(buffer_format(text, "%s(", name));
    VECTOR_EACH(operand, operands) {
        size_t before = text->count;
        TRY(buffer_add_string(text, operand == operands->items ? "" : ", ") &&
            add_operand(text, operand));
        if (text->count - start > LONGEST_STEP) {
            text->count = before;
            return buffer_add_string(text, "…)");
        }
    }
    return buffer_add_byte(text, ')');
}

static Value cell_of(const Buffer *text) {
    return text->count ? value_of_text(VALUE_STRING, buffer_text(text)) : BLANK;
}

bool explain_step(Arena *arena, const Step *step, int depth, Value *cell) {
    Buffer text = {arena};
    TRY(buffer_format(&text, "%*s", depth * INDENT, "") &&
        add_call(&text, step->kind->name, &step->operands));
    VECTOR_EACH(modulator, &step->modulators) {
        TRY(buffer_add_byte(&text, '.') && add_call(&text, modulator->name, &modulator->operands));
    }
    *cell = cell_of(&text);
    return true;
}

static const char *const COLUMNS[] = {"operator", "step", "detail"};

typedef struct Explanation {
    const Plan *plan;
    Arena *arena;
    Values cells;
} Explanation;

static bool add_row(Explanation *explanation, int depth, const char *name, Value step,
                    Value detail) {
    Arena *arena = explanation->arena;
    return name && (name = arena_format(arena, "%*s%s", depth * INDENT, "", name)) &&
           VECTOR_PUSH(arena, &explanation->cells, value_of_string(name)) &&
           VECTOR_PUSH(arena, &explanation->cells, step) &&
           VECTOR_PUSH(arena, &explanation->cells, detail);
}

static bool add_item(Buffer *list, bool applies, const char *item) {
    return !applies || buffer_format(list, "%s%s", list->count ? ", " : "", item);
}

static const Graph *graph_of(const Plan *plan) {
    return plan->vector_query ? plan->vector_query->graph : plan->graph;
}

static bool explain_loading(Explanation *explanation, ElementKind kind) {
    const Graph *graph = graph_of(explanation->plan);
    const Wanted *wanted = &graph->wanted[kind];
    Buffer list = {explanation->arena};
    TRY(add_item(&list, kind == KIND_EDGE && direction_has(graph->walked, SIDE_OUT), "out side") &&
        add_item(&list, kind == KIND_EDGE && direction_has(graph->walked, SIDE_IN), "in side"));
    if (kind == KIND_VERTEX || graph->named) {
        TRY(add_item(&list, wanted->ids, "ids") && add_item(&list, wanted->all_keys, "all keys"));
        VECTOR_EACH(key, &wanted->keys.keys) {
            TRY(wanted->all_keys || (add_item(&list, true, "") && json_add_string(&list, *key)));
        }
    }
    return add_row(explanation, 0, kind == KIND_VERTEX ? "load vertices" : "load edges", BLANK,
                   cell_of(&list));
}

static bool explain_source(Explanation *explanation) {
    const Plan *plan = explanation->plan;
    if (plan->named && plan->named->name) {
        return add_row(explanation, 0, "open projection", BLANK,
                       value_of_string(plan->named->name));
    }
    TRY(!plan->changes || add_row(explanation, 0, "open changes", BLANK,
                                  value_of_string("since the kept projection")));
    return rewrite_was_made(plan, REWRITE_STORED_COUNT) ||
           (explain_loading(explanation, KIND_VERTEX) &&
            (!graph_of(plan)->has_edges || explain_loading(explanation, KIND_EDGE)));
}

static bool explain_rewrites(Explanation *explanation) {
    for (Rewrite rewrite = REWRITE_NONE + 1; rewrite < REWRITES; rewrite++) {
        const RewriteKind *kind = &REWRITE_KINDS[rewrite];
        TRY(!rewrite_was_made(explanation->plan, rewrite) ||
            add_row(explanation, 0, arena_format(explanation->arena, "rewrite: %s", kind->name),
                    BLANK, value_of_string(kind->summary)));
    }
    return true;
}

static bool list_lanes(const Plan *plan, LaneSet lanes, Buffer *list) {
    static const char *const NAMES[FIRST_FREE_LANE] = {"object", "parent", "order", "path", "sack"};
    LANES_EACH(lane, lanes) {
        size_t label = (size_t)lane - FIRST_FREE_LANE;
        TRY(lane < FIRST_FREE_LANE ? add_item(list, true, NAMES[lane])
            : label < plan->labels.count
                ? add_item(list, true, "") &&
                      json_add_string(list, text_of(plan->labels.items[label]))
                : add_item(list, true, "temporary"));
    }
    return true;
}

static bool explain_subplan(Explanation *explanation, const Subplan *subplan, int depth) {
    Arena *arena = explanation->arena;
    const Step *former = NULL;
    VECTOR_EACH(each, &subplan->operators) {
        const Operator *op = *each;
        Value step = BLANK;
        Buffer carried = {arena};
        TRY(op->step == former || explain_step(arena, op->step, 0, &step));
        TRY(list_lanes(explanation->plan, op->live, &carried) &&
            add_row(explanation, depth, op->kind->name, step, cell_of(&carried)));
        former = op->step;

        bool several = op->children.count > 1;
        for (size_t i = 0; i < op->children.count; i++) {
            TRY(!several || add_row(explanation, depth + 1, arena_format(arena, "child %zu", i + 1),
                                    BLANK, BLANK));
            TRY(explain_subplan(explanation, op->children.items[i], depth + 1 + several));
        }
    }
    return true;
}

static bool explain_vector_query(Explanation *explanation) {
    const VectorQuery *query = explanation->plan->vector_query;
    OperatorLines lines = {0};
    TRY(!query || physical_plan_describe(query->prefix.plan, query->physical, 0, &lines));
    VECTOR_EACH(line, &lines) {
        const char *detail;
        TRY((detail = arena_format(explanation->arena, "about %ld row%s", line->estimate,
                                   line->estimate == 1 ? "" : "s")) &&
            add_row(explanation, line->depth, line->name, value_of_string(line->subject),
                    value_of_string(detail)));
    }
    return true;
}

bool explain_plan(const Plan *plan, Results *results) {
    Explanation explanation = {plan, plan->arena};
    TRY(explain_source(&explanation) && explain_rewrites(&explanation) &&
        explain_vector_query(&explanation) && explain_subplan(&explanation, plan->root, 0));
    return results_print(results, COLUMNS, LENGTH(COLUMNS), &explanation.cells);
}
