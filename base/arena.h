/* Memory by lifetime, charged to the rank's budget.
 *
 * Arenas form a tree, and closing one frees everything below it. So a function may open a scratch
 * arena and simply return on failure: the statement's arena sweeps up. Small allocations are bumped
 * off a page; large ones are blocks of their own, which can be released early and grow in place,
 * and from 2 MB lie on huge pages. Everything here is local and may be called from any thread. */
#pragma once

#include "base/context.h"
#include "base/text.h"

typedef struct Arena Arena;

MUST_CHECK Arena *arena_open(Context *context);
MUST_CHECK Arena *arena_child(Arena *parent);
void arena_close(Arena *arena);

/* A child that takes no lock. Only one thread at a time may use it, or open and close its children.
 */
MUST_CHECK Arena *arena_unshared(Arena *parent);

/* Frees what the arena holds, children included, and keeps the arena. */
void arena_clear(Arena *arena);

/* Where the next small allocation will lie. */
typedef struct ArenaMark {
    char *free;
    size_t free_size;
} ArenaMark;

ArenaMark arena_mark(const Arena *arena);

/* Says that nothing allocated since the mark is still in use. An unshared arena then hands the
 * same memory out again where it can, while that is in the cache. */
void arena_rewind(Arena *arena, ArenaMark mark);

/* Makes `arena` a child of `parent`, or a root if that is NULL: how something that was built
 * successfully is kept. */
void arena_move(Arena *arena, Arena *parent);

typedef struct ArenaUsage {
    size_t bytes;         /* What closing the arena would give back to the budget. */
    uint64_t allocations; /* All that were ever made, freed or not. */
} ArenaUsage;

/* Of the arena and those below it, which no other thread may be using. */
ArenaUsage arena_usage(const Arena *arena);

/* The context of the running statement, whichever statement opened the arena. */
Context *arena_context(const Arena *arena);

/* Room for `count` items, aligned to 8 bytes. Never NULL on success, even for no items. */
MUST_CHECK void *arena_allocate(Arena *arena, size_t count, size_t size);
MUST_CHECK void *arena_zeroed(Arena *arena, size_t count, size_t size);

/* What the budget is charged for one large allocation of that many bytes. */
size_t arena_footprint(size_t size);

/* Like realloc. `memory` is NULL or came from `arena`. */
MUST_CHECK void *arena_resize(Arena *arena, void *memory, size_t count, size_t size);

/* Frees a large allocation now. A small one waits for its arena. Accepts NULL. */
void arena_release(const void *memory);

/* These set `pointer` to `count` items of its type, and are NULL on failure. */
#define ALLOCATE(arena, pointer, count) \
    ((pointer) = arena_allocate(arena, count, sizeof *(pointer)))
#define ALLOCATE_ZEROED(arena, pointer, count) \
    ((pointer) = arena_zeroed(arena, count, sizeof *(pointer)))

/* A copy of the bytes, followed by a zero byte. */
MUST_CHECK char *arena_copy(Arena *arena, Text text);
MUST_CHECK char *arena_format(Arena *arena, const char *format, ...) FORMATS(2, 3);

/* Calls `dispose(resource)` when the arena is cleared or closed, last first; or at once, if this
 * fails. For what other libraries own. */
MUST_CHECK bool arena_defer(Arena *arena, void (*dispose)(void *), void *resource);

/* Charges memory that does not come from the arena, such as a mapped file, for its lifetime. */
MUST_CHECK bool arena_charge(Arena *arena, size_t size);
