/* The neighbours of a relation: listing them, and sorting them. */
#include "programs/traversal/access/relation.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    SLOTS_AT_ONCE = 1 << 10,
    PAIRS_AHEAD = 16,
    SHORT_ROW = 32,   /* Rows up to this length are sorted by sort_short_row. */
    MOST_READERS = 8, /* Each thread of place_pairs reads all edges, so more threads gain little. */
};

static Relation *mutable_relation(const Relation *relation) {
    return relation->edge_set->relations[relation->direction];
}

/* Lists the neighbours of a range of rows, and their origins if the relation has that array. */
static bool copy_out_edges(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Relation relation = *(const Relation *)job;
    const Access *access = relation.edge_set->access;
    const Adjacency side = access->projection->sides[SIDE_OUT];
    const uint32_t *codes = access->numbering.codes;
    uint32_t *neighbours = relation.neighbours.items;
    size_t position = relation.starts[begin];
    for (size_t row = begin; row < end; row++) {
        for (EdgeRange rest = relation_projected_row(&relation, row), run;
             edge_set_next_run(relation.edge_set, &side, &rest, &run);) {
            for (EdgeIndex edge = run.begin; edge < run.end; edge++, position++) {
                neighbours[position] = codes[side.neighbours[edge]];
                if (relation.origins) {
                    relation.origins[position] = (uint32_t)edge;
                }
            }
        }
    }
    return true;
}

/* Calls `make` for this rank's out-edges in the projection's order. `owners`, if given, gets the
 * owner of each head. */
static void make_words(const EdgeSet *edge_set, EdgeWords *make, const void *closure,
                       bool from_head, uint64_t *words, uint32_t *owners) {
    const Access *access = edge_set->access;
    const Adjacency *side = &access->projection->sides[SIDE_OUT];
    const Relation *out = edge_set->relations[DIRECTION_OUT];
    for (uint64_t row = 0; row < out->slots; row++) {
        EdgeRange rest = relation_projected_row(out, row);
        OutEdgeRun run = {access->numbering.indexes[out->first_slot + row], .from_head = from_head};
        while (edge_set_next_run(edge_set, side, &rest, &run.edges)) {
            make(closure, run, words);
            words += run.edges.end - run.edges.begin;
            for (EdgeIndex edge = run.edges.begin; owners && edge < run.edges.end; edge++) {
                *owners++ = (uint32_t)numbering_owner(
                    &access->numbering, access->numbering.codes[side->neighbours[edge]]);
            }
        }
    }
}

/* Sends each edge's word to the owner of its head. Words arrive ordered by the sending rank, and
 * then as in its projection. */
static bool send_to_heads(Arena *scratch, const EdgeSet *edge_set, EdgeWords *make,
                          const void *closure, uint64_t *received) {
    size_t ranks = (size_t)edge_set->access->context->ranks;
    size_t edges = edge_set->relations[DIRECTION_OUT]->neighbours.count;
    uint64_t *words;
    uint32_t *owners;
    uint64_t *next;
    uint64_t *sent;
    Text *outgoing;
    Text *incoming;
    TRY(ALLOCATE(scratch, words, edges) && ALLOCATE(scratch, owners, edges) &&
        ALLOCATE(scratch, sent, edges) && ALLOCATE_ZEROED(scratch, next, ranks + 1) &&
        ALLOCATE(scratch, outgoing, ranks));
    make_words(edge_set, make, closure, true, words, owners);
    for (size_t i = 0; i < edges; i++) {
        next[owners[i] + 1]++;
    }
    for (size_t rank = 0; rank < ranks; rank++) {
        outgoing[rank] = (Text){(const char *)(sent + next[rank]), next[rank + 1] * sizeof *sent};
        next[rank + 1] += next[rank];
    }
    for (size_t i = 0; i < edges; i++) {
        sent[next[owners[i]]++] = words[i];
    }
    arena_release(words);
    arena_release(owners);

    TRY(cluster_exchange(scratch, outgoing, &incoming));
    for (size_t rank = 0; rank < ranks; rank++) {
        received = incoming[rank].length
                       ? mempcpy(received, incoming[rank].data, incoming[rank].length)
                       : received;
    }
    return true;
}

/* For DIRECTION_BOTH, the words of the rank's own out-edges come first. */
uint64_t *relation_transpose(Arena *arena, const Relation *relation, EdgeWords *make,
                             const void *closure) {
    const EdgeSet *edge_set = relation->edge_set;
    size_t leaving = relation->direction == DIRECTION_BOTH
                         ? edge_set->relations[DIRECTION_OUT]->neighbours.count
                         : 0;
    uint64_t *words;
    Arena *scratch;
    if (!ALLOCATE(arena, words, relation->neighbours.count) || !(scratch = arena_child(arena))) {
        return NULL;
    }
    if (leaving) {
        make_words(edge_set, make, closure, false, words, NULL);
    }
    if (edge_set->access->context->ranks == 1) {
        make_words(edge_set, make, closure, true, words + leaving, NULL);
    } else if (!send_to_heads(scratch, edge_set, make, closure, words + leaving)) {
        return NULL;
    }
    arena_close(scratch);
    return words;
}

/* A pair has the code of the row's vertex in its high half, and that of the neighbour in the low
 * one. */
static void make_pairs(const void *closure, OutEdgeRun run, uint64_t *pairs) {
    const Access *access = closure;
    const VertexIndex *heads = access->projection->sides[SIDE_OUT].neighbours;
    Code tail = access->numbering.codes[run.tail];
    for (EdgeIndex edge = run.edges.begin; edge < run.edges.end; edge++) {
        Code head = access->numbering.codes[heads[edge]];
        *pairs++ = run.from_head ? head << 32 | tail : tail << 32 | head;
    }
}

typedef struct Placing {
    const Relation *relation;
    const uint64_t *pairs;
    uint32_t *next; /* By row: its first free position. */
    size_t readers;
} Placing;

/* Reads all pairs, and places those that belong to this reader's stretch of the rows. */
static bool place_pairs(void *job, size_t reader, int thread) {
    (void)thread;
    const Placing placing = *(const Placing *)job;
    const Relation relation = *placing.relation;
    uint32_t *neighbours = relation.neighbours.items;
    uint64_t begin = relation.slots * reader / placing.readers;
    uint64_t count = relation.slots * (reader + 1) / placing.readers - begin;
    uint64_t first = relation.first_slot + begin;
    uint32_t *next = placing.next + begin;
    for (size_t i = 0, size = relation.neighbours.count; i < size; i++) {
        uint64_t row = (placing.pairs[i] >> 32 >> relation.rank_bits) - first;
        uint64_t later =
            (placing.pairs[SMALLER(i + PAIRS_AHEAD, size - 1)] >> 32 >> relation.rank_bits) - first;
        if (later < count) {
            __builtin_prefetch(neighbours + next[later], 1);
            __builtin_prefetch(relation.origins + next[later], 1);
        }
        if (row < count) {
            neighbours[next[row]] = (uint32_t)placing.pairs[i];
            relation.origins[next[row]++] = (uint32_t)i;
        }
    }
    return true;
}

static bool place_transposed(const Relation *relation) {
    const Access *access = relation->edge_set->access;
    Placing placing = {relation,
                       .readers = (size_t)SMALLER(access->context->threads, MOST_READERS)};
    Arena *scratch;
    TRY((scratch = arena_child(access->arena)) &&
        ALLOCATE(scratch, placing.next, relation->slots) &&
        (placing.pairs = relation_transpose(scratch, relation, make_pairs, access)));
    memcpy(placing.next, relation->starts, relation->slots * sizeof *placing.next);
    TRY(threads_run(access->context, placing.readers, place_pairs, &placing));
    arena_close(scratch);
    return true;
}

static bool list(Relation *relation, bool with_origins) {
    const Access *access = relation->edge_set->access;
    if (relation->neighbours.items && (relation->origins || !with_origins)) {
        return true;
    }
    Phase phase = meter_enter(access->context, PHASE_PROJECT);
    TRY((relation->neighbours.items ||
         code_column_open(access->arena, &relation->neighbours, UINT32_MAX)) &&
        (!with_origins ||
         ALLOCATE(access->arena, relation->origins, relation->neighbours.count + 1)));
    TRY(relation->direction == DIRECTION_OUT
            ? threads_run_ranges(access->context, relation->slots, SLOTS_AT_ONCE, copy_out_edges,
                                 relation)
            : place_transposed(relation));
    meter_enter(access->context, phase);
    return true;
}

bool relation_list(const Relation *relation) {
    return list(mutable_relation(relation), relation->direction != DIRECTION_OUT);
}

/* Places each item by counting the lesser ones. That is quadratic, but has no branch to
 * mispredict. */
VECTORISED static void sort_short_row(uint32_t *neighbours, uint32_t *origins, size_t count) {
    int64_t items[SHORT_ROW] = {0};
    for (size_t i = 0; i < count; i++) {
        items[i] = (int64_t)(((uint64_t)neighbours[i] << 32 | origins[i]) ^ SIGN_BIT);
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        for (size_t k = 0; k < count; k++) {
            place += items[k] < items[i];
        }
        neighbours[place] = (uint32_t)(((uint64_t)items[i] ^ SIGN_BIT) >> 32);
        origins[place] = (uint32_t)items[i];
    }
}

static bool sort_long_row(Arena *scratch, uint32_t *neighbours, uint32_t *origins, size_t count) {
    uint64_t *keys;
    TRY(ALLOCATE(scratch, keys, count));
    for (size_t i = 0; i < count; i++) {
        keys[i] = neighbours[i];
    }
    TRY(sort_keys(scratch, keys, origins, count));
    for (size_t i = 0; i < count; i++) {
        neighbours[i] = (uint32_t)keys[i];
    }
    arena_clear(scratch);
    return true;
}

typedef struct NeighbourSorting {
    const Relation *relation;
    atomic_bool repeats; /* Some row has a neighbour twice. */
} NeighbourSorting;

static bool sort_rows(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    NeighbourSorting *sorting = job;
    const Relation *relation = sorting->relation;
    bool repeats = false;
    Arena *scratch;
    TRY(scratch = arena_child(relation->edge_set->access->arena));
    for (size_t row = begin; row < end; row++) {
        uint32_t *neighbours = (uint32_t *)relation->neighbours.items + relation->starts[row];
        uint32_t *origins = relation->origins + relation->starts[row];
        size_t count = relation->starts[row + 1] - relation->starts[row];
        size_t sorted = 1;
        while (sorted < count && neighbours[sorted - 1] <= neighbours[sorted]) {
            sorted++;
        }
        if (sorted < count && count <= SHORT_ROW) {
            sort_short_row(neighbours, origins, count);
        } else if (sorted < count) {
            TRY(sort_long_row(scratch, neighbours, origins, count));
        }
        for (size_t i = 1; i < count; i++) {
            repeats |= neighbours[i] == neighbours[i - 1];
        }
    }
    arena_close(scratch);
    if (repeats) {
        sorting->repeats = true;
    }
    return true;
}

bool relation_sort(const Relation *relation) {
    Access *access = relation->edge_set->access;
    NeighbourSorting sorting = {relation};
    if (relation->sorted) {
        return true;
    }
    Phase phase = meter_enter(access->context, PHASE_PROJECT);
    TRY(access_note_change(access) && list(mutable_relation(relation), true) &&
        threads_run_ranges(access->context, relation->slots, SLOTS_AT_ONCE, sort_rows, &sorting));
    Reducer repeats = {REDUCE_OR, .word = sorting.repeats};
    TRY(cluster_reduce(access->context, &repeats, 1));
    mutable_relation(relation)->sorted = true;
    mutable_relation(relation)->simple = !repeats.word;
    meter_enter(access->context, phase);
    return true;
}
