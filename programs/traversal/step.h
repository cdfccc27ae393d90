/* A traversal as a tree of steps, and the table rows that say what each step is.
 *
 *     syntax --parse--> steps --strategies--> steps --lower--> operators --executor--> results
 *
 * All ranks make the same tree. Everything here is local. */
#pragma once

#include "base/syntax.h"

typedef struct Lowering Lowering;
typedef struct Plan Plan;
typedef struct Predicate Predicate;
typedef struct Row Row;
typedef struct Step Step;

/* The types that a value may have, a bit for each. */
typedef uint32_t TypeSet;

#define TYPE_BIT(type) ((TypeSet)1 << VALUE_##type)
#define TYPES_ANY (~(TypeSet)0)
/* The type of the one traverser that a statement begins with. */
#define TYPES_START TYPE_BIT(ABSENT)
#define TYPES_ELEMENT (TYPE_BIT(VERTEX) | TYPE_BIT(EDGE))
#define TYPES_PROPERTIES (TYPE_BIT(VERTEX_PROPERTY) | TYPE_BIT(PROPERTY))
#define TYPES_KEYED (TYPE_BIT(MAP) | TYPE_BIT(TREE))
#define TYPES_NUMBER (TYPE_BIT(DATETIME) - TYPE_BIT(BYTE))
#define TYPES_SCALAR (TYPE_BIT(LIST) - 1)
#define TYPES_STORED (TYPES_SCALAR | TYPE_BIT(LIST) | TYPE_BIT(SET) | TYPE_BIT(MAP))

typedef struct Traversal {
    VECTOR(Step *) steps;
    bool scoped; /* Set by lowering: this child cannot be inlined, and needs a scope. */
} Traversal;

/* An argument of a step: a traversal, a predicate, or else a value. Enums are tokens, such as
 * "T.id". */
typedef struct Operand {
    Value value;
    Traversal *traversal;
    Predicate *predicate;
    const Syntax *syntax;
} Operand;

typedef VECTOR(Operand) Operands;

/* by, option, from, to, with, times, until or emit. */
typedef struct Modulator {
    const char *name;
    const Syntax *syntax;
    Operands operands;
    bool leads; /* A times(), until() or emit() that was written before its repeat(). */

    /* What by() means, whichever way it was spelled. */
    Traversal *traversal; /* NULL for the object itself. */
    Value order;          /* Order.asc, Order.desc or Order.shuffle; or absent. */
} Modulator;

typedef VECTOR(Modulator) Modulators;

struct Step {
    const struct StepKind *kind;
    const Syntax *syntax;
    Operands operands;
    Modulators modulators;
    TypeSet input; /* The types of the objects that reach the step. Set by lowering. */
    /* For the step's kind, to remember something from one pass of lowering to the next. Some kinds
     * use it as a flag, and only ask whether it is NULL. */
    void *memo;
};

/* What a step does with one traverser. See operators/rowwise.h. */
typedef bool RowMap(const Row *row, Value *result); /* An absent result drops the row. */
typedef bool RowTest(const Row *row, bool *passes);
typedef bool RowExpand(const Row *row, Values *results); /* Appends, in the row's arena. */

typedef enum StepTrait {
    STEP_STARTS = 1 << 0,   /* It may follow `g`. */
    STEP_AT_OWNER = 1 << 1, /* Its row function runs at the owner of the object. */
    STEP_KEEPS = 1 << 2,    /* It adds nothing to the path. A step with `test` need not say so. */
    STEP_WRITES = 1 << 3,   /* To the graph. */
    STEP_AFFECTS = 1 << 4,  /* It changes a side effect, or draws random numbers. */
    /* It looks up elements or properties, so its results depend on earlier writes. */
    STEP_SEARCHES = 1 << 5,
    STEP_HIDDEN = 1 << 6,           /* Only strategies and modulators make it. */
    STEP_CHANGES_TOPOLOGY = 1 << 7, /* Its writes may add or drop elements. */
    STEP_RUNS_PROGRAM = 1 << 8,     /* It runs a vertex program over the whole graph. */
} StepTrait;

/* One form of a step. Several rows may have the same name; the first that fits is taken. */
typedef struct StepKind {
    const char *name;
    const char *signature; /* See signature.h. */
    /* The modulators that the step takes, separated by spaces; "by*" means that by() may be
     * repeated. Any step takes with(). */
    const char *modulators;
    const char *summary;
    unsigned traits;
    TypeSet yields; /* The types that `map` or `expand` may give. */

    /* A step has one of these four. */
    RowMap *map;
    RowTest *test;
    RowExpand *expand;
    bool (*lower)(Lowering *lowering, Step *step);

    /* Optional. Before a row function: checks operands, and makes the rows' `settings`. */
    bool (*prepare)(Lowering *lowering, const Step *step, const void **settings);

    /* Optional. Before any step is lowered: tells the plan of the names that the step defines. */
    bool (*declare)(Plan *plan, const Step *step);

    /* Optional. Fills in the step's defaults, after parsing and before any strategy. */
    bool (*complete)(Arena *arena, const Traversal *traversal, Step *step);
} StepKind;

/* The tables of all step families. Each table ends with a row without a name, and the list ends
 * with NULL. An empty table is a heading for the manual: the summary of its only row is the title
 * of the tables that follow. */
extern const StepKind *const STEP_FAMILIES[];

static inline bool step_is(const Step *step, const char *name) {
    return step && strcmp(step->kind->name, name) == 0;
}

/* Whether `name` is among `names`, which are separated by spaces. */
bool name_among(const char *name, const char *names);

static inline bool step_among(const Step *step, const char *names) {
    return step && name_among(step->kind->name, names);
}

/* Whether the step has that name, and no operands or modulators. */
static inline bool step_is_bare(const Step *step, const char *name) {
    return step_is(step, name) && step->operands.count == 0 && step->modulators.count == 0;
}

/* Whether the step follows the edges of a vertex. */
static inline bool step_walks(const Step *step) {
    return step_among(step, "out in both to outE inE bothE toE");
}

/* Whether the step goes from a vertex to its neighbours. */
bool step_is_hop(const Step *step);

/* Whether the step makes one traverser of the whole stream, as count() does. */
bool step_reduces(const Step *step);

/* Whether the step's results depend on the whole stream, as with count(), order() and limit(). */
bool step_is_barrier(const Step *step);

/* TYPE_BIT(VERTEX) or TYPE_BIT(EDGE) if the step walks or scans to such elements, and otherwise
 * 0. */
TypeSet step_elements(const Step *step);

/* The value of an operand; absent if there is none. */
static inline Value step_value(const Step *step, size_t index) {
    return index < step->operands.count ? step->operands.items[index].value : ABSENT_VALUE;
}

static inline bool step_is_local(const Step *step) {
    return value_is_token(step_value(step, 0), "Scope.local");
}

/* The step's modulator of that name, after skipping `skipped` of them; or NULL. */
const Modulator *step_modulator(const Step *step, const char *name, size_t skipped);

/* The by() for position `index`, where the step cycles through its by()s; NULL if it has none. */
const Modulator *step_by_in_turn(const Step *step, size_t index);

/* The value of with(key, value); true for with(key); absent without it. */
Value step_option(const Step *step, const char *key);

/* Makes a step whose errors point at `syntax`. Its operands are copied. */
MUST_CHECK Step *step_new(Arena *arena, const Syntax *syntax, const char *name,
                          const Operand *operands, size_t count);

/* A traversal of one step. Gives NULL if `step` is NULL, as after a failed step_new. */
MUST_CHECK Traversal *traversal_of_step(Arena *arena, Step *step);

/* Appends a step. Fails if `step` is NULL, as after a failed step_new. */
MUST_CHECK static inline bool traversal_add(Arena *arena, Traversal *traversal, Step *step) {
    return step && VECTOR_PUSH(arena, &traversal->steps, step);
}

/* Appends a step that step_new makes. */
MUST_CHECK static inline bool traversal_add_new(Arena *arena, Traversal *traversal,
                                                const Syntax *syntax, const char *name,
                                                const Operand *operands, size_t count) {
    return traversal_add(arena, traversal, step_new(arena, syntax, name, operands, count));
}

/* Calls `visit` on the children of a traversal's steps, at any depth, and then on itself. */
MUST_CHECK bool traversal_walk(Traversal *traversal, bool (*visit)(void *closure, Traversal *each),
                               void *closure);

/* Whether a traversal, or any child of it, has a step with one of the names. */
bool traversal_mentions(Traversal *traversal, const char *names);

/* The StepTraits of all steps of a traversal and of its children. */
unsigned traversal_traits(Traversal *traversal);

static inline bool traversal_has(Traversal *traversal, unsigned traits) {
    return traversal_traits(traversal) & traits;
}

/* Appends the steps of `other`. */
MUST_CHECK bool traversal_extend(Arena *arena, Traversal *traversal, const Traversal *other);

/* Prints a warning, with the step's position in the script. */
void step_warn(const Context *context, const Step *step, const char *warning);

/* Fails with an error of kind invalid that points at the step. */
#define step_fail(context, step, ...) \
    syntax_fail(context, (step)->syntax, ERROR_INVALID, __VA_ARGS__)
