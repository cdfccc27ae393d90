#include "compute/run_merge.h"

/* How far a run has been merged. */
typedef struct RunCursor {
    RowBuffer *run;
    size_t taken;
    Batch *batch;
    size_t row;
} RunCursor;

struct RunMerge {
    Arena *arena;
    Ordering ordering;
    LaneSet lanes;
    RunCursor **heap;
    size_t count;
};

static bool precedes(const RunMerge *merge, const RunCursor *a, const RunCursor *b) {
    int order = ordering_compare(&merge->ordering, a->batch, a->row, b->batch, b->row);
    return order ? order < 0 : a < b;
}

static void sift_down(RunMerge *merge, size_t place) {
    RunCursor **heap = merge->heap;
    RunCursor *cursor = heap[place];
    for (size_t child; (child = 2 * place + 1) < merge->count; place = child) {
        child += child + 1 < merge->count && precedes(merge, heap[child + 1], heap[child]);
        if (!precedes(merge, heap[child], cursor)) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = cursor;
}

static bool build_heap(RunMerge *merge, RowBuffer *const *runs) {
    RunCursor *cursors;
    TRY(ALLOCATE(merge->arena, cursors, merge->count) &&
        ALLOCATE(merge->arena, merge->heap, merge->count));
    for (size_t i = 0; i < merge->count; i++) {
        cursors[i] = (RunCursor){runs[i], 1, row_buffer_take(runs[i], 0, merge->arena)};
        TRY(cursors[i].batch);
        merge->heap[i] = &cursors[i];
    }
    for (size_t place = merge->count; place-- > 0;) {
        sift_down(merge, place);
    }
    return true;
}

RunMerge *run_merge_open(Arena *arena, Ordering ordering, LaneSet lanes, RowBuffer *const *runs,
                         size_t count) {
    RunMerge *merge;
    if (!ALLOCATE(arena, merge, 1)) {
        return NULL;
    }
    *merge = (RunMerge){arena, ordering, lanes, .count = count};
    return build_heap(merge, runs) ? merge : NULL;
}

/* Moves the first run on by a row. */
static bool advance(RunMerge *merge) {
    RunCursor *cursor = merge->heap[0];
    if (++cursor->row == cursor->batch->count) {
        batch_release(cursor->batch);
        cursor->row = 0;
        if (cursor->taken < cursor->run->packed_batches.count) {
            TRY(cursor->batch = row_buffer_take(cursor->run, cursor->taken++, merge->arena));
        } else {
            arena_close(cursor->run->arena);
            merge->heap[0] = merge->heap[--merge->count];
        }
    }
    if (merge->count > 1) {
        sift_down(merge, 0);
    }
    return true;
}

bool run_merge_next(RunMerge *merge, Arena *parent, size_t most, Batch **batch) {
    *batch = NULL;
    if (merge->count == 0) {
        return true;
    }
    Batch *merged;
    TRY((merged = batch_open(parent, NULL, most)) && batch_new_lanes(merged, merge->lanes));
    for (merged->count = 0; merged->count < most && merge->count; merged->count++) {
        batch_copy_row(merged, merged->count, merge->heap[0]->batch, merge->heap[0]->row);
        LANES_EACH(lane, merged->filled) {
            Value *value = &merged->lanes[lane][merged->count];
            TRY(value_is_integer(*value) || value_keep(merged->arena, value));
        }
        TRY(advance(merge));
    }
    *batch = merged;
    return true;
}
