/* One version of the graph, for reading. Later commits do not change it. */
#pragma once

#include "store/database.h"

typedef struct Part {
    const Disk__Part *stored;
    const Segment *segment;
    const Label *label;
    uint16_t label_index; /* Among the manifest's labels. */
} Part;

typedef VECTOR(Part) Parts;

/* The parts of one kind in one shard. */
typedef struct ShardParts {
    Parts added;        /* By first place. Those of different labels may interleave. */
    Parts changes;      /* Patches and deletions: by label, and then oldest first. */
    uint32_t *by_label; /* The numbers of the added parts, by label and then by first place. */
} ShardParts;

typedef struct Snapshot {
    Arena *arena; /* Closing it ends the snapshot and its lease. */
    Database *database;
    Manifest *manifest;
    Sharding sharding;
    ShardParts *shards[ELEMENT_KINDS];
    const Segment **segments; /* As the manifest lists them. */
} Snapshot;

/* Collective. Opens the pinned version, or the current one if `pin` is NULL. */
MUST_CHECK Snapshot *snapshot_open(Database *database, Arena *parent, const char *pin);

/* Local. Opens the version of a manifest that the caller has leased, and may have narrowed. */
MUST_CHECK Snapshot *snapshot_of(Database *database, Arena *parent, Manifest *manifest);

/* Local. Like snapshot_of, but in `arena` itself, which may hold the lease. If `arena` or
 * `manifest` is NULL, as after a failure to get it, so is the result. */
MUST_CHECK Snapshot *snapshot_in(Database *database, Arena *arena, Manifest *manifest);

/* Local. How many vertices or edges there are. */
static inline uint64_t snapshot_count(const Snapshot *snapshot, ElementKind kind) {
    return schema_count(snapshot->manifest, kind);
}

/* Which columns to read. */
typedef struct Wanted {
    bool places;
    bool ids;
    bool given_ids; /* Those that are stored, and no generated ones. */
    bool ends;      /* Of edges. */
    bool sources;   /* The first of those alone. */
    bool all_keys;
    Dictionary keys; /* See wanted_add_key. */
    bool details;    /* The ids and meta-properties of those keys' values, too. */
} Wanted;

/* Local. All keys of one `wanted` go in the same arena. */
MUST_CHECK static inline bool wanted_add_key(Arena *arena, Wanted *wanted, const char *key) {
    uint32_t ordinal;
    wanted->keys.table.arena = arena;
    return dictionary_intern(&wanted->keys, text_of(key), &ordinal);
}

static inline bool wanted_has_key(const Wanted *wanted, const char *key) {
    return wanted->all_keys || dictionary_find(&wanted->keys, text_of(key)) != NOT_FOUND;
}

#define WANT_EVERYTHING \
    ((Wanted){.places = true, .ids = true, .ends = true, .all_keys = true, .details = true})

/* Local, from any thread. Sets `*rows` to the elements of an added part as they are now: patched,
 * without those deleted, and with generated ids filled in. */
MUST_CHECK bool snapshot_read(const Snapshot *snapshot, const Part *part, const Wanted *wanted,
                              Arena *arena, Rows *rows);

/* Like snapshot_read, but appends to `rows`. For a small part that costs far less. */
MUST_CHECK bool snapshot_append(const Snapshot *snapshot, const Part *part, const Wanted *wanted,
                                Rows *rows);

/* The added parts of a label in a shard, in the order of their places. */
MUST_CHECK bool snapshot_list_label(const Snapshot *snapshot, ElementKind kind, uint32_t shard,
                                    const char *label, Arena *arena, Parts *listed);

/* Like snapshot_read, for all elements of a label in a shard, in the order of their places. */
MUST_CHECK bool snapshot_read_label(const Snapshot *snapshot, ElementKind kind, uint32_t shard,
                                    const char *label, const Wanted *wanted, Arena *arena,
                                    Rows *rows);

/* The patches and deletions of a part's shard and label, oldest first. */
Parts snapshot_changes(const Snapshot *snapshot, const Part *part);

/* Adds the rows of a part of any action as they were written, less the keys that are void. */
MUST_CHECK bool snapshot_append_stored(const Part *part, const Wanted *wanted, Rows *rows);
