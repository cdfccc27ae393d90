#include "store/compact.h"

#include "base/cancellation.h"
#include "base/sort.h"
#include "store/scan.h"

/* Parts of one label on their way to becoming one. */
typedef struct Merger {
    Commit *commit;
    Disk__Part like;
    Rows rows;
} Merger;

static bool flush(Merger *merger) {
    TRY(commit_restore(merger->commit, &merger->like, &merger->rows));
    arena_clear(merger->rows.arena);
    merger->rows = rows_empty(merger->rows.arena);
    merger->like.id_base = 0;
    return true;
}

/* A part has one base for generated ids, or none if all its ids are given. */
static bool can_follow(const Merger *merger, const Disk__Part *part) {
    return !merger->like.id_base || !part->id_base || merger->like.id_base == part->id_base;
}

static bool merge_part(Merger *merger, const Part *part, Arena *scratch) {
    size_t most = arena_context(scratch)->chunk_sizes.part_rows;
    Wanted wanted = WANT_EVERYTHING;
    wanted.ids = false;
    wanted.given_ids = true;
    Rows rows;
    TRY(snapshot_read(merger->commit->base, part, &wanted, scratch, &rows));
    for (size_t done = 0; done < rows.count;) {
        TRY(can_follow(merger, part->stored) || flush(merger));
        size_t count = SMALLER(rows.count - done, most - merger->rows.count);
        uint64_t id_base = LARGER(merger->like.id_base, part->stored->id_base);
        merger->like = *part->stored;
        merger->like.id_base = id_base;
        TRY(rows_extend(&merger->rows, &rows, done, done + count));
        TRY(merger->rows.count < most || flush(merger));
        done += count;
    }
    return true;
}

static int order_by_label(const void *parts, uint32_t a, uint32_t b) {
    int order = COMPARE(((const Part *)parts)[a].label_index, ((const Part *)parts)[b].label_index);
    return order ? order : COMPARE(a, b);
}

static bool compact_parts(Commit *commit, const Parts *parts, Arena *scratch) {
    Merger merger = {commit, .rows = rows_empty(arena_child(scratch))};
    Arena *reading;
    uint32_t *order;
    TRY(merger.rows.arena && (reading = arena_child(scratch)) &&
        (order = sort_identity(scratch, parts->count)));
    sort_indexes(order, parts->count, order_by_label, parts->items);
    for (size_t i = 0; i < parts->count; i++) {
        const Part *part = &parts->items[order[i]];
        TRY(cancellation_poll(arena_context(scratch)) && merge_part(&merger, part, reading));
        TRY((i + 1 < parts->count && parts->items[order[i + 1]].label == part->label) ||
            flush(&merger));
        arena_clear(reading);
    }
    return true;
}

static bool compact_shard(void *job, uint32_t shard, Arena *scratch) {
    Commit *commit = job;
    return compact_parts(commit, &commit->base->shards[KIND_VERTEX][shard].added, scratch) &&
           compact_parts(commit, &commit->base->shards[KIND_EDGE][shard].added, scratch);
}

bool compact_graph(Commit *commit) {
    commit_forget_segments(commit);
    return scan_shards(commit->base, compact_shard, commit);
}
