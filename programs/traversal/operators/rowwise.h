/* Operators that deal with each row by itself, by way of a row function (see step.h). The lower_
 * functions act on the lowering's object. `reads` are the other lanes that the function looks at.
 * Everything here is local. */
#pragma once

#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

/* One traverser, as a row function sees it. Many threads run such functions at once. */
struct Row {
    Value object; /* Never absent. */
    const Batch *batch;
    size_t index;
    Arena *arena; /* For the result, and for scratch. It lasts as long as the batch. */
    const void *settings;
    const Step *step;
    const Graph *graph;
    const OperatorState *run;
    int thread;
};

static inline Value row_lane(const Row *row, Lane lane) {
    return batch_get(row->batch, lane, row->index);
}

static inline uint64_t row_bulk(const Row *row) {
    return row->batch->bulks[row->index];
}

/* Fails with an error of kind invalid that points at the step. */
#define row_fail(row, ...) step_fail((row)->run->context, (row)->step, __VA_ARGS__)

/* Fails, saying that the step needs `expected` ("a vertex") and got the object. */
MUST_CHECK bool row_refuse(const Row *row, const char *expected);

MUST_CHECK bool lower_map(Lowering *lowering, RowMap *map, const void *settings, LaneSet reads,
                          TypeSet types);
MUST_CHECK bool lower_filter(Lowering *lowering, RowTest *test, const void *settings,
                             LaneSet reads);

/* A filter that no row passes. Unlike limit(0), it lets the operators before it run. */
MUST_CHECK bool lower_drop_all(Lowering *lowering);

/* Whether the objects are all elements, with at most one value of the key, which no step writes.
 * lower_read and lower_value_filter may then be used, which read a whole batch's values in one
 * loop, at the owner. */
bool lowering_can_read(const Lowering *lowering, const GraphKey *key);
MUST_CHECK bool lower_read(Lowering *lowering, const GraphKey *key, TypeSet types);
MUST_CHECK bool lower_value_filter(Lowering *lowering, const GraphKey *key,
                                   const Predicate *predicate);

/* The results of a row keep their order if the stream has one; see lower_order_begin. */
MUST_CHECK bool lower_expand(Lowering *lowering, RowExpand *expand, const void *settings,
                             LaneSet reads, TypeSet types);

/* Sets the lane `to` from the lane `from`, which the function sees as the object. No row is
 * dropped, and where `from` is absent so is `to`. The operator is left out if nothing reads
 * `to`. */
MUST_CHECK bool lower_compute(Lowering *lowering, RowMap *map, const void *settings, LaneSet reads,
                              Lane from, Lane to, TypeSet types);

MUST_CHECK bool lower_copy(Lowering *lowering, Lane from, Lane to);

/* Keeps the rows in which a lane has a value, or with `present` false those in which it has
 * none. */
MUST_CHECK bool lower_require(Lowering *lowering, Lane lane, bool present);

/* Makes a temporary lane absent in the rows where `other` has a value. */
MUST_CHECK bool lower_unless(Lowering *lowering, Lane lane, Lane other);

/* Makes absent all lanes but the tag and those in `kept`. */
MUST_CHECK bool lower_forget(Lowering *lowering, LaneSet kept);

/* Turns a row of bulk n into n rows of bulk 1. */
MUST_CHECK bool lower_unbulk(Lowering *lowering);

/* Gives each row an order key that no other has, so that its results, which extend that key, stay
 * together. */
MUST_CHECK bool lower_order_begin(Lowering *lowering);

/* Adds a number to each row's order key: at its end or, with `leading`, at its start. */
MUST_CHECK bool lower_order_mark(Lowering *lowering, uint64_t number, bool leading);

/* For operators that expand: an output batch being filled with new objects. */
typedef struct ExpandOutput {
    Batch *batch;
    Value *objects;
    uint32_t *parents; /* The input row of each. */
    size_t count;
    size_t room;
} ExpandOutput;

/* `expected` is an upper bound on the number of results. The output has room for that many, or for
 * a full batch. */
MUST_CHECK bool expand_output_begin(const OperatorState *run, Batch *input, uint64_t expected,
                                    ExpandOutput *expanded);

/* Gives the new rows the bulks and other live lanes of their parents. */
MUST_CHECK bool expand_output_end(const OperatorState *run, ExpandOutput *expanded, Batch **output);
