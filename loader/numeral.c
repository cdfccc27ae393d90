#include "loader/numeral.h"

#include "base/number.h"
#include "loader/text_take.h"

#include <math.h>

enum {
    GROUP_DIGITS = 3
};

static bool take(Text *text, const char *start) {
    bool taken = text_starts_with(*text, text_of(start));
    *text = text_from(*text, taken ? strlen(start) : 0);
    return taken;
}

static size_t take_digits(Text *text, Numeral *numeral) {
    size_t count = 0;
    for (; count < text->length && (unsigned)(text->data[count] - '0') < 10; count++) {
        numeral->significand = numeral->significand * 10 + (uint64_t)(text->data[count] - '0');
        numeral->plain[numeral->length + count] = text->data[count];
    }
    numeral->length += count;
    numeral->digits += count;
    *text = text_from(*text, count);
    return count;
}

/* Takes the groups of thousands after the first. A whole number grouped by plain spaces is refused,
 * since it may be a telephone number. */
static bool take_groups(Text *text, char mark, Numeral *numeral) {
    const char *const partings[] = {
        mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00A0", "\u202F"};
    for (size_t i = 0; i < LENGTH(partings); i++) {
        if (text_starts_with(*text, text_of(partings[i]))) {
            while (take(text, partings[i])) {
                TRY(take_digits(text, numeral) == GROUP_DIGITS);
            }
            numeral->has_groups = i == 0;
            return partings[i][0] != ' ' || text->length;
        }
    }
    return true;
}

static bool take_exponent(Text *text, Numeral *numeral) {
    numeral->has_exponent = text_take_byte(text, 'e') || text_take_byte(text, 'E');
    if (!numeral->has_exponent) {
        return true;
    }
    numeral->plain[numeral->length++] = 'e';
    if (!text_take_byte(text, '+') && text_take_byte(text, '-')) {
        numeral->plain[numeral->length++] = '-';
    }
    return take_digits(text, numeral);
}

bool numeral_read(Text text, char mark, Numeral *numeral) {
    TRY(text.length < LONGEST_NUMERAL);
    memset(numeral, 0, offsetof(Numeral, plain));
    if (text_take_byte(&text, '-') || take(&text, "\u2212")) {
        numeral->plain[numeral->length++] = '-';
    } else {
        numeral->is_padded = text_take_byte(&text, '+');
    }

    bool begins_with_zero = text.length && text.data[0] == '0';
    size_t first_group = take_digits(&text, numeral);
    numeral->is_padded |= begins_with_zero && first_group > 1;
    if (text.length > GROUP_DIGITS && text.data[0] != mark && first_group &&
        first_group <= GROUP_DIGITS && !begins_with_zero) {
        TRY(take_groups(&text, mark, numeral));
    }

    numeral->is_whole = text.length == 0;
    if (text_take_byte(&text, mark)) {
        numeral->plain[numeral->length++] = '.';
        numeral->fraction = numeral->length;
        numeral->decimals = take_digits(&text, numeral);
        TRY(mark == '.' || (numeral->decimals && first_group));
    }
    return numeral->digits && take_exponent(&text, numeral) && text.length == 0;
}

double numeral_real(const Numeral *numeral) {
    static const double POWERS[EXACT_DIGITS + 1] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (numeral->digits <= EXACT_DIGITS && !numeral->has_exponent) {
        /* Both operands are exact, so the division rounds once, and correctly. */
        double real = (double)numeral->significand / POWERS[numeral->decimals];
        return numeral->plain[0] == '-' ? -real : real;
    }
    Value real;
    return number_parse(numeral_text(numeral), VALUE_DOUBLE, &real) == PARSED ? real.real
                                                                              : INFINITY;
}

Text numeral_simplify(Numeral *numeral) {
    Text text = numeral_text(numeral);
    size_t decimals = numeral->decimals;
    Value exponent = {0};
    if (!decimals ||
        (numeral->has_exponent ? number_parse(text_from(text, numeral->fraction + decimals + 1),
                                              VALUE_LONG, &exponent) != PARSED
                               : decimals == GROUP_DIGITS)) {
        return text;
    }
    char *fraction = numeral->plain + numeral->fraction;
    size_t shift = (size_t)exponent.integer;
    while (decimals > shift && fraction[decimals - 1] == '0') {
        decimals--;
    }
    if (decimals == shift) {
        memmove(fraction - 1, fraction, shift);
        text.length = numeral->fraction - 1 + shift;
    }
    return text;
}
