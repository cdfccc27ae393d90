/* Values as the buffers of an Arrow array without children. A flat type is a ValueType that Arrow
 * has too: bool, byte to long, float, double, string, and datetime as microseconds in UTC. A value
 * that is absent or null is missing. Everything here is local. */
#pragma once

#include "base/value.h"

/* Seconds from 1970 within which a long holds microseconds, and nanoseconds. */
#define MOST_SECONDS_AS_MICROSECONDS (INT64_MAX / 1000000 - 1)
#define MOST_SECONDS_AS_NANOSECONDS (INT64_MAX / 1000000000 - 1)

typedef struct FlatBuffers {
    uint64_t *validity; /* NULL if no value is missing. */
    int32_t *offsets;   /* Of strings. */
    void *data;
} FlatBuffers;

static inline bool flat_is_missing(Value value) {
    return value.type <= VALUE_NULL;
}

size_t flat_count_missing(const Value *values, size_t count);

/* How many bytes FlatBuffers.data needs for the values. */
size_t flat_size(ValueType type, const Value *values, size_t count);

void flat_fill_validity(const Value *values, size_t count, uint64_t *validity);

/* Writes the offsets and the data. The values are of the type, or are numbers that it holds. */
void flat_fill(ValueType type, const Value *values, size_t count, FlatBuffers buffers);

/* The reverse of flat_fill. A missing value is absent, and strings point into the buffers. */
void flat_read(ValueType type, uint8_t variant, FlatBuffers buffers, size_t count, Value *values);
