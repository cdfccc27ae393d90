#include "compute/weights.h"

#include "base/number.h"
#include "base/threads.h"
#include "compute/weight_sums.h"
#include "projection/edge_scan.h"
#include "projection/forms.h"
#include "projection/transpose.h"

enum {
    WEIGHED_AT_ONCE = 1 << 11,
    WIDENED_AT_ONCE = 1 << 16,
};

bool property_of_vertex(const Projection *projection, PropertyName name, VertexIndex vertex,
                        Arena *arena, Value *value) {
    const Column *column = projection_column(projection, KIND_VERTEX, FACET_VALUES, name.key);
    uint32_t label = labelling_get(&projection->vertex_labels, vertex);
    *value = ABSENT_VALUE;
    if (column &&
        schema_selects(KIND_VERTEX, name.label, projection_label(projection, KIND_VERTEX, label))) {
        TRY(column_get(column, vertex, arena, value));
    }
    value->type = value->type == VALUE_MULTI ? VALUE_LIST : value->type;
    return true;
}

bool property_of_vertices(Engine *engine, const PropertyNames *names, Column *values) {
    Projection *projection = engine->projection;
    Wanted wanted = {0};
    VECTOR_EACH(name, names) {
        TRY(projection_require_key(projection, KIND_VERTEX, name->label, name->key) &&
            wanted_add_key(engine->arena, &wanted, name->key));
    }
    TRY(projection_load(projection, KIND_VERTEX, &wanted));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        Value value = ABSENT_VALUE;
        for (size_t i = 0; i < names->count && value.type == VALUE_ABSENT; i++) {
            TRY(property_of_vertex(projection, names->items[i], vertex, engine->arena, &value));
        }
        TRY(column_append(values, value));
    }
    return true;
}

typedef struct VertexWeighing {
    const Projection *projection;
    WeightSums sums;
    double *weights;
} VertexWeighing;

static bool weigh_vertices(void *program, Visit visit) {
    const VertexWeighing *job = program;
    WeighedRows rows = {&job->projection->columns[KIND_VERTEX], job->projection->vertex_labels,
                        visit.begin, visit.end};
    return weight_sums_add(&job->sums, rows, visit.thread, job->weights + visit.begin);
}

bool weights_of_vertices(Engine *engine, Weighting *weighting, const double **weights) {
    Projection *projection = engine->projection;
    VertexWeighing job = {projection};
    *weights = NULL;
    if (weighting->names.count == 0) {
        return true;
    }
    TRY(weight_sums_check_names(projection, KIND_VERTEX, &weighting->names));
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    TRY(weight_sums_open(engine->arena, projection, KIND_VERTEX, weighting, &job.sums) &&
        projection_load(projection, KIND_VERTEX, &job.sums.wanted));
    TRY(*weights =
            ALLOCATE_ZEROED(engine->arena, job.weights, mirrors_locals(&projection->mirrors)));
    TRY(engine_visit(engine, projection->owned, weigh_vertices, &job, NULL, 0) &&
        weight_sums_finish(&job.sums, &weighting->skipped));
    TRY(engine_update_mirrors(engine, job.weights, sizeof *job.weights));
    meter_enter(engine->context, phase);
    return true;
}

typedef struct EdgeWeighing {
    Engine *engine;
    const Weighting *weighting;
    WeightSums sums;
    SideWeights *out;
    EdgeItems transposed;
    atomic_bool is_too_narrow; /* Some weight needs more bytes than the out side's width. */
    atomic_uint needed_widths; /* The widths that such weights need, ORed together. */
} EdgeWeighing;

/* Stores doubles in `width` bytes each, which must hold them exactly. */
ALWAYS_INLINE void narrow_as(const double *weights, size_t count, void *items, size_t width) {
    for (size_t i = 0; i < count; i++) {
        if (width == 1) {
            ((uint8_t *)items)[i] = (uint8_t)(int32_t)weights[i];
        } else if (width == 2) {
            ((uint16_t *)items)[i] = (uint16_t)(int32_t)weights[i];
        } else if (width == 4) {
            ((float *)items)[i] = (float)weights[i];
        } else {
            ((double *)items)[i] = weights[i];
        }
    }
}

/* Sets the weights of the rows from `items` on, in the width of the out side's. */
VECTORISED static bool weigh_rows(EdgeWeighing *job, WeighedRows rows, int thread, char *items) {
    size_t width = job->out->width;
    for (size_t end = rows.end; rows.begin < end && !job->is_too_narrow; rows.begin = rows.end) {
        double weights[WEIGHED_AT_ONCE];
        size_t count = SMALLER(end - rows.begin, WEIGHED_AT_ONCE);
        rows.end = rows.begin + count;
        TRY(weight_sums_add(&job->sums, rows, thread, weights));

        size_t needed = width < sizeof(double) ? reals_exact_width(weights, count) : width;
        if (needed > width) {
            job->needed_widths |= (unsigned)needed;
            job->is_too_narrow = true;
        } else {
            FOR_WIDTH(width, narrow_as, weights, count, items);
        }
        items += count * width;
    }
    return true;
}

static bool weigh_loaded(void *program, Visit visit) {
    EdgeWeighing *job = program;
    const Projection *projection = job->engine->projection;
    WeighedRows rows = {&projection->columns[KIND_EDGE], projection->sides[SIDE_OUT].labels,
                        visit.begin, visit.end};
    return weigh_rows(job, rows, visit.thread,
                      (char *)job->out->items + visit.begin * job->out->width);
}

/* The rows between runs are not this rank's, and must not be weighed. */
static bool weigh_portion(void *untyped, const Portion *portion, const EdgeIndex *firsts,
                          int thread) {
    EdgeWeighing *job = untyped;
    const EdgeRun *runs = portion->runs.items;
    size_t width = job->out->width;
    char *items;
    TRY(items = arena_allocate(portion->rows.arena, portion->rows.count, width));
    for (size_t next = 0; next < portion->runs.count;) {
        EdgeRange range = portion_take_adjacent(portion, &next);
        WeighedRows rows = {&portion->rows, portion_labelling(portion), range.begin, range.end};
        TRY(weigh_rows(job, rows, thread, items + rows.begin * width));
    }
    for (size_t i = 0; i < portion->runs.count; i++) {
        memcpy((char *)job->out->items + firsts[i] * width, items + runs[i].row * width,
               runs[i].count * width);
    }
    arena_release(items);
    return true;
}

static bool weigh_edges(EdgeWeighing *job, Arena *arena, uint32_t width) {
    Engine *engine = job->engine;
    const Projection *projection = engine->projection;
    EdgeIndex edges = projection_edges(projection, SIDE_OUT);
    bool are_loaded = true;
    VECTOR_EACH(name, &job->weighting->names) {
        are_loaded &= dictionary_find(&projection->loaded[KIND_EDGE][FACET_VALUES],
                                      text_of(name->key)) != NOT_FOUND;
    }
    job->is_too_narrow = false;
    job->out->width = width;
    TRY(weight_sums_open(engine->arena, projection, KIND_EDGE, job->weighting, &job->sums) &&
        (job->out->items = arena_allocate(arena, edges, width)));
    return are_loaded
               ? engine_visit(engine, edges, weigh_loaded, job, NULL, 0)
               : edge_scan(projection, &job->sums.wanted, weigh_portion, job, &job->is_too_narrow);
}

/* Begins with one byte a weight, and starts again on all ranks with a greater width if any weight
 * needs that. One of the first weights mostly does, so a failed try costs little. */
static bool build_out_weights(void *closure, Arena *arena, void *form) {
    EdgeWeighing *job = closure;
    job->out = form;
    for (uint32_t width = 1; width > job->out->width;) {
        arena_release(job->out->items);
        TRY(weigh_edges(job, arena, width));
        Reducer needed = {REDUCE_OR, .word = job->needed_widths | width};
        TRY(engine_reduce(job->engine, &needed, 1));
        width = 1U << bit_width(needed.word / 2);
    }

    job->out->count = projection_edges(job->engine->projection, SIDE_OUT);
    return weight_sums_finish(&job->sums, &job->out->skipped);
}

static bool build_in_weights(void *closure, Arena *arena, void *form) {
    (void)arena; /* It is that of `transposed`. */
    EdgeWeighing *job = closure;
    const Projection *projection = job->engine->projection;
    TRY(job->transposed.in || transpose_items(projection, &job->transposed));
    *(SideWeights *)form =
        (SideWeights){job->transposed.in, job->out->width, projection_edges(projection, SIDE_IN)};
    return true;
}

static bool walk_weights(Walk *walk, Projection *projection, void *form) {
    (void)projection;
    SideWeights *weights = form;
    return WALK_NUMBER(walk, weights->width) && WALK_NUMBER(walk, weights->count) &&
           WALK_NUMBER(walk, weights->skipped) &&
           walk_array(walk, &weights->items, weights->count * weights->width);
}

/* The form's name, which differs for any two weightings. */
static const char *name_form(Arena *arena, const Weighting *weighting, Side side) {
    Buffer name = {arena};
    bool named = buffer_format(&name, "weights %d %d %a %a %d %d", side, weighting->missing,
                               weighting->default_weight, weighting->skipped_weight,
                               weighting->any_number, weighting->labels != NULL);
    for (size_t i = 0; weighting->labels && i < weighting->labels->count; i++) {
        named = named && buffer_format(&name, " %u", weighting->labels->items[i]);
    }
    VECTOR_EACH(each, &weighting->names) {
        const char *label = each->label ? each->label : "";
        named = named && buffer_format(&name, " %c%zu:%s %zu:%s", each->label ? '@' : '*',
                                       strlen(label), label, strlen(each->key), each->key);
    }
    return named && buffer_add_byte(&name, 0) ? name.items : NULL;
}

/* Each side's weights lie in its arena. */
static bool find_weights(Engine *engine, Weighting *weighting, Direction direction,
                         Arena *const arenas[SIDES], SideWeights weights[SIDES]) {
    Projection *projection = engine->projection;
    EdgeWeighing job = {engine, weighting, .out = &weights[SIDE_OUT]};
    TRY(weight_sums_check_names(projection, KIND_EDGE, &weighting->names));
    TRY(projection_require(projection, direction & ~projection->direction) &&
        projection_require_edges(projection, DIRECTION_NONE));

    Form form = {name_form(engine->arena, weighting, SIDE_OUT), sizeof *weights, build_out_weights,
                 walk_weights, .reads_properties = true};
    TRY(form.name && form_make(projection, form, &job, arenas[SIDE_OUT], &weights[SIDE_OUT]));
    weighting->skipped = weights[SIDE_OUT].skipped;
    if (!direction_has(direction, SIDE_IN)) {
        return true;
    }

    job.transposed = (EdgeItems){weights[SIDE_OUT].items, weights[SIDE_OUT].width, arenas[SIDE_IN]};
    form.build = build_in_weights;
    return projection_require_with(projection, direction, &job.transposed) &&
           (form.name = name_form(engine->arena, weighting, SIDE_IN)) &&
           form_make(projection, form, &job, arenas[SIDE_IN], &weights[SIDE_IN]);
}

bool weights_of_sides(Engine *engine, Weighting *weighting, Direction direction,
                      SideWeights weights[SIDES]) {
    return find_weights(engine, weighting, direction, (Arena *[]){engine->arena, engine->arena},
                        weights);
}

typedef struct Widening {
    SideWeights from;
    double *to;
} Widening;

static bool widen(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Widening widening = *(const Widening *)job;
    for (size_t edge = begin; edge < end; edge++) {
        widening.to[edge] = weight_at(widening.from.items, widening.from.width, edge);
    }
    return true;
}

bool weights_of_edges(Engine *engine, Weighting *weighting, EdgeSelection *selection) {
    if (weighting->names.count == 0) {
        return weighting->defers_sides ||
               projection_require(engine->projection, selection->direction);
    }
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    Arena *arenas[] = {arena_child(engine->arena), arena_child(engine->arena)};
    SideWeights weights[SIDES] = {0};
    TRY(arenas[SIDE_OUT] && arenas[SIDE_IN] &&
        find_weights(engine, weighting, selection->direction, arenas, weights));
    for (Side side = SIDE_OUT; side < SIDES && weights[side].items; side++) {
        Widening widening = {weights[side]};
        TRY((selection->weights[side] =
                 ALLOCATE(engine->arena, widening.to, weights[side].count)) &&
            threads_run_ranges(engine->context, weights[side].count, WIDENED_AT_ONCE, widen,
                               &widening));
        arena_close(arenas[side]);
    }
    meter_enter(engine->context, phase);
    return true;
}
