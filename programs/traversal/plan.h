/* A traversal as subplans of operators: what all ranks run. It does not change once it is made.
 *
 * A traverser is a row of a batch. Besides its bulk it has only the lanes that a later operator
 * reads, which plan_analyse works out. Everything here is local. */
#pragma once

#include "compute/batch.h"
#include "programs/traversal/graph.h"
#include "programs/traversal/rewrite.h"
#include "programs/traversal/source.h"

enum {
    LANE_OBJECT,
    LANE_TAG,   /* Within a scope: its parent, as a long of that row's rank and number. */
    LANE_ORDER, /* See order_key.h. */
    LANE_PATH,  /* Absent for an empty one. */
    LANE_SACK,  /* Absent for the initial value. */
    FIRST_FREE_LANE,
};

typedef struct Effect Effect;
typedef struct Operator Operator;
typedef struct Profile Profile;
typedef struct OperatorState OperatorState;

/* How far an operator has got with a batch that gives more rows than it has. */
typedef struct Expansion {
    Batch *input;
    size_t row;        /* The expansion is over when this reaches the input's count. */
    uint64_t position; /* Within that row. */
    void *held;        /* For the operator; at first NULL. */
} Expansion;

typedef enum OperatorTrait {
    OPERATOR_PASSES = 1 << 0,   /* What comes of a row does not depend on other rows. */
    OPERATOR_STOPS = 1 << 1,    /* It may be satisfied before its input ends. */
    OPERATOR_WATCHES = 1 << 2,  /* Which rows arrive first makes a difference. */
    OPERATOR_SEEDS = 1 << 3,    /* It gives rows for a parent that none has reached it from. */
    OPERATOR_EXPANDS = 1 << 4,  /* It may give many rows for one. */
    OPERATOR_SCOPES = 1 << 5,   /* Its children run apart, for parents of their own. */
    OPERATOR_TO_OWNER = 1 << 6, /* It only sends rows to the owner of what it reads. */
    OPERATOR_MOVES = 1 << 7,    /* It is an exchange. */
    OPERATOR_RACES = 1 << 8,    /* What it makes depends on which thread comes first. */
    OPERATOR_DEFERS = 1 << 9,   /* It is no barrier: it finishes only the rows that have spilled. */
    OPERATOR_CONSERVES = 1 << 10, /* Each row that it gets comes out. */
    OPERATOR_GATHERS = 1 << 11,   /* It keeps every object in memory, if its result is read. */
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
    bool (*finish)(OperatorState *run); /* Its input has ended. */

    /* Local. Sets the run's state, before any of the above. */
    bool (*open)(OperatorState *run);

    /* Local, from any thread, once the run is choosy: whether anything of this row could be kept.
     */
    bool (*wants)(const OperatorState *run, const Batch *batch, size_t row);

    /* For an operator with children: analyses them, and gives the lanes that they need of its
     * input. */
    LaneSet (*analyse)(Plan *plan, Operator *op);

    /* Once lanes are settled: may change the operator's kind, or drop it. */
    void (*refine)(Operator *op);

    Rewrite rewrite; /* The one that it is the outcome of, if any. */
} OperatorKind;

typedef struct Subplan {
    VECTOR(Operator *) operators;
    LaneSet needs; /* Of its input. */
} Subplan;

struct Operator {
    const OperatorKind *kind;
    const void *settings;
    LaneSet reads;
    LaneSet writes;  /* Lanes whose former values do not come out. */
    LaneSet matters; /* Not 0: it is dropped unless one of these is live. */
    bool effects;    /* It, or a child, changes something, so it gets all its input. */
    VECTOR(Subplan *) children;

    const Step *step;
    Lane object;  /* Where that step has its objects. */
    LaneSet live; /* The lanes of its output that later operators read. */
    bool dropped;
    size_t number;        /* Among those of a plan that is profiled. */
    bool passes;          /* As its kind's trait, and counting its children. */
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

    Commit *commit;                   /* If it writes, and is to be run. */
    struct VectorQuery *vector_query; /* If that stands for its first steps. */
    Projection *named;                /* The projection that the statement names, or NULL. */
    const Manifest *version;          /* That it reads. */
    Overlay *changes;       /* If it reads an earlier projection: what has been committed since. */
    bool prints;            /* It ends with lower_print. */
    bool has_references;    /* See Query. */
    bool as_written;        /* No rewrite may be made. */
    uint32_t rewrites;      /* A bit for each that was. */
    uint32_t step_rewrites; /* Those of them that were passes over the steps. */
    bool on_computer;       /* The source asks for a GraphComputer, which changes nothing. */
    uint64_t seed;          /* Of random draws; the same on all ranks. */
    bool seeded;            /* The user has chosen it, and expects the same draws every time. */

    VECTOR(Effect *) effects;    /* See effect.h. */
    Effect *mirrors[MOST_LANES]; /* By the lane of a label. */
    size_t side_effects;         /* One for each of either. */

    Names labels;     /* Those of as(); each has a lane, from FIRST_FREE_LANE on. */
    bool writes;      /* Some step has STEP_WRITES. */
    bool reshaped;    /* Elements may be added or dropped before the step being lowered ends. */
    bool repeatable;  /* A window cuts rows as they come, so they must come alike in each run. */
    bool reads_paths; /* Some operator does, as an earlier pass has found. */
    bool carries_idle_labels; /* This pass of analysis takes all labels to be read. */
    bool unsettled; /* This pass of lowering or analysis has found a reason for another. */
};

static inline LaneSet plan_label_lanes(const Plan *plan) {
    return (LANE(plan->labels.count) - 1) << FIRST_FREE_LANE;
}

/* Finds the live lanes, drops idle operators and refines the others. */
void plan_analyse(Plan *plan);

/* For OperatorKind.analyse. The lanes that a subplan needs, if those in `live` are read after it.
 */
LaneSet subplan_analyse(Plan *plan, Subplan *subplan, LaneSet live);

/* How many of a subplan's operators, and of their children in the same scope, have one of the
 * traits.
 */
size_t subplan_count(const Subplan *subplan, unsigned traits);

/* Whether one of its own operators waits for the end of its input. */
bool subplan_has_barrier(const Subplan *subplan);
