/* Cores by peeling (Seidman, 1983), a level at a time as in PKC (Kabir and Madduri, 2017): vertices
 * with too few neighbours leave, and tell the rest, until none has too few. Only those that remain
 * are scanned between levels, which in all costs no more than the edges. */
#include "compute/flow.h"
#include "compute/view.h"
#include "programs/algorithm.h"

#include <math.h>

typedef struct Peeling {
    Flow *flow;
    int64_t level; /* Vertices with no more neighbours than this leave. */

    /* By owned vertex, how many of its neighbours remain. It stops at the level at which the vertex
     * leaves, which is its core number. */
    int64_t *degrees;
    Indexes remaining; /* The vertices that remained when the level began. */
    PaddedIndexes *kept;
    Checkpoint checkpoint;
} Peeling;

static bool peel_remaining(void *program, Visit visit) {
    const Peeling *peeling = program;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = peeling->remaining.items[i];
        TRY(peeling->degrees[vertex] > peeling->level ||
            flow_post(peeling->flow, visit.thread, vertex, (Message){1}));
    }
    return true;
}

static bool lose_neighbours(void *program, Visit visit) {
    const Peeling *peeling = program;
    Flow *flow = peeling->flow;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = flow->receivers.items[i];
        int64_t *degree = &peeling->degrees[vertex];
        if (*degree > peeling->level) {
            *degree = LARGER(*degree - (int64_t)flow->inbox[vertex].word, peeling->level);
            TRY(*degree > peeling->level || flow_post(flow, visit.thread, vertex, (Message){1}));
        }
    }
    return true;
}

/* Lists the vertices that remain after a level, and finds their least degree. */
static bool keep_remaining(void *program, Visit visit) {
    const Peeling *peeling = program;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = peeling->remaining.items[i];
        int64_t degree = peeling->degrees[vertex];
        if (degree > peeling->level) {
            TRY(VECTOR_PUSH(peeling->flow->engine->arena, &peeling->kept[visit.thread].list,
                            vertex));
            visit.reducers->word = SMALLER(visit.reducers->word, (uint64_t)degree);
        }
    }
    return true;
}

/* `*next` is the next level at which a vertex would leave, or -1 if none remains. */
static bool peel_level(Engine *engine, Peeling *peeling, int64_t *next) {
    Flow *flow = peeling->flow;
    TRY(engine_visit(engine, peeling->remaining.count, peel_remaining, peeling, NULL, 0));
    for (uint64_t senders = 1; senders;) {
        TRY(checkpoint_pass(&peeling->checkpoint) && flow_deliver(flow, &senders) &&
            engine_visit(engine, flow->receivers.count, lose_neighbours, peeling, NULL, 0));
    }
    Reducer least = reducer_empty(REDUCE_MIN);
    TRY(engine_visit(engine, peeling->remaining.count, keep_remaining, peeling, &least, 1));
    *next = (int64_t)least.word;
    peeling->remaining.count = 0;
    return engine_take_lists(engine, peeling->kept, &peeling->remaining);
}

static bool open_peeling(Engine *engine, Peeling *peeling) {
    VertexIndex owned = engine->projection->owned;
    EdgeSelection selection;
    TRY(view_simple(engine, &selection) &&
        (peeling->flow = flow_open(engine, &COMBINE_SUM, selection)));
    TRY(ALLOCATE(engine->arena, peeling->degrees, owned) &&
        VECTOR_RESERVE(engine->arena, &peeling->remaining, owned));
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        peeling->degrees[vertex] = (int64_t)adjacency_degree(&selection.view[SIDE_OUT], vertex);
        peeling->remaining.items[peeling->remaining.count++] = vertex;
    }
    Checkpoint *checkpoint = &peeling->checkpoint;
    return (peeling->kept = engine_open_lists(engine)) && flow_keep(peeling->flow, checkpoint) &&
           CHECKPOINT_KEEP(checkpoint, peeling->degrees, owned) &&
           CHECKPOINT_KEEP(checkpoint, &peeling->level, 1) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &peeling->remaining);
}

static bool run_k_core(Engine *engine, const Settings *settings, Answer *answer) {
    Peeling peeling = {.checkpoint = {engine}};
    int64_t next = 0;
    TRY(open_peeling(engine, &peeling));
    if (!settings_given(settings, "k")) {
        for (; next >= 0; peeling.level = next) {
            TRY(peel_level(engine, &peeling, &next));
        }
        return answer_adopt(engine, answer, "core", VALUE_LONG, peeling.degrees);
    }

    uint64_t *members;
    peeling.level = settings_integer(settings, "k") - 1;
    TRY(peel_level(engine, &peeling, &next));
    TRY(answer->members =
            ALLOCATE_ZEROED(engine->arena, members, bitmap_words(engine->projection->owned)));
    VECTOR_EACH(vertex, &peeling.remaining) {
        bitmap_set(members, *vertex);
    }
    return true;
}

static bool estimate_k_core(MemoryEstimate *estimate, const Settings *settings) {
    (void)settings;
    estimate_simple_view(estimate);
    estimate_flow(estimate, true);
    estimate_words(estimate);
    estimate_pieces(estimate, estimate->sizes.owned * 2 * sizeof(VertexIndex));
    return true;
}

const Algorithm K_CORE = {
    "k_core",
    "The k-core: the largest subgraph in which each vertex has k neighbours or more. Direction, "
    "self-loops and parallel edges are ignored.",
    "none; without k, core",
    (const Parameter[]){
        {"k", PARAMETER_INTEGER, NULL,
         "lists the members of this core; without it, each vertex gets the largest k of its cores",
         0, INFINITY},
        {NULL},
    },
    VALUE_ABSENT,
    run_k_core,
    estimate_k_core,
};
