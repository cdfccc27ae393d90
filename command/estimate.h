/* Memory estimates of statements: .estimate(), and what happens when a statement runs out of
 * memory. */
#pragma once

#include "command/statement.h"

/* Local. Takes a final .estimate() off the statement, if its kind has an estimate. */
MUST_CHECK bool estimate_detach(Statement *statement, const StatementKind *kind, bool *asked);

/* Collective. Prints a row for each rank. */
MUST_CHECK bool estimate_print(Statement *statement, const StatementKind *kind);

/* Collective. Runs the statement. If it runs out of memory only because of what earlier statements
 * left in the cache, it runs again after that is cleared. Otherwise its error says how much it
 * needs. */
MUST_CHECK bool estimate_run_with_retry(Statement *statement, const StatementKind *kind);
