/* Checks a version against the constraints of its schema, as every commit does before it publishes.
 * Only what has changed since a version that met them is checked, or everything for a constraint
 * that is new. */
#pragma once

#include "store/origin_log.h"
#include "store/snapshot.h"

/* Of two elements that conflict, the violation is the one that a later record of a load wrote, or
 * else the one with the greater uuid. */
typedef struct Violation {
    Uuid uuid;
    uint64_t origin; /* 0 if no record of a load wrote it, as for the next. */
    uint64_t other_origin;
    Uuid other; /* The element that it conflicts with, or itself. */
    Value value;
    const char *label;
    const char *reason; /* It names the constraint and the elements. */
} Violation;

typedef struct Audit {
    Arena *arena;          /* For the violations. */
    const Manifest *sound; /* A version that met its constraints. */
    OriginLog *origins;    /* May be NULL. */
    bool lists_all;        /* Otherwise only the earliest violation is listed, on rank 0. */

    /* Fails with the one violation, which `others` may follow. NULL for its reason alone. */
    bool (*refuse)(void *data, const Violation *violation, const char *others);
    void *data;

    /* The outcome. It is of the first constraint that is violated, so that the elements which break
     * it can be taken out before they conflict with others. */
    uint64_t total;
    ElementKind kind;
    VECTOR(Violation) violations; /* Those in the shards that this rank writes, by uuid. */
} Audit;

/* Local. Whether a version after `audit->sound` has anything to be checked. */
bool audit_is_needed(const Audit *audit, const Manifest *manifest);

/* Collective. For such a version, whose segments are written, and an audit without an outcome. */
MUST_CHECK bool audit_version(Audit *audit, Snapshot *snapshot);
