#include "projection/image.h"

#include "base/file.h"
#include "base/protobuf.h"
#include "base/threads.h"
#include "projection/catalog.pb-c.h"
#include "store/disk_cache.h"
#include "store/permissions.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

enum {
    ALIGNMENT = 64,
    TAIL_BYTES = 40, /* At most, for the tag, the seal and the offset of the footer. */
    STRETCH_BYTES = 4 << 20,
};

typedef struct ChecksummedStretch {
    Text bytes;
    uint64_t offset;
    uint64_t *checksum;
} ChecksummedStretch;

struct Walk {
    Arena *arena; /* NULL when saving. */
    Arena *scratch;
    const char *path;
    File *file;
    Text mapped;
    Catalog__Image *footer;
    size_t numbers; /* The numbers, keys and arrays that have been walked so far. */
    size_t keys;
    size_t arrays;
    uint64_t size;
    VECTOR(ChecksummedStretch) stretches;
};

static bool damaged(const Walk *walk) {
    return fail_damaged(arena_context(walk->scratch), walk->path);
}

bool walk_number(Walk *walk, void *number, size_t size) {
    uint64_t word = 0;
    memcpy(&word, number, size);
    TRY(walk->arena || MESSAGE_PUSH(walk->scratch, walk->footer, numbers, word));
    TRY(walk->numbers < walk->footer->n_numbers || damaged(walk));
    memcpy(number, &walk->footer->numbers[walk->numbers++], size);
    return true;
}

bool walk_text(Walk *walk, const char **text) {
    TRY(walk->arena || MESSAGE_PUSH(walk->scratch, walk->footer, keys, (char *)*text));
    TRY(walk->keys < walk->footer->n_keys || damaged(walk));
    *text = walk->footer->keys[walk->keys++];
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
                        (ChecksummedStretch){bytes, array->offset + done, &array->checksums[i]}));
    }
    return true;
}

bool walk_array(Walk *walk, void *pointer, size_t size) {
    const char **data = pointer;
    TRY(walk->arena || note_array(walk, size));
    TRY(walk->arrays < walk->footer->n_arrays || damaged(walk));
    const Catalog__Array *array = walk->footer->arrays[walk->arrays++];
    if (walk->arena) {
        TRY(array->size == size || damaged(walk));
        *data = walk->mapped.data + array->offset;
    }
    return walk->arena || list_stretches(walk, array, *data);
}

bool walk_labelling(Walk *walk, Labelling *labelling, uint64_t count) {
    return WALK_NUMBER(walk, labelling->width) && WALK_NUMBER(walk, labelling->only) &&
           walk_array(walk, &labelling->items, count * labelling->width);
}

bool walk_adjacency(Walk *walk, Adjacency *adjacency, VertexIndex rows) {
    TRY(WALK_ARRAY(walk, adjacency->starts, (size_t)rows + 1));
    EdgeIndex edges = adjacency->starts[rows];
    return WALK_ARRAY(walk, adjacency->neighbours, edges) &&
           walk_labelling(walk, &adjacency->labels, edges);
}

bool walk_column(Walk *walk, Column *column) {
    TRY(WALK_NUMBER(walk, column->type) && WALK_NUMBER(walk, column->variant));
    TRY(WALK_NUMBER(walk, column->width) && WALK_NUMBER(walk, column->rows));
    TRY(WALK_NUMBER(walk, column->count) && WALK_VECTOR(walk, column->presence));
    TRY(!column_is_sparse(column) || WALK_VECTOR(walk, column->listed));
    return WALK_VECTOR(walk, column->data) && WALK_VECTOR(walk, column->ends);
}

Arena *walk_arena(const Walk *walk) {
    return walk->arena;
}

Walk *image_begin(Arena *scratch) {
    Walk *walk;
    if (!ALLOCATE(scratch, walk, 1)) {
        return NULL;
    }
    *walk = (Walk){.scratch = scratch, .footer = message_new(scratch, &catalog__image__descriptor)};
    return walk->footer ? walk : NULL;
}

uint64_t image_size(const Walk *walk) {
    return walk->size;
}

static bool write_stretch(void *job, size_t index, int thread) {
    (void)thread;
    const Walk *walk = job;
    const ChecksummedStretch *stretch = &walk->stretches.items[index];
    *stretch->checksum = hash_text(stretch->bytes);
    return file_write_at(walk->file, stretch->offset, stretch->bytes);
}

/* The file is not synced: a checksum catches what a power cut leaves. */
static bool save(Walk *walk, const Database *database, const char *temporary, ImageTag *tag) {
    Context *context = arena_context(walk->scratch);
    TRY(permissions_create(database, temporary) || fail_system(context, "write", temporary));
    TRY(walk->file = file_open(walk->scratch, temporary, O_WRONLY));
    /* The lock tells other jobs that the file has not been abandoned. */
    TRY(file_lock(walk->file, LOCK_EX));

    /* Writing into preallocated blocks is a quarter faster. Not every file system can allocate
     * them. */
    fallocate(walk->file->descriptor, 0, 0, (off_t)walk->size);
    TRY(threads_run(context, walk->stretches.count, write_stretch, walk));

    Buffer footer = {walk->scratch};
    walk->footer->layout = tag->layout;
    walk->footer->basis = tag->basis;
    walk->footer->origin = tag->origin;
    TRY(message_seal(&footer, &walk->footer->base));
    uint64_t digest = hash_text(buffer_text(&footer));
    TRY(buffer_append(&footer, &walk->size, sizeof walk->size));
    TRY(file_write_at(walk->file, walk->size, buffer_text(&footer)));
    TRY(rename(temporary, walk->path) == 0 || fail_system(context, "write", walk->path));
    tag->digest = digest;
    return true;
}

bool image_save(Walk *walk, const Database *database, const char *path, ImageTag *tag) {
    const char *temporary;
    walk->path = path;
    TRY(temporary = arena_format(walk->scratch, "%s.%016lx.tmp", path, unique_token()));
    bool saved = save(walk, database, temporary, tag);
    path_remove(temporary);
    return saved;
}

bool image_offer(Walk *walk, const Database *database, const char *path, const char *kept_key,
                 ImageTag *tag) {
    uint64_t size =
        walk->size + protobuf_c_message_get_packed_size(&walk->footer->base) + TAIL_BYTES;
    if (disk_cache_admits(database, path, size, kept_key)) {
        TRY(image_save(walk, database, path, tag));
        disk_cache_sweep(database);
    }
    return true;
}

static bool verify_stretch(void *job, size_t index, int thread) {
    (void)thread;
    const Walk *walk = job;
    const ChecksummedStretch *stretch = &walk->stretches.items[index];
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

static bool map_and_verify(Walk *walk) {
    TRY(file_map(walk->arena, walk->path, &walk->mapped));
    TRY(walk->mapped.length >= sizeof walk->size || damaged(walk));
    walk->mapped.length -= sizeof walk->size;
    memcpy(&walk->size, walk->mapped.data + walk->mapped.length, sizeof walk->size);
    TRY(walk->size <= walk->mapped.length || damaged(walk));
    TRY(walk->footer = message_unseal(walk->scratch, &catalog__image__descriptor,
                                      text_from(walk->mapped, walk->size), walk->path));
    return list_arrays(walk) &&
           threads_run(arena_context(walk->arena), walk->stretches.count, verify_stretch, walk);
}

Walk *image_open(Arena *arena, Arena *scratch, const char *path, ImageTag *tag) {
    Walk *walk;
    if (!ALLOCATE(scratch, walk, 1)) {
        return NULL;
    }
    *walk = (Walk){arena, scratch, path};
    if (!map_and_verify(walk)) {
        return NULL;
    }
    *tag = (ImageTag){walk->footer->layout, walk->footer->basis, walk->footer->origin,
                      hash_text(text_from(walk->mapped, walk->size))};
    return walk;
}

bool image_verify(Arena *arena, const char *path) {
    return map_and_verify(&(Walk){arena, arena, path});
}

bool survive_io_error(Context *context, bool succeeded, const char *consequence) {
    if (!succeeded && context->error.kind == ERROR_IO) {
        warn(context, "%s; %s", context->error.message, consequence);
        context_recover(context);
        return true;
    }
    return succeeded;
}
