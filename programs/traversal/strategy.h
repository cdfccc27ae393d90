/* TinkerPop's strategies, as withStrategies() names them. Those that change what a traversal means
 * are passes over its steps, which run before the rewrites. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

enum {
    MOST_STRATEGY_OPTIONS = 4
};

typedef struct Strategy {
    const struct StrategyKind *kind;
    const Syntax *call;
    Operand options[MOST_STRATEGY_OPTIONS]; /* In the order of StrategyKind.options. */
    Plan *plan;
} Strategy;

typedef struct StrategyKind {
    const char *name;
    /* Called for the traversal and for each child, at any depth. */
    bool (*pass)(const Strategy *strategy, Traversal *traversal);
    struct {
        const char *name;
        const char *signature;
    } options[MOST_STRATEGY_OPTIONS];
    bool standard; /* It applies without being named, and so may have no `call`. */
} StrategyKind;

/* Each kind in turn, and then NULL. */
const StrategyKind *strategy_kind_at(size_t index);

/* The option of that name, which the strategy's kind must have. If the user did not give it, its
 * value is absent and it has no syntax. */
const Operand *strategy_option(const Strategy *strategy, const char *name);

/* Applies the strategies of the plan's source to its traversal. */
MUST_CHECK bool strategies_apply(Plan *plan);

/* The SubgraphStrategy of the source of a subgraph(). It has a name of its own, so that a user's
 * does not replace it. */
#define STRATEGY_OF_SUBGRAPH "ExtractedSubgraph"
