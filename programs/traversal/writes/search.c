/* An index gives candidates, which are then tested. So it may keep what no longer holds. */
#include "programs/traversal/writes/search.h"

#include "base/number.h"
#include "base/sort.h"
#include "programs/traversal/writes/composite_index.h"

enum {
    FEW_CANDIDATES = 16
};

typedef struct Search {
    Graph *graph;
    ElementKind kind;
    Arena *arena;
    Words rows; /* The candidates. */
    /* The index that would have spared the candidates that fail; or NULL. */
    CompositeIndex *composite;
} Search;

static bool add_indexed(Search *search, const Multimap *index, uint64_t key) {
    MULTIMAP_EACH(entry, index, key) {
        TRY(VECTOR_PUSH(search->arena, &search->rows, entry->number));
    }
    return true;
}

/* Lists the candidates for an id. The projection has an index of its own vertices; all other rows
 * are indexed here. */
static bool list_by_id(Search *search, Value id) {
    Graph *graph = search->graph;
    Edits *edits = &graph->overlay->edits[search->kind];
    TRY(graph->ids[search->kind] || graph_load_ids(graph, search->kind));
    if (search->kind == KIND_VERTEX) {
        VertexIndex vertex = projection_find(graph->projection, id);
        TRY(vertex == NOT_FOUND || VECTOR_PUSH(search->arena, &search->rows, vertex));
        edits->indexed_rows = LARGER(edits->indexed_rows, edits->stored);
    }
    for (; edits->indexed_rows < graph_rows(graph, search->kind); edits->indexed_rows++) {
        Value each;
        TRY(graph_id_at(graph, search->kind, edits->indexed_rows, search->arena, &each) &&
            multimap_add(&edits->by_id, value_hash(id_normal(each)), edits->indexed_rows));
    }
    return add_indexed(search, &edits->by_id, value_hash(id_normal(id)));
}

uint64_t search_hash(Value value) {
    if (value_is_number(value)) {
        return sort_key_of_real(number_to_real(value) + 0.0);
    }
    if (!value_has_items(value)) {
        return value_hash(value);
    }
    uint64_t sum = value.length;
    for (size_t i = 0; i < value.length; i++) {
        sum += hash_mix(search_hash(value.items[i]));
    }
    return sum;
}

bool search_note(KeyPatch *patch, uint64_t row, Value value) {
    return multimap_add(patch->index, search_hash(value), row);
}

static bool index_key(const Search *search, const GraphKey *key) {
    const Graph *graph = search->graph;
    KeyPatch *patch = key->patches[search->kind];
    Arena *scratch;
    TRY((scratch = arena_child(search->arena)) && ALLOCATE(graph->overlay->arena, patch->index, 1));
    *patch->index = (Multimap){{graph->overlay->arena}};
    for (uint64_t row = 0; row < graph_rows(graph, search->kind); row++) {
        Value stored;
        const Value *values;
        TRY(graph_read_at(search->kind, row, key, FACET_VALUES, scratch, &stored));
        for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
            TRY(search_note(patch, row, values[i]));
        }
    }
    arena_close(scratch);
    return true;
}

/* Lists the candidates by the most selective key or, if that leaves many, by a composite index of
 * all keys. */
static bool list_by_values(Search *search, const Identity *identity, Value map,
                           GraphKey *const *keys) {
    const Multimap *best = NULL;
    uint64_t best_hash = 0;
    for (size_t i = 0; i < map.length / 2; i++) {
        if (keys[i]) {
            const KeyPatch *patch = keys[i]->patches[search->kind];
            uint64_t hash = search_hash(map.items[2 * i + 1]);
            TRY(patch->index || index_key(search, keys[i]));
            if (!best ||
                multimap_find(patch->index, hash).count < multimap_find(best, best_hash).count) {
                best = patch->index;
                best_hash = hash;
            }
        }
    }
    uint64_t count =
        best ? multimap_find(best, best_hash).count : graph_rows(search->graph, search->kind);
    bool listed = false;
    if (count > FEW_CANDIDATES) {
        TRY(search->composite = composite_index_find(search->graph, search->kind, identity, keys,
                                                     map.length / 2, search->arena));
        TRY(composite_index_list(search->composite, identity, map, count, search->arena,
                                 &search->rows, &listed));
    }
    for (uint64_t row = 0; !listed && !best && row < count; row++) {
        TRY(VECTOR_PUSH(search->arena, &search->rows, row));
    }
    return (listed || !best || add_indexed(search, best, best_hash)) &&
           sort_keys(search->arena, search->rows.items, NULL, search->rows.count);
}

static bool list_leaving(Search *search, VertexIndex source) {
    const Overlay *overlay = search->graph->overlay;
    const Projection *projection = search->graph->projection;
    EdgeRange range = source < projection->owned
                          ? adjacency_row(&projection->sides[SIDE_OUT], source)
                          : (EdgeRange){0};
    for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
        TRY(VECTOR_PUSH(search->arena, &search->rows, edge));
    }
    MULTIMAP_EACH(entry, &overlay->leaving, source) {
        TRY(VECTOR_PUSH(search->arena, &search->rows,
                        overlay->edits[KIND_EDGE].stored + entry->number));
    }
    return true;
}

bool search_note_edge(Graph *graph, Value edge) {
    Overlay *overlay = graph->overlay;
    return hash_table_find(&overlay->indexed_sources, edge.word) == NOT_FOUND ||
           multimap_add(&overlay->by_ends, hash_combine(edge.word, graph_head(graph, edge).word),
                        graph_row(graph, edge));
}

/* A source with many edges has them indexed by their heads. */
static bool list_by_ends(Search *search, VertexHandle source, Value target) {
    Graph *graph = search->graph;
    Overlay *overlay = graph->overlay;
    if (handle_rank(source) != arena_context(search->arena)->rank) {
        return true;
    }
    if (target.type == VALUE_ABSENT ||
        hash_table_find(&overlay->indexed_sources, source) == NOT_FOUND) {
        uint32_t ordinal;
        TRY(list_leaving(search, handle_index(source)));
        if (target.type == VALUE_ABSENT || search->rows.count <= FEW_CANDIDATES) {
            return true;
        }
        TRY(hash_table_intern(&overlay->indexed_sources, source, &ordinal));
        VECTOR_EACH(row, &search->rows) {
            TRY(search_note_edge(graph, graph_element(graph, KIND_EDGE, *row)));
        }
        search->rows.count = 0;
    }
    return add_indexed(search, &overlay->by_ends,
                       hash_combine(source, value_reference(target).word));
}

static bool has_label(const Graph *graph, Value element, Value label) {
    Value stored = graph_label(graph, element);
    return element.type == VALUE_VERTEX && label.type == VALUE_STRING
               ? schema_label_matches(value_text(stored), value_text(label))
               : value_same(stored, label);
}

static bool has_identity(const Search *search, Value element, const Identity *identity,
                         bool *passes) {
    const Graph *graph = search->graph;
    Value id;
    const Value *ends = identity->ends;
    *passes = !graph_lacks(graph, element) &&
              (!identity->label.type || has_label(graph, element, identity->label)) &&
              (!ends[SIDE_OUT].type || value_same(ends[SIDE_OUT], graph_tail(element))) &&
              (!ends[SIDE_IN].type || value_same(ends[SIDE_IN], graph_head(graph, element)));
    if (*passes && identity->id.type) {
        TRY(graph_id(graph, element, search->arena, &id));
        *passes = id_compare(id, identity->id) == 0;
    }
    return true;
}

static bool has_value(const Search *search, Value element, const GraphKey *key, Value sought,
                      bool *passes) {
    Value stored;
    const Value *values;
    TRY(graph_read(search->graph, element, key, FACET_VALUES, search->arena, &stored));
    *passes = false;
    for (size_t i = 0, count = value_each(&stored, &values); i < count && !*passes; i++) {
        *passes = value_equal(values[i], sought);
    }
    return true;
}

bool search_by_map(Graph *graph, ElementKind kind, const Identity *identity, Value map,
                   Arena *arena, Values *found) {
    Search search = {graph, kind, arena};
    GraphKey **keys;
    TRY(ALLOCATE_ZEROED(arena, keys, map.length / 2));
    for (size_t i = 0; i < map.length / 2; i++) {
        TRY(map.items[2 * i].type != VALUE_STRING ||
            ((keys[i] = graph_edit_key(graph, kind, value_text(map.items[2 * i]))) &&
             graph_load_key(graph, kind, keys[i])));
    }
    const Value *ends = identity->ends;
    TRY(ends[SIDE_OUT].type
            ? list_by_ends(&search, value_reference(ends[SIDE_OUT]).word, ends[SIDE_IN])
        : identity->id.type ? list_by_id(&search, identity->id)
                            : list_by_values(&search, identity, map, keys));
    TRY(!identity->id.type || graph->ids[kind] || graph_load_ids(graph, kind));

    size_t known = found->count;
    for (size_t i = 0; i < search.rows.count; i++) {
        Value element = graph_element(graph, kind, search.rows.items[i]);
        bool passes = i == 0 || search.rows.items[i] != search.rows.items[i - 1];
        TRY(!passes || has_identity(&search, element, identity, &passes));
        for (size_t k = 0; passes && k < map.length / 2; k++) {
            TRY(!keys[k] || has_value(&search, element, keys[k], map.items[2 * k + 1], &passes));
        }
        TRY(!passes || VECTOR_PUSH(arena, found, element));
    }
    if (search.composite) {
        composite_index_note_misses(search.composite, search.rows.count - (found->count - known));
    }
    arena_release(search.rows.items);
    return true;
}

bool search_by_id(Graph *graph, ElementKind kind, Value id, Arena *arena, Values *found) {
    return !id_is_valid(id) ||
           search_by_map(graph, kind, &(Identity){id}, (Value){VALUE_MAP}, arena, found);
}
