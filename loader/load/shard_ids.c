/* The map from ids to uuids of one shard of a load: reading it from the store, extending it, and
 * spilling it while other shards need the memory. */
#include "loader/load/shard.h"

#include "base/packing.h"

size_t load_stored_rows(const LoadShard *shard, ElementKind kind) {
    size_t count = 0;
    VECTOR_EACH(part, &shard->commit->base->shards[kind][shard->number].added) {
        count += part->stored->rows;
    }
    return count;
}

bool load_intern_ids(LoadShard *shard, Arena *scratch, const Rows *rows, Facet facet,
                     uint32_t *ordinals) {
    const uint64_t *integers = rows_words(rows, facet);
    if (integers) {
        return id_map_intern_integers(&shard->ids, integers, rows->count, ordinals);
    }
    const Column *ids = rows_find(rows, facet, "");
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        TRY(column_get(ids, row, scratch, &id) && id_map_intern(&shard->ids, id, &ordinals[row]));
    }
    return true;
}

static bool note_stored_part(LoadShard *shard, const Part *part, Arena *scratch) {
    const Snapshot *base = shard->commit->base;
    Rows rows;
    TRY(snapshot_read(base, part, &(Wanted){.places = true, .ids = true}, scratch, &rows));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    uint32_t *ordinals;
    TRY(ALLOCATE(scratch, ordinals, rows.count) &&
        load_intern_ids(shard, scratch, &rows, FACET_ID, ordinals));
    TRY(VECTOR_RESERVE(shard->arena, &shard->uuids, rows.count) &&
        VECTOR_RESERVE(shard->arena, &shard->labels, rows.count));
    for (size_t row = 0; row < rows.count; row++) {
        shard->uuids.items[shard->uuids.count++] =
            uuid_of(base->sharding, shard->number, places[row]);
        shard->labels.items[shard->labels.count++] = part->label->name;
    }
    return true;
}

bool load_read_stored_ids(LoadShard *shard) {
    if (shard->arena) {
        return true;
    }
    Arena *scratch;
    TRY((shard->arena = arena_child(shard->commit->arena)) &&
        (scratch = arena_child(shard->arena)));
    shard->ids = (IdMap){{shard->arena}};
    size_t stored = load_stored_rows(shard, KIND_VERTEX);
    TRY(!stored || hash_table_reserve(&shard->ids.table, stored + stored / 16));
    VECTOR_EACH(part, &shard->commit->base->shards[KIND_VERTEX][shard->number].added) {
        TRY(note_stored_part(shard, part, scratch));
        arena_clear(scratch);
    }
    arena_close(scratch);
    return true;
}

bool load_assign_places(LoadShard *shard, Arena *scratch, const Indexes *ordinals,
                        uint32_t **order) {
    Value *ids;
    TRY(ALLOCATE(scratch, ids, ordinals->count));
    for (size_t i = 0; i < ordinals->count; i++) {
        ids[i] = shard->ids.ids.items[ordinals->items[i]];
    }
    TRY(*order = id_sort(scratch, ids, ordinals->count));
    uint64_t first = commit_next_place(shard->commit, KIND_VERTEX, shard->number);
    for (size_t i = 0; i < ordinals->count; i++) {
        shard->uuids.items[ordinals->items[(*order)[i]]] =
            uuid_of(shard->commit->base->sharding, shard->number, first + i);
    }
    return true;
}

static bool spill_range(LoadShard *shard, size_t begin, size_t end, Arena *scratch) {
    Column ids = column_empty(scratch);
    Buffer packed = {scratch};
    for (size_t i = begin; i < end; i++) {
        TRY(column_append(&ids, shard->ids.ids.items[i]));
    }
    return column_pack(&packed, &ids) &&
           integers_pack(&packed, shard->uuids.items + begin, sizeof(Uuid), end - begin) &&
           spill_buffer_add(&shard->spilled, buffer_text(&packed));
}

bool load_spill_ids(LoadShard *shard) {
    if (!shard->arena) {
        return true;
    }
    size_t step = arena_context(shard->arena)->chunk_sizes.batch_rows;
    Arena *scratch;
    TRY(scratch = arena_child(shard->arena));
    shard->spilled_count = shard->uuids.count;
    for (size_t begin = 0; begin < shard->uuids.count; begin += step) {
        TRY(spill_range(shard, begin, SMALLER(begin + step, shard->uuids.count), scratch));
        arena_clear(scratch);
    }
    arena_close(shard->arena);
    shard->arena = NULL;
    shard->uuids = (Words){0};
    return spill_buffer_spill(&shard->spilled);
}

static bool restore_range(LoadShard *shard, Cursor cursor) {
    Column ids = column_empty(cursor.arena);
    TRY(column_unpack(&cursor, &ids));
    TRY(integers_unpack(&cursor, shard->uuids.items + shard->uuids.count, sizeof(Uuid), ids.rows));
    shard->uuids.count += ids.rows;
    for (size_t row = 0; row < ids.rows; row++) {
        Value id;
        uint32_t ordinal;
        TRY(column_get(&ids, row, cursor.arena, &id) && id_map_intern(&shard->ids, id, &ordinal));
    }
    return true;
}

bool load_restore_ids(LoadShard *shard, Arena *scratch) {
    size_t count = shard->spilled_count;
    if (count == 0) {
        return true;
    }
    TRY(spill_buffer_read_back(&shard->spilled) &&
        (shard->arena = arena_child(shard->commit->arena)));
    shard->ids = (IdMap){{shard->arena}};
    TRY(hash_table_reserve(&shard->ids.table, count) &&
        VECTOR_RESERVE(shard->arena, &shard->ids.ids, count + 1) &&
        VECTOR_RESERVE(shard->arena, &shard->uuids, count));
    for (Cursor cursor = {scratch, buffer_text(&shard->spilled.newest)}; cursor.rest.length;) {
        Text packed;
        TRY(cursor_sized(&cursor, &packed) && restore_range(shard, (Cursor){scratch, packed}));
        arena_clear(scratch);
    }
    buffer_release(&shard->spilled.newest);
    return true;
}
