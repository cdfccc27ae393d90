/* The stages of projection_build, for the files that carry them out.
 *
 * Edges are decoded once. A vertex goes by three numbers on the way: its slot in the whole graph;
 * a provisional number, which is its place among the slots that this rank owns or points to; and,
 * once degrees are known, its index. */
#pragma once

#include "projection/share.h"
#include "projection/uuid_index.h"

/* The targets of a portion's runs, one after another. */
typedef struct Targets {
    uint32_t *numbers; /* Low 32 bits of slots, then provisional numbers. */
    uint8_t *highs;    /* High bits of slots, if there are over 2^32. */
    size_t count;

} Targets;

typedef struct Builder {
    Projection *projection;
    Context *context;
    Arena *scratch;

    Rows vertices; /* Owned, in the order of the store. */
    Indexes vertex_labels;

    Portions portions;
    Targets *targets;
    uint64_t *known_slots;  /* A bit for each slot that gets a provisional number. */
    uint64_t **sources_for; /* By rank: a bit for each own slot with an edge to there. */
    UuidIndex own;          /* Gives a vertex's bit in `sources_for`. */

    CountedWord *provisional; /* `known_slots` with running counts. */
    size_t provisionals;
    /* These three are by provisional number. */
    uint32_t *lengths; /* Of the rows of the out side. */
    uint32_t *degrees; /* Estimates, which may wrap: they only guide the order. */
    VertexIndex *indexes;
} Builder;

static inline uint32_t builder_number(const Builder *builder, Uuid uuid) {
    return (uint32_t)counted_place(builder->provisional,
                                   ownership_slot(&builder->projection->ownership, uuid));
}

/* Local. Reads the edges, and marks the slots that they reach. */
MUST_CHECK bool builder_read_edges(Builder *builder);

/* Local. Gives the targets, and the sources of runs, their provisional numbers, and counts degrees.
 */
MUST_CHECK bool builder_count_degrees(Builder *builder);

/* Collective. Gives every provisional number its index, and plans the mirrors. It leaves the length
 * of row `v` in starts[v + 1] of the out side, for builder_place_edges to sum. */
MUST_CHECK bool builder_order_vertices(Builder *builder);

/* Local. Lays out the out side. */
MUST_CHECK bool builder_place_edges(Builder *builder);

/* Local. Makes room for the labels of `count` elements, if the graph has more than one. */
MUST_CHECK bool builder_labelling(const Builder *builder, ElementKind kind, uint64_t count,
                                  Labelling *labelling);
