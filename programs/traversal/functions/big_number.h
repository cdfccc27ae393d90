/* Big integers and big decimals, with the scales that Java gives them. Results of more than
 * NUMBER_MOST_DIGITS digits are refused. Everything here is local. */
#pragma once

#include "base/value.h"

/* `a sign b`, for one of + - * and /, as a VALUE_BIGINT or a VALUE_BIGDECIMAL. Both numbers are
 * finite, and a divisor is not zero. A quotient of decimals that does not end is rounded to ten
 * places, or as many as an operand has. */
MUST_CHECK bool big_calculate(Arena *arena, ValueType type, Value a, char sign, Value b,
                              Value *result);

/* Converts a finite number to VALUE_BIGINT, which drops the fraction, or to VALUE_BIGDECIMAL. */
MUST_CHECK bool big_convert(Arena *arena, Value number, ValueType type, Value *result);
