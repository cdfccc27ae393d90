/* The definitions of shoal_job and shoal_block, which are opaque in shoal/program.h. */
#pragma once

#include "base/compare.h"
#include "programs/algorithm.h"
#include "programs/plugin/message_router.h"

enum {
    MOST_PROPERTIES = 48,
    MOST_GLOBALS = 48,
};

/* The arrays by owned vertex that a callback can ask its block for. The properties follow these. */
enum {
    ARRAY_DEGREES,
    ARRAY_NUMBERS,
    ARRAY_INBOX,
    ARRAY_OUTBOX,
    FIRST_PROPERTY_ARRAY,
    MOST_ARRAYS = FIRST_PROPERTY_ARRAY + MOST_PROPERTIES,
};

struct shoal_job {
    Engine *engine;
    const shoal_program *program;
    const char *subject; /* For messages. */
    const SortedDictionary *keys;
    shoal_value *arguments;
    size_t argument_count;
    size_t property_count;
    size_t global_count;
    Names loaded;
    Message *arrays[MOST_ARRAYS];
    MessageRouter router;
    Indexes heavy_senders; /* Vertices with an edge so heavy that a message may overflow on it. */
    shoal_block *blocks;   /* By thread. */
    Answer *answer;
    Message *shares; /* Partial values of the globals: those of each block, or of each rank. */

    int64_t superstep;
    Message globals[MOST_GLOBALS];
    char *state;
};

/* What one thread has emitted, where a combiner makes it one word for each key. */
typedef struct Emitted {
    ValueSet keys;
    Words words;
} Emitted;

struct shoal_block {
    const shoal_job *job;
    int thread;
    Arena *arena;   /* The thread's. */
    Arena *scratch; /* Until the callback returns. */

    /* A range of owned vertices uses the job's arrays in place. For a list of vertices they are
     * copied, and copied back. */
    size_t first;
    size_t count;
    const VertexIndex *vertices;
    Message *copies; /* A batch's room for each array. */
    uint64_t copied; /* A bit for each array that has been copied. */

    Message globals[MOST_GLOBALS]; /* What the block has contributed. */
    uint64_t sent; /* Bits for the ways in which it has sent; see message_router.h. */

    const shoal_map_reduce *stage; /* Set during the map phase of a MapReduce. */
    Mail *shuffle;
    Emitted emitted;
    char padding[64];
};

/* Local. Sets the job's blocks. */
MUST_CHECK bool blocks_open(shoal_job *job);

/* Local. Calls back with the vertices of a visit: those listed, or the owned ones if `vertices` is
 * NULL. It then hands what they sent along edges to the router. */
MUST_CHECK bool block_run(shoal_block *block, const Indexes *vertices, Visit visit,
                          void (*callback)(const shoal_job *job, shoal_block *block));

/* Local. Takes a word that a block's map has emitted. A failure ends the block. */
bool map_reduce_emit(shoal_block *block, Value key, Message word);

/* Collective. Makes the job's answer a table. */
MUST_CHECK bool map_reduce_run(shoal_job *job, const shoal_map_reduce *stage);

#define job_fail(job, format, ...) \
    fail((job)->engine->context, ERROR_INVALID, "%s: " format, (job)->subject, __VA_ARGS__)
