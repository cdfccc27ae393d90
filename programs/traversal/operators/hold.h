/* Rows that wait in a row buffer until their input has ended. */
#pragma once

#include "compute/row_buffer.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

/* Local. A full barrier: rows wait, packed, until all have come. */
MUST_CHECK bool lower_hold(Lowering *lowering);

/* Local. A source of a row buffer's rows, which are freed as they are taken unless the buffer
 * `lasts`. A buffer that may spill cannot last. */
MUST_CHECK bool batch_source_of_row_buffer(RowBuffer *row_buffer, BatchSource *batch_source);
