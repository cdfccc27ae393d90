/* A merged segment may hold elements that the overlay or the projection has already. Those count as
 * patches of all their keys. */
#include "programs/traversal/writes/replay.h"

#include "base/cluster.h"
#include "programs/traversal/writes/multi_property.h"
#include "programs/traversal/writes/search.h"

enum {
    MOST_VALUES = 1 << 16,
    FILTER_BITS = 1 << 12,
};

typedef struct NewPart {
    const Part *part;
    Rows rows;
} NewPart;

/* Where an element lies. All is 0 on a rank that has not found it, so that ranks can combine theirs
 * by a maximum. */
typedef struct Location {
    uint64_t found;
    VertexHandle owner; /* A vertex itself, or the source of an edge. */
    uint64_t ordinal;
    VertexHandle head;
} Location;

/* The elements of one kind that the new parts name. */
typedef struct Named {
    VECTOR(NewPart) parts; /* The parts that add elements come first. */
    HashTable uuids;
    Words listed; /* The uuids, and then their locations, by their ordinals in `uuids`. */
    VECTOR(Location) locations;
    uint64_t filter[FILTER_BITS / 64];
    int64_t growth; /* The change in the number of elements. */
} Named;

typedef struct Replay {
    Arena *arena;
    Graph graph;
    Overlay *overlay;
    const Manifest *known;
    const Snapshot *current;
    int rank;
    Named named[ELEMENT_KINDS];
} Replay;

static Uuid uuid_at(const Replay *replay, const NewPart *each, size_t row) {
    return uuid_of(replay->current->sharding, each->part->stored->shard,
                   rows_words(&each->rows, FACET_PLACE)[row]);
}

static bool was_known(const Replay *replay, ElementKind kind, Uuid uuid) {
    Sharding sharding = replay->current->sharding;
    return uuid_place(sharding, uuid) <
           replay->known->elements[kind]->next_places[uuid_shard(sharding, uuid)];
}

static bool list_parts(Replay *replay, ElementKind kind, bool added, uint64_t *values) {
    for (uint32_t shard = 0; shard < replay->current->sharding.shards; shard++) {
        const ShardParts *parts = &replay->current->shards[kind][shard];
        VECTOR_EACH(part, added ? &parts->added : &parts->changes) {
            if (part->segment->version > replay->known->version) {
                *values += (uint64_t)part->stored->rows *
                           (1 + (added ? part->label->n_keys : part->stored->n_blocks));
                TRY(VECTOR_PUSH(replay->arena, &replay->named[kind].parts,
                                (NewPart){part, rows_empty(replay->arena)}));
            }
        }
    }
    return true;
}

static bool note_named(Replay *replay, ElementKind kind, Uuid uuid) {
    Named *named = &replay->named[kind];
    uint32_t ordinal;
    bitmap_set(named->filter, uuid % FILTER_BITS);
    return hash_table_intern(&named->uuids, uuid, &ordinal) &&
           (ordinal < named->locations.count ||
            (VECTOR_PUSH(replay->arena, &named->listed, uuid) &&
             VECTOR_PUSH(replay->arena, &named->locations, (Location){0})));
}

/* NULL if no new part names the element. */
static inline Location *location_of(const Replay *replay, ElementKind kind, Uuid uuid) {
    const Named *named = &replay->named[kind];
    uint32_t ordinal = bitmap_has(named->filter, uuid % FILTER_BITS)
                           ? hash_table_find(&named->uuids, uuid)
                           : NOT_FOUND;
    return ordinal == NOT_FOUND ? NULL : &named->locations.items[ordinal];
}

/* Reads a part, and notes the elements that must be located. A part that adds is read with all
 * later changes applied, so parts that change matter only to elements known before. */
static bool read_part(Replay *replay, NewPart *each) {
    const Disk__Part *stored = each->part->stored;
    bool adds = stored->action == ACTION_ADD;
    TRY(adds ? snapshot_read(replay->current, each->part, &WANT_EVERYTHING, replay->arena,
                             &each->rows)
             : snapshot_append_stored(each->part, &WANT_EVERYTHING, &each->rows));
    for (size_t row = 0; row < each->rows.count; row++) {
        Uuid uuid = uuid_at(replay, each, row);
        if (was_known(replay, stored->kind, uuid)) {
            TRY(note_named(replay, stored->kind, uuid));
        } else if (adds && stored->kind == KIND_EDGE) {
            TRY(note_named(replay, KIND_VERTEX, rows_words(&each->rows, FACET_SOURCE)[row]) &&
                note_named(replay, KIND_VERTEX, rows_words(&each->rows, FACET_TARGET)[row]));
        }
    }
    return true;
}

static inline void locate(Replay *replay, ElementKind kind, Uuid uuid, uint64_t row) {
    Location *location = location_of(replay, kind, uuid);
    Value element = location ? graph_element(&replay->graph, kind, row) : ABSENT_VALUE;
    if (location && !graph_lacks(&replay->graph, element)) {
        *location = (Location){true, element.word, element.length,
                               kind == KIND_EDGE ? graph_head(&replay->graph, element).word : 0};
    }
}

static bool locate_projected_edges(Replay *replay) {
    Projection *projection = replay->graph.projection;
    Sharding sharding = replay->current->sharding;
    uint64_t *shards;
    TRY(projection_load(projection, KIND_EDGE, &(Wanted){.places = true}) &&
        ALLOCATE_ZEROED(replay->arena, shards, bitmap_words(sharding.shards)));
    VECTOR_EACH(each, &replay->named[KIND_EDGE].parts) {
        bitmap_set(shards, each->part->stored->shard);
    }
    const Column *places = projection_column(projection, KIND_EDGE, FACET_PLACE, "");
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        uint32_t shard = uuid_shard(sharding, projection->uuids[vertex]);
        EdgeRange range = bitmap_has(shards, shard)
                              ? adjacency_row(&projection->sides[SIDE_OUT], vertex)
                              : (EdgeRange){0};
        for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
            locate(replay, KIND_EDGE,
                   uuid_of(sharding, shard, column_plain_value(places, edge).word), edge);
        }
    }
    return true;
}

/* The projection's own vertices, by their places. */
typedef struct PlaceIndex {
    uint64_t *starts;      /* Where each shard's range begins in `vertices`. */
    VertexIndex *vertices; /* NOT_FOUND for a place that has none. */
} PlaceIndex;

/* NULL if the uuid is not in this rank's range. */
static VertexIndex *vertex_at(const Replay *replay, const PlaceIndex *index, Uuid uuid) {
    const Ownership *ownership = &replay->graph.projection->ownership;
    uint32_t shard = uuid_shard(ownership->sharding, uuid);
    uint64_t place = uuid_place(ownership->sharding, uuid);
    const uint64_t *cuts = ownership_cuts(ownership, shard) + replay->rank;
    return place >= cuts[0] && place < cuts[1]
               ? &index->vertices[index->starts[shard] + place - cuts[0]]
               : NULL;
}

static bool index_vertices(const Replay *replay) {
    const Projection *projection = replay->graph.projection;
    Arena *arena = replay->overlay->arena;
    PlaceIndex *index;
    uint64_t count = 0;
    TRY(ALLOCATE(arena, index, 1) &&
        ALLOCATE(arena, index->starts, projection->ownership.sharding.shards));
    for (uint32_t shard = 0; shard < projection->ownership.sharding.shards; shard++) {
        const uint64_t *cuts = ownership_cuts(&projection->ownership, shard) + replay->rank;
        index->starts[shard] = count;
        count += cuts[1] - cuts[0];
    }
    TRY(ALLOCATE(arena, index->vertices, count));
    memset(index->vertices, 0xFF, count * sizeof *index->vertices);
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        VertexIndex *slot = vertex_at(replay, index, projection->uuids[vertex]);
        ASSUME(slot);
        *slot = vertex;
    }
    replay->overlay->vertex_places = index;
    return true;
}

static bool locate_projected_vertices(Replay *replay) {
    TRY(replay->overlay->vertex_places || index_vertices(replay));
    VECTOR_EACH(uuid, &replay->named[KIND_VERTEX].listed) {
        const VertexIndex *vertex = vertex_at(replay, replay->overlay->vertex_places, *uuid);
        if (vertex && *vertex != NOT_FOUND) {
            locate(replay, KIND_VERTEX, *uuid, *vertex);
        }
    }
    return true;
}

/* Whether any of the named elements is old enough to lie in the projection. */
static bool names_projected(const Replay *replay, ElementKind kind) {

    const uint64_t *ends =
        replay->graph.projection->snapshot->manifest->elements[kind]->next_places;
    Sharding sharding = replay->current->sharding;
    VECTOR_EACH(uuid, &replay->named[kind].listed) {
        if (uuid_place(sharding, *uuid) < ends[uuid_shard(sharding, *uuid)]) {
            return true;
        }
    }
    return false;
}

/* Collective. Finds the location of each named element that the projection or the overlay has. */
static bool locate_named(Replay *replay, ElementKind kind) {
    Named *named = &replay->named[kind];
    const Edits *edits = &replay->overlay->edits[kind];
    if (!named->locations.count) {
        return true;
    }
    TRY(!names_projected(replay, kind) ||
        (kind == KIND_VERTEX ? locate_projected_vertices : locate_projected_edges)(replay));
    for (size_t i = 0; i < edits->added.count; i++) {
        const AddedElement *added = &edits->added.items[i];
        locate(replay, kind, uuid_of(replay->current->sharding, added->shard, added->place),
               edits->stored + i);
    }
    return cluster_reduce_words(arena_context(replay->arena), REDUCE_MAX,
                                (uint64_t *)named->locations.items,
                                named->locations.count * sizeof(Location) / sizeof(uint64_t));
}

static Value element_at(ElementKind kind, const Location *location) {
    return kind == KIND_VERTEX ? graph_vertex(location->owner)
                               : graph_edge(location->owner, (uint32_t)location->ordinal, false);
}

/* If the row has nothing under the key, `removes` says whether that counts as a removal. */
static bool write_key(const Replay *replay, const NewPart *each, size_t row, const char *key,
                      uint64_t target, bool removes) {
    Overlay *overlay = replay->overlay;
    Value facets[FACET_METAS + 1];
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        TRY(rows_get(&each->rows, facet, key, row, &facets[facet]) &&
            value_keep(overlay->arena, &facets[facet]));
        TRY(facets[facet].type != VALUE_MULTI ||
            multi_property_make_room(overlay->arena, &facets[facet]));
    }
    if (facets[FACET_VALUES].type == VALUE_ABSENT && !removes) {
        return true;
    }

    KeyPatch *patch;
    const Value *values;
    TRY(patch = overlay_patch(overlay, each->part->stored->kind, text_of(key)));
    for (size_t i = 0, count = value_each(&facets[FACET_VALUES], &values);
         patch->index && i < count; i++) {
        TRY(search_note(patch, target, values[i]));
    }
    facets[FACET_VALUES] = facets[FACET_VALUES].type ? facets[FACET_VALUES] : NULL_VALUE;
    return patch_set(overlay, patch, target, facets);
}

static bool write_properties(const Replay *replay, const NewPart *each, size_t row,
                             const Location *location, bool replaces) {
    if (!location->found || handle_rank(location->owner) != replay->rank) {
        return true;
    }
    const Label *label = each->part->label;
    uint64_t target = graph_row(&replay->graph, element_at(each->part->stored->kind, location));
    for (size_t i = 0; replaces && i < label->n_keys; i++) {
        TRY(write_key(replay, each, row, label->keys[i]->name, target, true));
    }
    VECTOR_EACH(field, &each->rows.fields) {
        TRY(replaces || (*field)->facet != FACET_VALUES ||
            write_key(replay, each, row, (*field)->key, target, false));
    }
    return true;
}

static bool link_edge(Replay *replay, const Location *edge, uint32_t label) {
    Overlay *overlay = replay->overlay;
    AddedInEdge in_edge = {edge->owner, (uint32_t)edge->ordinal, label, handle_index(edge->head)};
    TRY(handle_rank(edge->owner) != replay->rank ||
        (multimap_add(&overlay->leaving, handle_index(edge->owner),
                      edge->ordinal - FIRST_ADDED_ORDINAL) &&
         search_note_edge(&replay->graph, element_at(KIND_EDGE, edge))));
    return handle_rank(edge->head) != replay->rank || overlay_add_in_edge(overlay, in_edge);
}

/* Every rank counts the rows of all, in `next`, and so knows where each new element goes. */
static bool add_element(Replay *replay, const NewPart *each, size_t row, uint64_t *next) {
    Overlay *overlay = replay->overlay;
    const Disk__Part *stored = each->part->stored;
    AddedElement added = {.shard = stored->shard,
                          .place = rows_words(&each->rows, FACET_PLACE)[row]};
    Location location = {true};
    if (stored->kind == KIND_VERTEX) {
        int owner = shard_writer(arena_context(replay->arena), stored->shard);
        Location *named = location_of(replay, KIND_VERTEX, uuid_at(replay, each, row));
        location.owner = handle_of(owner, (VertexIndex)next[owner]++);
        *(named ? named : &location) = location;
    } else {
        const Location *source =
            location_of(replay, KIND_VERTEX, rows_words(&each->rows, FACET_SOURCE)[row]);
        const Location *target =
            location_of(replay, KIND_VERTEX, rows_words(&each->rows, FACET_TARGET)[row]);
        TRY((source && target && source->found && target->found) ||
            fail(arena_context(replay->arena), ERROR_IO,
                 "%s is unsound: an edge has an end that is no vertex", each->part->segment->path));
        location = (Location){true, added.source = source->owner,
                              next[handle_rank(source->owner)]++, added.target = target->owner};
    }

    replay->named[stored->kind].growth++;
    TRY(dictionary_intern(&overlay->labels, text_of(stored->label), &added.label));
    TRY(handle_rank(location.owner) != replay->rank ||
        (rows_get(&each->rows, FACET_ID, "", row, &added.id) &&
         value_keep(overlay->arena, &added.id) &&
         VECTOR_PUSH(overlay->arena, &overlay->edits[stored->kind].added, added)));
    return write_properties(replay, each, row, &location, false) &&
           (stored->kind == KIND_VERTEX || link_edge(replay, &location, added.label));
}

static bool drop_element(Replay *replay, ElementKind kind, const Location *location) {
    Overlay *overlay = replay->overlay;
    Value element = element_at(kind, location);
    uint32_t ordinal;
    replay->named[kind].growth--;
    overlay->has_drops = true;
    overlay->writes += handle_rank(location->owner) == replay->rank;
    if (kind == KIND_VERTEX) {
        return marks_add(overlay->arena, &overlay->dropped_vertices[handle_rank(location->owner)],
                         handle_index(location->owner));
    }
    if (overlay_lacks_vertex(overlay, location->owner) ||
        overlay_lacks_vertex(overlay, location->head)) {
        return true;
    }
    return (handle_rank(location->owner) != replay->rank ||
            marks_add(overlay->arena, &overlay->dropped_edges,
                      graph_row(&replay->graph, element))) &&
           (handle_rank(location->head) != replay->rank ||
            value_set_intern(&overlay->dropped_in_edges, element, &ordinal));
}

/* Collective. Applies the new parts to the overlay, in order. */
static bool apply_parts(Replay *replay, ElementKind kind) {
    Context *context = arena_context(replay->arena);
    const Edits *edits = &replay->overlay->edits[kind];
    uint64_t own = edits->added.count + (kind == KIND_VERTEX ? edits->stored : FIRST_ADDED_ORDINAL);
    uint64_t *next;
    TRY(ALLOCATE(replay->arena, next, (size_t)context->ranks) &&
        cluster_gather_fixed(context, &own, sizeof own, next));

    VECTOR_EACH(each, &replay->named[kind].parts) {
        Action action = each->part->stored->action;
        for (size_t row = 0; row < each->rows.count; row++) {
            Uuid uuid = uuid_at(replay, each, row);
            const Location *location =
                was_known(replay, kind, uuid) ? location_of(replay, kind, uuid) : NULL;
            TRY(!location ? action != ACTION_ADD || add_element(replay, each, row, next)
                : action == ACTION_DELETE
                    ? !location->found || drop_element(replay, kind, location)
                    : write_properties(replay, each, row, location, action == ACTION_ADD));
        }
    }
    return true;
}

static bool replay_in(Replay *replay, bool *done) {
    ElementKind kinds =
        replay->graph.projection->direction == DIRECTION_NONE ? KIND_EDGE : ELEMENT_KINDS;
    uint64_t values = 0;
    for (ElementKind kind = KIND_VERTEX; kind < kinds; kind++) {
        replay->named[kind].uuids.arena = replay->arena;
        TRY(list_parts(replay, kind, true, &values) && list_parts(replay, kind, false, &values));
    }
    *done = values <= MOST_VALUES;
    for (ElementKind kind = KIND_VERTEX; *done && kind < kinds; kind++) {
        VECTOR_EACH(each, &replay->named[kind].parts) {
            TRY(read_part(replay, each));
        }
    }
    for (ElementKind kind = KIND_VERTEX; *done && kind < kinds; kind++) {
        TRY(locate_named(replay, kind));
    }
    for (ElementKind kind = KIND_VERTEX; *done && kind < kinds; kind++) {
        TRY(apply_parts(replay, kind));
        *done = schema_count(replay->known, kind) + (uint64_t)replay->named[kind].growth ==
                snapshot_count(replay->current, kind);
    }
    return !*done || overlay_mark_saved(replay->overlay, replay->current->manifest);
}

bool replay_commits(Overlay *overlay, const Snapshot *current, bool *done) {
    Context *context = arena_context(overlay->arena);
    Replay replay = {arena_child(overlay->arena),
                     {.projection = overlay->projection, overlay},
                     overlay,
                     overlay->version,
                     current,
                     context->rank};
    Phase phase = meter_enter(context, PHASE_PROJECT);
    overlay->version = NULL;
    bool replayed = replay.arena && replay_in(&replay, done);
    arena_close(replay.arena);
    meter_enter(context, phase);
    return replayed;
}
