/* Codes for vertices, in which those of a label are a range. So hasLabel() is a comparison on any
 * rank, and a column or an array by vertex need only span the labels that it is for.
 *
 * A vertex has a slot on its owner. A label has the same range of slots on all ranks, and its
 * vertices fill that in the projection's order, hubs first. The code is the slot, followed by the
 * bits of the rank. Slot 0 is unused, so that no vertex has NO_CODE. */
#pragma once

#include "compute/vector/code_set.h"
#include "projection/projection.h"

typedef struct Numbering {
    int rank;
    uint32_t rank_bits;
    size_t labels;
    uint64_t *starts;     /* The first slot of each label, and then the end of the last. */
    uint64_t *counts;     /* By label: the number of this rank's vertices. */
    VertexIndex *indexes; /* By slot: the vertex in the projection, or NOT_FOUND. */
    uint32_t *codes;      /* By vertex of the projection, mirrors included. */
    CodeSet all;
} Numbering;

/* Collective. Fails as unsupported if codes would need more than 32 bits. */
MUST_CHECK bool numbering_build(Arena *arena, const Projection *projection, Numbering *numbering);

/* The rest are local. */

static inline uint64_t numbering_slots(const Numbering *numbering) {
    return numbering->starts[numbering->labels];
}

static inline Code numbering_code(const Numbering *numbering, uint64_t slot) {
    return slot << numbering->rank_bits | (Code)numbering->rank;
}

static inline int numbering_owner(const Numbering *numbering, Code code) {
    return (int)(code & ((1U << numbering->rank_bits) - 1));
}

/* The vertex codes of the labels whose flags are not 0, or of all labels if `flags` is NULL. */
MUST_CHECK bool numbering_codes_of(const Numbering *numbering, Arena *arena, const uint64_t *flags,
                                   CodeSet *codes);

/* Whether `codes`, which must be a union of whole labels, contains the label. */
static inline bool numbering_has_label(const Numbering *numbering, const CodeSet *codes,
                                       size_t label) {
    return code_set_has(codes, numbering->starts[label] << numbering->rank_bits);
}

/* The range of slots that spans `codes`, which must be a union of whole labels. */
void numbering_span(const Numbering *numbering, const CodeSet *codes, uint64_t *first,
                    uint64_t *count);
