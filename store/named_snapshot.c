#include "store/named_snapshot.h"

#include "base/protobuf.h"
#include "store/version.h"

#include <inttypes.h>

/* The index of the snapshot, or the number of snapshots if there is none of that name. */
static size_t index_of(const Manifest *manifest, const char *name) {
    size_t index = 0;
    while (index < manifest->n_snapshots && strcmp(manifest->snapshots[index]->name, name) != 0) {
        index++;
    }
    return index;
}

const NamedSnapshot *named_snapshot_require(Context *context, const Manifest *manifest,
                                            const char *name) {
    size_t index = index_of(manifest, name);
    if (index < manifest->n_snapshots) {
        return manifest->snapshots[index];
    }
    Suggestion suggestion = {name};
    for (size_t i = 0; i < manifest->n_snapshots; i++) {
        suggestion_offer(&suggestion, manifest->snapshots[i]->name);
    }
    fail(context, ERROR_INVALID, "there is no snapshot \"%s\"%s", name,
         suggestion.best ? suggestion_advice(&suggestion) : "; show().snapshot() lists them");
    return NULL;
}

static const char *path_of(const Database *database, Arena *arena, const NamedSnapshot *named) {
    return arena_format(arena, "%s/snapshots/%s", database->path, named->file);
}

Snapshot *named_snapshot_open(Database *database, Arena *parent, const NamedSnapshot *named) {
    Arena *arena = arena_child(parent);
    return arena ? snapshot_in(database, arena,
                               database_lease_file(arena, path_of(database, arena, named)))
                 : NULL;
}

Snapshot *named_snapshot_find(Database *database, Arena *parent, const char *name) {
    const Manifest *current = database_lease(database, parent, NULL);
    const NamedSnapshot *named =
        current ? named_snapshot_require(arena_context(parent), current, name) : NULL;
    return named ? named_snapshot_open(database, parent, named) : NULL;
}

static bool save_manifest(const Commit *commit, const NamedSnapshot *named) {
    const Database *database = commit->base->database;
    Arena *arena = commit->arena;
    Manifest kept = *commit->base->manifest;
    kept.n_snapshots = kept.n_ancestors = 0;
    const char *folder;
    const char *path;
    return (folder = database_path(database, arena, "snapshots")) &&
           folder_make_like(arena_context(arena), folder, database->segment_folder) &&
           folder_sync(arena, database->path) && (path = path_of(database, arena, named)) &&
           message_save(arena, &kept.base, path, true);
}

/* Only rank 0's manifest counts, so the ranks need not agree on the file's name. */
bool named_snapshot_create(Commit *commit, const char *name) {
    Arena *arena = commit->arena;
    Context *context = arena_context(arena);
    Manifest *next = commit->next;
    if (index_of(next, name) < next->n_snapshots) {
        return fail(context, ERROR_INVALID, "snapshot \"%s\" exists; drop it first", name);
    }
    if (next->n_snapshots >= MOST_SNAPSHOTS) {
        return fail(context, ERROR_LIMIT, "a database may have %d snapshots; drop some",
                    MOST_SNAPSHOTS);
    }

    NamedSnapshot *named;
    TRY((named = message_new(arena, &disk__named_snapshot__descriptor)) &&
        (named->name = arena_copy(arena, text_of(name))) &&
        (named->file = arena_format(arena, "%016" PRIx64, unique_token())));
    named->created = clock_epoch_milliseconds();
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(MESSAGE_PUSH(arena, named, counts, snapshot_count(commit->base, kind)));
    }
    commit->changed = true;
    return MESSAGE_PUSH(arena, next, snapshots, named) &&
           (context->rank != 0 || save_manifest(commit, named));
}

bool named_snapshot_drop(Commit *commit, const char *name) {
    Manifest *next = commit->next;
    TRY(named_snapshot_require(arena_context(commit->arena), next, name));
    next->n_snapshots--;
    for (size_t i = index_of(commit->base->manifest, name); i < next->n_snapshots; i++) {
        next->snapshots[i] = next->snapshots[i + 1];
    }
    commit->changed = true;
    return true;
}

bool named_snapshot_restore(Commit *commit, const char *name) {
    Manifest *next = commit->next;
    const NamedSnapshot *named;
    const Snapshot *snapshot;
    TRY((named = named_snapshot_require(arena_context(commit->arena), next, name)) &&
        (snapshot = named_snapshot_open(commit->base->database, commit->arena, named)));

    const Manifest *earlier = snapshot->manifest;
    next->segments = earlier->segments;
    next->n_segments = earlier->n_segments;
    next->strict = earlier->strict;
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        Elements *elements = next->elements[kind];
        elements->labels = earlier->elements[kind]->labels;
        elements->n_labels = earlier->elements[kind]->n_labels;
        elements->id_base = LARGER(elements->id_base, earlier->elements[kind]->id_base);
        elements->id_ceiling = earlier->elements[kind]->id_ceiling;
    }
    version_forget_ancestors(next);
    commit->changed = true;
    return true;
}
