/* Streams the stored properties of a rank's edges, a few parts at a time, so that the reader never
 * holds a whole column. */
#pragma once

#include "projection/share.h"

/* For any thread. The edges of the portion's run `i` lie on the out side from firsts[i] on. */
typedef bool PortionVisitor(void *job, const Portion *portion, const EdgeIndex *firsts, int thread);

/* Local. Needs the out side in memory. The scan ends early once a visitor has set `*is_done`. */
MUST_CHECK bool edge_scan(const Projection *projection, const Wanted *wanted,
                          PortionVisitor *visitor, void *job, const atomic_bool *is_done);
