#include "programs/traversal/groovy/results.h"

#include "base/cluster.h"
#include "partition/id.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/detach.h"

typedef struct Capture {
    ValueType type;
    bool with_properties;
    Buffer *bytes;
} Capture;

static bool encode_collection(OperatorState *run, const Batches *wave) {
    const Capture *capture = run->settings;
    VECTOR_EACH(batch, wave) {
        TRY((*batch)->count == 0 ||
            value_encode(capture->bytes, batch_get(*batch, LANE_OBJECT, 0)));
    }
    return true;
}

static bool lower_capture(Lowering *lowering, void *closure) {
    static const OperatorKind CAPTURE = {"capture", .take = encode_collection};
    const Capture *capture = closure;
    return (capture->with_properties ? lower_detach_with_properties
                                     : lower_detach_wholly)(lowering, LANE_OBJECT) &&
           lower_gather(lowering, capture->type) &&
           lowering_add(lowering, (Operator){&CAPTURE, .reads = LANE(LANE_OBJECT)}, capture,
                        sizeof *capture);
}

bool query_gather(Arena *arena, const Query *query, ProjectionCache *projections, ValueType type,
                  bool with_properties, Value *all) {
    Buffer encoded = {arena};
    Capture capture = {type, with_properties, &encoded};
    Arena *scratch;
    Query detaching = *query;
    detaching.detaches = true;
    TRY((scratch = arena_child(arena)) &&
        query_drain(scratch, &detaching, projections, lower_capture, &capture));
    arena_close(scratch);
    Cursor cursor = {arena, buffer_text(&encoded)};
    return cluster_broadcast(arena, 0, &cursor.rest) && value_decode(&cursor, all);
}

/* Derives the reference of each element in a value from its id. The value has just been decoded, so
 * it may be changed in place. */
static void refer_by_ids(Value value) {
    for (size_t i = value_is_element(value); value_has_items(value) && i < value.length; i++) {
        refer_by_ids(value.items[i]);
    }
    if (value_is_element(value) && value_has_items(value)) {
        ((Value *)value.items)[ELEMENT_REFERENCE] =
            (Value){value.type, .word = id_key(id_normal(value.items[ELEMENT_ID]))};
    }
}

bool query_collect(Arena *arena, const Query *query, ProjectionCache *projections, ValueType type,
                   Value *all) {
    TRY(query_gather(arena, query, projections, type, false, all));
    cache_unpin(projections);
    refer_by_ids(*all);
    return true;
}
