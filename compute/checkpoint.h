/* Checkpoints of a vertex program. The program declares the state that one turn of its loop hands
 * to the next, and passes the checkpoint at the top of each turn:
 *
 *     Checkpoint checkpoint = {engine};
 *     TRY(CHECKPOINT_KEEP(&checkpoint, ranks, owned) && CHECKPOINT_KEEP(&checkpoint, &turn, 1));
 *     for (turn = 0; turn < most; turn++) {
 *         TRY(checkpoint_pass(&checkpoint));
 *         ...
 *
 * Under --resume the first pass overwrites that state with what was saved; later ones save it when
 * that is due. The state holds no pointers, and what comes before the loop runs again. The number
 * of threads may differ on resuming. Declarations are local. */
#pragma once

#include "compute/engine.h"

typedef struct Checkpoint {
    Engine *engine;

    VECTOR(struct StateItem) items;

    /* Both optional. The first brings the state up to date before it is saved; the second derives
     * from restored state what was not saved. */
    void (*before_save)(void *data);
    void (*after_restore)(void *data);
    void *hook_data;

    bool has_begun;
    uint32_t loop;
    uint64_t graph;
    uint64_t layout;
    double due;
} Checkpoint;

/* `count` items at `pointer`, which stay there while the loop runs. */
#define CHECKPOINT_KEEP(checkpoint, pointer, count) \
    checkpoint_keep(checkpoint, pointer, (count) * sizeof *(pointer))
MUST_CHECK bool checkpoint_keep(Checkpoint *checkpoint, void *data, size_t size);

/* A VECTOR that grows in the engine's arena. */
#define CHECKPOINT_KEEP_VECTOR(checkpoint, vector) \
    checkpoint_keep_vectors(checkpoint, vector, sizeof *(vector)->items, 0)

/* One vector if `stride` is 0, and otherwise one for each thread, `stride` bytes apart. All their
 * items are restored to the first. */
MUST_CHECK bool checkpoint_keep_vectors(Checkpoint *checkpoint, void *first, size_t item_size,
                                        size_t stride);

/* Lists from engine_open_lists. */
MUST_CHECK static inline bool checkpoint_keep_lists(Checkpoint *checkpoint, PaddedIndexes *lists) {
    return checkpoint_keep_vectors(checkpoint, lists, sizeof *lists->list.items, sizeof *lists);
}

/* Collective. It costs nothing unless the user asked for checkpoints, and then a reduction. */
MUST_CHECK bool checkpoint_pass(Checkpoint *checkpoint);

/* Local. Checks the header at `path`, and every block that it lists. */
MUST_CHECK bool checkpoint_verify(Arena *arena, const char *path);
