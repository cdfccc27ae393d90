/* Finding elements by maps, and creating those that are missing: the work of mergeV() and
 * mergeE(). */
#pragma once

#include "programs/traversal/writes/elements.h"

typedef struct Upsert {
    ElementKind kind;
    Lane sought;  /* Maps, in which the ends of an edge are vertices. */
    Lane extra;   /* Maps of what else a new element gets, with ends that are vertices too. */
    Lane matched; /* Output: the element that matched; absent if the row created it. */
    bool routed;  /* All maps have the same keys, and each row is at the owner of its source. */
} Upsert;

/* Local. Fails if `extra` has another value than `sought` under some key. */
MUST_CHECK bool upsert_check(Context *context, const Step *step, Value sought, Value extra);

/* Collective; a WaveWriter, whose settings are an Upsert. Gives a row for each match of each row,
 * at the element's owner. Each row sees what those before it have created. */
MUST_CHECK bool upsert_rows(GraphEditor *editor, const void *settings, Batch **rows);
