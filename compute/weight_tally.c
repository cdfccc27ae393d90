#include "compute/weight_tally.h"

WeightTally *weight_tallies_open(Arena *arena) {
    size_t threads = (size_t)arena_context(arena)->threads;
    WeightTally *tallies = arena_zeroed(arena, threads, sizeof *tallies);
    for (size_t thread = 0; tallies && thread < threads; thread++) {
        tallies[thread].arena = arena_child(arena);
        tallies = tallies[thread].arena ? tallies : NULL;
    }
    return tallies;
}

bool weight_tally_grow(WeightTally *tally, size_t capacity) {
    arena_clear(tally->arena);
    TRY(ALLOCATE(tally->arena, tally->labels, capacity) &&
        ALLOCATE_ZEROED(tally->arena, tally->weights, capacity) &&
        ALLOCATE(tally->arena, tally->used, capacity + 1));
    memset(tally->labels, 0xFF, capacity * sizeof *tally->labels);
    tally->capacity = capacity;
    return true;
}
