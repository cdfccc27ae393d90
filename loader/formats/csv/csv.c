/* CSV as a format: recognising a table, and opening it. */
#include "loader/formats/csv/header_files.h"
#include "loader/formats/csv/roles.h"
#include "loader/formats/csv/search.h"
#include "loader/formats/csv/table.h"

#include <inttypes.h>

static bool is_edge_list(const Header *header) {
    const Heading *headings = header->headings;
    TRY(header->count == 2 || (header->count == 3 && text_is(headings[2].key, WEIGHT_KEY) &&
                               headings[2].role == ROLE_PROPERTY && !headings[2].type));
    return headings[0].role == ROLE_FROM && headings[1].role == ROLE_TO &&
           !headings[0].space.length && !headings[1].space.length;
}

/* Among ids of text, nothing tells a spreadsheet's last row from a vertex of that name. */
static bool warn_of_totals(Arena *arena, const CsvTable *table, Text head) {
    const Header *header = &table->header;
    DelimitedRow row = {arena};
    Text body = text_trim(head);
    size_t start = (size_t)(body.data - head.data) + body.length;
    while (start > header->end && !is_line_end(head.data[start - 1])) {
        start--;
    }
    Text rest = text_from(head, start);
    TRY(row_take(&row, &rest, header->delimiters.separator));
    if (header->kind == KIND_VERTEX && header->headings[0].spelling == IDS_TEXT &&
        row.cells.count && text_is_any_case(cell_text(row.cells.items[0]), "total")) {
        warn(arena_context(arena),
             "%s:%" PRIu64 ": this looks like a row of totals, and is read as a vertex",
             table->source->path, 1 + lines_count(head, start));
    }
    return true;
}

static bool fail_without_header(const LoadReport *report, const Source *source, Text head) {
    Text first = lines_take(&head);
    first.length = text_valid_length(first);
    return load_report_fail(
        report, ERROR_INVALID, origin_of(source->number, 1),
        "the file begins \"%.*s\", and no row there %s; name the columns with --id, "
        "or --from and --to, or pass --header no if there is no header",
        TEXT_ARGUMENTS(first),
        roles_are_named(source) ? "has the columns that the flags name"
                                : "has a column such as id, or source and target");
}

static bool find_header(Arena *arena, const Source *source, Text head, Header *header) {
    return search_header(arena, source, head, header) &&
           (source_may_be_header(source) || header_files_apply(arena, source, head, header));
}

bool table_allow_repeats(Arena *arena, const Header *header, const Source *source, Load *load) {
    if (!header->dialect->has_sets || header->kind != KIND_VERTEX) {
        return true;
    }
    Names single_keys = {0};
    HEADER_EACH(each, header) {
        const char *key = each->is_single ? arena_copy(arena, each->key) : "";
        TRY(key && (!*key || VECTOR_PUSH(arena, &single_keys, key)));
    }
    return load_allow_repeats(load, source->number, single_keys);
}

static bool finish_csv(void *state, Load *load) {
    const CsvTable *table = state;
    return table_allow_repeats(table->arena, &table->header, table->source, load);
}

static bool open_csv(Arena *arena, LoadReport *report, const Source *source, Text head, bool whole,
                     FormatReader *reader) {
    CsvTable *table;
    TRY(ALLOCATE(arena, table, 1));
    *table = (CsvTable){arena, source, .locale = source->options.locale, source_label(source)};
    Header *header = &table->header;
    TRY(find_header(arena, source, head, header));
    Origin origin = origin_of(source->number, header->line);
    TRY(header->count || header->doubt || fail_without_header(report, source, head));
    TRY(header_check(arena, report, origin, header));
    if (!whole && header->end == head.length) {
        return load_report_fail(report, ERROR_LIMIT, origin,
                                "the header must end within the first %d MB", HEAD_BYTES >> 20);
    }
    header_notify(arena_context(arena), source, header);
    TRY(table_settle_columns(arena, report, table, head));

    const Heading *id = header_role(header, ROLE_ID);
    table->locale.favours_comma = header->delimiters.separator == ';';
    table->locale.has_comma_lists = header->delimiters.separator == ',';
    table->label = table->label.length || !id ? table->label : heading_option(id, "label");
    table->is_edge_list = is_edge_list(header);
    *reader = (FormatReader){SPLIT_QUOTED_LINES,       header->end,        table,
                             table_read_rows,          header->delimiters, finish_csv,
                             header->kind == KIND_EDGE};
    if (!whole) {
        return true;
    }
    return text_trim(text_from(head, header->end)).length ? warn_of_totals(arena, table, head)
                                                          : header_files_note(source, header);
}

/* A file that should have a header and has none still gets a low confidence, so that the error can
 * say so. A file that is plainly an edge list gets a higher one from that format, unless its first
 * line may be a header. */
static int recognise_csv(const Source *source, Text head) {
    const FileOptions *options = &source->options;
    bool has_flags = options->id_column || options->from_column || options->to_column;
    if (!head_is_text(head)) {
        return 0;
    }
    Process process;
    Context *apart = process_init(&process);
    Arena *arena = arena_open(apart);
    Header header;
    bool is_searched = arena && find_header(arena, source, head, &header);
    arena_close(arena);

    bool is_edge_list = options->header == HEADER_ABSENT && !has_flags;
    if (is_searched && header.count && (header.text.length || !is_edge_list)) {
        return 60;
    }
    bool is_expected = has_flags || source_is_table(source);
    return is_edge_list ? 0 : is_searched && header.doubt ? 18 : is_expected ? 10 : 0;
}

const Format CSV_FORMAT = {"csv", recognise_csv, open_csv};
