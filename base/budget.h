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

/* Evicts what is in the way, and fails if the limit would be passed even so. */
MUST_CHECK bool budget_charge(Context *context, size_t size);

/* `heap` says that the memory went back to malloc, and not to the system. */
void budget_credit(Context *context, size_t size, bool heap);

/* Credits `charged` bytes, and keeps the pages as spares. Those are not charged, but never take the
 * rank past the most that it has used, and are never more than it uses now. */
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

/* A rank that runs out knows only what it needed at that moment. If that is the current error,
 * this rewords it with what is needed in all, after a `claim` such as "sorting needs about", and
 * with what to do. It is false. */
MUST_CHECK bool budget_explain(Context *context, const char *claim, size_t needed,
                               const char *remedy);

#define USUAL_REMEDY "raise --memory or add ranks"
