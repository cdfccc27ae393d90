#include "programs/traversal/writes/composite_index.h"

typedef struct Member {
    const GraphKey *key;
    size_t entry;  /* The index of the key's entry in the map. */
    size_t writes; /* How many writes in the key's patch are indexed. */
} Member;

struct CompositeIndex {
    Graph *graph;
    ElementKind kind;
    bool by_label;
    bool by_head;
    VECTOR(Member) members;

    uint64_t misses;
    uint64_t rows; /* How many rows are indexed; 0 until the index is built. */
    Multimap index;
    Words multi_valued; /* Rows with several values under some key, which are always candidates. */
};

static bool add_index(CompositeIndex like, GraphKey *const *keys, size_t count) {
    Graph *graph = like.graph;
    CompositeIndex *composite;
    TRY(ALLOCATE(graph->arena, composite, 1));
    *composite = like;
    for (size_t i = 0; i < count; i++) {
        TRY(!keys[i] || VECTOR_PUSH(graph->arena, &composite->members, (Member){keys[i], i}));
    }
    return VECTOR_PUSH(graph->arena, &graph->composite_indexes, composite);
}

CompositeIndex *composite_index_find(Graph *graph, ElementKind kind, const Identity *identity,
                                     GraphKey *const *keys, size_t count, Arena *scratch) {

    CompositeIndex like = {graph, kind, identity->label.type != VALUE_ABSENT,
                           identity->ends[SIDE_IN].type != VALUE_ABSENT, .index = {{graph->arena}}};
    Buffer name = {scratch};
    uint32_t ordinal;
    bool found = buffer_append(&name, (uint8_t[]){kind, like.by_label, like.by_head}, 3) &&
                 buffer_append(&name, keys, count * sizeof(GraphKey *)) &&
                 dictionary_intern(&graph->composite_index_names, buffer_text(&name), &ordinal) &&
                 (ordinal < graph->composite_indexes.count || add_index(like, keys, count));
    buffer_release(&name);
    return found ? graph->composite_indexes.items[ordinal] : NULL;
}

void composite_index_note_misses(CompositeIndex *composite, uint64_t misses) {
    composite->misses += misses;
}

static uint64_t hash_identity(const CompositeIndex *composite, Value label, Value head) {
    return hash_combine(composite->by_label ? search_hash(label) : 0,
                        composite->by_head ? value_reference(head).word : 0);
}

static bool note_row(CompositeIndex *composite, uint64_t row, Arena *scratch) {
    const Graph *graph = composite->graph;
    Value element = graph_element(graph, composite->kind, row);
    uint64_t hash = hash_identity(composite, graph_label(graph, element),
                                  composite->by_head ? graph_head(graph, element) : ABSENT_VALUE);
    bool multi_valued = false;
    VECTOR_EACH(member, &composite->members) {
        Value stored;
        TRY(graph_read_at(composite->kind, row, member->key, FACET_VALUES, scratch, &stored));
        if (stored.type == VALUE_ABSENT) {
            return true;
        }
        multi_valued |= stored.type == VALUE_MULTI;
        hash = multi_valued ? 0 : hash_combine(hash, search_hash(stored));
    }
    return multi_valued ? VECTOR_PUSH(graph->arena, &composite->multi_valued, row)
                        : multimap_add(&composite->index, hash, row);
}

/* Indexes the rows that were written or added since the last call. */
static bool catch_up(CompositeIndex *composite, Arena *parent) {
    Arena *scratch;
    TRY(scratch = arena_child(parent));
    VECTOR_EACH(member, &composite->members) {
        const Words *written = &member->key->patches[composite->kind]->written;
        for (; member->writes < written->count; member->writes++) {
            uint64_t row = written->items[member->writes];
            TRY(row >= composite->rows || note_row(composite, row, scratch));
        }
    }
    for (; composite->rows < graph_rows(composite->graph, composite->kind); composite->rows++) {
        TRY(note_row(composite, composite->rows, scratch));
    }
    arena_close(scratch);
    return true;
}

bool composite_index_list(CompositeIndex *composite, const Identity *identity, Value map,
                          uint64_t most, Arena *arena, Words *rows, bool *listed) {
    *listed = false;
    if (!composite->rows && composite->misses <= graph_rows(composite->graph, composite->kind)) {
        return true;
    }
    TRY(catch_up(composite, arena));
    uint64_t hash = hash_identity(composite, identity->label, identity->ends[SIDE_IN]);
    VECTOR_EACH(member, &composite->members) {
        hash = hash_combine(hash, search_hash(map.items[2 * member->entry + 1]));
    }
    if (multimap_find(&composite->index, hash).count + composite->multi_valued.count >= most) {
        return true;
    }
    *listed = true;
    MULTIMAP_EACH(entry, &composite->index, hash) {
        TRY(VECTOR_PUSH(arena, rows, entry->number));
    }
    VECTOR_EACH(row, &composite->multi_valued) {
        TRY(VECTOR_PUSH(arena, rows, *row));
    }
    return true;
}
