/* A visit of each local vertex of an orientation that has neighbours both below and above it, in
 * supersteps. The owned ones come first. The neighbours of mirrors are then fetched from their
 * owners in rounds of bounded size. */
#pragma once

#include "compute/checkpoint.h"
#include "compute/orientation.h"

/* A local vertex with the neighbours above it, as far as they are local. */
typedef struct Pivot {
    uint32_t position;
    size_t count;
    const uint32_t *above; /* They ascend. */
    const uint8_t *links;
} Pivot;

typedef bool PivotVisitor(void *program, const Pivot *pivots, size_t count, int thread);

typedef struct OrientedScan OrientedScan;

/* Collective. The scan lies in `arena`, and adds its progress to the checkpoint's state. */
MUST_CHECK OrientedScan *oriented_scan_begin(Arena *arena, Checkpoint *checkpoint,
                                             const Orientation *orientation, PivotVisitor *visitor,
                                             void *program);

/* Collective, and one superstep. */
MUST_CHECK bool oriented_scan_advance(OrientedScan *scan, bool *ended);
