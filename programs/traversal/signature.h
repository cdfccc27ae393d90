/* What operands a step or a modulator takes, in the notation of the reference page:
 *
 *     "Scope.global? integer integer"        "string value/predicate | T value/predicate"
 *
 * A bar separates whole forms, and a slash the choices for one operand, which ? makes optional, and
 * * or + repeat. A choice is value, null, bool, integer, number, string, list, map, datetime,
 * shape, traversal, predicate, a family of tokens, or one token. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

bool signature_fits(const char *signature, const Operands *operands);

/* Appends "name(a, b)" for each form, with commas between. */
MUST_CHECK bool signature_describe(Buffer *buffer, const char *name, const char *signature);

/* Fails, pointing at `call`, with the forms that would have fitted. */
MUST_CHECK bool signature_refuse(Arena *arena, const Syntax *call, const char *name,
                                 const char *signature);
