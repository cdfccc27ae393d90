#include "store/change.h"

#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static ino_t inode_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool change_is_allowed(Context *context) {
    return !context->write_ban ||
           fail(context, ERROR_FORBIDDEN, "the statement would change the database, but %s",
                context->write_ban);
}

bool change_save(Arena *arena, const ProtobufCMessage *message, const char *path) {
    ino_t former = inode_of(path);
    bool saved = message_save(arena, message, path, true);
    arena_context(arena)->meter.wrote |= saved || inode_of(path) != former;
    return saved;
}

bool change_delete(Arena *arena, const char *path) {
    Context *context = arena_context(arena);
    char *copy;
    const File *folder;
    TRY(copy = arena_copy(arena, text_of(path)));
    TRY(folder = file_open(arena, dirname(copy), O_RDONLY | O_DIRECTORY));
    TRY(unlink(path) == 0 || fail_system(context, "delete", path));
    context->meter.wrote = true;
    return file_sync(folder);
}

void change_note_in_error(Context *context) {
    static const char ADMISSION[] = "; the database has been changed nonetheless";
    char *message = context->error.message;
    if (context->failed && context->meter.wrote) {
        size_t kept = SMALLER(strlen(message), sizeof context->error.message - sizeof ADMISSION);
        memcpy(message + kept, ADMISSION, sizeof ADMISSION);
        context->meter.wrote = false;
    }
}
