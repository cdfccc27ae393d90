/* Computes expressions, a vector at a time. */
#include "compute/vector/records.h"
#include "programs/traversal/logical/expression.h"

enum {
    MATH_ROWS = 256,
    MOST_HEIGHT = 16,
};

ALWAYS_INLINE Code accepted(unsigned accepts, bool less, bool equal, bool greater) {
    return (less & !!(accepts & FOUND_LESS)) | (equal & !!(accepts & FOUND_EQUAL)) |
           (greater & !!(accepts & FOUND_GREATER)) |
           (!(less | equal | greater) & !!(accepts & FOUND_UNORDERED));
}

/* A long double holds any long and any double exactly. */
static long double number_of(const Encoding *encoding, Code code) {
    return encoding_is_real(encoding) ? (long double)code_real(code)
                                      : (long double)code_integer(encoding, code);
}

VECTORISED static void compare(unsigned accepts, const Encoding left, const Encoding right,
                               const Code *const *operands, size_t count, Code *restrict results) {
    const Code *a = operands[0];
    const Code *b = operands[1];
    if (encodings_agree(&left, &right)) {
        for (size_t i = 0; i < count; i++) {
            results[i] = accepted(accepts, a[i]<b[i], a[i] == b[i], a[i]> b[i]);
        }
    } else if (encoding_is_real(&left) && encoding_is_real(&right)) {
        for (size_t i = 0; i < count; i++) {
            double x = code_real(a[i]);
            double y = code_real(b[i]);
            results[i] = accepted(accepts, x<y, x == y, x> y);
        }
    } else if (encoding_is_real(&left) || encoding_is_real(&right)) {
        for (size_t i = 0; i < count; i++) {
            long double x = number_of(&left, a[i]);
            long double y = number_of(&right, b[i]);
            results[i] = accepted(accepts, x<y, x == y, x> y);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            int64_t x = code_integer(&left, a[i]);
            int64_t y = code_integer(&right, b[i]);
            results[i] = accepted(accepts, x<y, x == y, x> y);
        }
    }
}

static void recode_integers(const Encoding *from, const Encoding *to, const Code *codes,
                            size_t count, Code *results) {
    int64_t least = code_integer(to, 1);
    int64_t most = code_integer(to, to->most);
    for (size_t i = 0; i < count; i++) {
        int64_t integer = code_integer(from, codes[i]);
        uint64_t offset = (uint64_t)integer - (uint64_t)least;
        results[i] = codes[i] && integer >= least && integer <= most && offset % to->step == 0
                         ? offset / to->step + 1
                         : NO_CODE;
    }
}

static void subtract(const Encoding left, const Encoding right, uint64_t bias,
                     const Code *const *operands, size_t count, Code *restrict results) {
    for (size_t i = 0; i < count; i++) {
        Code a = operands[0][i];
        Code b = operands[1][i];
        results[i] =
            a && b ? (Code)code_integer(&left, a) - (Code)code_integer(&right, b) - bias : NO_CODE;
    }
}

/* An absent operand counts as 1, which is no error as a divisor. */
VECTORISED static void read_numbers(const Encoding encoding, const Code *restrict codes,
                                    size_t count, double *restrict numbers) {
    for (size_t i = 0; i < count; i++) {
        numbers[i] = !codes[i]                     ? 1
                     : encoding_is_real(&encoding) ? code_real(codes[i])
                                                   : (double)code_integer(&encoding, codes[i]);
    }
}

VECTORISED static bool calculate(const LogicalPlan *plan, const Expression *expression,
                                 const Code *const *operands, size_t count, Code *results) {
    double variables[MOST_OPERANDS * MATH_ROWS];
    double stack[MOST_HEIGHT * MATH_ROWS];
    TRY(expression->formula->height <= MOST_HEIGHT);
    for (size_t first = 0; first < count; first += MATH_ROWS) {
        size_t rows = SMALLER(count - first, (size_t)MATH_ROWS);
        for (size_t k = 0; k < (size_t)expression->count; k++) {
            read_numbers(plan->expressions[expression->operands[k]].encoding, operands[k] + first,
                         rows, variables + k * rows);
        }
        TRY(formula_evaluate(expression->formula, variables, rows, stack));
        for (size_t i = 0; i < rows; i++) {
            results[first + i] = code_of_real(stack[i]);
        }
    }
    for (int k = 0; k < expression->count; k++) {
        for (size_t i = 0; i < count; i++) {
            results[i] = operands[k][i] ? results[i] : NO_CODE;
        }
    }
    return true;
}

ALWAYS_INLINE void combine(ExpressionKind kind, const Code *restrict a, const Code *restrict b,
                           size_t count, Code *restrict results) {
    for (size_t i = 0; i < count; i++) {
        Code x = a[i];
        Code y = b[i];
        results[i] = kind == EXPRESSION_AND    ? x & y
                     : kind == EXPRESSION_OR   ? x | y
                     : kind == EXPRESSION_NOT  ? x ^ 1
                     : kind == EXPRESSION_WHEN ? x & -y
                     : x                       ? x
                                               : y;
    }
}

static bool copy_present(const Code *codes, size_t count, Code *results) {
    bool present = true;
    for (size_t i = 0; i < count; i++) {
        results[i] = codes[i];
        present &= codes[i] != NO_CODE;
    }
    return present;
}

VECTORISED bool expression_compute(const LogicalPlan *plan, const Expression *expression,
                                   const Code *const *operands, size_t count, Code *results) {
    const Encoding *first = &plan->expressions[expression->operands[0]].encoding;
    Code constant = expression->constant;
    switch (expression->kind) {
    case EXPRESSION_CODE:
    case EXPRESSION_COPY:
        memcpy(results, operands[0], count * sizeof *results);
        return true;
    case EXPRESSION_RECODE:
        if (expression->mapping) {
            code_column_gather(expression->mapping, operands[0], count, results);
        } else {
            recode_integers(first, &expression->encoding, operands[0], count, results);
        }
        return true;
    case EXPRESSION_DIFFERENCE:
        subtract(*first, plan->expressions[expression->operands[1]].encoding,
                 expression->encoding.bias, operands, count, results);
        return true;
    case EXPRESSION_MATH:
        return calculate(plan, expression, operands, count, results);
    case EXPRESSION_REQUIRE:
        return copy_present(operands[0], count, results);
    case EXPRESSION_TEST:
        code_set_test(&expression->set, operands[0], count, results);
        return true;
    case EXPRESSION_COMPARE:
        compare(expression->accepts, *first, plan->expressions[expression->operands[1]].encoding,
                operands, count, results);
        return true;
    case EXPRESSION_COALESCE:
        combine(EXPRESSION_COALESCE, operands[0], operands[1], count, results);
        return true;
    case EXPRESSION_WHEN:
        combine(EXPRESSION_WHEN, operands[0], operands[1], count, results);
        return true;
    case EXPRESSION_AND:
        combine(EXPRESSION_AND, operands[0], operands[1], count, results);
        return true;
    case EXPRESSION_OR:
        combine(EXPRESSION_OR, operands[0], operands[1], count, results);
        return true;
    case EXPRESSION_NOT:
        combine(EXPRESSION_NOT, operands[0], operands[0], count, results);
        return true;
    default:
        for (size_t i = 0; i < count; i++) {
            results[i] = constant;
        }
        return true;
    }
}
