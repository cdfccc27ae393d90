/* The expressions of math(): + - * / % ^, brackets, functions and variables, all in doubles. They
 * are evaluated a column at a time. Everything here is local. */
#pragma once

#include "base/hash_table.h"
#include "base/syntax.h"

typedef struct Instruction Instruction;

typedef struct Formula {
    Dictionary variables; /* In the order in which they first appear. */
    VECTOR(Instruction) program;
    size_t height; /* The greatest height of the program's stack. */
} Formula;

/* Errors point at `syntax`. */
MUST_CHECK bool formula_parse(Arena *arena, const Syntax *syntax, Text text, Formula *formula);

/* From any thread. `variables` has `count` numbers for the first variable, then for the second, and
 * so on. `stack` has room for `height` such columns, and the first of them gets the results. False,
 * with no error recorded, if a divisor was zero. */
MUST_CHECK bool formula_evaluate(const Formula *formula, const double *variables, size_t count,
                                 double *stack);
