#include "loader/formats/csv/plain.h"

#include "loader/id_spelling.h"
#include "loader/table/end_names.h"

typedef enum Verdict {
    VERDICT_VERTICES,
    VERDICT_EDGES,
    VERDICT_OPEN,
} Verdict;

/* What speaks for and against two columns as ends, besides their names. */
typedef struct Evidence {
    bool has_id;
    bool has_name;      /* Vertices have names, and edges seldom do. */
    bool leads;         /* No other column comes first. */
    bool shares_values; /* One of the first column is also in the second. */
    bool are_intervals; /* Both hold numbers, and the first is never the larger. */
} Evidence;

static Value sample_id(TableSample below, size_t row, size_t column) {
    Value id;
    id_read(sample_cell(below, row, column), IDS_INTEGERS, &id);
    return id;
}

static bool find_shared(Arena *arena, TableSample below, EndColumns ends, bool *shares) {
    IdMap sources = {{arena}};
    uint32_t ordinal;
    *shares = false;
    for (size_t row = 0; row < below.rows; row++) {
        TRY(id_map_intern(&sources, sample_id(below, row, ends.from), &ordinal));
    }
    for (size_t row = 0; row < below.rows; row++) {
        Text target = sample_cell(below, row, ends.to);
        *shares |= target.length && !cell_is_missing(target) &&
                   id_map_find(&sources, sample_id(below, row, ends.to)) != NOT_FOUND;
    }
    return true;
}

static bool are_intervals(TableSample below, EndColumns ends) {
    Readings shared = sample_readings(below, ends.from) & sample_readings(below, ends.to);
    for (size_t row = 0; row < below.rows; row++) {
        Value from;
        Value to;
        TRY(number_parse(sample_cell(below, row, ends.from), VALUE_DOUBLE, &from) != PARSED ||
            number_parse(sample_cell(below, row, ends.to), VALUE_DOUBLE, &to) != PARSED ||
            from.real <= to.real);
    }
    return shared & (READING_SOME_NUMBER | READING_SOME_DATE);
}

static bool gather_evidence(Arena *arena, const Header *header, TableSample below, EndColumns ends,
                            Evidence *evidence) {
    size_t first = header->headings[0].written.length ? 0 : 1; /* After a data frame's index. */
    evidence->has_name =
        header_named(header, text_of("name"), 0) || header_named(header, text_of("title"), 0);
    evidence->leads = SMALLER(ends.from, ends.to) == first;
    evidence->are_intervals = are_intervals(below, ends);
    return find_shared(arena, below, ends, &evidence->shares_values);
}

static bool links_rows(Evidence evidence) {
    return evidence.shares_values && !evidence.are_intervals;
}

static Verdict weigh(EndColumns ends, Evidence evidence) {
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

bool plain_tell_ends(Arena *arena, Header *header, const Heading *from, const Heading *to) {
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

static bool take_as_edges(Arena *arena, Header *header, EndColumns ends, Evidence evidence,
                          PlainColumns *columns) {
    columns->from = &header->headings[ends.from];
    columns->to = &header->headings[ends.to];
    if (!ends.has_two_domains) {
        return plain_tell_ends(arena, header, columns->from, columns->to);
    }
    const char **message = evidence.shares_values ? &header->doubt : &header->warning;
    return (*message = advise(arena,
                              "hold ids of two kinds, and equal ids would be one vertex; to keep "
                              "them apart, give each a space with",
                              columns->from, columns->to, true));
}

static bool decide(Arena *arena, Header *header, TableSample below, EndColumns ends,
                   PlainColumns *columns) {
    const Heading *from = &header->headings[ends.from];
    const Heading *to = &header->headings[ends.to];
    Evidence evidence = {columns->id};
    TRY(gather_evidence(arena, header, below, ends, &evidence));
    Verdict verdict = columns->is_id_stated ? VERDICT_VERTICES : weigh(ends, evidence);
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
    return !looks_like_edges ||
           (header->warning =
                advise(arena, "are read as properties of vertices; if the rows are edges, pass",
                       from, to, false));
}

/* An end that is already known goes by the classic name, so that its partner is found. */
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
        return true; /* Most rows that are tried as the header end here, without a sample. */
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
    bool is_half_stated = !columns->id && (columns->from || columns->to);
    return !ends.certainty || may_be_record || is_half_stated ||
           decide(arena, header, below, ends, columns);
}
