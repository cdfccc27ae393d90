/* Opens a snapshot: lists the parts of its segments by shard and label. snapshot_read.c reads them.
 */
#include "store/snapshot.h"

#include "base/protobuf.h"
#include "base/sort.h"

typedef struct Listing {
    Snapshot *snapshot;
    Arena *scratch;
    /* Small parts share the names of their labels, so names are hashed by address. */
    HashTable names;
    VECTOR(int) labels;
} Listing;

static bool find_label(Listing *listing, const Disk__Part *stored, int *label) {
    uint32_t ordinal;
    TRY(hash_table_intern(&listing->names, (uintptr_t)stored->label * ELEMENT_KINDS + stored->kind,
                          &ordinal));
    TRY(ordinal < listing->labels.count ||
        VECTOR_PUSH(listing->scratch, &listing->labels,
                    schema_label_index(listing->snapshot->manifest->elements[stored->kind],
                                       stored->label)));
    *label = listing->labels.items[ordinal];
    return true;
}

static bool list_part(Listing *listing, const Segment *segment, const Disk__Part *stored) {
    Snapshot *snapshot = listing->snapshot;
    if (stored->kind >= ELEMENT_KINDS || stored->shard >= snapshot->sharding.shards) {
        return fail_damaged(arena_context(snapshot->arena), segment->path);
    }
    const Elements *elements = snapshot->manifest->elements[stored->kind];
    int label;
    TRY(find_label(listing, stored, &label));
    if (label < 0 || elements->labels[label]->since > segment->version) {
        return true; /* Its label has been dropped. */
    }
    ShardParts *shard = &snapshot->shards[stored->kind][stored->shard];
    Parts *parts = stored->action == ACTION_ADD ? &shard->added : &shard->changes;
    return VECTOR_PUSH(snapshot->arena, parts,
                       (Part){stored, segment, elements->labels[label], (uint16_t)label});
}

/* The numbers of the parts, in the order of their first places or of their labels. The sort is
 * stable. */
static bool order_parts(const Parts *parts, bool by_label, Arena *arena, Arena *scratch,
                        uint32_t **order) {
    uint64_t *keys;
    TRY((*order = sort_identity(arena, parts->count)) && ALLOCATE(scratch, keys, parts->count));
    for (size_t i = 0; i < parts->count; i++) {
        keys[i] = by_label ? parts->items[i].label_index : parts->items[i].stored->first_place;
    }
    return sort_keys(scratch, keys, *order, parts->count);
}

static bool sort_parts(Parts *parts, bool by_label, Arena *scratch) {
    uint32_t *order;
    Part *unsorted;
    TRY(order_parts(parts, by_label, scratch, scratch, &order) &&
        ALLOCATE(scratch, unsorted, parts->count));
    memcpy(unsorted, parts->items, parts->count * sizeof *unsorted);
    for (size_t i = 0; i < parts->count; i++) {
        parts->items[i] = unsorted[order[i]];
    }
    return true;
}

static bool sort_shard(ShardParts *shard, Arena *arena, Arena *scratch) {
    TRY(shard->changes.count < 2 || sort_parts(&shard->changes, true, scratch));
    TRY(shard->added.count < 2 || sort_parts(&shard->added, false, scratch));
    TRY(!shard->added.count || order_parts(&shard->added, true, arena, scratch, &shard->by_label));
    arena_clear(scratch);
    return true;
}

static bool list_parts(Snapshot *snapshot) {
    const Manifest *manifest = snapshot->manifest;
    Listing listing = {snapshot};
    TRY(listing.names.arena = listing.scratch = arena_child(snapshot->arena));
    snapshot->sharding = sharding_of(manifest->shards);
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(ALLOCATE_ZEROED(snapshot->arena, snapshot->shards[kind], manifest->shards));
    }
    TRY(ALLOCATE(snapshot->arena, snapshot->segments, manifest->n_segments));
    for (size_t i = 0; i < manifest->n_segments; i++) {
        const Segment *segment;
        TRY(segment = snapshot->segments[i] =
                footers_hold(&snapshot->database->footers, manifest->segments[i], snapshot->arena));
        VECTOR_EACH(stored, &segment->parts) {
            TRY(list_part(&listing, segment, *stored));
        }
    }
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        for (uint32_t shard = 0; shard < manifest->shards; shard++) {
            TRY(sort_shard(&snapshot->shards[kind][shard], snapshot->arena, listing.scratch));
        }
    }
    arena_close(listing.scratch);
    return footers_prune(&snapshot->database->footers);
}

/* Where a label's parts begin. The parts are sorted by label, or `order` lists them so. */
static size_t seek_label(const Parts *parts, const uint32_t *order, size_t label) {
    size_t low = 0;
    for (size_t high = parts->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (parts->items[order ? order[middle] : middle].label_index < label) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Parts snapshot_changes(const Snapshot *snapshot, const Part *part) {
    const Parts *all = &snapshot->shards[part->stored->kind][part->stored->shard].changes;
    size_t first = seek_label(all, NULL, part->label_index);
    size_t count = seek_label(all, NULL, part->label_index + 1U) - first;
    return (Parts){count ? all->items + first : NULL, count};
}

Snapshot *snapshot_in(Database *database, Arena *arena, Manifest *manifest) {
    Snapshot *snapshot;
    if (!arena || !manifest || !ALLOCATE(arena, snapshot, 1)) {
        return NULL;
    }
    *snapshot = (Snapshot){arena, database, manifest};
    return list_parts(snapshot) ? snapshot : NULL;
}

Snapshot *snapshot_open(Database *database, Arena *parent, const char *pin) {
    Arena *arena = arena_child(parent);
    return arena ? snapshot_in(database, arena, database_lease(database, arena, pin)) : NULL;
}

Snapshot *snapshot_of(Database *database, Arena *parent, Manifest *manifest) {
    return snapshot_in(database, arena_child(parent), manifest);
}

bool snapshot_list_label(const Snapshot *snapshot, ElementKind kind, uint32_t shard,
                         const char *label, Arena *arena, Parts *listed) {
    const ShardParts *parts = &snapshot->shards[kind][shard];
    int index = schema_label_index(snapshot->manifest->elements[kind], label);
    *listed = (Parts){0};
    if (index < 0) {
        return true;
    }
    size_t end = seek_label(&parts->added, parts->by_label, (size_t)index + 1);
    for (size_t i = seek_label(&parts->added, parts->by_label, (size_t)index); i < end; i++) {
        TRY(VECTOR_PUSH(arena, listed, parts->added.items[parts->by_label[i]]));
    }
    return true;
}
