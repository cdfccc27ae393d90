/* Constraints as statements spell them, such as {unique: true}. Everything here is local. */
#pragma once

#include "command/statement.h"
#include "store/constraints.h"

/* Whether an argument is a map of constraints. {} parses as an empty set. */
static inline bool constraints_are_given(const Syntax *node) {
    return node->kind == SYNTAX_MAP || (node->kind == SYNTAX_SET && node->count == 0);
}

/* These set what the map gives, and leave the rest. Without a `schema`, the labels that it names
 * are not looked up. */
MUST_CHECK bool constraints_read_key(const Statement *statement, const Syntax *map,
                                     ElementKind kind, Key *key);
MUST_CHECK bool constraints_read_label(const Statement *statement, const Syntax *map,
                                       ElementKind kind, const Manifest *schema, Label *label);
MUST_CHECK bool constraints_read_graph(const Statement *statement, const Syntax *map,
                                       Manifest *manifest);

/* The constraints as the map that would declare them; absent if there are none. */
MUST_CHECK bool constraints_show_key(Arena *arena, const Key *key, Value *shown);
MUST_CHECK bool constraints_show_label(Arena *arena, const Label *label, Value *shown);
