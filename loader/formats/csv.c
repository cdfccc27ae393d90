/* The rows of a CSV file as vertices or edges. */
#include "loader/formats/csv_header.h"
#include "loader/formats/integer_lines.h"
#include "loader/lines.h"

#include <inttypes.h>

typedef struct Table {
    const Source *source;
    Header header;
    Locale locale;
    Text label;
    bool is_edge_list; /* Its rows are two ends and perhaps a weight, and nothing else. */
} Table;

/* The row in hand, on its way to a record. */
typedef struct Conversion {
    const Table *table;
    Arena *arena; /* For this record. */
    Record record;
    VECTOR(RecordProperty) properties;
    Arena *lasting;
    bool has_allocated;
    const char *problem;
} Conversion;

static bool complain(Conversion *conversion, const Heading *heading, Text cell, const char *what) {
    conversion->has_allocated = true;
    return conversion->problem ||
           (conversion->problem =
                arena_format(conversion->arena, "\"%.*s\" under \"%.*s\" %s", TEXT_ARGUMENTS(cell),
                             TEXT_ARGUMENTS(heading->written), what));
}

static bool parse_typed(Conversion *conversion, const Heading *heading, Text cell, Value *value) {
    Locale locale = conversion->table->locale;
    if (heading->type == VALUE_STRING) {
        *value = value_of_text(VALUE_STRING, cell);
        return true;
    }
    cell = text_trim(cell);
    Parsed parsed = cell_parse(cell, locale, heading->type, value);
    if (parsed == PARSED) {
        return true;
    }
    Readings readings = cell_readings(cell, locale);
    bool is_kindred = heading->type == VALUE_DATETIME ? readings & READING_SOME_DATE
                                                      : readings & READING_SOME_NUMBER;
    const char *what = is_kindred ? cell_doubt(readings) : NULL;
    TRY(what || (what = arena_format(conversion->arena,
                                     parsed == PARSED_MALFORMED ? "is not of the type %s"
                                                                : "is out of range for the type %s",
                                     value_type_name(heading->type))));
    return complain(conversion, heading, cell, what);
}

/* Takes the text up to a semicolon, in which \; stands for one. It is unescaped into `*copy`. */
static Text take_item(Text *cell, char **copy) {
    Text item = {*copy, 0};
    while (cell->length && cell->data[0] != ';') {
        *cell = text_from(*cell, text_starts_with(*cell, text_of("\\;")));
        (*copy)[item.length++] = cell->data[0];
        *cell = text_from(*cell, 1);
    }
    *copy += item.length;
    return item;
}

static bool split_items(Conversion *conversion, Text cell, Values *items) {
    char *copy;
    conversion->has_allocated = true;
    TRY(ALLOCATE(conversion->arena, copy, cell.length));
    for (;; cell = text_from(cell, 1)) {
        Text item = take_item(&cell, &copy);
        TRY(VECTOR_PUSH(conversion->arena, items, value_of_text(VALUE_STRING, item)));
        if (!cell.length) {
            return true;
        }
    }
}

static bool add_property(Conversion *conversion, Text key, Value value, Readings readings) {
    return VECTOR_PUSH(conversion->lasting, &conversion->properties,
                       (RecordProperty){key, value, readings});
}

/* A vertex gets each item as a value of the key. An edge cannot, and gets a list. */
static bool convert_array(Conversion *conversion, const Heading *heading, Text cell) {
    Values items = {0};
    size_t count = 0;
    TRY(split_items(conversion, cell, &items));
    VECTOR_EACH(item, &items) {
        if (heading->type == VALUE_STRING || text_trim(value_text(*item)).length) {
            TRY(parse_typed(conversion, heading, value_text(*item), &items.items[count++]));
        }
    }
    if (conversion->record.kind == KIND_EDGE) {
        return add_property(conversion, heading->key,
                            value_of_items(VALUE_LIST, items.items, count), 0);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_property(conversion, heading->key, items.items[i], 0));
    }
    return true;
}

static bool convert_property(Conversion *conversion, const Heading *heading, Cell cell) {
    const Table *table = conversion->table;
    bool is_string = heading->type == VALUE_STRING;
    Text text = is_string && !table->header.is_padded ? cell.text : cell_text(cell);
    if (!text.length && !(is_string && cell.quoted && !table->header.quotes_all)) {
        return true;
    }
    if (heading->is_array) {
        return convert_array(conversion, heading, text);
    }
    /* Only the other cells of its column can tell whether 01/02/2024 is in January. */
    bool may_need_others =
        heading->type == VALUE_DATETIME &&
        (memchr(text.data, '/', text.length) || memchr(text.data, '-', SMALLER(text.length, 3)));
    Readings readings =
        heading->type == VALUE_ABSENT || may_need_others ? cell_readings(text, table->locale) : 0;
    if (heading->type == VALUE_ABSENT || readings & READING_SOME_DATE) {
        return add_property(conversion, heading->key, value_of_text(VALUE_STRING, text), readings);
    }
    Value value;
    return parse_typed(conversion, heading, text, &value) &&
           add_property(conversion, heading->key, value, 0);
}

static bool convert_id(Conversion *conversion, const Heading *heading, Text cell, Value *id) {
    if (!cell.length) {
        bool may_lack = heading->role == ROLE_ID && conversion->record.kind == KIND_EDGE;
        return may_lack || complain(conversion, heading, cell, "is empty, and must be an id");
    }
    if (heading->space.length) {
        Buffer spaced = {conversion->arena};
        conversion->has_allocated = true;
        TRY(buffer_reserve(&spaced, heading->space.length + 1 + cell.length));
        TRY(buffer_add_text(&spaced, heading->space) && buffer_add_byte(&spaced, ':') &&
            buffer_add_text(&spaced, cell));
        cell = buffer_text(&spaced);
    }
    *id = value_of_text(VALUE_STRING, cell);
    *id = heading->role == ROLE_ID && heading->type != VALUE_STRING ? id_normal(*id) : *id;
    return true;
}

/* Several labels of a vertex become one, A::B, as Neptune's Gremlin shows them. */
static bool convert_label(Conversion *conversion, Text cell) {
    Record *record = &conversion->record;
    record->label = cell.length ? cell : record->label;
    if (record->kind == KIND_EDGE || !memchr(cell.data, ';', cell.length)) {
        return true;
    }
    Values items = {0};
    Buffer joined = {conversion->arena};
    TRY(split_items(conversion, cell, &items));
    VECTOR_EACH(item, &items) {
        Text label = text_trim(value_text(*item));
        TRY(!label.length || !joined.count || buffer_add_string(&joined, "::"));
        TRY(buffer_add_text(&joined, label));
    }
    record->label = buffer_text(&joined);
    return true;
}

static bool convert_cell(Conversion *conversion, const Heading *heading, Cell cell) {
    Record *record = &conversion->record;
    switch (heading->role) {
    case ROLE_ID:
        return convert_id(conversion, heading, cell_text(cell), &record->id) &&
               (!heading->key.length || convert_property(conversion, heading, cell));
    case ROLE_FROM:
        return convert_id(conversion, heading, cell_text(cell), &record->from);
    case ROLE_TO:
        return convert_id(conversion, heading, cell_text(cell), &record->to);
    case ROLE_LABEL:
        return convert_label(conversion, cell_text(cell));
    case ROLE_PROPERTY:
        return convert_property(conversion, heading, cell);
    default:
        return true;
    }
}

/* As where files were joined end to end. The first cell may have brought a byte-order mark. */
static bool repeats_header(const Header *header, const Row *row) {
    for (size_t i = header->count; i-- > 0;) {
        Text cell = cell_text(row->cells.items[i]);
        cell = text_from(cell, !i && text_starts_with(cell, text_of("\uFEFF")) ? 3 : 0);
        TRY(text_equal(cell, header->headings[i].written));
    }
    return header->count > 1 || header->is_marked;
}

static bool add_row(Conversion *conversion, const Row *row, Appender *appender) {
    const Header *header = &conversion->table->header;
    Record *record = &conversion->record;
    size_t width = row_width(row);
    if (row->problem) {
        return appender_reject(appender, record, "%s", row->problem);
    }
    if (width && (width > header->count || row->cells.count < header->count)) {
        return appender_reject(appender, record, "the row has %zu cell%s, and the header has %zu%s",
                               row->cells.count, row->cells.count == 1 ? "" : "s", header->count,
                               width > header->count ? "; quote a cell that holds the separator"
                                                     : "");
    }
    if (!width || repeats_header(header, row)) {
        return true;
    }

    conversion->properties.count = 0;
    conversion->problem = NULL;
    for (size_t i = 0; i < header->count; i++) {
        TRY(convert_cell(conversion, &header->headings[i], row->cells.items[i]));
    }
    record->properties = conversion->properties.items;
    record->property_count = conversion->properties.count;
    return conversion->problem ? appender_reject(appender, record, "%s", conversion->problem)
                               : appender_add(appender, record);
}

/* Takes the rows that the fast path of edge lists can read, if there are any. `*fits` is false if
 * it met rows of another width, which it is no use for. */
static bool take_plain_edges(const Table *table, IntegerLines *integers, Text *text, Origin *origin,
                             Appender *appender, bool *fits) {
    for (Text rest = *text;; *text = rest) {
        PlainEdges edges = integer_lines_take(integers, &rest, *origin);
        *fits = !edges.count || plain_edges_have_weights(&edges) == (table->header.count == 3);
        if (!edges.count || !*fits) {
            return true;
        }
        TRY(appender_add_edges(appender, table->label, &edges));
        *origin += edges.count;
    }
}

static bool read_rows(void *state, Piece piece, Appender *appender, Arena *scratch) {
    const Table *table = state;
    Row row = {scratch};
    Conversion conversion = {table, arena_child(scratch), .lasting = scratch};
    TRY(conversion.arena);
    IntegerLines integers;
    integer_lines_begin(&integers, table->header.separator, table->locale);
    bool is_plain = table->is_edge_list;
    bool is_valid = text_valid_length(piece.text) == piece.text.length;
    for (Origin origin = origin_of(table->source->number, piece.line); piece.text.length;
         origin += row.lines) {
        TRY(!is_plain ||
            take_plain_edges(table, &integers, &piece.text, &origin, appender, &is_plain));
        TRY(row_take(&row, &piece.text, table->header.separator));
        if (!is_valid) {
            row_check_encoding(&row);
        }
        conversion.record = (Record){table->header.kind, origin, row.text, table->label};
        TRY(add_row(&conversion, &row, appender));
        if (conversion.has_allocated) {
            arena_clear(conversion.arena);
            conversion.has_allocated = false;
        }
    }
    return true;
}

static bool is_edge_list(const Header *header) {
    const Heading *headings = header->headings;
    TRY(header->count == 2 || (header->count == 3 && text_is(headings[2].written, WEIGHT_KEY)));
    return headings[0].role == ROLE_FROM && headings[1].role == ROLE_TO &&
           !headings[0].space.length && !headings[1].space.length &&
           (header->count == 2 || headings[2].role == ROLE_PROPERTY);
}

/* Tells of what will be loaded and was perhaps not meant to be: real numbers as ids in the first
 * row, and a spreadsheet's totals as the last vertex. */
static bool review_rows(Arena *arena, const Table *table, Text head, bool whole) {
    const Header *header = &table->header;
    Row row = {arena};
    Text rest = text_from(head, header->end);
    uint64_t line = 1 + lines_count(head, header->end);
    TRY(row_take(&row, &rest, header->separator));
    for (size_t i = 0; i < SMALLER(row.cells.count, header->count); i++) {
        if (header->headings[i].role < ROLE_LABEL) {
            source_check_id(arena_context(arena), table->source, line,
                            cell_text(row.cells.items[i]));
        }
    }

    Text body = text_trim(head);
    size_t start = (size_t)(body.data - head.data) + body.length;
    while (start > header->end && !is_line_end(head.data[start - 1])) {
        start--;
    }
    rest = text_from(head, start);
    TRY(row_take(&row, &rest, header->separator));
    if (whole && header->kind == KIND_VERTEX && row.cells.count &&
        text_is_any_case(cell_text(row.cells.items[0]), "total")) {
        warn(arena_context(arena),
             "%s:%" PRIu64 ": this looks like a row of totals, and is read as a vertex",
             table->source->path, 1 + lines_count(head, start));
    }
    return true;
}

static bool open_csv(Arena *arena, LoadReport *report, const Source *source, Text head, bool whole,
                     Reader *reader) {
    Table *table;
    TRY(ALLOCATE(arena, table, 1));
    *table = (Table){source, .locale = source->options.locale, source_label(source)};
    Header *header = &table->header;
    TRY(header_find(arena, source, head, header) &&
        header_check(arena, report, source, head, header));
    if (!whole && header->end == head.length) {
        return load_report_fail(report, ERROR_LIMIT, origin_of(source->number, header->line),
                                "the header must end within the first %d MB", HEAD_BYTES >> 20);
    }
    if (header->titles) {
        notify(arena_context(arena),
               "%s:%" PRIu64 ": this is the header; skipped the rows above it", source->path,
               header->line);
    }
    table->locale.favours_comma = header->separator == ';';
    table->label = table->label.length ? table->label : header->label;
    table->is_edge_list = is_edge_list(header);
    *reader = (Reader){SPLIT_QUOTED_LINES, header->end, table, read_rows, {header->separator}};
    return review_rows(arena, table, head, whole);
}

/* A file that should have a header and has none is still claimed, to say so; an edge list that
 * shows itself to be one is surer. */
static int recognise_csv(const Source *source, Text head) {
    Context apart;
    context_init(&apart);
    Arena *arena = arena_open(&apart);
    Header header;
    bool found =
        arena && head_is_text(head) && header_find(arena, source, head, &header) && header.count;
    arena_close(arena);

    const FileOptions *options = &source->options;
    bool is_expected = source_is_named(source, ".csv") || source_is_named(source, ".tsv") ||
                       options->id_column || options->from_column || options->to_column;
    return found ? 60 : is_expected && head_is_text(head) ? 10 : 0;
}

const Format CSV_FORMAT = {"csv", recognise_csv, open_csv};
