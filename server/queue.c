#include "server/queue.h"

#include "base/cancellation.h"
#include "server/waiting.h"

#include <stdlib.h>

QueuedCall *call_new(CallHeader header) {
    QueuedCall *call = malloc(sizeof *call);
    if (call) {
        *call = (QueuedCall){.header = header, .arrived = clock_seconds()};
    }
    return call;
}

void call_free(QueuedCall *call) {
    if (!call) {
        return;
    }
    outbox_release(call->outbox);
    if (call->arena) {
        arena_close(call->arena);
    } else {
        free(call);
    }
}

void queue_init(Queue *queue, size_t limit, Metrics *metrics, Process *process) {
    *queue = (Queue){limit, metrics, process, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&queue->waiting);
}

static void unlock(Queue *queue) {
    if (queue->metrics) {
        queue->metrics->queued = (int64_t)queue->count;
        queue->metrics->running = queue->running != NULL;
    }
    pthread_mutex_unlock(&queue->lock);
}

static void take_out(Queue *queue, QueuedCall *call) {
    TAILQ_REMOVE(&queue->waiting, call, link);
    queue->count -= call->header.kind != CALL_CLOSE_SESSION;
}

bool queue_add(Queue *queue, QueuedCall *call) {
    pthread_mutex_lock(&queue->lock);
    bool closes = call->header.kind == CALL_CLOSE_SESSION;
    bool fits = queue->count < queue->limit || closes;
    queue->count += fits && !closes;
    if (closes && !call->outbox) {
        /* Its client has gone, and the others are not to wait for its transaction. */
        TAILQ_INSERT_HEAD(&queue->waiting, call, link);
    } else if (fits) {
        TAILQ_INSERT_TAIL(&queue->waiting, call, link);
    }
    unlock(queue);
    pthread_cond_signal(&queue->has_calls);
    return fits;
}

void queue_close(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    unlock(queue);
    pthread_cond_signal(&queue->has_calls);
}

QueuedCall *queue_take(Queue *queue, double deadline, bool *has_ended) {
    pthread_mutex_lock(&queue->lock);
    while (TAILQ_EMPTY(&queue->waiting) && !queue->is_closed &&
           wait_until(&queue->has_calls, &queue->lock, deadline)) {
    }
    QueuedCall *call = queue->running = TAILQ_FIRST(&queue->waiting);
    *has_ended = !call && queue->is_closed;
    if (call) {
        take_out(queue, call);
        call->header.waited = clock_seconds() - call->arrived;
    }
    unlock(queue);
    return call;
}

void queue_finish(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    QueuedCall *call = queue->running;
    queue->running = NULL;
    unlock(queue);
    if (queue->metrics && call->header.kind == CALL_REQUEST) {
        metrics_observe(&queue->metrics->waits, call->header.waited);
        metrics_observe(&queue->metrics->runs,
                        clock_seconds() - call->arrived - call->header.waited);
    }
    call_free(call);
}

/* Under the lock, so that the statement can only be one of the running call. */
static void cancel_if_abandoned(const Queue *queue) {
    if (queue->process && queue->running && queue->running->is_abandoned) {
        cancellation_request(queue->process, cancellation_running(queue->process));
    }
}

void queue_abandon(Queue *queue, const Outbox *outbox) {
    pthread_mutex_lock(&queue->lock);
    for (QueuedCall *call = TAILQ_FIRST(&queue->waiting), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->header.kind == CALL_CLOSE_SESSION || (outbox && call->outbox != outbox)) {
            continue;
        }
        if (!outbox && call->header.kind == CALL_REQUEST) {
            outbox_refuse(call->outbox, &call->header.addressee, STATUS_TEMPORARY,
                          SERVER_IS_STOPPING);
        }
        take_out(queue, call);
        call_free(call);
    }
    if (queue->running && (!outbox || queue->running->outbox == outbox)) {
        queue->running->is_abandoned = true;
    }
    cancel_if_abandoned(queue);
    unlock(queue);
}

void queue_check_deadlines(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    double now = clock_seconds();
    for (QueuedCall *call = TAILQ_FIRST(&queue->waiting), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->deadline > 0 && now > call->deadline) {
            outbox_refuse(call->outbox, &call->header.addressee, STATUS_TIMEOUT,
                          "stopped by evaluationTimeout after %g s of waiting for other requests",
                          call->deadline - call->arrived);
            take_out(queue, call);
            call_free(call);
        }
    }
    cancel_if_abandoned(queue);
    unlock(queue);
}

bool queue_is_idle(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    bool is_idle = TAILQ_EMPTY(&queue->waiting) && !queue->running;
    unlock(queue);
    return is_idle;
}

bool queue_has_session(Queue *queue, uint64_t session) {
    pthread_mutex_lock(&queue->lock);
    const QueuedCall *call = TAILQ_FIRST(&queue->waiting);
    while (call && call->header.session != session) {
        call = TAILQ_NEXT(call, link);
    }
    unlock(queue);
    return call;
}

bool queue_has_other_than(Queue *queue, const Outbox *outbox) {
    pthread_mutex_lock(&queue->lock);
    const QueuedCall *call = TAILQ_FIRST(&queue->waiting);
    while (call && call->outbox == outbox) {
        call = TAILQ_NEXT(call, link);
    }
    unlock(queue);
    return call;
}
