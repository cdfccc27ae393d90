/* The Leiden method (Traag, Waltman and van Eck, 2019). As in Louvain, vertices move between
 * communities to raise the modularity. Each community is then refined into connected parts, and
 * those become the vertices of the next level, where they start in their communities. The
 * refinement is greedy, as in GVE-Leiden (Sahu, 2024), where the paper draws by chance. */
#include "programs/modularity.h"

static bool run_leiden(Engine *engine, const Settings *settings, Answer *answer) {
    return modularity_run(engine, METHOD_LEIDEN, settings, answer);
}

static bool estimate_leiden(MemoryEstimate *estimate, const Settings *settings) {
    return modularity_estimate(estimate, METHOD_LEIDEN, settings);
}

const Algorithm LEIDEN = {
    "leiden",
    "Connected communities of high modularity, each named by the smallest id in it. Direction is "
    "ignored, and parallel edges are summed.",
    "community_id",
    MODULARITY_PARAMETERS,
    VALUE_ABSENT,
    run_leiden,
    estimate_leiden,
};
