#include "base/cluster.h"
#include "base/sort.h"
#include "base/threads.h"
#include "projection/builder.h"

enum {
    SMALLEST_HUB = 8, /* In edges. */
    CLASSES = 64,
    DENSE_SPAN = 32, /* Ids are dense if they span at most so many integers for each. */
    ROWS_AT_ONCE = 1 << 15,
};

/* What a rank tells the owner of a vertex that its edges point to. */
typedef struct __attribute__((packed)) Mention {
    uint64_t slot;
    uint32_t edges;
} Mention;

static bool mention_range(const Builder *builder, uint64_t begin, uint64_t end, Buffer *buffer) {
    uint64_t number = counted_place(builder->provisional, begin);
    TRY(buffer_reserve(buffer,
                       (counted_place(builder->provisional, end) - number) * sizeof(Mention)));
    for (uint64_t slot = begin; slot < end; slot++) {
        if (counted_has(builder->provisional, slot)) {
            Mention mention = {slot, builder->degrees[number++]};
            TRY(buffer_append(buffer, &mention, sizeof mention));
        }
    }
    return true;
}

static bool list_mentions(const Builder *builder, Buffer *outgoing) {
    const Ownership *ownership = &builder->projection->ownership;
    for (uint32_t shard = 0; shard < ownership->sharding.shards; shard++) {
        const uint64_t *cuts = ownership_cuts(ownership, shard);
        uint64_t shift = ownership->shifts[shard];
        for (int peer = 0; peer < ownership->ranks; peer++) {
            TRY(peer == builder->context->rank ||
                mention_range(builder, shift + cuts[peer], shift + cuts[peer + 1],
                              &outgoing[peer]));
        }
    }
    return true;
}

static size_t mentions_in(Text bytes, const Mention **mentions) {
    *mentions = (const Mention *)bytes.data;
    return bytes.length / sizeof(Mention);
}

/* Two classes for each doubling of the degree, the largest first, and one for all small degrees.
 * Within a class, vertices keep whatever locality their ids have. */
static inline int class_of(uint32_t degree) {
    int width = bit_width(degree | SMALLEST_HUB);
    int hub_class = CLASSES + 1 - 2 * width - (int)(degree >> (width - 2) & 1);
    return LARGER(hub_class, (degree < SMALLEST_HUB) * (CLASSES - 1));
}

/* Sorts distinct integer ids without comparisons: an id's position is the number of bits below its
 * own in a bitmap of all ids. */
typedef struct DenseIds {
    const int64_t *ids;
    uint64_t least;
    CountedWord *set;
    uint32_t *rows;
} DenseIds;

static bool place_dense_ids(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const DenseIds dense = *(const DenseIds *)job;
    for (size_t row = begin; row < end; row++) {
        dense.rows[counted_place(dense.set, (uint64_t)dense.ids[row] - dense.least)] =
            (uint32_t)row;
    }
    return true;
}

/* Leaves `*rows` NULL unless the ids are dense. */
static bool sort_dense_ids(const Builder *builder, const int64_t *ids, uint32_t **rows) {
    size_t count = builder->vertices.count;
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (size_t row = 0; row < count; row++) {
        least = SMALLER(least, ids[row]);
        most = LARGER(most, ids[row]);
    }
    DenseIds dense = {ids, (uint64_t)least};
    uint64_t span = (uint64_t)most - dense.least;
    if (span / DENSE_SPAN >= count) {
        return true;
    }
    TRY(ALLOCATE_ZEROED(builder->scratch, dense.set, bitmap_words(span + 1)));
    for (size_t row = 0; row < count; row++) {
        counted_set(dense.set, (uint64_t)ids[row] - dense.least);
    }
    /* Only a damaged store holds an id twice. That is left to the general sort. */
    TRY(counted_tally(dense.set, bitmap_words(span + 1)) < count ||
        ((*rows = ALLOCATE(builder->scratch, dense.rows, count)) &&
         threads_run_ranges(builder->context, count, ROWS_AT_ONCE, place_dense_ids, &dense)));
    arena_release(dense.set);
    return true;
}

static bool sort_by_id(const Builder *builder, uint32_t **rows) {
    size_t count = builder->vertices.count;
    const uint64_t *integers = rows_words(&builder->vertices, FACET_ID);
    *rows = NULL;
    TRY(!integers || sort_dense_ids(builder, (const int64_t *)integers, rows));
    if (*rows) {
        return true;
    }
    if (integers) {
        uint64_t *keys;
        TRY(ALLOCATE(builder->scratch, keys, count));
        for (size_t row = 0; row < count; row++) {
            keys[row] = sort_key_of_integer((int64_t)integers[row]);
        }
        TRY((*rows = sort_identity(builder->scratch, count)) &&
            sort_keys(builder->scratch, keys, *rows, count));
        arena_release(keys);
        return true;
    }
    Value *ids;
    TRY(ALLOCATE(builder->scratch, ids, count));
    for (size_t row = 0; row < count; row++) {
        TRY(rows_get(&builder->vertices, FACET_ID, "", row, &ids[row]));
    }
    TRY(*rows = id_sort(builder->scratch, ids, count));
    arena_release(ids);
    return true;
}

typedef struct VertexOrdering {
    Builder *builder;
    const Uuid *uuids; /* This array and the next two are in the order of the store. */
    const uint64_t *integer_ids;
    uint8_t *classes;
    uint32_t *rows; /* This array and the next are by vertex index. */
    uint64_t *ordered_ids;
} VertexOrdering;

VECTORISED static bool classify(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const VertexOrdering ordering = *(const VertexOrdering *)job;
    const Builder *builder = ordering.builder;
    for (size_t row = begin; row < end; row++) {
        uint32_t degree = builder->degrees[builder_number(builder, ordering.uuids[row])];
        ordering.classes[row] = (uint8_t)class_of(degree);
    }
    return true;
}

/* Orders the owned vertices by class and then by id. Sets the projection's `by_id`, and `rows` to
 * the row in which the vertex of each index was read. */
static bool choose_indexes(VertexOrdering *ordering) {
    Builder *builder = ordering->builder;
    VertexIndex owned = builder->projection->owned;
    uint8_t *classes;
    uint32_t next[CLASSES + 1] = {0};
    TRY((ordering->classes = ALLOCATE(builder->scratch, classes, owned)) &&
        threads_run_ranges(builder->context, owned, ROWS_AT_ONCE, classify, ordering));
    for (size_t row = 0; row < owned; row++) {
        next[classes[row] + 1]++;
    }
    for (int i = 0; i < CLASSES; i++) {
        next[i + 1] += next[i];
    }

    uint32_t *sorted;
    uint32_t *rows;
    VertexIndex *by_id;
    TRY(sort_by_id(builder, &sorted) && (ordering->rows = ALLOCATE(builder->scratch, rows, owned)));
    TRY(builder->projection->by_id = ALLOCATE(builder->projection->arena, by_id, owned));
    for (size_t i = 0; i < owned; i++) {
        VertexIndex vertex = by_id[i] = next[classes[sorted[i]]]++;
        rows[vertex] = sorted[i];
    }
    arena_release(sorted);
    return true;
}

static bool gather_vertices(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const VertexOrdering ordering = *(const VertexOrdering *)job;
    const Builder *builder = ordering.builder;
    Projection *projection = builder->projection;
    for (size_t vertex = begin; vertex < end; vertex++) {
        projection->uuids[vertex] = ordering.uuids[ordering.rows[vertex]];
    }
    for (size_t vertex = begin; vertex < end; vertex++) {
        uint32_t number = builder_number(builder, projection->uuids[vertex]);
        builder->indexes[number] = (VertexIndex)vertex;
        projection->sides[SIDE_OUT].starts[vertex + 1] = builder->lengths[number];
    }
    for (size_t vertex = begin; ordering.ordered_ids && vertex < end; vertex++) {
        ordering.ordered_ids[vertex] = ordering.integer_ids[ordering.rows[vertex]];
    }
    for (size_t vertex = begin; projection->vertex_labels.width && vertex < end; vertex++) {
        labelling_set(&projection->vertex_labels, vertex,
                      builder->vertex_labels.items[ordering.rows[vertex]]);
    }
    return true;
}

static bool order_owned(Builder *builder) {
    Projection *projection = builder->projection;
    VertexIndex owned = projection->owned;
    VertexOrdering ordering = {builder, rows_words(&builder->vertices, FACET_PLACE),
                               rows_words(&builder->vertices, FACET_ID)};
    TRY(choose_indexes(&ordering));

    Column *ids;
    const Column *read = rows_find(&builder->vertices, FACET_ID, "");
    TRY(ids = rows_column(&projection->columns[KIND_VERTEX], FACET_ID, ""));
    TRY(ordering.integer_ids && owned
            ? (ordering.ordered_ids = column_add_plain(ids, VALUE_LONG, owned)) != NULL
            : !read || column_gather(ids, read, ordering.rows, owned));
    builder->indexes = builder->degrees; /* The degrees are not read again. */
    TRY(ALLOCATE(projection->arena, projection->uuids, owned) &&
        ALLOCATE(projection->arena, projection->sides[SIDE_OUT].starts, (size_t)owned + 1));
    TRY(builder_labelling(builder, KIND_VERTEX, owned, &projection->vertex_labels));
    TRY(threads_run_ranges(builder->context, owned, ROWS_AT_ONCE, gather_vertices, &ordering));

    /* Released now, so that the out side can reuse their pages. */
    arena_release(ordering.rows);
    arena_release(ordering.classes);
    arena_release(builder->lengths);
    VECTOR_EACH(field, &builder->vertices.fields) {
        column_release(&(*field)->column);
    }
    return projection_note_loaded(projection, KIND_VERTEX, FACET_ID, "");
}

/* A peer mirrors the vertices that it points to, and those that point to it. The reply tells it
 * where each that it mentioned lies among them. */
static bool share_with(Builder *builder, int peer, Text received, Indexes *shared, Buffer *reply) {
    const Projection *projection = builder->projection;
    const Mention *mentions;
    size_t count = mentions_in(received, &mentions);
    size_t words = bitmap_words(projection->owned);
    CountedWord *set;
    TRY(ALLOCATE_ZEROED(builder->scratch, set, words));
    TRY(buffer_reserve(reply, count * sizeof(VertexIndex)));
    VertexIndex *places = (VertexIndex *)reply->items;
    reply->count = count * sizeof(VertexIndex);
    for (size_t i = 0; i < count; i++) {
        places[i] = builder->indexes[counted_place(builder->provisional, mentions[i].slot)];
        counted_set(set, places[i]);
    }
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        if (counted_has(set, vertex) ||
            bitmap_has(builder->sources_for[peer],
                       uuid_index_position(&builder->own, projection->uuids[vertex]))) {
            counted_set(set, vertex);
            TRY(VECTOR_PUSH(projection->arena, shared, vertex));
        }
    }
    counted_tally(set, words);
    for (size_t i = 0; i < count; i++) {
        places[i] = (VertexIndex)counted_place(set, places[i]);
    }
    arena_release(set);
    return true;
}

static bool plan_mirrors(Builder *builder, const Buffer *sent, const Text *received) {
    Projection *projection = builder->projection;
    Mirrors *mirrors = &projection->mirrors;
    int ranks = builder->context->ranks;
    Indexes shared = {0};
    Buffer *replies;
    TRY(replies = buffers_open(builder->scratch, (size_t)ranks));
    TRY(ALLOCATE_ZEROED(projection->arena, mirrors->shared_starts, (size_t)ranks + 1));
    TRY(VECTOR_RESERVE(projection->arena, &shared, 1));
    for (int peer = 0; peer < ranks; peer++) {
        TRY(peer == builder->context->rank ||
            share_with(builder, peer, received[peer], &shared, &replies[peer]));
        mirrors->shared_starts[peer + 1] = shared.count;
    }
    mirrors->owned = projection->owned;
    mirrors->shared = shared.items;

    Text *answers;
    TRY(mirrors_plan(projection->arena, mirrors));
    TRY(cluster_exchange_buffers(builder->scratch, replies, &answers));
    for (int peer = 0; peer < ranks; peer++) {
        const Mention *mentions;
        const VertexIndex *places = (const VertexIndex *)answers[peer].data;
        for (size_t i = mentions_in(buffer_text(&sent[peer]), &mentions); i-- > 0;) {
            builder->indexes[counted_place(builder->provisional, mentions[i].slot)] =
                (VertexIndex)mirrors->starts[peer] + places[i];
        }
    }
    return true;
}

bool builder_order_vertices(Builder *builder) {
    Buffer *sent;
    Text *received;
    TRY(sent = buffers_open(builder->scratch, (size_t)builder->context->ranks));
    TRY(list_mentions(builder, sent));
    TRY(cluster_exchange_buffers(builder->scratch, sent, &received));
    for (int peer = 0; peer < builder->context->ranks; peer++) {
        const Mention *mentions;
        for (size_t i = mentions_in(received[peer], &mentions); i-- > 0;) {
            builder->degrees[counted_place(builder->provisional, mentions[i].slot)] +=
                mentions[i].edges;
        }
    }
    return order_owned(builder) && plan_mirrors(builder, sent, received);
}
