/* Edge lists (SNAP, KONECT, LDBC's .e) and the lists of vertices that go with them (LDBC's .v). */
#include "loader/formats/edge_list.h"

#include "loader/formats/delimited.h"
#include "loader/formats/integer_lines.h"
#include "loader/formats/konect.h"
#include "loader/lines.h"

#include <inttypes.h>

enum {
    SAMPLE_LINES = 64,
    MOST_TITLES = 8,
    FEWEST_BELOW_TITLE = 3, /* Lines of integers that it takes to doubt a line of words. */
    WEIGHTED_WIDTH = 3,
};

/* In the order in which they are preferred, where a line has several. */
static const char SEPARATORS[] = "\t;,| ";

typedef struct List {
    const Source *source;
    ElementKind kind;
    char separator;
    Locale locale;
    Konect konect;
    size_t usual; /* How many cells most lines have. */
    size_t width; /* The most cells that a line may have. */
    Text *keys;   /* By cell. */
} List;

/* The first lines that are neither blank nor comments. */
typedef struct Sample {
    size_t start;   /* Of what follows a sep= line. */
    char separator; /* As that, or a flag, gives it. */
    Text lines[SAMPLE_LINES];
    size_t count;
} Sample;

/* How many cells of a line are ids. */
static size_t id_count(const List *list) {
    return list->kind == KIND_EDGE ? 2 : 1;
}

static uint64_t line_number(Text head, Text line) {
    return 1 + lines_count(head, (size_t)(line.data - head.data));
}

static bool is_comment_or_blank(Text line) {
    line = text_trim(line);
    return !line.length || line.data[0] == '#' || line.data[0] == '%';
}

static bool is_separator(char byte) {
    return byte && strchr(SEPARATORS, byte);
}

/* Takes the text up to the next of any separator, and the separators after it. */
static Text take_word(Text *line, Text *parting) {
    Text word = {line->data, 0};
    while (word.length < line->length && !is_separator(line->data[word.length])) {
        word.length++;
    }
    *parting = (Text){word.data + word.length, 0};
    while (word.length + parting->length < line->length &&
           is_separator(parting->data[parting->length])) {
        parting->length++;
    }
    *line = text_from(*line, word.length + parting->length);
    return word;
}

static bool is_integer(Text word) {
    Value number;
    if (word.length > 2 && word.data[0] == '"' && word.data[word.length - 1] == '"') {
        word = (Text){word.data + 1, word.length - 2};
    }
    return number_parse(word, VALUE_LONG, &number) != PARSED_MALFORMED;
}

bool line_is_integer_pair(Text line) {
    Text parting;
    line = text_trim(line);
    Text first = take_word(&line, &parting);
    return is_integer(first) && is_integer(take_word(&line, &parting));
}

static char first_separator_in(Text text) {
    const char *separator = SEPARATORS;
    while (separator[1] && !memchr(text.data, *separator, text.length)) {
        separator++;
    }
    return *separator;
}

/* The separator that a line suggests by itself. A comma in `a b 0,5` is a decimal mark. */
static char separator_of(Text line) {
    line = text_trim(line);
    Text rest = line;
    Text first;
    Text second;
    take_word(&rest, &first);
    take_word(&rest, &second);
    if (line_is_integer_pair(line)) {
        return text_trim(first).length ? text_trim(first).data[0] : ' ';
    }
    bool has_spaces = first_separator_in(first) == ' ' && first_separator_in(second) == ' ';
    return has_spaces && cell_readings(rest, (Locale){0}) & READING_SOME_NUMBER
               ? ' '
               : first_separator_in(line);
}

static Sample sample_of(const Source *source, Text head) {
    Sample sample = {0};
    sample.separator = source_separator(source, head, &sample.start);
    head = text_from(head, sample.start);
    while (head.length && sample.count < SAMPLE_LINES) {
        sample.lines[sample.count] = lines_take(&head);
        sample.count += !is_comment_or_blank(sample.lines[sample.count]);
    }
    return sample;
}

/* Tabs alone are preferred to any blanks, so that ids further down may hold spaces. */
static char choose_separator(const Sample *sample) {
    size_t votes[sizeof SEPARATORS] = {0};
    size_t best = 0;
    if (sample->separator) {
        return sample->separator;
    }
    for (size_t i = 0; i < sample->count; i++) {
        Text line = text_trim(sample->lines[i]);
        char separator = memchr(line.data, ' ', line.length) || first_separator_in(line) != '\t'
                             ? separator_of(line)
                             : '\t';
        votes[strchr(SEPARATORS, separator) - SEPARATORS]++;
    }
    for (size_t i = 0; i < strlen(SEPARATORS); i++) {
        best = votes[i] >= votes[best] ? i : best;
    }
    return SEPARATORS[best];
}

/* Tabs may be there to align, unless the line needs all of them to have the usual cells. */
static void drop_aligning_tabs(const List *list, Row *row) {
    size_t kept = 0;
    if (list->separator != '\t' || row->cells.count == list->usual) {
        return;
    }
    VECTOR_EACH(cell, &row->cells) {
        row->cells.items[kept] = *cell;
        kept += cell->quoted || cell_text(*cell).length;
    }
    row->cells.count = kept;
}

/* Integers may be parted in any way, since they hold no separators. */
static bool split_line(const List *list, Text line, Row *row) {
    TRY(row_take(row, &(Text){line.data, line.length}, list->separator));
    drop_aligning_tabs(list, row);
    bool may_differ = list->kind == KIND_EDGE && (row->cells.count == 1 || list->separator == ' ');
    if (may_differ && line_is_integer_pair(line) && separator_of(line) != list->separator) {
        TRY(row_take(row, &(Text){line.data, line.length}, separator_of(line)));
    }
    row->cells.count = row_width(row);
    return true;
}

/* NetworkX writes the properties of an edge after its ends, as `{}` or `{'weight': 3}`. */
static void unwrap_weight(Row *row) {
    Cell *cells = row->cells.items;
    if (row->cells.count == 3 && text_is(cells[2].text, "{}")) {
        row->cells.count--;
    } else if (row->cells.count == 4 && text_is(cells[2].text, "{'" WEIGHT_KEY "':") &&
               text_ends_with(cells[3].text, text_of("}"))) {
        cells[2].text = (Text){cells[3].text.data, cells[3].text.length - 1};
        row->cells.count--;
    }
}

/* A weight is a number even where other cells would stay text, as 007 and NaN do. */
static Readings weight_readings(Text cell, Locale locale) {
    Readings readings = cell_readings(cell, locale) & ~READING_NOT_FINITE;
    Value number;
    if (readings & READING_POINT_REAL || readings & READING_COMMA_REAL) {
        return readings;
    }
    return number_parse(cell, VALUE_LONG, &number) == PARSED     ? READINGS_OF_INTEGER
           : number_parse(cell, VALUE_DOUBLE, &number) == PARSED ? READINGS_OF_REAL
                                                                 : 0;
}

static bool add_row(const List *list, const Row *row, Record *record, RecordProperty *properties,
                    Appender *appender) {
    const Cell *cells = row->cells.items;
    size_t ids = id_count(list);
    if (row->cells.count < ids || !cell_text(cells[0]).length ||
        !cell_text(cells[ids - 1]).length) {
        return appender_reject(appender, record, "%s, and the line is \"%.*s\"",
                               ids == 2 ? "an edge needs two ids" : "a vertex needs an id",
                               TEXT_ARGUMENTS(row->text));
    }
    if (row->cells.count > list->width) {
        return appender_reject(appender, record, "the line has %zu cells, where %zu are the most",
                               row->cells.count, list->width);
    }
    *(ids == 2 ? &record->from : &record->id) =
        id_normal_of_text(value_of_text(VALUE_STRING, cell_text(cells[0])));
    if (ids == 2) {
        record->to = value_of_text(VALUE_STRING, cell_text(cells[1]));
    }

    for (size_t i = ids; i < row->cells.count; i++) {
        Text cell = cell_text(cells[i]);
        bool is_weight = ids == 2 && i == 2;
        Readings readings = (is_weight ? weight_readings : cell_readings)(cell, list->locale);
        if (cell.length && !readings) {
            return appender_reject(appender, record,
                                   "the weight \"%.*s\" is not a number that a double can hold",
                                   TEXT_ARGUMENTS(cell));
        }
        properties[record->property_count] =
            (RecordProperty){list->keys[i], value_of_text(VALUE_STRING, cell), readings};
        record->property_count += cell.length > 0;
    }
    return appender_add(appender, record);
}

static bool read_list(void *state, Piece piece, Appender *appender, Arena *scratch) {
    const List *list = state;
    Text label = source_label(list->source);
    Row row = {scratch};
    IntegerLines integers;
    integer_lines_begin(&integers, list->separator, list->locale);
    RecordProperty *properties;
    TRY(ALLOCATE(scratch, properties, list->width));
    for (Origin origin = origin_of(list->source->number, piece.line); piece.text.length;) {
        if (list->kind == KIND_EDGE) {
            PlainEdges edges = integer_lines_take(&integers, &piece.text, origin);
            if (edges.count) {
                edges.directedness = list->konect.directedness;
                TRY(appender_add_edges(appender, label, &edges));
                origin += edges.count;
                continue;
            }
        }
        Record record = {list->kind,
                         origin++,
                         lines_take(&piece.text),
                         label,
                         .properties = properties,
                         .directedness = list->konect.directedness};
        if (is_comment_or_blank(record.text)) {
            continue;
        }
        TRY(split_line(list, record.text, &row));
        row_check_encoding(&row);
        unwrap_weight(&row);
        TRY(row.problem ? appender_reject(appender, &record, "%s", row.problem)
                        : !row_width(&row) || add_row(list, &row, &record, properties, appender));
    }
    return true;
}

/* How many lines of words stand above nothing but lines of integers. */
static size_t count_titles(const Sample *sample) {
    size_t titles = 0;
    for (; titles < sample->count; titles++) {
        Text line = text_trim(sample->lines[titles]);
        Text parting;
        if (is_integer(take_word(&line, &parting)) || line_is_integer_pair(sample->lines[titles])) {
            break;
        }
    }
    for (size_t i = titles; i < sample->count; i++) {
        if (!line_is_integer_pair(sample->lines[i])) {
            return 0;
        }
    }
    return titles <= MOST_TITLES && sample->count - titles >= FEWEST_BELOW_TITLE ? titles : 0;
}

/* A line of words that could not be an edge is a title. One that could may be a header, and is
 * not guessed at. */
static bool skip_titles(const List *list, LoadReport *report, Text head, Row *row,
                        size_t *skipped) {
    Sample sample = sample_of(list->source, head);
    size_t titles = count_titles(&sample);
    for (size_t i = 0; i < titles; i++) {
        Text line = sample.lines[i];
        size_t offset = (size_t)(line.data - head.data);
        Origin origin = origin_of(list->source->number, line_number(head, line));
        TRY(split_line(list, line, row));
        const Cell *cells = row->cells.items;
        bool may_be_edge =
            row->cells.count == 2 ||
            (row->cells.count > 2 && weight_readings(cell_text(cells[2]), list->locale));
        if (may_be_edge && list->source->options.format) {
            return true;
        }
        if (may_be_edge) {
            return load_report_fail(
                report, ERROR_INVALID, origin,
                "\"%.*s\" may be a title or an edge, since all ids below it are "
                "integers; put # before a title, or pass --format edges",
                TEXT_ARGUMENTS(line));
        }
        notify(arena_context(report->arena), "%s:%" PRIu64 ": skipped the title \"%.*s\"",
               list->source->path, origin_line(origin), TEXT_ARGUMENTS(line));
        *skipped = offset + line.length + line_end_length(text_from(head, offset + line.length));
    }
    return true;
}

/* Further columns, such as KONECT's times, are kept if most lines have them. */
static bool name_columns(Arena *arena, List *list, Text head, Row *row) {
    Sample sample = sample_of(list->source, head);
    size_t widths[SAMPLE_LINES];
    for (size_t i = 0; i < sample.count; i++) {
        TRY(split_line(list, sample.lines[i], row));
        unwrap_weight(row);
        widths[i] = row->cells.count;
    }
    for (size_t i = 0; i < sample.count; i++) {
        size_t as_wide = 0;
        for (size_t k = 0; k < sample.count; k++) {
            as_wide += widths[k] >= widths[i];
        }
        list->usual = 2 * as_wide > sample.count ? LARGER(list->usual, widths[i]) : list->usual;
    }
    list->width = LARGER(list->usual, list->kind == KIND_EDGE ? WEIGHTED_WIDTH : 1);

    TRY(ALLOCATE(arena, list->keys, list->width));
    for (size_t i = 0; i < list->width; i++) {
        const char *key = list->kind == KIND_EDGE && i == 2
                              ? WEIGHT_KEY
                              : arena_format(arena, "column%zu", i + 1);
        TRY(key);
        list->keys[i] = text_of(key);
    }
    return true;
}

static bool check_first_ids(const List *list, Text head, Text line, Row *row) {
    TRY(split_line(list, line, row));
    for (size_t i = 0; i < SMALLER(row->cells.count, id_count(list)); i++) {
        source_check_id(arena_context(row->arena), list->source, line_number(head, line),
                        cell_text(row->cells.items[i]));
    }
    return true;
}

static bool open_list(Arena *arena, LoadReport *report, List list, Text head, Reader *reader) {
    Sample sample = sample_of(list.source, head);
    list.separator = choose_separator(&sample);
    list.konect = konect_header(head);
    list.locale = list.source->options.locale;
    list.locale.favours_comma = list.separator == ';';

    Row row = {arena};
    List *kept;
    TRY(ALLOCATE(arena, kept, 1));
    *kept = list;
    *reader = (Reader){SPLIT_LINES, sample.start, kept, read_list};
    TRY(list.kind != KIND_EDGE || skip_titles(kept, report, head, &row, &reader->skipped));
    TRY(!sample.count || check_first_ids(kept, head, sample.lines[0], &row));
    return name_columns(arena, kept, text_from(head, reader->skipped), &row);
}

static bool open_edges(Arena *arena, LoadReport *report, const Source *source, Text head,
                       bool whole, Reader *reader) {
    (void)whole;
    return open_list(arena, report, (List){source, KIND_EDGE}, head, reader);
}

static bool open_vertices(Arena *arena, LoadReport *report, const Source *source, Text head,
                          bool whole, Reader *reader) {
    (void)whole;
    return open_list(arena, report, (List){source, KIND_VERTEX}, head, reader);
}

/* Whether the first line shows that it is no header: by its numbers, or by an id that recurs. */
static bool begins_with_edge(const Sample *sample) {
    char separator = choose_separator(sample);
    Text ends[SAMPLE_LINES][2];
    for (size_t i = 0; i < sample->count; i++) {
        Text line = sample->lines[i];
        for (size_t end = 0; end < 2; end++) {
            const char *stop = memchr(line.data, separator, line.length);
            size_t length = stop ? (size_t)(stop - line.data) : line.length;
            ends[i][end] = text_trim((Text){line.data, length});
            line = text_from(line, length + (stop != NULL));
            if (i && ends[i][end].length &&
                (text_equal(ends[i][end], ends[0][!end]) ||
                 (text_equal(ends[i][end], ends[0][end]) &&
                  !text_equal(sample->lines[i], sample->lines[0])))) {
                return true;
            }
        }
        if (i == 0 && (line_is_integer_pair(sample->lines[0]) ||
                       cell_readings(text_trim(line), (Locale){0}) & READING_SOME_NUMBER)) {
            return true;
        }
    }
    return sample->count == 0;
}

static int recognise_edges(const Source *source, Text head) {
    Sample sample = sample_of(source, head);
    return !head_is_text(head) ? 0 : begins_with_edge(&sample) ? 15 : 5;
}

static int recognise_vertices(const Source *source, Text head) {
    return head_is_text(head) && source_is_named(source, ".v") ? 20 : 0;
}

const Format EDGE_LIST_FORMAT = {"edges", recognise_edges, open_edges};
const Format VERTEX_LIST_FORMAT = {"vertices", recognise_vertices, open_vertices};
