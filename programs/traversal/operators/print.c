#include "programs/traversal/operators/print.h"

#include "programs/traversal/executor.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/sort.h"

typedef struct Print {
    Results *results;
    size_t width;
    ValueType whole; /* Of the one result, if the rows are its members. */
} Print;

static bool spread_cells(const Batch *all, size_t width, const Value **cells) {
    Value *spread;
    TRY(*cells = ALLOCATE(all->arena, spread, all->count * width));
    for (size_t row = 0; row < all->count; row++) {
        memcpy(spread + row * width, all->lanes[LANE_OBJECT][row].items, width * sizeof *spread);
    }
    return true;
}

static bool print_wave(OperatorState *run, const Batches *wave) {
    const Print *print = run->settings;
    Phase phase = meter_enter(run->context, PHASE_WRITE);
    Batch *all;
    TRY(all = batch_join(run->arena, wave, LANE(LANE_OBJECT)));
    uint64_t bulk = batch_bulk(all);
    ResultRows rows = {all->count ? all->lanes[LANE_OBJECT] : NULL,
                       bulk == all->count ? NULL : all->bulks, all->count};
    TRY(bulk_check(run->context, bulk) &&
        (!print->width || spread_cells(all, print->width, &rows.cells)));
    TRY(results_write(print->results, rows));
    batch_release(all);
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
