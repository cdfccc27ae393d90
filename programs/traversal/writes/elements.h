/* Adds and drops vertices and edges. Errors point at the editor's step. */
#pragma once

#include "programs/traversal/writes/properties.h"
#include "programs/traversal/writes/search.h"

/* Local. Reads the id, label and ends from a map. Fails on any other key that is no valid name, and
 * on an invalid id or label. The ends are not checked. */
MUST_CHECK bool identity_read(Context *context, const Step *step, ElementKind kind, Value map,
                              Identity *identity);

/* Collective. Replaces each map among the `objects` by a new element with what the map gives. A
 * key may repeat, for several values. The ends of an edge are vertices, and its source is of this
 * rank. Generated ids ascend in the order of the ranks and objects. */
MUST_CHECK bool elements_add(GraphEditor *editor, ElementKind kind, Value *objects, size_t count);

/* Collective. The objects are elements and properties of this rank. */
MUST_CHECK bool elements_drop(GraphEditor *editor, const Value *objects, size_t count);
