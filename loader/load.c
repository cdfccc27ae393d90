#include "loader/load.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"
#include "loader/load/match_keys.h"
#include "loader/load/state.h"

static bool open_state(Load *load) {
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
                            .spilled = spill_buffer_empty(arena, load->spill)};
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
    return open_state(load) ? load : NULL;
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

/* Whether, provided that no record is a vertex, every vertex will be created as the end of an edge,
 * and all under one label. Dense ids need that. */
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

/* Collective. Makes the choices that depend on all records: the range of generated ids, what
 * becomes of dangling edges, and which optional stages run. */
static bool plan_stages(Load *load) {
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

static bool drain_appender(void *job, size_t index, int thread) {
    (void)thread;
    return appender_drain(((Load *)job)->appenders[index]);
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
    TRY(load_end_input(load) && plan_stages(load) && cluster_agree(context));
    load_report_defer_errors(load->report);
    progress_begin(context, "storing", PROGRESS_SHARE, 2 * load->shard_count);

    if (!load_store_shards(load) || !load_report_raise_deferred(load->report) ||
        !cluster_agree(context)) {
        return budget_explain(context, "storing the largest shard needs up to", load->least_memory,
                              "raise --memory, or create the database with more --shards");
    }
    arena_close(load->arena);
    return true;
}
