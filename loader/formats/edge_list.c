/* Edge lists (SNAP, KONECT, NetworkX, LDBC's .e) and the lists of vertices that go with them
 * (LDBC's .v). */
#include "loader/formats/edge_list.h"

#include "loader/formats/integer_lines.h"
#include "loader/formats/konect.h"
#include "loader/formats/list_comments.h"
#include "loader/formats/python_literal.h"

typedef struct List {
    ListLayout layout;
    Konect konect;
    Text *keys; /* By cell. */
} List;

/* What one thread needs for a piece. */
typedef struct ListReader {
    const List *list;
    Appender *appender;
    ListLine line;
    RecordProperties properties;
} ListReader;

static bool is_separator(char byte) {
    return byte && strchr(LIST_SEPARATORS, byte);
}

Text line_take_word(Text *line, Text *parting) {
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

bool word_is_integer(Text word) {
    Value number;
    if (word.length > 2 && word.data[0] == '"' && word.data[word.length - 1] == '"') {
        word = (Text){word.data + 1, word.length - 2};
    }
    return number_parse(word, VALUE_LONG, &number) != PARSED_MALFORMED;
}

bool line_is_integer_pair(Text line) {
    Text parting;
    line = text_trim(line);
    Text first = line_take_word(&line, &parting);
    return word_is_integer(first) && word_is_integer(line_take_word(&line, &parting));
}

size_t line_words(Text line, Text *words, size_t most) {
    size_t count = 0;
    for (line = text_trim(line); line.length;) {
        Text parting;
        Text word = line_take_word(&line, &parting);
        if (count < most) {
            words[count] = word;
        }
        count += word.length > 0;
    }
    for (size_t i = count; i < most; i++) {
        words[i] = text_of("");
    }
    return count;
}

/* Checks the cells and reads the ids. `*fault` is why they make no record, or NULL. */
static bool read_ids(const ListReader *reader, Record *record, const char **fault) {
    const ListLayout *layout = &reader->list->layout;
    const DelimitedRow *row = &reader->line.row;
    const DelimitedCell *cells = row->cells.items;
    size_t ids = list_id_count(layout);
    if (row->cells.count < ids || !cell_text(cells[0]).length ||
        !cell_text(cells[ids - 1]).length) {
        return (*fault = arena_format(
                    row->arena, "%s, and the line is \"%.*s\"%s",
                    ids == 2 ? "an edge needs two ids" : "a vertex needs an id",
                    TEXT_ARGUMENTS(row->text),
                    layout->usual < ids
                        ? "; if the file lists vertices, put --format vertices before it"
                        : ""));
    }
    if (reader->line.dictionary.length && row->cells.count > ids) {
        return (*fault = arena_format(row->arena,
                                      "%zu cells stand before the dictionary; if ids hold the "
                                      "separator, write the file with another, such as a tab",
                                      row->cells.count));
    }
    if (row->cells.count > layout->width) {
        return (*fault = arena_format(row->arena, "the line has %zu cells, where %zu are the most",
                                      row->cells.count, layout->width));
    }

    Value *places[] = {ids == 2 ? &record->from : &record->id, &record->to};
    for (size_t i = 0; i < SMALLER(ids, LENGTH(places)); i++) {
        Text cell = cell_text(cells[i]);
        const char *cause = id_read(cell, layout->spellings[i], places[i]);
        if (cause) {
            return (*fault = arena_format(row->arena, "\"%.*s\" %s", TEXT_ARGUMENTS(cell), cause));
        }
    }
    if (reader->list->konect.is_bipartite && record->from.type == VALUE_LONG &&
        record->to.type == VALUE_LONG &&
        !konect_renumber(&reader->list->konect, record->from.integer, &record->to.integer)) {
        *fault = "the ids of a bipartite graph begin at 1, and its sources end at the number that "
                 "the second comment gives";
    }
    return true;
}

static bool read_properties(ListReader *reader, const char **fault) {
    const ListLayout *layout = &reader->list->layout;
    const DelimitedRow *row = &reader->line.row;
    reader->properties.count = 0;
    if (reader->line.dictionary.length) {
        return python_dictionary_read(row->arena, reader->line.dictionary, &reader->properties,
                                      fault);
    }
    for (size_t i = list_id_count(layout); i < row->cells.count; i++) {
        Text cell = cell_text(row->cells.items[i]);
        bool is_weight = layout->kind == KIND_EDGE && i == 2;
        CellReadings readings =
            (is_weight ? list_weight_readings : cell_readings)(cell, layout->locale);
        if (cell.length && !readings) {
            return (
                *fault = arena_format(
                    row->arena,
                    "the weight \"%.*s\" is not a number that a double can hold; if the column is "
                    "no weight, choose the ends by place, as with --from column1 --to column2",
                    TEXT_ARGUMENTS(cell)));
        }
        TRY(!cell.length || (is_weight && readings & READING_MISSING) ||
            VECTOR_PUSH(row->arena, &reader->properties,
                        (RecordProperty){reader->list->keys[i], value_of_text(VALUE_STRING, cell),
                                         readings}));
    }
    return true;
}

static bool read_line(ListReader *reader, Record *record) {
    DelimitedRow *row = &reader->line.row;
    LineKind kind;
    TRY(list_line_read(&reader->list->layout, record->text, &reader->line, &kind));
    if (kind == LINE_SKIPPED) {
        return true;
    }
    row_check_encoding(row);
    const char *fault = row->problem;
    if (!fault && kind == LINE_DOUBTFUL) {
        return appender_reject(reader->appender, record, "\"%.*s\" " DOUBTFUL_COMMENT,
                               TEXT_ARGUMENTS(record->text));
    }
    if (!fault && !row->cells.count && !reader->line.dictionary.length) {
        return true;
    }
    TRY(fault || read_ids(reader, record, &fault));
    TRY(fault || read_properties(reader, &fault));
    record->properties = reader->properties.items;
    record->property_count = reader->properties.count;
    return fault ? appender_reject(reader->appender, record, "%s", fault)
                 : appender_add(reader->appender, record);
}

static bool renumber_all(const Konect *konect, IntegerLines *lines, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(konect_renumber(konect, lines->from[i], &lines->to[i]));
    }
    return true;
}

static bool read_list(void *state, Piece piece, Appender *appender, Arena *scratch) {
    const List *list = state;
    const ListLayout *layout = &list->layout;
    Text label = source_label(layout->source);
    ListReader reader = {list, appender, {{scratch}}};
    IntegerLines integers;
    integer_lines_begin(&integers, layout->separator, layout->locale);
    bool may_be_plain = layout->kind == KIND_EDGE;
    for (Origin origin = origin_of(layout->source->number, piece.line); piece.text.length;) {
        Text rest = piece.text;
        PlainEdges edges =
            may_be_plain ? integer_lines_take(&integers, &rest, origin) : (PlainEdges){0};
        may_be_plain &=
            !list->konect.is_bipartite || renumber_all(&list->konect, &integers, edges.count);
        if (may_be_plain && edges.count) {
            edges.directedness = list->konect.directedness;
            TRY(appender_add_edges(appender, label, &edges));
            piece.text = rest;
            origin += edges.count;
            continue;
        }
        Record record = {layout->kind, origin++, lines_take(&piece.text), label,
                         .directedness = list->konect.directedness};
        TRY(read_line(&reader, &record));
    }
    return true;
}

static bool open_list(Arena *arena, LoadReport *report, ListLayout layout, Text head,
                      FormatReader *reader) {
    List *list;
    TRY(list_layout_find(arena, report, head, &layout) && ALLOCATE(arena, list, 1));
    *list = (List){layout, layout.kind == KIND_EDGE ? konect_header(head) : (Konect){0}};
    konect_announce(arena_context(arena), layout.source->path, &list->konect);

    TRY(ALLOCATE(arena, list->keys, layout.width));
    for (size_t i = 0; i < layout.width; i++) {
        const char *key = layout.kind == KIND_EDGE && i == 2
                              ? WEIGHT_KEY
                              : arena_format(arena, COLUMN_PREFIX "%zu", i + 1);
        TRY(key);
        list->keys[i] = text_of(key);
    }
    *reader = (FormatReader){SPLIT_LINES, layout.start, list, read_list,
                             .has_only_edges = layout.kind == KIND_EDGE};
    return true;
}

static bool open_edges(Arena *arena, LoadReport *report, const Source *source, Text head,
                       bool whole, FormatReader *reader) {
    (void)whole;
    return open_list(arena, report, (ListLayout){source, KIND_EDGE}, head, reader);
}

static bool open_vertices(Arena *arena, LoadReport *report, const Source *source, Text head,
                          bool whole, FormatReader *reader) {
    (void)whole;
    return open_list(arena, report, (ListLayout){source, KIND_VERTEX}, head, reader);
}

static int recognise_edges(const Source *source, Text head) {
    return head_is_text(head) ? list_layout_confidence(source, head) : 0;
}

static int recognise_vertices(const Source *source, Text head) {
    return head_is_text(head) && source_is_named(source, ".v") ? 20 : 0;
}

const Format EDGE_LIST_FORMAT = {"edges", recognise_edges, open_edges};
const Format VERTEX_LIST_FORMAT = {"vertices", recognise_vertices, open_vertices};
