/* Rank 0's side of the network: it takes requests from clients to the queues, and sends what comes
 * to their outboxes. One thread does all of it, and never waits for a client or a statement. */
#pragma once

#include "server/credentials.h"
#include "server/queue.h"
#include "server/settings.h"

#include <signal.h>

typedef struct Queues {
    Queue statements; /* The only one with metrics, and with the main process. */
    Queue jobs;
    Queue passwords;
} Queues;

typedef struct Gateway Gateway;

/* Listens, unless the settings are not safe for the address. `credentials` may be NULL. The signals
 * must be blocked in all threads. */
MUST_CHECK Gateway *gateway_open(Arena *arena, const ServerSettings *settings,
                                 Credentials *credentials, Queues *queues, const sigset_t *signals);

/* Prints where it listens. */
void gateway_announce(const Gateway *gateway, const Context *context);

/* Serves until one of the signals has come and the requests are done. Then it closes the queue of
 * statements. */
void gateway_serve(Gateway *gateway);

/* Call it once no thread runs calls any more. Accepts NULL. */
void gateway_close(Gateway *gateway);
