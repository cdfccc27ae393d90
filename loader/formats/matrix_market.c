/* Matrix Market's coordinate files. An entry is an edge from its row to its column, and its value
 * is the weight. Published files often lack the banner, or have the size line as a comment. */
#include "base/cluster.h"
#include "base/threads.h"
#include "loader/formats/delimited.h"
#include "loader/formats/edge_list.h"
#include "loader/formats/integer_lines.h"
#include "loader/formats/konect.h"
#include "loader/formats/list_layout.h"
#include "loader/formats/matrix_size.h"
#include "loader/lines.h"

#include <inttypes.h>

enum {
    BANNER_WORDS = 5,
    FEWEST_TELLING_ENTRIES = 4, /* For a size line to be believed by their number alone. */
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
    {"double", VALUE_DOUBLE, 1},  {"complex", VALUE_DOUBLE, 2}, {"unsigned-integer", VALUE_LONG, 1},
};

/* The fields of a file without a banner, by the number of values in an entry. A single value is
 * typed as an edge list's weight is. */
static const MatrixField UNNAMED_FIELDS[] = {
    {"pattern", VALUE_ABSENT, 0}, {"weighted", VALUE_ABSENT, 1}, {"complex", VALUE_DOUBLE, 2}};

/* A matrix with a symmetry lists only one of the entries (i, j) and (j, i). If the two are equal,
 * they are one undirected edge. Otherwise the other entry is made by negating values. */
typedef struct Symmetry {
    const char *name;
    bool is_square;
    bool negates[2];
} Symmetry;

static const Symmetry SYMMETRIES[] = {
    {"general"},
    {"symmetric", true},
    {"skew-symmetric", true, {true, true}},
    {"hermitian", true, {false, true}},
};

static const char *const VALUE_KEYS[] = {WEIGHT_KEY, "imaginary"};

typedef struct Matrix {
    const Source *source;
    LoadReport *report;
    const MatrixField *field;
    const Symmetry *symmetry;
    bool adds_opposites;
    Directedness directedness;
    Origin size_line;
    int64_t sides[2];
    int64_t entries;
    /* Added to the columns of a matrix that is not square, to make distinct vertices. */
    int64_t column_base;
    atomic_uint_least64_t entries_seen;
} Matrix;

static bool add_opposite(const Matrix *matrix, Record *entry, RecordProperty *properties,
                         Appender *appender) {
    Value from = entry->from;
    entry->from = entry->to;
    entry->to = from;
    for (size_t i = 0; i < SMALLER(entry->property_count, LENGTH(VALUE_KEYS)); i++) {
        Value *value = &properties[i].value;
        if (matrix->symmetry->negates[i]) {
            *value = value->type == VALUE_LONG && value->integer > INT64_MIN
                         ? value_of_long(-value->integer)
                         : value_of_double(0 - number_to_real(*value));
        }
    }
    return appender_add(appender, entry);
}

static bool read_value(const Matrix *matrix, Text cell, RecordProperty *property) {
    Locale locale = matrix->source->options.locale;
    if (matrix->field->type != VALUE_ABSENT) {
        return cell_parse(cell, locale, matrix->field->type, &property->value) == PARSED;
    }
    property->value = value_of_text(VALUE_STRING, cell);
    property->readings = list_weight_readings(cell, locale);
    return property->readings;
}

static bool add_entry(const Matrix *matrix, const DelimitedRow *row, Record *record,
                      Appender *appender) {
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
        if (!read_value(matrix, cell, &properties[i])) {
            return appender_reject(
                appender, record, "the value \"%.*s\" is not one that a %s can hold",
                TEXT_ARGUMENTS(cell), value_type_name(field->type ? field->type : VALUE_DOUBLE));
        }
    }
    Record entry = *record;
    entry.properties = properties;
    entry.property_count = field->values;
    TRY(appender_add(appender, &entry));
    return !matrix->adds_opposites || entry.from.integer == entry.to.integer ||
           add_opposite(matrix, &entry, properties, appender);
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
    DelimitedRow row = {scratch};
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
        if (!matrix_line_is_skipped(record.text)) {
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

/* The vertices are added last, so that a wrong size line fails before it creates any. */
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

/* The lines above the entries. A line that is not there has no data. */
typedef struct Preamble {
    Text banner;
    Text size_line;
    MatrixSize size;
    Text entries;
    size_t width; /* Of the first entry, or 0. */
} Preamble;

/* Some collections write the banner with one percent sign. */
static bool is_banner(Text line) {
    line = text_trim(line);
    Text name = text_from(text_of(BANNER), text_starts_with(line, text_of("%%")) ? 0 : 1);
    return text_is_any_case((Text){line.data, SMALLER(line.length, name.length)}, name.data);
}

/* A comment of three counts is the size line if the first line is not, or if the entries agree
 * with the comment and not with that line. */
static Preamble read_preamble(Text head) {
    bool whole = head.length < HEAD_BYTES;
    Preamble preamble = {.entries = head};
    Text line;
    MatrixSize size;
    for (line = lines_take(&head); matrix_line_is_skipped(line) && preamble.entries.length;
         line = lines_take(&head)) {
        Text remark = text_trim(line);
        while (remark.length && matrix_line_is_skipped(remark)) {
            remark = text_trim(text_from(remark, 1));
        }
        if (!preamble.banner.data && is_banner(line)) {
            preamble.banner = line;
        } else if (matrix_size_read(remark, &size)) {
            preamble.size_line = line;
            preamble.size = size;
        }
        preamble.entries = head;
    }
    if (matrix_size_read(line, &size) &&
        (!preamble.size_line.data || !matrix_size_fits(preamble.size, preamble.entries, whole) ||
         matrix_size_fits(size, head, whole))) {
        preamble = (Preamble){preamble.banner, line, size, head};
    }
    for (Text rest = preamble.entries; rest.length && !preamble.width;) {
        line = lines_take(&rest);
        preamble.width = matrix_line_is_skipped(line) ? 0 : line_words(line, NULL, 0);
    }
    return preamble;
}

static bool read_banner(Matrix *matrix, Text banner, Origin origin) {
    Text words[BANNER_WORDS];
    bool is_sound = line_words(banner, words, BANNER_WORDS) <= BANNER_WORDS &&
                    text_is_any_case(words[1], "matrix");
    if (is_sound && text_is_any_case(words[2], "array")) {
        return load_report_fail(
            matrix->report, ERROR_UNSUPPORTED, origin,
            "this is a dense matrix; save it as a sparse one, in coordinate form");
    }
    for (size_t i = 0; i < LENGTH(FIELDS); i++) {
        matrix->field = text_is_any_case(words[3], FIELDS[i].name) ? &FIELDS[i] : matrix->field;
    }
    matrix->symmetry = words[4].length ? NULL : matrix->symmetry;
    for (size_t i = 0; i < LENGTH(SYMMETRIES); i++) {
        matrix->symmetry =
            text_is_any_case(words[4], SYMMETRIES[i].name) ? &SYMMETRIES[i] : matrix->symmetry;
    }
    if (!is_sound || !text_is_any_case(words[2], "coordinate") || !matrix->field ||
        !matrix->symmetry) {
        return load_report_fail(matrix->report, ERROR_INVALID, origin,
                                "the banner must be like \"%s matrix coordinate real general\"",
                                BANNER);
    }
    for (size_t i = 0; i < SMALLER(matrix->field->values, LENGTH(VALUE_KEYS)); i++) {
        matrix->adds_opposites |= matrix->symmetry->negates[i];
    }
    matrix->directedness = matrix->symmetry->is_square && !matrix->adds_opposites
                               ? STATED_UNDIRECTED
                               : DIRECTION_UNSTATED;
    return true;
}

static bool adopt_size(Matrix *matrix, MatrixSize size) {
    matrix->sides[0] = size.rows;
    matrix->sides[1] = size.columns;
    matrix->entries = size.entries;
    if (LARGER(size.rows, size.columns) > LARGEST_SIDE) {
        return load_report_fail(matrix->report, ERROR_LIMIT, matrix->size_line,
                                "a matrix may have at most %" PRId64 " rows or columns",
                                LARGEST_SIDE);
    }
    if (size.rows == size.columns) {
        return true;
    }
    if (matrix->symmetry->is_square) {
        return load_report_fail(matrix->report, ERROR_INVALID, matrix->size_line,
                                "a %s matrix must have as many rows as columns",
                                matrix->symmetry->name);
    }
    matrix->column_base = size.rows;
    notify(arena_context(matrix->report->arena),
           "%s: the matrix is not square, so column j becomes vertex %" PRId64 " + j",
           matrix->source->path, matrix->column_base);
    return true;
}

static bool open_matrix(Arena *arena, LoadReport *report, const Source *source, Text head,
                        bool whole, FormatReader *reader) {
    (void)whole;
    Matrix *matrix;
    TRY(ALLOCATE(arena, matrix, 1));
    *matrix = (Matrix){source, report, .symmetry = &SYMMETRIES[0]};
    Preamble preamble = read_preamble(head);
    if (preamble.banner.data) {
        TRY(read_banner(matrix, preamble.banner, source_origin(source, head, preamble.banner)));
    } else {
        matrix->field =
            &UNNAMED_FIELDS[SMALLER(LARGER(preamble.width, 2) - 2, LENGTH(UNNAMED_FIELDS) - 1)];
    }
    if (!preamble.size_line.data) {
        Text place = preamble.entries.length ? preamble.entries : text_from(head, head.length - 1);
        return load_report_fail(report, ERROR_INVALID, source_origin(source, head, place),
                                "expected the size line: the numbers of rows, columns and entries; "
                                "if the file has none, pass --format edges");
    }
    matrix->size_line = source_origin(source, head, preamble.size_line);
    if (!preamble.banner.data && !source->options.format && !source_is_named(source, ".mtx")) {
        notify(arena_context(arena),
               "%s:%" PRIu64 ": this is read as the size of a matrix; if it is an edge, pass "
               "--format edges",
               source->path, origin_line(matrix->size_line));
    }
    *reader = (FormatReader){SPLIT_LINES, head.length - preamble.entries.length, matrix,
                             read_entries, .finish = finish_matrix};
    return adopt_size(matrix, preamble.size);
}

/* Whatever the file's name, it is a matrix if its first line is a size that the other lines agree
 * with. */
static int recognise_matrix(const Source *source, Text head) {
    Preamble preamble = read_preamble(head);
    if (preamble.banner.data) {
        return 100;
    }
    MatrixSize size = preamble.size;
    bool is_square = size.rows == size.columns;
    bool is_sized = preamble.size_line.data && !matrix_line_is_skipped(preamble.size_line) &&
                    size.entries >= (is_square ? 2 : FEWEST_TELLING_ENTRIES) &&
                    !konect_header(head).directedness &&
                    matrix_size_fits(size, preamble.entries, head.length < HEAD_BYTES);
    return is_sized || source_is_named(source, ".mtx") ? 30 : 0;
}

const Format MATRIX_MARKET_FORMAT = {"mtx", recognise_matrix, open_matrix};
