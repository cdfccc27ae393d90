#include "programs/traversal/writes/multi_property.h"

enum {
    /* A list of more values is indexed once it has been searched this many times. */
    FEW_VALUES = 16
};

static size_t room_for(size_t count) {
    return (size_t)1 << bit_width(count - 1);
}

bool multi_property_make_room(Arena *arena, Value *multi) {
    Value *items;
    TRY(ALLOCATE(arena, items, room_for(multi->length)));
    multi->items = memcpy(items, multi->items, multi->length * sizeof *items);
    return true;
}

static bool allocate_facet(MultiProperty *multi, Facet facet, size_t least) {
    const Value *former = multi->facets[facet];
    size_t room = room_for(least);
    TRY(ALLOCATE(multi->editor->run->graph->overlay->arena, multi->facets[facet], room));
    for (size_t i = 0; i < room; i++) {
        multi->facets[facet][i] = former && i < multi->count ? former[i] : NULL_VALUE;
    }
    return true;
}

bool multi_property_open(GraphEditor *editor, Value vertex, MultiProperty *multi) {
    Graph *graph = editor->run->graph;
    const Cells *written = &editor->key->patches[KIND_VERTEX]->facets[FACET_VALUES];
    bool ours = cells_get(written, graph_row(graph, vertex)).type == VALUE_MULTI;
    *multi = (MultiProperty){editor, vertex};
    TRY(graph_load_key(graph, KIND_VERTEX, editor->key) &&
        graph_id(graph, vertex, editor->scratch, &multi->vertex_id));
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        Value stored;
        const Value *items;
        TRY(graph_read(graph, vertex, editor->key, facet, editor->scratch, &stored));
        size_t count = value_each(&stored, &items);
        multi->count = facet == FACET_VALUES ? count : multi->count;
        if (count && ours) {
            multi->facets[facet] = (Value *)stored.items;
        } else if (count && multi->count) {
            TRY(allocate_facet(multi, facet, multi->count));
            for (size_t i = 0; i < SMALLER(count, multi->count); i++) {
                multi->facets[facet][i] = items[i];
                TRY(value_keep(graph->overlay->arena, &multi->facets[facet][i]));
            }
        }
    }
    return true;
}

bool multi_property_store(const MultiProperty *multi) {
    const Graph *graph = multi->editor->run->graph;
    Value facets[FACET_METAS + 1] = {NULL_VALUE};
    for (Facet facet = FACET_VALUES; multi->count && facet_is_property(facet); facet++) {
        const Value *items = multi->facets[facet];
        if (items && (multi->count > 1 || items->type != VALUE_NULL)) {
            facets[facet] =
                multi->count > 1 ? value_of_items(VALUE_MULTI, items, multi->count) : *items;
        }
    }
    return patch_set(graph->overlay, multi->editor->key->patches[KIND_VERTEX],
                     graph_row(graph, multi->vertex), facets);
}

Value multi_property_get(const MultiProperty *multi, Facet facet, size_t index) {
    return multi->facets[facet] ? multi->facets[facet][index] : NULL_VALUE;
}

bool multi_property_set(MultiProperty *multi, Facet facet, size_t index, Value value) {
    TRY(multi->facets[facet] || allocate_facet(multi, facet, multi->count));
    multi->facets[facet][index] = value;
    return true;
}

static Value derived_id(const MultiProperty *multi, size_t ordinal) {
    return id_of_property(multi->vertex_id, value_text(multi->editor->key->name), (uint32_t)ordinal,
                          schema_property_id_bits(multi->editor->run->graph->manifest));
}

static Value id_at(const MultiProperty *multi, size_t index) {
    Value given = multi_property_get(multi, FACET_PROPERTY_IDS, index);
    return given.type == VALUE_NULL ? derived_id(multi, index) : given;
}

static bool find_index(const MultiProperty *multi, MultiIndex **state) {
    GraphEditor *editor = multi->editor;
    Arena *arena = editor->scratch;
    uint32_t ordinal;
    if (!editor->indexes) {
        TRY(ALLOCATE(arena, editor->indexes, 1));
        *editor->indexes = (MultiIndexes){{arena}, .places = {{arena}}};
    }
    MultiIndexes *indexes = editor->indexes;
    TRY(hash_table_intern(&indexes->arrays, (uintptr_t)multi->facets[FACET_VALUES], &ordinal));
    TRY(ordinal < indexes->each.count || VECTOR_PUSH(arena, &indexes->each, (MultiIndex){0}));
    *state = &indexes->each.items[ordinal];
    return true;
}

static uint64_t index_key(const MultiProperty *multi, Value value) {
    return hash_combine((uintptr_t)multi->facets[FACET_VALUES], value_hash(value));
}

static bool index_add(const MultiProperty *multi, Value value, size_t index) {
    return multimap_add(&multi->editor->indexes->places, index_key(multi, value), index);
}

static bool holds_at(const MultiProperty *multi, size_t index, Value value, Value id) {
    return (!value.type || value_same(multi_property_get(multi, FACET_VALUES, index), value)) &&
           (!id.type || value_same(id_at(multi, index), id));
}

bool multi_property_find(const MultiProperty *multi, Value value, Value id, size_t *index) {
    MultiIndex *state = NULL;
    TRY(multi->count <= FEW_VALUES || find_index(multi, &state));
    if (!state || state->searches++ < FEW_VALUES) {
        for (*index = 0; *index < multi->count && !holds_at(multi, *index, value, id);) {
            ++*index;
        }
        return true;
    }
    for (; state->indexed < multi->count; state->indexed++) {
        Value each = multi_property_get(multi, FACET_VALUES, state->indexed);
        TRY(!each.type || (index_add(multi, each, state->indexed) &&
                           index_add(multi, id_at(multi, state->indexed), state->indexed)));
    }
    *index = multi->count;
    MULTIMAP_EACH(entry, &multi->editor->indexes->places, index_key(multi, id.type ? id : value)) {
        if (entry->number < multi->count && holds_at(multi, entry->number, value, id)) {
            *index = entry->number;
            break;
        }
    }
    return true;
}

bool multi_property_append(MultiProperty *multi, Value value) {
    size_t index = multi->count;
    if (index == VALUE_LONGEST) {
        return fail(multi->editor->run->context, ERROR_LIMIT,
                    "a vertex may have at most %d values under one key", VALUE_LONGEST);
    }
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        if (multi->facets[facet]) {
            TRY((index & (index - 1)) || allocate_facet(multi, facet, index + 1));
            multi->facets[facet][index] = NULL_VALUE;
        }
    }
    /* A value that has moved up keeps the id of its former position, so the new value's derived id
     * may be taken. */
    size_t ordinal = index;
    for (size_t taken; multi->facets[FACET_PROPERTY_IDS]; ordinal += index) {
        TRY(multi_property_find(multi, ABSENT_VALUE, derived_id(multi, ordinal), &taken));
        if (taken == index) {
            break;
        }
    }
    multi->count++;
    return multi_property_set(multi, FACET_VALUES, index, value) &&
           (ordinal == index ||
            multi_property_set(multi, FACET_PROPERTY_IDS, index, derived_id(multi, ordinal)));
}

bool multi_property_close_gaps(MultiProperty *multi) {
    size_t kept = 0;
    for (size_t i = 0; i < multi->count; i++) {
        if (multi->facets[FACET_VALUES][i].type == VALUE_ABSENT) {
            continue;
        }
        TRY(kept == i || multi_property_set(multi, FACET_PROPERTY_IDS, i, id_at(multi, i)));
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            if (multi->facets[facet]) {
                multi->facets[facet][kept] = multi->facets[facet][i];
            }
        }
        kept++;
    }
    multi->count = kept;
    return multi_property_store(multi);
}

bool multi_property_set_id(MultiProperty *multi, size_t index, Value id) {
    return multi_property_set(multi, FACET_PROPERTY_IDS, index, id) &&
           (!multi->editor->indexes || index_add(multi, id, index));
}

bool multi_property_remove(MultiProperty *multi, size_t index, Value property) {
    GraphEditor *editor = multi->editor;
    multi->facets[FACET_VALUES][index] = ABSENT_VALUE;
    if (multi->count <= FEW_VALUES) {
        return multi_property_close_gaps(multi);
    }

    MultiIndex *state;
    TRY(find_index(multi, &state));
    TRY(state->has_gaps || VECTOR_PUSH(editor->scratch, &editor->indexes->gapped, property));
    state->has_gaps = true;
    return multi_property_store(multi);
}
