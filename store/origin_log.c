#include "store/origin_log.h"

#include "base/packing.h"

typedef struct OriginEntry {
    uint64_t place;
    uint64_t origin;
    uint64_t key; /* The hash of the patched key; 0 for the whole element. */
} OriginEntry;

typedef VECTOR(OriginEntry) OriginEntries;

OriginLog *origin_log_open(Arena *arena, Sharding sharding, const char *folder) {
    Spill *spill = spill_open(arena, folder);
    OriginLog *log;
    if (!spill || !ALLOCATE(arena, log, 1)) {
        return NULL;
    }
    log->reading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    spill->threshold /= 2; /* The load itself needs the other half of the memory. */
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        if (!ALLOCATE(arena, log->buffers[kind], sharding.shards)) {
            return NULL;
        }
        for (uint32_t shard = 0; shard < sharding.shards; shard++) {
            log->buffers[kind][shard] = spill_buffer_empty(arena, spill);
        }
    }
    return log;
}

static bool add_entries(SpillBuffer *buffer, const OriginEntry *entries, size_t count) {
    return !count ||
           (spill_buffer_add(buffer, (Text){(const char *)entries, count * sizeof *entries}) &&
            (!spill_is_due(buffer->spill) || spill_buffer_spill(buffer)));
}

/* An entry for each row that has a value in the column. */
static bool list_entries(const Disk__Part *part, const Rows *rows, const Column *column,
                         uint64_t key, OriginEntries *entries) {
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    const uint64_t *origins = rows_words(rows, FACET_ORIGIN);
    COLUMN_EACH(row, column) {
        TRY(VECTOR_PUSH(
            rows->arena, entries,
            (OriginEntry){places ? places[row] : part->first_place + row, origins[row], key}));
    }
    return true;
}

bool origin_log_add(OriginLog *log, const Disk__Part *part, const Rows *rows) {
    if (!rows_words(rows, FACET_ORIGIN)) {
        return true;
    }
    OriginEntries entries = {0};
    VECTOR_EACH(each, &rows->fields) {
        const Field *field = *each;
        bool adds = part->action == ACTION_ADD;
        TRY(field->facet != (adds ? FACET_ORIGIN : FACET_VALUES) ||
            list_entries(part, rows, &field->column, adds ? 0 : hash_text(text_of(field->key)),
                         &entries));
    }
    return add_entries(&log->buffers[part->kind][part->shard], entries.items, entries.count);
}

bool origin_log_forget(OriginLog *log, ElementKind kind, uint32_t shard, uint64_t place) {
    return add_entries(&log->buffers[kind][shard], &(OriginEntry){place}, 1);
}

static bool copy_entries(SpillBuffer *buffer, Buffer *entries) {
    TRY(spill_buffer_read_back(buffer));
    for (Cursor cursor = {entries->arena, buffer_text(&buffer->newest)}; cursor.rest.length;) {
        Text some;
        TRY(cursor_sized(&cursor, &some) && buffer_add_text(entries, some));
    }
    return !spill_is_due(buffer->spill) || spill_buffer_spill(buffer);
}

bool origin_log_read(OriginLog *log, ElementKind kind, uint32_t shard, Arena *arena,
                     ShardOrigins *origins) {
    *origins = (ShardOrigins){0};
    if (!log) {
        return true;
    }
    Buffer entries = {arena};
    pthread_mutex_lock(&log->reading);
    bool copied = copy_entries(&log->buffers[kind][shard], &entries);
    pthread_mutex_unlock(&log->reading);
    TRY(copied);

    size_t count = origins->places.count = entries.count / sizeof(OriginEntry);
    origins->entries = (const OriginEntry *)entries.items;
    TRY(ALLOCATE(arena, origins->places.items, count) &&
        (origins->order = sort_identity(arena, count)));
    for (size_t i = 0; i < count; i++) {
        origins->places.items[i] = origins->entries[i].place;
    }
    return sort_keys(arena, origins->places.items, origins->order, count);
}

/* Searches backwards, since an element's newest entry overrules its older ones. */
uint64_t origin_log_find(const ShardOrigins *origins, uint64_t place, const char *key) {
    const Words *places = &origins->places;
    for (size_t i = sorted_count_through(places->items, places->count, place);
         i-- > 0 && places->items[i] == place;) {
        const OriginEntry *entry = &origins->entries[origins->order[i]];
        if (!entry->key || entry->key == hash_text(text_of(key))) {
            return entry->origin;
        }
    }
    return 0;
}
