#include "server/protocol/response.h"

#include "loader/writers/display.h"
#include "server/protocol/graphbinary.h"

static bool add_as_string(Buffer *buffer, Value result) {
    TRY(graphbinary_add_type(buffer, BINARY_STRING) && graphbinary_add_integer(buffer, 0, 4));
    size_t start = buffer->count;
    TRY(display_add(buffer, result));
    uint32_t length = __builtin_bswap32((uint32_t)(buffer->count - start));
    memcpy(buffer->items + start - sizeof length, &length, sizeof length);
    return true;
}

static bool add_json_result(Buffer *buffer, JsonDialect dialect, Value result, uint64_t bulk) {
    bool is_typed = dialect != JSON_GRAPHSON_UNTYPED;
    TRY(buffer_add_byte(buffer, ','));
    if (!bulk) {
        return json_add_value(buffer, result, dialect);
    }
    return buffer_add_string(buffer, is_typed ? "{\"@type\":\"g:Traverser\",\"@value\":{\"bulk\":"
                                              : "{\"bulk\":") &&
           json_add_value(buffer, value_of_long((int64_t)bulk), dialect) &&
           buffer_add_string(buffer, ",\"value\":") && json_add_value(buffer, result, dialect) &&
           buffer_add_string(buffer, is_typed ? "}}" : "}");
}

bool response_add_result(Buffer *buffer, const Serialization *serialization, Value result,
                         uint64_t bulk) {
    switch (serialization->encoding) {
    case ENCODING_GRAPHBINARY:
        TRY(!bulk || (graphbinary_add_type(buffer, BINARY_TRAVERSER) &&
                      graphbinary_add_integer(buffer, bulk, 8)));
        return serialization->as_strings ? add_as_string(buffer, result)
                                         : graphbinary_add_value(buffer, result);
    case ENCODING_JSON:
        return add_json_result(buffer, serialization->dialect, result, bulk);
    default:
        return buffer_add_string(buffer, "==>") && display_add(buffer, result) &&
               buffer_add_byte(buffer, '\n');
    }
}

/* A message that was cut to its room may end within a character. */
static Value whole_text(const char *string) {
    Text text = text_of(string ? string : "");
    return value_of_text(VALUE_STRING, (Text){text.data, text_valid_length(text)});
}

static bool make_attributes(Arena *arena, const Response *response, Value *attributes) {
    Values items = {0};
    Values warnings = {0};
    TRY(!response->kind || (VECTOR_PUSH(arena, &items, value_of_string("kind")) &&
                            VECTOR_PUSH(arena, &items, value_of_string(response->kind))));
    VECTOR_EACH(warning, &response->warnings) {
        TRY(VECTOR_PUSH(arena, &warnings, whole_text(*warning)));
    }
    TRY(!warnings.count ||
        (VECTOR_PUSH(arena, &items, value_of_string("warnings")) &&
         VECTOR_PUSH(arena, &items, value_of_items(VALUE_LIST, warnings.items, warnings.count))));
    *attributes = value_of_items(VALUE_MAP, items.items, items.count);
    return true;
}

static bool has_data(const Response *response) {
    return response->status == STATUS_SUCCESS || response->status == STATUS_PARTIAL_CONTENT;
}

static bool open_graphbinary(Buffer *buffer, const char *id, const Response *response,
                             Value attributes) {
    TRY(buffer_add_byte(buffer, BINARY_VERSION) &&
        buffer_add_byte(buffer, *id ? BINARY_FLAG_VALUE : BINARY_FLAG_NULL) &&
        (!*id || graphbinary_add_uuid(buffer, id)));
    TRY(graphbinary_add_integer(buffer, response->status, 4) &&
        buffer_add_byte(buffer, BINARY_FLAG_VALUE) &&
        graphbinary_add_string(buffer, value_text(whole_text(response->message))));
    TRY(graphbinary_add_integer(buffer, attributes.length / 2, 4));
    for (size_t i = 0; i < attributes.length; i++) {
        TRY(graphbinary_add_value(buffer, attributes.items[i]));
    }
    TRY(graphbinary_add_integer(buffer, 0, 4));
    return has_data(response) ? graphbinary_add_type(buffer, BINARY_LIST) &&
                                    graphbinary_add_integer(buffer, response->results, 4)
                              : graphbinary_add_value(buffer, NULL_VALUE);
}

static bool open_json(Buffer *buffer, const char *id, const Response *response, Value attributes,
                      JsonDialect dialect, Text *closing) {
    TRY(buffer_format(buffer, *id ? "{\"requestId\":\"%s\"" : "{\"requestId\":null%s", id));
    TRY(buffer_add_string(buffer, ",\"status\":{\"message\":") &&
        json_add_value(buffer, whole_text(response->message), dialect) &&
        buffer_format(buffer, ",\"code\":%d,\"attributes\":", response->status) &&
        json_add_value(buffer, attributes, dialect));
    TRY(buffer_add_string(buffer, "},\"result\":{\"meta\":") &&
        json_add_value(buffer, (Value){VALUE_MAP}, dialect) &&
        buffer_add_string(buffer, ",\"data\":"));
    bool is_wrapped = dialect == JSON_GRAPHSON;
    *closing = text_of(!has_data(response) ? "null}}" : is_wrapped ? "]}}}" : "]}}");
    return !has_data(response) ||
           buffer_add_string(buffer, is_wrapped ? "{\"@type\":\"g:List\",\"@value\":[" : "[");
}

static bool add_http_error(Buffer *buffer, const char *id, const Response *response) {
    return buffer_add_string(buffer, "{\"message\":") &&
           json_add_value(buffer, whole_text(response->message), JSON_PLAIN) &&
           buffer_format(buffer, ",\"code\":%d", response->status) &&
           (!response->kind || buffer_format(buffer, ",\"kind\":\"%s\"", response->kind)) &&
           (!*id || buffer_format(buffer, ",\"requestId\":\"%s\"", id)) &&
           buffer_add_string(buffer, "}\n");
}

bool response_add_opening(Buffer *buffer, const Addressee *addressee, const Response *response,
                          Text *closing) {
    const Serialization *serialization = &SERIALIZATIONS[addressee->serialization];
    const char *id = addressee->id.text;
    Value attributes;
    *closing = text_of("");
    if (addressee->is_http && !has_data(response)) {
        return add_http_error(buffer, id, response);
    }
    TRY(make_attributes(buffer->arena, response, &attributes));
    switch (serialization->encoding) {
    case ENCODING_GRAPHBINARY:
        return open_graphbinary(buffer, id, response, attributes);
    case ENCODING_JSON:
        return open_json(buffer, id, response, attributes, serialization->dialect, closing);
    default:
        return true;
    }
}
