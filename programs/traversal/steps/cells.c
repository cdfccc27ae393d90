/* The hidden steps by which find() makes a row of a table from an element. */
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/property.h"
#include "programs/traversal/steps/families.h"

typedef struct CellSource {
    const GraphKey *key; /* NULL if a child has left the value in a lane. */
    Lane lane;
} CellSource;

static bool give_cells(const Row *row, Value *result) {
    const CellSource *cells = row->settings;
    size_t count = row->step->operands.count;
    Value *values;
    TRY(ALLOCATE(row->arena, values, count));
    for (size_t i = 0; i < count; i++) {
        Value value = cells[i].key ? ABSENT_VALUE : row_lane(row, cells[i].lane);
        TRY(!cells[i].key || property_read(row, row->object, cells[i].key, &value));
        value.type = value.type == VALUE_MULTI ? VALUE_LIST : value.type;
        values[i] = value.type == VALUE_ABSENT ? NULL_VALUE : value;
    }
    *result = value_of_items(VALUE_LIST, values, count);
    return true;
}

static bool lower_cells(Lowering *lowering, Step *step) {
    CellSource *cells;
    LaneSet reads = 0;
    bool has_keys = false;
    TRY(ALLOCATE_ZEROED(lowering->arena, cells, step->operands.count));
    for (size_t i = 0; i < step->operands.count; i++) {
        const Operand *operand = &step->operands.items[i];
        TRY(operand->traversal
                ? lower_first(lowering, operand->traversal, lowering->object, &cells[i].lane)
                : (cells[i].key = graph_need_key(lowering->graph, lowering_types(lowering),
                                                 value_text(operand->value), false)) != NULL);
        reads |= operand->traversal ? LANE(cells[i].lane) : 0;
        has_keys |= !operand->traversal;
    }
    return (!has_keys || lower_to_owner(lowering, lowering->object)) &&
           lower_map(lowering, give_cells, cells, reads, TYPE_BIT(LIST));
}

static bool need_uuids(Lowering *lowering, const Step *step, const void **settings) {
    (void)step;
    (void)settings;
    lowering->graph->wanted[KIND_EDGE].places |= (lowering_types(lowering) & TYPE_BIT(EDGE)) != 0;
    return true;
}

static bool give_uuid(const Row *row, Value *result) {
    const Projection *projection = row->graph->projection;
    const Sharding sharding = projection->ownership.sharding;
    uint64_t index = graph_row(row->graph, row->object);
    TRY(index != NO_ROW);
    const AddedElement *added = overlay_added(row->graph->overlay, graph_kind(row->object), index);
    Uuid uuid = added ? uuid_of(sharding, added->shard, added->place)
                      : projection->uuids[handle_index(value_reference(row->object).word)];
    if (!added && row->object.type == VALUE_EDGE) {
        Value place;
        TRY(column_get(projection_column(projection, KIND_EDGE, FACET_PLACE, ""), index, row->arena,
                       &place));
        uuid = uuid_of(sharding, uuid_shard(sharding, uuid), place.word);
    }
    *result = value_of_long((int64_t)uuid);
    return true;
}

const StepKind CELL_STEPS[] = {
    {"cells", "string/traversal*", NULL,
     "a list of the values of those keys and the results of those children", STEP_HIDDEN,
     .lower = lower_cells},
    {"uuid", "", NULL, "an element's _uuid", STEP_AT_OWNER | STEP_HIDDEN, TYPE_BIT(LONG),
     .map = give_uuid, .prepare = need_uuids},
    {NULL},
};
