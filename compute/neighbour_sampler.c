#include "compute/neighbour_sampler.h"

static bool accumulate(void *job, Visit visit) {
    const NeighbourSets *sets = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        neighbour_sets_rescale(sets, (VertexIndex)vertex);
        for (EdgeIndex edge = sets->starts[vertex] + 1; edge < sets->starts[vertex + 1]; edge++) {
            sets->weights[edge] += sets->weights[edge - 1];
        }
    }
    return true;
}

/* A rank whose weights are all 1 does without them. Its draws are the same, since sums of ones are
 * exact, and so is rescaling. */
bool neighbour_sampler_open(Engine *engine, const EdgeSelection *selection, const int64_t *keys,
                            NeighbourSampler *sampler) {
    NeighbourSets *sets = &sampler->sets;
    sampler->keys = keys;
    TRY(neighbour_sets_build_weighted(engine, selection, keys, sets));
    for (EdgeIndex edge = 0; edge < sets->starts[engine->projection->owned]; edge++) {
        if (sets->weights[edge] != 1) {
            return engine_visit_rows(engine, engine->projection->owned, accumulate, sets, NULL, 0);
        }
    }
    arena_release(sets->weights);
    sets->weights = NULL;
    return true;
}
