/* Finds the label of a vertex that a record updates without naming its label as it is stored. */
#include "loader/load/shard.h"

#include "base/sort.h"

typedef struct Relabelling {
    const LoadShard *shard;
    Arena *scratch;
    ShardRows *records;
    Dictionary labels; /* Numbered as the records are. */
    IdMap given;       /* The ids of records that have a label... */
    Indexes of_given;  /* ...and the number of that label. */
} Relabelling;

/* Whether records of the label `given` may update a vertex that is stored under `stored`. One that
 * overwrites has to name all its labels, since the properties that came with any would be lost. */
static bool may_update(const Relabelling *relabelling, const char *given, const char *stored) {
    if (strcmp(given, kind_name(KIND_VERTEX)) == 0) {
        return true;
    }
    return schema_label_matches(text_of(stored), text_of(given)) &&
           (relabelling->shard->options->mode != LOAD_OVERWRITE ||
            schema_label_matches(text_of(given), text_of(stored)));
}

/* Of the labels that the records give an id, notes the one that includes the others. */
static bool note_labelled(Relabelling *relabelling, uint32_t label) {
    const LabelledRows *all = relabelling->records->items;
    const Rows *rows = &all[label].rows;
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        uint32_t ordinal;
        TRY(rows_get(rows, FACET_ID, "", row, &id));
        if (id.type == VALUE_ABSENT) {
            continue;
        }
        TRY(id_map_intern(&relabelling->given, id, &ordinal));
        TRY(ordinal < relabelling->of_given.count ||
            VECTOR_PUSH(relabelling->scratch, &relabelling->of_given, label));
        uint32_t *noted = &relabelling->of_given.items[ordinal];
        if (*noted != label && !may_update(relabelling, all[label].label, all[*noted].label) &&
            may_update(relabelling, all[*noted].label, all[label].label)) {
            *noted = label;
        }
    }
    return true;
}

/* Sets `*label` to the label of the id's vertex. It is unchanged if the id is new, or the record
 * may not update that label. */
static bool find_label(Relabelling *relabelling, Value id, uint32_t *label) {
    const LabelledRows *all = relabelling->records->items;
    uint32_t stored = id_map_find(&relabelling->shard->ids, id);
    uint32_t given = id_map_find(&relabelling->given, id);
    const char *own = all[*label].label;
    const char *name = stored != NOT_FOUND ? relabelling->shard->labels.items[stored]
                       : given < relabelling->of_given.count
                           ? all[relabelling->of_given.items[given]].label
                           : own;
    if (strcmp(name, own) == 0 || !may_update(relabelling, own, name)) {
        return true;
    }
    TRY(dictionary_intern(&relabelling->labels, text_of(name), label));
    return *label < relabelling->records->count ||
           VECTOR_PUSH(relabelling->scratch, relabelling->records,
                       (LabelledRows){name, rows_empty(relabelling->scratch)});
}

static bool move_records(Relabelling *relabelling, uint32_t from) {
    LoadReport *report = relabelling->shard->report;
    Arena *scratch = relabelling->scratch;
    ShardRows *records = relabelling->records;
    Rows rows = records->items[from].rows;
    uint64_t *labels;
    uint32_t *order;
    bool moves = false;
    TRY(ALLOCATE(scratch, labels, rows.count));
    for (uint32_t row = 0; row < rows.count; row++) {
        Value id;
        uint32_t label = from;
        TRY(rows_get(&rows, FACET_ID, "", row, &id));
        TRY(id.type == VALUE_ABSENT || find_label(relabelling, id, &label));
        labels[row] = label;
        moves |= label != from;
    }
    if (!moves) {
        return true;
    }

    TRY((order = sort_identity(scratch, rows.count)) &&
        sort_keys(scratch, labels, order, rows.count));
    records->items[from].rows = rows_empty(scratch);
    for (size_t begin = 0, end; begin < rows.count; begin = end) {
        LabelledRows *to = &records->items[labels[begin]];
        end = sorted_count_through(labels, rows.count, labels[begin]);
        TRY(rows_gather(&to->rows, &rows, order + begin, end - begin));
        TRY(load_report_count(report, KIND_VERTEX, to->label, OUTCOME_READ,
                              (int64_t)(end - begin)));
    }
    return load_report_count(report, KIND_VERTEX, records->items[from].label, OUTCOME_READ,
                             -(int64_t)rows.count);
}

bool load_relabel_records(const LoadShard *shard, Arena *scratch, ShardRows *records) {
    Relabelling relabelling = {shard, scratch, records, {{scratch}}, {{scratch}}};
    bool any_joined = false;
    VECTOR_EACH(labelled, records) {
        uint32_t ordinal;
        TRY(dictionary_intern(&relabelling.labels, text_of(labelled->label), &ordinal));
        any_joined |= strstr(labelled->label, LABEL_SEPARATOR) != NULL;
    }
    VECTOR_EACH(part, &shard->commit->base->shards[KIND_VERTEX][shard->number].added) {
        any_joined |= strstr(part->label->name, LABEL_SEPARATOR) != NULL;
    }
    uint32_t unlabelled = dictionary_find(&relabelling.labels, text_of(kind_name(KIND_VERTEX)));
    if (unlabelled == NOT_FOUND && !any_joined) {
        return true;
    }
    size_t count = records->count;
    for (uint32_t label = 0; label < count; label++) {
        TRY(label == unlabelled || note_labelled(&relabelling, label));
    }
    for (uint32_t label = 0; label < count; label++) {
        TRY((label != unlabelled && !any_joined) || move_records(&relabelling, label));
    }
    return true;
}
