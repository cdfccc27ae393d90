#include "store/drop.h"

#include "store/scan.h"
#include "store/vertex_set.h"

typedef struct Drop {
    Commit *commit;
    VertexSet *dropped;
    EdgesDropped *on_dropped;
    void *data;
} Drop;

static bool is_kept(const Commit *commit, ElementKind kind, const Label *label) {
    return schema_label(commit->next->elements[kind], label->name);
}

static bool note_vertices(void *job, const Part *part, Arena *scratch) {
    Drop *drop = job;
    Rows rows;
    if (!is_kept(drop->commit, KIND_VERTEX, part->label)) {
        TRY(snapshot_read(drop->commit->base, part, &(Wanted){.places = true}, scratch, &rows));
        vertex_set_add(drop->dropped, part->stored->shard, &rows);
    }
    return true;
}

static bool delete_edges(void *job, const Part *part, Arena *scratch) {
    const Drop *drop = job;
    if (!is_kept(drop->commit, KIND_EDGE, part->label)) {
        return true;
    }
    Rows rows;
    Rows dangling = rows_empty(scratch);
    Column *dangling_places;
    TRY(snapshot_read(drop->commit->base, part, &(Wanted){.places = true, .ends = true}, scratch,
                      &rows));
    TRY(dangling_places = rows_column(&dangling, FACET_PLACE, ""));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    const Uuid *sources = rows_words(&rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&rows, FACET_TARGET);
    for (size_t row = 0; row < rows.count; row++) {
        if (vertex_set_has(drop->dropped, sources[row]) ||
            vertex_set_has(drop->dropped, targets[row])) {
            TRY(column_put(dangling_places, dangling.count++, value_of_long((int64_t)places[row])));
        }
    }
    return (!drop->on_dropped || !dangling.count ||
            drop->on_dropped(drop->data, part, &dangling)) &&
           commit_delete(drop->commit, KIND_EDGE, part->stored->shard, part->label->name,
                         &dangling);
}

bool drop_edges_at(Commit *commit, VertexSet *vertices, EdgesDropped *dropped, void *data) {
    return vertex_set_share(vertices) && scan_parts(commit->base, KIND_EDGE, delete_edges,
                                                    &(Drop){commit, vertices, dropped, data});
}

bool drop_dangling_edges(Commit *commit) {
    const Elements *before = commit->base->manifest->elements[KIND_VERTEX];
    bool any = false;
    for (size_t i = 0; i < before->n_labels; i++) {
        any |= before->labels[i]->count && !is_kept(commit, KIND_VERTEX, before->labels[i]);
    }
    VertexSet dropped;
    return !any ||
           (vertex_set_open(commit->arena, commit->base, &dropped) &&
            scan_parts(commit->base, KIND_VERTEX, note_vertices, &(Drop){commit, &dropped}) &&
            drop_edges_at(commit, &dropped, NULL, NULL));
}
