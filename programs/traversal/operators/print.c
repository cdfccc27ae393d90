#include "programs/traversal/operators/print.h"

#include "programs/traversal/executor.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/sort.h"

typedef struct Print {
    Results *results;
    size_t width;
    ValueType whole; /* If the rows are the members of one collection, its type. */
} Print;

typedef struct PrintedWave {
    const Batches *batches;
    size_t width;
} PrintedWave;

static bool make_piece(const void *closure, size_t index, Arena *scratch, ResultPiece *piece) {
    const PrintedWave *wave = closure;
    const Batch *batch = wave->batches->items[index];
    const Value *objects = batch->lanes[LANE_OBJECT];
    const Value **columns;
    uint64_t bulk = batch_bulk(batch);
    TRY(bulk_check(arena_context(scratch), bulk) &&
        ALLOCATE(scratch, columns, LARGER(wave->width, 1)));
    *piece = (ResultPiece){columns, bulk == batch->count ? NULL : batch->bulks, batch->count};
    columns[0] = objects;
    for (size_t column = 0; column < wave->width; column++) {
        Value *cells;
        TRY(columns[column] = ALLOCATE(scratch, cells, batch->count));
        for (size_t row = 0; row < batch->count; row++) {
            cells[row] = objects[row].items[column];
        }
    }
    return true;
}

static bool print_wave(OperatorState *run, const Batches *wave) {
    const Print *print = run->settings;
    Phase phase = meter_enter(run->context, PHASE_WRITE);
    TRY(results_write_source(print->results, (ResultSource){wave->count, make_piece,
                                                            &(PrintedWave){wave, print->width}}));
    meter_enter(run->context, phase);
    return true;
}

static bool open_print(OperatorState *run) {
    const Print *print = run->settings;
    return !print->whole || results_begin_members(print->results, print->whole);
}

static bool finish_print(OperatorState *run) {
    const Print *print = run->settings;
    return !print->whole || results_end_members(print->results);
}

bool lower_print(Lowering *lowering, Results *results, size_t width, bool with_properties) {
    static const OperatorKind PRINT = {"print", .take = print_wave, .finish = finish_print,
                                       .open = open_print};
    return lower_in_order(lowering) &&
           (with_properties ? lower_detach_with_properties : lower_detach)(lowering, LANE_OBJECT) &&
           lowering_add(lowering, (Operator){&PRINT, .reads = LANE(LANE_OBJECT)},
                        &(Print){results, width, lowering->printed_as}, sizeof(Print));
}
