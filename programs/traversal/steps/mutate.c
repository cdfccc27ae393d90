/* Steps that add and drop elements, and set their properties. */
#include "programs/traversal/operators/find.h"
#include "programs/traversal/operators/write.h"
#include "programs/traversal/property.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/variable.h"
#include "programs/traversal/writes/elements.h"

/* The operands of a property() after its cardinality: a map, or keys and values in turn. */
static Operands property_operands(const Step *step) {
    size_t first = step->operands.count > 1 && cardinality_of(step_value(step, 0));
    return (Operands){step->operands.items + first, step->operands.count - first};
}

typedef struct PropertyWrite {
    Cardinality cardinality;
    WriteArguments arguments;
} PropertyWrite;

static bool assign_map(GraphEditor *editor, Value *object, Cardinality cardinality, Value map) {
    TRY(map.type == VALUE_MAP || map.type == VALUE_NULL ||
        editor_fail(editor,
                    "property() needs a key and a value, or a map, but got a value of type %s",
                    value_type_name(map.type)));
    for (size_t i = 0; i < map.length; i += 2) {
        TRY(property_assign(editor, object,
                            (Assignment){cardinality, map.items[i], map.items[i + 1]}));
    }
    return true;
}

static bool write_properties(GraphEditor *editor, const void *settings, Batch **rows) {
    const PropertyWrite *property = settings;
    const Batch before = **rows;
    size_t count = property->arguments.each.count;
    Value *objects;
    Value *values;
    TRY((objects = batch_new_lane(*rows, LANE_OBJECT)) && ALLOCATE(editor->scratch, values, count));
    for (size_t row = 0; row < before.count; row++) {
        objects[row] = batch_get(&before, LANE_OBJECT, row);
        TRY(write_arguments_get(editor, &property->arguments, &before, row, values));
        TRY(count == 1
                ? assign_map(editor, &objects[row], property->cardinality, values[0])
                : property_assign(editor, &objects[row],
                                  (Assignment){property->cardinality, values[0], values[1],
                                               value_of_items(VALUE_MAP, values + 2, count - 2)}));
    }
    return true;
}

static bool lower_property(Lowering *lowering, Step *step) {
    if (step->memo) {
        return true; /* The addV() or addE() before it sets the property. */
    }
    Operands operands = property_operands(step);
    if (operands.count > 1 && operands.count % 2) {
        return lowering_fail(lowering, "meta-properties come as pairs of a key and a value");
    }
    PropertyWrite *property;
    TRY(ALLOCATE_ZEROED(lowering->arena, property, 1));
    property->cardinality = cardinality_of(step_value(step, 0));
    bool may_append = property->cardinality == CARDINALITY_LIST || operands.count == 1 ||
                      operands.items[1].value.type == VALUE_ENTRY;
    TRY(!may_append || lower_unbulk(lowering));
    VECTOR_EACH(operand, &operands) {
        TRY(write_arguments_lower(lowering, &property->arguments, operand));
    }
    return lower_write(lowering,
                       (Write){write_properties, property, LANE_OBJECT, property->arguments.lanes});
}

typedef struct Creation {
    ElementKind kind;
    WriteArguments arguments; /* The keys and values of a map for elements_add. */
} Creation;

static bool write_elements(GraphEditor *editor, const void *settings, Batch **rows) {
    const Creation *creation = settings;
    const Batch before = **rows;
    size_t count = creation->arguments.each.count;
    Value *objects;
    Value *values;
    TRY((objects = batch_new_lane(*rows, LANE_OBJECT)) &&
        ALLOCATE(editor->scratch, values, count * before.count));
    for (size_t row = 0; row < before.count; row++, values += count) {
        TRY(write_arguments_get(editor, &creation->arguments, &before, row, values));
        objects[row] = value_of_items(VALUE_MAP, values, count);
    }
    return elements_add(editor, creation->kind, objects, before.count);
}

static bool add_token(Lowering *lowering, Creation *creation, const char *token) {
    return write_arguments_add(lowering, &creation->arguments,
                               (WriteArgument){value_of_text(VALUE_TOKEN, text_of(token))});
}

/* As in TinkerPop, a property() that follows becomes part of the new element unless it has a
 * cardinality or meta-properties. Its children then run from the traverser that came before, and a
 * key that is given twice has two values. */
static bool absorb_property(Lowering *lowering, Creation *creation, Step *property) {
    Operands operands = property_operands(property);
    bool plain = operands.count == property->operands.count;
    Value first = operands.items->value;
    if (operands.count == 2 && (plain || first.type == VALUE_TOKEN)) {
        property->memo = creation;
        lowering->graph->has_edges |= creation->kind == KIND_EDGE && first.type != VALUE_STRING;
        return write_arguments_lower(lowering, &creation->arguments, &operands.items[0]) &&
               write_arguments_lower(lowering, &creation->arguments, &operands.items[1]);
    }
    for (size_t i = 0; plain && first.type == VALUE_MAP && i < first.length; i++) {
        property->memo = creation;
        lowering->graph->has_edges |=
            creation->kind == KIND_EDGE && first.items[i].type == VALUE_TOKEN;
        TRY(write_arguments_add(lowering, &creation->arguments, (WriteArgument){first.items[i]}));
    }
    return true;
}

static bool check_vertex(const Row *row, Value *result) {
    *result = row->object;
    return row->object.type == VALUE_VERTEX || row_refuse(row, "a vertex, or from() and to()");
}

static bool check_present(const Row *row, bool *passes) {
    *passes = row_lane(row, *(const Lane *)row->settings).type != VALUE_ABSENT;
    return *passes || row_fail(row, "the child of from() or to() finds no vertex");
}

/* Gives a lane with the vertex for from() or to(). A string is the name of a variable; a child may
 * give an id. */
static bool lower_end(Lowering *lowering, const Modulator *end, Lane *lane) {
    const Operand *operand = end ? end->operands.items : NULL;
    if (!operand) {
        bool owned = lowering->stream.owned & LANE(LANE_OBJECT);
        TRY(lowering_temporary(lowering, lane) &&
            lower_compute(lowering, check_vertex, NULL, 0, LANE_OBJECT, *lane, TYPE_BIT(VERTEX)));
        lowering->stream.owned |= owned ? LANE(*lane) : 0;
    } else if (operand->value.type == VALUE_STRING) {
        TRY(lower_needed_variable(lowering, value_text(operand->value), lane));
    } else {
        TRY(lower_operand(lowering, operand, LANE_OBJECT, lane) &&
            lower_filter(lowering, check_present, lane, LANE(*lane)));
    }
    return lower_find_vertices(lowering, *lane);
}

static bool lower_ends(Lowering *lowering, const Step *step, Creation *creation, Lane *source) {
    Lane *ends;
    TRY(ALLOCATE(lowering->arena, ends, SIDES));
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(lower_end(lowering, step_modulator(step, side == SIDE_OUT ? "from" : "to", 0),
                      &ends[side]));
        TRY(add_token(lowering, creation, side == SIDE_OUT ? "Direction.OUT" : "Direction.IN") &&
            write_arguments_add(lowering, &creation->arguments,
                                (WriteArgument){.lane = ends[side]}));
    }
    *source = ends[SIDE_OUT];
    lowering->graph->named |= DIRECTION_OUT;
    return true;
}

static bool lower_add(Lowering *lowering, Step *step) {
    Creation *creation;
    Lane at = -1;
    TRY(ALLOCATE_ZEROED(lowering->arena, creation, 1) && lower_unbulk(lowering));
    creation->kind = step_is(step, "addV") ? KIND_VERTEX : KIND_EDGE;
    TRY(step->operands.count == 0 ||
        (add_token(lowering, creation, "T.label") &&
         write_arguments_lower(lowering, &creation->arguments, step->operands.items)));
    const Traversal *traversal = lowering->traversal;
    for (size_t i = lowering->next;
         i < traversal->steps.count && step_among(traversal->steps.items[i], "as property"); i++) {
        TRY(step_is(traversal->steps.items[i], "as") ||
            absorb_property(lowering, creation, traversal->steps.items[i]));
    }
    TRY(creation->kind == KIND_VERTEX || lower_ends(lowering, step, creation, &at));

    TRY(lower_write(lowering, (Write){write_elements, creation, at, creation->arguments.lanes,
                                      LANE(LANE_OBJECT)}));
    lowering_assign(lowering, LANE_OBJECT, types_of_kind(creation->kind));
    lowering->stream.owned |= LANE(LANE_OBJECT);
    lowering->stream.repeats = false;
    return true;
}

static bool write_drops(GraphEditor *editor, const void *settings, Batch **rows) {
    (void)settings;
    size_t count = (*rows)->count;
    (*rows)->count = 0;
    return elements_drop(editor, (*rows)->lanes[LANE_OBJECT], count);
}

static bool lower_drop(Lowering *lowering, Step *step) {
    (void)step;
    lowering->graph->drops_edges |= (lowering_types(lowering) & TYPE_BIT(EDGE)) != 0;
    return lower_write(lowering, (Write){write_drops, NULL, LANE_OBJECT});
}

const StepKind MUTATE_STEPS[] = {
    {"addV", "string/traversal?", NULL, "a new vertex with that label",
     STEP_STARTS | STEP_WRITES | STEP_CHANGES_TOPOLOGY, .lower = lower_add},
    {"addE", "string/traversal", "from to",
     "a new edge with that label; an end that is not given is the object",
     STEP_STARTS | STEP_WRITES | STEP_CHANGES_TOPOLOGY, .lower = lower_add},
    {"property",
     "Cardinality? map/null/traversal | "
     "Cardinality? string/T/traversal value/traversal value/traversal*",
     NULL, "sets properties, or one with its meta-properties; null removes",
     STEP_WRITES | STEP_KEEPS, .lower = lower_property},
    {"drop", "", NULL, "removes the element or property; a vertex takes its edges along",
     STEP_WRITES | STEP_CHANGES_TOPOLOGY | STEP_KEEPS, .lower = lower_drop},
    {NULL},
};
