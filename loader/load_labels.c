/* The labels of vertices that a record updates without naming one. */
#include "loader/load_shard.h"

typedef struct Adoption {
    const LoadShard *shard;
    Arena *scratch;
    ShardRows *records;
    Dictionary labels; /* Numbered as the records are. */
    IdMap given;       /* The ids of records that have a label... */
    Indexes of_given;  /* ...and the number of that. */
} Adoption;

static bool note_labelled(Adoption *adoption, uint32_t label) {
    const Rows *rows = &adoption->records->items[label].rows;
    for (size_t row = 0; row < rows->count; row++) {
        Value id;
        uint32_t ordinal;
        TRY(rows_get(rows, FACET_ID, "", row, &id));
        if (id.type != VALUE_ABSENT) {
            TRY(id_map_intern(&adoption->given, id, &ordinal));
            TRY(ordinal < adoption->of_given.count ||
                VECTOR_PUSH(adoption->scratch, &adoption->of_given, label));
        }
    }
    return true;
}

/* Leaves `*label` alone if the id is new. */
static bool find_label(Adoption *adoption, Value id, uint32_t *label) {
    uint32_t ordinal = id_map_find(&adoption->shard->ids, id);
    if (ordinal == NOT_FOUND) {
        ordinal = id_map_find(&adoption->given, id);
        *label = ordinal < adoption->of_given.count ? adoption->of_given.items[ordinal] : *label;
        return true;
    }
    const char *name = adoption->shard->labels.items[ordinal];
    TRY(dictionary_intern(&adoption->labels, text_of(name), label));
    return *label < adoption->records->count ||
           VECTOR_PUSH(adoption->scratch, adoption->records,
                       (LabelledRows){name, rows_empty(adoption->scratch)});
}

static bool move_unlabelled(Adoption *adoption, uint32_t unlabelled) {
    LoadReport *report = adoption->shard->report;
    ShardRows *records = adoption->records;
    Rows rows = records->items[unlabelled].rows;
    VECTOR(Indexes) moves = {0};
    for (uint32_t row = 0; row < rows.count; row++) {
        Value id;
        uint32_t label = unlabelled;
        TRY(rows_get(&rows, FACET_ID, "", row, &id));
        TRY(id.type == VALUE_ABSENT || find_label(adoption, id, &label));
        while (moves.count <= label) {
            TRY(VECTOR_PUSH(adoption->scratch, &moves, (Indexes){0}));
        }
        TRY(VECTOR_PUSH(adoption->scratch, &moves.items[label], row));
    }

    records->items[unlabelled].rows = rows_empty(adoption->scratch);
    for (size_t label = 0; label < moves.count; label++) {
        const Indexes *moved = &moves.items[label];
        LabelledRows *to = &records->items[label];
        TRY(rows_gather(&to->rows, &rows, moved->items, moved->count));
        TRY(load_report_count(report, KIND_VERTEX, to->label, OUTCOME_READ, (int64_t)moved->count));
    }
    return load_report_count(report, KIND_VERTEX, records->items[unlabelled].label, OUTCOME_READ,
                             -(int64_t)rows.count);
}

bool load_adopt_labels(const LoadShard *shard, Arena *scratch, ShardRows *records) {
    Adoption adoption = {shard, scratch, records, {{scratch}}, {{scratch}}};
    VECTOR_EACH(labelled, records) {
        uint32_t ordinal;
        TRY(dictionary_intern(&adoption.labels, text_of(labelled->label), &ordinal));
    }
    uint32_t unlabelled = dictionary_find(&adoption.labels, text_of(kind_name(KIND_VERTEX)));
    if (unlabelled == NOT_FOUND) {
        return true;
    }
    for (uint32_t label = 0; label < records->count; label++) {
        TRY(label == unlabelled || note_labelled(&adoption, label));
    }
    return move_unlabelled(&adoption, unlabelled);
}
