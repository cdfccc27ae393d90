/* The order of ids over all ranks, for programs whose results leave in that order, a wave at a
 * time. */
#pragma once

#include "compute/engine.h"

/* Collective. A key for each local vertex, which compares as its id does. */
MUST_CHECK const int64_t *id_order_keys(Engine *engine);

/* Some vertices, numbered from 0 over all ranks in the order of their ids. */
typedef struct IdOrder {
    Indexes vertices;    /* The owned ones, in that order. */
    uint64_t *positions; /* Their numbers. */
    uint64_t total;
} IdOrder;

/* Collective. Numbers the `chosen` owned vertices, or all if that is NULL. `keys` are those of
 * id_order_keys. */
MUST_CHECK bool id_order_number(Engine *engine, const int64_t *keys, const Indexes *chosen,
                                IdOrder *order);
