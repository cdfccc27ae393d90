/* Operators on vectors, and how rows are pushed through them. All ranks go through a plan in step.
 *
 * The operators up to the next that absorbs form a pipeline. Each thread takes a piece of a table,
 * and carries it through the pipeline, the deepest expansion first. An operator that absorbs either
 * waits for all its input, or is drained whenever it has a wave of rows; what lies further on then
 * runs before the next wave is made, so memory stays bounded. */
#pragma once

#include "compute/vector/record_spill.h"
#include "programs/traversal/logical/query_block.h"
#include "programs/traversal/runtime/frame.h"

typedef struct VectorOperator VectorOperator;
typedef struct VectorState VectorState;

/* It has one of transform, expand and absorb. The other functions are optional. */
typedef struct VectorKind {
    const char *name;

    /* Local, from any thread. */
    bool (*transform)(VectorState *state, Frame *frame, size_t worker);
    bool (*expand)(VectorState *state, Frame *frame, size_t worker); /* Sets the frame's ranges. */
    void (*produce)(VectorState *state, Frame *child,
                    size_t worker); /* Optional, in place of frame_expand. */
    bool (*absorb)(VectorState *state, Frame *frame, size_t worker);

    /* Collective. */
    bool (*open)(VectorState *state);
    bool (*drain)(VectorState *state);
    bool (*finish)(VectorState *state); /* Its input has ended. */
} VectorKind;

typedef struct PhysicalPlan {
    VECTOR(VectorOperator *) operators;
} PhysicalPlan;

/* An array that a child plan fills, or the like. Several operators may share it. */
typedef struct Lookup {
    CodeColumn column;
    HashTable rows;   /* Of a hash join: numbers the keys, */
    uint32_t *starts; /* whose rows of the column begin here. */
    VectorState
        *parent; /* Of a loop, a union or a join, for the operators that end its children. */
    const uint32_t **lists; /* Of borrowed rows, by the numbers of their vertices: a count, and then
                                   the neighbours. */
    CodeRange *bounds;      /* By thread: the first keys that a ranking may still keep. */
    const Code *members; /* Of groups of lists: the vertex of each is the last word of a record */
    size_t member_width; /* of this width. */
} Lookup;

struct VectorOperator {
    const VectorKind *kind;
    ExpressionId result; /* What it computes or binds. */
    ExpressionId key;    /* What it reads, or sends rows by. */
    ExpressionId sought; /* In a probe: the vertex to be found in the key's row. */
    bool at_owner;       /* The rows must be on the rank that owns the key. */
    bool weighted;       /* The rows that it gets have bulks. */

    const CodeColumn *column;
    Lookup *lookup;
    const Relation *relation;
    const Relation *other_relation;
    CodeSet domain;
    CodeRange bounds; /* Of the codes in `column` that are worth a row. */
    ExpressionSet excluded;
    bool is_indexed; /* Some rank has `slots`. */
    const uint32_t *slots;
    size_t slot_count;
    const QueryBlock *block;
    Aggregation aggregation;
    ExpressionSet samples;   /* As in ResultMerge. */
    const CodeRange *ranges; /* By expression. */
    VECTOR(PhysicalPlan *) branches;
    PhysicalPlan *child;
    ExpressionSet child_results;

    ExpressionSet reads;
    ExpressionSet writes;
    ExpressionSet live_before;
    ExpressionSet live; /* What it or later operators read; and what later ones do. */
    bool dropped;
    double estimate;            /* Of the rows that it gives. */
    atomic_uint_fast64_t *rows; /* Optional. Counts them. */
};

/* One run of a whole query. */
typedef struct Execution {
    Arena *arena;
    Context *context;
    const LogicalPlan *plan;
    const Numbering *numbering;
    const RecordTable *result; /* The output of the outermost plan, */
    RecordSpill *spilled;      /* and the rows of it that do not fit. */
    bool is_scanning;
    Code last_row_numbers[MOST_EXPRESSIONS]; /* Of the waves that subqueries are running for. */
} Execution;

/* An operator during one run of its plan. */
struct VectorState {
    const VectorOperator *op;
    Execution *execution;
    Context *context;
    Arena *arena;
    void *data;
    RecordTable *output; /* Of the plan. */
};

/* Collective. `input` is NULL for a plan that begins with a scan. The output lies in `arena`, and
 * so does all that the run has needed. */
MUST_CHECK bool physical_plan_run(Execution *execution, Arena *arena, const PhysicalPlan *plan,
                                  const RecordTable *input, RecordTable *output);

/* Collective. Pushes rows to this operator, and on. */
MUST_CHECK bool vector_push(VectorState *state, const RecordTable *table);

/* Collective. Passes rows to the next operator. */
MUST_CHECK bool vector_emit(VectorState *state, const RecordTable *table);

/* Local. The plan cannot give the exact result, or the exact error. See traversal/vector_query.h.
 */
#define vector_give_up(state, why) fail((state)->context, ERROR_UNSUPPORTED, why)
