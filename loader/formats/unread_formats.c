/* Formats of text that Shoal does not read, and that would pass for edge lists. They are recognised
 * only to be refused by name. */
#include "loader/formats/delimited.h"
#include "loader/formats/edge_list.h"
#include "loader/formats/matrix_size.h"
#include "loader/formats/python_literal.h"

enum {
    FIRST_LINES = 64,
    KEPT_WORDS = 4,
    FEWEST_MATRIX_ROWS = 4,
    WIDE_ROW = 64,
};

#define AS_GRAPHML "save it as GraphML, as igraph, NetworkX and Gephi can"

typedef struct LineWords {
    Text line;
    size_t count;
    Text first[KEPT_WORDS];
} LineWords;

/* Takes the next line that has words and does not begin with one of the marks. */
static bool take_words(Text *text, const char *marks, LineWords *words) {
    while (text->length) {
        words->line = text_trim(lines_take(text));
        words->count = line_words(words->line, words->first, KEPT_WORDS);
        if (words->count && !strchr(marks, words->line.data[0])) {
            return true;
        }
    }
    return false;
}

/* `names` are parted by spaces. */
static bool is_one_of(Text word, const char *names) {
    for (Text rest = text_of(names), parting; rest.length;) {
        Text name = line_take_word(&rest, &parting);
        if (name.length == word.length && strncasecmp(name.data, word.data, word.length) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_number(Text word) {
    Value number;
    return number_parse(word, VALUE_DOUBLE, &number) == PARSED;
}

static bool is_dimacs(Text head) {
    LineWords words;
    while (take_words(&head, "%#", &words)) {
        if (!text_is(words.first[0], "c")) {
            return text_is(words.first[0], "p") && words.count >= 4 &&
                   is_one_of(words.first[1], "sp edge edges col max min asn mat aux tw cep ds cnf");
        }
    }
    return false;
}

static bool is_pajek(Text head) {
    LineWords words;
    for (size_t i = 0; i < FIRST_LINES && take_words(&head, "%#", &words); i++) {
        if (is_one_of(words.first[0], "*vertices *network *arcs *edges *arcslist *edgeslist")) {
            return true;
        }
    }
    return false;
}

/* In LGL, "# vertex" stands above its neighbours, each perhaps with a weight. An edge list with
 * comments differs in having words after # and pairs of numbers below. */
static bool is_lgl(Text head) {
    LineWords words;
    size_t groups = 0;
    bool is_group_new = false;
    bool has_numbered_groups = true;
    bool has_named_neighbours = false;
    bool has_lone_neighbours = false;
    for (size_t i = 0; i < FIRST_LINES && take_words(&head, "", &words); i++) {
        TRY(words.count <= 2);
        if (text_is(words.first[0], "#")) {
            TRY(words.count == 2);
            is_group_new = true;
            has_numbered_groups &= is_number(words.first[1]);
            continue;
        }
        TRY(i && (words.count == 1 || is_number(words.first[1])));
        groups += is_group_new;
        is_group_new = false;
        has_named_neighbours |= !is_number(words.first[0]);
        has_lone_neighbours |= words.count == 1;
    }
    return groups > 1 && (has_numbered_groups || has_named_neighbours || has_lone_neighbours);
}

static size_t count_lines_beginning(Text text, Text word) {
    size_t count = 0;
    for (LineWords words; take_words(&text, "", &words);) {
        count += text_equal(words.first[0], word);
    }
    return count;
}

/* Vertices, each once, then a line that is only #, and then edges between them. */
static bool is_tgf(Text head) {
    const char *mark = memchr(head.data, '#', head.length);
    while (mark && mark > head.data && !is_line_end(mark[-1])) {
        mark = memchr(mark + 1, '#', head.length - (size_t)(mark + 1 - head.data));
    }
    TRY(mark);
    Text vertices = {head.data, (size_t)(mark - head.data)};
    Text edges = text_from(head, vertices.length);
    LineWords words;
    TRY(take_words(&edges, "", &words) && text_is(words.line, "#"));
    size_t checked = 0;
    for (; checked < KEPT_WORDS && take_words(&edges, "", &words); checked++) {
        TRY(count_lines_beginning(vertices, words.first[0]) == 1 &&
            count_lines_beginning(vertices, words.first[1]) == 1);
    }
    return checked > 0;
}

static bool is_gml(Text head) {
    LineWords words;
    do {
        TRY(take_words(&head, "#", &words));
    } while (is_one_of(words.first[0], "creator version"));
    return text_is(words.line, "graph[") ||
           (text_is(words.first[0], "graph") &&
            text_starts_with(words.count > 1 ? words.first[1] : text_trim(head), text_of("[")));
}

static bool is_dot(Text head) {
    LineWords words;
    return take_words(&head, "#/", &words) &&
           is_one_of(words.first[0], "graph digraph strict digraph{ graph{") &&
           (memchr(words.line.data, '{', words.line.length) ||
            text_starts_with(text_trim(head), text_of("{"))) &&
           (words.count < 3 || python_dictionary_start(words.line) == words.line.length);
}

static bool is_gdf(Text head) {
    return text_is_any_case((Text){head.data, SMALLER(head.length, strlen("nodedef>"))},
                            "nodedef>");
}

static bool is_leda(Text head) {
    LineWords words;
    return take_words(&head, "#", &words) && text_is(words.line, "LEDA.GRAPH");
}

static bool is_ucinet(Text head) {
    LineWords words;
    return take_words(&head, "", &words) && is_one_of(words.first[0], "dl") &&
           (words.count == 1 || memchr(words.line.data, '=', words.line.length));
}

/* NetworkX begins one with three comments, of which the second is the time. */
static bool is_adjacency_list(Text head) {
    return text_starts_with(lines_take(&head), text_of("#")) &&
           text_starts_with(head, text_of("# GMT "));
}

/* The numbers of vertices and edges, and then a line of neighbours for each vertex. */
static bool is_metis(Text head) {
    LineWords words;
    int64_t vertices;
    int64_t edges;
    TRY(take_words(&head, "%", &words) && words.count <= 3 &&
        integer_from_canonical(words.first[0], &vertices) &&
        integer_from_canonical(words.first[1], &edges));
    int64_t words_per_edge = text_ends_with(words.first[2], text_of("1")) ? 4 : 2;
    int64_t lines = 0;
    int64_t total = 0;
    size_t widest = 0;
    while (lines <= vertices && head.length < HEAD_BYTES / 2 && take_words(&head, "%", &words)) {
        lines++;
        total += (int64_t)words.count;
        widest = LARGER(widest, words.count);
    }
    return widest > 2 && lines > 2 && lines <= vertices && total % words_per_edge == 0 &&
           total / words_per_edge == edges;
}

/* A first line that gives the numbers of vertices and edges. It is believed only if there are more
 * edges than vertices, since it may well be an edge itself. */
static bool is_counted_list(Text head) {
    bool whole = head.length < HEAD_BYTES;
    LineWords words;
    MatrixSize size;
    TRY(take_words(&head, "%#", &words) && words.count == 2 &&
        integer_from_canonical(words.first[0], &size.rows) &&
        integer_from_canonical(words.first[1], &size.entries));
    size.columns = size.rows;
    return size.entries > LARGER(size.rows, FEWEST_MATRIX_ROWS) &&
           matrix_size_fits(size, head, whole);
}

/* As many rows as columns, and either nothing but 0 and 1, or zeroes on the diagonal. */
static bool is_dense_matrix(Text head) {
    bool whole = head.length < HEAD_BYTES;
    size_t width = 0;
    size_t rows = 0;
    bool is_binary = true;
    bool is_hollow = true;
    for (LineWords words; take_words(&head, "%#", &words) && (whole || head.length); rows++) {
        width = rows ? width : words.count;
        TRY(words.count == width && rows < width && width > 2);
        for (size_t column = 0; words.line.length; column++) {
            Text parting;
            Value cell;
            TRY(number_parse(line_take_word(&words.line, &parting), VALUE_DOUBLE, &cell) == PARSED);
            is_binary &= cell.real == 0 || cell.real == 1;
            is_hollow &= column != rows || cell.real == 0;
        }
    }
    return (whole ? rows && rows == width : width >= WIDE_ROW) &&
           (is_binary || (is_hollow && width >= FEWEST_MATRIX_ROWS));
}

typedef struct UnreadFormat {
    const char *name;
    bool (*matches)(Text head); /* May be NULL. */
    const char *endings;        /* The endings of names that identify it by themselves. */
    const char *advice;
} UnreadFormat;

static const UnreadFormat FORMATS[] = {
    {"a DIMACS file", is_dimacs, ".dimacs",
     "keep its arcs as an edge list, as `sed -n 's/^[ae] //p'` does"},
    {"a Pajek file", is_pajek, ".paj .pajek", AS_GRAPHML},
    {"an LGL file", is_lgl, ".lgl", "save it as GraphML or NCOL, as igraph can"},
    {"a TGF file", is_tgf, ".tgf", "save it as GraphML, as yEd can"},
    {"a GML file", is_gml, ".gml", AS_GRAPHML},
    {"a Graphviz DOT file", is_dot, ".dot .gv", "save it as GraphML, as Gephi can"},
    {"a GDF file", is_gdf, ".gdf", "save it as GraphML, as Gephi can"},
    {"a LEDA file", is_leda, ".leda", "save it as GraphML, as NetworkX can"},
    {"a UCINET DL file", is_ucinet, "", "save it as GraphML, as igraph and Gephi can"},
    {"a graph6 or sparse6 file", NULL, ".g6 .s6", "save it as GraphML, as NetworkX can"},
    {"an adjacency list", is_adjacency_list, ".adjlist .multiline_adjlist",
     "write an edge a line, as NetworkX's write_edgelist does"},
    {"a METIS file", is_metis, ".metis", "write an edge a line"},
    {"a dense adjacency matrix", is_dense_matrix, "",
     "save it as a sparse one, as SciPy's mmwrite does"},
    {"a list whose first line counts its vertices and edges", is_counted_list, "",
     "put # before that line"},
};

static const UnreadFormat *find_format(const Source *source, Text head) {
    const char *ending = strrchr(source->name, '.');
    for (const UnreadFormat *format = FORMATS; format < FORMATS + LENGTH(FORMATS); format++) {
        if ((ending && is_one_of(text_of(ending), format->endings)) ||
            (format->matches && format->matches(head))) {
            return format;
        }
    }
    return NULL;
}

static int recognise(const Source *source, Text head) {
    const FileOptions *options = &source->options;
    bool is_described = options->header || options->id_column || options->from_column ||
                        source_is_named(source, ".v");
    return !is_described && head_is_text(head) && find_format(source, head) ? 68 : 0;
}

static bool refuse(Arena *arena, LoadReport *report, const Source *source, Text head, bool whole,
                   FormatReader *reader) {
    (void)arena, (void)whole, (void)reader;
    const UnreadFormat *format = find_format(source, head);
    return load_report_fail(report, ERROR_UNSUPPORTED, origin_of(source->number, 1),
                            "this looks like %s, which Shoal does not read; %s. If every line is "
                            "an edge, pass --format edges",
                            format->name, format->advice);
}

const Format UNREAD_FORMAT = {NULL, recognise, refuse};
