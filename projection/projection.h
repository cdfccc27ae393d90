/* One rank's part of a version of the graph, laid out for supersteps.
 *
 * A projection covers all that its snapshot holds; a named one has a snapshot from which the rest
 * was left out. It begins with its vertices and out-edges, and whatever else is asked for (the in
 * side, columns, edge identities) is added then, and charged to the project phase. What it holds
 * never changes, and an addition that fails leaves it as it was. */
#pragma once

#include "base/evictable.h"
#include "partition/ownership.h"
#include "projection/adjacency.h"
#include "store/snapshot.h"

/* Something that other modules derive from a projection, and keep with it. */
typedef struct Derived {
    const char *name;
    Evictable *evictable;
    void *data; /* To be read only while that is pinned. */
} Derived;

typedef struct Projection {
    Arena *arena; /* Closing it ends the projection. */
    Snapshot *snapshot;
    const char *name;    /* NULL if it is private to one process. */
    Direction direction; /* The sides that it may be asked for. */
    bool load_id;
    const char *key;                /* Names its image files; NULL if it is to have none. */
    uint64_t digest;                /* Of this rank's image; 0 if there is none. */
    uint64_t totals[ELEMENT_KINDS]; /* Over all ranks. */

    Ownership ownership;
    uint64_t *alive; /* A bit for each slot that is a vertex; NULL if all are. */
    Mirrors mirrors;

    /* Owned vertices are indexed by falling class of estimated degree, and by id within a class. */
    VertexIndex owned;
    Uuid *uuids;
    Labelling vertex_labels;
    VertexIndex *by_id; /* The owned vertices in the order of their ids. */

    /* An edge belongs to the owner of its source, where its index is its place on the out side. */
    Adjacency sides[SIDES];
    uint32_t *in_ordinals; /* For each edge of the in side, its place in its source's row. */

    Rows columns[ELEMENT_KINDS]; /* By vertex or edge index; see projection_load. */
    Dictionary loaded[ELEMENT_KINDS]
                     [FACETS]; /* The keys that were read, with values here or not. */
    uint64_t advances;         /* How often projection_advance has dropped the properties. */
    Arena *properties;         /* Holds the property columns. */
    VECTOR(Derived) derived;
} Projection;

/* Collective. Builds a private projection in `snapshot`'s arena. Without `edges` it has only the
 * vertices, and its direction is none. It succeeds on all ranks, or leaves nothing on any. */
MUST_CHECK Projection *projection_build(Snapshot *snapshot, bool edges);

/* Local, and the same on all ranks. Whether the disk cache is on, and the graph large enough to
 * gain by it. */
bool projection_is_worth_caching(const Snapshot *snapshot, bool edges);

/* Local. If `later`, which descends from the projected version, has the same vertices and edges,
 * this makes it the projection's snapshot and returns true. Unless the version is the same, the
 * loaded properties are dropped. The caller may then close the former snapshot, once it has moved
 * the projection's arena out of the snapshot's. */
bool projection_advance(Projection *projection, Snapshot *later);

/* Collective. Brings those sides into memory, or fails if the projection was made without one. */
MUST_CHECK bool projection_require(Projection *projection, Direction direction);

/* An array with an item for each edge of the out side, and its copy in the order of the in side. */
typedef struct EdgeItems {
    const void *out;
    size_t width; /* Of an item: 1, 2, 4 or 8 bytes. */
    Arena *arena; /* Holds `in`. */
    void *in;     /* NULL until it has been made; see transpose.h. */
} EdgeItems;

/* Collective. As projection_require. If that builds the in side, it transposes `along` with it. */
MUST_CHECK bool projection_require_with(Projection *projection, Direction direction,
                                        EdgeItems *along);

/* Collective. Brings the out side into memory whatever the direction, and with it the means to
 * name the edges of the sides in `direction`. */
MUST_CHECK bool projection_require_edges(Projection *projection, Direction direction);

/* Local. Reads those of the wanted columns that are not loaded yet. The column of places holds
 * uuids for vertices. After a failure, each column is either whole or still missing. */
MUST_CHECK bool projection_load(Projection *projection, ElementKind kind, const Wanted *wanted);

/* Local. A column that has been loaded. NULL or empty if no element here has a value. */
static inline const Column *projection_column(const Projection *projection, ElementKind kind,
                                              Facet facet, const char *key) {
    return rows_find(&projection->columns[kind], facet, key);
}

/* Local. Fails unless the projection has the key under `label`, or under any if that is NULL. */
MUST_CHECK bool projection_require_key(const Projection *projection, ElementKind kind,
                                       const char *label, const char *key);

/* Local. The name of a label by its index. */
static inline const char *projection_label(const Projection *projection, ElementKind kind,
                                           uint32_t label) {
    return projection->snapshot->manifest->elements[kind]->labels[label]->name;
}

/* Local. How the labels of its vertices or edges are held, without any items. */
Labelling projection_labelling(const Projection *projection, ElementKind kind);

/* Local. The id of an owned vertex, once ids are loaded. */
Value projection_id(const Projection *projection, VertexIndex vertex);

/* Local. The owned vertex that has the id, or NOT_FOUND, once ids are loaded. Logarithmic. */
VertexIndex projection_find(const Projection *projection, Value id);

/* Local. The edges that this rank has on a side; 0 if that is not in memory. */
static inline EdgeIndex projection_edges(const Projection *projection, Side side) {
    return projection->sides[side].starts ? projection->sides[side].starts[projection->owned] : 0;
}

/* Collective. What was kept under `name`, which is pinned until the statement ends. NULL if there
 * is none, if some rank has evicted its part, or on failure. */
void *projection_derived(const Projection *projection, const char *name);

/* Collective. Keeps `data`, which lies in `arena`, until it is evicted or the projection ends. It
 * must follow from the vertices and edges alone, not from properties or other derived forms. */
MUST_CHECK bool projection_keep(Projection *projection, const char *name, Arena *arena, void *data);

/* Local. The evictable that holds the data kept under `name`, or NULL. For unpinning it early. */
Evictable *projection_evictable(const Projection *projection, const char *name);

/* For the code that fills a projection. Both are local. */
MUST_CHECK Projection *projection_new(Snapshot *snapshot);
MUST_CHECK bool projection_note_loaded(Projection *projection, ElementKind kind, Facet facet,
                                       const char *key);
