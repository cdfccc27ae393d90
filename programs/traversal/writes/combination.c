#include "programs/traversal/writes/combination.h"

typedef struct Member {
    const GraphKey *key;
    size_t entry;  /* The index of the key's entry in the map. */
    size_t writes; /* How many writes in the key's patch are indexed. */
} Member;

struct Combination {
    Graph *graph;
    ElementKind kind;
    bool labelled;
    bool headed;
    VECTOR(Member) members;

    uint64_t misses;
    uint64_t rows; /* How many rows are indexed; 0 until the index is built. */
    Multimap index;
    Words crowded; /* Rows with several values under some key, which are always candidates. */
};

static bool add_combination(Combination like, GraphKey *const *keys, size_t count) {
    Graph *graph = like.graph;
    Combination *combination;
    TRY(ALLOCATE(graph->arena, combination, 1));
    *combination = like;
    for (size_t i = 0; i < count; i++) {
        TRY(!keys[i] || VECTOR_PUSH(graph->arena, &combination->members, (Member){keys[i], i}));
    }
    return VECTOR_PUSH(graph->arena, &graph->combinations, combination);
}

Combination *combination_find(Graph *graph, ElementKind kind, const Identity *identity,
                              GraphKey *const *keys, size_t count, Arena *scratch) {

    Combination like = {graph, kind, identity->label.type != VALUE_ABSENT,
                        identity->ends[SIDE_IN].type != VALUE_ABSENT, .index = {{graph->arena}}};
    Buffer name = {scratch};
    uint32_t ordinal;
    bool found = buffer_append(&name, (uint8_t[]){kind, like.labelled, like.headed}, 3) &&
                 buffer_append(&name, keys, count * sizeof(GraphKey *)) &&
                 dictionary_intern(&graph->combination_names, buffer_text(&name), &ordinal) &&
                 (ordinal < graph->combinations.count || add_combination(like, keys, count));
    buffer_release(&name);
    return found ? graph->combinations.items[ordinal] : NULL;
}

void combination_note_misses(Combination *combination, uint64_t misses) {
    combination->misses += misses;
}

static uint64_t hash_identity(const Combination *combination, Value label, Value head) {
    return hash_combine(combination->labelled ? search_hash(label) : 0,
                        combination->headed ? value_reference(head).word : 0);
}

static bool note_row(Combination *combination, uint64_t row, Arena *scratch) {
    const Graph *graph = combination->graph;
    Value element = graph_element(graph, combination->kind, row);
    uint64_t hash = hash_identity(combination, graph_label(graph, element),
                                  combination->headed ? graph_head(graph, element) : ABSENT_VALUE);
    bool crowded = false;
    VECTOR_EACH(member, &combination->members) {
        Value stored;
        TRY(graph_read_at(combination->kind, row, member->key, FACET_VALUES, scratch, &stored));
        if (stored.type == VALUE_ABSENT) {
            return true;
        }
        crowded |= stored.type == VALUE_MULTI;
        hash = crowded ? 0 : hash_combine(hash, search_hash(stored));
    }
    return crowded ? VECTOR_PUSH(graph->arena, &combination->crowded, row)
                   : multimap_add(&combination->index, hash, row);
}

/* Indexes the rows that were written or added since the last call. */
static bool catch_up(Combination *combination, Arena *parent) {
    Arena *scratch;
    TRY(scratch = arena_child(parent));
    VECTOR_EACH(member, &combination->members) {
        const Words *written = &member->key->patches[combination->kind]->written;
        for (; member->writes < written->count; member->writes++) {
            uint64_t row = written->items[member->writes];
            TRY(row >= combination->rows || note_row(combination, row, scratch));
        }
    }
    for (; combination->rows < graph_rows(combination->graph, combination->kind);
         combination->rows++) {
        TRY(note_row(combination, combination->rows, scratch));
    }
    arena_close(scratch);
    return true;
}

bool combination_list(Combination *combination, const Identity *identity, Value map, uint64_t most,
                      Arena *arena, Words *rows, bool *listed) {
    *listed = false;
    if (!combination->rows &&
        combination->misses <= graph_rows(combination->graph, combination->kind)) {
        return true;
    }
    TRY(catch_up(combination, arena));
    uint64_t hash = hash_identity(combination, identity->label, identity->ends[SIDE_IN]);
    VECTOR_EACH(member, &combination->members) {
        hash = hash_combine(hash, search_hash(map.items[2 * member->entry + 1]));
    }
    if (multimap_find(&combination->index, hash).count + combination->crowded.count >= most) {
        return true;
    }
    *listed = true;
    MULTIMAP_EACH(entry, &combination->index, hash) {
        TRY(VECTOR_PUSH(arena, rows, entry->number));
    }
    VECTOR_EACH(row, &combination->crowded) {
        TRY(VECTOR_PUSH(arena, rows, *row));
    }
    return true;
}
