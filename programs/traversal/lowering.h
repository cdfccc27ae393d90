/* Lowering turns steps into operators. Each step adds operators to the current subplan, and updates
 * what is known of the traversers at that point. The headers in operators/ have the building
 * blocks.
 *
 * The whole traversal is lowered again whenever a step finds that it assumed too much (about the
 * start of a loop, say), so lowering a step must be repeatable. Everything here is local. */
#pragma once

#include "programs/traversal/plan.h"

typedef enum Order {
    ORDER_SINGLE, /* At most one traverser for each parent. */
    ORDER_NONE,
    ORDER_LOOSE, /* Ordered by LANE_ORDER, but the next hop gives that order up. */
    ORDER_KEYED, /* Ordered by LANE_ORDER. */
} Order;

/* What is known of all traversers at one point of a subplan. */
typedef struct PhysicalProperties {
    TypeSet types[MOST_LANES];
    LaneSet owned; /* Lanes whose elements belong to the rank that the row is on. */
    Order order;
    /* The order keys are meaningful only among the results of one row. Those rows were numbered
     * as they arrived. */
    bool order_is_partial;
    bool repeats; /* Many traversers may be equal, so merging them could pay. */

    /* The rest describe the lanes of labels, and those that variable.h gives. A lane without types
     * is empty. */
    LaneSet gaps;       /* Some row may have no value there. */
    LaneSet relabelled; /* The label may have been given more than once. */
    /* The object is a map that has the label's last object under its name. */
    LaneSet in_object_map;
    /* The label is a list whose items are also in a store; see effect_of_label. */
    LaneSet stored_as_effect;
} PhysicalProperties;

static inline bool stream_is_keyed(const PhysicalProperties *stream) {
    return stream->order >= ORDER_LOOSE;
}

/* Widens `stream` so that it describes the rows of `other` too. Returns whether that changed it. */
bool stream_join(PhysicalProperties *stream, const PhysicalProperties *other);

/* A repeat() that is being lowered. */
typedef struct LoopFrame {
    const Step *step;
    int ahead; /* What to add to its level to get loops(). */
    const struct LoopFrame *outer;
} LoopFrame;

struct Lowering {
    Plan *plan;
    Arena *arena;
    Context *context;
    Graph *graph;
    Subplan *subplan;
    PhysicalProperties stream;
    bool scoped;  /* The rows are in a scope, and LANE_TAG names their parents. */
    bool ordered; /* Those parents have an order, which writes must keep. */
    const LoopFrame *loops;
    const Traversal *first_only; /* The scope's child, if only its first result counts. */

    /* Inlining. A child that only maps and filters runs within its parent's row, with a temporary
     * lane as its `object`. A filter then makes that lane absent, and drops no row. An operator
     * that cannot work like this marks the `inlined` child as `scoped`, and everything is lowered
     * again. */
    Lane object;
    Traversal *inlined;

    LaneSet temporaries;
    Traversal *traversal;
    size_t next; /* The index of the step after the current one. */
    const Step *step;
    bool has_extended_path; /* The current step has added its result to the path itself. */
    ValueType printed_as;   /* See lower_collect. */
};

typedef bool Ending(Lowering *lowering, void *closure);

/* Binds the plan to a version of the graph, declares its labels and side effects, and rewrites its
 * steps. */
MUST_CHECK bool plan_prepare(Plan *plan, const Manifest *version);

/* Makes the plan's root: the traversal, and then whatever `ending` adds. It may be called again,
 * for instance after some steps have been replaced. */
MUST_CHECK bool plan_lower(Plan *plan, Ending *ending, void *closure);

/* Lowers a traversal's steps into the current subplan. */
MUST_CHECK bool lower_steps(Lowering *lowering, Traversal *traversal);

/* The step `places` after the next one, or NULL. A step may do the work of the steps after it too,
 * and skip them. */
Step *lowering_ahead(const Lowering *lowering, size_t places);

static inline Step *lowering_peek(const Lowering *lowering) {
    return lowering_ahead(lowering, 0);
}

/* Lowers the next `count` steps as they are, and skips them. */
MUST_CHECK bool lower_next_steps(Lowering *lowering, size_t count);

/* Whether a rewrite may read the projection's adjacency lists directly. Those lack what the
 * traversal has added, and keep what it has dropped. A write is a full barrier, so the steps before
 * it are safe. */
static inline bool lowering_may_read_lists(const Lowering *lowering) {
    return !lowering->plan->as_written && !lowering->plan->topology_changed;
}

static inline void lowering_skip(Lowering *lowering) {
    lowering->next++;
}

static inline TypeSet lowering_types(const Lowering *lowering) {
    return lowering->stream.types[lowering->object];
}

/* Notes that a lane has new values. */
void lowering_assign(Lowering *lowering, Lane lane, TypeSet types);

/* Notes that the rows are new, and have nothing but their tags and objects. */
void lowering_restart(Lowering *lowering, TypeSet types, Order order);

/* Notes that an operator reads LANE_PATH. lowering_add does this for an operator that declares
 * it. */
static inline void lowering_note_paths(Lowering *lowering) {
    lowering->plan->needs_another_pass |= !lowering->plan->reads_paths;
    lowering->plan->reads_paths = true;
}

/* Reserves a lane until the current step has been lowered. */
MUST_CHECK bool lowering_temporary(Lowering *lowering, Lane *lane);

/* Appends an operator like `op`. Its settings are a copy of the `size` bytes at `settings`. */
MUST_CHECK Operator *lowering_add(Lowering *lowering, Operator op, const void *settings,
                                  size_t size);

/* Like lowering_add, for an operator that can run in an inlined child: it keeps each row, writes
 * only temporary lanes, and leaves them absent where its input lane is absent. */
MUST_CHECK Operator *lowering_add_inlinable(Lowering *lowering, Operator op, const void *settings,
                                            size_t size);

/* Begins a new child subplan of an operator, whose input is the same stream. */
MUST_CHECK bool lowering_branch(const Lowering *lowering, Operator *op, Lowering *child);

/* Begins a new child subplan that is a scope: one traverser for each parent, with `from` as
 * object. */
MUST_CHECK bool lowering_scope(const Lowering *lowering, Operator *op, Lane from, Lowering *child);

#define lowering_fail(lowering, ...) step_fail((lowering)->context, (lowering)->step, __VA_ARGS__)
