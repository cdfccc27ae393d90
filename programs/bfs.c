#include "programs/bfs.h"

#include "base/sort.h"
#include "compute/frontier.h"

typedef struct Search {
    Frontier frontier;
    ValueType type;
    uint64_t *depths; /* The bits of longs or of doubles. */
} Search;

/* Depths are written after the search, so that it has fewer arrays to keep in the caches. */
static bool record_depths(void *program, Visit visit) {
    const Search *search = program;
    const VertexIndex *queue = search->frontier.queue.items;
    const Words *levels = &search->frontier.levels;
    uint64_t *depths = search->depths;
    size_t depth = sorted_count_through(levels->items, levels->count, visit.begin) - 1;
    for (size_t i = visit.begin; i < visit.end; depth++) {
        uint64_t bits = search->type == VALUE_LONG ? depth : value_of_double((double)depth).word;
        for (size_t end = SMALLER(levels->items[depth + 1], visit.end); i < end; i++) {
            __builtin_prefetch(&depths[queue[SMALLER(i + 64, visit.end - 1)]], 1);
            depths[queue[i]] = bits;
        }
    }
    return true;
}

bool bfs_answer(Engine *engine, const Settings *settings, const char *column, ValueType type,
                Answer *answer) {
    Search search = {.type = type};
    Frontier *frontier = &search.frontier;
    Indexes sources;
    TRY(settings_vertices(settings, "ids", engine->projection, &sources));
    TRY(frontier_open(engine, settings_direction(settings), &sources, frontier));
    TRY(ALLOCATE(engine->arena, search.depths, engine->projection->owned));
    Checkpoint checkpoint = {engine};
    TRY(frontier_keep(frontier, &checkpoint));
    for (bool ended = false; !ended;) {
        TRY(checkpoint_pass(&checkpoint) && frontier_advance(frontier, &ended));
    }
    answer->members = frontier->reached;
    return engine_visit(engine, frontier->queue.count, record_depths, &search, NULL, 0) &&
           answer_adopt(engine, answer, column, type, search.depths);
}

static bool run_bfs(Engine *engine, const Settings *settings, Answer *answer) {
    return bfs_answer(engine, settings, "depth", VALUE_LONG, answer);
}

bool bfs_estimate(MemoryEstimate *estimate, const Settings *settings) {
    estimate_require(estimate, settings_direction(settings));
    estimate_joined(estimate, settings_direction(settings), 0);
    estimate_array(estimate, estimate->sizes.owned, sizeof(VertexIndex));
    estimate_words(estimate);
    return true;
}

const Algorithm BFS = {
    "bfs",
    "The number of hops from a source to each vertex that it reaches.",
    "depth",
    (const Parameter[]){
        SOURCES_PARAMETER,
        DIRECTION_PARAMETER("both", "the way that edges are followed"),
        {NULL},
    },
    VALUE_LONG,
    run_bfs,
    bfs_estimate,
};
