#include "compute/remote_adjacency.h"

static bool number_remote(RemoteAdjacency *lists) {
    int rank = arena_context(lists->arena)->rank;
    HashTable distinct = {lists->arena};
    TRY(ALLOCATE(lists->arena, lists->numbers, lists->vertices.count));
    for (size_t i = 0; i < lists->vertices.count; i++) {
        VertexHandle handle = lists->vertices.items[i];
        lists->numbers[i] = NOT_FOUND;
        if (handle_rank(handle) != rank) {
            TRY(hash_table_intern(&distinct, handle, &lists->numbers[i]));
            TRY(lists->numbers[i] < lists->remote.count ||
                VECTOR_PUSH(lists->arena, &lists->remote, handle));
        }
    }
    hash_table_release(&distinct);
    return true;
}

static bool measure_remote(RemoteAdjacency *lists) {
    Engine engine = engine_of(lists->arena, lists->projection);
    TRY(number_remote(lists) && (lists->round = arena_child(lists->arena)));
    TRY(ALLOCATE(lists->arena, lists->degrees, lists->remote.count) &&
        ALLOCATE(lists->arena, lists->starts, lists->remote.count));
    for (size_t i = 0; i < lists->remote.count; i++) {
        lists->starts[i] = UINT64_MAX;
    }
    return remote_degrees(&engine, &lists->selection,
                          (Handles){lists->remote.items, lists->remote.count}, lists->degrees);
}

RemoteAdjacency *remote_adjacency_open(Arena *parent, Projection *projection,
                                       EdgeSelection selection, Handles vertices) {
    Arena *arena = arena_child(parent);
    RemoteAdjacency *lists;
    if (!arena || !ALLOCATE(arena, lists, 1)) {
        return NULL;
    }
    *lists = (RemoteAdjacency){arena, projection, selection, vertices};
    return arena_context(arena)->ranks == 1 || measure_remote(lists) ? lists : NULL;
}

bool remote_adjacency_choose(RemoteAdjacency *lists, size_t index) {
    if (!remote_adjacency_is_remote(lists, index) ||
        lists->starts[lists->numbers[index]] != UINT64_MAX) {
        return true;
    }
    uint32_t number = lists->numbers[index];
    lists->starts[number] = 0;
    lists->volume += lists->degrees[number];
    return VECTOR_PUSH(lists->arena, &lists->chosen, number);
}

static bool index_neighbours(RemoteAdjacency *lists, const Words *handles) {
    const Mirrors mirrors = lists->projection->mirrors;
    HashTable strangers = {lists->round};
    TRY(ALLOCATE(lists->round, lists->neighbours, handles->count));
    for (size_t i = 0; i < handles->count; i++) {
        VertexIndex index = mirrors_find(&mirrors, handles->items[i]);
        if (index == NOT_FOUND) {
            TRY(hash_table_intern(&strangers, handles->items[i], &index));
            TRY(index < lists->strangers.count ||
                VECTOR_PUSH(lists->arena, &lists->strangers, handles->items[i]));
            index += mirrors_locals(&mirrors);
        }
        lists->neighbours[i] = index;
    }
    return true;
}

bool remote_adjacency_fetch(RemoteAdjacency *lists) {
    if (!lists->round) {
        return true;
    }
    Engine engine = engine_of(lists->round, lists->projection);
    size_t count = lists->chosen.count;
    VertexHandle *handles;
    uint64_t *degrees;
    uint64_t *starts;
    Words neighbours;
    TRY(ALLOCATE(lists->round, handles, count) && ALLOCATE(lists->round, degrees, count) &&
        ALLOCATE(lists->round, starts, count));
    for (size_t i = 0; i < count; i++) {
        handles[i] = lists->remote.items[lists->chosen.items[i]];
        degrees[i] = lists->degrees[lists->chosen.items[i]];
    }
    TRY(remote_neighbours(&engine, &lists->selection, (Handles){handles, count}, degrees, starts,
                          &neighbours));
    for (size_t i = 0; i < count; i++) {
        lists->starts[lists->chosen.items[i]] = starts[i];
    }
    TRY(index_neighbours(lists, &neighbours));
    arena_release(neighbours.items);
    return true;
}

void remote_adjacency_release(RemoteAdjacency *lists) {
    VECTOR_EACH(number, &lists->chosen) {
        lists->starts[*number] = UINT64_MAX;
    }
    lists->chosen.count = lists->strangers.count = lists->volume = 0;
    if (lists->round) {
        arena_clear(lists->round);
    }
}
