#include "programs/traversal/groovy/operators.h"

#include "loader/writers/display.h"
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/functions/unicode.h"

#include <math.h>

typedef struct Application {
    Arena *arena;
    Step step; /* Only its syntax is set, for errors to point at. */
} Application;

static bool refuse(const Application *application, Value a, Value b) {
    return step_fail(arena_context(application->arena), &application->step,
                     "%s cannot take values of the types %s and %s", application->step.syntax->name,
                     value_type_name(a.type), value_type_name(b.type));
}

static bool calculate(const Application *application, Operation operation, Value a, Value b,
                      Value *result) {
    return value_is_number(a) && value_is_number(b)
               ? operation_apply(&application->step, application->arena, operation, a, b, result)
               : refuse(application, a, b);
}

static bool is_whole(Value value) {
    return value_is_integer(value) || value.type == VALUE_BIGINT;
}

static bool join_collections(const Application *application, const Value *terms, size_t count,
                             Value *sum) {
    Collector collector = collector_of(application->arena, sum->type);
    TRY(collector_add_all(&collector, *sum));
    for (const Value *term = terms; term < terms + count; term++) {
        TRY(sum->type != VALUE_MAP || term->type == VALUE_MAP || refuse(application, *sum, *term));
        TRY(sum->type == VALUE_MAP || value_is_collection(*term)
                ? collector_add_all(&collector, *term)
                : collector_add(&collector, *term, 1));
    }
    *sum = collector_value(&collector);
    return true;
}

static bool join_strings(const Application *application, const Value *terms, size_t count,
                         Value *sum) {
    Buffer text = {application->arena};
    TRY(display_add(&text, *sum));
    for (size_t i = 0; i < count; i++) {
        TRY(display_add(&text, terms[i]));
    }
    return string_of_buffer(&text, sum);
}

/* A sum that has become a collection or a string stays one, and takes all further terms at once. */
static bool add_all(const Application *application, const Value *terms, size_t count, Value *sum) {
    for (; count; terms++, count--) {
        if (value_is_collection(*sum) || sum->type == VALUE_MAP) {
            return join_collections(application, terms, count, sum);
        }
        if (sum->type == VALUE_STRING || terms->type == VALUE_STRING) {
            return join_strings(application, terms, count, sum);
        }
        TRY(calculate(application, OPERATION_SUM, *sum, *terms, sum));
    }
    return true;
}

static bool subtract(const Application *application, Value a, Value b, Value *result) {
    if (!value_is_collection(a)) {
        return calculate(application, OPERATION_MINUS, a, b, result);
    }
    Collector rest = collector_of(application->arena, a.type);
    ValueIndex removed;
    TRY(value_index_open(application->arena,
                         value_is_collection(b) ? b : value_of_items(VALUE_LIST, &b, 1), &removed));
    for (size_t i = 0; i < collection_size(a); i++) {
        Value member = collection_member(a, i);
        TRY(value_index_has(&removed, member) ||
            collector_add(&rest, member, collection_bulk(a, i)));
    }
    *result = collector_value(&rest);
    return true;
}

static bool multiply(const Application *application, Value a, Value b, Value *result) {
    return calculate(application, OPERATION_MULT, a, b, result);
}

static bool to_real(const Application *application, Value *number) {
    return number_convert(application->arena, *number, VALUE_DOUBLE, number);
}

static bool take_remainder(const Application *application, Value a, Value b, Value *result) {
    if (is_whole(a) && is_whole(b)) {
        return calculate(application, OPERATION_DIV, a, b, result) &&
               multiply(application, *result, b, result) &&
               subtract(application, a, *result, result);
    }
    TRY((value_is_number(a) && value_is_number(b)) || refuse(application, a, b));
    TRY(to_real(application, &a) && to_real(application, &b));
    *result = value_of_double(fmod(a.real, b.real));
    return true;
}

/* Integers give an integer only if there is no remainder: 7 / 2 is 3.5. */
static bool divide(const Application *application, Value a, Value b, Value *result) {
    Value remainder = value_of_long(0);
    TRY(!is_whole(a) || !is_whole(b) || take_remainder(application, a, b, &remainder));
    return value_is_truthy(remainder)
               ? number_ratio(&application->step, application->arena, a, b, result)
               : calculate(application, OPERATION_DIV, a, b, result);
}

static bool raise(const Application *application, Value a, Value b, Value *result) {
    TRY((value_is_number(a) && value_is_number(b)) || refuse(application, a, b));
    if (!is_whole(a) || !value_is_integer(b) || b.integer < 0) {
        TRY(to_real(application, &a) && to_real(application, &b));
        *result = value_of_double(pow(a.real, b.real));
        return true;
    }
    *result = value_of_integer(VALUE_INT, 1);
    for (int64_t exponent = b.integer; exponent; exponent /= 2) {
        TRY(exponent % 2 == 0 || multiply(application, *result, a, result));
        TRY(exponent == 1 || multiply(application, a, a, &a));
    }
    return true;
}

static bool compare(const Application *application, Value a, Value b, Value *result) {
    const char *name = application->step.syntax->name;
    if (name_among(name, "== !=")) {
        *result = value_of_bool(value_equal(a, b) == (*name == '='));
        return true;
    }
    int order = value_compare(a, b);
    TRY(order != INCOMPARABLE || value_is_nan(a) || value_is_nan(b) || refuse(application, a, b));
    *result = value_of_bool(order == (*name == '<' ? -1 : 1) || (order == 0 && name[1] == '='));
    return true;
}

static bool is_member(const Application *application, Value a, Value b, Value *result) {
    TRY(value_is_iterable(b) || refuse(application, a, b));
    *result = value_of_bool(value_is_member(a, b));
    return true;
}

static const struct {
    const char *names;
    bool (*apply)(const Application *application, Value a, Value b, Value *result);
} OPERATORS[] = {

    {"-", subtract},       {"*", multiply}, {"/", divide},
    {"%", take_remainder}, {"**", raise},   {"== != < <= > >=", compare},
    {"in", is_member},
};

bool operator_is_arithmetic(const Syntax *node) {
    return name_among(node->name, "+ - * / % ** .. ..<");
}

bool operator_apply(Arena *arena, const Syntax *node, const Value *operands, Value *result) {
    Application application = {arena, {.syntax = node}};
    *result = operands[0];
    if (strcmp(node->name, "!") == 0) {
        *result = value_of_bool(!value_is_truthy(*result));
        return true;
    }
    if (node->count == 1) {
        return multiply(&application, value_of_integer(VALUE_BYTE, -1), *result, result);
    }
    if (strcmp(node->name, "+") == 0) {
        return add_all(&application, operands + 1, node->count - 1, result);
    }
    for (size_t kind = 0; kind < LENGTH(OPERATORS); kind++) {
        if (name_among(node->name, OPERATORS[kind].names)) {
            for (size_t i = 1; i < node->count; i++) {
                TRY(OPERATORS[kind].apply(&application, *result, operands[i], result));
            }
            return true;
        }
    }
    return syntax_fail(arena_context(arena), node, ERROR_SYNTAX,
                       "%s is only for the filters of UQL", node->name);
}

bool value_is_truthy(Value value) {
    if (value_is_number(value)) {
        return !value_equal(value, value_of_long(0));
    }
    return value.type == VALUE_BOOL ? value.integer
           : value.type == VALUE_STRING || value_is_iterable(value) || value_is_map(value)
               ? value.length
               : value.type != VALUE_NULL;
}

bool value_is_member(Value value, Value collection) {
    for (size_t i = 0; i < collection_size(collection); i++) {
        if (value_equal(value, collection_member(collection, i))) {
            return true;
        }
    }
    return false;
}
