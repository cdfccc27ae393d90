/* Typed numbers, such as {"@type":"g:Int64","@value":7}, are most of the bytes and tokens of a
 * dump, and all writers spell them alike. A shorthand is the text with a 0 for each that is spelled
 * just so, which leaves the tokenizer less than half the work. Local. */
#pragma once

#include "base/buffer.h"

typedef struct TypedNumber {
    const char *text; /* From brace to brace, in the full text. */
    uint32_t length;
    uint32_t type_length;
    size_t place; /* Of its 0 in the shorthand. */
} TypedNumber;

#define TYPED_NUMBER_OPENING "{\"@type\":\""
#define TYPED_NUMBER_MIDDLE "\",\"@value\":"

static inline Text typed_number_type(const TypedNumber *number) {
    return (Text){number->text + strlen(TYPED_NUMBER_OPENING), number->type_length};
}

static inline Text typed_number_digits(const TypedNumber *number) {
    size_t start = strlen(TYPED_NUMBER_OPENING TYPED_NUMBER_MIDDLE) + number->type_length;
    return (Text){number->text + start, number->length - start - 1};
}

/* Begin with `Shorthand shorthand = {{arena}}`. */
typedef struct Shorthand {
    Buffer text; /* Unset while there are no numbers. */
    VECTOR(TypedNumber) numbers;
} Shorthand;

/* Makes the shorthand of `text`. It ignores what surrounds a typed number, so the text is valid
 * JSON only if the shorthand is, and each 0 turns out to be a token of its own. */
MUST_CHECK bool shorthand_write(Shorthand *shorthand, Text text);
