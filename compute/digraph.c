#include "compute/digraph.h"

#include "base/sort.h"

bool digraph_open(Engine *engine, size_t count, Digraph *graph) {
    Arena *arena = engine->arena;
    *graph = (Digraph){engine, count, .nodes = {sort_identity(arena, count), count, count}};
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(ALLOCATE_ZEROED(arena, graph->rows[side], count) &&
            VECTOR_RESERVE(arena, &graph->ends[side], 1));
    }
    return graph->nodes.items && ALLOCATE_ZEROED(arena, graph->tags, count) &&
           (graph->mail = mail_open(arena));
}

/* One pass of a counting sort. Each edge that has arrived advances the end of its row and, if
 * `places`, is stored there. */
ALWAYS_INLINE void sort_edges(const Digraph *graph, Side side, const Text *incoming, bool places) {
    for (int rank = 0; rank < graph->engine->context->ranks; rank++) {
        const StreamedEdge *edge = (const StreamedEdge *)incoming[rank].data;
        for (size_t left = incoming[rank].length / sizeof *edge; left--; edge++) {
            uint32_t tag = graph->tags[edge->node];
            if (tag != NODE_GONE && (side == SIDE_OUT || tag == edge->tag)) {
                EdgeIndex place = graph->rows[side][edge->node].end++;
                if (places) {
                    graph->ends[side].items[place] = edge->other;
                }
            }
        }
    }
}

static bool receive_side(Digraph *graph, Side side) {
    EdgeRange *rows = graph->rows[side];
    Text *incoming;
    TRY(mail_deliver(graph->mail, &incoming));
    VECTOR_EACH(node, &graph->nodes) {
        rows[*node].end = 0;
    }
    sort_edges(graph, side, incoming, false);
    EdgeIndex total = 0;
    VECTOR_EACH(node, &graph->nodes) {
        uint64_t length = rows[*node].end;
        rows[*node] = (EdgeRange){total, total};
        total += length;
    }
    graph->ends[side].count = 0;
    TRY(VECTOR_RESERVE(graph->engine->arena, &graph->ends[side], total));
    graph->ends[side].count = total;
    sort_edges(graph, side, incoming, true);
    return true;
}

/* Drops parallel edges from the in side, and sends each remaining edge to its source, for the out
 * side. */
static bool reverse_rows(void *job, Visit visit) {
    const Digraph *graph = job;
    VertexHandle *sources = graph->ends[SIDE_IN].items;
    Arena *scratch;
    TRY(scratch = arena_child(graph->engine->arena));
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex node = graph->nodes.items[i];
        EdgeRange *row = &graph->rows[SIDE_IN][node];
        EdgeIndex kept = row->begin;
        TRY(row->end - row->begin < 2 ||
            sort_keys(scratch, sources + row->begin, NULL, row->end - row->begin));
        for (EdgeIndex edge = row->begin; edge < row->end; edge++) {
            if (kept == row->begin || sources[edge] != sources[kept - 1]) {
                sources[kept++] = sources[edge];
                TRY(digraph_add(graph, visit.thread, handle_of(graph->engine->context->rank, node),
                                sources[edge], 0));
            }
        }
        row->end = kept;
    }
    arena_close(scratch);
    return true;
}

bool digraph_build(Digraph *graph) {
    size_t kept = 0;
    VECTOR_EACH(node, &graph->nodes) {
        graph->nodes.items[kept] = *node;
        kept += graph->tags[*node] != NODE_GONE;
    }
    graph->nodes.count = kept;
    return receive_side(graph, SIDE_IN) &&
           engine_visit(graph->engine, kept, reverse_rows, graph, NULL, 0) &&
           receive_side(graph, SIDE_OUT);
}

bool digraph_keep(Digraph *graph, Checkpoint *checkpoint) {
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(CHECKPOINT_KEEP(checkpoint, graph->rows[side], graph->count) &&
            CHECKPOINT_KEEP_VECTOR(checkpoint, &graph->ends[side]));
    }
    return CHECKPOINT_KEEP(checkpoint, graph->tags, graph->count) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &graph->nodes);
}
