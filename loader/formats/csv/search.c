/* The header is the row that says which columns hold ids. Looking for it under each separator also
 * finds the separator, and passes over whatever a spreadsheet has above the table. Where no row
 * says so, the separator is the one that gives rows of equal width, and the first of them is judged
 * by those below it. */
#include "loader/formats/csv/search.h"

#include "loader/formats/csv/roles.h"
#include "loader/formats/edge_list.h"
#include "loader/table/first_row.h"

enum {
    MOST_ROWS_ABOVE = 64
};

/* A space comes last, and is tried only if no other serves. */
static const char SEPARATORS[] = "\t;|, ";

typedef struct Search {
    Arena *arena;
    const Source *source;
    Text head;
    size_t start;   /* The offset after a sep= line. */
    char separator; /* As that line, or a flag, gives it; or 0. */
} Search;

/* The rows of the head under one separator. */
typedef struct RowScan {
    const Search *search;
    DelimitedRow row;
    Text rest;
    size_t taken;
    size_t width;  /* Of the row; 0 if it is blank, broken or a comment. */
    Header header; /* Where the header would lie if it were this row. */
} RowScan;

static RowScan scan_begin(const Search *search, char separator) {
    Delimiters delimiters = source_delimiters(search->source, separator);
    return (RowScan){
        search,
        {search->arena, .escape = delimiters.escape},
        text_from(search->head, search->start),
        .header = {.delimiters = delimiters, .line = 1 + lines_count(search->head, search->start)}};
}

static bool scan_has_more(const RowScan *scan) {
    return scan->rest.length && scan->taken < MOST_ROWS_ABOVE;
}

/* A heading may be a lone #, for the numbers of rows. */
static bool is_comment(const DelimitedRow *row, char separator) {
    return row->text.length && strchr("#%", row->text.data[0]) &&
           !(row_width(row) > 1 && cell_text(row->cells.items[0]).length == 1 && separator != ' ');
}

static bool scan_next(RowScan *scan) {
    char separator = scan->header.delimiters.separator;
    scan->header.line += scan->row.lines;
    scan->header.titles += scan->width > 0;
    scan->taken++;
    TRY(row_take(&scan->row, &scan->rest, separator));
    scan->width =
        scan->row.problem || is_comment(&scan->row, separator) ? 0 : row_width(&scan->row);
    scan->header.end = scan->search->head.length - scan->rest.length;
    return true;
}

/* What lies above a row that might be the header. */
typedef struct Above {
    size_t widest;
    bool ends_blank;
} Above;

/* Rows as wide as the header may be records of a file without one, where "id" is some vertex. */
static bool is_plausible(const Search *search, const Header *header, Above above) {
    bool is_marked = !header->dialect->is_plain;
    if (header->delimiters.separator == ' ' && !search->separator) {
        return !header->titles && (header->kind == KIND_EDGE || is_marked || header->doubt);
    }
    bool has_sure_ends = header->kind == KIND_EDGE && !header->notice && !header->warning;
    return above.widest < header->count || is_marked ||
           (source_is_table(search->source) && (has_sure_ends || above.ends_blank));
}

/* Of several rows that might be it, such as "ID,1234" above a table, the widest is taken. */
static bool search_rows(const Search *search, char separator, Header *best) {
    Above above = {0};
    for (RowScan scan = scan_begin(search, separator); scan_has_more(&scan);) {
        TRY(scan_next(&scan));
        if (line_is_integer_pair(scan.row.text)) {
            break;
        }
        if (scan.width > best->count) {
            Header header = scan.header;
            bool has_ids;
            TRY(header_parse(&scan.row, &header) &&
                header_add_row_names(search->arena, search->head, &header) &&
                roles_assign(search->arena, search->source, search->head, &header, &has_ids));
            bool is_marked = !header.dialect->is_plain;
            if (has_ids && (is_marked || !best->count || best->dialect->is_plain) &&
                is_plausible(search, &header, above)) {
                *best = header;
            }
            if (is_marked) {
                break;
            }
        }
        above = (Above){LARGER(above.widest, scan.width), !row_width(&scan.row)};
    }
    return true;
}

static bool search_by_names(const Search *search, Header *header) {
    if (search->separator) {
        return search_rows(search, search->separator, header);
    }
    for (const char *separator = SEPARATORS; *separator; separator++) {
        TRY((*separator == ' ' && header->count) || search_rows(search, *separator, header));
    }
    return true;
}

/* The first row that is wide enough for a table, and how many of those below it are as wide. */
typedef struct TableStart {
    RowScan scan;
    size_t agreeing;
    size_t differing;
} TableStart;

static bool find_start(const Search *search, char separator, size_t least, TableStart *start) {
    *start = (TableStart){scan_begin(search, separator)};
    while (scan_has_more(&start->scan) && start->scan.width < least) {
        TRY(scan_next(&start->scan));
    }
    if (start->scan.width < least) {
        start->scan.width = 0;
        return true;
    }
    RowScan below = start->scan;
    below.row = (DelimitedRow){search->arena, .escape = below.row.escape};
    for (below.taken = 0; scan_has_more(&below);) {
        TRY(scan_next(&below));
        bool agrees = below.row.cells.count == start->scan.row.cells.count;
        start->agreeing += below.width && agrees;
        start->differing += below.width && !agrees;
    }
    return true;
}

/* `best->scan.width` is 0 if no separator gives `least` columns. */
static bool find_table(const Search *search, size_t least, TableStart *best) {
    *best = (TableStart){0};
    const char *given = (char[]){search->separator, '\0'};
    for (const char *separator = *given ? given : SEPARATORS; *separator; separator++) {
        TableStart start;
        TRY(find_start(search, *separator, least, &start));
        if (start.scan.width && (!best->scan.width || start.agreeing > best->agreeing)) {
            *best = start;
        }
    }
    return true;
}

/* Judges whether the first row is a header. `header` is that row, parsed as one. */
static bool judge_first_row(const Search *search, const Header *header, FirstRow *row,
                            HeaderPresence *presence) {
    Text *cells;
    TRY(ALLOCATE(search->arena, cells, header->count));
    for (size_t i = 0; i < header->count; i++) {
        cells[i] = header->headings[i].written;
    }
    row->cells = cells;
    row->count = header->count;
    TRY(header_sample(search->arena, header, search->head, &row->below));
    *presence = header->dialect->is_plain ? first_row_judge(row) : HEADER_PRESENT;
    return true;
}

/* The columns that flags give by their places, or else the first two. */
static FirstRow find_id_columns(const Source *source) {
    size_t from = roles_place(source, ROLE_FROM);
    size_t to = roles_place(source, ROLE_TO);
    size_t id = roles_place(source, ROLE_ID);
    size_t only = from ? from : to ? to : id;
    return from && to ? (FirstRow){.ids = {from - 1, to - 1}}
           : only     ? (FirstRow){.ids = {only - 1, only - 1}}
                      : (FirstRow){.ids = {0, 1}};
}

static bool has_places(const Source *source) {
    return roles_place(source, ROLE_ID) || roles_place(source, ROLE_FROM) ||
           roles_place(source, ROLE_TO);
}

/* For a table whose columns, or whose header, the user has given by place. */
static bool take_first_row(const Search *search, Header *header) {
    const Source *source = search->source;
    FirstRow first = find_id_columns(source);
    TableStart start;
    TRY(find_table(search, 2, &start));
    TRY(start.scan.width || !has_places(source) || find_table(search, 1, &start));
    if (!start.scan.width) {
        return true;
    }
    const DelimitedRow *row = &start.scan.row;
    HeaderPresence presence = source->options.header;
    *header = start.scan.header;
    TRY(header_parse(row, header));
    TRY(presence || judge_first_row(search, header, &first, &presence));
    if (presence == HEADER_ABSENT) {
        *header = start.scan.header;
        header->end = (size_t)(row->text.data - search->head.data);
        TRY(header_number(search->arena, row->cells.count, header));
    }

    bool has_ids;
    TRY(roles_assign(search->arena, source, search->head, header, &has_ids));
    if (!presence && !header->doubt) {
        return header_doubt(search->arena, header, row->text, "pass --header yes or --header no");
    }
    return has_ids || header->doubt || roles_assume_ends(search->arena, header);
}

/* A header whose names say nothing about ids must not pass for the first edge of a list. */
static bool suspect_header(const Search *search, Header *header) {
    FirstRow first = {.ids = {0, 1}};
    TableStart start;
    HeaderPresence presence;
    TRY(find_table(search, 2, &start));
    if (!start.scan.width || start.agreeing < start.differing) {
        return true;
    }
    Header suspect = start.scan.header;
    TRY(header_parse(&start.scan.row, &suspect) &&
        judge_first_row(search, &suspect, &first, &presence));
    bool is_doubtful = presence == HEADER_PRESENT;
    TRY(presence || first_row_is_outlier(search->arena, &first, &is_doubtful));
    header->line = suspect.line;
    return !is_doubtful ||
           header_doubt(
               search->arena, header, suspect.text,
               "name the columns with --id, or --from and --to, or pass --header yes to take the "
               "first two for the ends of edges, or --header no");
}

/* Sets a doubt if a header that only has "id" to show may be a record. ID is also the code of an
 * American state. */
static bool suspect_record(const Search *search, Header *header) {
    FirstRow first = {.ids = {0, 1}};
    HeaderPresence presence;
    TRY(judge_first_row(search, header, &first, &presence));
    bool is_numbered = cell_readings(first.cells[0], (Locale){0}) & READING_SOME_NUMBER;
    return !(is_numbered || first_row_recurs(&first)) ||
           header_doubt(search->arena, header, header->text, "pass --header yes or --header no");
}

bool search_header(Arena *arena, const Source *source, Text head, Header *header) {
    Search search = {arena, source, head};
    search.separator = source_separator(source, head, &search.start);
    HeaderPresence stated = source->options.header;
    *header = (Header){.line = 1};
    if (stated == HEADER_ABSENT || (has_places(source) && !roles_are_named(source))) {
        return take_first_row(&search, header);
    }
    TRY(search_by_names(&search, header));
    if (!header->count) {
        return stated                    ? take_first_row(&search, header)
               : roles_are_named(source) ? true
                                         : suspect_header(&search, header);
    }
    bool rests_on_id = header->dialect->is_plain && header->kind == KIND_VERTEX && !stated &&
                       !header->doubt && header->count > 1 && !source->options.id_column;
    return !rests_on_id || suspect_record(&search, header);
}
