/* A value for each local vertex, of which few change at a time: only those travel to mirrors. */
#pragma once

#include "compute/engine.h"
#include "compute/mail.h"

typedef struct MirrorSync {
    Engine *engine;
    void *values; /* They begin as zeros. */
    size_t width;

    CountedWord **shared; /* By rank, the owned vertices that it mirrors. */
    Mail *mail;
    const VertexIndex *changed;
    PaddedIndexes *written;
} MirrorSync;

/* Local. `width` is a multiple of 8. */
MUST_CHECK bool mirror_sync_open(Engine *engine, size_t width, MirrorSync *mirror_sync);

/* Collective. Copies the values of those owned vertices, which all differ, to their mirrors. */
MUST_CHECK bool mirror_sync_publish(MirrorSync *mirror_sync, const VertexIndex *changed,
                                    size_t count);

/* Local. Zeroes every value that was published, at the cost of those alone. */
void mirror_sync_clear(MirrorSync *mirror_sync);
