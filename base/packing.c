#include "base/packing.h"

enum {
    FRAME = 128,
    FRAME_OF_STEPS = 0x80, /* Added to the number of bits in a frame's first byte. */
    SPARSE_TYPE = 0x80,    /* Added to the type of a column whose rows are listed. */
    WIDEST_PACKED = 56,    /* Up to here, one unaligned word holds a value at any bit offset. */
};

static void load_frame(int64_t *frame, const void *integers, size_t width, size_t count) {
    for (size_t i = 0; i < count; i++) {
        frame[i] = width == 8   ? ((const int64_t *)integers)[i]
                   : width == 4 ? ((const int32_t *)integers)[i]
                   : width == 2 ? ((const int16_t *)integers)[i]
                                : ((const int8_t *)integers)[i];
    }
}

static void store_frame(void *integers, const uint64_t *frame, size_t width, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (width == 4) {
            ((uint32_t *)integers)[i] = (uint32_t)frame[i];
        } else if (width == 2) {
            ((uint16_t *)integers)[i] = (uint16_t)frame[i];
        } else {
            ((uint8_t *)integers)[i] = (uint8_t)frame[i];
        }
    }
}

typedef struct Spread {
    int64_t minimum;
    int bits;
} Spread;

/* AVX-512 is the first to have a minimum of 64-bit integers, which makes this 2.5 times as fast. */
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
static Spread
spread_of(const int64_t *values, size_t count) {
    int64_t minimum = values[0];
    int64_t maximum = values[0];
    for (size_t i = 0; i < count; i++) {
        minimum = SMALLER(minimum, values[i]);
        maximum = LARGER(maximum, values[i]);
    }
    int bits = bit_width((uint64_t)maximum - (uint64_t)minimum);
    return (Spread){minimum, bits > WIDEST_PACKED ? 64 : bits};
}

VECTORISED static bool add_bits(Buffer *buffer, const int64_t *values, size_t count,
                                Spread spread) {
    TRY(buffer_add_varint(buffer, zigzag(spread.minimum)));
    TRY(buffer_reserve(buffer, (count + 1) * sizeof(uint64_t)));
    char *at = buffer->items + buffer->count;
    uint64_t pending = 0;
    unsigned filled = 0;
    for (size_t i = 0; spread.bits && i < count; i++) {
        pending |= ((uint64_t)values[i] - (uint64_t)spread.minimum) << filled;
        filled += (unsigned)spread.bits;
        memcpy(at, &pending, sizeof pending);
        at += filled / 8;
        pending = filled == 64 ? 0 : pending >> (filled & ~7U);
        filled %= 8;
    }
    buffer->count += divide_up(count * (size_t)spread.bits, 8);
    return true;
}

static bool pack_frame(Buffer *buffer, const int64_t *values, size_t count) {
    Spread spread = spread_of(values, count);
    if (count > 2 && spread.bits) {
        int64_t steps[FRAME];
        for (size_t i = 1; i < count; i++) {
            steps[i - 1] = (int64_t)((uint64_t)values[i] - (uint64_t)values[i - 1]);
        }
        Spread of_steps = spread_of(steps, count - 1);
        if (of_steps.bits < spread.bits) {
            return buffer_add_byte(buffer, FRAME_OF_STEPS | of_steps.bits) &&
                   buffer_add_varint(buffer, zigzag(values[0])) &&
                   add_bits(buffer, steps, count - 1, of_steps);
        }
    }
    return buffer_add_byte(buffer, spread.bits) && add_bits(buffer, values, count, spread);
}

bool integers_pack(Buffer *buffer, const void *integers, size_t width, size_t count) {
    for (size_t done = 0; done < count; done += FRAME) {
        int64_t widened[FRAME];
        size_t size = SMALLER(FRAME, count - done);
        const void *first = (const char *)integers + done * width;
        if (width < 8) {
            load_frame(widened, first, width, size);
        }
        TRY(pack_frame(buffer, width < 8 ? widened : first, size));
    }
    return true;
}

/* At least the 57 bits from `bit` on. */
ALWAYS_INLINE uint64_t bits_at(const char *packed, size_t bit) {
    uint64_t word;
    memcpy(&word, packed + bit / 8, sizeof word);
    return word >> (bit % 8);
}

typedef uint64_t FourWords __attribute__((vector_size(4 * sizeof(uint64_t))));

/* Unpacks values four at a time. One 8-byte load holds `per_load` of them, which is 2 or 4. Returns
 * how many were unpacked. */
ALWAYS_INLINE size_t take_fours(const char *packed, uint64_t *values, size_t count, size_t bits,
                                uint64_t minimum, size_t per_load) {
    FourWords shifts = {0, bits, 2 % per_load * bits, 3 % per_load * bits};
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    size_t done = 0;
    for (size_t bit = 0; done + 4 <= count; done += 4, bit += 4 * bits) {
        uint64_t first = bits_at(packed, bit);
        uint64_t second = per_load == 4 ? first : bits_at(packed, bit + 2 * bits);
        FourWords four = ((FourWords){first, first, second, second} >> shifts & mask) + minimum;
        memcpy(values + done, &four, sizeof four);
    }
    return done;
}

VECTORISED static bool take_bits(Cursor *cursor, uint64_t *values, size_t count, size_t bits) {
    uint64_t code;
    Text packed;
    TRY(bits <= WIDEST_PACKED || bits == 64 || cursor_fail(cursor));
    TRY(cursor_varint(cursor, &code) && cursor_take(cursor, divide_up(count * bits, 8), &packed));

    /* Whole words are read, which could pass the end of the input. So a frame that ends near there
     * is first copied to a padded buffer. */
    char padded[(FRAME + 1) * sizeof(uint64_t)];
    if (cursor->rest.length < sizeof(uint64_t)) {
        memset(mempcpy(padded, packed.data, packed.length), 0, sizeof(uint64_t));
        packed.data = padded;
    }
    uint64_t minimum = (uint64_t)unzigzag(code);
    uint64_t mask = bits == 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
    size_t done =
        4 * bits <= WIDEST_PACKED   ? take_fours(packed.data, values, count, bits, minimum, 4)
        : 2 * bits <= WIDEST_PACKED ? take_fours(packed.data, values, count, bits, minimum, 2)
                                    : 0;
    for (size_t i = done; i < count; i++) {
        values[i] = minimum + (bits_at(packed.data, i * bits) & mask);
    }
    return true;
}

static bool unpack_frame(Cursor *cursor, uint64_t *values, size_t count) {
    uint8_t header;
    TRY(cursor_read(cursor, &header, 1));
    if (!(header & FRAME_OF_STEPS)) {
        return take_bits(cursor, values, count, header);
    }
    uint64_t first;
    TRY(cursor_varint(cursor, &first));
    TRY(take_bits(cursor, values + 1, count - 1, header & ~FRAME_OF_STEPS));
    uint64_t value = values[0] = (uint64_t)unzigzag(first);

#pragma GCC unroll 8
    for (size_t i = 1; i < count; i++) {
        values[i] = value += values[i];
    }
    return true;
}

bool integers_unpack(Cursor *cursor, void *integers, size_t width, size_t count) {
    for (size_t done = 0; done < count; done += FRAME) {
        uint64_t widened[FRAME];
        size_t size = SMALLER(FRAME, count - done);
        void *first = (char *)integers + done * width;
        TRY(unpack_frame(cursor, width < 8 ? widened : first, size));
        if (width < 8) {
            store_frame(first, widened, width, size);
        }
    }
    return true;
}

static bool holds_reals(const Column *column) {
    return column->type == VALUE_FLOAT || column->type == VALUE_DOUBLE;
}

bool column_pack(Buffer *buffer, const Column *column) {
    TRY(buffer_add_byte(buffer, column->type | (column_is_sparse(column) ? SPARSE_TYPE : 0)) &&
        buffer_add_byte(buffer, column->variant));
    TRY(buffer_add_varint(buffer, column->rows) && buffer_add_varint(buffer, column->count));
    TRY(integers_pack(buffer, column->listed.items, sizeof(uint64_t), column->listed.count));
    VECTOR_EACH(word, &column->presence) {
        TRY(buffer_append(buffer, &word->bits, sizeof word->bits));
    }
    if (column->width && !holds_reals(column)) {
        return integers_pack(buffer, column->data.items, column->width, column->count);
    }
    return integers_pack(buffer, column->ends.items, sizeof(uint64_t), column->ends.count) &&
           buffer_add_text(buffer, buffer_text(&column->data));
}

static bool unpack_presence(Cursor *cursor, Column *column) {
    size_t words = bitmap_words(column->rows);
    TRY(column->rows / 64 <= cursor->rest.length || cursor_fail(cursor));
    TRY(VECTOR_RESERVE(column->data.arena, &column->presence, words));
    uint64_t before = 0;
    uint64_t bits = 0;
    for (size_t word = 0; word < words; word++) {
        TRY(cursor_read(cursor, &bits, sizeof bits));
        column->presence.items[column->presence.count++] = (CountedWord){bits, before};
        before += (uint64_t)__builtin_popcountll(bits);
    }
    bool stray = column->rows % 64 && bits >> (column->rows % 64);
    return (before == column->count && !stray) || cursor_fail(cursor);
}

static bool unpack_listed(Cursor *cursor, Column *column) {
    TRY((column->count < column->rows && column->rows >> WIDEST_PACKED == 0) ||
        cursor_fail(cursor));
    TRY(VECTOR_RESERVE(column->data.arena, &column->listed, column->count));
    TRY(integers_unpack(cursor, column->listed.items, sizeof(uint64_t), column->count));
    column->listed.count = column->count;
    uint64_t least = 0;
    VECTOR_EACH(row, &column->listed) {
        TRY((*row >= least && *row < column->rows) || cursor_fail(cursor));
        least = *row + 1;
    }
    return true;
}

/* Adds `count` values after those that the column has. Its rows are the caller's to count. */
static bool unpack_values(Cursor *cursor, Column *column, uint64_t count) {
    uint64_t size = count * column->width;
    if (column->width && !holds_reals(column)) {
        TRY(buffer_reserve(&column->data, size) &&
            integers_unpack(cursor, column->data.items + column->data.count, column->width, count));
        column->data.count += size;
        return true;
    }

    size_t texts = column->width ? 0 : count;
    TRY(VECTOR_RESERVE(column->data.arena, &column->ends, texts));
    uint64_t *ends = column->ends.items + column->ends.count;
    TRY(integers_unpack(cursor, ends, sizeof *ends, texts));
    bool rise = true;
    for (uint64_t i = 0, start = column->data.count; i < texts; i++) {
        rise &= ends[i] >= size;
        size = ends[i];
        ends[i] += start;
    }
    Text bytes;
    TRY((rise || cursor_fail(cursor)) && cursor_take(cursor, size, &bytes) &&
        buffer_add_text(&column->data, bytes));
    column->ends.count += texts;
    return true;
}

static bool unpack_into_empty(Cursor *cursor, Column *column) {
    TRY(cursor_read(cursor, &column->type, 1) && cursor_read(cursor, &column->variant, 1));
    TRY(cursor_varint(cursor, &column->rows) && cursor_varint(cursor, &column->count));
    bool sparse = column->type & SPARSE_TYPE;
    column->type &= ~SPARSE_TYPE;
    TRY(column->type < VALUE_TYPES || cursor_fail(cursor));
    column->width = (uint8_t)column_width_of(column->type);
    bool known = column->width || column->type == COLUMN_GENERAL || column->count == 0 ||
                 value_has_text((Value){.type = column->type});
    TRY((known && column->count / FRAME <= cursor->rest.length) || cursor_fail(cursor));
    TRY(sparse ? unpack_listed(cursor, column)
               : column_is_dense(column) || unpack_presence(cursor, column));

    return unpack_values(cursor, column, column->count);
}

/* Whether the packed rows can be appended in place: they and the column's rows all have a value, of
 * one type. If so, this consumes their header and sets `*count`. */
static bool continues_column(Cursor *cursor, const Column *column, uint64_t *count) {
    const char kind[] = {(char)column->type, (char)column->variant};
    TRY(column_is_dense(column));
    TRY(text_starts_with(cursor->rest, (Text){kind, sizeof kind}));
    Cursor ahead = {cursor->arena, text_from(cursor->rest, sizeof kind)};
    uint64_t rows;
    TRY(cursor_varint(&ahead, &rows) && cursor_varint(&ahead, count));
    TRY(rows == *count && rows / FRAME <= ahead.rest.length);
    *cursor = ahead;
    return true;
}

bool column_unpack(Cursor *cursor, Column *column) {
    if (column->rows == 0) {
        bool whole = unpack_into_empty(cursor, column);
        if (!whole) {
            column_clear(column);
        }
        return whole;
    }
    uint64_t count;
    if (continues_column(cursor, column, &count)) {
        TRY(unpack_values(cursor, column, count));
        column->rows = column->count += count;
        return true;
    }
    Column unpacked = column_empty(cursor->arena);
    TRY(unpack_into_empty(cursor, &unpacked) && column_extend(column, &unpacked, 0, unpacked.rows));
    column_release(&unpacked);
    return true;
}
