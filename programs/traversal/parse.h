/* From the syntax of a chain to steps. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

enum {
    MOST_STEPS = 1000 /* The longest chain of steps. */
};

/* Parses links that follow `g`. Infix and() and or() become steps with children. */
MUST_CHECK Traversal *traversal_parse(Arena *arena, const Syntax *links, size_t count);

/* `Cardinality.set(x)` and the like become an entry of the token and x. */
MUST_CHECK bool operand_parse(Arena *arena, const Syntax *node, Operand *operand);

MUST_CHECK bool operands_parse(Arena *arena, const Syntax *call, Operands *operands);

/* Whether some operand is a value that groovy/evaluate.h has left pending. A step or a predicate
 * with such an operand is parsed by its name alone, and cannot be lowered. */
bool operands_are_pending(const Operands *operands);

/* The traversal that a T or a Column stands for, such as label() or select(keys). */
MUST_CHECK Traversal *traversal_of_token(Arena *arena, const Syntax *syntax, const Operand *token);

/* The name of each modulator in turn, and then NULL. */
const char *modulator_name_at(size_t index);

/* Adds a modulator, as if it had been written at `syntax`. */
MUST_CHECK bool step_modulate(Arena *arena, Step *step, const Syntax *syntax, const char *name,
                              Operands operands);
