#include "loader/arrow/chunk.h"

#include "base/column.h"
#include "loader/arrow/records.h"

enum {
    LOOK_AHEAD = 16,
    WIDEST_NARROW_ROW = 1 << 12, /* In bytes. */
    VALUES_IN_LINE = 4,          /* In one cache line. */
};

/* A column on its way into a chunk. */
typedef struct ColumnDraft {
    const Value *values;
    uint32_t types;
    ChunkColumn column;
    Buffer encoded;
} ColumnDraft;

typedef struct ChunkDraft {
    Arena *scratch;
    size_t rows;
    Chunk *header;
    ColumnDraft *columns;
    Value keys;
    uint64_t *encoded_sizes; /* By row, over all encoded columns; NULL if there are none. */
} ChunkDraft;

static bool open_columns(ChunkDraft *draft, size_t count) {
    draft->header->count = count;
    return ALLOCATE_ZEROED(draft->scratch, draft->columns, count);
}

/* The keys of the longest map, if they can name columns. */
static bool find_keys(Arena *scratch, const Value *maps, size_t count, Value *keys) {
    const Value *longest = maps;
    for (const Value *map = maps; map < maps + count; map++) {
        longest = map->length > longest->length ? map : longest;
    }
    size_t length = longest->length / 2;
    Value *items;
    if (length == 0 || length > MOST_RECORD_KEYS) {
        return true;
    }
    TRY(ALLOCATE(scratch, items, length));
    for (size_t i = 0; i < length; i++) {
        items[i] = longest->items[2 * i];
        if (!record_is_key(items[i])) {
            return true;
        }
    }
    *keys = value_of_items(VALUE_LIST, items, length);
    return true;
}

/* Writes the map's values `stride` apart. False unless its keys are a subsequence of `keys`. */
static inline bool split_map(Value map, Value keys, Value *parts, size_t stride) {
    const Value *pair = map.items;
    const Value *end = map.items + map.length;
    for (size_t i = 0; i < keys.length; i++) {
        if (pair < end && record_same_key(keys.items[i], pair[0]) && pair[1].type) {
            parts[i * stride] = pair[1];
            pair += 2;
        } else {
            parts[i * stride] = ABSENT_VALUE;
        }
    }
    return pair == end && map.length;
}

/* The maps together are larger than the cache, so they are prefetched. */
static bool split_maps(const Value *maps, size_t rows, Value keys, Value *parts, size_t stride) {
    for (size_t row = 0; row < rows; row++) {
        Value ahead = maps[SMALLER(row + LOOK_AHEAD, rows - 1)];
        for (size_t i = 0; i < ahead.length; i += VALUES_IN_LINE) {
            __builtin_prefetch(ahead.items + i);
        }
        TRY(split_map(maps[row], keys, parts + row, stride));
    }
    return true;
}

static bool split_others(const Value *records, size_t rows, Value keys, Value *parts,
                         size_t stride) {
    for (size_t row = 0; row < rows; row++) {
        Value split[MOST_RECORD_PARTS];
        TRY(value_has_items(records[row]));
        record_split(records[row], split);
        for (size_t i = 0; i < keys.length; i++) {
            parts[i * stride + row] = split[i];
        }
    }
    return true;
}

/* Splits the values into the draft's columns, if they are records with the same keys. */
static bool split_records(ChunkDraft *draft, const Value *values, uint32_t types) {
    ValueType type = values->type;
    Value keys = record_keys(type);
    size_t stride = draft->rows + VALUES_IN_LINE; /* So that columns use different cache sets. */
    Value *parts;
    if (types != VALUE_BIT(type)) {
        return true;
    }
    TRY(type != VALUE_MAP || find_keys(draft->scratch, values, draft->rows, &keys));
    TRY(ALLOCATE(draft->scratch, parts, keys.length * stride));
    if (!keys.length || !(type == VALUE_MAP ? split_maps : split_others)(values, draft->rows, keys,
                                                                         parts, stride)) {
        return true;
    }
    draft->header->record_type = type;
    draft->keys = keys;
    TRY(open_columns(draft, keys.length));
    for (size_t i = 0; i < keys.length; i++) {
        draft->columns[i].values = parts + i * stride;
    }
    return true;
}

static bool note_records(const ChunkDraft *draft, TypeNotes *notes) {
    bool are_maps = draft->header->record_type == VALUE_MAP;
    inferred_add_records(notes->types, (ValueType)draft->header->record_type, draft->rows);
    for (size_t i = 0; i < draft->header->count; i++) {
        ColumnDraft *column = &draft->columns[i];
        size_t uses = draft->rows;
        column->types = inferred_types_of(column->values, draft->rows);
        for (size_t row = 0;
             are_maps && (column->types & VALUE_BIT(VALUE_ABSENT)) && row < draft->rows; row++) {
            uses -= column->values[row].type == VALUE_ABSENT;
        }
        InferredType *type;
        TRY((type = inferred_add_key(notes->arena, notes->types, draft->keys.items[i], i, uses)) &&
            inferred_add(notes->arena, draft->scratch, type, column->values, draft->rows,
                         column->types, 1));
    }
    return true;
}

static bool draft_columns(ChunkDraft *draft, const ResultPiece *piece, TypeNotes *notes) {
    uint32_t first_types = inferred_types_of(piece->columns[0], piece->count);
    TRY(notes->columns || split_records(draft, piece->columns[0], first_types));
    if (draft->columns) {
        return note_records(draft, notes);
    }
    TRY(open_columns(draft, LARGER(notes->columns, 1)));
    for (size_t i = 0; i < draft->header->count; i++) {
        const Value *values = piece->columns[i];
        uint32_t types = i ? inferred_types_of(values, piece->count) : first_types;
        draft->columns[i] = (ColumnDraft){values, types};
        TRY(inferred_add(notes->arena, draft->scratch, &notes->types[i], values, piece->count,
                         types, 0));
    }
    return true;
}

static bool are_flat_datetimes(const Value *values, size_t count, uint32_t *variant) {
    uint32_t variants = 0;
    for (const Value *value = values; value < values + count; value++) {
        if (!flat_is_missing(*value)) {
            TRY(!value->offset && value->length % 1000 == 0 &&
                value->integer >= -MOST_SECONDS_AS_MICROSECONDS &&
                value->integer <= MOST_SECONDS_AS_MICROSECONDS);
            variants |= 1U << (*variant = value->variant);
        }
    }
    return __builtin_popcount(variants) == 1;
}

/* Sets `*bytes` to those of all the strings. False if Arrow's offsets would overflow. */
static bool measure_strings(const Value *values, size_t count, size_t *bytes, size_t *widest) {
    size_t sum = 0;
    size_t most = 0;
    for (const Value *value = values; value < values + count; value++) {
        size_t length = flat_is_missing(*value) ? 0 : value->length;
        sum += length;
        most = LARGER(most, length);
    }
    *bytes = sum;
    *widest = most;
    return sum <= INT32_MAX;
}

static uint64_t reserve(Chunk *header, size_t bytes) {
    uint64_t offset = header->size;
    header->size += divide_up(bytes, sizeof(uint64_t)) * sizeof(uint64_t);
    return offset;
}

static bool plan_encoded(ChunkDraft *draft, ColumnDraft *column) {
    size_t widest = 0;
    column->encoded.arena = draft->scratch;
    TRY(draft->encoded_sizes || ALLOCATE_ZEROED(draft->scratch, draft->encoded_sizes, draft->rows));
    for (size_t row = 0; row < draft->rows; row++) {
        size_t before = column->encoded.count;
        TRY(value_encode(&column->encoded, column->values[row]));
        widest = LARGER(widest, column->encoded.count - before);
        draft->encoded_sizes[row] += column->encoded.count - before;
    }
    column->column =
        (ChunkColumn){CHUNK_ENCODED, .data = reserve(draft->header, column->encoded.count)};
    draft->header->widest += widest;
    return true;
}

/* Chooses a column's layout and reserves its buffers. Null counts as missing, except in a map,
 * where it differs from an absent key. */
static bool plan_column(ChunkDraft *draft, ColumnDraft *column) {
    Chunk *header = draft->header;
    size_t rows = draft->rows;
    uint32_t missing_types =
        VALUE_BIT(VALUE_ABSENT) | (header->record_type == VALUE_MAP ? 0 : VALUE_BIT(VALUE_NULL));
    uint32_t types = column->types & ~missing_types;
    if (!types) {
        return true;
    }
    ValueType type = (ValueType)__builtin_ctz(types);
    ChunkColumn *planned = &column->column;
    size_t widest = column_width_of(type);
    size_t bytes = widest ? flat_size(type, column->values, rows) : 0;
    bool is_flat =
        types == VALUE_BIT(type) &&
        (type == VALUE_STRING     ? measure_strings(column->values, rows, &bytes, &widest)
         : type == VALUE_DATETIME ? are_flat_datetimes(column->values, rows, &planned->variant)
                                  : widest > 0);
    if (!is_flat) {
        return plan_encoded(draft, column);
    }
    planned->type = type;
    planned->missing = types == column->types ? 0 : flat_count_missing(column->values, rows);
    planned->validity = planned->missing ? reserve(header, flat_size(VALUE_BOOL, NULL, rows)) : 0;
    planned->offsets = type == VALUE_STRING ? reserve(header, (rows + 1) * sizeof(int32_t)) : 0;
    planned->data = reserve(header, bytes);
    header->widest += widest;
    return true;
}

static void fill_column(const ChunkDraft *draft, Chunk *chunk, size_t index) {
    const ColumnDraft *column = &draft->columns[index];
    chunk->columns[index] = column->column;
    FlatBuffers buffers = chunk_buffers(chunk, index);
    if (buffers.validity) {
        flat_fill_validity(column->values, draft->rows, buffers.validity);
    }
    if (column->column.type == CHUNK_ENCODED) {
        memcpy(buffers.data, column->encoded.items, column->encoded.count);
    } else if (column->column.type) {
        flat_fill((ValueType)column->column.type, column->values, draft->rows, buffers);
    }
}

/* Batches are cut by these sizes. By `widest` alone, one huge row would give every row of its chunk
 * a batch of its own. */
static void fill_row_sizes(const ChunkDraft *draft, uint64_t *sizes) {
    for (size_t row = 0; row < draft->rows; row++) {
        sizes[row] = draft->encoded_sizes ? draft->encoded_sizes[row] : 0;
    }
    for (size_t i = 0; i < draft->header->count; i++) {
        const Value *values = draft->columns[i].values;
        uint32_t type = draft->columns[i].column.type;
        for (size_t row = 0; type && type != CHUNK_ENCODED && row < draft->rows; row++) {
            sizes[row] += flat_size((ValueType)type, &values[row], 1);
        }
    }
}

static bool pack(Arena *scratch, const ResultPiece *piece, TypeNotes *notes, Chunk **packed) {
    Chunk header = {.rows = piece->count, .total = piece->bulks ? 0 : piece->count};
    ChunkDraft draft = {scratch, piece->count, &header};
    Buffer keys = {scratch};
    TRY(draft_columns(&draft, piece, notes) && value_encode(&keys, draft.keys));
    reserve(&header, sizeof header + header.count * sizeof(ChunkColumn));
    header.keys = reserve(&header, keys.count);
    header.bulks = piece->bulks ? reserve(&header, piece->count * sizeof(uint64_t)) : 0;
    for (size_t i = 0; i < header.count; i++) {
        TRY(plan_column(&draft, &draft.columns[i]));
    }

    if (header.widest > WIDEST_NARROW_ROW) {
        header.row_sizes = reserve(&header, piece->count * sizeof(uint64_t));
    }

    char *bytes;
    TRY(ALLOCATE(scratch, bytes, header.size));
    Chunk *chunk = *packed = memcpy(bytes, &header, sizeof header);
    memcpy(bytes + header.keys, keys.items, keys.count);
    for (size_t row = 0; piece->bulks && row < piece->count; row++) {
        ((uint64_t *)(bytes + header.bulks))[row] = piece->bulks[row];
        chunk->total = add_saturating(chunk->total, piece->bulks[row]);
    }
    for (size_t i = 0; i < header.count; i++) {
        fill_column(&draft, chunk, i);
    }
    if (header.row_sizes) {
        fill_row_sizes(&draft, (uint64_t *)(bytes + header.row_sizes));
    }
    return true;
}

Chunk *chunk_pack(Arena *scratch, const ResultPiece *piece, TypeNotes *notes) {
    Chunk *chunk;
    return pack(scratch, piece, notes, &chunk) ? chunk : NULL;
}

FlatBuffers chunk_buffers(const Chunk *chunk, size_t column) {
    const ChunkColumn *at = &chunk->columns[column];
    char *start = (char *)chunk;
    return (FlatBuffers){at->validity ? (uint64_t *)(start + at->validity) : NULL,
                         at->offsets ? (int32_t *)(start + at->offsets) : NULL, start + at->data};
}

bool chunk_keys(const Chunk *chunk, Arena *arena, Value *keys) {
    return value_decode(&(Cursor){arena, text_from(chunk_bytes(chunk), chunk->keys)}, keys);
}

bool chunk_column(const Chunk *chunk, size_t column, Arena *arena, Value **values) {
    const ChunkColumn *stored = &chunk->columns[column];
    TRY(ALLOCATE_ZEROED(arena, *values, chunk->rows));
    if (stored->type == CHUNK_ENCODED) {
        Cursor cursor = {arena, text_from(chunk_bytes(chunk), stored->data)};
        for (size_t row = 0; row < chunk->rows; row++) {
            TRY(value_decode(&cursor, &(*values)[row]));
        }
    } else if (stored->type) {
        flat_read((ValueType)stored->type, (uint8_t)stored->variant, chunk_buffers(chunk, column),
                  chunk->rows, *values);
    }
    return true;
}

static bool join_row(const Chunk *chunk, Value keys, Value *const *columns, size_t row,
                     Arena *arena, Value *value) {
    Value *items;
    size_t count = 0;
    bool has_keys = chunk->record_type == VALUE_MAP || !chunk->record_type;
    TRY(ALLOCATE(arena, items, 2 * chunk->count));
    for (size_t i = 0; i < chunk->count; i++) {
        if (columns[i][row].type == VALUE_ABSENT && chunk->record_type == VALUE_MAP) {
            continue;
        }
        if (has_keys) {
            items[count++] = keys.items[i];
        }
        items[count++] = columns[i][row].type ? columns[i][row] : NULL_VALUE;
    }
    *value = value_of_items(VALUE_MAP, items, count);
    return has_keys || record_join(arena, (ValueType)chunk->record_type, items, value);
}

bool chunk_values(const Chunk *chunk, const Names *names, Arena *arena, Value **values) {
    if (!chunk->record_type && !names->count) {
        return chunk_column(chunk, 0, arena, values);
    }
    Value *named;
    Value **columns;
    TRY(ALLOCATE(arena, named, names->count) && ALLOCATE(arena, columns, chunk->count) &&
        ALLOCATE(arena, *values, chunk->rows));
    Value keys = value_of_items(VALUE_LIST, named, names->count);
    TRY(!chunk->record_type || chunk_keys(chunk, arena, &keys));
    for (size_t i = 0; i < names->count; i++) {
        named[i] = value_of_string(names->items[i]);
    }
    for (size_t i = 0; i < chunk->count; i++) {
        TRY(chunk_column(chunk, i, arena, &columns[i]));
    }
    for (size_t row = 0; row < chunk->rows; row++) {
        TRY(join_row(chunk, keys, columns, row, arena, &(*values)[row]));
    }
    return true;
}
