/* The variables of a session. Each holds a syntax tree: a value, or Gremlin that is yet to run,
 * such as a source or a predicate. Everything here is local; all ranks make the same changes. */
#pragma once

#include "base/hash_table.h"
#include "base/syntax.h"

enum {
    MOST_VARIABLE_BYTES = 256 << 20 /* Of all variables of a session together. */
};

typedef struct Variable {
    Arena *arena;  /* Holds only `meaning`, so that an assignment can free the former one. */
    Text meaning;  /* The encoded syntax tree. Empty until it is assigned. */
    bool is_spent; /* It holds a traversal that has run, and must not run again. */
} Variable;

/* Begin with `Variables variables = {{{arena}}}`; closing that arena frees them. */
typedef struct Variables {
    Dictionary names;
    VECTOR(Variable) each;
    size_t bytes;
    const struct Variables *outer; /* Optional. Its variables are seen, and never changed. */
} Variables;

/* An assignment that can no longer fail, so that all ranks make it or none does. */
typedef struct PreparedAssignment {
    uint32_t index;
    Variable variable; /* Its arena is NULL if there is no assignment. */
} PreparedAssignment;

/* NULL if the name has not been assigned. */
const Variable *variables_find(const Variables *variables, const char *name);

/* Decodes the variable's tree into `arena`, as if all of it had been written where `at` is. */
MUST_CHECK bool variable_read(const Variable *variable, Arena *arena, const Syntax *at,
                              Syntax *meaning);

/* Prepares an assignment of a copy of the tree, or fails if that is too large. If the assignment is
 * never made, the copy ends with `scratch`. */
MUST_CHECK bool variables_prepare(Variables *variables, Arena *scratch, const char *name,
                                  const Syntax *meaning, PreparedAssignment *assignment);
void variables_assign(Variables *variables, const PreparedAssignment *assignment);

/* Makes the assignment, and leaves in its place the one that undoes it. The former value's arena
 * stays a child of the variables' arena. */
void variables_swap(Variables *variables, PreparedAssignment *assignment);

/* Marks that the traversal in a variable has run. */
void variables_spend(Variables *variables, const char *name);

/* All variables as bytes, for a checkpoint; and the assignments that bring them back. */
MUST_CHECK bool variables_save(const Variables *variables, Buffer *bytes);
MUST_CHECK bool variables_restore(Variables *variables, Arena *scratch, Text bytes);
