/* Aggregation in two phases. Keys are packed into few words and aggregated on each rank. The
 * partial groups are then sent to the rank of their key, and aggregated again. The groups are
 * passed on in slices that fit in memory. */
#include "base/cluster.h"
#include "base/threads.h"
#include "compute/vector/grouping.h"
#include "programs/traversal/physical/operators.h"

#include <math.h>

enum {
    GROUPS_AT_ONCE = 1 << 13,
    /* Samples are packed into one word, and a group keeps the greatest such word. */
    SAMPLE_BITS = 32,
};

typedef struct PackedKey {
    Code least;
    size_t word;
    int shift;
    Code mask;
} PackedKey;

typedef struct Aggregator {
    VectorState *state;
    const Aggregation *aggregation;
    const Encoding *operand;
    PackedKey keys[MOST_OPERANDS];
    GroupLayout layout;
    Grouping *grouping;
    Grouping *home; /* The second phase: of the partial groups that all ranks have sent here. */
    Arena *slice;   /* Lasts while one slice of the groups is passed on. */
    Code **scratch; /* By worker: a vector of keys, and one of values. */
    bool seeding;
    ExpressionSet results;
    RecordBlock groups; /* The block that is being sent. */
    RecordBuffer *outgoing;
    RecordBlocks *blocks; /* The blocks that are being unpacked. */
} Aggregator;

static Accumulator accumulator_of(const Aggregator *aggregator) {
    switch (aggregator->aggregation->measure) {
    case MEASURE_NONE:
        return ACCUMULATE_NOTHING;
    case MEASURE_COUNT:
        return aggregator->state->op->child || aggregator->state->op->samples ? ACCUMULATE_GREATEST
                                                                              : ACCUMULATE_COUNT;
    case MEASURE_SUM:
    case MEASURE_MEAN:
        return encoding_is_real(aggregator->operand) ? ACCUMULATE_REALS : ACCUMULATE_INTEGERS;
    default:
        return ACCUMULATE_GREATEST;
    }
}

static void lay_out_keys(Aggregator *aggregator) {
    const VectorState *state = aggregator->state;
    GroupLayout *layout = &aggregator->layout;
    int used = 0;
    *layout = (GroupLayout){1, 1, accumulator_of(aggregator), hash_mix(state->op->writes)};
    for (int i = 0; i < aggregator->aggregation->key_count; i++) {
        ExpressionId id = aggregator->aggregation->keys[i];
        Code last_row = state->execution->last_row_numbers[id];
        CodeRange range = last_row ? (CodeRange){0, last_row} : state->op->ranges[id];
        int bits = bit_width(range.most - range.least);
        if (used + bits > (layout->key_width == 1 ? 63 : 64) || used == 64) {
            layout->key_width++;
            used = 0;
        }
        aggregator->keys[i] = (PackedKey){range.least, layout->key_width - 1, used,
                                          bits ? UINT64_MAX >> (64 - bits) : 0};
        layout->key_range =
            layout->key_width == 1 ? (range.most - range.least + 1) << used : UINT64_MAX;
        used += bits;
    }
}

static bool open_aggregate(VectorState *state) {
    Aggregator *aggregator;
    const Aggregation *aggregation = &state->op->aggregation;
    TRY(state->data = ALLOCATE(state->arena, aggregator, 1));
    *aggregator = (Aggregator){state, aggregation,
                               &state->execution->plan->expressions[aggregation->operand].encoding};
    lay_out_keys(aggregator);
    return ALLOCATE_ZEROED(state->arena, aggregator->scratch, (size_t)state->context->threads) &&
           (aggregator->grouping = grouping_open(state->arena, aggregator->layout));
}

VECTORISED static void pack_keys(const Aggregator *aggregator, Frame *frame,
                                 Code *restrict packed) {
    size_t width = aggregator->layout.key_width;
    size_t count = frame->count;
    if (aggregator->aggregation->key_count == 1 && width == 1) {
        const Code *restrict codes = frame_read(frame, aggregator->aggregation->keys[0]);
        Code least = aggregator->keys[0].least;
        for (size_t i = 0; i < count; i++) {
            packed[i] = KEY_MARK | (codes[i] - least);
        }
        return;
    }

    for (size_t i = 0; i < count * width; i++) {
        packed[i] = width == 1 ? KEY_MARK : 0;
    }
    for (size_t i = 0; width > 1 && i < count; i++) {
        packed[i * width] = KEY_MARK;
    }
    for (int k = 0; k < aggregator->aggregation->key_count; k++) {
        const PackedKey key = aggregator->keys[k];
        const Code *restrict codes = frame_read(frame, aggregator->aggregation->keys[k]);
        for (size_t i = 0; width == 1 && i < count; i++) {
            packed[i] |= (codes[i] - key.least) << key.shift;
        }
        for (size_t i = 0; width > 1 && i < count; i++) {
            packed[i * width + key.word] |= (codes[i] - key.least) << key.shift;
        }
    }
}

/* Computes what each row adds to its group's state. False if a value times its bulk overflows. */
VECTORISED static bool make_terms(const Aggregator *aggregator, Frame *frame, const uint64_t *bulks,
                                  Code *restrict terms) {
    AggregateMeasure measure = aggregator->aggregation->measure;
    const Encoding encoding = *aggregator->operand;
    size_t count = frame->count;
    bool overflowed = false;
    if (measure == MEASURE_COUNT) {
        for (size_t i = 0; i < count; i++) {
            terms[i] = 1;
        }
        EXPRESSIONS_EACH(id, aggregator->state->op->samples) {
            const Code *restrict codes = frame_read(frame, id);
            for (size_t i = 0; i < count; i++) {
                terms[i] = terms[i] << SAMPLE_BITS | codes[i];
            }
        }
        return true;
    }
    const Code *restrict codes = frame_read(frame, aggregator->aggregation->operand);
    if (measure == MEASURE_MIN || measure == MEASURE_MAX) {
        for (size_t i = 0; i < count; i++) {
            terms[i] = measure == MEASURE_MIN ? ~codes[i] : codes[i];
        }
    } else if (encoding_is_real(&encoding)) {
        for (size_t i = 0; i < count; i++) {
            double term = bulks ? code_real(codes[i]) * (double)bulks[i] : code_real(codes[i]);
            memcpy(&terms[i], &term, sizeof term);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            terms[i] = (Code)code_integer(&encoding, codes[i]);
        }
        for (size_t i = 0; bulks && i < count; i++) {
            overflowed |= __builtin_mul_overflow((int64_t)terms[i], bulks[i], (int64_t *)&terms[i]);
        }
    }
    return !overflowed;
}

/* A count without keys needs no table. */
static bool add_total(Aggregator *aggregator, const GroupInput *input, size_t worker) {
    uint64_t total = input->counts ? 0 : input->count;
    for (size_t i = 0; input->counts && i < input->count; i++) {
        total = add_saturating(total, input->counts[i]);
    }
    return grouping_add(aggregator->grouping,
                        &(GroupInput){1, (const Code[]){KEY_MARK}, .counts = &total}, worker);
}

static bool absorb_rows(VectorState *state, Frame *frame, size_t worker) {
    static const uint64_t ZEROS[MOST_VECTOR_ROWS];
    Aggregator *aggregator = state->data;
    size_t width = aggregator->layout.key_width;
    Code **scratch = &aggregator->scratch[worker];
    TRY(*scratch || ALLOCATE(state->arena, *scratch, (width + 1) * vector_rows(state->context)));
    Code *terms = *scratch + width * frame->count;
    GroupInput input = {frame->count,
                        *scratch,
                        width,
                        aggregator->seeding ? ZEROS
                        : expressions_have(state->op->live_before, BULK_ID)
                            ? frame_read(frame, BULK_ID)
                            : NULL,
                        terms,
                        1};
    if (aggregator->layout.accumulator == ACCUMULATE_COUNT && !aggregator->aggregation->key_count) {
        return add_total(aggregator, &input, worker);
    }
    pack_keys(aggregator, frame, *scratch);
    return (aggregator->layout.accumulator <= ACCUMULATE_COUNT ||
            make_terms(aggregator, frame, input.counts, terms) ||
            vector_give_up(state, "a sum overflows")) &&
           grouping_add(aggregator->grouping, &input, worker);
}

static Code unpack(const PackedKey *key, const Code *group) {
    return (group[key->word] >> key->shift & key->mask) + key->least;
}

static bool address_groups(void *job, size_t begin, size_t end, int thread) {
    const Aggregator *aggregator = job;
    const VectorState *state = aggregator->state;
    size_t ranks = (size_t)state->context->ranks;
    size_t width = group_width(&aggregator->layout);
    const PackedKey *home = NULL;
    for (int i = 0; i < aggregator->aggregation->key_count; i++) {
        home = aggregator->aggregation->keys[i] == state->op->key ? &aggregator->keys[i] : home;
    }
    for (const Code *group = aggregator->groups.words + begin * width; begin++ < end;
         group += width) {
        Code *copy;
        size_t rank =
            home ? (size_t)numbering_owner(state->execution->numbering, unpack(home, group))
            : aggregator->aggregation->key_count
                ? (hash_mix(group_hash(group, aggregator->layout.key_width, 0)) >> 32) * ranks >> 32
                : 0;
        TRY(copy = record_buffer_extend(
                aggregator->slice, &aggregator->outgoing[(size_t)thread * ranks + rank], width, 1));
        record_copy(copy, group, width);
    }
    return true;
}

static bool exchange_groups(Aggregator *aggregator, RecordBlocks *groups) {
    const VectorState *state = aggregator->state;
    size_t threads = (size_t)state->context->threads;
    RecordBlocks received = {0};
    TRY(ALLOCATE_ZEROED(aggregator->slice, aggregator->outgoing,
                        threads * (size_t)state->context->ranks));
    VECTOR_EACH(block, groups) {
        aggregator->groups = *block;
        TRY(threads_run_ranges(state->context, block->count, GROUPS_AT_ONCE, address_groups,
                               aggregator));
        arena_release(block->words);
    }
    return records_exchange(aggregator->slice, aggregator->outgoing, threads,
                            group_width(&aggregator->layout), &received) &&
           grouping_add_groups(aggregator->home, &received);
}

/* The code of a group's measure, or NO_CODE if it might differ from what the steps would give. */
static Code finalize_measure(const Aggregator *aggregator, const Encoding *encoding, uint64_t count,
                             Value total) {
    AggregateMeasure measure = aggregator->aggregation->measure;
    if (measure == MEASURE_MIN || measure == MEASURE_MAX) {
        return measure == MEASURE_MIN      ? ~total.word
               : total.word == CODE_OF_NAN ? NO_CODE
                                           : total.word;
    }
    if (count >= INT64_MAX) {
        return NO_CODE;
    }
    if (measure == MEASURE_COUNT) {
        return count + 1;
    }
    if (measure == MEASURE_MEAN) {
        return code_of_real(
            (encoding_is_real(aggregator->operand) ? total.real : (double)total.integer) /
            (double)count);
    }
    if (encoding->type == VALUE_FLOAT) {
        return isinf((float)total.real) && !isinf(total.real) ? NO_CODE
                                                              : code_of_real((float)total.real);
    }
    return encoding->type == VALUE_DOUBLE ? code_of_real(total.real) : total.word - encoding->bias;
}

/* Writes one packed field of some groups to their records. */
static void unpack_field(const Aggregator *aggregator, RecordBlock groups, PackedKey field,
                         ExpressionId id, Code *records) {
    size_t width = group_width(&aggregator->layout);
    size_t stride = expressions_count(aggregator->results);
    Code *codes = records + expressions_place(aggregator->results, id);
    for (size_t i = 0; expressions_have(aggregator->results, id) && i < groups.count; i++) {
        codes[i * stride] = unpack(&field, groups.words + i * width);
    }
}

/* Turns a block of groups into records of the results. */
static bool unpack_block(void *job, size_t index, int thread) {
    (void)thread;
    const Aggregator *aggregator = job;
    const Aggregation *aggregation = aggregator->aggregation;
    RecordBlock *block = &aggregator->blocks->items[index];
    size_t width = group_width(&aggregator->layout);
    size_t stride = expressions_count(aggregator->results);
    size_t count = block->count;
    Code *records;
    bool exact = true;
    TRY(ALLOCATE(aggregator->slice, records, count * stride));
    for (int k = 0; k < aggregation->key_count; k++) {
        unpack_field(aggregator, *block, aggregator->keys[k], aggregation->groups[k], records);
    }
    int shift = SAMPLE_BITS * (int)expressions_count(aggregator->state->op->samples);
    EXPRESSIONS_EACH(id, aggregator->state->op->samples) {
        shift -= SAMPLE_BITS;
        unpack_field(aggregator, *block, (PackedKey){0, width - 1, shift, UINT32_MAX}, id, records);
    }

    const Encoding *encoding =
        &aggregator->state->execution->plan->expressions[aggregation->result].encoding;
    Code *codes = records + expressions_place(aggregator->results, aggregation->result);
    for (size_t i = 0; aggregation->measure && i < count; i++) {
        const Code *group = block->words + i * width;
        uint64_t rows = group[aggregator->layout.key_width];
        codes[i * stride] =
            aggregation->result == BULK_ID
                ? rows
                : finalize_measure(aggregator, encoding, rows, (Value){.word = group[width - 1]});
        exact &= codes[i * stride] != NO_CODE;
    }
    arena_release(block->words);
    block->words = records;
    return exact || vector_give_up(aggregator->state, "an aggregate is out of range");
}

static bool add_seeds(VectorState *state) {
    RecordTable seeds;
    Arena *scratch;
    ((Aggregator *)state->data)->seeding = true;
    TRY((scratch = arena_child(state->arena)) &&
        physical_plan_run(state->execution, scratch, state->op->child, NULL, &seeds) &&
        vector_push(state, &seeds));
    arena_close(scratch);
    return true;
}

/* Unpacks a slice of the groups and passes it on. A count without keys gives 0 for no rows; it has
 * only one slice, so that row is added only once. */
static bool emit_groups(Aggregator *aggregator, RecordBlocks *groups) {
    static const Code ZERO = 1;
    const VectorState *state = aggregator->state;
    const Aggregation *aggregation = aggregator->aggregation;
    aggregator->results = state->op->live | (aggregation->measure ? ONLY(aggregation->result) : 0);
    aggregator->blocks = groups;
    TRY(threads_run(state->context, groups->count, unpack_block, aggregator));
    bool counts_nothing = aggregation->measure == MEASURE_COUNT && aggregation->result &&
                          !aggregation->key_count && !groups->count && state->context->rank == 0;
    return (!counts_nothing || VECTOR_PUSH(aggregator->slice, groups, (RecordBlock){&ZERO, 1})) &&
           vector_emit(aggregator->state, &(RecordTable){aggregator->results, *groups});
}

/* Collective. Passes all groups to `consume`, slice by slice, and closes the grouping. */
static bool drain(Aggregator *aggregator, Grouping *grouping, bool merged,
                  bool (*consume)(Aggregator *aggregator, RecordBlocks *groups)) {
    const VectorState *state = aggregator->state;
    TRY(grouping_finish(grouping, merged));
    for (Reducer more = {REDUCE_OR, .word = true}; more.word;) {
        RecordBlocks groups = {0};
        bool overflowed = false;
        TRY((aggregator->slice = arena_child(state->arena)) &&
            grouping_next(grouping, aggregator->slice, &groups, &overflowed) &&
            (!overflowed || vector_give_up(state, "a sum overflows")) &&
            consume(aggregator, &groups));
        arena_close(aggregator->slice);
        more.word = !grouping_is_drained(grouping);
        TRY(!state->op->aggregation.key_count || cluster_reduce(state->context, &more, 1));
    }
    grouping_close(grouping);
    return true;
}

static bool finish_aggregate(VectorState *state) {
    Aggregator *aggregator = state->data;
    TRY(!state->op->child || add_seeds(state));
    if (state->context->ranks == 1 || state->op->at_owner) {
        return drain(aggregator, aggregator->grouping, true, emit_groups);
    }
    GroupLayout layout = aggregator->layout;
    layout.seed = hash_combine(layout.seed, 1);
    return (aggregator->home = grouping_open(state->arena, layout)) &&
           drain(aggregator, aggregator->grouping, false, exchange_groups) &&
           drain(aggregator, aggregator->home, true, emit_groups);
}

const VectorKind AGGREGATE = {"aggregate", .absorb = absorb_rows, .open = open_aggregate,
                              .finish = finish_aggregate};
