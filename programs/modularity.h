/* Communities of high modularity, level by level: what leiden.c and louvain.c share. */
#pragma once

#include "programs/algorithm.h"

typedef enum ModularityMethod {
    METHOD_LOUVAIN,
    METHOD_LEIDEN,
} ModularityMethod;

extern const Parameter MODULARITY_PARAMETERS[];

/* These serve as the `run` and the `estimate` of an Algorithm. */
MUST_CHECK bool modularity_run(Engine *engine, ModularityMethod method, const Settings *settings,
                               Answer *answer);
MUST_CHECK bool modularity_estimate(MemoryEstimate *estimate, ModularityMethod method,
                                    const Settings *settings);
