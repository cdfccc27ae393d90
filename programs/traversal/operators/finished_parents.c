#include "programs/traversal/operators/finished_parents.h"

#include "base/cluster.h"

bool finished_parents_pays(const Subplan *subplan) {
    bool nested = false;
    VECTOR_EACH(op, &subplan->operators) {
        nested |= (*op)->children.count > 0 && !((*op)->kind->traits & OPERATOR_SCOPES);
    }
    return nested || subplan_count(subplan, OPERATOR_EXPANDS) > 1;
}

static bool note_all(Arena *arena, Words *bitmap, Text bytes) {
    for (size_t i = 0; i < bytes.length / sizeof(uint32_t); i++) {
        uint32_t number = ((const uint32_t *)bytes.data)[i];
        while (bitmap->count <= number / 64) {
            TRY(VECTOR_PUSH(arena, bitmap, 0));
        }
        bitmap_set(bitmap->items, number);
    }
    return true;
}

bool finished_parents_publish(OperatorState *run, FinishedParents *finished) {
    const Scope *scope = run->subplan_state->scope;
    Reducer any[] = {
        {REDUCE_OR, .word = finished->unpublished.count},
        {REDUCE_OR, .word = scope->grows || finished->count < scope->count - scope->idle}};
    TRY(cluster_reduce(run->context, any, LENGTH(any)));
    run->satisfied = !any[1].word;
    if (run->satisfied || !any[0].word) {
        return true;
    }

    Arena *scratch;
    Text *all;
    TRY(finished->bitmaps ||
        ALLOCATE_ZEROED(run->arena, finished->bitmaps, (size_t)run->context->ranks));
    TRY(scratch = arena_child(run->arena));
    TRY(cluster_gather_all(scratch,
                           (Text){(const char *)finished->unpublished.items,
                                  finished->unpublished.count * sizeof(uint32_t)},
                           &all));
    for (int rank = 0; rank < run->context->ranks; rank++) {
        TRY(note_all(run->arena, &finished->bitmaps[rank], all[rank]));
    }
    arena_close(scratch);
    finished->unpublished.count = 0;
    run->prunes = true;
    return true;
}
