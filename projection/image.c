#include "projection/image.h"

#include "base/protobuf.h"
#include "base/threads.h"
#include "projection/catalog.pb-c.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

enum {
    IMAGE_LAYOUT = 1, /* Change it with the walk below, or with the order that building gives. */
    ALIGNMENT = 64,
    STRETCH_BYTES = 4 << 20,
};

typedef struct Stretch {
    Text bytes;
    uint64_t offset;
    uint64_t *checksum;
} Stretch;

/* Saving and opening walk the projection alike: one notes its parts, and the other sets them. */
typedef struct Walk {
    Projection *projection;
    Arena *scratch;
    const char *path;
    File *file; /* Only when saving. */
    Text mapped;
    Catalog__Image *footer;
    size_t numbers; /* How many of each have been passed. */
    size_t keys;
    size_t arrays;
    uint64_t size;
    VECTOR(Stretch) stretches;
} Walk;

static bool damaged(const Walk *walk) {
    return fail_damaged(arena_context(walk->scratch), walk->path);
}

#define WALK_NUMBER(walk, number) walk_number(walk, &(number), sizeof(number))

static bool walk_number(Walk *walk, void *number, size_t size) {
    uint64_t word = 0;
    memcpy(&word, number, size);
    TRY(!walk->file || MESSAGE_PUSH(walk->scratch, walk->footer, numbers, word));
    TRY(walk->numbers < walk->footer->n_numbers || damaged(walk));
    memcpy(number, &walk->footer->numbers[walk->numbers++], size);
    return true;
}

static bool walk_key(Walk *walk, const char **key) {
    TRY(!walk->file || MESSAGE_PUSH(walk->scratch, walk->footer, keys, (char *)*key));
    TRY(walk->keys < walk->footer->n_keys || damaged(walk));
    *key = walk->footer->keys[walk->keys++];
    return true;
}

static bool note_array(Walk *walk, size_t size) {
    Catalog__Array *array;
    TRY(array = message_new(walk->scratch, &catalog__array__descriptor));
    array->offset = walk->size;
    array->size = size;
    array->n_checksums = divide_up(size, STRETCH_BYTES);
    walk->size += divide_up(size, ALIGNMENT) * ALIGNMENT;
    return ALLOCATE(walk->scratch, array->checksums, array->n_checksums) &&
           MESSAGE_PUSH(walk->scratch, walk->footer, arrays, array);
}

static bool list_stretches(Walk *walk, const Catalog__Array *array, const char *data) {
    for (size_t i = 0; i < array->n_checksums; i++) {
        size_t done = i * STRETCH_BYTES;
        Text bytes = {data + done, SMALLER(array->size - done, STRETCH_BYTES)};
        TRY(VECTOR_PUSH(walk->scratch, &walk->stretches,
                        (Stretch){bytes, array->offset + done, &array->checksums[i]}));
    }
    return true;
}

#define WALK_ARRAY(walk, pointer, count) walk_array(walk, &(pointer), (count) * sizeof *(pointer))

static bool walk_array(Walk *walk, void *pointer, size_t size) {
    const char **data = pointer;
    TRY(!walk->file || note_array(walk, size));
    TRY(walk->arrays < walk->footer->n_arrays || damaged(walk));
    const Catalog__Array *array = walk->footer->arrays[walk->arrays++];
    if (!walk->file) {
        TRY(array->size == size || damaged(walk));
        *data = walk->mapped.data + array->offset;
    }
    return !walk->file || list_stretches(walk, array, *data);
}

#define WALK_VECTOR(walk, vector) \
    (WALK_NUMBER(walk, (vector).count) && WALK_ARRAY(walk, (vector).items, (vector).count))

static bool walk_labelling(Walk *walk, Labelling *labelling, uint64_t count) {
    return WALK_NUMBER(walk, labelling->width) && WALK_NUMBER(walk, labelling->only) &&
           walk_array(walk, &labelling->items, count * labelling->width);
}

static bool walk_vertices(Walk *walk) {
    Projection *projection = walk->projection;
    Ownership *ownership = &projection->ownership;
    ownership->sharding = projection->snapshot->sharding;
    ownership->ranks = arena_context(walk->scratch)->ranks;
    TRY(WALK_ARRAY(walk, ownership->cuts,
                   ownership->sharding.shards * (size_t)(ownership->ranks + 1)));
    TRY(walk->file || ownership_number(projection->arena, ownership));
    TRY(WALK_NUMBER(walk, projection->totals[KIND_VERTEX]));
    TRY(projection->totals[KIND_VERTEX] == ownership->slots ||
        WALK_ARRAY(walk, projection->alive, bitmap_words(ownership->slots)));

    TRY(WALK_NUMBER(walk, projection->owned));
    TRY(WALK_ARRAY(walk, projection->uuids, projection->owned));
    TRY(WALK_ARRAY(walk, projection->by_id, projection->owned));
    return walk_labelling(walk, &projection->vertex_labels, projection->owned);
}

static bool walk_mirrors(Walk *walk) {
    Mirrors *mirrors = &walk->projection->mirrors;
    mirrors->rank = arena_context(walk->scratch)->rank;
    mirrors->ranks = arena_context(walk->scratch)->ranks;
    mirrors->owned = walk->projection->owned;
    TRY(WALK_ARRAY(walk, mirrors->starts, (size_t)mirrors->ranks + 1));
    TRY(WALK_ARRAY(walk, mirrors->shared_starts, (size_t)mirrors->ranks + 1));
    return WALK_ARRAY(walk, mirrors->originals, mirrors_locals(mirrors) - mirrors->owned) &&
           WALK_ARRAY(walk, mirrors->shared, mirrors_shared_count(mirrors));
}

static bool walk_side(Walk *walk, Side side) {
    Adjacency *adjacency = &walk->projection->sides[side];
    TRY(WALK_ARRAY(walk, adjacency->starts, (size_t)walk->projection->owned + 1));
    EdgeIndex edges = projection_edges(walk->projection, side);
    return WALK_ARRAY(walk, adjacency->neighbours, edges) &&
           walk_labelling(walk, &adjacency->labels, edges);
}

static bool walk_column(Walk *walk, Column *column) {
    TRY(WALK_NUMBER(walk, column->type) && WALK_NUMBER(walk, column->variant));
    TRY(WALK_NUMBER(walk, column->width) && WALK_NUMBER(walk, column->rows));
    TRY(WALK_NUMBER(walk, column->count) && WALK_VECTOR(walk, column->presence));
    TRY(!column_is_sparse(column) || WALK_VECTOR(walk, column->listed));
    return WALK_VECTOR(walk, column->data) && WALK_VECTOR(walk, column->ends);
}

static bool walk_columns(Walk *walk, ElementKind kind, Facet facet) {
    Projection *projection = walk->projection;
    const Dictionary *loaded = &projection->loaded[kind][facet];
    size_t count = facet == FACET_ID && !projection->load_id ? 0 : loaded->keys.count;
    TRY(WALK_NUMBER(walk, count));
    for (size_t i = 0; i < count; i++) {
        const char *key = walk->file ? loaded->keys.items[i].data : NULL;
        Column *column;
        TRY(walk_key(walk, &key));
        TRY(walk->file || projection_note_loaded(projection, kind, facet, key));
        TRY(column = rows_column(&projection->columns[kind], facet, key));
        TRY(walk_column(walk, column));
    }
    return true;
}

static bool walk_projection(Walk *walk) {
    TRY(walk_vertices(walk) && walk_mirrors(walk));
    TRY(WALK_NUMBER(walk, walk->projection->totals[KIND_EDGE]));
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(!direction_has(walk->projection->direction, side) || walk_side(walk, side));
    }
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        for (Facet facet = FACET_VALUES; facet <= FACET_ID; facet++) {
            TRY(walk_columns(walk, kind, facet));
        }
    }
    return true;
}

static bool write_stretch(void *job, size_t index, int thread) {
    (void)thread;
    const Walk *walk = job;
    const Stretch *stretch = &walk->stretches.items[index];
    *stretch->checksum = hash_text(stretch->bytes);
    return file_write_at(walk->file, stretch->offset, stretch->bytes);
}

/* It is not synced: a checksum catches what a power cut leaves. */
static bool save(Walk *walk, const char *temporary) {
    Context *context = arena_context(walk->scratch);
    TRY(walk->file = file_open(walk->scratch, temporary, O_WRONLY | O_CREAT | O_EXCL));
    /* The lock tells the catalog that the file has not been abandoned. */
    TRY(file_lock(walk->file, LOCK_EX));
    TRY(walk->footer = message_new(walk->scratch, &catalog__image__descriptor));
    walk->footer->layout = IMAGE_LAYOUT;
    TRY(walk_projection(walk));
    TRY(threads_run(context, walk->stretches.count, write_stretch, walk));

    Buffer footer = {walk->scratch};
    TRY(message_seal(&footer, &walk->footer->base));
    TRY(buffer_append(&footer, &walk->size, sizeof walk->size));
    TRY(file_write_at(walk->file, walk->size, buffer_text(&footer)));
    return rename(temporary, walk->path) == 0 || fail_system(context, "write", walk->path);
}

bool image_save(Projection *projection, const char *path, uint64_t *size) {
    Walk walk = {projection, .path = path};
    const char *temporary;
    TRY(walk.scratch = arena_child(projection->arena));
    TRY(temporary = arena_format(walk.scratch, "%s.%016lx.tmp", path, unique_token()));
    bool saved = save(&walk, temporary);
    path_remove(temporary);
    arena_close(walk.scratch);
    *size = walk.size;
    return saved;
}

static bool verify_stretch(void *job, size_t index, int thread) {
    (void)thread;
    const Walk *walk = job;
    const Stretch *stretch = &walk->stretches.items[index];
    return hash_text(stretch->bytes) == *stretch->checksum || damaged(walk);
}

/* Arrays follow one another, padded with zeroes, so that every byte is accounted for. */
static bool list_arrays(Walk *walk) {
    uint64_t end = 0;
    for (size_t i = 0; i < walk->footer->n_arrays; i++) {
        const Catalog__Array *array = walk->footer->arrays[i];
        TRY((array->offset == end && array->size <= walk->size - end &&
             array->n_checksums == divide_up(array->size, STRETCH_BYTES)) ||
            damaged(walk));
        TRY(list_stretches(walk, array, walk->mapped.data + end));
        for (end += array->size; end % ALIGNMENT; end++) {
            TRY((end < walk->size && walk->mapped.data[end] == 0) || damaged(walk));
        }
    }
    return end == walk->size || damaged(walk);
}

static bool map_and_verify(Walk *walk, Arena *arena) {
    TRY(walk->scratch = arena_child(arena));
    TRY(file_map(arena, walk->path, &walk->mapped));
    TRY(walk->mapped.length >= sizeof walk->size || damaged(walk));
    walk->mapped.length -= sizeof walk->size;
    memcpy(&walk->size, walk->mapped.data + walk->mapped.length, sizeof walk->size);
    TRY(walk->size <= walk->mapped.length || damaged(walk));
    TRY(walk->footer = message_unseal(walk->scratch, &catalog__image__descriptor,
                                      text_from(walk->mapped, walk->size), walk->path));
    return list_arrays(walk) &&
           threads_run(arena_context(arena), walk->stretches.count, verify_stretch, walk);
}

bool image_verify(Arena *arena, const char *path) {
    return map_and_verify(&(Walk){.path = path}, arena);
}

bool image_open(Projection *projection, const char *path) {
    Walk walk = {projection, .path = path};
    TRY(map_and_verify(&walk, projection->arena));
    if (walk.footer->layout != IMAGE_LAYOUT) {
        return fail(arena_context(walk.scratch), ERROR_IO, "%s is of another release", path);
    }
    TRY(walk_projection(&walk));
    arena_close(walk.scratch);
    return mirrors_index(projection->arena, &projection->mirrors);
}
