#include "loader/sought_vertices.h"

bool sought_vertices_begin(SoughtVertices *sought) {
    Arena *arena = sought->ids.table.arena;
    return ALLOCATE_ZEROED(arena, sought->parts, sought->ids.ids.count) &&
           ALLOCATE(arena, sought->places, sought->ids.ids.count);
}

bool sought_vertices_search(const SoughtVertices *sought, const Snapshot *snapshot,
                            const Part *part, Arena *scratch) {
    Rows rows = {0};
    TRY(!sought->ids.ids.count ||
        snapshot_read(snapshot, part, &(Wanted){.places = true, .ids = true}, scratch, &rows));

    const Column *ids = rows_find(&rows, FACET_ID, "");
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    for (size_t row = 0; row < rows.count; row++) {
        Value id;
        TRY(column_get(ids, row, scratch, &id));
        uint32_t ordinal = id_map_find(&sought->ids, id);
        if (ordinal != NOT_FOUND) {
            sought->parts[ordinal] = part;
            sought->places[ordinal] = places[row];
        }
    }
    return true;
}
