/* The memory that a statement would take on this rank, worked out from a size estimate.
 *
 * Each function is named for a step, and follows the large allocations that the step makes. When
 * those change, so must the function; tests/command/test_estimate.py compares the two. All are
 * local unless they say otherwise. */
#pragma once

#include "projection/size_estimate.h"

typedef struct MemoryEstimate {
    SizeEstimate sizes;
    uint64_t locals; /* Owned vertices and mirrors. */
    uint64_t threads;
    Direction sides;                    /* Those in memory. */
    bool has_properties[ELEMENT_KINDS]; /* Whether all properties are loaded. */

    uint64_t list_items; /* Of each vertex's result, if that is a list. */

    uint64_t held;
    uint64_t peak;
    bool is_partial; /* It covers the projection, but not the work on it. */
} MemoryEstimate;

/* Counts an array as arena_allocate would charge it. Returns the bytes, for estimate_release. */
uint64_t estimate_array(MemoryEstimate *estimate, uint64_t count, uint64_t size);

/* Counts a vector that grows to that size, with the slack that growing leaves on average. */
uint64_t estimate_vector(MemoryEstimate *estimate, uint64_t count, uint64_t size);

/* Counts memory that is allocated in small pieces. */
uint64_t estimate_pieces(MemoryEstimate *estimate, uint64_t bytes);

static inline void estimate_release(MemoryEstimate *estimate, uint64_t bytes) {
    estimate->held -= bytes;
}

/* Collective. Begins with nothing in memory. */
MUST_CHECK bool estimate_begin(MemoryEstimate *estimate, Snapshot *snapshot, bool edges);

/* projection_build and projection_require. */
void estimate_build(MemoryEstimate *estimate);
void estimate_require(MemoryEstimate *estimate, Direction direction);

/* transpose_items, for items of `width` bytes. It builds the in side too, if that is lacking. */
void estimate_transpose(MemoryEstimate *estimate, uint64_t width);

/* What projection_require_edges adds for the in side. */
void estimate_in_ordinals(MemoryEstimate *estimate);

/* projection_load. */
MUST_CHECK bool estimate_load(MemoryEstimate *estimate, ElementKind kind, const Wanted *wanted);

/* A named projection with all its properties: built, or else mapped from its image. */
MUST_CHECK bool estimate_named(MemoryEstimate *estimate, Direction direction, bool has_image);
