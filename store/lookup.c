#include "store/lookup.h"

#include "base/sort.h"

/* The elements that are sought in one shard, in the order of their places. */
typedef struct Sought {
    StoredElement *elements;
    const uint32_t *order;
    const uint64_t *places;
    size_t count;
} Sought;

static bool search_part(const Snapshot *snapshot, const Part *part, const Sought *sought,
                        Arena *arena, Arena *scratch) {
    const Disk__Part *stored = part->stored;
    size_t begin = stored->first_place ? sorted_count_through(sought->places, sought->count,
                                                              stored->first_place - 1)
                                       : 0;
    size_t end = sorted_count_through(sought->places, sought->count, stored->last_place);
    if (begin == end) {
        return true;
    }

    bool are_edges = stored->kind == KIND_EDGE;
    Rows rows;
    TRY(snapshot_read(
        snapshot, part,
        &(Wanted){.places = true, .ids = !are_edges, .given_ids = true, .ends = are_edges}, scratch,
        &rows));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    for (size_t i = begin; i < end; i++) {
        StoredElement *element = &sought->elements[sought->order[i]];
        size_t row = sorted_count_through(places, rows.count, sought->places[i]) - 1;
        if (row < rows.count && places[row] == sought->places[i]) {
            element->label = part->label;
            element->source = are_edges ? rows_words(&rows, FACET_SOURCE)[row] : 0;
            element->target = are_edges ? rows_words(&rows, FACET_TARGET)[row] : 0;
            TRY(rows_get(&rows, FACET_ID, "", row, &element->id) &&
                value_keep(arena, &element->id));
        }
    }
    arena_clear(scratch);
    return true;
}

bool lookup_elements(const Snapshot *snapshot, ElementKind kind, Arena *arena,
                     StoredElement *elements, size_t count) {
    Sharding sharding = snapshot->sharding;
    Arena *scratch;
    Arena *reading;
    uint64_t *keys;
    uint32_t *order;
    TRY((scratch = arena_child(arena)) && (reading = arena_child(scratch)) &&
        ALLOCATE(scratch, keys, count) && (order = sort_identity(scratch, count)));
    for (size_t i = 0; i < count; i++) {
        elements[i] = (StoredElement){elements[i].uuid};
        keys[i] = (uint64_t)uuid_shard(sharding, elements[i].uuid) << 48 |
                  uuid_place(sharding, elements[i].uuid);
    }
    TRY(sort_keys(scratch, keys, order, count));

    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        uint32_t shard = uuid_shard(sharding, elements[order[begin]].uuid);
        for (; end < count && uuid_shard(sharding, elements[order[end]].uuid) == shard; end++) {
            keys[end] = uuid_place(sharding, elements[order[end]].uuid);
        }
        VECTOR_EACH(part, &snapshot->shards[kind][shard].added) {
            TRY(search_part(snapshot, part,
                            &(Sought){elements, order + begin, keys + begin, end - begin}, arena,
                            reading));
        }
    }
    arena_close(scratch);
    return true;
}
