/* g.tx().begin(), commit() and rollback(). */
#include "command/statement.h"

static bool begin(Statement *statement) {
    Session *session = statement->session;
    if (session->transaction != TRANSACTION_NONE) {
        return statement_fail(
            statement, &statement->links[2],
            "transactions do not nest; end the last one with g.tx().commit() or g.tx().rollback()");
    }
    return session_begin_transaction(session);
}

/* Scripts for JanusGraph, where a transaction begins by itself, end with a commit() alone. */
static bool commit(Statement *statement) {
    Session *session = statement->session;

    if (session->transaction == TRANSACTION_NONE) {
        notify(statement->context,
               "no transaction is open; each statement was committed as it ended");
        return true;
    }
    if (session->transaction == TRANSACTION_FAILED) {
        session->transaction = TRANSACTION_NONE;
        return statement_fail(
            statement, &statement->links[2],
            "nothing was committed: an earlier error rolled the transaction back");
    }

    return session_commit(session, statement->arena);
}

static bool roll_back(Statement *statement) {
    if (statement->session->transaction == TRANSACTION_NONE) {
        return statement_fail(statement, &statement->links[2],
                              "no transaction is open, so each statement was committed as it "
                              "ended; begin one with g.tx().begin()");
    }
    session_roll_back(statement->session);
    return true;
}

static bool close_transaction(Statement *statement) {
    session_roll_back(statement->session);
    return true;
}

static bool tell_if_open(Statement *statement) {
    static const char *const COLUMNS[] = {"open"};
    Value open = value_of_bool(statement->session->transaction != TRANSACTION_NONE);
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &(Values){&open, 1});
}

typedef struct Method {
    const char *name;
    bool (*run)(Statement *statement);
} Method;

static const Method METHODS[] = {
    {"begin", begin},
    {"open", begin},
    {"commit", commit},
    {"rollback", roll_back},
    {"close", close_transaction},
    {"isOpen", tell_if_open},
};

static bool find_method(const Statement *statement, const Method **method) {
    TRY(statement_arity(statement, &statement->links[1], 0, 0));
    const Syntax *call = &statement->links[SMALLER(2, statement->count - 1)];
    for (*method = METHODS; *method < METHODS + LENGTH(METHODS); ++*method) {
        if (strcmp((*method)->name, call->name) == 0) {
            return statement_arity(statement, call, 0, 0) && statement_ends_after(statement, 3);
        }
    }
    return syntax_fail(statement->context, call, ERROR_SYNTAX,
                       "expected g.tx().begin(), g.tx().commit() or g.tx().rollback()");
}

static bool check_method(Statement *statement) {
    return find_method(statement, &(const Method *){0});
}

static bool run_method(Statement *statement) {
    const Method *method;
    return find_method(statement, &method) && method->run(statement);
}

const StatementKind TRANSACTION_STATEMENTS[] = {
    {"g", "tx", NULL, check_method, run_method},
    {NULL},
};
