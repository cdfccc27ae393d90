/* What the headings of a table leave open, settled by its dialect, by flags and by its first rows.
 */
#include "loader/formats/csv/table.h"

#include "loader/id_spelling.h"

#include <inttypes.h>

typedef struct Settling {
    Arena *arena;
    const LoadReport *report;
    const Source *source;
    Header *header;
    TableSample below;
} Settling;

static size_t column_of(const Settling *settling, const Heading *heading) {
    return (size_t)(heading - settling->header->headings);
}

/* A cell whose key has a --type stays text until the appender converts it. */
static void settle_type(const Settling *settling, Heading *heading) {
    const Dialect *dialect = settling->header->dialect;
    ValueType wanted = key_types_find(settling->source->options.types, heading->name);
    if (wanted == VALUE_STRING || (wanted && heading->is_array)) {
        heading->type = wanted;
    } else if (wanted) {
        heading->type = wanted == heading->type ? wanted : VALUE_ABSENT;
    } else if (heading->type == VALUE_FLOAT && dialect->float_is_double) {
        heading->type = VALUE_DOUBLE;
    } else if (!heading->type && heading->role == ROLE_PROPERTY && dialect->untyped_is_text) {
        heading->type = VALUE_STRING;
        if (sample_readings(settling->below, column_of(settling, heading)) & READING_REAL) {
            notify(arena_context(settling->arena),
                   "%s: \"%.*s\" has no type, so it is text, as in Neo4j; for numbers, pass --type "
                   "'%.*s:double' or long",
                   settling->source->path, TEXT_ARGUMENTS(heading->name),
                   TEXT_ARGUMENTS(heading->name));
        }
    }
}

static bool settle_zone(const Settling *settling, Heading *heading) {
    Text name = heading_option(heading, "timezone");
    if (heading->type == VALUE_STRING && (name.length || heading_option(heading, "crs").length)) {
        warn(arena_context(settling->arena),
             "%s: the cells under \"%.*s\" are kept as text, without what is in its braces",
             settling->source->path, TEXT_ARGUMENTS(heading->written));
    }
    if (heading->type != VALUE_DATETIME || !name.length) {
        return true;
    }
    TRY(time_zone_open(settling->arena, name, &heading->zone));
    return heading->zone ||
           load_report_fail(settling->report, ERROR_INVALID,
                            origin_of(settling->source->number, settling->header->line),
                            "the column \"%.*s\" has an unknown time zone; write an offset such as "
                            "+02:00, or a name that tzdata has, such as Europe/Oslo",
                            TEXT_ARGUMENTS(heading->written));
}

Directedness table_direction(Text cell) {
    return text_is_any_case(cell, "undirected") ? STATED_UNDIRECTED
           : text_is_any_case(cell, "directed") ? STATED_DIRECTED
                                                : DIRECTION_UNSTATED;
}

/* Decides whether a column named Type gives Gephi's directions. In other tables it holds kinds of
 * edges, of which "directed" may be one. Yet a few misspelt cells must not make undirected edges
 * directed. */
static void settle_direction(const Header *header, TableSample below) {
    Heading *type = header_named(header, text_of("type"), 0);
    if (!type || type->role != ROLE_PROPERTY || header->kind != KIND_EDGE) {
        return;
    }
    size_t directions = 0;
    size_t others = 0;
    bool has_undirected = false;
    for (size_t row = 0; row < below.rows; row++) {
        Text cell = sample_cell(below, row, (size_t)(type - header->headings));
        bool is_direction = table_direction(cell) || text_is_any_case(cell, "mixed") ||
                            text_is_any_case(cell, "mutual");
        directions += is_direction;
        others += cell.length && !is_direction;
        has_undirected |= table_direction(cell) == STATED_UNDIRECTED;
    }
    type->states_direction = !others || (has_undirected && directions > others);
}

void table_settle_roles(const Header *header, TableSample below) {
    settle_direction(header, below);
    size_t counts[ID_ROLES] = {0};
    HEADER_EACH(each, header) {
        if (each->role < ROLE_LABEL) {
            counts[each->role]++;
        }
    }
    HEADER_EACH(each, header) {
        each->is_id_part = each->role < ROLE_LABEL && counts[each->role] > 1;
    }
}

/* A dialect's ids, and a column of strings, are text unless --ids says otherwise. */
static bool settle_ids(const Settling *settling) {
    const Header *header = settling->header;
    const Source *source = settling->source;
    bool is_edge = header->kind == KIND_EDGE;
    const Heading *columns[ID_COLUMNS] = {header_role(header, is_edge ? ROLE_FROM : ROLE_ID),
                                          header_role(header, ROLE_TO)};
    IdSurvey survey = {0};
    bool is_text = !header->dialect->is_plain;
    for (size_t end = 0; end < ID_COLUMNS && columns[end]; end++) {
        is_text |= columns[end]->type == VALUE_STRING;
        for (size_t row = 0; row < settling->below.rows; row++) {
            id_survey_note(&survey, end,
                           sample_cell(settling->below, row, column_of(settling, columns[end])),
                           origin_of(source->number, settling->below.lines[row]));
        }
    }

    Origin real = survey.columns[!survey.columns[0].first_real].first_real;
    if (!header->dialect->is_plain && real && !survey.has_versions && !source->options.ids) {
        warn(arena_context(settling->arena),
             "%s:%" PRIu64
             ": in this dialect an id such as 2.0 is text, and is not the id 2; if it "
             "should be, pass --ids integers",
             source->path, origin_line(real));
    }
    survey.has_versions |= is_text;
    IdSpelling spellings[ID_COLUMNS];
    TRY(id_survey_choose(&survey, settling->report, source, spellings));
    HEADER_EACH(each, header) {
        bool is_edge_id = is_edge && each->role == ROLE_ID && !header->edge_start;
        each->spelling = is_edge_id ? IDS_TEXT : spellings[each->role == ROLE_TO];
    }
    return true;
}

bool table_settle_columns(Arena *arena, const LoadReport *report, CsvTable *table, Text head) {
    Settling settling = {arena, report, table->source, &table->header};
    TRY(header_sample(arena, &table->header, head, &settling.below));
    HEADER_EACH(each, &table->header) {
        settle_type(&settling, each);
        TRY(settle_zone(&settling, each));
    }
    table_settle_roles(&table->header, settling.below);
    return settle_ids(&settling);
}
