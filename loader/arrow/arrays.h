/* Values as Arrow arrays of a settled type that has seen them. Everything here is local. */
#pragma once

#include "loader/arrow/flat.h"
#include "loader/arrow/inferred_type.h"
#include "loader/arrow/owner.h"

/* The array points to nothing of the values or of `scratch`. */
MUST_CHECK bool array_of_values(ArrowOwner *owner, Arena *scratch, const InferredType *type,
                                const Value *values, size_t count, struct ArrowArray *array);

/* An array that is these buffers, which must last as long as the owner. */
MUST_CHECK bool array_of_buffers(ArrowOwner *owner, FlatBuffers buffers, size_t count,
                                 size_t missing, struct ArrowArray *array);

/* Takes values that are like maps apart: `count` parts for each of the type's fields in turn. */
MUST_CHECK bool array_split_fields(Arena *arena, const InferredType *type, const Value *values,
                                   size_t count, Value **parts);
