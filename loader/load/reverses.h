/* Finds the files that list each undirected edge in both directions, as SNAP's do, and keeps one
 * listing of the two.
 *
 * An edge adds a hash of its ends, label, id and properties to a sum if it leads to the greater id,
 * and subtracts it otherwise. So the sum is 0 when every edge has its reverse, and no edge has to
 * travel to find its reverse. There is a sum for each file, and one for each label in case the list
 * is cut into several files. A file that itself says that its edges are undirected is taken at its
 * word: two listings there are two edges. */
#pragma once

#include "loader/appender.h"

typedef struct Reverses Reverses;

/* Collective. `undirected` has the labels to look at, in the same order on all ranks. `*reverses`
 * is NULL if there is nothing to look for. */
MUST_CHECK bool reverses_open(Arena *arena, Appender *const *appenders,
                              const Dictionary *undirected, Reverses **reverses);

/* Local, from any thread. Adds edges to the sums. They have ids as ends, and lie at the shard of
 * their target. */
MUST_CHECK bool reverses_add(Reverses *reverses, const LabelledRows *edges);

/* Collective, once all edges have been added. Adds up the sums of all ranks. */
MUST_CHECK bool reverses_settle(Reverses *reverses);

/* Local, from any thread. Where a sum is 0, drops and counts the reverse listings: those that lead
 * to the lesser id, and every second self-loop if all loops are listed twice. */
MUST_CHECK bool reverses_drop(const Reverses *reverses, LoadReport *report, LabelledRows *edges);
