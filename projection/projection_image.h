/* Each rank's part of a projection as an image. All here is collective. */
#pragma once

#include "projection/projection.h"

/* The first three functions take a projection whose direction, load_id and key are set, and its
 * name if it has one. An image holds the loaded columns, and all sides of a named projection or the
 * out side of a private one. */

/* Sets `*saved` to whether every rank has a file. */
MUST_CHECK bool projection_has_images(const Projection *projection, bool *saved);

/* Fills a new projection. If the images are missing, stale or damaged, `*opened` is false and the
 * projection is fit only to be closed. */
MUST_CHECK bool projection_open_images(Projection *projection, bool *opened);

/* Saves each rank's image, and sets `*size` to the bytes of this rank's. An I/O error is only a
 * warning, unless the images are `required` and lie in the database's projections/. */
MUST_CHECK bool projection_save_images(Projection *projection, bool required, uint64_t *size);

/* Like projection_build, but a large graph is mapped from the disk cache, or is left there. */
MUST_CHECK Projection *projection_open_private(Snapshot *snapshot, bool edges);
