/* Runs the calls of a queue, one at a time, on all ranks. It holds the databases and the sessions.
 */
#pragma once

#include "programs/algorithm.h"
#include "server/queue.h"
#include "server/settings.h"

typedef struct ServerExecutor ServerExecutor;

/* Collective. Opens the databases, and creates those that are missing unless the server only reads.
 * Only rank 0 has the queue. Statements get the timeout and the output guard that the context has
 * now. */
MUST_CHECK ServerExecutor *executor_open(Arena *arena, const ServerSettings *settings, Queue *queue,
                                         Algorithms plugins);

/* Collective. Runs calls until the queue is closed and empty. A failure is reported to its
 * client. */
void executor_serve(ServerExecutor *executor);
