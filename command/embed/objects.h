/* The objects of the public API, to and from the engine's values. Text is not copied, and items lie
 * in the arena. Everything here is local. */
#pragma once

#include "base/value.h"
#include "shoal/result.h"

/* Elements must be detached. */
MUST_CHECK bool object_export(Arena *arena, Value value, shoal_object *object);

/* Absent if the object is malformed, or is not one that a user may give. */
MUST_CHECK bool object_import(Arena *arena, shoal_object object, Value *value);
