#include "loader/formats/csv/plain.h"

#include "loader/id_spelling.h"
#include "loader/table/end_names.h"

typedef enum TableVerdict {
    VERDICT_VERTICES,
    VERDICT_EDGES,
    VERDICT_OPEN,
} TableVerdict;

/* The evidence, besides their names, for and against two columns being the ends of edges. */
typedef struct Evidence {
    bool has_id;
    bool has_name;      /* Vertices have names, and edges seldom do. */
    bool leads;         /* No other column comes first. */
    bool shares_values; /* Some value of the first column is also in the second. */
    bool are_intervals; /* Both hold numbers, and the first is never the larger. */
} Evidence;

static Value sample_id(TableSample below, size_t row, size_t column) {
    Value id;
    id_read(sample_cell(below, row, column), IDS_INTEGERS, &id);
    return id;
}

/* Counts the distinct sources, and the rows whose target is one of them. */
static bool count_shared(Arena *arena, TableSample below, EndColumns ends, size_t *distinct,
                         size_t *shared) {
    IdMap sources = {{arena}};
    uint32_t ordinal;
    *distinct = *shared = 0;
    for (size_t row = 0; row < below.rows; row++) {
        TRY(id_map_intern(&sources, sample_id(below, row, ends.from), &ordinal));
        *distinct = LARGER(*distinct, (size_t)ordinal + 1);
    }
    for (size_t row = 0; row < below.rows; row++) {
        Text target = sample_cell(below, row, ends.to);
        *shared += target.length && !cell_is_missing(target) &&
                   id_map_find(&sources, sample_id(below, row, ends.to)) != NOT_FOUND;
    }
    return true;
}

static bool are_intervals(TableSample below, EndColumns ends) {
    CellReadings shared = sample_readings(below, ends.from) & sample_readings(below, ends.to);
    for (size_t row = 0; row < below.rows; row++) {
        Value from;
        Value to;
        TRY(number_parse(sample_cell(below, row, ends.from), VALUE_DOUBLE, &from) != PARSED ||
            number_parse(sample_cell(below, row, ends.to), VALUE_DOUBLE, &to) != PARSED ||
            from.real <= to.real);
    }
    return shared & (READING_SOME_NUMBER | READING_SOME_DATE);
}

static bool has_name(const Header *header) {
    return header_named(header, text_of("name"), 0) || header_named(header, text_of("title"), 0);
}

static bool gather_evidence(Arena *arena, const Header *header, TableSample below, EndColumns ends,
                            Evidence *evidence) {
    size_t first = header->headings[0].written.length ? 0 : 1; /* After a data frame's index. */
    evidence->has_name = has_name(header);
    evidence->leads = SMALLER(ends.from, ends.to) == first;
    evidence->are_intervals = are_intervals(below, ends);

    size_t shared;
    TRY(count_shared(arena, below, ends, &(size_t){0}, &shared));
    evidence->shares_values = shared;
    return true;
}

static bool links_rows(Evidence evidence) {
    return evidence.shares_values && !evidence.are_intervals;
}

static TableVerdict weigh(EndColumns ends, Evidence evidence) {
    bool links = links_rows(evidence);
    if (evidence.has_id && ends.is_common_pair) {
        return links && !evidence.has_name ? VERDICT_OPEN : VERDICT_VERTICES;
    }
    if (evidence.has_id && evidence.has_name) {
        return ends.certainty == ENDS_POSSIBLE && !links ? VERDICT_VERTICES : VERDICT_OPEN;
    }
    bool is_enough = evidence.has_id ? ends.certainty >= ENDS_LIKELY
                                     : ends.certainty >= ENDS_PROBABLE || evidence.leads;
    return (is_enough || links) && !ends.has_rival ? VERDICT_EDGES : VERDICT_OPEN;
}

bool plain_notify_ends(Arena *arena, Header *header, const Heading *from, const Heading *to) {
    return (header->notice = arena_format(arena, "the rows are edges from \"%.*s\" to \"%.*s\"",
                                          TEXT_ARGUMENTS(from->name), TEXT_ARGUMENTS(to->name)));
}

/* A sentence that ends with the flags which would make two columns the ends. */
static const char *advise(Arena *arena, const char *sentence, const Heading *from,
                          const Heading *to, bool with_spaces) {
    return arena_format(arena, "\"%.*s\" and \"%.*s\" %s --from '%.*s%s' --to '%.*s%s'",
                        TEXT_ARGUMENTS(from->name), TEXT_ARGUMENTS(to->name), sentence,
                        TEXT_ARGUMENTS(from->name), with_spaces ? ":SPACE" : "",
                        TEXT_ARGUMENTS(to->name), with_spaces ? ":SPACE" : "");
}

static bool warn_of_edges(Arena *arena, Header *header, EndColumns ends) {
    return (header->warning =
                advise(arena, "are read as properties of vertices; if the rows are edges, pass",
                       &header->headings[ends.from], &header->headings[ends.to], false));
}

static bool take_as_edges(Arena *arena, Header *header, EndColumns ends, Evidence evidence,
                          PlainColumns *columns) {
    columns->from = &header->headings[ends.from];
    columns->to = &header->headings[ends.to];
    if (!ends.has_two_domains) {
        return plain_notify_ends(arena, header, columns->from, columns->to);
    }
    const char **message = evidence.shares_values ? &header->doubt : &header->warning;
    return (*message = advise(arena,
                              "hold ids of two kinds, and equal ids would be one vertex; to keep "
                              "them apart, give each a space with",
                              columns->from, columns->to, true));
}

static bool decide(Arena *arena, const Source *source, Header *header, TableSample below,
                   EndColumns ends, PlainColumns *columns) {
    const Heading *from = &header->headings[ends.from];
    const Heading *to = &header->headings[ends.to];
    Evidence evidence = {columns->id};
    TRY(gather_evidence(arena, header, below, ends, &evidence));
    TableVerdict verdict = source->options.holds == HOLDS_EDGES && !ends.has_rival ? VERDICT_EDGES
                           : columns->is_id_stated ? VERDICT_VERTICES
                                                   : weigh(ends, evidence);
    if (verdict == VERDICT_EDGES) {
        return take_as_edges(arena, header, ends, evidence, columns);
    }
    if (verdict == VERDICT_OPEN) {
        return (header->doubt = advise(arena,
                                       "may be the ends of edges; if the rows are vertices, name "
                                       "their ids with --id, and otherwise pass",
                                       from, to, false));
    }
    bool looks_like_edges =
        columns->is_id_stated ? ends.certainty >= ENDS_LIKELY : !ends.is_common_pair;
    return !looks_like_edges || warn_of_edges(arena, header, ends);
}

/* Whether most rows have a target that is some row's source, among more words than yes and no. */
static bool are_linked(Arena *arena, TableSample below, EndColumns ends, bool *linked) {
    size_t sources;
    size_t shared;
    TRY(count_shared(arena, below, ends, &sources, &shared));
    *linked = sources > 2 && 2 * shared >= below.rows;
    return true;
}

static bool look_like_ends(Arena *arena, const Header *header, TableSample below, EndColumns ends,
                           bool *likely) {
    const Heading *from = &header->headings[ends.from];
    const Heading *to = &header->headings[ends.to];
    bool are_free = from->role == ROLE_PROPERTY && to->role == ROLE_PROPERTY;
    bool are_ids = (end_names_is_usual(from->name) && end_names_is_usual(to->name)) ||
                   (sample_readings(below, ends.from) == READING_TEXT &&
                    sample_readings(below, ends.to) == READING_TEXT);
    *likely = are_free && end_names_is_reference(from->name) && end_names_is_reference(to->name);
    return *likely || !are_free || !are_ids || are_linked(arena, below, ends, likely);
}

/* A table that joins two others has its own id, then the two ends under any names, and no name. */
static bool warn_of_join_table(Arena *arena, Text head, Header *header, const Heading *id) {
    size_t next = (size_t)(id - header->headings) + 1;
    EndColumns ends = {.from = next, .to = next + 1};
    TableSample below;
    bool likely;
    if (ends.to >= header->count || has_name(header)) {
        return true;
    }
    TRY(header_sample(arena, header, head, &below) &&
        look_like_ends(arena, header, below, ends, &likely));
    return !likely || warn_of_edges(arena, header, ends);
}

/* Whether a header such as "web1 web2" may be an edge. Only its numbering suggests a header, and
 * the file needs none. */
static bool may_be_edge(const Source *source, const Header *header, TableSample below,
                        EndColumns ends) {
    for (size_t column = 0; column < header->count; column++) {
        TRY(!sample_shows_heading(below, column, header->headings[column].written));
    }
    return ends.is_common_pair && header->count == 2 && !source_is_table(source);
}

/* Lists the names that may be ends. An end that is already known is listed as "source" or "target",
 * so that its partner is found. */
static bool list_names(Arena *arena, const Header *header, const PlainColumns *columns,
                       Text **names) {
    TRY(ALLOCATE(arena, *names, header->count));
    HEADER_EACH(each, header) {
        bool is_free = each->role == ROLE_PROPERTY && each->written.length;
        (*names)[each - header->headings] = each == columns->from ? text_of("source")
                                            : each == columns->to ? text_of("target")
                                            : is_free             ? each->name
                                                                  : text_of("");
    }
    return true;
}

bool plain_find_ends(Arena *arena, const Source *source, Text head, Header *header,
                     PlainColumns *columns) {
    Text *names;
    EndColumns ends;
    TableSample below = {0};
    TRY(list_names(arena, header, columns, &names));
    TRY(end_names_find(arena, names, header->count, below, &ends));
    if (!ends.certainty) {
        /* Most rows that are tried as the header end here, without a sample. */
        return !columns->id || columns->is_id_stated ||
               warn_of_join_table(arena, head, header, columns->id);
    }
    TRY(header_sample(arena, header, head, &below));
    TRY(end_names_find(arena, names, header->count, below, &ends));

    if (ends.certainty == ENDS_CERTAIN && header->dialect->is_plain) {
        columns->from = columns->from ? columns->from : &header->headings[ends.from];
        columns->to = columns->to ? columns->to : &header->headings[ends.to];
        return true;
    }
    bool may_be_record = source->options.header != HEADER_PRESENT && !columns->id &&
                         end_names_may_be_ids(names, header->count, below, ends);
    if (ends.certainty && !may_be_record && !columns->id && !source->options.header &&
        may_be_edge(source, header, below, ends)) {
        return header_doubt(arena, header, header->text, "pass --header yes or --header no");
    }
    bool is_half_stated = !columns->id && (columns->from || columns->to);
    return !ends.certainty || may_be_record || is_half_stated ||
           decide(arena, source, header, below, ends, columns);
}
