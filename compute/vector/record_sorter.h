/* Records that are read back in slices, each sorted and small enough for memory. Records with the
 * same key, which is their first few words, lie together in one slice. The slices depend only on
 * the records and the memory limit, and not on the order in which they came or on what has spilled.
 *
 * Too many records for a slice are partitioned by the hash of their keys, as often as it takes. */
#pragma once

#include "compute/vector/record_spill.h"

typedef struct RecordSorter RecordSorter;

/* Local. */
MUST_CHECK RecordSorter *record_sorter_open(Arena *arena, size_t width, size_t key_width);

/* Local, from any thread. Room for more records, for the caller to fill before it calls again. */
MUST_CHECK Code *record_sorter_extend(RecordSorter *sorter, size_t worker, size_t count);

/* Local, in place of that. Its records are those of `spilled` and `blocks`, which are not copied.
 */
void record_sorter_adopt(RecordSorter *sorter, RecordSpill *spilled, RecordBlocks blocks);

/* Collective. Ends the input, and calls `visit` with each slice until that sets `*enough`, alike on
 * all ranks. A rank that has no more gets empty slices. Each lies in `arena`, which ends with the
 * call, and may be changed. */
typedef bool SliceVisitor(void *closure, Arena *arena, RecordBlock slice, bool *enough);
MUST_CHECK bool record_sorter_drain(RecordSorter *sorter, SliceVisitor *visit, void *closure);
