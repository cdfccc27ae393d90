/* What stands between `g` and the first step: with(), withSack() and the like. All local. */
#pragma once

#include "programs/traversal/step.h"

typedef struct Configuration {
    const Syntax *call;
    Operands operands; /* Empty for strategies, which are read from the call. */
} Configuration;

typedef VECTOR(Configuration) Configurations;

/* Reads configurations from the start of `links`, and sets `*taken` to how many links that was. */
MUST_CHECK bool source_parse(Arena *arena, const Syntax *links, size_t count,
                             Configurations *source, size_t *taken);

/* The last configuration of that name whose first operand, unless `key` is NULL, is that string; or
 * NULL. */
const Configuration *source_find(const Configurations *source, const char *name, const char *key);

/* The value of with(key, value), true for with(key), and absent without it. */
Value source_option(const Configurations *source, const char *key);

/* The name of each kind of configuration in turn, and then NULL. */
const char *source_name_at(size_t index);

/* The text of with(key, text), or NULL. */
MUST_CHECK bool source_text(Arena *arena, const Configurations *source, const char *key,
                            const char **text);

/* Whether elements are to be returned without their properties: by ReferenceElementStrategy, or
 * with("materializeProperties", "tokens"). */
bool source_asks_for_references(const Configurations *source);
