/* Which record of a load wrote which element, so that a violation of a constraint can name its file
 * and line. A shard's entries lie with its writer. Everything is local, and for any thread. */
#pragma once

#include "base/spill_buffer.h"
#include "store/constraints.h"
#include "store/segment.h"

typedef struct OriginLog {
    SpillBuffer *buffers[ELEMENT_KINDS]; /* By shard. */
    pthread_mutex_t reading;
} OriginLog;

/* What does not fit in memory waits in `folder`. */
MUST_CHECK OriginLog *origin_log_open(Arena *arena, Sharding sharding, const char *folder);

/* Notes the rows of an added part, or of a patch, if they have origins. */
MUST_CHECK bool origin_log_add(OriginLog *log, const Disk__Part *part, const Rows *rows);

/* Notes that what was written to an element has been taken back. */
MUST_CHECK bool origin_log_forget(OriginLog *log, ElementKind kind, uint32_t shard, uint64_t place);

/* The entries of one shard, by place. */
typedef struct ShardOrigins {
    const struct OriginEntry *entries;
    Words places;
    uint32_t *order;
} ShardOrigins;

/* Loads the entries of one shard. If `log` is NULL there are none. */
MUST_CHECK bool origin_log_read(OriginLog *log, ElementKind kind, uint32_t shard, Arena *arena,
                                ShardOrigins *origins);

/* The origin of the record that added the element, or patched it under `key`; 0 if none did. */
uint64_t origin_log_find(const ShardOrigins *origins, uint64_t place, const char *key);
