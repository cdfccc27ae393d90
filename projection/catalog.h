/* The named projections of a database. Each is an entry in projections/, a pinned manifest that
 * holds only what was selected, and an image for each rank of each size of job that has used it. */
#pragma once

#include "projection/catalog.pb-c.h"
#include "projection/memory_estimate.h"

typedef Catalog__Entry CatalogEntry;

/* Collective. Projects all of `selection`, a manifest that was derived from a leased one, and
 * records it under the name, direction, load_id and config of `entry`. */
MUST_CHECK Projection *catalog_create(Database *database, Arena *parent, const Manifest *selection,
                                      CatalogEntry *entry, bool replace);

/* Collective. The entry of a finished projection, or an error that names it. */
MUST_CHECK CatalogEntry *catalog_find(const Database *database, Arena *arena, const char *name);

/* Collective. Maps the images, or rebuilds them. Closing the snapshot's arena ends it. If another
 * job has just replaced the projection, `*entry` becomes the new one. */
MUST_CHECK Projection *catalog_open(Database *database, Arena *parent, const CatalogEntry **entry);

/* Collective. Begins a memory estimate with the memory that catalog_open would take. */
MUST_CHECK bool catalog_estimate(Database *database, Arena *parent, const char *name,
                                 MemoryEstimate *estimate);

/* Collective. What a projection was made from. An edge there may end at a vertex that is not. */
MUST_CHECK Snapshot *catalog_snapshot(Database *database, Arena *parent, const char *name);

/* Collective. Deletes the entry, its pin and its images; in a transaction, once that commits. */
MUST_CHECK bool catalog_drop(const Database *database, Arena *arena, const char *name);

/* Collective, once a transaction's version is published. Until then other jobs see the projections
 * that it has created as "CREATING", and still have those that it has replaced or dropped. */
MUST_CHECK bool catalog_publish(const Database *database, Arena *arena);

/* For rank 0. Deletes the pins and images that dead jobs left, as far as it can at once. */
void catalog_tidy(const Database *database, Arena *arena);

typedef VECTOR(CatalogEntry *) CatalogEntries;

/* Local. The entry of that name or, if it is NULL, all of them by name. */
MUST_CHECK bool catalog_list(const Database *database, Arena *arena, const char *name,
                             CatalogEntries *entries);

/* Local. "DONE", "CREATING", or "FAILED" if the process that was creating it has ended. */
const char *catalog_status(const Database *database, Arena *arena, const CatalogEntry *entry);
