/* Compiles find() to a Gremlin traversal: its filter becomes has() steps after V() or E(), and its
 * return clause the cells of a row. Everything here is local. */
#pragma once

#include "command/statement.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/traversal.h"

typedef struct FindCompiler {
    Statement *statement;
    Arena *arena;
    const Manifest *manifest; /* NULL while the statement is only checked. */
    ElementKind kind;
    const char *schema; /* One that the filter requires, or NULL. */
    const Syntax *as;
    const Syntax *returned;
    const Syntax *limit;
    Query query;
    Operands cells;
} FindCompiler;

/* What an element has besides its properties, and the steps that lead to it. */
typedef struct ReservedAttribute {
    const char *name;
    /* The step to an end of the edge, or NULL if vertices have the attribute too. */
    const char *end;
    const char *step;
    bool listed; /* n{*} includes it. */
} ReservedAttribute;

/* It ends with a NULL name. */
extern const ReservedAttribute RESERVED_ATTRIBUTES[];

/* A property or a reserved attribute, as a filter or a return clause names it. */
typedef struct FindAttribute {
    const Syntax *syntax;
    const char *schema; /* NULL for any. */
    const char *name;
    const ReservedAttribute *reserved; /* NULL for a property. */
} FindAttribute;

MUST_CHECK bool find_add_step(const FindCompiler *compiler, Traversal *traversal,
                              const Syntax *syntax, const char *name, const Operand *operands,
                              size_t count);

/* Makes `*child` an empty child traversal. */
MUST_CHECK bool find_open_child(const FindCompiler *compiler, const Syntax *syntax, Operand *child);

Operand find_name_operand(const Syntax *syntax, const char *name);

/* Sets `attribute->reserved`, or else checks that the graph has such a property. */
MUST_CHECK bool find_resolve(const FindCompiler *compiler, FindAttribute *attribute);

/* Adds the steps from an element to the attribute's values. */
MUST_CHECK bool find_add_attribute_steps(const FindCompiler *compiler, Traversal *traversal,
                                         const FindAttribute *attribute);

/* Whether a link is the name that the `as` clause gives. */
bool find_is_alias(const FindCompiler *compiler, const Syntax *link);

/* Adds V() or E(), and the steps of the filter in `call`, which is nodes(…) or edges(…). */
MUST_CHECK bool find_add_source(FindCompiler *compiler, const Syntax *call);
