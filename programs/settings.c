/* Checks the values that a user gave against the descriptions of the parameters. */
#include "programs/settings.h"

#include "base/number.h"

#include <math.h>
#include <strings.h>

Setting *settings_find(const Settings *settings, Text name) {
    VECTOR_EACH(setting, &settings->all) {
        const Parameter *parameter = setting->parameter;
        if (text_is(name, parameter->name) ||
            (parameter->alias && text_is(name, parameter->alias))) {
            return setting;
        }
    }
    return NULL;
}

static bool refuse(const Settings *settings, const Parameter *parameter, const char *expected) {
    return fail(arena_context(settings->arena), ERROR_INVALID, "%s: `%s` must be %s",
                settings->subject, parameter->name, expected);
}

static bool is_ranged(const Parameter *parameter) {
    return parameter->least != 0 || parameter->most != 0;
}

const char *parameter_describe(Arena *arena, const Parameter *parameter) {
    static const char *const KINDS[] = {
        [PARAMETER_BOOL] = "true or false",
        [PARAMETER_INTEGER] = "a whole number",
        [PARAMETER_REAL] = "a number",
        [PARAMETER_REALS] = "a list of numbers",
        [PARAMETER_WEIGHT] = "\"skip\", or a number",
        [PARAMETER_TEXT] = "text",
        [PARAMETER_CHOICE] = "one of",
        [PARAMETER_IDS] = "a vertex id, a list of them, or a traversal",
        [PARAMETER_NAMES] = "a property's name, or a list of them",
        [PARAMETER_MAP] = "a map, such as {key: value}",
        [PARAMETER_TRAVERSAL] = "a traversal that only reads, such as __.has(\"age\", gt(30))",
    };
    const char *kind = KINDS[parameter->type];
    bool above = parameter->above_least;
    if (!is_ranged(parameter)) {
        return parameter->choices ? arena_format(arena, "%s: %s", kind, parameter->choices) : kind;
    }
    if (isinf(parameter->most)) {
        return arena_format(arena, above ? "%s above %g" : "%s of at least %g", kind,
                            parameter->least);
    }
    return arena_format(arena, above ? "%s above %g, up to %g" : "%s from %g to %g", kind,
                        parameter->least, parameter->most);
}

static bool read_number(const Parameter *parameter, Value *value) {
    bool whole = parameter->type == PARAMETER_INTEGER;
    double real = value_is_number(*value) ? number_to_real(*value) : NAN;
    TRY(isfinite(real) && (!whole || value_is_integer(*value)));
    *value = whole ? value_of_long(value->integer) : value_of_double(real);
    return !is_ranged(parameter) ||
           (real <= parameter->most &&
            (parameter->above_least ? real > parameter->least : real >= parameter->least));
}

static bool read_reals(Arena *arena, const Parameter *parameter, Value *value) {
    Value *reals;
    TRY((value->type == VALUE_LIST || value_collect(arena, VALUE_LIST, value, 1, value)) &&
        ALLOCATE(arena, reals, value->length));
    for (size_t i = 0; i < value->length; i++) {
        reals[i] = value->items[i];
        TRY(read_number(parameter, &reals[i]));
    }
    value->items = reals;
    return true;
}

static bool read_choice(const Parameter *parameter, Value *value) {
    const char *choice = parameter->choices;
    for (int64_t index = 0; value->type == VALUE_STRING && *choice; index++) {
        size_t length = strcspn(choice, " ");
        if (length == value->length && strncasecmp(choice, value->text, length) == 0) {
            *value = value_of_long(index);
            return true;
        }
        choice += length + (choice[length] == ' ');
    }
    return false;
}

static bool read_list(Arena *arena, const Parameter *parameter, Value *value) {
    bool ids = parameter->type == PARAMETER_IDS;
    TRY(value->type == VALUE_LIST || value_collect(arena, VALUE_LIST, value, 1, value));
    for (size_t i = 0; i < value->length; i++) {
        TRY(ids ? id_is_valid(value->items[i]) : value_is_name(value->items[i]));
    }
    return value->length > 0 || !ids;
}

/* False if the parameter does not take the value. */
static bool read_value(Arena *arena, const Parameter *parameter, Value *value) {
    switch (parameter->type) {
    case PARAMETER_BOOL:
        return value->type == VALUE_BOOL;
    case PARAMETER_INTEGER:
    case PARAMETER_REAL:
        return read_number(parameter, value);
    case PARAMETER_REALS:
        return read_reals(arena, parameter, value);
    case PARAMETER_WEIGHT:
        return value->type == VALUE_STRING ? text_is_any_case(value_text(*value), "skip")
                                           : read_number(parameter, value);
    case PARAMETER_TEXT:
        return value_is_name(*value) && value_keep(arena, value);
    case PARAMETER_CHOICE:
        return read_choice(parameter, value);
    case PARAMETER_MAP:
        return value->type == VALUE_MAP;
    case PARAMETER_TRAVERSAL:
        return settings_traversal(*value);
    case PARAMETER_IDS:
        return settings_traversal(*value) || read_list(arena, parameter, value);
    default:
        return read_list(arena, parameter, value);
    }
}

static bool convert(const Settings *settings, const Parameter *parameter, Value *value) {
    const char *expected;
    return read_value(settings->arena, parameter, value) ||
           ((expected = parameter_describe(settings->arena, parameter)) &&
            refuse(settings, parameter, expected));
}

static Value spelled_default(const Parameter *parameter) {
    Text text = text_of(parameter->fallback);
    bool is_real = parameter->type == PARAMETER_REAL;
    Value number;
    if (parameter->type == PARAMETER_BOOL && (text_is(text, "true") || text_is(text, "false"))) {
        return value_of_bool(text_is(text, "true"));
    }
    bool is_number = (is_real || parameter->type == PARAMETER_INTEGER) &&
                     number_parse(text, is_real ? VALUE_DOUBLE : VALUE_LONG, &number) == PARSED;
    return is_number ? number : value_of_text(VALUE_STRING, text);
}

bool parameter_takes_default(Arena *arena, const Parameter *parameter) {
    Value value = spelled_default(parameter);
    return read_value(arena, parameter, &value);
}

static bool spelled_reals(Arena *arena, const char *spelling, Value *list) {
    Values reals = {0};
    for (const char *at = spelling; *(at += strspn(at, "[, ]"));) {
        Text number = {at, strcspn(at, ",]")};
        Value real;
        TRY(number_parse(number, VALUE_DOUBLE, &real) == PARSED &&
            VECTOR_PUSH(arena, &reals, real));
        at += number.length;
    }
    *list = value_of_items(VALUE_LIST, reals.items, reals.count);
    return true;
}

static bool take_default(const Settings *settings, Setting *setting) {
    const Parameter *parameter = setting->parameter;
    if (!parameter->fallback) {
        return !parameter->required || fail(arena_context(settings->arena), ERROR_INVALID,
                                            "%s needs `%s`", settings->subject, parameter->name);
    }
    setting->value = spelled_default(parameter);
    TRY(parameter->type != PARAMETER_REALS ||
        spelled_reals(settings->arena, parameter->fallback, &setting->value));
    return convert(settings, parameter, &setting->value);
}

static bool refuse_unknown(const Settings *settings, Value key) {
    Buffer known = {settings->arena};
    Suggestion suggestion = {0};
    TRY(suggestion.typed =
            arena_copy(settings->arena, key.type == VALUE_STRING ? value_text(key) : text_of("?")));
    VECTOR_EACH(setting, &settings->all) {
        suggestion_offer(&suggestion, setting->parameter->name);
        TRY(buffer_format(&known, "%s%s", known.count ? ", " : "; it takes ",
                          setting->parameter->name));
    }
    TRY(buffer_add_byte(&known, 0));
    return fail(arena_context(settings->arena), ERROR_INVALID, "%s has no parameter \"%.*s\"%s",
                settings->subject, TEXT_ARGUMENTS(text_of(suggestion.typed)),
                suggestion.best ? suggestion_advice(&suggestion) : known.items);
}

static bool check_needs(const Settings *settings, const Parameter *parameter) {
    const char *const *needs = parameter->needs;
    return !needs[0] || settings_given(settings, needs[0]) ||
           (needs[1] && settings_given(settings, needs[1])) ||
           fail(arena_context(settings->arena), ERROR_INVALID, "%s: `%s` needs `%s%s%s`",
                settings->subject, parameter->name, needs[0], needs[1] ? "` or `" : "",
                needs[1] ? needs[1] : "");
}

bool settings_value_of_syntax(Arena *arena, const Syntax *node, Value *value) {
    if (node->kind == SYNTAX_CHAIN && !syntax_word(node)) {
        *value = (Value){VALUE_SPREAD, .text = (const char *)node};
        return true;
    }
    if (node->kind != SYNTAX_MAP) {
        return syntax_to_value(arena, node, value);
    }
    Value *items;
    TRY(ALLOCATE(arena, items, node->count));
    for (size_t i = 0; i < node->count; i++) {
        TRY((i % 2 ? settings_value_of_syntax : syntax_to_value)(arena, &node->items[i],
                                                                 &items[i]));
    }
    *value = value_of_items(VALUE_MAP, items, node->count);
    return true;
}

bool settings_read(Arena *arena, const char *subject, const Parameter *const *tables, Value map,
                   Settings *settings) {
    *settings = (Settings){arena, subject};
    if (map.type != VALUE_MAP) {
        return fail(arena_context(arena), ERROR_INVALID, "%s takes a map, such as {key: value}",
                    subject);
    }
    for (; *tables; tables++) {
        for (const Parameter *parameter = *tables; parameter->name; parameter++) {
            TRY(VECTOR_PUSH(arena, &settings->all, (Setting){parameter}));
        }
    }
    for (size_t i = 0; i < map.length; i += 2) {
        Value key = map.items[i];
        Setting *setting =
            key.type == VALUE_STRING ? settings_find(settings, value_text(key)) : NULL;
        if (!setting) {
            return refuse_unknown(settings, key);
        }
        if (setting->given) {
            return refuse(settings, setting->parameter, "given only once");
        }
        setting->given = map.items[i + 1].type != VALUE_NULL;
        setting->value = setting->given ? map.items[i + 1] : ABSENT_VALUE;
        TRY(!setting->given || convert(settings, setting->parameter, &setting->value));
    }
    VECTOR_EACH(setting, &settings->all) {
        TRY(setting->given ? check_needs(settings, setting->parameter)
                           : take_default(settings, setting));
    }
    return true;
}

Value settings_value(const Settings *settings, const char *name) {
    return settings_find(settings, text_of(name))->value;
}

bool settings_given(const Settings *settings, const char *name) {
    return settings_find(settings, text_of(name))->given;
}
