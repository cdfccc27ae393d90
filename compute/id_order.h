/* The order of ids over all ranks, for programs whose results leave in that order, a wave at a
 * time. */
#pragma once

#include "compute/batch.h"
#include "compute/engine.h"

/* Collective. A key for each local vertex, which compares as its id does. */
MUST_CHECK const int64_t *id_order_keys(Engine *engine);

/* Some vertices, numbered from 0 over all ranks in the order of their ids. */
typedef struct IdOrder {
    Indexes vertices;    /* The owned ones, in that order. */
    uint64_t *positions; /* Their numbers. */
    uint64_t total;
} IdOrder;

/* Collective. Numbers the `chosen` owned vertices, or all if that is NULL. */
MUST_CHECK bool id_order_number(Engine *engine, const Indexes *chosen, IdOrder *order);

/* Collective. As id_order_number, with a bit for each owned vertex that is to be numbered. */
MUST_CHECK bool id_order_number_members(Engine *engine, const uint64_t *members, IdOrder *order);

/* Fills the lanes of a batch with a row for each of its `count` owned vertices. Each lane must have
 * an array of its own, and the batch's last lane must stay free. Any thread may call it. */
typedef bool VertexRowMaker(const void *closure, const VertexIndex *vertices, Batch *batch);

/* Rows, one for each numbered vertex, that are to leave in the order of ids. */
typedef struct VertexRows {
    IdOrder order;
    LaneSet lanes;
    VertexRowMaker *make;
    const void *closure;
} VertexRows;

/* Collective. The owners make the rows of a wave, and send them so that rank r gets, in order, up
 * to `stretch` rows from number `first` + r × `stretch` on. They lie in `arena`, without bulks. */
MUST_CHECK Batch *id_order_gather(Arena *arena, const VertexRows *rows, uint64_t first,
                                  size_t stretch);
