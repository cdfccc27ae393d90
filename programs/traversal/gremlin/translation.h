/* From steps to query blocks. A translation is the state after some steps, and is copied to try a
 * child or another step.
 *
 * Functions are collective, since they look at the graph. One that is false without an error
 * has met something that the logical plan cannot express, and leaves the translation unfit for use.
 */
#pragma once

#include "programs/traversal/gremlin/term.h"
#include "programs/traversal/plan.h"

enum {
    MOST_TRANSLATED_LABELS = 24,
    MOST_TRANSLATED_SETS = 4,
    DEEPEST_TRANSLATED_CHILD = 8,
};

/* An integer that steps raise by constants, as the length of a path and many sacks are. */
typedef struct Induction {
    ValueType type; /* Absent if it is not known. */
    bool relative;  /* In the body of a loop: `base` is only what a round has added. */
    int64_t base;
    int64_t per_level;
    ExpressionId level;
} Induction;

typedef struct PathEntry {
    Term object;
    const struct PathEntry *previous;
} PathEntry;

/* The vertices that aggregate() has collected. */
typedef struct VertexSet {
    Value name;
    const QueryBlock *block;
} VertexSet;

typedef struct Translation {
    const Plan *source;
    LogicalPlan *plan;
    size_t *steps_left;       /* Shared by all copies, since nested tries multiply. */
    const QueryBlock *blocks; /* The last that has ended. */
    GraphPattern pattern;
    uint8_t same[MOST_EXPRESSIONS]; /* See logical_plan_unify. */
    ExpressionId first_free; /* Earlier vertices are shared with another pattern, and must stay
                                themselves. */

    int depth;              /* Of children. */
    ExpressionId first_own; /* In a child: earlier variables are its parent's. */
    bool in_loop;
    ExpressionId lone_parent; /* In a local() whose parents are distinct vertices, and which is no
                                 subquery: that vertex. */
    bool has_order;           /* The traversers have one, which rows do not keep. */
    bool order_is_loose;      /* It is that of V(id), and ends at the next hop. */
    Term group_key;           /* In the second by() of a group(). */

    Term object;
    Term labels[MOST_TRANSLATED_LABELS]; /* As in the source's list. */
    const PathEntry *path;               /* NULL if it is not known. */
    Induction path_length;
    Induction sack;
    Term sack_value; /* The sack, if it is known but not as that. */
    size_t set_count;
    VertexSet sets[MOST_TRANSLATED_SETS];

    const Traversal *traversal;
    size_t next; /* Among its steps. A step may take those after it. */
} Translation;

typedef bool StepTranslation(Translation *translation, const Step *step);

/* Each ends with a row of NULLs. */
typedef struct TranslationRow {
    const char *steps;
    StepTranslation *translate;
} TranslationRow;

extern const TranslationRow ELEMENT_TRANSLATIONS[];
extern const TranslationRow CHILD_TRANSLATIONS[];
extern const TranslationRow BRANCH_TRANSLATIONS[];
extern const TranslationRow TEXT_TRANSLATIONS[];
extern const TranslationRow NAME_TRANSLATIONS[];
extern const TranslationRow BARRIER_TRANSLATIONS[];
extern const TranslationRow LOOP_TRANSLATIONS[];

MUST_CHECK bool translate_next_step(Translation *translation);

/* The steps of a traversal from `first` up to `end`, as if they stood here. */
MUST_CHECK bool translate_steps(Translation *translation, const Traversal *traversal, size_t first,
                                size_t end);

static inline const Step *translation_peek(const Translation *translation) {
    return translation->next < translation->traversal->steps.count
               ? translation->traversal->steps.items[translation->next]
               : NULL;
}

/* Local. Keeps the rows that meet a condition, or that have a value. */
static inline bool translation_require(Translation *translation, ExpressionId condition) {
    graph_pattern_require(translation->plan, &translation->pattern, condition);
    return true;
}
MUST_CHECK bool translation_require_present(Translation *translation, ExpressionId id);

/* Local. */
static inline void translation_note_hop(Translation *translation) {
    translation->has_order &= !translation->order_is_loose;
}

/* Local. From here on, nothing is known of the path or the sack. */
void translation_forget_history(Translation *translation);

/* Local. Keeps the rows in which two vertices are one. */
MUST_CHECK bool translation_equate(Translation *translation, Term a, Term b);

/* Local. Ends the pattern at hand with a block like this. */
MUST_CHECK bool translation_end_block(Translation *translation, QueryBlock block);

/* Local. The place of a label, or -1. */
int translation_label(const Translation *translation, Value name);

/* The state after the steps of a child, with blocks and a pattern of its own. */
MUST_CHECK bool translate_child(Translation *translation, const Traversal *steps, Term object,
                                Translation *child);

static inline bool has_only_conditions(const Translation *child) {
    return !child->blocks && !child->pattern.vertices && !child->pattern.edges;
}

/* The condition that a child has a result for the object. */
MUST_CHECK bool translate_exists(Translation *translation, const Traversal *child,
                                 ExpressionId *condition);

/* The result of a child that can have only one. With `required`, rows without it are dropped;
 * otherwise the result may be optional. A NULL child gives the object. */
MUST_CHECK bool translate_first(Translation *translation, const Traversal *child, Term object,
                                bool required, Term *result);

static inline const Traversal *modulator_traversal(const Modulator *by) {
    return by ? by->traversal : NULL;
}

/* Local. Ends a child's blocks with an aggregate, and makes a subquery of them. */
MUST_CHECK bool translation_subquery(Translation *child, Aggregation aggregation, Encoding encoding,
                                     ExpressionId *id);

/* If the next steps sort and keep the first few, ends the pattern with a block that drops the rest.
 * The steps themselves are left to run. */
MUST_CHECK bool translate_ranking(Translation *translation);

/* The same if a project() that cannot be translated comes first. It is left to run too, and so
 * makes maps only of the rows that may be among the first. */
MUST_CHECK bool translate_ranking_of_maps(Translation *translation);

/* The map of a project(). With `may_lose`, an item that has no expression becomes TERM_LOST. */
MUST_CHECK bool translate_map_items(Translation *translation, const Step *step, bool may_lose);

/* For the tables. The last gives the key of a dedup() with names. */
MUST_CHECK bool translate_ids(Translation *translation, const Step *step);
MUST_CHECK bool translate_order(Translation *translation, const Step *step);
MUST_CHECK bool translate_rounds_as_union(Translation *translation, const Traversal *body,
                                          int64_t fewest, int64_t most);
MUST_CHECK bool translate_match(Translation *translation, const Step *step);
MUST_CHECK bool translate_distinct_names(Translation *translation, const Step *step, Term *key);
