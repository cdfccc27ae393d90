/* Top-k. Each thread keeps the best rows so far, and admits only rows that do not sort after the
 * last of them. A record begins with a prefix of its group and its keys, in a form that sorts by
 * words. */
#include "base/sort.h"
#include "programs/traversal/physical/operators.h"

typedef struct BestRows {
    Arena *arena;
    RecordBuffer buffer;
    size_t kept;      /* How many rows the last truncation kept. */
    HashTable groups; /* Numbers the groups that have `limit` rows. */
    Words lasts;      /* For each of those, where its last row lies in the buffer. */

} BestRows;

static size_t prefix_of(const VectorState *state) {
    return 1 + (size_t)state->op->block->ranking.key_count;
}

/* An exact top-k counts bulks, so it stores them even if they are not read later. */
static ExpressionSet stored_by(const VectorState *state) {
    return state->op->live | (state->op->reads & ONLY(BULK_ID));
}

static size_t width_of(const VectorState *state) {
    return prefix_of(state) + expressions_count(stored_by(state));
}

static bool open_top(VectorState *state) {
    return vector_allocate_by_thread(state, sizeof(BestRows));
}

/* Reads a sort key in a form that always ascends, and in which 0.0 and -0.0 tie. */
VECTORISED static void read_key(const VectorState *state, Frame *frame, int index,
                                Code *restrict keys, size_t stride) {
    const RowRanking *ranking = &state->op->block->ranking;
    const Code *restrict codes = frame_read(frame, ranking->keys[index]);
    Code flip = ranking->descending[index] ? UINT64_MAX : 0;
    bool real =
        encoding_is_real(&state->execution->plan->expressions[ranking->keys[index]].encoding);
    size_t count = frame->count;
    for (size_t i = 0; stride == 1 && i < count; i++) {
        keys[i] = (codes[i] + (real & (codes[i] == CODE_OF_ZERO - 1))) ^ flip;
    }
    for (size_t i = 0; stride > 1 && i < count; i++) {
        keys[i * stride] = (codes[i] + (real & (codes[i] == CODE_OF_ZERO - 1))) ^ flip;
    }
}

/* Quickselect: the word that would be at `place` if the words were sorted. It reorders them. */
static Code select_word(Code *words, size_t count, size_t place) {
    for (;;) {
        ASSUME(count > 0);
        Code pivot = words[hash_mix(count) % count];
        size_t less = 0;
        size_t greater = 0;
        for (size_t i = 0; i < count; i++) {
            less += words[i] < pivot;
            greater += words[i] > pivot;
        }
        if (place >= less && place < count - greater) {
            return pivot;
        }
        size_t kept = 0;
        bool below = place < less;
        for (size_t i = 0; i < count; i++) {
            Code word = words[i];
            words[kept] = word;
            kept += below ? word < pivot : word > pivot;
        }
        place -= below ? 0 : count - greater;
        count = kept;
    }
}

VECTORISED static void keep_through(const VectorState *state, Frame *frame,
                                    const Code *restrict keys, Code last) {
    Code *restrict flags = frame->scratch;
    Code any = 0;
    for (size_t i = 0, count = frame->count; i < count; i++) {
        flags[i] = keys[i] <= last;
        any |= flags[i];
    }
    if (any) {
        frame_filter(frame, flags, state->op->live_before);
    } else {
        frame->count = 0;
    }
}

/* One thread's threshold on the first sort key. */
typedef struct Threshold {
    Code *keys; /* Scratch for a vector. */
    Words best; /* The `limit` least keys so far, and those added since they were last selected. */
    bool is_full; /* It has seen `limit` rows, so `last` is set. */
    Code last;    /* The greatest of the `limit` least keys. */
    char padding[64];
} Threshold;

static bool open_prefilter(VectorState *state) {
    VectorLookup *lookup = state->op->lookup;
    TRY(!lookup || ALLOCATE(state->arena, lookup->bounds, (size_t)state->context->threads));
    for (int i = 0; lookup && i < state->context->threads; i++) {
        lookup->bounds[i] = (CodeRange){0, UINT64_MAX};
    }
    return vector_allocate_by_thread(state, sizeof(Threshold));
}

static bool lower_threshold(const VectorState *state, Threshold *threshold) {
    size_t limit = state->op->block->ranking.limit;
    Words *best = &threshold->best;
    size_t kept = 0;
    TRY(VECTOR_RESERVE(state->arena, best, best->count));
    threshold->last =
        select_word(memcpy(best->items + best->count, best->items, best->count * sizeof(Code)),
                    best->count, limit - 1);
    threshold->is_full = true;
    VECTOR_EACH(key, best) {
        best->items[kept] = *key;
        kept += best->items[kept] < threshold->last;
    }
    for (best->count = limit; kept < limit; kept++) {
        best->items[kept] = threshold->last;
    }
    return true;
}

/* Without groups the first key alone rules out most rows, even if they come in the worst order. */
static bool prefilter_all(const VectorState *state, Threshold *threshold, Frame *frame) {
    const RowRanking *ranking = &state->op->block->ranking;
    if (threshold->is_full) {
        bool decides = ranking->key_count == 1 && !ranking->keeps_ties && threshold->last > 0;
        read_key(state, frame, 0, threshold->keys, 1);
        keep_through(state, frame, threshold->keys, threshold->last - decides);
    }
    if (frame->count == 0) {
        return true;
    }

    read_key(state, frame, 0, threshold->keys, 1);
    TRY(VECTOR_RESERVE(state->arena, &threshold->best, frame->count));
    memcpy(threshold->best.items + threshold->best.count, threshold->keys,
           frame->count * sizeof(Code));
    threshold->best.count += frame->count;
    if (threshold->best.count / 2 >= ranking->limit) {
        TRY(lower_threshold(state, threshold));
        keep_through(state, frame, threshold->keys, threshold->last);
    }
    return true;
}

/* With groups, filters each run of adjacent rows of one group by itself. Such runs are common, as
 * with the edges of a vertex. */
static bool prefilter_runs(const VectorState *state, Threshold *threshold, Frame *frame) {
    uint64_t limit = state->op->block->ranking.limit;
    const Code *groups = frame_read(frame, state->op->key);
    const Code *keys = threshold->keys;
    size_t count = 0;
    read_key(state, frame, 0, threshold->keys, 1);
    for (size_t begin = 0, end = 0; begin < frame->count; begin = end) {
        Code least = UINT64_MAX;
        for (; end < frame->count && groups[end] == groups[begin]; end++) {
            least = SMALLER(least, keys[end]);
        }
        Code last =
            limit == 1 ? least
            : end - begin <= limit
                ? UINT64_MAX
                : select_word(memcpy(frame->scratch, keys + begin, (end - begin) * sizeof *keys),
                              end - begin, limit - 1);
        for (size_t i = begin; i < end; i++) {
            frame->selection[count] = (uint32_t)i;
            count += keys[i] <= last;
        }
    }
    frame_select(frame, count, state->op->live);
    return true;
}

static bool prefilter(VectorState *state, Frame *frame, size_t worker) {
    Threshold *threshold = (Threshold *)state->data + worker;
    TRY((threshold->keys || ALLOCATE(state->arena, threshold->keys, vector_rows(state->context))) &&
        (state->op->key ? prefilter_runs : prefilter_all)(state, threshold, frame));
    if (state->op->lookup && threshold->is_full) {
        Code least = ~threshold->last;
        state->op->lookup->bounds[worker] =
            state->op->block->ranking.descending[0]
                ? (CodeRange){least - (least == CODE_OF_ZERO), UINT64_MAX}
                : (CodeRange){0, threshold->last};
    }
    return true;
}

const VectorKind PREFILTER_TOP_ROWS = {"prefilter", prefilter, .open = open_prefilter};

static int order_prefixes(const Code *a, const Code *b, size_t prefix) {
    for (size_t i = 0; i < prefix; i++) {
        if (a[i] != b[i]) {
            return COMPARE(a[i], b[i]);
        }
    }
    return 0;
}

/* Sorts the records, and keeps the first `limit` rows of each group in the buffer. */
static bool truncate_groups(const VectorState *state, BestRows *best, RecordBlocks blocks) {
    size_t width = width_of(state);
    uint64_t limit = state->op->block->ranking.limit;
    uint64_t place = 0;
    const Code *last = NULL;
    RecordBlock sorted;
    TRY(records_sort(best->arena, &blocks, width, width, &sorted));
    record_buffer_clear(&best->buffer);
    best->groups = (HashTable){best->arena};
    best->lasts = (Words){0};
    for (const Code *record = sorted.words; record < sorted.words + sorted.count * width;
         record += width) {
        uint32_t ordinal;
        Code *copy;
        place = last && *last == *record ? place : 0;
        if (last && place >= limit &&
            (!state->op->block->ranking.keeps_ties ||
             order_prefixes(record, last, prefix_of(state)) != 0)) {
            continue;
        }
        uint64_t before = place;
        bool weighs = expressions_have(state->op->reads, BULK_ID);
        place += weighs ? SMALLER(record[prefix_of(state)], limit - place) : 1;
        TRY(place != limit || (hash_table_intern(&best->groups, *record, &ordinal) &&
                               VECTOR_PUSH(best->arena, &best->lasts, best->buffer.words.count)));
        TRY(copy = record_buffer_extend(state->arena, &best->buffer, width, 1));
        record_copy(copy, record, width);
        last = record;
        if (weighs) {
            copy[prefix_of(state)] = place - before;
        }
    }
    best->kept = best->buffer.count;
    return true;
}

static bool absorb_rows(VectorState *state, Frame *frame, size_t worker) {
    const RowRanking *ranking = &state->op->block->ranking;
    BestRows *best = (BestRows *)state->data + worker;
    RecordBuffer *buffer = &best->buffer;
    size_t width = width_of(state);
    Code *records;
    TRY(best->arena || (best->arena = arena_child(state->arena)));

    TRY(records = record_buffer_extend(state->arena, buffer, width, frame->count));
    const Code *groups = state->op->key ? frame_read(frame, state->op->key) : NULL;
    Code *end = records;
    for (int i = 0; i < ranking->key_count; i++) {
        read_key(state, frame, i, records + 1 + i, width);
    }
    frame_store(frame, stored_by(state), records + prefix_of(state), width);
    for (size_t i = 0; i < frame->count; i++, records += width) {
        *records = groups ? groups[i] : 0;
        uint32_t ordinal = hash_table_find(&best->groups, *records);
        if (ordinal == NOT_FOUND ||
            order_prefixes(records, buffer->words.items + best->lasts.items[ordinal],
                           prefix_of(state)) < ranking->keeps_ties) {
            record_copy(end, records, width);
            end += width;
        }
    }
    buffer->words.count = (size_t)(end - buffer->words.items);
    buffer->count = buffer->words.count / width;

    if (buffer->count / 2 <= LARGER(best->kept, ranking->limit)) {
        return true;
    }
    arena_clear(best->arena);
    return truncate_groups(
        state, best, (RecordBlocks){&(RecordBlock){buffer->words.items, buffer->count}, 1, 1});
}

static bool finish_top(VectorState *state) {
    BestRows all = {state->arena};
    RecordBlocks blocks = {0};
    RecordTable table = {stored_by(state), .offset = prefix_of(state)};
    for (int i = 0; i < state->context->threads; i++) {
        TRY(record_blocks_add(state->arena, &blocks, &((BestRows *)state->data)[i].buffer, 1));
    }
    return truncate_groups(state, &all, blocks) &&
           record_blocks_add(state->arena, &table.blocks, &all.buffer, 1) &&
           vector_emit(state, &table);
}

const VectorKind TOP_ROWS = {"top-k", .absorb = absorb_rows, .open = open_top,
                             .finish = finish_top};
