/* An external sort of records by their key, which is their first few words. They are read back in
 * slices, each sorted and small enough for memory. All records with one key lie in one slice. The
 * slices depend only on the records and the memory limit, and not on the order in which they came
 * or on what has spilled.
 *
 * Records that are too many for a slice are partitioned by the hash of their keys, recursively. */
#pragma once

#include "compute/vector/record_spill.h"

typedef struct RecordSorter RecordSorter;

/* Local. */
MUST_CHECK RecordSorter *record_sorter_open(Arena *arena, size_t width, size_t key_width);

/* Local, from any thread. Room for more records, for the caller to fill before it calls again. */
MUST_CHECK Code *record_sorter_extend(RecordSorter *sorter, size_t worker, size_t count);

/* Local, in place of record_sorter_extend. Takes `spilled` and `blocks` as the input, without
 * copying them. */
void record_sorter_adopt(RecordSorter *sorter, RecordSpill *spilled, RecordBlocks blocks);

/* Collective. Ends the input, and calls `visit` with each slice until it sets `*enough`, which it
 * must do on all ranks or none. A rank that has run out gets empty slices. The visitor may change a
 * slice, which lies in `arena` and is freed after the call. */
typedef bool SliceVisitor(void *closure, Arena *arena, RecordBlock slice, bool *enough);
MUST_CHECK bool record_sorter_drain(RecordSorter *sorter, SliceVisitor *visit, void *closure);
