#include "programs/traversal/writes/properties.h"

#include "programs/traversal/collection.h"
#include "programs/traversal/property.h"
#include "programs/traversal/writes/multi_property.h"
#include "programs/traversal/writes/search.h"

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
    return keep_value(multi->editor, &id, 0) && multi_property_set_id(multi, index, id);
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
    return index == multi.count || multi_property_remove(&multi, index, property);
}

bool properties_close_gaps(GraphEditor *editor) {
    for (size_t i = 0; editor->indexes && i < editor->indexes->gapped.count; i++) {
        const Value *items = editor->indexes->gapped.items[i].items;
        MultiProperty multi;
        TRY(choose_key(editor, KIND_VERTEX, items[PROPERTY_KEY]) &&
            multi_property_open(editor, items[PROPERTY_ELEMENT], &multi) &&
            multi_property_close_gaps(&multi));
    }
    editor->indexes = NULL;
    return true;
}
