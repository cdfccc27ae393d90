/* The paths of a breadth-first search, kept as a tree of predecessors.
 *
 * While it searches, a traverser has only the path that it came with, and a lane that names its
 * node of the tree. So a round costs the same at any depth. A node stays on the rank that made it.
 * Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

typedef struct SearchTree {
    /* How many objects a round adds to a path. They are elements, without labels. */
    uint32_t stride;
    Lane node;
    const Operator *owner; /* The operator whose shared state holds the nodes. */
} SearchTree;

/* Before the loop. Takes a temporary lane. */
MUST_CHECK bool lower_search_tree_begin(Lowering *lowering, SearchTree *tree);

/* At the end of the loop's body. Moves what the round has added from the path to the tree. */
MUST_CHECK bool lower_search_tree_grow(Lowering *body, SearchTree *tree);

/* After the loop, in its subplan, and before anything else is added to the paths. Restores the full
 * paths from the tree, in a superstep for each time that a path changes ranks. */
MUST_CHECK bool lower_search_tree_trace(Lowering *lowering, const SearchTree *tree);
