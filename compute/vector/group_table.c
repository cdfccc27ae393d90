#include "compute/vector/group_table.h"

/* The highest bits of a hash choose the partition, and the next ones the slot. */
ALWAYS_INLINE void find_slots_of_width(GroupTable *table, size_t key_width, size_t width,
                                       uint64_t seed, const GroupInput *input,
                                       uint32_t *restrict offsets) {
    int shift = 64 - bit_width(table->capacity - 1);
    size_t end = table->capacity * width;
    Code *slots = table->slots;
    size_t added = 0;
    size_t count = input->count;
    size_t stride = input->key_stride;
    const Code *keys = input->keys;
    for (size_t i = 0; i < count; i++) {
        offsets[i] =
            (uint32_t)((group_hash(keys + i * stride, key_width, seed) << PARTITION_BITS >> shift) *
                       width);
        __builtin_prefetch(slots + offsets[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const Code *key = keys + i * stride;
        size_t at = offsets[i];
        while ((slots[at] != 0) & !records_agree(slots + at, key, key_width)) {
            at = at + width == end ? 0 : at + width;
        }
        added += slots[at] == 0;
        for (size_t k = 0; k < key_width; k++) {
            slots[at + k] = key[k];
        }
        offsets[i] = (uint32_t)at;
    }
    table->count += added;
}

ALWAYS_INLINE bool accumulate_by(Accumulator accumulator, uint64_t *restrict states,
                                 const uint32_t *restrict offsets, const GroupInput input) {
    bool overflowed = false;
    for (size_t i = 0; i < input.count; i++) {
        uint64_t *state = states + offsets[i];
        state[0] =
            add_saturating(state[0], input.counts ? input.counts[i * input.state_stride] : 1);
        uint64_t value = accumulator == ACCUMULATE_COUNT ? 0 : input.values[i * input.state_stride];
        if (accumulator == ACCUMULATE_INTEGERS) {
            overflowed |=
                __builtin_add_overflow((int64_t)state[1], (int64_t)value, (int64_t *)&state[1]);
        } else if (accumulator == ACCUMULATE_REALS) {
            Value sum = {.word = state[1]};
            sum.real += (Value){.word = value}.real;
            state[1] = sum.word;
        } else if (accumulator == ACCUMULATE_GREATEST) {
            state[1] = LARGER(state[1], value);
        }
    }
    return overflowed;
}

void group_accumulate(const GroupLayout *layout, GroupScratch *scratch, uint64_t *states,
                      const GroupInput *input) {
    switch (layout->accumulator) {
    case ACCUMULATE_NOTHING:
        break;
    case ACCUMULATE_COUNT:
        accumulate_by(ACCUMULATE_COUNT, states, scratch->offsets, *input);
        break;
    case ACCUMULATE_INTEGERS:
        scratch->overflowed |= accumulate_by(ACCUMULATE_INTEGERS, states, scratch->offsets, *input);
        break;
    case ACCUMULATE_REALS:
        accumulate_by(ACCUMULATE_REALS, states, scratch->offsets, *input);
        break;
    case ACCUMULATE_GREATEST:
        accumulate_by(ACCUMULATE_GREATEST, states, scratch->offsets, *input);
    }
}

void group_table_add(GroupTable *table, const GroupLayout *layout, GroupScratch *scratch,
                     const GroupInput *input) {
    size_t key_width = layout->key_width;
    if (key_width == 1) {
        find_slots_of_width(table, 1, group_width(layout), layout->seed, input, scratch->offsets);
    } else {
        find_slots_of_width(table, key_width, group_width(layout), layout->seed, input,
                            scratch->offsets);
    }
    group_accumulate(layout, scratch, table->slots + key_width, input);
}

RecordBlock group_table_compact(const GroupTable *table, size_t width) {
    Code *to = table->slots;
    for (const Code *slot = table->slots; slot < table->slots + table->capacity * width;
         slot += width) {
        bool used = *slot;
        record_copy(to, slot, width);
        to += used ? width : 0;
    }
    return (RecordBlock){table->slots, table->count};
}

bool group_table_open(Arena *arena, GroupTable *table, size_t width, size_t slots) {
    size_t capacity = (size_t)1 << bit_width(slots - 1);
    TRY(capacity * width <= UINT32_MAX ||
        fail(arena_context(arena), ERROR_LIMIT,
             "there are too many groups for one rank; add ranks"));
    *table = (GroupTable){arena_zeroed(arena, capacity * width, sizeof(Code)), capacity};
    return table->slots;
}
