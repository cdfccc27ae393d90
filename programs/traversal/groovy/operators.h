/* Groovy's operators on values. Local. */
#pragma once

#include "base/syntax.h"

/* Whether an operator makes a value, as + does, and is no comparison or connective. */
bool operator_is_arithmetic(const Syntax *node);

/* Applies the operator that `node` names to its `count` operands, from left to right. */
MUST_CHECK bool operator_apply(Arena *arena, const Syntax *node, const Value *operands,
                               Value *result);

/* False for null, false, zero and what is empty. */
bool value_is_truthy(Value value);

/* Groovy's `in` and contains(): whether some member of a collection or a path equals the value. */
bool value_is_member(Value value, Value collection);
