/* The calls that wait for one thread of rank 0, which takes them one at a time, in order. Any
 * thread may use these functions. */
#pragma once

#include "server/outbox.h"

#define SERVER_IS_STOPPING "the server is stopping, and the request was not run"

typedef enum CallKind {
    CALL_REQUEST,
    CALL_CLOSE_SESSION,
    CALL_EXPIRE_TRANSACTION,
    CALL_STOP,
    CALL_CHECK_PASSWORD, /* Its message is the user, a zero byte, and the password. */
    CALL_METRICS,        /* The network thread answers it. */
} CallKind;

/* What all ranks need to know of a call, besides its message. */
typedef struct CallHeader {
    CallKind kind;
    MessageEncoding encoding; /* Of the message. */
    Addressee addressee;
    bool is_get;          /* It came by HTTP's GET, and so may change nothing. */
    bool follows_refusal; /* A request that may have been of its session was not queued. */
    uint64_t session;     /* A number that is never reused, or 0 for none. */
    double waited;        /* In seconds, until it was taken. */
    int64_t moment;       /* `moment` and `seed` become those of each of its statements. */
    uint64_t seed;
} CallHeader;

typedef struct QueuedCall {
    TAILQ_ENTRY(QueuedCall) link;
    Arena *arena;   /* Holds the call and its message. NULL if it was allocated alone. */
    Outbox *outbox; /* NULL if nobody is to be answered. */
    CallHeader header;
    Text message;
    double arrived;
    double deadline; /* The time by which it must be taken, or 0. */
    atomic_bool is_abandoned;
} QueuedCall;

typedef TAILQ_HEAD(QueuedCalls, QueuedCall) QueuedCalls;

/* A call without a message or an outbox; NULL if there is no memory. */
QueuedCall *call_new(CallHeader header);
void call_free(QueuedCall *call);

typedef struct Queue {
    size_t limit;
    Metrics *metrics; /* Optional. */
    Process *process; /* Optional: the one that runs its calls as statements. */

    pthread_mutex_t lock;
    pthread_cond_t has_calls;
    QueuedCalls waiting;
    size_t count; /* The waiting calls, not counting those that end a session. */
    QueuedCall *running;
    bool is_closed;
} Queue;

void queue_init(Queue *queue, size_t limit, Metrics *metrics, Process *process);

/* False if the queue is full, and the call is then still the caller's. There is always room to end
 * a session. */
MUST_CHECK bool queue_add(Queue *queue, QueuedCall *call);

/* Once the calls that it holds are done, it gives no more. */
void queue_close(Queue *queue);

/* The next call, which is running until queue_finish frees it. NULL if the queue is closed and
 * empty, which sets `*has_ended`, or at the deadline, which may be infinite. */
QueuedCall *queue_take(Queue *queue, double deadline, bool *has_ended);
void queue_finish(Queue *queue);

/* Drops the waiting calls of an outbox, and cancels its running one. A NULL outbox means all calls,
 * whose clients are told that the server is stopping. Calls that end a session are kept. */
void queue_abandon(Queue *queue, const Outbox *outbox);

/* Call it periodically. Refuses the calls whose time has run out while they waited, and repeats a
 * cancellation that came between two statements. */
void queue_check_deadlines(Queue *queue);

bool queue_is_idle(Queue *queue);
bool queue_has_session(Queue *queue, uint64_t session);
bool queue_has_other_than(Queue *queue, const Outbox *outbox);
