#include "projection/forms.h"

#include "base/cluster.h"
#include "store/disk_cache.h"
#include "store/version.h"

#include <inttypes.h>

enum {
    FORM_LAYOUT = 2
};

typedef struct SavedForm {
    Projection *projection;
    Form form;
    Arena *scratch;
    const char *path;
    uint64_t basis;
} SavedForm;

static bool locate(SavedForm *saved) {
    const Projection *projection = saved->projection;
    const Snapshot *snapshot = projection->snapshot;
    const char *name = saved->form.name;
    const char *key = projection->key;
    TRY(projection->name || !saved->form.reads_properties ||
        (key = version_key(saved->scratch, snapshot->manifest, true)));

    const char *file;
    const char *basis;
    TRY(file = arena_format(saved->scratch, "%.*s-%016" PRIx64, (int)strcspn(name, " "), name,
                            hash_text(text_of(name))));
    TRY(basis = arena_format(saved->scratch, SHOAL_VERSION " %s %s", key, name));
    saved->basis = hash_combine(hash_text(text_of(basis)), projection->digest);
    return (saved->path = disk_cache_path(snapshot->database, saved->scratch, key, file));
}

/* Makes `*flag` true on all ranks if it is on any, and tells whether none has failed. */
static bool agree(const SavedForm *saved, bool *flag) {
    Context *context = arena_context(saved->scratch);
    Reducer any = {REDUCE_OR, .word = *flag};
    TRY(saved->form.is_local ? !context->failed : cluster_reduce(context, &any, 1));
    *flag = any.word;
    return true;
}

/* Local. Maps this rank's file, unless it was made by another release or from another image. */
static bool open_own(const SavedForm *saved, Arena *arena, void *made, bool *is_stale) {
    ImageTag tag;
    Walk *walk;
    TRY(walk = image_open(arena, saved->scratch, saved->path, &tag));
    *is_stale = tag.layout != FORM_LAYOUT || tag.basis != saved->basis;
    disk_cache_touch(saved->path);
    return *is_stale || saved->form.walk(walk, saved->projection, made);
}

static bool open_saved(const SavedForm *saved, Arena *parent, void *made, bool *opened) {
    Context *context = arena_context(parent);
    bool lacks = !saved->projection->digest || !path_exists(saved->path);
    TRY(agree(saved, &lacks));
    if (lacks) {
        return true;
    }
    bool is_stale = false;
    Arena *arena = arena_child(parent);
    lacks = !arena || !open_own(saved, arena, made, &is_stale) || is_stale;
    bool agreed = agree(saved, &lacks);
    *opened = agreed && !lacks;
    if (!*opened) {
        arena_close(arena);
        memset(made, 0, saved->form.size);
    }
    return survive_io_error(context, agreed, "rebuilding it");
}

/* Local. Offers this rank's file to the disk cache. */
static bool save_own(const SavedForm *saved, void *made) {
    Projection *projection = saved->projection;
    Walk *walk;
    return (walk = image_begin(saved->scratch)) && saved->form.walk(walk, projection, made) &&
           image_offer(walk, projection->snapshot->database, saved->path, projection->key,
                       &(ImageTag){FORM_LAYOUT, saved->basis});
}

static bool open_or_build(SavedForm *saved, void *closure, Arena *arena, void *made) {
    Context *context = arena_context(arena);
    bool opened = false;
    TRY(locate(saved) && open_saved(saved, arena, made, &opened));
    if (opened) {
        return true;
    }
    TRY(saved->form.build(closure, arena, made) && agree(saved, &(bool){false}));
    bool is_saved = !saved->projection->digest || save_own(saved, made);
    return survive_io_error(context, agree(saved, &(bool){false}) && is_saved,
                            "the next job will build it again");
}

bool form_make(Projection *projection, Form form, void *closure, Arena *arena, void *made) {
    Context *context = arena_context(arena);
    Phase phase = meter_enter(context, PHASE_PROJECT);
    SavedForm saved = {projection, form};
    memset(made, 0, form.size);
    TRY(projection->key && projection_is_worth_caching(projection->snapshot, projection->direction)
            ? (saved.scratch = arena_child(arena)) && open_or_build(&saved, closure, arena, made)
            : form.build(closure, arena, made));
    arena_close(saved.scratch);
    meter_enter(context, phase);
    return true;
}

void *form_find(Projection *projection, Form form, void *closure) {
    void *made = projection_derived(projection, form.name);
    if (made || arena_context(projection->arena)->failed) {
        return made;
    }
    Arena *arena = arena_child(projection->arena);
    bool kept = arena && (made = arena_allocate(arena, 1, form.size)) &&
                form_make(projection, form, closure, arena, made) &&
                projection_keep(projection, form.name, arena, made);
    arena_close(kept ? NULL : arena);
    return kept ? made : NULL;
}
