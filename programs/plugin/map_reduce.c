/* Threads map and combine; a key's words meet on the rank of its hash, and are reduced there. The
 * rows are sorted as any algorithm's table is. */
#include "programs/plugin/job.h"

enum {
    LANE_KEY,
    LANE_VALUE,
};

typedef struct ReducePhase {
    const shoal_job *job;
    const shoal_map_reduce *stage;
    Emitted
        received; /* The keys that this rank reduces, with their words if there is a combiner. */
    KeyedWords uncombined;
    uint64_t *starts; /* Of each key's words, and the end. */
    const uint64_t *words;
    Value *cells[2]; /* By lane, then by row. */
    size_t rows;
} ReducePhase;

static bool is_combined(const shoal_map_reduce *stage) {
    return stage->combiner.operation != SHOAL_UNCOMBINED;
}

static bool combine(const shoal_map_reduce *stage, Emitted *emitted, Value key, Message word) {
    uint32_t ordinal;
    TRY(value_set_intern(&emitted->keys, key, &ordinal));
    if (ordinal == emitted->words.count) {
        return VECTOR_PUSH(emitted->keys.table.arena, &emitted->words, word.word);
    }
    uint64_t *sum = &emitted->words.items[ordinal];
    *sum = combiner_apply(&stage->combiner, (Message){*sum}, word).word;
    return true;
}

static bool shuffle(const shoal_block *block, Value key, Message word) {
    int rank = (int)(value_hash(key) % (uint64_t)block->job->engine->context->ranks);
    Buffer *box = mail_box(block->shuffle, block->thread, rank);
    return value_encode(box, key) && buffer_append(box, &word, sizeof word);
}

bool map_reduce_emit(shoal_block *block, Value key, Message word) {
    return is_combined(block->stage) ? combine(block->stage, &block->emitted, key, word)
                                     : shuffle(block, key, word);
}

static bool map_block(void *state, Visit visit) {
    shoal_block *block = &((shoal_job *)state)->blocks[visit.thread];
    return block_run(block, NULL, visit, block->stage->map);
}

static bool shuffle_combined(void *state, size_t index, int thread) {
    (void)thread;
    const shoal_block *block = &((shoal_job *)state)->blocks[index];
    for (size_t i = 0; i < block->emitted.words.count; i++) {
        TRY(shuffle(block, block->emitted.keys.values.items[i],
                    (Message){block->emitted.words.items[i]}));
    }
    return true;
}

static bool map_vertices(shoal_job *job, const shoal_map_reduce *stage, Text **incoming) {
    Engine *engine = job->engine;
    Mail *mail;
    TRY(mail = mail_open(engine->arena));
    for (shoal_block *block = job->blocks; block < job->blocks + engine->context->threads;
         block++) {
        block->stage = stage;
        block->shuffle = mail;
        block->emitted = (Emitted){{{block->arena}}};
    }
    return engine_visit(engine, engine->projection->owned, map_block, job, NULL, 0) &&
           threads_run(engine->context, (size_t)engine->context->threads, shuffle_combined, job) &&
           mail_deliver(mail, incoming) && engine_end_superstep(engine, NULL, 0);
}

static bool receive_words(ReducePhase *reduction, Text records) {
    Arena *arena = reduction->job->engine->arena;
    for (Cursor cursor = {arena, records}; cursor.rest.length;) {
        Value key;
        Message word;
        uint32_t ordinal;
        TRY(value_decode(&cursor, &key) && cursor_read(&cursor, &word, sizeof word));
        TRY(is_combined(reduction->stage)
                ? combine(reduction->stage, &reduction->received, key, word)
                : value_set_intern(&reduction->received.keys, key, &ordinal) &&
                      keyed_words_add(arena, &reduction->uncombined, ordinal, word));
    }
    return true;
}

static bool group_words(ReducePhase *reduction) {
    Arena *arena = reduction->job->engine->arena;
    size_t keys = reduction->received.keys.values.count;
    bool combined = is_combined(reduction->stage);
    TRY(keyed_words_sort(arena, &reduction->uncombined, reduction->stage->type == SHOAL_REAL) &&
        ALLOCATE_ZEROED(arena, reduction->starts, keys + 1));
    VECTOR_EACH(owner, &reduction->uncombined.owners) {
        reduction->starts[*owner + 1]++;
    }
    for (size_t key = 0; key < keys; key++) {
        reduction->starts[key + 1] += reduction->starts[key] + combined;
    }
    reduction->words =
        combined ? reduction->received.words.items : reduction->uncombined.words.items;
    reduction->rows = reduction->stage->reduce ? keys : reduction->starts[keys];
    return ALLOCATE(arena, reduction->cells[LANE_KEY], reduction->rows) &&
           ALLOCATE(arena, reduction->cells[LANE_VALUE], reduction->rows);
}

static bool reduce_key(const ReducePhase *reduction, Arena *arena, size_t index) {
    Value key = reduction->received.keys.values.items[index];
    shoal_value exported = {SHOAL_VERTEX, key.integer};
    TRY(key.type == VALUE_VERTEX || value_export(arena, key, &exported));
    const uint64_t *starts = reduction->starts + index;
    shoal_value result = reduction->stage->reduce(reduction->job, exported,
                                                  (const shoal_word *)reduction->words + starts[0],
                                                  starts[1] - starts[0]);
    Value *cell = &reduction->cells[LANE_VALUE][index];
    reduction->cells[LANE_KEY][index] = key;
    *cell = value_import(result);
    return cell->type != VALUE_ABSENT || result.type == SHOAL_NONE
               ? value_keep(arena, cell)
               : job_fail(reduction->job, "`%s` must reduce to a bool, a number, UTF-8 or a vertex",
                          reduction->stage->name);
}

static bool reduce_keys(void *state, Visit visit) {
    const ReducePhase *reduction = state;
    const shoal_map_reduce *stage = reduction->stage;
    for (size_t key = visit.begin; key < visit.end; key++) {
        TRY(!stage->reduce ||
            reduce_key(reduction, reduction->job->blocks[visit.thread].arena, key));
        for (size_t row = reduction->starts[key];
             !stage->reduce && row < reduction->starts[key + 1]; row++) {
            reduction->cells[LANE_KEY][row] = reduction->received.keys.values.items[key];
            reduction->cells[LANE_VALUE][row] =
                value_of_word(stage->type, (Message){reduction->words[row]});
        }
    }
    return true;
}

/* Replaces the numbers of vertices by their ids. */
static bool name_vertices(const shoal_job *job, Value *cells, size_t count) {
    Arena *arena = job->engine->arena;
    Column numbers = column_empty(arena);
    for (size_t row = 0; row < count; row++) {
        TRY(cells[row].type != VALUE_VERTEX ||
            column_append(&numbers, value_of_long(cells[row].integer)));
    }
    TRY(sorted_dictionary_restore(job->engine, job->keys, &numbers));
    for (size_t row = 0, next = 0; row < count; row++) {
        if (cells[row].type == VALUE_VERTEX) {
            Value id;
            TRY(column_get(&numbers, next++, arena, &id));
            cells[row] = id.type == VALUE_ABSENT || cells[row].integer == NO_KEY ? NULL_VALUE : id;
        }
    }
    return true;
}

static bool add_rows(void *state, Visit visit) {
    const ReducePhase *reduction = state;
    Batch *batch;
    TRY(batch = batch_open(reduction->job->engine->arena, NULL, visit.end - visit.begin));
    TRY(batch_set_bulks(batch, 1) && batch_new_lane(batch, LANE_KEY) &&
        batch_new_lane(batch, LANE_VALUE));
    batch->count = 0;
    for (size_t row = visit.begin; row < visit.end; row++) {
        batch->lanes[LANE_KEY][batch->count] = reduction->cells[LANE_KEY][row];
        batch->lanes[LANE_VALUE][batch->count] = reduction->cells[LANE_VALUE][row];
        batch->count += reduction->cells[LANE_VALUE][row].type != VALUE_ABSENT;
    }
    TRY(batch->count == 0 || row_buffer_add(reduction->job->answer->table, batch, batch->filled));
    batch_release(batch);
    return true;
}

bool map_reduce_run(shoal_job *job, const shoal_map_reduce *stage) {
    Engine *engine = job->engine;
    Answer *answer = job->answer;
    ReducePhase reduction = {job, stage, {{{engine->arena}}}};
    Text *incoming;
    TRY(map_vertices(job, stage, &incoming));
    for (int rank = 0; rank < engine->context->ranks; rank++) {
        TRY(receive_words(&reduction, incoming[rank]));
    }
    TRY(group_words(&reduction) && engine_visit_rows(engine, reduction.received.keys.values.count,
                                                     reduce_keys, &reduction, NULL, 0));
    TRY(name_vertices(job, reduction.cells[LANE_KEY], reduction.rows) &&
        name_vertices(job, reduction.cells[LANE_VALUE], reduction.rows));

    answer->leading = stage->sorts_by_value ? LANE_VALUE : LANE_KEY;
    return VECTOR_PUSH(engine->arena, &answer->names, stage->key_column) &&
           VECTOR_PUSH(engine->arena, &answer->names, stage->value_column) &&
           (answer->table = row_buffer_open(engine->arena)) &&
           engine_visit(engine, reduction.rows, add_rows, &reduction, NULL, 0);
}
