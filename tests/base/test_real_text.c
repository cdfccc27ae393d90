/* Numbers as text, against the C library. */
#include "base/number.h"
#include "tests/unit.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool reads_back(const char *text, double real, bool single) {
    return (single ? strtof(text, NULL) : strtod(text, NULL)) == real;
}

/* It reads back, no shorter decimal does, and none as long that does is nearer. */
static void expect_shortest(double real, bool single) {
    if (!isfinite(real) || real <= 0) {
        return;
    }
    char text[NUMBER_TEXT_SIZE];
    char other[2 * NUMBER_TEXT_SIZE];
    uint64_t digits;
    int exponent;
    size_t length = real_to_text(-real, single, text);
    assert_int_equal(length, strlen(text));
    assert_true(reads_back(text, -real, single));

    real_to_decimal(real, single, &digits, &exponent);
    for (uint64_t shorter = digits / 10; digits >= 10 && shorter <= digits / 10 + 1; shorter++) {
        snprintf(other, sizeof other, "%" PRIu64 "e%d", shorter, exponent + 1);
        assert_false(reads_back(other, real, single));
    }
    int count = (int)integer_to_text((int64_t)digits, text);
    snprintf(other, sizeof other, "%.*e", count - 1, real);
    if (reads_back(other, real, single)) {
        other[1] = other[0];
        assert_memory_equal(other + 1, text, (size_t)count);
    }
}

static void reals_of_any_size_get_their_shortest_digits(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 20000; i++) {
        union {
            uint64_t bits;
            double real;
            float single;
        } drawn = {hash_mix(i)};
        expect_shortest(fabs(drawn.real), false);
        expect_shortest(fabsf(drawn.single), true);
        expect_shortest(ldexp((double)(drawn.bits >> 11), (int)(i % 200) - 180), false);
        expect_shortest((double)i / 1000, false);
    }
    for (int power = DBL_MIN_EXP - DBL_MANT_DIG; power < DBL_MAX_EXP; power++) {
        double real = ldexp(1, power);
        expect_shortest(real, false);
        expect_shortest(nextafter(real, 0), false);
        expect_shortest((float)real, true);
        expect_shortest(nextafterf((float)real, 0), true);
    }
}

static void reals_are_laid_out_as_in_javascript(void **state) {
    (void)state;
    const char *texts[] = {"3",      "0.25",
                           "-0",     "0.000001",
                           "1e-7",   "100000000000000000000",
                           "1e+21",  "1e+23",
                           "5e-324", "-2.2250738585072014e-308",
                           "NaN",    "-Infinity"};
    for (size_t i = 0; i < LENGTH(texts); i++) {
        char text[NUMBER_TEXT_SIZE];
        real_to_text(strtod(texts[i], NULL), false, text);
        assert_string_equal(text, texts[i]);
    }
}

static void integers_of_any_length_are_spelled_as_by_printf(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 20000; i++) {
        int64_t integer = i ? (int64_t)hash_mix(i) >> i % 64 : INT64_MIN;
        char text[NUMBER_TEXT_SIZE];
        char expected[NUMBER_TEXT_SIZE];
        assert_int_equal(integer_to_text(integer, text), sprintf(expected, "%" PRId64, integer));
        assert_string_equal(text, expected);
    }
}

UNIT_MAIN(UNIT(reals_of_any_size_get_their_shortest_digits),
          UNIT(reals_are_laid_out_as_in_javascript),
          UNIT(integers_of_any_length_are_spelled_as_by_printf))
