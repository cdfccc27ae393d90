#include "store/commit.h"

#include "base/cluster.h"
#include "base/protobuf.h"
#include "store/audit.h"
#include "store/compact.h"
#include "store/merge.h"
#include "store/reserved_places.h"
#include "store/sweep.h"
#include "store/transaction.h"
#include "store/version.h"
#include <inttypes.h>

static bool begin(Commit *commit, Database *database) {
    Arena *arena = commit->arena;
    TRY(database_lock(database, arena) && (commit->base = snapshot_open(database, arena, NULL)));
    TRY(sweep_defer(database, arena, commit->base->manifest->identity) &&
        (commit->next = version_after(arena, commit->base->manifest)) &&
        places_skip_reserved(database, arena, commit->next));
    database->has_written = true;
    commit->next->format = STORE_FORMAT;
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        Elements *next = commit->next->elements[kind];
        next->id_base = LARGER(next->id_base, FIRST_GENERATED_ID);
        TRY(commit->first_places[kind] = (const uint64_t *)arena_copy(
                arena,
                (Text){(const char *)next->next_places, next->n_next_places * sizeof(uint64_t)}));
    }
    return commit_open_segment(commit);
}

Commit *commit_begin(Database *database, Arena *parent) {
    Arena *arena = arena_child(parent);
    Commit *commit;
    if (!arena || !ALLOCATE(arena, commit, 1)) {
        return NULL;
    }
    *commit = (Commit){.arena = arena, .lock = PTHREAD_MUTEX_INITIALIZER};
    return begin(commit, database) ? commit : NULL;
}

/* In a strict graph, all labels and keys count as declared. */
static void forget_undeclared(Elements *elements, bool strict) {
    for (size_t i = elements->n_labels; i-- > 0;) {
        Label *label = elements->labels[i];
        for (size_t k = label->n_keys; !strict && k-- > 0;) {
            if (!schema_declared(label->keys[k]) && !key_is_constrained(label->keys[k])) {
                schema_remove_key(label, label->keys[k]->name);
            }
        }
        label->undirected = false;
        if (!strict && !label->declared) {
            schema_remove_label(elements, label->name);
        }
    }
}

void commit_forget_segments(Commit *commit) {
    commit->changed = true;
    commit->next->n_segments = 0;
    version_forget_ancestors(commit->next);
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = commit->next->elements[kind];
        for (size_t i = 0; i < elements->n_labels; i++) {
            Label *label = elements->labels[i];
            label->count = 0;
            for (size_t k = 0; k < label->n_keys; k++) {
                label->keys[k]->types = 0;
            }
        }
    }
}

void commit_forget_graph(Commit *commit) {
    commit_forget_segments(commit);
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        forget_undeclared(commit->next->elements[kind], commit->next->strict);
        commit->next->elements[kind]->id_ceiling = 0;
        memset(commit->base->shards[kind], 0, commit->next->shards * sizeof(ShardParts));
    }
}

/* Fails if rank 0 cannot see another rank's segment. Hosts that each have a copy of the database
 * would otherwise each keep a part of the new version. */
static bool check_shared(const Commit *commit, const Disk__SegmentEntry *segment, int rank) {
    const Database *database = commit->base->database;
    const char *path;
    TRY(path = arena_format(commit->arena, "%s/%s", database->segment_folder, segment->name));
    return path_exists(path) ||
           fail(arena_context(commit->arena), ERROR_INVALID,
                "rank 0 cannot see what rank %d wrote to %s; all hosts must share that directory",
                rank, database->path);
}

static bool add_up(Arena *arena, Elements *sum, const Elements *noted) {
    for (size_t i = 0; i < noted->n_labels; i++) {
        const Label *from = noted->labels[i];
        Label *label;
        TRY(label = schema_add_label(arena, sum, from->name, 0));
        label->count += from->count;
        for (size_t k = 0; k < from->n_keys; k++) {
            Key *key;
            TRY(key = schema_add_key(arena, label, from->keys[k]->name, 0));
            key->types |= from->keys[k]->types;
            key->patched += from->keys[k]->patched;
        }
    }
    return true;
}

/* Collective. Finishes each rank's segment. On rank 0 the next manifest then lists them all, and
 * the commit's contribution is that of all ranks. */
static bool gather_segments(Commit *commit) {
    Arena *arena = commit->arena;
    const Context *context = arena_context(arena);
    const Database *database = commit->base->database;
    Disk__Contribution *own = commit->contribution;
    bool durable = !database_transaction(database);
    Buffer sealed = {arena};
    Text *all;
    TRY(segment_finish(commit->writer, durable, &own->segment));
    TRY(durable || !own->segment || transaction_add_segment(database, own->segment->name));
    TRY((context->rank == 0 || message_seal(&sealed, &own->base)) &&
        cluster_gather(arena, buffer_text(&sealed), &all));

    for (int rank = 0; context->rank == 0 && rank < context->ranks; rank++) {
        Disk__Contribution *each;
        TRY(each = rank ? message_unseal(arena, &disk__contribution__descriptor, all[rank],
                                         "a message")
                        : own);
        commit->changed |= each->segment != NULL;
        TRY(!each->segment || ((rank == 0 || check_shared(commit, each->segment, rank)) &&
                               MESSAGE_PUSH(arena, commit->next, segments, each->segment)));
        for (int kind = 0; rank && kind < ELEMENT_KINDS; kind++) {
            TRY(add_up(arena, own->elements[kind], each->elements[kind]));
        }
    }
    return true;
}

/* Adds what the commit wrote to a label's count and keys. No element is patched twice under one
 * key, so if a key has as many patches as the label has elements, its older blocks are void. That
 * sets `*voids`. */
static bool update_label(Commit *commit, Elements *elements, const Label *noted, bool *voids) {
    uint64_t version = commit->next->version;
    Label *label;
    TRY(label = schema_add_label(commit->arena, elements, noted->name, version));
    for (size_t k = 0; k < noted->n_keys; k++) {
        const Key *written = noted->keys[k];
        Key *key = schema_key(label, written->name);
        TRY(key || !written->types ||
            (key = schema_add_key(commit->arena, label, written->name, version)));
        if (key && written->patched && written->patched == (uint64_t)label->count) {
            *voids |= key->since < version;
            key->since = version;
            key->types = 0;
        }
        if (key) {
            key->types |= written->types;
        }
    }
    label->count += noted->count;
    return true;
}

static bool update_schema(Commit *commit) {
    Manifest *next = commit->next;
    bool voids = next->n_ancestors == 0;
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        const Elements *noted = commit->contribution->elements[kind];
        for (size_t i = 0; i < noted->n_labels; i++) {
            TRY(update_label(commit, next->elements[kind], noted->labels[i], &voids));
        }
    }
    if (voids) {
        merge_drop_void_segments(commit->base, next);
    }
    if (!schema_count(next, KIND_VERTEX) && !schema_count(next, KIND_EDGE)) {
        next->n_segments = 0;
    }
    return version_set_topology(commit->arena, commit->base->manifest, next);
}

/* Collective. Gives all ranks rank 0's next manifest, and whether it differs from the base. */
static bool share_next(Commit *commit) {
    Buffer sealed = {commit->arena};
    bool is_root = arena_context(commit->arena)->rank == 0;
    TRY(!is_root || !commit->changed || message_seal(&sealed, &commit->next->base));
    Text bytes = buffer_text(&sealed);
    TRY(cluster_broadcast(commit->arena, 0, &bytes));
    commit->changed = bytes.length > 0;
    return is_root || !commit->changed ||
           (commit->next =
                message_unseal(commit->arena, &disk__manifest__descriptor, bytes, "a message"));
}

/* Collective. Completes the next manifest. */
static bool complete(Commit *commit) {
    Context *context = arena_context(commit->arena);
    TRY(gather_segments(commit));
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(cluster_reduce_words(context, REDUCE_MAX, commit->next->elements[kind]->next_places,
                                 commit->next->shards));
    }
    return (context->rank != 0 || update_schema(commit)) && share_next(commit);
}

/* `*listed` gets a snapshot of the next version if the audit had to open one, for a merge to
 * reuse. */
static bool check_constraints(const Commit *commit, Snapshot **listed) {
    Audit usual = {commit->arena, commit->base->manifest};
    Audit *audit = commit->audit ? commit->audit : &usual;
    audit->total = audit->violations.count = 0;
    TRY(!audit_is_needed(audit, commit->next) ||
        ((*listed = snapshot_of(commit->base->database, commit->arena, commit->next)) &&
         audit_version(audit, *listed)));
    if (audit->lists_all || !audit->violations.count) {
        return true;
    }
    const Violation *first = audit->violations.items;
    const char *others;
    TRY(others = audit->total == 1
                     ? ""
                     : arena_format(commit->arena, " (the first of %" PRIu64 " violations)",
                                    audit->total));
    return audit->refuse
               ? audit->refuse(audit->data, first, others)
               : fail(arena_context(commit->arena), ERROR_INVALID, "%s%s", first->reason, others);
}

/* The merge is written like a commit that follows this one, and takes the same number. */
static bool merge_from(Commit *merging, Database *database, Manifest *next, size_t first) {
    TRY((merging->base || (merging->base = snapshot_of(database, merging->arena, next))) &&
        (merging->next = version_copy(merging->arena, next)));
    merging->next->n_segments = first;
    return commit_open_segment(merging) && compact_from(merging, next->segments[first]->version) &&
           gather_segments(merging) && share_next(merging);
}

/* A merge that lacks memory or disk is left to a later commit. */
static bool merge_if_due(Commit *commit, Snapshot *listed) {
    Context *context = arena_context(commit->arena);
    size_t first = merge_choose(commit->next);
    if (first == commit->next->n_segments) {
        return true;
    }
    Commit merging = {.base = listed, .changed = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY((merging.arena = arena_child(commit->arena)) && cluster_agree(context));
    bool merged = merge_from(&merging, commit->base->database, commit->next, first);
    if (cluster_agree(context) && merged) {
        commit->next = merging.next;
        return true;
    }
    TRY(context->error.kind == ERROR_IO || context->error.kind == ERROR_LIMIT);
    warn(context, "small segments were left unmerged: %s", context->error.message);
    context_recover(context);
    arena_close(merging.arena);
    return true;
}

bool commit_publish(Commit *commit) {
    Context *context = arena_context(commit->arena);
    const Database *database = commit->base->database;
    TRY(complete(commit));
    if (!commit->changed) {
        commit->next = commit->base->manifest;
        return cluster_agree_to_finish(context);
    }

    Snapshot *listed = NULL;
    TRY(check_constraints(commit, &listed) && merge_if_due(commit, listed) &&
        cluster_agree_to_finish(context));
    TRY(context->rank != 0 ||
        (database_transaction(database)
             ? places_reserve(database, commit->arena, commit->base->manifest, commit->next) &&
                   transaction_advance(database, commit->next)
             : database_publish(database, commit->arena, commit->next,
                                commit->base->manifest->version)));
    return cluster_agree(context);
}

bool commit_finish(Commit *commit) {
    TRY(commit_publish(commit));
    arena_close(commit->arena);
    return true;
}

Manifest *commit_set_aside(Commit *commit, Arena *arena) {
    commit->changed = true;
    Manifest *manifest = complete(commit) ? version_copy(arena, commit->next) : NULL;
    if (!manifest || (arena_context(arena)->rank == 0 &&
                      !database_lease_aside(commit->base->database, arena, manifest))) {
        return NULL;
    }
    arena_close(commit->arena);
    return manifest;
}
