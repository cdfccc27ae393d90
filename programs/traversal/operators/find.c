#include "programs/traversal/operators/find.h"

#include "base/cluster.h"
#include "programs/traversal/writes/elements.h"

typedef struct Find {
    ElementKind kind;
    Lane lane;
    bool replaces;
} Find;

/* Looks among this rank's elements. Gives the handle of the vertex that `sought` stands for, or of
 * the edge's source; or else UINT64_MAX. */
static bool find_here(const OperatorState *run, Value sought, Arena *scratch, uint64_t *handle) {
    ElementKind kind = ((const Find *)run->settings)->kind;
    Values found = {0};
    Identity identity;
    if (sought.type == VALUE_MAP) {
        TRY(identity_read(run->context, run->op->step, kind, sought, &identity) &&
            search_by_map(run->graph, kind, &identity, sought, scratch, &found));
    } else if (!id_is_valid(sought)) {
        return step_fail(run->context, run->op->step,
                         "an edge must end at a vertex or its id, and this is of type %s",
                         value_type_name(sought.type));
    } else {
        TRY(search_by_id(run->graph, kind, sought, scratch, &found));
    }
    *handle = found.count ? found.items->word : UINT64_MAX;
    arena_release(found.items);
    return true;
}

/* Collective. Every rank looks for the values of all ranks. `*handles` are the answers for this
 * rank's values. */
static bool find_anywhere(const OperatorState *run, Text sought, Arena *scratch,
                          const uint64_t **handles) {
    Text *all;
    Words found = {0};
    size_t first = 0;
    TRY(cluster_gather_all(scratch, sought, &all) && VECTOR_RESERVE(scratch, &found, 1));
    for (int rank = 0; rank < run->context->ranks; rank++) {
        first = rank == run->context->rank ? found.count : first;
        for (Cursor cursor = {scratch, all[rank]}; cursor.rest.length;) {
            Value value;
            uint64_t handle;
            TRY(value_decode(&cursor, &value) && find_here(run, value, scratch, &handle) &&
                VECTOR_PUSH(scratch, &found, handle));
        }
    }
    *handles = found.items + first;
    return cluster_reduce_words(run->context, REDUCE_MIN, found.items, found.count);
}

static bool is_sought(Value value) {
    return value.type != VALUE_ABSENT && value.type != VALUE_VERTEX;
}

static bool put_answer(const OperatorState *run, uint64_t handle, Value *value) {
    if (!((const Find *)run->settings)->replaces) {
        *value = handle == UINT64_MAX ? ABSENT_VALUE : *value;
        return true;
    }
    if (handle != UINT64_MAX) {
        *value = graph_vertex(handle);
        return true;
    }
    return value->type == VALUE_MAP
               ? step_fail(run->context, run->op->step,
                           "no vertex matches the map for an end of the edge")
               : step_fail(run->context, run->op->step,
                           "there is no vertex %s for the edge to end at; add it first",
                           id_describe(run->arena, *value));
}

static bool find_wave(OperatorState *run, const Batches *wave) {
    Lane lane = ((const Find *)run->settings)->lane;
    Batch *rows;
    Value *values;
    TRY(rows = batch_join(run->arena, wave, run->op->live | LANE(lane)));
    const Batch before = *rows;
    Buffer sought = {rows->arena};
    TRY(values = batch_new_lane(rows, lane));
    for (size_t row = 0; row < rows->count; row++) {
        values[row] = batch_get(&before, lane, row);
        TRY(!is_sought(values[row]) || value_encode(&sought, values[row]));
    }

    const uint64_t *handles;
    TRY(find_anywhere(run, buffer_text(&sought), rows->arena, &handles));
    for (size_t row = 0; row < rows->count; row++) {
        TRY(!is_sought(values[row]) || put_answer(run, *handles++, &values[row]));
    }
    TRY(run_emit_rows(run, rows));
    batch_release(rows);
    return true;
}

static bool lower_find(Lowering *lowering, Find find) {
    static const OperatorKind FIND = {"find", OPERATOR_STREAMING, .take = find_wave};
    return lowering_add(lowering, (Operator){&FIND, .reads = LANE(find.lane)}, &find, sizeof find);
}

bool lower_find_vertices(Lowering *lowering, Lane lane) {
    if (lowering->stream.types[lane] == TYPE_BIT(VERTEX)) {
        return true;
    }
    lowering_assign(lowering, lane, TYPE_BIT(VERTEX));
    return lower_find(lowering, (Find){KIND_VERTEX, lane, true});
}

bool lower_find_match(Lowering *lowering, ElementKind kind, Lane lane) {
    return lower_find(lowering, (Find){kind, lane});
}
