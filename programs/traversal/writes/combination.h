/* A composite index for search.c, on all the keys of a map, and perhaps also on the label and the
 * head of an edge. It is built once searches without it have tested as many elements in vain as the
 * rank has. Everything here is local, and for when no other thread runs. */
#pragma once

#include "programs/traversal/writes/search.h"

typedef struct Combination Combination;

/* Finds or adds the index for a map. `keys` has an item for each entry of the map, which is NULL
 * for a token. */
MUST_CHECK Combination *combination_find(Graph *graph, ElementKind kind, const Identity *identity,
                                         GraphKey *const *keys, size_t count, Arena *scratch);

void combination_note_misses(Combination *combination, uint64_t misses);

/* Appends the rows that may match, in any order and perhaps repeated, if the index is built and
 * they are fewer than `most`. */
MUST_CHECK bool combination_list(Combination *combination, const Identity *identity, Value map,
                                 uint64_t most, Arena *arena, Words *rows, bool *listed);
