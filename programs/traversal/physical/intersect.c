/* The join that closes a cycle, by intersecting the neighbours of two vertices. No row is made for
 * a neighbour that only one of them has. */
#include "base/cluster.h"
#include "programs/traversal/physical/borrow.h"
#include "programs/traversal/physical/marks.h"
#include "programs/traversal/physical/operators.h"

enum {
    SCANS_PER_SEARCH = 96 /* Testing this many marks costs about one binary search. */
};

/* For each row, puts the address of the neighbour list of `sought` in `scratch`, and sets its range
 * to the whole list. */
static bool find_lists(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    const Numbering *numbering = state->execution->numbering;
    const Relation relation = *op->other_relation;
    const Code *vertices = frame_read(frame, op->sought);
    const uint32_t **lists = (const uint32_t **)frame->scratch;
    for (size_t i = 0; i < frame->count; i++) {
        NeighbourList list = borrowed_row(numbering, &relation, op->lookup, vertices[i]);
        lists[i] = list.items;
        frame->ends[i] = list.count;
        frame->begins[i] = 0;
    }
    return row_marks_reserve(state, (RowMarks *)state->data + worker);
}

/* keep_marked and keep_found give the distinct members of the sorted `list` that are also in a
 * bitmap, or in another sorted list. */
VECTORISED static size_t keep_marked(const uint32_t *restrict list, size_t length,
                                     const uint64_t *restrict marks, bool simple,
                                     Code *restrict found) {
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < length; i++) {
        found[count] = list[i];
        count += bitmap_has(marks, list[i]);
    }
    size_t distinct = simple ? count : 0;
    for (size_t i = distinct; i < count; i++) {
        found[distinct] = found[i];
        distinct += distinct == 0 || found[distinct - 1] != found[i];
    }
    return distinct;
}

static size_t keep_found(const uint32_t *list, size_t length, const uint32_t *others,
                         uint32_t other_count, Code *found) {
    size_t count = 0;
    for (size_t i = 0; other_count && i < length; i++) {
        found[count] = list[i];
        count += others[neighbours_seek(others, other_count, list[i])] == list[i] &&
                 (i == 0 || list[i - 1] != list[i]);
    }
    return count;
}

static void intersect(VectorState *state, Frame *child, size_t worker) {
    const VectorOperator *op = state->op;
    Frame *parent = child->parent;
    RowMarks *marks = (RowMarks *)state->data + worker;
    const Relation relation = *op->relation;
    const Code *anchors = frame_read(parent, op->key);
    const uint32_t *const *lists = (const uint32_t *const *)parent->scratch;
    size_t capacity = vector_rows(state->context);
    Code *found = child->vectors[op->result];
    size_t count = 0;
    size_t row = parent->next_row;
    while (row < parent->count && 2 * count < capacity) {
        const uint32_t *list = lists[row] + parent->begins[row];
        uint32_t length = parent->ends[row] - parent->begins[row];
        const uint32_t *own =
            (const uint32_t *)relation.neighbours.items + *relation_row(&relation, anchors[row]);
        uint32_t degree = relation_degree(&relation, anchors[row]);
        size_t before = count;
        size_t taken = SMALLER(length, capacity - count);
        __builtin_prefetch(lists[SMALLER(row + 4, parent->count - 1)]);
        if (degree <= capacity - count && degree * (size_t)SCANS_PER_SEARCH < length) {
            count += keep_found(own, degree, list, length, found + count);
            taken = length;
        } else {
            count += row_marks_note_probes(marks, &relation, anchors[row], taken)
                         ? keep_marked(list, taken, marks->bits, op->other_relation->simple,
                                       found + count)
                         : keep_found(list, taken, own, degree, found + count);
        }
        for (size_t i = before; i < count; i++) {
            child->parents[i] = (uint32_t)row;
        }
        while (taken < length && list[taken] == list[taken - 1]) {
            taken++;
        }
        parent->begins[row] += (uint32_t)taken;
        row += taken == length;
    }
    parent->next_row = row;
    child->count = count;
    child->filled = ONLY(op->result);
    child->ascending = 0;
}

const VectorKind INTERSECT = {"intersect", .expand = find_lists, .produce = intersect,
                              .open = row_marks_open};
