/* Which segments a commit merges or leaves out, so that readers meet few however many commits there
 * have been. Everything is local. */
#pragma once

#include "store/snapshot.h"

/* The index of the first segment that is due to be merged with all later ones, or the number of
 * segments if no merge is due. */
size_t merge_choose(const Manifest *manifest);

/* Takes out of `next` those segments of `base` that hold only void labels and keys. */
void merge_drop_void_segments(const Snapshot *base, Manifest *next);
