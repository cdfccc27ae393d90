/* shoal/result.h: a result as objects. */
#include "command/embed/objects.h"
#include "command/embed/result.h"

#include <stdlib.h>

struct shoal_cursor {
    Process process;
    shoal_result *result;
    Arena *arena; /* Holds the current chunk and its objects. */
    size_t next_chunk;
    const Chunk *chunk; /* The current one, or NULL. */
    Value *values;
    ChunkPosition position;
    shoal_object object;
    bool gave_map;
};

shoal_cursor *shoal_cursor_open(shoal_result *result) {
    shoal_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        return NULL;
    }
    Context *context = process_init(&cursor->process);
    cursor->result = result;
    result->holders++;
    if (!(cursor->arena = arena_open(context))) {
        shoal_cursor_close(cursor);
        return NULL;
    }
    return cursor;
}

static bool load_chunk(shoal_cursor *cursor) {
    const ResultTable *table = cursor->result->table;
    StoredChunk stored = table->chunks.items[cursor->next_chunk++];
    cursor->position = (ChunkPosition){0};
    return (cursor->chunk = chunk_store_get(table->store, stored, cursor->arena)) &&
           chunk_values(cursor->chunk, &table->names, cursor->arena, &cursor->values);
}

static bool join_entries(shoal_cursor *cursor) {
    Values items = {0};
    while (cursor->next_chunk < cursor->result->table->chunks.count) {
        TRY(load_chunk(cursor));
        for (size_t i = 0; i < 2 * cursor->chunk->rows; i++) {
            TRY(VECTOR_PUSH(cursor->arena, &items, cursor->values[i / 2].items[i % 2]));
        }
    }
    TRY(items.count <= VALUE_LONGEST ||
        fail(&cursor->process.context, ERROR_LIMIT, "the map is too large; unfold() it"));
    return object_export(cursor->arena, value_of_items(VALUE_MAP, items.items, items.count),
                         &cursor->object);
}

/* Moves to the next object. False at the end, or on failure. */
static bool advance(shoal_cursor *cursor) {
    const ResultTable *table = cursor->result->table;
    ChunkPosition *position = &cursor->position;
    if (table->is_one_map) {
        TRY(!cursor->gave_map);
        cursor->gave_map = true;
        return join_entries(cursor);
    }
    for (;; *position = (ChunkPosition){position->row + 1}) {
        if (!cursor->chunk || position->row == cursor->chunk->rows) {
            cursor->chunk = NULL;
            arena_clear(cursor->arena);
            TRY(cursor->next_chunk < table->chunks.count && load_chunk(cursor));
        }
        if (position->repeats < chunk_bulk(cursor->chunk, position->row)) {
            return position->repeats++ ||
                   object_export(cursor->arena, cursor->values[position->row], &cursor->object);
        }
    }
}

const shoal_object *shoal_cursor_next(shoal_cursor *cursor) {
    return !cursor->process.context.failed && advance(cursor) ? &cursor->object : NULL;
}

const char *shoal_cursor_error(const shoal_cursor *cursor) {
    return cursor->process.context.error.message;
}

void shoal_cursor_close(shoal_cursor *cursor) {
    if (cursor) {
        arena_close(cursor->arena);
        shoal_result_close(cursor->result);
        free(cursor);
    }
}
