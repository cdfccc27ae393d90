#include "loader/formats/csv/header.h"

#include "loader/id_spelling.h"
#include <inttypes.h>

enum {
    ROWS_THAT_SHOW_NAMES = 16
};

static bool name_by_place(Arena *arena, size_t column, Heading *heading) {
    const char *key;
    TRY(key = arena_format(arena, COLUMN_PREFIX "%zu", column + 1));
    heading->key = heading->name = text_of(key);
    return true;
}

bool header_parse(const DelimitedRow *row, Header *header) {
    header->dialect = dialect_of(row);
    header->text = row->text;
    header->count = row_width(row);
    header->quotes_all = true;
    TRY(ALLOCATE(row->arena, header->headings, header->count));
    for (size_t i = 0; i < header->count; i++) {
        DelimitedCell cell = row->cells.items[i];
        Heading *heading = &header->headings[i];
        TRY(heading_parse(row->arena, header->dialect, text_trim(cell.text), heading));
        TRY(heading->written.length || name_by_place(row->arena, i, heading));
        header->is_padded |= !cell.quoted && heading->written.length < cell.text.length;
        header->quotes_all &= cell.quoted || !cell.text.length;
    }

    const Heading *label = header_role(header, ROLE_LABEL);
    const Heading *from = header_role(header, ROLE_FROM);
    bool has_both = header->dialect->has_both_kinds && label && from && label < from &&
                    header->headings[0].role == ROLE_ID;
    header->edge_start = has_both ? (size_t)(from - header->headings) : 0;
    return true;
}

/* Whether the row begins with one of R's row names, which ascend. If the first heading is id, a
 * number before text is likelier to be that id, in a row that is too wide. */
static bool has_row_name(const Header *header, const DelimitedRow *row, int64_t *previous) {
    int64_t least = *previous;
    TRY(!row->problem && header->count && row->cells.count == header->count + 1);
    TRY(!row->cells.items[1].quoted || !text_is_any_case(header->headings[0].name, "id"));
    return row->cells.items[0].quoted &&
           integer_from_canonical(row->cells.items[0].text, previous) && *previous > least;
}

bool header_add_row_names(Arena *arena, Text head, Header *header) {
    if (!header->quotes_all || !header->dialect->is_plain) {
        return true;
    }
    DelimitedRow row = {arena, .escape = header->delimiters.escape};
    Text rest = text_trim(text_from(head, header->end));
    int64_t number = 0;
    bool is_wider = false; /* Not merely by a separator at the end of each row. */
    for (size_t rows = 0; rest.length && rows < ROWS_THAT_SHOW_NAMES; rows++) {
        TRY(row_take(&row, &rest, header->delimiters.separator));
        if (row_width(&row) && !has_row_name(header, &row, &number)) {
            return true;
        }
        is_wider |= row_width(&row) > header->count;
    }
    if (!is_wider) {
        return true;
    }

    Heading *headings;
    TRY(ALLOCATE(arena, headings, header->count + 1));
    headings[0] = (Heading){text_of(""), .role = ROLE_PROPERTY};
    memcpy(headings + 1, header->headings, header->count * sizeof *headings);
    header->headings = headings;
    header->count++;
    header->notice = "the rows have one cell more than the header, so the first is R's row name";
    return name_by_place(arena, 0, headings);
}

bool header_number(Arena *arena, size_t count, Header *header) {
    header->dialect = dialect_plain();
    header->count = count;
    TRY(ALLOCATE(arena, header->headings, count));
    for (size_t i = 0; i < count; i++) {
        header->headings[i] = (Heading){text_of(""), .role = ROLE_PROPERTY};
        TRY(name_by_place(arena, i, &header->headings[i]));
    }
    return true;
}

Heading *header_role(const Header *header, Role role) {
    HEADER_EACH(each, header) {
        if (each->role == role) {
            return each;
        }
    }
    return NULL;
}

static bool same_name(Text a, Text b, bool any_case) {
    return any_case ? a.length == b.length && strncasecmp(a.data, b.data, a.length) == 0
                    : text_equal(a, b);
}

Heading *header_named(const Header *header, Text name, size_t start) {
    for (int any_case = 0; name.length && any_case < 2; any_case++) {
        for (size_t i = start; i < header->count; i++) {
            Heading *each = &header->headings[i];
            if (each->written.length && (same_name(each->written, name, any_case) ||
                                         same_name(each->name, name, any_case))) {
                return each;
            }
        }
    }
    return NULL;
}

/* The first cell may have brought a byte-order mark. */
bool header_is_repeated(const Header *header, const DelimitedRow *row) {
    for (size_t i = header->count; i-- > 0;) {
        Text cell = cell_text(row->cells.items[i]);
        cell = text_from(cell, !i && text_starts_with(cell, text_of("\uFEFF")) ? 3 : 0);
        TRY(text_equal(cell, header->headings[i].written));
    }
    return header->count > 1 || !header->dialect->is_plain;
}

bool header_sample(Arena *arena, const Header *header, Text head, TableSample *sample) {
    if (header->sample) {
        *sample = *header->sample;
        return true;
    }
    DelimitedRow row = {arena, .escape = header->delimiters.escape};
    VECTOR(Text) cells = {0};
    VECTOR(uint64_t) lines = {0};
    Text rest = text_from(head, header->end);
    for (uint64_t line = 1 + lines_count(head, header->end);
         rest.length && lines.count < ID_SURVEY_ROWS; line += row.lines) {
        TRY(row_take(&row, &rest, header->delimiters.separator));
        bool may_be_cut = !rest.length && head.length >= HEAD_BYTES;
        size_t width = row_width(&row);
        if (row.problem || may_be_cut || !width || width > header->count ||
            row.cells.count < header->count || header_is_repeated(header, &row)) {
            continue;
        }
        for (size_t i = 0; i < header->count; i++) {
            TRY(VECTOR_PUSH(arena, &cells, cell_text(row.cells.items[i])));
        }
        TRY(VECTOR_PUSH(arena, &lines, line));
    }
    *sample = (TableSample){cells.items, lines.count, header->count, lines.items};
    return true;
}

bool header_doubt(Arena *arena, Header *header, Text row, const char *advice) {
    row.length = text_valid_length(row);
    return (header->doubt = arena_format(arena, "\"%.*s\" may be a header or a record; %s",
                                         TEXT_ARGUMENTS(row), advice));
}

static bool may_share_role(const Header *header, const Heading *one, const Heading *other) {
    return one->role == ROLE_LABEL
               ? header->kind == KIND_VERTEX || header->edge_start
               : header->dialect->has_composite_ids && text_equal(one->space, other->space);
}

static bool check_roles(const LoadReport *report, const Header *header, Origin origin) {
    const Heading *taken[ROLE_PROPERTY] = {0};
    HEADER_EACH(each, header) {
        if (each->role >= ROLE_PROPERTY) {
            continue;
        }
        if (taken[each->role] && !may_share_role(header, taken[each->role], each)) {
            return load_report_fail(report, ERROR_INVALID, origin,
                                    "the columns \"%.*s\" and \"%.*s\" mean the same; keep one",
                                    TEXT_ARGUMENTS(taken[each->role]->written),
                                    TEXT_ARGUMENTS(each->written));
        }
        taken[each->role] = each;
    }
    return !taken[ROLE_FROM] == !taken[ROLE_TO] ||
           load_report_fail(
               report, ERROR_INVALID, origin, "no column holds the edges' %s; name it with %s",
               taken[ROLE_FROM] ? "targets" : "sources", taken[ROLE_FROM] ? "--to" : "--from");
}

static bool check_heading(const LoadReport *report, const Header *header, const Heading *heading,
                          Origin origin) {
    Text unknown = heading_unknown_type(heading);
    if (text_valid_length(heading->written) < heading->written.length) {
        return load_report_fail(report, ERROR_INVALID, origin, "%s", INVALID_TEXT);
    }
    if (unknown.length && !header->dialect->is_plain) {
        return load_report_fail(report, ERROR_INVALID, origin,
                                "the column \"%.*s\" has the unknown type \"%.*s\"; use String, "
                                "Bool, Int, Long, Double or Date, or write a colon in a key as \\:",
                                TEXT_ARGUMENTS(heading->written), TEXT_ARGUMENTS(unknown));
    }
    return !(heading->is_single && heading->is_array) ||
           load_report_fail(report, ERROR_INVALID, origin,
                            "the column \"%.*s\" cannot be both single and an array",
                            TEXT_ARGUMENTS(heading->written));
}

/* A key may have a column for each of its types, and `key:Any` for the rest. */
static bool check_keys(Arena *arena, const LoadReport *report, const Heading *headings,
                       size_t count, Origin origin) {
    Dictionary keys = {{arena}};
    uint32_t *types;
    TRY(ALLOCATE_ZEROED(arena, types, count));
    for (const Heading *each = headings; each < headings + count; each++) {
        uint32_t ordinal;
        uint32_t type = each->type == VALUE_ABSENT && !each->is_literal ? ~0U : 1U << each->type;
        TRY(dictionary_intern(&keys, each->key, &ordinal));
        if (each->key.length && types[ordinal] & type) {
            return load_report_fail(report, ERROR_INVALID, origin, "two columns are named \"%.*s\"",
                                    TEXT_ARGUMENTS(each->key));
        }
        types[ordinal] |= type;
    }
    return true;
}

bool header_check(Arena *arena, const LoadReport *report, Origin origin, const Header *header) {
    HEADER_EACH(each, header) {
        TRY(check_heading(report, header, each, origin));
    }
    if (header->doubt) {
        return load_report_fail(report, ERROR_INVALID, origin, "%s", header->doubt);
    }
    size_t split = header->edge_start;
    return check_roles(report, header, origin) &&
           check_keys(arena, report, header->headings, split, origin) &&
           check_keys(arena, report, header->headings + split, header->count - split, origin);
}

void header_notify(const Context *context, const Source *source, const Header *header) {
    if (header->titles) {
        notify(context, "%s:%" PRIu64 ": this is the %s; skipped the rows above it", source->path,
               header->line, header->text.length ? "header" : "first record");
    }
    if (header->notice) {
        notify(context, "%s:%" PRIu64 ": %s", source->path, header->line, header->notice);
    }
    if (header->warning) {
        warn(context, "%s:%" PRIu64 ": %s", source->path, header->line, header->warning);
    }
}
