/* Numbers, text and bytes. */
#include "base/number.h"
#include "loader/formats/gryo/kryo.h"

#include <inttypes.h>
#include <stdlib.h>

static bool read_varint(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t word;
    TRY(kryo_take_varint(kryo, &word));
    *value = value_of_integer(class->type, unzigzag(word));
    return integer_fits(value->integer, class->type) ||
           kryo_refuse(kryo, "an int is too large, so the record is damaged");
}

static bool read_fixed(Kryo *kryo, const KryoClass *class, Value *value) {
    ValueType type = class->type;
    int64_t integer;
    TRY(kryo_take_fixed(kryo,
                        type == VALUE_DOUBLE  ? 8
                        : type == VALUE_FLOAT ? 4
                        : type == VALUE_SHORT ? 2
                                              : 1,
                        &integer));
    *value = value_of_integer(type, integer); /* The bits of a double too. */
    if (type == VALUE_FLOAT) {
        float real;
        memcpy(&real, &(int32_t){(int32_t)integer}, sizeof real);
        *value = value_of_float(real);
    }
    return type != VALUE_BOOL || integer == 0 || integer == 1 ||
           kryo_refuse(kryo, "a boolean is neither, so the record is damaged");
}

/* The length of an array is written as one more. */
static bool take_length(Kryo *kryo, uint64_t *length) {
    return kryo_take_varint(kryo, length) && kryo_check_count(kryo, --*length);
}

static bool read_characters(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    uint64_t count = 1;
    int32_t high = 0;
    TRY((class->variant == VARIANT_CHAR || take_length(kryo, &count)) &&
        buffer_reserve(&text, count + 1));
    while (count--) {
        int64_t unit;
        TRY(kryo_take_fixed(kryo, 2, &unit) && kryo_add_unit(kryo, &text, (uint16_t)unit, &high));
    }
    *value = value_of_text(VALUE_STRING, buffer_text(&text));
    value->variant = class->variant;
    return !high || kryo_add_unit(kryo, &text, 0, &high);
}

static bool read_string(Kryo *kryo, const KryoClass *class, Value *value) {
    return kryo_take_string(kryo, value) &&
           (!class->graphson || value->type == VALUE_NULL ||
            kryo_make_opaque(kryo, class, value_text(*value), value));
}

/* In two's complement. */
static bool take_big_integer(Kryo *kryo, char **digits) {
    uint64_t length;
    Text bytes;
    TRY(take_length(kryo, &length) && kryo_take(kryo, length, &bytes));
    TRY(length <= NUMBER_MOST_DIGITS / 2 ||
        kryo_refuse(kryo, "a number has more than %d digits", NUMBER_MOST_DIGITS));
    TRY(ALLOCATE(kryo->arena, *digits, 3 * length + 4));
    mpz_t integer;
    mpz_t modulus;
    mpz_inits(integer, modulus, NULL);
    mpz_import(integer, length, 1, 1, 1, 0, bytes.data);
    if (length && bytes.data[0] & 0x80) {
        mpz_setbit(modulus, 8 * length);
        mpz_sub(integer, integer, modulus);
    }
    mpz_get_str(*digits, 10, integer);
    mpz_clears(integer, modulus, NULL);
    return true;
}

/* As Java's BigDecimal.toString(). */
static const char *spell_decimal(Arena *arena, const char *digits, int64_t scale) {
    const char *sign = *digits == '-' ? "-" : "";
    digits += strlen(sign);
    int64_t whole = (int64_t)strlen(digits) - scale; /* Digits before the point. */
    if (scale < 0 || whole < -5) {
        return arena_format(arena, "%s%c%s%sE%+" PRId64, sign, *digits, digits[1] ? "." : "",
                            digits + 1, whole - 1);
    }
    return whole > 0 ? arena_format(arena, "%s%.*s%s%s", sign, (int)whole, digits, scale ? "." : "",
                                    digits + whole)
                     : arena_format(arena, "%s0.%.*s%s", sign, (int)-whole, "00000", digits);
}

static bool read_big_number(Kryo *kryo, const KryoClass *class, Value *value) {
    char *digits;
    const char *text;
    Value scale = {0};
    TRY(take_big_integer(kryo, &digits) &&
        (class->type == VALUE_BIGINT || kryo_read(kryo, KRYO_INT, &scale)) &&
        (text = spell_decimal(kryo->arena, digits, scale.integer)));
    return number_parse(text_of(text), class->type, value) == PARSED ||
           kryo_refuse(kryo, "a number has more than %d digits", NUMBER_MOST_DIGITS);
}

static bool read_uuid(Kryo *kryo, const KryoClass *class, Value *value) {
    int64_t halves[2];
    const char *text;
    TRY(kryo_take_fixed(kryo, 8, &halves[0]) && kryo_take_fixed(kryo, 8, &halves[1]));
    uint64_t high = (uint64_t)halves[0];
    uint64_t low = (uint64_t)halves[1];
    TRY(text = arena_format(
            kryo->arena, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
            high >> 32, high >> 16 & 0xFFFF, high & 0xFFFF, low >> 48, low << 16 >> 16));
    *value = value_of_text(class->type, text_of(text));
    return true;
}

static bool read_base64(Kryo *kryo, const KryoClass *class, uint64_t length, Value *value) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Buffer text = {kryo->arena};
    Text bytes;
    TRY(kryo_take(kryo, length, &bytes) && buffer_reserve(&text, length / 3 * 4 + 4));
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++) {
            group = group << 8 | (at + i < length ? (uint8_t)bytes.data[at + i] : 0);
        }
        for (size_t i = 0; i < 4; i++) {
            TRY(buffer_add_byte(&text,
                                at + i <= length ? DIGITS[group >> (18 - 6 * i) & 0x3F] : '='));
        }
    }
    return kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

static bool read_byte_array(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t length;
    return take_length(kryo, &length) && read_base64(kryo, class, length, value);
}

static bool read_byte_buffer(Kryo *kryo, const KryoClass *class, Value *value) {
    int64_t length;
    return kryo_take_fixed(kryo, 4, &length) && read_base64(kryo, class, (uint64_t)length, value);
}

/* The commonest come first. */
const KryoClass KRYO_SCALARS[] = {
    {KRYO_LONG, "java.lang.Long", read_varint, VALUE_LONG},
    {KRYO_STRING, "java.lang.String", read_string, VALUE_STRING},
    {KRYO_INT, "java.lang.Integer", read_varint, VALUE_INT},
    {KRYO_BOOL, "java.lang.Boolean", read_fixed, VALUE_BOOL},
    {KRYO_DOUBLE, "java.lang.Double", read_fixed, VALUE_DOUBLE},
    {KRYO_FLOAT, "java.lang.Float", read_fixed, VALUE_FLOAT},
    {4, "java.lang.Byte", read_fixed, VALUE_BYTE},
    {5, "java.lang.Character", read_characters, VALUE_STRING, VARIANT_CHAR},
    {KRYO_SHORT, "java.lang.Short", read_fixed, VALUE_SHORT},
    {17, "java.util.UUID", read_uuid, VALUE_UUID},
    {25, "[B", read_byte_array, VALUE_OPAQUE, .graphson = "gx:ByteBuffer"},
    {26, "[C", read_characters, VALUE_STRING},
    {34, "java.math.BigInteger", read_big_number, VALUE_BIGINT},
    {35, "java.math.BigDecimal", read_big_number, VALUE_BIGDECIMAL},
    {40, "java.util.Currency", read_string, VALUE_STRING},
    {41, "java.lang.Class", read_string, VALUE_OPAQUE, .graphson = "g:Class"},
    {42, "java.util.TimeZone", read_string, VALUE_STRING},
    {43, "java.lang.StringBuffer", read_string, VALUE_STRING},
    {44, "java.lang.StringBuilder", read_string, VALUE_STRING},
    {72, "java.net.URI", read_string, VALUE_STRING},
    {KRYO_ZONE_OFFSET, "java.time.ZoneOffset", read_string, VALUE_OPAQUE,
     .graphson = "gx:ZoneOffset"},
    {162, "java.net.InetAddress", read_string, VALUE_OPAQUE, .graphson = "gx:InetAddress"},
    {163, "java.nio.ByteBuffer", read_byte_buffer, VALUE_OPAQUE, .graphson = "gx:ByteBuffer"},
    {0},
};
