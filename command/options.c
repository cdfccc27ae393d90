#include "command/options.h"

#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static const Flag *find_flag(Context *context, const Flag *const *tables, const char *name) {
    Suggestion suggestion = {name};
    for (; *tables; tables++) {
        for (const Flag *flag = *tables; flag->name; flag++) {
            if (strcmp(flag->name, name) == 0) {
                return flag;
            }
            suggestion_offer(&suggestion, flag->name);
        }
    }
    fail(context, ERROR_SYNTAX, "unknown flag %s%s", name, suggestion_advice(&suggestion));
    return NULL;
}

bool arguments_parse(Arena *arena, char *const *words, const Flag *const *tables,
                     CommandArguments *arguments) {
    Context *context = arena_context(arena);
    *arguments = (CommandArguments){0};
    for (bool flags_ended = false; *words; words++) {
        const char *word = *words;
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
            continue;
        }
        CommandArgument argument = {NULL, word};
        if (!flags_ended && word[0] == '-' && word[1]) {
            size_t length = strcspn(word, "=");
            const char *name;
            TRY(name = arena_copy(arena, (Text){word, length}));
            TRY(argument.flag = find_flag(context, tables, name));
            if (!argument.flag->value && word[length]) {
                return fail(context, ERROR_SYNTAX, "%s takes no value", name);
            }
            argument.value = word[length]           ? word + length + 1
                             : argument.flag->value ? *++words
                                                    : "";
            if (!argument.value) {
                return fail(context, ERROR_SYNTAX, "%s needs a value: %s %s", name, name,
                            argument.flag->value);
            }
        }
        TRY(VECTOR_PUSH(arena, arguments, argument));
    }
    return true;
}

const char *arguments_value(const CommandArguments *arguments, const char *name) {
    const char *value = NULL;
    VECTOR_EACH(argument, arguments) {
        if (argument->flag && strcmp(argument->flag->name, name) == 0) {
            value = argument->value;
        }
    }
    return value;
}

bool arguments_number(Context *context, const CommandArguments *arguments, const char *name,
                      int64_t least, int64_t most, int64_t *number) {
    const char *text = arguments_value(arguments, name);
    if (text &&
        !(integer_from_canonical(text_of(text), number) && *number >= least && *number <= most)) {
        return fail(context, ERROR_SYNTAX,
                    "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", name,
                    least, most, text);
    }
    return true;
}

bool arguments_size(Context *context, const CommandArguments *arguments, const char *name,
                    size_t *size) {
    const char *text = arguments_value(arguments, name);
    if (!text) {
        return true;
    }
    static const char UNITS[] = "KMGT";
    char *rest;
    double bytes = strtod(text, &rest);
    const char *unit = *rest ? strchr(UNITS, toupper((unsigned char)*rest)) : NULL;
    bytes *= unit ? (double)(UINT64_C(1) << 10 * (unit - UNITS + 1)) : 1;
    Text ending = text_of(rest + (unit != NULL));
    bool ends_well =
        !ending.length || text_is_any_case(ending, "b") || (unit && text_is_any_case(ending, "ib"));
    if (!ends_well || !(bytes >= 1 && bytes < 0x1p62)) {
        return fail(context, ERROR_SYNTAX, "%s must be a size such as 512M or 8G, not \"%s\"", name,
                    text);
    }
    *size = (size_t)bytes;
    return true;
}

bool arguments_duration(Context *context, const CommandArguments *arguments, const char *name,
                        double *seconds) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"", 1},     {"ms", 0.001}, {"s", 1},    {"m", 60},
                 {"min", 60}, {"h", 3600},   {"d", 86400}};
    const char *text = arguments_value(arguments, name);
    if (!text) {
        return true;
    }
    char *rest;
    double amount = strtod(text, &rest);
    for (size_t i = 0; amount > 0 && i < LENGTH(UNITS); i++) {
        if (text_is_any_case(text_trim(text_of(rest)), UNITS[i].name)) {
            *seconds = amount * UNITS[i].seconds;
            return true;
        }
    }
    return fail(context, ERROR_SYNTAX, "%s must be a time such as 90s, 5m or 2h, not \"%s\"", name,
                text);
}
