/* Values of one type as unsigned integers, called codes, that sort as the values do. Comparing,
 * grouping and sorting then need no call for each row, whatever the type. Everything is local. */
#pragma once

#include "base/value.h"

typedef uint64_t Code;

#define NO_CODE ((Code)0) /* An absent value. */

/* How codes map to values. A boolean, an integer, or a datetime in milliseconds is `code * step +
 * bias`. The code of a real is its sort key, and that of a string is its place in a sorted
 * dictionary. */
typedef struct Encoding {
    uint8_t type;
    uint8_t variant;
    bool widens; /* An integer that does not fit `type` has the narrowest type that it fits. */
    uint64_t step;
    uint64_t bias;
    Code most;               /* No code is greater. */
    const Value *dictionary; /* By code. */
} Encoding;

#define SIGN_BIT (UINT64_C(1) << 63)
#define CODE_OF_NAN UINT64_MAX
#define CODE_OF_ZERO SIGN_BIT /* The code of -0.0 is one less. */

#define ENCODING_OF_COUNTS \
    ((Encoding){VALUE_LONG, .step = 1, .bias = UINT64_MAX, .most = INT64_MAX})

static inline Encoding encoding_of_reals(ValueType type) {
    return (Encoding){(uint8_t)type, .most = CODE_OF_NAN};
}

static inline bool encoding_is_real(const Encoding *encoding) {
    return encoding->type == VALUE_FLOAT || encoding->type == VALUE_DOUBLE;
}

static inline bool encoding_is_integer(const Encoding *encoding) {
    return encoding->type >= VALUE_BYTE && encoding->type <= VALUE_LONG;
}

static inline bool encoding_is_number(const Encoding *encoding) {
    return encoding_is_integer(encoding) || encoding_is_real(encoding);
}

static inline Code code_of_real(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return real != real ? CODE_OF_NAN : bits ^ ((uint64_t)((int64_t)bits >> 63) | SIGN_BIT);
}

static inline double code_real(Code code) {
    uint64_t bits = code ^ ((uint64_t)((int64_t)~code >> 63) | SIGN_BIT);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline int64_t code_integer(const Encoding *encoding, Code code) {
    return (int64_t)(code * encoding->step + encoding->bias);
}

/* Gives the encoding a sorted dictionary with copies of `texts`, which must be distinct. The caller
 * has set its variant. `*codes` gets the code of each text, and lies in `scratch`. */
MUST_CHECK bool encoding_set_dictionary(Encoding *encoding, Arena *arena, Arena *scratch,
                                        const Text *texts, size_t count, uint32_t **codes);

/* The value of a code, which is absent for NO_CODE. */
Value encoding_decode(const Encoding *encoding, Code code);

/* The code of a number that the encoding holds exactly, of whatever type; otherwise NO_CODE. */
Code encoding_find_number(const Encoding *encoding, Value number);

/* Gives the inclusive range of the codes whose values are ordered. Only NaN lies outside. */
void encoding_ordered_codes(const Encoding *encoding, Code *first, Code *last);

/* Binary search among the ordered codes for the first whose value is at least `value` or, with
 * `beyond`, greater. If there is none, returns one more than the last, modulo 2^64. */
Code encoding_seek(const Encoding *encoding, Value value, bool beyond);
