/* The packing of batches; see batch.h. */
#include "base/packing.h"
#include "compute/batch.h"

/* A packed batch is this header, then the bulks, and then each lane. */
typedef struct PackedBatchHeader {
    uint64_t size; /* The bytes of the whole packed batch. */
    uint64_t rows;
    LaneSet lanes;
} PackedBatchHeader;

/* How a lane is packed; a byte before it says which. */
typedef enum LaneForm {
    /* Values that point nowhere are two columns of integers, which are small or constant when the
     * type is uniform: each value's first eight bytes, and its last. */
    FORM_FLAT,
    FORM_CONSTANT, /* One encoded value. */
    FORM_TUPLES,   /* Collections alike in type and length, such as paths: a lane for each place. */
    FORM_ENCODED,
} LaneForm;

enum {
    FEWEST_TUPLES = 8,
    DEEPEST_TUPLES = 3,
};

static bool is_flat(Value value) {
    return !value_has_text(value) && !value_has_items(value);
}

static inline uint64_t head_of(const Value *value) {
    uint64_t head;
    memcpy(&head, value, sizeof head);
    return head;
}

typedef struct Packing {
    Buffer *buffer;
    Arena *scratch;
    uint64_t *words; /* Two for each row. */
    size_t count;
} Packing;

/* Chooses how to pack a lane. For a flat lane it also fills `packing->words`. */
static LaneForm choose_form(const Packing *packing, const Value *values, const uint32_t *rows,
                            int depth) {
    const size_t count = packing->count;
    uint64_t *words = packing->words;
    bool flat = true;
    for (size_t i = 0; i < count && flat; i++) {
        const Value *value = &values[rows ? rows[i] : i];
        uint64_t head = head_of(value);
        words[i] = head >> 32 | head << 32; /* The length varies most, so it goes lowest. */
        words[count + i] = value->word;
        flat = (i && words[i] >> 32 == words[i - 1] >> 32) || is_flat(*value);
    }
    if (flat) {
        return FORM_FLAT;
    }

    const Value *first = &values[rows ? rows[0] : 0];
    bool text = value_has_text(*first);
    bool constant = true;
    for (size_t i = 1; i < count; i++) {
        const Value *value = &values[rows ? rows[i] : i];
        if (head_of(value) != head_of(first)) {
            return FORM_ENCODED;
        }
        constant = constant && (value->word == first->word || first->length == 0 ||
                                (text && memcmp(value->text, first->text, first->length) == 0));
    }
    return constant                                                    ? FORM_CONSTANT
           : !text && count >= FEWEST_TUPLES && depth < DEEPEST_TUPLES ? FORM_TUPLES
                                                                       : FORM_ENCODED;
}

static bool pack_lane(const Packing *packing, const Value *values, const uint32_t *rows, int depth);

static bool pack_tuples(const Packing *packing, const Value *values, const uint32_t *rows,
                        int depth) {
    const Value *first = &values[rows ? rows[0] : 0];
    Value *column;
    TRY(ALLOCATE(packing->scratch, column, packing->count));
    TRY(buffer_append(packing->buffer, first, offsetof(Value, word)));
    for (size_t place = 0; place < first->length; place++) {
        for (size_t i = 0; i < packing->count; i++) {
            column[i] = values[rows ? rows[i] : i].items[place];
        }
        TRY(pack_lane(packing, column, NULL, depth + 1));
    }
    arena_release(column);
    return true;
}

static bool pack_lane(const Packing *packing, const Value *values, const uint32_t *rows,
                      int depth) {
    const size_t count = packing->count;
    LaneForm form = choose_form(packing, values, rows, depth);
    TRY(buffer_add_byte(packing->buffer, (uint8_t)form));
    if (form == FORM_FLAT) {
        return integers_pack(packing->buffer, packing->words, sizeof(uint64_t), count) &&
               integers_pack(packing->buffer, packing->words + count, sizeof(uint64_t), count);
    }
    if (form == FORM_TUPLES) {
        return pack_tuples(packing, values, rows, depth);
    }
    for (size_t i = 0; i < (form == FORM_CONSTANT ? 1 : count); i++) {
        TRY(value_encode(packing->buffer, values[rows ? rows[i] : i]));
    }
    return true;
}

bool packed_batch_pack(Buffer *buffer, const Batch *batch, LaneSet lanes, const uint32_t *rows,
                       size_t count) {
    size_t start = buffer->count;
    PackedBatchHeader header = {0, count, lanes & batch->filled};
    Arena *scratch;
    uint64_t *words;
    TRY((scratch = arena_child(buffer->arena)) && ALLOCATE(scratch, words, 2 * count));
    TRY(buffer_append(buffer, &header, sizeof header));
    for (size_t i = 0; i < count; i++) {
        words[i] = batch->bulks[rows ? rows[i] : i];
    }
    TRY(integers_pack(buffer, words, sizeof *words, count));
    LANES_EACH(lane, header.lanes) {
        TRY(pack_lane(&(Packing){buffer, scratch, words, count}, batch->lanes[lane], rows, 0));
    }
    arena_close(scratch);
    header.size = buffer->count - start;
    memcpy(buffer->items + start, &header, sizeof header);
    return true;
}

static PackedBatchHeader header_of(Text packed_batch) {
    PackedBatchHeader header;
    memcpy(&header, packed_batch.data, sizeof header);
    return header;
}

Text packed_batch_next(Text *bytes) {
    Text packed_batch = {bytes->data, header_of(*bytes).size};
    *bytes = text_from(*bytes, packed_batch.length);
    return packed_batch;
}

size_t packed_batch_rows(Text packed_batch) {
    return header_of(packed_batch).rows;
}

typedef struct Unpacking {
    Cursor cursor;
    uint64_t *words;
    size_t count;
    bool copied; /* The rest of the cursor lies in its arena, so text may point there. */
} Unpacking;

static bool unpack_flat(Unpacking *unpacking, Value *values, size_t stride) {
    const size_t count = unpacking->count;
    uint64_t *words = unpacking->words;
    TRY(integers_unpack(&unpacking->cursor, words, sizeof *words, count));
    TRY(integers_unpack(&unpacking->cursor, words + count, sizeof *words, count));
    for (size_t i = 0; i < count; i++) {
        uint64_t head = words[i] >> 32 | words[i] << 32;
        memcpy(&values[i * stride], &head, sizeof head);
        values[i * stride].word = words[count + i];
    }
    return true;
}

static bool unpack_lane(Unpacking *unpacking, Value *values, size_t stride);

static bool unpack_tuples(Unpacking *unpacking, Value *values, size_t stride) {
    Value tuple;
    Value *items;
    TRY(cursor_read(&unpacking->cursor, &tuple, offsetof(Value, word)));
    TRY(ALLOCATE(unpacking->cursor.arena, items, unpacking->count * tuple.length));
    for (size_t i = 0; i < unpacking->count; i++) {
        tuple.items = items + i * tuple.length;
        values[i * stride] = tuple;
    }
    for (size_t place = 0; place < tuple.length; place++) {
        TRY(unpack_lane(unpacking, items + place, tuple.length));
    }
    return true;
}

/* Fills every `stride`th of the values. */
static bool unpack_lane(Unpacking *unpacking, Value *values, size_t stride) {
    Cursor *cursor = &unpacking->cursor;
    uint8_t form;
    TRY(cursor_read(cursor, &form, sizeof form));
    if (form == FORM_FLAT || form == FORM_TUPLES) {
        return (form == FORM_FLAT ? unpack_flat : unpack_tuples)(unpacking, values, stride);
    }
    TRY(unpacking->copied || (cursor->rest.data = arena_copy(cursor->arena, cursor->rest)));
    unpacking->copied = true;
    for (size_t i = 0; i < unpacking->count; i++) {
        if (i && form == FORM_CONSTANT) {
            values[i * stride] = *values;
        } else {
            TRY(value_decode(cursor, &values[i * stride]));
        }
    }
    return true;
}

static bool unpack(Batch *batch, size_t first, Text packed_batch, uint64_t *scratch) {
    PackedBatchHeader header = header_of(packed_batch);
    Unpacking unpacking = {
        {batch->arena, text_from(packed_batch, sizeof header)}, scratch, header.rows};
    TRY(integers_unpack(&unpacking.cursor, batch->bulks + first, sizeof *batch->bulks,
                        header.rows));
    LANES_EACH(lane, batch->filled) {
        Value *values = batch->lanes[lane] + first;
        if (header.lanes & LANE(lane)) {
            TRY(unpack_lane(&unpacking, values, 1));
        } else {
            memset(values, 0, header.rows * sizeof *values);
        }
    }
    return true;
}

static bool unpack_all(Batch *batch, LaneSet lanes, const Text *packed_batches, size_t count) {
    uint64_t *scratch;
    TRY(batch_new_lanes(batch, lanes));
    TRY(ALLOCATE(batch->arena, scratch, 2 * batch->count));
    for (size_t i = 0, first = 0; i < count; first += packed_batch_rows(packed_batches[i++])) {
        TRY(unpack(batch, first, packed_batches[i], scratch));
    }
    arena_release(scratch);
    return true;
}

Batch *packed_batches_unpack(Arena *parent, const Text *packed_batches, size_t count) {
    PackedBatchHeader all = {0};
    for (size_t i = 0; i < count; i++) {
        all.rows += header_of(packed_batches[i]).rows;
        all.lanes |= header_of(packed_batches[i]).lanes;
    }
    Batch *batch = batch_open(parent, NULL, all.rows);
    return batch && unpack_all(batch, all.lanes, packed_batches, count) ? batch : NULL;
}

bool packed_batches_group(Arena *arena, const Text *packed_batches, size_t count, Words *starts) {
    size_t most = arena_context(arena)->chunk_sizes.batch_rows;
    *starts = (Words){0};
    for (size_t i = 0, rows = 0; i < count; i++) {
        rows += packed_batch_rows(packed_batches[i]);
        if (i == 0 || rows > most) {
            TRY(VECTOR_PUSH(arena, starts, i));
            rows = packed_batch_rows(packed_batches[i]);
        }
    }
    return VECTOR_PUSH(arena, starts, count);
}
