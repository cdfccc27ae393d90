#include "programs/traversal/writes/overlay.h"
#include "store/version.h"

Overlay *overlay_open(Arena *parent, Projection *projection) {
    Arena *arena = arena_child(parent);
    Overlay *overlay;
    if (!arena || !ALLOCATE(arena, overlay, 1)) {
        return NULL;
    }
    *overlay = (Overlay){arena,
                         projection,
                         .labels = {{arena}},
                         .leaving = {{arena}},
                         .entering = {{arena}},
                         .dropped_in_edges = {{arena}},
                         .by_ends = {{arena}},
                         .indexed_sources = {arena},
                         .advances = projection->advances};
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        overlay->edits[kind] = (Edits){kind == KIND_VERTEX ? projection->owned
                                                           : projection_edges(projection, SIDE_OUT),
                                       .keys = {{arena}}, .by_id = {{arena}}};
    }
    return (overlay->version_arena = arena_child(arena)) &&
                   ALLOCATE_ZEROED(arena, overlay->dropped_vertices,
                                   (size_t)arena_context(arena)->ranks)
               ? overlay
               : NULL;
}

bool overlay_mark_saved(Overlay *overlay, const Manifest *version) {
    for (Edits *edits = overlay->edits; edits < overlay->edits + ELEMENT_KINDS; edits++) {
        overlay->writes += edits->added.count - edits->saved + edits->drops.count;
        edits->saved = edits->added.count;
        edits->drops.count = 0;
        VECTOR_EACH(patch, &edits->patches) {
            overlay->writes += (*patch)->written.count;
            (*patch)->written.count = 0;
        }
    }
    overlay->saved_in_edges = overlay->in_edges.count;
    overlay->scans = 0;
    overlay->edge_scans += overlay->needs_edge_scan;
    overlay->needs_edge_scan = false;
    arena_clear(overlay->version_arena);
    return (overlay->version = version_copy(overlay->version_arena, version));
}

KeyPatch *overlay_patch(Overlay *overlay, ElementKind kind, Text key) {
    Edits *edits = &overlay->edits[kind];
    uint32_t ordinal;
    KeyPatch *patch;
    if (!dictionary_intern(&edits->keys, key, &ordinal)) {
        return NULL;
    }
    if (ordinal < edits->patches.count) {
        return edits->patches.items[ordinal];
    }
    if (!ALLOCATE(overlay->arena, patch, 1)) {
        return NULL;
    }
    *patch = (KeyPatch){edits->keys.keys.items[ordinal].data};
    return VECTOR_PUSH(overlay->arena, &edits->patches, patch) ? patch : NULL;
}

bool overlay_add_in_edge(Overlay *overlay, AddedInEdge in_edge) {
    return multimap_add(&overlay->entering, in_edge.target, overlay->in_edges.count) &&
           VECTOR_PUSH(overlay->arena, &overlay->in_edges, in_edge);
}

bool marks_add(Arena *arena, Words *marks, uint64_t bit) {
    while (marks->count <= bit / 64) {
        TRY(VECTOR_PUSH(arena, marks, 0));
    }
    bitmap_set(marks->items, bit);
    return true;
}

static bool cells_set(Arena *arena, Cells *cells, uint64_t row, Value value) {
    if (value.type == VALUE_ABSENT && cells_get(cells, row).type == VALUE_ABSENT) {
        return true;
    }
    while (cells->count <= row / PAGE_CELLS) {
        TRY(VECTOR_PUSH(arena, cells, NULL));
    }
    Value **page = &cells->items[row / PAGE_CELLS];
    TRY(*page || ALLOCATE_ZEROED(arena, *page, PAGE_CELLS));
    (*page)[row % PAGE_CELLS] = value;
    return true;
}

bool patch_set(Overlay *overlay, KeyPatch *patch, uint64_t row,
               const Value facets[FACET_METAS + 1]) {
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        TRY(cells_set(overlay->arena, &patch->facets[facet], row, facets[facet]));
    }
    return VECTOR_PUSH(overlay->arena, &patch->written, row);
}
