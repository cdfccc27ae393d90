#pragma once

#include "programs/traversal/step.h"

/* Local. What a step such as toUpper(), substring() or length() makes of each of some strings. */
MUST_CHECK bool text_step_apply(Arena *arena, const Step *step, const Value *strings, size_t count,
                                Value *results);
