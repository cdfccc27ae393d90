/* Scans that begin a traversal and are after one key. They read its typed column in pieces, and
 * make rows only of the distinct values of a piece, or of its best elements. */
#include "base/sort.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/shortcuts/shortcuts.h"
#include "programs/traversal/steps/range.h"

enum {
    PIECE_BATCHES = 32,
    TALLY_BITS = 11,
    SMALL_WORDS = 1 << 10, /* They are counted without a hash. */
};

typedef struct ColumnScan {
    ElementKind kind;
    const GraphKey *key;
    uint64_t best; /* Not 0: it gives elements, at least so many of the best. */
    bool descending;
} ColumnScan;

/* Some places of the column, and the rows that come of them. */
typedef struct Piece {
    const ColumnScan *scan;
    const Column *column;
    uint64_t begin;
    uint64_t end;
    Arena *arena;
    Words places;
    Words bulks;
} Piece;

static bool add_place(Piece *piece, uint64_t place, uint64_t bulk) {
    return VECTOR_PUSH(piece->arena, &piece->places, place) &&
           VECTOR_PUSH(piece->arena, &piece->bulks, bulk);
}

static bool add_all(Piece *piece) {
    for (uint64_t place = piece->begin; place < piece->end; place++) {
        TRY(add_place(piece, place, 1));
    }
    return true;
}

ALWAYS_INLINE uint64_t bits_at(const char *data, uint64_t place, size_t width) {
    uint64_t bits = 0;
    memcpy(&bits, data + place * width, width);
    return bits;
}

typedef struct Tally {
    uint64_t bits;
    uint32_t count;
    uint32_t place; /* Of the first, within the piece. */
} Tally;

/* A value that finds its slot taken by another sends that one on. It may come back later. */
ALWAYS_INLINE bool tally(Piece *piece, size_t width) {
    const char *data = piece->column->data.items + piece->begin * width;
    Tally *tallies;
    TRY(ALLOCATE_ZEROED(piece->arena, tallies, 1U << TALLY_BITS));
    uint32_t counts[SMALL_WORDS] = {0};
    uint32_t places[SMALL_WORDS];
    for (uint32_t place = 0, end = (uint32_t)(piece->end - piece->begin); place < end; place++) {
        uint64_t bits = bits_at(data, place, width);
        if (bits < SMALL_WORDS) {
            if (__builtin_expect(counts[bits]++ == 0, 0)) {
                places[bits] = place;
            }
            continue;
        }
        Tally *slot = &tallies[bits * 0x9E3779B97F4A7C15U >> (64 - TALLY_BITS)];
        if (__builtin_expect(slot->bits != bits || !slot->count, 0)) {
            TRY(!slot->count || add_place(piece, piece->begin + slot->place, slot->count));
            *slot = (Tally){bits, 0, place};
        }
        slot->count++;
    }
    for (const Tally *slot = tallies; slot < tallies + (1U << TALLY_BITS); slot++) {
        TRY(!slot->count || add_place(piece, piece->begin + slot->place, slot->count));
    }
    for (size_t bits = 0; bits < SMALL_WORDS; bits++) {
        TRY(!counts[bits] || add_place(piece, piece->begin + places[bits], counts[bits]));
    }
    return true;
}

static bool add_distinct(Piece *piece) {
    return piece->column->width == sizeof(uint64_t)   ? tally(piece, sizeof(uint64_t))
           : piece->column->width == sizeof(uint32_t) ? tally(piece, sizeof(uint32_t))
                                                      : add_all(piece);
}

ALWAYS_INLINE uint64_t key_at(const char *data, uint64_t place, ValueType type) {
    return type == VALUE_DOUBLE  ? sort_key_of_real(((const double *)data)[place] + 0.0)
           : type == VALUE_FLOAT ? sort_key_of_real(((const float *)data)[place] + 0.0)
           : type == VALUE_INT   ? sort_key_of_integer(((const int32_t *)data)[place])
                                 : sort_key_of_integer(((const int64_t *)data)[place]);
}

/* Candidates gather until there are twice as many as needed. The better half then sets the bar. */
ALWAYS_INLINE bool select_best(Piece *piece, ValueType type) {
    const char *data = piece->column->data.items + piece->begin * column_width_of(type);
    size_t best = piece->scan->best;
    uint64_t flip = piece->scan->descending ? UINT64_MAX : 0;
    uint64_t *keys;
    uint32_t *places;
    size_t count = 0;
    uint64_t bar = UINT64_MAX;
    TRY(ALLOCATE(piece->arena, keys, 2 * best) && ALLOCATE(piece->arena, places, 2 * best));
    for (uint32_t place = 0, end = (uint32_t)(piece->end - piece->begin); place < end; place++) {
        uint64_t key = key_at(data, place, type) ^ flip;
        if (__builtin_expect(key < bar || count < best, 0)) {
            keys[count] = key;
            places[count++] = place;
            if (count == 2 * best) {
                TRY(sort_keys(piece->arena, keys, places, count));
                count = best;
                bar = keys[best - 1];
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_place(piece, piece->begin + places[i], 1));
    }
    return true;
}

static bool add_best(Piece *piece) {
    switch (piece->scan->best < piece->end - piece->begin ? piece->column->type : VALUE_ABSENT) {
    case VALUE_INT:
        return select_best(piece, VALUE_INT);
    case VALUE_LONG:
    case VALUE_DATETIME:
        return select_best(piece, VALUE_LONG);
    case VALUE_FLOAT:
        return select_best(piece, VALUE_FLOAT);
    case VALUE_DOUBLE:
        return select_best(piece, VALUE_DOUBLE);
    default:
        return add_all(piece);
    }
}

static uint64_t row_of_place(const Column *column, uint64_t place) {
    uint64_t low = place;
    for (uint64_t high = place + column->rows - column->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (column_place(column, middle + 1) <= place) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool object_at(const OperatorState *run, const Piece *piece, uint64_t place, Value *object) {
    const Column *column = piece->column;
    if (piece->scan->best) {
        *object = graph_element(run->graph, piece->scan->kind, row_of_place(column, place));
    } else if (column->type != COLUMN_GENERAL) {
        *object = column_plain_value(column, place);
    } else {
        return value_decode(&(Cursor){piece->arena, column_bytes(column, place)}, object);
    }
    return true;
}

static bool make_piece(const void *source, size_t index, Arena *parent, Batch **output) {
    const OperatorState *run = source;
    const ColumnScan *scan = run->settings;
    uint64_t size = run->context->chunk_sizes.batch_rows * PIECE_BATCHES;
    Piece piece = {scan, scan->key->columns[scan->kind][FACET_VALUES], index * size};
    Batch *batch;
    TRY(*output = batch = batch_open(parent, NULL, 0));
    piece.end = SMALLER(piece.begin + size, piece.column->count);
    piece.arena = batch->arena;
    TRY(scan->best ? add_best(&piece) : add_distinct(&piece));

    batch->count = piece.places.count;
    batch->bulks = piece.bulks.items;
    TRY(batch_new_lane(batch, LANE_OBJECT));
    for (size_t row = 0; row < piece.places.count; row++) {
        TRY(object_at(run, &piece, piece.places.items[row], &batch->lanes[LANE_OBJECT][row]));
    }
    return true;
}

/* The wave is the one traverser that a statement begins with. */
static bool scan_column(OperatorState *run, const Batches *wave) {
    (void)wave;
    const ColumnScan *scan = run->settings;
    const Column *column = scan->key->columns[scan->kind][FACET_VALUES];
    size_t pieces =
        divide_up(column ? column->count : 0, run->context->chunk_sizes.batch_rows * PIECE_BATCHES);
    return run_emit_source(run, (BatchSource){pieces, make_piece, run});
}

/* The key of a step that has nothing but by(key), or NULL. */
static const Operand *sole_by(const Step *step) {
    const Modulator *by = step->modulators.items;
    bool plain = step->operands.count == 0 && step->modulators.count == 1 && by->traversal &&
                 by->traversal->steps.count == 1 && step_is(*by->traversal->steps.items, "by");
    return plain ? (*by->traversal->steps.items)->operands.items : NULL;
}

/* Lowers the scan, if it begins the statement and no element has several values of the key. */
static bool try_scan(Lowering *lowering, const Operand *key, ColumnScan scan, bool *taken) {
    static const OperatorKind SCAN = {"scan a column", OPERATOR_PASSES | OPERATOR_EXPANDS,
                                      .take = scan_column, .rewrite = REWRITE_COLUMN};
    const Step *step = lowering->step;
    Graph *graph = lowering->graph;
    if (!key || key->value.type != VALUE_STRING || step->operands.count ||
        step != lowering->plan->traversal->steps.items[0] || lowering->plan->reads_paths) {
        return true;
    }
    TypeSet elements = step_elements(step);
    scan.kind = elements == TYPE_BIT(VERTEX) ? KIND_VERTEX : KIND_EDGE;
    TRY(scan.key = graph_need_key(graph, elements, value_text(key->value), false));
    TypeSet values = graph_key_types(graph, elements, scan.key->name.text);
    if (values & TYPE_BIT(MULTI)) {
        return true;
    }

    *taken = true;
    graph->has_edges |= scan.kind == KIND_EDGE;
    graph->named |= scan.kind == KIND_EDGE ? DIRECTION_OUT : DIRECTION_NONE;
    lowering_restart(lowering, scan.best ? elements : values, ORDER_NONE);
    lowering->stream.owned = scan.best ? LANE(LANE_OBJECT) : 0;
    return lowering_add(lowering, (Operator){&SCAN, .writes = ~(LaneSet)0}, &scan, sizeof scan);
}

static bool try_values(Lowering *lowering, const Step *values, bool *taken) {
    const Operand *key = values->operands.count == 1 ? values->operands.items : NULL;
    TRY(try_scan(lowering, key, (ColumnScan){0}, taken));
    lowering->next += *taken;
    return true;
}

/* It runs as values(key).groupCount(). */
static bool try_counts(Lowering *lowering, const Step *counting, bool *taken) {
    TRY(try_scan(lowering, sole_by(counting), (ColumnScan){0}, taken));
    if (!*taken) {
        return true;
    }
    Step *bare;
    TRY(bare = step_new(lowering->arena, counting->syntax, "groupCount", NULL, 0));
    lowering_skip(lowering);
    lowering->step = bare;
    return bare->kind->lower(lowering, bare);
}

/* The order() and the limit stay, and choose among the best of each piece. */
static bool try_best(Lowering *lowering, const Step *order, bool *taken) {
    const Step *limit = shortcut_ahead(lowering, 2);
    Window window;
    if (!sole_by(order) || value_is_token(order->modulators.items->order, "Order.shuffle") ||
        !step_among(limit, "limit range") || step_is_local(limit)) {
        return true;
    }
    TRY(range_window(lowering->context, limit, &window));
    ColumnScan scan = {.best = window.high,
                       .descending = value_is_token(order->modulators.items->order, "Order.desc")};
    return scan.best == 0 || scan.best == UINT64_MAX ||
           try_scan(lowering, sole_by(order), scan, taken);
}

bool shortcut_column(Lowering *lowering, Step *step, bool *taken) {
    const Step *next = step_among(step, "V E") ? lowering_peek(lowering) : NULL;
    return step_is(next, "values")       ? try_values(lowering, next, taken)
           : step_is(next, "groupCount") ? try_counts(lowering, next, taken)
           : step_is(next, "order")      ? try_best(lowering, next, taken)
                                         : true;
}
