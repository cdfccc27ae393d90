/* Java's objects as Kryo 3 writes them, with the classes that TinkerPop's Gryo and JanusGraph
 * register. Gryo's versions 1 and 3 have the same numbers and encodings for all that a graph holds.
 * No count is trusted beyond the bytes that are left. Everything here is local.
 *
 * A function is false if the record has a fault, or else on failure. */
#pragma once

#include "base/time_zone.h"

/* An object that a later one may refer to. */
typedef struct KryoObject {
    Value value;   /* Absent while it is being read. */
    uint64_t size; /* In bytes, with its references written out. */
    int height;    /* Of its nested collections. */
} KryoObject;

typedef struct Kryo {
    Arena *arena;
    Text rest;
    char fault[512]; /* What is wrong with the record. Empty if the load itself has failed. */

    VECTOR(KryoObject) objects;
    Names class_names;  /* Of the classes that are not registered. */
    uint64_t referred;  /* The sizes of the objects that references have stood for... */
    uint64_t allowance; /* ...and how much that may be. */
    int depth;
    int deepest;

    Arena *lasting; /* For what outlives a record: */
    Text zone_name;
    const TimeZone *zone;
} Kryo;

/* The numbers that the classes are registered with. */
typedef enum KryoClassId {
    KRYO_INT = 0,
    KRYO_STRING = 1,
    KRYO_FLOAT = 2,
    KRYO_BOOL = 3,
    KRYO_SHORT = 6,
    KRYO_LONG = 7,
    KRYO_DOUBLE = 8, /* The last of the primitives. */
    KRYO_ARRAY_LIST = 10,
    KRYO_HASH_MAP = 11,
    KRYO_LINKED_HASH_MAP = 47,
    KRYO_LOCAL_DATE_TIME = 96,
    KRYO_LOCAL_TIME = 97,
    KRYO_ZONE_OFFSET = 105,
    KRYO_FIRST_CUSTOM = 65536, /* An IoRegistry numbers its classes from here. */
} KryoClassId;

typedef struct KryoClass {
    uint32_t id;
    const char *name;
    bool (*read)(Kryo *kryo, const struct KryoClass *class,
                 Value *value); /* NULL if it is refused. */
    ValueType type;
    uint8_t variant;
    const char *graphson; /* The type of an opaque value. */
} KryoClass;

/* The tables of classes. Each ends with a row whose name is NULL. */
extern const KryoClass KRYO_SCALARS[];
extern const KryoClass KRYO_COLLECTIONS[];
extern const KryoClass KRYO_TIMES[];
extern const KryoClass KRYO_JANUSGRAPH[];

/* Begins a record, whose first object is the StarGraph. Its values point into `record` or `arena`.
 */
MUST_CHECK bool kryo_begin(Kryo *kryo, Text record);

void kryo_set_fault(Kryo *kryo, const char *format, ...) FORMATS(2, 3);

/* Sets the fault, and is false. */
#define kryo_refuse(...) (kryo_set_fault(__VA_ARGS__), context_failure())

/* Reads what Kryo's writeClassAndObject writes. Only kryo_read_id accepts JanusGraph's
 * RelationIdentifier. */
MUST_CHECK bool kryo_read_any(Kryo *kryo, Value *value);
MUST_CHECK bool kryo_read_id(Kryo *kryo, Value *id);

/* Reads what Kryo's writeObject and writeObjectOrNull write, for which the reader knows the
 * class. */
MUST_CHECK bool kryo_read(Kryo *kryo, uint32_t id, Value *value);
MUST_CHECK bool kryo_read_or_null(Kryo *kryo, uint32_t id, Value *value);

/* The encodings of Kryo's Output. */
MUST_CHECK bool kryo_take(Kryo *kryo, uint64_t size, Text *bytes);
MUST_CHECK bool kryo_take_fixed(Kryo *kryo, size_t size, int64_t *integer); /* Signed. */
MUST_CHECK bool kryo_take_varint(Kryo *kryo, uint64_t *word);
MUST_CHECK bool kryo_take_string(Kryo *kryo, Value *string); /* Or null. */

/* Fails if fewer bytes are left than that many items take at the least. */
MUST_CHECK bool kryo_check_count(Kryo *kryo, uint64_t count);

/* An opaque value of the class's GraphSON type, whose body is a string. */
MUST_CHECK bool kryo_make_opaque(Kryo *kryo, const KryoClass *class, Text body, Value *value);

/* Takes one UTF-16 unit after another, and appends whole characters. `*high` begins as 0, and must
 * end so. */
MUST_CHECK bool kryo_add_unit(Kryo *kryo, Buffer *text, int32_t unit, int32_t *high);
