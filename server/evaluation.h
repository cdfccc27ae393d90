/* Runs the script or the bytecode of one request in its session, as statements. */
#pragma once

#include "command/session.h"
#include "server/reply.h"

/* A session of the protocol, or the one of a request that has none. */
typedef struct Client {
    LIST_ENTRY(Client) link;
    Arena *arena;
    uint64_t number; /* 0 if it lasts for one request. */
    int database;
    Session session;
    bool is_wrapped;     /* The server has wrapped the running script in a transaction. */
    double last_request; /* When its last request ended. */

    /* A driver does not say when its transaction begins. Until it first writes, it takes no lock,
     * and the version that it first read stands in for one. */
    bool has_read;
    uint64_t version_read;
    double expired_after; /* Seconds, if its transaction was rolled back for being idle; or 0. */
} Client;

typedef struct Evaluation {
    Arena *arena;
    const CallHeader *header;
    Reply *reply;
    ResultSink *sink; /* Writes to the reply. */
    double timeout;   /* The server's, or 0. */
    Client *client;
    Request request;
    Names source_names; /* The names besides `g` by which the script calls its source. */

    double deadline;
    bool is_shortened; /* The deadline comes from the request's own timeout. */
} Evaluation;

/* Collective. The results of the last statement go to the reply. */
MUST_CHECK bool evaluation_run(Evaluation *evaluation);

/* The functions below are local, and all ranks call them. */

/* After the ranks have agreed on the outcome. An error fails the transaction. */
void client_end_request(Client *client, bool succeeded);

/* Rolls back a transaction that has been idle for `seconds`. */
void client_expire(Client *client, double seconds);
