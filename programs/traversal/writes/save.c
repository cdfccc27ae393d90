/* Each rank writes its own elements: added ones with all their properties, then a column of
 * patches for each key, then deletions. */
#include "programs/traversal/writes/save.h"

#include "base/cluster.h"
#include "base/sort.h"
#include "base/threads.h"
#include "store/drop.h"

enum {
    LABEL_SHIFT = 44
};

typedef struct Saving Saving;

/* Rows of one shard and label, in the order of the places that they were queued with. */
typedef struct Group {
    uint32_t shard;
    const char *label;
    const uint64_t *rows;
} Group;

/* `columns` has the group's count and, as its places, those that the rows were queued with. */
typedef bool GroupWriter(Saving *saving, Group group, Rows *columns);

/* The rows of a shard that wait to be written. Each has a sort key: its label, above a place. */
typedef struct ShardQueue {
    Words rows;
    Words keys;
    uint64_t next_place;
} ShardQueue;

struct Saving {
    Graph *graph;
    Overlay *overlay;
    Commit *commit;
    Arena *arena;
    Sharding sharding;
    ElementKind kind;
    const Column *edge_places;
    Uuid *targets; /* The targets of the added edges that are yet to be saved. */
    VertexSet dropped;

    ShardQueue *queues;
    Indexes shards; /* The shards whose queues are not empty. */
    GroupWriter *write;
    const KeyPatch *patch;
};

static Edits *edits_of(const Saving *saving) {
    return &saving->overlay->edits[saving->kind];
}

static bool is_stored(const Saving *saving, uint64_t row) {
    return row < edits_of(saving)->stored + edits_of(saving)->saved;
}

static bool is_dropped(const Saving *saving, uint64_t row) {
    return saving->overlay->has_drops &&
           graph_lacks(saving->graph, graph_element(saving->graph, saving->kind, row));
}

static Uuid vertex_uuid(const Saving *saving, VertexIndex vertex) {
    const AddedElement *added = overlay_added(saving->overlay, KIND_VERTEX, vertex);
    return added ? uuid_of(saving->sharding, added->shard, added->place)
                 : saving->graph->projection->uuids[vertex];
}

/* Labels are numbered as in the projection, and those of the overlay follow. */
static uint64_t stored_labels(const Saving *saving) {
    return saving->graph->manifest->elements[saving->kind]->n_labels;
}

static bool queue_add(Saving *saving, uint64_t row, uint32_t shard, uint64_t place) {
    const Projection *projection = saving->graph->projection;
    const AddedElement *added = overlay_added(saving->overlay, saving->kind, row);
    uint64_t label =
        added ? stored_labels(saving) + added->label
              : labelling_get(saving->kind == KIND_VERTEX ? &projection->vertex_labels
                                                          : &projection->sides[SIDE_OUT].labels,
                              row);
    ShardQueue *queue = &saving->queues[shard];
    return (queue->rows.count || VECTOR_PUSH(saving->arena, &saving->shards, shard)) &&
           VECTOR_PUSH(saving->arena, &queue->rows, row) &&
           VECTOR_PUSH(saving->arena, &queue->keys, label << LABEL_SHIFT | place);
}

/* Queues an element that is in the store, with its place there. */
static bool queue_add_stored(Saving *saving, uint64_t row) {
    Graph *graph = saving->graph;
    const AddedElement *added = overlay_added(saving->overlay, saving->kind, row);
    if (added) {
        return queue_add(saving, row, added->shard, added->place);
    }
    if (saving->kind == KIND_VERTEX) {
        Uuid uuid = graph->projection->uuids[row];
        return queue_add(saving, row, uuid_shard(saving->sharding, uuid),
                         uuid_place(saving->sharding, uuid));
    }
    if (!saving->edge_places) {
        TRY(projection_load(graph->projection, KIND_EDGE, &(Wanted){.places = true}));
        saving->edge_places = projection_column(graph->projection, KIND_EDGE, FACET_PLACE, "");
    }
    VertexIndex source = handle_index(graph_element(graph, KIND_EDGE, row).word);
    return queue_add(saving, row, overlay_shard(saving->overlay, source),
                     column_plain_value(saving->edge_places, row).word);
}

/* Sorts a queue, and removes the rows that were queued more than once. */
static bool sort_queue(ShardQueue *queue, Arena *scratch, uint64_t **rows) {
    uint32_t *order;
    size_t count = queue->rows.count;
    TRY((order = sort_identity(scratch, count)) && ALLOCATE(scratch, *rows, count) &&
        sort_keys(scratch, queue->keys.items, order, count));
    queue->keys.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = queue->rows.items[order[i]];
        if (i == 0 || row != (*rows)[queue->keys.count - 1]) {
            queue->keys.items[queue->keys.count] = queue->keys.items[i];
            (*rows)[queue->keys.count++] = row;
        }
    }
    return true;
}

static bool write_queue(void *job, size_t index, int thread) {
    (void)thread;
    Saving *saving = job;
    uint32_t shard = saving->shards.items[index];
    ShardQueue *queue = &saving->queues[shard];
    Arena *scratch;
    uint64_t *rows;
    TRY((scratch = arena_child(saving->arena)) && sort_queue(queue, scratch, &rows));
    const uint64_t *keys = queue->keys.items;
    for (size_t begin = 0, end = 0; begin < queue->keys.count; begin = end) {
        uint64_t label = keys[begin] >> LABEL_SHIFT;
        while (end < queue->keys.count && keys[end] >> LABEL_SHIFT == label) {
            end++;
        }
        Value name =
            label < stored_labels(saving)
                ? saving->graph->labels[saving->kind][label]
                : overlay_label(saving->overlay, (uint32_t)(label - stored_labels(saving)));
        Rows columns = rows_empty(scratch);
        uint64_t *places;
        columns.count = end - begin;
        TRY(places = rows_new_words(&columns, FACET_PLACE));
        for (size_t i = begin; i < end; i++) {
            places[i - begin] = keys[i] & ((UINT64_C(1) << LABEL_SHIFT) - 1);
        }
        TRY(saving->write(saving, (Group){shard, name.text, rows + begin}, &columns));
    }
    queue->rows.count = queue->keys.count = 0;
    arena_close(scratch);
    return true;
}

static bool write_queues(Saving *saving, GroupWriter *write) {
    saving->write = write;
    TRY(threads_run(arena_context(saving->arena), saving->shards.count, write_queue, saving));
    saving->shards.count = 0;
    return true;
}

static bool fill_columns(const KeyPatch *patch, Group group, Rows *columns) {
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        Column *column = NULL;
        for (size_t i = 0; patch->facets[facet].count && i < columns->count; i++) {
            Value value = cells_get(&patch->facets[facet], group.rows[i]);
            if (value.type != VALUE_ABSENT) {
                TRY(column || (column = rows_column(columns, facet, patch->key)));
                TRY(column_put(column, i, value));
            }
        }
    }
    return true;
}

static bool fill_ends(const Saving *saving, Group group, Rows *columns) {
    const Edits *edits = edits_of(saving);
    Uuid *sources;
    Uuid *targets;
    TRY((sources = rows_new_words(columns, FACET_SOURCE)) &&
        (targets = rows_new_words(columns, FACET_TARGET)));
    for (size_t i = 0; i < columns->count; i++) {
        uint64_t number = group.rows[i] - edits->stored;
        sources[i] = vertex_uuid(saving, handle_index(edits->added.items[number].source));
        targets[i] = saving->targets[number - edits->saved];
    }
    return true;
}

/* The places that were set aside are dealt out again in the store's order. If that gives an element
 * another place than its generated id implies, its id is stored. */
static bool write_added(Saving *saving, Group group, Rows *columns) {
    const Edits *edits = edits_of(saving);
    uint64_t *places = rows_words(columns, FACET_PLACE);
    Column *ids;
    TRY(ids = rows_column(columns, FACET_ID, ""));
    for (size_t i = 0; i < columns->count; i++) {
        AddedElement *added = &edits->added.items[group.rows[i] - edits->stored];
        places[i] = added->place = saving->queues[group.shard].next_place++;
        Uuid uuid = uuid_of(saving->sharding, group.shard, added->place);
        Value generated = value_of_long(commit_generated_id(saving->commit, saving->kind, uuid));
        TRY(value_same(added->id, generated) || column_put(ids, i, added->id));
    }
    VECTOR_EACH(patch, &edits->patches) {
        TRY((*patch)->written.count == 0 || fill_columns(*patch, group, columns));
    }
    return (saving->kind == KIND_VERTEX || fill_ends(saving, group, columns)) &&
           commit_add(saving->commit, saving->kind, group.shard, group.label, columns);
}

static bool write_patched(Saving *saving, Group group, Rows *columns) {
    return fill_columns(saving->patch, group, columns) &&
           commit_patch(saving->commit, saving->kind, group.shard, group.label, columns);
}

static bool write_dropped(Saving *saving, Group group, Rows *columns) {
    if (saving->kind == KIND_VERTEX && saving->dropped.bits) {
        vertex_set_add(&saving->dropped, group.shard, columns);
    }
    return commit_delete(saving->commit, saving->kind, group.shard, group.label, columns);
}

/* The ranks take each shard's new places in turn. */
static bool share_places(Saving *saving) {
    Words counts = {0};
    Text *all;
    VECTOR_EACH(shard, &saving->shards) {
        saving->queues[*shard].next_place = saving->commit->first_places[saving->kind][*shard];
        TRY(VECTOR_PUSH(saving->arena, &counts,
                        (uint64_t)*shard << LABEL_SHIFT | saving->queues[*shard].rows.count));
    }
    TRY(cluster_gather_all(
        saving->arena, (Text){(const char *)counts.items, counts.count * sizeof(uint64_t)}, &all));
    for (int rank = 0; rank < arena_context(saving->arena)->rank; rank++) {
        const uint64_t *words = (const uint64_t *)all[rank].data;
        for (size_t i = 0; i < all[rank].length / sizeof *words; i++) {
            saving->queues[words[i] >> LABEL_SHIFT].next_place += (uint32_t)words[i];
        }
    }
    return true;
}

static bool save_added(Saving *saving) {
    const Edits *edits = edits_of(saving);
    for (size_t i = edits->saved; i < edits->added.count; i++) {
        const AddedElement *added = &edits->added.items[i];
        Uuid source =
            saving->kind == KIND_EDGE ? vertex_uuid(saving, handle_index(added->source)) : 0;
        TRY(is_dropped(saving, edits->stored + i) ||
            queue_add(saving, edits->stored + i, added->shard,
                      uuid_place(saving->sharding, source)));
    }
    return share_places(saving) && write_queues(saving, write_added);
}

static bool save_patches(Saving *saving) {
    VECTOR_EACH(patch, &edits_of(saving)->patches) {
        VECTOR_EACH(row, &(*patch)->written) {
            TRY(!is_stored(saving, *row) || is_dropped(saving, *row) ||
                queue_add_stored(saving, *row));
        }
        saving->patch = *patch;
        TRY(write_queues(saving, write_patched));
    }
    return true;
}

/* Whether the store's scan will delete the edge anyway, since one of its ends is dropped. */
static bool goes_with_end(const Saving *saving, uint64_t row) {
    TRY(saving->overlay->needs_edge_scan);
    Value edge = graph_element(saving->graph, KIND_EDGE, row);
    return overlay_lacks_vertex(saving->overlay, edge.word) ||
           overlay_lacks_vertex(saving->overlay, graph_head(saving->graph, edge).word);
}

static bool save_drops(Saving *saving) {
    const Edits *edits = edits_of(saving);
    VECTOR_EACH(row, &edits->drops) {
        TRY(!is_stored(saving, *row) ||
            (saving->kind == KIND_EDGE && goes_with_end(saving, *row)) ||
            queue_add_stored(saving, *row));
    }

    Reducer vertices = {REDUCE_OR, .word = saving->kind == KIND_VERTEX &&
                                           saving->overlay->needs_edge_scan &&
                                           saving->shards.count};
    TRY(cluster_reduce(arena_context(saving->arena), &vertices, 1));
    TRY(!vertices.word || vertex_set_open(saving->arena, saving->commit->base, &saving->dropped));
    return write_queues(saving, write_dropped) &&
           (!vertices.word || drop_edges_at(saving->commit, &saving->dropped, NULL, NULL));
}

/* The owner of each new edge's target tells the edge's owner where that vertex lies. */
static bool learn_targets(Saving *saving) {
    const Overlay *overlay = saving->overlay;
    const Edits *edits = &overlay->edits[KIND_EDGE];
    size_t ranks = (size_t)arena_context(saving->arena)->ranks;
    Buffer *outgoing;
    Text *incoming;
    TRY((outgoing = buffers_open(saving->arena, ranks)) &&
        ALLOCATE(saving->arena, saving->targets, edits->added.count - edits->saved));
    for (size_t i = overlay->saved_in_edges; i < overlay->in_edges.count; i++) {
        const AddedInEdge *in_edge = &overlay->in_edges.items[i];
        uint64_t pair[] = {in_edge->ordinal - FIRST_ADDED_ORDINAL,
                           vertex_uuid(saving, in_edge->target)};
        TRY(buffer_append(&outgoing[handle_rank(in_edge->source)], pair, sizeof pair));
    }
    TRY(cluster_exchange_buffers(saving->arena, outgoing, &incoming));
    for (size_t rank = 0; rank < ranks; rank++) {
        const uint64_t *words = (const uint64_t *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *words; i += 2) {
            saving->targets[words[i] - edits->saved] = words[i + 1];
        }
    }
    return true;
}

bool overlay_save(Graph *graph) {
    Commit *commit = graph->overlay->commit;
    Saving saving = {graph, graph->overlay, commit, commit->arena, commit->base->sharding};
    meter_enter(arena_context(saving.arena), PHASE_WRITE);
    TRY(ALLOCATE_ZEROED(saving.arena, saving.queues, saving.sharding.shards));
    for (saving.kind = KIND_VERTEX; saving.kind < ELEMENT_KINDS; saving.kind++) {
        TRY(saving.kind == KIND_VERTEX || learn_targets(&saving));
        TRY(save_added(&saving) && save_patches(&saving) && save_drops(&saving));
    }
    TRY(commit_publish(commit));

    /* The statement has succeeded, even if there is no room to keep its overlay. */
    if (!overlay_mark_saved(graph->overlay, commit->next)) {
        context_recover(arena_context(commit->arena));
    }
    graph->overlay->commit = NULL;
    arena_close(commit->arena);
    return true;
}
