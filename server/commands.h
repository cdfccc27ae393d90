/* What runs the commands that command/serving.c describes. */
#pragma once

#include "command/command.h"

MUST_CHECK bool password_run(Invocation *invocation);

/* All threads of the process must have the signals of serve_block_signals blocked. */
MUST_CHECK bool serve_run(Invocation *invocation);

/* Blocks the signals that stop the server. Call it before any thread begins. */
void serve_block_signals(void);
