/* The walks of node2vec (Grover and Leskovec, 2016). Having come from t to v, a walk goes on to x
 * in proportion to weight(v, x) × a, where a is 1/p if x is t, 1 if x is a neighbour of t, and
 * otherwise 1/q.
 *
 * A step is drawn by rejection, as in KnightKing (Yang et al., 2019): v's owner proposes x by its
 * weight, and only if a draw falls between 1 and 1/q is t's owner asked whether it has x. Where 1/p
 * exceeds both, the excess is drawn separately. After many rejections all of v's neighbours go to
 * t's owner, which bounds the cost of an extreme p or q. */
#include "compute/neighbour_sampler.h"
#include "compute/walkers.h"
#include "programs/algorithm.h"

#include <math.h>

enum {
    FEWEST_TRIALS = 8, /* A step gets so many trials, and one more for each neighbour. */
    MOST_TRIALS = 64,
};

/* A stage ends where the next would wait for memory, so that other walkers move meanwhile. */
typedef enum Stage {
    STAGE_DRAW,    /* At v's owner: picks a slot of the alias table. */
    STAGE_PROPOSE, /* At v's owner: reads x from that slot. */
    STAGE_LOCATE,  /* At t's owner: prefetches the Bloom filter's word for x. */
    /* At t's owner: accepts or rejects x. */
    STAGE_TEST,
    STAGE_CHOOSE, /* At t's owner: draws among all of v's neighbours. */
} Stage;

typedef struct Node2vec {
    NeighbourSampler sampler;
    double back;    /* 1/p */
    double outward; /* 1/q */
} Node2vec;

typedef struct Option {
    VertexHandle vertex;
    double weight;
} Option;

/* One of a trial's four random words. */
static uint64_t draw(const Walker *walker, uint64_t which) {
    return hash_combine(walker->hash, (uint64_t)walker->step << 32 | walker->trial << 2 | which);
}

static double draw_below(const Walker *walker, uint64_t which, double bound) {
    return (double)(draw(walker, which) >> 11) * 0x1p-53 * bound;
}

static EdgeRange row_of(const Node2vec *program, VertexHandle vertex) {
    return neighbour_sampler_row(&program->sampler, handle_index(vertex));
}

static void pass_to(WalkerMove *move, Stage stage) {
    Walker *walker = move->walker;
    walker->stage = stage;
    move->rank = handle_rank(stage >= STAGE_LOCATE ? walker->previous : walker->vertex);
}

static void take_step(const Node2vec *program, WalkerMove *move, VertexHandle next) {
    Walker *walker = move->walker;
    *walker = (Walker){walker->hash, walker->slot, walker->step + 1, next, walker->vertex};
    pass_to(move, STAGE_DRAW);
    if (move->rank == program->sampler.mirrors->rank) {
        __builtin_prefetch(&program->sampler.starts[handle_index(next)]);
    }
}

static void accept_or_retry(const Node2vec *program, WalkerMove *move, VertexHandle next,
                            bool accepted) {
    if (accepted) {
        take_step(program, move, next);
    } else {
        move->walker->trial++;
        pass_to(move, STAGE_DRAW);
    }
}

static bool attach_options(const NeighbourSampler *sampler, WalkerMove *move, EdgeRange row) {
    for (EdgeIndex edge = row.begin; move->may_attach && edge < row.end; edge++) {
        Option option = {mirrors_handle(sampler->mirrors, sampler->slots[edge].neighbour),
                         sampler->weights[edge]};
        TRY(buffer_append(move->attachment, &option, sizeof option));
    }
    pass_to(move, move->may_attach ? STAGE_CHOOSE : STAGE_DRAW);
    return true;
}

static bool draw_slot(const Node2vec *program, WalkerMove *move) {
    const NeighbourSampler *sampler = &program->sampler;
    Walker *walker = move->walker;
    EdgeRange row = row_of(program, walker->vertex);
    if (row.begin == row.end) {
        move->rank = -1;
        return true;
    }
    if (walker->trial >= SMALLER(FEWEST_TRIALS + row.end - row.begin, MOST_TRIALS)) {
        return attach_options(sampler, move, row);
    }

    /* The step back to t is drawn as if its edge had the largest weight, 1. Its true weight is
     * looked up only when a draw falls there. */
    double ceiling = LARGER(program->outward, 1);
    double excess = program->back - ceiling;
    if (excess > 0 && walker->step) {
        double total = sampler->totals[handle_index(walker->vertex)];
        double point = draw_below(walker, 0, excess + total * ceiling);
        if (point < excess) {
            EdgeIndex back = neighbour_sampler_find(sampler, row, walker->previous);
            accept_or_retry(program, move, walker->previous,
                            back != NO_NEIGHBOUR && point < excess * sampler->weights[back]);
            return true;
        }
    }
    walker->proposal = neighbour_sampler_slot(row, draw(walker, 1));
    __builtin_prefetch(&sampler->slots[walker->proposal]);
    walker->stage = STAGE_PROPOSE;
    move->rank = sampler->mirrors->rank;
    return true;
}

static void propose(const Node2vec *program, WalkerMove *move) {
    const NeighbourSampler *sampler = &program->sampler;
    Walker *walker = move->walker;
    VertexHandle next =
        mirrors_handle(sampler->mirrors, neighbour_sampler_toss(&sampler->slots[walker->proposal],
                                                                (uint32_t)draw(walker, 2)));
    double height = draw_below(walker, 3, LARGER(program->outward, 1));
    if (walker->step && next == walker->previous) {
        accept_or_retry(program, move, next, height < program->back);
    } else if (walker->step == 0 || height < SMALLER(program->outward, 1)) {
        take_step(program, move, next);
    } else {
        walker->proposal = next;
        pass_to(move, STAGE_LOCATE);
    }
}

static bool is_near(const Node2vec *program, const Walker *walker, VertexHandle vertex) {
    return neighbour_sampler_find(&program->sampler, row_of(program, walker->previous), vertex) !=
           NO_NEIGHBOUR;
}

static double biased_weight(const Node2vec *program, const Walker *walker, Option option) {
    return option.weight * (option.vertex == walker->previous         ? program->back
                            : is_near(program, walker, option.vertex) ? 1
                                                                      : program->outward);
}

static VertexHandle choose(const Node2vec *program, const Walker *walker, const Option *options) {
    const Option *last = options + walker->attached / sizeof *options - 1;
    double total = 0;
    for (const Option *option = options; option <= last; option++) {
        total += biased_weight(program, walker, *option);
    }
    double point = draw_below(walker, 0, total);
    for (double passed = 0; options < last; options++) {
        passed += biased_weight(program, walker, *options);
        if (point < passed) {
            break;
        }
    }
    return options->vertex;
}

static bool move_walker(const void *untyped, WalkerMove *move) {
    const Node2vec *program = untyped;
    Walker *walker = move->walker;
    switch ((Stage)walker->stage) {
    case STAGE_DRAW:
        return draw_slot(program, move);
    case STAGE_PROPOSE:
        propose(program, move);
        break;
    case STAGE_LOCATE:
        __builtin_prefetch(&program->sampler.slots[neighbour_sampler_filter_slot(
            row_of(program, walker->previous), walker->proposal)]);
        pass_to(move, STAGE_TEST);
        break;
    case STAGE_TEST:
        accept_or_retry(program, move, walker->proposal,
                        is_near(program, walker, walker->proposal) == (program->outward < 1));
        break;
    case STAGE_CHOOSE:
        take_step(program, move, choose(program, walker, move->attached));
        break;
    }
    return true;
}

static bool run_random_walk(Engine *engine, const Settings *settings, Answer *answer) {
    bool from_all = !settings_given(settings, "ids");
    Indexes starts;
    EdgeSelection selection = {settings_direction(settings)};
    Weighting weighting = {0};
    TRY(from_all || settings_vertices(settings, "ids", engine->projection, &starts));
    TRY(settings_weighting(settings, "edge_property", &weighting) &&
        weights_of_edges(engine, &weighting, &selection));

    const int64_t *keys;
    Node2vec *program;
    TRY((keys = id_order_keys(engine)) && ALLOCATE(engine->arena, program, 1));
    *program = (Node2vec){.back = 1 / settings_real(settings, "p"),
                          .outward = 1 / settings_real(settings, "q")};
    WalkPlan plan = {move_walker, program, (uint64_t)settings_integer(settings, "seed"),
                     (uint64_t)settings_integer(settings, "walk_length"),
                     (uint64_t)settings_integer(settings, "walk_num")};
    return neighbour_sampler_open(engine, &selection, keys, &program->sampler) &&
           VECTOR_PUSH(engine->arena, &answer->names, "walk") &&
           walkers_open(engine, plan, from_all ? NULL : &starts, &answer->stream);
}

static bool estimate_random_walk(MemoryEstimate *estimate, const Settings *settings) {
    PropertyNames names;
    TRY(settings_properties(settings, "edge_property", &names) &&
        estimate_weights(estimate, &names, settings_direction(settings)));
    estimate_keys(estimate);
    estimate_array(estimate, estimate->locals, sizeof(int64_t));
    estimate_neighbour_sampler(estimate, settings_direction(settings));
    estimate_walkers(estimate, (uint64_t)settings_integer(settings, "walk_length"),
                     (uint64_t)settings_integer(settings, "walk_num"));
    return true;
}

const Algorithm RANDOM_WALK = {
    "random_walk",
    "The biased random walks of node2vec, in a row each. A walk begins with its start, and ends "
    "early at a vertex that has no edge to follow.",
    "walk",
    (const Parameter[]){
        {"walk_length", PARAMETER_INTEGER, "80", "the most vertices in a walk", 1, 1e6},
        {"walk_num", PARAMETER_INTEGER, "10", "the walks from each start", 1, 1e6},
        {"p", PARAMETER_REAL, "1", "divides the weight of the step back to the previous vertex",
         1e-9, 1e9},
        {"q", PARAMETER_REAL, "1",
         "divides the weight of a step to a vertex that is no neighbour of the previous one", 1e-9,
         1e9},
        DIRECTION_PARAMETER("both", "the way that edges are followed"),
        EDGE_PROPERTY_PARAMETER("weights, in proportion to which edges are taken"),
        DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"),
        {"ids", PARAMETER_IDS, NULL, "the starts, in place of all vertices"},
        {"seed", PARAMETER_INTEGER, "0", "decides, with the ids, which steps are taken"},
        {NULL},
    },
    VALUE_ABSENT,
    run_random_walk,
    estimate_random_walk,
    .tabular = true,
};
