#include "store/verify.h"

#include "base/cluster.h"
#include "base/threads.h"
#include "store/scan.h"
#include "store/vertex_set.h"

#include <fcntl.h>

typedef struct SegmentCheck {
    Arena *arena;
    const Segment *segment;
    VECTOR(const Disk__Part *) parts;
} SegmentCheck;

static bool wants_any(const void *data, Facet facet, const char *key) {
    (void)data;
    (void)facet;
    (void)key;
    return true;
}

static bool verify_columns(void *job, size_t index, int thread) {
    (void)thread;
    const SegmentCheck *check = job;
    Rows rows = rows_empty(arena_child(check->arena));
    TRY(rows.arena && segment_read_part(check->segment, check->parts.items[index],
                                        &(ColumnFilter){wants_any, NULL, true}, &rows));
    arena_close(rows.arena);
    return true;
}

bool verify_segment(const Database *database, Arena *arena, const Disk__SegmentEntry *entry,
                    size_t turn) {
    Context *context = arena_context(arena);
    SegmentCheck check = {arena};
    const Segment *segment;
    File *file;
    uint64_t size;
    TRY(check.segment = segment = segment_open(arena, database->segment_folder, entry));
    TRY((file = file_open(arena, segment->path, O_RDONLY)) && file_size(file, &size));
    if (size != entry->footer_offset + entry->footer_size) {
        return fail(context, ERROR_IO, "%s is damaged: it goes on past its end", segment->path);
    }
    for (size_t i = 0; i < segment->parts.count; i++) {
        TRY((turn + i) % (size_t)context->ranks != (size_t)context->rank ||
            VECTOR_PUSH(arena, &check.parts, segment->parts.items[i]));
    }
    return threads_run(context, check.parts.count, verify_columns, &check);
}

typedef struct References {
    const Snapshot *snapshot;
    Context *context;
    bool whole;
    VertexSet vertices;
    uint64_t *counts[ELEMENT_KINDS]; /* By label. */
} References;

static bool fail_part(const References *references, const Part *part, const char *fault) {
    return fail(references->context, ERROR_IO, "%s is unsound: in shard %u, %s \"%s\" %s",
                part->segment->path, part->stored->shard,
                part->stored->kind == KIND_VERTEX ? "a vertex" : "an edge", part->label->name,
                fault);
}

/* The places of one shard that the parts read so far have taken. */
typedef struct Places {
    uint64_t count;
    uint64_t *taken; /* A bit for each place. */
    uint64_t *ends;  /* By label: the place after its last part. */
} Places;

static bool places_open(const References *references, ElementKind kind, uint32_t shard,
                        Arena *arena, Places *places) {
    const Elements *elements = references->snapshot->manifest->elements[kind];
    places->count = elements->next_places[shard];
    return ALLOCATE_ZEROED(arena, places->taken, bitmap_words(places->count)) &&
           ALLOCATE_ZEROED(arena, places->ends, elements->n_labels);
}

static bool read_and_count(const References *references, const Part *part, const Wanted *wanted,
                           Places *known, Arena *arena, Rows *rows) {
    const Disk__Part *stored = part->stored;
    TRY(snapshot_read(references->snapshot, part, wanted, arena, rows));
    __atomic_fetch_add(&references->counts[stored->kind][part->label_index], rows->count,
                       __ATOMIC_RELAXED);

    const uint64_t *places = rows_words(rows, FACET_PLACE);
    bool ordered =
        stored->last_place < known->count && stored->first_place >= known->ends[part->label_index];
    known->ends[part->label_index] = stored->last_place + 1;
    for (size_t row = 0; ordered && row < rows->count; row++) {
        ordered = places[row] >= (row ? places[row - 1] + 1 : stored->first_place) &&
                  places[row] <= stored->last_place && bitmap_claim(known->taken, places[row]);
    }
    return ordered || fail_part(references, part, "is out of its place");
}

static bool verify_vertices(void *job, uint32_t shard, Arena *scratch) {
    References *references = job;
    IdMap seen = {{scratch}};
    Arena *reading;
    Places known;
    TRY((reading = arena_child(scratch)) &&
        places_open(references, KIND_VERTEX, shard, scratch, &known));
    VECTOR_EACH(part, &references->snapshot->shards[KIND_VERTEX][shard].added) {
        Rows rows;
        TRY(read_and_count(references, part, &(Wanted){.places = true, .ids = true}, &known,
                           reading, &rows));
        vertex_set_add(&references->vertices, shard, &rows);
        const Column *ids = rows_find(&rows, FACET_ID, "");
        for (size_t row = 0; row < rows.count; row++) {
            Value id;
            uint32_t ordinal;
            size_t before = seen.ids.count;
            TRY(column_get(ids, row, reading, &id));
            if (!id_is_valid(id) || shard_of_id(references->snapshot->sharding, id) != shard) {
                return fail_part(references, part, "has an id that does not belong there");
            }
            TRY(id_map_intern(&seen, id, &ordinal));
            TRY(ordinal == before || fail_part(references, part, "has the id of another"));
        }
        arena_clear(reading);
    }
    return true;
}

static bool verify_edge_part(const References *references, const Part *part, Places *known,
                             Arena *scratch) {
    const VertexSet *vertices = &references->vertices;
    const Disk__Part *stored = part->stored;
    Rows rows;
    TRY(read_and_count(references, part, &(Wanted){.places = true, .ends = true}, known, scratch,
                       &rows));
    const Uuid *sources = rows_words(&rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&rows, FACET_TARGET);
    Uuid least = uuid_of(vertices->sharding, stored->shard, stored->first_source);
    for (size_t row = 0; row < rows.count; row++) {
        if (sources[row] < least || uuid_shard(vertices->sharding, sources[row]) != stored->shard ||
            uuid_place(vertices->sharding, sources[row]) > stored->last_source) {
            return fail_part(references, part, "is not filed under its source");
        }
        if (references->whole &&
            !(vertex_set_has(vertices, sources[row]) && vertex_set_has(vertices, targets[row]))) {
            return fail_part(references, part, "has an end that is no vertex");
        }
    }
    return true;
}

static bool verify_edges(void *job, uint32_t shard, Arena *scratch) {
    const References *references = job;
    Arena *reading;
    Places known;
    TRY((reading = arena_child(scratch)) &&
        places_open(references, KIND_EDGE, shard, scratch, &known));
    VECTOR_EACH(part, &references->snapshot->shards[KIND_EDGE][shard].added) {
        TRY(verify_edge_part(references, part, &known, reading));
        arena_clear(reading);
    }
    return true;
}

static bool verify_counts(const References *references, ElementKind kind, const char *path) {
    const Elements *elements = references->snapshot->manifest->elements[kind];
    uint64_t *counts = references->counts[kind];
    TRY(cluster_reduce_words(references->context, REDUCE_SUM, counts, elements->n_labels));
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *label = elements->labels[i];
        if (counts[i] != (uint64_t)label->count) {
            return fail(
                references->context, ERROR_IO,
                "%s is unsound: its count for the %s label \"%s\" is %ld, and there are %lu", path,
                kind_name(kind), label->name, label->count, counts[i]);
        }
    }
    return true;
}

bool verify_references(const Snapshot *snapshot, const char *path, bool whole) {
    Arena *arena;
    TRY(arena = arena_child(snapshot->arena));
    References references = {snapshot, arena_context(arena), whole};
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(ALLOCATE_ZEROED(arena, references.counts[kind],
                            snapshot->manifest->elements[kind]->n_labels));
    }
    TRY(vertex_set_open(arena, snapshot, &references.vertices));
    TRY(scan_shards(snapshot, verify_vertices, &references));
    TRY(vertex_set_share(&references.vertices));
    TRY(scan_shards(snapshot, verify_edges, &references));
    TRY(verify_counts(&references, KIND_VERTEX, path) &&
        verify_counts(&references, KIND_EDGE, path));
    arena_close(arena);
    return true;
}
