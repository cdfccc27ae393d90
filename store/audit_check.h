/* The check of one constraint. For the files of the audit alone. */
#pragma once

#include "store/audit.h"

typedef enum Demand {
    DEMAND_TYPE, /* These three are of the values of one element. */
    DEMAND_SINGLE,
    DEMAND_SET,
    DEMAND_SOURCE, /* These two are of the label at an edge's end. */
    DEMAND_TARGET,
    DEMAND_UNIQUE, /* The rest are that no two elements claim the same. */
    DEMAND_ONE_PAIR,
    DEMAND_ONE_OUT,
    DEMAND_ONE_IN,
} Demand;

typedef struct ConstraintCheck {
    Audit *audit;
    const Snapshot *snapshot;
    Arena *arena;
    Demand demand;
    ElementKind kind;
    const Label *label; /* That declares it. */
    const Key *key;     /* NULL for a constraint of the label itself. */
    uint64_t since;     /* Segments from this version on may break it. */
    uint64_t *labels;   /* A bit for each stored label that it holds for. */

    pthread_mutex_t lock;
    uint64_t found;
    VECTOR(Violation) violations;
} ConstraintCheck;

static inline bool check_covers(const ConstraintCheck *check, const Part *part) {
    return bitmap_has(check->labels, part->label_index);
}

/* Local, as the next three. Whether an added part is new or has new patches of the key. */
bool check_suspects(const ConstraintCheck *check, const Part *part);

/* The places, and the key's values or else the ends. */
MUST_CHECK bool check_want(const ConstraintCheck *check, Arena *arena, Wanted *wanted);

static inline const char *check_key_name(const ConstraintCheck *check) {
    return check->key ? check->key->name : "";
}

/* From any thread. */
MUST_CHECK bool check_report(ConstraintCheck *check, Violation violation);

/* Collective. These report the violations of the demands on single elements, and on claims. */
MUST_CHECK bool check_elements(ConstraintCheck *check);
MUST_CHECK bool check_claims(ConstraintCheck *check);

/* Collective. Makes what was reported the outcome of the audit. */
MUST_CHECK bool check_conclude(ConstraintCheck *check);
