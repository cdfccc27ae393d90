#include "store/compact.h"

#include "base/cancellation.h"
#include "base/sort.h"
#include "store/scan.h"

/* Collects the rows of several parts of one label, to write them as one part. */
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

typedef struct Compaction {
    Commit *commit;
    uint64_t version;
} Compaction;

/* Rewrites a shard's added parts. `starts` gets, by label, the first place that was rewritten. */
static bool compact_added(const Compaction *compaction, const ShardParts *parts, uint64_t *starts,
                          Arena *scratch) {
    Merger merger = {compaction->commit, .rows = rows_empty(arena_child(scratch))};
    Arena *reading;
    TRY(merger.rows.arena && (reading = arena_child(scratch)));
    for (size_t i = 0; i < parts->added.count; i++) {
        const Part *part = &parts->added.items[parts->by_label[i]];
        if (part->segment->version < compaction->version) {
            continue;
        }
        starts[part->label_index] = SMALLER(starts[part->label_index], part->stored->first_place);
        TRY(cancellation_poll(arena_context(scratch)) && merge_part(&merger, part, reading));
        TRY((i + 1 < parts->added.count &&
             parts->added.items[parts->by_label[i + 1]].label == part->label) ||
            flush(&merger));
        arena_clear(reading);
    }
    return true;
}

/* The patches and deletions of one label in one shard, oldest first. */
typedef struct LabelChanges {
    Commit *commit;
    const Part *like;
    uint64_t end; /* The elements from this place on have been rewritten. */
    Rows patches;
    Rows deletions;
} LabelChanges;

static bool is_deleted(const LabelChanges *changes, const uint64_t *deleted, uint64_t place) {
    size_t through = sorted_count_through(deleted, changes->deletions.count, place);
    return through && deleted[through - 1] == place;
}

static bool write_patch(const LabelChanges *changes, const char *key, const Indexes *chosen,
                        Arena *scratch) {
    Rows rows = rows_empty(scratch);
    rows.count = chosen->count;
    for (Facet facet = FACET_VALUES; chosen->count && facet <= FACET_PLACE; facet++) {
        const char *name = facet_is_property(facet) ? key : "";
        const Column *from = rows_find(&changes->patches, facet, name);
        Column *column;
        TRY(!from || ((column = rows_column(&rows, facet, name)) &&
                      column_gather(column, from, chosen->items, chosen->count)));
    }
    const Disk__Part *like = changes->like->stored;
    return commit_patch(changes->commit, like->kind, like->shard, like->label, &rows);
}

/* Writes the newest patch of each element under one key. Values and removals go in separate parts,
 * so that the values can stay a plain column. */
static bool compact_key(const LabelChanges *changes, const Field *field, Arena *scratch) {
    const uint64_t *all_places = rows_words(&changes->patches, FACET_PLACE);
    const uint64_t *deleted = rows_words(&changes->deletions, FACET_PLACE);
    Words places = {0};
    Indexes rows = {0};
    COLUMN_EACH(row, &field->column) {
        TRY(all_places[row] >= changes->end || is_deleted(changes, deleted, all_places[row]) ||
            (VECTOR_PUSH(scratch, &places, all_places[row]) &&
             VECTOR_PUSH(scratch, &rows, (uint32_t)row)));
    }
    TRY(sort_keys(scratch, places.items, rows.items, places.count));

    Indexes set = {0};
    Indexes removed = {0};
    for (size_t i = 0; i < places.count; i++) {
        Value value;
        if (i + 1 == places.count || places.items[i + 1] != places.items[i]) {
            TRY(column_get(&field->column, rows.items[i], scratch, &value));
            Indexes *side = value.type == VALUE_NULL ? &removed : &set;
            TRY(VECTOR_PUSH(scratch, side, rows.items[i]));
        }
    }
    return write_patch(changes, field->key, &set, scratch) &&
           write_patch(changes, field->key, &removed, scratch);
}

static bool compact_changes(const Compaction *compaction, const Parts *parts, uint64_t end,
                            Arena *scratch) {
    LabelChanges changes = {compaction->commit, parts->items, end, rows_empty(scratch),
                            rows_empty(scratch)};
    VECTOR_EACH(part, parts) {
        TRY(part->segment->version < compaction->version || part->stored->first_place >= end ||
            snapshot_append_stored(part, &WANT_EVERYTHING,
                                   part->stored->action == ACTION_PATCH ? &changes.patches
                                                                        : &changes.deletions));
    }
    uint64_t *deleted = rows_words(&changes.deletions, FACET_PLACE);
    TRY(sort_keys(scratch, deleted, NULL, changes.deletions.count));

    Arena *for_key;
    TRY(for_key = arena_child(scratch));
    VECTOR_EACH(field, &changes.patches.fields) {
        TRY((*field)->facet != FACET_VALUES || compact_key(&changes, *field, for_key));
        arena_clear(for_key);
    }
    const Disk__Part *like = parts->items->stored;
    changes.deletions.count =
        end ? sorted_count_through(deleted, changes.deletions.count, end - 1) : 0;
    return commit_delete(compaction->commit, like->kind, like->shard, like->label,
                         &changes.deletions);
}

static bool compact_shard(void *job, uint32_t shard, Arena *scratch) {
    const Compaction *compaction = job;
    const Snapshot *base = compaction->commit->base;
    Arena *for_label;
    TRY(for_label = arena_child(scratch));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const ShardParts *parts = &base->shards[kind][shard];
        size_t labels = base->manifest->elements[kind]->n_labels;
        uint64_t *starts;
        TRY(ALLOCATE(scratch, starts, labels));
        memset(starts, 0xFF, labels * sizeof *starts);
        TRY(!parts->added.count || compact_added(compaction, parts, starts, scratch));

        for (size_t i = 0; compaction->version && i < parts->changes.count;) {
            Parts changes = snapshot_changes(base, &parts->changes.items[i]);
            TRY(compact_changes(compaction, &changes, starts[changes.items->label_index],
                                for_label));
            arena_clear(for_label);
            i += changes.count;
        }
    }
    return true;
}

bool compact_from(Commit *commit, uint64_t version) {
    return scan_shards(commit->base, compact_shard, &(Compaction){commit, version});
}

bool compact_graph(Commit *commit) {
    commit_forget_segments(commit);
    return compact_from(commit, 0);
}
