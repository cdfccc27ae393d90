/* Operators that maintain LANE_PATH. The paths of a batch lie in one array, and share their sets of
 * labels. Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Adds the object to the path. Lowering does so after each step that is not STEP_KEEPS. */
MUST_CHECK bool lower_path_step(Lowering *lowering);

/* Gives the last step of the path a label, which is a string that lasts as long as the plan. */
MUST_CHECK bool lower_path_label(Lowering *lowering, Value label);

/* Keeps the traversers whose paths repeat no object. */
MUST_CHECK bool lower_simple_paths(Lowering *lowering);

/* Whether no object of a path is the same as another. */
MUST_CHECK bool path_is_simple(Arena *scratch, Value path, bool *simple);

/* Whether the step of a path whose object is at `index` among its items has the label. */
bool path_has_label(Value path, size_t index, Value label);
