#pragma once

#include "programs/traversal/lowering.h"

typedef struct ElementScan {
    ElementKind kind;
    bool by_id;
    Values ids;           /* They may repeat, and need not be valid. */
    const Step *equality; /* If not NULL, only the elements that may pass this has() are wanted. */
} ElementScan;

/* Local. Replaces each traverser by every vertex or edge, or by those with the ids. Each rank gets
 * all traversers, and pairs them with the elements that it owns. */
MUST_CHECK bool lower_scan(Lowering *lowering, ElementScan scan);

/* Local. Among the tests that follow a step, the first that asks for one value under a key. */
const Step *scan_find_equality(const Traversal *traversal, size_t step);

/* Local. The ids that V() or E() names. */
MUST_CHECK bool scan_list_ids(Arena *arena, const Step *step, Values *ids);
