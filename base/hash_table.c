#include "base/hash_table.h"

/* xxh_x86dispatch.h makes XXH3 choose its vector instructions at run time. */
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#endif

uint64_t hash_text(Text text) {
    return XXH3_64bits(text.data, text.length);
}

bool hash_table_reserve(HashTable *table, size_t count) {
    if (count * 2 <= table->capacity) {
        return true;
    }
    if (count >= NOT_FOUND / 2) {
        return fail(arena_context(table->arena), ERROR_LIMIT,
                    "one rank would hold more than 2 billion distinct keys; add ranks");
    }
    int bits = LARGER(3, bit_width(count * 2 - 1));
    HashTable grown = {table->arena, NULL, (size_t)1 << bits, 64 - bits, table->count};
    TRY(ALLOCATE_ZEROED(table->arena, grown.slots, grown.capacity));

    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].after) {
            size_t at = hash_table_home(&grown, table->slots[i].key);
            while (grown.slots[at].after) {
                at = (at + 1) & (grown.capacity - 1);
            }
            grown.slots[at] = table->slots[i];
        }
    }
    arena_release(table->slots);
    *table = grown;
    return true;
}

void hash_table_release(HashTable *table) {
    arena_release(table->slots);
    *table = (HashTable){table->arena};
}

typedef struct SoughtText {
    const Dictionary *dictionary;
    Text key;
} SoughtText;

/* Text that is shorter than a word is its own key, with its length in the top byte, so a look-up
 * need not fetch the copy. Longer text has its hash, with the top bit set. */
static uint64_t key_of_text(Text text) {
    if (text.length >= sizeof(uint64_t)) {
        return hash_text(text) | UINT64_C(1) << 63;
    }
    uint64_t key = (uint64_t)text.length << 56;
    for (size_t i = 0; i < text.length; i++) {
        key |= (uint64_t)(unsigned char)text.data[i] << 8 * i;
    }
    return key;
}

static bool is_sought_text(const void *sought, uint32_t ordinal) {
    const SoughtText *text = sought;
    return text->key.length < sizeof(uint64_t) ||
           text_equal(text->dictionary->keys.items[ordinal], text->key);
}

uint32_t dictionary_find(const Dictionary *dictionary, Text key) {
    SoughtText sought = {dictionary, key};
    return hash_table_find_by(&dictionary->table, key_of_text(key), is_sought_text, &sought);
}

bool dictionary_intern(Dictionary *dictionary, Text key, uint32_t *ordinal) {
    Arena *arena = dictionary->table.arena;
    SoughtText sought = {dictionary, key};
    TRY(VECTOR_RESERVE(arena, &dictionary->keys, 1));
    TRY(hash_table_intern_by(&dictionary->table, key_of_text(key), is_sought_text, &sought,
                             ordinal));
    if (*ordinal == dictionary->keys.count) {
        /* The slot is taken, so its key must be readable even if the copy fails. */
        Text *kept = &dictionary->keys.items[dictionary->keys.count++];
        *kept = (Text){arena_copy(arena, key), 0};
        TRY(kept->data);
        kept->length = key.length;
    }
    return true;
}
