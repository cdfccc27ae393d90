/* The footers of segments that a process has read, which the versions of a graph share. One lasts
 * while anything holds it. Everything here is local, and for the main thread. */
#pragma once

#include "store/segment.h"

/* Begin with `{owner, folder}`. */
typedef struct Footers {
    Arena *owner;
    const char *folder;
    Arena *arena; /* Of the following. It holds them all. */
    Dictionary names;
    VECTOR(struct SharedFooter *) shared;
} Footers;

/* The segment, which is held for as long as `holder` lasts. */
MUST_CHECK const Segment *footers_hold(Footers *footers, const Disk__SegmentEntry *entry,
                                       Arena *holder);

/* Frees the footers that have no holder, if those are the most. */
MUST_CHECK bool footers_prune(Footers *footers);

/* Frees each footer once it has no holder. */
void footers_forget(Footers *footers);
