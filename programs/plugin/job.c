/* The supersteps of a user's program, and the functions of shoal/program.h that take a job. */
#include "programs/plugin/job.h"

#include "compute/distances.h"
#include "compute/undirected.h"
#include "programs/plugin/plugin.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static bool find_number(const shoal_job *job, const Settings *settings, const char *name,
                        shoal_value *vertex) {
    Indexes owned;
    TRY(settings_value(settings, name).length <= 1 || job_fail(job, "`%s` must be one id", name));
    TRY(settings_vertices(settings, name, job->engine->projection, &owned));
    Reducer found[] = {{REDUCE_OR, .word = owned.count ? (uint64_t)job->keys->of[*owned.items] : 0},
                       {REDUCE_SUM, .word = owned.count}};
    TRY(engine_reduce(job->engine, found, LENGTH(found)));
    TRY(found[1].word == 1 ||
        job_fail(job, "`%s` must be one vertex, not %lu", name, found[1].word));
    *vertex = (shoal_value){SHOAL_VERTEX, (int64_t)found[0].word};
    return true;
}

static bool read_arguments(shoal_job *job, const Settings *settings) {
    Arena *arena = job->engine->arena;
    TRY(ALLOCATE(arena, job->arguments, job->argument_count));
    for (size_t i = 0; i < job->argument_count; i++) {
        const shoal_parameter *parameter = &job->program->parameters[i];
        TRY(parameter->type == SHOAL_VERTEX
                ? find_number(job, settings, parameter->name, &job->arguments[i])
                : value_export(arena, settings_value(settings, parameter->name),
                               &job->arguments[i]));
    }
    return true;
}

static bool open_router(shoal_job *job, const Settings *settings) {
    const shoal_program *program = job->program;
    MessageRouter *router = &job->router;
    Weighting weighting = {.skipped_weight =
                               program->combiner.operation == SHOAL_REAL_MIN ? INFINITY : 0};
    *router =
        (MessageRouter){job->engine, program, job->subject, job->keys, {plugin_direction(program)}};
    TRY(!program->weighted || settings_weighting(settings, "edge_property", &weighting));
    TRY(undirected_select(job->engine, &weighting, &router->selection) && router_open(router));
    job->arrays[ARRAY_INBOX] = router->flow ? router->flow->inbox : NULL;
    job->arrays[ARRAY_OUTBOX] = router->flow ? router->flow->outbox : NULL;
    return true;
}

/* A skipped edge has an infinite length, which is no part of a degree. */
static double degree_of(const shoal_job *job, VertexIndex vertex) {
    const EdgeSelection *selection = &job->router.selection;
    double degree = edge_selection_degree(selection, job->engine->projection, vertex);
    if (isfinite(degree)) {
        return degree;
    }
    degree = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        EdgeRange row = edge_selection_row(selection, job->engine->projection, vertex, side);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            degree += isinf(selection->weights[side][edge]) ? 0 : selection->weights[side][edge];
        }
    }
    return degree;
}

static bool list_heavy_senders(shoal_job *job) {
    bool adds = job->router.selection.weights[SIDE_OUT] &&
                job->program->combiner.operation == SHOAL_REAL_MIN;
    for (VertexIndex vertex = 0; adds && vertex < job->engine->projection->owned; vertex++) {
        TRY(!distance_can_overflow(fmin(job->arrays[ARRAY_DEGREES][vertex].real, DBL_MAX)) ||
            VECTOR_PUSH(job->engine->arena, &job->heavy_senders, vertex));
    }
    return true;
}

/* A message that overflowed would equal the identity of a minimum, and so be lost. */
static bool check_overflows(const shoal_job *job) {
    Words ends = {0};
    VECTOR_EACH(vertex, &job->heavy_senders) {
        TRY(distance_list_overflows(job->engine, &job->router.selection, *vertex,
                                    job->arrays[ARRAY_OUTBOX][*vertex].real, &ends));
    }
    return ends.count == 0 ||
           fail(job->engine->context, ERROR_LIMIT,
                "%s: a message overflows: with its edge's weight it is too large for a double; "
                "scale the weights down",
                job->subject);
}

static bool fill_arrays(void *state, Visit visit) {
    const shoal_job *job = state;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        job->arrays[ARRAY_DEGREES][vertex].real = degree_of(job, (VertexIndex)vertex);
    }
    for (size_t i = 0; i < job->property_count; i++) {
        Message initial = message_of(job->program->properties[i].initial);
        for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
            job->arrays[FIRST_PROPERTY_ARRAY + i][vertex] = initial;
        }
    }
    return true;
}

static void empty_globals(const shoal_job *job, Message *globals) {
    for (size_t i = 0; i < job->global_count; i++) {
        globals[i] = combiner_import(&job->program->globals[i].combiner).identity;
    }
}

static bool open_job(shoal_job *job, const Settings *settings) {
    Engine *engine = job->engine;
    size_t owned = engine->projection->owned;
    job->argument_count = PLUGIN_COUNT(job->program->parameters);
    job->property_count = PLUGIN_COUNT(job->program->properties);
    job->global_count = PLUGIN_COUNT(job->program->globals);
    empty_globals(job, job->globals);
    TRY(projection_load(engine->projection, KIND_VERTEX, &(Wanted){.ids = true}) &&
        (job->keys = sorted_dictionary_of_ids(engine, KEYS_BY_ID)));
    TRY(read_arguments(job, settings) && open_router(job, settings) && blocks_open(job));

    size_t shares = LARGER(divide_up(owned, engine->context->chunk_sizes.batch_rows),
                           (size_t)engine->context->ranks);
    TRY(ALLOCATE(engine->arena, job->shares, shares * job->global_count));
    job->arrays[ARRAY_NUMBERS] = (Message *)job->keys->of;
    TRY(ALLOCATE(engine->arena, job->arrays[ARRAY_DEGREES], owned) &&
        ALLOCATE_ZEROED(engine->arena, job->state, job->program->state_size));
    for (size_t i = 0; i < job->property_count; i++) {
        TRY(ALLOCATE(engine->arena, job->arrays[FIRST_PROPERTY_ARRAY + i], owned));
    }
    return engine_visit(engine, owned, fill_arrays, job, NULL, 0) && list_heavy_senders(job);
}

static const Indexes *active_vertices(const shoal_job *job) {
    return job->program->sparse && job->superstep ? router_receivers(&job->router) : NULL;
}

static bool execute_block(void *state, Visit visit) {
    const shoal_job *job = state;
    shoal_block *block = &job->blocks[visit.thread];
    empty_globals(job, block->globals);
    TRY(block_run(block, active_vertices(job), visit, job->program->execute));
    size_t share = visit.begin / job->engine->context->chunk_sizes.batch_rows;
    memcpy(job->shares + share * job->global_count, block->globals,
           job->global_count * sizeof *block->globals);
    visit.reducers->word = block->sent;
    return true;
}

/* Combines the partial globals in a fixed order, so that reals round alike on all ranks and in
 * every run. */
static void fold_shares(shoal_job *job, size_t count) {
    empty_globals(job, job->globals);
    for (size_t i = 0; i < count * job->global_count; i++) {
        size_t global = i % job->global_count;
        job->globals[global] = combiner_apply(&job->program->globals[global].combiner,
                                              job->globals[global], job->shares[i]);
    }
}

static bool execute(shoal_job *job, uint64_t *sent) {
    Context *context = job->engine->context;
    const Indexes *active = active_vertices(job);
    size_t count = active ? active->count : job->engine->projection->owned;
    Reducer ways = {REDUCE_OR};
    TRY(engine_visit(job->engine, count, execute_block, job, &ways, 1));
    *sent = ways.word;
    if (job->global_count) {
        fold_shares(job, divide_up(count, context->chunk_sizes.batch_rows));
        TRY(cluster_gather_fixed(context, job->globals, job->global_count * sizeof *job->globals,
                                 job->shares));
        fold_shares(job, (size_t)context->ranks);
    }
    return true;
}

/* The program ends if `terminate` says so on any rank, so that a plugin whose ranks disagree does
 * not hang. */
static bool has_ended(shoal_job *job, uint64_t sent, bool *ended) {
    const shoal_program *program = job->program;
    Reducer terminates = {REDUCE_OR, .word = program->terminate && program->terminate(job)};
    TRY(!program->terminate || engine_reduce(job->engine, &terminates, 1));
    *ended = terminates.word || (!sent && (program->sparse || !program->terminate));
    return true;
}

static bool run_supersteps(shoal_job *job, int64_t most) {
    Checkpoint checkpoint = {job->engine};
    TRY(router_keep(&job->router, &checkpoint) &&
        CHECKPOINT_KEEP(&checkpoint, &job->superstep, 1) &&
        CHECKPOINT_KEEP(&checkpoint, job->globals, MOST_GLOBALS) &&
        CHECKPOINT_KEEP(&checkpoint, job->state, job->program->state_size));
    for (size_t i = 0; i < job->property_count; i++) {
        TRY(CHECKPOINT_KEEP(&checkpoint, job->arrays[FIRST_PROPERTY_ARRAY + i],
                            job->engine->projection->owned));
    }
    for (;; job->superstep++) {
        uint64_t sent;
        bool ended;
        TRY(checkpoint_pass(&checkpoint) && execute(job, &sent) && has_ended(job, sent, &ended));
        if (ended || job->superstep + 1 >= most) {
            job->answer->unconverged |= !ended;
            return engine_end_superstep(job->engine, NULL, 0);
        }
        TRY((!(sent & SENT_ALONG_EDGES) || check_overflows(job)) &&
            router_deliver(&job->router, sent));
    }
}

/* Makes a column's value absent in each row whose bit in `present` is clear. */
static bool keep_present(Engine *engine, const uint64_t *present, Column *column) {
    Column whole = *column;
    *column = column_empty(engine->arena);
    for (uint64_t row = 0; row < whole.rows; row++) {
        Value value = ABSENT_VALUE;
        TRY(!bitmap_has(present, row) || column_get(&whole, row, engine->arena, &value));
        TRY(column_append(column, value));
    }
    return true;
}

static bool is_result(const shoal_property *property, shoal_word word) {
    return !(property->optional && word.integer == property->initial.integer) &&
           !(property->type == SHOAL_VERTEX && word.integer == NO_KEY);
}

static bool add_result(const shoal_job *job, size_t index, uint64_t *members) {
    Engine *engine = job->engine;
    const shoal_property *property = &job->program->properties[index];
    Message *words = job->arrays[FIRST_PROPERTY_ARRAY + index];
    size_t owned = engine->projection->owned;
    uint64_t *present;
    TRY(ALLOCATE_ZEROED(engine->arena, present, bitmap_words(owned)));
    bool is_whole = true;
    for (size_t vertex = 0; vertex < owned; vertex++) {
        if (is_result(property, word_of(words[vertex]))) {
            bitmap_set(present, vertex);
            bitmap_set(members, vertex);
        } else {
            is_whole = false;
        }
    }
    TRY(answer_adopt(engine, job->answer, property->name,
                     property->type == SHOAL_REAL ? VALUE_DOUBLE : VALUE_LONG, words));
    Column *column = job->answer->columns.items[job->answer->columns.count - 1];
    return (property->type != SHOAL_VERTEX ||
            sorted_dictionary_restore(engine, job->keys, column)) &&
           (is_whole || keep_present(engine, present, column));
}

/* A vertex is left out if all its results are optional, and it has none. */
static bool add_results(const shoal_job *job) {
    uint64_t *members;
    bool all = false;
    TRY(ALLOCATE_ZEROED(job->engine->arena, members, bitmap_words(job->engine->projection->owned)));
    for (size_t i = 0; i < job->property_count; i++) {
        const shoal_property *property = &job->program->properties[i];
        TRY(property->transient || add_result(job, i, members));
        all |= !property->transient && !property->optional;
    }
    job->answer->members = all || job->answer->columns.count == 0 ? NULL : members;
    return true;
}

bool plugin_run(Engine *engine, const shoal_program *program, const Settings *settings,
                Answer *answer) {
    shoal_job job = {engine, program, settings->subject, .answer = answer};
    TRY(open_job(&job, settings));
    if (program->setup) {
        program->setup(&job);
    }
    bool bounded = settings_given(settings, "max_supersteps");
    TRY(engine_reduce(engine, NULL, 0) &&
        run_supersteps(&job, bounded ? settings_integer(settings, "max_supersteps") : INT64_MAX));
    const shoal_map_reduce *stage = plugin_map_reduce(program, settings);
    return stage ? map_reduce_run(&job, stage) : add_results(&job);
}

int64_t shoal_superstep(const shoal_job *job) {
    return job->superstep;
}

int64_t shoal_vertex_count(const shoal_job *job) {
    return (int64_t)job->engine->projection->totals[KIND_VERTEX];
}

int64_t shoal_edge_count(const shoal_job *job) {
    return (int64_t)job->engine->projection->totals[KIND_EDGE];
}

shoal_value shoal_argument(const shoal_job *job, int index) {
    return (size_t)index < job->argument_count ||
                   job_fail(job, "it has no parameter at index %d", index)
               ? job->arguments[index]
               : (shoal_value){SHOAL_NONE};
}

shoal_word shoal_reduced(const shoal_job *job, int index) {
    return (size_t)index < job->global_count || job_fail(job, "it has no global at index %d", index)
               ? word_of(job->globals[index])
               : (shoal_word){0};
}

void *shoal_state(const shoal_job *job) {
    return job->state;
}

static bool load_key(shoal_job *job, const char *key) {
    Engine *engine = job->engine;
    Wanted wanted = {0};
    return (key = arena_copy(engine->arena, text_of(key))) &&
           projection_require_key(engine->projection, KIND_VERTEX, NULL, key) &&
           names_add(engine->arena, &job->loaded, key) &&
           wanted_add_key(engine->arena, &wanted, key) &&
           projection_load(engine->projection, KIND_VERTEX, &wanted);
}

void shoal_load(shoal_job *job, const char *key) {
    load_key(job, key);
}

void shoal_report(shoal_job *job, double residual, bool converged) {
    job->answer->has_residual = true;
    job->answer->residual = residual;
    job->answer->unconverged = !converged;
}

void shoal_fail(const shoal_job *job, const char *format, ...) {
    char message[sizeof job->engine->context->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    job_fail(job, "%s", message);
}
