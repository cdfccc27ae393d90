/* The parts of Gremlin's bytecode as the syntax that their text would have, whatever serialization
 * they came in. Everything here is local. */
#pragma once

#include "base/syntax.h"

/* Where the nodes of one message are made. */
typedef struct SyntaxMaker {
    Arena *arena;
    const Passage *passage;
} SyntaxMaker;

/* Fails for a malformed message. */
#define maker_fail(maker, ...) fail(arena_context((maker)->arena), ERROR_SYNTAX, __VA_ARGS__)

/* Fails if `depth` is past SYNTAX_DEEPEST. */
MUST_CHECK bool bytecode_check_depth(const SyntaxMaker *maker, int depth);

Syntax bytecode_literal(const SyntaxMaker *maker, Value value);

/* A list, a set or a map. It points to the items. */
Syntax bytecode_collection(const SyntaxMaker *maker, SyntaxKind kind, SyntaxNodes items);

/* An instruction, as a link of a chain. */
MUST_CHECK bool bytecode_call(const SyntaxMaker *maker, Text name, SyntaxNodes arguments,
                              Syntax *call);

/* An anonymous traversal: a chain that begins with `__`. */
MUST_CHECK bool bytecode_traversal(const SyntaxMaker *maker, SyntaxNodes sources, SyntaxNodes steps,
                                   Syntax *node);

/* A member of one of Gremlin's enums, such as T.id. */
MUST_CHECK bool bytecode_enum(const SyntaxMaker *maker, Text family, Text name, Syntax *node);

/* A predicate of P or TextP, including and(), or() and not(). */
MUST_CHECK bool bytecode_predicate(const SyntaxMaker *maker, Text name, SyntaxNodes arguments,
                                   Syntax *node);

/* A strategy by its Java class, with the keys and values of its configuration. Any other class
 * becomes its name. */
MUST_CHECK bool bytecode_strategy(const SyntaxMaker *maker, Text class, SyntaxNodes configuration,
                                  Syntax *node);

/* An element that a client has been given, and hands back. An edge has its out-vertex and its
 * in-vertex as `ends`, and a vertex NULL. */
MUST_CHECK bool bytecode_element(const SyntaxMaker *maker, const Syntax *id, Text label,
                                 const Syntax *ends, Syntax *node);

/* Placeholders for what is refused later: a property unless it is part of an element, and a lambda
 * by its step. */
MUST_CHECK bool bytecode_property(const SyntaxMaker *maker, Syntax *node);
MUST_CHECK bool bytecode_lambda(const SyntaxMaker *maker, Syntax *node);

/* Makes a traversal a statement that begins with `g`. `passage` gets a text that resembles it, and
 * its nodes their places there, for error messages and job records. The text is never parsed. */
MUST_CHECK bool bytecode_make_statement(Arena *arena, Syntax *traversal, Passage *passage);
