#include "programs/traversal/steps/argument.h"

#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/write.h"

static bool check_has_value(const Row *row, bool *passes) {
    *passes = true;
    return row_argument(row).type != VALUE_ABSENT ||
           row_fail(row, "the traversal in %s() has no result; give it one by coalesce()",
                    row->step->kind->name);
}

bool lower_argument(Lowering *lowering, const Operand *operand, Lane *to) {
    Lane *lane;
    if (!operand->traversal) {
        return lower_operand(lowering, operand, lowering->object, to);
    }
    TRY(lower_first(lowering, operand->traversal, lowering->object, to) &&
        ALLOCATE(lowering->arena, lane, 1));
    *lane = *to;
    return lower_filter(lowering, check_has_value, lane, LANE(*to));
}

bool lower_map_with_argument(Lowering *lowering, RowMap *map, TypeSet types) {
    const Operand *operand = lowering->step->operands.items;
    Lane *lane = NULL;
    TRY(!operand->traversal ||
        (ALLOCATE(lowering->arena, lane, 1) && lower_argument(lowering, operand, lane)));
    return lower_map(lowering, map, lane, lane ? LANE(*lane) : 0, types);
}
