/* The header is the row that says which columns hold ids. Looking for it under each separator also
 * finds the separator, and passes over whatever a spreadsheet has above the table. */
#include "loader/formats/csv_header.h"

#include "loader/formats/csv_heading.h"
#include "loader/formats/edge_list.h"
#include "loader/lines.h"

#include <strings.h>

enum {
    MOST_ROWS_ABOVE = 64
};

#define ID_ROLES (ROLE_TO + 1)

static const char SEPARATORS[] = ",;\t|";
static const char *const FLAG_NAMES[ID_ROLES] = {"--id", "--from", "--to"};
static const char *const PLAIN_ENDS[][2] = {{"source", "target"}, {"src", "dst"}, {"from", "to"}};

/* The column that a role would go to. */
typedef struct Claim {
    Heading *heading;
    Text space; /* If a flag gave one. */
    bool by_flag;
} Claim;

static const char *flag_for(const Source *source, Role role) {
    const FileOptions *options = &source->options;
    return role == ROLE_ID     ? options->id_column
           : role == ROLE_FROM ? options->from_column
                               : options->to_column;
}

static bool same_name(Text a, Text b, bool any_case) {
    return any_case ? a.length == b.length && strncasecmp(a.data, b.data, a.length) == 0
                    : text_equal(a, b);
}

static Heading *find_named(const Header *header, Text name) {
    for (int any_case = 0; name.length && any_case < 2; any_case++) {
        for (Heading *each = header->headings; each < header->headings + header->count; each++) {
            if (same_name(each->written, name, any_case) || same_name(each->key, name, any_case)) {
                return each;
            }
        }
    }
    return NULL;
}

static Heading *find_role(const Header *header, Role role) {
    for (Heading *each = header->headings; each < header->headings + header->count; each++) {
        if (each->role == role) {
            return each;
        }
    }
    return NULL;
}

static Claim claim_by_flag(const Header *header, const char *flag) {
    const char *colon = strrchr(flag, ':');
    Claim claim = {find_named(header, text_of(flag))};
    if (!claim.heading && colon) {
        claim =
            (Claim){find_named(header, (Text){flag, (size_t)(colon - flag)}), text_of(colon + 1)};
    }
    claim.by_flag = claim.heading;
    return claim;
}

/* Names that belong together come first: beside `from` and `to`, `source` is a property. */
static void claim_plain_ends(const Header *header, Claim *claims) {
    for (size_t apart = 0; apart < LENGTH(PLAIN_ENDS); apart++) {
        for (size_t i = 0; i < LENGTH(PLAIN_ENDS); i++) {
            Heading *from = claims[ROLE_FROM].heading;
            Heading *to = claims[ROLE_TO].heading;
            from = from ? from : find_named(header, text_of(PLAIN_ENDS[i][0]));
            to = to ? to
                    : find_named(header, text_of(PLAIN_ENDS[(i + apart) % LENGTH(PLAIN_ENDS)][1]));
            if (from && to) {
                claims[ROLE_FROM].heading = from;
                claims[ROLE_TO].heading = to;
                return;
            }
        }
    }
}

static void claim_roles(const Source *source, const Header *header, Claim *claims) {
    for (Role role = 0; role < ID_ROLES; role++) {
        const char *flag = flag_for(source, role);
        claims[role] = flag ? claim_by_flag(header, flag) : (Claim){0};
        claims[role].heading =
            claims[role].by_flag ? claims[role].heading : find_role(header, role);
    }
    if (!header->is_marked) {
        claim_plain_ends(header, claims);
    }
    /* A flag that was meant for the vertices of an earlier file says nothing about edges. */
    bool has_ends = claims[ROLE_FROM].heading && claims[ROLE_TO].heading;
    if (has_ends && claims[ROLE_ID].space.length) {
        claims[ROLE_ID] = (Claim){find_role(header, ROLE_ID)};
    }
    if (!header->is_marked && !claims[ROLE_ID].heading) {
        claims[ROLE_ID].heading = find_named(header, text_of("id"));
    }
}

static void grant(Header *header, Claim claim, Role role) {
    Heading *heading = claim.heading;
    Heading *former = find_role(header, role);
    if (former && former != heading) {
        *former = (Heading){former->written, ROLE_PROPERTY,
                            former->key.length ? former->key : former->written};
    }
    bool keeps_value = role == ROLE_ID && (heading->role == ROLE_ID || claim.space.length);
    heading->role = role;
    heading->key.length = keeps_value ? heading->key.length : 0;
    heading->space = claim.space.length ? claim.space : heading->space;
}

/* False if the row names neither ids nor ends. */
static bool assign_roles(const Source *source, Header *header) {
    for (Role role = 0; role < ID_ROLES; role++) {
        header->is_marked |= find_role(header, role) != NULL;
    }
    Claim claims[ID_ROLES];
    claim_roles(source, header, claims);
    bool has_ends = claims[ROLE_FROM].heading && claims[ROLE_TO].heading;
    header->kind = has_ends ? KIND_EDGE : KIND_VERTEX;
    for (Role role = 0; role < ID_ROLES; role++) {
        if (claims[role].heading && (has_ends || role == ROLE_ID)) {
            grant(header, claims[role], role);
        }
    }
    return has_ends || claims[ROLE_ID].heading || header->is_marked;
}

static bool parse_row(const Row *row, Header *header) {
    header->count = row_width(row);
    header->quotes_all = true;
    TRY(ALLOCATE(row->arena, header->headings, header->count));
    bool has_tildes = false;
    VECTOR_EACH(cell, &row->cells) {
        has_tildes |= text_is_any_case(cell->text, "~id") || text_is_any_case(cell->text, "~from");
    }
    for (size_t i = 0; i < header->count; i++) {
        Cell cell = row->cells.items[i];
        Heading *heading = &header->headings[i];
        TRY(heading_parse(row->arena, text_trim(cell.text), has_tildes, heading));
        header->is_padded |= !cell.quoted && heading->written.length < cell.text.length;
        header->quotes_all &= cell.quoted || !cell.text.length;
        header->label = heading->role == ROLE_ID ? heading_label(heading) : header->label;
        if (!heading->written.length) {
            const char *key;
            TRY(key = arena_format(row->arena, "column%zu", i + 1));
            heading->key = text_of(key);
        }
    }
    return true;
}

static bool is_named_as_table(const Source *source) {
    return source_is_named(source, ".csv") || source_is_named(source, ".tsv") ||
           (source->options.format && text_is_any_case(text_of(source->options.format), "csv"));
}

/* What lies above a row that might be the header. */
typedef struct Above {
    size_t titles;
    size_t widest;
    bool ends_blank;
} Above;

/* Rows as wide as the header may be records of a file without one, where "id" is some vertex. */
static bool is_plausible(const Source *source, const Header *header, Above above) {
    if (header->separator == ' ' && !source->options.separator) {
        return !above.titles && (header->kind == KIND_EDGE || header->is_marked);
    }
    return above.widest < header->count || header->is_marked ||
           (is_named_as_table(source) && (header->kind == KIND_EDGE || above.ends_blank));
}

/* Of several rows that might be it, such as "ID,1234" above a table, the widest is taken. */
static bool search_rows(Arena *arena, const Source *source, Text head, size_t start, char separator,
                        Header *best) {
    Row row = {arena};
    Above above = {0};
    Text rest = text_from(head, start);
    uint64_t line = 1 + lines_count(head, start);
    for (size_t i = 0; rest.length && i < MOST_ROWS_ABOVE; i++, line += row.lines) {
        TRY(row_take(&row, &rest, separator));
        if (line_is_integer_pair(row.text)) {
            break;
        }
        Header header = {
            .separator = separator, .line = line, above.titles, head.length - rest.length};
        TRY(row.problem || parse_row(&row, &header));
        bool is_comment =
            row.text.length && strchr("#%", row.text.data[0]) &&
            !(header.count > 1 && header.headings[0].written.length == 1 && separator != ' ');
        if (header.count > best->count && !best->is_marked && !is_comment &&
            assign_roles(source, &header) && is_plausible(source, &header, above)) {
            *best = header;
        }
        above.ends_blank = header.count == 0;
        if (header.count && !is_comment) {
            above = (Above){above.titles + 1, LARGER(above.widest, header.count)};
        }
    }
    return true;
}

bool header_find(Arena *arena, const Source *source, Text head, Header *header) {
    size_t start = 0;
    char given = source_separator(source, head, &start);
    *header = (Header){0};
    if (given) {
        return search_rows(arena, source, head, start, given, header);
    }
    for (const char *separator = SEPARATORS; *separator; separator++) {
        TRY(search_rows(arena, source, head, start, *separator, header));
    }
    return header->count || search_rows(arena, source, head, start, ' ', header);
}

static bool fail_flag(Arena *arena, const LoadReport *report, const Header *header, Origin origin,
                      Role role, const char *flag) {
    Buffer columns = {arena};
    for (size_t i = 0; i < header->count; i++) {
        TRY((!i || buffer_add_string(&columns, ", ")) &&
            buffer_add_text(&columns, header->headings[i].written));
    }
    columns.count = text_valid_length(buffer_text(&columns));
    return load_report_fail(
        report, ERROR_INVALID, origin,
        "%s %s names no column of this file, which has %.*s; if it is meant for "
        "earlier files only, pass %s= before this one",
        FLAG_NAMES[role], flag, TEXT_ARGUMENTS(buffer_text(&columns)), FLAG_NAMES[role]);
}

static bool check_flags(Arena *arena, const LoadReport *report, const Source *source,
                        const Header *header, Origin origin) {
    bool id_matches =
        source->options.id_column && claim_by_flag(header, source->options.id_column).by_flag;
    for (Role role = 0; role < ID_ROLES && !header->is_marked; role++) {
        const char *flag = flag_for(source, role);
        bool matters = header->kind == KIND_EDGE || (id_matches && source->options.expects_edges)
                           ? role != ROLE_ID
                           : !id_matches;
        if (flag && matters && !claim_by_flag(header, flag).by_flag) {
            return fail_flag(arena, report, header, origin, role, flag);
        }
    }
    return true;
}

static bool check_roles(const LoadReport *report, const Header *header, Origin origin) {
    const Heading *taken[ROLE_PROPERTY] = {0};
    for (const Heading *each = header->headings; each < header->headings + header->count; each++) {
        if (each->role < ROLE_PROPERTY && taken[each->role]) {
            return load_report_fail(report, ERROR_INVALID, origin,
                                    "the columns \"%.*s\" and \"%.*s\" mean the same; keep one",
                                    TEXT_ARGUMENTS(taken[each->role]->written),
                                    TEXT_ARGUMENTS(each->written));
        }
        if (each->role < ROLE_PROPERTY) {
            taken[each->role] = each;
        }
    }
    return !taken[ROLE_FROM] == !taken[ROLE_TO] ||
           load_report_fail(
               report, ERROR_INVALID, origin, "no column holds the edges' %s; name it with %s",
               taken[ROLE_FROM] ? "targets" : "sources", taken[ROLE_FROM] ? "--to" : "--from");
}

/* A key may have a column for each of its types. */
static bool check_keys(Arena *arena, const LoadReport *report, const Header *header,
                       Origin origin) {
    Dictionary keys = {{arena}};
    uint32_t *types;
    TRY(ALLOCATE_ZEROED(arena, types, header->count));
    for (const Heading *each = header->headings; each < header->headings + header->count; each++) {
        Text unknown = heading_unknown_type(each);
        if (text_valid_length(each->written) < each->written.length) {
            return load_report_fail(report, ERROR_INVALID, origin, "%s", INVALID_TEXT);
        }
        if (unknown.length && header->is_marked) {
            return load_report_fail(
                report, ERROR_INVALID, origin,
                "the column \"%.*s\" has the unknown type \"%.*s\"; use String, "
                "Bool, Int, Long, Double or Date, or write a colon in a key as \\:",
                TEXT_ARGUMENTS(each->written), TEXT_ARGUMENTS(unknown));
        }
        uint32_t ordinal;
        uint32_t type = each->type == VALUE_ABSENT ? ~0U : 1U << each->type;
        TRY(dictionary_intern(&keys, each->key, &ordinal));
        if (each->key.length && types[ordinal] & type) {
            return load_report_fail(report, ERROR_INVALID, origin, "two columns are named \"%.*s\"",
                                    TEXT_ARGUMENTS(each->key));
        }
        types[ordinal] |= type;
    }
    return true;
}

bool header_check(Arena *arena, const LoadReport *report, const Source *source, Text head,
                  const Header *header) {
    Origin origin = origin_of(source->number, LARGER(header->line, 1));
    if (header->count) {
        return check_flags(arena, report, source, header, origin) &&
               check_roles(report, header, origin) && check_keys(arena, report, header, origin);
    }
    Text first = lines_take(&head);
    first.length = text_valid_length(first);
    bool has_flags =
        source->options.id_column || source->options.from_column || source->options.to_column;
    return load_report_fail(
        report, ERROR_INVALID, origin,
        "the file begins \"%.*s\", and no row there %s; name the columns with --id, "
        "or --from and --to, or pass --format edges if there is no header",
        TEXT_ARGUMENTS(first),
        has_flags ? "has the columns that the flags name"
                  : "has a column such as id, or source and target");
}
