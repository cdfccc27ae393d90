#include "projection/projection.h"

#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"
#include "projection/forms.h"
#include "projection/transpose.h"
#include "store/version.h"

enum {
    ROWS_AT_ONCE = 1 << 12
};

Projection *projection_new(Snapshot *snapshot) {
    Arena *arena = arena_child(snapshot->arena);
    Projection *projection;
    Arena *properties;
    if (!arena || !ALLOCATE(arena, projection, 1) || !(properties = arena_child(arena))) {
        arena_close(arena);
        return NULL;
    }
    *projection =
        (Projection){arena, snapshot, .load_id = true,
                     .columns = {rows_empty(arena), rows_empty(arena)}, .properties = properties};
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        for (Facet facet = FACET_VALUES; facet < FACETS; facet++) {
            projection->loaded[kind][facet].table.arena = arena;
        }
    }
    return projection;
}

bool projection_is_worth_caching(const Snapshot *snapshot, bool edges) {
    const Context *context = arena_context(snapshot->arena);
    return context->process->cache_limit > 0 &&
           snapshot_count(snapshot, KIND_VERTEX) + edges * snapshot_count(snapshot, KIND_EDGE) >=
               context->chunk_sizes.cached_elements;
}

bool projection_advance(Projection *projection, Snapshot *later) {
    TRY(version_has_same_elements(projection->snapshot->manifest, later->manifest));
    bool is_same = later->manifest->version == projection->snapshot->manifest->version;
    projection->snapshot = later;
    if (is_same) {
        return true;
    }
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        VECTOR_EACH(field, &projection->columns[kind].fields) {
            if (facet_is_property((*field)->facet)) {
                (*field)->column = column_empty(projection->arena);
            }
        }
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            hash_table_release(&projection->loaded[kind][facet].table);
            projection->loaded[kind][facet].keys.count = 0;
        }
    }
    arena_clear(projection->properties);
    projection->advances++;
    return true;
}

/* The image of a projection of in-edges leaves the out side out, so this builds the whole
 * projection again and takes its out side. The indexes agree because building depends only on the
 * snapshot and the number of ranks: not on threads, nor on how parts are grouped into portions. */
static bool restore_out_side(Projection *projection) {
    Projection *rebuilt;
    TRY(rebuilt = projection_build(projection->snapshot, true));
    projection->sides[SIDE_OUT] = rebuilt->sides[SIDE_OUT];
    return true;
}

/* Collective. An addition is made in an arena of its own, which stays only if all ranks succeed. */
static bool add_form(Projection *projection, Form form, void *closure, void *made) {
    Arena *arena = arena_child(projection->arena);
    bool is_made = arena && form_make(projection, form, closure, arena, made);
    bool is_whole = cluster_agree(arena_context(projection->arena)) && is_made;
    arena_close(is_whole ? NULL : arena);
    return is_whole;
}

typedef struct InSideJob {
    const Projection *projection;
    EdgeItems *along;
} InSideJob;

static bool build_in_side(void *closure, Arena *arena, void *in) {
    const InSideJob *job = closure;
    progress_begin(arena_context(arena), "projecting in-edges", PROGRESS_SHARE, 0);
    TRY(transpose_side(job->projection, arena, in, job->along));
    progress_end(arena_context(arena));
    return true;
}

static bool walk_in_side(Walk *walk, Projection *projection, void *in) {
    return walk_adjacency(walk, in, projection->owned);
}

bool projection_require(Projection *projection, Direction direction) {
    return projection_require_with(projection, direction, NULL);
}

bool projection_require_with(Projection *projection, Direction direction, EdgeItems *along) {
    Context *context = arena_context(projection->arena);
    Direction missing = direction & ~projection->direction;
    if (missing) {
        const char *side = direction_has(missing, SIDE_OUT) ? "out" : "in";
        return fail(context, ERROR_INVALID,
                    "projection \"%s\" has no %s side of its edges; create it with direction: "
                    "\"%s\" or \"undirected\"",
                    projection->name ? projection->name : "", side, side);
    }
    if (direction_has(direction, SIDE_IN) && !projection->sides[SIDE_IN].starts) {
        Adjacency in;
        TRY(add_form(projection, (Form){"in side", sizeof in, build_in_side, walk_in_side},
                     &(InSideJob){projection, along}, &in));
        projection->sides[SIDE_IN] = in;
    }
    return true;
}

typedef struct RowNumbering {
    const Adjacency *out;
    uint32_t *ordinals;
} RowNumbering;

static bool number_rows(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const RowNumbering *numbering = job;
    for (size_t vertex = begin; vertex < end; vertex++) {
        EdgeRange row = adjacency_row(numbering->out, (VertexIndex)vertex);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            numbering->ordinals[edge] = (uint32_t)(edge - row.begin);
        }
    }
    return true;
}

static bool build_in_ordinals(void *closure, Arena *arena, void *form) {
    const Projection *projection = closure;
    uint32_t **ordinals = form;
    RowNumbering numbering = {&projection->sides[SIDE_OUT]};
    TRY(ALLOCATE(arena, numbering.ordinals, projection_edges(projection, SIDE_OUT)));
    TRY(threads_run_ranges(arena_context(arena), projection->owned, ROWS_AT_ONCE, number_rows,
                           &numbering));
    EdgeItems items = {numbering.ordinals, sizeof **ordinals, arena};
    TRY(transpose_items(projection, &items));
    *ordinals = items.in;
    arena_release(numbering.ordinals);
    return true;
}

static bool walk_in_ordinals(Walk *walk, Projection *projection, void *form) {
    uint32_t **ordinals = form;
    return WALK_ARRAY(walk, *ordinals, projection_edges(projection, SIDE_IN));
}

bool projection_require_edges(Projection *projection, Direction direction) {
    TRY(projection->sides[SIDE_OUT].starts || restore_out_side(projection));
    TRY(projection_require(projection, direction));
    if (direction_has(direction, SIDE_IN) && !projection->in_ordinals) {
        uint32_t *ordinals;
        Form form = {"ordinals", sizeof ordinals, build_in_ordinals, walk_in_ordinals};
        TRY(add_form(projection, form, projection, &ordinals));
        projection->in_ordinals = ordinals;
    }
    return true;
}

bool projection_require_key(const Projection *projection, ElementKind kind, const char *label,
                            const char *key) {
    Context *context = arena_context(projection->arena);
    const Manifest *manifest = projection->snapshot->manifest;
    if (!projection->name) {
        return schema_require_selected(context, manifest, kind, label, key);
    }
    for (size_t i = 0; i < manifest->elements[kind]->n_labels; i++) {
        const Label *each = manifest->elements[kind]->labels[i];
        if (schema_selects(kind, label, each->name) && schema_key(each, key)) {
            return true;
        }
    }
    return fail(context, ERROR_INVALID,
                "projection \"%s\" has no %s property \"%s%s%s%s\"; name it under `%s` when you "
                "create the projection",
                projection->name, kind_name(kind), label ? "@" : "", label ? label : "",
                label ? "." : "", key, kind == KIND_VERTEX ? "nodes" : "edges");
}

Labelling projection_labelling(const Projection *projection, ElementKind kind) {
    const Elements *elements = projection->snapshot->manifest->elements[kind];
    Labelling labelling = {0};
    size_t used = 0;
    for (uint32_t label = 0; label < elements->n_labels; label++) {
        if (elements->labels[label]->count > 0) {
            labelling.only = label;
            used++;
        }
    }
    labelling.width = used <= 1 ? 0 : labelling.only <= UINT8_MAX ? 1 : 2;
    return labelling;
}

static Value id_in(const Column *ids, VertexIndex vertex) {
    if (ids->type != COLUMN_GENERAL) {
        return column_plain_value(ids, vertex);
    }
    Value id; /* It has no items, so nothing is allocated. */
    return column_get(ids, vertex, ids->data.arena, &id) ? id : ABSENT_VALUE;
}

Value projection_id(const Projection *projection, VertexIndex vertex) {
    return id_in(projection_column(projection, KIND_VERTEX, FACET_ID, ""), vertex);
}

VertexIndex projection_find(const Projection *projection, Value id) {
    const Column *ids = projection_column(projection, KIND_VERTEX, FACET_ID, "");
    size_t low = 0;
    for (size_t high = id_is_valid(id) ? projection->owned : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = id_compare(id_in(ids, projection->by_id[middle]), id);
        if (order == 0) {
            return projection->by_id[middle];
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return NOT_FOUND;
}

/* The ranks list the same names, since one is added by agreement and never removed. */
static Derived *find_derived(const Projection *projection, const char *name) {
    VECTOR_EACH(derived, &projection->derived) {
        if (strcmp(derived->name, name) == 0) {
            return derived;
        }
    }
    return NULL;
}

void *projection_derived(const Projection *projection, const char *name) {
    const Derived *derived = find_derived(projection, name);
    return derived && evictable_pin_everywhere(arena_context(projection->arena), derived->evictable)
               ? derived->data
               : NULL;
}

Evictable *projection_evictable(const Projection *projection, const char *name) {
    const Derived *derived = find_derived(projection, name);
    return derived ? derived->evictable : NULL;
}

bool projection_keep(Projection *projection, const char *name, Arena *arena, void *data) {
    Derived *derived = find_derived(projection, name);
    Derived added = {0};
    TRY(derived || ((added.name = arena_copy(projection->arena, text_of(name))) &&
                    (added.evictable = evictable_open(projection->arena)) &&
                    VECTOR_RESERVE(projection->arena, &projection->derived, 1)));
    TRY(cluster_agree(arena_context(arena)));
    if (!derived) {
        derived = &projection->derived.items[projection->derived.count++];
        *derived = added;
    }
    derived->data = data;
    evictable_fill(derived->evictable, arena);
    return true;
}
