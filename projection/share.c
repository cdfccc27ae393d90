#include "projection/share.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    VERTEX_WEIGHT = 4,       /* The work of a vertex, counted in edges. */
    PORTIONS_PER_THREAD = 4, /* In one wave of vertices. */
    SAMPLED_PARTS = 2,       /* By each rank. */
    SMALL_PART = 4, /* Parts are read together up to this fraction of the most rows of one. */
};

static bool list_work(const Snapshot *snapshot, ElementKind kind, Arena *arena,
                      WorkRanges *ranges) {
    for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
        VECTOR_EACH(part, &snapshot->shards[kind][shard].added) {
            const Disk__Part *stored = part->stored;
            WorkRange work = {shard, stored->first_source, stored->last_source, stored->rows};
            if (kind == KIND_VERTEX) {
                work = (WorkRange){shard, stored->first_place, stored->last_place,
                                   (uint64_t)stored->rows * VERTEX_WEIGHT};
            }
            TRY(VECTOR_PUSH(arena, ranges, work));
        }
    }
    return true;
}

static const Part *edge_part(const Snapshot *snapshot, size_t index) {
    const ShardParts *shard = snapshot->shards[KIND_EDGE];
    for (; index >= shard->added.count; shard++) {
        index -= shard->added.count;
    }
    return &shard->added.items[index];
}

static bool count_cut_edges(const Snapshot *snapshot, const Part *part, const Ownership plans[2],
                            Arena *arena, Reducer cut[2]) {
    Rows rows;
    TRY(snapshot_read(snapshot, part, &(Wanted){.ends = true}, arena, &rows));
    const Uuid *sources = rows_words(&rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&rows, FACET_TARGET);
    for (size_t row = 0; row < rows.count; row++) {
        if (ownership_covers(plans, sources[row]) && ownership_covers(plans, targets[row])) {
            for (int i = 0; i < 2; i++) {
                cut[i].word += ownership_rank(&plans[i], sources[row]) !=
                               ownership_rank(&plans[i], targets[row]);
            }
        }
    }
    return true;
}

bool share_choose_owners(Projection *projection) {
    Context *context = arena_context(projection->arena);
    const Snapshot *snapshot = projection->snapshot;
    Arena *scratch;
    WorkRanges vertices = {0};
    WorkRanges edges = {0};
    TRY(scratch = arena_child(projection->arena));
    TRY(list_work(snapshot, KIND_VERTEX, scratch, &vertices));
    TRY(list_work(snapshot, KIND_EDGE, scratch, &edges));

    Ownership plans[2];
    Reducer cut[] = {{REDUCE_SUM}, {REDUCE_SUM}};
    for (Scheme scheme = SCHEME_HASH; scheme <= SCHEME_RANGE; scheme++) {
        TRY(ownership_plan(projection->arena, snapshot->sharding, scheme, &vertices, &edges,
                           &plans[scheme]));
    }
    for (int i = 0; context->ranks > 1 && edges.count && i < SAMPLED_PARTS; i++) {
        size_t index = hash_mix((uint64_t)context->rank * SAMPLED_PARTS + i + 1) % edges.count;
        TRY(count_cut_edges(snapshot, edge_part(snapshot, index), plans, scratch, cut));
    }
    TRY(cluster_reduce(context, cut, LENGTH(cut)));

    /* Ranges may leave the in-edges unbalanced, so they must be clearly better. */
    bool by_range = cut[SCHEME_RANGE].word * 3 < cut[SCHEME_HASH].word * 2;
    projection->ownership = plans[by_range ? SCHEME_RANGE : SCHEME_HASH];
    arena_close(scratch);
    return true;
}

static bool may_hold_share(const Disk__Part *stored, const uint64_t *cuts) {
    uint64_t first = stored->kind == KIND_VERTEX ? stored->first_place : stored->first_source;
    uint64_t last = stored->kind == KIND_VERTEX ? stored->last_place : stored->last_source;
    return LARGER(first, cuts[0]) < SMALLER(last + 1, cuts[1]);
}

/* Whether the part has few rows or rare keys. Opening its columns may cost more than their values.
 */
static bool is_fragment(const Disk__Part *stored) {
    return stored->n_blocks == 0 || stored->small_columns;
}

bool share_list(const Projection *projection, ElementKind kind, Arena *arena, Portions *portions) {
    const Context *context = arena_context(arena);
    const Snapshot *snapshot = projection->snapshot;
    size_t most = divide_up(context->chunk_sizes.part_rows, SMALL_PART) + 1;
    size_t total = 0;
    for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
        total += snapshot->shards[kind][shard].added.count;
    }
    const Part **listed;
    TRY(ALLOCATE(arena, listed, total));
    *portions = (Portions){0};
    for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
        const uint64_t *cuts = ownership_cuts(&projection->ownership, shard) + context->rank;
        const ShardParts *parts = &snapshot->shards[kind][shard];
        for (size_t i = 0; i < parts->added.count; i++) {
            const Part *part = &parts->added.items[parts->by_label[i]];
            if (!may_hold_share(part->stored, cuts)) {
                continue;
            }
            bool joins =
                portions->count && is_fragment(part->stored) &&
                portions->items[portions->count - 1].stored_rows + part->stored->rows <= most;
            TRY(joins || VECTOR_PUSH(arena, portions, (Portion){listed}));
            *listed++ = part;
            portions->items[portions->count - 1].part_count++;
            portions->items[portions->count - 1].stored_rows += part->stored->rows;
        }
    }
    return true;
}

static inline bool is_projected(const Ownership *ownership, const uint64_t *alive, Uuid uuid) {
    return ownership_covers(ownership, uuid) &&
           (!alive || bitmap_has(alive, ownership_slot(ownership, uuid)));
}

static inline bool is_own(const Ownership *ownership, int rank, Uuid uuid) {
    uint32_t shard = uuid_shard(ownership->sharding, uuid);
    uint64_t place = uuid_place(ownership->sharding, uuid);
    return shard < ownership->sharding.shards && place >= ownership_cuts(ownership, shard)[rank] &&
           place < ownership_cuts(ownership, shard)[rank + 1];
}

/* Whether every place that was ever given out is a vertex here, so that no edge can dangle. */
static bool has_every_place(const Projection *projection) {
    const Elements *vertices = projection->snapshot->manifest->elements[KIND_VERTEX];
    uint64_t places = 0;
    for (size_t shard = 0; shard < vertices->n_next_places; shard++) {
        places += vertices->next_places[shard];
    }
    return projection->totals[KIND_VERTEX] == places;
}

/* Lists the first row of each stretch of edges that have one source, and then `count`. Returns the
 * number of stretches. The loop has no branch on a change of source, which would be
 * mispredicted. */
static size_t find_source_changes(const Uuid *sources, uint32_t count, uint32_t *starts) {
    size_t found = count > 0;
    starts[0] = 0;
#pragma GCC unroll 4
    for (uint32_t row = 1; row < count; row++) {
        starts[found] = row;
        found += sources[row] != sources[row - 1];
    }
    starts[found] = count;
    return found;
}

/* Adds the edges of a stretch as runs, leaving out those whose target is gone. */
static bool add_runs_without_dangling(const Projection *projection, const Uuid *targets,
                                      EdgeRun stretch, Portion *portion, Arena *arena) {
    for (uint32_t row = stretch.row, end = row + stretch.count; row < end; row++) {
        EdgeRun run = {{stretch.source}, row};
        while (row < end && is_projected(&projection->ownership, projection->alive, targets[row])) {
            row++;
        }
        run.count = row - run.row;
        TRY(run.count == 0 || VECTOR_PUSH(arena, &portion->runs, run));
    }
    return true;
}

static bool find_runs(const Projection *projection, Portion *portion, bool may_dangle,
                      Arena *arena) {
    const Ownership ownership = projection->ownership;
    const Uuid *sources = rows_words(&portion->rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&portion->rows, FACET_TARGET);
    int rank = arena_context(arena)->rank;
    uint32_t *starts;
    TRY(ALLOCATE(portion->rows.arena, starts, portion->rows.count + 1));
    size_t count = find_source_changes(sources, (uint32_t)portion->rows.count, starts);

    /* The owned stretches are mostly adjacent, so trimming the others off both ends gives a close
     * bound on the room for the runs. */
    size_t first = 0;
    while (first < count && !is_own(&ownership, rank, sources[starts[first]])) {
        first++;
    }
    while (first < count && !is_own(&ownership, rank, sources[starts[count - 1]])) {
        count--;
    }

    TRY(VECTOR_RESERVE(arena, &portion->runs, count - first));
    for (size_t i = first; i < count; i++) {
        EdgeRun run = {{sources[starts[i]]}, starts[i], starts[i + 1] - starts[i]};
        if (is_own(&ownership, rank, run.source) &&
            (!projection->alive ||
             bitmap_has(projection->alive, ownership_slot(&ownership, run.source)))) {
            TRY(may_dangle ? add_runs_without_dangling(projection, targets, run, portion, arena)
                           : VECTOR_PUSH(arena, &portion->runs, run));
        }
    }
    arena_release(starts);
    return true;
}

/* Turns the places of the rows from `first` on into uuids, and lists the rows that are owned. */
static void take_vertices(const Projection *projection, uint32_t shard, const Rows *rows,
                          size_t first, Indexes *owned) {
    const Ownership *ownership = &projection->ownership;
    const uint64_t *cuts = ownership_cuts(ownership, shard) + arena_context(rows->arena)->rank;
    uint64_t *places = rows_words(rows, FACET_PLACE);
    for (size_t row = first; row < rows->count; row++) {
        owned->items[owned->count] = (uint32_t)row;
        owned->count += places[row] >= cuts[0] && places[row] < cuts[1];
        places[row] = uuid_of(ownership->sharding, shard, places[row]);
    }
}

bool share_read(const Projection *projection, Portion *portion, const Wanted *wanted, Arena *kept,
                Arena *arena) {
    bool of_edges = portion->parts[0]->stored->kind == KIND_EDGE;
    /* has_every_place loops over the shards, so for fewer edges than shards it is cheaper to check
     * each edge. */
    bool may_dangle = of_edges && (portion->stored_rows < projection->ownership.sharding.shards ||
                                   !has_every_place(projection));
    Wanted needed = *wanted;
    needed.ends = of_edges && (wanted->ends || may_dangle);
    needed.sources = of_edges;
    needed.places |= !of_edges;

    Rows *rows = &portion->rows;
    Indexes owned = {0};
    *rows = rows_empty(arena);
    TRY(portion->part_count == 1 || ALLOCATE(kept, portion->labels, portion->stored_rows));
    TRY(of_edges || VECTOR_RESERVE(arena, &owned, portion->stored_rows));
    for (size_t i = 0; i < portion->part_count; i++) {
        const Part *part = portion->parts[i];
        size_t first = rows->count;
        TRY(i ? snapshot_append(projection->snapshot, part, &needed, rows)
              : snapshot_read(projection->snapshot, part, &needed, arena, rows));
        for (size_t row = first; portion->labels && row < rows->count; row++) {
            portion->labels[row] = part->label_index;
        }
        if (!of_edges) {
            take_vertices(projection, part->stored->shard, rows, first, &owned);
        }
    }
    if (of_edges) {
        TRY(find_runs(projection, portion, may_dangle, kept));
        for (Facet end = FACET_SOURCE; !wanted->ends && end <= FACET_TARGET; end++) {
            Column *ends;
            TRY(ends = rows_column(rows, end, ""));
            column_release(ends);
        }
        return true;
    }
    for (size_t i = 0; portion->labels && i < owned.count; i++) {
        portion->labels[i] = portion->labels[owned.items[i]];
    }
    TRY(rows_select(rows, owned.items, owned.count));
    arena_release(owned.items);
    return true;
}

/* Portions are read a wave at a time, so that each wave uses the memory of an earlier one. */
typedef struct VertexReading {
    const Projection *projection;
    const Wanted *wanted;
    Arena *arena;
    Rows *rows;
    Indexes *labels;
    Portions portions;
    size_t joined; /* The portions before this one are in the rows... */
    size_t read;   /* ...and those before this one have been read. */
} VertexReading;

static bool join_portion(const VertexReading *reading, const Portion *portion) {
    Rows *rows = reading->rows;
    size_t count = portion->rows.count;
    if (rows->count + count >= NOT_FOUND) {
        return fail(arena_context(rows->arena), ERROR_LIMIT,
                    "a rank would own more than 2^32 vertices; use more ranks");
    }

    Indexes *labels = reading->labels;
    TRY(!labels || VECTOR_RESERVE(rows->arena, labels, count));
    for (size_t row = 0; labels && row < count; row++) {
        labels->items[labels->count++] = portion_label(portion, row);
    }
    TRY(rows_extend(rows, &portion->rows, 0, count));
    arena_close(portion->rows.arena);
    return true;
}

/* Task 0 appends the previous wave to the rows, while the other tasks read the next wave. */
static bool read_or_join(void *job, size_t task, int thread) {
    (void)thread;
    VertexReading *reading = job;
    if (task == 0) {
        for (; reading->joined < reading->read; reading->joined++) {
            TRY(join_portion(reading, &reading->portions.items[reading->joined]));
        }
        return true;
    }

    Arena *arena;
    TRY(arena = arena_child(reading->arena));
    return share_read(reading->projection, &reading->portions.items[reading->read + task - 1],
                      reading->wanted, arena, arena);
}

bool share_read_vertices(const Projection *projection, const Wanted *wanted, Arena *arena,
                         Rows *rows, Indexes *labels) {
    Context *context = arena_context(arena);
    VertexReading reading = {projection, wanted, arena_child(arena), rows, labels};
    TRY(reading.arena && share_list(projection, KIND_VERTEX, reading.arena, &reading.portions));

    *rows = rows_empty(arena);
    while (reading.joined < reading.portions.count) {
        size_t count = SMALLER(reading.portions.count - reading.read,
                               (size_t)context->threads * PORTIONS_PER_THREAD);
        TRY(threads_run(context, count + 1, read_or_join, &reading));
        reading.read += count;
    }
    arena_close(reading.arena);
    return true;
}
