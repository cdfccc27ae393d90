/* Opens relations and counts their degrees. relation_rows.c lists and sorts their neighbours. */
#include "programs/traversal/access/relation.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    SLOTS_AT_ONCE = 1 << 12
};

typedef struct DegreeCounting {
    const EdgeSet *edge_set;
    const Adjacency *side;
    uint32_t *degrees; /* By slot. */
} DegreeCounting;

static bool count_rows(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const DegreeCounting *counting = job;
    const VertexIndex *indexes = counting->edge_set->access->numbering.indexes;
    for (size_t slot = begin; slot < end; slot++) {
        EdgeRange rest = indexes[slot] == NOT_FOUND ? (EdgeRange){0}
                                                    : adjacency_row(counting->side, indexes[slot]);
        for (EdgeRange run; edge_set_next_run(counting->edge_set, counting->side, &rest, &run);) {
            counting->degrees[slot] += (uint32_t)(run.end - run.begin);
        }
    }
    return true;
}

/* Counts in-degrees from the out side, for a projection without the in side. */
static bool count_heads(Arena *scratch, const EdgeSet *edge_set, uint32_t *degrees) {
    const Access *access = edge_set->access;
    const Mirrors *mirrors = &access->projection->mirrors;
    const Adjacency *side = &access->projection->sides[SIDE_OUT];
    const Relation *out = edge_set->relations[DIRECTION_OUT];
    uint32_t *counts;
    uint32_t *collected;
    TRY(ALLOCATE_ZEROED(scratch, counts, mirrors_locals(mirrors)) &&
        ALLOCATE(scratch, collected, mirrors_shared_count(mirrors)));
    for (uint64_t row = 0; row < out->slots; row++) {
        for (EdgeRange rest = relation_projected_row(out, row), run;
             edge_set_next_run(edge_set, side, &rest, &run);) {
            for (EdgeIndex edge = run.begin; edge < run.end; edge++) {
                counts[side->neighbours[edge]]++;
            }
        }
    }

    TRY(mirrors_collect(access->context, mirrors, counts, sizeof *counts, collected));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        counts[mirrors->shared[i]] += collected[i];
    }
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        degrees[access->numbering.codes[vertex] >> out->rank_bits] += counts[vertex];
    }
    return true;
}

static bool count_edges(Arena *scratch, const EdgeSet *edge_set, Direction direction,
                        uint32_t *degrees) {
    const Access *access = edge_set->access;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        DegreeCounting counting = {edge_set, &access->projection->sides[side], degrees};
        TRY(!direction_has(direction, side) ||
            (counting.side->starts
                 ? threads_run_ranges(access->context, numbering_slots(&access->numbering),
                                      SLOTS_AT_ONCE, count_rows, &counting)
                 : count_heads(scratch, edge_set, degrees)));
    }
    return true;
}

/* Computes the row offsets from the degrees, and the fields that describe all ranks. */
static bool lay_out_rows(Arena *scratch, Relation *relation, const uint32_t *degrees) {
    const Access *access = relation->edge_set->access;
    const Numbering *numbering = &access->numbering;
    uint64_t *greatest;
    TRY(ALLOCATE_ZEROED(scratch, greatest, numbering->labels));
    for (size_t label = 0; label < numbering->labels; label++) {
        for (uint64_t slot = numbering->starts[label]; slot < numbering->starts[label + 1];
             slot++) {
            greatest[label] = LARGER(greatest[label], degrees[slot]);
        }
    }
    TRY(cluster_reduce_words(access->context, REDUCE_MAX, greatest, numbering->labels) &&
        numbering_codes_of(numbering, access->arena, greatest, &relation->near));
    relation->functional = true;
    for (size_t label = 0; label < numbering->labels; label++) {
        relation->functional &= greatest[label] <= 1;
    }

    numbering_span(numbering, &relation->near, &relation->first_slot, &relation->slots);
    TRY(ALLOCATE(access->arena, relation->starts, relation->slots + 2));
    uint64_t size = 0;
    for (uint64_t row = 0; row < relation->slots + 2; row++) {
        relation->starts[row] = (uint32_t)size;
        size += row < relation->slots ? degrees[relation->first_slot + row] : 0;
    }
    Reducer total = {REDUCE_SUM, .word = size};
    TRY(LARGER(size, projection_edges(access->projection, SIDE_OUT)) < UINT32_MAX ||
        fail(access->context, ERROR_UNSUPPORTED, "a rank has too many edges for 32-bit positions"));
    TRY(cluster_reduce(access->context, &total, 1));
    relation->neighbours.count = size;
    relation->size = total.word;
    return true;
}

static bool build(EdgeSet *edge_set, Direction direction) {
    Access *access = edge_set->access;
    Relation *relation;
    uint32_t *degrees;
    Arena *scratch;
    if (edge_set->relations[direction]) {
        return true;
    }

    Phase phase = meter_enter(access->context, PHASE_PROJECT);
    TRY(ALLOCATE(access->arena, relation, 1) && (scratch = arena_child(access->arena)) &&
        ALLOCATE_ZEROED(scratch, degrees, numbering_slots(&access->numbering)));
    *relation = (Relation){edge_set, direction, access->numbering.rank_bits};
    TRY(count_edges(scratch, edge_set, direction, degrees) &&
        lay_out_rows(scratch, relation, degrees));
    const Relation *out = edge_set->relations[DIRECTION_OUT];
    relation->far = direction == DIRECTION_IN ? out->near : relation->near;
    edge_set->relations[direction] = relation;
    arena_close(scratch);
    meter_enter(access->context, phase);
    return true;
}

/* Builds the relation of out-edges. If vertices have several labels, the in-degrees are counted
 * too, since they tell which labels the heads have. */
static bool build_out(EdgeSet *edge_set) {
    const Numbering *numbering = &edge_set->access->numbering;
    size_t labels = 0;
    for (size_t label = 0; label < numbering->labels; label++) {
        labels += numbering->starts[label] < numbering->starts[label + 1];
    }
    TRY(build(edge_set, DIRECTION_OUT) && (labels < 2 || build(edge_set, DIRECTION_IN)));
    if (labels > 1) {
        edge_set->relations[DIRECTION_OUT]->far = edge_set->relations[DIRECTION_IN]->near;
    }
    return true;
}

static EdgeSet *find_edge_set(Access *access, const uint64_t *labels) {
    const Elements *elements = access_elements(access, KIND_EDGE);
    Text bytes = {(const char *)labels, bitmap_words(elements->n_labels) * sizeof *labels};
    EdgeSet *edge_set;
    VECTOR_EACH(known, &access->edge_sets) {
        if (memcmp((*known)->labels, labels, bytes.length) == 0) {
            return *known;
        }
    }
    if (!ALLOCATE(access->arena, edge_set, 1)) {
        return NULL;
    }

    *edge_set = (EdgeSet){access, (uint64_t *)arena_copy(access->arena, bytes), true};
    for (uint32_t label = (uint32_t)elements->n_labels; label-- > 0;) {
        if (bitmap_has(labels, label)) {
            edge_set->first_label = label;
            edge_set->end_label = LARGER(edge_set->end_label, label + 1);
        } else {
            edge_set->is_whole &= elements->labels[label]->count == 0;
        }
    }
    return edge_set->labels && VECTOR_PUSH(access->arena, &access->edge_sets, edge_set) &&
                   build_out(edge_set)
               ? edge_set
               : NULL;
}

const Relation *relation_open(Access *access, const uint64_t *labels, Direction direction) {
    EdgeSet *edge_set = find_edge_set(access, labels);
    return edge_set && build(edge_set, direction) ? edge_set->relations[direction] : NULL;
}

EdgeIndex relation_projected_edge(const Relation *out, uint32_t position) {
    const Adjacency *side = &out->edge_set->access->projection->sides[SIDE_OUT];
    uint64_t row = neighbours_seek(out->starts + 1, (uint32_t)out->slots, (Code)position + 1);
    EdgeRange rest = relation_projected_row(out, row);
    EdgeRange run = {0};
    uint64_t place = position - out->starts[row];
    while (edge_set_next_run(out->edge_set, side, &rest, &run) && place >= run.end - run.begin) {
        place -= run.end - run.begin;
    }
    return run.begin + place;
}
