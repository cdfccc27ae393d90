/* From steps to query blocks. A translation is the state after some steps, and is copied to try a
 * child or another step.
 *
 * Functions are collective, since they look at the graph. One that returns false without an error
 * has met something that a logical plan cannot express, and leaves the translation unfit for
 * use. */
#pragma once

#include "programs/traversal/gremlin/term.h"
#include "programs/traversal/plan.h"

enum {
    MOST_TRANSLATED_LABELS = 24,
    MOST_TRANSLATED_SETS = 4,
    DEEPEST_TRANSLATED_CHILD = 8,
};

/* An integer that steps increase by constants, such as the length of a path and many sacks. Its
 * value is `base + per_level * level`, where `level` is that of a loop. */
typedef struct Induction {
    ValueType type; /* VALUE_ABSENT if the integer is not known. */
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
typedef struct AggregatedSet {
    Value name;
    const QueryBlock *block;
} AggregatedSet;

typedef struct Translation {
    const Plan *source;
    LogicalPlan *plan;
    size_t *steps_left;       /* A budget that all copies share, since nested attempts multiply. */
    const QueryBlock *blocks; /* The last block that has ended. */
    GraphPattern pattern;
    uint8_t same[MOST_EXPRESSIONS]; /* See logical_plan_unify. */
    /* Vertices before this id are shared with another pattern, and must not be unified away. */
    ExpressionId first_free;

    int depth;              /* How deeply this child is nested. */
    ExpressionId first_own; /* In a child: earlier variables are its parent's. */
    bool in_loop;
    /* In a local() that is translated inline because its parents are distinct vertices: that
     * vertex. */
    ExpressionId inlined_parent;
    bool has_order;      /* The traversers have a defined order, which rows do not keep. */
    bool order_is_loose; /* That order comes from V(id), and ends at the next hop. */
    Term group_key;      /* In the second by() of a group(): the group's key. */

    Term object;
    Term labels[MOST_TRANSLATED_LABELS]; /* In the order of `source->labels`. */
    const PathEntry *path; /* The last entry of the path; NULL if the path is not known. */
    Induction path_length;
    Induction sack;
    Term sack_value; /* The sack, if it is known as a term. */
    size_t set_count;
    AggregatedSet sets[MOST_TRANSLATED_SETS];

    const Traversal *traversal;
    size_t next; /* The next step of `traversal`. Translating a step may consume those after it. */
} Translation;

typedef bool StepTranslation(Translation *translation, const Step *step);

/* A table of these maps names of steps, separated by spaces, to their translation. It ends with a
 * row of NULLs. */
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
extern const TranslationRow HISTORY_TRANSLATIONS[];
extern const TranslationRow DATE_TRANSLATIONS[];

MUST_CHECK bool translate_next_step(Translation *translation);

/* Translates the steps of a traversal from `first` up to `end` inline, as if they came next. */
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

/* Local. Notes that an edge is followed, which ends a loose order. */
static inline void translation_note_hop(Translation *translation) {
    translation->has_order &= !translation->order_is_loose;
}

/* Local. From here on, nothing is known of the path or the sack. */
void translation_forget_history(Translation *translation);

/* Local. Keeps the rows in which two vertices are the same, by unifying their variables if it
 * can. */
MUST_CHECK bool translation_equate(Translation *translation, Term a, Term b);

/* Local. Ends the current pattern, by adding a copy of `block` with that pattern. */
MUST_CHECK bool translation_end_block(Translation *translation, QueryBlock block);

/* Local. The index of a label in `labels`, or -1. */
int translation_label(const Translation *translation, Value name);

/* Translates a child traversal of `object` into `*child`, which has blocks and a pattern of its
 * own. */
MUST_CHECK bool translate_child(Translation *translation, const Traversal *steps, Term object,
                                Translation *child);

static inline bool has_only_conditions(const Translation *child) {
    return !child->blocks && !child->pattern.vertices && !child->pattern.edges;
}

/* The condition that a child has a result for the object. */
MUST_CHECK bool translate_exists(Translation *translation, const Traversal *child,
                                 ExpressionId *condition);

/* The result of a child that has at most one. With `required`, rows without it are dropped;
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

/* As translate_ranking, where a project() that cannot be translated precedes the sort. That step is
 * left to run too, and so makes maps only of the rows that may be among the first. */
MUST_CHECK bool translate_ranking_of_maps(Translation *translation);

/* The map of a project(). With `may_lose`, an item that has no expression becomes TERM_LOST. */
MUST_CHECK bool translate_map_items(Translation *translation, const Step *step, bool may_lose);

/* Parts of translations that are shared between files. translate_distinct_names gives the key of a
 * dedup() with labels. */
MUST_CHECK bool translate_ids(Translation *translation, const Step *step);
MUST_CHECK bool translate_order(Translation *translation, const Step *step);
MUST_CHECK bool translate_rounds_as_union(Translation *translation, const Traversal *body,
                                          int64_t fewest, int64_t most);
MUST_CHECK bool translate_match(Translation *translation, const Step *step);
MUST_CHECK bool translate_distinct_names(Translation *translation, const Step *step, Term *key);
