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
    uint64_t origin; /* Of the record of a load that wrote the element; 0 if none did. */
    uint64_t other_origin;
    Uuid other; /* The element that it conflicts with, or itself. */
    Value value;
    const char *label;
    const char *reason; /* It names the constraint and the elements. */
} Violation;

typedef struct Audit {
    Arena *arena;          /* Holds the violations. */
    const Manifest *sound; /* An earlier version that met its constraints. */
    OriginLog *origins;    /* May be NULL. */
    bool lists_all;        /* Otherwise only the earliest violation is listed, on rank 0. */

    /* Optional. Sets the error for the listed violation. `others` is text to append, which counts
     * the rest. Without it, the error is the violation's reason. */
    bool (*refuse)(void *data, const Violation *violation, const char *others);
    void *data;

    /* The outcome. It covers only the first constraint that is violated, so that a load can take
     * out the elements which break it before they conflict with others. */
    uint64_t total;
    ElementKind kind;
    VECTOR(Violation) violations; /* Those in the shards that this rank writes, by uuid. */
} Audit;

/* Local. Whether a version after `audit->sound` has anything to be checked. */
bool audit_is_needed(const Audit *audit, const Manifest *manifest);

/* Collective. Checks a version for which audit_is_needed, and whose segments are written. The audit
 * must not hold the outcome of an earlier check. */
MUST_CHECK bool audit_version(Audit *audit, Snapshot *snapshot);
