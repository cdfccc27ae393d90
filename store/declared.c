#include "store/declared.h"

#include "base/datetime.h"
#include "base/number.h"

#include <inttypes.h>
#include <math.h>

static const DeclaredType DECLARED_TYPES[] = {
    {"int32", VALUE_INT, INT32_MIN, INT32_MAX},
    {"uint32", VALUE_LONG, 0, UINT32_MAX},
    {"int64", VALUE_LONG, INT64_MIN, INT64_MAX},
    {"uint64", VALUE_LONG, 0, UINT64_MAX}, /* Past the largest long, it is a big integer. */
    {"float", VALUE_FLOAT},
    {"double", VALUE_DOUBLE},
    {"bool", VALUE_BOOL},
    {"string", VALUE_STRING},
    {"text", VALUE_STRING},
    {"datetime", VALUE_DATETIME},
    {"timestamp", VALUE_DATETIME, 0, UINT32_MAX}, /* It may be given as seconds since 1970. */
};

const char DECLARED_TYPE_NAMES[] =
    "int32, uint32, int64, uint64, float, double, bool, string, text, datetime, timestamp";

const DeclaredType *declared_type(const char *name) {
    for (size_t i = 0; i < LENGTH(DECLARED_TYPES); i++) {
        if (text_is_any_case(text_of(name), DECLARED_TYPES[i].name)) {
            return &DECLARED_TYPES[i];
        }
    }
    return NULL;
}

const DeclaredType *schema_declared(const Key *key) {
    return key && *key->declared ? declared_type(key->declared) : NULL;
}

/* Whether a number is whole, and of magnitude below 2^64. */
static bool read_whole(Value value, __int128 *whole) {
    if (value_is_integer(value)) {
        *whole = value.integer;
        return true;
    }
    if (value_is_real(value)) {
        TRY(value.real == trunc(value.real) && fabs(value.real) < 0x1p64);
        *whole = (__int128)value.real;
        return true;
    }

    mpq_t exact;
    mpq_init(exact);
    number_to_exact(value, exact);
    bool is_whole =
        mpz_cmp_ui(mpq_denref(exact), 1) == 0 && mpz_sizeinbase(mpq_numref(exact), 2) <= 64;
    *whole = (__int128)mpz_get_ui(mpq_numref(exact)) * mpq_sgn(exact);
    mpq_clear(exact);
    return is_whole;
}

static bool convert_to_integer(Arena *arena, const DeclaredType *type, Value *value, bool *fits) {
    __int128 whole;
    if (!read_whole(*value, &whole) || whole < type->smallest || whole > type->largest) {
        *fits = false;
    } else if (whole <= INT64_MAX) {
        *value = value_of_integer(type->stored, (int64_t)whole);
    } else {
        const char *digits;
        TRY(digits = arena_format(arena, "%" PRIu64, (uint64_t)whole));
        *value = value_of_text(VALUE_BIGINT, text_of(digits));
    }
    return true;
}

/* Converts a value that is not a multi, or clears `*fits` if the type cannot hold it. */
static bool convert_one(Arena *arena, const DeclaredType *type, Value *value, bool *fits) {
    if (type->largest && value_is_number(*value)) {
        return convert_to_integer(arena, type, value, fits);
    }
    if (type->stored == VALUE_DATETIME && value->type == VALUE_STRING) {
        *fits &= datetime_parse(value_text(*value), value);
    } else if (value_is_number(*value) && value_is_real((Value){.type = (uint8_t)type->stored})) {
        double real = number_to_real(*value);
        bool was_finite = !value_is_real(*value) || isfinite(real);
        *value = type->stored == VALUE_FLOAT ? value_of_float(real) : value_of_double(real);
        *fits &= !was_finite || isfinite(value->real);
    } else {
        *fits &= value->type == VALUE_NULL || value->type == type->stored;
    }
    return true;
}

bool declared_convert(Arena *arena, const DeclaredType *type, Value *value, bool *fits) {
    Value converted = *value;
    *fits = true;
    if (value->type == VALUE_MULTI) {
        TRY(value_collect(arena, VALUE_MULTI, value->items, value->length, &converted));
        for (size_t i = 0; i < converted.length; i++) {
            TRY(convert_one(arena, type, (Value *)&converted.items[i], fits));
        }
    } else {
        TRY(convert_one(arena, type, &converted, fits));
    }
    *value = *fits ? converted : *value;
    return true;
}
