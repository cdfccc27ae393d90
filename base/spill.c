#include "base/spill.h"

#include "base/budget.h"
#include "base/hash_table.h"
#include "base/protobuf.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LEAST_ALLOWANCE = 1 << 18,
    ALLOWANCES = 4, /* In the memory that is available. */
};

Spill *spill_open(Arena *arena, const char *folder) {
    Spill *spill;
    if (ALLOCATE(arena, spill, 1)) {
        *spill = (Spill){arena, folder, arena_context(arena)->budget.limit / 2,
                         PTHREAD_MUTEX_INITIALIZER};
    }
    return spill;
}

bool spill_check_folder(Context *context, const char *folder) {
    return !folder || access(folder, W_OK | X_OK) == 0 || fail_system(context, "spill to", folder);
}

size_t spill_allowance_of(const Context *context, size_t available) {
    if (!context->process->spill_folder) {
        return SIZE_MAX;
    }
    return SMALLER(LARGER(available / ALLOWANCES, (size_t)LEAST_ALLOWANCE),
                   context->chunk_sizes.spill_bytes);
}

size_t spill_allowance(const Context *context) {
    return spill_allowance_of(context, budget_left(context));
}

static void close_file(void *file) {
    close(((File *)file)->descriptor);
}

/* Other users may share the folder, and mkostemp lets none of them open the file. */
static bool make_file(Spill *spill) {
    Context *context = arena_context(spill->arena);
    const char *folder = spill->folder ? spill->folder : context->process->spill_folder;
    const char *description;
    char *path;
    File *file;
    TRY((path = arena_format(spill->arena, "%s/spill-XXXXXX", folder)) &&
        (description = arena_format(spill->arena, "a spill file in %s (see --spill)", folder)) &&
        ALLOCATE(spill->arena, file, 1));
    *file = (File){context, description, mkostemp(path, O_CLOEXEC)};
    TRY(file->descriptor >= 0 || fail_system(context, "write", description));
    unlink(path);
    TRY(arena_defer(spill->arena, close_file, file));
    spill->file = file;
    return true;
}

bool spill_write(Spill *spill, Text bytes, SpillExtent *extent) {
    pthread_mutex_lock(&spill->lock);
    bool has_file = spill->file || make_file(spill);
    pthread_mutex_unlock(&spill->lock);
    TRY(has_file);

    __atomic_fetch_add(&arena_context(spill->arena)->meter.bytes_spilled, bytes.length,
                       __ATOMIC_RELAXED);
    *extent =
        (SpillExtent){atomic_fetch_add(&spill->size, bytes.length), hash_text(bytes), bytes.length};
    return file_write_at(spill->file, extent->offset, bytes);
}

bool spill_read(const Spill *spill, SpillExtent extent, void *bytes) {
    TRY(file_read_at(spill->file, extent.offset, bytes, extent.size));
    return hash_text((Text){bytes, extent.size}) == extent.checksum ||
           fail_damaged(spill->file->context, spill->file->path);
}
