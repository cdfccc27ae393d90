#include "programs/traversal/operators/path.h"

#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/row_table.h"

enum {
    LONGEST_COMPARED = 32 /* Objects of a path that are compared in pairs, rather than hashed. */
};

/* The as() and simplePath() that follow a step are folded into this. */
typedef struct Extension {
    Value labels;
    bool simple; /* Drop the rows whose extended paths would not be simple. */
} Extension;

static inline bool has_object(const Value *items, size_t length, Value object) {
    bool word = value_is_word(object);
    for (size_t i = 0; i < length; i += 2) {
        if (word && value_is_word(items[i])
                ? items[i].word == object.word && items[i].length == object.length &&
                      items[i].type == object.type
                : value_same(items[i], object)) {
            return true;
        }
    }
    return false;
}

bool path_is_simple(Arena *scratch, Value path, bool *simple) {
    *simple = true;
    if (path.length <= 2 * LONGEST_COMPARED) {
        for (size_t i = 2; i < path.length && *simple; i += 2) {
            *simple = !has_object(path.items, i, path.items[i]);
        }
        return true;
    }
    ValueSet seen = {{arena_child(scratch)}};
    TRY(seen.table.arena);
    for (size_t i = 0; i < path.length && *simple; i += 2) {
        uint32_t ordinal;
        TRY(value_set_intern(&seen, path.items[i], &ordinal));
        *simple = ordinal == i / 2;
    }
    arena_close(seen.table.arena);
    return true;
}

static bool set_has(Value set, Value member) {
    for (size_t i = 0; i < set.length; i++) {
        if (value_same(set.items[i], member)) {
            return true;
        }
    }
    return false;
}

bool path_has_label(Value path, size_t index, Value label) {
    return set_has(path.items[index + 1], label);
}

static bool add_label(Arena *arena, Value *labels, Value label) {
    Value *items;
    if (set_has(*labels, label)) {
        return true;
    }
    TRY(ALLOCATE(arena, items, labels->length + 1));
    for (size_t i = 0; i < labels->length; i++) {
        items[i] = labels->items[i];
    }
    items[labels->length] = label;
    *labels = value_of_items(VALUE_SET, items, labels->length + 1);
    return true;
}

/* The results of one row lie together and share its path, which is checked once. */
static bool keep_simple_extensions(Batch *batch) {
    Value checked = ABSENT_VALUE;
    bool simple = true;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        Value path = batch_get(batch, LANE_PATH, row);
        if (path.items != checked.items || path.length != checked.length) {
            TRY(path_is_simple(batch->arena, path, &simple));
            checked = path;
        }
        rows[count] = row;
        count += simple && !has_object(path.items, path.length, batch_get(batch, LANE_OBJECT, row));
    }
    return count == batch->count || batch_select(batch, rows, count);
}

/* Gives the batch copies of its paths, each with room for `extra` more items. */
static bool copy_paths(Batch *batch, uint32_t extra) {
    const Value *former = batch->filled & LANE(LANE_PATH) ? batch->lanes[LANE_PATH] : NULL;
    size_t total = extra * batch->count;
    for (size_t row = 0; former && row < batch->count; row++) {
        total += former[row].length;
    }
    Value *items;
    Value *paths;
    TRY(ALLOCATE(batch->arena, items, total) && (paths = batch_new_lane(batch, LANE_PATH)));
    for (size_t row = 0; row < batch->count; row++) {
        uint32_t length = former ? former[row].length : 0;
        if (length) {
            memcpy(items, former[row].items, length * sizeof *items);
        }
        paths[row] =
            length + extra ? value_of_items(VALUE_PATH, items, length + extra) : ABSENT_VALUE;
        items += length + extra;
    }
    return true;
}

static bool extend_paths(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Extension extension = *(const Extension *)run->settings;
    TRY(!extension.simple || keep_simple_extensions(batch));
    if (!(run->op->live & LANE(LANE_PATH))) {
        return true;
    }
    TRY(copy_paths(batch, 2));
    for (size_t row = 0; row < batch->count; row++) {
        Value path = batch->lanes[LANE_PATH][row];
        Value *last = (Value *)path.items + path.length - 2;
        last[0] = batch_get(batch, LANE_OBJECT, row);
        last[1] = extension.labels;
    }
    return true;
}

static const OperatorKind EXTEND = {"path", OPERATOR_STREAMING, .transform = extend_paths};

bool lower_path_step(Lowering *lowering) {
    return lowering->inlined || lowering_add(lowering,
                                             (Operator){&EXTEND, .reads = LANE(LANE_OBJECT),
                                                        .needed_for = LANE(LANE_PATH)},
                                             &(Extension){{VALUE_SET}}, sizeof(Extension));
}

/* The operator that made the path's last step, or NULL if an operator since would notice a change
 * to it. */
static Operator *last_extension(const Lowering *lowering) {
    for (size_t i = lowering->subplan->operators.count; !lowering->inlined && i-- > 0;) {
        Operator *op = lowering->subplan->operators.items[i];
        if (op->kind == &EXTEND) {
            return op;
        }
        if (!op->kind->transform || op->kind->traits != OPERATOR_STREAMING || op->kind->finish ||
            op->effects || ((op->reads | op->writes | op->needed_for) & LANE(LANE_PATH))) {
            break;
        }
    }
    return NULL;
}

static bool label_paths(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    Value before = ABSENT_VALUE;
    Value after = ABSENT_VALUE;
    TRY(copy_paths(batch, 0));
    for (size_t row = 0; row < batch->count; row++) {
        Value path = batch->lanes[LANE_PATH][row];
        if (path.length) {
            Value *labels = (Value *)path.items + path.length - 1;
            if (labels->type != before.type || labels->length != before.length ||
                labels->word != before.word) {
                before = after = *labels;
                TRY(add_label(batch->arena, &after, *(const Value *)run->settings));
            }
            *labels = after;
        }
    }
    return true;
}

bool lower_path_label(Lowering *lowering, Value label) {
    static const OperatorKind LABEL = {"label the path", OPERATOR_STREAMING,
                                       .transform = label_paths};
    Operator *extension = last_extension(lowering);
    if (extension) {
        return add_label(lowering->arena, &((Extension *)extension->settings)->labels, label);
    }
    return lowering_add(lowering, (Operator){&LABEL, .needed_for = LANE(LANE_PATH)}, &label,
                        sizeof label);
}

static bool has_simple_path(const Row *row, bool *passes) {
    return path_is_simple(row->arena, row_lane(row, LANE_PATH), passes);
}

bool lower_simple_paths(Lowering *lowering) {
    Operator *extension = last_extension(lowering);
    if (!extension) {
        return lower_filter(lowering, has_simple_path, NULL, LANE(LANE_PATH));
    }
    ((Extension *)extension->settings)->simple = true;
    extension->reads |= LANE(LANE_PATH);
    extension->needed_for = 0;
    lowering_note_paths(lowering);
    return true;
}
