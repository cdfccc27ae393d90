/* A composite index for search.c, on all the keys of a map, and perhaps also on the label and the
 * head of an edge. It is built once searches without it have tested as many elements in vain as the
 * rank has. Everything here is local, and for when no other thread runs. */
#pragma once

#include "programs/traversal/writes/search.h"

typedef struct CompositeIndex CompositeIndex;

/* Finds or adds the index for a map. `keys` has an item for each entry of the map, which is NULL
 * for a token. */
MUST_CHECK CompositeIndex *composite_index_find(Graph *graph, ElementKind kind,
                                                const Identity *identity, GraphKey *const *keys,
                                                size_t count, Arena *scratch);

void composite_index_note_misses(CompositeIndex *composite, uint64_t misses);

/* Appends the rows that may match, in any order and perhaps repeated, if the index is built and
 * they are fewer than `most`. */
MUST_CHECK bool composite_index_list(CompositeIndex *composite, const Identity *identity, Value map,
                                     uint64_t most, Arena *arena, Words *rows, bool *listed);
