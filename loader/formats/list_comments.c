#include "loader/formats/list_comments.h"

#include "loader/formats/edge_list.h"
#include "loader/table/end_names.h"

#include <ctype.h>

enum {
    MOST_SURVEYED = 4096, /* Lines that hold a mark. */
    MOST_COMMENTS = 8, /* Lines such as "#nodes 5" that pass for comments in a list of numbers. */
};

static size_t mark_number(char mark) {
    return mark == COMMENT_MARKS[1];
}

bool list_mark_may_begin_id(Text text) {
    Text parting;
    Text word = line_take_word(&text, &parting);
    if (word.length == 1) {
        return parting.length == 1 && parting.data[0] != ' ';
    }
    bool has_letters = false;
    for (size_t at = 1; at < word.length; at++) {
        has_letters |= isalnum((unsigned char)word.data[at]) || word.data[at] & 0x80;
    }
    return has_letters && word.data[word.length - 1] != ':';
}

static bool has_marked_target(const ListLayout *layout, const ListLine *line) {
    TRY(layout->kind == KIND_EDGE && line->row.cells.count > 1);
    Text target = cell_text(line->row.cells.items[1]);
    return text_is_marked(target) && list_mark_may_begin_id(target);
}

/* Whether a line that was split has the cells of a record, or at least the ids. */
static bool has_shape_of_record(const ListLayout *layout, const ListLine *line) {
    size_t count = line->row.cells.count;
    TRY(!line->row.problem && count >= list_id_count(layout));
    Text weight =
        layout->kind == KIND_EDGE && count > 2 ? cell_text(line->row.cells.items[2]) : (Text){0};
    return has_marked_target(layout, line) ||
           (count <= layout->width &&
            (!weight.length || list_weight_readings(weight, layout->locale)));
}

bool list_line_read(const ListLayout *layout, Text text, ListLine *line, LineKind *kind) {
    Text trimmed = text_trim(text);
    if (!text_is_marked(trimmed)) {
        *kind = trimmed.length ? LINE_RECORD : LINE_SKIPPED;
        return !trimmed.length || list_line_split(layout, text, line);
    }
    MarkedLines marked = layout->marked[mark_number(trimmed.data[0])];
    *kind = LINE_SKIPPED;
    if (marked != MARKED_COMMENTS && list_mark_may_begin_id(trimmed)) {
        TRY(list_line_split(layout, text, line));
        *kind = marked == MARKED_RECORDS            ? LINE_RECORD
                : has_shape_of_record(layout, line) ? LINE_DOUBTFUL
                                                    : LINE_SKIPPED;
    }
    return true;
}

/* Takes the lines up to the next that holds the mark, and returns that one; or empty text. */
static Text take_line_with(Text *text, char mark) {
    const char *at = memchr(text->data, mark, text->length);
    while (at && at > text->data && !is_line_end(at[-1])) {
        at--;
    }
    *text = text_from(*text, at ? (size_t)(at - text->data) : text->length);
    return lines_take(text);
}

/* Decides what the lines that begin with `mark` are. They are records if some target begins with it
 * too. */
static bool survey_mark(const ListLayout *layout, Text head, char mark, bool has_numbered_sources,
                        ListLine *line, MarkedLines *marked) {
    size_t comment_count = 0;
    for (size_t i = 0; head.length && i < MOST_SURVEYED; i++) {
        LineKind kind;
        TRY(list_line_read(layout, take_line_with(&head, mark), line, &kind));
        if (kind == LINE_SKIPPED || !line->row.cells.count) {
            continue;
        }
        if (has_marked_target(layout, line) &&
            cell_text(line->row.cells.items[1]).data[0] == mark) {
            *marked = MARKED_RECORDS;
            return true;
        }
        Text source = cell_text(line->row.cells.items[0]);
        comment_count +=
            kind == LINE_DOUBTFUL &&
            !(cell_readings(text_from(source, 1), layout->locale) & READING_SOME_NUMBER);
    }
    *marked =
        has_numbered_sources && comment_count <= MOST_COMMENTS ? MARKED_COMMENTS : MARKED_UNSTATED;
    return true;
}

static bool holds_word(Text text, Text word) {
    const char *end = text.data + text.length;
    for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), word.data, word.length));
         at++) {
        if (at + word.length == end || strchr(LIST_SEPARATORS "\r\n", at[word.length])) {
            return true;
        }
    }
    return false;
}

/* Judges a marked line above the records. It may be a comment, a header such as "#source target",
 * or the first edge. Unless it has the usual names of ends, it counts as an edge only if it has a
 * weight, a marked target, or a source that comes again. */
static bool judge_first_line(const ListLayout *layout, const ListLine *line, Text below,
                             LineKind *kind) {
    const DelimitedRow *row = &line->row;
    bool has_ends = layout->kind == KIND_EDGE && !row->problem && row->cells.count > 1;
    Text source = has_ends ? cell_text(row->cells.items[0]) : (Text){0};
    bool recurs = source.length > 1 && holds_word(below, source);
    if (!has_shape_of_record(layout, line) && !recurs) {
        *kind = LINE_SKIPPED;
    } else if (has_ends && row->cells.count == 2 && !line->dictionary.length &&
               !has_marked_target(layout, line) && !layout->source->options.comments) {
        Text names[] = {text_from(source, 1), cell_text(row->cells.items[1])};
        EndColumns ends;
        TRY(end_names_find(row->arena, names, LENGTH(names), (TableSample){0}, &ends));
        *kind = recurs ? *kind : ends.certainty ? LINE_SKIPPED : LINE_DOUBTFUL;
    }
    return true;
}

static bool skip_first_comments(const LoadReport *report, Text head, ListLine *line,
                                ListLayout *layout) {
    const Source *source = layout->source;
    for (Text rest = text_from(head, layout->start); rest.length;) {
        Text text = lines_take(&rest);
        LineKind kind;
        TRY(list_line_read(layout, text, line, &kind));
        TRY(kind == LINE_SKIPPED || !text_is_marked(text_trim(text)) ||
            judge_first_line(layout, line, rest, &kind));
        if (kind == LINE_DOUBTFUL) {
            text.length = text_valid_length(text);
            return load_report_fail(report, ERROR_INVALID,
                                    origin_of(source->number, 1 + lines_count(head, layout->start)),
                                    "\"%.*s\" " DOUBTFUL_COMMENT, TEXT_ARGUMENTS(text));
        }
        /* The head may end within its last line. */
        if (kind == LINE_RECORD || (!rest.length && head.length >= HEAD_BYTES)) {
            break;
        }
        layout->start = head.length - rest.length;
    }
    return true;
}

bool list_comments_survey(const LoadReport *report, Text head, bool has_numbered_sources,
                          ListLine *line, ListLayout *layout) {
    MarkedLines marked[LENGTH(layout->marked)];
    for (size_t i = 0; i < LENGTH(marked); i++) {
        marked[i] = layout->source->options.comments;
        TRY(marked[i] || survey_mark(layout, text_from(head, layout->start), COMMENT_MARKS[i],
                                     has_numbered_sources, line, &marked[i]));
    }
    memcpy(layout->marked, marked, sizeof marked);
    return skip_first_comments(report, head, line, layout);
}
