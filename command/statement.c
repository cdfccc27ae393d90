#include "command/statement.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/estimate.h"
#include "command/expression.h"
#include "compute/checkpoint_files.h"
#include "programs/traversal/groovy/chain.h"
#include "programs/traversal/groovy/idioms.h"
#include "programs/traversal/groovy/substitute.h"
#include "store/change.h"

static const StatementKind *const FAMILIES[] = {
    SHOW_ALGORITHM_STATEMENTS, ALGORITHM_STATEMENTS, TRANSACTION_STATEMENTS, SNAPSHOT_STATEMENTS,
    SHOW_SCHEMA_STATEMENTS,    GREMLIN_STATEMENTS,   SCHEMA_STATEMENTS,      INSERT_STATEMENTS,
    PROJECTION_STATEMENTS,     JOB_STATEMENTS,       SHOW_GRAPH_STATEMENTS,  COMPACT_STATEMENTS,
    FIND_STATEMENTS,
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
    ASSUME(head);
    const Syntax *second = statement->count > 1 ? head + 1 : NULL;
    Suggestion seconds = {second ? second->name : ""};
    const char *example = NULL;
    for (size_t family = 0; family < LENGTH(FAMILIES); family++) {
        for (const StatementKind *kind = FAMILIES[family]; kind->head; kind++) {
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
        Suggestion heads = {head->name};
        for (size_t i = 0; statement_kind_at(i); i++) {
            suggestion_offer(&heads, statement_kind_at(i)->head);
        }
        syntax_fail(statement->context, head, ERROR_SYNTAX, "no statement begins with \"%s\"%s",
                    head->name,
                    heads.best ? suggestion_advice(&heads)
                               : ", and no variable has that name; Gremlin begins as in g.V(), and "
                                 "UQL as in show().graph()");
    } else if (!second) {
        syntax_fail(statement->context, head, ERROR_SYNTAX, "say what to %s, as in %s().%s()",
                    head->name, head->name, example);
    } else {
        syntax_fail(statement->context, second, ERROR_SYNTAX, "%s() has no \"%s\"%s", head->name,
                    second->name, suggestion_advice(&seconds));
    }
    return NULL;
}

/* A transaction belongs to the session, so the options of the source in g.with(…).tx() are
 * dropped. */
const StatementKind *statement_take_chain(Statement *statement, const Syntax *chain) {
    size_t skipped = chain_is_transaction_call(chain) ? chain_source_length(chain) - 1 : 0;
    Chain plain = {statement->arena, chain};
    if (skipped &&
        (!chain_add_links(&plain, chain->items, 1) ||
         !chain_add_links(&plain, chain->items + 1 + skipped, chain->count - 1 - skipped))) {
        return NULL;
    }
    statement->links = skipped ? plain.links.items : chain->items;
    statement->count = chain->count - skipped;
    return find_kind(statement);
}

Evaluator statement_evaluator(const Statement *statement, bool runs) {
    Instance *instance = statement->session->instance;
    return (Evaluator){statement->arena, runs ? &instance->projections : NULL, &instance->plugins};
}

/* Takes a final ;[] and an assignment off the tree. */
static bool unwrap(Statement *statement, Syntax *tree) {
    statement->is_silent = syntax_is(tree, SYNTAX_OPERATOR, ";[]");
    *tree = statement->is_silent ? tree->items[0] : *tree;
    TRY(idioms_rewrite_statement(statement->arena, tree));
    if (syntax_is(tree, SYNTAX_OPERATOR, "=")) {
        statement->target = syntax_word(tree->items);
        *tree = tree->items[1];
    }
    return true;
}

/* Finds the kind of a statement, and gives it its links. */
static bool interpret(Statement *statement, Substitution *substitution, Syntax *tree,
                      const StatementKind **kind) {
    TRY(unwrap(statement, tree));
    const Syntax *head = tree->kind == SYNTAX_CHAIN ? tree->items : tree;
    bool begins_with_variable =
        head->kind == SYNTAX_WORD && variables_find(statement->variables, head->name);
    TRY(substitute(substitution, tree));

    if (statement->target || expression_is_statement(tree) ||
        (begins_with_variable && !chain_is_traversal(tree) && !chain_is_transaction_call(tree))) {
        statement->links = tree;
        statement->count = 1;
        return (*kind = &EXPRESSION_STATEMENT);
    }
    return (*kind = statement_take_chain(statement, tree));
}

/* Evaluates the arguments of a UQL statement, and takes off a final .estimate(). Expressions and
 * traversals evaluate their own arguments, within their jobs. */
static bool prepare_links(Statement *statement, const StatementKind *kind, Evaluator *evaluator,
                          bool *estimates) {
    if (statement->links->kind == SYNTAX_CALL) {
        Syntax chain =
            syntax_node(statement->links, SYNTAX_CHAIN, "", statement->links, statement->count);
        TRY(evaluate_uql(evaluator, &chain));
        statement->links = chain.items;
        TRY(!kind->second || statement_arity(statement, statement->links, 0, 0));
    } else if (kind->second && strcmp(kind->head, "g") != 0) {
        TRY(statement_arity(statement, statement->links, 0, 0));
    }
    return estimate_detach(statement, kind, estimates);
}

static void change_variables(const Statement *statement, const Substitution *substitution) {
    VECTOR_EACH(name, &substitution->spent) {
        variables_spend(statement->variables, *name);
    }
    if (statement->assignment.variable.arena) {
        variables_assign(statement->variables, &statement->assignment);
    }
}

static bool check(Statement *statement, const Passage *passage, bool *may_add_data) {
    Substitution substitution = {statement->arena, statement->variables};
    Evaluator evaluator = statement_evaluator(statement, false);
    const StatementKind *kind;
    Syntax *tree;
    bool estimates;
    TRY(ALLOCATE(statement->arena, tree, 1) &&
        syntax_parse_statement(statement->arena, passage, tree) &&
        interpret(statement, &substitution, tree, &kind) &&
        prepare_links(statement, kind, &evaluator, &estimates));

    /* A pending value needs the graph, so its statement is not checked before it runs. Nor need it
     * create a database: it reads one that exists, or that an earlier statement fills. */
    TRY(evaluator.is_pending || kind->check(statement));
    *may_add_data |= statement->may_add_data && !estimates;
    change_variables(statement, &substitution);
    return true;
}

bool statement_check(Session *session, Arena *arena, const Passage *passage, Variables *variables,
                     bool *may_add_data) {
    Statement statement = {session, session->context, arena, passage->text, .variables = variables};
    session->context->muted = true;
    bool sound = check(&statement, passage, may_add_data);
    session->context->muted = false;
    return sound;
}

/* A checkpoint belongs to the text of its statement, and to the values of the variables in it. */
static bool begin_checkpoints(const Statement *statement, const Names *used) {
    CheckpointFiles *checkpoints = statement->context->checkpoints;
    uint64_t values = 0;
    for (size_t i = 0; checkpoints && i < used->count; i++) {
        values = hash_combine(
            values, hash_text(variables_find(statement->variables, used->items[i])->meaning));
    }
    return checkpoint_files_begin_statement(checkpoints, statement->text, values);
}

static bool ignore_columns(void *closure, const char *const *columns, size_t count) {
    (void)closure;
    (void)columns;
    (void)count;
    return true;
}

static bool ignore_rows(void *closure, ResultRows rows) {
    (void)closure;
    (void)rows;
    return true;
}

/* Until the statement ends, the session's results go nowhere. */
static bool silence(const Statement *statement) {
    static const ResultSink NOWHERE = {ignore_columns, ignore_rows};
    return (statement->session->results =
                results_open(statement->arena, (ResultOptions){.sink = &NOWHERE}));
}

/* Whether a statement may run in a failed transaction: g.tx().rollback() and the like, but also tx
 * = g.tx(). */
static bool concerns_transaction(const Statement *statement, const StatementKind *kind) {
    const Syntax *node = statement->links;
    return kind == TRANSACTION_STATEMENTS ||
           (kind == &EXPRESSION_STATEMENT && chain_begins_with(node, "g") &&
            !chain_is_traversal(node) && chain_source_length(node) < node->count);
}

bool statement_check_transaction(const Statement *statement) {
    return statement->session->transaction != TRANSACTION_FAILED ||
           statement_fail(statement, statement->links, FAILED_TRANSACTION);
}

static bool run_tree(Statement *statement, Substitution *substitution, Syntax *tree) {
    Evaluator evaluator = statement_evaluator(statement, true);
    const StatementKind *kind;
    bool estimates;
    TRY(interpret(statement, substitution, tree, &kind));
    TRY(concerns_transaction(statement, kind) || statement_check_transaction(statement));
    TRY(begin_checkpoints(statement, &substitution->used) &&
        (!statement->is_silent || silence(statement)) &&
        prepare_links(statement, kind, &evaluator, &estimates));
    if (estimates) {
        return estimate_print(statement, kind);
    }
    TRY(!kind->job || (statement->job = (kind->is_often_brief ? job_begin_if_slow : job_begin)(
                           statement->session->instance->database, statement->arena, kind->job,
                           statement->text)));
    return kind->estimate ? estimate_run_with_retry(statement, kind) : kind->run(statement);
}

bool statement_run_tree(Session *session, Arena *arena, const Passage *passage,
                        const Syntax *given) {
    Statement statement = {session, session->context, arena, passage->text,
                           .variables = &session->variables};
    Substitution substitution = {arena, statement.variables};
    Results *results = session->results;
    Syntax tree = given ? *given : (Syntax){0};
    cancellation_begin(session->context);
    bool succeeded = (given || syntax_parse_statement(arena, passage, &tree)) &&
                     run_tree(&statement, &substitution, &tree);
    succeeded = cluster_agree(session->context) && succeeded;
    session->results = results;
    if (succeeded) {
        change_variables(&statement, &substitution);
    }
    cancellation_end(session->context);
    checkpoint_files_end_statement(session->context->checkpoints);
    change_note_in_error(session->context);
    job_end(statement.job);
    return succeeded;
}

bool statement_run(Session *session, Arena *arena, const Passage *passage) {
    return statement_run_tree(session, arena, passage, NULL);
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

bool statement_algorithm(const Statement *statement, const Syntax *node,
                         const Algorithm **algorithm) {
    const char *name = syntax_word(node);
    return (name || statement_name(statement, node, &name)) &&
           (*algorithm =
                algorithm_find(statement->context, &statement->session->instance->plugins, name));
}

bool statement_locate_error(const Statement *statement, const Syntax *node) {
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
