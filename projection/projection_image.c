#include "projection/projection_image.h"

#include "base/cluster.h"
#include "projection/image.h"
#include "store/disk_cache.h"
#include "store/version.h"

enum {
    IMAGE_LAYOUT = 3 /* Change it with the walk below, or with the order that building gives. */
};

static bool walk_vertices(Walk *walk, Projection *projection) {
    Ownership *ownership = &projection->ownership;
    ownership->sharding = projection->snapshot->sharding;
    ownership->ranks = arena_context(projection->arena)->ranks;
    TRY(WALK_ARRAY(walk, ownership->cuts,
                   ownership->sharding.shards * (size_t)(ownership->ranks + 1)));
    TRY(!walk_arena(walk) || ownership_number(projection->arena, ownership));
    TRY(WALK_NUMBER(walk, projection->totals[KIND_VERTEX]));
    TRY(projection->totals[KIND_VERTEX] == ownership->slots ||
        WALK_ARRAY(walk, projection->alive, bitmap_words(ownership->slots)));

    TRY(WALK_NUMBER(walk, projection->owned));
    TRY(WALK_ARRAY(walk, projection->uuids, projection->owned));
    TRY(WALK_ARRAY(walk, projection->by_id, projection->owned));
    return walk_labelling(walk, &projection->vertex_labels, projection->owned);
}

static bool walk_mirrors(Walk *walk, Projection *projection) {
    Mirrors *mirrors = &projection->mirrors;
    mirrors->rank = arena_context(projection->arena)->rank;
    mirrors->ranks = arena_context(projection->arena)->ranks;
    mirrors->owned = projection->owned;
    TRY(WALK_ARRAY(walk, mirrors->starts, (size_t)mirrors->ranks + 1));
    TRY(WALK_ARRAY(walk, mirrors->shared_starts, (size_t)mirrors->ranks + 1));
    return WALK_ARRAY(walk, mirrors->originals, mirrors_locals(mirrors) - mirrors->owned) &&
           WALK_ARRAY(walk, mirrors->shared, mirrors_shared_count(mirrors));
}

static bool walk_columns(Walk *walk, Projection *projection, ElementKind kind, Facet facet) {
    const Dictionary *loaded = &projection->loaded[kind][facet];
    size_t count = facet == FACET_ID && !projection->load_id ? 0 : loaded->keys.count;
    TRY(WALK_NUMBER(walk, count));
    for (size_t i = 0; i < count; i++) {
        const char *key = walk_arena(walk) ? NULL : loaded->keys.items[i].data;
        Column *column;
        TRY(walk_text(walk, &key));
        TRY(!walk_arena(walk) || projection_note_loaded(projection, kind, facet, key));
        TRY(column = rows_column(&projection->columns[kind], facet, key));
        TRY(walk_column(walk, column));
    }
    return true;
}

static bool walk_projection(Walk *walk, Projection *projection) {
    TRY(walk_vertices(walk, projection) && walk_mirrors(walk, projection));
    TRY(WALK_NUMBER(walk, projection->totals[KIND_EDGE]));
    Direction sides = projection->name ? projection->direction : DIRECTION_OUT;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(!direction_has(sides, side) ||
            walk_adjacency(walk, &projection->sides[side], projection->owned));
    }
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        for (Facet facet = FACET_VALUES; facet <= FACET_ID; facet++) {
            TRY(walk_columns(walk, projection, kind, facet));
        }
    }
    return !walk_arena(walk) || mirrors_index(projection->arena, &projection->mirrors);
}

/* Without --local, the images of a named projection lie with its entry, and outside the budget. */
static bool is_in_catalog(const Projection *projection) {
    return projection->name && !projection->snapshot->database->local_folder;
}

static const char *image_path(const Projection *projection, Arena *arena) {
    const Database *database = projection->snapshot->database;
    const Context *context = arena_context(arena);
    return is_in_catalog(projection)
               ? arena_format(arena, "%s/projections/%s.%d-of-%d.image", database->path,
                              projection->key, context->rank, context->ranks)
               : disk_cache_path(database, arena, projection->key,
                                 projection->direction ? "graph" : "vertices");
}

static uint64_t basis_of(const Projection *projection) {
    const Context *context = arena_context(projection->arena);
    uint64_t numbers[] = {hash_text(text_of(projection->key)), projection->direction,
                          (uint64_t)context->rank, (uint64_t)context->ranks};
    return hash_text((Text){(const char *)numbers, sizeof numbers});
}

bool projection_has_images(const Projection *projection, bool *saved) {
    Arena *scratch;
    const char *path;
    TRY((scratch = arena_child(projection->arena)) && (path = image_path(projection, scratch)));
    Reducer missing = {REDUCE_OR, .word = !path_exists(path)};
    arena_close(scratch);
    TRY(cluster_reduce(arena_context(projection->arena), &missing, 1));
    *saved = !missing.word;
    return true;
}

/* Local. Maps this rank's image. */
static bool open_own(Projection *projection, ImageTag *tag) {
    Context *context = arena_context(projection->arena);
    Arena *scratch;
    const char *path;
    Walk *walk;
    TRY((scratch = arena_child(projection->arena)) && (path = image_path(projection, scratch)));
    TRY(walk = image_open(projection->arena, scratch, path, tag));
    TRY(tag->layout == IMAGE_LAYOUT || fail(context, ERROR_IO, "%s is of another release", path));
    TRY(tag->basis == basis_of(projection) ||
        fail(context, ERROR_IO, "%s is of another graph or rank", path));
    TRY(walk_projection(walk, projection));
    if (!is_in_catalog(projection)) {
        disk_cache_touch(path);
    }
    projection->digest = tag->digest;
    arena_close(scratch);
    return true;
}

bool projection_open_images(Projection *projection, bool *opened) {
    Context *context = arena_context(projection->arena);
    TRY(projection_has_images(projection, opened));
    if (!*opened) {
        return true;
    }
    ImageTag tag = {0};
    bool is_open = open_own(projection, &tag);
    Reducer origins[] = {{REDUCE_MIN, .word = tag.origin}, {REDUCE_MAX, .word = tag.origin}};
    is_open &= cluster_reduce(context, origins, LENGTH(origins));
    *opened = is_open && origins[0].word == origins[1].word;
    return survive_io_error(context, is_open, "rebuilding the projection");
}

/* Local. The origin names the exact version and release: two versions of one topology may be cut
 * among the ranks differently, as after a merge, and their images must not be mixed. */
static bool save_own(Projection *projection, Arena *scratch, uint64_t *size) {
    const Snapshot *snapshot = projection->snapshot;
    ImageTag tag = {IMAGE_LAYOUT, basis_of(projection)};
    const char *path;
    Walk *walk;
    TRY(version_fingerprint(scratch, snapshot->manifest, &tag.origin));
    tag.origin = hash_combine(tag.origin, hash_text(text_of(SHOAL_VERSION)));
    TRY((path = image_path(projection, scratch)) && (walk = image_begin(scratch)) &&
        walk_projection(walk, projection));
    *size = image_size(walk);
    TRY(is_in_catalog(projection)
            ? image_save(walk, snapshot->database, path, &tag)
            : image_offer(walk, snapshot->database, path, projection->key, &tag));
    projection->digest = tag.digest;
    return true;
}

bool projection_save_images(Projection *projection, bool required, uint64_t *size) {
    Context *context = arena_context(projection->arena);
    TRY(cluster_agree(context));
    Arena *scratch = arena_child(projection->arena);
    bool saved = scratch && save_own(projection, scratch, size);
    arena_close(scratch);
    saved &= cluster_agree(context);
    return required && is_in_catalog(projection)
               ? saved
               : survive_io_error(context, saved, "the next job will rebuild it too");
}

static bool set_key(Projection *projection) {
    return (projection->key =
                version_key(projection->arena, projection->snapshot->manifest, false));
}

static bool open_or_build(Snapshot *snapshot, bool edges, Projection **projection) {
    bool opened;
    TRY(*projection = projection_new(snapshot));
    (*projection)->direction = edges ? DIRECTION_BOTH : DIRECTION_NONE;
    TRY(set_key(*projection) && projection_open_images(*projection, &opened));
    if (opened) {
        return true;
    }
    arena_close((*projection)->arena);
    uint64_t size;
    return (*projection = projection_build(snapshot, edges)) && set_key(*projection) &&
           projection_save_images(*projection, false, &size);
}

Projection *projection_open_private(Snapshot *snapshot, bool edges) {
    if (!projection_is_worth_caching(snapshot, edges)) {
        return projection_build(snapshot, edges);
    }
    Context *context = arena_context(snapshot->arena);
    Phase phase = meter_enter(context, PHASE_PROJECT);
    Projection *projection = NULL;
    bool opened = open_or_build(snapshot, edges, &projection);
    arena_close(projection && !opened ? projection->arena : NULL);
    meter_enter(context, phase);
    return opened ? projection : NULL;
}
