/* Matrix Market's coordinate files. An entry is an edge from its row to its column, and its value
 * is the weight. A symmetric matrix lists each edge once, and that is how it is loaded. */
#include "base/cluster.h"
#include "base/threads.h"
#include "loader/formats/delimited.h"
#include "loader/formats/integer_lines.h"
#include "loader/lines.h"

#include <inttypes.h>

enum {
    BANNER_WORDS = 5,
    VERTEX_STRIDE = 1 << 16,
};

#define BANNER "%%MatrixMarket"
#define LARGEST_SIDE INT64_C(4000000000)

typedef struct MatrixField {
    const char *name;
    ValueType type;
    size_t values; /* After the row and the column. */
} MatrixField;

static const MatrixField FIELDS[] = {
    {"pattern", VALUE_ABSENT, 0}, {"integer", VALUE_LONG, 1},   {"real", VALUE_DOUBLE, 1},
    {"double", VALUE_DOUBLE, 1},  {"complex", VALUE_DOUBLE, 2},
};
static const char *const VALUE_KEYS[] = {WEIGHT_KEY, "imaginary"};

typedef struct Matrix {
    const Source *source;
    LoadReport *report;
    const MatrixField *field;
    Directedness directedness;
    Origin size_line;
    int64_t sides[2];
    int64_t entries;
    int64_t column_base; /* Unless it is square, its columns are vertices of their own. */
    atomic_uint_least64_t entries_seen;
} Matrix;

static bool is_remark(Text line) {
    line = text_trim(line);
    return !line.length || line.data[0] == '%';
}

static bool add_entry(const Matrix *matrix, const Row *row, Record *record, Appender *appender) {
    const MatrixField *field = matrix->field;
    if (row->problem || row->cells.count != 2 + field->values) {
        return appender_reject(appender, record, "an entry of a %s matrix is %zu numbers",
                               field->name, 2 + field->values);
    }
    Value *ends[] = {&record->from, &record->to};
    for (size_t i = 0; i < 2; i++) {
        Text cell = row->cells.items[i].text;
        if (number_parse(cell, VALUE_LONG, ends[i]) != PARSED || ends[i]->integer < 1 ||
            ends[i]->integer > matrix->sides[i]) {
            return appender_reject(appender, record, "the %s \"%.*s\" is not from 1 to %" PRId64,
                                   i ? "column" : "row", TEXT_ARGUMENTS(cell), matrix->sides[i]);
        }
    }
    record->to.integer += matrix->column_base;

    RecordProperty properties[LENGTH(VALUE_KEYS)];
    for (size_t i = 0; i < SMALLER(field->values, LENGTH(VALUE_KEYS)); i++) {
        Text cell = row->cells.items[2 + i].text;
        properties[i] = (RecordProperty){text_of(VALUE_KEYS[i])};
        if (cell_parse(cell, matrix->source->options.locale, field->type, &properties[i].value) !=
            PARSED) {
            return appender_reject(appender, record,
                                   "the value \"%.*s\" is not one that a %s can hold",
                                   TEXT_ARGUMENTS(cell), value_type_name(field->type));
        }
    }
    Record entry = *record;
    entry.properties = properties;
    entry.property_count = field->values;
    return appender_add(appender, &entry);
}

/* How many of the edges lie within a square pattern matrix before one does not. */
static size_t count_within(const Matrix *matrix, const PlainEdges *edges) {
    size_t count = 0;
    while (count < edges->count && (uint64_t)edges->from[count] - 1 < (uint64_t)matrix->sides[0] &&
           (uint64_t)edges->to[count] - 1 < (uint64_t)matrix->sides[1]) {
        count++;
    }
    return count;
}

static bool read_entries(void *state, Piece piece, Appender *appender, Arena *scratch) {
    Matrix *matrix = state;
    Text label = source_label(matrix->source);
    bool is_plain = matrix->field->values == 0 && !matrix->column_base;
    Row row = {scratch};
    IntegerLines integers;
    integer_lines_begin(&integers, ' ', (Locale){0});
    uint64_t seen = 0;
    for (Origin origin = origin_of(matrix->source->number, piece.line); piece.text.length;) {
        Text rest = piece.text;
        PlainEdges edges =
            is_plain ? integer_lines_take(&integers, &rest, origin) : (PlainEdges){0};
        is_plain &= !edges.count || (!plain_edges_have_weights(&edges) &&
                                     count_within(matrix, &edges) == edges.count);
        if (is_plain && edges.count) {
            edges.directedness = matrix->directedness;
            TRY(appender_add_edges(appender, label, &edges));
            piece.text = rest;
            origin += edges.count;
            seen += edges.count;
            continue;
        }
        Record record = {KIND_EDGE, origin++, lines_take(&piece.text), label,
                         .directedness = matrix->directedness};
        if (!is_remark(record.text)) {
            TRY(row_take(&row, &(Text){record.text.data, record.text.length}, ' '));
            TRY(add_entry(matrix, &row, &record, appender));
            seen++;
        }
    }
    matrix->entries_seen += seen;
    return true;
}

typedef struct VertexRound {
    const Matrix *matrix;
    Load *load;
    int64_t first;
} VertexRound;

static bool add_vertices(void *job, size_t begin, size_t end, int thread) {
    const VertexRound *round = job;
    for (size_t i = begin; i < end; i++) {
        Record record = {KIND_VERTEX, round->matrix->size_line,
                         .id = value_of_long(round->first + (int64_t)i)};
        TRY(appender_add(load_appender(round->load, thread), &record));
    }
    return true;
}

/* The vertices come last, so that a size line which the entries belie costs nothing. */
static bool finish_matrix(void *state, Load *load) {
    const Matrix *matrix = state;
    Context *context = arena_context(matrix->report->arena);
    Reducer seen = {REDUCE_SUM, .word = matrix->entries_seen};
    TRY(cluster_reduce(context, &seen, 1));
    if (seen.word != (uint64_t)matrix->entries) {
        return load_report_fail(
            matrix->report, ERROR_INVALID, matrix->size_line,
            "the size line promises %" PRId64 " entries, and there are %" PRIu64 "%s",
            matrix->entries, seen.word,
            seen.word < (uint64_t)matrix->entries ? "; is the file cut short?" : "");
    }
    int64_t count = matrix->column_base + matrix->sides[1];
    int64_t share = (int64_t)context->chunk_sizes.piece_bytes;
    for (int64_t done = 0; done < count; done += share * context->ranks) {
        int64_t before = SMALLER(done + share * context->rank, count);
        TRY(threads_run_ranges(context, (size_t)SMALLER(share, count - before), VERTEX_STRIDE,
                               add_vertices, &(VertexRound){matrix, load, before + 1}));
        TRY(load_flush(load));
    }
    return true;
}

static bool read_banner(Matrix *matrix, const Row *row, Origin origin) {
    const Cell *words = row->cells.items;
    bool is_sound = !row->problem && row->cells.count == BANNER_WORDS &&
                    text_is_any_case(words[1].text, "matrix");
    if (is_sound && text_is_any_case(words[2].text, "array")) {
        return load_report_fail(
            matrix->report, ERROR_UNSUPPORTED, origin,
            "this is a dense matrix; save it as a sparse one, in coordinate form");
    }
    for (size_t i = 0; is_sound && i < LENGTH(FIELDS); i++) {
        if (text_is_any_case(words[2].text, "coordinate") &&
            text_is_any_case(words[3].text, FIELDS[i].name)) {
            matrix->field = &FIELDS[i];
            matrix->directedness = text_is_any_case(words[4].text, "symmetric")
                                       ? STATED_UNDIRECTED
                                       : DIRECTION_UNSTATED;
        }
    }
    return matrix->field ||
           load_report_fail(matrix->report, ERROR_INVALID, origin,
                            "the first line must be like \"%s matrix coordinate real general\"",
                            BANNER);
}

static bool read_size(Matrix *matrix, const Row *row) {
    int64_t *numbers[] = {&matrix->sides[0], &matrix->sides[1], &matrix->entries};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        if (row->problem || row->cells.count != LENGTH(numbers) ||
            !integer_from_canonical(row->cells.items[i].text, numbers[i]) || *numbers[i] < 0) {
            return load_report_fail(
                matrix->report, ERROR_INVALID, matrix->size_line,
                "expected the size line: the numbers of rows, columns and entries");
        }
    }
    if (LARGER(matrix->sides[0], matrix->sides[1]) > LARGEST_SIDE) {
        return load_report_fail(matrix->report, ERROR_LIMIT, matrix->size_line,
                                "a matrix may have at most %" PRId64 " rows or columns",
                                LARGEST_SIDE);
    }
    if (matrix->sides[0] != matrix->sides[1]) {
        matrix->column_base = matrix->sides[0];
        notify(arena_context(matrix->report->arena),
               "%s: the matrix is not square, so column j becomes vertex %" PRId64 " + j",
               matrix->source->path, matrix->column_base);
    }
    return true;
}

static bool open_matrix(Arena *arena, LoadReport *report, const Source *source, Text head,
                        bool whole, Reader *reader) {
    (void)whole;
    Matrix *matrix;
    TRY(ALLOCATE(arena, matrix, 1));
    Text rest = text_from(head, (size_t)(text_trim(head).data - head.data));
    Origin origin = origin_of(source->number, 1 + lines_count(head, head.length - rest.length));
    *matrix = (Matrix){source, report, .size_line = origin};

    Row row = {arena};
    Text line = lines_take(&rest);
    TRY(row_take(&row, &line, ' ') && read_banner(matrix, &row, origin));
    do {
        line = lines_take(&rest);
        matrix->size_line++;
    } while (rest.length && is_remark(line));
    TRY(row_take(&row, &line, ' ') && read_size(matrix, &row));
    *reader = (Reader){SPLIT_LINES, head.length - rest.length, matrix, read_entries,
                       .finish = finish_matrix};
    return true;
}

/* Some collections write the banner with one percent sign. */
static int recognise_matrix(const Source *source, Text head) {
    head = text_trim(head);
    Text name = text_from(text_of(BANNER), text_starts_with(head, text_of("%%")) ? 0 : 1);
    bool has_banner =
        text_is_any_case((Text){head.data, SMALLER(head.length, name.length)}, name.data);
    return has_banner ? 100 : source_is_named(source, ".mtx") ? 30 : 0;
}

const Format MATRIX_MARKET_FORMAT = {"mtx", recognise_matrix, open_matrix};
