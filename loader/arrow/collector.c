#include "loader/arrow/collector.h"

#include "base/cluster.h"
#include "base/threads.h"
#include "loader/arrow/records.h"

static size_t stride_of(const ResultTable *table) {
    return LARGER(table->names.count, 1);
}

/* Repeated names get a number, since a reader would take them for one column. */
static bool open_table(ChunkStore *store, const char *const *columns, size_t count,
                       ResultTable **table) {
    Arena *arena = store->arena;
    TRY(ALLOCATE(arena, *table, 1));
    **table = (ResultTable){store};
    Names *names = &(*table)->names;
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_copy(arena, text_of(columns[i]));
        for (size_t number = 2; name && names_find(names, name) >= 0; number++) {
            name = arena_format(arena, "%s_%zu", columns[i], number);
        }
        TRY(name && VECTOR_PUSH(arena, names, name));
    }
    return true;
}

static bool begin_table(void *closure, const char *const *columns, size_t count) {
    TableCollector *collector = closure;
    Arena *arena = collector->arena;
    Context *context = arena_context(arena);
    size_t threads = (size_t)context->threads;
    collector->has_entries = false;
    collector->made = 0;
    TRY(open_table(collector->store, columns, count, &collector->table) ||
        copy_arena_error(context, collector->store->arena));
    TRY(ALLOCATE(arena, collector->notes, threads) && ALLOCATE(arena, collector->scratch, threads));
    for (size_t thread = 0; thread < threads; thread++) {
        TypeNotes *notes = &collector->notes[thread];
        *notes = (TypeNotes){arena_unshared(arena), count};
        TRY(notes->arena && ALLOCATE_ZEROED(notes->arena, notes->types, LARGER(count, 1)) &&
            (collector->scratch[thread] = arena_unshared(arena)));
    }
    return true;
}

static bool expect_keys(void *closure, Value keys) {
    TypeNotes *notes = ((TableCollector *)closure)->notes;
    for (size_t i = 0; i < keys.length; i++) {
        TRY(inferred_add_key(notes->arena, notes->types, keys.items[i], i, 0));
    }
    return true;
}

static bool begin_entries(void *closure) {
    ((TableCollector *)closure)->has_entries = true;
    return expect_keys(closure, record_keys(VALUE_ENTRY));
}

/* The state of one write. Its chunks go to the store as they are made, unless other ranks are to
 * keep them. */
typedef struct Packing {
    TableCollector *collector;
    ResultSource source;
    Arena *arena;
    bool travels;
    StoredChunk *chunks; /* By piece. One without rows has a total of 0. */
} Packing;

static bool pack_piece(void *job, size_t index, int thread) {
    const Packing *packing = job;
    TableCollector *collector = packing->collector;
    Arena *scratch = collector->scratch[thread];
    StoredChunk *stored = &packing->chunks[index];
    const Chunk *chunk;
    ResultPiece piece;
    TRY(packing->source.make(packing->source.closure, index, scratch, &piece));
    if (piece.count) {
        TRY(chunk = chunk_pack(scratch, &piece, &collector->notes[thread]));
        stored->total = chunk->total;
        TRY(packing->travels
                ? (stored->kept = (const Chunk *)arena_copy(packing->arena, chunk_bytes(chunk))) !=
                      NULL
                : chunk_store_put(collector->store, chunk, stored) ||
                      copy_arena_error(arena_context(scratch), collector->store->arena));
    }
    arena_clear(scratch);
    return true;
}

static bool list_chunk(ResultTable *table, StoredChunk stored) {
    table->rows = add_saturating(table->rows, stored.total);
    return !stored.total || VECTOR_PUSH(table->store->arena, &table->chunks, stored);
}

static bool keep_received(TableCollector *collector, Text bytes) {
    while (bytes.length) {
        const Chunk *chunk = (const Chunk *)bytes.data;
        StoredChunk stored;
        TRY(chunk_store_put(collector->store, chunk, &stored) &&
            list_chunk(collector->table, stored));
        bytes = text_from(bytes, chunk->size);
    }
    return true;
}

static bool send_chunks(const Packing *packing) {
    TableCollector *collector = packing->collector;
    Context *context = arena_context(packing->arena);
    Buffer mine = {packing->arena};
    Text *all;
    for (size_t i = 0; i < packing->source.pieces; i++) {
        const Chunk *chunk = packing->chunks[i].kept;
        TRY(!chunk || buffer_add_text(&mine, chunk_bytes(chunk)));
    }
    TRY((collector->placement == ROWS_ON_ALL_RANKS ? cluster_gather_all : cluster_gather)(
        packing->arena, buffer_text(&mine), &all));
    bool keeps = collector->placement == ROWS_ON_ALL_RANKS || context->rank == 0;
    for (int rank = 0; keeps && rank < context->ranks; rank++) {
        TRY(keep_received(collector, all[rank]) ||
            copy_arena_error(context, collector->store->arena));
    }
    return true;
}

static bool write_source(void *closure, ResultSource source) {
    TableCollector *collector = closure;
    Context *context = arena_context(collector->arena);
    Packing packing = {collector, source, arena_child(collector->arena),
                       context->ranks > 1 && collector->placement != ROWS_WHERE_MADE};
    TRY(packing.arena && ALLOCATE_ZEROED(packing.arena, packing.chunks, source.pieces) &&
        threads_run(context, source.pieces, pack_piece, &packing));
    for (size_t i = 0; i < source.pieces; i++) {
        collector->made = add_saturating(collector->made, packing.chunks[i].total);
        TRY(packing.travels || list_chunk(collector->table, packing.chunks[i]) ||
            copy_arena_error(context, collector->store->arena));
    }
    TRY(!packing.travels || send_chunks(&packing));
    arena_close(packing.arena);
    return true;
}

bool collector_transpose(Arena *arena, ResultRows rows, size_t stride, ResultPiece *piece) {
    const Value **columns;
    TRY(ALLOCATE(arena, columns, stride));
    for (size_t column = 0; column < stride; column++) {
        Value *cells;
        TRY(columns[column] = ALLOCATE(arena, cells, rows.count));
        for (size_t row = 0; row < rows.count; row++) {
            cells[row] = rows.cells[row * stride + column];
        }
    }
    *piece = (ResultPiece){columns, rows.bulks, rows.count};
    return true;
}

typedef struct CutRows {
    ResultRows rows;
    size_t stride;
    size_t length; /* Of a piece. */
} CutRows;

static bool cut_piece(const void *closure, size_t index, Arena *scratch, ResultPiece *piece) {
    const CutRows *cut = closure;
    size_t first = index * cut->length;
    ResultRows rows = {cut->rows.cells + first * cut->stride,
                       cut->rows.bulks ? cut->rows.bulks + first : NULL,
                       SMALLER(cut->length, cut->rows.count - first)};
    return collector_transpose(scratch, rows, cut->stride, piece);
}

static bool write_rows(void *closure, ResultRows rows) {
    const TableCollector *collector = closure;
    CutRows cut = {rows, stride_of(collector->table),
                   arena_context(collector->arena)->chunk_sizes.batch_rows};
    return write_source(closure,
                        (ResultSource){divide_up(rows.count, cut.length), cut_piece, &cut});
}

TableCollector *collector_open(Arena *arena, ChunkStore *store, RowPlacement placement) {
    TableCollector *collector;
    if (!ALLOCATE(arena, collector, 1)) {
        return NULL;
    }
    *collector = (TableCollector){{begin_table, write_rows, collector, .write_source = write_source,
                                   .begin_entries = begin_entries, .expect_keys = expect_keys},
                                  arena_child(arena),
                                  store,
                                  placement};
    collector->sink.leaves_rows = placement == ROWS_WHERE_MADE;
    return collector->arena ? collector : NULL;
}

/* The types that all threads of all ranks have seen. */
static bool merge_notes(const TableCollector *collector, InferredType **types) {
    Arena *arena = collector->arena;
    Context *context = arena_context(arena);
    size_t stride = stride_of(collector->table);
    InferredType *own = collector->notes->types;
    Buffer mine = {arena};
    Text *all;
    for (size_t i = 0; i < stride; i++) {
        for (int thread = 1; thread < context->threads; thread++) {
            TRY(inferred_merge(collector->notes->arena, &own[i],
                               &collector->notes[thread].types[i]));
        }
        TRY(inferred_encode(&mine, &own[i]));
    }
    Arena *home = collector->store->arena;
    TRY(cluster_gather_all(arena, buffer_text(&mine), &all) &&
        ALLOCATE_ZEROED(home, *types, stride));
    for (int rank = 0; rank < context->ranks; rank++) {
        Cursor cursor = {arena, all[rank]};
        for (size_t i = 0; i < stride; i++) {
            InferredType theirs;
            TRY(inferred_decode(&cursor, &theirs) && inferred_merge(home, &(*types)[i], &theirs));
        }
    }
    return true;
}

static bool name_columns(Arena *arena, ResultTable *table, InferredType *types) {
    for (size_t i = 0; i < table->names.count; i++) {
        TRY(VECTOR_PUSH(arena, &table->columns, (SchemaColumn){table->names.items[i], &types[i]}));
    }
    if (table->names.count) {
        return true;
    }
    if ((types->types & ~TYPES_LIKE_MAP) || !types->fields.count) {
        return VECTOR_PUSH(arena, &table->columns, (SchemaColumn){"value", types});
    }
    table->split = types;
    TRY(schema_name_fields(arena, types));
    VECTOR_EACH(field, &types->fields) {
        TRY(VECTOR_PUSH(arena, &table->columns, (SchemaColumn){field->name, field->type}));
    }
    return true;
}

/* Collects the result again, as the entries of its one map. */
static bool unfold_map(TableCollector *collector) {
    const ResultTable *table = collector->table;
    Arena *arena = collector->arena;
    Value *map = &(Value){VALUE_MAP};
    const Chunk *chunk;
    Value *entries;
    if (table->rows &&
        (collector->placement == ROWS_WHERE_MADE || arena_context(arena)->rank == 0)) {
        TRY((chunk = chunk_store_get(table->store, table->chunks.items[0], arena)) &&
            chunk_values(chunk, &table->names, arena, &map));
    }
    size_t count = map->length / 2;
    TRY(ALLOCATE(arena, entries, count));
    for (size_t i = 0; i < count; i++) {
        entries[i] = value_of_items(VALUE_ENTRY, map->items + 2 * i, 2);
    }
    return begin_table(collector, NULL, 0) && begin_entries(collector) &&
           write_rows(collector, (ResultRows){entries, NULL, count});
}

static bool finish_table(TableCollector *collector) {
    Context *context = arena_context(collector->arena);
    Reducer made = {REDUCE_SUM, .word = collector->made};
    InferredType *types;
    TRY(cluster_reduce(context, &made, 1) && merge_notes(collector, &types));
    if (made.word == 1 && !collector->table->names.count && types->types == VALUE_BIT(VALUE_MAP) &&
        types->key) {
        TRY(unfold_map(collector) && merge_notes(collector, &types));
    }
    ResultTable *table = collector->table;
    table->is_one_map = collector->has_entries && (table->rows || context->rank == 0 ||
                                                   collector->placement == ROWS_ON_ALL_RANKS);
    return name_columns(collector->store->arena, table, types);
}

bool collector_finish(TableCollector *collector, const ResultTable **table) {
    Context *context = arena_context(collector->arena);
    bool finished = !context->failed && (!collector->table || finish_table(collector) ||
                                         copy_arena_error(context, collector->store->arena));
    *table = finished ? collector->table : NULL;
    collector->table = NULL;
    arena_clear(collector->arena);
    return finished;
}
