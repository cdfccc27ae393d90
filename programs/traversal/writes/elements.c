#include "programs/traversal/writes/elements.h"

#include "base/cluster.h"
#include "programs/traversal/writes/incident.h"

static Value *identity_field(Identity *identity, ElementKind kind, Value key) {
    return value_is_token(key, "T.id")            ? &identity->id
           : value_is_token(key, "T.label")       ? &identity->label
           : kind == KIND_VERTEX                  ? NULL
           : value_is_token(key, "Direction.OUT") ? &identity->ends[SIDE_OUT]
           : value_is_token(key, "Direction.IN")  ? &identity->ends[SIDE_IN]
                                                  : NULL;
}

bool identity_read(Context *context, const Step *step, ElementKind kind, Value map,
                   Identity *identity) {
    *identity = (Identity){0};
    for (const Value *key = map.items; map.length && key < map.items + map.length; key += 2) {
        Value *field = identity_field(identity, kind, *key);
        if (!field) {
            TRY(name_check(context, step, "key", *key));
        } else if (field->type != VALUE_ABSENT) {
            return step_fail(context, step, "%.*s is given twice",
                             TEXT_ARGUMENTS(value_text(*key)));
        } else {
            *field = key[1];
        }
    }
    if (identity->id.type != VALUE_ABSENT && !id_is_valid(identity->id)) {
        return step_fail(context, step, "an id must be an integer or text, and this is of type %s",
                         value_type_name(identity->id.type));
    }
    return identity->label.type == VALUE_ABSENT ||
           name_check(context, step, "label", identity->label);
}

/* One call of elements_add. All ranks hear of every new element's given id or shard, so that they
 * hand out the same places. */
typedef struct Addition {
    GraphEditor *editor;
    Overlay *overlay;
    ElementKind kind;
    VECTOR(AddedElement) fresh;
    /* For each element, its id if that is given, and its shard plus one or else 0. */
    Buffer claims;
    uint64_t level; /* No shard has a free place below this... */
    uint32_t turn;  /* ...and the shards before this turn have none at it either. */
} Addition;

static bool check_ends(const Addition *addition, const Identity *identity) {
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        if (overlay_lacks_vertex(addition->overlay, value_reference(identity->ends[side]).word)) {
            return editor_fail(addition->editor, "the vertex that the edge would %s is dropped",
                               side == SIDE_OUT ? "leave" : "enter");
        }
    }
    return true;
}

static bool prepare_element(Addition *addition, Value map) {
    const OperatorState *run = addition->editor->run;
    Overlay *overlay = addition->overlay;
    Edits *edits = &overlay->edits[addition->kind];
    Identity identity;
    TRY(identity_read(run->context, run->op->step, addition->kind, map, &identity));
    uint64_t room =
        NOT_FOUND - (addition->kind == KIND_VERTEX ? edits->stored : FIRST_ADDED_ORDINAL);
    if (edits->added.count + addition->fresh.count >= room) {
        return fail(run->context, ERROR_LIMIT,
                    "a rank cannot add so many elements; use more ranks");
    }

    AddedElement added = {identity.id};
    Text label = identity.label.type == VALUE_ABSENT ? text_of(kind_name(addition->kind))
                                                     : value_text(identity.label);
    TRY(dictionary_intern(&overlay->labels, label, &added.label) &&
        value_keep(overlay->arena, &added.id));
    const char *refusal;
    TRY(constraints_check_name(addition->editor->scratch, overlay->commit->next, addition->kind,
                               overlay_label(overlay, added.label).text, NULL, &refusal));
    TRY(!refusal || editor_fail(addition->editor, "%s", refusal));

    uint64_t claim = 0;
    if (addition->kind == KIND_EDGE) {
        TRY(check_ends(addition, &identity));
        added.source = value_reference(identity.ends[SIDE_OUT]).word;
        added.target = value_reference(identity.ends[SIDE_IN]).word;
        claim = overlay_shard(overlay, handle_index(added.source)) + 1;
    } else if (added.id.type != VALUE_ABSENT) {
        claim = shard_of_id(overlay->commit->base->sharding, added.id) + 1;
    }
    return value_encode(&addition->claims, added.id.type ? added.id : NULL_VALUE) &&
           buffer_add_varint(&addition->claims, claim) &&
           VECTOR_PUSH(addition->editor->scratch, &addition->fresh, added);
}

/* Refuses ids that are in use, and keeps generated ones clear of the others. */
static bool check_given_ids(const Addition *addition, const Text *claims) {
    const GraphEditor *editor = addition->editor;
    IdMap seen = {{editor->scratch}};
    IdFence fence = {0};
    Values found = {0};
    for (int rank = 0; rank < editor->run->context->ranks; rank++) {
        for (Cursor cursor = {editor->scratch, claims[rank]}; cursor.rest.length;) {
            Value id;
            uint64_t claim;
            uint32_t known = seen.table.count;
            uint32_t ordinal;
            TRY(value_decode(&cursor, &id) && cursor_varint(&cursor, &claim));
            if (id.type == VALUE_NULL) {
                continue;
            }
            id_fence_note(&fence, id);
            TRY(id_map_intern(&seen, id, &ordinal) &&
                search_by_id(editor->run->graph, addition->kind, id, editor->scratch, &found));
            if (ordinal < known || found.count) {
                return editor_fail(editor, "there is already %s with the id %s; %s would update it",
                                   addition->kind == KIND_VERTEX ? "a vertex" : "an edge",
                                   id_describe(editor->scratch, id),
                                   addition->kind == KIND_VERTEX ? "mergeV()" : "mergeE()");
            }
        }
    }
    return !seen.table.count || commit_fence_ids(addition->overlay->commit, addition->kind, fence);
}

/* The shard of the smallest id that has yet to be generated. */
static uint32_t choose_shard(Addition *addition) {
    const Commit *commit = addition->overlay->commit;
    const Elements *elements = commit->next->elements[KIND_VERTEX];
    Sharding sharding = commit->base->sharding;
    for (;; addition->turn++) {
        if (addition->turn == sharding.shards) {
            addition->turn = 0;
            addition->level = UINT64_MAX;
            for (uint32_t shard = 0; shard < sharding.shards; shard++) {
                addition->level = SMALLER(addition->level, elements->next_places[shard]);
            }
        }
        uint32_t shard = shard_of_integer(
            sharding, elements->id_base + uuid_of(sharding, addition->turn, addition->level));
        if (elements->next_places[shard] == addition->level) {
            return shard;
        }
    }
}

/* Reserves a place for each new element. One without an id gets the id that its place generates. */
static bool reserve_places(Addition *addition, const Text *claims) {
    const GraphEditor *editor = addition->editor;
    Commit *commit = addition->overlay->commit;
    AddedElement *added = addition->fresh.items;
    for (int rank = 0; rank < editor->run->context->ranks; rank++) {
        for (Cursor cursor = {editor->scratch, claims[rank]}; cursor.rest.length;) {
            Value id;
            uint64_t claim;
            TRY(value_decode(&cursor, &id) && cursor_varint(&cursor, &claim));
            uint32_t shard = claim ? (uint32_t)claim - 1 : choose_shard(addition);
            Uuid uuid = commit_reserve(commit, addition->kind, shard);
            TRY(id.type != VALUE_NULL || commit_check_room(commit, addition->kind, uuid));
            if (rank == editor->run->context->rank) {
                ASSUME(added);
                added->shard = shard;
                added->id = id.type != VALUE_NULL
                                ? added->id
                                : value_of_long(commit_generated_id(commit, addition->kind, uuid));
                added++;
            }
        }
    }
    return true;
}

static bool link_edge(Addition *addition, const AddedElement *added, Value edge, Buffer *outgoing) {
    Overlay *overlay = addition->overlay;
    AddedInEdge in_edge = {added->source, edge.length, .target = handle_index(added->target)};
    Buffer *box = &outgoing[handle_rank(added->target)];
    return multimap_add(&overlay->leaving, handle_index(added->source),
                        edge.length - FIRST_ADDED_ORDINAL) &&
           search_note_edge(addition->editor->run->graph, edge) &&
           buffer_append(box, &in_edge, sizeof in_edge) &&
           buffer_add_sized(box, overlay->labels.keys.items[added->label]);
}

static bool receive_edges(const Addition *addition, const Buffer *outgoing) {
    Overlay *overlay = addition->overlay;
    Arena *scratch = addition->editor->scratch;
    Text *incoming;
    TRY(cluster_exchange_buffers(scratch, outgoing, &incoming));
    for (int rank = 0; rank < arena_context(scratch)->ranks; rank++) {
        for (Cursor cursor = {scratch, incoming[rank]}; cursor.rest.length;) {
            AddedInEdge in_edge;
            Text label;
            TRY(cursor_read(&cursor, &in_edge, sizeof in_edge) && cursor_sized(&cursor, &label));
            TRY(dictionary_intern(&overlay->labels, label, &in_edge.label));
            TRY(overlay_add_in_edge(overlay, in_edge));
        }
    }
    return true;
}

static bool create(Addition *addition, const AddedElement *added, Value *object, Buffer *outgoing) {
    const Graph *graph = addition->editor->run->graph;
    Value map = *object;
    TRY(VECTOR_PUSH(addition->overlay->arena, &addition->overlay->edits[addition->kind].added,
                    *added));
    *object = graph_element(graph, addition->kind, graph_rows(graph, addition->kind) - 1);
    for (size_t i = 0; i < map.length; i += 2) {
        Assignment assignment = {
            .key = map.items[i], map.items[i + 1], .appends = addition->kind == KIND_VERTEX};
        TRY(map.items[i].type == VALUE_TOKEN ||
            property_assign(addition->editor, object, assignment));
    }
    return addition->kind == KIND_VERTEX || link_edge(addition, added, *object, outgoing);
}

bool elements_add(GraphEditor *editor, ElementKind kind, Value *objects, size_t count) {
    Overlay *overlay = editor->run->graph->overlay;
    Addition addition = {editor, overlay, kind, .claims = {editor->scratch},
                         .turn = overlay->commit->base->sharding.shards};
    for (size_t i = 0; i < count; i++) {
        TRY(objects[i].type != VALUE_MAP || prepare_element(&addition, objects[i]));
    }
    Text *claims;
    Buffer *outgoing;
    TRY(cluster_gather_all(editor->scratch, buffer_text(&addition.claims), &claims));
    TRY(check_given_ids(&addition, claims) && reserve_places(&addition, claims));

    TRY(outgoing = buffers_open(editor->scratch, (size_t)editor->run->context->ranks));
    for (size_t i = 0, done = 0; done < addition.fresh.count; i++) {
        TRY(objects[i].type != VALUE_MAP ||
            create(&addition, &addition.fresh.items[done++], &objects[i], outgoing));
    }
    return kind == KIND_VERTEX || receive_edges(&addition, outgoing);
}

/* Drops an element, and encodes it for the ranks that must know: all ranks for a vertex, and the
 * owner of its head for an edge. */
static bool drop_element(const GraphEditor *editor, Value element, Buffer *vertices,
                         Buffer *edges) {
    const Graph *graph = editor->run->graph;
    Overlay *overlay = graph->overlay;
    uint64_t row = graph_row(graph, element);
    TRY(VECTOR_PUSH(overlay->arena, &overlay->edits[graph_kind(element)].drops, row));
    if (element.type == VALUE_VERTEX) {
        return buffer_add_varint(vertices, row);
    }
    overlay->has_drops = true;
    return marks_add(overlay->arena, &overlay->dropped_edges, row) &&
           value_encode(&edges[graph_owner(graph_head(graph, element))], element);
}

static bool publish_drops(const GraphEditor *editor, const Buffer *vertices, const Buffer *edges) {
    Overlay *overlay = editor->run->graph->overlay;
    Text *rows;
    Text *dropped_in_edges;
    TRY(cluster_gather_all(editor->scratch, buffer_text(vertices), &rows) &&
        cluster_exchange_buffers(editor->scratch, edges, &dropped_in_edges));
    for (int rank = 0; rank < editor->run->context->ranks; rank++) {
        overlay->has_drops |= rows[rank].length || dropped_in_edges[rank].length;
        for (Cursor cursor = {editor->scratch, rows[rank]}; cursor.rest.length;) {
            uint64_t row;
            TRY(cursor_varint(&cursor, &row) &&
                marks_add(overlay->arena, &overlay->dropped_vertices[rank], row));
        }
        for (Cursor cursor = {editor->scratch, dropped_in_edges[rank]}; cursor.rest.length;) {
            Value edge;
            uint32_t ordinal;
            TRY(value_decode(&cursor, &edge) &&
                value_set_intern(&overlay->dropped_in_edges, edge, &ordinal));
        }
    }
    return true;
}

bool elements_drop(GraphEditor *editor, const Value *objects, size_t count) {
    Buffer vertices = {editor->scratch};
    Buffer *edges;
    Values incident = {0};
    TRY((edges = buffers_open(editor->scratch, (size_t)editor->run->context->ranks)) &&
        incident_list(editor->run->graph, objects, count, editor->scratch, &incident));
    VECTOR_EACH(edge, &incident) {
        TRY(graph_lacks(editor->run->graph, *edge) ||
            drop_element(editor, *edge, &vertices, edges));
    }

    for (const Value *object = objects; count && object < objects + count; object++) {
        if (value_is_property(*object)) {
            TRY(property_remove(editor, *object));
        } else if (!value_is_element(*object)) {
            return editor_fail(editor,
                               "only elements and properties can be dropped, and this is "
                               "of type %s",
                               value_type_name(object->type));
        } else if (!graph_lacks(editor->run->graph, *object)) {
            TRY(drop_element(editor, value_reference(*object), &vertices, edges));
        }
    }
    return properties_close_gaps(editor) && publish_drops(editor, &vertices, edges);
}
