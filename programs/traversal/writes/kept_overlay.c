#include "programs/traversal/writes/kept_overlay.h"

#include "base/cluster.h"
#include "programs/traversal/operators/scan.h"

#include "programs/traversal/writes/replay.h"
#include "store/version.h"

static const char KEPT_NAME[] = "overlay";

enum {
    MOST_HOPS = 3, /* The most hops from elements that are looked up. */
    /* The most scans of vertices between two commits. More would have paid for a projection. */
    MOST_SCANS = 8,

    /* An overlay is given up once it has more than FEW_WRITES writes and these exceed
     * 1/LARGEST_SHARE of the graph, or once it takes that share of the memory. */
    FEW_WRITES = 1 << 16,
    LARGEST_SHARE = 8,
};

/* How much of the graph a traversal may touch. */
typedef struct Reach {
    size_t hops;
    bool scans;
    bool scans_edges;
    bool is_unbounded;
} Reach;

static bool measure_reach(void *closure, Traversal *traversal) {
    Reach *reach = closure;
    for (size_t i = 0; i < traversal->steps.count; i++) {
        const Step *step = traversal->steps.items[i];
        reach->hops += step_walks(step);
        reach->scans |= step_among(step, "V E") && !step->operands.count &&
                        (step_is(step, "E") || !scan_find_equality(traversal, i));
        reach->scans_edges |= step_is(step, "E");
        reach->is_unbounded |=
            step_among(step, "repeat match") || (step->kind->traits & STEP_RUNS_PROGRAM);
    }
    return true;
}

static bool keep_new(Projection *projection, Overlay **overlay) {
    Arena *scratch = arena_child(projection->arena);
    bool kept = scratch && (*overlay = overlay_open(scratch, projection)) &&
                overlay_mark_saved(*overlay, projection->snapshot->manifest) &&
                projection_keep(projection, KEPT_NAME, (*overlay)->arena, *overlay);
    arena_close(scratch);
    return kept;
}

typedef enum OverlayState {
    USABLE,
    STALE, /* It has to be filled again from the store. */
    TOO_LARGE,
} OverlayState;

static bool assess(const Plan *plan, const Overlay *overlay, OverlayState *state) {
    const Projection *projection = overlay->projection;
    const Manifest *version = overlay->version;
    bool leads_there = version && overlay->advances == projection->advances;
    TRY(!leads_there || version_shares_ancestor(plan->arena, version, plan->version,
                                                version->version, &leads_there));

    Reducer all[] = {{REDUCE_OR, .word = !leads_there},
                     {REDUCE_SUM, .word = overlay->writes},
                     {REDUCE_OR, .word = arena_usage(overlay->arena).bytes >
                                         plan->context->budget.limit / LARGEST_SHARE}};
    TRY(cluster_reduce(plan->context, all, LENGTH(all)));
    uint64_t elements = projection->totals[KIND_VERTEX] + projection->totals[KIND_EDGE];
    *state = all[0].word                                                                 ? STALE
             : all[2].word || all[1].word > LARGER(FEW_WRITES, elements / LARGEST_SHARE) ? TOO_LARGE
                                                                                         : USABLE;
    return true;
}

/* `*overlay` is NULL if it cannot be brought up to date. */
static bool bring_up_to_date(const Plan *plan, Projection *projection, const Snapshot *current,
                             Overlay **overlay) {
    OverlayState state = STALE;
    *overlay = projection_derived(projection, KEPT_NAME);
    TRY(*overlay ? assess(plan, *overlay, &state) : !plan->context->failed);
    TRY(state != STALE || keep_new(projection, overlay));

    bool is_current = state != TOO_LARGE;
    TRY(!is_current || (*overlay)->version->version == current->manifest->version ||
        replay_commits(*overlay, current, &is_current));
    if (!is_current) {
        evictable_evict(projection_evictable(projection, KEPT_NAME));
        *overlay = NULL;
    }
    return true;
}

/* On a projection that is current, only a traversal that writes gains: it finds the indexes of
 * earlier ones. Seeded draws go by the places of edges, and must not depend on what is kept. */
bool kept_overlay_choose(Plan *plan, ProjectionCache *projections) {
    const Snapshot *projected = projections->projected;
    bool is_current = projected && projected->manifest->version == plan->version->version;
    if (!projected || (is_current && !plan->writes) || plan->as_written || plan->seeded ||
        rewrite_was_made(plan, REWRITE_STORED_COUNT)) {
        return true;
    }

    Reach reach = {0};
    TRY(traversal_walk(plan->traversal, measure_reach, &reach));
    if ((is_current && reach.hops) || reach.is_unbounded ||
        reach.hops > (reach.scans ? 0 : MOST_HOPS)) {
        return true;
    }
    Projection *projection = cache_earlier(projections);
    Overlay *overlay = NULL;
    TRY(projection ? bring_up_to_date(plan, projection, projections->current, &overlay)
                   : !plan->context->failed);
    if (overlay) {
        overlay->scans += plan->writes        ? 0
                          : reach.scans_edges ? MOST_SCANS
                                              : reach.scans || reach.hops > 1;
        plan->changes = overlay->scans <= MOST_SCANS ? overlay : NULL;
    }
    return true;
}

Overlay *kept_overlay_open(const Plan *plan, Projection *projection) {
    Overlay *overlay = plan->changes;
    Reducer dropped_in_edges = {REDUCE_OR,
                                .word = overlay && overlay->dropped_in_edges.values.count};
    if (!(overlay ? cluster_reduce(plan->context, &dropped_in_edges, 1)
                  : keep_new(projection, &overlay))) {
        return NULL;
    }
    plan->graph->drops_edges |= dropped_in_edges.word;
    overlay->commit = plan->commit;
    overlay->version = plan->commit ? NULL : overlay->version;
    return overlay;
}
