#include "base/value.h"

#include "base/compare.h"

enum {
    TAG_HAS_VARIANT = 0x80
};

const char *value_type_name(ValueType type) {
    static const char *const names[VALUE_TYPES] = {
        [VALUE_ABSENT] = "nothing",
        [VALUE_NULL] = "null",
        [VALUE_BOOL] = "bool",
        [VALUE_BYTE] = "byte",
        [VALUE_SHORT] = "short",
        [VALUE_INT] = "int",
        [VALUE_LONG] = "long",
        [VALUE_BIGINT] = "big integer",
        [VALUE_FLOAT] = "float",
        [VALUE_DOUBLE] = "double",
        [VALUE_BIGDECIMAL] = "big decimal",
        [VALUE_DATETIME] = "datetime",
        [VALUE_STRING] = "string",
        [VALUE_UUID] = "uuid",
        [VALUE_OPAQUE] = "foreign value",
        [VALUE_TOKEN] = "token",
        [VALUE_LIST] = "list",
        [VALUE_SET] = "set",
        [VALUE_MAP] = "map",
        [VALUE_MULTI] = "multi-property",
        [VALUE_ENTRY] = "map entry",
        [VALUE_BAG] = "bulk set",
        [VALUE_PATH] = "path",
        [VALUE_TREE] = "tree",
        [VALUE_GRAPH] = "graph",
        [VALUE_VERTEX] = "vertex",
        [VALUE_EDGE] = "edge",
        [VALUE_VERTEX_PROPERTY] = "vertex property",
        [VALUE_PROPERTY] = "property",
        [VALUE_SPREAD] = "collection",
    };
    return names[type];
}

static bool check_length(Arena *arena, size_t length) {
    return length <= VALUE_LONGEST || fail(arena_context(arena), ERROR_LIMIT,
                                           "a collection has more than %d items", VALUE_LONGEST);
}

static bool check_depth(Arena *arena, int depth) {
    return depth < VALUE_DEEPEST || fail(arena_context(arena), ERROR_LIMIT,
                                         "collections nest deeper than %d", VALUE_DEEPEST);
}

bool value_collect(Arena *arena, ValueType type, const Value *items, size_t count,
                   Value *collection) {
    Value *copies;
    TRY(check_length(arena, count) && ALLOCATE(arena, copies, count));
    for (size_t i = 0; i < count; i++) {
        copies[i] = items[i];
    }
    *collection = value_of_items(type, copies, count);
    return true;
}

static bool keep(Arena *arena, Value *value, int depth) {
    if (value_has_text(*value)) {
        TRY(value->text = arena_copy(arena, value_text(*value)));
    } else if (value_has_items(*value)) {
        Value *items;
        TRY(check_depth(arena, depth) && ALLOCATE(arena, items, value->length));
        for (size_t i = 0; i < value->length; i++) {
            items[i] = value->items[i];
            TRY(keep(arena, &items[i], depth + 1));
        }
        value->items = items;
    }
    return true;
}

bool value_keep(Arena *arena, Value *value) {
    return keep(arena, value, 0);
}

Value value_lookup(Value map, Value key) {
    for (size_t i = 0; i + 1 < map.length; i += 2) {
        if (value_same(map.items[i], key)) {
            return map.items[i + 1];
        }
    }
    return ABSENT_VALUE;
}

static bool encode(Buffer *buffer, Value value, int depth) {
    TRY(buffer_add_byte(buffer, value.type | (value.variant ? TAG_HAS_VARIANT : 0)));
    TRY(!value.variant || buffer_add_byte(buffer, value.variant));
    if (value_has_text(value)) {
        return buffer_add_sized(buffer, value_text(value));
    }
    if (value_has_items(value)) {
        TRY(check_depth(buffer->arena, depth) && buffer_add_varint(buffer, value.length));
        for (size_t i = 0; i < value.length; i++) {
            TRY(encode(buffer, value.items[i], depth + 1));
        }
        return true;
    }
    if (value_is_real(value)) {
        return buffer_append(buffer, &value.real, sizeof value.real);
    }
    TRY(value.type <= VALUE_NULL || buffer_add_varint(buffer, zigzag(value.integer)));
    TRY(value.type <= VALUE_LONG || buffer_add_varint(buffer, value.length));
    return value.type != VALUE_DATETIME || buffer_add_varint(buffer, zigzag(value.offset));
}

bool value_encode(Buffer *buffer, Value value) {
    return encode(buffer, value, 0);
}

static bool decode(Cursor *cursor, Value *value, int depth);

/* Whether a collection of this type may have `count` items. Its readers index them without
 * checking. */
static bool suits_type(ValueType type, uint64_t count) {
    switch (type) {
    case VALUE_MAP:
    case VALUE_BAG:
    case VALUE_PATH:
    case VALUE_TREE:
        return count % 2 == 0;
    case VALUE_ENTRY:
    case VALUE_GRAPH:
        return count == 2;
    case VALUE_VERTEX:
    case VALUE_EDGE:
        return count > ELEMENT_LABEL;
    case VALUE_VERTEX_PROPERTY:
        return count > PROPERTY_ID;
    case VALUE_PROPERTY:
        return count > PROPERTY_VALUE;
    default:
        return true;
    }
}

static bool decode_items(Cursor *cursor, Value *value, int depth) {
    uint64_t count;
    Value *items;
    TRY(cursor_varint(cursor, &count));
    if (count > SMALLER(cursor->rest.length, VALUE_LONGEST) || depth >= VALUE_DEEPEST ||
        !suits_type(value->type, count)) {
        return cursor_fail(cursor);
    }
    TRY(ALLOCATE(cursor->arena, items, count));
    for (size_t i = 0; i < count; i++) {
        TRY(decode(cursor, &items[i], depth + 1));
    }
    value->items = items;
    value->length = (uint32_t)count;
    return true;
}

static bool decode(Cursor *cursor, Value *value, int depth) {
    uint8_t tag;
    TRY(cursor_read(cursor, &tag, 1));
    *value = (Value){.type = tag & ~TAG_HAS_VARIANT};
    TRY(value->type < VALUE_TYPES || cursor_fail(cursor));
    TRY(!(tag & TAG_HAS_VARIANT) || cursor_read(cursor, &value->variant, 1));
    if (value_has_text(*value)) {
        Text text;
        TRY(cursor_sized(cursor, &text));
        value->text = text.data;
        value->length = (uint32_t)text.length;
        return true;
    }
    if (value_has_items(*value)) {
        return decode_items(cursor, value, depth);
    }
    if (value_is_real(*value)) {
        return cursor_read(cursor, &value->real, sizeof value->real);
    }

    uint64_t integer = 0;
    uint64_t length = 0;
    uint64_t offset = 0;
    TRY(value->type <= VALUE_NULL || cursor_varint(cursor, &integer));
    TRY(value->type <= VALUE_LONG || cursor_varint(cursor, &length));
    TRY(value->type != VALUE_DATETIME || cursor_varint(cursor, &offset));
    value->integer = unzigzag(integer);
    value->length = (uint32_t)length;
    value->offset = (int16_t)unzigzag(offset);
    return true;
}

bool value_decode(Cursor *cursor, Value *value) {
    return decode(cursor, value, 0);
}
