/* Vertex records that add to one another, as the rows of Neptune's files do: each brings labels,
 * and values for sets. They become one record before ids are matched. */
#include "loader/load/shard.h"

#include "base/compare.h"
#include "base/sort.h"

/* A record whose source allows repeats. */
typedef struct Repeatable {
    uint32_t label;
    uint32_t row;
    uint32_t vertex; /* The ordinal of its id. */
    Origin origin;
} Repeatable;

typedef struct RepeatMerge {
    const LoadShard *shard;
    Arena *scratch;
    Arena *vertex_arena; /* Cleared after each vertex. */
    ShardRows *records;
    VECTOR(Repeatable) repeatables;
    IdMap ids;
    Dictionary labels; /* Numbered as the records are. */
} RepeatMerge;

/* One vertex, as far as its records have been added. */
typedef struct MergedVertex {
    Dictionary labels;
    Dictionary keys;
    VECTOR(ValueSet) sets; /* By key. */
    int64_t records;
} MergedVertex;

static const RepeatRule *rule_of(const LoadShard *shard, Origin origin) {
    const RepeatRules *rules = &shard->options->repeat_rules;
    size_t source = origin_source(origin);
    return source < rules->count ? rules->items[source] : NULL;
}

static bool find_repeatables(RepeatMerge *merge) {
    for (uint32_t label = 0; label < merge->records->count; label++) {
        const Rows *rows = &merge->records->items[label].rows;
        const Column *ids = rows_find(rows, FACET_ID, "");
        const uint64_t *origins = rows_words(rows, FACET_ORIGIN);
        for (uint32_t row = 0; ids && row < rows->count; row++) {
            Repeatable found = {label, row, .origin = origins[row]};
            Value id;
            if (rule_of(merge->shard, found.origin) && column_has(ids, row)) {
                TRY(column_get(ids, row, merge->scratch, &id) &&
                    id_map_intern(&merge->ids, id, &found.vertex));
                TRY(VECTOR_PUSH(merge->scratch, &merge->repeatables, found));
            }
        }
    }
    return true;
}

/* Orders the records by vertex, and then as in the input. */
static bool sort_repeatables(const RepeatMerge *merge, uint32_t **order) {
    size_t count = merge->repeatables.count;
    uint64_t *keys;
    TRY(ALLOCATE(merge->scratch, keys, count) && (*order = sort_identity(merge->scratch, count)));
    for (size_t i = 0; i < count; i++) {
        keys[i] = merge->repeatables.items[i].origin;
    }
    TRY(sort_keys(merge->scratch, keys, *order, count));
    for (size_t i = 0; i < count; i++) {
        keys[i] = (uint64_t)merge->repeatables.items[(*order)[i]].vertex << 32 | i;
    }
    return sort_keys(merge->scratch, keys, *order, count);
}

/* Sets `*key` to a single-valued key to which the record would add a second value, or to NULL. */
static bool find_conflict(const RepeatMerge *merge, const MergedVertex *vertex,
                          const Repeatable *record, const char **key) {
    const Rows *rows = &merge->records->items[record->label].rows;
    *key = NULL;
    VECTOR_EACH(single, &rule_of(merge->shard, record->origin)->single_keys) {
        uint32_t ordinal = dictionary_find(&vertex->keys, text_of(*single));
        Value value;
        TRY(rows_get(rows, FACET_VALUES, *single, record->row, &value));
        if (ordinal < vertex->sets.count && value.type != VALUE_ABSENT &&
            value_set_find(&vertex->sets.items[ordinal], value) == NOT_FOUND) {
            *key = *single;
        }
    }
    return true;
}

static bool add_labels(MergedVertex *vertex, const char *label) {
    while (strcmp(label, kind_name(KIND_VERTEX)) != 0) {
        const char *end = strstr(label, LABEL_SEPARATOR);
        uint32_t ordinal;
        TRY(dictionary_intern(&vertex->labels,
                              end ? (Text){label, (size_t)(end - label)} : text_of(label),
                              &ordinal));
        if (!end) {
            break;
        }
        label = end + strlen(LABEL_SEPARATOR);
    }
    return true;
}

static bool add_values(Arena *arena, MergedVertex *vertex, const Rows *rows, uint32_t row) {
    VECTOR_EACH(field, &rows->fields) {
        if ((*field)->facet != FACET_VALUES || !column_has(&(*field)->column, row)) {
            continue;
        }
        Value stored;
        const Value *values;
        uint32_t key;
        uint32_t ordinal;
        TRY(column_get(&(*field)->column, row, arena, &stored));
        TRY(dictionary_intern(&vertex->keys, text_of((*field)->key), &key));
        TRY(key < vertex->sets.count || VECTOR_PUSH(arena, &vertex->sets, (ValueSet){{arena}}));
        for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
            TRY(value_set_intern(&vertex->sets.items[key], values[i], &ordinal));
        }
    }
    return true;
}

static bool add_record(const RepeatMerge *merge, MergedVertex *vertex, const Repeatable *record) {
    Arena *arena = merge->vertex_arena;
    LoadReport *report = merge->shard->report;
    const LabelledRows *from = &merge->records->items[record->label];
    const char *key;
    TRY(find_conflict(merge, vertex, record, &key));
    if (key) {
        const char *reason;
        TRY(reason = arena_format(
                arena,
                "vertex %s has another value of \"%s\" in an earlier row, and it is (single)",
                id_describe(arena, merge->ids.ids.items[record->vertex]), key));
        return load_report_reject(report, KIND_VERTEX, from->label,
                                  (Reject){record->origin, reason});
    }
    vertex->records++;
    return add_labels(vertex, from->label) && add_values(arena, vertex, &from->rows, record->row) &&
           load_report_count(report, KIND_VERTEX, from->label, OUTCOME_READ, -1);
}

/* Finds or adds the group of records whose label joins all labels of the vertex. */
static bool find_merged_label(RepeatMerge *merge, const MergedVertex *vertex, Origin origin,
                              LabelledRows **group) {
    Buffer joined = {merge->vertex_arena};
    VECTOR_EACH(label, &vertex->labels.keys) {
        TRY((!joined.count || buffer_add_string(&joined, LABEL_SEPARATOR)) &&
            buffer_add_text(&joined, *label));
    }
    if (joined.count > LONGEST_NAME) {
        return load_report_fail(merge->shard->report, ERROR_LIMIT, origin,
                                "the labels of this vertex take more than %d bytes", LONGEST_NAME);
    }
    uint32_t ordinal;
    TRY(dictionary_intern(&merge->labels,
                          joined.count ? buffer_text(&joined) : text_of(kind_name(KIND_VERTEX)),
                          &ordinal));
    TRY(ordinal < merge->records->count ||
        VECTOR_PUSH(
            merge->scratch, merge->records,
            (LabelledRows){merge->labels.keys.items[ordinal].data, rows_empty(merge->scratch)}));
    *group = &merge->records->items[ordinal];
    return true;
}

static bool put_value(Rows *rows, Facet facet, const char *key, Value value) {
    Column *column = rows_column(rows, facet, key);
    return column && column_put(column, rows->count, value);
}

/* Appends the one record that stands for those at `order`. */
static bool merge_vertex(RepeatMerge *merge, const uint32_t *order, size_t count) {
    Arena *arena = merge->vertex_arena;
    MergedVertex vertex = {{{arena}}, {{arena}}};
    for (size_t i = 0; i < count; i++) {
        TRY(add_record(merge, &vertex, &merge->repeatables.items[order[i]]));
    }

    const Repeatable *first = &merge->repeatables.items[order[0]];
    LabelledRows *group = NULL;
    TRY(find_merged_label(merge, &vertex, first->origin, &group));
    ASSUME(group);
    Rows *rows = &group->rows;
    TRY(put_value(rows, FACET_ORIGIN, "", value_of_long((int64_t)first->origin)) &&
        put_value(rows, FACET_ID, "", merge->ids.ids.items[first->vertex]));
    for (size_t key = 0; key < vertex.sets.count; key++) {
        const Values *values = &vertex.sets.items[key].values;
        TRY(put_value(rows, FACET_VALUES, vertex.keys.keys.items[key].data,
                      values->count == 1
                          ? values->items[0]
                          : value_of_items(VALUE_MULTI, values->items, values->count)));
    }
    rows->count++;
    arena_clear(arena);
    LoadReport *report = merge->shard->report;
    return load_report_count(report, KIND_VERTEX, group->label, OUTCOME_READ, vertex.records) &&
           load_report_count(report, KIND_VERTEX, group->label, OUTCOME_UPDATED,
                             vertex.records - 1);
}

/* Drops the records that were merged. The repeatables are in the order of labels and rows. */
static bool drop_merged(const RepeatMerge *merge, const bool *is_merged) {
    const Repeatable *all = merge->repeatables.items;
    size_t next = 0;
    for (uint32_t label = 0; label < merge->records->count; label++) {
        Rows *rows = &merge->records->items[label].rows;
        Indexes kept = {0};
        for (uint32_t row = 0; row < rows->count; row++) {
            bool is_next =
                next < merge->repeatables.count && all[next].label == label && all[next].row == row;
            TRY((is_next && is_merged[next]) || VECTOR_PUSH(merge->scratch, &kept, row));
            next += is_next;
        }
        TRY(kept.count == rows->count || rows_select(rows, kept.items, kept.count));
    }
    return true;
}

static bool merge_all(RepeatMerge *merge) {
    const Repeatable *all = merge->repeatables.items;
    size_t count = merge->repeatables.count;
    uint32_t *order;
    bool *is_merged;
    TRY(sort_repeatables(merge, &order) && ALLOCATE_ZEROED(merge->scratch, is_merged, count));
    VECTOR_EACH(labelled, merge->records) {
        uint32_t ordinal;
        TRY(dictionary_intern(&merge->labels, text_of(labelled->label), &ordinal));
    }
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        for (; end < count && all[order[end]].vertex == all[order[begin]].vertex; end++) {
            is_merged[order[begin]] = is_merged[order[end]] = true;
        }
        TRY(end - begin == 1 || merge_vertex(merge, order + begin, end - begin));
    }
    return drop_merged(merge, is_merged);
}

bool load_merge_repeats(const LoadShard *shard, Arena *scratch, ShardRows *records) {
    if (!shard->options->repeat_rules.count) {
        return true;
    }
    Arena *finding;
    TRY(finding = arena_child(scratch));
    RepeatMerge merge = {shard, finding, .records = records, .ids = {{finding}},
                         .labels = {{scratch}}};
    TRY(find_repeatables(&merge));
    if (merge.ids.ids.count == merge.repeatables.count) {
        arena_close(finding);
        return true;
    }
    merge.scratch = scratch;
    return (merge.vertex_arena = arena_child(scratch)) && merge_all(&merge);
}
