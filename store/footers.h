/* A cache of the segment footers that a process has read, which the versions of a graph share. A
 * footer is reference-counted. Everything here is local, and for the main thread. */
#pragma once

#include "store/segment.h"

/* Begin with `{owner, folder}`. */
typedef struct Footers {
    Arena *owner;
    const char *folder;
    Arena *arena; /* Holds the two lists below, and a reference to each footer. */
    Dictionary names;
    VECTOR(struct SharedFooter *) shared;
} Footers;

/* Opens the segment, or finds it in the cache. It stays valid for as long as `holder` lasts. */
MUST_CHECK const Segment *footers_hold(Footers *footers, const Disk__SegmentEntry *entry,
                                       Arena *holder);

/* Frees the footers that only the cache holds, once they are the majority. */
MUST_CHECK bool footers_prune(Footers *footers);

/* Empties the cache. A footer that is in use is freed with its last holder. */
void footers_forget(Footers *footers);
