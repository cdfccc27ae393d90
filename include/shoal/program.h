/* Vertex programs and MapReduce, for plugins.
 *
 * A job is a run of a program. Every rank calls `setup`, and then in each superstep `execute` on
 * blocks of its vertices, from many threads, and `terminate`. What a vertex sends arrives in the
 * next superstep. Each list in a descriptor is NULL, or ends with an entry whose name is NULL. */
#ifndef SHOAL_PROGRAM_H
#define SHOAL_PROGRAM_H

#include "shoal/value.h"

typedef struct shoal_job shoal_job;
typedef struct shoal_block shoal_block;

/* A message, or the value of a property or a global. */
typedef union shoal_word {
    int64_t integer;
    double real;
} shoal_word;

typedef enum shoal_operation {
    SHOAL_UNCOMBINED,
    SHOAL_SUM, /* Of `integer`. It wraps. */
    SHOAL_MIN,
    SHOAL_MAX,
    SHOAL_OR,
    SHOAL_REAL_SUM, /* Of `real`. */
    SHOAL_REAL_MIN,
    SHOAL_REAL_MAX,
    SHOAL_OWN,
} shoal_operation;

/* The identity of a built-in operation is 0, or the end of its type's range. A message that equals
 * the identity is the same as none. */
typedef struct shoal_combiner {
    shoal_operation operation;
    shoal_word (*combine)(shoal_word a, shoal_word b); /* For SHOAL_OWN: in any order. */
    shoal_word identity;                               /* For SHOAL_OWN. */
} shoal_combiner;

typedef struct shoal_parameter {
    const char *name;
    shoal_type type;      /* For SHOAL_VERTEX, the user gives an id. */
    const char *fallback; /* The default, as text. Without one it is required. */
    const char *help;
    /* The bounds of a number. `most` may be INFINITY; if both are 0, there are none. */
    double least;
    double most;
} shoal_parameter;

/* A word that each vertex has. */
typedef struct shoal_property {
    const char *name;
    shoal_type type; /* SHOAL_INTEGER, SHOAL_REAL or SHOAL_VERTEX, which is shown as an id. */
    shoal_word initial;
    bool transient; /* It is not a result. */
    bool optional;  /* A vertex that ends with the initial value has none. */
} shoal_property;

/* A word that all vertices reduce in each superstep. */
typedef struct shoal_global {
    const char *name;
    shoal_combiner combiner;
} shoal_global;

/* A table made of the vertices as the last superstep left them. */
typedef struct shoal_map_reduce {
    const char *name;
    const char *key_column;
    const char *value_column;
    shoal_type type; /* The type of the emitted words, as for a property. */
    void (*map)(const shoal_job *job, shoal_block *block);
    shoal_combiner combiner;

    /* Called once for each key, from many threads, with its words in ascending order. SHOAL_NONE
     * drops the key. Without it, each word is a row. */
    shoal_value (*reduce)(const shoal_job *job, shoal_value key, const shoal_word *words,
                          size_t count);
    bool sorts_by_value; /* Rather than by key. */
} shoal_map_reduce;

typedef enum shoal_direction {
    SHOAL_OUT,
    SHOAL_IN,
    SHOAL_BOTH,
} shoal_direction;

typedef struct shoal_program {
    const char *name;
    const char *summary;
    const shoal_parameter *parameters;
    const shoal_property *properties;
    const shoal_global *globals;
    const shoal_map_reduce *map_reduces;

    /* The direction in which messages follow edges. Undirected edges lead both ways. */
    shoal_direction direction;
    shoal_combiner combiner;
    bool weighted; /* It takes weights of edges, which scale a real sum or add to a real min. */
    bool sparse;   /* After superstep 0, only the vertices that get a message are executed. */
    size_t state_size;

    void (*setup)(shoal_job *job); /* Optional. */
    void (*execute)(const shoal_job *job, shoal_block *block);

    /* Optional. Returning true ends the job. Without this function, or if `sparse`, the job ends
     * when nothing is sent. */
    bool (*terminate)(shoal_job *job);
} shoal_program;

/* A plugin is a shared object that lists its programs, once: SHOAL_PLUGIN(&first, &second); */
#define SHOAL_PLUGIN(...)                               \
    const int shoal_plugin_version = SHOAL_API_VERSION; \
    const shoal_program *const shoal_plugin_programs[] = {__VA_ARGS__, NULL}

SHOAL_API const int shoal_plugin_version;
SHOAL_API const shoal_program *const shoal_plugin_programs[];

/* Functions of the job. An `index` is a place in the descriptor's list. */

SHOAL_API int64_t shoal_superstep(const shoal_job *job); /* From 0. */
SHOAL_API int64_t shoal_vertex_count(const shoal_job *job);
SHOAL_API int64_t shoal_edge_count(const shoal_job *job);
SHOAL_API shoal_value shoal_argument(const shoal_job *job, int index);

/* What the last whole superstep reduced a global to; before that, the identity. */
SHOAL_API shoal_word shoal_reduced(const shoal_job *job, int index);

/* This rank's `state_size` bytes, at first zeros. Only setup and terminate may change them.
 * Checkpoints save them, so they hold no pointers. */
SHOAL_API void *shoal_state(const shoal_job *job);

/* In setup, alike on all ranks. Brings a property of the vertices into memory, for shoal_stored. */
SHOAL_API void shoal_load(shoal_job *job, const char *key);

/* In terminate. Has the run report how far it is from converging, and warn unless it has. */
SHOAL_API void shoal_report(shoal_job *job, double residual, bool converged);

/* Ends the statement with an error, on all ranks, once the callback has returned. */
SHOAL_API void shoal_fail(const shoal_job *job, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Functions of a block of vertices. Its arrays have an item for each vertex, and are valid until
 * the callback returns. A `vertex` is an index into them. */

SHOAL_API size_t shoal_count(const shoal_block *block);
SHOAL_API shoal_word *shoal_words(shoal_block *block, int index); /* Of a property. */

/* The edges that a message would follow: their number, or the sum of their weights. */
SHOAL_API const double *shoal_degrees(shoal_block *block);

/* Numbers that stand for the vertices in this job, in the order of their ids. They are not dense,
 * and never INT64_MAX, which in a result is shown as null. */
SHOAL_API const int64_t *shoal_numbers(shoal_block *block);

/* Text that these two return is valid until the callback returns. */
SHOAL_API shoal_value shoal_id(shoal_block *block, size_t vertex);
SHOAL_API shoal_value shoal_stored(shoal_block *block, size_t vertex, const char *key);

/* The functions below are for execute, except shoal_emit. */

/* What has arrived at a vertex: at most one word if there is a combiner. */
SHOAL_API const shoal_word *shoal_messages(shoal_block *block, size_t vertex, size_t *count);

/* Sends a message along each of a vertex's edges. */
SHOAL_API void shoal_send(shoal_block *block, size_t vertex, shoal_word message);

/* With a combiner, faster forms of shoal_messages and shoal_send: an array with a word for each
 * vertex. The identity stands for no message. */
SHOAL_API const shoal_word *shoal_inbox(shoal_block *block);
SHOAL_API shoal_word *shoal_outbox(shoal_block *block);

/* Sends a message to any vertex, by its id or its number. It is an error if there is none. */
SHOAL_API void shoal_send_to(shoal_block *block, shoal_value vertex, shoal_word message);

/* Folds a word into a global. */
SHOAL_API void shoal_contribute(shoal_block *block, int index, shoal_word word);

/* For map. The key is copied. */
SHOAL_API void shoal_emit(shoal_block *block, shoal_value key, shoal_word word);

#endif
