/* The table of a hash join, which EXPAND probes. If it would not fit, the rows of both sides are
 * partitioned by their key, and the table is built for one slice of them at a time. */
#include "compute/vector/record_sorter.h"
#include "programs/traversal/physical/operators.h"

/* The first words of a partitioned record of either side. A record of the probe side has NO_CODE as
 * its vertex. */
enum {
    KEY_PLACE,
    VERTEX_PLACE,
    HEAD_WORDS
};

typedef struct BuildSide {
    const RecordBlocks *blocks;
    size_t width;
    size_t key;
    size_t vertex; /* `key` and `vertex` are places in a record. */
} BuildSide;

static bool fill_table(const VectorState *state, Arena *arena, BuildSide side) {
    VectorLookup *lookup = state->op->lookup;
    size_t count = record_blocks_count(side.blocks);
    uint32_t *ordinals;
    TRY(count < UINT32_MAX || vector_give_up(state, "a hash table is too large"));
    lookup->rows = (HashTable){arena};
    lookup->column.count = count;
    TRY(ALLOCATE(arena, ordinals, count) && ALLOCATE_ZEROED(arena, lookup->starts, count + 2) &&
        code_column_open(arena, &lookup->column, UINT32_MAX));
    uint32_t *next = ordinals;
    VECTOR_EACH(block, side.blocks) {
        for (size_t i = 0; i < block->count; i++) {
            TRY(hash_table_intern(&lookup->rows, block->words[i * side.width + side.key], next));
            lookup->starts[*next++ + 2]++;
        }
    }
    for (size_t i = 2; i < (size_t)lookup->rows.count + 2; i++) {
        lookup->starts[i] += lookup->starts[i - 1];
    }

    next = ordinals;
    VECTOR_EACH(block, side.blocks) {
        for (size_t i = 0; i < block->count; i++) {
            code_column_set(&lookup->column, lookup->starts[*next++ + 1]++,
                            block->words[i * side.width + side.vertex]);
        }
    }
    arena_release(ordinals);
    return true;
}

bool hash_join_build(VectorState *state) {
    RecordTable table;
    Arena *scratch;
    TRY((scratch = arena_child(state->execution->arena)) &&
        physical_plan_run(state->execution, scratch, state->op->child, NULL, &table));
    size_t width = expressions_count(table.expressions);
    size_t vertex = expressions_place(table.expressions, state->op->sought);
    TRY(fill_table(state, state->execution->arena,
                   (BuildSide){&table.blocks, width, width - 1 - vertex, vertex}));
    arena_close(scratch);
    return true;
}

static size_t record_width(const VectorState *probing) {
    return HEAD_WORDS + expressions_count(probing->op->live);
}

static bool open_partitions(VectorState *state) {
    state->op->lookup->parent = state;
    return (state->data = record_sorter_open(state->arena, record_width(state), 1));
}

static bool add_rows(VectorState *state, Frame *frame, size_t worker) {
    const VectorState *probing = state->op->lookup->parent;
    size_t width = record_width(probing);
    Code *records;
    TRY(records = record_sorter_extend(probing->data, worker, frame->count));
    memset(records, 0, frame->count * width * sizeof *records);
    frame_store(frame, ONLY(state->op->key), records + KEY_PLACE, width);
    if (state == probing) {
        frame_store(frame, state->op->live, records + HEAD_WORDS, width);
    } else {
        frame_store(frame, ONLY(state->op->sought), records + VERTEX_PLACE, width);
    }
    return true;
}

static bool join_slice(void *closure, Arena *arena, RecordBlock slice, bool *enough) {
    VectorState *state = closure;
    size_t width = record_width(state);
    RecordBuffer built = {0};
    RecordBlock probing = {slice.words};
    RecordBlocks blocks = {0};
    *enough = false;
    for (size_t i = 0; i < slice.count; i++) {
        const Code *record = slice.words + i * width;
        bool builds = record[VERTEX_PLACE] != NO_CODE;
        Code *copy = builds ? record_buffer_extend(arena, &built, HEAD_WORDS, 1)
                            : (Code *)probing.words + probing.count++ * width;
        TRY(copy);
        record_copy(copy, record, builds ? HEAD_WORDS : width);
    }
    return record_blocks_add(arena, &blocks, &built, 1) &&
           fill_table(state, arena, (BuildSide){&blocks, HEAD_WORDS, KEY_PLACE, VERTEX_PLACE}) &&
           vector_emit(state, &(RecordTable){state->op->live, {&probing, 1}, HEAD_WORDS});
}

static bool join_slices(VectorState *state) {
    return physical_plan_run(state->execution, state->arena, state->op->child, NULL, NULL) &&
           record_sorter_drain(state->data, join_slice, state);
}

const VectorKind PARTITION_JOIN = {"partition", .absorb = add_rows, .open = open_partitions,
                                   .finish = join_slices};
const VectorKind END_BUILD_SIDE = {"end build side", .absorb = add_rows};
