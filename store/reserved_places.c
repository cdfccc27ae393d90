/* The note is a word for each shard's next place and one for the base of ids, first of the vertices
 * and then of the edges. A hash of those and of the database's identity follows. */
#include "store/reserved_places.h"

#include "base/cluster.h"
#include <fcntl.h>

static size_t count_words(const Manifest *manifest) {
    return ELEMENT_KINDS * ((size_t)manifest->shards + 1);
}

static uint64_t hash_words(const Manifest *manifest, const uint64_t *words) {
    return hash_combine(
        manifest->identity,
        hash_text((Text){(const char *)words, count_words(manifest) * sizeof *words}));
}

bool places_reserve(const Database *database, Arena *arena, const Manifest *base,
                    const Manifest *next) {
    Buffer note = {arena};
    size_t size = next->shards * sizeof(uint64_t);
    bool grows = false;
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = next->elements[kind];
        grows |= memcmp(elements->next_places, base->elements[kind]->next_places, size) != 0;
        TRY(buffer_append(&note, elements->next_places, size) &&
            buffer_append(&note, &elements->id_base, sizeof elements->id_base));
    }

    uint64_t hash = hash_words(next, (const uint64_t *)note.items);
    const char *path;
    const File *file;
    return !grows || !database->transaction->shows_ids ||
           (buffer_append(&note, &hash, sizeof hash) &&
            (path = database_path(database, arena, "LOCK")) &&
            (file = file_reopen(arena, path, O_WRONLY)) &&
            file_write_at(file, 0, buffer_text(&note)));
}

/* `*note` is empty unless the file has a whole one for this database. */
static bool read_note(const Database *database, Arena *arena, const Manifest *next, Text *note) {
    size_t count = count_words(next);
    const char *path;
    const File *file;
    uint64_t size;
    uint64_t *words;
    TRY((path = database_path(database, arena, "LOCK")) &&
        (file = file_reopen(arena, path, O_RDONLY)) && file_size(file, &size));
    if (size < (count + 1) * sizeof *words) {
        return true;
    }

    TRY(ALLOCATE(arena, words, count + 1) &&
        file_read_at(file, 0, words, (count + 1) * sizeof *words));
    *note = (Text){(const char *)words,
                   words[count] == hash_words(next, words) ? count * sizeof *words : 0};
    return true;
}

bool places_skip_reserved(const Database *database, Arena *arena, Manifest *next) {
    Text note = {0};
    TRY((arena_context(arena)->rank != 0 || read_note(database, arena, next, &note)) &&
        cluster_broadcast(arena, 0, &note));

    const uint64_t *words = (const uint64_t *)note.data;
    for (ElementKind kind = KIND_VERTEX; note.length && kind < ELEMENT_KINDS; kind++) {
        Elements *elements = next->elements[kind];
        for (uint32_t shard = 0; shard < next->shards; shard++) {
            elements->next_places[shard] = LARGER(elements->next_places[shard], words[shard]);
        }
        elements->id_base = LARGER(elements->id_base, words[next->shards]);
        words += next->shards + 1;
    }
    return true;
}
