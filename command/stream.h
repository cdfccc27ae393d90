/* Writes the rows of an answer that is a stream, by the parameters that all algorithms take. */
#pragma once

#include "loader/results.h"
#include "loader/write_back_edges.h"
#include "programs/algorithm.h"

/* Collective. Runs the stream to its end or to the limit. The rows go to `results`, and pairs are
 * added to `kept`. Either may be NULL. */
MUST_CHECK bool stream_write(Engine *engine, const Settings *settings, const Answer *answer,
                             Results *results, RowBuffer *kept);

/* Collective. Hands over the pairs that were kept, and frees them. */
MUST_CHECK bool stream_store(Engine *engine, RowBuffer *kept, EdgeWriteBack *writing);
