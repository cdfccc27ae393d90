/* A seeded choice of vertices that depends on their ids alone. */
#pragma once

#include "compute/engine.h"

/* The chosen vertices are numbered from 0, rank after rank. */
typedef struct VertexSample {
    Indexes vertices; /* The owned ones. */
    uint64_t before;  /* The number of the first of them. */
    uint64_t total;
} VertexSample;

/* Collective. The `size` vertices whose ids, hashed with the seed, are least; or all of them. */
MUST_CHECK bool sample_draw(Engine *engine, uint64_t size, uint64_t seed, VertexSample *sample);
