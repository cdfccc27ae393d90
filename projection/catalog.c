/* Builds and opens named projections. */
#include "projection/catalog_entries.h"

#include "base/cluster.h"
#include "base/protobuf.h"
#include "projection/projection_image.h"

static bool describe(Projection *projection, const CatalogEntry *entry) {
    projection->direction = entry->direction;
    projection->load_id = entry->load_id;
    return (projection->name = arena_copy(projection->arena, text_of(entry->name))) &&
           (projection->key = arena_copy(projection->arena, text_of(entry->pin)));
}

static Projection *build_whole(Snapshot *snapshot, const CatalogEntry *entry) {
    Projection *projection = projection_build(snapshot, true);
    if (!projection) {
        return NULL;
    }
    Wanted properties = {.all_keys = true, .details = true};
    bool built = describe(projection, entry) && projection_require(projection, entry->direction) &&
                 projection_load(projection, KIND_VERTEX, &properties) &&
                 projection_load(projection, KIND_EDGE, &properties);
    return built ? projection : NULL;
}

static bool record_holders(const Projection *projection, Arena *arena, uint64_t bytes,
                           CatalogEntry *entry) {
    Context *context = arena_context(arena);
    Catalog__Holder mine = CATALOG__HOLDER__INIT;
    Catalog__Holder *all;
    mine.vertices = projection->owned;
    mine.in_edges = projection_edges(projection, SIDE_IN);
    mine.out_edges =
        direction_has(entry->direction, SIDE_OUT) ? projection_edges(projection, SIDE_OUT) : 0;
    mine.bytes = bytes;
    TRY(ALLOCATE(arena, all, (size_t)context->ranks));
    TRY(cluster_gather_fixed(context, &mine, sizeof mine, all));
    for (int rank = 0; rank < context->ranks; rank++) {
        all[rank].base = mine.base;
        TRY(MESSAGE_PUSH(arena, entry, holders, &all[rank]));
    }
    return true;
}

static bool create(Database *database, Arena *parent, const Manifest *selection, Claim *claim,
                   bool replace, Projection **projection) {
    Context *context = arena_context(parent);
    CatalogEntry *entry = claim->entry;
    Reducer token = {REDUCE_MAX, .word = unique_token()};
    TRY(cluster_reduce(context, &token, 1));
    TRY(entry->pin = arena_format(parent, "%0*lx", PIN_LENGTH, token.word));
    TRY(context->rank != 0 || claim_name(claim, selection, replace));

    Snapshot *snapshot;
    uint64_t bytes;
    TRY(snapshot = snapshot_open(database, parent, entry->pin));
    TRY(*projection = build_whole(snapshot, entry));
    TRY(projection_save_images(*projection, true, &bytes));
    TRY(record_holders(*projection, parent, bytes, entry) && cluster_agree_to_finish(context));
    return (context->rank != 0 || claim_publish(claim)) && cluster_agree(context);
}

Projection *catalog_create(Database *database, Arena *parent, const Manifest *selection,
                           CatalogEntry *entry, bool replace) {
    Arena *arena = arena_child(parent);
    Claim *claim = NULL;
    Projection *projection = NULL;
    if (arena && ALLOCATE(arena, claim, 1)) {
        *claim = (Claim){database, entry, arena};
    }
    bool created = claim && create(database, parent, selection, claim, replace, &projection);

    /* No rank may still be saving its image when the claim is withdrawn. */
    created = cluster_agree(arena_context(parent)) && created;
    if (created && database_transaction(database) && arena_context(parent)->rank == 0) {
        claim_prolong(claim);
    } else {
        arena_close(arena);
    }
    return created ? projection : NULL;
}

/* Another job may replace the projection, and so delete its pin, just after its entry was read.
 * Then `*entry` becomes the new one. */
static Snapshot *open_pinned(Database *database, Arena *parent, const CatalogEntry **entry) {
    Context *context = arena_context(parent);
    for (const char *tried = ""; *entry; *entry = catalog_find(database, parent, (*entry)->name)) {
        Snapshot *snapshot = snapshot_open(database, parent, (*entry)->pin);
        if (cluster_agree(context)) {
            return snapshot;
        }
        if (context->error.kind != ERROR_IO || strcmp(tried, (*entry)->pin) == 0) {
            break;
        }
        tried = (*entry)->pin;
        context_recover(context);
    }
    return NULL;
}

Snapshot *catalog_snapshot(Database *database, Arena *parent, const char *name) {
    const CatalogEntry *entry = catalog_find(database, parent, name);
    return open_pinned(database, parent, &entry);
}

bool catalog_estimate(Database *database, Arena *parent, const char *name,
                      MemoryEstimate *estimate) {
    const CatalogEntry *entry;
    Snapshot *snapshot;
    TRY((entry = catalog_find(database, parent, name)) &&
        (snapshot = open_pinned(database, parent, &entry)));
    bool has_images;
    return estimate_begin(estimate, snapshot, true) && describe(estimate->sizes.outline, entry) &&
           projection_has_images(estimate->sizes.outline, &has_images) &&
           estimate_named(estimate, entry->direction, has_images);
}

static bool open_or_rebuild(Snapshot *snapshot, const CatalogEntry *entry,
                            Projection **projection) {
    bool opened;
    TRY((*projection = projection_new(snapshot)) && describe(*projection, entry) &&
        projection_open_images(*projection, &opened));
    if (opened) {
        return true;
    }
    arena_close((*projection)->arena);
    uint64_t bytes;
    return (*projection = build_whole(snapshot, entry)) &&
           projection_save_images(*projection, false, &bytes);
}

Projection *catalog_open(Database *database, Arena *parent, const CatalogEntry **entry) {
    Context *context = arena_context(parent);
    Phase phase = meter_enter(context, PHASE_PROJECT);
    Snapshot *snapshot = open_pinned(database, parent, entry);
    Projection *projection = NULL;
    bool opened = snapshot && open_or_rebuild(snapshot, *entry, &projection);
    meter_enter(context, phase);
    return opened ? projection : NULL;
}
