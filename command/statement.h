/* The statements of `shoal run`. Each family is a file with a table, listed in statement.c. */
#pragma once

#include "base/syntax.h"
#include "command/session.h"
#include "programs/traversal/groovy/evaluate.h"
#include "store/job.h"

typedef struct Statement {
    Session *session;
    Context *context;
    Arena *arena; /* Closed when the statement ends. */
    Text text;
    const Syntax *links; /* The links of its chain. */
    size_t count;
    Job *job;          /* NULL unless it is recorded as a job. */
    bool may_add_data; /* Set by `check`: it could add to an empty database, and so may create one.
                        */

    Variables *variables;
    const char *target; /* The variable that it assigns, or NULL. */
    bool is_silent;
    PreparedAssignment assignment; /* It takes effect if the statement succeeds. */
} Statement;

typedef struct StatementKind {
    const char *head;   /* The name of the first link. */
    const char *second; /* The name of the second link; NULL for any. */
    const char *job;    /* The type of job that it is recorded as; NULL for none. */

    /* Local. Finds the mistakes that do not depend on the database, which may not be open. */
    bool (*check)(Statement *statement);

    bool (*run)(Statement *statement); /* Collective. It must not rely on `check` having run. */
    bool is_often_brief;               /* Its job is recorded only if it turns out slow. */

    /* Collective and optional, for a job. The memory that `run` would take in a new process. */
    bool (*estimate)(Statement *statement, MemoryEstimate *estimate);
} StatementKind;

/* Each ends with a row whose head is NULL. */
extern const StatementKind ALGORITHM_STATEMENTS[];
extern const StatementKind COMPACT_STATEMENTS[];
extern const StatementKind FIND_STATEMENTS[];
extern const StatementKind GREMLIN_STATEMENTS[];
extern const StatementKind INSERT_STATEMENTS[];
extern const StatementKind JOB_STATEMENTS[];
extern const StatementKind PROJECTION_STATEMENTS[];
extern const StatementKind SCHEMA_STATEMENTS[];
extern const StatementKind SHOW_ALGORITHM_STATEMENTS[];
extern const StatementKind SHOW_GRAPH_STATEMENTS[];
extern const StatementKind SHOW_SCHEMA_STATEMENTS[];
extern const StatementKind SNAPSHOT_STATEMENTS[];
extern const StatementKind TRANSACTION_STATEMENTS[];

/* Local. Each row of those tables in turn, and then NULL. */
const StatementKind *statement_kind_at(size_t index);

/* Local. Parses a statement and checks it. Sets `*may_add_data` if it could add to an empty
 * database. It reads and assigns `variables`, which stand in for the session's. */
MUST_CHECK bool statement_check(Session *session, Arena *arena, const Passage *passage,
                                Variables *variables, bool *may_add_data);

/* Collective. Parses a statement and runs it. On failure, all ranks have agreed on the error.
 * See session_begin_statement. */
MUST_CHECK bool statement_run(Session *session, Arena *arena, const Passage *passage);

/* As statement_run, for a tree that is `given` unless that is NULL. The tree may be changed. The
 * text then serves only for messages. */
MUST_CHECK bool statement_run_tree(Session *session, Arena *arena, const Passage *passage,
                                   const Syntax *given);

/* The rest are local, and for the families' use. */

/* Gives the statement the links of a chain, and finds its kind. */
MUST_CHECK const StatementKind *statement_take_chain(Statement *statement, const Syntax *chain);

/* An evaluator for the statement's expressions. Unless it `runs`, they are only checked. */
Evaluator statement_evaluator(const Statement *statement, bool runs);

/* Fails with an error of kind invalid that points at a node. */
#define statement_fail(statement, node, ...) \
    syntax_fail((statement)->context, node, ERROR_INVALID, __VA_ARGS__)

/* Fails unless the link is a call with from `least` to `most` arguments. */
MUST_CHECK bool statement_arity(const Statement *statement, const Syntax *link, size_t least,
                                size_t most);

/* Fails if the statement has more than `count` links. */
MUST_CHECK bool statement_ends_after(const Statement *statement, size_t count);

/* Checks a statement of two links, such as show().job(7): the arguments of the second, and that
 * nothing follows. */
MUST_CHECK bool statement_takes(const Statement *statement, size_t least, size_t most);

/* The check of a statement that takes nothing, such as show().graph(). */
MUST_CHECK bool statement_check_bare(Statement *statement);

/* A name, given as a string that is not empty. */
MUST_CHECK bool statement_name(const Statement *statement, const Syntax *node, const char **name);

/* The schema that a node such as @user names, or NULL for @*, if `wildcard` allows that. */
MUST_CHECK bool statement_schema(const Statement *statement, const Syntax *node, bool wildcard,
                                 const char **name);

/* The algorithm that a word or a string names. */
MUST_CHECK bool statement_algorithm(const Statement *statement, const Syntax *node,
                                    const Algorithm **algorithm);

/* Makes the error that has just arisen on this rank point at a node, and returns false. */
MUST_CHECK bool statement_locate_error(const Statement *statement, const Syntax *node);

/* A cell of text, which has no value if that is NULL or empty. */
static inline Value statement_text(const char *text) {
    return text && *text ? value_of_string(text) : ABSENT_VALUE;
}

/* Appends a row of a table. */
MUST_CHECK bool statement_add_row(const Statement *statement, Values *cells, const Value *row,
                                  size_t count);

/* Collective. Prints a small table whose cells, row after row, rank 0 has. */
MUST_CHECK bool statement_print(const Statement *statement, const char *const *columns,
                                size_t count, const Values *cells);

/* Fails if an error has rolled the session's transaction back, and nothing has ended it yet. */
MUST_CHECK bool statement_check_transaction(const Statement *statement);
