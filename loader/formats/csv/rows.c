/* The rows of a CSV file as vertices or edges. */
#include "loader/formats/csv/table.h"

#include "loader/formats/integer_lines.h"
#include "loader/id_spelling.h"

/* An id in a space, or of several parts, is text: the space, a colon, and the parts end to end. */
static bool extend_id(RowConversion *conversion, const Heading *heading, Value part, Value *id) {
    char digits[NUMBER_TEXT_SIZE];
    Text text = part.type == VALUE_LONG ? (Text){digits, integer_to_text(part.integer, digits)}
                                        : value_text(part);
    bool is_first = id->type == VALUE_ABSENT;
    Text *whole = &conversion->id_texts[heading->role];
    Text start = is_first ? heading->space : *whole;
    Buffer joined = {conversion->arena};
    conversion->has_allocated = true;
    TRY(buffer_reserve(&joined, start.length + 1 + text.length) && buffer_add_text(&joined, start));
    TRY((!is_first || !start.length || buffer_add_byte(&joined, ':')) &&
        buffer_add_text(&joined, text));
    *whole = buffer_text(&joined);
    *id = value_of_text(VALUE_STRING, *whole);
    *id = heading->space.length ? *id : id_normal(*id);
    return true;
}

/* An id that is also kept as a property is an integer or text there, never a real: 1.10 is not the
 * vertex 1.1. */
static bool add_id_property(RowConversion *conversion, const Heading *heading, DelimitedCell cell,
                            Value id) {
    if (heading->type != VALUE_ABSENT) {
        return conversion_add_cell(conversion, heading, cell);
    }
    Text text = cell_text(cell);
    if (id.type == VALUE_LONG && heading->spelling != IDS_TEXT) {
        char *digits;
        conversion->has_allocated = true;
        TRY(ALLOCATE(conversion->arena, digits, NUMBER_TEXT_SIZE));
        text = (Text){digits, integer_to_text(id.integer, digits)};
    }
    CellReadings readings = id.type == VALUE_LONG ? cell_readings(text, (Locale){0}) : READING_TEXT;
    return VECTOR_PUSH(conversion->lasting, &conversion->properties,
                       (RecordProperty){heading->key, value_of_text(VALUE_STRING, text), readings});
}

/* R quotes all text, and writes a bare NA where it has none. */
static bool is_bare_gap(const CsvTable *table, DelimitedCell cell) {
    return table->header.quotes_all && !cell.quoted && !table->source->options.ids &&
           text_is(cell.text, "NA");
}

static bool convert_id(RowConversion *conversion, const Heading *heading, DelimitedCell cell,
                       Value *id) {
    Text text = cell_text(cell);
    if (!text.length || is_bare_gap(conversion->table, cell)) {
        bool may_lack = heading->role == ROLE_ID && conversion->record.kind == KIND_EDGE;
        return may_lack || conversion_complain(conversion, heading, text,
                                               text.length ? "is no value, and must be an id"
                                                           : "is empty, and must be an id");
    }
    Value own;
    const char *problem = id_read(text, heading->spelling, &own);
    if (problem) {
        return conversion_complain(conversion, heading, text, problem);
    }
    if (heading->space.length || heading->is_id_part) {
        TRY(extend_id(conversion, heading, own, id));
    } else {
        bool is_string = heading->type == VALUE_STRING && heading->spelling == IDS_TEXT;
        *id = is_string ? value_of_text(VALUE_STRING, text) : own;
    }
    return !heading->key.length || add_id_property(conversion, heading, cell, own);
}

bool table_join_labels(Arena *arena, const Dialect *dialect, Text cell, Text *label) {
    char mark = dialect->has_colon_labels ? ':' : ';';
    if (!label->length && !memchr(cell.data, mark, cell.length)) {
        *label = cell;
        return true;
    }

    Values items = {0};
    Buffer joined = {arena};
    TRY(table_split(arena, cell, mark, &items) && buffer_add_text(&joined, *label));
    VECTOR_EACH(item, &items) {
        Text part = text_trim(value_text(*item));
        bool is_new = !joined.count || (joined.count <= LONGEST_NAME &&
                                        !schema_label_matches(buffer_text(&joined), part));
        if (part.length && is_new) {
            TRY((!joined.count || buffer_add_string(&joined, LABEL_SEPARATOR)) &&
                buffer_add_text(&joined, part));
        }
    }
    *label = buffer_text(&joined);
    return true;
}

/* The labels of a vertex, from all its columns of them, become one. */
static bool convert_label(RowConversion *conversion, Text cell) {
    Text *label = &conversion->label;
    if (!cell.length) {
        return true;
    }
    if (conversion->record.kind == KIND_EDGE) {
        *label = cell;
    } else {
        TRY(table_join_labels(conversion->arena, conversion->table->header.dialect, cell, label));
        conversion->has_allocated |= label->data != cell.data;
    }
    conversion->record.label = label->length ? *label : conversion->record.label;
    return true;
}

static bool convert_cell(RowConversion *conversion, const Heading *heading, DelimitedCell cell) {
    Record *record = &conversion->record;
    switch (heading->role) {
    case ROLE_ID:
        return convert_id(conversion, heading, cell, &record->id);
    case ROLE_FROM:
        return convert_id(conversion, heading, cell, &record->from);
    case ROLE_TO:
        return convert_id(conversion, heading, cell, &record->to);
    case ROLE_LABEL:
        return convert_label(conversion, cell_text(cell));
    case ROLE_PROPERTY:
        if (heading->states_direction) {
            record->directedness = table_direction(cell_text(cell));
        }
        return conversion_add_cell(conversion, heading, cell);
    default:
        return true;
    }
}

/* In a file of both kinds, narrows the columns to those of the row's kind. */
static bool choose_kind(RowConversion *conversion, const DelimitedRow *row, size_t *begin,
                        size_t *end) {
    const Header *header = &conversion->table->header;
    bool is_edge = cell_text(row->cells.items[header->edge_start]).length;
    conversion->record.kind = is_edge ? KIND_EDGE : KIND_VERTEX;
    *(is_edge ? begin : end) = header->edge_start;
    for (size_t i = 0; i < header->count; i++) {
        Text cell = cell_text(row->cells.items[i]);
        if (cell.length && (i < *begin || i >= *end)) {
            return conversion_complain(conversion, &header->headings[i], cell,
                                       is_edge ? "belongs to a vertex, and the row is an edge"
                                               : "belongs to an edge, and the row has no source");
        }
    }
    return true;
}

static bool add_row(RowConversion *conversion, const DelimitedRow *row, Appender *appender) {
    const Header *header = &conversion->table->header;
    Record *record = &conversion->record;
    size_t width = row_width(row);
    if (row->problem) {
        return appender_reject(appender, record, "%s", row->problem);
    }
    if (width && (width > header->count || row->cells.count < header->count)) {
        return appender_reject(
            appender, record, "the row has %zu cell%s, and the %s has %zu%s", row->cells.count,
            row->cells.count == 1 ? "" : "s", header->text.length ? "header" : "first",
            header->count,
            width > header->count
                ? "; quote a cell that holds the separator, or give each column a heading"
                : "");
    }
    if (!width || header_is_repeated(header, row)) {
        return true;
    }

    size_t begin = 0;
    size_t end = header->count;
    conversion->properties.count = 0;
    conversion->problem = NULL;
    conversion->label = (Text){0};
    TRY(!header->edge_start || choose_kind(conversion, row, &begin, &end));
    for (size_t i = begin; i < end; i++) {
        TRY(convert_cell(conversion, &header->headings[i], row->cells.items[i]));
    }
    record->properties = conversion->properties.items;
    record->property_count = conversion->properties.count;
    return conversion->problem ? appender_reject(appender, record, "%s", conversion->problem)
                               : appender_add(appender, record);
}

/* Takes the rows that the fast path of edge lists can read, if there are any. `*fits` is false if
 * it met rows of another width than the header's, which need the general path. */
static bool take_plain_edges(const CsvTable *table, IntegerLines *integers, Text *text,
                             Origin *origin, Appender *appender, bool *fits) {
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

bool table_read_rows(void *state, Piece piece, Appender *appender, Arena *scratch) {
    const CsvTable *table = state;
    char separator = table->header.delimiters.separator;
    DelimitedRow row = {scratch, .escape = table->header.delimiters.escape};
    RowConversion conversion = {table, arena_child(scratch), .lasting = scratch,
                                .zone_names = {{scratch}}};
    TRY(conversion.arena);
    IntegerLines integers;
    integer_lines_begin(&integers, separator, table->locale);
    bool is_plain = table->is_edge_list;
    bool is_valid = text_valid_length(piece.text) == piece.text.length;
    for (Origin origin = origin_of(table->source->number, piece.line); piece.text.length;
         origin += row.lines) {
        TRY(!is_plain ||
            take_plain_edges(table, &integers, &piece.text, &origin, appender, &is_plain));
        TRY(row_take(&row, &piece.text, separator));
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
