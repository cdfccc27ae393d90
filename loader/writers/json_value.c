#include "loader/writers/json_value.h"

#include "base/datetime.h"
#include "loader/writers/display.h"

#include <math.h>

static bool add_escape(Buffer *buffer, unsigned char byte) {
    static const char named[] = "\"\\\n\r\t";
    const char *found = memchr(named, byte, sizeof named - 1);
    if (found) {
        return buffer_add_byte(buffer, '\\') && buffer_add_byte(buffer, "\"\\nrt"[found - named]);
    }
    return buffer_format(buffer, "\\u%04x", byte < ' ' ? byte : 0xFFFD);
}

bool json_add_string(Buffer *buffer, Text text) {
    TRY(buffer_add_byte(buffer, '"'));
    size_t valid = text_valid_length(text);
    size_t written = 0;
    for (size_t at = 0; at < text.length; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte < ' ' || byte == '"' || byte == '\\' || at == valid) {
            TRY(buffer_append(buffer, text.data + written, at - written) &&
                add_escape(buffer, byte));
            written = at + 1;
            valid = at == valid ? written + text_valid_length(text_from(text, written)) : valid;
        }
    }
    return buffer_add_text(buffer, text_from(text, written)) && buffer_add_byte(buffer, '"');
}

/* Appends the value's display text as a JSON string. */
static bool add_as_string(Buffer *buffer, Value value) {
    if (value.type == VALUE_STRING) {
        return json_add_string(buffer, value_text(value));
    }
    if (!value_has_items(value) && value.type != VALUE_OPAQUE) {
        return buffer_add_byte(buffer, '"') && display_add_shortest(buffer, value) &&
               buffer_add_byte(buffer, '"');
    }
    Buffer text = {arena_child(buffer->arena)};
    TRY(text.arena && display_add_shortest(&text, value) &&
        json_add_string(buffer, buffer_text(&text)));
    arena_close(text.arena);
    return true;
}

static bool has_types(JsonDialect dialect) {
    return dialect != JSON_PLAIN && dialect != JSON_GRAPHSON_UNTYPED;
}

static bool has_typed_collections(JsonDialect dialect) {
    return has_types(dialect) && dialect != JSON_GRAPHSON_2;
}

/* In GraphSON a whole real has a point, without which JSON readers lose the sign of zero. */
static bool add_real(Buffer *buffer, Value value, JsonDialect dialect) {
    if (!isfinite(value.real)) {
        return add_as_string(buffer, value);
    }
    size_t start = buffer->count;
    TRY(display_add_shortest(buffer, value));
    return dialect == JSON_PLAIN || value.real != floor(value.real) ||
           memchr(buffer->items + start, 'e', buffer->count - start) ||
           buffer_add_string(buffer, ".0");
}

/* `prefix` is JSON text that ends with a member's name and its colon. */
static bool add_member(Buffer *buffer, const char *prefix, Value value, JsonDialect dialect) {
    return buffer_add_string(buffer, prefix) && json_add_value(buffer, value, dialect);
}

/* Every `step`th item, from `first` on. */
static bool add_array(Buffer *buffer, Value list, size_t first, size_t step, JsonDialect dialect) {
    TRY(buffer_add_byte(buffer, '['));
    for (size_t i = first; i < list.length; i += step) {
        TRY(i == first || buffer_add_byte(buffer, ','));
        size_t start = buffer->count;
        TRY(json_add_value(buffer, list.items[i], dialect));
        if (list.type == VALUE_BAG && !has_typed_collections(dialect)) {
            TRY(display_repeat(buffer, start, ",", list.items[i + 1].word));
        }
    }
    return buffer_add_byte(buffer, ']');
}

bool json_add_object(Buffer *buffer, Value map, JsonDialect dialect) {
    TRY(buffer_add_byte(buffer, '{'));
    for (size_t i = 0; i < map.length; i += 2) {
        TRY((i == 0 || buffer_add_byte(buffer, ',')) && add_as_string(buffer, map.items[i]) &&
            add_member(buffer, ":", map.items[i + 1], dialect));
    }
    return buffer_add_byte(buffer, '}');
}

static bool add_path(Buffer *buffer, Value path, JsonDialect dialect) {
    bool typed = has_typed_collections(dialect);
    const char *opening = typed ? "{\"@type\":\"g:List\",\"@value\":" : "";
    const char *closing = typed ? "}" : "";
    return buffer_format(buffer, "{\"labels\":%s", opening) &&
           add_array(buffer, path, 1, 2, dialect) &&
           buffer_format(buffer, "%s,\"objects\":%s", closing, opening) &&
           add_array(buffer, path, 0, 2, dialect) && buffer_format(buffer, "%s}", closing);
}

static bool add_tree(Buffer *buffer, Value tree, JsonDialect dialect) {
    TRY(buffer_add_byte(buffer, '['));
    for (size_t i = 0; i < tree.length; i += 2) {
        TRY(add_member(buffer, i ? ",{\"key\":" : "{\"key\":", tree.items[i], dialect) &&
            add_member(buffer, ",\"value\":", tree.items[i + 1], dialect) &&
            buffer_add_byte(buffer, '}'));
    }
    return buffer_add_byte(buffer, ']');
}

static bool add_graph(Buffer *buffer, Value graph, JsonDialect dialect) {
    return buffer_add_string(buffer, "{\"vertices\":") &&
           add_array(buffer, graph.items[0], 0, 1, dialect) &&
           buffer_add_string(buffer, ",\"edges\":") &&
           add_array(buffer, graph.items[1], 0, 1, dialect) && buffer_add_byte(buffer, '}');
}

static bool has_same_key(const Value *property, const Value *other) {
    return text_equal(value_text(property->items[PROPERTY_KEY]),
                      value_text(other->items[PROPERTY_KEY]));
}

/* A vertex has an array under each key. Without types, an edge has the value alone. */
static bool add_properties(Buffer *buffer, Value element, JsonDialect dialect) {
    Value list = value_properties(element);
    bool is_vertex = element.type == VALUE_VERTEX;
    for (size_t i = 0; i < list.length; i++) {
        const Value *property = &list.items[i];
        bool opens = i == 0 || !has_same_key(property, property - 1);
        bool closes = i + 1 == list.length || !has_same_key(property, property + 1);
        TRY(buffer_add_string(buffer, i ? "," : ",\"properties\":{"));
        TRY(!opens || (add_as_string(buffer, property->items[PROPERTY_KEY]) &&
                       buffer_add_string(buffer, is_vertex ? ":[" : ":")));
        TRY(json_add_value(
            buffer, is_vertex || has_types(dialect) ? *property : property->items[PROPERTY_VALUE],
            dialect));
        TRY(!closes || !is_vertex || buffer_add_byte(buffer, ']'));
    }
    return !list.length || buffer_add_byte(buffer, '}');
}

static bool add_element(Buffer *buffer, Value element, JsonDialect dialect) {
    TRY(value_has_items(element) || display_refuse(buffer, element));
    TRY(add_member(buffer, "{\"id\":", element.items[ELEMENT_ID], dialect) &&
        add_member(buffer, ",\"label\":", element.items[ELEMENT_LABEL], dialect));
    TRY(dialect != JSON_GRAPHSON_UNTYPED ||
        buffer_add_string(buffer, element.type == VALUE_EDGE ? ",\"type\":\"edge\""
                                                             : ",\"type\":\"vertex\""));
    if (element.type == VALUE_EDGE) {
        const Value *source = element.items[ELEMENT_OUT_VERTEX].items;
        const Value *target = element.items[ELEMENT_IN_VERTEX].items;
        TRY(add_member(buffer, ",\"outV\":", source[ELEMENT_ID], dialect) &&
            add_member(buffer, ",\"outVLabel\":", source[ELEMENT_LABEL], dialect) &&
            add_member(buffer, ",\"inV\":", target[ELEMENT_ID], dialect) &&
            add_member(buffer, ",\"inVLabel\":", target[ELEMENT_LABEL], dialect));
    }
    return add_properties(buffer, element, dialect) && buffer_add_byte(buffer, '}');
}

static Value item_or_absent(Value property, PropertyItem item) {
    return item < property.length ? property.items[item] : ABSENT_VALUE;
}

static bool add_property(Buffer *buffer, Value property, JsonDialect dialect) {
    Value metas = item_or_absent(property, PROPERTY_METAS);
    const char *before_key = "{\"key\":";
    if (property.type == VALUE_VERTEX_PROPERTY) {
        TRY(add_member(buffer, "{\"id\":", item_or_absent(property, PROPERTY_ID), dialect));
        before_key = ",\"label\":";
    }
    TRY(add_member(buffer, before_key, property.items[PROPERTY_KEY], dialect) &&
        add_member(buffer, ",\"value\":", property.items[PROPERTY_VALUE], dialect));
    if (metas.type == VALUE_MAP && metas.length) {
        TRY(buffer_add_string(buffer, ",\"properties\":") &&
            json_add_object(buffer, metas, dialect));
    }
    return buffer_add_byte(buffer, '}');
}

/* What GraphSON has under "@value". */
static bool add_content(Buffer *buffer, Value value, JsonDialect dialect) {
    switch ((ValueType)value.type) {
    case VALUE_FLOAT:
    case VALUE_DOUBLE:
        return add_real(buffer, value, dialect);
    case VALUE_DATETIME:
    case VALUE_STRING:
    case VALUE_UUID:
    case VALUE_TOKEN:
        return add_as_string(buffer, value);
    case VALUE_LIST:
    case VALUE_SET:
    case VALUE_MULTI:
        return add_array(buffer, value, 0, 1, dialect);
    case VALUE_BAG:
        return add_array(buffer, value, 0, has_typed_collections(dialect) ? 1 : 2, dialect);
    case VALUE_MAP:
    case VALUE_ENTRY:
        return !has_typed_collections(dialect) ? json_add_object(buffer, value, dialect)
                                               : add_array(buffer, value, 0, 1, dialect);
    case VALUE_PATH:
        return add_path(buffer, value, dialect);
    case VALUE_TREE:
        return add_tree(buffer, value, dialect);
    case VALUE_GRAPH:
        return add_graph(buffer, value, dialect);
    case VALUE_VERTEX:
    case VALUE_EDGE:
        return add_element(buffer, value, dialect);
    case VALUE_VERTEX_PROPERTY:
    case VALUE_PROPERTY:
        return add_property(buffer, value, dialect);
    case VALUE_OPAQUE:
        return buffer_add_text(buffer, value_text(value));
    default: /* The others display as JSON has them. */
        return display_add_shortest(buffer, value);
    }
}

#define OPENING(type) "{\"@type\":\"" type "\",\"@value\":"

static const char *const OPENINGS[VALUE_TYPES] = {
    [VALUE_BYTE] = OPENING("gx:Byte"),
    [VALUE_SHORT] = OPENING("gx:Int16"),
    [VALUE_INT] = OPENING("g:Int32"),
    [VALUE_LONG] = OPENING("g:Int64"),
    [VALUE_BIGINT] = OPENING("gx:BigInteger"),
    [VALUE_FLOAT] = OPENING("g:Float"),
    [VALUE_DOUBLE] = OPENING("g:Double"),
    [VALUE_BIGDECIMAL] = OPENING("gx:BigDecimal"),
    [VALUE_DATETIME] = OPENING("gx:OffsetDateTime"),
    [VALUE_UUID] = OPENING("g:UUID"),
    [VALUE_LIST] = OPENING("g:List"),
    [VALUE_SET] = OPENING("g:Set"),
    [VALUE_MAP] = OPENING("g:Map"),
    [VALUE_MULTI] = OPENING("g:List"),
    [VALUE_ENTRY] = OPENING("g:Map"),
    [VALUE_BAG] = OPENING("g:BulkSet"),
    [VALUE_PATH] = OPENING("g:Path"),
    [VALUE_TREE] = OPENING("g:Tree"),
    [VALUE_GRAPH] = OPENING("tinker:graph"),
    [VALUE_VERTEX] = OPENING("g:Vertex"),
    [VALUE_EDGE] = OPENING("g:Edge"),
    [VALUE_VERTEX_PROPERTY] = OPENING("g:VertexProperty"),
    [VALUE_PROPERTY] = OPENING("g:Property"),
};

/* A datetime or a string in the type that its variant records. */
static bool add_as_imported(Buffer *buffer, Value value) {
    const char *opening;
    const char *closing = "}";
    if (value.type == VALUE_STRING && value.variant == VARIANT_RELATION) {
        opening = OPENING("janusgraph:RelationIdentifier") "{\"relationId\":";
        closing = "}}";
    } else if (value.type == VALUE_STRING) {
        opening = OPENING("gx:Char");
    } else if (value.variant == VARIANT_INSTANT) {
        opening = OPENING("gx:Instant");
        value.offset = 0;
    } else {
        opening = value.variant == VARIANT_DATE ? OPENING("g:Date") : OPENING("g:Timestamp");
        value = value_of_long(datetime_milliseconds(value));
    }
    return buffer_add_string(buffer, opening) && add_content(buffer, value, JSON_GRAPHSON_STORED) &&
           buffer_add_string(buffer, closing);
}

bool json_add_value(Buffer *buffer, Value value, JsonDialect dialect) {
    const char *opening = OPENINGS[value.type];
    if (value.variant && dialect == JSON_GRAPHSON_STORED &&
        (value.type == VALUE_DATETIME ? value.variant <= VARIANT_INSTANT
                                      : value.type == VALUE_STRING)) {
        return add_as_imported(buffer, value);
    }
    bool is_collection = value.type >= VALUE_LIST && value.type <= VALUE_BAG;
    if (!(is_collection ? has_typed_collections(dialect) : has_types(dialect)) ||
        (!opening && value.type != VALUE_TOKEN)) {
        return add_content(buffer, value, dialect);
    }
    if (opening) {
        TRY(buffer_add_string(buffer, opening));
    } else {
        int family_length = (int)(value.length - display_token_name(value).length) - 1;
        TRY(buffer_format(buffer, OPENING("g:%.*s"), LARGER(family_length, 0), value.text));
    }
    return add_content(buffer, value, dialect) && buffer_add_byte(buffer, '}');
}
