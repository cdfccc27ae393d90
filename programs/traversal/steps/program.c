/* Steps that run a vertex program. */
#include "programs/traversal/operators/program.h"
#include "base/number.h"
#include "compute/undirected.h"
#include "programs/lpa.h"
#include "programs/page_rank.h"
#include "programs/plugin/plugin.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/signature.h"
#include "programs/traversal/steps/families.h"
#include "programs/wcc.h"

#include <math.h>

#define PROGRAM_NAMES "pageRank connectedComponent peerPressure program"

static const double DAMPING = 0.85;
static const double TOLERANCE = 1e-5;

enum {
    PAGE_RANK_UPDATES = 20,
    PEER_PRESSURE_ROUNDS = 30,
};

/* The key of a with() is "~tinkerpop.STEP.NAME". */
static const struct {
    const char *steps;
    const char *name;
    const char *signature;
} OPTIONS[] = {
    {"pageRank connectedComponent peerPressure shortestPath", "edges", "traversal/Direction"},
    {"pageRank connectedComponent peerPressure", "propertyName", "string"},
    {"pageRank peerPressure", "times", "integer"},
    {"shortestPath", "target", "traversal"},
    {"shortestPath", "distance", "traversal/string"},
    {"shortestPath", "maxDistance", "number"},
    {"shortestPath", "includeEdges", "bool?"},
};

static const char *option_key(Arena *arena, const Step *step, const char *name) {
    return arena_format(arena, "~tinkerpop.%s.%s", step->kind->name, name);
}

static bool check_option(Arena *arena, const Step *step, const Modulator *with) {
    Operands given = {with->operands.items + 1, with->operands.count - 1};
    Buffer known = {arena};
    for (size_t i = 0; i < LENGTH(OPTIONS); i++) {
        const char *key;
        if (step_among(step, OPTIONS[i].steps)) {
            TRY(key = option_key(arena, step, OPTIONS[i].name));
            if (text_is(value_text(with->operands.items[0].value), key)) {
                return signature_fits(OPTIONS[i].signature, &given) ||
                       signature_refuse(arena, with->syntax, OPTIONS[i].name, OPTIONS[i].signature);
            }
            TRY(buffer_format(&known, "%s\"%s\"", known.count ? ", " : "", key));
        }
    }
    return syntax_fail(arena_context(arena), with->syntax, ERROR_INVALID,
                       "%s() has no such option; it takes %.*s", step->kind->name, (int)known.count,
                       known.items);
}

/* The last operand of the last with() for an option, which is its key if it has no value; or
 * NULL. */
static Operand *find_option(const Step *step, const char *name) {
    Operand *found = NULL;
    VECTOR_EACH(with, &step->modulators) {
        Text key = value_text(with->operands.items[0].value);
        found = text_ends_with(key, text_of(name)) ? &with->operands.items[with->operands.count - 1]
                                                   : found;
    }
    return found;
}

static Value option_value(const Step *step, const char *name, Value fallback) {
    const Operand *option = find_option(step, name);
    return option ? option->value : fallback;
}

static Traversal *option_traversal(const Step *step, const char *name) {
    const Operand *option = find_option(step, name);
    return option ? option->traversal : NULL;
}

/* Turns an option that is a plain value into a child of one step, which strategies then see. */
static bool spell_out(Arena *arena, const Step *step, const char *name, const char *as) {
    Operand *option = find_option(step, name);
    if (option && !option->traversal) {
        TRY(option->traversal =
                traversal_of_step(arena, step_new(arena, step->syntax, as, option, 1)));
        option->value = ABSENT_VALUE;
    }
    return true;
}

static bool add_default_edges(Arena *arena, Step *step) {
    const char *direction =
        step_among(step, "pageRank peerPressure") ? "Direction.OUT" : "Direction.BOTH";
    const char *key;
    Operands operands = {0};
    TRY(key = option_key(arena, step, "edges"));
    Value values[] = {value_of_string(key), value_of_text(VALUE_TOKEN, text_of(direction))};
    for (size_t i = 0; i < LENGTH(values); i++) {
        TRY(VECTOR_PUSH(arena, &operands, (Operand){values[i], .syntax = step->syntax}));
    }
    return step_modulate(arena, step, step->syntax, "with", operands);
}

/* Whether only V() and other programs come before the step, so that it need not count traversers.
 * That is decided on the steps as written, and kept in the memo. */
static bool opens_traversal(const Traversal *traversal, const Step *step) {
    for (size_t i = 0; traversal->steps.items[i] != step; i++) {
        TRY(step_among(traversal->steps.items[i], i ? "as " PROGRAM_NAMES : "V"));
    }
    return true;
}

/* Before TinkerPop 3.5 the options were by(edges), by(propertyName) and times(n). */
static bool respell_as_option(Arena *arena, const Step *step, Modulator *modulator) {
    const Operand *given = modulator->operands.items;
    bool is_by = strcmp(modulator->name, "by") == 0;
    if (is_by && (modulator->operands.count != 1 ||
                  (!given->traversal && given->value.type != VALUE_STRING))) {
        return syntax_fail(arena_context(arena), modulator->syntax, ERROR_INVALID,
                           "by() gives %s() its edges, as in by(outE()), or the key of its result",
                           step->kind->name);
    }
    const char *key;
    Operands operands = {0};
    TRY((key = option_key(arena, step,
                          !is_by             ? "times"
                          : given->traversal ? "edges"
                                             : "propertyName")) &&
        VECTOR_PUSH(arena, &operands,
                    (Operand){value_of_string(key), .syntax = modulator->syntax}) &&
        VECTOR_PUSH(arena, &operands, *given));
    *modulator = (Modulator){"with", modulator->syntax, operands};
    return true;
}

static bool complete_program(Arena *arena, const Traversal *traversal, Step *step) {
    VECTOR_EACH(with, &step->modulators) {
        TRY(strcmp(with->name, "with") == 0 || respell_as_option(arena, step, with));
        TRY(check_option(arena, step, with));
    }
    step->memo =
        step != traversal->steps.items[0] && opens_traversal(traversal, step) ? step : NULL;
    return (find_option(step, "edges") || add_default_edges(arena, step)) &&
           spell_out(arena, step, "edges", "toE") && spell_out(arena, step, "distance", "values");
}

/* union(outE(), inE(the undirected labels)) */
static Step *step_of_mixed_edges(Arena *arena, const Syntax *syntax, const Elements *edges) {
    Operands labels = {0};
    for (size_t i = 0; i < edges->n_labels; i++) {
        Operand name = {value_of_string(edges->labels[i]->name), .syntax = syntax};
        if (edges->labels[i]->undirected && !VECTOR_PUSH(arena, &labels, name)) {
            return NULL;
        }
    }
    Operand sides[] = {
        {.traversal = traversal_of_step(arena, step_new(arena, syntax, "outE", NULL, 0)),
         .syntax = syntax},
        {.traversal =
             traversal_of_step(arena, step_new(arena, syntax, "inE", labels.items, labels.count)),
         .syntax = syntax}};
    return sides[0].traversal && sides[1].traversal ? step_new(arena, syntax, "union", sides, 2)
                                                    : NULL;
}

/* Unless `edges` was written, undirected edges lead both ways. Strategies may have put filters
 * after the step that add_default_edges made, and those stay. */
static bool follow_undirected(const Lowering *lowering, Operand *edges) {
    Arena *arena = lowering->arena;
    const Syntax *syntax = lowering->step->syntax;
    const Manifest *manifest = lowering->graph->manifest;
    if (edges->syntax != syntax || !step_among(lowering->step, "pageRank peerPressure") ||
        !schema_find_direction(manifest, true)) {
        return true;
    }
    const Traversal *one_way = edges->traversal;
    TRY(edges->traversal = traversal_of_step(
            arena, schema_find_direction(manifest, false)
                       ? step_of_mixed_edges(arena, syntax, manifest->elements[KIND_EDGE])
                       : step_new(arena, syntax, "bothE", NULL, 0)));
    for (size_t i = 1; i < one_way->steps.count; i++) {
        TRY(traversal_add(arena, edges->traversal, one_way->steps.items[i]));
    }
    return true;
}

typedef struct Iteration {
    uint64_t times;
    double damping;
} Iteration;

static bool lower_built_in(Lowering *lowering, ProgramStep program, const char *property,
                           Iteration iteration) {
    const Step *step = lowering->step;
    Value name = option_value(step, "propertyName", value_of_string(property));
    Value times = option_value(step, "times", value_of_long((int64_t)iteration.times));
    TRY(times.integer >= 0 || lowering_fail(lowering, "`times` may not be negative"));
    TRY((name.length && value_is_name(name)) ||
        lowering_fail(lowering, "`propertyName` must be the name of a property"));
    iteration.times = times.word;
    program.input.edges = *find_option(step, "edges");
    TRY(follow_undirected(lowering, &program.input.edges));
    TRY(program.settings =
            arena_copy(lowering->arena, (Text){(const char *)&iteration, sizeof iteration}));
    return (property = arena_copy(lowering->arena, value_text(name))) &&
           VECTOR_PUSH(lowering->arena, &program.properties, property) &&
           lower_program(lowering, program);
}

static bool run_page_rank(const ProgramInput *input, Answer *answer) {
    const Iteration *iteration = input->settings;
    const Projection *projection = input->engine->projection;
    PageRank program = {
        input->selection,
        iteration->damping,
        .jump = 1 / (double)LARGER(projection->totals[KIND_VERTEX], 1),
        .total = input->traversers ? input->total : 1,
        .keeps_sink_rank = true,
        .most_updates = iteration->times,
        .tolerance = TOLERANCE,
    };
    TRY(program.ranks = answer_array(input->engine, answer, "rank", VALUE_DOUBLE));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        program.ranks[vertex] = input->traversers ? input->traversers[vertex] : program.jump;
    }
    return page_rank_run(input->engine, &program);
}

static bool lower_page_rank(Lowering *lowering, Step *step) {
    double damping = step->operands.count ? number_to_real(step_value(step, 0)) : DAMPING;
    TRY((damping >= 0 && damping <= 1) ||
        lowering_fail(lowering, "the damping factor of pageRank() must be from 0 to 1"));
    ProgramStep program = {run_page_rank, .counts_traversers = !step->memo,
                           .types = TYPE_BIT(DOUBLE)};
    return lower_built_in(lowering, program, "gremlin.pageRankVertexProgram.pageRank",
                          (Iteration){PAGE_RANK_UPDATES, damping});
}

static bool spell_column(Arena *arena, Column *column) {
    Column ids = *column;
    *column = column_empty(arena);
    for (uint64_t row = 0; row < ids.rows; row++) {
        char digits[NUMBER_TEXT_SIZE];
        Value id;
        TRY(column_get(&ids, row, arena, &id));
        Text text = value_is_integer(id) ? (Text){digits, integer_to_text(id.integer, digits)}
                                         : value_text(id);
        TRY(column_append(column, value_of_text(VALUE_STRING, text)));
    }
    return true;
}

static bool find_components(const ProgramInput *input, Answer *answer) {
    Engine *engine = input->engine;
    const SortedDictionary *keys;
    int64_t *least;
    TRY((keys = sorted_dictionary_of_ids(engine, KEYS_BY_SPELLING)) &&
        (least = answer_array(engine, answer, "component", VALUE_LONG)));
    TRY(input->selection.direction == DIRECTION_BOTH
            ? wcc_run(engine, input->selection.labels, keys, least)
            : wcc_spread(engine, input->selection, keys, least));
    return sorted_dictionary_restore(engine, keys, answer->columns.items[0]) &&
           spell_column(engine->arena, answer->columns.items[0]);
}

static bool lower_connected_component(Lowering *lowering, Step *step) {
    (void)step;
    return lower_built_in(lowering, (ProgramStep){find_components, .types = TYPE_BIT(STRING)},
                          "gremlin.connectedComponentVertexProgram.component", (Iteration){0});
}

static bool run_peer_pressure(const ProgramInput *input, Answer *answer) {
    Engine *engine = input->engine;
    Voting voting = {input->selection, input->traversers, .needs_strength = true,
                     .votes_for_itself = true,
                     .most_rounds = ((const Iteration *)input->settings)->times};
    const SortedDictionary *keys;
    TRY((keys = sorted_dictionary_of_ids(engine, KEYS_BY_SPELLING)) &&
        (voting.labels = answer_array(engine, answer, "cluster", VALUE_LONG)));
    memcpy(voting.labels, keys->of, engine->projection->owned * sizeof *keys->of);
    return voting_run(engine, &voting) &&
           sorted_dictionary_restore(engine, keys, answer->columns.items[0]);
}

static bool lower_peer_pressure(Lowering *lowering, Step *step) {
    ProgramStep program = {run_peer_pressure, .counts_traversers = !step->memo,
                           .types = TYPES_SCALAR};
    return lower_built_in(lowering, program, "gremlin.peerPressureVertexProgram.cluster",
                          (Iteration){PEER_PRESSURE_ROUNDS});
}

static bool lower_shortest_path(Lowering *lowering, Step *step) {
    Value with_edges = option_value(step, "includeEdges", value_of_bool(false));
    PathStep paths = {
        {*find_option(step, "edges"), option_traversal(step, "distance"),
         .names_edges = with_edges.type != VALUE_BOOL || with_edges.integer},
        option_traversal(step, "target"),
        number_to_real(option_value(step, "maxDistance", value_of_double(INFINITY))),
    };
    TRY(!isnan(paths.farthest) || lowering_fail(lowering, "`maxDistance` must be a number"));
    return lower_shortest_paths(lowering, paths);
}

typedef struct PluginCall {
    const shoal_program *program;
    Settings settings;
} PluginCall;

static bool call_plugin(const ProgramInput *input, Answer *answer) {
    const PluginCall *call = input->settings;
    return plugin_run(input->engine, call->program, &call->settings, answer);
}

/* Each with() gives a parameter. */
static bool read_parameters(Lowering *lowering, const Algorithm *algorithm, Settings *settings) {
    Values items = {0};
    VECTOR_EACH(with, &lowering->step->modulators) {
        const Operand *given = with->operands.items;
        Value value = with->operands.count > 1 ? given[1].value : value_of_bool(true);
        TRY(VECTOR_PUSH(lowering->arena, &items, given[0].value) &&
            VECTOR_PUSH(lowering->arena, &items, value));
    }
    const char *subject;
    return (subject = arena_format(lowering->arena, "program(\"%s\")", algorithm->name)) &&
           settings_read(lowering->arena, subject,
                         (const Parameter *[]){algorithm->parameters, NULL},
                         value_of_items(VALUE_MAP, items.items, items.count), settings);
}

static bool lower_plugin(Lowering *lowering, Step *step) {
    const char *name;
    const Algorithm *algorithm;
    PluginCall *call;
    TRY(value_is_name(step_value(step, 0)) ||
        lowering_fail(lowering, "the name of a program may not have a zero byte"));
    TRY((name = arena_copy(lowering->arena, value_text(step_value(step, 0)))) &&
        (algorithm = algorithm_find(lowering->plan->context, lowering->plan->plugins, name)));
    TRY(algorithm->plugin ||
        lowering_fail(lowering, "program() is for plugins; algo(%s) runs this one", name));
    TRY(ALLOCATE(lowering->arena, call, 1) &&
        read_parameters(lowering, algorithm, &call->settings));
    call->program = algorithm->plugin;
    TRY(!plugin_map_reduce(call->program, &call->settings) ||
        lowering_fail(lowering, "`map_reduce` gives a table, so it needs algo(%s)", name));

    ProgramStep program = {call_plugin, call, .types = TYPES_SCALAR};
    for (const shoal_property *each = call->program->properties; each && each->name; each++) {
        TRY(each->transient || VECTOR_PUSH(lowering->arena, &program.properties, each->name));
    }
    Direction sides = undirected_sides(lowering->graph->manifest, plugin_direction(call->program));
    return graph_need_selection(lowering->graph, sides, NULL, 0, &(EdgeSelection){0}) &&
           lower_program(lowering, program);
}

enum {
    COMPUTES = STEP_KEEPS | STEP_AFFECTS | STEP_SEARCHES | STEP_RUNS_PROGRAM
};

const StepKind PROGRAM_STEPS[] = {
    {"pageRank", "number?", "by* times",
     "gives every vertex its PageRank; with() takes edges, times and propertyName", COMPUTES,
     .lower = lower_page_rank, .complete = complete_program},
    {"connectedComponent", "", NULL,
     "gives every vertex the smallest id in its component, as text; with() takes edges and "
     "propertyName",
     COMPUTES, .lower = lower_connected_component, .complete = complete_program},
    {"peerPressure", "", "by* times",
     "gives every vertex the id of its cluster; with() takes edges, times and propertyName",
     COMPUTES, .lower = lower_peer_pressure, .complete = complete_program},
    {"shortestPath", "", NULL,
     "all shortest paths from a vertex; with() takes target, edges, distance, maxDistance and "
     "includeEdges",
     STEP_SEARCHES | STEP_RUNS_PROGRAM, .lower = lower_shortest_path, .complete = complete_program},
    {"program", "string", NULL,
     "gives every vertex the results of a plugin's program; with() takes its parameters", COMPUTES,
     .lower = lower_plugin},
    {NULL},
};
