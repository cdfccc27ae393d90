/* The memory that a rank may use. Arenas charge it; everything here is local, and may be called
 * from any thread. */
#pragma once

#include "base/context.h"

/* What counts against the statement's limit: all that is charged, less what can be evicted. */
static inline size_t budget_used(const Context *context) {
    size_t evictable = context->process->memory.evictable;
    size_t charged = context->process->memory.charged;
    return charged - SMALLER(evictable, charged);
}

/* Charges `size` bytes, and evicts caches if that makes room. Fails if the limit would be passed
 * even so. */
MUST_CHECK bool budget_charge(Context *context, size_t size);

/* `heap` says that the memory went back to malloc, and not to the system. */
void budget_credit(Context *context, size_t size, bool heap);

/* Credits `charged` bytes, and keeps the pages as spares for reuse (pages.h). Spares are not
 * charged, but are trimmed so that they never raise the rank's peak or exceed what it has in
 * use. */
void budget_retire(Context *context, Pages pages, size_t charged);

/* How much more may be charged now. */
static inline size_t budget_left(const Context *context) {
    size_t used = budget_used(context);
    return context->budget.limit - SMALLER(used, context->budget.limit);
}

/* Whether the current error is that some rank passed its limit. */
static inline bool budget_ran_out(const Context *context) {
    return context->failed && context->error.shortage.needed;
}

/* Improves an out-of-memory error, which names only what the rank needed at that moment. The new
 * message has a `claim` such as "sorting needs about", the total `needed`, and a `remedy`. Any
 * other error is left alone. Always returns false. */
MUST_CHECK bool budget_explain(Context *context, const char *claim, size_t needed,
                               const char *remedy);

#define USUAL_REMEDY "raise --memory or add ranks"
