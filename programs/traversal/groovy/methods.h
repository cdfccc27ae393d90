/* The methods of values: size(), get(), id() and the like. Everything here is local. */
#pragma once

#include "programs/traversal/groovy/chain.h"

typedef struct MethodCall {
    Arena *arena;
    const Syntax *link; /* A call, or a word, as in list.size and map.key. */
    Value receiver;
    const Value *arguments; /* A range is passed as its two ends. */
    size_t count;
    /* The receiver begins the chain, so a method such as sort() may be meant to change it in
     * place. */
    bool on_variable;
} MethodCall;

/* An internal method of lists, with which an element's value(key) ends: it gives the only item, or
 * fails. No script can spell its name. */
#define METHOD_ONLY_VALUE "value(key)"

MUST_CHECK bool method_call(const MethodCall *call, Value *result);

/* For a receiver that is not known yet: fails if no type of value has the method. */
MUST_CHECK bool method_check(Arena *arena, const Syntax *link);

/* Whether the link reads or changes the graph, if its receiver is a vertex or an edge. */
bool method_needs_graph(const Syntax *link);

/* For a method that needs the graph, which is the first of `links`: adds to the source in
 * `traversal` the steps that do the same for `element`, and then the other links. */
MUST_CHECK bool method_to_traversal(Chain *traversal, Value element, const Syntax *links,
                                    size_t count);
