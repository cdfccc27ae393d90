/* Each test has a database of its own, in which the vertex with id n has the label "item" and the
 * property "size". */
#include "store/commit.h"
#include "store/job.h"
#include "tests/unit.h"

#include <fcntl.h>

enum {
    SHARDS = 3,
    VERTICES = 40,
};

static Database *open_database(Arena *arena, const char *name) {
    unit_context()->quiet = true;
    Database *database = database_open(arena, name, (DatabaseOptions){true, SHARDS});
    require(database);
    return database;
}

static bool writes(uint32_t shard) {
    return shard_writer(unit_context(), shard) == unit_context()->rank;
}

static void put(Rows *rows, Facet facet, const char *key, Value value) {
    Column *column = rows_column(rows, facet, key);
    require(column && column_put(column, rows->count, value));
}

static Commit *add_items(Database *database, Arena *arena) {
    Commit *commit = commit_begin(database, arena);
    require(commit);
    for (uint32_t shard = 0; shard < SHARDS; shard++) {
        Rows rows = rows_empty(arena);
        for (int64_t id = 0; writes(shard) && id < VERTICES; id++) {
            if (shard_of_integer(commit->base->sharding, (uint64_t)id) == shard) {
                put(&rows, FACET_ID, "", value_of_long(id));
                put(&rows, FACET_VALUES, "size", value_of_long(id));
                rows.count++;
            }
        }
        require(commit_add(commit, KIND_VERTEX, shard, "item", &rows));
    }
    return commit;
}

static Rows read_items(const Snapshot *snapshot, uint32_t shard) {
    Rows rows;
    require(snapshot_read_label(snapshot, KIND_VERTEX, shard, "item", &WANT_EVERYTHING,
                                snapshot->arena, &rows));
    return rows;
}

/* The size of each id: -1 if it has none, and -2 if there is no such vertex. */
static void expect_sizes(const Snapshot *snapshot, int64_t (*expected)(int64_t id)) {
    int64_t sizes[VERTICES];
    uint64_t count = 0;
    require(snapshot);
    for (int64_t id = 0; id < VERTICES; id++) {
        sizes[id] = -2;
    }
    for (uint32_t shard = 0; shard < SHARDS; shard++) {
        Rows rows = read_items(snapshot, shard);
        for (size_t row = 0; row < rows.count; row++, count++) {
            Value size;
            require(rows_get(&rows, FACET_VALUES, "size", row, &size));
            sizes[rows_words(&rows, FACET_ID)[row]] = size.type == VALUE_ABSENT ? -1 : size.integer;
        }
    }
    for (int64_t id = 0; id < VERTICES; id++) {
        assert_int_equal(sizes[id], expected(id));
    }
    assert_int_equal(snapshot_count(snapshot, KIND_VERTEX), count);
}

static int64_t as_added(int64_t id) {
    return id;
}

static int64_t as_changed(int64_t id) {
    return id % 4 == 0 ? -2 : id % 4 == 1 ? -1 : id % 4 == 2 ? id + 100 : id;
}

static int64_t as_missing(int64_t id) {
    (void)id;
    return -2;
}

static void change_items(Database *database, Arena *arena) {
    Commit *commit = commit_begin(database, arena);
    require(commit);
    for (uint32_t shard = 0; shard < SHARDS; shard++) {
        Rows stored = read_items(commit->base, shard);
        Rows patches = rows_empty(arena);
        Rows deletions = rows_empty(arena);
        for (size_t row = 0; writes(shard + 1) && row < stored.count; row++) {
            int64_t id = (int64_t)rows_words(&stored, FACET_ID)[row];
            int64_t size = as_changed(id);
            Rows *rows = size == -2 ? &deletions : &patches;
            if (size != id) {
                put(rows, FACET_PLACE, "",
                    value_of_long((int64_t)rows_words(&stored, FACET_PLACE)[row]));
                put(rows, FACET_VALUES, "size",
                    size == -2   ? ABSENT_VALUE
                    : size == -1 ? NULL_VALUE
                                 : value_of_long(size));
                rows->count++;
            }
        }
        require(commit_patch(commit, KIND_VERTEX, shard, "item", &patches));
        require(commit_delete(commit, KIND_VERTEX, shard, "item", &deletions));
    }
    require(commit_finish(commit));
}

static void forget_items(Database *database, Arena *arena) {
    Commit *commit = commit_begin(database, arena);
    require(commit);
    commit_forget_graph(commit);
    require(commit_finish(commit) && cluster_agree(unit_context()));
}

static size_t list_segments(const Database *database, const char ***paths) {
    size_t count;
    require(cluster_agree(unit_context()));
    require(folder_list(database->arena, database->segment_folder, paths, &count));
    require(cluster_agree(unit_context()));
    return count;
}

static void a_snapshot_keeps_its_version_through_patches_and_deletions(void **state) {
    Database *database = open_database(*state, "changed");
    require(commit_finish(add_items(database, *state)));
    Snapshot *before = snapshot_open(database, *state, NULL);
    change_items(database, *state);
    expect_sizes(snapshot_open(database, *state, NULL), as_changed);
    expect_sizes(before, as_added);
}

static void an_unfinished_commit_leaves_nothing(void **state) {
    const char **paths;
    Database *database = open_database(*state, "unfinished");
    Commit *commit = add_items(database, *state);
    require(cluster_agree(unit_context()));
    arena_close(commit->arena);
    expect_sizes(snapshot_open(database, *state, NULL), as_missing);
    assert_int_equal(list_segments(database, &paths), 0);
}

static void segments_last_while_a_lease_or_a_pin_needs_them(void **state) {
    const char **paths;
    bool is_first = unit_context()->rank == 0;
    Database *database = open_database(*state, "pinned");
    require(commit_finish(add_items(database, *state)));
    Snapshot *leased = snapshot_open(database, *state, NULL);
    forget_items(database, *state);
    expect_sizes(leased, as_added);

    require(!is_first || database_pin(database, *state, leased->manifest, "kept"));
    arena_close(leased->arena);
    forget_items(database, *state);
    Snapshot *pinned = snapshot_open(database, *state, "kept");
    expect_sizes(pinned, as_added);

    arena_close(pinned->arena);
    require(!is_first || database_unpin(database, *state, "kept"));
    forget_items(database, *state);
    assert_int_equal(list_segments(database, &paths), 0);
}

static void a_damaged_block_is_an_error(void **state) {
    unit_context()->chunk_sizes.small_bytes = 0;
    const char **paths;
    Database *database = open_database(*state, "damaged");
    require(commit_finish(add_items(database, *state)));
    for (size_t i = list_segments(database, &paths); i-- > 0;) {
        File *file = file_open(*state, paths[i], O_WRONLY);
        require(file && file_write_at(file, 10, text_of("rot")));
    }
    Snapshot *snapshot = snapshot_open(database, *state, NULL);
    require(snapshot);
    bool sound = true;
    for (uint32_t shard = 0; sound && shard < SHARDS; shard++) {
        Rows rows;
        sound = snapshot_read_label(snapshot, KIND_VERTEX, shard, "item", &WANT_EVERYTHING, *state,
                                    &rows);
    }
    expect_error(ERROR_IO, "damaged");
}

static void jobs_are_recorded_with_their_outcomes(void **state) {
    Database *database = open_database(*state, "jobs");
    Job *finished = job_begin(database, *state, "import", text_of("first"));
    Job *failed = job_begin(database, *state, "import", text_of("second"));
    require(finished && failed && job_begin(database, *state, "import", text_of("third")));
    job_end(finished);
    fail_at(unit_context(), ERROR_INVALID, 0, "no good");
    job_end(failed);
    context_recover(unit_context());

    JobRecord **records;
    size_t count;
    require(cluster_agree(unit_context()) && job_list(database, *state, &records, &count));
    require(cluster_agree(unit_context()) && count == 3 && records[2]->id == 3);
    assert_string_equal(records[0]->status, "FINISHED");
    assert_string_equal(records[1]->error, "no good");
    assert_string_equal(records[2]->status, "RUNNING");
}

UNIT_MAIN(UNIT(a_snapshot_keeps_its_version_through_patches_and_deletions),
          UNIT(an_unfinished_commit_leaves_nothing),
          UNIT(segments_last_while_a_lease_or_a_pin_needs_them), UNIT(a_damaged_block_is_an_error),
          UNIT(jobs_are_recorded_with_their_outcomes))
