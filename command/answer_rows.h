/* The columns of an algorithm's answer as users see them, and the cells of each vertex's row.
 * Everything here is local. */
#pragma once

#include "compute/batch.h"
#include "programs/algorithm.h"

/* The cells of a row have the first lanes of its batch. */
enum {
    LANE_ID = MOST_LANES - 1, /* The vertex's id, whether or not that is a cell. */
    LANE_HANDLE = MOST_LANES - 2,
    MOST_CELLS = MOST_LANES - 2,
};

typedef struct AnswerRows {
    const Projection *projection;
    const Answer *answer;
    Naming naming;
    PropertyNames stored; /* The properties that `columns` adds. */
    Names names;          /* Of all the cells. */
    LaneSet lanes;        /* To fill. The caller may add LANE_ID and LANE_HANDLE. */
} AnswerRows;

/* Checks the parameter `columns` against the projection. */
MUST_CHECK bool answer_rows_check(const Projection *projection, const Settings *settings);

/* Names the columns, and loads the ids and properties that they show. */
MUST_CHECK bool answer_rows_open(Engine *engine, const Settings *settings, const Answer *answer,
                                 AnswerRows *rows);

/* From any thread. Fills the lanes of a batch with a row for each of its `count` vertices. The
 * closure is an AnswerRows. */
MUST_CHECK bool answer_rows_fill(const void *closure, const VertexIndex *vertices, Batch *batch);
