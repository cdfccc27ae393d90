#include "loader/arrow/read_value.h"

#include "base/datetime.h"
#include "base/number.h"
#include "loader/formats/graphson_value.h"

#include <inttypes.h>
#include <math.h>

typedef struct ArrowArray Array;

enum {
    DAY_SECONDS = 86400,
    VIEW_BYTES = 16, /* Its length, and then its text or where that lies. */
    LONGEST_INLINE = 12,
    MOST_DECIMAL_DIGITS = 78, /* Of 256 bits. */
};

static bool complain(ArrowDecoder *decoder, const char *problem) {
    decoder->problem = decoder->problem ? decoder->problem : problem;
    return problem;
}

static const char *fixed_item(const Array *array, size_t width, int64_t index) {
    return (const char *)array->buffers[1] + (size_t)(array->offset + index) * width;
}

static bool read_unsigned(Arena *arena, const ArrowField *field, uint64_t number, Value *value) {
    if (number <= INT64_MAX) {
        *value = value_of_integer(field->type, (int64_t)number);
        return true;
    }
    const char *digits;
    TRY(digits = arena_format(arena, "%" PRIu64, number));
    *value = value_of_text(VALUE_BIGINT, text_of(digits));
    return true;
}

static double half_to_real(uint64_t bits) {
    int exponent = bits >> 10 & 31;
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? (fraction != 0 ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static Value read_real(const ArrowField *field, const Array *array, int64_t index) {
    union {
        uint64_t bits;
        float single;
        double real;
    } number = {(uint64_t)arrow_integer(array, 1, field->width, false, index)};
    return field->width == 8
               ? value_of_double(number.real)
               : value_of_float(field->width == 4 ? number.single : half_to_real(number.bits));
}

static bool read_decimal(Arena *arena, const ArrowField *field, const char *bytes, Value *value) {
    mp_limb_t limbs[4];
    bool is_negative = bytes[field->width - 1] & 0x80;
    memset(limbs, is_negative ? 0xFF : 0, sizeof limbs);
    memcpy(limbs, bytes, field->width);
    if (is_negative) {
        mpn_neg(limbs, limbs, LENGTH(limbs));
    }
    mpz_t size;
    char digits[MOST_DECIMAL_DIGITS + 2];
    size_t count = strlen(mpz_get_str(digits, 10, mpz_roinit_n(size, limbs, LENGTH(limbs))));

    size_t places = (size_t)LARGER(field->scale, 0);
    size_t whole = count - SMALLER(count, places);
    Buffer text = {arena};
    TRY(buffer_reserve(&text, count + places + strlen("-0.")) &&
        (!is_negative || buffer_add_byte(&text, '-')) &&
        buffer_add_text(&text, whole ? (Text){digits, whole} : text_of("0")) &&
        (!places || buffer_add_byte(&text, '.')));
    for (size_t zeros = count; zeros < places; zeros++) {
        TRY(buffer_add_byte(&text, '0'));
    }
    TRY(buffer_add_string(&text, digits + whole) &&
        (field->scale >= 0 || buffer_format(&text, "E+%" PRId64, -field->scale)));
    *value = value_of_text(VALUE_BIGDECIMAL, buffer_text(&text));
    return true;
}

static bool read_time(ArrowDecoder *decoder, const ArrowField *field, int64_t units, Value *value) {
    Value time = {VALUE_DATETIME, field->variant};
    if (field->scale) {
        int64_t rest = units % field->scale;
        time.integer = units / field->scale - (rest < 0);
        time.length =
            (uint32_t)((rest < 0 ? rest + field->scale : rest) * (1000000000 / field->scale));
    } else {
        time.integer = units * DAY_SECONDS;
    }
    if (time.integer < -DATETIME_MOST_SECONDS || time.integer > DATETIME_MOST_SECONDS) {
        return complain(decoder, "has a time that is out of range");
    }
    *value = field->zone ? time_zone_convert(field->zone, time) : time;
    return true;
}

static Text find_bytes(const ArrowField *field, const Array *array, int64_t index) {
    if (field->layout == LAYOUT_FIXED_BYTES) {
        return (Text){fixed_item(array, field->width, index), field->width};
    }
    if (field->layout == LAYOUT_BYTES) {
        int64_t begin = arrow_integer(array, 1, field->width, true, index);
        int64_t end = arrow_integer(array, 1, field->width, true, index + 1);
        return begin == end
                   ? text_of("")
                   : (Text){(const char *)array->buffers[2] + begin, (size_t)(end - begin)};
    }
    const char *at = fixed_item(array, VIEW_BYTES, index);
    struct {
        int32_t length, prefix, buffer, offset;
    } view;
    memcpy(&view, at, sizeof view);
    return (Text){view.length <= LONGEST_INLINE
                      ? at + sizeof view.length
                      : (const char *)array->buffers[2 + view.buffer] + view.offset,
                  (size_t)view.length};
}

static bool read_uuid(Arena *arena, Text bytes, Value *value) {
    Buffer text = {arena};
    for (size_t i = 0; i < bytes.length; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        TRY((i < 4 || i > 10 || i % 2 || buffer_add_byte(&text, '-')) &&
            buffer_add_byte(&text, "0123456789abcdef"[byte >> 4]) &&
            buffer_add_byte(&text, "0123456789abcdef"[byte & 15]));
    }
    *value = value_of_text(VALUE_UUID, buffer_text(&text));
    return true;
}

static bool read_graphson(ArrowDecoder *decoder, Text text, Value *value) {
    GraphsonDecoder graphson = {decoder->arena};
    TRY((decoder->tape || (decoder->tape = json_tape_open(decoder->arena))) &&
        json_tape_read(decoder->tape, text));
    const JsonTape *tape = decoder->tape;
    const char *fault = tape->fault;
    if (!fault && (!tape->tokens.count || tape->tokens.items->inside + 1U != tape->tokens.count)) {
        fault = "it must be one value";
    }
    if (!fault && graphson_value(&graphson, tape->tokens.items, VALUE_DEEPEST / 2, value)) {
        return value_keep(decoder->arena, value);
    }
    *value = NULL_VALUE;
    return (fault || *graphson.fault) &&
           complain(decoder, arena_format(decoder->arena, "has bad GraphSON: %s",
                                          fault ? fault : graphson.fault));
}

static bool read_bytes(ArrowDecoder *decoder, const ArrowField *field, Text bytes, Value *value) {
    if (field->type == VALUE_UUID) {
        return read_uuid(decoder->arena, bytes, value);
    }
    if (bytes.length > VALUE_LONGEST / 2) {
        return complain(decoder, "has text that is longer than 1 GB");
    }
    if (text_valid_length(bytes) < bytes.length) {
        return complain(decoder, "has text that is not valid UTF-8");
    }
    *value = value_of_text(VALUE_STRING, bytes);
    return field->type == VALUE_STRING || read_graphson(decoder, bytes, value);
}

/* The items of a list lie in the child array, from `*begin` on. Returns how many. */
static int64_t find_items(const ArrowField *field, const Array *array, int64_t index,
                          int64_t *begin) {
    if (field->layout == LAYOUT_FIXED_LIST) {
        *begin = (array->offset + index) * (int64_t)field->width;
        return (int64_t)field->width;
    }
    *begin = arrow_integer(array, 1, field->width, true, index);
    return field->layout == LAYOUT_LIST_VIEW
               ? arrow_integer(array, 2, field->width, true, index)
               : arrow_integer(array, 1, field->width, true, index + 1) - *begin;
}

static bool read_list(ArrowDecoder *decoder, const ArrowField *field, const Array *array,
                      int64_t index, Value *value) {
    int64_t begin;
    size_t count = (size_t)find_items(field, array, index, &begin);
    size_t parts = field->type == VALUE_MAP ? 2 : 1;
    if (count > VALUE_LONGEST / parts) {
        return complain(decoder, "has a collection with too many items");
    }
    Value *items;
    const Array *child = array->children[0];
    TRY(ALLOCATE(decoder->arena, items, count * parts));
    for (size_t i = 0; i < count * parts; i++) {
        int64_t item = begin + (int64_t)(i / parts);
        TRY(parts == 1 ? arrow_value(decoder, field->children, child, item, &items[i])
                       : arrow_value(decoder, &field->children->children[i % 2],
                                     child->children[i % 2], child->offset + item, &items[i]));
    }

    count *= parts;
    GraphsonDecoder keys = {decoder->arena};
    if (field->type == VALUE_MAP && !graphson_distinct(&keys, VALUE_MAP, items, &count)) {
        return *keys.fault && complain(decoder, "has a map that repeats a key");
    }
    *value = value_of_items(field->type, items, count);
    return true;
}

static bool read_struct(ArrowDecoder *decoder, const ArrowField *field, const Array *array,
                        int64_t index, Value *value) {
    Value *items;
    TRY(ALLOCATE(decoder->arena, items, 2 * field->child_count));
    for (size_t i = 0; i < field->child_count; i++) {
        items[2 * i] = value_of_text(VALUE_STRING, field->children[i].name);
        TRY(arrow_value(decoder, &field->children[i], array->children[i], array->offset + index,
                        &items[2 * i + 1]));
    }
    *value = value_of_items(VALUE_MAP, items, 2 * field->child_count);
    return true;
}

/* The place of the run that an item lies in. */
static int64_t find_run(const ArrowField *field, const Array *array, int64_t index) {
    int64_t low = 0;
    for (int64_t high = array->children[0]->length - 1; low < high;) {
        int64_t middle = (low + high) / 2;
        if (arrow_integer(array->children[0], 1, field->children[0].width, true, middle) <=
            array->offset + index) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool read_member(ArrowDecoder *decoder, const ArrowField *field, const Array *array,
                        int64_t index, Value *value) {
    int64_t member = arrow_integer(array, 0, 1, true, index);
    int64_t place = field->layout == LAYOUT_DENSE_UNION ? arrow_integer(array, 1, 4, true, index)
                                                        : array->offset + index;
    for (size_t i = 0; i < field->child_count; i++) {
        if (field->children[i].member == member) {
            return arrow_value(decoder, &field->children[i], array->children[i], place, value);
        }
    }
    return complain(decoder, "is damaged: a value is of none of its union's types");
}

bool arrow_value(ArrowDecoder *decoder, const ArrowField *field, const Array *array, int64_t index,
                 Value *value) {
    *value = NULL_VALUE;
    bool has_bitmap = field->layout != LAYOUT_NULL && field->layout < LAYOUT_RUNS;
    if (has_bitmap && arrow_may_have_nulls(array) && !arrow_bit(array, 0, index)) {
        return true;
    }
    switch (field->layout) {
    case LAYOUT_NULL:
        return true;
    case LAYOUT_BITS:
        *value = value_of_bool(arrow_bit(array, 1, index));
        return true;
    case LAYOUT_SIGNED:
        *value = value_of_integer(field->type, arrow_integer(array, 1, field->width, true, index));
        value->integer = field->type == VALUE_BOOL ? value->integer != 0 : value->integer;
        return true;
    case LAYOUT_UNSIGNED:
        return read_unsigned(decoder->arena, field,
                             (uint64_t)arrow_integer(array, 1, field->width, false, index), value);
    case LAYOUT_REAL:
        *value = read_real(field, array, index);
        return true;
    case LAYOUT_DECIMAL:
        return read_decimal(decoder->arena, field, fixed_item(array, field->width, index), value);
    case LAYOUT_TIME:
        return read_time(decoder, field, arrow_integer(array, 1, field->width, true, index), value);
    case LAYOUT_BYTES:
    case LAYOUT_BYTES_VIEW:
    case LAYOUT_FIXED_BYTES:
        return read_bytes(decoder, field, find_bytes(field, array, index), value);
    case LAYOUT_LIST:
    case LAYOUT_LIST_VIEW:
    case LAYOUT_FIXED_LIST:
        return read_list(decoder, field, array, index, value);
    case LAYOUT_STRUCT:
        return read_struct(decoder, field, array, index, value);
    case LAYOUT_DICTIONARY:
        index = arrow_integer(array, 1, field->width, field->is_signed, index);
        return index >= 0 && index < array->dictionary->length
                   ? arrow_value(decoder, field->children, array->dictionary, index, value)
                   : complain(decoder, "is damaged: an index lies outside its dictionary");
    case LAYOUT_RUNS:
        return arrow_value(decoder, &field->children[1], array->children[1],
                           find_run(field, array, index), value);
    default:
        return read_member(decoder, field, array, index, value);
    }
}

/* Estimates the size of one item from a sample, for layouts in which the items of a range are
 * costly to find. */
static size_t mean_size(const ArrowField *field, const Array *array) {
    enum {
        SAMPLED = 256
    };
    int64_t count = SMALLER(array->length, SAMPLED);
    return count ? arrow_size(field, array, 0, count) / (size_t)count : 0;
}

size_t arrow_size(const ArrowField *field, const Array *array, int64_t begin, int64_t count) {
    size_t size = (size_t)count * sizeof(uint64_t);
    if (field->layout == LAYOUT_DICTIONARY) {
        return (size_t)count * mean_size(field->children, array->dictionary);
    }
    if (field->layout == LAYOUT_STRUCT || field->layout >= LAYOUT_RUNS) {
        for (size_t i = 0; i < field->child_count; i++) {
            size += field->layout == LAYOUT_STRUCT
                        ? arrow_size(&field->children[i], array->children[i], array->offset + begin,
                                     count)
                        : (size_t)count * mean_size(&field->children[i], array->children[i]);
        }
        return size;
    }
    for (int64_t i = begin; field->layout >= LAYOUT_BYTES && i < begin + count; i++) {
        int64_t first;
        if (arrow_may_have_nulls(array) && !arrow_bit(array, 0, i)) {
            continue;
        }
        if (field->layout < LAYOUT_LIST) {
            size += find_bytes(field, array, i).length;
        } else {
            int64_t items = find_items(field, array, i, &first);
            size += arrow_size(field->children, array->children[0], first, items);
        }
    }
    return size;
}
