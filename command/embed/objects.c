#include "command/embed/objects.h"

#include "base/compare.h"
#include "base/number.h"
#include "base/uuid_text.h"
#include "loader/arrow/records.h"

enum {
    MOST_OFFSET = 18 * 60
};

static const shoal_object_type OBJECT_TYPES[VALUE_TYPES] = {
    [VALUE_BOOL] = SHOAL_OBJECT_BOOL,
    [VALUE_BYTE] = SHOAL_OBJECT_INTEGER,
    [VALUE_SHORT] = SHOAL_OBJECT_INTEGER,
    [VALUE_INT] = SHOAL_OBJECT_INTEGER,
    [VALUE_LONG] = SHOAL_OBJECT_INTEGER,
    [VALUE_BIGINT] = SHOAL_OBJECT_BIG_INTEGER,
    [VALUE_FLOAT] = SHOAL_OBJECT_REAL,
    [VALUE_DOUBLE] = SHOAL_OBJECT_REAL,
    [VALUE_BIGDECIMAL] = SHOAL_OBJECT_DECIMAL,
    [VALUE_DATETIME] = SHOAL_OBJECT_DATETIME,
    [VALUE_STRING] = SHOAL_OBJECT_TEXT,
    [VALUE_UUID] = SHOAL_OBJECT_UUID,
    [VALUE_OPAQUE] = SHOAL_OBJECT_GRAPHSON,
    [VALUE_TOKEN] = SHOAL_OBJECT_TOKEN,
    [VALUE_LIST] = SHOAL_OBJECT_LIST,
    [VALUE_SET] = SHOAL_OBJECT_SET,
    [VALUE_MAP] = SHOAL_OBJECT_MAP,
    [VALUE_MULTI] = SHOAL_OBJECT_LIST,
    [VALUE_ENTRY] = SHOAL_OBJECT_ENTRY,
    [VALUE_BAG] = SHOAL_OBJECT_LIST,
    [VALUE_PATH] = SHOAL_OBJECT_PATH,
    [VALUE_TREE] = SHOAL_OBJECT_MAP,
    [VALUE_GRAPH] = SHOAL_OBJECT_GRAPH,
    [VALUE_VERTEX] = SHOAL_OBJECT_VERTEX,
    [VALUE_EDGE] = SHOAL_OBJECT_EDGE,
    [VALUE_VERTEX_PROPERTY] = SHOAL_OBJECT_VERTEX_PROPERTY,
    [VALUE_PROPERTY] = SHOAL_OBJECT_PROPERTY,
};

static bool export_items(Arena *arena, const Value *values, size_t count, shoal_object *object) {
    shoal_object *items;
    TRY(object->items = ALLOCATE(arena, items, count));
    object->length = count;
    for (size_t i = 0; i < count; i++) {
        TRY(object_export(arena, values[i], &items[i]));
    }
    return true;
}

static bool export_collection(Arena *arena, Value value, shoal_object *object) {
    if (value_is_element(value)) {
        return export_items(arena, value.items + ELEMENT_ID, value.type == VALUE_EDGE ? 4 : 2,
                            object);
    }
    if (value.type == VALUE_VERTEX_PROPERTY) {
        bool has_metas =
            value.length > PROPERTY_METAS && value.items[PROPERTY_METAS].type == VALUE_MAP;
        Value items[] = {value.items[PROPERTY_KEY], value.items[PROPERTY_VALUE],
                         value.items[PROPERTY_ID],
                         has_metas ? value.items[PROPERTY_METAS] : (Value){VALUE_MAP}};
        return export_items(arena, items, LENGTH(items), object);
    }
    return (value.type != VALUE_BAG || record_simplify(arena, &value)) &&
           export_items(arena, value.items, value.type == VALUE_PROPERTY ? 2 : value.length,
                        object);
}

bool object_export(Arena *arena, Value value, shoal_object *object) {
    *object = (shoal_object){OBJECT_TYPES[value.type], value.offset, .length = value.length};
    /* Copies whichever member of the union is in use. */
    memcpy(&object->integer, &value.word, sizeof value.word);
    if (value.type == VALUE_DATETIME) {
        DateDetail detail = record_date_detail(value);
        object->type = detail == DETAIL_DAY    ? SHOAL_OBJECT_DATE
                       : detail == DETAIL_TIME ? SHOAL_OBJECT_LOCAL_DATETIME
                                               : SHOAL_OBJECT_DATETIME;
    }
    return !value_has_items(value) || export_collection(arena, value, object);
}

static Value import_datetime(shoal_object object) {
    bool has_zone = object.type == SHOAL_OBJECT_DATETIME;
    bool sound = object.nanoseconds < 1000000000 && object.integer > INT64_MIN / 1000 &&
                 object.integer < INT64_MAX / 1000 &&
                 (!has_zone || (object.offset >= -MOST_OFFSET && object.offset <= MOST_OFFSET));
    uint8_t variant = object.type == SHOAL_OBJECT_DATE ? VARIANT_DAY : VARIANT_LOCAL;
    return sound ? (Value){VALUE_DATETIME, has_zone ? 0 : variant,
                           (int16_t)(has_zone ? object.offset : 0), (uint32_t)object.nanoseconds,
                           .integer = object.integer}
                 : ABSENT_VALUE;
}

static Value import_text(shoal_object object) {
    Text text = {object.length ? object.text : "", object.length};
    if (!text.data || text.length > VALUE_LONGEST || text_valid_length(text) < text.length) {
        return ABSENT_VALUE;
    }
    if (object.type == SHOAL_OBJECT_UUID) {
        char lower[UUID_LENGTH];
        bool is_canonical =
            uuid_text_parse(text, lower) && text_equal(text, (Text){lower, UUID_LENGTH});
        return is_canonical ? value_of_text(VALUE_UUID, text) : ABSENT_VALUE;
    }
    if (object.type == SHOAL_OBJECT_TEXT) {
        return value_of_text(VALUE_STRING, text);
    }
    ValueType type = object.type == SHOAL_OBJECT_DECIMAL ? VALUE_BIGDECIMAL : VALUE_BIGINT;
    Value number;
    return number_parse(text, type, &number) == PARSED ? number : ABSENT_VALUE;
}

static bool import_object(Arena *arena, shoal_object object, int depth, Value *value);

static bool import_collection(Arena *arena, shoal_object object, int depth, Value *value) {
    ValueType type = object.type == SHOAL_OBJECT_LIST  ? VALUE_LIST
                     : object.type == SHOAL_OBJECT_SET ? VALUE_SET
                                                       : VALUE_MAP;
    size_t step = type == VALUE_MAP ? 2 : 1;
    ValueSet seen = {{arena}};
    Value *items;
    if (depth == VALUE_DEEPEST || object.length > VALUE_LONGEST || object.length % step) {
        return true;
    }
    TRY(ALLOCATE(arena, items, object.length));
    for (size_t i = 0; i < object.length; i++) {
        uint32_t ordinal = (uint32_t)(i / step);
        TRY(import_object(arena, object.items[i], depth + 1, &items[i]));
        TRY(type == VALUE_LIST || i % step || value_set_intern(&seen, items[i], &ordinal));
        if (items[i].type == VALUE_ABSENT || ordinal < i / step) {
            return true;
        }
    }
    *value = value_of_items(type, items, object.length);
    return true;
}

static bool import_object(Arena *arena, shoal_object object, int depth, Value *value) {
    *value = object.type == SHOAL_OBJECT_NULL      ? NULL_VALUE
             : object.type == SHOAL_OBJECT_BOOL    ? value_of_bool(object.integer)
             : object.type == SHOAL_OBJECT_INTEGER ? value_of_long(object.integer)
             : object.type == SHOAL_OBJECT_REAL    ? value_of_double(object.real)
                                                   : ABSENT_VALUE;
    if (object.type >= SHOAL_OBJECT_DATETIME && object.type <= SHOAL_OBJECT_DATE) {
        *value = import_datetime(object);
    }
    if (object.type >= SHOAL_OBJECT_TEXT && object.type <= SHOAL_OBJECT_UUID) {
        *value = import_text(object);
    }
    return object.type < SHOAL_OBJECT_LIST || object.type > SHOAL_OBJECT_MAP ||
           import_collection(arena, object, depth, value);
}

bool object_import(Arena *arena, shoal_object object, Value *value) {
    return import_object(arena, object, 0, value);
}
