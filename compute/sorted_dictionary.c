#include "compute/sorted_dictionary.h"

#include "base/compare.h"
#include "base/number.h"
#include "compute/remote.h"
#include "compute/sorter.h"
#include "projection/forms.h"

enum {
    LANE_SORTED,
    LANE_TYPE, /* It decides which of two equal values, such as 1 and 1.0, stands for both. */
    LANE_VALUE,
    LANE_HANDLE,
    LANES,
};

typedef struct KeyNumbering {
    Engine engine; /* On a scratch arena. */
    const Column *column;
    KeyOrder order;
    int (*compare)(Value a, Value b);
    Sorter *sorter;

    /* Of the rows that the sort gives this rank. */
    Words handles;
    VECTOR(int64_t) numbers;
    Column distinct;
    Value first;
    Value last;
} KeyNumbering;

static bool spell(Arena *arena, Value *id) {
    if (value_is_integer(*id)) {
        char *digits;
        TRY(ALLOCATE(arena, digits, NUMBER_TEXT_SIZE));
        *id = value_of_text(VALUE_STRING, (Text){digits, integer_to_text(id->integer, digits)});
    }
    id->type = VALUE_STRING;
    return true;
}

static bool add_rows(void *job, Visit visit) {
    const KeyNumbering *numbering = job;
    Batch *batch;
    TRY(batch = batch_open(numbering->engine.arena, NULL, visit.end - visit.begin));
    TRY(batch_set_bulks(batch, 1) && batch_new_lanes(batch, LANE(LANES) - 1));
    batch->count = 0;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        Value value;
        TRY(column_get(numbering->column, vertex, batch->arena, &value));
        if (value.type == VALUE_ABSENT) {
            continue;
        }
        size_t row = batch->count++;
        VertexHandle handle = handle_of(numbering->engine.context->rank, (VertexIndex)vertex);
        batch->lanes[LANE_SORTED][row] = batch->lanes[LANE_VALUE][row] = value;
        batch->lanes[LANE_TYPE][row] = value_of_long(value.type);
        batch->lanes[LANE_HANDLE][row] = value_of_long((int64_t)handle);
        TRY(numbering->order != KEYS_BY_SPELLING ||
            spell(batch->arena, &batch->lanes[LANE_SORTED][row]));
    }
    TRY(sorter_add(numbering->sorter, visit.thread, batch));
    batch_release(batch);
    return true;
}

static bool sort_values(KeyNumbering *numbering) {
    Engine *engine = &numbering->engine;
    SortPlan plan = {.lanes = LANE(LANES) - 1};
    SortTotals totals;
    TRY(VECTOR_PUSH(engine->arena, &plan.ordering,
                    (SortKey){LANE_SORTED, false, numbering->compare}));
    TRY(VECTOR_PUSH(engine->arena, &plan.ordering, (SortKey){LANE_TYPE, false, value_order}));
    TRY(numbering->sorter = sorter_open(engine->arena, plan));
    size_t rows = numbering->column ? engine->projection->owned : 0;
    return engine_visit(engine, rows, add_rows, numbering, NULL, 0) &&
           sorter_finish(numbering->sorter, &totals);
}

static bool number_rows(KeyNumbering *numbering, const Batch *batch) {
    Arena *arena = numbering->engine.arena;
    for (size_t row = 0; row < batch->count; row++) {
        Value sorted = batch->lanes[LANE_SORTED][row];
        if (numbering->distinct.rows == 0) {
            numbering->first = sorted;
            TRY(value_keep(arena, &numbering->first));
        }
        TRY((numbering->distinct.rows && numbering->compare(numbering->last, sorted) == 0) ||
            column_append(&numbering->distinct, batch->lanes[LANE_VALUE][row]));
        numbering->last = sorted;
        TRY(VECTOR_PUSH(arena, &numbering->handles, batch->lanes[LANE_HANDLE][row].word));
        TRY(VECTOR_PUSH(arena, &numbering->numbers, (int64_t)numbering->distinct.rows - 1));
    }
    return value_keep(arena, &numbering->last);
}

/* Sets the starts. A value that spans several ranks is remembered by the first, so `*repeats` tells
 * whether this rank's first value is an earlier rank's. */
static bool join_stretches(const KeyNumbering *numbering, SortedDictionary *keys, bool *repeats) {
    Arena *arena = numbering->engine.arena;
    const Context *context = numbering->engine.context;
    Buffer mine = {arena};
    Text *all;
    TRY(buffer_add_varint(&mine, numbering->distinct.rows));
    TRY(numbering->distinct.rows == 0 ||
        (value_encode(&mine, numbering->first) && value_encode(&mine, numbering->last)));
    TRY(cluster_gather_all(arena, buffer_text(&mine), &all));

    Value last = ABSENT_VALUE;
    uint64_t next = 0;
    for (int rank = 0; rank < context->ranks; rank++) {
        Cursor cursor = {arena, all[rank]};
        uint64_t count;
        Value first;
        TRY(cursor_varint(&cursor, &count) && (count == 0 || value_decode(&cursor, &first)));
        bool repeated = count && next && numbering->compare(last, first) == 0;
        TRY(count == 0 || value_decode(&cursor, &last));
        keys->starts[rank] = next;
        next += count - repeated;
        *repeats = rank == context->rank ? repeated : *repeats;
    }
    return true;
}

static bool number_values(KeyNumbering *numbering, Arena *arena, SortedDictionary *keys) {
    Engine *engine = &numbering->engine;
    TRY(sort_values(numbering));
    for (Batch *batch;; batch_release(batch)) {
        TRY(sorter_next(numbering->sorter, engine->arena, &batch));
        if (!batch) {
            break;
        }
        TRY(number_rows(numbering, batch));
    }

    bool repeats = false;
    TRY(ALLOCATE(arena, keys->starts, (size_t)engine->context->ranks));
    TRY(join_stretches(numbering, keys, &repeats));
    TRY(column_extend(&keys->values, &numbering->distinct, repeats, numbering->distinct.rows));
    VECTOR_EACH(number, &numbering->numbers) {
        *number += (int64_t)keys->starts[engine->context->rank] - repeats;
    }

    int64_t *own;
    TRY(keys->of = ALLOCATE(arena, own, engine->projection->owned));
    for (size_t vertex = 0; vertex < engine->projection->owned; vertex++) {
        own[vertex] = NO_KEY;
    }
    return remote_lower(engine, own, (Handles){numbering->handles.items, numbering->handles.count},
                        numbering->numbers.items);
}

static bool are_keys(const int64_t *longs, size_t count) {
    bool usable = longs || count == 0;
    for (size_t i = 0; longs && i < count; i++) {
        usable &= longs[i] != NO_KEY;
    }
    return usable;
}

static bool make_keys(Engine *engine, Arena *arena, const Column *column, KeyOrder order,
                      SortedDictionary *keys) {
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    /* The sort's supersteps are not counted. */
    uint64_t supersteps = engine->context->meter.supersteps;
    size_t owned = engine->projection->owned;
    *keys = (SortedDictionary){column ? (const int64_t *)column_words(column, owned) : NULL,
                               .values = column_empty(arena)};
    Reducer sorts = {REDUCE_OR, .word = order == KEYS_BY_SPELLING || !are_keys(keys->of, owned)};
    TRY(engine_reduce(engine, &sorts, 1));
    if (sorts.word) {
        Arena *scratch;
        TRY(scratch = arena_child(engine->arena));
        KeyNumbering numbering = {engine_of(scratch, engine->projection), column, order,
                                  order == KEYS_BY_ID ? id_compare : value_order,
                                  .distinct = column_empty(scratch)};
        TRY(number_values(&numbering, arena, keys));
        arena_close(scratch);
    }
    engine->context->meter.supersteps = supersteps;
    meter_enter(engine->context, phase);
    return true;
}

typedef struct IdKeys {
    Engine *engine;
    KeyOrder order;
} IdKeys;

static bool build_id_keys(void *closure, Arena *arena, void *keys) {
    const IdKeys *job = closure;
    const Column *ids = projection_column(job->engine->projection, KIND_VERTEX, FACET_ID, "");
    return make_keys(job->engine, arena, ids, job->order, keys);
}

static bool walk_id_keys(Walk *walk, Projection *projection, void *form) {
    SortedDictionary *keys = form;
    bool is_numbered = keys->starts;
    TRY(WALK_NUMBER(walk, is_numbered));
    if (!is_numbered) {
        const Column *ids = projection_column(projection, KIND_VERTEX, FACET_ID, "");
        keys->of = ids ? (const int64_t *)column_words(ids, projection->owned) : NULL;
        return true;
    }
    return WALK_ARRAY(walk, keys->of, projection->owned) &&
           WALK_ARRAY(walk, keys->starts, (size_t)projection->mirrors.ranks) &&
           walk_column(walk, &keys->values);
}

const SortedDictionary *sorted_dictionary_of_ids(Engine *engine, KeyOrder order) {
    static const char *const NAMES[] = {"keys by id", "keys by spelling", "keys by value"};
    Form form = {NAMES[order], sizeof(SortedDictionary), build_id_keys, walk_id_keys};
    return projection_load(engine->projection, KIND_VERTEX, &(Wanted){.ids = true})
               ? form_find(engine->projection, form, &(IdKeys){engine, order})
               : NULL;
}

const SortedDictionary *sorted_dictionary_of_values(Engine *engine, const Column *column) {
    SortedDictionary *keys;
    return ALLOCATE(engine->arena, keys, 1) &&
                   make_keys(engine, engine->arena, column, KEYS_BY_VALUE, keys)
               ? keys
               : NULL;
}

bool sorted_dictionary_restore(Engine *engine, const SortedDictionary *keys, Column *column) {
    if (!keys->starts) {
        return true;
    }
    Column longs = *column;
    uint64_t *words = column_words(&longs, longs.rows);
    size_t ranks = (size_t)engine->context->ranks;
    for (size_t row = 0; row < longs.rows; row++) {
        /* NO_KEY becomes a row past the end of the last rank's values, which is absent. */
        size_t rank = sorted_count_through(keys->starts, ranks, words[row]) - 1;
        uint64_t index = SMALLER(words[row] - keys->starts[rank], NOT_FOUND);
        words[row] = handle_of((int)rank, (VertexIndex)index);
    }
    *column = column_empty(longs.data.arena);
    TRY(remote_values(engine, &keys->values, (Handles){words, longs.rows}, column));
    column_release(&longs);
    return true;
}
