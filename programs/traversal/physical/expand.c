/* Joins. Each finds a range of positions for every row, in a relation or in a hash table. */
#include "programs/traversal/physical/marks.h"
#include "programs/traversal/physical/operators.h"

enum {
    /* A row is considered for marking only if it is probed this often in succession. */
    FEWEST_PROBES = 4
};

static bool open_join(VectorState *state) {
    if (!state->op->relation) {
        return !state->op->child || state->op->lookup->starts || hash_join_build(state);
    }
    return row_marks_open(state);
}

static void look_up_rows(const Relation relation, Frame *frame, const Code *restrict vertices) {
    uint32_t *restrict begins = frame->begins;
    uint32_t *restrict ends = frame->ends;
    for (size_t i = 0, count = frame->count; i < count; i++) {
        const uint32_t *row = relation_row(&relation, vertices[i]);
        begins[i] = row[0];
        ends[i] = row[1];
    }
}

static size_t look_up_keys(const VectorLookup *lookup, Frame *frame, const Code *keys) {
    size_t found = 0;
    for (uint32_t i = 0; i < frame->count; i++) {
        uint32_t ordinal = keys[i] ? hash_table_find(&lookup->rows, keys[i]) : NOT_FOUND;
        if (ordinal != NOT_FOUND) {
            frame->begins[found] = lookup->starts[ordinal];
            frame->ends[found] = lookup->starts[ordinal + 1];
            frame->selection[found++] = i;
        }
    }
    return found;
}

/* Selects the rows that may have the edge, by dropping those that the marks rule out. */
static bool select_candidates(const VectorState *state, RowMarks *row_marks, Frame *frame,
                              const Code *near, const Code *far, size_t *candidates) {
    uint32_t *restrict selection = frame->selection;
    uint32_t rows = (uint32_t)frame->count;
    size_t count = 0;
    for (uint32_t row = 0; row < rows;) {
        Code vertex = near[row];
        uint32_t end = row + 1;
        if (vertex != row_marks->vertex &&
            (row + FEWEST_PROBES > rows || near[row + FEWEST_PROBES - 1] != vertex)) {
            selection[count++] = row++;
            continue;
        }
        while (end + 8 < rows && ((near[end] ^ vertex) | (near[end + 1] ^ vertex) |
                                  (near[end + 2] ^ vertex) | (near[end + 3] ^ vertex)) == 0) {
            end += 4;
        }
        while (end < rows && near[end] == vertex) {
            end++;
        }
        TRY(row_marks_reserve(state, row_marks));
        const uint64_t *marks =
            row_marks_note_probes(row_marks, state->op->relation, vertex, end - row)
                ? row_marks->bits
                : NULL;
        for (; row < end; row++) {
            selection[count] = row;
            count += !marks || bitmap_has(marks, far[row]);
        }
    }
    *candidates = count;
    return true;
}

/* Selects the rows that have the edge, and sets the ranges of the selected. */
static bool probe(const VectorState *state, Frame *frame, size_t worker, size_t *found) {
    const Relation relation = *state->op->relation;
    const uint32_t *neighbours = relation.neighbours.items;
    const Code *near = frame_read(frame, state->op->key);
    const Code *far = frame_read(frame, state->op->sought);
    uint32_t *selection = frame->selection;
    uint32_t *begins = frame->begins;
    uint32_t *ends = frame->ends;
    size_t candidates;
    size_t count = 0;
    TRY(select_candidates(state, (RowMarks *)state->data + worker, frame, near, far, &candidates));
    for (size_t i = 0; i < candidates; i++) {
        const uint32_t *row = relation_row(&relation, near[selection[i]]);
        begins[i] = row[0];
        ends[i] = row[1];
        __builtin_prefetch(neighbours + row[0] + (row[1] - row[0]) / 2);
    }
    for (size_t i = 0; i < candidates; i++) {
        Code sought = far[selection[i]];
        uint32_t end = ends[i];
        uint32_t position =
            begins[i] + neighbours_seek(neighbours + begins[i], end - begins[i], sought);
        bool hit = (position < end) & (neighbours[position] == sought);
        uint32_t after = position + 1;
        while (!relation.simple && hit && after < end && neighbours[after] == sought) {
            after++;
        }
        selection[count] = selection[i];
        begins[count] = position;
        ends[count] = after;
        count += hit;
    }
    *found = count;
    return true;
}

static bool find_ranges(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    size_t found = frame->count;
    if (!op->relation) {
        found = look_up_keys(op->lookup, frame, frame_read(frame, op->key));
    } else if (op->sought) {
        TRY(probe(state, frame, worker, &found));
    } else {
        look_up_rows(*op->relation, frame, frame_read(frame, op->key));
    }
    frame_select(frame, found, op->live_before);
    return true;
}

/* Sets the ranges of an EXPAND. If nothing is read of the parent rows, the ranges of adjacent
 * vertices are joined into one. */
static bool find_positions(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    TRY(find_ranges(state, frame, worker));
    frame->single = op->relation && (op->sought ? op->relation->simple : op->relation->functional);
    if (op->relation && !op->sought && !(op->live & ~op->writes) &&
        expressions_have(frame->ascending, op->key)) {
        const Code *vertices = frame_read(frame, op->key);
        if ((vertices[frame->count - 1] - vertices[0]) >> op->relation->rank_bits ==
                frame->count - 1 &&
            frame->ends[frame->count - 1] < op->relation->neighbours.count &&
            frame->begins[0] < frame->ends[frame->count - 1]) {
            frame->ends[0] = frame->ends[frame->count - 1];
            frame->count = 1;
            frame->single = false;
        }
    }
    return true;
}

const VectorKind EXPAND = {"expand", .expand = find_positions, .open = open_join};

/* Shortens each range by the number of its edges that lead to an excluded vertex. Afterwards only
 * its length is meaningful. */
static void discount_excluded(const VectorOperator *op, Frame *frame) {
    const uint32_t *neighbours = op->relation->neighbours.items;
    const Code *excluded[MOST_EXPRESSIONS];
    size_t count = 0;
    EXPRESSIONS_EACH(id, op->excluded) {
        excluded[count++] = frame_read(frame, id);
    }
    for (size_t row = 0; count && row < frame->count; row++) {
        const uint32_t *list = neighbours + frame->begins[row];
        uint32_t length = frame->ends[row] - frame->begins[row];
        for (size_t k = 0; k < count; k++) {
            Code vertex = excluded[k][row];
            bool is_new = true;
            for (size_t earlier = 0; earlier < k; earlier++) {
                is_new &= excluded[earlier][row] != vertex;
            }
            for (uint32_t place = neighbours_seek(list, length, vertex);
                 is_new && place < length && list[place] == vertex; place++) {
                frame->ends[row]--;
            }
        }
    }
}

static bool count_edges(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    bool counts = expressions_have(op->live, BULK_ID);
    TRY(find_ranges(state, frame, worker));
    discount_excluded(op, frame);
    const Code *before = counts && op->weighted ? frame_read(frame, BULK_ID) : NULL;
    Code *bulks = frame_write(frame, BULK_ID);
    ASSUME(bulks);
    for (size_t i = 0; i < frame->count; i++) {
        uint64_t degree = frame->ends[i] - frame->begins[i];
        bulks[i] = before ? multiply_saturating(before[i], degree) : degree;
        frame->scratch[i] = degree > 0;
    }
    frame_filter(frame, frame->scratch, op->live);
    return true;
}

const VectorKind COUNT_EDGES = {"count edges", count_edges, .open = open_join};

static bool find_edge(VectorState *state, Frame *frame, size_t worker) {
    size_t found;
    TRY(probe(state, frame, worker, &found));
    Code *flags = memset(frame_write(frame, state->op->result), 0, frame->count * sizeof *flags);
    for (size_t i = 0; i < found; i++) {
        flags[frame->selection[i]] = 1;
    }
    return true;
}

const VectorKind FIND_EDGE = {"find edge", find_edge, .open = open_join};

static void scan_edges(VectorState *state, Frame *child, size_t worker) {
    const VectorOperator *op = state->op;
    Frame *parent = child->parent;
    CodeRange bounds = op->lookup ? op->lookup->bounds[worker] : op->bounds;
    size_t capacity = vector_rows(state->context);
    Code *positions = child->vectors[op->result];
    size_t row = parent->next_row;
    uint64_t place = parent->begins[row];
    uint64_t end = parent->ends[parent->count - 1];
    child->count = code_column_find(op->column, capacity, bounds, &place, end, positions, capacity);
    for (size_t i = 0; i < child->count; i++) {
        while (parent->ends[row] <= positions[i]) {
            row++;
        }
        child->parents[i] = (uint32_t)row;
    }
    parent->begins[row] = (uint32_t)place;
    parent->next_row = place < end ? row : parent->count;
    child->filled = ONLY(op->result);
    child->ascending = ONLY(op->result);
}

const VectorKind SCAN_EDGES = {"expand", .expand = find_ranges, .produce = scan_edges,
                               .open = open_join};
