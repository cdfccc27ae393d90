/* Numbers of every type: to and from text, and compared across types. All local. */
#pragma once

#include "base/value.h"

#include <gmp.h>

enum {
    NUMBER_TEXT_SIZE = 32,    /* Enough for any integer or real, with its zero byte. */
    NUMBER_MOST_DIGITS = 4096 /* Of a number's text, and the largest exponent of a big decimal. */
};

/* These write the number and return its length. A real gets the fewest digits that read back the
 * same, as a float if `single`, laid out as JavaScript does: 3, 0.25, 1e-7, 1e+21, NaN, Infinity.
 */
size_t integer_to_text(int64_t integer, char text[NUMBER_TEXT_SIZE]);
size_t real_to_text(double real, bool single, char text[NUMBER_TEXT_SIZE]);

/* The digits of real_to_text, laid out as Java does: 3.0, 0.25, 1.0E-7, 1.5E21. */
size_t real_to_java_text(double real, bool single, char text[NUMBER_TEXT_SIZE]);

/* The digits of real_to_text for a finite, positive real: it reads as `*digits` × 10^`*exponent`.
 */
void real_to_decimal(double real, bool single, uint64_t *digits, int *exponent);

/* Whether `text` is exactly how integer_to_text spells some integer: "7", but not "007" or "+7". */
bool integer_from_canonical(Text text, int64_t *integer);

typedef enum Parsed {
    PARSED,
    PARSED_MALFORMED,
    PARSED_OUT_OF_RANGE,
} Parsed;

/* Reads a decimal number as the numeric `type`. Reals may be NaN, Inf or Infinity in any case.
 * A big number points into `text`. */
Parsed number_parse(Text text, ValueType type, Value *number);

/* Whether `integer` is in the range of the byte, short, int or long `type`. */
bool integer_fits(int64_t integer, ValueType type);

/* The nearest double. */
double number_to_real(Value number);

/* Sets `exact`, which is initialised, to a finite number. A real counts as its shortest decimal. */
void number_to_exact(Value number, mpq_t exact);

/* Sets `digits` so that the number is `digits` ÷ 10^scale, and returns the scale, as Java's
 * BigDecimal would have it. */
int64_t number_to_scaled(Value number, mpz_t digits);

/* -1, 0 or 1, after promotion to a common type as in TinkerPop. Neither is NaN. */
int number_compare(Value a, Value b);

/* The fewest bytes that hold each of the reals exactly: 1 or 2 for an unsigned integer, 4 for a
 * float, or else 8. */
size_t reals_exact_width(const double *reals, size_t count);
