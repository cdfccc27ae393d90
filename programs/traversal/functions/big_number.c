#include "programs/traversal/functions/big_number.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    EXTRA_PLACES = 10,
    MOST_LEADING_ZEROS = 6,
    ROOM_FOR_MARKS = 32, /* A sign, a point, leading zeros or an exponent. */
};

/* digits ÷ 10^scale */
typedef struct Big {
    mpz_t digits;
    int64_t scale;
} Big;

/* Initialises a Big from a number. A float counts as its decimal text, not as the double that it
 * equals. */
static void big_open(Big *big, Value number) {
    char written[NUMBER_TEXT_SIZE];
    if (number.type == VALUE_FLOAT) {
        number = value_of_text(VALUE_BIGDECIMAL,
                               (Text){written, real_to_java_text(number.real, true, written)});
    }
    mpz_init(big->digits);
    big->scale = number_to_scaled(number, big->digits);
}

/* Divides the digits by 10^places, or multiplies them if `places` is negative, and adjusts the
 * scale. With `rounds` halves go away from zero; otherwise it truncates. */
static void drop_places(Big *big, int64_t places, bool rounds) {
    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)labs(places));
    if (places <= 0) {
        mpz_mul(big->digits, big->digits, power);
    } else {
        mpz_t half;
        mpz_init(half);
        mpz_tdiv_q_2exp(half, power, 1);
        mpz_mul_si(half, half, rounds ? mpz_sgn(big->digits) : 0);
        mpz_add(big->digits, big->digits, half);
        mpz_tdiv_q(big->digits, big->digits, power);
        mpz_clear(half);
    }
    big->scale -= places;
    mpz_clear(power);
}

static int64_t precision(const Big *big) {
    size_t count = mpz_sizeinbase(big->digits, 10);
    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, count - 1);
    count -= count > 1 && mpz_cmpabs(big->digits, power) < 0;
    mpz_clear(power);
    return (int64_t)count;
}

/* How many places it takes to write a ÷ b exactly, or -1 if the digits do not end. */
static int64_t places_of_quotient(const Big *a, const Big *b) {
    mpz_t rest;
    mpz_t five;
    mpz_init(rest);
    mpz_init_set_ui(five, 5);
    mpz_gcd(rest, a->digits, b->digits);
    mpz_divexact(rest, b->digits, rest);
    int64_t twos = (int64_t)mpz_scan1(rest, 0);
    mpz_tdiv_q_2exp(rest, rest, (mp_bitcnt_t)twos);
    int64_t fives = (int64_t)mpz_remove(rest, rest, five);
    bool ends = mpz_cmpabs_ui(rest, 1) == 0;
    mpz_clears(rest, five, NULL);
    return ends ? LARGER(twos, fives) : -1;
}

static void divide_decimals(Big *a, const Big *b) {
    int64_t places = places_of_quotient(a, b);
    int64_t kept_digits = LARGER(precision(a), precision(b)) + EXTRA_PLACES;
    int64_t kept_places = LARGER(LARGER(a->scale, b->scale), EXTRA_PLACES);
    drop_places(a, places < 0 ? -2 * kept_digits : -places, false);
    mpz_tdiv_q(a->digits, a->digits, b->digits);
    a->scale -= b->scale;
    if (places < 0) {
        drop_places(a, precision(a) - kept_digits, true);
        drop_places(a, LARGER(a->scale - kept_places, 0), true);
    }
}

static bool big_write(Arena *arena, const Big *big, ValueType type, Value *result) {
    int64_t count = precision(big);
    int64_t exponent = count - 1 - big->scale;
    if (count > NUMBER_MOST_DIGITS - ROOM_FOR_MARKS || labs(exponent) > NUMBER_MOST_DIGITS) {
        return fail(arena_context(arena), ERROR_LIMIT,
                    "a big number may have at most %d digits; use doubles for larger ones",
                    NUMBER_MOST_DIGITS - ROOM_FOR_MARKS);
    }
    char written[NUMBER_MOST_DIGITS];
    const char *sign = mpz_sgn(big->digits) < 0 ? "-" : "";
    const char *digits = mpz_get_str(written, 10, big->digits) + strlen(sign);
    const char *text;
    if (big->scale < 0 || exponent < -MOST_LEADING_ZEROS) {
        text = arena_format(arena, "%s%c%s%sE%+ld", sign, *digits, count > 1 ? "." : "", digits + 1,
                            exponent);
    } else if (exponent < 0) {
        text = arena_format(arena, "%s0.%.*s%s", sign, (int)-exponent - 1, "000000", digits);
    } else {
        text = arena_format(arena, "%s%.*s%s%s", sign, (int)exponent + 1, digits,
                            big->scale ? "." : "", digits + exponent + 1);
    }
    TRY(text);
    *result = value_of_text(type, text_of(text));
    return true;
}

bool big_calculate(Arena *arena, ValueType type, Value a, char sign, Value b, Value *result) {
    Big first;
    Big second;
    big_open(&first, a);
    big_open(&second, b);
    if (sign == '*') {
        mpz_mul(first.digits, first.digits, second.digits);
        first.scale += second.scale;
    } else if (sign != '/') {
        Big *coarser = first.scale < second.scale ? &first : &second;
        drop_places(coarser, -labs(first.scale - second.scale), false);
        (sign == '+' ? mpz_add : mpz_sub)(first.digits, first.digits, second.digits);
    } else if (type == VALUE_BIGINT) {
        mpz_tdiv_q(first.digits, first.digits, second.digits);
    } else {
        divide_decimals(&first, &second);
    }
    bool written = big_write(arena, &first, type, result);
    mpz_clears(first.digits, second.digits, NULL);
    return written;
}

bool big_convert(Arena *arena, Value number, ValueType type, Value *result) {
    Big big;
    big_open(&big, number);
    if (type == VALUE_BIGINT) {
        drop_places(&big, big.scale, false);
    }
    bool written = big_write(arena, &big, type, result);
    mpz_clear(big.digits);
    return written;
}
