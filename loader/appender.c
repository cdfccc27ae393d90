#include "loader/appender.h"

#include "loader/appender_batch.h"
#include "loader/deletion.h"
#include "store/declared.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    /* Any further labels begin in the pool; see pooled_rows.h. */
    UNPOOLED_LABELS = 64,
};

/* A property of the record in hand, checked and ready to be stored. */
typedef struct CheckedProperty {
    uint32_t key;
    uint32_t count; /* The number of the key's values on the first of them, and else 0. */
    uint32_t next;  /* The index of the next property with the same key. */
    uint32_t last;
    Value facets[FACET_METAS + 1];
    CellReadings readings;
} CheckedProperty;

Appender *appender_open(Arena *parent, LoadReport *report, const Commit *commit,
                        Shuffle *const *shuffles) {
    Arena *arena = arena_unshared(parent);
    Appender *appender;
    if (!arena || !ALLOCATE(arena, appender, 1)) {
        return NULL;
    }
    *appender = (Appender){arena,
                           arena_context(arena),
                           report,
                           commit,
                           shuffles,
                           .scratch = arena_unshared(arena),
                           .record = arena_unshared(arena)};
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        appender->labels[kind].table.arena = arena;
        appender->pools[kind] = rows_empty(arena);
    }
    bool opened =
        appender->scratch && appender->record &&
        ALLOCATE_ZEROED(arena, appender->states_undirected, bitmap_words(report->sources.count));
    return opened ? appender : NULL;
}

Text appender_label(const Appender *appender, ElementKind kind, Text label) {
    return label.length ? label : text_of(appender->follows_schema ? kind_name(kind) : ANY_LABEL);
}

bool appender_reject(Appender *appender, const Record *record, const char *format, ...) {
    char reason[LONGEST_REASON];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    const char *label;
    Text given = is_name(record->label) ? record->label : (Text){0};
    appender->saw_vertex |= record->kind == KIND_VERTEX;
    TRY(label = arena_copy(appender->scratch, appender_label(appender, record->kind, given)));
    return load_report_count(appender->report, record->kind, label, OUTCOME_READ, 1) &&
           load_report_reject(appender->report, record->kind, label,
                              (Reject){record->origin, reason, record->text});
}

bool appender_leave_pool(Appender *appender, LabelBatch *batch) {
    TRY(ALLOCATE(appender->arena, batch->rows, 1));
    *batch->rows = rows_empty(appender->arena);
    batch->keyless = (BatchKey){""};
    VECTOR_EACH(key, &batch->keys) {
        memset(key->columns, 0, sizeof key->columns);
    }
    return true;
}

bool appender_select_label(Appender *appender, ElementKind kind, Text label) {
    LabelBatch *batch = appender->latest;
    if (batch && batch->kind == kind && text_equal(batch->label, label)) {
        return true;
    }
    uint32_t ordinal;
    TRY(dictionary_intern(&appender->labels[kind], label, &ordinal));
    if (ordinal >= MOST_LABELS) {
        return fail(arena_context(appender->arena), ERROR_LIMIT,
                    "there are more than %d %s labels; is the label column the right one?",
                    MOST_LABELS, kind_name(kind));
    }
    if (ordinal == appender->batches[kind].count) {
        TRY(ALLOCATE(appender->arena, batch, 1));
        *batch = (LabelBatch){kind,
                              appender->labels[kind].keys.items[ordinal],
                              &appender->pools[kind],
                              .keyless = {""},
                              .key_names = {{appender->arena}},
                              .claims = NO_CLAIMS};
        TRY(!appender->follows_schema ||
            constraints_check_name(appender->arena, appender->commit->next, kind, batch->label.data,
                                   NULL, &batch->refusal));
        TRY(ordinal >= UNPOOLED_LABELS || appender_leave_pool(appender, batch));
        TRY(VECTOR_PUSH(appender->arena, &appender->batches[kind], batch));
    }
    appender->latest = appender->batches[kind].items[ordinal];
    return true;
}

bool appender_find_key(Appender *appender, Text name, uint32_t likely, uint32_t *ordinal) {
    LabelBatch *batch = appender->latest;
    if (likely < batch->keys.count && text_equal(batch->key_names.keys.items[likely], name)) {
        *ordinal = likely;
        return true;
    }
    TRY(dictionary_intern(&batch->key_names, name, ordinal));
    if (*ordinal < batch->keys.count) {
        return true;
    }
    if (*ordinal >= MOST_KEYS) {
        return fail(arena_context(appender->arena), ERROR_LIMIT,
                    "label \"%s\" has more than %d keys", batch->label.data, MOST_KEYS);
    }
    const char *kept = batch->key_names.keys.items[*ordinal].data;
    BatchKey key = {kept, .type = key_types_find(appender->types, name), .profile = EMPTY_PROFILE};
    const Manifest *schema = appender->commit->next;
    if (appender->follows_schema) {
        key.declared = constraints_of_key(schema, batch->kind, batch->label.data, kept).type;
        TRY(constraints_check_name(appender->arena, schema, batch->kind, batch->label.data, kept,
                                   &key.refusal));
    }
    return VECTOR_PUSH(appender->arena, &batch->keys, key);
}

static inline bool put(LabelBatch *batch, BatchKey *key, Facet facet, Value value) {
    if (value.type == VALUE_ABSENT) {
        return true;
    }
    Column *column = column_of(batch, key, facet);
    return column && column_put(column, batch->rows->count, value);
}

/* Describes a value that does not fit its type, and says why if it is an ambiguous cell. NULL on
 * failure. */
static const char *describe_misfit(Arena *arena, Value given, CellReadings readings) {
    const char *doubt = cell_doubt(readings);
    return given.type == VALUE_STRING
               ? arena_format(arena, "\"%.*s\"%s%s", TEXT_ARGUMENTS(value_text(given)),
                              doubt ? ": it " : "", doubt ? doubt : "")
               : arena_format(arena, "this %s", value_type_name(given.type));
}

/* Gives a value the type that --type names for its key, or rejects the record. */
static bool convert_typed(Appender *appender, const Record *record, CheckedProperty *checked,
                          bool *fits) {
    const BatchKey *key = &appender->latest->keys.items[checked->key];
    const Value given = checked->facets[FACET_VALUES];
    CellReadings readings = checked->readings;
    checked->readings = 0;
    TRY(key_type_convert(appender->scratch, key->type, readings, &checked->facets[FACET_VALUES],
                         fits));
    const char *what = *fits ? "" : describe_misfit(appender->scratch, given, readings);
    return what &&
           (*fits || appender_reject(appender, record,
                                     "--type gives \"%s\" the type %s, which cannot hold %s",
                                     key->name, value_type_name(key->type), what));
}

/* Gives a value the type that is declared for its key, or rejects the record. */
static bool convert_declared(Appender *appender, const Record *record, CheckedProperty *checked,
                             bool *fits) {
    const BatchKey *key = &appender->latest->keys.items[checked->key];
    Value *value = &checked->facets[FACET_VALUES];
    const Value given = *value;
    CellReadings readings = checked->readings;
    if (readings) {
        *value = cell_read_as(value_text(given), readings, key->declared->stored);
        checked->readings = 0;
    }
    TRY(value->type == VALUE_ABSENT ||
        declared_convert(appender->scratch, key->declared, value, fits));
    if (*fits) {
        return true;
    }
    const char *what = describe_misfit(appender->scratch, given, readings);
    return what &&
           appender_reject(appender, record, "@%s.%s is declared as %s, which cannot hold %s",
                           appender->latest->label.data, key->name, key->declared->name, what);
}

/* Checks and converts the record's properties into appender->checked. `*accepted` is false if the
 * record was rejected. */
static bool check_properties(Appender *appender, const Record *record, bool *accepted) {
    LabelBatch *batch = appender->latest;
    *accepted = false;
    batch->records++;
    if (batch->refusal) {
        return appender_reject(appender, record, "%s", batch->refusal);
    }
    TRY(VECTOR_RESERVE(appender->arena, &appender->checked, record->property_count));
    for (uint32_t i = 0, key_number = NOT_FOUND; i < record->property_count; i++) {
        const RecordProperty *property = &record->properties[i];
        if (!is_name(property->key)) {
            return appender_reject(appender, record,
                                   "a property's key must be 1 to %d bytes of text", LONGEST_NAME);
        }
        TRY(appender_find_key(appender, property->key, key_number + 1, &key_number));
        BatchKey *key = &batch->keys.items[key_number];
        CheckedProperty *checked = &appender->checked.items[i];
        *checked = (CheckedProperty){key_number, 1, .last = i, .readings = property->readings,
                                     .facets = {property->value, property->id, property->metas}};

        if (key->refusal && property->value.type != VALUE_NULL) {
            return appender_reject(appender, record, "%s", key->refusal);
        }
        if (key->type || key->declared) {
            bool fits = true;
            TRY(!key->type || convert_typed(appender, record, checked, &fits));
            TRY(!fits || !key->declared || convert_declared(appender, record, checked, &fits));
            if (!fits) {
                return true;
            }
            if (checked->facets[FACET_VALUES].type == VALUE_ABSENT) {
                checked->count = 0;
                continue;
            }
        }

        if (key->record != batch->records) {
            key->record = batch->records;
            key->first = i;
        } else if (record->kind == KIND_EDGE) {
            return appender_reject(appender, record, "an edge has several values of \"%s\"",
                                   key->name);
        } else {
            CheckedProperty *first = &appender->checked.items[key->first];
            appender->checked.items[first->last].next = i;
            first->last = i;
            first->count++;
            checked->count = 0;
        }
    }
    *accepted = true;
    return true;
}

/* Collects one facet of all values of a key, with null for a value that lacks it. */
static bool collect_facet(Appender *appender, const CheckedProperty *first, Facet facet,
                          Value *multi) {
    Value *items;
    TRY(ALLOCATE(appender->scratch, items, first->count));
    *multi = ABSENT_VALUE;
    const CheckedProperty *checked = first;
    for (uint32_t i = 0; i < first->count; i++, checked = &appender->checked.items[checked->next]) {
        items[i] = checked->facets[facet];
        if (items[i].type == VALUE_ABSENT) {
            items[i] = NULL_VALUE;
        } else {
            *multi = value_of_items(VALUE_MULTI, items, first->count);
        }
    }
    return true;
}

void appender_note_cell(BatchKey *key, Value *cell, CellReadings readings, Origin origin) {
    int64_t integer;
    cell_profile_note(&key->profile, value_text(*cell), readings, origin);
    if (key->profile.shared & READING_INTEGER &&
        integer_from_canonical(value_text(*cell), &integer)) {
        *cell = value_of_long(integer);
    }
}

static bool store_property(Appender *appender, CheckedProperty *checked, Origin origin) {
    LabelBatch *batch = appender->latest;
    BatchKey *key = &batch->keys.items[checked->key];
    CheckedProperty *each = checked;
    for (uint32_t i = 0; checked->readings && i < checked->count; i++) {
        appender_note_cell(key, &each->facets[FACET_VALUES], each->readings, origin);
        each = &appender->checked.items[each->next];
    }
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        Value value = checked->facets[facet];
        TRY(checked->count == 1 || collect_facet(appender, checked, facet, &value));
        TRY(put(batch, key, facet == FACET_VALUES && checked->readings ? FACET_CELLS : facet,
                value));
    }
    return true;
}

void appender_note_direction(Appender *appender, Origin origin, Directedness stated) {
    DirectionClaims *claims = &appender->latest->claims;
    uint32_t source = origin_source(origin);
    Directedness given =
        appender->given_directions ? appender->given_directions[source] : DIRECTION_UNSTATED;
    Origin *first = given ? &claims->by_user[given] : &claims->by_file[stated];
    *first = SMALLER(*first, origin);
    if (!given && stated == STATED_UNDIRECTED) {
        bitmap_set(appender->states_undirected, source);
    }
}

static bool store_record(Appender *appender, const Record *record) {
    LabelBatch *batch = appender->latest;
    if (is_pooled(appender, batch)) {
        TRY(batch->records > POOLED_RECORDS ? appender_leave_pool(appender, batch)
                                            : put(batch, &batch->keyless, FACET_LABEL,
                                                  value_of_text(VALUE_STRING, batch->label)));
    }
    TRY(put(batch, &batch->keyless, FACET_ORIGIN, value_of_long((int64_t)record->origin)));
    if (record->id.type != VALUE_ABSENT) {
        id_fence_note(&appender->fences[record->kind], record->id);
        TRY(put(batch, &batch->keyless, FACET_ID, record->id));
    }
    if (record->kind == KIND_EDGE) {
        appender_note_direction(appender, record->origin, record->directedness);
        appender->saw_edge_id |= record->id.type != VALUE_ABSENT;
        Value ends[] = {id_normal(record->from), id_normal(record->to)};
        for (int end = 0; end < 2; end++) {
            id_fence_note(&appender->fences[KIND_VERTEX], ends[end]);
            TRY(put(batch, &batch->keyless, end ? FACET_TARGET : FACET_SOURCE, ends[end]));
        }
        Value side = value_of_bool(record->lister == LISTER_TARGET);
        TRY(record->lister == LISTER_NONE || put(batch, &batch->keyless, FACET_SIDE, side));
    }
    size_t bytes = 0;
    for (size_t i = 0; i < record->property_count; i++) {
        CheckedProperty *checked = &appender->checked.items[i];
        Value value = checked->facets[FACET_VALUES];
        bytes += value_has_text(value)    ? value.length
                 : value_has_items(value) ? value.length * sizeof value
                                          : 0;
        TRY(!checked->count || store_property(appender, checked, record->origin));
    }
    batch->rows->count++;
    batch->waiting++;
    appender->saw_vertex |= record->kind == KIND_VERTEX;
    return appender_drain_if_full(appender, 1 + record->property_count, bytes);
}

bool appender_add(Appender *appender, const Record *record) {
    Text label = appender_label(appender, record->kind, record->label);
    if (!is_name(label)) {
        return appender_reject(appender, record, "a label must be 1 to %d bytes of text",
                               LONGEST_NAME);
    }
    if (record->id.type != VALUE_ABSENT && !id_is_valid(record->id)) {
        return appender_reject(appender, record,
                               "an id must be an integer or text, and this is a %s",
                               value_type_name(record->id.type));
    }
    if (record->kind == KIND_EDGE && !(id_is_valid(record->from) && id_is_valid(record->to))) {
        return appender_reject(appender, record,
                               "an edge needs the ids of both its ends, as integers or text");
    }
    bool accepted;
    TRY(appender_select_label(appender, record->kind, label) &&
        check_properties(appender, record, &accepted));
    return !accepted || store_record(appender, record);
}

bool appender_pack_profiles(const Appender *appender, ElementKind kind, Buffer *buffer) {
    VECTOR_EACH(batch, &appender->batches[kind]) {
        VECTOR_EACH(key, &(*batch)->keys) {
            if (key->profile.count) {
                TRY(buffer_add_sized(buffer, text_of(key->name)));
                TRY(buffer_append(buffer, &key->profile, sizeof key->profile));
            }
        }
    }
    return true;
}

bool appender_pack_claims(const Appender *appender, Buffer *buffer) {
    VECTOR_EACH(batch, &appender->batches[KIND_EDGE]) {
        TRY(buffer_add_sized(buffer, (*batch)->label) &&
            buffer_append(buffer, &(*batch)->claims, sizeof(DirectionClaims)));
    }
    return true;
}

bool appender_pack_edge_keys(const Appender *appender, Buffer *buffer) {
    VECTOR_EACH(batch, &appender->batches[KIND_EDGE]) {
        VECTOR_EACH(key, &(*batch)->key_names.keys) {
            TRY(buffer_add_sized(buffer, (*batch)->label) && buffer_add_sized(buffer, *key));
        }
    }
    return true;
}
