/* The memory of one schema or batch that is handed to another library. Arrow lets that library move
 * a child out and release it later, on any thread, so each node of the tree counts as a reference
 * to the whole. Everything here is local. */
#pragma once

#include "base/arena.h"
#include "shoal/arrow.h"

typedef struct ArrowOwner {
    Process process; /* Its own, since it may outlive any statement and the database. */
    Arena *arena;
    atomic_size_t holders;
    void (*after)(void *closure); /* Optional. It is called once the arena has been closed. */
    void *closure;
} ArrowOwner;

/* NULL if memory has run out. Later errors go to the context of its arena. */
MUST_CHECK ArrowOwner *owner_open(void);

/* Frees an owner whose tree has not been handed over. Accepts NULL. */
void owner_discard(ArrowOwner *owner);

/* These begin a node. Its buffers are NULL and its children zeroed, for the caller to fill. */
MUST_CHECK bool owner_add_schema(ArrowOwner *owner, const char *format, size_t children,
                                 struct ArrowSchema *schema);
MUST_CHECK bool owner_add_array(ArrowOwner *owner, size_t length, size_t buffers, size_t children,
                                struct ArrowArray *array);
