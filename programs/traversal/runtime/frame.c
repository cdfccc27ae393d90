#include "programs/traversal/runtime/frame.h"

bool frame_open(Arena *arena, Frame *frame, ExpressionSet expressions) {
    size_t room = vector_rows(arena_context(arena)) + FRAME_SLACK;
    Code *next;
    TRY(ALLOCATE(arena, frame->scratch, (expressions_count(expressions) + 1) * room) &&
        ALLOCATE(arena, frame->parents, 4 * room));
    next = frame->scratch;
    EXPRESSIONS_EACH(id, expressions) {
        frame->vectors[id] = next += room;
    }
    frame->selection = frame->parents + room;
    frame->begins = frame->selection + room;
    frame->ends = frame->begins + room;
    return true;
}

VECTORISED void frame_load(Frame *frame, const RecordTable *table, RecordBlock block, size_t first,
                           size_t count) {
    uint32_t *parents = frame->parents;
    Code step = table->step;
    frame->count = count;
    frame->table = table;
    frame->filled = 0;
    frame->ascending = table->ascending;
    for (uint32_t i = 0; i < count; i++) {
        parents[i] = i;
    }
    if (step) {
        Code *codes = frame_write(frame, expressions_first(table->expressions));
        Code code = block.words[0] + first * step;
        for (size_t i = 0; i < count; i++, code += step) {
            codes[i] = code;
        }
        frame->ascending = table->expressions;
        return;
    }

    frame->records = block.words + first * (table->offset + expressions_count(table->expressions));
}

ALWAYS_INLINE void gather(const Code *from, size_t stride, const uint32_t *restrict rows,
                          size_t count, Code *to) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[rows[i] * stride];
    }
}

void frame_fill(Frame *frame, ExpressionId id) {
    const RecordTable *table = frame->table;
    size_t count = frame->count;
    Code *codes = frame->vectors[id];
    frame->filled |= ONLY(id);
    if (frame->parent) {
        gather(frame_read(frame->parent, id), 1, frame->parents, count, codes);
    } else if (id && id == table->constant_id) {
        for (size_t i = 0; i < count; i++) {
            codes[i] = table->constant;
        }
    } else {
        gather(frame->records + table->offset + expressions_place(table->expressions, id),
               table->offset + expressions_count(table->expressions), frame->parents, count, codes);
    }
}

void frame_select(Frame *frame, size_t count, ExpressionSet live) {
    const uint32_t *restrict selection = frame->selection;
    uint32_t *parents = frame->parents;
    if (count == frame->count) {
        return;
    }
    frame->count = count;
    frame->filled &= live;
    for (size_t i = 0; i < count; i++) {
        parents[i] = parents[selection[i]];
    }
    EXPRESSIONS_EACH(id, frame->filled) {
        gather(frame->vectors[id], 1, selection, count, frame->vectors[id]);
    }
}

void frame_filter(Frame *frame, const Code *flags, ExpressionSet live) {
    uint32_t *restrict selection = frame->selection;
    uint32_t rows = (uint32_t)frame->count;
    size_t count = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < rows; i++) {
        selection[count] = i;
        count += flags[i];
    }
    frame_select(frame, count, live);
}

/* Short ranges are written eight at a time, whatever their length, since a loop that stopped
 * exactly would be mispredicted for each. */
VECTORISED void frame_expand(Frame *child, size_t capacity, ExpressionId id) {
    Frame *parent = child->parent;
    bool single = parent->single;
    uint32_t *restrict parents = child->parents;
    Code *restrict positions = child->vectors[id];
    uint32_t *restrict begins = parent->begins;
    const uint32_t *restrict ends = parent->ends;
    size_t rows = parent->count;
    size_t row = parent->next_row;
    size_t count = 0;
    for (; single && row < rows; row++) {
        parents[count] = (uint32_t)row;
        positions[count] = begins[row];
        count += ends[row] - begins[row];
    }
    for (; row < rows; row++) {
        size_t length = ends[row] - begins[row];
        bool overflows = length > capacity - count;
        Code position = begins[row];
        length = overflows ? capacity - count : length;
        size_t done = 0;

        do {
            for (size_t i = 0; i < FRAME_SLACK; i++) {
                parents[count + done + i] = (uint32_t)row;
                positions[count + done + i] = position + done + i;
            }
            done += FRAME_SLACK;
        } while (done < length);
        count += length;
        if (__builtin_expect(overflows, 0)) {
            begins[row] += (uint32_t)length;
            break;
        }
    }
    parent->next_row = row;
    child->count = count;
    child->filled = ONLY(id);
    child->ascending = 0;
}

void frame_store(Frame *frame, ExpressionSet expressions, Code *records, size_t stride) {
    size_t count = frame->count;
    EXPRESSIONS_EACH(id, expressions) {
        const Code *codes = frame_read(frame, id);
        for (size_t i = 0; i < count; i++) {
            records[i * stride] = codes[i];
        }
        records++;
    }
}
