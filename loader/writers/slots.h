/* For formats that declare a type for each key in a header, and hold values as text. A slot is one
 * such declaration: a column of CSV, or a <key> of GraphML. A key gets a slot for each type that it
 * has, so that mixed types survive, unless the format lets a name be declared only once. Everything
 * here is local. */
#pragma once

#include "loader/writers/writer.h"

/* How a format holds the values of one type. */
typedef struct SlotType {
    ValueType held; /* The type itself or a wider one; VALUE_ABSENT means a string. */
    const char *name;
} SlotType;

typedef struct KeySlot {
    uint32_t key;
    const char *type_name;
    bool multi; /* The key may have several values. */
} KeySlot;

typedef struct KeySlots {
    const SlotType *types; /* By ValueType. */
    VECTOR(KeySlot) all;   /* By key, then by type. */
    Indexes firsts;        /* By key, as the next. */
    Indexes held_types;
    bool one_per_key; /* Its type is then one that can spell all values of the key. */
} KeySlots;

/* Whether the format's header can name the key. */
typedef bool KeyTest(ElementKind kind, Text key);

/* The slots of both kinds, as an array by kind. */
MUST_CHECK KeySlots *slots_open(Arena *arena, const KeyTable *keys, const SlotType *types,
                                KeyTest *can_name, bool one_per_key);

/* The slot of a property, or NOT_FOUND if its key has none. Notes what is lost: all of it, or else
 * its id, its meta-properties, and its type if that changes. */
uint32_t slots_place(WriteBuffer *out, const KeySlots *slots, ElementKind kind,
                     const ExportedProperty *property);

/* Adds a value as text, without escapes. A collection becomes plain JSON. */
MUST_CHECK bool slots_add_value(Buffer *buffer, Value value);

/* Notes a loss if the id is neither an integer nor a string, and so loses its type as text. */
void slots_check_id(WriteBuffer *out, Value id);
