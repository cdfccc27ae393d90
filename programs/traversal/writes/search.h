/* Finds this rank's elements, as they are after the writes so far. The indexes for that are built
 * in the overlay when they are first needed. Everything here is local, and for when no other thread
 * runs. Results are appended to `found`, which grows in `arena`. */
#pragma once

#include "programs/traversal/graph.h"

MUST_CHECK bool search_by_id(Graph *graph, ElementKind kind, Value id, Arena *arena, Values *found);

/* What a map says of an element under T.id, T.label, Direction.OUT and Direction.IN. */
typedef struct Identity {
    Value id;
    Value label;
    Value ends[SIDES];
} Identity;

/* The elements with that identity, whose ends are vertices where given, and which have a value
 * equal to the map's under each of its keys that is a string. */
MUST_CHECK bool search_by_map(Graph *graph, ElementKind kind, const Identity *identity, Value map,
                              Arena *arena, Values *found);

/* A hash that agrees for values that are equal, as numbers of different types may be. */
uint64_t search_hash(Value value);

/* Keep the indexes up to date: with a value that is written under an indexed key, and with an added
 * edge. */
MUST_CHECK bool search_note(KeyPatch *patch, uint64_t row, Value value);
MUST_CHECK bool search_note_edge(Graph *graph, Value edge);
