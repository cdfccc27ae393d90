#include "loader/load.h"

#include "base/budget.h"
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"
#include "loader/dense_ids.h"
#include "loader/load/cells.h"
#include "loader/load/match_keys.h"
#include "loader/load/orientation.h"
#include "loader/load/reverses.h"
#include "loader/load/shard.h"
#include "loader/load/shared_ids.h"
#include "loader/pooled_rows.h"

/* What working on a shard takes besides the columns of its records, in bytes for each. */
enum {
    FOR_VERTEX = 128,
    FOR_EDGE = 32,
    FOR_KNOWN_ID = 64,
    FOR_STORED_ELEMENT = 96, /* If records may update it. */
    FOR_WRITING = 4 << 20,   /* In all. */
    SHARDS_PER_LANE = 4,     /* Between two exchanges, where there is room. */
};

typedef bool ShardTask(Load *load, LoadShard *shard, Arena *scratch);

struct Load {
    Arena *arena;
    Commit *commit;
    LoadReport *report;
    LoadOptions options;
    Appender **appenders; /* By thread. */
    Spill *spill;
    Shuffle *arriving[ELEMENT_KINDS]; /* Vertices by id, and edges by the id of their target. */
    Shuffle *by_source;
    bool has_direct_edges; /* Appenders may have put some there; see dense_ids.h. */
    KeyReadings readings[ELEMENT_KINDS];
    Dictionary undirected; /* Those of the records' labels that are. */

    /* NULL where the load has no need of them. */
    DenseIds *dense_ids;
    Reverses *reverses;
    Reorienting *reorienting;
    SharedIds *shared_ids;

    LoadShard *shards; /* Those that this rank writes. */
    size_t shard_count;

    /* Shards are worked on in lanes: one for each thread, or as many as fit in memory. */
    size_t lanes;
    bool is_roomy;
    size_t least_memory; /* For one lane, on the rank that needs most. */
    Arena **scratches;   /* By lane. */
    ShardTask *task;
    atomic_size_t next;
    size_t end;
};

static bool open_parts(Load *load) {
    Arena *arena = load->arena;
    const Context *context = arena_context(arena);
    Sharding sharding = load->commit->base->sharding;
    const char *folder = load->options.spill_folder;
    TRY(load->spill =
            spill_open(arena, folder ? folder : load->commit->base->database->segment_folder));
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(load->arriving[kind] = shuffle_open(arena, sharding, load->spill));
    }
    TRY(load->by_source = shuffle_open(arena, sharding, load->spill));
    TRY(ALLOCATE(arena, load->appenders, (size_t)context->threads));
    TRY(ALLOCATE_ZEROED(arena, load->scratches, (size_t)context->threads));
    for (int thread = 0; thread < context->threads; thread++) {
        TRY(load->appenders[thread] =
                appender_open(arena, load->report, load->commit, load->arriving));
        load->appenders[thread]->given_directions = load->options.given_directions;
        load->appenders[thread]->types = load->options.types;
        load->appenders[thread]->follows_schema = load->options.mode != LOAD_DELETE;
    }
    TRY(ALLOCATE(arena, load->shards, sharding.shards));
    for (uint32_t shard = 0; shard < sharding.shards; shard++) {
        if (shard_writer(context, shard) == context->rank) {
            load->shards[load->shard_count++] =
                (LoadShard){load->commit, load->report, &load->options, shard,
                            .parked = pile_empty(arena, load->spill)};
        }
    }
    return true;
}

Load *load_begin(Commit *commit, LoadReport *report, LoadOptions options) {
    Arena *arena = arena_child(commit->arena);
    Load *load;
    if (!arena || !ALLOCATE(arena, load, 1)) {
        return NULL;
    }
    *load = (Load){arena, commit, report, options};
    return open_parts(load) ? load : NULL;
}

Appender *load_appender(Load *load, int thread) {
    return load->appenders[thread];
}

bool load_allow_repeats(Load *load, uint32_t source, Names single_keys) {
    RepeatRules *rules = &load->options.repeat_rules;
    RepeatRule *rule;
    TRY(ALLOCATE_ZEROED(load->arena, rule, 1));
    VECTOR_EACH(key, &single_keys) {
        const char *kept = arena_copy(load->arena, text_of(*key));
        TRY(kept && VECTOR_PUSH(load->arena, &rule->single_keys, kept));
    }
    while (rules->count <= source) {
        TRY(VECTOR_PUSH(load->arena, rules, NULL));
    }
    rules->items[source] = rule;
    return true;
}

/* Whether, unless some record is a vertex, all vertices will be ends of these edges, and alike. */
static bool creates_all_vertices(const Load *load) {
    const LoadOptions *options = &load->options;
    return options->mode != LOAD_DELETE &&
           (options->dangling == DANGLING_USUAL || options->dangling == DANGLING_CREATE) &&
           !snapshot_count(load->commit->base, KIND_VERTEX) &&
           strcmp(load_end_label(options, FACET_SOURCE), load_end_label(options, FACET_TARGET)) ==
               0;
}

void load_expect_only_edges(Load *load, bool expected) {
    expected = expected && creates_all_vertices(load);
    load->has_direct_edges |= expected;
    for (int thread = 0; thread < arena_context(load->arena)->threads; thread++) {
        load->appenders[thread]->by_source = expected ? load->by_source : NULL;
    }
}

bool load_flush(Load *load) {
    return shuffle_deliver(load->arriving[KIND_VERTEX]) &&
           shuffle_deliver(load->arriving[KIND_EDGE]) &&
           (!load->has_direct_edges || shuffle_deliver(load->by_source));
}

/* Settles the directions of the labels, and opens the optional stages that the edges call for. */
static bool plan_edges(Load *load) {
    Arena *arena = load->arena;
    Context *context = arena_context(arena);
    Buffer claims = {arena};
    Reducer saw_id = reducer_empty(REDUCE_OR);
    for (int thread = 0; thread < context->threads; thread++) {
        TRY(appender_pack_claims(load->appenders[thread], &claims));
        saw_id.word |= load->appenders[thread]->saw_edge_id;
    }
    TRY(directedness_settle(arena, load->commit, load->report, buffer_text(&claims),
                            &load->undirected));
    TRY(cluster_reduce(context, &saw_id, 1));
    TRY(load_list_match_keys(arena, load->appenders, &load->options));

    bool from_files = load->options.given_directions;
    TRY(!from_files || reverses_open(arena, load->appenders, &load->undirected, &load->reverses));
    if (from_files && saw_id.word) {
        TRY(load->shared_ids = shared_ids_open(arena, load->commit->base, load->spill));
    }
    return load->options.mode == LOAD_INSERT ||
           reorienting_open(arena, load->commit, &load->undirected, load->spill,
                            &load->reorienting);
}

/* Collective. Leaves load->dense_ids NULL unless the ids are dense. */
static bool choose_dense_ids(Load *load) {
    Context *context = arena_context(load->arena);
    Reducer all[] = {{REDUCE_MAX}, {REDUCE_SUM}};
    for (int thread = 0; thread < context->threads; thread++) {
        all[0].word = LARGER(all[0].word, load->appenders[thread]->greatest_end);
        all[1].word += load->appenders[thread]->drained_edges;
    }
    TRY(cluster_reduce(context, all, LENGTH(all)));
    if (!dense_ids_suit(load->commit->base->sharding, all[0].word, all[1].word)) {
        return true;
    }

    Words ends = {0};
    for (int thread = 0; thread < context->threads; thread++) {
        Words own = load->appenders[thread]->direct_ends;
        Words fewer = own.count < ends.count ? own : ends;
        ends = own.count < ends.count ? ends : own;
        for (size_t word = 0; word < fewer.count; word++) {
            ends.items[word] |= fewer.items[word];
        }
    }
    TRY(load->dense_ids = dense_ids_open(load->arena, load->commit, all[0].word));
    dense_ids_note_bitmap(load->dense_ids, &ends);
    return true;
}

/* Settles what could not be known until all records were in. */
static bool take_stock(Load *load) {
    Context *context = arena_context(load->arena);
    Reducer saw_vertex = reducer_empty(REDUCE_OR);
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        IdFence fence = {0};
        for (int thread = 0; thread < context->threads; thread++) {
            id_fence_merge(&fence, load->appenders[thread]->fences[kind]);
            saw_vertex.word |= load->appenders[thread]->saw_vertex;
        }
        TRY(commit_fence_ids(load->commit, kind, fence));
    }
    TRY(cluster_reduce(context, &saw_vertex, 1) && plan_edges(load));
    if (load->options.dangling == DANGLING_USUAL) {
        load->options.dangling = saw_vertex.word ? DANGLING_FAIL : DANGLING_CREATE;
    }
    TRY(saw_vertex.word || !creates_all_vertices(load) || choose_dense_ids(load));
    for (int thread = 0; thread < context->threads; thread++) {
        arena_close(load->appenders[thread]->arena);
    }
    return true;
}

bool load_take_records(Load *load, ElementKind kind, uint32_t shard, Arena *arena,
                       ShardRows *records) {
    TRY(shuffle_take(load->arriving[kind], shard, arena, records));
    VECTOR_EACH(labelled, records) {
        TRY(load_read_cells(&load->readings[kind], &labelled->rows));
    }
    return true;
}

static bool send_to_targets(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(shuffle_take(load->by_source, shard->number, scratch, &records));
    VECTOR_EACH(edges, &records) {
        uint32_t *routes;
        TRY(shuffle_route(scratch, load->commit->base->sharding, &edges->rows, FACET_TARGET,
                          &routes) &&
            shuffle_add(load->arriving[KIND_EDGE], edges->label, &edges->rows, routes));
    }
    arena_clear(scratch);
    return true;
}

static bool sum_reverses(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(shuffle_peek(load->arriving[KIND_EDGE], shard->number, scratch, &records) &&
        pooled_rows_split(scratch, &records));
    VECTOR_EACH(edges, &records) {
        TRY(load_read_cells(&load->readings[KIND_EDGE], &edges->rows) &&
            reverses_add(load->reverses, edges));
    }
    arena_clear(scratch);
    return !spill_is_due(load->spill) || shuffle_spill(load->arriving[KIND_EDGE], shard->number);
}

/* An edge waits at the shard of its target, where that shard's vertices are known. */
static bool load_targets(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(load_take_records(load, KIND_VERTEX, shard->number, scratch, &records) &&
        pooled_rows_split(scratch, &records));
    TRY(load_merge_repeats(shard, scratch, &records) && load_vertices(shard, scratch, &records));
    arena_clear(scratch);

    /* With dense ids, cells are read at the source, beside those that went there at once. */
    TRY(load->dense_ids && !load->reverses
            ? shuffle_take(load->arriving[KIND_EDGE], shard->number, scratch, &records)
            : load_take_records(load, KIND_EDGE, shard->number, scratch, &records));
    TRY(!load->reverses || pooled_rows_split(scratch, &records));
    shard->created_targets[0] = commit_next_place(load->commit, KIND_VERTEX, shard->number);
    VECTOR_EACH(edges, &records) {
        TRY(!load->reverses || reverses_drop(load->reverses, load->report, edges));
    }
    TRY(load->dense_ids || load_resolve_ends(shard, scratch, &records, FACET_TARGET));
    VECTOR_EACH(edges, &records) {
        uint32_t *routes;
        if (load->dense_ids) {
            dense_ids_note(load->dense_ids, &edges->rows);
        }
        if (load->options.dangling == DANGLING_CREATE && !load->commit->audit &&
            !load_ends_must_differ(&load->options) && edges_are_bare(&edges->rows)) {
            /* No message will name their lines, and their order tells nothing. */
            edges_forget_origins(&edges->rows);
        }
        TRY(shuffle_route(scratch, load->commit->base->sharding, &edges->rows, FACET_SOURCE,
                          &routes));
        TRY(shuffle_add(load->by_source, edges->label, &edges->rows, routes));
    }
    shard->created_targets[1] = commit_next_place(load->commit, KIND_VERTEX, shard->number);
    arena_clear(scratch);
    progress_add(arena_context(scratch), 1);
    return !spill_is_due(load->spill) || load_park_ids(shard);
}

/* Both ends of the records are uuids. */
static bool store_edges(Load *load, LoadShard *shard, Arena *scratch, ShardRows *records) {
    VECTOR_EACH(edges, records) {
        TRY(load_edges(shard, scratch, edges));
    }
    return !load->shared_ids || shared_ids_send_added(load->shared_ids, scratch, records);
}

static bool resolve_remaining_ends(Load *load, LoadShard *shard, Arena *scratch,
                                   ShardRows *records) {
    if (!load->dense_ids) {
        return load_resolve_ends(shard, scratch, records, FACET_SOURCE);
    }
    VECTOR_EACH(edges, records) {
        TRY(load_read_cells(&load->readings[KIND_EDGE], &edges->rows));
        dense_ids_resolve(load->dense_ids, &edges->rows);
    }
    return dense_ids_create(load->dense_ids, shard->number,
                            load_end_label(&load->options, FACET_SOURCE), load->report, scratch);
}

static bool load_sources(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(load_recall_ids(shard, scratch) &&
        shuffle_take(load->by_source, shard->number, scratch, &records));
    TRY(resolve_remaining_ends(load, shard, scratch, &records) &&
        pooled_rows_split(scratch, &records));
    VECTOR_EACH(edges, &records) {
        TRY(!load->reorienting || reorienting_divert(load->reorienting, shard, scratch, edges));
    }
    TRY(store_edges(load, shard, scratch, &records));
    arena_clear(scratch);
    arena_close(shard->arena);
    progress_add(arena_context(scratch), 1);
    return true;
}

static bool send_stored_pairs(Load *load, LoadShard *shard, Arena *scratch) {
    return reorienting_send_stored(load->reorienting, shard, scratch);
}

static bool orient_records(Load *load, LoadShard *shard, Arena *scratch) {
    TRY(reorienting_return(load->reorienting, shard, scratch, load->by_source));
    arena_clear(scratch);
    return true;
}

static bool load_oriented(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(shuffle_take(load->by_source, shard->number, scratch, &records) &&
        store_edges(load, shard, scratch, &records));
    arena_clear(scratch);
    return true;
}

static bool send_stored_ids(Load *load, LoadShard *shard, Arena *scratch) {
    return shared_ids_send_stored(load->shared_ids, shard->number, scratch);
}

static bool count_shared_ids(Load *load, LoadShard *shard, Arena *scratch) {
    TRY(shared_ids_count(load->shared_ids, shard->number, scratch));
    arena_clear(scratch);
    return true;
}

static bool drain_appender(void *job, size_t index, int thread) {
    (void)thread;
    return appender_drain(((Load *)job)->appenders[index]);
}

static bool spill_shard(Load *load, LoadShard *shard, Arena *scratch) {
    (void)scratch;
    return !spill_is_due(load->spill) ||
           (shuffle_spill(load->arriving[KIND_VERTEX], shard->number) &&
            shuffle_spill(load->arriving[KIND_EDGE], shard->number) &&
            shuffle_spill(load->by_source, shard->number) && load_park_ids(shard));
}

static bool run_lane(void *job, size_t lane, int thread) {
    (void)thread;
    Load *load = job;
    for (size_t index = load->next++; index < load->end; index = load->next++) {
        TRY(cancellation_poll(arena_context(load->arena)) &&
            load->task(load, &load->shards[index], load->scratches[lane]));
    }
    return true;
}

static bool run_shards(Load *load, ShardTask *task, size_t begin, size_t end) {
    load->task = task;
    load->next = begin;
    load->end = SMALLER(end, load->shard_count);
    return threads_run(arena_context(load->arena), load->lanes, run_lane, load);
}

static size_t stored_in(const Load *load, ElementKind kind, uint32_t shard) {
    size_t count = 0;
    VECTOR_EACH(part, &load->commit->base->shards[kind][shard].added) {
        count += part->stored->rows;
    }
    return count;
}

static size_t weigh_targets(const Load *load, const LoadShard *shard) {
    ShardBulk vertices = shuffle_bulk(load->arriving[KIND_VERTEX], shard->number);
    ShardBulk edges = shuffle_bulk(load->arriving[KIND_EDGE], shard->number);
    bool updates = vertices.rows && load->options.mode != LOAD_INSERT;
    size_t stored = vertices.rows + edges.rows ? stored_in(load, KIND_VERTEX, shard->number) : 0;
    size_t created = load->options.dangling == DANGLING_CREATE ? edges.rows : 0;
    return stored * (FOR_KNOWN_ID + updates * FOR_STORED_ELEMENT) + 2 * vertices.bytes +
           vertices.rows * FOR_VERTEX + 2 * edges.bytes + created * FOR_KNOWN_ID;
}

static size_t weigh_sources(const Load *load, const LoadShard *shard) {
    ShardBulk edges = shuffle_bulk(load->by_source, shard->number);
    bool updates = edges.rows && load->options.mode != LOAD_INSERT;
    size_t known = commit_next_place(load->commit, KIND_VERTEX, shard->number);
    size_t created = load->options.dangling == DANGLING_CREATE ? edges.rows : 0;
    return (known + created) * FOR_KNOWN_ID + 2 * edges.bytes + edges.rows * FOR_EDGE +
           (updates ? stored_in(load, KIND_EDGE, shard->number) * FOR_STORED_ELEMENT : 0);
}

static size_t weigh_pairs(const Load *load, const LoadShard *shard) {
    ShardBulk edges = reorienting_bulk(load->reorienting, shard->number);
    return 2 * edges.bytes + edges.rows * FOR_STORED_ELEMENT;
}

/* Collective. Opens as many lanes as the heaviest shard allows, and spills what is in their way. */
static bool make_room(Load *load, size_t (*weigh)(const Load *, const LoadShard *)) {
    Context *context = arena_context(load->arena);
    size_t heaviest = 1;
    for (size_t i = 0; i < load->shard_count; i++) {
        heaviest = LARGER(heaviest, weigh(load, &load->shards[i]));
    }
    size_t limit = context->budget.limit;
    size_t room = limit / 4 * 3;
    load->lanes = LARGER(1, SMALLER(room / heaviest, (size_t)context->threads));
    load->is_roomy = load->lanes * heaviest < limit / 4;
    load->spill->threshold = SMALLER(limit / 2, room - SMALLER(room, load->lanes * heaviest));
    for (size_t lane = 0; lane < (size_t)context->threads; lane++) {
        TRY(load->scratches[lane] || (load->scratches[lane] = arena_unshared(load->arena)));
    }
    TRY(!spill_is_due(load->spill) || run_shards(load, spill_shard, 0, load->shard_count));

    Reducer most = {REDUCE_MAX, .word = heaviest};
    TRY(cluster_reduce(context, &most, 1));
    load->least_memory = most.word + FOR_WRITING;
    return true;
}

/* Collective. Runs a task that sends rows on. It goes in rounds, so that rows on their way to other
 * ranks do not pile up. */
static bool run_in_rounds(Load *load, ShardTask *task) {
    size_t round = load->lanes * (load->is_roomy ? SHARDS_PER_LANE : 1);
    Reducer more = {REDUCE_OR, .word = true};
    for (size_t begin = 0; more.word; begin += round) {
        more.word = begin + round < load->shard_count;
        TRY(run_shards(load, task, begin, begin + round) && shuffle_deliver(load->by_source));
        TRY(!load->has_direct_edges || shuffle_deliver(load->arriving[KIND_EDGE]));
        TRY(!load->reorienting || reorienting_deliver(load->reorienting));
        TRY(!load->shared_ids || shuffle_deliver(load->shared_ids->by_id));
        TRY(cluster_reduce(arena_context(load->arena), &more, 1));
    }
    return true;
}

static bool store_reoriented(Load *load) {
    return reorienting_share_filter(load->reorienting) && run_in_rounds(load, send_stored_pairs) &&
           make_room(load, weigh_pairs) && run_in_rounds(load, orient_records) &&
           make_room(load, weigh_sources) && run_in_rounds(load, load_oriented);
}

static bool find_shared_ids(Load *load) {
    return run_in_rounds(load, send_stored_ids) &&
           run_shards(load, count_shared_ids, 0, load->shard_count) &&
           shared_ids_total(load->shared_ids, &load->report->shared_ids);
}

static bool store_shards(Load *load) {
    bool guessed_wrong = load->has_direct_edges && (!load->dense_ids || load->reverses);
    TRY(!guessed_wrong || (make_room(load, weigh_sources) && run_in_rounds(load, send_to_targets)));

    TRY(make_room(load, weigh_targets));
    TRY(!load->reverses ||
        (run_shards(load, sum_reverses, 0, load->shard_count) && reverses_settle(load->reverses)));
    TRY(run_in_rounds(load, load_targets) && make_room(load, weigh_sources));
    TRY(!load->dense_ids || dense_ids_settle(load->dense_ids));
    TRY(!load->reorienting || reorienting_size_filter(load->reorienting, load->by_source));
    TRY(load->reorienting || load->shared_ids
            ? run_in_rounds(load, load_sources)
            : run_shards(load, load_sources, 0, load->shard_count));
    return (!load->reorienting || store_reoriented(load)) &&
           (!load->shared_ids || find_shared_ids(load));
}

bool load_end_input(Load *load) {
    Context *context = arena_context(load->arena);
    TRY(threads_run(context, (size_t)context->threads, drain_appender, load) && load_flush(load));
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(load_choose_readings(load->arena, load->appenders, kind, &load->readings[kind]));
    }
    return true;
}

bool load_finish(Load *load) {
    Context *context = arena_context(load->arena);
    TRY(load_end_input(load) && take_stock(load) && cluster_agree(context));
    load_report_be_patient(load->report);
    progress_begin(context, "storing", PROGRESS_SHARE, 2 * load->shard_count);

    if (!store_shards(load) || !load_report_settle(load->report) || !cluster_agree(context)) {
        return budget_explain(context, "storing the largest shard needs up to", load->least_memory,
                              "raise --memory, or create the database with more --shards");
    }
    arena_close(load->arena);
    return true;
}
