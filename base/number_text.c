/* Numbers as text, in the fewest digits; see number.h. */
#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned __int128 Wide;

/* The eight digits of a number below 10^8, a byte each with the first lowest. It is split in
 * halves three times, all parts at once; 10486 and 103 are reciprocals of 100 and of 10. One
 * product takes each quotient out of its part and puts it before the remainder. */
ALWAYS_INLINE uint64_t digits_as_bytes(uint64_t number) {
    uint64_t fours = (number << 32) - (uint32_t)number / 10000 * ((UINT64_C(10000) << 32) - 1);
    uint64_t twos = (fours << 16) - (fours * 10486 >> 20 & 0x0000007F0000007FU) * ((100 << 16) - 1);
    return (twos << 8) - (twos * 103 >> 10 & 0x000F000F000F000FU) * ((10 << 8) - 1);
}

ALWAYS_INLINE size_t count_digits(uint64_t number) {
    static const uint64_t POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    size_t fewest = (size_t)bit_width(number | 1) * 1233 >> 12; /* × log10(2), floored. */
    return fewest + ((number | 1) >= POWERS[fewest]);
}

/* Writes eight bytes, which begin with the last `count` digits of a number below 10^8. */
ALWAYS_INLINE void put_digits(uint64_t number, size_t count, char *text) {
    uint64_t digits = (digits_as_bytes(number) | 0x3030303030303030U) >> (8 - count) % 8 * 8;
    memcpy(text, &digits, sizeof digits);
}

/* Needs room for eight bytes, however short the number is. The digits are counted first, so that
 * no group of eight waits for another. */
ALWAYS_INLINE size_t digits_to_text(uint64_t number, char *text) {
    const uint64_t group = 100000000;
    size_t count = count_digits(number);
    if (number < 10) {
        text[0] = (char)('0' + number);
    } else if (number < group) {
        put_digits(number, count, text);
    } else if (count < 16) {
        put_digits(number / group, count - 8, text);
        put_digits(number % group, 8, text + count - 8);
    } else {
        /* A double mostly has 16 digits or 17, which is too random to branch on. */
        text[0] = (char)('0' + number / (group * group));
        if (count > 17) {
            put_digits(number / (group * group), count - 16, text);
        }
        put_digits(number / group % group, 8, text + count - 16);
        put_digits(number % group, 8, text + count - 8);
    }
    text[count] = '\0';
    return count;
}

VECTORISED size_t integer_to_text(int64_t integer, char text[NUMBER_TEXT_SIZE]) {
    if (integer >= 0) {
        return digits_to_text((uint64_t)integer, text);
    }
    text[0] = '-';
    return 1 + digits_to_text(-(uint64_t)integer, text + 1);
}

/* The whole part of a product, and whether that is all of it. */
typedef struct Scaled {
    uint64_t whole;
    bool exact;
} Scaled;

enum {
    SCALED_AT_ONCE = 3,
    /* The highest power of five that needs no GMP. It covers doubles from about 1e-31 up. */
    MOST_FAST_FIVES = 47,
};

/* As scale, for any powers, by GMP. */
static void scale_slowly(Scaled *numbers, int fives, int twos) {
    mpz_t factor;
    mpz_t divisor;
    mpz_t product;
    mpz_inits(factor, divisor, product, NULL);
    mpz_ui_pow_ui(factor, 5, (unsigned long)LARGER(fives, 0));
    mpz_ui_pow_ui(divisor, 5, (unsigned long)LARGER(-fives, 0));
    mpz_ptr doubled = twos > 0 ? factor : divisor;
    mpz_mul_2exp(doubled, doubled, (mp_bitcnt_t)abs(twos));
    for (Scaled *number = numbers; number < numbers + SCALED_AT_ONCE; number++) {
        mpz_mul_ui(product, factor, number->whole);
        number->exact = mpz_divisible_p(product, divisor);
        mpz_tdiv_q(product, product, divisor);
        number->whole = mpz_get_ui(product);
    }
    mpz_clears(factor, divisor, product, NULL);
}

/* Multiplies three numbers below 2^62 by 5^fives × 2^twos, which is below 4. */
ALWAYS_INLINE void scale(Scaled *numbers, int fives, int twos) {
    static const uint32_t POWERS[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
    static const Wide EIGHTH_POWERS[] = {1,
                                         390625,
                                         152587890625,
                                         59604644775390625,
                                         (Wide)59604644775390625 * 390625,
                                         (Wide)59604644775390625 * 152587890625};
    if (fives < 0 || fives > MOST_FAST_FIVES) {
        Scaled copies[] = {
            numbers[0], numbers[1],
            numbers[2]}; /* Passing copies lets the fast path keep `numbers` in registers. */
        scale_slowly(copies, fives, twos);
        memcpy(numbers, copies, sizeof copies);
        return;
    }

    /* The factor is exact, with 126 bits after its point. The whole part is a product's top word.
     */
    Wide factor = EIGHTH_POWERS[fives / 8] * POWERS[fives % 8] << (126 + twos);
#pragma GCC unroll 3
    for (int i = 0; i < SCALED_AT_ONCE; i++) {
        uint64_t number = numbers[i].whole << 2;
        Wide low = (Wide)number * (uint64_t)factor;
        Wide high = (Wide)number * (uint64_t)(factor >> 64) + (uint64_t)(low >> 64);
        numbers[i] = (Scaled){(uint64_t)(high >> 64), ((uint64_t)high | (uint64_t)low) == 0};
    }
}

/* Sets `*mantissa` × 2^`*binary` to the real, and says whether the next smaller one is only half as
 * far away as the next larger. */
ALWAYS_INLINE bool split_real(double real, bool single, uint64_t *mantissa, int *binary) {
    union {
        double real;
        float single;
        uint64_t bits;
    } parts = {.bits = 0};
    if (single) {
        parts.single = (float)real;
    } else {
        parts.real = real;
    }
    int width = single ? FLT_MANT_DIG - 1 : DBL_MANT_DIG - 1;
    int biased = (int)(parts.bits >> width);
    uint64_t fraction = parts.bits & ((UINT64_C(1) << width) - 1);
    *mantissa = fraction | (uint64_t)(biased > 0) << width;
    *binary = LARGER(biased, 1) - (single ? FLT_MAX_EXP - 1 : DBL_MAX_EXP - 1) - width;
    return fraction == 0 && biased > 1;
}

/* Drops the zeros that a number ends in, and counts them. */
static int drop_zeros(uint64_t *number) {
    static const uint64_t POWERS[] = {1e1, 1e2, 1e4, 1e8, 1e16};
    int zeros = 0;
#pragma GCC unroll 5
    for (int i = LENGTH(POWERS) - 1; i >= 0; i--) {
        bool divides = *number % POWERS[i] == 0;
        *number = divides ? *number / POWERS[i] : *number;
        zeros += divides << i;
    }
    return zeros;
}

/* Writing a result is mostly writing doubles, and printf with strtod takes many times as long. The
 * interval of decimals that read back as `real` is scaled by a power of ten until it is from 1 to
 * 10 wide. It then holds an integer, and at most one multiple of ten, which is the shortest
 * (Giulietti, "The Schubfach way to render doubles"). */
ALWAYS_INLINE void shortest_decimal(double real, bool single, uint64_t *digits, int *exponent) {
    uint64_t mantissa;
    int binary;
    bool is_asymmetric = split_real(real, single, &mantissa, &binary);

    /* The floored log10 of the interval's width, which is 2^binary or three quarters of that. */
    int tens = (binary * 1262611 - is_asymmetric * 524031) >> 22;
    Scaled scaled[SCALED_AT_ONCE] = {
        {4 * mantissa - 2 + is_asymmetric}, {4 * mantissa + 2}, {8 * mantissa}};
    scale(scaled, -tens, binary - tens - 2);

    bool closed = !(mantissa & 1); /* Ties are read as the even neighbour. */
    uint64_t low = scaled[0].whole + !(closed & scaled[0].exact);
    uint64_t high = scaled[1].whole - (!closed & scaled[1].exact);
    Scaled twice = scaled[2];
    uint64_t nearest = twice.whole / 2;
    nearest += twice.whole & ((uint64_t)!twice.exact | nearest) & 1;
    nearest = SMALLER(high, LARGER(low, nearest));

    /* Whether the multiple of ten or the nearest integer wins is unpredictable, so there is no
     * branch. */
    uint64_t is_shorter = high / 10 * 10 >= low;
    *digits = nearest ^ ((nearest ^ high / 10) & -is_shorter);
    *exponent = tens + (int)is_shorter;
    if (*digits % 10 == 0) {
        *exponent += drop_zeros(digits);
    }
}

void real_to_decimal(double real, bool single, uint64_t *digits, int *exponent) {
    shortest_decimal(real, single, digits, exponent);
}

VECTORISED size_t real_to_text(double real, bool single, char text[NUMBER_TEXT_SIZE]) {
    *text = '-';
    char *at = text + (signbit(real) && !isnan(real));
    if (!isfinite(real) || real == 0) {
        return (size_t)(stpcpy(at, real == 0 ? "0" : isnan(real) ? "NaN" : "Infinity") - text);
    }

    /* Counts and sums of whole weights are common, and need no search for their digits. */
    real = fabs(real);
    if (real < (single ? 0x1p24 : 0x1p53) && real == (double)(int64_t)real) {
        return (size_t)(at - text) + digits_to_text((uint64_t)(int64_t)real, at);
    }

    uint64_t decimal;
    int exponent;
    shortest_decimal(real, single, &decimal, &exponent);
    int count = (int)count_digits(decimal);
    int point = count + exponent;
    if (point <= 0 && point >= -5) {
        memcpy(at, "0.000000", 8);
        at += 2 - point;
        return (size_t)(at - text) + digits_to_text(decimal, at);
    }

    /* The digits are written one place on, to leave room for a point. */
    digits_to_text(decimal, at + 1);
    if (point > 21 || point < -5) {
        at[0] = at[1];
        at[1] = '.';
        at = mempcpy(at + count + (count > 1), point > 0 ? "e+" : "e-", 2);
        at += digits_to_text((uint64_t)abs(point - 1), at);
    } else if (exponent >= 0) {
        memmove(at, at + 1, (size_t)count);
        memset(at + count, '0', (size_t)exponent);
        at += point;
    } else {
        memmove(at, at + 1, (size_t)point);
        at[point] = '.';
        at += count + 1;
    }
    *at = '\0';
    return (size_t)(at - text);
}

size_t real_to_java_text(double real, bool single, char text[NUMBER_TEXT_SIZE]) {
    double magnitude = fabs(real);
    if (!isfinite(real) || real == 0 || (magnitude >= 1e-3 && magnitude < 1e7)) {
        char *end = text + real_to_text(real, single, text);
        return (size_t)(stpcpy(end, isfinite(real) && !strchr(text, '.') ? ".0" : "") - text);
    }
    uint64_t decimal;
    int exponent;
    char digits[NUMBER_TEXT_SIZE];
    real_to_decimal(magnitude, single, &decimal, &exponent);
    int count = (int)digits_to_text(decimal, digits);
    return (size_t)snprintf(text, NUMBER_TEXT_SIZE, "%s%c.%.16sE%d", real < 0 ? "-" : "", digits[0],
                            count > 1 ? digits + 1 : "0", count + exponent - 1);
}
