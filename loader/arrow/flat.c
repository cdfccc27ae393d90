#include "loader/arrow/flat.h"

#include "base/column.h"

enum {
    MILLION = 1000000
};

size_t flat_count_missing(const Value *values, size_t count) {
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        missing += flat_is_missing(values[i]);
    }
    return missing;
}

size_t flat_size(ValueType type, const Value *values, size_t count) {
    if (type != VALUE_STRING) {
        return type == VALUE_BOOL ? bitmap_words(count) * sizeof(uint64_t)
                                  : count * column_width_of(type);
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += flat_is_missing(values[i]) ? 0 : values[i].length;
    }
    return size;
}

ALWAYS_INLINE void fill_bits(const Value *values, size_t count, bool of_truth, uint64_t *bits) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (size_t i = first; i < SMALLER(count, first + 64); i++) {
            bool is_set = !flat_is_missing(values[i]) && (!of_truth || values[i].integer);
            word |= (uint64_t)is_set << (i - first);
        }
        bits[first / 64] = word;
    }
}

void flat_fill_validity(const Value *values, size_t count, uint64_t *validity) {
    fill_bits(values, count, false, validity);
}

/* Most strings are so short that a call of memcpy would cost more than the copy. */
static inline void copy_string(char *to, const char *from, size_t length) {
    if (length > 16) {
        memcpy(to, from, length);
    } else if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

static void fill_strings(const Value *values, size_t count, int32_t *offsets, char *data) {
    size_t size = 0;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        if (!flat_is_missing(values[i])) {
            copy_string(data + size, values[i].text, values[i].length);
            size += values[i].length;
        }
        offsets[i + 1] = (int32_t)size;
    }
}

/* The low bytes come first: the build refuses big-endian machines. */
ALWAYS_INLINE void fill_integers(const Value *values, size_t count, size_t width, char *data) {
    for (size_t i = 0; i < count; i++) {
        int64_t integer = flat_is_missing(values[i]) ? 0 : values[i].integer;
        memcpy(data + i * width, &integer, width);
    }
}

static double real_of(Value value) {
    return value_is_real(value) ? value.real : flat_is_missing(value) ? 0 : (double)value.integer;
}

void flat_fill(ValueType type, const Value *values, size_t count, FlatBuffers buffers) {
    if (type == VALUE_BOOL) {
        fill_bits(values, count, true, buffers.data);
    } else if (type == VALUE_STRING) {
        fill_strings(values, count, buffers.offsets, buffers.data);
    } else if (type == VALUE_LONG) {
        fill_integers(values, count, sizeof(int64_t), buffers.data);
    } else if (type == VALUE_INT) {
        fill_integers(values, count, sizeof(int32_t), buffers.data);
    } else if (type == VALUE_DOUBLE) {
        for (size_t i = 0; i < count; i++) {
            ((double *)buffers.data)[i] = real_of(values[i]);
        }
    } else if (type == VALUE_FLOAT) {
        for (size_t i = 0; i < count; i++) {
            ((float *)buffers.data)[i] = (float)real_of(values[i]);
        }
    } else if (type == VALUE_DATETIME) {
        for (size_t i = 0; i < count; i++) {
            ((int64_t *)buffers.data)[i] =
                flat_is_missing(values[i]) ? 0
                                           : values[i].integer * MILLION + values[i].length / 1000;
        }
    } else {
        fill_integers(values, count, column_width_of(type), buffers.data);
    }
}

static Value datetime_of_microseconds(int64_t microseconds) {
    int64_t seconds = microseconds / MILLION - (microseconds % MILLION < 0);
    return (Value){VALUE_DATETIME, .length = (uint32_t)(microseconds - seconds * MILLION) * 1000,
                   .integer = seconds};
}

void flat_read(ValueType type, uint8_t variant, FlatBuffers buffers, size_t count, Value *values) {
    const Column numbers = {(uint8_t)type, .data.items = buffers.data};
    const int32_t *offsets = buffers.offsets;
    for (size_t i = 0; i < count; i++) {
        if (buffers.validity && !bitmap_has(buffers.validity, i)) {
            values[i] = ABSENT_VALUE;
        } else if (type == VALUE_BOOL) {
            values[i] = value_of_bool(bitmap_has(buffers.data, i));
        } else if (type == VALUE_STRING) {
            values[i] = value_of_text(type, (Text){(const char *)buffers.data + offsets[i],
                                                   (size_t)(offsets[i + 1] - offsets[i])});
        } else if (type == VALUE_DATETIME) {
            values[i] = datetime_of_microseconds(((const int64_t *)buffers.data)[i]);
            values[i].variant = variant;
        } else {
            values[i] = column_plain_value(&numbers, i);
        }
    }
}
