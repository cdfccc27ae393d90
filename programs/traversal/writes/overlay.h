/* What has been written over a projection, which itself never changes: by the running traversal
 * and, if the overlay was kept (see kept_overlay.h), by earlier commits. Each rank keeps what
 * concerns its own elements, and graph.h reads through it. It changes only while no thread reads.
 *
 * Elements go by their rows: those of the projection, and then those that were added. An added
 * vertex belongs to the rank that added it, and an added edge to the owner of its source.
 * Everything here is local. */
#pragma once

#include "base/compare.h"
#include "programs/traversal/writes/multimap.h"
#include "projection/projection.h"
#include "store/commit.h"

/* An added edge has this ordinal, plus its number among those that its rank has added. */
#define FIRST_ADDED_ORDINAL (UINT32_C(1) << 31)

enum {
    PAGE_CELLS = 64
};

/* A sparse column of values, in pages that are allocated as they are written. */
typedef VECTOR(Value *) Cells;

/* What was written under one key. If a row has a cell of values, all its facets come from here. A
 * null cell means that the property was removed. */
typedef struct KeyPatch {
    const char *key;
    Cells facets[FACET_METAS + 1];
    Words written;   /* Rows that are yet to be saved, perhaps repeated. */
    Multimap *index; /* See search.h; NULL until it is needed. */
} KeyPatch;

typedef struct AddedElement {
    Value id;
    uint32_t label; /* An index into Overlay.labels. */
    uint32_t shard;
    uint64_t place; /* Its place in the shard, once it is saved. */
    VertexHandle source;
    VertexHandle target;
} AddedElement;

/* An added edge, as the owner of its target knows it. */
typedef struct AddedInEdge {
    VertexHandle source;
    uint32_t ordinal;
    uint32_t label;
    VertexIndex target;
} AddedInEdge;

typedef struct Edits {
    uint64_t stored; /* The number of rows in the projection. */
    VECTOR(AddedElement) added;
    /* How many added elements are in the store, or were dropped before they got there. */
    uint64_t saved;
    Words drops; /* Dropped rows that are yet to be saved. */

    Dictionary keys;
    VECTOR(KeyPatch *) patches;

    Multimap by_id; /* See search.h. */
    uint64_t indexed_rows;
} Edits;

typedef struct Overlay {
    Arena *arena; /* Closing it ends the overlay. */
    Projection *projection;
    Commit *commit; /* The commit of the running statement, if that writes. */

    /* The version that the projection and the overlay make together; NULL while there are unsaved
     * writes. */
    const Manifest *version;
    Arena *version_arena;
    uint64_t advances; /* Projection.advances when the overlay began. */
    uint64_t writes;   /* The number of writes that it holds. */
    /* The number of scans by traversals that only read, since the overlay last changed. */
    uint64_t scans;

    Dictionary labels;
    Edits edits[ELEMENT_KINDS];

    Multimap leaving;  /* By the index of their source: the numbers of added edges. */
    Multimap entering; /* By the index of their target: indexes into `in_edges`. */
    VECTOR(AddedInEdge) in_edges;
    uint64_t saved_in_edges;

    /* An edge is gone with either of its ends, so all ranks know all dropped vertices. */
    bool has_drops;
    Words *dropped_vertices;   /* A bitmap for each rank. */
    Words dropped_edges;       /* A bitmap of rows. */
    ValueSet dropped_in_edges; /* Dropped edges that enter a vertex of this rank. */
    bool needs_edge_scan; /* Some unsaved drop of a vertex has not dropped its edges one by one. */
    uint64_t edge_scans;  /* How many commits have needed one. */

    struct PlaceIndex *vertex_places; /* See replay.c; NULL until it is needed. */
    Multimap by_ends;                 /* See search.h. */
    HashTable indexed_sources;

} Overlay;

MUST_CHECK Overlay *overlay_open(Arena *parent, Projection *projection);

/* Notes that all the overlay's writes are in the store, and make that version. */
MUST_CHECK bool overlay_mark_saved(Overlay *overlay, const Manifest *version);

/* Finds or adds the patch of a key. */
MUST_CHECK KeyPatch *overlay_patch(Overlay *overlay, ElementKind kind, Text key);

static inline Value overlay_label(const Overlay *overlay, uint32_t label) {
    return value_of_text(VALUE_STRING, overlay->labels.keys.items[label]);
}

/* NULL if the row is of the projection, or there is no overlay. */
static inline const AddedElement *overlay_added(const Overlay *overlay, ElementKind kind,
                                                uint64_t row) {
    return overlay && row >= overlay->edits[kind].stored
               ? &overlay->edits[kind].added.items[row - overlay->edits[kind].stored]
               : NULL;
}

/* The shard of the store that holds a vertex of this rank. */
static inline uint32_t overlay_shard(const Overlay *overlay, VertexIndex vertex) {
    const AddedElement *added = overlay_added(overlay, KIND_VERTEX, vertex);
    return added ? added->shard
                 : uuid_shard(overlay->projection->ownership.sharding,
                              overlay->projection->uuids[vertex]);
}

/* Notes an added edge that enters a vertex of this rank. */
MUST_CHECK bool overlay_add_in_edge(Overlay *overlay, AddedInEdge in_edge);

/* Bitmaps that grow as bits are set. */
static inline bool marks_have(const Words *marks, uint64_t bit) {
    return bit / 64 < marks->count && bitmap_has(marks->items, bit);
}

MUST_CHECK bool marks_add(Arena *arena, Words *marks, uint64_t bit);

/* Whether a vertex of any rank has been dropped. */
static inline bool overlay_lacks_vertex(const Overlay *overlay, VertexHandle vertex) {
    return marks_have(&overlay->dropped_vertices[handle_rank(vertex)], handle_index(vertex));
}

static inline Value cells_get(const Cells *cells, uint64_t row) {
    const Value *page = row / PAGE_CELLS < cells->count ? cells->items[row / PAGE_CELLS] : NULL;
    return page ? page[row % PAGE_CELLS] : ABSENT_VALUE;
}

/* False if nothing was written in the row. */
static inline bool patch_get(const KeyPatch *patch, uint64_t row, Facet facet, Value *stored) {
    Value values = cells_get(&patch->facets[FACET_VALUES], row);
    *stored = values.type == VALUE_NULL ? ABSENT_VALUE : cells_get(&patch->facets[facet], row);
    return values.type != VALUE_ABSENT;
}

/* Sets all facets of a row. What they point to must last as long as the overlay. */
MUST_CHECK bool patch_set(Overlay *overlay, KeyPatch *patch, uint64_t row,
                          const Value facets[FACET_METAS + 1]);
