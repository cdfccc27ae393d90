/* Statements that begin with `g`, and those that describe what may follow it. */
#include "command/statement.h"
#include "programs/traversal/groovy/evaluate.h"
#include "programs/traversal/signature.h"

static bool read_query(const Statement *statement, Evaluator *evaluator, Query *query) {
    Syntax chain =
        syntax_node(statement->links, SYNTAX_CHAIN, "", statement->links, statement->count);
    return evaluate_query(evaluator, statement->arena, &chain, query);
}

static bool check_traversal(Statement *statement) {
    Evaluator evaluator = statement_evaluator(statement, false);
    Query query;
    TRY(read_query(statement, &evaluator, &query));
    statement->may_add_data |= evaluator.writes;
    return true;
}

static bool run_traversal(Statement *statement) {
    Session *session = statement->session;
    Evaluator evaluator = statement_evaluator(statement, true);
    Query query;
    return read_query(statement, &evaluator, &query) &&
           query_run(statement->arena, &query, evaluator.projections, session->results,
                     session->options);
}

static bool estimate_traversal(Statement *statement, MemoryEstimate *estimate) {
    Evaluator evaluator = statement_evaluator(statement, true);
    Query query;
    TRY(read_query(statement, &evaluator, &query));
    return query_estimate(statement->arena, &query, statement->session->instance->database,
                          estimate);
}

static bool describe_step(const Statement *statement, const char *topic, const StepKind *kind,
                          Values *cells) {
    Buffer forms = {statement->arena};
    TRY(signature_describe(&forms, kind->name, kind->signature));
    Value row[] = {value_of_string(topic), value_of_text(VALUE_STRING, buffer_text(&forms)),
                   statement_text(kind->modulators), value_of_string(kind->summary)};
    return statement_add_row(statement, cells, row, LENGTH(row));
}

static bool list_steps(const Statement *statement, Values *cells) {
    const Syntax *call = &statement->links[1];
    const char *topic = "";
    Suggestion sought = {0};
    TRY(statement_takes(statement, 0, 1));
    TRY(call->count == 0 || statement_name(statement, call->items, &sought.typed));
    for (const StepKind *const *family = STEP_FAMILIES; *family; family++) {
        topic = (*family)->name ? topic : (*family)->summary;
        for (const StepKind *kind = *family; kind->name; kind++) {
            if (kind->traits & STEP_HIDDEN) {
                continue;
            }
            if (sought.typed && strcmp(sought.typed, kind->name) != 0) {
                suggestion_offer(&sought, kind->name);
            } else {
                TRY(describe_step(statement, topic, kind, cells));
            }
        }
    }
    return cells->count || statement_fail(statement, call->items, "there is no step \"%s\"%s",
                                          sought.typed, suggestion_advice(&sought));
}

static bool check_show_steps(Statement *statement) {
    return list_steps(statement, &(Values){0});
}

static bool show_steps(Statement *statement) {
    static const char *const COLUMNS[] = {"topic", "forms", "modulators", "description"};
    Values cells = {0};
    return list_steps(statement, &cells) &&
           statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool show_rewrites(Statement *statement) {
    static const char *const COLUMNS[] = {"name", "description"};
    Values cells = {0};
    TRY(statement_takes(statement, 0, 0));
    for (Rewrite rewrite = REWRITE_NONE + 1; rewrite < REWRITES; rewrite++) {
        Value row[] = {value_of_string(REWRITE_KINDS[rewrite].name),
                       value_of_string(REWRITE_KINDS[rewrite].summary)};
        TRY(statement_add_row(statement, &cells, row, LENGTH(row)));
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

const StatementKind GREMLIN_STATEMENTS[] = {
    {"g", NULL, "traversal", check_traversal, run_traversal, .is_often_brief = true,
     .estimate = estimate_traversal},
    {"show", "step", NULL, check_show_steps, show_steps},
    {"show", "rewrite", NULL, statement_check_bare, show_rewrites},
    {NULL},
};
