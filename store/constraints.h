/* The constraints of a schema, besides the types of declared.h. Those on one value are enforced as
 * it is written, and those that span elements are checked by audit.h. Everything here is local. The
 * numbers of the enumerations are part of the store's format. */
#pragma once

#include "store/declared.h"
#include "store/rows.h"

/* How many values a vertex may have under a key. */
typedef enum Cardinality {
    CARDINALITY_DEFAULT, /* None was given: any number, and a new one replaces the others. */
    CARDINALITY_SINGLE,
    CARDINALITY_LIST,
    CARDINALITY_SET,
    CARDINALITIES,
} Cardinality;

/* How many edges of a label there may be. */
typedef enum Multiplicity {
    MULTIPLICITY_MULTI,
    MULTIPLICITY_SIMPLE,   /* One from a vertex to another. */
    MULTIPLICITY_MANY2ONE, /* One that leaves a vertex. */
    MULTIPLICITY_ONE2MANY, /* One that enters a vertex. */
    MULTIPLICITY_ONE2ONE,  /* One that leaves a vertex, and one that enters it. */
    MULTIPLICITIES,
} Multiplicity;

extern const char *const CARDINALITY_NAMES[CARDINALITIES];
extern const char *const MULTIPLICITY_NAMES[MULTIPLICITIES];

static inline bool cardinality_appends(Cardinality cardinality) {
    return cardinality == CARDINALITY_LIST || cardinality == CARDINALITY_SET;
}

static inline bool key_is_constrained(const Key *key) {
    return key->cardinality || key->unique;
}

/* Whether the label has constraints of its own. Those of its keys do not count. */
static inline bool label_is_constrained(const Label *label) {
    return label->multiplicity || *label->source_label || *label->target_label;
}

bool constraints_exist(const Manifest *manifest);

/* What is declared for a key of the elements stored under `label`. For vertices with several
 * labels, a declaration in any of them holds. */
typedef struct KeyDeclaration {
    const DeclaredType *type;
    Cardinality cardinality;
    bool exists;
} KeyDeclaration;

KeyDeclaration constraints_of_key(const Manifest *manifest, ElementKind kind, const char *label,
                                  const char *key);

/* Sets `*refusal` to a message if the graph is strict and lacks the label or, unless it is NULL,
 * the key. Otherwise `*refusal` is NULL. */
MUST_CHECK bool constraints_check_name(Arena *arena, const Manifest *manifest, ElementKind kind,
                                       const char *label, const char *key, const char **refusal);

/* Adds the values of `more` to those of `facets`, with their ids and meta-properties. A set takes
 * only those that it lacks. Both are by facet, as a row has them. */
MUST_CHECK bool constraints_append(Arena *arena, Cardinality cardinality,
                                   Value facets[FACET_METAS + 1],
                                   const Value more[FACET_METAS + 1]);
