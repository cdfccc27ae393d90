#include "server/evaluation.h"

#include "base/cluster.h"
#include "base/script.h"
#include "command/statement.h"
#include "programs/traversal/groovy/chain.h"
#include "programs/traversal/groovy/substitute.h"
#include "store/transaction.h"

#include <math.h>
#include <stdio.h>

typedef VECTOR(Passage) Passages;

static Context *context_of(const Evaluation *evaluation) {
    return evaluation->client->session.context;
}

/* The request's own timeout counts its wait in the queue, and cannot exceed the server's. */
static void set_deadline(Evaluation *evaluation) {
    double asked = evaluation->request.timeout;
    double own = asked > 0 ? asked - evaluation->header->waited : INFINITY;
    double allowed = evaluation->timeout > 0 ? evaluation->timeout : INFINITY;
    evaluation->is_shortened = own < allowed;
    evaluation->deadline = clock_seconds() + fmin(own, allowed);
}

/* Rewords a timeout to name the request's limit. The statement knows only the time that was left
 * for it. */
static void name_timeout(const Evaluation *evaluation) {
    Context *context = context_of(evaluation);
    Error *error = &context->error;
    if (error->kind == ERROR_STOPPED && clock_seconds() > evaluation->deadline - 0.001 &&
        !context->meter.wrote) {
        snprintf(error->message, sizeof error->message, "stopped by %s after %g s",
                 evaluation->is_shortened ? "evaluationTimeout" : "the server's --timeout",
                 evaluation->is_shortened ? evaluation->request.timeout : evaluation->timeout);
    }
}

/* Runs the tree, or the text if that is NULL. */
static bool run_statement(Evaluation *evaluation, const Passage *passage, const Syntax *tree,
                          bool is_answer) {
    Session *session = &evaluation->client->session;
    Arena *arena = arena_child(evaluation->arena);
    TRY(arena && reply_await_room(evaluation->reply) && cluster_agree(session->context));
    evaluation->reply->is_muted = !is_answer;
    evaluation->sink->takes_properties =
        is_answer && !evaluation->request.omits_properties &&
        !SERIALIZATIONS[evaluation->header->addressee.serialization].as_strings;
    session->timeout =
        isinf(evaluation->deadline) ? 0 : fmax(evaluation->deadline - clock_seconds(), 1e-9);

    session_begin_statement(session);
    bool succeeded = statement_run_tree(session, arena, passage, tree);
    arena_close(arena);
    succeeded = results_end(session->results) && succeeded;
    session_end_statement(session);
    if (!succeeded) {
        name_timeout(evaluation);
    }
    return succeeded;
}

/* Runs a statement of the server's own, such as "g.tx().begin()". The client's variables are
 * hidden, so that they cannot redefine `g`. */
static bool run_internal(Evaluation *evaluation, const char *text) {
    Variables *variables = &evaluation->client->session.variables;
    Variables kept = *variables;
    *variables = (Variables){{{evaluation->arena}}};
    bool succeeded = run_statement(evaluation, &(Passage){text_of(text), NULL, 1, 1}, NULL, false);
    *variables = kept;
    return succeeded;
}

static bool begin_at_first_write(Evaluation *evaluation) {
    Client *client = evaluation->client;
    TRY(run_internal(evaluation, "g.tx().begin()"));
    return !client->has_read ||
           client->version_read == client->session.instance->database->transaction->version ||
           fail(context_of(evaluation), ERROR_BUSY,
                "the graph has changed since this transaction first read it; roll it back, and try "
                "again");
}

static bool run_in_transaction(Evaluation *evaluation, const Passage *passage, const Syntax *tree) {
    Client *client = evaluation->client;
    Session *session = &client->session;
    bool is_open = session->transaction != TRANSACTION_NONE;
    if (tree->count > 1 && syntax_calls(&tree->items[1], "tx")) {
        client->has_read = false;
        return (!is_open && syntax_calls(&tree->items[tree->count - 1], "rollback")) ||
               run_statement(evaluation, passage, tree, true);
    }

    if (!is_open && chain_may_write(tree) && !begin_at_first_write(evaluation)) {
        /* Fail the transaction, or its remaining requests would take effect without this one. */
        session->transaction =
            session->transaction == TRANSACTION_NONE ? TRANSACTION_FAILED : session->transaction;
        return false;
    }
    TRY(run_statement(evaluation, passage, tree, true));
    const Snapshot *read = session->instance->projections.current;
    if (session->transaction == TRANSACTION_NONE && !client->has_read && read) {
        client->has_read = true;
        client->version_read = read->manifest->version;
    }
    return true;
}

static bool is_in_drivers_transaction(const Evaluation *evaluation) {
    return evaluation->request.operation == OPERATION_BYTECODE && evaluation->client->number &&
           !evaluation->request.manages_transaction;
}

static bool run_bytecode(Evaluation *evaluation) {
    const CallHeader *header = evaluation->header;
    Syntax *tree = &evaluation->request.bytecode;
    Passage passage = {.line = 1, 1, header->moment, header->seed};
    evaluation->reply->sends_traversers = true;
    TRY(bytecode_make_statement(evaluation->arena, tree, &passage));
    return is_in_drivers_transaction(evaluation) ? run_in_transaction(evaluation, &passage, tree)
                                                 : run_statement(evaluation, &passage, tree, true);
}

static bool bind_variable(const Evaluation *evaluation, const char *name, const Syntax *meaning) {
    Variables *variables = &evaluation->client->session.variables;
    PreparedAssignment assignment;
    TRY(variables_prepare(variables, evaluation->arena, name, meaning, &assignment) &&
        cluster_agree(context_of(evaluation)));
    variables_assign(variables, &assignment);
    return true;
}

static bool bind_variables(const Evaluation *evaluation) {
    static const Syntax WORD = {SYNTAX_WORD, .name = "g"};
    static const Syntax SOURCE = {SYNTAX_CHAIN, .name = "", .items = &WORD, 1};
    VECTOR_EACH(name, &evaluation->source_names) {
        TRY(variables_find(&evaluation->client->session.variables, *name) ||
            bind_variable(evaluation, *name, &SOURCE));
    }

    const Syntax *bindings = &evaluation->request.bindings;
    for (size_t i = 0; i < bindings->count; i += 2) {
        const char *name;
        TRY(name = arena_copy(evaluation->arena, value_text(bindings->items[i].value)));
        TRY((lexer_is_name(name) && strcmp(name, "g") != 0) ||
            fail(context_of(evaluation), ERROR_INVALID,
                 "a binding cannot be called \"%.200s\"; name it by one word", name));
        TRY(bind_variable(evaluation, name, &bindings->items[i + 1]));
    }
    return true;
}

/* Every rank has the text, and cuts it alike. */
static bool cut_script(const Evaluation *evaluation, Passages *passages) {
    Script *script;
    TRY(script = script_of_text(evaluation->arena, evaluation->request.script));
    for (Passage passage;;) {
        TRY(script_preview(script, &passage));
        if (passage.text.length == 0) {
            return true;
        }
        passage.moment = evaluation->header->moment;
        passage.seed = hash_combine(evaluation->header->seed, passages->count);
        TRY((passage.text.data = arena_copy(evaluation->arena, passage.text)) &&
            VECTOR_PUSH(evaluation->arena, passages, passage));
    }
}

static bool begins_transaction(const Syntax *node) {
    bool begins = link_calls(node, "begin open");
    for (size_t i = 0; !begins && i < node->count; i++) {
        begins = begins_transaction(&node->items[i]);
    }
    return begins;
}

/* Whether a statement is UQL, some of which cannot run in a transaction. */
static bool is_uql(const Syntax *tree) {
    tree = syntax_is(tree, SYNTAX_OPERATOR, ";[]") ? tree->items : tree;
    const StatementKind *kind;
    for (size_t i = 0; tree->kind == SYNTAX_CHAIN && (kind = statement_kind_at(i)); i++) {
        if (syntax_calls(tree->items, kind->head)) {
            return true;
        }
    }
    return false;
}

/* Checks all statements before the first runs. Sets `*needs_transaction` if they write, and can all
 * run in one. */
static bool check_script(const Evaluation *evaluation, const Passages *passages,
                         bool *needs_transaction) {
    Session *session = &evaluation->client->session;
    Arena *lasting;
    Arena *scratch;
    TRY((lasting = arena_child(evaluation->arena)) && (scratch = arena_child(lasting)));
    Variables variables = {{{lasting}}, .outer = &session->variables};
    bool writes = false;
    bool suits = true;
    session_begin_statement(session);
    VECTOR_EACH(passage, passages) {
        Syntax tree;
        TRY(statement_check(session, scratch, passage, &variables, &writes) &&
            syntax_parse_statement(scratch, passage, &tree));
        suits = suits && !is_uql(&tree) && !begins_transaction(&tree);
        arena_clear(scratch);
    }
    arena_close(lasting);
    *needs_transaction = writes && suits && session->transaction == TRANSACTION_NONE;
    return true;
}

/* A traversal that ends with next() is printed as one row, whatever that holds. */
static bool ends_with_next(Arena *arena, const Passage *passage, bool *ends) {
    Syntax tree = {0};
    TRY(!memmem(passage->text.data, passage->text.length, "next", strlen("next")) ||
        syntax_parse_statement(arena, passage, &tree));
    const Syntax *last = tree.kind == SYNTAX_CHAIN ? &tree.items[tree.count - 1] : NULL;
    *ends = last && syntax_calls(last, "next") && !last->count;
    return true;
}

/* As in Groovy, the script's value is that of its last statement. */
static bool run_script(Evaluation *evaluation) {
    Passages passages = {0};
    bool is_wrapped = false;
    TRY(bind_variables(evaluation) && cut_script(evaluation, &passages) &&
        (passages.count < 2 || check_script(evaluation, &passages, &is_wrapped)));
    TRY(!is_wrapped || run_internal(evaluation, "g.tx().begin()"));
    evaluation->client->is_wrapped = is_wrapped;
    VECTOR_EACH(passage, &passages) {
        bool is_last = passage == &passages.items[passages.count - 1];
        TRY((!is_last || ends_with_next(evaluation->arena, passage, &evaluation->reply->unrolls)) &&
            run_statement(evaluation, passage, NULL, is_last));
    }
    return !is_wrapped || evaluation->client->session.transaction == TRANSACTION_NONE ||
           run_internal(evaluation, "g.tx().commit()");
}

/* The refused request may have been the write with which a driver's transaction was to begin. */
static void fail_after_refusal(const Evaluation *evaluation) {
    Session *session = &evaluation->client->session;
    session->context->muted = true;
    session_fail_transaction(session);
    session->context->muted = false;
    if (is_in_drivers_transaction(evaluation)) {
        session->transaction = TRANSACTION_FAILED;
    }
}

bool evaluation_run(Evaluation *evaluation) {
    Client *client = evaluation->client;
    if (evaluation->header->follows_refusal) {
        fail_after_refusal(evaluation);
    }

    evaluation->reply->batch_size = evaluation->request.batch_size;
    set_deadline(evaluation);
    if (!(evaluation->request.operation == OPERATION_BYTECODE ? run_bytecode(evaluation)
                                                              : run_script(evaluation))) {
        return false;
    }
    return client->number || client->session.transaction == TRANSACTION_NONE ||
           fail(context_of(evaluation), ERROR_INVALID,
                "the script left its transaction open, so that was rolled back; end it with "
                "g.tx().commit(), or use a session");
}

void client_end_request(Client *client, bool succeeded) {
    Session *session = &client->session;
    Error *error = &session->context->error;
    if (!succeeded && client->expired_after > 0) {
        size_t length = strlen(error->message);
        snprintf(error->message + length, sizeof error->message - length,
                 "\nThe transaction was idle for longer than the %g s of --idle-transaction.",
                 client->expired_after);
    }
    if (!client->number || client->is_wrapped) {
        session_roll_back(session);
    } else if (!succeeded) {
        session_fail_transaction(session);
    }
    client->is_wrapped = false;
    client->expired_after = session->transaction == TRANSACTION_FAILED ? client->expired_after : 0;
    client->last_request = clock_seconds();
}

void client_expire(Client *client, double seconds) {
    client->session.context->muted = true;
    session_fail_transaction(&client->session);
    client->expired_after = seconds;
}
