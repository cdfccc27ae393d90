#include "loader/arrow/read_field.h"

#include "base/number.h"

#include "base/hash_table.h"
#include <stdlib.h>

/* A format that ends in a colon has parameters. */
static const struct {
    const char *format;
    ArrowLayout layout;
    ValueType type;
    size_t width;
    int64_t scale;
} TYPES[] = {
    {"n", LAYOUT_NULL, VALUE_NULL},
    {"b", LAYOUT_BITS, VALUE_BOOL},
    {"c", LAYOUT_SIGNED, VALUE_BYTE, 1},
    {"s", LAYOUT_SIGNED, VALUE_SHORT, 2},
    {"i", LAYOUT_SIGNED, VALUE_INT, 4},
    {"l", LAYOUT_SIGNED, VALUE_LONG, 8},
    {"C", LAYOUT_UNSIGNED, VALUE_SHORT, 1},
    {"S", LAYOUT_UNSIGNED, VALUE_INT, 2},
    {"I", LAYOUT_UNSIGNED, VALUE_LONG, 4},
    {"L", LAYOUT_UNSIGNED, VALUE_LONG, 8},
    {"e", LAYOUT_REAL, VALUE_FLOAT, 2},
    {"f", LAYOUT_REAL, VALUE_FLOAT, 4},
    {"g", LAYOUT_REAL, VALUE_DOUBLE, 8},
    {"d:", LAYOUT_DECIMAL, VALUE_BIGDECIMAL},
    {"tdD", LAYOUT_TIME, VALUE_DATETIME, 4},
    {"tdm", LAYOUT_TIME, VALUE_DATETIME, 8, 1000},
    {"tss:", LAYOUT_TIME, VALUE_DATETIME, 8, 1},
    {"tsm:", LAYOUT_TIME, VALUE_DATETIME, 8, 1000},
    {"tsu:", LAYOUT_TIME, VALUE_DATETIME, 8, 1000000},
    {"tsn:", LAYOUT_TIME, VALUE_DATETIME, 8, 1000000000},
    {"u", LAYOUT_BYTES, VALUE_STRING, 4},
    {"U", LAYOUT_BYTES, VALUE_STRING, 8},
    {"vu", LAYOUT_BYTES_VIEW, VALUE_STRING},
    {"z", LAYOUT_BYTES, VALUE_ABSENT, 4},
    {"Z", LAYOUT_BYTES, VALUE_ABSENT, 8},
    {"vz", LAYOUT_BYTES_VIEW, VALUE_ABSENT},
    {"w:", LAYOUT_FIXED_BYTES, VALUE_ABSENT},
    {"+l", LAYOUT_LIST, VALUE_LIST, 4},
    {"+L", LAYOUT_LIST, VALUE_LIST, 8},
    {"+m", LAYOUT_LIST, VALUE_MAP, 4},
    {"+vl", LAYOUT_LIST_VIEW, VALUE_LIST, 4},
    {"+vL", LAYOUT_LIST_VIEW, VALUE_LIST, 8},
    {"+w:", LAYOUT_FIXED_LIST, VALUE_LIST},
    {"+s", LAYOUT_STRUCT, VALUE_MAP},
    {"+r", LAYOUT_RUNS},
    {"+ud:", LAYOUT_DENSE_UNION},
    {"+us:", LAYOUT_SPARSE_UNION},
};

typedef struct Parser {
    Arena *arena;
    bool bytes_are_text;
    const char *problem;
} Parser;

static int32_t take_length(const char **at) {
    int32_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length;
    return length;
}

static Text take_text(const char **at) {
    size_t length = (size_t)take_length(at);
    *at += length;
    return (Text){*at - length, length};
}

Text arrow_metadata(const struct ArrowSchema *schema, const char *key) {
    const char *at = schema->metadata;
    for (int32_t pairs = at ? take_length(&at) : 0; pairs > 0; pairs--) {
        Text name = take_text(&at);
        Text value = take_text(&at);
        if (text_is(name, key)) {
            return value;
        }
    }
    return text_of("");
}

/* Looks the format up in TYPES. Returns its parameters, or NULL if it is unknown. */
static const char *find_type(const char *format, ArrowField *field) {
    for (size_t i = 0; i < LENGTH(TYPES); i++) {
        Text known = text_of(TYPES[i].format);
        if (text_ends_with(known, text_of(":")) ? text_starts_with(text_of(format), known)
                                                : text_is(known, format)) {
            *field = (ArrowField){field->name, TYPES[i].layout, TYPES[i].type,
                                  .width = TYPES[i].width, TYPES[i].scale};
            return format + known.length;
        }
    }
    return NULL;
}

static const char *describe_unknown(Arena *arena, const char *format) {
    const char *kind = format[0] != 't'   ? NULL
                       : format[1] == 't' ? "times of day"
                       : format[1] == 'D' ? "durations"
                       : format[1] == 'i' ? "intervals"
                                          : NULL;
    return kind ? arena_format(arena, "holds %s, which Shoal has no type for", kind)
                : arena_format(arena, "has the unknown Arrow type \"%s\"", format);
}

/* The next number of a list such as 38,2,128, or else `otherwise`. */
static int64_t take_parameter(const char **parameters, int64_t otherwise) {
    char *end;
    int64_t number = strtoll(*parameters, &end, 10);
    number = end == *parameters ? otherwise : number;
    *parameters = end + (*end == ',');
    return number;
}

static void parse_decimal(Parser *parser, const char *parameters, ArrowField *field) {
    take_parameter(&parameters, 0);
    field->scale = take_parameter(&parameters, 0);
    field->width = (size_t)take_parameter(&parameters, 128) / 8;
    if (field->width < 4 || field->width > 32 || llabs(field->scale) > NUMBER_MOST_DIGITS / 2) {
        parser->problem = "holds decimals of a size or scale that Shoal has no type for";
    }
}

static bool parse_time(Parser *parser, const char *format, const char *zone, ArrowField *field) {
    field->variant = format[1] == 'd' ? VARIANT_DAY : *zone ? 0 : VARIANT_LOCAL;
    if (!*zone || strcmp(zone, "UTC") == 0) {
        return true;
    }
    TRY(time_zone_open(parser->arena, text_of(zone), &field->zone));
    return field->zone ||
           (parser->problem = arena_format(
                parser->arena, "has the time zone \"%s\", which tzdata does not know", zone));
}

/* Any other extension is read as the type that it is stored in, which is Arrow's rule. */
static void apply_extension(Parser *parser, const struct ArrowSchema *schema, ArrowField *field) {
    Text extension = arrow_metadata(schema, "ARROW:extension:name");
    bool is_bytes = field->layout >= LAYOUT_BYTES && field->layout <= LAYOUT_FIXED_BYTES;
    if (text_is(extension, "arrow.uuid") && field->layout == LAYOUT_FIXED_BYTES &&
        field->width == 16) {
        field->type = VALUE_UUID;
    } else if (text_is(extension, "arrow.bool8") && field->type == VALUE_BYTE) {
        field->type = VALUE_BOOL;
    } else if (text_is(extension, GRAPHSON_EXTENSION) && is_bytes) {
        field->type = VALUE_OPAQUE;
    } else if (text_is(extension, "pandas.period")) {
        parser->problem = "holds periods, which Shoal has no type for";
    } else if (is_bytes && field->type == VALUE_ABSENT) {
        field->type = VALUE_STRING;
        parser->problem = parser->bytes_are_text
                              ? NULL
                              : "holds binary data, which Shoal has no type for; if it is text, "
                                "say so with --type KEY:string";
    }
}

static bool parse_field(Parser *parser, const struct ArrowSchema *schema, int depth,
                        ArrowField *field);

static bool parse_children(Parser *parser, const struct ArrowSchema *schema, const char *members,
                           int depth, ArrowField *field) {
    field->child_count = schema->dictionary ? 1 : (size_t)schema->n_children;
    TRY(ALLOCATE(parser->arena, field->children, field->child_count));
    Dictionary names = {{parser->arena}};
    for (size_t i = 0; i < field->child_count && !parser->problem; i++) {
        ArrowField *child = &field->children[i];
        uint32_t ordinal;
        TRY(parse_field(parser, schema->dictionary ? schema->dictionary : schema->children[i],
                        depth + 1, child));
        child->member = (int8_t)take_parameter(&members, 0);
        TRY(dictionary_intern(&names, child->name, &ordinal));
        if (field->layout == LAYOUT_STRUCT &&
            (ordinal < i || text_valid_length(child->name) < child->name.length)) {
            parser->problem = "has a struct whose fields lack distinct names in UTF-8";
        }
    }
    return true;
}

static bool parse_field(Parser *parser, const struct ArrowSchema *schema, int depth,
                        ArrowField *field) {
    const char *name;
    TRY(name = arena_copy(parser->arena, text_of(schema->name ? schema->name : "")));
    *field = (ArrowField){text_of(name)};
    const char *parameters = find_type(schema->format, field);
    if (!parameters) {
        return (parser->problem = describe_unknown(parser->arena, schema->format));
    }
    if (depth == VALUE_DEEPEST / 2) {
        return (parser->problem = arena_format(parser->arena, "nests more than %d types", depth));
    }

    if (schema->dictionary) {
        field->is_signed = field->layout == LAYOUT_SIGNED;
        field->layout = LAYOUT_DICTIONARY;
        field->type = VALUE_ABSENT;
    } else if (field->layout == LAYOUT_DECIMAL) {
        parse_decimal(parser, parameters, field);
    } else if (field->layout == LAYOUT_TIME) {
        TRY(parse_time(parser, schema->format, parameters, field));
    } else if (field->layout == LAYOUT_FIXED_BYTES || field->layout == LAYOUT_FIXED_LIST) {
        field->width = (size_t)take_parameter(&parameters, 0);
    }
    apply_extension(parser, schema, field);
    return parse_children(parser, schema, parameters, depth, field);
}

bool arrow_field_parse(Arena *arena, const struct ArrowSchema *schema, bool bytes_are_text,
                       ArrowField *field, const char **problem) {
    Parser parser = {arena, bytes_are_text};
    TRY(parse_field(&parser, schema, 0, field));
    *problem = parser.problem;
    return true;
}
