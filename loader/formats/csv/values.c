/* The cells of a CSV file as the values of properties. */
#include "loader/formats/csv/table.h"

#include "base/compare.h"
#include "base/datetime.h"

bool conversion_complain(RowConversion *conversion, const Heading *heading, Text cell,
                         const char *what) {
    Text name = heading->written.length ? heading->written : heading->name;
    conversion->has_allocated = true;
    return conversion->problem ||
           (conversion->problem = arena_format(conversion->arena, "\"%.*s\" under \"%.*s\" %s",
                                               TEXT_ARGUMENTS(cell), TEXT_ARGUMENTS(name), what));
}

static bool complain_of_type(RowConversion *conversion, const Heading *heading, Text cell,
                             Parsed parsed) {
    CellReadings readings = cell_readings(cell, conversion->table->locale);
    bool is_kindred = heading->type == VALUE_DATETIME ? readings & READING_SOME_DATE
                                                      : readings & READING_SOME_NUMBER;
    const char *what = is_kindred ? cell_doubt(readings) : NULL;
    TRY(what || (what = arena_format(conversion->arena,
                                     parsed == PARSED_MALFORMED ? "is not of the type %s"
                                                                : "is out of range for the type %s",
                                     value_type_name(heading->type))));
    return conversion_complain(conversion, heading, cell, what);
}

static bool find_zone(RowConversion *conversion, Text name, const TimeZone **zone) {
    uint32_t ordinal;
    TRY(dictionary_intern(&conversion->zone_names, name, &ordinal));
    if (ordinal < conversion->zones.count) {
        *zone = conversion->zones.items[ordinal];
        return true;
    }
    return time_zone_open(conversion->lasting, name, zone) &&
           VECTOR_PUSH(conversion->lasting, &conversion->zones, *zone);
}

/* Whether anything but digits and AM or PM follows the hour of a valid datetime. */
static bool has_offset(Text datetime) {
    const char *end = datetime.data + datetime.length;
    for (const char *at = memchr(datetime.data, ':', datetime.length); at && at < end; at++) {
        if (strchr("+-ZzUu", *at)) {
            return true;
        }
    }
    return false;
}

/* An offset counts first, then a zone such as [Europe/Oslo], and then that of the heading. */
static bool parse_zoned(RowConversion *conversion, const Heading *heading, Text cell,
                        Value *value) {
    const char *bracket =
        text_ends_with(cell, text_of("]")) ? memchr(cell.data, '[', cell.length) : NULL;
    Text time = bracket ? text_trim((Text){cell.data, (size_t)(bracket - cell.data)}) : cell;
    Parsed parsed = cell_parse(time, conversion->table->locale, VALUE_DATETIME, value);
    if (parsed != PARSED) {
        return complain_of_type(conversion, heading, cell, parsed);
    }
    if (has_offset(time)) {
        return true;
    }
    const TimeZone *zone = heading->zone;
    if (bracket) {
        Text name = {bracket + 1, (size_t)(cell.data + cell.length - bracket) - 2};
        TRY(find_zone(conversion, name, &zone));
    }
    if (!zone) {
        return conversion_complain(conversion, heading, cell, "has an unknown time zone");
    }
    *value = time_zone_resolve_local(zone, *value);
    return true;
}

static bool needs_zone(const Heading *heading, Text cell) {
    return heading->type == VALUE_DATETIME && (heading->zone || text_ends_with(cell, text_of("]")));
}

/* The value is absent if the cell says that there is none, or has a problem. */
static bool parse_typed(RowConversion *conversion, const Heading *heading, Text cell,
                        Value *value) {
    if (heading->type == VALUE_STRING) {
        *value = value_of_text(VALUE_STRING, cell);
        return true;
    }
    cell = text_trim(cell);
    if (needs_zone(heading, cell) && cell.length && !cell_is_missing(cell)) {
        return parse_zoned(conversion, heading, cell, value);
    }
    Parsed parsed = cell_parse(cell, conversion->table->locale, heading->type, value);
    if (parsed == PARSED) {
        return true;
    }
    *value = ABSENT_VALUE;
    return !cell.length || cell_is_missing(cell) ||
           complain_of_type(conversion, heading, cell, parsed);
}

/* Takes the text up to the mark. It is unescaped into `*copy`. */
static Text take_item(Text *cell, char mark, char **copy) {
    Text item = {*copy, 0};
    while (cell->length && cell->data[0] != mark) {
        *cell = text_from(*cell, text_starts_with(*cell, (Text){(char[]){'\\', mark}, 2}));
        (*copy)[item.length++] = cell->data[0];
        *cell = text_from(*cell, 1);
    }
    *copy += item.length;
    return item;
}

bool table_split(Arena *arena, Text cell, char mark, Values *items) {
    char *copy;
    TRY(ALLOCATE(arena, copy, cell.length));
    for (;; cell = text_from(cell, 1)) {
        Text item = take_item(&cell, mark, &copy);
        TRY(VECTOR_PUSH(arena, items, value_of_text(VALUE_STRING, item)));
        if (!cell.length) {
            return true;
        }
    }
}

static bool add_property(RowConversion *conversion, Text key, Value value, CellReadings readings) {
    return VECTOR_PUSH(conversion->lasting, &conversion->properties,
                       (RecordProperty){key, value, readings});
}

/* A vertex gets each item as a value of the key. An edge cannot, and gets a list. */
static bool add_items(RowConversion *conversion, Text key, Values items) {
    if (conversion->record.kind == KIND_EDGE) {
        return add_property(conversion, key, value_of_items(VALUE_LIST, items.items, items.count),
                            0);
    }
    if (conversion->table->header.dialect->has_sets && items.count > 1) {
        ValueSet set = {{conversion->arena}};
        uint32_t ordinal;
        VECTOR_EACH(item, &items) {
            TRY(value_set_intern(&set, *item, &ordinal));
        }
        items = set.values;
    }
    VECTOR_EACH(item, &items) {
        TRY(add_property(conversion, key, *item, 0));
    }
    return true;
}

static bool add_array(RowConversion *conversion, const Heading *heading, Text cell) {
    Values items = {0};
    size_t count = 0;
    conversion->has_allocated = true;
    TRY(table_split(conversion->arena, cell, ';', &items));
    VECTOR_EACH(item, &items) {
        TRY(parse_typed(conversion, heading, value_text(*item), &items.items[count]));
        count += items.items[count].type != VALUE_ABSENT;
    }
    items.count = count;
    return conversion->problem || add_items(conversion, heading->key, items);
}

/* Absent if the token is no simple value. */
static bool read_json_item(Arena *arena, const Json *json, Value *item) {
    Text text = json_text(json);
    *item = ABSENT_VALUE;
    if (json->kind == JSON_STRING) {
        *item = value_of_text(VALUE_STRING, (Text){arena_copy(arena, text), text.length});
        return value_text(*item).data;
    }
    if (json->kind == JSON_BOOL) {
        *item = value_of_bool(text_is(text, "true"));
    } else if (json->kind == JSON_NUMBER) {
        int64_t integer;
        Parsed parsed = number_parse(
            text, integer_from_canonical(text, &integer) ? VALUE_LONG : VALUE_DOUBLE, item);
        *item = parsed == PARSED ? *item : ABSENT_VALUE;
    }
    return true;
}

/* `*is_list` is false if the cell is anything but an array of simple values. */
static bool read_json_list(RowConversion *conversion, Text cell, Values *items, bool *is_list) {
    conversion->has_allocated = true;
    TRY(conversion->tape || (conversion->tape = json_tape_open(conversion->lasting)));
    TRY(json_tape_read(conversion->tape, cell));
    const Json *array = conversion->tape->tokens.items;
    *is_list = !conversion->tape->fault && array->inside + 1U == conversion->tape->tokens.count;
    for (size_t i = 1; *is_list && i <= array->inside; i++) {
        Value item;
        TRY(read_json_item(conversion->arena, array + i, &item) &&
            VECTOR_PUSH(conversion->arena, items, item));
        *is_list = item.type != VALUE_ABSENT;
    }
    return true;
}

/* The readings of a cell that Java printed. One that Java would not print for a typed value, such
 * as 1.10, 1,5, NA or 1/2/2024, was text. */
static CellReadings java_readings(Text cell) {
    CellReadings readings = cell_readings(cell, (Locale){'.'});
    char printed[NUMBER_TEXT_SIZE];
    int64_t integer;
    Value value;
    bool is_as_printed =
        integer_from_canonical(cell, &integer) || text_is(cell, "true") || text_is(cell, "false") ||
        datetime_parse(cell, &value) ||
        (readings & READING_REAL && number_parse(cell, VALUE_DOUBLE, &value) == PARSED &&
         text_equal(cell, (Text){printed, real_to_java_text(value.real, false, printed)}));
    return is_as_printed ? readings : READING_TEXT;
}

static bool add_java_value(RowConversion *conversion, const Heading *heading, Text cell) {
    Values items = {0};
    bool is_list = false;
    TRY(cell.data[0] != '[' || read_json_list(conversion, cell, &items, &is_list));
    return is_list ? add_items(conversion, heading->key, items)
                   : add_property(conversion, heading->key, value_of_text(VALUE_STRING, cell),
                                  java_readings(cell));
}

bool conversion_add_cell(RowConversion *conversion, const Heading *heading, DelimitedCell cell) {
    const CsvTable *table = conversion->table;
    bool is_string = heading->type == VALUE_STRING;
    Text text = is_string && !table->header.is_padded ? cell.text : cell_text(cell);
    if (!text.length && !(is_string && cell.quoted && !table->header.quotes_all)) {
        return true;
    }
    if (heading->is_array) {
        return add_array(conversion, heading, text);
    }
    if (heading->type == VALUE_ABSENT && table->header.dialect->has_java_values) {
        return add_java_value(conversion, heading, text);
    }
    /* Only the other cells of its column can tell whether 01/02/2024 is in January. */
    bool may_need_others =
        heading->type == VALUE_DATETIME && !needs_zone(heading, text) &&
        (memchr(text.data, '/', text.length) || memchr(text.data, '-', SMALLER(text.length, 3)));
    CellReadings readings =
        heading->type == VALUE_ABSENT || may_need_others ? cell_readings(text, table->locale) : 0;
    if (heading->type == VALUE_ABSENT || readings & READING_SOME_DATE) {
        return add_property(conversion, heading->key, value_of_text(VALUE_STRING, text), readings);
    }
    Value value;
    TRY(parse_typed(conversion, heading, text, &value));
    return value.type == VALUE_ABSENT || add_property(conversion, heading->key, value, 0);
}
