/* The graph as a traversal sees it. Elements are references: a vertex is its handle, and an edge
 * is the handle of its source with its place in that vertex's row. All that is known of an element
 * lies with its owner, which for an edge is the owner of its source.
 *
 * Steps say what they need as they are lowered, and graph_open then brings just that into memory.
 * Everything else here is local. */
#pragma once

#include "compute/batch.h"
#include "compute/edge_selection.h"
#include "programs/traversal/step.h"
#include "programs/traversal/writes/overlay.h"

typedef struct GraphKey {
    Value name;                                            /* Its text ends with a zero byte. */
    const Column *columns[ELEMENT_KINDS][FACET_METAS + 1]; /* NULL where there is none. */
    KeyPatch *patches[ELEMENT_KINDS]; /* Written values; NULL where there are none. */
    bool complete[ELEMENT_KINDS];     /* graph_load_key has been called. */
    TypeSet computed; /* The types that a program step gives vertices under this key. */
} GraphKey;

typedef VECTOR(const GraphKey *) GraphKeys;

/* A list of all keys that such objects have. A write under a new key extends it. */
typedef struct OpenKeys {
    TypeSet objects;
    GraphKeys *keys;
} OpenKeys;

typedef struct Graph {
    Arena *arena;
    const Manifest *manifest;
    Projection *projection; /* Set by graph_open. */
    Overlay *overlay;       /* Set by graph_open if the graph is edited. */
    bool is_edited;         /* The traversal writes, or reads changes that the projection lacks. */
    bool drops_edges;       /* Edges may be dropped while their ends stay. */

    Direction walked; /* The sides that hops take. */
    Direction named;  /* The sides whose edges become objects, and so need references. */
    bool has_edges;   /* The traversal needs the projection's edges. */
    Wanted wanted[ELEMENT_KINDS];

    Dictionary key_names;
    VECTOR(GraphKey *) keys;
    VECTOR(OpenKeys) open_keys;
    Value *labels[ELEMENT_KINDS]; /* The names of the labels, by their indexes. */
    const Column *ids[ELEMENT_KINDS];

    Dictionary composite_index_names; /* See composite_index.h. */
    VECTOR(struct CompositeIndex *) composite_indexes;
} Graph;

MUST_CHECK Graph *graph_new(Arena *arena, const Manifest *manifest);

/* Declares that a key will be read from objects of those types; with `details`, the ids and
 * meta-properties of its values too. */
MUST_CHECK const GraphKey *graph_need_key(Graph *graph, TypeSet objects, Text name, bool details);

/* Like graph_need_key, for the strings among some operands. If there are no operands, for every key
 * that such objects have, sorted by name; `*keys` must then not move, since writes add to it. */
MUST_CHECK bool graph_need_keys(Graph *graph, TypeSet objects, const Operand *names, size_t count,
                                bool details, GraphKeys *keys);

/* Declares that a program will give vertices values of those types under a key. */
MUST_CHECK bool graph_need_computed(Graph *graph, const char *name, TypeSet values);

/* The types that programs give under the key; 0 if none does. */
TypeSet graph_computed_types(const Graph *graph, Text name);

/* Whether the traversal has written to a vertex of this rank under the key. */
bool graph_was_written(const Graph *graph, const char *name);

/* Replaces what is stored under a computed key by a copy of `column`, which has a row for each
 * owned vertex. */
MUST_CHECK bool graph_set_computed(Graph *graph, const char *name, const Column *column);

void graph_need_ids(Graph *graph, TypeSet objects);

/* A bit for each type of value that such objects may have under the key. VALUE_MULTI is among them
 * if any has several. */
TypeSet graph_key_types(const Graph *graph, TypeSet objects, const char *name);

/* Like graph_key_types, but only the types that the store has had under the key. */
TypeSet graph_stored_types(const Graph *graph, TypeSet objects, const char *name);

/* Selects the edges on those sides that have any of the labels, or all edges if `count` is 0, and
 * declares that they will be walked. */
MUST_CHECK bool graph_need_selection(Graph *graph, Direction direction, const Operand *labels,
                                     size_t count, EdgeSelection *selection);

/* Collective. `projection` is of the graph's manifest, and has edges if the graph needs them.
 * `overlay` is NULL unless the graph is edited. */
MUST_CHECK bool graph_open(Graph *graph, Projection *projection, Overlay *overlay);

/* Reads the ids of a kind now, unless that is done. No other thread may be running. */
MUST_CHECK bool graph_load_ids(Graph *graph, ElementKind kind);

/* Reads all properties of a kind, and lists their keys by name, including those that the traversal
 * has written or computed so far. No other thread may be running. */
MUST_CHECK bool graph_load_all_keys(Graph *graph, ElementKind kind, Arena *arena, GraphKeys *keys);

/* For steps that write; no other thread may be running. graph_edit_key gives the key of that name,
 * with its patch for the kind. graph_load_key reads all that the projection has under a key. */
MUST_CHECK GraphKey *graph_edit_key(Graph *graph, ElementKind kind, Text name);
MUST_CHECK bool graph_load_key(Graph *graph, ElementKind kind, GraphKey *key);

static inline Value graph_vertex(VertexHandle handle) {
    return (Value){.type = VALUE_VERTEX, .word = handle};
}

static inline Value graph_edge(VertexHandle source, uint32_t ordinal, bool from_head) {
    return (Value){VALUE_EDGE, from_head ? VARIANT_FROM_HEAD : 0, 0, ordinal, .word = source};
}

static inline TypeSet types_of_kind(ElementKind kind) {
    return kind == KIND_VERTEX ? TYPE_BIT(VERTEX) : TYPE_BIT(EDGE);
}

static inline ElementKind graph_kind(Value element) {
    return element.type == VALUE_VERTEX ? KIND_VERTEX : KIND_EDGE;
}

/* The rank that owns an element, or the element of a property. -1 for anything else. */
static inline int graph_owner(Value value) {
    while (value_is_property(value) && value.length > PROPERTY_ELEMENT) {
        value = value.items[PROPERTY_ELEMENT];
    }
    return value_is_element(value) ? handle_rank(value_reference(value).word) : -1;
}

/* The vertex that an edge leaves. Any rank can tell. */
static inline Value graph_tail(Value edge) {
    return graph_vertex(value_reference(edge).word);
}

/* How many elements of the kind this rank has, those that were dropped included. */
static inline uint64_t graph_rows(const Graph *graph, ElementKind kind) {
    return (kind == KIND_VERTEX ? graph->projection->owned
                                : projection_edges(graph->projection, SIDE_OUT)) +
           (graph->overlay ? graph->overlay->edits[kind].added.count : 0);
}

/* The element in one of those rows. Logarithmic for an edge. */
Value graph_element(const Graph *graph, ElementKind kind, uint64_t row);

/* Records the internal error of reading an element on a rank that does not own it. */
void graph_refuse_remote(const Graph *graph, Value element);

/* Whether this rank owns a reference. If not, the plan is wrong, and the statement fails. */
static inline bool graph_check_owner(const Graph *graph, Value element) {
    if (__builtin_expect(handle_rank(element.word) != graph->projection->mirrors.rank, 0)) {
        graph_refuse_remote(graph, element);
        return false;
    }
    return true;
}

/* The functions below take an element that this rank owns, and check that it does. */

#define NO_ROW UINT64_MAX

/* The element's row in the projection's columns, or past their end if it was added; NO_ROW if
 * another rank owns it. */
static inline uint64_t graph_row(const Graph *graph, Value element) {
    element = value_reference(element);
    if (!graph_check_owner(graph, element)) {
        return NO_ROW;
    }
    VertexIndex vertex = handle_index(element.word);
    return element.type == VALUE_VERTEX ? vertex
           : graph->overlay && element.length >= FIRST_ADDED_ORDINAL
               ? graph->overlay->edits[KIND_EDGE].stored + (element.length - FIRST_ADDED_ORDINAL)
               : graph->projection->sides[SIDE_OUT].starts[vertex] + element.length;
}

/* The vertex that an edge enters. */
static inline Value graph_head(const Graph *graph, Value edge) {
    const Projection *projection = graph->projection;
    uint64_t row = graph_row(graph, edge);
    if (row == NO_ROW) {
        return graph_tail(edge);
    }
    const AddedElement *added = overlay_added(graph->overlay, KIND_EDGE, row);
    return graph_vertex(
        added ? added->target
              : mirrors_handle(&projection->mirrors, projection->sides[SIDE_OUT].neighbours[row]));
}

/* Whether the element has been dropped. It then keeps its id, label and ends, and has nothing
 * else. */
static inline bool graph_lacks(const Graph *graph, Value element) {
    const Overlay *overlay = graph->overlay;
    return overlay && overlay->has_drops &&
           (overlay_lacks_vertex(overlay, value_reference(element).word) ||
            (element.type == VALUE_EDGE &&
             (marks_have(&overlay->dropped_edges, graph_row(graph, element)) ||
              overlay_lacks_vertex(overlay, graph_head(graph, element).word))));
}

/* The element's label, whose text ends with a zero byte. */
static inline Value graph_label(const Graph *graph, Value element) {
    const Projection *projection = graph->projection;
    const Labelling *labels = element.type == VALUE_VERTEX ? &projection->vertex_labels
                                                           : &projection->sides[SIDE_OUT].labels;
    uint64_t row = graph_row(graph, element);
    if (row == NO_ROW) {
        return value_of_string("");
    }
    const AddedElement *added = overlay_added(graph->overlay, graph_kind(element), row);
    return added ? overlay_label(graph->overlay, added->label)
                 : graph->labels[graph_kind(element)][labelling_get(labels, row)];
}

MUST_CHECK static inline bool graph_id_at(const Graph *graph, ElementKind kind, uint64_t row,
                                          Arena *arena, Value *id) {
    const AddedElement *added = overlay_added(graph->overlay, kind, row);
    if (added) {
        *id = added->id;
        return true;
    }
    return column_get(graph->ids[kind], row, arena, id);
}

MUST_CHECK static inline bool graph_id(const Graph *graph, Value element, Arena *arena, Value *id) {
    uint64_t row = graph_row(graph, element);
    return row != NO_ROW && graph_id_at(graph, graph_kind(element), row, arena, id);
}

MUST_CHECK static inline bool graph_read_at(ElementKind kind, uint64_t row, const GraphKey *key,
                                            Facet facet, Arena *arena, Value *stored) {
    const Column *column = key->columns[kind][facet];
    *stored = ABSENT_VALUE;
    return (key->patches[kind] && patch_get(key->patches[kind], row, facet, stored)) || !column ||
           column_get(column, row, arena, stored);
}

/* What the element has under a key: nothing, a value, or a multi. See value_each. */
MUST_CHECK static inline bool graph_read(const Graph *graph, Value element, const GraphKey *key,
                                         Facet facet, Arena *arena, Value *stored) {
    *stored = ABSENT_VALUE;
    uint64_t row = graph_row(graph, element);
    return row != NO_ROW && (graph_lacks(graph, element) ||
                             graph_read_at(graph_kind(element), row, key, facet, arena, stored));
}

/* Reads a key's values for a whole lane of elements or absent values, in a traversal that does not
 * write. The array lies in the batch's arena. `*gaps` tells whether any result is absent. */
MUST_CHECK Value *graph_read_lane(const Graph *graph, const Batch *batch, Lane lane,
                                  const GraphKey *key, bool *gaps);
