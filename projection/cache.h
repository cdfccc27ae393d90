/* The projections that a process keeps between statements: the private one, named ones by name and
 * version, and those of snapshots. The private one is kept past a commit, for a traversal that can
 * read it together with the changes since.
 *
 * What a statement gets here is pinned until the statement ends. The rest is evictable, and so
 * never in the way; see base/evictable.h. A projection joins the cache once all ranks agree that it
 * is whole, so a statement that fails leaves the cache fit for the next. Rank 0 decides which
 * version is current, and what a name stands for. */
#pragma once

#include "projection/catalog.h"

enum {
    MOST_CACHED_NAMES = 64 /* Each holds a lease, and so a file descriptor. */
};

typedef struct CacheEntry {
    Arena *arena;           /* Of the entry itself. */
    Evictable *evictable;   /* Holds the projection, and the snapshot of a named one. */
    Projection *projection; /* To be read only while that is pinned. */
    const char *name;       /* This and `version` are NULL for the private projection. */
    const char *version;    /* The pin of its catalog entry, or the file of its snapshot. */
    bool is_snapshot;
    uint64_t number;   /* Of the version that it projects. */
    uint64_t last_use; /* The id of a statement. */
} CacheEntry;

typedef struct ProjectionCache {
    Arena *arena;
    Database *database;
    Snapshot *current;
    FileStamp stamp;     /* Of its manifest. */
    Snapshot *projected; /* Of the private projection: the current version, or one that it descends
                            from. */
    CacheEntry *private;
    CacheEntry *named[MOST_CACHED_NAMES]; /* The least recently used first. */
    size_t named_count;

    /* These two describe the running statement. */
    bool is_current_pinned;
    bool reuses_projection; /* It uses a projection that earlier statements may have enlarged. */
} ProjectionCache;

/* Collective. The current version, which is the same throughout a statement. So one that writes
 * takes the writer's lock first. */
MUST_CHECK Snapshot *cache_snapshot(ProjectionCache *cache);

/* Collective. The private projection of that version. If it was made without `edges` and they are
 * now asked for, it is closed and replaced. */
MUST_CHECK Projection *cache_private(ProjectionCache *cache, bool edges);

/* Collective, after cache_snapshot. The private projection as it is, of that version or of an
 * ancestor. NULL if there is none, and on failure. */
Projection *cache_earlier(ProjectionCache *cache);

/* Collective. A projection of all of the snapshot of that name. */
MUST_CHECK Projection *cache_of_snapshot(ProjectionCache *cache, const char *name);

/* Collective. A name stands for one projection while that is pinned. Fewer than
 * MOST_CACHED_NAMES may be pinned at once. */
MUST_CHECK Projection *cache_named(ProjectionCache *cache, const char *name);

/* Collective. Keeps a named projection that was just created, in place of any of that name. */
MUST_CHECK bool cache_adopt(ProjectionCache *cache, Projection *projection, const char *version);

/* The rest are local, and for all ranks to call. */

/* Unpins every projection and derived form, once the statement has finished with them. */
void cache_unpin(ProjectionCache *cache);

/* Unpins everything. If the statement ran out of memory while it used projections that earlier ones
 * may have enlarged, this evicts those, so that it may fit when it is run again. */
void cache_end_statement(ProjectionCache *cache);

/* Frees the projection of that name, if it is here. */
void cache_forget(ProjectionCache *cache, const char *name);

/* Frees the snapshots and projections of versions after `version`, as a rollback needs. */
void cache_forget_after(ProjectionCache *cache, uint64_t version);

/* Frees everything, and the database's footers. */
void cache_clear(ProjectionCache *cache);
