#include "loader/write_back.h"

#include "base/cluster.h"
#include "base/sort.h"
#include "base/threads.h"
#include "store/declared.h"
#include "store/scan.h"
#include "store/shuffle.h"

#include <unistd.h>

static bool can_hold(const DeclaredType *declared, ValueType type) {
    Value stored = {.type = (uint8_t)declared->stored};
    Value result = {.type = (uint8_t)type};
    return type == VALUE_ABSENT || type == declared->stored ||
           (value_is_number(stored) && (value_is_integer(result) || value_is_real(stored)) &&
            value_is_number(result));
}

bool write_back_check_database(const Projection *projection) {
    const Database *database = projection->snapshot->database;
    return access(database->segment_folder, W_OK) == 0 ||
           fail_system(arena_context(projection->arena), "write to", database->path);
}

bool write_back_check_name(Context *context, ElementKind kind, const char *key) {
    static const char *const RESERVED[] = {"",      "_id", "_uuid",      "_schema",
                                           "_from", "_to", "_from_uuid", "_to_uuid"};
    for (size_t i = 0; i < LENGTH(RESERVED) / (kind == KIND_VERTEX ? 2 : 1); i++) {
        TRY(strcmp(key, RESERVED[i]) != 0 ||
            fail(context, ERROR_INVALID, "\"%s\" cannot be the name of a property", key));
    }
    return true;
}

bool write_back_check_key(Arena *arena, const Manifest *manifest, ElementKind kind,
                          const char *label, const char *key, ValueType type) {
    const char *refusal;
    TRY(constraints_check_name(arena, manifest, kind, label, key, &refusal));
    TRY(!refusal || fail(arena_context(arena), ERROR_INVALID, "%s", refusal));
    const DeclaredType *declared = key ? constraints_of_key(manifest, kind, label, key).type : NULL;
    return !declared || can_hold(declared, type) ||
           fail(arena_context(arena), ERROR_INVALID,
                "@%s.%s is declared as %s, which cannot hold a %s", label, key, declared->name,
                value_type_name(type));
}

bool write_back_check(const Projection *projection, const Manifest *manifest, const char *key,
                      ValueType type) {
    Context *context = arena_context(projection->arena);
    TRY(write_back_check_name(context, KIND_VERTEX, key) && write_back_check_database(projection));
    const Elements *projected = projection->snapshot->manifest->elements[KIND_VERTEX];
    for (size_t i = 0; i < projected->n_labels; i++) {
        const Label *label = projected->labels[i];
        TRY(!label->count ||
            write_back_check_key(projection->arena, manifest, KIND_VERTEX, label->name, key, type));
    }
    return true;
}

enum {
    WRITTEN,
    CLEARED,
    IN_PLACE,    /* Vertices that the graph still has under their uuids. */
    FOUND_BY_ID, /* Those that were deleted, and whose ids it has again. */
    GIVEN_IDS,   /* Those whose ids were not generated. */
    COUNTS,
};

typedef struct Writing {
    Commit *commit;
    const Projection *projection;
    const char *key;
    const Column *values;
    const uint64_t *members;
    Indexes *by_shard; /* The owned vertices, and then only the deleted ones. */
    Shuffle *deleted;  /* Their ids and results, on the way to the writers of their shards. */
    uint64_t counts[COUNTS];
} Writing;

/* The changes to the vertices of one stored part. */
typedef struct PartPatch {
    const Part *part;
    Rows stored;
    const Column *values;
    Indexes written; /* Rows of the part... */
    Indexes results; /* ...and for each its row of `values`. */
    Indexes without_result;
} PartPatch;

static void count(Writing *writing, size_t counter, size_t vertices) {
    __atomic_fetch_add(&writing->counts[counter], vertices, __ATOMIC_RELAXED);
}

static bool has_result(const Writing *writing, VertexIndex vertex) {
    return column_has(writing->values, vertex) &&
           (!writing->members || bitmap_has(writing->members, vertex));
}

static bool patch_add(PartPatch *patch, uint32_t row, bool has_value, uint32_t result) {
    Arena *arena = patch->stored.arena;
    return has_value ? VECTOR_PUSH(arena, &patch->written, row) &&
                           VECTOR_PUSH(arena, &patch->results, result)
                     : VECTOR_PUSH(arena, &patch->without_result, row);
}

static bool store_column(const Writing *writing, const PartPatch *patch, const Indexes *chosen,
                         Column values) {
    Rows rows = rows_empty(patch->stored.arena);
    Column *places;
    Column *column;
    rows.count = chosen->count;
    TRY((places = rows_column(&rows, FACET_PLACE, "")) &&
        (column = rows_column(&rows, FACET_VALUES, writing->key)));
    *column = values;
    return column_gather(places, rows_find(&patch->stored, FACET_PLACE, ""), chosen->items,
                         chosen->count) &&
           commit_patch(writing->commit, KIND_VERTEX, patch->part->stored->shard,
                        patch->part->label->name, &rows);
}

/* Fails if a key that is declared as real would round an integer result. That would merge
 * components whose ids are close. */
static bool check_unrounded(const Writing *writing, const Label *label, const Column *results) {
    Arena *arena = results->data.arena;
    const DeclaredType *declared = schema_declared(schema_key(label, writing->key));
    bool rounds = declared && value_is_real((Value){.type = (uint8_t)declared->stored});
    for (size_t row = 0; rounds && row < results->rows; row++) {
        Value result;
        TRY(column_get(results, row, arena, &result));
        Value held = result;
        bool fits;
        TRY(declared_convert(arena, declared, &held, &fits));
        TRY(!value_is_integer(result) || (__int128)held.real == result.integer ||
            fail(arena_context(arena), ERROR_INVALID,
                 "@%s.%s is declared as %s, which cannot hold %ld exactly; declare it as int64",
                 label->name, writing->key, declared->name, result.integer));
    }
    return true;
}

static bool clear_others(Writing *writing, const PartPatch *patch) {
    Arena *arena = patch->stored.arena;
    Wanted wanted = {0};
    Rows former;
    TRY(wanted_add_key(arena, &wanted, writing->key) &&
        snapshot_read(writing->commit->base, patch->part, &wanted, arena, &former));

    const Column *values = rows_find(&former, FACET_VALUES, writing->key);
    Indexes cleared = {0};
    Column nulls = column_empty(arena);
    VECTOR_EACH(row, &patch->without_result) {
        TRY(!values || !column_has(values, *row) ||
            (VECTOR_PUSH(arena, &cleared, *row) && column_append(&nulls, NULL_VALUE)));
    }
    count(writing, CLEARED, cleared.count);
    return store_column(writing, patch, &cleared, nulls);
}

/* Results and removals are stored apart, so that the results stay a plain column. */
static bool patch_store(Writing *writing, const PartPatch *patch) {
    Column results = column_empty(patch->stored.arena);
    count(writing, WRITTEN, patch->written.count);
    return column_gather(&results, patch->values, patch->results.items, patch->results.count) &&
           check_unrounded(writing, patch->part->label, &results) &&
           store_column(writing, patch, &patch->written, results) &&
           (patch->without_result.count == 0 || clear_others(writing, patch));
}

/* Owned vertices of one shard, by ascending place. */
typedef struct ShardVertices {
    const VertexIndex *vertices;
    uint64_t *places;
    size_t count;
    uint64_t *found; /* A bit for each that the graph still has. */
} ShardVertices;

static bool patch_by_place(Writing *writing, const Part *part, const ShardVertices *owned,
                           Arena *arena) {
    uint64_t first = part->stored->first_place;
    size_t next = first ? sorted_count_through(owned->places, owned->count, first - 1) : 0;
    size_t end = sorted_count_through(owned->places, owned->count, part->stored->last_place);
    if (next == end) {
        return true;
    }
    PartPatch patch = {part, .values = writing->values};
    TRY(snapshot_read(writing->commit->base, part, &(Wanted){.places = true}, arena,
                      &patch.stored));
    const uint64_t *places = rows_words(&patch.stored, FACET_PLACE);
    for (uint32_t row = 0; row < patch.stored.count; row++) {
        while (next < end && owned->places[next] < places[row]) {
            next++;
        }
        if (next < end && owned->places[next] == places[row]) {
            VertexIndex vertex = owned->vertices[next];
            bitmap_set(owned->found, next);
            TRY(patch_add(&patch, row, has_result(writing, vertex), vertex));
        }
    }
    return patch_store(writing, &patch);
}

static bool write_by_place(void *job, size_t shard, int thread) {
    (void)thread;
    Writing *writing = job;
    const Projection *projection = writing->projection;
    Indexes *vertices = &writing->by_shard[shard];
    ShardVertices owned = {vertices->items, .count = vertices->count};
    Arena *arena;
    Arena *scratch;
    TRY((arena = arena_child(writing->commit->arena)) && (scratch = arena_child(arena)));
    TRY(ALLOCATE(arena, owned.places, owned.count) &&
        ALLOCATE_ZEROED(arena, owned.found, bitmap_words(owned.count)));
    for (size_t i = 0; i < owned.count; i++) {
        owned.places[i] =
            uuid_place(projection->ownership.sharding, projection->uuids[vertices->items[i]]);
    }
    TRY(sort_keys(arena, owned.places, vertices->items, owned.count));
    VECTOR_EACH(part, &writing->commit->base->shards[KIND_VERTEX][shard].added) {
        TRY(patch_by_place(writing, part, &owned, scratch));
        arena_clear(scratch);
    }

    vertices->count = 0;
    for (size_t i = 0; i < owned.count; i++) {
        vertices->items[vertices->count] = vertices->items[i];
        vertices->count += !bitmap_has(owned.found, i);
    }
    count(writing, IN_PLACE, owned.count - vertices->count);
    arena_close(arena);
    return true;
}

/* Sends the ids and results of deleted vertices to their shard's writer. A new vertex with the same
 * id lies in the same shard. */
static bool send_deleted(void *job, size_t shard, int thread) {
    (void)thread;
    Writing *writing = job;
    const Indexes *vertices = &writing->by_shard[shard];
    Arena *scratch;
    TRY(scratch = arena_child(writing->commit->arena));
    Rows rows = rows_empty(scratch);
    Column *ids;
    Column *results;
    uint32_t *shards;
    TRY((ids = rows_column(&rows, FACET_ID, "")) &&
        (results = rows_column(&rows, FACET_VALUES, writing->key)) &&
        ALLOCATE(scratch, shards, vertices->count));
    VECTOR_EACH(vertex, vertices) {
        Value result = ABSENT_VALUE;
        TRY(!has_result(writing, *vertex) ||
            column_get(writing->values, *vertex, scratch, &result));
        TRY(column_append(ids, projection_id(writing->projection, *vertex)) &&
            column_append(results, result));
        shards[rows.count++] = (uint32_t)shard;
    }
    TRY(rows.count == 0 || shuffle_add(writing->deleted, "", &rows, shards));
    arena_close(scratch);
    return true;
}

static bool patch_by_id(Writing *writing, const Part *part, const IdMap *ids, const Column *results,
                        Arena *arena) {
    PartPatch patch = {part, .values = results};
    TRY(snapshot_read(writing->commit->base, part, &(Wanted){.places = true, .ids = true}, arena,
                      &patch.stored));
    const Column *stored_ids = rows_find(&patch.stored, FACET_ID, "");
    for (uint32_t row = 0; row < patch.stored.count; row++) {
        Value id;
        TRY(column_get(stored_ids, row, arena, &id));
        uint32_t result = id_map_find(ids, id);
        TRY(result == NOT_FOUND || patch_add(&patch, row, column_has(results, result), result));
    }
    count(writing, FOUND_BY_ID, patch.written.count + patch.without_result.count);
    return patch_store(writing, &patch);
}

static bool write_by_id(void *job, uint32_t shard, Arena *arena) {
    Writing *writing = job;
    ShardRows taken;
    TRY(shuffle_take(writing->deleted, shard, arena, &taken));
    if (taken.count == 0) {
        return true;
    }
    Rows *rows = &taken.items->rows;
    const Column *sent_ids = rows_find(rows, FACET_ID, "");
    IdMap ids = {{arena}};
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        uint32_t ordinal; /* The ids are distinct, so it equals the row. */
        TRY(column_get(sent_ids, row, arena, &id) && id_map_intern(&ids, id, &ordinal));
    }

    const Column *results;
    Arena *scratch;
    TRY((results = rows_column(rows, FACET_VALUES, writing->key)) &&
        (scratch = arena_child(arena)));
    VECTOR_EACH(part, &writing->commit->base->shards[KIND_VERTEX][shard].added) {
        TRY(patch_by_id(writing, part, &ids, results, scratch));
        arena_clear(scratch);
    }
    return true;
}

static bool count_given_ids(void *job, const Part *part, Arena *scratch) {
    Writing *writing = job;
    Rows rows;
    TRY(snapshot_read(writing->projection->snapshot, part, &(Wanted){.given_ids = true}, scratch,
                      &rows));
    const Column *ids = rows_find(&rows, FACET_ID, "");
    count(writing, GIVEN_IDS, ids ? ids->count : 0);
    return true;
}

static bool sum_counts(const Writing *writing, uint64_t *totals) {
    memcpy(totals, writing->counts, sizeof writing->counts);
    return cluster_reduce_words(arena_context(writing->commit->arena), REDUCE_SUM, totals, COUNTS);
}

/* Called when none of the projection's vertices was found. Fails if they had no ids to be found by:
 * a generated id is never generated again. */
static bool check_has_ids(Writing *writing) {
    const Projection *projection = writing->projection;
    uint64_t totals[COUNTS];
    TRY(!projection->load_id ||
        scan_parts(projection->snapshot, KIND_VERTEX, count_given_ids, writing));
    return sum_counts(writing, totals) &&
           (totals[GIVEN_IDS] ||
            fail(
                arena_context(projection->arena), ERROR_INVALID,
                "the graph's vertices have been replaced since the projection was made, and it has "
                "no ids to find them by (%s); create it again",
                projection->load_id ? "they were given none" : "load_id: false"));
}

bool write_back(Commit *commit, Projection *projection, const char *key, const Column *values,
                const uint64_t *members, WriteBackCounts *counts) {
    Context *context = arena_context(commit->arena);
    Sharding sharding = projection->ownership.sharding;
    Writing writing = {commit, projection, key, values, members};
    uint64_t vertices = projection->totals[KIND_VERTEX];
    uint64_t totals[COUNTS];
    Arena *scratch;
    TRY(sharding.shards == commit->base->sharding.shards ||
        fail(context, ERROR_INVALID, "the database was replaced while the statement ran"));
    TRY(scratch = arena_child(commit->arena));
    TRY(ALLOCATE_ZEROED(scratch, writing.by_shard, sharding.shards));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        TRY(VECTOR_PUSH(scratch, &writing.by_shard[uuid_shard(sharding, projection->uuids[vertex])],
                        vertex));
    }
    TRY(threads_run(context, sharding.shards, write_by_place, &writing) &&
        sum_counts(&writing, totals));

    if (totals[IN_PLACE] < vertices && projection->load_id) {
        TRY(projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}) &&
            (writing.deleted = shuffle_open(scratch, sharding, NULL)));
        TRY(threads_run(context, sharding.shards, send_deleted, &writing) &&
            shuffle_deliver(writing.deleted));
        TRY(scan_shards(commit->base, write_by_id, &writing) && sum_counts(&writing, totals));
    }
    *counts = (WriteBackCounts){totals[WRITTEN], totals[CLEARED],
                                vertices - totals[IN_PLACE] - totals[FOUND_BY_ID]};
    arena_close(scratch);
    return vertices == 0 || counts->gone < vertices || check_has_ids(&writing);
}
