/* Finds each triangle once, by the forward algorithm over edges directed by degree (Schank and
 * Wagner, 2005), with marks and bitmaps in place of merging.
 *
 * A triangle is a low vertex u, a middle one v and a high one w. The neighbours above v are marked,
 * and each u below v looks up those of its own neighbours that come before v. The owner of u does
 * this, so the row of a remote v is fetched once and is never kept. */
#pragma once

#include "compute/oriented_scan.h"

/* The triangles that have a given low and middle vertex. */
typedef struct TriangleGroup {
    VertexIndex low;
    uint32_t middle; /* A position. */
    size_t count;
    const uint32_t *places; /* The index of each high vertex within `row`. */
    const uint8_t *marks;   /* By position, the links between the middle vertex and those above. */
    /* The low vertex's edges after those of its hub bitmap, if that is used, and before the middle
     * vertex. */
    EdgeRange row;
    HubBitmap hub_bitmap; /* The other high vertices, by position. */
} TriangleGroup;

typedef struct TriangleVisitor {
    bool (*visit)(void *program, const TriangleGroup *group, int thread);
    void *program;
    bool takes_hub_bitmaps; /* Otherwise `places` lists every high vertex. */
} TriangleVisitor;

/* Collective. The number of triangles of all ranks. The visitor's function may be NULL; the caller
 * has declared in `checkpoint` whatever that collects. */
MUST_CHECK bool triangles_find(Checkpoint *checkpoint, const Orientation *orientation,
                               TriangleVisitor visitor, uint64_t *total);
