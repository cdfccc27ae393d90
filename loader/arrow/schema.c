#include "loader/arrow/schema.h"

#include "base/number.h"
#include "loader/arrow/flat.h"
#include "loader/arrow/read_field.h"
#include "loader/arrow/records.h"
#include "loader/writers/display.h"

#include <stdlib.h>

enum {
    DIGITS_OF_128_BITS = 38,
    DIGITS_OF_256_BITS = 76,
};

#define MISSING_TYPES (VALUE_BIT(VALUE_ABSENT) | VALUE_BIT(VALUE_NULL))
#define REAL_TYPES (VALUE_BIT(VALUE_FLOAT) | VALUE_BIT(VALUE_DOUBLE))
#define BIG_TYPES (VALUE_BIT(VALUE_BIGINT) | VALUE_BIT(VALUE_BIGDECIMAL))
#define STRING_TYPES (VALUE_BIT(VALUE_STRING) | VALUE_BIT(VALUE_TOKEN))

/* An import gives these back from their Arrow types. */
#define EXACT_TYPES                                                                         \
    (VALUE_BIT(VALUE_BOOL) | TYPES_OF_INTEGERS | REAL_TYPES | VALUE_BIT(VALUE_BIGDECIMAL) | \
     VALUE_BIT(VALUE_DATETIME) | VALUE_BIT(VALUE_STRING) | VALUE_BIT(VALUE_UUID) |          \
     VALUE_BIT(VALUE_LIST) | VALUE_BIT(VALUE_MAP))

#define LARGEST_EXACT_IN_DOUBLE (UINT64_C(1) << 53)

static int order_fields(const void *a, const void *b) {
    const InferredField *first = a;
    const InferredField *second = b;
    int order = COMPARE(first->place, second->place);
    order = order ? order : COMPARE(second->key.type, first->key.type);
    return order ? order : value_order(first->key, second->key);
}

/* T.id is "id", unless a property has that name. */
bool schema_name_fields(Arena *arena, InferredType *type) {
    Names names = {0};
    if (type->fields.count) {
        qsort(type->fields.items, type->fields.count, sizeof(InferredField), order_fields);
    }
    for (ValueType keys = VALUE_STRING; keys <= VALUE_TOKEN; keys++) {
        VECTOR_EACH(field, &type->fields) {
            if (field->key.type != keys) {
                continue;
            }
            Text key =
                keys == VALUE_TOKEN ? display_token_name(field->key) : value_text(field->key);
            TRY(field->name = arena_copy(arena, key));
            while (names_find(&names, field->name) >= 0) {
                TRY(field->name = arena_format(arena, "~%s", field->name));
            }
            TRY(VECTOR_PUSH(arena, &names, field->name));
        }
    }
    return true;
}

static bool has_one_offset(const InferredType *type) {
    return type->most[MEASURE_EAST] + type->most[MEASURE_WEST] == 2 * (uint64_t)OFFSET_BIAS;
}

static TypeForm form_of_datetimes(const InferredType *type) {
    uint64_t seconds = type->most[MEASURE_SECONDS];
    if (type->most[MEASURE_DETAIL] == DETAIL_DAY && seconds / SECONDS_OF_DAY <= INT32_MAX) {
        return FORM_DAYS;
    }
    if (type->most[MEASURE_NANOSECONDS]) {
        return seconds <= MOST_SECONDS_AS_NANOSECONDS ? FORM_NANOSECONDS : FORM_JSON;
    }
    return seconds <= MOST_SECONDS_AS_MICROSECONDS ? FORM_FLAT : FORM_JSON;
}

static TypeForm form_of_decimals(const InferredType *type) {
    uint64_t digits = 0;
    for (uint64_t rest = type->most[MEASURE_INTEGER]; rest; rest /= 10) {
        digits++;
    }
    digits = LARGER(digits, type->most[MEASURE_DIGITS]) + type->most[MEASURE_SCALE];
    return digits <= DIGITS_OF_128_BITS   ? FORM_DECIMAL_128
           : digits <= DIGITS_OF_256_BITS ? FORM_DECIMAL_256
                                          : FORM_JSON;
}

/* Maps are a struct if some key is in all that have any, as with project() and elementMap() even
 * where values are missing. A struct cannot tell a missing key from a null. */
static TypeForm form_of_maps(const InferredType *type, bool exact) {
    bool any_shared = false;
    bool all_shared = true;
    VECTOR_EACH(field, &type->fields) {
        any_shared |= field->uses == type->maps - type->empty_maps;
        all_shared &= field->uses == type->maps && field->key.type == VALUE_STRING &&
                      !(field->type->types & VALUE_BIT(VALUE_ABSENT));
    }
    return any_shared && (all_shared || !exact) ? FORM_STRUCT : FORM_MAP;
}

static bool is_within(uint32_t types, uint32_t allowed) {
    return !(types & ~allowed);
}

/* Also sets `flat`, which has a meaning only if the form is FORM_FLAT. */
static TypeForm choose_form(InferredType *type, bool exact) {
    uint32_t types = type->types & ~MISSING_TYPES;
    if (!types) {
        return FORM_NULL;
    }
    type->flat = (ValueType)(31 - __builtin_clz(types)); /* The widest is the last. */
    if (exact && (types != VALUE_BIT(type->flat) || !is_within(types, EXACT_TYPES) ||
                  (type->flat == VALUE_DATETIME && !has_one_offset(type)))) {
        return FORM_JSON;
    }
    if (types == VALUE_BIT(VALUE_BOOL) || is_within(types, TYPES_OF_INTEGERS) ||
        is_within(types, REAL_TYPES)) {
        return FORM_FLAT;
    }
    if (is_within(types, TYPES_OF_INTEGERS | REAL_TYPES)) {
        type->flat = VALUE_DOUBLE;
        return type->most[MEASURE_INTEGER] <= LARGEST_EXACT_IN_DOUBLE ? FORM_FLAT : FORM_JSON;
    }
    if (is_within(types, STRING_TYPES)) {
        type->flat = VALUE_STRING;
        return FORM_FLAT;
    }
    return is_within(types, TYPES_OF_INTEGERS | BIG_TYPES) ? form_of_decimals(type)
           : types == VALUE_BIT(VALUE_DATETIME)            ? form_of_datetimes(type)
           : types == VALUE_BIT(VALUE_UUID)                ? FORM_UUID
           : is_within(types, TYPES_LIKE_LIST)             ? FORM_LIST
           : is_within(types, TYPES_LIKE_MAP)              ? form_of_maps(type, exact)
                                                           : FORM_JSON;
}

/* Arrow allows no null key. */
static bool settle_map(Arena *arena, InferredType *type, bool exact) {
    TRY(inferred_drop_fields(arena, type));
    InferredType *key = type->key;
    key->types |= key->types ? 0 : VALUE_BIT(VALUE_STRING);
    key->types |= key->types & MISSING_TYPES ? VALUE_BIT(VALUE_OPAQUE) : 0;
    return schema_settle(arena, key, exact) && schema_settle(arena, type->value, exact);
}

bool schema_settle(Arena *arena, InferredType *type, bool exact) {
    type->form = choose_form(type, exact);
    type->form = type->form == FORM_JSON && exact ? FORM_GRAPHSON : type->form;
    if (type->form == FORM_STRUCT) {
        TRY(schema_name_fields(arena, type));
        VECTOR_EACH(field, &type->fields) {
            TRY(schema_settle(arena, field->type, exact));
        }
    }
    return (type->form != FORM_LIST || schema_settle(arena, type->item, exact)) &&
           (type->form != FORM_MAP || settle_map(arena, type, exact));
}

/* Dates that differ in their offsets are shown in UTC. */
static const char *format_timestamp(Arena *arena, const InferredType *type, char unit) {
    int offset = has_one_offset(type) ? (int)type->most[MEASURE_EAST] - OFFSET_BIAS : 0;
    if (type->most[MEASURE_DETAIL] != DETAIL_ZONE) {
        return arena_format(arena, "ts%c:", unit);
    }
    return offset ? arena_format(arena, "ts%c:%c%02d:%02d", unit, offset < 0 ? '-' : '+',
                                 abs(offset) / 60, abs(offset) % 60)
                  : arena_format(arena, "ts%c:UTC", unit);
}

static const char *format_of(Arena *arena, const InferredType *type) {
    static const char *const FLAT[VALUE_TYPES] = {
        [VALUE_BOOL] = "b", [VALUE_BYTE] = "c",  [VALUE_SHORT] = "s",  [VALUE_INT] = "i",
        [VALUE_LONG] = "l", [VALUE_FLOAT] = "f", [VALUE_DOUBLE] = "g", [VALUE_STRING] = "u"};
    static const char *const FIXED[] = {
        [FORM_NULL] = "n",  [FORM_UUID] = "w:16", [FORM_JSON] = "u", [FORM_GRAPHSON] = "u",
        [FORM_LIST] = "+l", [FORM_STRUCT] = "+s", [FORM_MAP] = "+m", [FORM_DAYS] = "tdD"};
    int scale = (int)type->most[MEASURE_SCALE];
    switch (type->form) {
    case FORM_FLAT:
        return type->flat == VALUE_DATETIME ? format_timestamp(arena, type, 'u') : FLAT[type->flat];
    case FORM_NANOSECONDS:
        return format_timestamp(arena, type, 'n');
    case FORM_DECIMAL_128:
        return arena_format(arena, "d:%d,%d", DIGITS_OF_128_BITS, scale);
    case FORM_DECIMAL_256:
        return arena_format(arena, "d:%d,%d,256", DIGITS_OF_256_BITS, scale);
    default:
        return FIXED[type->form];
    }
}

static bool add_sized(Buffer *metadata, const char *text) {
    return buffer_append(metadata, &(int32_t){(int32_t)strlen(text)}, sizeof(int32_t)) &&
           buffer_add_string(metadata, text);
}

/* Metadata is a count of pairs, and then each text after its length. */
static bool add_pair(Buffer *metadata, const char *key, const char *value) {
    TRY(metadata->count || buffer_append(metadata, &(int32_t){0}, sizeof(int32_t)));
    ++*(int32_t *)metadata->items;
    return add_sized(metadata, key) && add_sized(metadata, value);
}

static bool describe(Arena *arena, SchemaColumn column, struct ArrowSchema *schema) {
    TypeForm form = column.type->form;
    const char *extension = form == FORM_UUID       ? "arrow.uuid"
                            : form == FORM_JSON     ? "arrow.json"
                            : form == FORM_GRAPHSON ? GRAPHSON_EXTENSION
                                                    : NULL;
    Buffer metadata = {arena};
    TRY(!extension || (add_pair(&metadata, "ARROW:extension:name", extension) &&
                       add_pair(&metadata, "ARROW:extension:metadata", "")));
    schema->metadata = metadata.items;
    return (schema->name = arena_copy(arena, text_of(column.name)));
}

static bool export_column(ArrowOwner *owner, SchemaColumn column, struct ArrowSchema *schema);

static bool export_entries(ArrowOwner *owner, const InferredType *map, struct ArrowSchema *schema) {
    TRY(owner_add_schema(owner, "+s", 2, schema) &&
        export_column(owner, (SchemaColumn){"key", map->key}, schema->children[0]) &&
        export_column(owner, (SchemaColumn){"value", map->value}, schema->children[1]));
    schema->name = "entries";
    schema->flags = schema->children[0]->flags = 0;
    return true;
}

static bool export_column(ArrowOwner *owner, SchemaColumn column, struct ArrowSchema *schema) {
    const InferredType *type = column.type;
    size_t fields = type->form == FORM_STRUCT ? type->fields.count : 0;
    size_t children = type->form == FORM_LIST || type->form == FORM_MAP ? 1 : fields;
    TRY(owner_add_schema(owner, format_of(owner->arena, type), children, schema) &&
        describe(owner->arena, column, schema));
    for (size_t i = 0; i < fields; i++) {
        const InferredField *field = &type->fields.items[i];
        TRY(export_column(owner, (SchemaColumn){field->name, field->type}, schema->children[i]));
    }
    return (type->form != FORM_LIST ||
            export_column(owner, (SchemaColumn){"item", type->item}, schema->children[0])) &&
           (type->form != FORM_MAP || export_entries(owner, type, schema->children[0]));
}

bool schema_export(ArrowOwner *owner, const TableSchema *schema, struct ArrowSchema *exported) {
    Buffer metadata = {owner->arena};
    TRY(owner_add_schema(owner, "+s", schema->columns.count, exported) &&
        (!schema->is_undirected || add_pair(&metadata, "shoal:undirected", "true")));
    exported->flags = 0;
    exported->metadata = metadata.items;
    for (size_t i = 0; i < schema->columns.count; i++) {
        TRY(export_column(owner, schema->columns.items[i], exported->children[i]));
    }
    return true;
}
