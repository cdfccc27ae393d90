#include "programs/traversal/arithmetic.h"

#include "base/cancellation.h"
#include "base/compare.h"
#include "base/number.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/functions/big_number.h"

#include <math.h>

static const char *const NAMES[] = {"sum",    "minus", "mult", "div",    "min",    "max",
                                    "assign", "and",   "or",   "addAll", "sumLong"};

Operation operation_of_token(Value token) {
    Text name = text_from(value_text(token), strlen("Operator."));
    Operation operation = OPERATION_SUM;
    while (operation < OPERATION_SUM_LONG && !text_is(name, NAMES[operation])) {
        operation++;
    }
    return operation;
}

bool operation_commutes(Operation operation) {
    return operation != OPERATION_MINUS && operation != OPERATION_DIV &&
           operation != OPERATION_ASSIGN && operation != OPERATION_ADD_ALL;
}

ValueType number_common_type(ValueType a, ValueType b) {
    ValueType wider = LARGER(a, b);
    ValueType other = SMALLER(a, b);
    if (wider > VALUE_BIGINT && other == VALUE_BIGINT) {
        return VALUE_BIGDECIMAL;
    }
    return wider == VALUE_FLOAT && other == VALUE_LONG ? VALUE_DOUBLE : wider;
}

static bool is_finite(Value number) {
    return !value_is_real(number) || isfinite(number.real);
}

bool number_convert(Arena *arena, Value number, ValueType type, Value *result) {
    *result = ABSENT_VALUE;
    if (number.type == type) {
        *result = number;
    } else if (type == VALUE_FLOAT || type == VALUE_DOUBLE) {
        double real = number_to_real(number);
        Value rounded = type == VALUE_FLOAT ? value_of_float(real) : value_of_double(real);
        *result = is_finite(rounded) || !is_finite(number) ? rounded : ABSENT_VALUE;
    } else if (type > VALUE_LONG) {
        return !is_finite(number) || big_convert(arena, number, type, result);
    } else if (value_has_text(number)) {
        TRY(big_convert(arena, number, VALUE_BIGINT, &number));
        *result = number_parse(value_text(number), type, &number) == PARSED ? number : ABSENT_VALUE;
    } else if (value_is_integer(number) || (number.real >= -0x1p63 && number.real < 0x1p63)) {
        int64_t integer = value_is_integer(number) ? number.integer : (int64_t)number.real;
        *result = integer_fits(integer, type) ? value_of_integer(type, integer) : ABSENT_VALUE;
    }
    return true;
}

static bool refuse(const Step *step, Arena *arena, Operation operation, const char *expected,
                   Value a, Value b) {
    return step_fail(arena_context(arena), step, "%s needs %s, but got %s and %s", NAMES[operation],
                     expected, value_type_name(a.type), value_type_name(b.type));
}

static bool calculate_integers(const Step *step, Arena *arena, ValueType type, int64_t a, char sign,
                               int64_t b, Value *result) {
    __int128 exact = sign == '+'   ? (__int128)a + b
                     : sign == '-' ? (__int128)a - b
                     : sign == '*' ? (__int128)a * b
                                   : (__int128)a / b;
    if (exact != (int64_t)exact) {
        return step_fail(arena_context(arena), step,
                         "%ld %c %ld overflows a long; use asNumber(GType.BIGINT) first", a, sign,
                         b);
    }
    while (!integer_fits((int64_t)exact, type)) {
        type++;
    }
    *result = value_of_integer(type, (int64_t)exact);
    return true;
}

/* Two floats are exact as doubles, and rounding their result twice does no harm. */
static Value calculate_reals(ValueType type, double a, char sign, double b) {
    if (type == VALUE_FLOAT) {
        a = (float)a;
        b = (float)b;
    }
    double real = sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : a / b;
    return type == VALUE_FLOAT && !isinf((float)real) ? value_of_float(real)
                                                      : value_of_double(real);
}

static bool calculate(const Step *step, Arena *arena, ValueType type, Value a, char sign, Value b,
                      Value *result) {
    if (type == VALUE_FLOAT || type == VALUE_DOUBLE || !is_finite(a) || !is_finite(b)) {
        *result = calculate_reals(type, number_to_real(a), sign, number_to_real(b));
        return true;
    }
    if (sign == '/' && number_compare(b, value_of_long(0)) == 0) {
        return step_fail(arena_context(arena), step, "division by zero");
    }
    return type <= VALUE_LONG
               ? calculate_integers(step, arena, type, a.integer, sign, b.integer, result)
               : big_calculate(arena, type, a, sign, b, result);
}

bool number_ratio(const Step *step, Arena *arena, Value a, Value b, Value *result) {
    ValueType type = number_common_type(number_common_type(a.type, b.type), VALUE_FLOAT);
    return calculate(step, arena, type, a, '/', b, result);
}

static bool choose_extreme(const Step *step, Arena *arena, Operation operation, Value a, Value b,
                           Value *result) {
    if (value_is_nan(a) || value_is_nan(b)) {
        *result = value_is_nan(a) ? b : a;
        return true;
    }
    int order = value_compare(a, b);
    if (order == INCOMPARABLE || a.type > VALUE_TOKEN) {
        return refuse(step, arena, operation, "values that can be compared", a, b);
    }
    *result = (operation == OPERATION_MIN ? order <= 0 : order >= 0) ? a : b;
    return a.type == b.type || !is_finite(*result) ||
           number_convert(arena, *result, number_common_type(a.type, b.type), result);
}

static bool add_all(const Step *step, Arena *arena, Value *into, const Value *operands,
                    size_t count) {
    for (; count && into->type == VALUE_NULL; count--) {
        *into = *operands++;
    }
    if (count == 0) {
        return true;
    }
    bool is_map = into->type == VALUE_MAP;
    if (!is_map && !value_is_collection(*into)) {
        return refuse(step, arena, OPERATION_ADD_ALL, "collections or maps", *into, *operands);
    }
    Collector collector = collector_of(arena, into->type);
    TRY(collector_add_all(&collector, *into));
    for (const Value *operand = operands; operand < operands + count; operand++) {
        if (is_map ? operand->type == VALUE_MAP : value_is_collection(*operand)) {
            TRY(collector_add_all(&collector, *operand));
        } else if (operand->type != VALUE_NULL) {
            TRY(is_map ? refuse(step, arena, OPERATION_ADD_ALL, "two maps", *into, *operand)
                       : collector_add(&collector, *operand, 1));
        }
    }
    *into = collector_value(&collector);
    return true;
}

bool operation_apply(const Step *step, Arena *arena, Operation operation, Value a, Value b,
                     Value *result) {
    bool nulls = a.type == VALUE_NULL || b.type == VALUE_NULL;
    if (operation == OPERATION_ASSIGN || (nulls && operation != OPERATION_SUM_LONG)) {
        bool second =
            operation == OPERATION_ASSIGN || (operation > OPERATION_DIV && a.type == VALUE_NULL);
        *result = second ? b : a;
        return true;
    }
    switch (operation) {
    case OPERATION_MIN:
    case OPERATION_MAX:
        return choose_extreme(step, arena, operation, a, b, result);
    case OPERATION_AND:
    case OPERATION_OR:
        *result = value_of_bool(operation == OPERATION_AND ? a.integer && b.integer
                                                           : a.integer || b.integer);
        return (a.type == VALUE_BOOL && b.type == VALUE_BOOL) ||
               refuse(step, arena, operation, "booleans", a, b);
    case OPERATION_ADD_ALL:
        *result = a;
        return add_all(step, arena, result, &b, 1);
    case OPERATION_SUM_LONG:
        return a.type == VALUE_LONG && b.type == VALUE_LONG
                   ? calculate(step, arena, VALUE_LONG, a, '+', b, result)
                   : refuse(step, arena, operation, "longs", a, b);
    default:
        return value_is_number(a) && value_is_number(b)
                   ? calculate(step, arena, number_common_type(a.type, b.type), a,
                               "+-*/"[operation], b, result)
                   : refuse(step, arena, operation, "numbers", a, b);
    }
}

/* Multiplies or divides by `b`, `times` times. The loop is short: an exact number soon overflows or
 * stops changing, unless the factor is -1. */
static bool repeat_scaling(const Step *step, Arena *arena, Operation operation, Value *into,
                           Value b, uint64_t times) {
    if (value_is_real(*into)) {
        b = value_of_double(pow(number_to_real(b), (double)times));
        Value scaled = calculate_reals(VALUE_DOUBLE, into->real, "+-*/"[operation], b.real);
        bool single = into->type == VALUE_FLOAT && !isinf((float)scaled.real);
        *into = single ? value_of_float(scaled.real) : scaled;
        return true;
    }
    Value before = ABSENT_VALUE;
    times = value_equal(b, value_of_long(-1)) ? times % 2 : times;
    for (; times && !value_same(before, *into); times--) {
        before = *into;
        TRY(cancellation_poll(arena_context(arena)) &&
            operation_apply(step, arena, operation, before, b, into));
    }
    return true;
}

bool operation_repeat(const Step *step, Arena *arena, Operation operation, Value *into, Value b,
                      uint64_t times) {
    if (operation == OPERATION_ADD_ALL) {
        Value *operands;
        TRY(ALLOCATE(arena, operands, times));
        for (size_t i = 0; i < times; i++) {
            operands[i] = b;
        }
        return add_all(step, arena, into, operands, times);
    }
    TRY(times == 0 || operation_apply(step, arena, operation, *into, b, into));
    bool idempotent = operation > OPERATION_DIV && operation != OPERATION_SUM_LONG;
    if (times <= 1 || idempotent || into->type == VALUE_NULL || b.type == VALUE_NULL) {
        return true;
    }
    if (operation == OPERATION_MULT || operation == OPERATION_DIV) {
        return repeat_scaling(step, arena, operation, into, b, times - 1);
    }
    Value rest = value_of_long((int64_t)SMALLER(times - 1, (uint64_t)INT64_MAX));
    return calculate(step, arena, into->type, b, '*', rest, &rest) &&
           operation_apply(step, arena, operation, *into, rest, into);
}

bool operation_fold(const Step *step, Arena *arena, Operation operation, Value *into,
                    const Value *operands, size_t count) {
    if (operation == OPERATION_ADD_ALL) {
        return add_all(step, arena, into, operands, count);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(operation_apply(step, arena, operation, *into, operands[i], into));
    }
    return true;
}
