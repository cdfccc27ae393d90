#include "command/statement.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/estimate.h"
#include "compute/checkpoint_files.h"
#include "store/change.h"

static const StatementKind *const FAMILIES[] = {
    ALGORITHM_STATEMENTS,  GREMLIN_STATEMENTS, SCHEMA_STATEMENTS, INSERT_STATEMENTS,
    PROJECTION_STATEMENTS, JOB_STATEMENTS,     GRAPH_STATEMENTS,  FIND_STATEMENTS,
};

const StatementKind *statement_kind_at(size_t index) {
    for (size_t family = 0; family < LENGTH(FAMILIES); family++) {
        for (const StatementKind *kind = FAMILIES[family]; kind->head; kind++) {
            if (index-- == 0) {
                return kind;
            }
        }
    }
    return NULL;
}

static const StatementKind *find_kind(const Statement *statement) {
    const Syntax *head = statement->links;
    const Syntax *second = statement->count > 1 ? head + 1 : NULL;
    Suggestion heads = {head->name};
    Suggestion seconds = {second ? second->name : ""};
    const char *example = NULL;
    for (size_t family = 0; family < LENGTH(FAMILIES); family++) {
        for (const StatementKind *kind = FAMILIES[family]; kind->head; kind++) {
            suggestion_offer(&heads, kind->head);
            if (strcmp(kind->head, head->name) != 0) {
                continue;
            }
            if (!kind->second || strcmp(kind->second, seconds.typed) == 0) {
                return kind;
            }
            suggestion_offer(&seconds, kind->second);
            example = example ? example : kind->second;
        }
    }
    if (!example) {
        syntax_fail(statement->context, head, ERROR_SYNTAX, "no statement begins with \"%s\"%s",
                    head->name,
                    heads.best ? suggestion_advice(&heads)
                               : "; Gremlin begins as in g.V(), and UQL as in show().graph()");
    } else if (!second) {
        syntax_fail(statement->context, head, ERROR_SYNTAX, "say what to %s, as in %s().%s()",
                    head->name, head->name, example);
    } else {
        syntax_fail(statement->context, second, ERROR_SYNTAX, "%s() has no \"%s\"%s", head->name,
                    second->name, suggestion_advice(&seconds));
    }
    return NULL;
}

static bool parse(Statement *statement, const Passage *passage, const StatementKind **kind,
                  bool *estimates) {
    Syntax chain;
    TRY(syntax_parse_statement(statement->arena, passage, &statement->session->variables, &chain));
    statement->links = chain.items;
    statement->count = chain.count;
    TRY(*kind = find_kind(statement));
    TRY(!(*kind)->second || statement_arity(statement, statement->links, 0, 0));
    return estimate_detach(statement, *kind, estimates);
}

bool statement_check(Session *session, Arena *arena, const Passage *passage, bool *fills) {
    Statement statement = {session, session->context, arena, passage->text};
    const StatementKind *kind;
    bool estimates;
    session->context->muted = true;
    bool sound = parse(&statement, passage, &kind, &estimates) && kind->check(&statement);
    session->context->muted = false;
    *fills |= sound && statement.fills && !estimates;
    return sound;
}

static bool parse_and_run(Statement *statement, const Passage *passage) {
    const StatementKind *kind;
    bool estimates;
    TRY(parse(statement, passage, &kind, &estimates));
    if (estimates) {
        return estimate_print(statement, kind);
    }
    TRY(!kind->job || (statement->job = (kind->is_often_brief ? job_begin_if_slow : job_begin)(
                           statement->session->instance->database, statement->arena, kind->job,
                           statement->text)));
    return kind->estimate ? estimate_guard(statement, kind) : kind->run(statement);
}

bool statement_run(Session *session, Arena *arena, const Passage *passage) {
    Statement statement = {session, session->context, arena, passage->text};
    cancellation_begin(session->context);
    bool succeeded =
        checkpoint_files_begin_statement(session->context->checkpoints, passage->text) &&
        parse_and_run(&statement, passage);
    succeeded = cluster_agree(session->context) && succeeded;
    cancellation_end(session->context);
    checkpoint_files_end_statement(session->context->checkpoints);
    change_admit(session->context);
    job_end(statement.job);
    return succeeded;
}

bool statement_arity(const Statement *statement, const Syntax *link, size_t least, size_t most) {
    if (link->kind != SYNTAX_CALL) {
        return syntax_fail(statement->context, link, ERROR_SYNTAX, "expected %s(…)", link->name);
    }
    if (link->count >= least && link->count <= most) {
        return true;
    }
    size_t bound = link->count < least ? least : most;
    return statement_fail(statement, link, "%s() takes %s%zu argument%s, not %zu", link->name,
                          least == most         ? ""
                          : link->count < least ? "at least "
                                                : "at most ",
                          bound, bound == 1 ? "" : "s", link->count);
}

bool statement_ends_after(const Statement *statement, size_t count) {
    return statement->count <= count ||
           syntax_fail(statement->context, &statement->links[count], ERROR_SYNTAX,
                       "\"%s\" cannot follow %s()", statement->links[count].name,
                       statement->links[count - 1].name);
}

bool statement_takes(const Statement *statement, size_t least, size_t most) {
    return statement_arity(statement, &statement->links[1], least, most) &&
           statement_ends_after(statement, 2);
}

bool statement_check_bare(Statement *statement) {
    return statement_takes(statement, 0, 0);
}

bool statement_name(const Statement *statement, const Syntax *node, const char **name) {
    Value text = node->value;
    if (!value_is_name(text) || text.length == 0) {
        return statement_fail(statement, node, "expected a name in quotes");
    }
    return (*name = arena_copy(statement->arena, value_text(text)));
}

bool statement_schema(const Statement *statement, const Syntax *node, bool wildcard,
                      const char **name) {
    if (node->kind != SYNTAX_SCHEMA || node->count) {
        return statement_fail(statement, node, "expected a schema, such as @default");
    }
    *name = strcmp(node->name, "*") == 0 ? NULL : node->name;
    return *name || wildcard || statement_fail(statement, node, "name one schema, not all");
}

bool statement_blame(const Statement *statement, const Syntax *node) {
    Error error = statement->context->error;
    context_recover(statement->context);
    return syntax_fail(statement->context, node, error.kind, "%s", error.message);
}

bool statement_add_row(const Statement *statement, Values *cells, const Value *row, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(VECTOR_PUSH(statement->arena, cells, row[i]));
    }
    return true;
}

bool statement_print(const Statement *statement, const char *const *columns, size_t count,
                     const Values *cells) {
    return results_print(statement->session->results, columns, count, cells);
}
