/* Operators on vectors, and how rows are pushed through them. All ranks go through a plan in step.
 *
 * The operators up to the next one that absorbs rows form a pipeline. Each thread takes a piece of
 * a table and pushes it through the pipeline, the deepest expansion first. An absorbing operator
 * either waits for all its input, or is drained whenever it holds a wave of rows. The later
 * operators then run before the next wave is made, so memory stays bounded. */
#pragma once

#include "compute/vector/record_spill.h"
#include "programs/traversal/logical/query_block.h"
#include "programs/traversal/runtime/frame.h"

typedef struct VectorOperator VectorOperator;
typedef struct VectorState VectorState;

/* A kind of operator has exactly one of transform, expand and absorb. The other functions are
 * optional. */
typedef struct VectorKind {
    const char *name;

    /* Local, from any thread. */
    bool (*transform)(VectorState *state, Frame *frame, size_t worker);
    bool (*expand)(VectorState *state, Frame *frame, size_t worker); /* Sets the frame's ranges. */
    /* Optional, in place of frame_expand. */
    void (*produce)(VectorState *state, Frame *child, size_t worker);
    bool (*absorb)(VectorState *state, Frame *frame, size_t worker);

    /* Collective. */
    bool (*open)(VectorState *state);
    bool (*drain)(VectorState *state);
    bool (*finish)(VectorState *state); /* Called when the operator's input has ended. */
} VectorKind;

typedef struct PhysicalPlan {
    VECTOR(VectorOperator *) operators;
} PhysicalPlan;

/* Data that one operator fills at run time and others read, such as the column that a child plan
 * computes. */
typedef struct VectorLookup {
    CodeColumn column;
    HashTable rows;   /* Numbers the keys of a hash join, or the vertices of borrowed rows. */
    uint32_t *starts; /* In a hash join: by key number, where its vertices begin in `column`. */
    /* The loop, union or join that the last operators of its children report to. */
    VectorState *parent;
    /* Borrowed rows, by their numbers in `rows`: a count, and then the neighbours. */
    const uint32_t **lists;
    CodeRange *bounds; /* By thread: the range of the first key that a top-k may still keep. */
    /* The records that GROUP_LISTS has sorted. The last word of each is a vertex. */
    const Code *members;
    size_t member_width; /* The words in one of those records. */
} VectorLookup;

struct VectorOperator {
    const VectorKind *kind;
    ExpressionId result; /* The expression that it computes or binds. */
    ExpressionId key;    /* The expression that it reads, or sends rows by. */
    ExpressionId sought; /* In a probe: the vertex to be found in the key's row. */
    bool at_owner;       /* The rows must be on the rank that owns the key. */
    bool weighted;       /* Its input rows have bulks. */

    const CodeColumn *column;
    VectorLookup *lookup;
    const Relation *relation;
    const Relation *other_relation;
    CodeSet domain;
    CodeRange bounds; /* A scan may skip elements whose code in `column` lies outside. */
    ExpressionSet excluded;
    bool is_indexed; /* Some rank scans `slots`, which an index has found. */
    const uint32_t *slots;
    size_t slot_count;
    const QueryBlock *block;
    Aggregation aggregation;
    ExpressionSet samples;   /* As in ResultMerge. */
    const CodeRange *ranges; /* By expression: the range of its codes. */
    VECTOR(PhysicalPlan *) branches;
    PhysicalPlan *child;
    ExpressionSet child_results;

    ExpressionSet reads;
    ExpressionSet writes;
    ExpressionSet live_before;
    /* The expressions that later operators read. `live_before` adds those that this one needs. */
    ExpressionSet live;
    bool dropped;
    double estimate;            /* How many rows it is expected to give. */
    atomic_uint_fast64_t *rows; /* Optional. Counts the rows that it gives, for profile(). */
};

/* One run of a whole query. */
typedef struct Execution {
    Arena *arena;
    Context *context;
    const LogicalPlan *plan;
    const Numbering *numbering;
    const RecordTable *result; /* The output of the outermost plan. */
    RecordSpill *spilled;      /* The rows of that output that do not fit in memory. */
    bool is_scanning;
    /* By a subquery's row-number variable: the greatest number in its current wave. */
    Code last_row_numbers[MOST_EXPRESSIONS];
} Execution;

/* An operator during one run of its plan. */
struct VectorState {
    const VectorOperator *op;
    Execution *execution;
    Context *context;
    Arena *arena;
    void *data;
    RecordTable *output; /* Where the plan's output goes. */
};

/* Local. Sets the operator's `data` to `size` zeroed bytes for each thread. */
MUST_CHECK static inline bool vector_allocate_by_thread(VectorState *state, size_t size) {
    return (state->data = arena_zeroed(state->arena, (size_t)state->context->threads, size));
}

/* Collective. `input` is NULL for a plan that begins with a scan. The output, and all working
 * memory of the run, lie in `arena`. */
MUST_CHECK bool physical_plan_run(Execution *execution, Arena *arena, const PhysicalPlan *plan,
                                  const RecordTable *input, RecordTable *output);

/* Collective. Runs the pipeline that begins at this operator on the rows of a table. */
MUST_CHECK bool vector_push(VectorState *state, const RecordTable *table);

/* Collective. Passes rows to the next operator. */
MUST_CHECK bool vector_emit(VectorState *state, const RecordTable *table);

/* Local. Abandons a plan that cannot give the exact result, or the exact error, so that the steps
 * run instead. See traversal/vector_query.h. */
#define vector_give_up(state, why) fail((state)->context, ERROR_UNSUPPORTED, why)
