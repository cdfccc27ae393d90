#include "loader/export/export.h"

#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"
#include "loader/export/table_output.h"

enum {
    ROUND_BYTES = 1 << 20 /* Of the text that a lane writes between two appends. */
};

/* The work of one thread at a time: some batches, and how far it has written them. */
typedef struct ExportLane {
    WriteBuffer out;
    Buffer compressed;
    ExportedElement element;

    Arena *arena; /* Holds the following, for one wave. */
    ExportBatches batches;
    IncidentEdges incident;
    size_t batch;
    size_t row;
    char padding[64]; /* Prevents false sharing: a thread writes to its lane for every element. */
} ExportLane;

typedef struct ExportJob {
    Arena *arena;
    Context *context;
    const Writer *writer;
    const void *state;
    ExportGraph graph;
    ExportOutput *output;
    TableOutput *table; /* The file in hand, if the writer fills tables. */
    ExportLane *lanes;
    WriteBuffer **buffers; /* Of the lanes. */

    /* The wave in hand: a part or a shard for each of the first `busy` lanes. */
    ElementKind kind;
    size_t first;
    size_t busy;
    Arena *wave;
    Shuffle *in_edges;
} ExportJob;

static bool write_vertex(const ExportJob *job, ExportLane *lane, Uuid uuid) {
    VertexEdges incident = {.isolated = !vertex_ids_is_touched(job->graph.ids, uuid)};
    for (EdgeEnd end = 0; job->writer->nests_edges && end < EDGE_ENDS; end++) {
        incident.at[end] = incident_edges_at(&lane->incident, end,
                                             uuid_place(job->graph.snapshot->sharding, uuid));
    }
    const uint64_t *changed = lane->batches.items[lane->batch].changed;
    bool is_idle = changed && !bitmap_has(changed, lane->row) && !incident.at[END_SOURCE].count &&
                   !incident.at[END_TARGET].count;
    return is_idle || job->writer->add_vertex(&lane->out, &lane->element, &incident);
}

static bool write_edge(const ExportJob *job, ExportLane *lane, Uuid source) {
    Value *ends = lane->element.ends;
    if (ends[END_TARGET].type == VALUE_ABSENT) {
        return true;
    }
    ends[END_SOURCE] = vertex_ids_get(job->graph.ids, source);
    vertex_ids_touch(job->graph.ids, source);
    return job->writer->add_edge(&lane->out, &lane->element);
}

static bool write_lane(void *data, size_t index, int thread) {
    (void)thread;
    const ExportJob *job = data;
    ExportLane *lane = &job->lanes[index];
    WriteBuffer *out = &lane->out;
    size_t enough = SMALLER(ROUND_BYTES, job->context->chunk_sizes.piece_bytes);
    arena_clear(out->scratch);
    while (lane->batch < lane->batches.count &&
           out->text.count + out->cells.count * sizeof(Value) < enough) {
        const ExportBatch *batch = &lane->batches.items[lane->batch];
        if (job->kind == KIND_EDGE && lane->row == 0) {
            const Elements *edges = job->graph.snapshot->manifest->elements[KIND_EDGE];
            lane->element.undirected = schema_label(edges, batch->label)->undirected;
        }
        Uuid uuid = batch->local_uuids[lane->row];
        TRY(export_batch_read(batch, lane->row, out->text.arena, out->scratch, &lane->element));
        TRY(job->kind == KIND_VERTEX ? write_vertex(job, lane, uuid) : write_edge(job, lane, uuid));
        if (++lane->row == batch->rows.count) {
            lane->batch++;
            lane->row = 0;
        }
    }

    Compressor compressor = output_compressor(job->output);
    return compressor == COMPRESSOR_NONE || !out->text.count ||
           compressor_add(compressor, &lane->compressed, buffer_text(&out->text));
}

/* Writes what the lanes hold, in rounds. The text of a round collects behind that of lane 0. */
static bool write_wave(ExportJob *job) {
    bool plain = output_compressor(job->output) == COMPRESSOR_NONE;
    Buffer *round = plain ? &job->lanes->out.text : &job->lanes->compressed;
    for (Reducer more = {REDUCE_OR, .word = true}; more.word;) {
        TRY(threads_run(job->context, job->busy, write_lane, job));
        more.word = false;
        for (ExportLane *lane = job->lanes; lane < job->lanes + job->busy; lane++) {
            const Buffer *bytes = plain ? &lane->out.text : &lane->compressed;
            TRY(bytes == round || buffer_add_text(round, buffer_text(bytes)));
            more.word |= lane->batch < lane->batches.count;
        }
        TRY(job->table ? table_output_append(job->table, job->buffers, job->busy)
                       : output_append(job->output, buffer_text(round)));
        for (ExportLane *lane = job->lanes; lane < job->lanes + job->busy; lane++) {
            lane->out.text.count = lane->out.cells.count = lane->compressed.count = 0;
        }
        TRY(cluster_reduce(job->context, &more, 1));
    }
    return true;
}

static bool read_part(void *data, size_t index, int thread) {
    (void)thread;
    const ExportJob *job = data;
    ExportLane *lane = &job->lanes[index];
    const Part *part = &job->graph.parts[job->kind].items[job->first + index];
    return export_graph_read(&job->graph, part, lane->arena, &lane->batches);
}

static bool read_shard(void *data, size_t index, int thread) {
    (void)thread;
    const ExportJob *job = data;
    const Context *context = job->context;
    ExportLane *lane = &job->lanes[index];
    size_t shard = (job->first + index) * (size_t)context->ranks + (size_t)context->rank;
    VECTOR_EACH(part, &job->graph.snapshot->shards[KIND_VERTEX][shard].added) {
        TRY(export_graph_read(&job->graph, part, lane->arena, &lane->batches));
    }
    lane->incident.shard = (uint32_t)shard;
    return incident_edges_read(&job->graph, job->in_edges, lane->arena, &lane->incident);
}

static bool read_wave(ExportJob *job, Task *read) {
    for (ExportLane *lane = job->lanes; lane < job->lanes + job->busy; lane++) {
        TRY(lane->arena = arena_child(job->wave));
        lane->batches = (ExportBatches){0};
        lane->incident = (IncidentEdges){0};
        lane->batch = 0;
    }
    TRY(threads_run(job->context, job->busy, read, job));

    ExportBatches edges = {0};
    for (ExportLane *lane = job->lanes; lane < job->lanes + job->busy; lane++) {
        const ExportBatches *out =
            job->kind == KIND_EDGE ? &lane->batches : &lane->incident.at[END_SOURCE].batches;
        VECTOR_EACH(batch, out) {
            TRY(VECTOR_PUSH(job->wave, &edges, *batch));
        }
    }
    return export_graph_resolve(&job->graph, job->wave, &edges);
}

/* Reads and writes this rank's parts or shards from `first` up to `end`. */
static bool write_waves(ExportJob *job, Task *read, size_t first, size_t end) {
    job->first = first;
    for (Reducer more = {REDUCE_OR, .word = true}; more.word;) {
        job->busy = SMALLER(end - job->first, (size_t)job->context->threads);
        TRY(read_wave(job, read) && write_wave(job));
        arena_clear(job->wave);
        progress_add(job->context, job->busy);
        job->first += job->busy;
        more.word = job->first < end;
        TRY(cluster_reduce(job->context, &more, 1));
    }
    return true;
}

static void begin_kind(ExportJob *job, ElementKind kind, size_t pieces) {
    job->kind = kind;
    progress_begin_with_rate(job->context, "exporting", pieces,
                             snapshot_count(job->graph.snapshot, kind),
                             kind == KIND_VERTEX ? "vertices" : "edges");
}

static bool write_kind(ExportJob *job, ElementKind kind) {
    begin_kind(job, kind, job->graph.parts[kind].count);
    return write_waves(job, read_part, 0, job->graph.parts[kind].count);
}

/* How many of the shards before `shard` are this rank's. */
static size_t own_shards_before(const Context *context, uint32_t shard) {
    return (shard + (uint32_t)(context->ranks - 1 - context->rank)) / (uint32_t)context->ranks;
}

static bool write_with_edges(ExportJob *job) {
    Sharding sharding = job->graph.snapshot->sharding;
    uint32_t step;
    begin_kind(job, KIND_VERTEX, own_shards_before(job->context, sharding.shards));
    TRY(incident_edges_plan(&job->graph, job->context, &step));
    TRY(job->in_edges = shuffle_open(job->arena, sharding, NULL));
    for (uint32_t first = 0; first < sharding.shards; first += step) {
        uint32_t end = SMALLER(first + step, sharding.shards);
        TRY(incident_edges_deliver(&job->graph, job->arena, job->in_edges, first, end));
        TRY(write_waves(job, read_shard, own_shards_before(job->context, first),
                        own_shards_before(job->context, end)));
    }
    return true;
}

static bool begin_file(ExportJob *job, OutputFile file, ElementKind kind) {
    WriteBuffer *out = &job->lanes->out;
    TRY(!job->writer->add_header || job->writer->add_header(out, kind));
    if (job->writer->writes_cells) {
        TRY(job->table = table_output_begin(job->arena, job->output, file, &out->cells,
                                            kind == KIND_EDGE && out->all_undirected));
    } else {
        TRY(output_begin(job->output, file, buffer_text(&out->text)));
    }
    out->text.count = out->cells.count = 0;
    return true;
}

static bool end_file(const ExportJob *job) {
    const char *footer = job->writer->footer;
    return job->table ? table_output_end(job->table)
                      : output_end(job->output, text_of(footer ? footer : ""));
}

static bool write_files(ExportJob *job) {
    const Writer *writer = job->writer;
    if (writer->splits_kinds) {
        OutputFile first = job->graph.lists_removed ? FILE_OF_DELETED_VERTICES : FILE_OF_VERTICES;
        return begin_file(job, first, KIND_VERTEX) && write_kind(job, KIND_VERTEX) &&
               end_file(job) && begin_file(job, first + 1, KIND_EDGE) &&
               write_kind(job, KIND_EDGE) && end_file(job);
    }
    TRY(begin_file(job, FILE_OF_GRAPH, KIND_VERTEX));
    if (writer->nests_edges) {
        TRY(write_with_edges(job));
    } else if (writer->bare_edges) {
        TRY(write_kind(job, KIND_EDGE) && write_kind(job, KIND_VERTEX));
    } else {
        TRY(write_kind(job, KIND_VERTEX) && write_kind(job, KIND_EDGE));
    }
    return end_file(job);
}

static bool open_lanes(ExportJob *job) {
    const Manifest *manifest = job->graph.snapshot->manifest;
    bool all_undirected =
        schema_find_direction(manifest, true) && !schema_find_direction(manifest, false);
    TRY(ALLOCATE_ZEROED(job->arena, job->lanes, (size_t)job->context->threads) &&
        ALLOCATE(job->arena, job->buffers, (size_t)job->context->threads));
    for (ExportLane *lane = job->lanes; lane < job->lanes + job->context->threads; lane++) {
        Arena *arena;
        TRY(arena = arena_child(job->arena));
        lane->out =
            (WriteBuffer){job->state, job->graph.keys, {arena}, .scratch = arena_child(arena)};
        lane->out.all_undirected = all_undirected;
        lane->out.property_id_bits = schema_property_id_bits(manifest);
        lane->compressed.arena = arena;
        job->buffers[lane - job->lanes] = &lane->out;
        TRY(lane->out.scratch && losses_open(arena, job->graph.keys, &lane->out.losses));
    }
    return true;
}

static bool sum_up(ExportJob *job, ExportCounts *counts) {
    WriteBuffer *first = &job->lanes->out;
    *counts = (ExportCounts){0};
    for (ExportLane *lane = job->lanes; lane < job->lanes + job->context->threads; lane++) {
        for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
            counts->elements[kind] += lane->out.written[kind];
        }
        if (&lane->out != first) {
            losses_merge(&first->losses, &lane->out.losses);
        }
    }
    const Label *undirected = schema_find_direction(job->graph.snapshot->manifest, true);
    bool is_held =
        job->writer->holds_undirected || (job->writer->writes_cells && first->all_undirected);
    if (undirected && !job->graph.lists_removed && !is_held) {
        warn(job->context,
             "the format %s cannot say that edges are undirected, as those of \"%s\" are: each is "
             "written once, with a source; graphml can",
             job->writer->name, undirected->name);
    }
    return cluster_reduce_words(job->context, REDUCE_SUM, counts->elements, ELEMENT_KINDS) &&
           losses_report(job->arena, &first->losses, job->writer->name);
}

static bool write_graph(Arena *parent, ExportOutput *output, const Writer *writer,
                        ExportGraph graph, ExportCounts *counts) {
    ExportJob job = {arena_child(parent), arena_context(parent), writer, .graph = graph,
                     .output = output};
    job.graph.skips_generated_edge_ids = writer->bare_edges;
    job.graph.keeps_vertices = writer->nests_edges;
    TRY(job.arena && (job.wave = arena_child(job.arena)) &&
        export_graph_list(job.arena, &job.graph));
    TRY(job.graph.ids = vertex_ids_open(job.arena, graph.snapshot, writer->bare_edges));
    TRY(!writer->open || (job.state = writer->open(job.arena, job.graph.keys)));
    TRY(open_lanes(&job) && write_files(&job) && sum_up(&job, counts));
    arena_close(job.arena);
    return true;
}

bool export_snapshot(Arena *arena, const Snapshot *snapshot, const Writer *writer, const char *path,
                     ExportCounts *counts) {
    Arena *scratch;
    ExportOutput *output;
    TRY(table_output_check(arena_context(arena), writer, path));
    TRY((scratch = arena_child(arena)) &&
        (output = output_open(scratch, path, writer->endings[0], writer->splits_kinds)));
    TRY(write_graph(scratch, output, writer, (ExportGraph){snapshot}, counts) &&
        output_publish(output));
    arena_close(scratch);
    return true;
}

/* A format of one file lies in the folder as parts. */
bool export_changes(Arena *arena, const Snapshot *earlier, const Snapshot *later,
                    const Writer *writer, const char *path, ExportCounts *written,
                    ExportCounts *removed) {
    ExportOutput *output;
    bool needs_slash = !writer->splits_kinds && strcmp(path, "-") != 0 &&
                       !text_ends_with(text_of(path), text_of("/"));
    TRY(table_output_check(arena_context(arena), writer, path));
    TRY((!needs_slash || (path = arena_format(arena, "%s/", path))) &&
        (output = output_open(arena, path, writer->endings[0], true)));
    return write_graph(arena, output, writer, (ExportGraph){later, earlier}, written) &&
           write_graph(arena, output, &NEPTUNE_CSV_WRITER, (ExportGraph){earlier, later, true},
                       removed) &&
           output_publish(output);
}
