#include "compute/statistics.h"

#include "base/sort.h"
#include "base/threads.h"
#include "compute/engine.h"
#include "store/scan.h"

typedef struct KeyCount {
    const Snapshot *snapshot;
    uint64_t *starts; /* Of each label's keys. */
    KeyStatistics *statistics;
} KeyCount;

static void count_types(KeyStatistics *statistics, uint32_t types, uint64_t elements) {
    __atomic_fetch_add(&statistics->filled, elements, __ATOMIC_RELAXED);
    for (; types; types &= types - 1) {
        __atomic_fetch_add(&statistics->by_type[__builtin_ctz(types)], elements, __ATOMIC_RELAXED);
    }
}

static bool count_column(KeyStatistics *statistics, const Column *column, Arena *scratch) {
    if (column->type != COLUMN_GENERAL) {
        count_types(statistics, 1U << column->type, column->count);
        return true;
    }
    uint32_t latest = 0;
    uint64_t run = 0;
    for (uint64_t place = 0; place < column->count; place++, run++) {
        Value value;
        TRY(value_decode(&(Cursor){scratch, column_bytes(column, place)}, &value));
        uint32_t types = value_type_bits(value);
        if (types != latest) {
            count_types(statistics, latest, run);
            latest = types;
            run = 0;
        }
    }
    count_types(statistics, latest, run);
    return true;
}

static bool count_keys(void *job, const Part *part, Arena *scratch) {
    const KeyCount *count = job;
    KeyStatistics *statistics = count->statistics + count->starts[part->label_index];
    Rows rows;
    TRY(snapshot_read(count->snapshot, part, &(Wanted){.all_keys = true}, scratch, &rows));
    for (size_t k = 0; k < part->label->n_keys; k++) {
        const Column *column = rows_find(&rows, FACET_VALUES, part->label->keys[k]->name);
        TRY(!column || !column->count || count_column(&statistics[k], column, scratch));
    }
    return true;
}

KeyStatistics *statistics_of_keys(Arena *arena, const Snapshot *snapshot, ElementKind kind) {
    const Elements *elements = snapshot->manifest->elements[kind];
    KeyCount count = {snapshot};
    size_t keys = 0;
    if (!ALLOCATE(arena, count.starts, elements->n_labels)) {
        return NULL;
    }
    for (size_t i = 0; i < elements->n_labels; i++) {
        count.starts[i] = keys;
        keys += elements->labels[i]->n_keys;
    }
    bool counted =
        ALLOCATE_ZEROED(arena, count.statistics, keys) &&
        (keys == 0 || scan_parts(snapshot, kind, count_keys, &count)) &&
        cluster_reduce_words(arena_context(arena), REDUCE_SUM, (uint64_t *)count.statistics,
                             keys * sizeof(KeyStatistics) / sizeof(uint64_t));
    return counted ? count.statistics : NULL;
}

/* Counts by three labels, packed into a word in that order. */
typedef struct Triples {
    HashTable table;
    Words keys;
    Words counts;
} Triples;

static bool triples_add(Triples *triples, uint64_t key, uint64_t count) {
    Arena *arena = triples->table.arena;
    uint32_t ordinal;
    TRY(hash_table_intern(&triples->table, key, &ordinal));
    TRY(ordinal < triples->keys.count ||
        (VECTOR_PUSH(arena, &triples->keys, key) && VECTOR_PUSH(arena, &triples->counts, 0)));
    triples->counts.items[ordinal] += count;
    return true;
}

typedef struct EdgeCount {
    const Adjacency *out;
    uint16_t *labels; /* Of owned vertices and mirrors. */
    Triples *by_thread;
} EdgeCount;

static bool count_edges(void *job, size_t begin, size_t end, int thread) {
    const EdgeCount *count = job;
    uint64_t latest = 0;
    uint64_t run = 0;
    for (size_t vertex = begin; vertex < end; vertex++) {
        EdgeRange row = adjacency_row(count->out, (VertexIndex)vertex);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++, run++) {
            uint64_t key = (uint64_t)labelling_get(&count->out->labels, edge) << 32 |
                           (uint64_t)count->labels[vertex] << 16 |
                           count->labels[count->out->neighbours[edge]];
            if (key != latest) {
                TRY(!run || triples_add(&count->by_thread[thread], latest, run));
                latest = key;
                run = 0;
            }
        }
    }
    return !run || triples_add(&count->by_thread[thread], latest, run);
}

static bool merge_triples(Arena *arena, const Triples *by_thread, Triples *sum) {
    const Context *context = arena_context(arena);
    Buffer mine = {arena};
    for (const Triples *own = by_thread; own < by_thread + context->threads; own++) {
        for (size_t i = 0; i < own->keys.count; i++) {
            TRY(buffer_add_varint(&mine, own->keys.items[i]) &&
                buffer_add_varint(&mine, own->counts.items[i]));
        }
    }
    Text *all;
    TRY(cluster_gather_all(arena, buffer_text(&mine), &all));
    for (int rank = 0; rank < context->ranks; rank++) {
        for (Cursor cursor = {arena, all[rank]}; cursor.rest.length;) {
            uint64_t key;
            uint64_t count;
            TRY(cursor_varint(&cursor, &key) && cursor_varint(&cursor, &count));
            TRY(triples_add(sum, key, count));
        }
    }
    return true;
}

bool statistics_of_edges(Arena *arena, const Projection *projection,
                         EdgeStatisticsList *statistics) {
    Engine engine = engine_of(arena, (Projection *)projection);
    Context *context = engine.context;
    EdgeCount count = {&projection->sides[SIDE_OUT]};
    TRY(ALLOCATE(arena, count.labels, mirrors_locals(&projection->mirrors)));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        count.labels[vertex] = (uint16_t)labelling_get(&projection->vertex_labels, vertex);
    }
    TRY(engine_update_mirrors(&engine, count.labels, sizeof *count.labels));
    TRY(ALLOCATE(arena, count.by_thread, (size_t)context->threads));
    for (int thread = 0; thread < context->threads; thread++) {
        count.by_thread[thread] = (Triples){{arena}};
    }
    TRY(threads_run_ranges(context, projection->owned, context->chunk_sizes.batch_rows, count_edges,
                           &count));

    Triples sum = {{arena}};
    uint32_t *order;
    TRY(merge_triples(arena, count.by_thread, &sum));
    TRY((order = sort_identity(arena, sum.keys.count)) &&
        sort_keys(arena, sum.keys.items, order, sum.keys.count));
    *statistics = (EdgeStatisticsList){0};
    for (size_t i = 0; i < sum.keys.count; i++) {
        uint64_t key = sum.keys.items[i];
        TRY(VECTOR_PUSH(arena, statistics,
                        (EdgeStatistics){(uint16_t)(key >> 32), (uint16_t)(key >> 16),
                                         (uint16_t)key, sum.counts.items[order[i]]}));
    }
    return true;
}

bool statistics_of_degrees(const Projection *projection, Direction direction,
                           DegreeStatistics *statistics) {
    Context *context = arena_context(projection->arena);
    *statistics = (DegreeStatistics){0};
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        uint64_t degree = 0;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            degree += direction_has(direction, side)
                          ? adjacency_degree(&projection->sides[side], vertex)
                          : 0;
        }
        statistics->vertices[bit_width(degree)]++;
        statistics->largest = LARGER(statistics->largest, degree);
    }
    return cluster_reduce_words(context, REDUCE_SUM, statistics->vertices, DEGREE_CLASSES) &&
           cluster_reduce_words(context, REDUCE_MAX, &statistics->largest, 1);
}
