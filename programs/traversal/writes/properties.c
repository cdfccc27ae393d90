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
static bool keep_value(const Editor *editor, Value *value, int depth) {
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

static bool choose_key(Editor *editor, ElementKind kind, Value name) {
    if (editor->key && editor->kind == kind && name.type == VALUE_STRING &&
        text_equal(value_text(name), value_text(editor->key->name))) {
        return true;
    }
    editor->kind = kind;
    editor->label = NULL;
    return (editor->key = graph_edit_key(editor->run->graph, kind, value_text(name)));
}

static bool choose_checked_key(Editor *editor, ElementKind kind, Value name) {
    return name_check(editor->run->context, editor->run->op->step, "key", name) &&
           choose_key(editor, kind, name);
}

static bool find_declaration(Editor *editor, Value element) {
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
static bool choose_cardinality(const Editor *editor, Assignment *assignment) {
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

static bool conform(const Editor *editor, Value *value) {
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
typedef struct Bundle {
    Editor *editor;
    Value vertex;
    Value vertex_id;
    size_t count;
    Value *facets[FACET_METAS + 1]; /* NULL where all would be null. */
} Bundle;

static size_t room_for(size_t count) {
    return (size_t)1 << bit_width(count - 1);
}

bool property_make_room(Arena *arena, Value *multi) {
    Value *items;
    TRY(ALLOCATE(arena, items, room_for(multi->length)));
    multi->items = memcpy(items, multi->items, multi->length * sizeof *items);
    return true;
}

static bool allocate_facet(Bundle *bundle, Facet facet, size_t least) {
    const Value *former = bundle->facets[facet];
    size_t room = room_for(least);
    TRY(ALLOCATE(bundle->editor->run->graph->overlay->arena, bundle->facets[facet], room));
    for (size_t i = 0; i < room; i++) {
        bundle->facets[facet][i] = former && i < bundle->count ? former[i] : NULL_VALUE;
    }
    return true;
}

static bool bundle_open(Editor *editor, Value vertex, Bundle *bundle) {
    Graph *graph = editor->run->graph;
    const Cells *written = &editor->key->patches[KIND_VERTEX]->facets[FACET_VALUES];
    bool ours = cells_get(written, graph_row(graph, vertex)).type == VALUE_MULTI;
    *bundle = (Bundle){editor, vertex};
    TRY(graph_load_key(graph, KIND_VERTEX, editor->key) &&
        graph_id(graph, vertex, editor->scratch, &bundle->vertex_id));
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        Value stored;
        const Value *items;
        TRY(graph_read(graph, vertex, editor->key, facet, editor->scratch, &stored));
        size_t count = value_each(&stored, &items);
        bundle->count = facet == FACET_VALUES ? count : bundle->count;
        if (count && ours) {
            bundle->facets[facet] = (Value *)stored.items;
        } else if (count && bundle->count) {
            TRY(allocate_facet(bundle, facet, bundle->count));
            for (size_t i = 0; i < SMALLER(count, bundle->count); i++) {
                bundle->facets[facet][i] = items[i];
                TRY(value_keep(graph->overlay->arena, &bundle->facets[facet][i]));
            }
        }
    }
    return true;
}

static bool bundle_close(const Bundle *bundle) {
    const Graph *graph = bundle->editor->run->graph;
    Value facets[FACET_METAS + 1] = {NULL_VALUE};
    for (Facet facet = FACET_VALUES; bundle->count && facet_is_property(facet); facet++) {
        const Value *items = bundle->facets[facet];
        if (items && (bundle->count > 1 || items->type != VALUE_NULL)) {
            facets[facet] =
                bundle->count > 1 ? value_of_items(VALUE_MULTI, items, bundle->count) : *items;
        }
    }
    return patch_set(graph->overlay, bundle->editor->key->patches[KIND_VERTEX],
                     graph_row(graph, bundle->vertex), facets);
}

static Value bundle_get(const Bundle *bundle, Facet facet, size_t index) {
    return bundle->facets[facet] ? bundle->facets[facet][index] : NULL_VALUE;
}

static bool bundle_set(Bundle *bundle, Facet facet, size_t index, Value value) {
    TRY(bundle->facets[facet] || allocate_facet(bundle, facet, bundle->count));
    bundle->facets[facet][index] = value;
    return true;
}

static Value derived_id(const Bundle *bundle, size_t ordinal) {
    return id_of_property(bundle->vertex_id, value_text(bundle->editor->key->name),
                          (uint32_t)ordinal,
                          schema_property_id_bits(bundle->editor->run->graph->manifest));
}

static Value bundle_id(const Bundle *bundle, size_t index) {
    Value given = bundle_get(bundle, FACET_PROPERTY_IDS, index);
    return given.type == VALUE_NULL ? derived_id(bundle, index) : given;
}

typedef struct Crowd {
    size_t searches;
    size_t indexed; /* How many of its values are indexed. */
    bool has_gaps;
} Crowd;

/* The indexes of long lists. A list is known by the address of its array of values, in which
 * nothing moves until gaps are closed. */
typedef struct Crowds {
    HashTable arrays;
    VECTOR(Crowd) each;
    Multimap places; /* By the array, and a value or an id. */
    Values gapped;   /* A removed property of each list that has gaps. */
} Crowds;

static bool find_crowd(const Bundle *bundle, Crowd **crowd) {
    Editor *editor = bundle->editor;
    Arena *arena = editor->scratch;
    uint32_t ordinal;
    if (!editor->crowds) {
        TRY(ALLOCATE(arena, editor->crowds, 1));
        *editor->crowds = (Crowds){{arena}, .places = {{arena}}};
    }
    Crowds *crowds = editor->crowds;
    TRY(hash_table_intern(&crowds->arrays, (uintptr_t)bundle->facets[FACET_VALUES], &ordinal));
    TRY(ordinal < crowds->each.count || VECTOR_PUSH(arena, &crowds->each, (Crowd){0}));
    *crowd = &crowds->each.items[ordinal];
    return true;
}

static uint64_t crowd_key(const Bundle *bundle, Value value) {
    return hash_combine((uintptr_t)bundle->facets[FACET_VALUES], value_hash(value));
}

static bool crowd_note(const Bundle *bundle, Value value, size_t index) {
    return multimap_add(&bundle->editor->crowds->places, crowd_key(bundle, value), index);
}

static bool bundle_holds(const Bundle *bundle, size_t index, Value value, Value id) {
    return (!value.type || value_same(bundle_get(bundle, FACET_VALUES, index), value)) &&
           (!id.type || value_same(bundle_id(bundle, index), id));
}

/* Finds the position with that value and id, either of which may be absent. Gives the count if
 * there is none. */
static bool bundle_seek(const Bundle *bundle, Value value, Value id, size_t *index) {
    Crowd *crowd = NULL;
    TRY(bundle->count <= FEW_VALUES || find_crowd(bundle, &crowd));
    if (!crowd || crowd->searches++ < FEW_VALUES) {
        for (*index = 0; *index < bundle->count && !bundle_holds(bundle, *index, value, id);) {
            ++*index;
        }
        return true;
    }
    for (; crowd->indexed < bundle->count; crowd->indexed++) {
        Value each = bundle_get(bundle, FACET_VALUES, crowd->indexed);
        TRY(!each.type || (crowd_note(bundle, each, crowd->indexed) &&
                           crowd_note(bundle, bundle_id(bundle, crowd->indexed), crowd->indexed)));
    }
    *index = bundle->count;
    MULTIMAP_EACH(entry, &bundle->editor->crowds->places, crowd_key(bundle, id.type ? id : value)) {
        if (entry->number < bundle->count && bundle_holds(bundle, entry->number, value, id)) {
            *index = entry->number;
            break;
        }
    }
    return true;
}

static bool bundle_append(Bundle *bundle, Value value) {
    size_t index = bundle->count;
    if (index == VALUE_LONGEST) {
        return fail(bundle->editor->run->context, ERROR_LIMIT,
                    "a vertex may have at most %d values under one key", VALUE_LONGEST);
    }
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        if (bundle->facets[facet]) {
            TRY((index & (index - 1)) || allocate_facet(bundle, facet, index + 1));
            bundle->facets[facet][index] = NULL_VALUE;
        }
    }
    /* A value that has moved up keeps the id of its former position, so the new value's derived id
     * may be taken. */
    size_t ordinal = index;
    for (size_t taken; bundle->facets[FACET_PROPERTY_IDS]; ordinal += index) {
        TRY(bundle_seek(bundle, ABSENT_VALUE, derived_id(bundle, ordinal), &taken));
        if (taken == index) {
            break;
        }
    }
    bundle->count++;
    return bundle_set(bundle, FACET_VALUES, index, value) &&
           (ordinal == index ||
            bundle_set(bundle, FACET_PROPERTY_IDS, index, derived_id(bundle, ordinal)));
}

/* Removes the gaps, which are absent values, and stores the list. */
static bool bundle_close_gaps(Bundle *bundle) {
    size_t kept = 0;
    for (size_t i = 0; i < bundle->count; i++) {
        if (bundle->facets[FACET_VALUES][i].type == VALUE_ABSENT) {
            continue;
        }
        TRY(kept == i || bundle_set(bundle, FACET_PROPERTY_IDS, i, bundle_id(bundle, i)));
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            if (bundle->facets[facet]) {
                bundle->facets[facet][kept] = bundle->facets[facet][i];
            }
        }
        kept++;
    }
    bundle->count = kept;
    return bundle_close(bundle);
}

static bool set_meta(Bundle *bundle, size_t index, Value key, Value value) {
    const Editor *editor = bundle->editor;
    Value former = bundle_get(bundle, FACET_METAS, index);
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
    return bundle_set(bundle, FACET_METAS, index,
                      count ? value_of_items(VALUE_MAP, items, count) : NULL_VALUE);
}

static bool set_property_id(Bundle *bundle, size_t index, Value id) {
    TRY(id_is_valid(id) ||
        editor_fail(bundle->editor, "an id must be an integer or text, and this is of type %s",
                    value_type_name(id.type)));
    return keep_value(bundle->editor, &id, 0) &&
           bundle_set(bundle, FACET_PROPERTY_IDS, index, id) &&
           (!bundle->editor->crowds || crowd_note(bundle, id, index));
}

static bool assign_among_several(Editor *editor, Value vertex, Assignment assignment) {
    Bundle bundle;
    TRY(bundle_open(editor, vertex, &bundle));
    if (assignment.cardinality <= CARDINALITY_SINGLE) {
        bundle = (Bundle){editor, vertex, bundle.vertex_id};
    }
    size_t index = bundle.count;
    TRY(assignment.cardinality != CARDINALITY_SET ||
        bundle_seek(&bundle, assignment.value, ABSENT_VALUE, &index));
    TRY(index < bundle.count || bundle_append(&bundle, assignment.value));
    for (size_t i = 0; i < assignment.metas.length; i += 2) {
        const Value *meta = &assignment.metas.items[i];
        TRY(value_is_token(meta[0], "T.id") ? set_property_id(&bundle, index, meta[1])
                                            : set_meta(&bundle, index, meta[0], meta[1]));
    }
    return bundle_close(&bundle);
}

static bool assign_to_element(Editor *editor, Value element, Assignment assignment) {
    const Graph *graph = editor->run->graph;
    ElementKind kind = graph_kind(element);
    TRY(choose_checked_key(editor, kind, assignment.key));
    Patch *patch = editor->key->patches[kind];
    uint64_t row = graph_row(graph, element);
    if (assignment.value.type == VALUE_NULL) {
        return cardinality_appends(assignment.cardinality) ||
               patch_set(graph->overlay, patch, row, (Value[FACET_METAS + 1]){NULL_VALUE});
    }
    TRY(find_declaration(editor, element) && choose_cardinality(editor, &assignment));
    TRY(conform(editor, &assignment.value) && keep_value(editor, &assignment.value, 0));
    TRY(!patch->index || search_note(patch, row, assignment.value));

    const Added *added = overlay_added(graph->overlay, kind, row);
    bool replaces = !cardinality_appends(assignment.cardinality) ||
                    (added && cells_get(&patch->facets[FACET_VALUES], row).type == VALUE_ABSENT);
    return kind == KIND_EDGE || (replaces && assignment.metas.length == 0)
               ? patch_set(graph->overlay, patch, row, (Value[FACET_METAS + 1]){assignment.value})
               : assign_among_several(editor, element, assignment);
}

/* `*index` is the list's count if the property is gone. A value that replaces another gets the same
 * id, so a property is known by both. */
static bool open_property(Editor *editor, Value property, Bundle *bundle, size_t *index) {
    TRY(choose_key(editor, KIND_VERTEX, property.items[PROPERTY_KEY]) &&
        bundle_open(editor, property.items[PROPERTY_ELEMENT], bundle));
    return bundle_seek(bundle, property.items[PROPERTY_VALUE], property.items[PROPERTY_ID], index);
}

static bool assign_meta(Editor *editor, Value *property, Value key, Value value) {
    Bundle bundle;
    size_t index;
    TRY(open_property(editor, *property, &bundle, &index));
    if (index == bundle.count) {
        return value.type == VALUE_NULL || editor_fail(editor, "the property has been dropped");
    }
    TRY(set_meta(&bundle, index, key, value) && bundle_close(&bundle));
    Value items[PROPERTY_METAS + 1];
    memcpy(items, property->items, PROPERTY_METAS * sizeof *items);
    items[PROPERTY_METAS] = bundle_get(&bundle, FACET_METAS, index);
    return value_collect(editor->scratch, VALUE_VERTEX_PROPERTY, items,
                         LENGTH(items) - (items[PROPERTY_METAS].type == VALUE_NULL), property);
}

bool property_assign(Editor *editor, Value *object, Assignment assignment) {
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

bool property_remove(Editor *editor, Value property) {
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
    Bundle bundle;
    size_t index;
    TRY(open_property(editor, property, &bundle, &index));
    if (index == bundle.count) {
        return true;
    }
    bundle.facets[FACET_VALUES][index] = ABSENT_VALUE;
    if (bundle.count <= FEW_VALUES) {
        return bundle_close_gaps(&bundle);
    }
    Crowd *crowd;
    TRY(find_crowd(&bundle, &crowd));
    TRY(crowd->has_gaps || VECTOR_PUSH(editor->scratch, &editor->crowds->gapped, property));
    crowd->has_gaps = true;
    return bundle_close(&bundle);
}

bool properties_close_gaps(Editor *editor) {
    for (size_t i = 0; editor->crowds && i < editor->crowds->gapped.count; i++) {
        const Value *items = editor->crowds->gapped.items[i].items;
        Bundle bundle;
        TRY(choose_key(editor, KIND_VERTEX, items[PROPERTY_KEY]) &&
            bundle_open(editor, items[PROPERTY_ELEMENT], &bundle) && bundle_close_gaps(&bundle));
    }
    editor->crowds = NULL;
    return true;
}
