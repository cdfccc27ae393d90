#include "command/stream.h"

#include "base/compare.h"
#include "base/progress.h"
#include "base/threads.h"
#include "compute/remote.h"
#include "compute/sorter.h"

enum {
    /* The cells of a row have the first lanes. */
    LANE_FROM = 5, /* The ids of a pair, however the cells name it. */
    LANE_TO,
    LANE_SCORE,
    LANE_NUMBER, /* The row's number in the stream, which breaks the ties of a sort. */

    DESCENDING = 1, /* A choice of `order`. */
};

#define PAIR_LANES (LANE(LANE_FROM) | LANE(LANE_TO) | LANE(LANE_SCORE))

typedef struct StreamWriter {
    Engine *engine;
    Results *results;
    RowBuffer *kept;
    Naming naming;
    Names names;
    Sorter *sorter;
    uint64_t rows; /* How many rows all ranks have made so far. */
    uint64_t room; /* How many more rows the limit allows. */
} StreamWriter;

/* The ids or uuids of a wave's vertices. */
typedef struct VertexLookup {
    const VertexHandle *vertices;
    int rank;
    const Column *own;
    Column remote;
    uint64_t *starts; /* For each stretch of the vertices, its first row in `remote`. */
    Arena *arena;
    Value *found;
} VertexLookup;

static bool look_up_stretch(void *job, Visit visit) {
    const VertexLookup *lookup = job;
    uint64_t next =
        lookup->starts[visit.begin / arena_context(lookup->arena)->chunk_sizes.batch_rows];
    for (size_t i = visit.begin; i < visit.end; i++) {
        bool is_own = handle_rank(lookup->vertices[i]) == lookup->rank;
        TRY(column_get(is_own ? lookup->own : &lookup->remote,
                       is_own ? handle_index(lookup->vertices[i]) : next++, lookup->arena,
                       &lookup->found[i]));
    }
    return true;
}

/* Collective. Finds the value of each vertex of a wave in a column, whose part on this rank is
 * `own`. */
static bool look_up(Engine *engine, const Column *own, const RowWave *wave, Value **found) {
    const Context *context = engine->context;
    size_t count = wave->starts ? wave->starts[wave->count] : 2 * wave->count;
    size_t stretch = context->chunk_sizes.batch_rows;
    VertexLookup lookup = {wave->vertices, context->rank, own, column_empty(engine->arena),
                           .arena = engine->arena};
    TRY((*found = ALLOCATE(engine->arena, lookup.found, count)) &&
        ALLOCATE_ZEROED(engine->arena, lookup.starts, divide_up(count, stretch)));
    if (context->ranks > 1) {
        VertexHandle *remote;
        size_t listed = 0;
        TRY(ALLOCATE(engine->arena, remote, count));
        for (size_t begin = 0; begin < count; begin += stretch) {
            lookup.starts[begin / stretch] = listed;
            for (size_t i = begin; i < SMALLER(begin + stretch, count); i++) {
                remote[listed] = wave->vertices[i];
                listed += handle_rank(wave->vertices[i]) != context->rank;
            }
        }
        TRY(remote_values(engine, own, (Handles){remote, listed}, &lookup.remote));
    }
    return engine_visit(engine, count, look_up_stretch, &lookup, NULL, 0);
}

/* A lane of the first or the second vertex of each row. */
static bool fill_vertex_lane(Batch *batch, Lane lane, const RowWave *wave, const Value *names,
                             size_t which) {
    Value *values;
    TRY(values = batch_new_lane(batch, lane));
    for (size_t row = 0; row < wave->count; row++) {
        values[row] = names[(wave->starts ? wave->starts[row] : 2 * row) + which];
    }
    return true;
}

static bool fill_batch(const StreamWriter *writer, const RowWave *wave, Batch *batch) {
    Projection *projection = writer->engine->projection;
    Engine scratch_engine = engine_of(batch->arena, projection);
    size_t bytes = projection->owned * sizeof(Uuid);
    Column uuid_column = {VALUE_LONG, .width = sizeof(Uuid), .rows = projection->owned,
                          .count = projection->owned,
                          .data = {NULL, (char *)projection->uuids, bytes, bytes}};
    Value *ids;
    Value *uuids = NULL;
    TRY(look_up(&scratch_engine, projection_column(projection, KIND_VERTEX, FACET_ID, ""), wave,
                &ids) &&
        (!writer->naming.by_uuid || look_up(&scratch_engine, &uuid_column, wave, &uuids)));

    size_t named = wave->starts ? 1 : 2;
    Lane lane = 0;
    for (size_t which = 0; writer->naming.by_id && which < named; which++) {
        TRY(fill_vertex_lane(batch, lane++, wave, ids, which));
    }
    for (size_t which = 0; uuids && which < named; which++) {
        TRY(fill_vertex_lane(batch, lane++, wave, uuids, which));
    }
    Value *results;
    const Value *steps = writer->naming.by_id ? ids : uuids;
    TRY(results = batch_new_lane(batch, lane));
    for (size_t row = 0; row < wave->count; row++) {
        results[row] = wave->starts ? value_of_items(VALUE_LIST, steps + wave->starts[row],
                                                     wave->starts[row + 1] - wave->starts[row])
                                    : value_of_double(wave->scores[row]);
    }
    if (writer->kept) {
        batch_copy_lane(batch, LANE_SCORE, lane);
        TRY(fill_vertex_lane(batch, LANE_FROM, wave, ids, 0) &&
            fill_vertex_lane(batch, LANE_TO, wave, ids, 1));
    }
    return batch_set_bulks(batch, 1);
}

/* Collective. Writes the rows of all ranks, as far as there is room. `*total` is how many they
 * had. */
static bool write_batch(StreamWriter *writer, Batch *batch, uint64_t *total) {
    uint64_t before;
    TRY(cluster_prefix(writer->engine->context, batch->count, &before, total));
    size_t count = SMALLER(batch->count, writer->room - SMALLER(writer->room, before));
    writer->room -= SMALLER(writer->room, *total);
    TRY(!writer->kept || !count ||
        row_buffer_add_rows(writer->kept, batch, PAIR_LANES, NULL, count));
    if (!writer->results) {
        return true;
    }
    size_t width = writer->names.count;
    Value *cells;
    TRY(ALLOCATE(batch->arena, cells, count * width));
    for (size_t row = 0; row < count; row++) {
        for (size_t lane = 0; lane < width; lane++) {
            cells[row * width + lane] = batch->lanes[lane][row];
        }
    }
    return results_write(writer->results, (ResultRows){cells, NULL, count});
}

typedef struct SortJob {
    Sorter *sorter;
    const Batch *batch;
} SortJob;

static bool sort_slice(void *job, size_t begin, size_t end, int thread) {
    const SortJob *sorting = job;
    Batch *slice;
    TRY((slice = batch_slice(sorting->batch->arena, sorting->batch, begin, end - begin)) &&
        sorter_add(sorting->sorter, thread, slice));
    batch_release(slice);
    return true;
}

static bool sort_batch(StreamWriter *writer, Batch *batch, uint64_t *total) {
    Context *context = writer->engine->context;
    uint64_t before;
    Value *numbers;
    TRY((numbers = batch_new_lane(batch, LANE_NUMBER)) &&
        cluster_prefix(context, batch->count, &before, total));
    for (size_t row = 0; row < batch->count; row++) {
        numbers[row] = value_of_long((int64_t)(writer->rows + before + row));
    }
    return threads_run_ranges(context, batch->count, context->chunk_sizes.batch_rows, sort_slice,
                              &(SortJob){writer->sorter, batch});
}

static bool open_sorter(StreamWriter *writer, const Settings *settings) {
    Arena *arena = writer->engine->arena;
    Lane result = (Lane)writer->names.count - 1;
    SortKey by_result = {result, settings_integer(settings, "order") == DESCENDING, value_order};
    SortPlan plan = {
        .lanes = (LANE(result + 1) - 1) | LANE(LANE_NUMBER) | (writer->kept ? PAIR_LANES : 0),
        .keep = writer->room == UINT64_MAX ? 0 : writer->room,
        .spills = true,
    };
    TRY(VECTOR_PUSH(arena, &plan.ordering, by_result) &&
        VECTOR_PUSH(arena, &plan.ordering, (SortKey){LANE_NUMBER, false, value_order}));
    plan.keep = sorter_can_keep(writer->engine->context, plan) ? plan.keep : 0;
    return (writer->sorter = sorter_open(arena, plan));
}

/* The ranks write in turn. */
static bool write_sorted(StreamWriter *writer, Arena *scratch) {
    const Context *context = writer->engine->context;
    SortTotals totals;
    TRY(sorter_finish(writer->sorter, &totals));
    for (int turn = 0; turn < context->ranks && writer->room; arena_clear(scratch)) {
        Batch *batch = NULL;
        uint64_t total;
        TRY(turn != context->rank || sorter_next(writer->sorter, scratch, &batch));
        TRY((batch || (batch = batch_open(scratch, NULL, 0))) &&
            write_batch(writer, batch, &total));
        batch_release(batch);
        turn += total == 0;
    }
    return true;
}

static bool name_columns(StreamWriter *writer, const Answer *answer) {
    static const char *const NAMES[][4] = {{"_id", NULL, "_uuid", NULL},
                                           {"_from", "_to", "_from_uuid", "_to_uuid"}};
    Arena *arena = writer->engine->arena;
    for (size_t i = 0; i < LENGTH(*NAMES); i++) {
        const char *name = NAMES[answer->stream.has_pairs][i];
        TRY(!name || !(i < 2 ? writer->naming.by_id : writer->naming.by_uuid) ||
            VECTOR_PUSH(arena, &writer->names, name));
    }
    return VECTOR_PUSH(arena, &writer->names, answer->names.items[0]);
}

bool stream_write(Engine *engine, const Settings *settings, const Answer *answer, Results *results,
                  RowBuffer *kept) {
    Context *context = engine->context;
    StreamWriter writer = {engine, results, kept, answer_naming(engine->projection, settings),
                           .room = (uint64_t)settings_integer(settings, "limit")};
    Arena *scratch;
    TRY((scratch = arena_child(engine->arena)) && name_columns(&writer, answer) &&
        projection_load(engine->projection, KIND_VERTEX, &(Wanted){.ids = true}));
    TRY(!settings_given(settings, "order") || open_sorter(&writer, settings));
    TRY(!results || results_begin(results, writer.names.items, writer.names.count));

    for (RowWave wave = {0}; !wave.is_last && writer.room; arena_clear(scratch)) {
        meter_enter(context, PHASE_COMPUTE);
        TRY(answer->stream.next(answer->stream.program, scratch, &wave));

        meter_enter(context, PHASE_WRITE);
        Batch *batch;
        uint64_t total;
        /* Fetching ids must not count as supersteps. */
        uint64_t supersteps = context->meter.supersteps;
        TRY((batch = batch_open(scratch, NULL, wave.count)) && fill_batch(&writer, &wave, batch));
        TRY((writer.sorter ? sort_batch : write_batch)(&writer, batch, &total));
        context->meter.supersteps = supersteps;
        writer.rows += total;
    }
    progress_end(context);
    TRY(!writer.sorter || write_sorted(&writer, scratch));
    arena_close(scratch);
    return true;
}

bool stream_store(Engine *engine, RowBuffer *kept, EdgeWriteBack *writing) {
    Reducer most = {REDUCE_MAX, .word = kept->packed_batches.count};
    TRY(engine_reduce(engine, &most, 1));
    for (size_t i = 0; i < most.word; i++) {
        Batch *batch;
        TRY(batch = i < kept->packed_batches.count ? row_buffer_take(kept, i, engine->arena)
                                                   : batch_open(engine->arena, NULL, 0));
        TRY(write_back_edges_add(writing, (IdPairs){batch->lanes[LANE_FROM], batch->lanes[LANE_TO],
                                                    batch->lanes[LANE_SCORE], batch->count}));
        batch_release(batch);
    }
    return true;
}
