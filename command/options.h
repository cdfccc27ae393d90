/* The command line. Every rank parses the same words. */
#pragma once

#include "base/vector.h"

typedef struct Flag {
    const char *name;  /* With its dashes. */
    const char *value; /* What follows it, for --help; NULL if nothing does. */
    const char *help;
} Flag;

/* A flag with its value or, if `flag` is NULL, an operand. */
typedef struct CommandArgument {
    const Flag *flag;
    const char *value;
} CommandArgument;

typedef VECTOR(CommandArgument) CommandArguments;

/* Parses `words` by the flags of `tables`, each of which, like the list of them, ends with NULL. A
 * value follows its flag after a space or "=". Wrong usage is an error of kind syntax. */
MUST_CHECK bool arguments_parse(Arena *arena, char *const *words, const Flag *const *tables,
                                CommandArguments *arguments);

/* The value that a flag was last given, "" if it takes none, or NULL if it is not there. */
const char *arguments_value(const CommandArguments *arguments, const char *name);

/* A flag's value as a whole number from `least` to `most`. `*number` stays if the flag is
 * absent. */
MUST_CHECK bool arguments_number(Context *context, const CommandArguments *arguments,
                                 const char *name, int64_t least, int64_t most, int64_t *number);

/* A flag's value as a size in bytes, such as 512M or 1.5G. */
MUST_CHECK bool arguments_size(Context *context, const CommandArguments *arguments,
                               const char *name, size_t *size);

/* A flag's value as a time in seconds, such as 90, 250ms, 5m or 1.5h. */
MUST_CHECK bool arguments_duration(Context *context, const CommandArguments *arguments,
                                   const char *name, double *seconds);
