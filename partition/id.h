/* The ids that users give to vertices and edges. Two ids are the same when they are spelled the
 * same, whatever their types: 1, 1L and "1". Everything here is local. */
#pragma once

#include "base/hash_table.h"
#include "base/value.h"

/* Whether `value` can be an id: an integer, or anything that is held as text. */
static inline bool id_is_valid(Value value) {
    return value_is_integer(value) || value_has_text(value);
}

/* The id that a query means by a value. A real without a fraction is that integer. */
static inline Value id_sought(Value value) {
    bool whole = value_is_real(value) && value.real > -0x1p63 && value.real < 0x1p63 &&
                 value.real == (double)(int64_t)value.real;
    return whole ? value_of_long((int64_t)value.real) : value;
}

Value id_normal_of_text(Value id);

/* A long if the id is spelled as one, and otherwise a string. */
static inline Value id_normal(Value id) {
    return value_is_integer(id) ? value_of_long(id.integer) : id_normal_of_text(id);
}

/* A word for a normal id: an integer itself, or the hash of a text. */
static inline uint64_t id_key(Value normal) {
    return normal.type == VALUE_LONG ? normal.word : hash_text(value_text(normal));
}

/* The order that "smallest id" refers to: integers by value, then text by bytes. 0 for the same
 * id. */
int id_compare(Value a, Value b);

/* Puts the numbers 0 to count - 1 in the order of their ids. */
MUST_CHECK uint32_t *id_sort(Arena *arena, const Value *ids, size_t count);

/* The id as a message shows it: 7 or "u7". Never fails; at worst it is "?". */
const char *id_describe(Arena *arena, Value id);

/* The id of a vertex property that was given none: a hash of its vertex's id, its key, and its
 * place among the values of that key. See schema_property_id_bits. */
Value id_of_property(Value vertex_id, Text key, uint32_t ordinal, int bits);

/* Numbers distinct ids in the order first seen. Begin with `IdMap map = {{arena}}`. */
typedef struct IdMap {
    HashTable table;
    Values ids; /* Normal, and kept in the map's arena. */
    bool has_text;
} IdMap;

uint32_t id_map_find(const IdMap *map, Value id);
MUST_CHECK bool id_map_intern(IdMap *map, Value id, uint32_t *ordinal);

/* Like id_map_intern for each of an array of integer ids, but faster. */
MUST_CHECK bool id_map_intern_integers(IdMap *map, const uint64_t *ids, size_t count,
                                       uint32_t *ordinals);
