/* The check of one constraint. For the files of the audit alone. */
#pragma once

#include "store/audit.h"

typedef enum ConstraintKind {
    CONSTRAINT_TYPE, /* This and the next two concern the values of one element. */
    CONSTRAINT_SINGLE,
    CONSTRAINT_SET,
    CONSTRAINT_SOURCE, /* This and the next concern the label at an edge's end. */
    CONSTRAINT_TARGET,
    CONSTRAINT_UNIQUE, /* This and the rest forbid two elements the same value or ends. */
    CONSTRAINT_ONE_PAIR,
    CONSTRAINT_ONE_OUT,
    CONSTRAINT_ONE_IN,
} ConstraintKind;

typedef struct ConstraintCheck {
    Audit *audit;
    const Snapshot *snapshot;
    Arena *arena;
    ConstraintKind constraint;
    ElementKind kind;
    const Label *label; /* The label that declares the constraint. */
    const Key *key;     /* NULL for a constraint of the label itself. */
    uint64_t since;     /* Only segments from this version on can break the constraint. */
    uint64_t *labels;   /* A bit for each stored label to which the constraint applies. */

    pthread_mutex_t lock;
    uint64_t found;
    VECTOR(Violation) violations;
} ConstraintCheck;

static inline bool check_covers(const ConstraintCheck *check, const Part *part) {
    return bitmap_has(check->labels, part->label_index);
}

/* Local. Whether an added part needs checking: it is new, or has new patches of the key. */
bool check_needs_part(const ConstraintCheck *check, const Part *part);

/* Local. Sets the columns that the check reads: the places, and the key's values or else the
 * ends. */
MUST_CHECK bool check_want(const ConstraintCheck *check, Arena *arena, Wanted *wanted);

static inline const char *check_key_name(const ConstraintCheck *check) {
    return check->key ? check->key->name : "";
}

/* Local, from any thread. Records a violation. */
MUST_CHECK bool check_report(ConstraintCheck *check, Violation violation);

/* Collective. The first checks a constraint that each element meets or breaks by itself, and the
 * second one that forbids duplicates. Both call check_report. */
MUST_CHECK bool check_elements(ConstraintCheck *check);
MUST_CHECK bool check_uniqueness(ConstraintCheck *check);

/* Collective. Makes what was reported the outcome of the audit. */
MUST_CHECK bool check_conclude(ConstraintCheck *check);
