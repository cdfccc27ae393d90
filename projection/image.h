/* Arrays as they lie in memory, in a file that later jobs map. An image is only a cache: what it
 * holds can always be built again. Everything here is local.
 *
 * What is saved describes itself by one function, which walks over its numbers and arrays. On
 * saving, each is noted; on opening, each is set, and arrays then point into a read-only mapping.
 */
#pragma once

#include "base/column.h"
#include "projection/adjacency.h"
#include "store/database.h"

typedef struct Walk Walk;

/* What an image's footer says of it, besides its contents. */
typedef struct ImageTag {
    uint32_t layout;
    uint64_t basis;  /* A hash of what it is an image of. */
    uint64_t origin; /* The images of several ranks fit together if they have the same. */
    uint64_t digest; /* Of all the file. Saving sets it. */
} ImageTag;

/* Begins a walk that notes what is to be saved. */
MUST_CHECK Walk *image_begin(Arena *scratch);

/* The bytes of the arrays that the walk has noted. */
uint64_t image_size(const Walk *walk);

/* Saves what the walk has noted. The file appears whole or not at all, and only users who may read
 * the segments can read it. */
MUST_CHECK bool image_save(Walk *walk, const Database *database, const char *path, ImageTag *tag);

/* Like image_save, for a path in the disk cache. Saves nothing unless disk_cache_admits the
 * file. */
MUST_CHECK bool image_offer(Walk *walk, const Database *database, const char *path,
                            const char *kept_key, ImageTag *tag);

/* Maps a file for as long as `arena` lasts, verifies every checksum, and begins a walk that sets
 * what was saved. */
MUST_CHECK Walk *image_open(Arena *arena, Arena *scratch, const char *path, ImageTag *tag);

/* Verifies any image. It stays mapped until `arena` is closed. */
MUST_CHECK bool image_verify(Arena *arena, const char *path);

/* For a file that the job can do without. Turns an I/O error into a warning that ends with
 * `consequence`, and returns true. Otherwise it returns `succeeded`. */
MUST_CHECK bool survive_io_error(Context *context, bool succeeded, const char *consequence);

/* On opening, the arena of the mapping, for whatever else has to be allocated. NULL on saving. */
Arena *walk_arena(const Walk *walk);

/* Any scalar of up to 8 bytes. */
#define WALK_NUMBER(walk, number) walk_number(walk, &(number), sizeof(number))

/* Items without pointers or padding. `count` may depend on what has been walked before. */
#define WALK_ARRAY(walk, pointer, count) walk_array(walk, &(pointer), (count) * sizeof *(pointer))

#define WALK_VECTOR(walk, vector) \
    (WALK_NUMBER(walk, (vector).count) && WALK_ARRAY(walk, (vector).items, (vector).count))

MUST_CHECK bool walk_number(Walk *walk, void *number, size_t size);
MUST_CHECK bool walk_array(Walk *walk, void *pointer, size_t size);

/* An opened text lasts only as long as the walk's scratch arena. */
MUST_CHECK bool walk_text(Walk *walk, const char **text);

MUST_CHECK bool walk_labelling(Walk *walk, Labelling *labelling, uint64_t count);
MUST_CHECK bool walk_adjacency(Walk *walk, Adjacency *adjacency, VertexIndex rows);
MUST_CHECK bool walk_column(Walk *walk, Column *column);
