/* Building blocks for the steps that write. The lower_ functions are local. */
#pragma once

#include "programs/traversal/lowering.h"
#include "programs/traversal/writes/properties.h"

/* Gives a temporary lane with an operand's value, for the rows that have one in `from`: a constant,
 * or the first result of a child from there. An empty operand is the value in `from`. */
MUST_CHECK bool lower_operand(Lowering *lowering, const Operand *operand, Lane from, Lane *to);

/* An operand, as a constant or as the lane that has its value for each row. */
typedef struct WriteArgument {
    Value value; /* Absent for a lane. */
    Lane lane;
} WriteArgument;

typedef struct WriteArguments {
    VECTOR(WriteArgument) each;
    LaneSet lanes;
} WriteArguments;

MUST_CHECK bool write_arguments_add(Lowering *lowering, WriteArguments *arguments,
                                    WriteArgument argument);

/* Adds an operand. A child runs from the object, and must have a result. */
MUST_CHECK bool write_arguments_lower(Lowering *lowering, WriteArguments *arguments,
                                      const Operand *operand);

/* Local. Fills `values` with those of a row. */
MUST_CHECK bool write_arguments_get(const GraphEditor *editor, const WriteArguments *arguments,
                                    const Batch *batch, size_t row, Value *values);

/* Collective. Writes for the rows of a wave, and changes them into those that go on. They may
 * point into the editor's scratch. */
typedef bool WaveWriter(GraphEditor *editor, const void *settings, Batch **rows);

typedef struct Write {
    WaveWriter *writer;
    const void *settings;
    /* Rows go to the owner of this lane, and are ordered within each rank. With -1 they are ordered
     * across all ranks. */
    Lane at;
    LaneSet reads;
    LaneSet writes;
} Write;

/* A full barrier: no row is written before all have come, and none goes on before all are
 * written. */
MUST_CHECK bool lower_write(Lowering *lowering, Write write);
