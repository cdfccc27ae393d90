/* Builds and classifies chains, the syntax nodes of the form a.b().c(), whose items are called
 * links. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

/* A chain under construction. Begin with `Chain chain = {arena, at}`. New links get the source
 * position of `at`. */
typedef struct Chain {
    Arena *arena;
    const Syntax *at;
    SyntaxNodes links;
} Chain;

MUST_CHECK bool chain_add_links(Chain *chain, const Syntax *links, size_t count);
MUST_CHECK bool chain_add_word(Chain *chain, const char *name);

/* The arguments are copied. */
MUST_CHECK bool chain_add_call(Chain *chain, const char *name, const Syntax *arguments,
                               size_t count);

/* Adds a property() for each key and value among the arguments of `call`, from the one at `first`
 * on. */
MUST_CHECK bool chain_add_properties(Chain *chain, const Syntax *call, size_t first);

/* Adds `g`, and the options of the source of `traversal`, which choose the graph that it reads.
 * `traversal` may be NULL. */
MUST_CHECK bool chain_add_plain_source(Chain *chain, const Syntax *traversal);

static inline Syntax chain_syntax(const Chain *chain) {
    return syntax_node(chain->at, SYNTAX_CHAIN, "", chain->links.items, chain->links.count);
}

/* Whether a link is a call of one of `names`, which are separated by spaces. */
static inline bool link_calls(const Syntax *link, const char *names) {
    return link->kind == SYNTAX_CALL && name_among(link->name, names);
}

/* Whether a link is a call of a step that has all of `traits`, in any of its forms. */
bool link_is_step(const Syntax *link, unsigned traits);

/* Whether a first link is a name, and not a value or another operand. */
static inline bool link_is_named(const Syntax *link) {
    return link->kind == SYNTAX_WORD || link->kind == SYNTAX_CALL;
}

static inline bool chain_begins_with(const Syntax *node, const char *word) {
    return node->kind == SYNTAX_CHAIN && syntax_is(node->items, SYNTAX_WORD, word);
}

/* For a chain that begins with `g`: how many links its source has, `g` included. */
size_t chain_source_length(const Syntax *chain);

/* For a chain that begins with `g`: the place of its first terminal step, such as next(), or its
 * count of links if it has none. */
size_t chain_terminal(const Syntax *chain);

/* Whether a node is a chain that begins with `g` and has steps. */
static inline bool chain_is_traversal(const Syntax *node) {
    return chain_begins_with(node, "g") && chain_source_length(node) < node->count &&
           !syntax_calls(&node->items[chain_source_length(node)], "tx");
}

/* Whether a node is a method call on g.tx(). */
static inline bool chain_is_transaction_call(const Syntax *node) {
    return chain_begins_with(node, "g") && !chain_is_traversal(node) &&
           chain_source_length(node) + 1 < node->count;
}

/* Appends any syntax tree as source text, for messages. */
MUST_CHECK bool chain_describe(Buffer *text, const Syntax *node);
