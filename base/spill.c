#include "base/spill.h"

#include "base/budget.h"
#include "base/hash_table.h"
#include "base/protobuf.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LEAST_ALLOWANCE = 1 << 18,
    ALLOWANCES = 4,      /* An operator may hold one part in this many of the available memory. */
    RESERVED_SHARE = 20, /* One part in so many of a disk stays free. */
    CHECKED_BYTES = 1 << 18, /* Written between two looks at the disk. */
};

#define LARGEST_RESERVE (UINT64_C(4) << 30)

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

/* Fails if writing `bytes` would use up the disk's reserve. Other programs need the disk too, and
 * some lose data when it is full. */
static bool leaves_room(const File *file, size_t bytes) {
    struct statvfs disk;
    TRY(fstatvfs(file->descriptor, &disk) == 0 || fail_system(file->context, "write", file->path));
    uint64_t reserve =
        SMALLER((uint64_t)disk.f_blocks * disk.f_frsize / RESERVED_SHARE, LARGEST_RESERVE);
    return !disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= reserve + bytes ||
           fail(file->context, ERROR_LIMIT,
                "cannot write %s: the disk would have less than %lu MB left; make room, or name "
                "another folder",
                file->path, reserve >> 20);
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
    bool checked = extent->offset && extent->offset / CHECKED_BYTES ==
                                         (extent->offset + bytes.length) / CHECKED_BYTES;
    return (checked || leaves_room(spill->file, bytes.length + CHECKED_BYTES)) &&
           file_write_at(spill->file, extent->offset, bytes);
}

bool spill_read(const Spill *spill, SpillExtent extent, void *bytes) {
    TRY(file_read_at(spill->file, extent.offset, bytes, extent.size));
    return hash_text((Text){bytes, extent.size}) == extent.checksum ||
           fail_damaged(spill->file->context, spill->file->path);
}
