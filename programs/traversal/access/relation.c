#include "programs/traversal/access/relation.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    SLOTS_AT_ONCE = 1 << 10,
    PAIRS_AHEAD = 16,
    SHORT_ROW = 48,   /* Sorted by insertion. */
    MOST_READERS = 8, /* Of threads that each read all edges, and place those of some rows. */
};

typedef struct RelationBuilder {
    Arena *scratch;
    const Access *access;
    const Numbering *numbering;
    Relation *relation;
    uint32_t first_label;
    uint32_t end_label; /* The set has none outside these. */
    uint32_t *degrees;  /* By slot. While pairs are placed, the next free position of its row. */
    const uint64_t
        *pairs; /* Each has the near end in its high half, and the far end in the low one. */
    size_t pair_count;
    size_t readers;
    atomic_bool repeats; /* Some row has a neighbour twice. */
} RelationBuilder;

/* Counts the out-edges of a slot, or with `position` copies them there. */
static uint32_t visit_out_edges(const RelationBuilder *builder, uint64_t slot,
                                const uint32_t *position) {
    const Adjacency *out = &builder->access->projection->sides[SIDE_OUT];
    const Relation *relation = builder->relation;
    VertexIndex vertex = builder->numbering->indexes[slot];
    uint32_t count = 0;
    if (vertex == NOT_FOUND) {
        return 0;
    }
    EdgeRange row = adjacency_row(out, vertex);
    row.begin = adjacency_seek(out, row, builder->first_label);
    row.end = adjacency_seek(out, row, builder->end_label);
    if (!position && builder->end_label == builder->first_label + 1) {
        return (uint32_t)(row.end - row.begin);
    }
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        bool chosen = bitmap_has(relation->edge_set->labels, labelling_get(&out->labels, edge));
        if (chosen && position) {
            ((uint32_t *)relation->neighbours.items)[*position + count] =
                builder->numbering->codes[out->neighbours[edge]];
            relation->origins[*position + count] = (uint32_t)edge;
        }
        count += chosen;
    }
    return count;
}

static bool count_out_edges(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const RelationBuilder *builder = job;
    for (size_t slot = begin; slot < end; slot++) {
        builder->degrees[slot] = visit_out_edges(builder, slot, NULL);
    }
    return true;
}

static bool copy_out_edges(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const RelationBuilder *builder = job;
    const Relation *relation = builder->relation;
    for (size_t row = begin; row < end; row++) {
        if (relation->starts[row] < relation->starts[row + 1]) {
            visit_out_edges(builder, relation->first_slot + row, &relation->starts[row]);
        }
    }
    return true;
}

/* Counts the pairs of one stretch of the slots or, once the rows are laid out, places them. */
static bool visit_pairs(void *job, size_t reader, int thread) {
    (void)thread;
    const RelationBuilder *builder = job;
    const Relation relation = *builder->relation;
    uint32_t *degrees = builder->degrees;
    uint64_t first = relation.first_slot + relation.slots * reader / builder->readers;
    uint64_t count = relation.first_slot + relation.slots * (reader + 1) / builder->readers - first;
    for (size_t i = 0; i < builder->pair_count; i++) {
        uint64_t slot = builder->pairs[i] >> 32 >> relation.rank_bits;
        uint64_t later = builder->pairs[SMALLER(i + PAIRS_AHEAD, builder->pair_count - 1)] >> 32 >>
                         relation.rank_bits;
        if (relation.starts && later - first < count) {
            __builtin_prefetch((uint32_t *)relation.neighbours.items + degrees[later], 1);
            __builtin_prefetch(relation.origins + degrees[later], 1);
        }
        if (slot - first >= count) {
            continue;
        }
        if (!relation.starts) {
            degrees[slot]++;
            continue;
        }
        uint32_t position = degrees[slot]++;

        ((uint32_t *)relation.neighbours.items)[position] = (uint32_t)builder->pairs[i];
        relation.origins[position] = (uint32_t)i;
    }
    return true;
}

/* Makes the rows from the degrees, and finds what the ranks must agree on. */
static bool lay_out_rows(const RelationBuilder *builder) {
    const Numbering *numbering = builder->numbering;
    Relation *relation = builder->relation;
    Arena *arena = builder->access->arena;
    uint64_t *greatest;
    TRY(ALLOCATE_ZEROED(builder->scratch, greatest, numbering->labels));
    for (size_t label = 0; label < numbering->labels; label++) {
        for (uint64_t slot = numbering->starts[label]; slot < numbering->starts[label + 1];
             slot++) {
            greatest[label] = LARGER(greatest[label], builder->degrees[slot]);
        }
    }
    TRY(cluster_reduce_words(builder->access->context, REDUCE_MAX, greatest, numbering->labels) &&
        numbering_codes_of(numbering, arena, greatest, &relation->near));
    relation->functional = true;
    for (size_t label = 0; label < numbering->labels; label++) {
        relation->functional &= greatest[label] <= 1;
    }

    numbering_span(numbering, &relation->near, &relation->first_slot, &relation->slots);
    TRY(ALLOCATE(arena, relation->starts, relation->slots + 2));
    uint32_t size = 0;
    for (uint64_t row = 0; row < relation->slots + 2; row++) {
        relation->starts[row] = size;
        size += row < relation->slots ? builder->degrees[relation->first_slot + row] : 0;
    }
    relation->neighbours.count = size;
    return code_column_open(arena, &relation->neighbours, UINT32_MAX) &&
           ALLOCATE(arena, relation->origins, size);
}

static void sort_short_row(uint32_t *neighbours, uint32_t *origins, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t neighbour = neighbours[i];
        uint32_t origin = origins[i];
        size_t k = i;
        for (; k > 0 && neighbours[k - 1] > neighbour; k--) {
            neighbours[k] = neighbours[k - 1];
            origins[k] = origins[k - 1];
        }
        neighbours[k] = neighbour;
        origins[k] = origin;
    }
}

static bool sort_long_row(Arena *scratch, uint32_t *neighbours, uint32_t *origins, size_t count) {
    uint64_t *keys;
    size_t sorted = 1;
    while (sorted < count && neighbours[sorted - 1] <= neighbours[sorted]) {
        sorted++;
    }
    if (sorted == count) {
        return true;
    }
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

static bool sort_rows(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    RelationBuilder *builder = job;
    const Relation *relation = builder->relation;
    bool repeats = false;
    Arena *scratch;
    TRY(scratch = arena_child(builder->scratch));
    for (size_t row = begin; row < end; row++) {
        uint32_t *neighbours = (uint32_t *)relation->neighbours.items + relation->starts[row];
        uint32_t *origins = relation->origins + relation->starts[row];
        size_t count = relation->starts[row + 1] - relation->starts[row];
        if (count <= SHORT_ROW) {
            sort_short_row(neighbours, origins, count);
        } else {
            TRY(sort_long_row(scratch, neighbours, origins, count));
        }
        for (size_t i = 1; i < count; i++) {
            repeats |= neighbours[i] == neighbours[i - 1];
        }
    }
    arena_close(scratch);
    if (repeats) {
        builder->repeats = true;
    }
    return true;
}

static bool find_far_labels(const RelationBuilder *builder) {
    const Numbering *numbering = builder->numbering;
    Relation *relation = builder->relation;
    const uint32_t *neighbours = relation->neighbours.items;
    uint64_t *reached;
    uint64_t *flags;
    TRY(ALLOCATE_ZEROED(builder->scratch, reached, bitmap_words(numbering_slots(numbering))) &&
        ALLOCATE_ZEROED(builder->scratch, flags, numbering->labels));
    for (size_t i = 0; i < relation->neighbours.count; i++) {
        bitmap_set(reached, neighbours[i] >> numbering->rank_bits);
    }
    for (size_t label = 0; label < numbering->labels; label++) {
        for (uint64_t slot = numbering->starts[label];
             !flags[label] && slot < numbering->starts[label + 1]; slot++) {
            flags[label] = bitmap_has(reached, slot);
        }
    }
    return cluster_reduce_words(builder->access->context, REDUCE_OR, flags, numbering->labels) &&
           numbering_codes_of(numbering, builder->access->arena, flags, &relation->far);
}

static bool fill_out(RelationBuilder *builder) {
    Context *context = builder->access->context;
    Relation *relation = builder->relation;
    for (uint32_t label = (uint32_t)edge_label_count(builder->access); label-- > 0;) {
        if (bitmap_has(relation->edge_set->labels, label)) {
            builder->first_label = label;
            builder->end_label = LARGER(builder->end_label, label + 1);
        }
    }
    return threads_run_ranges(context, numbering_slots(builder->numbering), SLOTS_AT_ONCE,
                              count_out_edges, builder) &&
           lay_out_rows(builder) &&
           threads_run_ranges(context, relation->slots, SLOTS_AT_ONCE, copy_out_edges, builder) &&
           find_far_labels(builder);
}

/* For both directions, the rank's own out-edges come first. Then come those whose heads it owns,
 * by the rank that has them, and in their order there. */
static uint64_t *transpose(Arena *arena, const Relation *relation, const uint64_t *words,
                           size_t *count) {
    const Access *access = relation->edge_set->access;
    const Relation *out = relation->edge_set->relations[DIRECTION_OUT];
    const uint32_t *heads = out->neighbours.items;
    size_t ranks = (size_t)access->context->ranks;
    size_t edges = out->neighbours.count;
    uint64_t *next;
    uint64_t *sent;
    Text *outgoing;
    Text *incoming;
    Arena *scratch;
    if (!(scratch = arena_child(arena)) || !ALLOCATE_ZEROED(scratch, next, ranks + 1) ||
        !ALLOCATE(scratch, sent, ranks > 1 ? edges : 0) || !ALLOCATE(scratch, outgoing, ranks)) {
        return NULL;
    }
    for (size_t i = 0; ranks > 1 && i < edges; i++) {
        next[numbering_owner(&access->numbering, heads[i]) + 1]++;
    }
    for (size_t rank = 0; rank < ranks; rank++) {
        outgoing[rank] =
            ranks > 1 ? (Text){(const char *)(sent + next[rank]), next[rank + 1] * sizeof *sent}
                      : (Text){(const char *)words, edges * sizeof *words};
        next[rank + 1] += next[rank];
    }
    for (size_t i = 0; ranks > 1 && i < edges; i++) {
        sent[next[numbering_owner(&access->numbering, heads[i])]++] = words[i];
    }
    if (!cluster_exchange(scratch, outgoing, &incoming)) {
        return NULL;
    }

    size_t own = relation->direction == DIRECTION_BOTH ? edges : 0;
    uint64_t *all;
    *count = own;
    for (size_t rank = 0; rank < ranks; rank++) {
        *count += incoming[rank].length / sizeof *all;
    }
    if (ALLOCATE(arena, all, *count)) {
        char *end = mempcpy(all, words, own * sizeof *all);
        for (size_t rank = 0; rank < ranks; rank++) {
            end = incoming[rank].length ? mempcpy(end, incoming[rank].data, incoming[rank].length)
                                        : end;
        }
    }
    arena_close(scratch);
    return all;
}

uint64_t *relation_transpose(Arena *arena, const Relation *relation, const uint64_t *words) {
    size_t count;
    return transpose(arena, relation, words, &count);
}

static bool list_pairs(RelationBuilder *builder, const Relation *out) {
    const uint32_t *heads = out->neighbours.items;
    uint64_t *reversed;
    uint64_t *pairs;
    TRY(ALLOCATE(builder->scratch, reversed, out->neighbours.count));
    for (uint64_t row = 0; row < out->slots; row++) {
        for (uint32_t i = out->starts[row]; i < out->starts[row + 1]; i++) {
            reversed[i] = (uint64_t)heads[i] << 32 |
                          numbering_code(builder->numbering, out->first_slot + row);
        }
    }
    TRY(builder->pairs = pairs =
            transpose(builder->scratch, builder->relation, reversed, &builder->pair_count));
    for (size_t i = 0; builder->relation->direction == DIRECTION_BOTH && i < out->neighbours.count;
         i++) {
        pairs[i] = pairs[i] << 32 | pairs[i] >> 32;
    }
    arena_release(reversed);
    return builder->pair_count < UINT32_MAX ||
           fail(builder->access->context, ERROR_UNSUPPORTED,
                "a rank has too many edges for 32-bit positions");
}

static bool fill_from_out(RelationBuilder *builder, const Relation *out) {
    Context *context = builder->access->context;
    Relation *relation = builder->relation;
    CodeSet near = out->far;
    relation->far = out->near;
    if (relation->direction == DIRECTION_BOTH) {
        TRY(code_set_unite(builder->access->arena, out->near, out->far, &near));
        relation->far = near;
    }
    numbering_span(builder->numbering, &near, &relation->first_slot, &relation->slots);
    builder->readers = (size_t)SMALLER(context->threads, MOST_READERS);
    TRY(list_pairs(builder, out) && threads_run(context, builder->readers, visit_pairs, builder) &&
        lay_out_rows(builder));
    memcpy(builder->degrees + relation->first_slot, relation->starts,
           relation->slots * sizeof *relation->starts);
    return threads_run(context, builder->readers, visit_pairs, builder);
}

static bool build(EdgeSet *edge_set, Direction direction) {
    Access *access = edge_set->access;
    RelationBuilder builder = {arena_child(access->arena), access, &access->numbering};
    TRY(projection_edges(access->projection, SIDE_OUT) < UINT32_MAX ||
        fail(access->context, ERROR_UNSUPPORTED, "a rank has too many edges for 32-bit positions"));
    TRY(builder.scratch && ALLOCATE(access->arena, builder.relation, 1) &&
        ALLOCATE_ZEROED(builder.scratch, builder.degrees, numbering_slots(builder.numbering)));
    Relation *relation = builder.relation;
    Phase phase = meter_enter(access->context, PHASE_PROJECT);
    *relation = (Relation){edge_set, direction, access->numbering.rank_bits};
    TRY(direction == DIRECTION_OUT ? fill_out(&builder)
                                   : fill_from_out(&builder, edge_set->relations[DIRECTION_OUT]));
    TRY(threads_run_ranges(access->context, relation->slots, SLOTS_AT_ONCE, sort_rows, &builder));

    Reducer totals[] = {{REDUCE_SUM, .word = relation->neighbours.count},
                        {REDUCE_OR, .word = builder.repeats}};
    TRY(cluster_reduce(access->context, totals, LENGTH(totals)));
    relation->size = totals[0].word;
    relation->simple = !totals[1].word;
    edge_set->relations[direction] = relation;
    arena_close(builder.scratch);
    meter_enter(access->context, phase);
    return true;
}

static EdgeSet *find_edge_set(Access *access, const uint64_t *labels) {
    Text bytes = {(const char *)labels, bitmap_words(edge_label_count(access)) * sizeof *labels};
    EdgeSet *edge_set;
    VECTOR_EACH(known, &access->edge_sets) {
        if (memcmp((*known)->labels, labels, bytes.length) == 0) {
            return *known;
        }
    }
    if (!ALLOCATE(access->arena, edge_set, 1)) {
        return NULL;
    }
    *edge_set = (EdgeSet){access, (uint64_t *)arena_copy(access->arena, bytes)};
    return edge_set->labels && VECTOR_PUSH(access->arena, &access->edge_sets, edge_set) ? edge_set
                                                                                        : NULL;
}

const Relation *relation_open(Access *access, const uint64_t *labels, Direction direction) {
    EdgeSet *edge_set = find_edge_set(access, labels);
    bool built = edge_set &&
                 (edge_set->relations[DIRECTION_OUT] || build(edge_set, DIRECTION_OUT)) &&
                 (edge_set->relations[direction] || build(edge_set, direction));
    return built ? edge_set->relations[direction] : NULL;
}
