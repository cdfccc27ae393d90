/* Replaces the names of variables by their syntax trees, and rewrites idioms. Local. */
#pragma once

#include "base/variables.h"

/* Begin with `{arena, variables}`. */
typedef struct Substitution {
    Arena *arena;
    const Variables *variables;
    Names used;  /* The variables that were found, perhaps more than once. */
    Names spent; /* The variables whose traversal will have run, and must not run again. */
} Substitution;

/* The tree has just been parsed, and is changed in place. */
MUST_CHECK bool substitute(Substitution *substitution, Syntax *node);

/* Whether a chain has a step that writes to the graph, at any depth. */
bool chain_may_write(const Syntax *node);
