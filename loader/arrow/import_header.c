#include "loader/arrow/import_header.h"

#include "loader/formats/csv/roles.h"
#include "loader/formats/csv/table.h"

const Header *arrow_header_recall(const Source *source, Text names) {
    const ArrowHeader *latest = source->earlier->arrow_header;
    const FileOptions *options = &source->options;
    bool is_same = latest && text_equal(latest->names, names) &&
                   latest->options.id_column == options->id_column &&
                   latest->options.from_column == options->from_column &&
                   latest->options.to_column == options->to_column &&
                   latest->options.ignored == options->ignored &&
                   latest->options.header == options->header &&
                   latest->options.holds == options->holds;
    return is_same ? &latest->header : NULL;
}

/* A name such as `key:Any` or `key:Any[]` is that key, whatever it looks like. */
static bool is_literal(Text name, Text *key, bool *is_array) {
    *is_array = text_ends_with(name, text_of(":Any[]"));
    *key = (Text){name.data,
                  name.length - SMALLER(name.length, strlen(*is_array ? ":Any[]" : ":Any"))};
    return *is_array || text_ends_with(name, text_of(":Any"));
}

/* header_parse counts the columns up to the last that has a name, so the row ends with one more. */
static bool parse_names(Arena *arena, Text names, Header *header) {
    VECTOR(Text) written = {0};
    DelimitedRow row = {arena, .text = names};
    Text key;
    bool is_array;
    for (Text name; text_take_sized(&names, &name);) {
        TRY(VECTOR_PUSH(arena, &written, name) &&
            VECTOR_PUSH(arena, &row.cells,
                        (DelimitedCell){is_literal(name, &key, &is_array) ? text_of("") : name}));
    }
    TRY(VECTOR_PUSH(arena, &row.cells, (DelimitedCell){text_of("end")}) &&
        header_parse(&row, header));
    header->count--;
    ASSUME(header->count == written.count);
    for (size_t i = 0; i < header->count; i++) {
        if (is_literal(written.items[i], &key, &is_array)) {
            header->headings[i] =
                (Heading){written.items[i],  key, ROLE_PROPERTY, key, .is_array = is_array,
                          .is_literal = true};
        }
    }
    return true;
}

static bool read_sample(Arena *arena, Text cells, Header *header) {
    VECTOR(Text) each = {0};
    TableSample *sample;
    ASSUME(header->count > 0);
    for (Text cell; text_take_sized(&cells, &cell);) {
        TRY(VECTOR_PUSH(arena, &each, cell));
    }
    TRY(header->sample = ALLOCATE(arena, sample, 1));
    *sample = (TableSample){each.items, each.count / header->count, header->count};
    return true;
}

/* For a table in which no name marks ids. If the caller has said what the rows are, the first
 * columns are the ids; otherwise the header is ambiguous. */
static bool assume_roles(Arena *arena, const Source *source, Header *header) {
    const FileOptions *options = &source->options;
    if (options->holds == HOLDS_VERTICES) {
        return roles_assume_id(arena, header);
    }
    if (header->count > 1 && (options->holds == HOLDS_EDGES || options->header == HEADER_PRESENT)) {
        return roles_assume_ends(arena, header);
    }
    Buffer names = {arena};
    HEADER_EACH(each, header) {
        TRY(buffer_format(&names, names.count ? ", %.*s" : "%.*s", TEXT_ARGUMENTS(each->written)));
    }
    return (header->doubt =
                arena_format(arena,
                             "the columns are %.*s, and none is named like id, or source and "
                             "target; name them with --id, or --from and --to",
                             TEXT_ARGUMENTS(buffer_text(&names))));
}

const Header *arrow_header_open(const LoadReport *report, const Source *source, Text names,
                                Text cells) {
    Arena *arena = source->earlier->arena;
    ArrowHeader *opened;
    if (!ALLOCATE(arena, opened, 1) || !(names.data = arena_copy(arena, names))) {
        return NULL;
    }
    *opened = (ArrowHeader){{.line = 1}, source->options, names};
    Header *header = &opened->header;

    /* Column names are never a record, unlike the first row of CSV. */
    Source stated = *source;
    stated.options.header = HEADER_PRESENT;
    bool has_ids;
    bool parsed = parse_names(arena, names, header) && read_sample(arena, cells, header) &&
                  roles_assign(arena, &stated, (Text){0}, header, &has_ids) &&
                  (has_ids || header->doubt || assume_roles(arena, source, header));
    if (parsed && header->edge_start) {
        header->doubt = "the table has vertices and edges; give each kind a table of its own";
    }
    if (!parsed || !header_check(arena, report, origin_of(source->number, 1), header)) {
        return NULL;
    }

    header_notify(arena_context(arena), source, header);
    table_settle_roles(header, *header->sample);
    header->sample = NULL;
    source->earlier->arrow_header = opened;
    return header;
}
