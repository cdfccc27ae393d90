/* The result that an algorithm hands to the statement that ran it. */
#pragma once

#include "compute/row_buffer.h"
#include "compute/row_wave.h"
#include "programs/settings.h"

/* What a program found: values for vertices, a table of its own, or a stream of rows. */
typedef struct Answer {
    Names names;              /* Of the columns. */
    VECTOR(Column *) columns; /* By owned vertex. */
    const uint64_t *members;  /* A bit for each owned vertex that has a result; NULL if all do. */
    RowBuffer *table;         /* With a lane for each name, and its rows on any ranks. */
    size_t leading;           /* The column by which a table is sorted first. */
    RowStream stream; /* Used if its `next` is set. `names` then has only the last column's. */

    const char *summary; /* Optional. What stderr and the job say of the result as a whole. */
    bool has_residual;
    double residual;  /* How much the last superstep changed. */
    bool unconverged; /* The program was to run until it converged, and ran out of supersteps. */
} Answer;

/* How rows name a vertex. */
typedef struct Naming {
    bool by_id;
    bool by_uuid;
} Naming;

/* Local. Follows `return_id_uuid`, but uses uuids if the projection has no ids. */
Naming answer_naming(const Projection *projection, const Settings *settings);

/* Local. Adds an empty column. */
MUST_CHECK Column *answer_column(Engine *engine, Answer *answer, const char *name);

/* Local. Adds a column of longs or doubles, and returns its array of zeros for the program to fill.
 */
MUST_CHECK void *answer_array(Engine *engine, Answer *answer, const char *name, ValueType type);

/* Local. Adds a column over an array that the program allocated in the engine's arena. The array
 * may have more items than there are owned vertices. */
MUST_CHECK bool answer_adopt(Engine *engine, Answer *answer, const char *name, ValueType type,
                             void *array);
