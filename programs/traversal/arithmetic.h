/* Gremlin's Operator, and its rules for numbers. Everything here is local, from any thread.
 *
 * Two numbers are first promoted: to the wider width, and to a real or a decimal if either is one.
 * A byte, short, int or float that overflows is widened again; a long that does is an error.
 * Errors point at `step`. Results lie in `arena`, and may point into the operands. */
#pragma once

#include "programs/traversal/step.h"

typedef enum Operation {
    OPERATION_SUM, /* These four give the first operand if either is null. */
    OPERATION_MINUS,
    OPERATION_MULT,
    OPERATION_DIV,
    OPERATION_MIN, /* These two ignore null and NaN, and take any values of one kind. */
    OPERATION_MAX,
    OPERATION_ASSIGN,
    OPERATION_AND, /* These three ignore null. */
    OPERATION_OR,
    OPERATION_ADD_ALL, /* Two maps, or a collection and a collection or one more item. */
    OPERATION_SUM_LONG,
} Operation;

/* What a token of the family Operator stands for. */
Operation operation_of_token(Value token);

/* Whether operands may be combined in any order and grouping, but for rounding and overflow. */
bool operation_commutes(Operation operation);

MUST_CHECK bool operation_apply(const Step *step, Arena *arena, Operation operation, Value a,
                                Value b, Value *result);

/* Applies the operation to `*into` and `b`, `times` times. Only addAll takes time in proportion to
 * that. */
MUST_CHECK bool operation_repeat(const Step *step, Arena *arena, Operation operation, Value *into,
                                 Value b, uint64_t times);

/* Applies the operation to `*into` and each operand in turn. It takes linear time, even for
 * addAll. */
MUST_CHECK bool operation_fold(const Step *step, Arena *arena, Operation operation, Value *into,
                               const Value *operands, size_t count);

/* The type that two numeric types are promoted to. */
ValueType number_common_type(ValueType a, ValueType b);

/* A number as another numeric type, without its fraction if that is an integer type. The result is
 * absent if it is out of that type's range. */
MUST_CHECK bool number_convert(Arena *arena, Value number, ValueType type, Value *result);

/* a ÷ b, as a real or a decimal even if both are integers. */
MUST_CHECK bool number_ratio(const Step *step, Arena *arena, Value a, Value b, Value *result);
