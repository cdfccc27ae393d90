/* Finding a few elements in the store by their uuids. */
#pragma once

#include "store/snapshot.h"

typedef struct StoredElement {
    Uuid uuid;
    const Label *label; /* NULL if there is no such element. */
    Value id;           /* Of an edge, only if it was given. */
    Uuid source;
    Uuid target;
} StoredElement;

/* Local. Fills in elements that have their uuids, which may repeat. Each part that may hold any of
 * them is read once. The ids lie in `arena`. */
MUST_CHECK bool lookup_elements(const Snapshot *snapshot, ElementKind kind, Arena *arena,
                                StoredElement *elements, size_t count);
