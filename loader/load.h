/* Bulk load: records of vertices and edges, from any rank and thread and in any order, become rows
 * of a commit. It is the counterpart of TinkerPop's BulkLoaderVertexProgram.
 *
 * No rank holds the whole id map. A vertex travels to the shard of its id. An edge travels to the
 * shard of its target, where that id becomes a uuid, and then to the shard of its source, where it
 * is stored. What is stored depends on the records alone, not on ranks or threads.
 *
 * Records and ids that wait go to disk when memory runs short, so a rank needs room for no more
 * than one shard. */
#pragma once

#include "loader/directedness.h"
#include "loader/key_types.h"
#include "loader/load_report.h"
#include "store/commit.h"
#include "store/shuffle.h"

/* What happens to a record whose element exists. */
typedef enum LoadMode {
    LOAD_INSERT,    /* A vertex is rejected; an edge is added again. */
    LOAD_UPSERT,    /* The properties that it gives are set. */
    LOAD_OVERWRITE, /* As upsert, and its other properties are removed. */
    LOAD_DELETE,    /* It is deleted; see deletion.h. */
} LoadMode;

/* What happens to an edge that ends at no known vertex. */
typedef enum Dangling {
    DANGLING_USUAL, /* Create if no record is a vertex, and otherwise fail. */
    DANGLING_FAIL,
    DANGLING_SKIP,
    DANGLING_CREATE,
} Dangling;

/* For a source whose vertex records may repeat an id, to add labels and values to sets. */
typedef struct RepeatRule {
    Names single_keys; /* Whose value a repeat may not change. */
} RepeatRule;

typedef VECTOR(const RepeatRule *) RepeatRules; /* By source; NULL where a repeat is an error. */

/* Which of the stored edges with its label and ends a record without an id updates. */
typedef enum EdgeMatch {
    MATCH_ENDS,        /* The first record updates the first edge, and so on. */
    MATCH_KEYS,        /* As MATCH_ENDS, among edges that agree in `match_keys`. */
    MATCH_ALL,         /* As MATCH_KEYS, with every key of the label's records. */
    MATCH_UNAMBIGUOUS, /* An edge that it would not change; an error if only others remain. */
} EdgeMatch;

typedef struct LoadOptions {
    LoadMode mode;
    Dangling dangling;
    const char *repeat_advice; /* Ends the message about a repeated id, with what to do. */
    const char *dangling_advice;
    const char *spill_folder; /* NULL for the database's own. */
    const char *source_label; /* Of the vertices that are created as ends; NULL for the default. */
    const char *target_label;
    const KeyTypes *types;    /* May be NULL. */
    RepeatRules repeat_rules; /* See load_allow_repeats. */
    EdgeMatch edge_match;
    Names match_keys;            /* For MATCH_KEYS. */
    const Elements *record_keys; /* Those of each edge label. The load sets it for MATCH_ALL. */

    /* By source, the direction that the user gave it. NULL for the records of a statement, which
     * are not searched for reverse listings or shared ids. */
    const Directedness *given_directions;
} LoadOptions;

typedef struct Load Load;

/* Local, on all ranks. What becomes of each record is counted in the report. */
MUST_CHECK Load *load_begin(Commit *commit, LoadReport *report, LoadOptions options);

/* Local. Where a thread puts its records. */
struct Appender *load_appender(Load *load, int thread);

/* Local, on all ranks. Lets the vertex records of a source add to those of any such source. */
MUST_CHECK bool load_allow_repeats(Load *load, uint32_t source, Names single_keys);

/* Local, on all ranks. Says whether the files that are read next, and all before them, hold nothing
 * but directed edges. It only makes the load faster. */
void load_expect_only_edges(Load *load, bool expected);

/* Collective. Sends on the records taken in so far. To bound memory, call it after every few
 * megabytes of input. */
MUST_CHECK bool load_flush(Load *load);

/* Collective. Writes all records to the commit, which the caller then finishes. */
MUST_CHECK bool load_finish(Load *load);

/* The next two replace load_finish, for a caller that has another use for the records.
 * load_end_input is collective. load_take_records is local, for any thread of the shard's writer.
 * It gives the vertices whose ids belong to the shard, or the edges whose targets do; see
 * pooled_rows.h. */
MUST_CHECK bool load_end_input(Load *load);
MUST_CHECK bool load_take_records(Load *load, ElementKind kind, uint32_t shard, Arena *arena,
                                  ShardRows *records);
