/* The stages that store the records of a load: what each does to one shard, and their order. */
#include "base/progress.h"
#include "loader/load/schedule.h"
#include "loader/pooled_rows.h"

/* Takes back the edges that went straight to their sources, when dense ids cannot be used after
 * all. */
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

/* Stores a shard's vertices, turns the targets of the edges that wait there into uuids, and sends
 * those edges on to their sources. */
static bool load_targets(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(load_take_records(load, KIND_VERTEX, shard->number, scratch, &records) &&
        pooled_rows_split(scratch, &records));
    TRY(load_merge_repeats(shard, scratch, &records) && load_vertices(shard, scratch, &records));
    arena_clear(scratch);

    /* With dense ids, cells are typed at the source, with those of the edges that went straight
     * there. */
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
            /* No message will name the lines of these edges, and parallel ones are alike. */
            edges_forget_origins(&edges->rows);
        }
        TRY(shuffle_route(scratch, load->commit->base->sharding, &edges->rows, FACET_SOURCE,
                          &routes));
        TRY(shuffle_add(load->by_source, edges->label, &edges->rows, routes));
    }
    shard->created_targets[1] = commit_next_place(load->commit, KIND_VERTEX, shard->number);
    arena_clear(scratch);
    progress_add(arena_context(scratch), 1);
    return !spill_is_due(load->spill) || load_spill_ids(shard);
}

/* Stores edges whose ends are both uuids. */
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

/* Turns the sources of a shard's edges into uuids and stores the edges, except those that must be
 * oriented first. */
static bool load_sources(Load *load, LoadShard *shard, Arena *scratch) {
    ShardRows records;
    TRY(load_restore_ids(shard, scratch) &&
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

static bool store_reoriented(Load *load) {
    return reorienting_share_filter(load->reorienting) &&
           load_run_in_rounds(load, send_stored_pairs) &&
           load_plan_lanes(load, load_estimate_orienting) &&
           load_run_in_rounds(load, orient_records) &&
           load_plan_lanes(load, load_estimate_sources) && load_run_in_rounds(load, load_oriented);
}

static bool find_shared_ids(Load *load) {
    return load_run_in_rounds(load, send_stored_ids) && load_run_shards(load, count_shared_ids) &&
           shared_ids_total(load->shared_ids, &load->report->shared_ids);
}

bool load_store_shards(Load *load) {
    bool guessed_wrong = load->has_direct_edges && (!load->dense_ids || load->reverses);
    TRY(!guessed_wrong || (load_plan_lanes(load, load_estimate_sources) &&
                           load_run_in_rounds(load, send_to_targets)));

    TRY(load_plan_lanes(load, load_estimate_targets));
    TRY(!load->reverses ||
        (load_run_shards(load, sum_reverses) && reverses_settle(load->reverses)));
    TRY(load_run_in_rounds(load, load_targets) && load_plan_lanes(load, load_estimate_sources));
    TRY(!load->dense_ids || dense_ids_settle(load->dense_ids));
    TRY(!load->reorienting || reorienting_size_filter(load->reorienting, load->by_source));
    TRY(load->reorienting || load->shared_ids ? load_run_in_rounds(load, load_sources)
                                              : load_run_shards(load, load_sources));
    return (!load->reorienting || store_reoriented(load)) &&
           (!load->shared_ids || find_shared_ids(load));
}
