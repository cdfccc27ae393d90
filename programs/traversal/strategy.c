#include "programs/traversal/strategy.h"

#include "base/compare.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/plan.h"
#include "programs/traversal/signature.h"
#include "programs/traversal/strategies/element_id.h"
#include "programs/traversal/strategies/verify.h"
#include "programs/traversal/strategies/view.h"

const Operand *strategy_option(const Strategy *strategy, const char *name) {
    size_t index = 0;
    while (strcmp(strategy->kind->options[index].name, name) != 0) {
        index++;
    }
    return &strategy->options[index];
}

static bool set_seed(const Strategy *strategy, Traversal *traversal) {
    (void)traversal;
    const Operand *seed = strategy_option(strategy, "seed");
    strategy->plan->seed = seed->value.word;
    strategy->plan->seeded = true;
    return seed->syntax || syntax_fail(strategy->plan->context, strategy->call, ERROR_INVALID,
                                       "give the seed, as in SeedStrategy(seed: 1)");
}

static bool is_known_to_produce(const Strategy *strategy, const Modulator *by) {
    Value keys = strategy_option(strategy, "productiveKeys")->value;
    for (size_t i = 0; i < keys.length; i++) {
        if (value_same(keys.items[i], by->operands.items->value)) {
            return true;
        }
    }
    return false;
}

/* Whether ProductiveByStrategy must leave a by() alone. As in TinkerPop, it leaves a child that
 * ends by reducing. It also leaves the value by() of a group() if that has a barrier, or is a plain
 * key. */
static bool must_stay(const Step *step, const Modulator *by) {
    const Traversal *child = by->traversal;
    bool collects = step_is(step, "group") && by == step_modulator(step, "by", 1);
    if (collects && !by->operands.items->traversal) {
        return true;
    }
    for (size_t i = 0; i < child->steps.count; i++) {
        const Step *inner = child->steps.items[i];
        bool global = !step_is_local(inner);
        bool reduces = step_among(inner, "count sum min max mean fold group groupCount tree");
        if (global &&
            (collects
                 ? reduces || step_among(inner, "order dedup limit skip range tail sample barrier")
                 : reduces && i + 1 == child->steps.count)) {
            return true;
        }
    }
    return false;
}

static bool make_productive(const Strategy *strategy, Traversal *traversal) {
    Arena *arena = strategy->plan->arena;
    VECTOR_EACH(step, &traversal->steps) {
        VECTOR_EACH(by, &(*step)->modulators) {
            if (by->traversal && !must_stay(*step, by) && !is_known_to_produce(strategy, by)) {
                Operand child = {.traversal = by->traversal, .syntax = by->syntax};
                TRY(by->traversal =
                        traversal_of_step(arena, step_new(arena, by->syntax, "orNull", &child, 1)));
            }
        }
    }
    return true;
}

/* Undoes the parser's joining, so that an infix and() or or() is a step without children. */
static bool split_connectives(const Strategy *strategy, Traversal *traversal) {
    Arena *arena = strategy->plan->arena;
    Traversal split = {0};
    VECTOR_EACH(step, &traversal->steps) {
        const Syntax *syntax = (*step)->syntax;
        Operands parts = (*step)->operands;
        if (!step_among(*step, "and or") || syntax->count || !parts.count) {
            TRY(VECTOR_PUSH(arena, &split.steps, *step));
            continue;
        }
        VECTOR_EACH(part, &parts) {
            TRY(part == parts.items ||
                traversal_add_new(arena, &split, syntax, syntax->name, NULL, 0));
            VECTOR_EACH(inner, &part->traversal->steps) {
                TRY(VECTOR_PUSH(arena, &split.steps, *inner));
            }
        }
    }
    traversal->steps = split.steps;
    return true;
}

#define SUBGRAPH_OPTIONS                                                                        \
    {                                                                                           \
        {"vertices", "traversal"}, {"edges", "traversal"}, {"vertexProperties", "traversal"}, { \
            "checkAdjacentVertices", "bool"                                                     \
        }                                                                                       \
    }

/* Strategies apply in this order. ConnectiveStrategy is the only one whose pass runs when it is
 * removed. */
static const StrategyKind KINDS[] = {
    {"ConnectiveStrategy", split_connectives},
    {"StandardVerificationStrategy", verify_loops, .standard = true},
    {"ReadOnlyStrategy", verify_read_only},
    {"VertexProgramRestrictionStrategy", verify_no_programs},
    {"EdgeLabelVerificationStrategy",
     verify_edge_labels,
     {{"throwException", "bool"}, {"logWarning", "bool"}}},
    {"ReservedKeysVerificationStrategy",
     verify_keys,
     {{"throwException", "bool"}, {"logWarning", "bool"}, {"keys", "list"}}},
    {"ElementIdStrategy", element_id_replace, {{"idPropertyKey", "string"}}},
    {"PartitionStrategy",
     view_partition,
     {{"partitionKey", "string"},
      {"writePartition", "string"},
      {"readPartitions", "list/string"},
      {"includeMetaProperties", "bool"}}},
    {"SubgraphStrategy", view_subgraph, SUBGRAPH_OPTIONS},
    {"ProductiveByStrategy", make_productive, {{"productiveKeys", "list"}}},
    {"SeedStrategy", set_seed, {{"seed", "integer"}}},

    {"AdjacentToIncidentStrategy"},
    {"ByModulatorOptimizationStrategy"},
    {"ComputerFinalizationStrategy"},
    {"ComputerVerificationStrategy"},
    {"CountStrategy"},
    {"EarlyLimitStrategy"},
    {"FilterRankingStrategy"},
    {"GraphFilterStrategy"},
    {"GValueReductionStrategy"},
    {"HaltedTraverserStrategy"},
    {"IdentityRemovalStrategy"},
    {"IncidentToAdjacentStrategy"},
    {"InlineFilterStrategy"},
    {"LambdaRestrictionStrategy"},
    {"LazyBarrierStrategy"},
    {"MatchAlgorithmStrategy"},
    {"MatchPredicateStrategy"},
    {"MessagePassingReductionStrategy"},
    {"OptionsStrategy"}, /* See source_parse. */
    {"OrderLimitStrategy"},
    {"PathProcessorStrategy"},
    {"PathRetractionStrategy"},
    {"ProfileStrategy"},
    {"ReferenceElementStrategy"},
    {"RepeatUnrollStrategy"},
    {"RequirementsStrategy"},
    {"TinkerGraphCountStrategy"},
    {"TinkerGraphStepStrategy"},
    {"VertexProgramStrategy"},
    {STRATEGY_OF_SUBGRAPH, view_subgraph, SUBGRAPH_OPTIONS},
};

const StrategyKind *strategy_kind_at(size_t index) {
    return index + 1 < LENGTH(KINDS) ? &KINDS[index] : NULL; /* The last is not for users. */
}

static bool read_option(Strategy *strategy, const Syntax *key, const Syntax *value) {
    Plan *plan = strategy->plan;
    const StrategyKind *kind = strategy->kind;
    Suggestion suggestion = {
        key->value.type == VALUE_STRING ? arena_copy(plan->arena, value_text(key->value)) : "?"};
    TRY(suggestion.typed);
    for (size_t i = 0; i < MOST_STRATEGY_OPTIONS && kind->options[i].name; i++) {
        if (strcmp(kind->options[i].name, suggestion.typed) == 0) {
            TRY(operand_parse(plan->arena, value, &strategy->options[i]));
            return signature_fits(kind->options[i].signature,
                                  &(Operands){&strategy->options[i], 1}) ||
                   syntax_fail(plan->context, value, ERROR_INVALID, "expected %s: %s",
                               suggestion.typed, kind->options[i].signature);
        }
        suggestion_offer(&suggestion, kind->options[i].name);
    }
    return syntax_fail(plan->context, key, ERROR_INVALID, "%s has no option \"%s\"%s", kind->name,
                       suggestion.typed, suggestion_advice(&suggestion));
}

/* The options of a strategy that changes nothing are not looked at. */
static bool read_strategy(Plan *plan, const Syntax *node, Strategy *strategy) {
    const Syntax *call = node->items;
    if (node->kind != SYNTAX_CHAIN || node->count != 1 || call->count > 1 ||
        (call->count && call->items->kind != SYNTAX_MAP)) {
        return syntax_fail(
            plan->context, node, ERROR_SYNTAX,
            "expected a strategy, such as ReadOnlyStrategy or SeedStrategy(seed: 1)");
    }
    Suggestion suggestion = {call->name};
    *strategy = (Strategy){KINDS, call, .plan = plan};
    for (; strcmp(strategy->kind->name, call->name) != 0; strategy->kind++) {
        suggestion_offer(&suggestion, strategy->kind->name);
        if (strategy->kind == &KINDS[LENGTH(KINDS) - 1]) {
            return syntax_fail(plan->context, call, ERROR_INVALID, "there is no strategy \"%s\"%s",
                               call->name, suggestion_advice(&suggestion));
        }
    }
    for (size_t i = 0; strategy->kind->pass && call->count && i < call->items->count; i += 2) {
        TRY(read_option(strategy, &call->items->items[i], &call->items->items[i + 1]));
    }
    return true;
}

static bool run_pass(void *strategy, Traversal *traversal) {
    return ((const Strategy *)strategy)->kind->pass(strategy, traversal);
}

/* The last mention of a strategy decides. */
bool strategies_apply(Plan *plan) {
    Strategy standard[LENGTH(KINDS)];
    Strategy *chosen[LENGTH(KINDS)];
    for (size_t i = 0; i < LENGTH(KINDS); i++) {
        standard[i] = (Strategy){&KINDS[i], .plan = plan};
        chosen[i] = KINDS[i].standard ? &standard[i] : NULL;
    }
    VECTOR_EACH(configuration, plan->source) {
        const Syntax *call = configuration->call;
        bool adds = strcmp(call->name, "withStrategies") == 0;
        plan->on_computer |= strcmp(call->name, "withComputer") == 0;
        for (size_t i = 0;
             (adds || strcmp(call->name, "withoutStrategies") == 0) && i < call->count; i++) {
            Strategy *strategy;
            TRY(ALLOCATE(plan->arena, strategy, 1) &&
                read_strategy(plan, &call->items[i], strategy));
            chosen[strategy->kind - KINDS] = adds != (strategy->kind == KINDS) ? strategy : NULL;
            if (strcmp(strategy->kind->name, "VertexProgramStrategy") == 0) {
                plan->on_computer = adds;
            }
        }
    }
    for (size_t i = 0; i < LENGTH(KINDS); i++) {
        TRY(!chosen[i] || !KINDS[i].pass || traversal_walk(plan->traversal, run_pass, chosen[i]));
    }
    return true;
}
