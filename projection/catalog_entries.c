/* Lists, claims, publishes and drops the names of projections. */
#include "projection/catalog_entries.h"

#include "base/cluster.h"
#include "base/protobuf.h"
#include "projection/image.h"
#include "store/change.h"
#include "store/disk_cache.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

static const char ENTRY_ENDING[] = ".entry";
static const char CREATING_ENDING[] = ".creating";

/* A name may hold any text, so the file is named by its hash. */
static char *entry_path(const Database *database, Arena *arena, const char *name) {
    return arena_format(arena, "%s/projections/%016lx%s", database->path, hash_text(text_of(name)),
                        ENTRY_ENDING);
}

/* The file that a projection's creator keeps locked until the entry is done. */
static char *creating_path(const Database *database, Arena *arena, const char *pin) {
    return arena_format(arena, "%s/projections/%s%s", database->path, pin, CREATING_ENDING);
}

static bool hold_lock(Arena *arena, const char *path) {
    File *file;
    TRY(path && (file = file_open(arena, path, O_RDWR | O_CREAT)));
    return file_lock(file, LOCK_EX);
}

/* Entries change only under this lock, which lasts as long as the arena that it returns. */
static Arena *lock_catalog(const Database *database, Arena *parent) {
    Arena *arena = change_is_allowed(arena_context(parent)) ? arena_child(parent) : NULL;
    return arena && hold_lock(arena, database_path(database, arena, "projections/LOCK")) ? arena
                                                                                         : NULL;
}

static bool is_being_created(const Database *database, Arena *arena, const char *pin) {
    const char *path = creating_path(database, arena, pin);
    return !path || path_is_locked(path);
}

const char *catalog_status(const Database *database, Arena *arena, const CatalogEntry *entry) {
    return entry->done                                     ? "DONE"
           : is_being_created(database, arena, entry->pin) ? "CREATING"
                                                           : "FAILED";
}

static int order_by_name(const void *a, const void *b) {
    return strcmp((*(CatalogEntry *const *)a)->name, (*(CatalogEntry *const *)b)->name);
}

static bool list_folder(const Database *database, Arena *arena, const char *name,
                        const char ***paths, size_t *count) {
    const char *folder = database_path(database, arena, name);
    return folder && folder_list(arena, folder, paths, count);
}

static bool list_stored(const Database *database, Arena *arena, CatalogEntries *entries) {
    const char **paths;
    size_t count;
    *entries = (CatalogEntries){0};
    TRY(list_folder(database, arena, "projections", &paths, &count));
    for (size_t i = 0; i < count; i++) {
        if (text_ends_with(text_of(paths[i]), text_of(ENTRY_ENDING))) {
            CatalogEntry *entry;
            TRY(message_load_if_any(arena, &catalog__entry__descriptor, paths[i], &entry));
            TRY(!entry || VECTOR_PUSH(arena, entries, entry));
        }
    }
    return true;
}

/* `*entry` is NULL if there is none. */
static bool read_stored(const Database *database, Arena *arena, const char *name,
                        CatalogEntry **entry) {
    const char *path = entry_path(database, arena, name);
    return path && message_load_if_any(arena, &catalog__entry__descriptor, path, entry);
}

/* The entries that a transaction will save, one for a name. One that is not done drops that name.
 */
typedef struct PendingEntries {
    CatalogEntries entries;
} PendingEntries;

static CatalogEntries pending_entries(const Database *database) {
    const Transaction *transaction = database_transaction(database);
    return transaction && transaction->catalog ? transaction->catalog->entries
                                               : (CatalogEntries){0};
}

static CatalogEntry **find_pending(const Database *database, const char *name) {
    CatalogEntries pending = pending_entries(database);
    VECTOR_EACH(entry, &pending) {
        if (strcmp((*entry)->name, name) == 0) {
            return entry;
        }
    }
    return NULL;
}

static CatalogEntry *copy_entry(Arena *arena, const CatalogEntry *entry) {
    Buffer sealed = {arena};
    return message_seal(&sealed, &entry->base) ? message_unseal(arena, &catalog__entry__descriptor,
                                                                buffer_text(&sealed), entry->name)
                                               : NULL;
}

static bool add_pending(const Database *database, const CatalogEntry *entry) {
    Transaction *transaction = database->transaction;
    CatalogEntry **former = find_pending(database, entry->name);
    CatalogEntry *copy;
    TRY((copy = copy_entry(transaction->arena, entry)) &&
        (transaction->catalog || ALLOCATE_ZEROED(transaction->arena, transaction->catalog, 1)));
    return former ? (*former = copy) != NULL
                  : VECTOR_PUSH(transaction->arena, &transaction->catalog->entries, copy);
}

/* read_entry and list_entries show the entries as the running statement's transaction sees them. */
static bool read_entry(const Database *database, Arena *arena, const char *name,
                       CatalogEntry **entry) {
    CatalogEntry **pending = find_pending(database, name);
    *entry = pending && (*pending)->done ? *pending : NULL;
    TRY(pending || read_stored(database, arena, name, entry));
    *entry = *entry && (*entry)->hidden ? NULL : *entry;
    return true;
}

static bool list_entries(const Database *database, Arena *arena, CatalogEntries *entries) {
    CatalogEntries stored;
    CatalogEntries pending = pending_entries(database);
    *entries = (CatalogEntries){0};
    TRY(list_stored(database, arena, &stored));
    VECTOR_EACH(entry, &stored) {
        TRY((*entry)->hidden || find_pending(database, (*entry)->name) ||
            VECTOR_PUSH(arena, entries, *entry));
    }
    VECTOR_EACH(entry, &pending) {
        TRY(!(*entry)->done || VECTOR_PUSH(arena, entries, *entry));
    }
    if (entries->count) {
        qsort(entries->items, entries->count, sizeof *entries->items, order_by_name);
    }
    return true;
}

static bool require_entry(const Database *database, Arena *arena, const char *name,
                          CatalogEntry **entry) {
    TRY(read_entry(database, arena, name, entry));
    if (*entry) {
        return true;
    }
    CatalogEntries entries;
    Suggestion suggestion = {name};
    TRY(list_entries(database, arena, &entries));
    VECTOR_EACH(other, &entries) {
        suggestion_offer(&suggestion, (*other)->name);
    }
    return fail(arena_context(arena), ERROR_INVALID, "there is no projection \"%s\"%s", name,
                suggestion.best ? suggestion_advice(&suggestion) : "; show().project() lists them");
}

bool catalog_list(const Database *database, Arena *arena, const char *name,
                  CatalogEntries *entries) {
    if (!name) {
        return list_entries(database, arena, entries);
    }
    CatalogEntry *entry;
    *entries = (CatalogEntries){0};
    return require_entry(database, arena, name, &entry) && VECTOR_PUSH(arena, entries, entry);
}

static bool sweep_folder(const Database *database, Arena *arena, const char *name,
                         const Names *pins) {
    const char **paths;
    size_t count;
    TRY(list_folder(database, arena, name, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        const char *file = strrchr(paths[i], '/') + 1;
        const char *pin;
        TRY(pin = arena_copy(arena, (Text){file, strcspn(file, ".")}));
        bool transient = strstr(file, ".tmp") || strstr(file, CREATING_ENDING);
        bool abandoned = transient ? !path_is_locked(paths[i])
                                   : !strstr(file, ENTRY_ENDING) && names_find(pins, pin) < 0;
        if (strlen(pin) == PIN_LENGTH && abandoned && !is_being_created(database, arena, pin)) {
            TRY(strcmp(file, pin) != 0 || database_unpin(database, arena, pin));
            path_remove(paths[i]);
        }
    }
    return true;
}

/* With the lock: deletes the pins and images that belong to no entry, and unfinished files. */
static bool sweep(const Database *database, Arena *arena) {
    CatalogEntries entries;
    Names pins = {0};
    TRY(list_stored(database, arena, &entries));
    VECTOR_EACH(entry, &entries) {
        TRY(!(*entry)->done || VECTOR_PUSH(arena, &pins, (*entry)->pin));
        if ((*entry)->hidden && !is_being_created(database, arena, (*entry)->pin)) {
            const char *path;
            TRY(path = entry_path(database, arena, (*entry)->name));
            path_remove(path);
        }
    }
    return sweep_folder(database, arena, "pins", &pins) &&
           sweep_folder(database, arena, "projections", &pins);
}

void catalog_tidy(const Database *database, Arena *arena) {
    const char *path = database_path(database, arena, "projections/LOCK");
    const File *lock = path ? file_open(arena, path, O_RDWR) : NULL;
    if (lock && flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0) {
        sweep(database, arena);
    }
}

static bool save_entry(const Database *database, Arena *arena, const CatalogEntry *entry) {
    const char *path = entry_path(database, arena, entry->name);
    return path && message_save(arena, &entry->base, path, true);
}

/* Deletes the claim's entry unless it is done, and the creator's lock file. Leaves the catalog
 * locked until the arena closes. */
static bool withdraw(const Claim *claim, Arena *arena) {
    CatalogEntry *current;
    TRY(lock_catalog(claim->database, arena));
    TRY(read_stored(claim->database, arena, claim->entry->name, &current));
    const char *path;
    if (current && !current->done && strcmp(current->pin, claim->entry->pin) == 0) {
        TRY(path = entry_path(claim->database, arena, current->name));
        path_remove(path);
    }
    TRY(path = creating_path(claim->database, arena, claim->entry->pin));
    path_remove(path);
    return true;
}

/* Withdraws the claim, if there is one, and sweeps. The statement's outcome is settled by now, so
 * this has a context of its own, and a failure is only a warning. */
static void clear_up(const Database *database, const Claim *claim) {
    Process process;
    Context *apart = process_init(&process);
    Arena *arena = arena_open(apart);
    if (!arena || (claim && !withdraw(claim, arena)) || !sweep(database, arena)) {
        warn(apart, "unused files were left in the database: %s", apart->error.message);
    }
    arena_close(arena);
    disk_cache_sweep(database);
}

/* Runs as the creation ends, finished or not. */
static void end_claim(void *claim) {
    clear_up(((const Claim *)claim)->database, claim);
}

bool claim_name(Claim *claim, const Manifest *selection, bool replace) {
    const Database *database = claim->database;
    const CatalogEntry *entry = claim->entry;
    CatalogEntry *former;
    Arena *locked;
    TRY(arena_defer(claim->arena, end_claim, claim));
    TRY(locked = lock_catalog(database, claim->arena));
    TRY(hold_lock(claim->arena, creating_path(database, claim->arena, entry->pin)));

    CatalogEntry **pending = find_pending(database, entry->name);
    bool claimed = read_stored(database, locked, entry->name, &former);
    bool taken =
        claimed && former && (former->done || is_being_created(database, locked, former->pin));
    if (claimed && !replace && (pending ? (*pending)->done : taken)) {
        claimed =
            !pending && former->hidden
                ? fail(arena_context(locked), ERROR_BUSY,
                       "a transaction has taken the name \"%s\"; try again when it has ended",
                       entry->name)
                : fail(arena_context(locked), ERROR_INVALID,
                       "projection \"%s\" exists; drop it, or pass replace: true", entry->name);
    }
    claim->entry->hidden = database_transaction(database) != NULL;
    claimed = claimed && database_pin(database, locked, selection, entry->pin) &&
              (taken || save_entry(database, locked, entry));
    arena_close(locked);
    return claimed;
}

bool claim_publish(const Claim *claim) {
    Arena *locked;
    const char *path;
    claim->entry->done = true;
    claim->entry->hidden = false;
    if (database_transaction(claim->database)) {
        return add_pending(claim->database, claim->entry);
    }
    TRY(path = entry_path(claim->database, claim->arena, claim->entry->name));
    TRY(locked = lock_catalog(claim->database, claim->arena));
    bool saved = change_save(locked, &claim->entry->base, path);
    arena_close(locked);
    return saved;
}

void claim_prolong(Claim *claim) {
    claim->entry = *find_pending(claim->database, claim->entry->name);
    arena_move(claim->arena, claim->database->transaction->arena);
}

static bool seal_finished(const Database *database, const char *name, Buffer *sealed) {
    CatalogEntry *entry;
    TRY(require_entry(database, sealed->arena, name, &entry));
    if (!entry->done) {
        return fail(arena_context(sealed->arena), ERROR_INVALID,
                    "projection \"%s\" cannot be used: its status is %s", name,
                    catalog_status(database, sealed->arena, entry));
    }
    return message_seal(sealed, &entry->base);
}

CatalogEntry *catalog_find(const Database *database, Arena *arena, const char *name) {
    Buffer sealed = {arena};
    bool found = arena_context(arena)->rank != 0 || seal_finished(database, name, &sealed);
    Text bytes = buffer_text(&sealed);
    return found && cluster_broadcast(arena, 0, &bytes)
               ? message_unseal(arena, &catalog__entry__descriptor, bytes, name)
               : NULL;
}

static bool drop(const Database *database, Arena *arena, const char *name) {
    Context *context = arena_context(arena);
    CatalogEntry *entry;
    const char *path;
    bool readable = require_entry(database, arena, name, &entry);
    TRY(path = entry_path(database, arena, name));
    TRY(readable || (path_exists(path) && survive_io_error(context, false, "dropping it")));
    if (readable && !entry->done && is_being_created(database, arena, entry->pin)) {
        return fail(context, ERROR_INVALID, "projection \"%s\" is being created", name);
    }
    if (database_transaction(database)) {
        CatalogEntry dropped = CATALOG__ENTRY__INIT;
        dropped.name = (char *)name;
        return add_pending(database, &dropped);
    }
    TRY(change_delete(arena, path));
    clear_up(database, NULL);
    return true;
}

bool catalog_drop(const Database *database, Arena *arena, const char *name) {
    TRY(cluster_agree_to_finish(arena_context(arena)));
    if (arena_context(arena)->rank == 0) {
        Arena *locked;
        TRY(locked = lock_catalog(database, arena));
        bool dropped = drop(database, locked, name);
        arena_close(locked);
        TRY(dropped);
    }
    return cluster_agree(arena_context(arena));
}

static bool publish_pending(const Database *database, Arena *locked,
                            const CatalogEntries *pending) {
    VECTOR_EACH(entry, pending) {
        const char *path;
        TRY(path = entry_path(database, locked, (*entry)->name));
        TRY((*entry)->done ? change_save(locked, &(*entry)->base, path)
                           : !path_exists(path) || change_delete(locked, path));
    }
    clear_up(database, NULL);
    return true;
}

bool catalog_publish(const Database *database, Arena *arena) {
    CatalogEntries pending = pending_entries(database);
    Arena *locked = pending.count ? lock_catalog(database, arena) : NULL;
    bool published = !pending.count || (locked && publish_pending(database, locked, &pending));
    arena_close(locked);
    return cluster_agree(arena_context(arena)) && published;
}
