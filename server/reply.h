/* The answer to one request. Each rank encodes its own rows, and rank 0 cuts them into batches. */
#pragma once

#include "loader/results.h"
#include "server/queue.h"

typedef struct Reply {
    Arena *arena; /* Of the request. */
    const Addressee *addressee;
    QueuedCall *call; /* `call` and `queue` are NULL except on rank 0. */
    Queue *queue;
    size_t limit;        /* Of an HTTP response, in bytes. */
    uint32_t batch_size; /* 0 for the usual. */
    bool sends_traversers;
    bool unrolls;  /* A collection is sent as its members, as Gremlin Server does with a script's
                      value. */
    bool is_muted; /* The rows are not those of the script's last statement. */

    Values columns;
    Buffer batch;
    size_t batched;
    double delay_caused; /* The seconds that other clients have waited while this one read. */
    pthread_mutex_t warning_lock;
    Names warnings;
} Reply;

/* Local. Sinks that write to whichever reply lies at that address when they are called. */
ResultSink reply_result_sink(Reply *reply);
MessageSink reply_warning_sink(Reply *reply);

/* Local. Waits until the client has room for more. Fails if it has gone, or keeps others waiting.
 */
MUST_CHECK bool reply_await_room(Reply *reply);

/* Local. Sends the last batch. */
void reply_succeed(Reply *reply);

/* Local. Sends the context's error, and forgets it. `status` is used unless the error's kind has a
 * status of its own. */
void reply_fail(Reply *reply, Context *context, Status status);
