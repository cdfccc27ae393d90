/* Builds Arrow arrays from values. Their type is settled, and was inferred from these values among
 * others. Everything here is local. */
#pragma once

#include "loader/arrow/flat.h"
#include "loader/arrow/inferred_type.h"
#include "loader/arrow/owner.h"

/* The array is a copy: it points neither into the values nor into `scratch`. */
MUST_CHECK bool array_of_values(ArrowOwner *owner, Arena *scratch, const InferredType *type,
                                const Value *values, size_t count, struct ArrowArray *array);

/* Wraps the buffers without a copy. They must last as long as the owner. */
MUST_CHECK bool array_of_buffers(ArrowOwner *owner, FlatBuffers buffers, size_t count,
                                 size_t missing, struct ArrowArray *array);

/* Splits map-like values into columns. `*parts` has `count` values for each of the type's fields in
 * turn. */
MUST_CHECK bool array_split_fields(Arena *arena, const InferredType *type, const Value *values,
                                   size_t count, Value **parts);
