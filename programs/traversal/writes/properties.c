#include "programs/traversal/writes/properties.h"

#include "programs/traversal/collection.h"
#include "programs/traversal/property.h"
#include "programs/traversal/writes/search.h"

enum {
    /* A list of more values is indexed once it has been searched this many times. */
    FEW_VALUES = 16
};

Cardinality cardinality_of(Value token) {
    return value_is_token(token, "Cardinality.single") ? CARDINALITY_SINGLE
           : value_is_token(token, "Cardinality.list") ? CARDINALITY_LIST
           : value_is_token(token, "Cardinality.set")  ? CARDINALITY_SET
                                                       : CARDINALITY_DEFAULT;
}

bool name_check(Context *context, const Step *step, const char *what, Value name) {
    if (name.type == VALUE_TOKEN) {
        return step_fail(context, step, "%.*s cannot be set here",
                         TEXT_ARGUMENTS(value_text(name)));
    }
    if (name.type != VALUE_STRING) {
        return step_fail(context, step, "a %s must be a string, and this is of type %s", what,
                         value_type_name(name.type));
    }
    if (name.length == 0 || name.length > LONGEST_NAME || !value_is_name(name)) {
        return step_fail(context, step, "a %s must be 1 to %d bytes of text", what, LONGEST_NAME);
    }
    return *name.text != '~' ||
           step_fail(context, step, "the %s \"%.*s\" begins with ~, which is kept for hidden ones",
                     what, TEXT_ARGUMENTS(value_text(name)));
}

/* Gives the value as the store holds it, in the overlay's arena. */
static bool keep_value(const GraphEditor *editor, Value *value, int depth) {
    Arena *arena = editor->run->graph->overlay->arena;
    if (value->type < VALUE_LIST) {
        return !value_has_text(*value) || value_keep(arena, value);
    }
    TRY(value->type != VALUE_BAG || collection_to_list(editor->scratch, *value, value));
    if (value->type > VALUE_MAP && value->type != VALUE_ENTRY) {
        return editor_fail(editor,
                           "a property cannot hold a value of type %s; store its id() or "
                           "its values",
                           value_type_name(value->type));
    }
    if (depth + 2 >= VALUE_DEEPEST) {
        return syntax_fail(editor->run->context, editor->run->op->step->syntax, ERROR_LIMIT,
                           "a property's collections may nest at most %d deep", VALUE_DEEPEST - 2);
    }
    TRY(value_collect(arena, value->type == VALUE_ENTRY ? VALUE_MAP : value->type, value->items,
                      value->length, value));
    for (size_t i = 0; i < value->length; i++) {
        TRY(keep_value(editor, (Value *)&value->items[i], depth + 1));
    }
    return true;
}

static bool choose_key(GraphEditor *editor, ElementKind kind, Value name) {
    if (editor->key && editor->kind == kind && name.type == VALUE_STRING &&
        text_equal(value_text(name), value_text(editor->key->name))) {
        return true;
    }
    editor->kind = kind;
    editor->label = NULL;
    return (editor->key = graph_edit_key(editor->run->graph, kind, value_text(name)));
}

static bool choose_checked_key(GraphEditor *editor, ElementKind kind, Value name) {
    return name_check(editor->run->context, editor->run->op->step, "key", name) &&
           choose_key(editor, kind, name);
}

static bool find_declaration(GraphEditor *editor, Value element) {
    const Graph *graph = editor->run->graph;
    const Manifest *schema = graph->overlay->commit->next;
    const char *label = graph_label(graph, element).text;
    const char *refusal = NULL;
    if (label != editor->label) {
        editor->declared = constraints_of_key(schema, editor->kind, label, editor->key->name.text);
        editor->label = label;
    }
    TRY(editor->declared.exists || constraints_check_name(editor->scratch, schema, editor->kind,
                                                          label, editor->key->name.text, &refusal));
    return !refusal || editor_fail(editor, "%s", refusal);
}

/* As in JanusGraph, Cardinality.single may be given for any key, to replace all its values. */
static bool choose_cardinality(const GraphEditor *editor, Assignment *assignment) {
    Cardinality declared = editor->declared.cardinality;
    Cardinality given = assignment->cardinality;
    assignment->cardinality = given                 ? given
                              : declared            ? declared
                              : assignment->appends ? CARDINALITY_LIST
                                                    : CARDINALITY_DEFAULT;
    return !declared || !cardinality_appends(given) || given == declared ||
           editor_fail(editor, "@%s.%s has the cardinality %s, not %s", editor->label,
                       editor->key->name.text, CARDINALITY_NAMES[declared],
                       CARDINALITY_NAMES[given]);
}

static bool conform(const GraphEditor *editor, Value *value) {
    const DeclaredType *type = editor->declared.type;
    bool fits = true;
    ValueType given = value->type;
    TRY(!type || declared_convert(editor->scratch, type, value, &fits));
    return fits ||
           editor_fail(editor, "@%s.%s is declared as %s, which cannot hold this %s", editor->label,
                       editor->key->name.text, type->name, value_type_name(given));
}

/* The properties of a vertex under the editor's key, in arrays of the overlay that are changed in
 * place. Each has room up to the next power of two. */
typedef struct MultiProperty {
    GraphEditor *editor;
    Value vertex;
    Value vertex_id;
    size_t count;
    Value *facets[FACET_METAS + 1]; /* NULL where all would be null. */
} MultiProperty;

static size_t room_for(size_t count) {
    return (size_t)1 << bit_width(count - 1);
}

bool property_make_room(Arena *arena, Value *multi) {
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

static bool multi_property_open(GraphEditor *editor, Value vertex, MultiProperty *multi) {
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

static bool multi_property_store(const MultiProperty *multi) {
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

static Value multi_property_get(const MultiProperty *multi, Facet facet, size_t index) {
    return multi->facets[facet] ? multi->facets[facet][index] : NULL_VALUE;
}

static bool multi_property_set(MultiProperty *multi, Facet facet, size_t index, Value value) {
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

typedef struct MultiIndex {
    size_t searches;
    size_t indexed; /* How many of its values are indexed. */
    bool has_gaps;
} MultiIndex;

/* The indexes of long lists. A list is known by the address of its array of values, in which
 * nothing moves until gaps are closed. */
typedef struct MultiIndexes {
    HashTable arrays;
    VECTOR(MultiIndex) each;
    Multimap places; /* By the array, and a value or an id. */
    Values gapped;   /* A removed property of each list that has gaps. */
} MultiIndexes;

static bool find_index(const MultiProperty *multi, MultiIndex **entry_index) {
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
    *entry_index = &indexes->each.items[ordinal];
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

/* Finds the position with that value and id, either of which may be absent. Gives the count if
 * there is none. */
static bool multi_property_find(const MultiProperty *multi, Value value, Value id, size_t *index) {
    MultiIndex *entry_index = NULL;
    TRY(multi->count <= FEW_VALUES || find_index(multi, &entry_index));
    if (!entry_index || entry_index->searches++ < FEW_VALUES) {
        for (*index = 0; *index < multi->count && !holds_at(multi, *index, value, id);) {
            ++*index;
        }
        return true;
    }
    for (; entry_index->indexed < multi->count; entry_index->indexed++) {
        Value each = multi_property_get(multi, FACET_VALUES, entry_index->indexed);
        TRY(!each.type ||
            (index_add(multi, each, entry_index->indexed) &&
             index_add(multi, id_at(multi, entry_index->indexed), entry_index->indexed)));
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

static bool multi_property_append(MultiProperty *multi, Value value) {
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

/* Removes the gaps, which are absent values, and stores the list. */
static bool close_gaps(MultiProperty *multi) {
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

static bool set_meta(MultiProperty *multi, size_t index, Value key, Value value) {
    const GraphEditor *editor = multi->editor;
    Value former = multi_property_get(multi, FACET_METAS, index);
    Value *items;
    size_t count = 0;
    TRY(ALLOCATE(editor->run->graph->overlay->arena, items, former.length + 2));
    for (size_t i = 0; i < former.length; i += 2) {
        if (!value_same(former.items[i], key)) {
            items[count++] = former.items[i];
            items[count++] = former.items[i + 1];
        }
    }
    if (value.type != VALUE_NULL) {
        TRY(name_check(editor->run->context, editor->run->op->step, "key", key));
        TRY(keep_value(editor, &key, 1) && keep_value(editor, &value, 1));
        items[count++] = key;
        items[count++] = value;
    }
    return multi_property_set(multi, FACET_METAS, index,
                              count ? value_of_items(VALUE_MAP, items, count) : NULL_VALUE);
}

static bool set_property_id(MultiProperty *multi, size_t index, Value id) {
    TRY(id_is_valid(id) ||
        editor_fail(multi->editor, "an id must be an integer or text, and this is of type %s",
                    value_type_name(id.type)));
    return keep_value(multi->editor, &id, 0) &&
           multi_property_set(multi, FACET_PROPERTY_IDS, index, id) &&
           (!multi->editor->indexes || index_add(multi, id, index));
}

static bool assign_among_several(GraphEditor *editor, Value vertex, Assignment assignment) {
    MultiProperty multi;
    TRY(multi_property_open(editor, vertex, &multi));
    if (assignment.cardinality <= CARDINALITY_SINGLE) {
        multi = (MultiProperty){editor, vertex, multi.vertex_id};
    }
    size_t index = multi.count;
    TRY(assignment.cardinality != CARDINALITY_SET ||
        multi_property_find(&multi, assignment.value, ABSENT_VALUE, &index));
    TRY(index < multi.count || multi_property_append(&multi, assignment.value));
    for (size_t i = 0; i < assignment.metas.length; i += 2) {
        const Value *meta = &assignment.metas.items[i];
        TRY(value_is_token(meta[0], "T.id") ? set_property_id(&multi, index, meta[1])
                                            : set_meta(&multi, index, meta[0], meta[1]));
    }
    return multi_property_store(&multi);
}

static bool assign_to_element(GraphEditor *editor, Value element, Assignment assignment) {
    const Graph *graph = editor->run->graph;
    ElementKind kind = graph_kind(element);
    TRY(choose_checked_key(editor, kind, assignment.key));
    KeyPatch *patch = editor->key->patches[kind];
    uint64_t row = graph_row(graph, element);
    if (assignment.value.type == VALUE_NULL) {
        return cardinality_appends(assignment.cardinality) ||
               patch_set(graph->overlay, patch, row, (Value[FACET_METAS + 1]){NULL_VALUE});
    }
    TRY(find_declaration(editor, element) && choose_cardinality(editor, &assignment));
    TRY(conform(editor, &assignment.value) && keep_value(editor, &assignment.value, 0));
    TRY(!patch->index || search_note(patch, row, assignment.value));

    const AddedElement *added = overlay_added(graph->overlay, kind, row);
    bool replaces = !cardinality_appends(assignment.cardinality) ||
                    (added && cells_get(&patch->facets[FACET_VALUES], row).type == VALUE_ABSENT);
    return kind == KIND_EDGE || (replaces && assignment.metas.length == 0)
               ? patch_set(graph->overlay, patch, row, (Value[FACET_METAS + 1]){assignment.value})
               : assign_among_several(editor, element, assignment);
}

/* `*index` is the list's count if the property is gone. A value that replaces another gets the same
 * id, so a property is known by both. */
static bool open_property(GraphEditor *editor, Value property, MultiProperty *multi,
                          size_t *index) {
    TRY(choose_key(editor, KIND_VERTEX, property.items[PROPERTY_KEY]) &&
        multi_property_open(editor, property.items[PROPERTY_ELEMENT], multi));
    return multi_property_find(multi, property.items[PROPERTY_VALUE], property.items[PROPERTY_ID],
                               index);
}

static bool assign_meta(GraphEditor *editor, Value *property, Value key, Value value) {
    MultiProperty multi;
    size_t index;
    TRY(open_property(editor, *property, &multi, &index));
    if (index == multi.count) {
        return value.type == VALUE_NULL || editor_fail(editor, "the property has been dropped");
    }
    TRY(set_meta(&multi, index, key, value) && multi_property_store(&multi));
    Value items[PROPERTY_METAS + 1];
    memcpy(items, property->items, PROPERTY_METAS * sizeof *items);
    items[PROPERTY_METAS] = multi_property_get(&multi, FACET_METAS, index);
    return value_collect(editor->scratch, VALUE_VERTEX_PROPERTY, items,
                         LENGTH(items) - (items[PROPERTY_METAS].type == VALUE_NULL), property);
}

bool property_assign(GraphEditor *editor, Value *object, Assignment assignment) {
    if (assignment.value.type == VALUE_ENTRY && cardinality_of(assignment.value.items[0])) {
        assignment.cardinality = cardinality_of(assignment.value.items[0]);
        assignment.value = assignment.value.items[1];
    }
    if (!value_has_properties(*object)) {
        return editor_fail(editor, "only elements have properties, and this is of type %s",
                           value_type_name(object->type));
    }
    if (assignment.cardinality && object->type != VALUE_VERTEX) {
        return editor_fail(editor, "only the properties of a vertex have a cardinality");
    }
    if (object->type == VALUE_VERTEX_PROPERTY) {
        return assign_meta(editor, object, assignment.key, assignment.value);
    }
    return graph_lacks(editor->run->graph, *object)
               ? editor_fail(editor, "the %s has been dropped", kind_name(graph_kind(*object)))
               : assign_to_element(editor, *object, assignment);
}

bool property_remove(GraphEditor *editor, Value property) {
    const Graph *graph = editor->run->graph;
    Value holder = property.items[PROPERTY_ELEMENT];
    if (holder.type == VALUE_VERTEX_PROPERTY) {
        return assign_meta(editor, &holder, property.items[PROPERTY_KEY], NULL_VALUE);
    }
    if (holder.type == VALUE_EDGE) {
        return choose_key(editor, KIND_EDGE, property.items[PROPERTY_KEY]) &&
               patch_set(graph->overlay, editor->key->patches[KIND_EDGE], graph_row(graph, holder),
                         (Value[FACET_METAS + 1]){NULL_VALUE});
    }
    MultiProperty multi;
    size_t index;
    TRY(open_property(editor, property, &multi, &index));
    if (index == multi.count) {
        return true;
    }
    multi.facets[FACET_VALUES][index] = ABSENT_VALUE;
    if (multi.count <= FEW_VALUES) {
        return close_gaps(&multi);
    }
    MultiIndex *entry_index;
    TRY(find_index(&multi, &entry_index));
    TRY(entry_index->has_gaps || VECTOR_PUSH(editor->scratch, &editor->indexes->gapped, property));
    entry_index->has_gaps = true;
    return multi_property_store(&multi);
}

bool properties_close_gaps(GraphEditor *editor) {
    for (size_t i = 0; editor->indexes && i < editor->indexes->gapped.count; i++) {
        const Value *items = editor->indexes->gapped.items[i].items;
        MultiProperty multi;
        TRY(choose_key(editor, KIND_VERTEX, items[PROPERTY_KEY]) &&
            multi_property_open(editor, items[PROPERTY_ELEMENT], &multi) && close_gaps(&multi));
    }
    editor->indexes = NULL;
    return true;
}
