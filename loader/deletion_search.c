/* The records of edges travel as in a load: to the shard of their target, and then to that of their
 * source, where they meet the stored edges. If some label is undirected, they then go back and meet
 * those that are stored the other way round. */
#include "loader/deletion_search.h"

#include "base/compare.h"
#include "base/number.h"
#include "loader/pooled_rows.h"
#include "loader/sought_vertices.h"
#include "store/scan.h"

/* A column of the records on their way back: whether they have named an edge already. */
#define FACET_FOUND FACET_SIDE

static bool has_label(ElementKind kind, const char *given, const Part *part) {
    return strcmp(given, ANY_LABEL) == 0 || schema_selects(kind, given, part->label->name);
}

static bool is_property_column(const Field *field) {
    return field->facet == FACET_VALUES && text_is_any_case(text_of(field->key), PROPERTY_COLUMN);
}

static bool mark_for_deletion(Deletion *deletion, const Part *part, uint64_t place,
                              const Rows *records, size_t record) {
    const Disk__Part *stored = part->stored;
    ShardDeletions *marked = &deletion->marked[stored->kind][stored->shard];
    Value key = ABSENT_VALUE;
    VECTOR_EACH(field, &records->fields) {
        TRY(key.type || !is_property_column(*field) ||
            rows_get(records, FACET_VALUES, (*field)->key, record, &key));
    }
    if (key.type > VALUE_NULL && !(key.type == VALUE_STRING && !key.length)) {
        const char *name = key.type == VALUE_STRING ? arena_copy(deletion->arena, value_text(key))
                                                    : id_describe(deletion->arena, key);
        return name && VECTOR_PUSH(deletion->arena, &marked->removals,
                                   (PropertyRemoval){part, place, name});
    }
    uint64_t places = deletion->base->manifest->elements[stored->kind]->next_places[stored->shard];
    TRY(marked->places || ALLOCATE_ZEROED(deletion->arena, marked->places, bitmap_words(places)));
    bitmap_set(marked->places, place);
    return true;
}

static bool seek_ids(SoughtVertices *sought, const ShardRows *records, Facet facet) {
    VECTOR_EACH(labelled, records) {
        for (size_t row = 0; row < labelled->rows.count; row++) {
            Value id;
            uint32_t ordinal;
            TRY(rows_get(&labelled->rows, facet, "", row, &id) &&
                (!id.type || id_map_intern(&sought->ids, id, &ordinal)));
        }
    }
    return true;
}

static bool search_shard(const Snapshot *base, uint32_t shard, SoughtVertices *sought) {
    Arena *scratch;
    TRY(sought_vertices_begin(sought) && (scratch = arena_child(sought->ids.table.arena)));
    VECTOR_EACH(part, &base->shards[KIND_VERTEX][shard].added) {
        TRY(sought_vertices_search(sought, base, part, scratch));
        arena_clear(scratch);
    }
    return true;
}

/* `*ordinal` is NOT_FOUND if the record's vertex is not stored. */
static bool find_vertex(const SoughtVertices *sought, const Rows *records, Facet facet, size_t row,
                        uint32_t *ordinal) {
    Value id;
    TRY(rows_get(records, facet, "", row, &id));
    *ordinal = id.type ? id_map_find(&sought->ids, id) : NOT_FOUND;
    *ordinal = *ordinal != NOT_FOUND && sought->parts[*ordinal] ? *ordinal : NOT_FOUND;
    return true;
}

static bool mark_vertices(Deletion *deletion, const SoughtVertices *sought,
                          const LabelledRows *records) {
    for (size_t row = 0; row < records->rows.count; row++) {
        uint32_t ordinal;
        TRY(find_vertex(sought, &records->rows, FACET_ID, row, &ordinal));
        bool found =
            ordinal != NOT_FOUND && has_label(KIND_VERTEX, records->label, sought->parts[ordinal]);
        deletion_count(&deletion->counts.not_found, !found);
        TRY(!found || mark_for_deletion(deletion, sought->parts[ordinal], sought->places[ordinal],
                                        &records->rows, row));
    }
    return true;
}

/* Turns the ids at one end into uuids, and leaves out the edges whose end is unknown. */
static bool resolve_end(Deletion *deletion, const SoughtVertices *sought, Facet end, Rows *edges) {
    Indexes kept = {0};
    Words uuids = {0};
    for (uint32_t row = 0; row < edges->count; row++) {
        uint32_t ordinal;
        TRY(find_vertex(sought, edges, end, row, &ordinal));
        TRY(ordinal == NOT_FOUND ||
            (VECTOR_PUSH(edges->arena, &kept, row) &&
             VECTOR_PUSH(edges->arena, &uuids,
                         sought_vertices_uuid(sought, deletion->base->sharding, ordinal))));
    }
    deletion_count(&deletion->counts.not_found, edges->count - kept.count);
    uint64_t *words;
    TRY(rows_select(edges, kept.items, kept.count) && (words = rows_new_words(edges, end)));
    for (size_t row = 0; row < uuids.count; row++) {
        words[row] = uuids.items[row];
    }
    return true;
}

static bool visit_targets(void *job, uint32_t shard, Arena *scratch) {
    Deletion *deletion = job;
    ShardRows vertices;
    ShardRows edges;
    SoughtVertices sought = {{{scratch}}};
    TRY(load_take_records(deletion->load, KIND_VERTEX, shard, scratch, &vertices) &&
        pooled_rows_split(scratch, &vertices));
    TRY(load_take_records(deletion->load, KIND_EDGE, shard, scratch, &edges) &&
        pooled_rows_split(scratch, &edges));
    TRY(seek_ids(&sought, &vertices, FACET_ID) && seek_ids(&sought, &edges, FACET_TARGET) &&
        search_shard(deletion->base, shard, &sought));

    VECTOR_EACH(records, &vertices) {
        TRY(mark_vertices(deletion, &sought, records));
    }
    VECTOR_EACH(records, &edges) {
        uint32_t *routes;
        TRY(resolve_end(deletion, &sought, FACET_TARGET, &records->rows));
        TRY(!records->rows.count ||
            (shuffle_route(scratch, deletion->base->sharding, &records->rows, FACET_SOURCE,
                           &routes) &&
             shuffle_add(deletion->by_source, records->label, &records->rows, routes)));
    }
    return true;
}

/* A column of the records that stored edges must agree with, and the key that it has there. */
typedef struct Compared {
    const Field *field;
    const char *key;
} Compared;

/* An index of the edge records of one label in one shard. Their ends are uuids. They are sorted by
 * a hash of the ends and of the columns that every record fills. */
typedef struct EdgeRecords {
    const LabelledRows *records;
    Wanted wanted;
    VECTOR(Compared) compared; /* The id, and the keys that some stored edge may have. */
    const Field *labels; /* A plain column "label", unless edges have that key. May be NULL. */
    uint64_t *hashes;
    uint32_t *order;
    HashTable ends;
    uint64_t *found; /* A bit for each record. */
} EdgeRecords;

/* The key of that name or, failing that, of that name in another case. NULL if no edge has one. */
static const char *find_edge_key(const Elements *edges, const char *name) {
    for (size_t i = 0; i < edges->n_labels; i++) {
        if (schema_key(edges->labels[i], name)) {
            return name;
        }
    }
    for (size_t i = 0; i < edges->n_labels; i++) {
        for (size_t k = 0; k < edges->labels[i]->n_keys; k++) {
            if (text_is_any_case(text_of(name), edges->labels[i]->keys[k]->name)) {
                return edges->labels[i]->keys[k]->name;
            }
        }
    }
    return NULL;
}

/* Reads a value in the form in which it is compared. "7" agrees with 7, since one cell of text
 * makes a file's whole column text. A float agrees with the double that is spelled like it. */
static bool read_compared(const EdgeRecords *index, const Rows *rows, const Compared *compared,
                          size_t row, Value *value) {
    Facet facet = compared->field->facet;
    const char *key = rows == &index->records->rows ? compared->field->key : compared->key;
    TRY(rows_get(rows, facet, key, row, value));
    if (value->type == VALUE_FLOAT) {
        char text[NUMBER_TEXT_SIZE];
        Value wide;
        Text spelled = {text, real_to_text(value->real, true, text)};
        *value = number_parse(spelled, VALUE_DOUBLE, &wide) == PARSED ? wide : *value;
    }
    *value = value->type && (facet == FACET_ID || value->type == VALUE_STRING) ? id_normal(*value)
                                                                               : *value;
    return true;
}

static uint64_t hash_ends(const Rows *rows, size_t row) {
    return hash_combine(rows_words(rows, FACET_SOURCE)[row], rows_words(rows, FACET_TARGET)[row]);
}

/* Properties count only if no record has an id, since those of a record with one are ignored. */
static bool hash_edge(const EdgeRecords *index, const Rows *rows, size_t row, uint64_t *hash) {
    *hash = hash_ends(rows, row);
    VECTOR_EACH(each, &index->compared) {
        Value value;
        if (each->field->column.count == index->records->rows.count &&
            (each->field->facet == FACET_ID || !index->wanted.ids)) {
            TRY(read_compared(index, rows, each, row, &value));
            *hash = hash_combine(*hash, value_equality_hash(value));
        }
    }
    return true;
}

/* To ignore a misspelled key would delete more than was meant. A record with an id is exact. */
static bool refuse_unknown_key(const Deletion *deletion, const Rows *records, const Field *field) {
    const Column *ids = rows_find(records, FACET_ID, "");
    const Origin *origins = rows_words(records, FACET_ORIGIN);
    Origin first = UINT64_MAX;
    COLUMN_EACH(row, &field->column) {
        first = ids && column_has(ids, row) ? first : SMALLER(first, origins[row]);
    }
    return first == UINT64_MAX ||
           load_report_fail(deletion->report, ERROR_INVALID, first,
                            "no edge has the property \"%s\", so it cannot tell which edge to "
                            "delete; leave that column out",
                            field->key);
}

static bool index_records(const Deletion *deletion, Arena *arena, EdgeRecords *index) {
    const Rows *rows = &index->records->rows;
    index->wanted = (Wanted){.places = true, .ends = true};
    VECTOR_EACH(each, &rows->fields) {
        const Field *field = *each;
        bool is_id = field->facet == FACET_ID && field->column.count;
        const char *key =
            field->facet == FACET_VALUES && !is_property_column(field)
                ? find_edge_key(deletion->base->manifest->elements[KIND_EDGE], field->key)
                : NULL;
        if (!key && field->facet == FACET_VALUES &&
            text_is_any_case(text_of(field->key), "label")) {
            index->labels = field;
        }
        TRY(key || field->facet != FACET_VALUES || is_property_column(field) ||
            index->labels == field || refuse_unknown_key(deletion, rows, field));
        index->wanted.ids |= is_id;
        TRY((!key || wanted_add_key(arena, &index->wanted, key)) &&
            (!(is_id || key) ||
             VECTOR_PUSH(arena, &index->compared, (Compared){field, key ? key : ""})));
    }
    index->ends.arena = arena;
    TRY(ALLOCATE(arena, index->hashes, rows->count) &&
        (index->order = sort_identity(arena, rows->count)) &&
        ALLOCATE_ZEROED(arena, index->found, bitmap_words(rows->count)));
    for (size_t row = 0; row < rows->count; row++) {
        uint32_t ordinal;
        TRY(hash_edge(index, rows, row, &index->hashes[row]) &&
            hash_table_intern(&index->ends, hash_ends(rows, row), &ordinal));
    }
    return sort_keys(arena, index->hashes, index->order, rows->count);
}

static bool names_label(const EdgeRecords *index, size_t record, const Part *part, bool *names) {
    Value given = ABSENT_VALUE;
    TRY(!index->labels ||
        rows_get(&index->records->rows, FACET_VALUES, index->labels->key, record, &given));
    *names = given.type <= VALUE_NULL ||
             value_same(id_normal(given), id_normal(value_of_string(part->label->name)));
    return true;
}

static bool names_edge(const EdgeRecords *index, size_t record, const Rows *stored, size_t row,
                       bool *names) {
    const Rows *records = &index->records->rows;
    Value id;
    TRY(rows_get(records, FACET_ID, "", record, &id));
    *names = rows_words(records, FACET_SOURCE)[record] == rows_words(stored, FACET_SOURCE)[row] &&
             rows_words(records, FACET_TARGET)[record] == rows_words(stored, FACET_TARGET)[row];
    VECTOR_EACH(each, &index->compared) {
        Value given;
        Value held;
        TRY(read_compared(index, records, each, record, &given) &&
            read_compared(index, stored, each, row, &held));
        *names &= given.type <= VALUE_NULL || (id.type && each->field->facet != FACET_ID) ||
                  value_same(given, held) || value_equal(given, held);
    }
    return true;
}

static bool match_part(Deletion *deletion, const EdgeRecords *index, const Part *part,
                       Arena *scratch) {
    const Rows *records = &index->records->rows;
    Rows stored;
    TRY(snapshot_read(deletion->base, part, &index->wanted, scratch, &stored));
    const Uuid *sources = rows_words(&stored, FACET_SOURCE);
    const Uuid *targets = rows_words(&stored, FACET_TARGET);
    for (size_t row = 0; row < stored.count; row++) {
        uint64_t hash;
        if (hash_table_find(&index->ends, hash_combine(sources[row], targets[row])) == NOT_FOUND) {
            continue;
        }
        TRY(hash_edge(index, &stored, row, &hash));
        for (size_t i = sorted_count_through(index->hashes, records->count, hash);
             i-- > 0 && index->hashes[i] == hash;) {
            bool names;
            TRY(names_label(index, index->order[i], part, &names) &&
                (!names || names_edge(index, index->order[i], &stored, row, &names)));
            if (names) {
                bitmap_set(index->found, index->order[i]);
                TRY(mark_for_deletion(deletion, part, rows_words(&stored, FACET_PLACE)[row],
                                      records, index->order[i]));
            }
        }
    }
    return true;
}

static bool send_reversed(const Deletion *deletion, const EdgeRecords *index,
                          LabelledRows *records) {
    Rows *rows = &records->rows;
    Uuid *sources = rows_words(rows, FACET_SOURCE);
    Uuid *targets = rows_words(rows, FACET_TARGET);
    uint64_t *found;
    uint32_t *routes;
    TRY((found = rows_new_words(rows, FACET_FOUND)) && ALLOCATE(rows->arena, routes, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        Uuid target = targets[row];
        targets[row] = sources[row];
        sources[row] = target;
        found[row] = bitmap_has(index->found, row);
        routes[row] = uuid_shard(deletion->base->sharding, target);
    }
    return shuffle_add(deletion->reversed, records->label, rows, routes);
}

static bool match_edges(Deletion *deletion, uint32_t shard, LabelledRows *records,
                        bool are_reversed, Arena *arena) {
    EdgeRecords index = {records};
    Arena *scratch;
    TRY(index_records(deletion, arena, &index) && (scratch = arena_child(arena)));
    VECTOR_EACH(part, &deletion->base->shards[KIND_EDGE][shard].added) {
        if (has_label(KIND_EDGE, records->label, part) &&
            (!are_reversed || part->label->undirected)) {
            TRY(match_part(deletion, &index, part, scratch));
            arena_clear(scratch);
        }
    }
    if (deletion->reversed && !are_reversed) {
        return send_reversed(deletion, &index, records);
    }
    const uint64_t *found = are_reversed ? rows_words(&records->rows, FACET_FOUND) : NULL;
    for (size_t row = 0; row < records->rows.count; row++) {
        deletion_count(&deletion->counts.not_found,
                       !bitmap_has(index.found, row) && !(found && found[row]));
    }
    return true;
}

static bool visit_sources(void *job, uint32_t shard, Arena *scratch) {
    Deletion *deletion = job;
    ShardRows edges;
    SoughtVertices sought = {{{scratch}}};
    TRY(shuffle_take(deletion->by_source, shard, scratch, &edges) &&
        seek_ids(&sought, &edges, FACET_SOURCE) && search_shard(deletion->base, shard, &sought));
    VECTOR_EACH(records, &edges) {
        TRY(resolve_end(deletion, &sought, FACET_SOURCE, &records->rows) &&
            (!records->rows.count || match_edges(deletion, shard, records, false, scratch)));
    }
    return true;
}

static bool visit_reversed(void *job, uint32_t shard, Arena *scratch) {
    Deletion *deletion = job;
    ShardRows edges;
    TRY(shuffle_take(deletion->reversed, shard, scratch, &edges));
    VECTOR_EACH(records, &edges) {
        TRY(match_edges(deletion, shard, records, true, scratch));
    }
    return true;
}

bool deletion_find(Deletion *deletion) {
    const Snapshot *base = deletion->base;
    Arena *arena = deletion->arena;
    Spill *spill;
    TRY((spill = spill_open(arena, base->database->segment_folder)) &&
        (deletion->by_source = shuffle_open(arena, base->sharding, spill)));
    TRY(!schema_find_direction(base->manifest, true) ||
        (deletion->reversed = shuffle_open(arena, base->sharding, spill)));
    TRY(ALLOCATE_ZEROED(arena, deletion->marked[KIND_VERTEX], base->sharding.shards) &&
        ALLOCATE_ZEROED(arena, deletion->marked[KIND_EDGE], base->sharding.shards));

    TRY(load_end_input(deletion->load) &&
        scan_shards_sending(base, visit_targets, deletion, deletion->by_source));
    return deletion->reversed
               ? scan_shards_sending(base, visit_sources, deletion, deletion->reversed) &&
                     scan_shards(base, visit_reversed, deletion)
               : scan_shards(base, visit_sources, deletion);
}
