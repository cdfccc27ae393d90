#include "programs/traversal/access/numbering.h"

#include "base/cluster.h"

static bool lay_out_labels(Arena *arena, const Projection *projection, Numbering *numbering) {
    size_t labels = numbering->labels;
    uint64_t *sizes;
    TRY(ALLOCATE_ZEROED(arena, numbering->counts, labels) &&
        ALLOCATE(arena, numbering->starts, labels + 1));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        numbering->counts[labelling_get(&projection->vertex_labels, vertex)]++;
    }
    sizes = memcpy(numbering->starts + 1, numbering->counts, labels * sizeof *sizes);
    TRY(cluster_reduce_words(arena_context(arena), REDUCE_MAX, sizes, labels));
    numbering->starts[0] = 1;
    for (size_t label = 0; label < labels; label++) {
        numbering->starts[label + 1] += numbering->starts[label];
    }
    return numbering_slots(numbering) << numbering->rank_bits < UINT32_MAX ||
           fail(arena_context(arena), ERROR_UNSUPPORTED,
                "there are too many vertices for 32-bit codes");
}

bool numbering_build(Arena *arena, const Projection *projection, Numbering *numbering) {
    Context *context = arena_context(arena);
    const Mirrors *mirrors = &projection->mirrors;
    bool has_edges = projection->direction != DIRECTION_NONE;
    uint64_t *next;
    uint32_t *staging;
    *numbering = (Numbering){context->rank, (uint32_t)bit_width((uint64_t)context->ranks - 1),
                             projection->snapshot->manifest->elements[KIND_VERTEX]->n_labels};
    TRY(lay_out_labels(arena, projection, numbering) &&
        numbering_codes_of(numbering, arena, NULL, &numbering->all));
    TRY(ALLOCATE(arena, numbering->indexes, numbering_slots(numbering)) &&
        ALLOCATE(arena, numbering->codes,
                 has_edges ? mirrors_locals(mirrors) : projection->owned) &&
        ALLOCATE(arena, next, numbering->labels));

    memset(numbering->indexes, 0xFF, numbering_slots(numbering) * sizeof *numbering->indexes);
    memcpy(next, numbering->starts, numbering->labels * sizeof *next);
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        uint64_t slot = next[labelling_get(&projection->vertex_labels, vertex)]++;
        numbering->indexes[slot] = vertex;
        numbering->codes[vertex] = (uint32_t)numbering_code(numbering, slot);
    }
    if (has_edges) {
        TRY(ALLOCATE(arena, staging, mirrors_shared_count(mirrors)) &&
            mirrors_update(context, mirrors, numbering->codes, sizeof *staging, staging));
        arena_release(staging);
    }
    return true;
}

bool numbering_codes_of(const Numbering *numbering, Arena *arena, const uint64_t *flags,
                        CodeSet *codes) {
    Words bounds = {0};
    for (size_t label = 0; label <= numbering->labels; label++) {
        TRY(code_set_switch(arena, &bounds, numbering->starts[label] << numbering->rank_bits,
                            label < numbering->labels && (!flags || flags[label])));
    }
    *codes = code_set_of(&bounds);
    return true;
}

void numbering_span(const Numbering *numbering, const CodeSet *codes, uint64_t *first,
                    uint64_t *count) {
    Code least;
    Code most;
    code_set_hull(codes, &least, &most);
    *first = least >> numbering->rank_bits;
    *count = codes->count ? (most >> numbering->rank_bits) + 1 - *first : 0;
}
