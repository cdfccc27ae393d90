/* A traversal as subplans of operators: what all ranks run. It does not change once it is made.
 *
 * A traverser is a row of a batch, and a lane is a column. Besides its bulk, a row has only the
 * lanes that a later operator reads, which plan_analyse works out. Everything here is local. */
#pragma once

#include "compute/batch.h"
#include "programs/traversal/graph.h"
#include "programs/traversal/rewrite.h"
#include "programs/traversal/source.h"

enum {
    LANE_OBJECT,
    LANE_TAG,   /* In a scope: the row's parent, as that row's rank and number; see tag_of. */
    LANE_ORDER, /* See order_key.h. */
    LANE_PATH,  /* Absent for an empty path. */
    LANE_SACK,  /* Absent while the sack has its initial value. */
    FIRST_FREE_LANE,
};

typedef struct Effect Effect;
typedef struct Operator Operator;
typedef struct Profile Profile;
typedef struct OperatorState OperatorState;

/* How far an expanding operator has got with one input batch, which may give many output
 * batches. */
typedef struct Expansion {
    Batch *input;
    size_t row;        /* The expansion is over when this reaches the input's count. */
    uint64_t position; /* How many results that row has given. */
    void *held;        /* The operator's own state for this batch; at first NULL. */
} Expansion;

typedef enum OperatorTrait {
    OPERATOR_STREAMING = 1 << 0, /* A row's results do not depend on other rows. */
    /* It may need no more rows before its input ends, as limit() does. */
    OPERATOR_STOPS = 1 << 1,
    OPERATOR_ORDER_SENSITIVE = 1 << 2, /* Its results depend on which rows arrive first. */
    /* It gives a result even for a parent that sent it no rows, as count() does. */
    OPERATOR_EMITS_ON_EMPTY = 1 << 3,
    OPERATOR_EXPANDS = 1 << 4, /* It may give many rows for one. */
    /* Its children run in scopes of their own; see operators/scope.h. */
    OPERATOR_SCOPES = 1 << 5,
    OPERATOR_TO_OWNER = 1 << 6, /* It is an exchange to the owner of the lane that it reads. */
    OPERATOR_MOVES = 1 << 7,    /* It is an exchange. */
    OPERATOR_RACES = 1 << 8,    /* Its results depend on which thread comes first. */
    /* It is no barrier, though it has a `finish`: that handles only rows that have spilled. */
    OPERATOR_FINISHES_SPILLED = 1 << 9,
    OPERATOR_KEEPS_ALL_ROWS = 1 << 10, /* Every input row comes out again. */
    OPERATOR_GATHERS = 1 << 11,        /* It keeps every object in memory, if its result is read. */
} OperatorTrait;

/* See executor.h for how these are called. An operator has one of transform, expand, absorb and
 * take; the other functions are optional. */
typedef struct OperatorKind {
    const char *name;
    unsigned traits;

    /* Local, from any thread. */
    bool (*transform)(OperatorState *run, Batch *batch, int thread);
    bool (*expand)(OperatorState *run, Expansion *expansion, int thread, Batch **output);
    bool (*absorb)(OperatorState *run, Batch *batch, int thread);

    /* Collective. */
    bool (*take)(OperatorState *run, const Batches *wave);
    bool (*finish)(OperatorState *run); /* Called when its input has ended. */

    /* Local. Sets `run->state`, before any of the above is called. */
    bool (*open)(OperatorState *run);

    /* Local, from any thread, once `run->prunes` is set: whether any result of this row could still
     * be kept. */
    bool (*wants)(const OperatorState *run, const Batch *batch, size_t row);

    /* For an operator with children: analyses them, and gives the lanes that they need of its
     * input. */
    LaneSet (*analyse)(Plan *plan, Operator *op);

    /* Called once the live lanes are known: may change the operator's kind, or drop it. */
    void (*refine)(Operator *op);

    Rewrite rewrite; /* The rewrite that explain() reports for this kind, if any. */
} OperatorKind;

typedef struct Subplan {
    VECTOR(Operator *) operators;
    LaneSet needs; /* The lanes that it reads of its input. */
} Subplan;

struct Operator {
    const OperatorKind *kind;
    const void *settings;
    LaneSet reads;
    LaneSet writes;     /* Lanes whose former values do not come out. */
    LaneSet needed_for; /* If not 0, the operator is dropped unless one of these lanes is live. */
    bool effects;       /* It or a child has side effects, so none of its input may be skipped. */
    VECTOR(Subplan *) children;

    const Step *step;
    Lane object;  /* The lane that holds that step's objects. */
    LaneSet live; /* The lanes of its output that later operators read. */
    bool dropped;
    size_t number; /* Its index among the plan's operators, in a plan that is profiled. */
    bool streams;  /* It is OPERATOR_STREAMING, and so are the children that share its scope. */
    bool stays_in_memory; /* It does not spill, since all that it gives will be kept in memory. */
};

struct Plan {
    Arena *arena;
    Context *context;
    Graph *graph;
    const Configurations *source;
    Traversal *traversal;
    Subplan *root;
    const struct Algorithms *plugins;

    Commit *commit;                   /* Set if the traversal writes, and is to be run. */
    struct VectorQuery *vector_query; /* Set if a vector query has replaced the first steps. */
    Projection *named;                /* The projection that the statement names, or NULL. */
    const Manifest *version;          /* The version of the graph that it reads. */
    /* If it reads the projection of an earlier version: what has been committed since. */
    Overlay *changes;
    bool prints;         /* It ends with lower_print. */
    bool has_references; /* See Query. */
    bool as_written;     /* No rewrite may be made. */
    uint32_t rewrites;   /* A bit for each Rewrite that was made. */
    /* The bits that passes over the steps have set, rather than lowering. */
    uint32_t step_rewrites;
    bool on_computer; /* The source asks for a GraphComputer, which changes nothing. */
    uint64_t seed;    /* The seed of random draws; the same on all ranks. */
    bool seeded;      /* The user gave the seed, and expects the same draws every time. */

    VECTOR(Effect *) effects;          /* See effect.h. */
    Effect *label_effects[MOST_LANES]; /* See effect_of_label. Indexed by the label's lane. */
    size_t side_effects;               /* The number of `effects` and `label_effects` together. */

    Names labels; /* The labels of as(); each has a lane, from FIRST_FREE_LANE on. */
    bool writes;  /* Some step has STEP_WRITES. */
    /* Elements may be added or dropped before the step being lowered ends. */
    bool topology_changed;
    /* A step such as limit() keeps rows by their order of arrival, so that order must be the same
     * in every run. */
    bool repeatable;
    /* Some operator reads LANE_PATH, as an earlier pass of lowering has found. */
    bool reads_paths;
    bool carries_idle_labels; /* This pass of analysis treats all labels as live. */
    /* Lowering or analysis has learnt something that invalidates the current pass. */
    bool needs_another_pass;
};

static inline LaneSet plan_label_lanes(const Plan *plan) {
    return (LANE(plan->labels.count) - 1) << FIRST_FREE_LANE;
}

/* Finds the live lanes, drops the operators that are not needed, and refines the others. */
void plan_analyse(Plan *plan);

/* For OperatorKind.analyse. The lanes that a subplan needs, if those in `live` are read after
 * it. */
LaneSet subplan_analyse(Plan *plan, Subplan *subplan, LaneSet live);

/* How many of a subplan's operators, and of their children in the same scope, have one of the
 * traits.
 */
size_t subplan_count(const Subplan *subplan, unsigned traits);

/* Whether one of its own operators waits for the end of its input. */
bool subplan_has_barrier(const Subplan *subplan);
