#include "store/snapshot.h"

#include "base/protobuf.h"
#include "base/sort.h"

#include <fcntl.h>
#include <stdlib.h>

static const Segment *cached_segment(Database *database, const Disk__SegmentEntry *entry) {
    uint32_t ordinal = dictionary_find(&database->segment_names, text_of(entry->name));
    if (ordinal != NOT_FOUND) {
        return database->segments.items[ordinal];
    }
    Segment *segment = segment_open(database->footers, database->segment_folder, entry);
    bool cached = segment && VECTOR_RESERVE(database->footers, &database->segments, 1) &&
                  dictionary_intern(&database->segment_names, text_of(entry->name), &ordinal);
    return cached ? database->segments.items[database->segments.count++] = segment : NULL;
}

static bool list_part(Snapshot *snapshot, const Segment *segment, const Disk__Part *stored) {
    if (stored->kind >= ELEMENT_KINDS || stored->shard >= snapshot->sharding.shards) {
        return fail_damaged(arena_context(snapshot->arena), segment->path);
    }
    const Elements *elements = snapshot->manifest->elements[stored->kind];
    int label = schema_label_index(elements, stored->label);
    if (label < 0 || elements->labels[label]->since > segment->version) {
        return true; /* Its label has been dropped. */
    }
    ShardParts *shard = &snapshot->shards[stored->kind][stored->shard];
    Parts *parts = stored->action == ACTION_ADD ? &shard->added : &shard->changes;
    return VECTOR_PUSH(snapshot->arena, parts,
                       (Part){stored, segment, elements->labels[label], (uint16_t)label});
}

static int order_by_place(const void *a, const void *b) {
    return COMPARE(((const Part *)a)->stored->first_place, ((const Part *)b)->stored->first_place);
}

static bool list_parts(Snapshot *snapshot) {
    const Manifest *manifest = snapshot->manifest;
    snapshot->sharding = sharding_of(manifest->shards);
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(ALLOCATE_ZEROED(snapshot->arena, snapshot->shards[kind], manifest->shards));
    }
    for (size_t i = 0; i < manifest->n_segments; i++) {
        const Segment *segment;
        TRY(segment = cached_segment(snapshot->database, manifest->segments[i]));
        for (size_t k = 0; k < segment->footer->n_parts; k++) {
            TRY(list_part(snapshot, segment, segment->footer->parts[k]));
        }
    }
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        for (uint32_t shard = 0; shard < manifest->shards; shard++) {
            Parts *added = &snapshot->shards[kind][shard].added;
            if (added->count) {
                qsort(added->items, added->count, sizeof(Part), order_by_place);
            }
        }
    }
    return true;
}

static Snapshot *open_in(Arena *arena, Database *database, Manifest *manifest) {
    Snapshot *snapshot;
    if (!arena || !manifest || !ALLOCATE(arena, snapshot, 1)) {
        return NULL;
    }
    *snapshot = (Snapshot){arena, database, manifest};
    return list_parts(snapshot) ? snapshot : NULL;
}

Snapshot *snapshot_open(Database *database, Arena *parent, const char *pin) {
    Arena *arena = arena_child(parent);
    return arena ? open_in(arena, database, database_lease(database, arena, pin)) : NULL;
}

Snapshot *snapshot_of(Database *database, Arena *parent, Manifest *manifest) {
    return open_in(arena_child(parent), database, manifest);
}

uint64_t snapshot_count(const Snapshot *snapshot, ElementKind kind) {
    const Elements *elements = snapshot->manifest->elements[kind];
    uint64_t count = 0;
    for (size_t i = 0; i < elements->n_labels; i++) {
        count += (uint64_t)elements->labels[i]->count;
    }
    return count;
}

static bool wants_block(const Wanted *wanted, const Part *part, const Disk__Block *block) {
    if (!facet_is_property(block->facet)) {
        return block->facet == FACET_ID      ? wanted->ids || wanted->given_ids
               : block->facet == FACET_PLACE ? wanted->places
                                             : block->facet <= FACET_TARGET && wanted->ends;
    }
    if (!wanted_has_key(wanted, block->key) || (block->facet != FACET_VALUES && !wanted->details)) {
        return false;
    }
    const Key *key = schema_key(part->label, block->key);
    return key && key->since <= part->segment->version;
}

/* The columns of a part as it was written. */
static bool read_stored(const Part *part, const Wanted *wanted, Rows *rows) {
    const Disk__Part *stored = part->stored;
    Arena *scratch;
    File *file = NULL;
    TRY(scratch = arena_child(rows->arena));
    rows->count = stored->rows;
    for (size_t i = 0; i < stored->n_blocks; i++) {
        const Disk__Block *block = stored->blocks[i];
        if (wants_block(wanted, part, block)) {
            Column *column;
            TRY(file || (file = file_reopen(scratch, part->segment->path, O_RDONLY)));
            TRY(column = rows_column(rows, block->facet, block->key));
            TRY(segment_read_block(scratch, file, block, stored->rows, column));
        }
    }
    arena_close(scratch);

    if (wanted->places && !rows_words(rows, FACET_PLACE)) {
        uint64_t *places;
        TRY(places = rows_new_words(rows, FACET_PLACE));
        for (size_t i = 0; i < rows->count; i++) {
            places[i] = stored->first_place + i;
        }
    }
    bool has_ends = rows_words(rows, FACET_SOURCE) && rows_words(rows, FACET_TARGET);
    return !wanted->ends || stored->kind != KIND_EDGE || stored->action != ACTION_ADD || has_ends ||
           fail_damaged(arena_context(rows->arena), part->segment->path);
}

static bool fill_generated_ids(const Snapshot *snapshot, const Disk__Part *stored, Rows *rows) {
    Column *given;
    TRY(given = rows_column(rows, FACET_ID, ""));
    if (given->count == rows->count) {
        return true;
    }
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    Column ids = column_empty(rows->arena);
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        TRY(column_get(given, row, rows->arena, &id));
        if (id.type == VALUE_ABSENT) {
            Uuid uuid = uuid_of(snapshot->sharding, stored->shard, places[row]);
            id = value_of_long(sharding_generate_id(snapshot->sharding, stored->id_base, uuid));
        }
        TRY(column_put(&ids, row, id));
    }
    *given = ids;
    return true;
}

/* The changes to one added part, collected so that each column is rewritten once. */
typedef struct Changes {
    Rows patches; /* All of them, oldest first. */
    Indexes rows; /* The row that each patch applies to, or NOT_FOUND. */
    uint64_t *deleted;
    size_t deletions;
} Changes;

static bool collect_change(const Part *change, const Wanted *wanted, const Rows *rows,
                           Changes *changes) {
    Rows read = rows_empty(changes->patches.arena);
    TRY(read_stored(change, wanted, &read));
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    const uint64_t *changed = rows_words(&read, FACET_PLACE);
    for (size_t i = 0; i < read.count; i++) {
        size_t row = sorted_count_through(places, rows->count, changed[i]) - 1;
        bool found = row < rows->count && places[row] == changed[i];
        if (change->stored->action == ACTION_PATCH) {
            TRY(VECTOR_PUSH(read.arena, &changes->rows, found ? (uint32_t)row : NOT_FOUND));
        } else if (found) {
            changes->deletions += bitmap_claim(changes->deleted, row);
        }
    }
    return change->stored->action != ACTION_PATCH ||
           rows_extend(&changes->patches, &read, 0, read.count);
}

/* `latest` gives for each row its newest patch that has a value for the key. */
static bool patch_facet(Rows *rows, const Rows *patches, Facet facet, const char *key,
                        const uint32_t *latest) {
    if (!rows_find(rows, facet, key) && !rows_find(patches, facet, key)) {
        return true;
    }
    Column *column;
    TRY(column = rows_column(rows, facet, key));
    const Column *patch = rows_find(patches, facet, key);
    Column patched = column_empty(rows->arena);
    for (size_t row = 0; row < rows->count; row++) {
        Value value = ABSENT_VALUE;
        if (latest[row] == NOT_FOUND) {
            TRY(column_get(column, row, patches->arena, &value));
        } else if (patch) {
            TRY(column_get(patch, latest[row], patches->arena, &value));
        }
        TRY(value.type == VALUE_NULL || column_put(&patched, row, value));
    }
    column_release(column);
    *column = patched;
    return true;
}

static bool apply_patches(Rows *rows, const Changes *changes) {
    uint32_t *latest;
    TRY(ALLOCATE(changes->patches.arena, latest, rows->count));
    VECTOR_EACH(field, &changes->patches.fields) {
        if ((*field)->facet != FACET_VALUES) {
            continue;
        }
        memset(latest, 0xFF, rows->count * sizeof *latest);
        for (size_t patch = 0; patch < changes->rows.count; patch++) {
            if (changes->rows.items[patch] != NOT_FOUND && column_has(&(*field)->column, patch)) {
                latest[changes->rows.items[patch]] = (uint32_t)patch;
            }
        }
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            TRY(patch_facet(rows, &changes->patches, facet, (*field)->key, latest));
        }
    }
    return true;
}

static bool apply_deletions(Rows *rows, const Changes *changes) {
    uint32_t *kept;
    size_t count = 0;
    TRY(ALLOCATE(changes->patches.arena, kept, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        if (!bitmap_has(changes->deleted, row)) {
            kept[count++] = (uint32_t)row;
        }
    }
    return rows_select(rows, kept, count);
}

static bool affects(const Part *change, const Part *part, const Wanted *wanted) {
    const Disk__Part *stored = change->stored;
    if (change->label != part->label || stored->last_place < part->stored->first_place ||
        stored->first_place > part->stored->last_place) {
        return false;
    }
    for (size_t i = 0; i < stored->n_blocks; i++) {
        if (facet_is_property(stored->blocks[i]->facet) &&
            wants_block(wanted, change, stored->blocks[i])) {
            return true;
        }
    }
    return stored->action == ACTION_DELETE;
}

static bool apply_changes(const Parts *all, const Part *part, const Wanted *wanted, Rows *rows) {
    Arena *scratch;
    TRY(scratch = arena_child(rows->arena));
    Changes changes = {rows_empty(scratch)};
    TRY(ALLOCATE_ZEROED(scratch, changes.deleted, bitmap_words(rows->count)));
    VECTOR_EACH(change, all) {
        TRY(!affects(change, part, wanted) || collect_change(change, wanted, rows, &changes));
    }
    TRY(apply_patches(rows, &changes));
    TRY(changes.deletions == 0 || apply_deletions(rows, &changes));
    arena_close(scratch);
    return true;
}

bool snapshot_read(const Snapshot *snapshot, const Part *part, const Wanted *wanted, Arena *arena,
                   Rows *rows) {
    const Parts *changes = &snapshot->shards[part->stored->kind][part->stored->shard].changes;
    Wanted needed = *wanted;
    needed.places |= wanted->ids || changes->count;

    *rows = rows_empty(arena);
    TRY(read_stored(part, &needed, rows));
    TRY(changes->count == 0 || apply_changes(changes, part, &needed, rows));
    return !wanted->ids || fill_generated_ids(snapshot, part->stored, rows);
}

bool snapshot_read_label(const Snapshot *snapshot, ElementKind kind, uint32_t shard,
                         const char *label, const Wanted *wanted, Arena *arena, Rows *rows) {
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    *rows = rows_empty(arena);
    VECTOR_EACH(part, &snapshot->shards[kind][shard].added) {
        if (strcmp(part->label->name, label) == 0) {
            Rows read;
            TRY(snapshot_read(snapshot, part, wanted, scratch, &read));
            TRY(rows_extend(rows, &read, 0, read.count));
            arena_clear(scratch);
        }
    }
    arena_close(scratch);
    return true;
}
