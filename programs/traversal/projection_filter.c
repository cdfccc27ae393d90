#include "programs/traversal/projection_filter.h"

#include "base/sort.h"
#include "base/threads.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/traversal.h"

enum {
    PLACE_BITS = 48
};

/* An element's address in the store: a word that sorts by shard, and then by place. */
static uint64_t address_of(uint32_t shard, uint64_t place) {
    return (uint64_t)shard << PLACE_BITS | place;
}

typedef struct ProjectionFilter {
    Commit *commit;
    ElementKind kind;
    const Graph *graph;
    const uint64_t *places; /* The place of each edge in its shard, by row. */
    uint64_t *rejected;     /* A bit for each row. */
    Words *addresses;       /* The addresses of the rejected elements, by label. */
} ProjectionFilter;

static bool open_filter(OperatorState *run) {
    ProjectionFilter *filter;
    TRY(run->state = ALLOCATE(run->arena, filter, 1));
    *filter = *(const ProjectionFilter *)run->settings;
    filter->graph = run->graph;
    const Projection *projection = run->graph->projection;
    size_t rows =
        filter->kind == KIND_VERTEX ? projection->owned : projection_edges(projection, SIDE_OUT);
    return ALLOCATE_ZEROED(run->arena, filter->rejected, bitmap_words(rows)) &&
           ALLOCATE_ZEROED(run->arena, filter->addresses,
                           run->graph->manifest->elements[filter->kind]->n_labels);
}

static bool reject_batch(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const ProjectionFilter *filter = run->state;
    for (size_t row = 0; row < batch->count; row++) {
        bitmap_claim(filter->rejected, graph_row(run->graph, batch_get(batch, LANE_OBJECT, row)));
    }
    return true;
}

/* Lists the address of a rejected vertex, or those of its rejected out-edges. An edge lies in the
 * shard of its source. */
static bool list_rejected(const OperatorState *run, VertexIndex vertex) {
    const ProjectionFilter *filter = run->state;
    const Projection *projection = run->graph->projection;
    const Adjacency *out = &projection->sides[SIDE_OUT];
    Sharding sharding = projection->ownership.sharding;
    Uuid uuid = projection->uuids[vertex];
    uint32_t shard = uuid_shard(sharding, uuid);
    if (filter->kind == KIND_VERTEX) {
        Words *list = &filter->addresses[labelling_get(&projection->vertex_labels, vertex)];
        return !bitmap_has(filter->rejected, vertex) ||
               VECTOR_PUSH(run->arena, list, address_of(shard, uuid_place(sharding, uuid)));
    }
    EdgeRange row = adjacency_row(out, vertex);
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        ASSUME(filter->places);
        Words *list = &filter->addresses[labelling_get(&out->labels, edge)];
        TRY(!bitmap_has(filter->rejected, edge) ||
            VECTOR_PUSH(run->arena, list, address_of(shard, filter->places[edge])));
    }
    return true;
}

static bool delete_label(void *job, size_t label, int thread) {
    (void)thread;
    const ProjectionFilter *filter = job;
    const Words *list = &filter->addresses[label];
    const char *name = projection_label(filter->graph->projection, filter->kind, (uint32_t)label);
    Arena *scratch;
    TRY((scratch = arena_child(filter->commit->arena)) &&
        sort_keys(scratch, list->items, NULL, list->count));
    for (size_t next = 0; next < list->count; arena_clear(scratch)) {
        uint32_t shard = (uint32_t)(list->items[next] >> PLACE_BITS);
        Rows rows = rows_empty(scratch);
        Column *places;
        TRY(places = rows_column(&rows, FACET_PLACE, ""));
        for (; next < list->count && list->items[next] >> PLACE_BITS == shard; next++) {
            uint64_t place = list->items[next] - address_of(shard, 0);
            TRY(column_put(places, rows.count++, value_of_long((int64_t)place)));
        }
        TRY(commit_delete(filter->commit, filter->kind, shard, name, &rows));
    }
    arena_close(scratch);
    return true;
}

static bool delete_rejected(OperatorState *run) {
    ProjectionFilter *filter = run->state;
    Projection *projection = run->graph->projection;
    TRY(filter->kind == KIND_VERTEX ||
        projection_load(projection, KIND_EDGE, &(Wanted){.places = true}));
    const Column *places = projection_column(projection, KIND_EDGE, FACET_PLACE, "");
    filter->places = places ? column_words(places, projection_edges(projection, SIDE_OUT)) : NULL;
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        TRY(list_rejected(run, vertex));
    }
    return threads_run(run->context, run->graph->manifest->elements[filter->kind]->n_labels,
                       delete_label, filter);
}

static bool lower_reject(Lowering *lowering, void *filter) {
    static const OperatorKind REJECT = {"reject", .absorb = reject_batch, .finish = delete_rejected,
                                        .open = open_filter};
    return lower_to_owner(lowering, LANE_OBJECT) &&
           lowering_add(lowering, (Operator){&REJECT, .reads = LANE(LANE_OBJECT), .effects = true},
                        filter, sizeof(ProjectionFilter));
}

bool projection_filter_apply(Commit *commit, ProjectionCache *projections, ElementKind kind,
                             const Syntax *filter) {
    Arena *arena = commit->arena;
    Operand test;
    TRY(operand_parse(arena, filter, &test));
    if (!test.traversal || traversal_has(test.traversal, STEP_WRITES)) {
        return syntax_fail(arena_context(arena), filter, ERROR_INVALID,
                           "expected a traversal that only reads, such as __.has(\"age\", gt(30))");
    }
    const Elements *selected = commit->next->elements[kind];
    Operands labels = {0};
    for (size_t i = 0; i < selected->n_labels; i++) {
        TRY(VECTOR_PUSH(arena, &labels, (Operand){value_of_string(selected->labels[i]->name)}));
    }
    if (labels.count == 0) {
        return true;
    }
    Traversal rejected = {0};
    const char *scan = kind == KIND_VERTEX ? "V" : "E";
    TRY(traversal_add_new(arena, &rejected, filter, scan, NULL, 0) &&
        traversal_add_new(arena, &rejected, filter, "hasLabel", labels.items, labels.count) &&
        traversal_add_new(arena, &rejected, filter, "not", &test, 1));
    return query_drain(arena, &(Query){.traversal = &rejected}, projections, lower_reject,
                       &(ProjectionFilter){commit, kind});
}
