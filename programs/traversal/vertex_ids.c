#include "programs/traversal/vertex_ids.h"

#include "programs/traversal/groovy/evaluate.h"
#include "programs/traversal/operators/exchange.h"

typedef struct IdSink {
    const Syntax *syntax;
    IdMap **maps; /* By thread. */
} IdSink;

static bool collect_ids(OperatorState *run, Batch *batch, int thread) {
    const IdSink *sink = run->settings;
    for (size_t row = 0; row < batch->count; row++) {
        Value id = id_sought(batch_get(batch, LANE_OBJECT, row));
        uint32_t ordinal;
        TRY(id.type != VALUE_VERTEX || graph_id(run->graph, id, batch->arena, &id));
        TRY(id_is_valid(id) ||
            syntax_fail(
                run->context, sink->syntax, ERROR_INVALID,
                "this traversal must give vertices or their ids, but a result is of type %s",
                value_type_name(id.type)));
        TRY(id_map_intern(sink->maps[thread], id, &ordinal));
    }
    return true;
}

static bool lower_sink(Lowering *lowering, void *sink) {
    static const OperatorKind COLLECT = {"collect ids", .absorb = collect_ids};
    graph_need_ids(lowering->graph, TYPE_BIT(VERTEX));
    return lower_to_owner(lowering, LANE_OBJECT) &&
           lowering_add(lowering, (Operator){&COLLECT, .reads = LANE(LANE_OBJECT), .effects = true},
                        sink, sizeof(IdSink));
}

bool vertex_ids_collect(Arena *arena, ProjectionCache *projections, const Syntax *traversal,
                        Values *ids) {
    int threads = arena_context(arena)->threads;
    IdSink sink = {traversal};
    Arena *scratch;
    Query query;
    TRY((scratch = arena_child(arena)) && ALLOCATE(arena, sink.maps, (size_t)threads));
    for (int thread = 0; thread < threads; thread++) {
        Arena *own;
        TRY((own = arena_unshared(arena)) && ALLOCATE(own, sink.maps[thread], 1));
        *sink.maps[thread] = (IdMap){{own}};
    }
    TRY(evaluate_argument(scratch, projections, traversal, &query) &&
        query_drain(scratch, &query, projections, lower_sink, &sink));
    cache_unpin(projections);
    arena_close(scratch);

    *ids = (Values){0};
    for (int thread = 0; thread < threads; thread++) {
        hash_table_release(&sink.maps[thread]->table);
        VECTOR_EACH(id, &sink.maps[thread]->ids) {
            TRY(VECTOR_PUSH(arena, ids, *id));
        }
        arena_release(sink.maps[thread]->ids.items);
    }
    return true;
}
