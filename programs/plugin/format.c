#include "programs/plugin/format.h"

#include "base/cancellation.h"
#include "base/number.h"
#include "loader/formats/registry.h"
#include "partition/id.h"
#include "programs/plugin/shared_object.h"
#include "programs/plugin/values.h"
#include "shoal/format.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct PluginFormat {
    Format format; /* First, so that a source's format leads back here. */
    const shoal_format *descriptor;
} PluginFormat;

/* One line of input. Its records are loaded only once the plugin has read all of it without
 * rejecting it. */
struct shoal_line {
    Arena *arena;
    const Source *source;
    Record whole; /* The line itself, for the report if it is rejected. */
    VECTOR(Record) records;
    VECTOR(RecordProperty) properties; /* Of each record in turn. */
    const char *reason;
    bool failed;
};

uint64_t shoal_line_number(const shoal_line *line) {
    return origin_line(line->whole.origin);
}

const char *shoal_line_path(const shoal_line *line) {
    return line->source->path;
}

void shoal_reject(shoal_line *line, const char *format, ...) {
    char reason[LONGEST_REASON];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!line->reason) {
        line->reason = arena_copy(line->arena, (Text){reason, text_valid_length(text_of(reason))});
        line->failed |= !line->reason;
    }
}

shoal_value shoal_parse(shoal_line *line, const char *text, shoal_type type) {
    Text cell = text_trim(text_of(text ? text : ""));
    Value number;
    if (!cell.length) {
        return (shoal_value){SHOAL_NONE};
    }
    if (type == SHOAL_BOOL && (text_is_any_case(cell, "true") || text_is_any_case(cell, "false"))) {
        return (shoal_value){type, text_is_any_case(cell, "true")};
    }
    if ((type == SHOAL_INTEGER || type == SHOAL_REAL) &&
        number_parse(cell, type == SHOAL_REAL ? VALUE_DOUBLE : VALUE_LONG, &number) == PARSED) {
        return (shoal_value){type, type == SHOAL_REAL ? 0 : number.integer, number_to_real(number)};
    }
    shoal_reject(line, "\"%.*s\" is not %s", TEXT_ARGUMENTS(cell),
                 type == SHOAL_BOOL      ? "true or false"
                 : type == SHOAL_INTEGER ? "an integer of 64 bits"
                                         : "a number");
    return (shoal_value){SHOAL_NONE};
}

/* Copies a plugin's value into the line's arena. SHOAL_NONE becomes absent, and an invalid value
 * rejects the line. */
static Value keep_value(shoal_line *line, const char *what, shoal_value given) {
    Value value = given.type == SHOAL_VERTEX ? ABSENT_VALUE : value_import(given);
    if (value.type == VALUE_ABSENT && given.type != SHOAL_NONE) {
        shoal_reject(line, "the plugin gave %s that is no bool, number or UTF-8", what);
    }
    line->failed |= !value_keep(line->arena, &value);
    return value;
}

static Text keep_name(shoal_line *line, const char *what, const char *name) {
    Value value = keep_value(line, what, shoal_text(name));
    return value.length ? value_text(value) : text_of("");
}

static Value keep_id(shoal_line *line, shoal_value given) {
    Value id = keep_value(line, "an id", given);
    if (id.type != VALUE_ABSENT && !id_is_valid(id)) {
        shoal_reject(line, "the plugin gave an id that is no integer or text");
    }
    return !line->failed && id.type == VALUE_STRING ? id_normal(id) : id;
}

static void add_record(shoal_line *line, Record record, shoal_value id, const char *label) {
    record.origin = line->whole.origin;
    record.text = line->whole.text;
    record.label = label && *label ? keep_name(line, "a label", label) : source_label(line->source);
    record.id = keep_id(line, id);
    line->failed |= !VECTOR_PUSH(line->arena, &line->records, record);
}

void shoal_add_vertex(shoal_line *line, shoal_value id, const char *label) {
    add_record(line, (Record){KIND_VERTEX}, id, label);
}

void shoal_add_edge(shoal_line *line, shoal_value id, const char *label, shoal_value from,
                    shoal_value to) {
    if (from.type == SHOAL_NONE || to.type == SHOAL_NONE) {
        shoal_reject(line, "an edge has no %s", from.type == SHOAL_NONE ? "source" : "target");
    }
    add_record(line, (Record){KIND_EDGE, .from = keep_id(line, from), keep_id(line, to)}, id,
               label);
}

void shoal_add_property(shoal_line *line, const char *key, shoal_value value) {
    RecordProperty property = {keep_name(line, "a key", key), keep_value(line, "a value", value)};
    if (!line->records.count) {
        shoal_reject(line, "the plugin gave a property before any vertex or edge");
    } else if (property.value.type != VALUE_ABSENT) {
        line->failed |= !VECTOR_PUSH(line->arena, &line->properties, property);
        line->records.items[line->records.count - 1].property_count++;
    }
}

/* A rejected line counts as one record, which is of the kind and label of its first. */
static bool load_line(shoal_line *line, Appender *appender) {
    if (line->reason) {
        line->whole.kind = line->records.count ? line->records.items->kind : KIND_VERTEX;
        line->whole.label =
            line->records.count ? line->records.items->label : source_label(line->source);
        return appender_reject(appender, &line->whole, "%s", line->reason);
    }
    size_t taken = 0;
    VECTOR_EACH(record, &line->records) {
        record->properties = record->property_count ? &line->properties.items[taken] : NULL;
        taken += record->property_count;
        TRY(appender_add(appender, record));
    }
    return true;
}

static bool read_lines(void *state, Piece piece, Appender *appender, Arena *scratch) {
    const Source *source = state;
    const shoal_format *descriptor = ((const PluginFormat *)source->options.plugin)->descriptor;
    Arena *arena;
    TRY(arena = arena_unshared(scratch));
    for (; piece.text.length; piece.line++, arena_clear(arena)) {
        Text text = lines_take(&piece.text);
        shoal_line line = {
            arena, source, {KIND_VERTEX, origin_of(source->number, piece.line), text}};
        char *copy;
        TRY((copy = arena_copy(arena, text)) && cancellation_poll(arena_context(arena)));
        if (text_valid_length(text) < text.length || strlen(copy) < text.length) {
            line.reason = "the line is not valid UTF-8, or has a zero byte; if the file has "
                          "another encoding, pass --encoding";
        } else if (text_trim(text).length) {
            descriptor->read(&line, copy);
        }
        TRY(!line.failed && load_line(&line, appender));
    }
    return true;
}

static bool open_lines(Arena *arena, LoadReport *report, const Source *source, Text head,
                       bool whole, FormatReader *reader) {
    (void)arena;
    (void)report;
    (void)whole;
    Text rest = head;
    if (source->options.header == HEADER_PRESENT) {
        lines_take(&rest);
    }
    *reader = (FormatReader){SPLIT_LINES, head.length - rest.length, (void *)source, read_lines};
    return true;
}

const Format *plugin_format_named(const PluginFormats *formats, const char *name) {
    VECTOR_EACH(format, formats) {
        if (text_is_any_case(text_of(name), (*format)->format.name)) {
            return &(*format)->format;
        }
    }
    return NULL;
}

static bool add_format(Arena *arena, const char *path, const shoal_format *descriptor,
                       PluginFormats *formats) {
    const char *name = descriptor->name;
    const char *fault = !name || !lexer_is_name(name) ? "its `name` must be one word"
                        : !descriptor->read           ? "its `read` is missing"
                        : format_find(name) || plugin_format_named(formats, name)
                            ? "its `name` is that of another format"
                            : NULL;
    PluginFormat *format;
    TRY(!fault || fail(arena_context(arena), ERROR_INVALID,
                       "the format \"%s\" of %s is refused: %s", name ? name : "", path, fault));
    TRY(ALLOCATE(arena, format, 1));
    *format = (PluginFormat){{name, .open = open_lines}, descriptor};
    return VECTOR_PUSH(arena, formats, format);
}

bool plugin_formats_load(Arena *arena, const char *path, PluginFormats *formats) {
    const void *list;
    TRY(shared_object_load(arena, path, "shoal_formats_version", "shoal_plugin_formats", &list));
    TRY(list || fail(arena_context(arena), ERROR_INVALID,
                     "%s has no formats: it must list them with SHOAL_FORMATS", path));
    for (const shoal_format *const *descriptor = list; *descriptor; descriptor++) {
        TRY(add_format(arena, path, *descriptor, formats));
    }
    return true;
}

void plugin_formats_choose(const PluginFormats *formats, Source *source) {
    FileOptions *options = &source->options;
    Text name = text_of(source->name);
    options->plugin = options->format ? plugin_format_named(formats, options->format) : NULL;
    VECTOR_EACH(format, formats) {
        const char *ending = (*format)->descriptor->ending;
        if (!options->format && !options->plugin && ending && *ending &&
            text_is_any_case(text_from(name, name.length - SMALLER(strlen(ending), name.length)),
                             ending)) {
            options->plugin = &(*format)->format;
        }
    }
}

bool plugin_formats_check_use(Context *context, const PluginFormats *formats,
                              const Sources *sources) {
    bool is_used = !formats->count;
    VECTOR_EACH(source, sources) {
        is_used |= source->options.plugin != NULL;
    }
    return is_used ||
           fail(context, ERROR_SYNTAX,
                "no file is in a format of --plugin; put --format %s before those that are",
                formats->items[0]->format.name);
}
