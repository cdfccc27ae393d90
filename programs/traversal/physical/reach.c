/* The distinct neighbours of groups of vertices, as for out().out().dedup() in a child. The input
 * rows are sorted into groups, and one thread takes the union of a group's neighbour lists by
 * marking vertices. So no row is made, or hashed, for a vertex that the group has reached
 * before. */
#include "base/cluster.h"
#include "compute/vector/record_sorter.h"
#include "programs/traversal/physical/borrow.h"
#include "programs/traversal/physical/operators.h"
#include <limits.h>

enum {
    WAVE_BATCHES = 64, /* The size of a wave, in batches of group members for each thread. */
    RANGE_WORDS = 2,   /* A group's record begins with the range of its members. */
    EDGES_BETWEEN_POLLS = 1 << 20,
    STRETCH = 128, /* Marks are summed this many at a time, so that the sum fits a byte. */
    /* Reading this many adjacent marks costs about as much as following an edge. */
    MARKS_PER_EDGE = 32,
};

/* A member's record is its group's values, and then a vertex. */
static size_t member_width(const VectorState *state) {
    return expressions_count(state->op->live) + 1;
}

static bool open_members(VectorState *state) {
    return (state->data =
                record_sorter_open(state->arena, member_width(state), member_width(state) - 1));
}

static bool add_members(VectorState *state, Frame *frame, size_t worker) {
    size_t width = member_width(state);
    Code *records;
    TRY(records = record_sorter_extend(state->data, worker, frame->count));
    frame_store(frame, state->op->live, records, width);
    frame_store(frame, ONLY(state->op->key), records + width - 1, width);
    return true;
}

/* Emits a wave of the groups that a slice begins with, and takes them off it. */
static bool emit_groups(VectorState *state, Arena *arena, RecordBlock *slice) {
    size_t width = member_width(state);
    size_t most =
        WAVE_BATCHES * (size_t)state->context->threads * state->context->chunk_sizes.batch_rows;
    RecordTable table = {state->op->live, .offset = RANGE_WORDS};
    RecordBuffer groups = {0};
    RecordBlock wave = {slice->words};
    while (wave.count < SMALLER(slice->count, most)) {
        const Code *first = wave.words + wave.count * width;
        Code *group;
        TRY(group = record_buffer_extend(arena, &groups, RANGE_WORDS + width - 1, 1));
        record_copy(group + RANGE_WORDS, first, width - 1);
        group[0] = wave.count++;
        while (wave.count < slice->count &&
               records_agree(first, wave.words + wave.count * width, width - 1)) {
            wave.count++;
        }
        group[1] = wave.count;
    }
    *slice = wave.count < slice->count
                 ? (RecordBlock){wave.words + wave.count * width, slice->count - wave.count}
                 : (RecordBlock){0};

    state->op->lookup->members = wave.words;
    state->op->lookup->member_width = width;
    return borrow_rows(state, arena, &(RecordBlocks){&wave, 1}, width, width - 1) &&
           record_blocks_add(arena, &table.blocks, &groups, 1) && vector_emit(state, &table);
}

static bool emit_slice(void *closure, Arena *arena, RecordBlock slice, bool *enough) {
    VectorState *state = closure;
    Arena *scratch;
    *enough = false;
    TRY(scratch = arena_child(arena));
    for (Reducer more = {REDUCE_OR, .word = true}; more.word; arena_clear(scratch)) {
        TRY(emit_groups(state, scratch, &slice));
        more.word = slice.count;
        TRY(cluster_reduce(state->context, &more, 1));
    }
    return true;
}

static bool finish_members(VectorState *state) {
    return record_sorter_drain(state->data, emit_slice, state);
}

const VectorKind GROUP_LISTS = {"group lists", .absorb = add_members, .open = open_members,
                                .finish = finish_members};

/* The vertices that one thread's current group has reached. Marks are cleared as they are listed.
 * They are bytes, since setting a bit must wait for the last change to its word. */
typedef struct Reached {
    uint8_t *marks; /* By code. */
    size_t size;
    size_t next_mark; /* The first mark that has yet to be listed. */
    uint32_t *listed;
    size_t listed_count;
    size_t taken;
    bool is_open;
    char padding[64];
} Reached;

static bool open_reach(VectorState *state) {
    return vector_allocate_by_thread(state, sizeof(Reached));
}

static bool find_groups(VectorState *state, Frame *frame, size_t worker) {
    Reached *reached = (Reached *)state->data + worker;
    size_t stride = RANGE_WORDS + state->op->lookup->member_width - 1;
    for (size_t i = 0; i < frame->count; i++) {
        frame->begins[i] = (uint32_t)frame->records[frame->parents[i] * stride];
        frame->ends[i] = (uint32_t)frame->records[frame->parents[i] * stride + 1];
    }
    Code least;
    Code most;
    code_set_hull(&state->op->relation->far, &least, &most);
    reached->size = (most / STRETCH + 1) * STRETCH;
    return reached->marks ||
           (ALLOCATE_ZEROED(state->arena, reached->marks, reached->size) &&
            ALLOCATE(state->arena, reached->listed, reached->size / MARKS_PER_EDGE + 1));
}

ALWAYS_INLINE NeighbourList list_of(const VectorState *state, size_t member) {
    const VectorLookup *lookup = state->op->lookup;
    return borrowed_row(state->execution->numbering, state->op->relation, lookup,
                        lookup->members[(member + 1) * lookup->member_width - 1]);
}

/* Marks the neighbours of the members from `begin` up to `end`, and returns the number of their
 * edges. If those are few, the neighbours are listed at once by walking them again. Otherwise they
 * are found later, by reading all marks. */
static size_t mark_neighbours(const VectorState *state, Reached *reached, size_t begin,
                              size_t end) {
    uint8_t *restrict marks = reached->marks;
    size_t edges = 0;
    for (size_t member = begin; member < end; member++) {
        NeighbourList list = list_of(state, member);
#pragma GCC unroll 8
        for (uint32_t i = 0; i < list.count; i++) {
            marks[list.items[i]] = 1;
        }
        edges += list.count;
    }

    bool few = edges <= reached->size / MARKS_PER_EDGE;
    size_t count = 0;
    for (size_t member = begin; few && member < end; member++) {
        NeighbourList list = list_of(state, member);
        for (uint32_t i = 0; i < list.count; i++) {
            uint32_t vertex = reached->listed[count] = list.items[i];
            count += marks[vertex];
            marks[vertex] = 0;
        }
    }
    reached->listed_count = count;
    reached->taken = 0;
    reached->next_mark = few ? reached->size : 0;
    return edges;
}

VECTORISED static uint64_t take_count(Reached *reached) {

    uint8_t *restrict marks = reached->marks;
    uint64_t count = reached->listed_count;
    for (size_t first = reached->next_mark, size = reached->size; first < size; first += STRETCH) {
        uint8_t sum = 0;
        for (size_t i = first; i < first + STRETCH; i++) {
            sum += marks[i];
        }
        count += sum;
    }
    memset(marks + reached->next_mark, 0, reached->size - reached->next_mark);
    return count;
}

/* Gives at most `room` more of the group's vertices. Returns 0 only when none is left. */
static size_t take_vertices(Reached *reached, Code *vertices, size_t room) {
    uint8_t *restrict marks = reached->marks;
    size_t count = 0;
    size_t next = reached->next_mark;
    for (uint64_t word; next < reached->size && count < room; next += word ? 0 : sizeof word) {
        memcpy(&word, marks + next, sizeof word);
        for (; word && count < room; word &= word - 1) {
            vertices[count++] = next + (size_t)__builtin_ctzll(word) / CHAR_BIT;
        }
        memcpy(marks + next, &word, sizeof word);
    }
    reached->next_mark = next;
    for (; reached->taken < reached->listed_count && count < room; count++) {
        vertices[count] = reached->listed[reached->taken++];
    }
    return count;
}

static void reach(VectorState *state, Frame *child, size_t worker) {
    const VectorOperator *op = state->op;
    Reached *reached = (Reached *)state->data + worker;
    Frame *parent = child->parent;
    bool lists = expressions_have(op->live, op->sought);
    size_t capacity = vector_rows(state->context);
    size_t count = 0;
    for (size_t edges = 0;
         parent->next_row < parent->count && count < capacity && edges < EDGES_BETWEEN_POLLS;) {
        size_t row = parent->next_row;
        edges += reached->is_open
                     ? 0
                     : mark_neighbours(state, reached, parent->begins[row], parent->ends[row]);
        uint64_t bulk = lists ? 1 : take_count(reached);
        size_t added =
            lists ? take_vertices(reached, child->vectors[op->sought] + count, capacity - count)
                  : bulk > 0;
        for (size_t i = 0; i < added; i++, count++) {
            child->parents[count] = (uint32_t)row;
            child->vectors[BULK_ID][count] = bulk;
        }
        reached->is_open = lists && added;
        parent->next_row += !reached->is_open;
    }
    child->count = count;
    child->filled = ONLY(BULK_ID) | (lists ? ONLY(op->sought) : 0);
    child->ascending = 0;
}

const VectorKind REACH = {"expand distinct", .expand = find_groups, .produce = reach,
                          .open = open_reach};
