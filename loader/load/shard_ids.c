/* The ids of a shard, set aside while other shards need the memory. */
#include "loader/load/shard.h"

#include "base/packing.h"

static bool park_some(LoadShard *shard, size_t begin, size_t end, Arena *scratch) {
    Column ids = column_empty(scratch);
    Buffer packed = {scratch};
    for (size_t i = begin; i < end; i++) {
        TRY(column_append(&ids, shard->ids.ids.items[i]));
    }
    return column_pack(&packed, &ids) &&
           integers_pack(&packed, shard->uuids.items + begin, sizeof(Uuid), end - begin) &&
           pile_add(&shard->parked, buffer_text(&packed));
}

bool load_park_ids(LoadShard *shard) {
    if (!shard->arena) {
        return true;
    }
    size_t step = arena_context(shard->arena)->chunk_sizes.batch_rows;
    Arena *scratch;
    TRY(scratch = arena_child(shard->arena));
    shard->parked_count = shard->uuids.count;
    for (size_t begin = 0; begin < shard->uuids.count; begin += step) {
        TRY(park_some(shard, begin, SMALLER(begin + step, shard->uuids.count), scratch));
        arena_clear(scratch);
    }
    arena_close(shard->arena);
    shard->arena = NULL;
    shard->uuids = (Words){0};
    return pile_spill(&shard->parked);
}

static bool recall_some(LoadShard *shard, Cursor cursor) {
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

bool load_recall_ids(LoadShard *shard, Arena *scratch) {
    size_t count = shard->parked_count;
    if (count == 0) {
        return true;
    }
    TRY(pile_recall(&shard->parked) && (shard->arena = arena_child(shard->commit->arena)));
    shard->ids = (IdMap){{shard->arena}};
    TRY(hash_table_reserve(&shard->ids.table, count) &&
        VECTOR_RESERVE(shard->arena, &shard->ids.ids, count + 1) &&
        VECTOR_RESERVE(shard->arena, &shard->uuids, count));
    for (Cursor cursor = {scratch, buffer_text(&shard->parked.newest)}; cursor.rest.length;) {
        Text packed;
        TRY(cursor_sized(&cursor, &packed) && recall_some(shard, (Cursor){scratch, packed}));
        arena_clear(scratch);
    }
    buffer_release(&shard->parked.newest);
    return true;
}
