/* Steps that change the type of a value, and that compute with dates. */
#include "base/datetime.h"
#include "base/number.h"
#include "loader/writers/display.h"
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/gtype.h"
#include "programs/traversal/steps/argument.h"
#include "programs/traversal/steps/families.h"

#include <ctype.h>
#include <math.h>

static bool refuse_text(const Row *row, const char *expected) {
    return row_fail(row, "%s() cannot read \"%.*s\"; it expects %s", row->step->kind->name,
                    TEXT_ARGUMENTS(value_text(row->object)), expected);
}

static bool give_bool(const Row *row, Value *result) {
    Value object = row->object;
    if (object.type == VALUE_STRING) {
        Text text = text_trim(value_text(object));
        *result = value_of_bool(text_is_any_case(text, "true"));
        return result->integer || text_is_any_case(text, "false") ||
               refuse_text(row, "true or false");
    }
    if (value_is_number(object)) {
        *result = value_of_bool(!value_is_nan(object) && number_compare(object, value_of_long(0)));
        return true;
    }
    *result = object;
    return object.type == VALUE_BOOL || row_refuse(row, "a bool, a number or a string");
}

/* Respells a number that begins with 0x or #, after its sign, in decimal digits. */
static bool respell_hexadecimal(Arena *arena, Text *text) {
    size_t sign = text->data[0] == '-' || text->data[0] == '+';
    Text digits = text_from(*text, sign);
    size_t mark = text_starts_with(digits, text_of("#"))                                ? 1
                  : digits.length > 2 && text_is_any_case((Text){digits.data, 2}, "0x") ? 2
                                                                                        : 0;
    digits = text_from(digits, mark);
    if (!mark || digits.length == 0 || digits.length > NUMBER_MOST_DIGITS) {
        return true;
    }
    const char *terminated;
    char *decimal;
    TRY((terminated = arena_copy(arena, digits)) &&
        ALLOCATE(arena, decimal, 2 * digits.length + 3));
    if (strspn(terminated, "0123456789abcdefABCDEF") == digits.length) {
        mpz_t integer;
        mpz_init_set_str(integer, terminated, 16);
        mpz_mul_si(integer, integer, text->data[0] == '-' ? -1 : 1);
        *text = text_of(mpz_get_str(decimal, 10, integer));
        mpz_clear(integer);
    }
    return true;
}

/* Whether a real, in its shortest digits, is the same number as a decimal. */
static bool keeps_digits(Value real, Value decimal) {
    char text[NUMBER_TEXT_SIZE];
    Text shortest = {text, real_to_text(real.real, real.type == VALUE_FLOAT, text)};
    return text_equal(shortest, value_text(decimal)) ||
           number_compare(value_of_text(VALUE_BIGDECIMAL, shortest), decimal) == 0;
}

/* Takes the first type from `narrowest` on that loses no digit, as TinkerPop does. */
static bool parse_narrowest(Text text, ValueType narrowest, Value *number) {
    for (ValueType type = narrowest; type <= VALUE_BIGINT; type++) {
        if (number_parse(text, type, number) == PARSED) {
            return true;
        }
    }
    Value decimal;
    bool exact = number_parse(text, VALUE_BIGDECIMAL, &decimal) == PARSED;
    for (ValueType type = exact ? LARGER(narrowest, VALUE_FLOAT) : VALUE_DOUBLE;
         type <= VALUE_DOUBLE; type++) {
        if (number_parse(text, type, number) == PARSED && isfinite(number->real) &&
            (!exact || keeps_digits(*number, decimal))) {
            return true;
        }
    }
    *number = exact ? decimal : ABSENT_VALUE;
    return exact;
}

/* Text goes straight to the type that is wanted, so that it is rounded only once. */
static bool read_number(const Row *row, ValueType wanted, Value *number) {
    Text text = text_trim(value_text(row->object));
    TRY(text.length == 0 || respell_hexadecimal(row->arena, &text));
    int suffix = text.length > 1 && isdigit((unsigned char)text.data[text.length - 2])
                     ? tolower((unsigned char)text.data[text.length - 1])
                     : 0;
    ValueType narrowest = suffix == 'l'   ? VALUE_LONG
                          : suffix == 'f' ? VALUE_FLOAT
                          : suffix == 'd' ? VALUE_DOUBLE
                                          : VALUE_INT;
    text.length -= narrowest != VALUE_INT;
    if (wanted && number_parse(text, wanted, number) == PARSED) {
        return true;
    }
    return (wanted && number_parse(text, VALUE_BIGDECIMAL, number) == PARSED) ||
           parse_narrowest(text, narrowest, number) || refuse_text(row, "a number");
}

static bool give_number(const Row *row, Value *result) {
    ValueType wanted = *(const ValueType *)row->settings;
    Value number = row->object;
    if (number.type == VALUE_STRING) {
        TRY(read_number(row, wanted, &number));
    } else if (number.type == VALUE_DATETIME) {
        number = value_of_long(datetime_milliseconds(number));
    } else if (number.type != VALUE_NULL && !value_is_number(number)) {
        return row_refuse(row, "a number, a string or a date");
    }
    *result = number;
    TRY(!wanted || number.type == VALUE_NULL || number_convert(row->arena, number, wanted, result));
    Buffer shown = {row->arena};
    return result->type != VALUE_ABSENT ||
           (display_add(&shown, number) &&
            row_fail(row, "%.*s is out of range for the type %s",
                     TEXT_ARGUMENTS(buffer_text(&shown)), value_type_name(wanted)));
}

static bool find_numeric_type(Lowering *lowering, const Step *step, const void **settings) {
    ValueType *wanted;
    TypeSet types = TYPES_NUMBER;
    TRY(*settings = ALLOCATE(lowering->arena, wanted, 1));
    TRY(step->operands.count == 0 ||
        (gtype_types(step_value(step, 0), &types) && (types & TYPES_NUMBER)) ||
        lowering_fail(lowering, "asNumber() takes the type of a number, such as GType.LONG"));
    *wanted = types == TYPES_NUMBER ? VALUE_ABSENT : (ValueType)__builtin_ctz(types);
    return true;
}

static bool give_date(const Row *row, Value *result) {
    Value object = row->object;
    if (object.type == VALUE_STRING) {
        return datetime_parse(text_trim(value_text(object)), result) ||
               refuse_text(row, "a date such as 2024-02-29 or 2024-02-29T13:05:09Z");
    }
    TRY(object.type != VALUE_BIGINT ||
        number_convert(row->arena, row->object, VALUE_LONG, &object));
    *result = value_is_integer(object) ? datetime_of_milliseconds(object.integer) : object;
    return result->type == VALUE_DATETIME ||
           row_refuse(row, "a date, a string, or whole milliseconds since 1970");
}

static bool count_seconds(Lowering *lowering, const Step *step, const void **settings) {
    Value unit = step_value(step, 0);
    int64_t factor = value_is_token(unit, "DT.day")      ? 24 * 60 * 60
                     : value_is_token(unit, "DT.hour")   ? 60 * 60
                     : value_is_token(unit, "DT.minute") ? 60
                                                         : 1;
    int64_t *seconds;
    TRY(*settings = ALLOCATE(lowering->arena, seconds, 1));
    return !__builtin_mul_overflow(factor, step_value(step, 1).integer, seconds) ||
           lowering_fail(lowering, "this is more time than lies between any two dates");
}

static bool add_to_date(const Row *row, Value *result) {
    *result = row->object;
    TRY(result->type == VALUE_DATETIME || row_refuse(row, "a date, as asDate() makes one"));
    return (!__builtin_add_overflow(row->object.integer, *(const int64_t *)row->settings,
                                    &result->integer) &&
            result->integer >= -DATETIME_MOST_SECONDS &&
            result->integer <= DATETIME_MOST_SECONDS) ||
           row_fail(row, "the result is out of range for a date");
}

/* A null argument stands for the start of 1970. */
static bool subtract_dates(const Row *row, Value *result) {
    Value other = row_argument(row);
    TRY(row->object.type == VALUE_DATETIME || row_refuse(row, "a date, as asDate() makes one"));
    TRY(other.type == VALUE_DATETIME || other.type == VALUE_NULL ||
        row_fail(row, "the argument of dateDiff() must be a date, but is of type %s",
                 value_type_name(other.type)));
    __int128 nanoseconds = ((__int128)row->object.integer - other.integer) * 1000000000 +
                           row->object.length - other.length;
    __int128 milliseconds = nanoseconds / 1000000;
    *result = value_of_long((int64_t)milliseconds);
    return result->integer == milliseconds || row_fail(row, "the difference overflows a long");
}

static bool lower_date_difference(Lowering *lowering, Step *step) {
    (void)step;
    return lower_map_with_argument(lowering, subtract_dates, TYPE_BIT(LONG));
}

const StepKind CONVERT_STEPS[] = {
    {"asBool", "", NULL, "a number or a string as a bool", .yields = TYPE_BIT(BOOL),
     .map = give_bool},
    {"asNumber", "GType?", NULL, "a string or a date as a number, or a number as another type",
     .yields = TYPES_NUMBER | TYPE_BIT(NULL), .map = give_number, .prepare = find_numeric_type},
    {"asDate", "", NULL, "ISO 8601 text, or milliseconds since 1970, as a date",
     .yields = TYPE_BIT(DATETIME), .map = give_date},
    {"dateAdd", "DT integer", NULL, "a date, so many units later", .yields = TYPE_BIT(DATETIME),
     .map = add_to_date, .prepare = count_seconds},
    {"dateDiff", "datetime/null/traversal", NULL, "the milliseconds from another date to this one",
     .lower = lower_date_difference},
    {NULL},
};
