#include "base/number.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

enum {
    SAFE_DIGITS = 18 /* This many digits cannot overflow a long. */
};

static size_t count_digits(Text text, size_t from) {
    size_t end = from;
    while (end < text.length && isdigit((unsigned char)text.data[end])) {
        end++;
    }
    return end - from;
}

static size_t sign_length(Text text, size_t at) {
    return at < text.length && (text.data[at] == '-' || text.data[at] == '+');
}

static Parsed parse_integer(Text text, int64_t *integer) {
    size_t start = sign_length(text, 0);
    if (start == text.length) {
        return PARSED_MALFORMED;
    }
    uint64_t magnitude = 0;
    bool overflow = false;
    for (size_t i = start; i < text.length; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9) {
            return PARSED_MALFORMED;
        }
        overflow |= magnitude > INT64_MAX / 10;
        magnitude = magnitude * 10 + digit;
    }
    bool negative = text.data[0] == '-';
    *integer = (int64_t)(negative ? -magnitude : magnitude);
    return overflow || magnitude > (uint64_t)INT64_MAX + negative ? PARSED_OUT_OF_RANGE : PARSED;
}

bool integer_from_canonical(Text text, int64_t *integer) {
    if (text.length == 0 || text.length > 20 || text.data[0] == '+') {
        return false;
    }
    size_t start = text.data[0] == '-';
    if (text.length > 1 && text.data[start] == '0') {
        return false;
    }
    if (start || text.length > SAFE_DIGITS) {
        return parse_integer(text, integer) == PARSED;
    }
    int64_t sum = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        TRY(digit <= 9);
        sum = sum * 10 + digit;
    }
    *integer = sum;
    return true;
}

bool integer_fits(int64_t integer, ValueType type) {
    int unused = 64 - (8 << (type - VALUE_BYTE));
    return (int64_t)((uint64_t)integer << unused) >> unused == integer;
}

/* The parts of [sign] digits [. digits] [e [sign] digits]. */
typedef struct Decimal {
    Text whole;
    Text fraction;
    int64_t exponent;
} Decimal;

static Parsed split_decimal(Text text, Decimal *decimal) {
    size_t at = sign_length(text, 0);
    *decimal = (Decimal){.whole = {text.data + at, count_digits(text, at)}, .fraction = {"", 0}};
    at += decimal->whole.length;
    if (at < text.length && text.data[at] == '.') {
        decimal->fraction = (Text){text.data + at + 1, count_digits(text, at + 1)};
        at += 1 + decimal->fraction.length;
    }
    if (decimal->whole.length + decimal->fraction.length == 0) {
        return PARSED_MALFORMED;
    }
    Parsed parsed = PARSED;
    if (at < text.length) {
        parsed = tolower((unsigned char)text.data[at]) == 'e'
                     ? parse_integer(text_from(text, at + 1), &decimal->exponent)
                     : PARSED_MALFORMED;
    }
    return parsed == PARSED && text.length > NUMBER_MOST_DIGITS ? PARSED_OUT_OF_RANGE : parsed;
}

/* Most reals in files are short. If both the digits and the power of ten are exact as doubles, one
 * operation rounds correctly (Clinger, "How to read floating point numbers accurately"). */
static bool read_short_decimal(Decimal decimal, double *magnitude) {
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t most = LENGTH(POWERS) - 1;
    int64_t places = (int64_t)decimal.fraction.length;
    if (decimal.whole.length + decimal.fraction.length > 19 || decimal.exponent < places - most ||
        decimal.exponent > places + most) {
        return false;
    }
    uint64_t digits = 0;
    for (size_t i = 0; i < decimal.whole.length; i++) {
        digits = digits * 10 + (uint64_t)(decimal.whole.data[i] - '0');
    }
    for (size_t i = 0; i < decimal.fraction.length; i++) {
        digits = digits * 10 + (uint64_t)(decimal.fraction.data[i] - '0');
    }
    int64_t power = decimal.exponent - places;
    *magnitude = power < 0 ? (double)digits / POWERS[-power] : (double)digits * POWERS[power];
    return digits <= UINT64_C(1) << 53;
}

static Parsed parse_real(Text text, ValueType type, Value *number) {
    Decimal decimal;
    Text word = text_from(text, sign_length(text, 0));
    Parsed parsed = split_decimal(text, &decimal);
    double magnitude;
    if (parsed == PARSED && type == VALUE_DOUBLE && read_short_decimal(decimal, &magnitude)) {
        *number = value_of_double(text.data[0] == '-' ? -magnitude : magnitude);
        return PARSED;
    }
    bool named =
        parsed != PARSED && (text_is_any_case(word, "nan") || text_is_any_case(word, "inf") ||
                             text_is_any_case(word, "infinity"));
    if (parsed != PARSED && !named) {
        return parsed;
    }
    char terminated[NUMBER_MOST_DIGITS + 1];
    *(char *)mempcpy(terminated, text.data, text.length) = '\0';

    /* An embedding program's locale may have a decimal comma. For "C", glibc allocates nothing. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    *number = type == VALUE_FLOAT ? value_of_float(strtof_l(terminated, NULL, plain))
                                  : value_of_double(strtod_l(terminated, NULL, plain));
    freelocale(plain);
    return named || isfinite(number->real) ? PARSED : PARSED_OUT_OF_RANGE;
}

/* A big number keeps its text, which must therefore be as JSON would write it. */
static Parsed parse_big(Text text, ValueType type, Value *number) {
    Decimal decimal;
    text = text_from(text, text_starts_with(text, text_of("+")));
    while (text.length > 1 && text.data[0] == '0' && isdigit((unsigned char)text.data[1])) {
        text = text_from(text, 1);
    }
    Parsed parsed = split_decimal(text, &decimal);
    if (parsed != PARSED) {
        return parsed;
    }
    Text rest = text_from(text, sign_length(text, 0) + decimal.whole.length);
    bool bare_point = rest.length && rest.data[0] == '.' && !decimal.fraction.length;
    bool padded = decimal.whole.length > 1 && decimal.whole.data[0] == '0';
    if (!decimal.whole.length || padded || bare_point || text.data[0] == '+' ||
        (type == VALUE_BIGINT && rest.length)) {
        return PARSED_MALFORMED;
    }
    *number = value_of_text(type, text_is(text, "-0") ? text_of("0") : text);
    bool in_range =
        decimal.exponent >= -NUMBER_MOST_DIGITS && decimal.exponent <= NUMBER_MOST_DIGITS;
    return in_range ? PARSED : PARSED_OUT_OF_RANGE;
}

Parsed number_parse(Text text, ValueType type, Value *number) {
    if (type == VALUE_BIGINT || type == VALUE_BIGDECIMAL) {
        return parse_big(text, type, number);
    }
    if (type == VALUE_FLOAT || type == VALUE_DOUBLE) {
        return parse_real(text, type, number);
    }
    *number = value_of_integer(type, 0);
    Parsed parsed = parse_integer(text, &number->integer);
    return parsed == PARSED && !integer_fits(number->integer, type) ? PARSED_OUT_OF_RANGE : parsed;
}

double number_to_real(Value number) {
    if (value_has_text(number)) {
        Value real = value_of_double(NAN);
        parse_real(value_text(number), VALUE_DOUBLE, &real);
        return real.real;
    }
    return value_is_real(number) ? number.real : (double)number.integer;
}

int64_t number_to_scaled(Value number, mpz_t digits) {
    if (value_is_integer(number)) {
        mpz_set_si(digits, number.integer);
        return 0;
    }
    char joined[NUMBER_MOST_DIGITS + 1];
    char shortest[NUMBER_TEXT_SIZE];
    Text text = value_has_text(number)
                    ? value_text(number)
                    : (Text){shortest, real_to_java_text(number.real, false, shortest)};
    Decimal decimal;
    mpz_set_si(digits, 0);
    if (split_decimal(text, &decimal) != PARSED) {
        return 0;
    }
    char *end = mempcpy(joined, decimal.whole.data, decimal.whole.length);
    *(char *)mempcpy(end, decimal.fraction.data, decimal.fraction.length) = '\0';
    mpz_set_str(digits, joined, 10);
    if (text.data[0] == '-') {
        mpz_neg(digits, digits);
    }
    return (int64_t)decimal.fraction.length - decimal.exponent;
}

void number_to_exact(Value number, mpq_t exact) {
    int64_t places = number_to_scaled(number, mpq_numref(exact));
    mpz_ui_pow_ui(mpq_denref(exact), 10, (unsigned long)labs(places));
    if (places < 0) {
        mpz_mul(mpq_numref(exact), mpq_numref(exact), mpq_denref(exact));
        mpz_set_ui(mpq_denref(exact), 1);
    }
    mpq_canonicalize(exact);
}

static int compare_exactly(Value a, Value b) {
    mpq_t first;
    mpq_t second;
    mpq_inits(first, second, NULL);
    number_to_exact(a, first);
    number_to_exact(b, second);
    int order = mpq_cmp(first, second);
    mpq_clears(first, second, NULL);
    return COMPARE(order, 0);
}

/* 1 for infinity, -1 for its negative, 0 for any finite number. */
static int infinity_sign(Value number) {
    return value_is_real(number) && isinf(number.real) ? COMPARE(number.real, 0) : 0;
}

int number_compare(Value a, Value b) {
    if (value_is_integer(a) && value_is_integer(b)) {
        return COMPARE(a.integer, b.integer);
    }
    if (infinity_sign(a) || infinity_sign(b)) {
        return COMPARE(infinity_sign(a), infinity_sign(b));
    }
    if (value_has_text(a) || value_has_text(b)) {
        return compare_exactly(a, b);
    }
    double first = number_to_real(a);
    double second = number_to_real(b);
    return COMPARE(first, second);
}

VECTORISED size_t reals_exact_width(const double *reals, size_t count) {
    int64_t exceeded = 0; /* Bit i is set if 2^i bytes are too few for some real. */
    for (size_t i = 0; i < count; i++) {
        double real = reals[i];
        int64_t is_natural = (real >= 0) & (real + 0x1p52 - 0x1p52 == real);
        exceeded |= (1 - (is_natural & (real <= UINT8_MAX))) |
                    (1 - (is_natural & (real <= UINT16_MAX))) << 1 |
                    (int64_t)((float)real != real) << 2;
    }
    return (size_t)1 << bit_width((uint64_t)exceeded);
}
