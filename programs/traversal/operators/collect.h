/* Collections that barriers make. Until a step needs one whole, it is a stream of its items, spread
 * over the ranks. Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* The rows are the items of a list, set, bag or map (as entries, one for each key), and come from
 * a barrier or are to wait at one. Makes of them one traverser for each parent. If the steps that
 * follow can work on the items where they lie, it lowers those steps too. If all that follows is
 * the printing, the rows stay items, and `lowering->printed_as` says of what. */
MUST_CHECK bool lower_collect(Lowering *lowering, ValueType type);

/* Like lower_collect, but it always gathers the items on the parent's rank. */
MUST_CHECK bool lower_gather(Lowering *lowering, ValueType type);

/* For select(name). If the name stands for a collection that is spread, and the next step is a
 * count(local) or an unfold() that can work on its parts, lowers both steps and sets `*taken`. */
MUST_CHECK bool lower_spread_variable(Lowering *lowering, Text name, bool *taken);

/* For a stream of entries: a temporary lane gets their keys, with the ids of their elements. */
MUST_CHECK bool lower_entry_keys(Lowering *lowering, Lane *keys);
