#include "loader/formats/list_layout.h"

#include "loader/formats/edge_list.h"
#include "loader/formats/list_comments.h"
#include "loader/formats/python_literal.h"
#include "loader/table/first_row.h"

#include <inttypes.h>

enum {
    SAMPLE_LINES = 64,
    MOST_TITLES = 8,
    FEWEST_BELOW_TITLE = 3, /* Lines of integers that it takes to doubt a line of words. */
    WEIGHTED_WIDTH = 3,
};

static const char SEPARATORS[] = LIST_SEPARATORS;

/* The first lines that are neither blank nor comments. */
typedef struct LineSample {
    Text lines[SAMPLE_LINES];
    size_t count;
} LineSample;

static Text before_dictionary(Text line) {
    size_t start = python_dictionary_start(line);
    return (Text){line.data, start < line.length ? start - 1 : start};
}

static bool is_number(Text word) {
    return word_is_integer(word) || cell_readings(word, (Locale){'.'}) & READING_SOME_NUMBER;
}

static bool begins_with_numbers(Text line, size_t count) {
    Text words[ID_COLUMNS];
    line_words(line, words, count);
    return is_number(words[0]) && is_number(words[count - 1]);
}

/* The most preferred separator that occurs outside quotes. */
static char first_separator_in(Text text) {
    const char *best = strchr(SEPARATORS, ' ');
    bool is_quoted = false;
    for (size_t at = 0; at < text.length; at++) {
        bool may_open = !at || text.data[at - 1] == '"' || strchr(SEPARATORS, text.data[at - 1]);
        is_quoted ^= text.data[at] == '"' && (is_quoted || may_open);
        const char *found =
            is_quoted ? NULL : memchr(SEPARATORS, text.data[at], (size_t)(best - SEPARATORS));
        best = found ? found : best;
    }
    return *best;
}

/* The separator that a line suggests by itself. A comma in `a b 0,5` is a decimal mark. */
static char separator_of(Text line) {
    line = text_trim(line);
    Text rest = line;
    Text first;
    Text second;
    line_take_word(&rest, &first);
    line_take_word(&rest, &second);
    if (line_is_integer_pair(line)) {
        return text_trim(first).length ? text_trim(first).data[0] : ' ';
    }
    bool has_spaces = first_separator_in(first) == ' ' && first_separator_in(second) == ' ';
    return has_spaces && cell_readings(rest, (Locale){0}) & READING_SOME_NUMBER
               ? ' '
               : first_separator_in(line);
}

/* Lines with a mark count only if there are no others, as among hashtags. */
static LineSample sample_of(Text text) {
    LineSample plain = {0};
    LineSample marked = {0};
    while (text.length && plain.count < SAMPLE_LINES) {
        Text line = lines_take(&text);
        Text trimmed = text_trim(line);
        if (trimmed.length && !text_is_marked(trimmed)) {
            plain.lines[plain.count++] = line;
        } else if (trimmed.length && marked.count < SAMPLE_LINES &&
                   list_mark_may_begin_id(trimmed)) {
            marked.lines[marked.count++] = line;
        }
    }
    return plain.count ? plain : marked;
}

/* Tabs alone are preferred to any blanks, so that ids further down may hold spaces. */
static char choose_separator(const LineSample *sample) {
    size_t votes[sizeof SEPARATORS] = {0};
    size_t best = 0;
    for (size_t i = 0; i < sample->count; i++) {
        Text line = text_trim(before_dictionary(sample->lines[i]));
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
static void drop_aligning_tabs(const ListLayout *layout, DelimitedRow *row) {
    size_t kept = 0;
    if (layout->separator != '\t' || row->cells.count == layout->usual) {
        return;
    }
    VECTOR_EACH(cell, &row->cells) {
        row->cells.items[kept] = *cell;
        kept += cell->quoted || cell_text(*cell).length;
    }
    row->cells.count = kept;
}

/* A lone # after the ids begins a comment, and a spreadsheet puts a dictionary in quotes. */
static void take_tail(const ListLayout *layout, ListLine *line) {
    DelimitedRow *row = &line->row;
    for (size_t i = list_id_count(layout); i < row->cells.count; i++) {
        DelimitedCell cell = row->cells.items[i];
        if (!cell.quoted && cell.text.length && cell.text.data[0] == '#' &&
            (cell.text.length == 1 || cell.text.data[1] == ' ') &&
            (layout->separator == ' ' || layout->separator == '\t')) {
            row->cells.count = i;
        }
    }
    row->cells.count = row_width(row);
    if (layout->kind == KIND_EDGE && row->cells.count == WEIGHTED_WIDTH &&
        !line->dictionary.length && row->cells.items[2].quoted &&
        text_starts_with(row->cells.items[2].text, text_of("{"))) {
        line->dictionary = row->cells.items[--row->cells.count].text;
    }
}

/* A line of two integers may have another separator than its file, since integers cannot contain
 * one. */
bool list_line_split(const ListLayout *layout, Text text, ListLine *line) {
    DelimitedRow *row = &line->row;
    Text cells = layout->kind == KIND_EDGE ? before_dictionary(text) : text;
    line->dictionary = text_from(text, SMALLER(cells.length + 1, text.length));
    TRY(row_take(row, &(Text){cells.data, cells.length}, layout->separator));
    drop_aligning_tabs(layout, row);
    bool may_differ =
        layout->kind == KIND_EDGE && (row->cells.count == 1 || layout->separator == ' ');
    if (may_differ && line_is_integer_pair(cells) && separator_of(cells) != layout->separator) {
        TRY(row_take(row, &(Text){cells.data, cells.length}, separator_of(cells)));
    }
    take_tail(layout, line);
    row->text = text;
    return true;
}

CellReadings list_weight_readings(Text cell, Locale locale) {
    CellReadings readings = cell_readings(cell, locale) & ~READING_NOT_FINITE;
    Value number;
    if (readings & (READING_POINT_REAL | READING_COMMA_REAL | READING_MISSING)) {
        return readings;
    }
    return number_parse(cell, VALUE_LONG, &number) == PARSED     ? READINGS_OF_INTEGER
           : number_parse(cell, VALUE_DOUBLE, &number) == PARSED ? READINGS_OF_REAL
                                                                 : 0;
}

/* How many lines of words stand above nothing but lines of numbers. */
static size_t count_titles(const LineSample *sample) {
    size_t titles = 0;
    while (titles < sample->count && !begins_with_numbers(sample->lines[titles], 1)) {
        titles++;
    }
    for (size_t i = titles; i < sample->count; i++) {
        if (!begins_with_numbers(sample->lines[i], 2)) {
            return 0;
        }
    }
    return titles <= MOST_TITLES && sample->count - titles >= FEWEST_BELOW_TITLE ? titles : 0;
}

static size_t offset_after(Text head, Text line) {
    size_t end = (size_t)(line.data - head.data) + line.length;
    return end + line_end_length(text_from(head, end));
}

/* A line of words that could not be an edge is a title. One that could may be a header, which is an
 * error unless a flag decides. */
static bool skip_titles(const LoadReport *report, Text head, ListLine *line, ListLayout *layout) {
    const FileOptions *options = &layout->source->options;
    LineSample sample = sample_of(text_from(head, layout->start));
    size_t titles = count_titles(&sample);
    for (size_t i = 0; i < titles; i++) {
        Text text = sample.lines[i];
        Origin origin = source_origin(layout->source, head, text);
        TRY(list_line_split(layout, text, line));
        const DelimitedRow *row = &line->row;
        bool may_be_edge = row->cells.count == 2 ||
                           (row->cells.count > 2 &&
                            list_weight_readings(cell_text(row->cells.items[2]), layout->locale));
        if (line->dictionary.length || (may_be_edge && (options->format || options->header))) {
            return true;
        }
        if (may_be_edge) {
            return load_report_fail(
                report, ERROR_INVALID, origin,
                "\"%.*s\" may be a title or an edge, since all ids below it are "
                "numbers; pass --header yes to skip it, or --header no",
                TEXT_ARGUMENTS(text));
        }
        notify(arena_context(report->arena), "%s:%" PRIu64 ": skipped the title \"%.*s\"",
               layout->source->path, origin_line(origin), TEXT_ARGUMENTS(text));
        layout->start = offset_after(head, text);
    }
    return true;
}

/* Further columns, such as KONECT's times, are kept if most lines have them. */
static bool measure_widths(const LineSample *sample, ListLine *line, ListLayout *layout) {
    size_t widths[SAMPLE_LINES];
    for (size_t i = 0; i < sample->count; i++) {
        TRY(list_line_split(layout, sample->lines[i], line));
        widths[i] = line->row.cells.count;
    }
    for (size_t i = 0; i < sample->count; i++) {
        size_t as_wide = 0;
        for (size_t k = 0; k < sample->count; k++) {
            as_wide += widths[k] >= widths[i];
        }
        layout->usual =
            2 * as_wide > sample->count ? LARGER(layout->usual, widths[i]) : layout->usual;
    }
    layout->width = LARGER(layout->usual, layout->kind == KIND_EDGE ? WEIGHTED_WIDTH : 1);
    return true;
}

static bool survey_ids(const LoadReport *report, Text head, ListLine *line, ListLayout *layout) {
    IdSurvey survey = {0};
    Text rest = text_from(head, layout->start);
    Origin origin = source_origin(layout->source, head, rest);
    for (size_t rows = 0; rest.length && rows < ID_SURVEY_ROWS; origin++) {
        LineKind kind;
        TRY(list_line_read(layout, lines_take(&rest), line, &kind));
        bool counts =
            kind == LINE_RECORD && !line->row.problem && (rest.length || head.length < HEAD_BYTES);
        for (size_t i = 0; counts && i < SMALLER(line->row.cells.count, list_id_count(layout));
             i++) {
            id_survey_note(&survey, i, cell_text(line->row.cells.items[i]), origin);
        }
        rows += counts;
    }
    return id_survey_choose(&survey, report, layout->source, layout->spellings);
}

bool list_layout_find(Arena *arena, const LoadReport *report, Text head, ListLayout *layout) {
    const FileOptions *options = &layout->source->options;
    char given = source_separator(layout->source, head, &layout->start);
    LineSample sample = sample_of(text_from(head, layout->start));
    layout->separator = given ? given : choose_separator(&sample);
    layout->locale = options->locale;
    layout->locale.favours_comma = layout->separator == ';';

    ListLine line = {{arena}};
    TRY(layout->kind != KIND_EDGE || skip_titles(report, head, &line, layout));
    sample = sample_of(text_from(head, layout->start));
    if (options->header == HEADER_PRESENT && sample.count) {
        layout->start = offset_after(head, sample.lines[0]);
        sample = sample_of(text_from(head, layout->start));
    }
    bool has_numbered_sources = true;
    for (size_t i = 0; i < sample.count; i++) {
        has_numbered_sources &=
            begins_with_numbers(sample.lines[i], 1) || !line_words(sample.lines[i], NULL, 0);
    }
    return measure_widths(&sample, &line, layout) &&
           list_comments_survey(report, head, has_numbered_sources, &line, layout) &&
           survey_ids(report, head, &line, layout);
}

/* Whether the first line shows that it is no header. It has no arena, so it cuts lines without
 * regard to quotes. */
static bool begins_with_edge(const LineSample *sample, char separator) {
    Text cells[SAMPLE_LINES][WEIGHTED_WIDTH];
    size_t rows = 0;
    for (size_t i = 0; i < sample->count; i++) {
        Text line = sample->lines[i];
        if (i && text_equal(line, sample->lines[0])) {
            continue;
        }
        for (size_t column = 0; column < WEIGHTED_WIDTH; column++) {
            const char *stop = memchr(line.data, separator, line.length);
            size_t length = stop ? (size_t)(stop - line.data) : line.length;
            cells[rows][column] = text_trim((Text){line.data, length});
            line = text_from(line, length + (stop != NULL));
        }
        rows++;
    }
    FirstRow first = {cells[0], WEIGHTED_WIDTH, {cells[1], rows - 1, WEIGHTED_WIDTH}, {0, 1}};
    return !rows || begins_with_numbers(sample->lines[0], 2) ||
           first_row_judge(&first) == HEADER_ABSENT;
}

/* Whether the file begins with titles that fill only their first cell, as "Roads of the north,,"
 * does above "1,2,5". */
static bool has_narrow_title(const LineSample *sample) {
    size_t titles = count_titles(sample);
    char separator = choose_separator(sample);
    for (size_t i = 0; i < titles; i++) {
        Text line = sample->lines[i];
        const char *first = memchr(line.data, separator, line.length);
        TRY(!first || !line_words(text_from(line, (size_t)(first - line.data)), NULL, 0));
    }
    return titles > 0;
}

int list_layout_confidence(const Source *source, Text head) {
    size_t start;
    char given = source_separator(source, head, &start);
    LineSample sample = sample_of(text_from(head, start));
    Text first = sample.count ? sample.lines[0] : text_of("");
    const FileOptions *options = &source->options;
    bool has_flags = options->id_column || options->from_column || options->to_column;
    bool has_dictionary = python_dictionary_start(first) < first.length ||
                          memmem(first.data, first.length, "\"{'", strlen("\"{'"));
    if (has_dictionary && !has_flags && first.data[0] != '{' && !options->header) {
        return 65;
    }
    bool is_likely = begins_with_edge(&sample, given ? given : choose_separator(&sample)) ||
                     has_narrow_title(&sample);
    return is_likely ? 15 : 5;
}
