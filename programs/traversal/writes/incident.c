#include "programs/traversal/writes/incident.h"

#include "base/cluster.h"

enum {
    MOST_EDGES = 1 << 16,
    /* So many scans cost about as much as building the ordinals of the in-edges. */
    SCANS_FOR_IN_EDGES = 2,
};

/* The index of an object that is a vertex and still there, or NOT_FOUND. */
static VertexIndex index_of(const Graph *graph, Value object) {
    return object.type == VALUE_VERTEX && !graph_lacks(graph, object)
               ? handle_index(value_reference(object).word)
               : NOT_FOUND;
}

static EdgeRange stored_edges(const Projection *projection, Side side, VertexIndex vertex) {
    const Adjacency *edges = &projection->sides[side];
    return edges->starts && vertex < projection->owned ? adjacency_row(edges, vertex)
                                                       : (EdgeRange){0};
}

static bool send_edge(Buffer *outgoing, VertexHandle source, uint32_t ordinal) {
    return value_encode(&outgoing[handle_rank(source)], graph_edge(source, ordinal, false));
}

static bool send_edges(const Graph *graph, VertexIndex vertex, Buffer *outgoing) {
    const Projection *projection = graph->projection;
    const Overlay *overlay = graph->overlay;
    VertexHandle handle = handle_of(projection->mirrors.rank, vertex);
    EdgeRange out = stored_edges(projection, SIDE_OUT, vertex);
    EdgeRange in = stored_edges(projection, SIDE_IN, vertex);
    for (EdgeIndex at = out.begin; at < out.end; at++) {
        TRY(send_edge(outgoing, handle, (uint32_t)(at - out.begin)));
    }
    for (EdgeIndex at = in.begin; at < in.end; at++) {
        TRY(send_edge(
            outgoing,
            mirrors_handle(&projection->mirrors, projection->sides[SIDE_IN].neighbours[at]),
            projection->in_ordinals[at]));
    }
    MULTIMAP_EACH(entry, &overlay->leaving, vertex) {
        TRY(send_edge(outgoing, handle, FIRST_ADDED_ORDINAL + (uint32_t)entry->number));
    }
    MULTIMAP_EACH(entry, &overlay->entering, vertex) {
        const AddedInEdge *in_edge = &overlay->in_edges.items[entry->number];
        TRY(send_edge(outgoing, in_edge->source, in_edge->ordinal));
    }
    return true;
}

/* Collective. Decides whether to list the edges here, or to leave them to the store's scan. */
static bool choose_listing(const Graph *graph, const Value *objects, size_t count, bool *lists) {
    Projection *projection = graph->projection;
    Overlay *overlay = graph->overlay;
    Reducer sums[] = {{REDUCE_SUM}, {REDUCE_SUM}};
    for (size_t i = 0; i < count; i++) {
        VertexIndex vertex = index_of(graph, objects[i]);
        sums[0].word += vertex != NOT_FOUND;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            EdgeRange range = stored_edges(projection, side, vertex);
            sums[1].word += range.end - range.begin;
        }
    }
    TRY(cluster_reduce(arena_context(graph->arena), sums, LENGTH(sums)));

    *lists = sums[0].word && !overlay->needs_edge_scan &&
             sums[0].word + sums[1].word <= MOST_EDGES && projection->direction != DIRECTION_NONE &&
             (projection->in_ordinals || overlay->edge_scans >= SCANS_FOR_IN_EDGES);
    overlay->needs_edge_scan |= sums[0].word && !*lists;
    return !*lists || projection_require_edges(projection, DIRECTION_BOTH);
}

bool incident_list(const Graph *graph, const Value *objects, size_t count, Arena *arena,
                   Values *edges) {
    int ranks = arena_context(arena)->ranks;
    bool lists;
    TRY(choose_listing(graph, objects, count, &lists));
    if (!lists) {
        return true;
    }

    Buffer *outgoing;
    Text *incoming;
    TRY(outgoing = buffers_open(arena, (size_t)ranks));
    for (size_t i = 0; i < count; i++) {
        VertexIndex vertex = index_of(graph, objects[i]);
        TRY(vertex == NOT_FOUND || send_edges(graph, vertex, outgoing));
    }
    TRY(cluster_exchange_buffers(arena, outgoing, &incoming));
    for (int rank = 0; rank < ranks; rank++) {
        for (Cursor cursor = {arena, incoming[rank]}; cursor.rest.length;) {
            Value edge;
            TRY(value_decode(&cursor, &edge) && VECTOR_PUSH(arena, edges, edge));
        }
    }
    return true;
}
