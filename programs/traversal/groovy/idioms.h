/* Spellings of Groovy and of TinkerPop's Java API, for which gremlin-language has others. They are
 * rewritten before anything runs. Everything here is local. */
#pragma once

#include "base/syntax.h"

/* Rewrites one chain: graph.traversal() becomes g, and a strategy's builder the strategy. */
MUST_CHECK bool idioms_rewrite_chain(Arena *arena, Syntax *chain);

/* Rewrites a whole statement: fill(list) becomes an assignment, and println the text that it
 * prints. */
MUST_CHECK bool idioms_rewrite_statement(Arena *arena, Syntax *statement);
