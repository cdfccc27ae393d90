#include "programs/traversal/total.h"

#include "base/number.h"
#include "compute/batch.h"
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/functions/big_number.h"

#include <math.h>

#define TYPES_BIG (TYPE_BIT(BIGINT) | TYPE_BIT(BIGDECIMAL))
#define TYPES_REAL (TYPE_BIT(FLOAT) | TYPE_BIT(DOUBLE))

typedef unsigned __int128 Wide;

/* Fewer than 2^63 longs cannot overflow 128 bits. */
typedef struct __attribute__((packed)) Total {
    Wide integers;
    double reals;
    uint64_t count;
    TypeSet types;
    char bigs[]; /* The sum of the big terms as text with a zero byte, if there are any. */
} Total;

static Total *total_of(Value total) {
    return (Total *)total.text;
}

static Value bigs_of(const Total *total) {
    return total->types & TYPES_BIG ? value_of_text(VALUE_BIGDECIMAL, text_of(total->bigs))
                                    : value_of_long(0);
}

static bool make_room(Arena *arena, Value *total, size_t size) {
    char *bytes;
    TRY(ALLOCATE_ZEROED(arena, bytes, size));
    if (total->length) {
        memcpy(bytes, total->text, total->length);
    }
    *total = value_of_text(VALUE_OPAQUE, (Text){bytes, size});
    return true;
}

static bool add_big(Arena *arena, Value *total, Value term, uint64_t bulk) {
    Arena *scratch;
    TypeSet type = (TypeSet)1 << term.type;
    TRY(bulk_check(arena_context(arena), bulk) && (scratch = arena_child(arena)));
    TRY(bulk == 1 ||
        big_calculate(scratch, VALUE_BIGDECIMAL, term, '*', value_of_long((int64_t)bulk), &term));
    TRY(big_calculate(scratch, VALUE_BIGDECIMAL, bigs_of(total_of(*total)), '+', term, &term));
    TRY(sizeof(Total) + term.length < total->length ||
        make_room(arena, total, sizeof(Total) + 2 * (size_t)term.length));
    *(char *)mempcpy(total_of(*total)->bigs, term.text, term.length) = '\0';
    total_of(*total)->types |= type;
    arena_close(scratch);
    return true;
}

static void add_parts(Total *total, const Total *other) {
    total->integers += other->integers;
    total->reals += other->reals;
    total->count = add_saturating(total->count, other->count);
    total->types |= other->types;
}

bool total_add(const Step *step, Arena *arena, Value *total, const Value *terms,
               const uint64_t *bulks, size_t count) {
    Wide integers = 0;
    double reals = 0;
    uint64_t counted = 0;
    TypeSet types = 0;
    TRY(total->type != VALUE_ABSENT || make_room(arena, total, sizeof(Total)));
    for (size_t i = 0; i < count; i++) {
        uint64_t bulk = bulks ? bulks[i] : 1;
        if (value_is_integer(terms[i])) {
            integers += (Wide)terms[i].integer * bulk;
        } else if (value_is_real(terms[i])) {
            reals += terms[i].real * (double)bulk;
        } else if (value_is_number(terms[i])) {
            TRY(add_big(arena, total, terms[i], bulk));
        } else if (terms[i].type == VALUE_NULL) {
            continue;
        } else {
            return step_fail(arena_context(arena), step, "%s() needs numbers, but got %s",
                             step->kind->name, value_type_name(terms[i].type));
        }
        counted = add_saturating(counted, bulk);
        types |= (TypeSet)1 << terms[i].type;
    }
    add_parts(total_of(*total), &(Total){integers, reals, counted, types});
    return true;
}

bool total_merge(const Step *step, Arena *arena, Value *total, Value other) {
    (void)step;
    Value bigs = bigs_of(total_of(other));
    bigs.type = total_of(other)->types & TYPE_BIT(BIGDECIMAL) ? VALUE_BIGDECIMAL : VALUE_BIGINT;
    TRY(!(total_of(other)->types & TYPES_BIG) || add_big(arena, total, bigs, 1));
    add_parts(total_of(*total), total_of(other));
    return true;
}

static ValueType common_type(TypeSet types) {
    ValueType common = VALUE_BYTE;
    for (; types; types &= types - 1) {
        common = number_common_type(common, (ValueType)__builtin_ctz(types));
    }
    return common;
}

static double sum_as_real(const Total *total) {
    return (double)(__int128)total->integers + total->reals;
}

static bool sum_as_big(Arena *arena, const Total *total, ValueType type, Value *sum) {
    const int64_t unit = INT64_C(1) << 62;
    const __int128 integers = (__int128)total->integers;
    const int64_t digits[] = {(int64_t)(integers / unit / unit), (int64_t)(integers / unit % unit),
                              (int64_t)(integers % unit)};
    *sum = value_of_long(0);
    for (size_t i = 0; i < LENGTH(digits); i++) {
        TRY(big_calculate(arena, type, *sum, '*', value_of_long(unit), sum) &&
            big_calculate(arena, type, *sum, '+', value_of_long(digits[i]), sum));
    }
    return big_calculate(arena, type, *sum, '+', bigs_of(total), sum) &&
           (!(total->types & TYPES_REAL) ||
            big_calculate(arena, type, *sum, '+', value_of_double(total->reals), sum));
}

bool total_sum(const Step *step, Arena *arena, Value total, Value *sum) {
    const Total *parts = total_of(total);
    ValueType type = common_type(parts->types);
    int64_t integer = (int64_t)parts->integers;
    TRY(bulk_check(arena_context(arena), parts->count));
    if (!parts->types) {
        *sum = NULL_VALUE;
    } else if (type <= VALUE_LONG) {
        while (!integer_fits(integer, type)) {
            type++;
        }
        *sum = value_of_integer(type, integer);
        return (Wide)integer == parts->integers ||
               step_fail(arena_context(arena), step,
                         "the sum overflows a long; use asNumber(GType.BIGINT) first");
    } else if ((parts->types & TYPES_BIG) && isfinite(parts->reals)) {
        return sum_as_big(arena, parts, type, sum);
    } else {
        double real = sum_as_real(parts);
        bool single = type == VALUE_FLOAT && (!isinf((float)real) || isinf(real));
        *sum = single ? value_of_float(real) : value_of_double(real);
    }
    return true;
}

bool total_mean(const Step *step, Arena *arena, Value total, Value *mean) {
    const Total *parts = total_of(total);
    if (parts->types & TYPES_BIG) {
        return total_sum(step, arena, total, mean) &&
               number_ratio(step, arena, *mean, value_of_long((int64_t)parts->count), mean);
    }
    *mean = parts->types ? value_of_double(sum_as_real(parts) / (double)parts->count) : NULL_VALUE;
    return bulk_check(arena_context(arena), parts->count);
}
