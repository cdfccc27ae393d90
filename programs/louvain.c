/* The Louvain method (Blondel et al., 2008). Vertices move between communities to raise the
 * modularity, and the communities become the vertices of the next level, until none moves. */
#include "programs/modularity.h"

static bool run_louvain(Engine *engine, const Settings *settings, Answer *answer) {
    return modularity_run(engine, METHOD_LOUVAIN, settings, answer);
}

static bool estimate_louvain(MemoryEstimate *estimate, const Settings *settings) {
    return modularity_estimate(estimate, METHOD_LOUVAIN, settings);
}

const Algorithm LOUVAIN = {
    "louvain",
    "As leiden, without its refinement: it is quicker, but a community may be disconnected, and "
    "one that it starts from is never split as a whole.",
    "community_id",
    MODULARITY_PARAMETERS,
    VALUE_ABSENT,
    run_louvain,
    estimate_louvain,
};
