#include "loader/formats/delimited.h"

#include "loader/lines.h"

enum {
    MOST_CELLS = MOST_KEYS,
    TEXT_PROBE = 1024,
};

#define EACH_BYTE UINT64_C(0x0101010101010101)

static const char OPEN_QUOTE[] = "a quote is opened and never closed";
static const char TEXT_AFTER_QUOTE[] =
    "text follows the closing quote of a cell; within quotes, write \" as \"\"";
static const char BACKSLASHED_QUOTE[] =
    "text follows the closing quote of a cell; if a backslash escapes quotes, pass --escape '\\'";

static bool is_blank(char byte, char separator) {
    return byte == ' ' || (byte == '\t' && separator == ' ');
}

static const char *skip_blanks(const char *at, const char *end, char separator) {
    while (at < end && is_blank(*at, separator)) {
        at++;
    }
    return at;
}

static bool ends_cell(const char *at, const char *end, char separator) {
    return at == end || *at == separator || is_line_end(*at) || (*at == '\t' && separator == ' ');
}

/* The top bit of each byte that is below `limit`. It is exact up to the first of them. */
static uint64_t bytes_below(uint64_t word, unsigned char limit) {
    return (word - EACH_BYTE * limit) & ~word & EACH_BYTE << 7;
}

/* Scans eight bytes at a time, up to the separator or a control character. */
static const char *find_cell_end(const char *at, const char *end, char separator) {
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t stops =
            bytes_below(word ^ EACH_BYTE * (unsigned char)separator, 1) | bytes_below(word, ' ');
        if (stops) {
            at += __builtin_ctzll(stops) / 8;
            break;
        }
    }
    while (!ends_cell(at, end, separator)) {
        at++;
    }
    return at;
}

static bool undouble_quotes(Arena *arena, Text *text) {
    char *copy;
    size_t length = 0;
    TRY(ALLOCATE(arena, copy, text->length));
    for (size_t at = 0; at < text->length; at += text->data[at] == '"' ? 2 : 1) {
        copy[length++] = text->data[at];
    }
    *text = (Text){copy, length};
    return true;
}

/* Moves `*at` from an opening quote to the end of the cell. */
static bool take_quoted(DelimitedRow *row, const char **at, const char *end, char separator,
                        DelimitedCell *cell) {
    const char *start = *at + 1;
    const char *quote = memchr(start, '"', (size_t)(end - start));
    bool has_doubled = false;
    while (quote && quote + 1 < end && quote[1] == '"') {
        has_doubled = true;
        quote = memchr(quote + 2, '"', (size_t)(end - quote - 2));
    }
    if (!quote) {
        row->problem = OPEN_QUOTE;
        return true;
    }
    *cell = (DelimitedCell){{start, (size_t)(quote - start)}, true};
    *at = separator == ' ' ? quote + 1 : skip_blanks(quote + 1, end, separator);
    row->lines += lines_count(cell->text, cell->text.length);
    if (!ends_cell(*at, end, separator)) {
        row->problem = quote[-1] == '\\' ? BACKSLASHED_QUOTE : TEXT_AFTER_QUOTE;
    }
    return !has_doubled || undouble_quotes(row->arena, &cell->text);
}

/* An escape stays before a byte that needs none, so that \N and \; keep their meanings. */
static bool unescape(const DelimitedRow *row, char separator, DelimitedCell *cell) {
    Text text = cell->text;
    char *copy;
    TRY(ALLOCATE(row->arena, copy, text.length));
    cell->text = (Text){copy, 0};
    for (size_t at = 0; at < text.length; at++) {
        char next = at + 1 < text.length ? text.data[at + 1] : '\n';
        bool is_special = next == '"' || next == row->escape || next == separator;
        at += text.data[at] == row->escape ? is_special : cell->quoted && text.data[at] == '"';
        copy[cell->text.length++] = text.data[at];
    }
    return true;
}

/* Moves `*at` over a cell of a file that has an escape. Doubled quotes count there too. */
static bool take_escaped(DelimitedRow *row, const char **at, const char *end, char separator,
                         DelimitedCell *cell) {
    cell->quoted = *at < end && **at == '"';
    const char *start = cell->quoted ? *at + 1 : cell->text.data;
    const char *next = *at + cell->quoted;
    bool has_escapes = false;
    for (; next < end; next++) {
        bool is_last = next + 1 == end || (!cell->quoted && is_line_end(next[1]));
        if (*next == row->escape && is_last && !cell->quoted) {
            row->problem = "the line ends with an escape; quote a cell that holds a line end";
            return true;
        }
        if (!is_last &&
            (*next == row->escape || (cell->quoted && *next == '"' && next[1] == '"'))) {
            has_escapes = true;
            next++;
        } else if (cell->quoted ? *next == '"' : ends_cell(next, end, separator)) {
            break;
        }
    }
    cell->text = (Text){start, (size_t)(next - start)};
    *at = next;
    if (cell->quoted && next == end) {
        row->problem = OPEN_QUOTE;
    } else if (cell->quoted) {
        *at = separator == ' ' ? next + 1 : skip_blanks(next + 1, end, separator);
        row->lines += lines_count(cell->text, cell->text.length);
        row->problem = ends_cell(*at, end, separator) ? NULL : TEXT_AFTER_QUOTE;
    }
    return !has_escapes || unescape(row, separator, cell);
}

static bool take_cell(DelimitedRow *row, const char **at, const char *end, char separator) {
    DelimitedCell cell = {{*at, 0}};
    const char *next = skip_blanks(*at, end, separator);
    if (row->escape) {
        TRY(take_escaped(row, &next, end, separator, &cell));
    } else if (next < end && *next == '"') {
        TRY(take_quoted(row, &next, end, separator, &cell));
    } else {
        next = find_cell_end(next, end, separator);
        cell.text.length = (size_t)(next - *at);
    }
    *at = next;
    if (row->cells.count == MOST_CELLS) {
        row->problem = "the row has more than 65535 cells";
        return true;
    }
    return VECTOR_PUSH(row->arena, &row->cells, cell);
}

/* Ends a row that has a problem where the splitting of the file would. */
static void skip_row(DelimitedRow *row, Text *text, char separator) {
    size_t end = 0;
    Quoting state = QUOTING_MAY_OPEN;
    record_find_end(*text, true, (Delimiters){separator, row->escape}, &end, &state);
    row->lines = lines_count(*text, end);
    row->text = (Text){text->data, end};
    while (row->text.length && is_line_end(row->text.data[row->text.length - 1])) {
        row->text.length--;
    }
    *text = text_from(*text, end);
}

bool row_take(DelimitedRow *row, Text *text, char separator) {
    const char *end = text->data + text->length;
    const char *at = separator == ' ' ? skip_blanks(text->data, end, ' ') : text->data;
    row->cells.count = 0;
    row->lines = 1;
    row->problem = NULL;
    for (;; at += separator != ' ') {
        TRY(take_cell(row, &at, end, separator));
        if (row->problem) {
            skip_row(row, text, separator);
            return true;
        }
        at = separator == ' ' ? skip_blanks(at, end, ' ') : at;
        if (at == end || is_line_end(*at)) {
            break;
        }
    }
    row->text = (Text){text->data, (size_t)(at - text->data)};
    *text = text_from(*text, row->text.length);
    *text = text_from(*text, line_end_length(*text));
    return true;
}

size_t row_width(const DelimitedRow *row) {
    size_t width = row->cells.count;
    while (width && cell_text(row->cells.items[width - 1]).length == 0) {
        width--;
    }
    return width;
}

void row_check_encoding(DelimitedRow *row) {
    if (text_valid_length(row->text) < row->text.length) {
        row->problem = INVALID_TEXT;
    }
}

size_t flag_place(const char *flag) {
    size_t prefix = strlen(COLUMN_PREFIX);
    int64_t place;
    bool is_place =
        flag && strncasecmp(flag, COLUMN_PREFIX, prefix) == 0 &&
        integer_from_canonical((Text){flag + prefix, strcspn(flag + prefix, ":")}, &place) &&
        place > 0;
    return is_place ? (size_t)place : 0;
}

bool head_is_text(Text head) {
    Text first = {head.data, SMALLER(head.length, TEXT_PROBE)};
    first = lines_take(&first);
    return !memchr(first.data, '\0', first.length);
}

char source_separator(const Source *source, Text head, size_t *start) {
    Text rest = head;
    Text line = lines_take(&rest);
    line = text_from(line, text_starts_with(line, text_of("\"")));
    size_t length = strlen("sep=");
    bool declares = line.length > length && text_is_any_case((Text){line.data, length}, "sep=") &&
                    line.data[length] != '"';
    *start = declares ? head.length - rest.length : 0;
    return source->options.separator ? source->options.separator[0]
           : declares                ? line.data[length]
                                     : 0;
}
