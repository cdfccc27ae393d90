/* Memory that is only a cache: an arena that may be freed whenever it is not pinned.
 *
 * Unpinned contents do not count in budget_used. An allocation that would pass the limit evicts
 * them, least recently used first, so they never make a statement run out of memory. That happens
 * between two agreements and perhaps on one rank alone, so whoever keeps a part on each rank pins
 * it with evictable_pin_everywhere. All else here is local, and for the main thread. */
#pragma once

#include "base/arena.h"

typedef struct Evictable Evictable;

/* It begins empty, and it and its contents end with `owner`. */
MUST_CHECK Evictable *evictable_open(Arena *owner);

/* Takes `contents` from its parent arena, frees any former contents, and pins the new ones. */
void evictable_fill(Evictable *evictable, Arena *contents);

/* False if it has no contents. Pins are not counted: one unpin undoes them all. */
MUST_CHECK bool evictable_pin(Evictable *evictable);

/* Collective. Whether every rank has its contents, which are then pinned. If some rank lacks them,
 * all evict theirs. On failure it is false too, and they stay. NULL counts as empty. */
MUST_CHECK bool evictable_pin_everywhere(Context *context, Evictable *evictable);

bool evictable_is_pinned(const Evictable *evictable);

/* The contents may not be read or changed until they are pinned again. */
void evictable_unpin(Evictable *evictable);

/* Frees the contents, pinned or not. */
void evictable_evict(Evictable *evictable);

/* Unpins in reverse order. What was pinned first is then evicted last, since the rest may be
 * derived from it. */
void evictables_unpin_all(Memory *memory);

/* For the budget, from any thread. Evicts until at most `limit` bytes are charged, and returns how
 * many are. If evicting everything would not do, it evicts nothing, and returns what that would
 * leave. */
size_t evictables_make_room(Memory *memory, size_t limit);
