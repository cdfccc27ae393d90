/* The items of Arrow arrays as values. The arrays are trusted to be laid out as their types say,
 * but not to hold UTF-8 or valid indexes. Everything here is local. */
#pragma once

#include "loader/arrow/read_field.h"

/* Begin with `ArrowDecoder decoder = {arena}`. */
typedef struct ArrowDecoder {
    Arena *arena;        /* For the values, which may also point into their arrays. */
    const char *problem; /* Set by a value that cannot be held, in words that follow its column. */
    struct JsonTape *tape; /* Opened when first needed, in the arena. */
} ArrowDecoder;

/* The value is null if the item is, or if it has a problem. */
MUST_CHECK bool arrow_value(ArrowDecoder *decoder, const ArrowField *field,
                            const struct ArrowArray *array, int64_t index, Value *value);

/* About how many bytes the values of `count` items take. */
size_t arrow_size(const ArrowField *field, const struct ArrowArray *array, int64_t begin,
                  int64_t count);

/* An integer in one of the array's buffers, which need not be aligned. */
static inline int64_t arrow_integer(const struct ArrowArray *array, int buffer, size_t width,
                                    bool is_signed, int64_t index) {
    const char *at = (const char *)array->buffers[buffer] + (size_t)(array->offset + index) * width;
    uint64_t word = 0;
    switch (width) { /* Each copy of a known size is one instruction. */
    case 1:
        memcpy(&word, at, 1);
        break;
    case 2:
        memcpy(&word, at, 2);
        break;
    case 4:
        memcpy(&word, at, 4);
        break;
    default:
        memcpy(&word, at, 8);
    }
    size_t unused = is_signed ? 64 - 8 * width : 0;
    return (int64_t)(word << unused) >> unused;
}

static inline bool arrow_bit(const struct ArrowArray *array, int buffer, int64_t index) {
    index += array->offset;
    return ((const uint8_t *)array->buffers[buffer])[index / 8] >> (index % 8) & 1;
}

/* For the layouts that begin with a bitmap of validity: all but null, runs and unions. */
static inline bool arrow_may_have_nulls(const struct ArrowArray *array) {
    return array->null_count && array->buffers[0];
}
