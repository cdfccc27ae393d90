/* Reads the parts of a snapshot: takes the wanted columns, applies later patches and deletions, and
 * fills in generated ids. */
#include "store/snapshot.h"

#include "base/protobuf.h"
#include "base/sort.h"

typedef struct PartReading {
    const Part *part;
    const Wanted *wanted;
} PartReading;

static bool wants_property(const void *data, Facet facet, const char *key) {
    const PartReading *reading = data;
    TRY(facet_is_property(facet) && (facet == FACET_VALUES || reading->wanted->details) &&
        wanted_has_key(reading->wanted, key));
    const Key *known = schema_key(reading->part->label, key);
    return known && known->since <= reading->part->segment->version;
}

static bool wants_column(const void *data, Facet facet, const char *key) {
    const Wanted *wanted = ((const PartReading *)data)->wanted;
    return facet_is_property(facet) ? wants_property(data, facet, key)
           : facet == FACET_ID      ? wanted->ids || wanted->given_ids
           : facet == FACET_PLACE   ? wanted->places
                                    : wanted->ends || (facet == FACET_SOURCE && wanted->sources);
}

static bool wants_keys(const Wanted *wanted) {
    return wanted->all_keys || wanted->keys.keys.count;
}

static bool fill_places(const Disk__Part *stored, Rows *rows, size_t first) {
    Column *column;
    TRY(column = rows_column(rows, FACET_PLACE, ""));
    if (column->rows == first) {
        uint64_t *places;
        TRY(places = column_add_plain(column, VALUE_LONG, stored->rows));
        for (size_t i = 0; i < stored->rows; i++) {
            places[i] = stored->first_place + i;
        }
    }
    return true;
}

bool snapshot_append_stored(const Part *part, const Wanted *wanted, Rows *rows) {
    const Disk__Part *stored = part->stored;
    size_t first = rows->count;
    ColumnFilter filter = {wants_column, &(PartReading){part, wanted}, wants_keys(wanted)};
    TRY(segment_read_part(part->segment, stored, &filter, rows));
    rows->count += stored->rows;
    TRY(!wanted->places || fill_places(stored, rows, first));

    bool has_ends = stored->kind == KIND_EDGE && stored->action == ACTION_ADD;
    return ((!wanted->places || rows_words(rows, FACET_PLACE)) &&
            (!has_ends || !(wanted->ends || wanted->sources) || rows_words(rows, FACET_SOURCE)) &&
            (!has_ends || !wanted->ends || rows_words(rows, FACET_TARGET))) ||
           fail_damaged(arena_context(rows->arena), part->segment->path);
}

/* Generates an id for each row from `first` on that has none. Unless `first` is 0, either all of
 * those rows have ids or none has. */
static bool fill_generated_ids(const Snapshot *snapshot, const Disk__Part *stored, Rows *rows,
                               size_t first) {
    Column *ids;
    TRY(ids = rows_column(rows, FACET_ID, ""));
    if (ids->count == rows->count) {
        return true;
    }
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    Column given = column_empty(rows->arena);
    if (first == 0) {
        given = *ids;
        *ids = column_empty(rows->arena);
    }
    TRY(ids->rows == first || cursor_fail(&(Cursor){rows->arena}));
    for (size_t row = first; row < rows->count; row++) {
        Value id;
        TRY(column_get(&given, row, rows->arena, &id));
        if (id.type == VALUE_ABSENT) {
            Uuid uuid = uuid_of(snapshot->sharding, stored->shard, places[row]);
            id = value_of_long(sharding_generate_id(snapshot->sharding, stored->id_base, uuid));
        }
        TRY(column_put(ids, row, id));
    }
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
    TRY(snapshot_append_stored(change, wanted, &read));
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

/* The rows that a key's patches apply to, ascending, and for each the newest such patch. */
typedef struct Patched {
    uint64_t *rows;
    uint32_t *patches;
    size_t count;
} Patched;

static bool patch_facet(Rows *rows, const Rows *patches, Facet facet, const char *key,
                        const Patched *latest) {
    if (!rows_find(rows, facet, key) && !rows_find(patches, facet, key)) {
        return true;
    }
    Column *column;
    TRY(column = rows_column(rows, facet, key));
    const Column *patch = rows_find(patches, facet, key);
    Column patched = column_empty(rows->arena);
    size_t next = 0;
    for (uint64_t row = 0;; row++) {
        uint64_t stored = column_next(column, row);
        row = SMALLER(stored < column->rows ? stored : UINT64_MAX,
                      next < latest->count ? latest->rows[next] : UINT64_MAX);
        if (row == UINT64_MAX) {
            break;
        }
        Value value = ABSENT_VALUE;
        if (next < latest->count && latest->rows[next] == row) {
            TRY(!patch || column_get(patch, latest->patches[next], patches->arena, &value));
            next++;
        } else {
            TRY(column_get(column, row, patches->arena, &value));
        }
        TRY(value.type == VALUE_NULL || column_put(&patched, row, value));
    }
    column_release(column);
    *column = patched;
    return true;
}

static bool find_latest(const Changes *changes, const Column *values, Patched *latest) {
    size_t count = 0;
    COLUMN_EACH(patch, values) {
        latest->rows[count] = changes->rows.items[patch];
        latest->patches[count] = (uint32_t)patch;
        count += latest->rows[count] != NOT_FOUND;
    }
    TRY(sort_keys(changes->patches.arena, latest->rows, latest->patches, count));
    latest->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || latest->rows[i + 1] != latest->rows[i]) {
            latest->rows[latest->count] = latest->rows[i];
            latest->patches[latest->count++] = latest->patches[i];
        }
    }
    return true;
}

static bool apply_patches(Rows *rows, const Changes *changes) {
    Patched latest;
    TRY(ALLOCATE(changes->patches.arena, latest.rows, changes->rows.count) &&
        ALLOCATE(changes->patches.arena, latest.patches, changes->rows.count));
    VECTOR_EACH(field, &changes->patches.fields) {
        if ((*field)->facet != FACET_VALUES) {
            continue;
        }
        TRY(find_latest(changes, &(*field)->column, &latest));
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            TRY(patch_facet(rows, &changes->patches, facet, (*field)->key, &latest));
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
    TRY(stored->last_place >= part->stored->first_place &&
        stored->first_place <= part->stored->last_place);
    ColumnFilter filter = {wants_property, &(PartReading){change, wanted}, wants_keys(wanted)};
    return stored->action == ACTION_DELETE || segment_part_offers(stored, &filter);
}

static bool is_affected(const Parts *changes, const Part *part, const Wanted *wanted) {
    VECTOR_EACH(change, changes) {
        if (affects(change, part, wanted)) {
            return true;
        }
    }
    return false;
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
    Parts changes = snapshot_changes(snapshot, part);
    bool changed = is_affected(&changes, part, wanted);
    Wanted needed = *wanted;
    needed.places |= wanted->ids || changed;

    *rows = rows_empty(arena);
    TRY(snapshot_append_stored(part, &needed, rows));
    TRY(!changed || apply_changes(&changes, part, &needed, rows));
    return !wanted->ids || fill_generated_ids(snapshot, part->stored, rows, 0);
}

/* Reads a part into a scratch arena and appends it, without the places if those were read only to
 * apply changes. */
static bool append_through_scratch(const Snapshot *snapshot, const Part *part, const Wanted *wanted,
                                   Rows *rows) {
    Arena *scratch;
    Rows read;
    TRY((scratch = arena_child(rows->arena)) &&
        snapshot_read(snapshot, part, wanted, scratch, &read));
    Column *places = rows_find(&read, FACET_PLACE, "");
    if (places && !wanted->places) {
        column_clear(places);
    }
    TRY(rows_extend(rows, &read, 0, read.count));
    arena_close(scratch);
    return true;
}

bool snapshot_append(const Snapshot *snapshot, const Part *part, const Wanted *wanted, Rows *rows) {
    Parts changes = snapshot_changes(snapshot, part);
    Wanted needed = *wanted;
    needed.places |= wanted->ids;
    bool mixes_ids = wanted->ids && part->stored->id_base && segment_part_has_ids(part->stored);
    if (mixes_ids || is_affected(&changes, part, wanted)) {
        return append_through_scratch(snapshot, part, &needed, rows);
    }
    size_t first = rows->count;
    return snapshot_append_stored(part, &needed, rows) &&
           (!wanted->ids || fill_generated_ids(snapshot, part->stored, rows, first));
}

bool snapshot_read_label(const Snapshot *snapshot, ElementKind kind, uint32_t shard,
                         const char *label, const Wanted *wanted, Arena *arena, Rows *rows) {
    Parts parts;
    *rows = rows_empty(arena);
    TRY(snapshot_list_label(snapshot, kind, shard, label, arena, &parts));
    VECTOR_EACH(part, &parts) {
        TRY(snapshot_append(snapshot, part, wanted, rows));
    }
    return true;
}
