/* Several commits that become one. A transaction holds the writer's lock from its beginning. Its
 * commits write segments as usual, and leave their manifests among the retired ones, where only it
 * reads them. Its end publishes the last of those, or lets them all be swept away. So a kill rolls
 * it back. It is `database->transaction` while it is open. */
#pragma once

#include "store/database.h"

/* Collective. Waits for the writer's lock. The running statement is the transaction's first. */
MUST_CHECK bool transaction_begin(Database *database);

/* Local. Notes a segment that this rank has written and not synced. */
MUST_CHECK bool transaction_add_segment(const Database *database, const char *name);

/* For rank 0. Makes `manifest` the transaction's latest. */
MUST_CHECK bool transaction_advance(const Database *database, const Manifest *manifest);

/* Collective. Makes the latest version durable and current. The transaction is still to be closed.
 */
MUST_CHECK bool transaction_publish(const Database *database, Arena *arena);

/* Local, on all ranks. Gives up the lock, and whatever was not published. It does nothing if no
 * transaction is open. */
void transaction_close(Database *database);
