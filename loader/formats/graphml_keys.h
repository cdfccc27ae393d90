/* The <key> declarations of a GraphML file, which give each <data> its name and type. Local. */
#pragma once

#include "base/hash_table.h"
#include "base/value.h"
#include "loader/key_types.h"
#include "partition/sharding.h"

typedef struct GraphmlKey {
    Text name;
    ValueType type;
    bool named;    /* It has an attr.name. Markup under any other key is a program's own. */
    bool foreign;  /* yEd's drawing, which is no property. */
    bool declared; /* Otherwise a <data> was the first to name it. */
    bool applies[ELEMENT_KINDS];
    Value preset;     /* Its <default>, or absent. */
    uint64_t element; /* The number of the last element that had a value under it. */
} GraphmlKey;

/* Begin with graphml_keys_empty. */
typedef struct GraphmlKeys {
    Arena *arena;
    const KeyTypes *types;         /* A key that is among them is read as text. */
    Dictionary ids[ELEMENT_KINDS]; /* TinkerPop gives a node's key and an edge's the same id. */
    VECTOR(GraphmlKey *) keys[ELEMENT_KINDS];
    VECTOR(GraphmlKey *) with_presets;
    size_t declarations;
} GraphmlKeys;

static inline GraphmlKeys graphml_keys_empty(Arena *arena, const KeyTypes *types) {
    return (GraphmlKeys){arena, types, {{{arena}}, {{arena}}}};
}

/* Adds the key that these attributes describe. If they cannot, it sets `*fault` instead. `*key` is
 * NULL if the same has been declared before. */
MUST_CHECK bool graphml_keys_declare(GraphmlKeys *keys, const char **attributes, GraphmlKey **key,
                                     const char **fault);

/* The key that a <data> names, or NULL. */
GraphmlKey *graphml_keys_find(const GraphmlKeys *keys, ElementKind kind, Text id);

/* Adds a key that is never declared. It holds strings, under its id. */
MUST_CHECK bool graphml_keys_assume(GraphmlKeys *keys, ElementKind kind, Text id, GraphmlKey **key);

/* The value that `text` spells, which is absent if it is blank and the key is not for strings. It
 * is kept in `arena`; so is `*fault`, which is set instead if the text is of another type. A
 * number that needs more than the 32 bits of an int or a float gets a wider type. */
MUST_CHECK bool graphml_key_read(const GraphmlKey *key, Text text, Arena *arena, Value *value,
                                 const char **fault);
