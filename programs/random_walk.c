/* The walks of node2vec (Grover and Leskovec, 2016). Having come from t to v, a walk goes on to x
 * in proportion to weight(v, x) × a, where a is 1/p if x is t, 1 if x is a neighbour of t, and
 * otherwise 1/q.
 *
 * A step is drawn by rejection, as in KnightKing (Yang et al., 2019): v's owner proposes x, and
 * only if the draw falls between 1 and 1/q is t's owner asked whether it has x. The way back has
 * its exact share, so p causes no rejections. After many, v's neighbours go to t's owner together,
 * which bounds the cost of an extreme q. */
#include "compute/neighbour_sampler.h"
#include "compute/walkers.h"
#include "programs/algorithm.h"

#include <math.h>

enum {
    MOST_TRIALS = 64
};

typedef enum Stage {
    STAGE_PROPOSE, /* At v. */
    STAGE_TEST,    /* At t, with a proposal. */
    STAGE_CHOOSE,  /* At t, with all of v's neighbours. */
    STAGE_ACCEPT,  /* At v, with the neighbour to take. */
} Stage;

typedef struct Node2vec {
    const Mirrors *mirrors;
    NeighbourSampler sampler;
    double back;    /* 1/p */
    double outward; /* 1/q */
} Node2vec;

typedef struct Option {
    int64_t key;
    double weight;
} Option;

/* One of a trial's three numbers, from 0 up to 1. */
static double draw(const Walker *walker, uint64_t which) {
    uint64_t number = (uint64_t)walker->step << 32 | (uint64_t)walker->trial << 2 | which;
    return (double)(hash_combine(walker->hash, number) >> 11) * 0x1p-53;
}

static EdgeRange row_of(const Node2vec *program, VertexHandle vertex) {
    return neighbour_sets_row(&program->sampler.sets, handle_index(vertex));
}

static void pass_to(Move *move, Stage stage) {
    Walker *walker = move->walker;
    bool at_previous = stage == STAGE_TEST || stage == STAGE_CHOOSE;
    walker->stage = (uint16_t)stage;
    move->rank = handle_rank(at_previous ? walker->previous : walker->vertex);
}

static void take_step(const Node2vec *program, Move *move, EdgeIndex edge) {
    Walker *walker = move->walker;
    VertexIndex next = program->sampler.sets.neighbours[edge];
    walker->previous = walker->vertex;
    walker->previous_key = program->sampler.keys[handle_index(walker->vertex)];
    walker->vertex = mirrors_handle(program->mirrors, next);
    walker->step++;
    walker->trial = 0;
    __builtin_prefetch(&program->sampler.sets.starts[SMALLER(next, program->mirrors->owned)]);
    pass_to(move, STAGE_PROPOSE);
}

static bool attach_options(const Node2vec *program, Move *move, EdgeRange row) {
    const NeighbourSampler *sampler = &program->sampler;
    for (EdgeIndex edge = row.begin; move->may_attach && edge < row.end; edge++) {
        Option option = {sampler->keys[sampler->sets.neighbours[edge]],
                         neighbour_sampler_weight(sampler, row, edge)};
        TRY(buffer_append(move->attachment, &option, sizeof option));
    }
    pass_to(move, move->may_attach ? STAGE_CHOOSE : STAGE_PROPOSE);
    return true;
}

static bool propose(const Node2vec *program, Move *move, EdgeRange row) {
    const NeighbourSampler *sampler = &program->sampler;
    Walker *walker = move->walker;
    EdgeIndex back = neighbour_sampler_find(sampler, row, walker->previous_key);
    double behind = back == NO_NEIGHBOUR ? 0 : neighbour_sampler_weight(sampler, row, back);
    double ahead = neighbour_sampler_before(sampler, row, row.end) - behind;
    double ceiling = LARGER(program->outward, 1);
    for (; walker->trial < SMALLER(row.end - row.begin + 2, MOST_TRIALS); walker->trial++) {
        double returning = behind * program->back;
        if (draw(walker, 0) * (returning + ahead * ceiling) < returning) {
            take_step(program, move, back);
            return true;
        }
        double point = draw(walker, 1) * ahead;
        point += behind > 0 && point >= neighbour_sampler_before(sampler, row, back) ? behind : 0;
        EdgeIndex edge = neighbour_sampler_pick(sampler, row, point);
        if (edge == back) {
            continue; /* By rounding. */
        }
        if (draw(walker, 2) * ceiling < SMALLER(program->outward, 1)) {
            take_step(program, move, edge);
        } else {
            walker->proposed = (uint32_t)(edge - row.begin);
            walker->proposed_key = sampler->keys[sampler->sets.neighbours[edge]];
            pass_to(move, STAGE_TEST);
        }
        return true;
    }
    return attach_options(program, move, row);
}

static bool is_near(const Node2vec *program, const Walker *walker, int64_t key) {
    EdgeRange row = row_of(program, walker->previous);
    return neighbour_sampler_find(&program->sampler, row, key) != NO_NEIGHBOUR;
}

static double biased_weight(const Node2vec *program, const Walker *walker, Option option) {
    return option.weight * (option.key == walker->previous_key     ? program->back
                            : is_near(program, walker, option.key) ? 1
                                                                   : program->outward);
}

static uint32_t choose(const Node2vec *program, const Walker *walker, const Option *options) {
    size_t count = walker->attached / sizeof *options;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += biased_weight(program, walker, options[i]);
    }
    double point = draw(walker, 0) * total;
    double passed = biased_weight(program, walker, options[0]);
    uint32_t chosen = 0;
    while (chosen + 1 < count && passed <= point) {
        passed += biased_weight(program, walker, options[++chosen]);
    }
    return chosen;
}

static bool move_walker(const void *untyped, Move *move) {
    const Node2vec *program = untyped;
    Walker *walker = move->walker;
    if (walker->stage == STAGE_TEST) {
        bool accepted = is_near(program, walker, walker->proposed_key) == (program->outward < 1);
        walker->trial++;
        pass_to(move, accepted ? STAGE_ACCEPT : STAGE_PROPOSE);
        return true;
    }
    if (walker->stage == STAGE_CHOOSE) {
        walker->proposed = choose(program, walker, move->attached);
        pass_to(move, STAGE_ACCEPT);
        return true;
    }

    EdgeRange row = row_of(program, walker->vertex);
    if (row.begin == row.end) {
        move->rank = -1;
    } else if (walker->stage == STAGE_ACCEPT) {
        take_step(program, move, row.begin + walker->proposed);
    } else if (walker->step == 0 || (program->back == 1 && program->outward == 1)) {
        double point = draw(walker, 1) * neighbour_sampler_before(&program->sampler, row, row.end);
        take_step(program, move, neighbour_sampler_pick(&program->sampler, row, point));
    } else {
        return propose(program, move, row);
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
    *program = (Node2vec){&engine->projection->mirrors, .back = 1 / settings_real(settings, "p"),
                          .outward = 1 / settings_real(settings, "q")};
    WalkPlan plan = {move_walker, program, (uint64_t)settings_integer(settings, "seed"),
                     (uint64_t)settings_integer(settings, "walk_length"),
                     (uint64_t)settings_integer(settings, "walk_num")};
    return neighbour_sampler_open(engine, &selection, keys, &program->sampler) &&
           VECTOR_PUSH(engine->arena, &answer->names, "walk") &&
           walkers_open(engine, plan, keys, from_all ? NULL : &starts, &answer->stream);
}

static bool estimate_random_walk(MemoryEstimate *estimate, const Settings *settings) {
    PropertyNames names;
    TRY(settings_properties(settings, "edge_property", &names) &&
        estimate_weights(estimate, &names, settings_direction(settings)));
    estimate_keys(estimate);
    estimate_array(estimate, estimate->locals, sizeof(int64_t));
    estimate_neighbour_sets(estimate, settings_direction(settings), true);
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
