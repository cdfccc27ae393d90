/* Numbers as people and spreadsheets write them. Everything is local. */
#pragma once

#include "base/value.h"

enum {
    LONGEST_NUMERAL = 400, /* Enough for the largest double with all its digits. */
    EXACT_DIGITS = 15,     /* A double holds any integer this long, and any such power of ten. */
};

typedef struct Numeral {
    bool is_whole;   /* It has no fraction and no exponent. */
    bool is_padded;  /* It begins with a plus, or with a zero that another digit follows. */
    bool has_groups; /* Its thousands are separated by a point or a comma. */
    bool has_exponent;
    size_t digits;
    size_t decimals;
    size_t fraction;      /* The offset of the decimals in `plain`. */
    uint64_t significand; /* All its digits, if there are fewer than 20. */
    size_t length;
    char plain[LONGEST_NUMERAL]; /* The same number as C writes it. */
} Numeral;

static inline Text numeral_text(const Numeral *numeral) {
    return (Text){numeral->plain, numeral->length};
}

/* Reads 1234.5, 1,234.5, 1'234.5, 1 234.5 and 1.2345e3 if `mark` is a point, and their
 * counterparts if it is a comma. */
bool numeral_read(Text text, char mark, Numeral *numeral);

/* The nearest double, which may be infinite. */
double numeral_real(const Numeral *numeral);

/* Its text, as bare digits if it is certainly whole, like 12.0 or 1.20e1. 12.000 may be twelve
 * thousand, and 1.2e5 may have been rounded. This overwrites `plain`. */
Text numeral_simplify(Numeral *numeral);
