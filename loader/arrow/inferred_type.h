/* The Arrow type that holds all values of a column. Gremlin declares none, so it is inferred: each
 * thread notes what it has seen, the notes are merged, and the type is then settled. Merging is
 * commutative, so the type depends on the values alone, and not on their order or their ranks.
 * Everything here is local. A zeroed type has seen nothing, and grows in the arena that is given.
 */
#pragma once

#include "base/compare.h"

typedef enum TypeMeasure {
    MEASURE_INTEGER, /* The magnitude of an integer that fits a long. */
    MEASURE_DIGITS,  /* The digits of a big number before its point; the next, after it. */
    MEASURE_SCALE,
    MEASURE_SECONDS,     /* From 1970, in either direction. */
    MEASURE_NANOSECONDS, /* Beyond whole microseconds. */
    MEASURE_DETAIL,      /* A DateDetail. */
    MEASURE_EAST,        /* The offset from UTC, plus OFFSET_BIAS. */
    MEASURE_WEST,        /* OFFSET_BIAS less that offset. */
    MEASURES,
} TypeMeasure;

enum {
    OFFSET_BIAS = 1 << 15
};

typedef enum TypeForm {
    FORM_NULL,
    FORM_FLAT, /* Of the ValueType `flat`; see flat.h. */
    FORM_DAYS,
    FORM_NANOSECONDS,
    FORM_DECIMAL_128,
    FORM_DECIMAL_256,
    FORM_UUID,
    FORM_JSON, /* Text, in GraphSON where plain JSON would make two values look alike. */
    FORM_GRAPHSON,
    FORM_LIST,
    FORM_STRUCT,
    FORM_MAP,
} TypeForm;

typedef struct InferredType InferredType;

typedef struct InferredField {
    Value key;
    InferredType *type;
    uint64_t uses;
    uint64_t place;   /* The greatest position that it had in any map. */
    const char *name; /* Set when the type is settled. */
} InferredField;

typedef VECTOR(InferredField) InferredFields;

struct InferredType {
    uint32_t types;          /* A bit for each ValueType. */
    uint64_t most[MEASURES]; /* The greatest value of each measure. */
    InferredType *item;      /* Of lists. */

    /* The keys of maps are fields until there are too many, or one cannot be a name. From then on
     * they are data, and only the types of all keys and of all values are kept. */
    uint64_t maps;
    uint64_t empty_maps;
    ValueSet keys;
    InferredFields fields;
    InferredType *key;
    InferredType *value;

    /* Set when it is settled; see schema.h. */
    TypeForm form;
    ValueType flat;
};

/* The VALUE_BIT of every type among the values. */
uint32_t inferred_types_of(const Value *values, size_t count);

/* Notes values whose `types` are known, and which lie `depth` collections deep. The type keeps no
 * pointer into them or into `scratch`. */
MUST_CHECK bool inferred_add(Arena *arena, Arena *scratch, InferredType *type, const Value *values,
                             size_t count, uint32_t types, int depth);

/* For `count` values of `record_type` that have been split into columns. inferred_add_records notes
 * the records. inferred_add_key gives the type in which to note the column of the key at
 * `place`. */
void inferred_add_records(InferredType *type, ValueType record_type, size_t count);
MUST_CHECK InferredType *inferred_add_key(Arena *arena, InferredType *type, Value key, size_t place,
                                          size_t uses);

/* Notes all that `other` has seen. */
MUST_CHECK bool inferred_merge(Arena *arena, InferredType *type, const InferredType *other);

/* Serialises a type for other ranks. A decoded type may only be merged into another. */
MUST_CHECK bool inferred_encode(Buffer *buffer, const InferredType *type);
MUST_CHECK bool inferred_decode(Cursor *cursor, InferredType *type);

/* Stops treating the keys of maps as fields, so that they become an Arrow map and not a struct. */
MUST_CHECK bool inferred_drop_fields(Arena *arena, InferredType *type);
