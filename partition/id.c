#include "partition/id.h"

#include "base/number.h"
#include "base/sort.h"

#include <endian.h>
#include <inttypes.h>

enum {
    FEWEST_FOR_RADIX = 8,
    LONGEST_RADIX = 256, /* In bytes. It bounds the depth of the recursion. */
};

Value id_normal_of_text(Value id) {
    int64_t integer;
    return integer_from_canonical(value_text(id), &integer)
               ? value_of_long(integer)
               : value_of_text(VALUE_STRING, value_text(id));
}

static int compare_normal(Value a, Value b) {
    if (a.type != b.type) {
        return COMPARE(a.type, b.type);
    }
    return a.type == VALUE_LONG ? COMPARE(a.integer, b.integer)
                                : text_compare(value_text(a), value_text(b));
}

int id_compare(Value a, Value b) {
    return compare_normal(id_normal(a), id_normal(b));
}

static int order_texts(const void *ids, uint32_t a, uint32_t b) {
    return text_compare(value_text(((const Value *)ids)[a]), value_text(((const Value *)ids)[b]));
}

/* The eight bytes from `offset` on, as a key that sorts as they do. */
static uint64_t bytes_at(Value id, size_t offset) {
    uint64_t word = 0;
    if (id.length > offset) {
        memcpy(&word, id.text + offset, SMALLER(id.length - offset, sizeof word));
    }
    return be64toh(word);
}

/* Radix sorts texts that agree up to `offset` by their next eight bytes, and recurses on each group
 * that still agrees, since ids often share a long prefix, as URLs do. `keys` is scratch. */
static bool sort_texts(Arena *arena, const Value *ids, uint32_t *order, uint64_t *keys,
                       size_t count, size_t offset) {
    bool has_more = false;
    for (size_t i = 0; count >= FEWEST_FOR_RADIX && i < count; i++) {
        keys[i] = bytes_at(ids[order[i]], offset);
        has_more |= ids[order[i]].length > offset;
    }
    if (!has_more || offset >= LONGEST_RADIX) {
        sort_indexes(order, count, order_texts, ids);
        return true;
    }

    TRY(sort_keys(arena, keys, order, count));
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && keys[end] == keys[begin]) {
            end++;
        }
        TRY(end - begin == 1 || sort_texts(arena, ids, order + begin, keys + begin, end - begin,
                                           offset + sizeof *keys));
    }
    return true;
}

/* Puts the integers before the texts, and radix sorts both. */
static bool sort_ids(Arena *arena, const Value *ids, size_t count, uint32_t *order) {
    uint64_t *keys;
    TRY(ALLOCATE(arena, keys, count));
    size_t integers = 0;
    size_t first_text = count;
    for (size_t i = 0; i < count; i++) {
        Value id = id_normal(ids[i]);
        if (id.type == VALUE_LONG) {
            keys[integers] = sort_key_of_integer(id.integer);
        }
        order[id.type == VALUE_LONG ? integers++ : --first_text] = (uint32_t)i;
    }

    TRY(sort_keys(arena, keys, order, integers) &&
        sort_texts(arena, ids, order + integers, keys + integers, count - integers, 0));
    arena_release(keys);
    return true;
}

uint32_t *id_sort(Arena *arena, const Value *ids, size_t count) {
    uint32_t *order = sort_identity(arena, count);
    return order && sort_ids(arena, ids, count, order) ? order : NULL;
}

const char *id_describe(Arena *arena, Value id) {
    id = id_normal(id);
    const char *text = id.type == VALUE_LONG
                           ? arena_format(arena, "%" PRId64, id.integer)
                           : arena_format(arena, "\"%.*s\"", TEXT_ARGUMENTS(value_text(id)));
    return text ? text : "?";
}

typedef struct SoughtId {
    const IdMap *map;
    Value id;
} SoughtId;

/* An integer is its own key, so only text, on either side, can share a key with another id. */
static bool is_sought_id(const void *data, uint32_t ordinal) {
    const SoughtId *sought = data;
    return (!sought->map->has_text && sought->id.type == VALUE_LONG) ||
           compare_normal(sought->map->ids.items[ordinal], sought->id) == 0;
}

Value id_of_property(Value vertex_id, Text key, uint32_t ordinal, int bits) {
    uint64_t hash = hash_combine(hash_mix(id_key(id_normal(vertex_id))), hash_text(key));
    return value_of_long((int64_t)(hash_combine(hash, ordinal) >> (64 - bits)));
}

uint32_t id_map_find(const IdMap *map, Value id) {
    SoughtId sought = {map, id_normal(id)};
    return hash_table_find_by(&map->table, id_key(sought.id), is_sought_id, &sought);
}

bool id_map_intern(IdMap *map, Value id, uint32_t *ordinal) {
    SoughtId sought = {map, id_normal(id)};
    TRY(VECTOR_RESERVE(map->table.arena, &map->ids, 1));
    TRY(hash_table_intern_by(&map->table, id_key(sought.id), is_sought_id, &sought, ordinal));
    if (*ordinal == map->ids.count) {
        map->ids.items[map->ids.count++] = sought.id;
        map->has_text |= sought.id.type != VALUE_LONG;
        TRY(value_keep(map->table.arena, &map->ids.items[*ordinal]));
    }
    return true;
}

bool id_map_intern_integers(IdMap *map, const uint64_t *ids, size_t count, uint32_t *ordinals) {
    enum {
        LOOK_AHEAD = 16
    };
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count && map->table.count) {
            __builtin_prefetch(map->table.slots +
                               hash_table_home(&map->table, ids[i + LOOK_AHEAD]));
        }
        ordinals[i] = map->has_text ? NOT_FOUND : hash_table_find(&map->table, ids[i]);
        if (ordinals[i] == NOT_FOUND) {
            TRY(id_map_intern(map, value_of_long((int64_t)ids[i]), &ordinals[i]));
        }
    }
    return true;
}
