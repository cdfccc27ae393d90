/* The syntax of call chains: one tree for UQL and Gremlin, which gives no name a meaning.
 * Everything here is local. */
#pragma once

#include "base/lexer.h"

enum {
    SYNTAX_DEEPEST = 200 /* How far brackets and operators may nest. */
};

typedef enum SyntaxKind {
    SYNTAX_LITERAL, /* `value`. Lists, sets and maps are kinds of their own. */
    SYNTAX_CHAIN,   /* Of links: a.b(1).c. The first may be any operand, and x[k] is x.getAt(k). */
    SYNTAX_WORD,    /* A link without brackets. If it is in backticks, `value` is its name. */
    SYNTAX_CALL,    /* A link, with its arguments. Those with names are one map at the end. */
    SYNTAX_CLAUSE,  /* A last link of a statement: as n, return a, b, limit 3. */
    SYNTAX_FIELDS,  /* A link in a return clause: n{a, b}, or n{*}. */
    SYNTAX_LIST,    /* [a, b], or 1..3 */
    SYNTAX_SET,     /* {a, b}, and also UQL's filter. */
    SYNTAX_MAP,     /* [a: b] or {a: b}: key, value, key, value… A bare key is a string. */
    SYNTAX_SCHEMA,  /* @name or @*, with the word after a dot as its item. */
    /* With its operands: ! && || == != < <= > >= <=> <> in nin + - * / % ** .. ..< and as. */
    SYNTAX_OPERATOR,
} SyntaxKind;

typedef struct Syntax {
    SyntaxKind kind;
    const Passage *passage;
    size_t offset;
    const char *name; /* Of a link, a schema or an operator. */
    Value value;
    const struct Syntax *items;
    size_t count;
} Syntax;

typedef VECTOR(Syntax) SyntaxNodes;

/* A statement is an expression, a chain with clauses, or one of the operators "=" (of a word and an
 * expression) and "println". If it is silenced, it is the operand of the operator ";[]". The tree
 * points to the passage. */
MUST_CHECK bool syntax_parse_statement(Arena *arena, const Passage *passage, Syntax *statement);
MUST_CHECK bool syntax_parse_expression(Arena *arena, const Passage *passage, Syntax *expression);

/* Fails with an error that points at a node. */
#define syntax_fail(context, node, kind, ...) \
    passage_fail(context, (node)->passage, (node)->offset, kind, __VA_ARGS__)

#define syntax_fail_lambda(context, node)                                                         \
    syntax_fail(context, node, ERROR_UNSUPPORTED,                                                 \
                "lambdas cannot be run; say it with steps: has(), where() or is() for a filter, " \
                "and values(), math(), format() or choose() for a map")

static inline bool syntax_is(const Syntax *node, SyntaxKind kind, const char *name) {
    return node->kind == kind && strcmp(node->name, name) == 0;
}

static inline bool syntax_calls(const Syntax *node, const char *name) {
    return syntax_is(node, SYNTAX_CALL, name);
}

static inline bool syntax_is_range(const Syntax *node) {
    return syntax_is(node, SYNTAX_OPERATOR, "..") || syntax_is(node, SYNTAX_OPERATOR, "..<");
}

/* These make a node as if it had been written where `at` is. Only syntax_make copies the items. */
static inline Syntax syntax_node(const Syntax *at, SyntaxKind kind, const char *name,
                                 const Syntax *items, size_t count) {
    return (Syntax){kind, at->passage, at->offset, name, .items = items, count};
}

static inline Syntax syntax_literal(const Syntax *at, Value value) {
    return (Syntax){SYNTAX_LITERAL, at->passage, at->offset, "", value};
}

MUST_CHECK bool syntax_make(Arena *arena, const Syntax *at, SyntaxKind kind, const char *name,
                            const Syntax *items, size_t count, Syntax *node);

/* Replaces an item of a node, by copy on write: other nodes may share the items, so the first real
 * change copies them to `*copy`, which begins as NULL. */
MUST_CHECK bool syntax_replace_item(Arena *arena, Syntax *node, size_t index, const Syntax *item,
                                    Syntax **copy);

/* Turns a link such as `true` or datetime("…") into its literal, and leaves any other alone. */
MUST_CHECK bool syntax_resolve_literal(Arena *arena, Syntax *link);

/* Turns a range between two literals into a list. */
MUST_CHECK bool syntax_expand_range(Arena *arena, Syntax *node);

/* The name of a chain that is one word, or NULL. */
static inline const char *syntax_word(const Syntax *node) {
    bool word = node->kind == SYNTAX_CHAIN && node->count == 1 && node->items->kind == SYNTAX_WORD;
    return word ? node->items->name : NULL;
}

/* The value of a literal, or of a list, set or map of them. A schema becomes the string
 * "@name.property", and {} an empty map. Anything else is an error. */
MUST_CHECK bool syntax_to_value(Arena *arena, const Syntax *node, Value *value);
