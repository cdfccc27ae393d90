/* The list of values that a vertex has under one key, with their ids and meta-properties, as
 * properties.c edits it. Everything here is local. */
#pragma once

#include "programs/traversal/writes/properties.h"

/* The properties of a vertex under the editor's key, in arrays of the overlay that are changed in
 * place. Each has room up to the next power of two. */
typedef struct MultiProperty {
    GraphEditor *editor;
    Value vertex;
    Value vertex_id;
    size_t count;
    Value *facets[FACET_METAS + 1]; /* NULL where all would be null. */
} MultiProperty;

typedef struct MultiIndex {
    size_t searches;
    size_t indexed; /* How many of its values are indexed. */
    bool has_gaps;
} MultiIndex;

/* The indexes of long lists. A list is known by the address of its array of values, in which
 * nothing moves until gaps are closed. */
typedef struct MultiIndexes {
    HashTable arrays;
    VECTOR(MultiIndex) each;
    Multimap places; /* By the array, and a value or an id. */
    Values gapped;   /* A removed property of each list that has gaps. */
} MultiIndexes;

/* Reads the vertex's values under the editor's key, and copies them into the overlay unless they
 * are there. */
MUST_CHECK bool multi_property_open(GraphEditor *editor, Value vertex, MultiProperty *multi);

/* Writes the list to the key's patch. */
MUST_CHECK bool multi_property_store(const MultiProperty *multi);

/* Null for an id or meta-properties that the value was not given. */
Value multi_property_get(const MultiProperty *multi, Facet facet, size_t index);

MUST_CHECK bool multi_property_set(MultiProperty *multi, Facet facet, size_t index, Value value);

/* Sets an id so that multi_property_find can find it. */
MUST_CHECK bool multi_property_set_id(MultiProperty *multi, size_t index, Value id);

/* Finds the position with that value and id, either of which may be absent. Gives the count if
 * there is none. */
MUST_CHECK bool multi_property_find(const MultiProperty *multi, Value value, Value id,
                                    size_t *index);

MUST_CHECK bool multi_property_append(MultiProperty *multi, Value value);

/* Removes the value at `index`, which is `property`, and stores the list. A long list keeps a gap
 * there, so that many removals take linear time, and is noted in MultiIndexes.gapped. */
MUST_CHECK bool multi_property_remove(MultiProperty *multi, size_t index, Value property);

/* Removes the gaps, which are absent values, and stores the list. */
MUST_CHECK bool multi_property_close_gaps(MultiProperty *multi);

/* Copies the items of a multi to where later writes can append to them, as an overlay needs. */
MUST_CHECK bool multi_property_make_room(Arena *arena, Value *multi);
