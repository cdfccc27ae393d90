/* Tables as Apache Arrow lays them out in memory. The first three structs are those of Arrow's C
 * data and stream interfaces, which fix their names, fields and guards. They need no library. */
#ifndef SHOAL_ARROW_H
#define SHOAL_ARROW_H

#include <stdbool.h>
#include <stdint.h>

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* A table in memory, for shoal_import. */
typedef struct shoal_table {
    const char *name; /* An argument that equals it stands for the table. Messages use it too. */

    /* This rank's part of the rows, or NULL if it has none. Any thread may read it, one at a time.
     * The caller releases it after the import. */
    struct ArrowArrayStream *stream;

    /* If all ranks have the same rows, those are loaded once. To find that out, each holds all its
     * batches at once. All ranks must list such tables in the same order. */
    bool may_be_copy;
} shoal_table;

#endif
