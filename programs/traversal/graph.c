#include "programs/traversal/graph.h"

#include "base/sort.h"

static bool types_has(TypeSet objects, ElementKind kind) {
    return objects & types_of_kind(kind);
}

static bool name_labels(Graph *graph) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = graph->manifest->elements[kind];
        TRY(ALLOCATE(graph->arena, graph->labels[kind], elements->n_labels));
        for (size_t i = 0; i < elements->n_labels; i++) {
            graph->labels[kind][i] = value_of_string(elements->labels[i]->name);
        }
    }
    return true;
}

Graph *graph_new(Arena *arena, const Manifest *manifest) {
    Graph *graph;
    if (!ALLOCATE(arena, graph, 1)) {
        return NULL;
    }
    *graph = (Graph){arena, manifest, .key_names = {{arena}}, .composite_index_names = {{arena}}};
    return name_labels(graph) ? graph : NULL;
}

static bool need_key(Graph *graph, TypeSet objects, Text name, bool details, uint32_t *ordinal) {
    TRY(dictionary_intern(&graph->key_names, name, ordinal));
    name = graph->key_names.keys.items[*ordinal];
    if (*ordinal == graph->keys.count) {
        GraphKey *key;
        TRY(ALLOCATE_ZEROED(graph->arena, key, 1) && VECTOR_PUSH(graph->arena, &graph->keys, key));
        key->name = value_of_text(VALUE_STRING, name);
    }
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        if (types_has(objects, kind)) {
            TRY(wanted_add_key(graph->arena, &graph->wanted[kind], name.data));
            graph->wanted[kind].details |= details;
        }
    }
    return true;
}

const GraphKey *graph_need_key(Graph *graph, TypeSet objects, Text name, bool details) {
    uint32_t ordinal;
    return need_key(graph, objects, name, details, &ordinal) ? graph->keys.items[ordinal] : NULL;
}

bool graph_need_computed(Graph *graph, const char *name, TypeSet values) {
    uint32_t ordinal;
    TRY(need_key(graph, 0, text_of(name), false, &ordinal));
    graph->keys.items[ordinal]->computed |= values;
    return true;
}

TypeSet graph_computed_types(const Graph *graph, Text name) {
    uint32_t ordinal = dictionary_find(&graph->key_names, name);
    return ordinal == NOT_FOUND ? 0 : graph->keys.items[ordinal]->computed;
}

bool graph_was_written(const Graph *graph, const char *name) {
    uint32_t ordinal = dictionary_find(&graph->key_names, text_of(name));
    return ordinal != NOT_FOUND && graph->keys.items[ordinal]->patches[KIND_VERTEX] &&
           graph->keys.items[ordinal]->patches[KIND_VERTEX]->written.count;
}

bool graph_set_computed(Graph *graph, const char *name, const Column *column) {
    GraphKey *key = graph->keys.items[dictionary_find(&graph->key_names, text_of(name))];
    Column *copy;
    TRY(ALLOCATE(graph->arena, copy, 1));
    *copy = column_empty(graph->arena);
    memset(key->columns[KIND_VERTEX], 0, sizeof key->columns[KIND_VERTEX]);
    key->columns[KIND_VERTEX][FACET_VALUES] = copy;
    key->complete[KIND_VERTEX] = true;
    return column_extend(copy, column, 0, column->rows);
}

static bool list_all_keys(const Graph *graph, TypeSet objects, Dictionary *names) {
    VECTOR_EACH(key, &graph->keys) {
        uint32_t ordinal;
        TRY(!(*key)->computed || dictionary_intern(names, value_text((*key)->name), &ordinal));
    }
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = graph->manifest->elements[kind];
        for (size_t i = 0; types_has(objects, kind) && i < elements->n_labels; i++) {
            for (size_t k = 0; k < elements->labels[i]->n_keys; k++) {
                uint32_t ordinal;
                TRY(dictionary_intern(names, text_of(elements->labels[i]->keys[k]->name),
                                      &ordinal));
            }
        }
    }
    return true;
}

bool graph_need_keys(Graph *graph, TypeSet objects, const Operand *names, size_t count,
                     bool details, GraphKeys *keys) {
    Dictionary chosen = {{graph->arena}};
    for (size_t i = 0; i < count; i++) {
        uint32_t ordinal;
        TRY(names[i].value.type != VALUE_STRING ||
            dictionary_intern(&chosen, value_text(names[i].value), &ordinal));
    }
    uint32_t *order;
    TRY(count || list_all_keys(graph, objects, &chosen));
    TRY(order = sort_identity(graph->arena, chosen.keys.count));
    sort_indexes(order, count ? 0 : chosen.keys.count, sort_order_of_texts, chosen.keys.items);

    *keys = (GraphKeys){0};
    for (size_t i = 0; i < chosen.keys.count; i++) {
        const GraphKey *key;
        TRY(key = graph_need_key(graph, objects, chosen.keys.items[order[i]], details));
        TRY(VECTOR_PUSH(graph->arena, keys, key));
    }
    return count || !graph->is_edited ||
           VECTOR_PUSH(graph->arena, &graph->open_keys, (OpenKeys){objects, keys});
}

void graph_need_ids(Graph *graph, TypeSet objects) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        graph->wanted[kind].ids |= types_has(objects, kind);
    }
}

TypeSet graph_stored_types(const Graph *graph, TypeSet objects, const char *name) {
    TypeSet types = 0;
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = graph->manifest->elements[kind];
        for (size_t i = 0; types_has(objects, kind) && i < elements->n_labels; i++) {
            const Key *key = schema_key(elements->labels[i], name);
            types |= key ? key->types : 0;
        }
    }
    return types;
}

TypeSet graph_key_types(const Graph *graph, TypeSet objects, const char *name) {
    TypeSet types = graph->is_edited           ? TYPES_STORED | TYPE_BIT(MULTI)
                    : objects & ~TYPES_ELEMENT ? TYPES_STORED
                                               : 0;
    types |= objects & TYPE_BIT(VERTEX) ? graph_computed_types(graph, text_of(name)) : 0;
    return types | graph_stored_types(graph, objects, name);
}

bool graph_need_selection(Graph *graph, Direction direction, const Operand *labels, size_t count,
                          EdgeSelection *selection) {
    const Elements *elements = graph->manifest->elements[KIND_EDGE];
    Indexes *chosen;
    bool all = true;
    TRY(ALLOCATE_ZEROED(graph->arena, chosen, 1));
    for (uint32_t label = 0; count && label < elements->n_labels; label++) {
        bool named = false;
        for (size_t i = 0; i < count; i++) {
            named |= labels[i].value.type == VALUE_STRING &&
                     text_is(value_text(labels[i].value), elements->labels[label]->name);
        }
        TRY(!named || VECTOR_PUSH(graph->arena, chosen, label));
        all &= named || elements->labels[label]->count == 0;
    }
    graph->has_edges = true;
    graph->walked |= direction;
    *selection = (EdgeSelection){direction, all ? NULL : chosen};
    return true;
}

/* A traversal that only adds edges does not load the projection's edges. */
static bool load(Graph *graph, ElementKind kind, const Wanted *wanted) {
    return (kind == KIND_EDGE && !graph->has_edges) ||
           projection_load(graph->projection, kind, wanted);
}

/* A key with a zero byte has no column: only a map can have one. */
static void find_columns(const Graph *graph, ElementKind kind, GraphKey *key) {
    for (Facet facet = FACET_VALUES; value_is_name(key->name) && facet_is_property(facet);
         facet++) {
        key->columns[kind][facet] =
            projection_column(graph->projection, kind, facet, key->name.text);
    }
}

bool graph_load_ids(Graph *graph, ElementKind kind) {
    TRY(load(graph, kind, &(Wanted){.ids = true}));
    graph->ids[kind] = projection_column(graph->projection, kind, FACET_ID, "");
    return true;
}

bool graph_open(Graph *graph, Projection *projection, Overlay *overlay) {
    graph->projection = projection;
    graph->overlay = overlay;
    for (ElementKind kind = KIND_VERTEX; overlay && kind < ELEMENT_KINDS; kind++) {
        VECTOR_EACH(patch, &overlay->edits[kind].patches) {
            TRY(graph_edit_key(graph, kind, text_of((*patch)->key)));
        }
    }

    graph->named |= graph->drops_edges ? graph->walked : DIRECTION_NONE;
    TRY(projection_require(projection, graph->walked));
    TRY(!graph->named || projection_require_edges(projection, graph->named & graph->walked));

    /* Where no step makes an edge, no object is one, whatever its TypeSet allows. */
    for (ElementKind kind = KIND_VERTEX; kind <= (graph->named ? KIND_EDGE : KIND_VERTEX); kind++) {
        TRY(load(graph, kind, &graph->wanted[kind]));
        graph->ids[kind] = projection_column(projection, kind, FACET_ID, "");
        VECTOR_EACH(key, &graph->keys) {
            find_columns(graph, kind, *key);
        }
    }
    return true;
}

static bool list_key(Arena *arena, GraphKeys *keys, const GraphKey *key) {
    size_t place = keys->count;
    while (place &&
           text_compare(value_text(keys->items[place - 1]->name), value_text(key->name)) > 0) {
        place--;
    }
    if (place == 0 || keys->items[place - 1] != key) {
        TRY(VECTOR_RESERVE(arena, keys, 1));
        memmove(keys->items + place + 1, keys->items + place,
                (keys->count++ - place) * sizeof(GraphKey *));
        keys->items[place] = key;
    }
    return true;
}

static bool attach_patch(Graph *graph, ElementKind kind, GraphKey *key) {
    TRY(key->patches[kind] = overlay_patch(graph->overlay, kind, value_text(key->name)));
    VECTOR_EACH(open, &graph->open_keys) {
        TRY(!types_has(open->objects, kind) || list_key(graph->arena, open->keys, key));
    }
    return true;
}

GraphKey *graph_edit_key(Graph *graph, ElementKind kind, Text name) {
    uint32_t ordinal;
    if (!need_key(graph, 0, name, false, &ordinal)) {
        return NULL;
    }
    GraphKey *key = graph->keys.items[ordinal];
    return key->patches[kind] || attach_patch(graph, kind, key) ? key : NULL;
}

bool graph_load_key(Graph *graph, ElementKind kind, GraphKey *key) {
    if (!key->complete[kind]) {
        Wanted wanted = {.details = true};
        TRY(wanted_add_key(graph->arena, &wanted, key->name.text) && load(graph, kind, &wanted));
        find_columns(graph, kind, key);
        key->complete[kind] = true;
    }
    return true;
}

bool graph_load_all_keys(Graph *graph, ElementKind kind, Arena *arena, GraphKeys *keys) {
    Dictionary names = {{arena}};
    TRY(list_all_keys(graph, types_of_kind(kind), &names));
    VECTOR_EACH(key, &graph->keys) {
        uint32_t ordinal;
        TRY(!(*key)->patches[kind] ||
            dictionary_intern(&names, value_text((*key)->name), &ordinal));
    }

    uint32_t *order;
    TRY((order = sort_identity(arena, names.keys.count)) &&
        load(graph, kind, &(Wanted){.all_keys = true, .details = true}));
    sort_indexes(order, names.keys.count, sort_order_of_texts, names.keys.items);
    for (size_t i = 0; i < names.keys.count; i++) {
        uint32_t ordinal;
        TRY(need_key(graph, 0, names.keys.items[order[i]], false, &ordinal));
        GraphKey *key = graph->keys.items[ordinal];
        if (!key->complete[kind]) {
            find_columns(graph, kind, key);
            key->complete[kind] = true;
        }
        TRY(VECTOR_PUSH(arena, keys, key));
    }
    return true;
}

void graph_refuse_remote(const Graph *graph, Value element) {
    (void)fail(arena_context(graph->arena), ERROR_INTERNAL,
               "rank %d was asked to read a %s that rank %d owns", graph->projection->mirrors.rank,
               kind_name(graph_kind(element)), handle_rank(element.word));
}

Value graph_element(const Graph *graph, ElementKind kind, uint64_t row) {
    const Projection *projection = graph->projection;
    int rank = projection->mirrors.rank;
    if (kind == KIND_VERTEX) {
        return graph_vertex(handle_of(rank, (VertexIndex)row));
    }
    const AddedElement *added = overlay_added(graph->overlay, kind, row);
    if (added) {
        uint64_t number = row - graph->overlay->edits[kind].stored;
        return graph_edge(added->source, FIRST_ADDED_ORDINAL + (uint32_t)number, false);
    }
    const EdgeIndex *starts = projection->sides[SIDE_OUT].starts;
    VertexIndex source = (VertexIndex)sorted_count_through(starts, projection->owned, row) - 1;
    return graph_edge(handle_of(rank, source), (uint32_t)(row - starts[source]), false);
}

/* `column` is passed by value, so that the compiler knows that stores to `values` do not change
 * it. */
ALWAYS_INLINE bool read_kind(const Graph *graph, const Batch *batch, const Value *objects,
                             ElementKind kind, const Column column, Value *values, bool *gaps) {
    uint8_t type = kind == KIND_VERTEX ? VALUE_VERTEX : VALUE_EDGE;
    bool all_longs = column_has_words(&column, graph_rows(graph, kind));
    const int64_t *longs = (const int64_t *)column.data.items;
    size_t found = 0;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        if (objects[i].type != type) {
            continue;
        }
        uint64_t row = graph_row(graph, objects[i]);
        TRY(row != NO_ROW);
        if (all_longs) {
            values[i] = value_of_long(longs[row]);
        } else {
            TRY(column_get(&column, row, batch->arena, &values[i]));
        }
        found += all_longs || values[i].type != VALUE_ABSENT;
    }
    *gaps &= found < batch->count;
    return true;
}

Value *graph_read_lane(const Graph *graph, const Batch *batch, Lane lane, const GraphKey *key,
                       bool *gaps) {
    Value *values;
    bool read = ALLOCATE_ZEROED(batch->arena, values, batch->count);
    *gaps = true;
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS && batch->filled & LANE(lane);
         kind++) {
        const Column *column = key->columns[kind][FACET_VALUES];
        read = read && (!column || !*gaps ||
                        read_kind(graph, batch, batch->lanes[lane], kind, *column, values, gaps));
    }
    return read ? values : NULL;
}
