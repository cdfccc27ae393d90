#include "programs/traversal/operators/edited_hop.h"

#include "programs/traversal/operators/rowwise.h"

static bool is_chosen(const Hop *hop, Value label) {
    bool chosen = hop->labels.count == 0;
    VECTOR_EACH(name, &hop->labels) {
        chosen |= value_same(name->value, label);
    }
    return chosen;
}

/* Appends the edge or its far end, unless either has been dropped. `edge` leaves the row's vertex
 * or, if it has VARIANT_FROM_HEAD, enters it. */
static bool add_unless_dropped(const Row *row, Value edge, VertexHandle far, Values *results) {
    const Overlay *overlay = row->graph->overlay;
    bool gone = overlay->has_drops &&
                (overlay_lacks_vertex(overlay, far) ||
                 (edge.variant & VARIANT_FROM_HEAD
                      ? value_set_find(&overlay->dropped_in_edges, edge) != NOT_FOUND
                      : marks_have(&overlay->dropped_edges, graph_row(row->graph, edge))));
    return gone || VECTOR_PUSH(row->arena, results,
                               ((const Hop *)row->settings)->to_edges ? edge : graph_vertex(far));
}

/* Lists the projection's edges. `in_ordinals` is missing only if no edge becomes an object and none
 * can have been dropped, so 0 will do then. */
static bool list_stored(const Row *row, VertexHandle vertex, Side side, Values *results) {
    const EdgeSelection *selection = &((const Hop *)row->settings)->selection;
    const Projection *projection = row->graph->projection;
    const Adjacency *edges = &projection->sides[side];
    for (size_t i = 0;
         handle_index(vertex) < projection->owned && i < edge_selection_ranges(selection); i++) {
        EdgeRange range = edge_selection_range(selection, edges, handle_index(vertex), i);
        for (EdgeIndex at = range.begin; at < range.end; at++) {
            VertexHandle far = mirrors_handle(&projection->mirrors, edges->neighbours[at]);
            Value edge =
                side == SIDE_OUT
                    ? graph_edge(vertex, (uint32_t)(at - edges->starts[handle_index(vertex)]),
                                 false)
                    : graph_edge(far, projection->in_ordinals ? projection->in_ordinals[at] : 0,
                                 true);
            TRY(add_unless_dropped(row, edge, far, results));
        }
    }
    return true;
}

static bool list_leaving(const Row *row, VertexHandle vertex, Values *results) {
    const Overlay *overlay = row->graph->overlay;
    MULTIMAP_EACH(entry, &overlay->leaving, handle_index(vertex)) {
        const AddedElement *added = &overlay->edits[KIND_EDGE].added.items[entry->number];
        TRY(!is_chosen(row->settings, overlay_label(overlay, added->label)) ||
            add_unless_dropped(
                row, graph_edge(vertex, FIRST_ADDED_ORDINAL + (uint32_t)entry->number, false),
                added->target, results));
    }
    return true;
}

static bool list_entering(const Row *row, VertexHandle vertex, Values *results) {
    const Overlay *overlay = row->graph->overlay;
    MULTIMAP_EACH(entry, &overlay->entering, handle_index(vertex)) {
        const AddedInEdge *in_edge = &overlay->in_edges.items[entry->number];
        TRY(!is_chosen(row->settings, overlay_label(overlay, in_edge->label)) ||
            add_unless_dropped(row, graph_edge(in_edge->source, in_edge->ordinal, true),
                               in_edge->source, results));
    }
    return true;
}

static bool follow_edges(const Row *row, Values *results) {
    Direction direction = ((const Hop *)row->settings)->selection.direction;
    TRY(row->object.type == VALUE_VERTEX || row_refuse(row, "a vertex"));
    VertexHandle vertex = value_reference(row->object).word;
    if (overlay_lacks_vertex(row->graph->overlay, vertex)) {
        return true;
    }
    TRY(!direction_has(direction, SIDE_OUT) ||
        (list_stored(row, vertex, SIDE_OUT, results) && list_leaving(row, vertex, results)));
    return !direction_has(direction, SIDE_IN) ||
           (list_stored(row, vertex, SIDE_IN, results) && list_entering(row, vertex, results));
}

bool lower_edited_hop(Lowering *lowering, Hop hop) {
    Hop *settings;
    TRY(ALLOCATE(lowering->arena, settings, 1));
    *settings = hop;
    lowering->stream.order = lowering->stream.order == ORDER_KEYED ? ORDER_KEYED : ORDER_NONE;
    return lower_expand(lowering, follow_edges, settings, 0,
                        hop.to_edges ? TYPE_BIT(EDGE) : TYPE_BIT(VERTEX));
}
