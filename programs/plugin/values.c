#include "programs/plugin/values.h"

#include "loader/writers/json_value.h"

bool value_export(Arena *arena, Value value, shoal_value *exported) {
    Buffer json = {arena};
    if (value.type == VALUE_ABSENT || value.type == VALUE_NULL) {
        *exported = (shoal_value){SHOAL_NONE};
    } else if (value.type == VALUE_BOOL || value_is_integer(value)) {
        *exported = (shoal_value){value.type == VALUE_BOOL ? SHOAL_BOOL : SHOAL_INTEGER,
                                  value.integer, (double)value.integer};
    } else if (value_is_real(value)) {
        *exported = (shoal_value){SHOAL_REAL, .real = value.real};
    } else if (value.type == VALUE_STRING || value.type == VALUE_UUID) {
        *exported = (shoal_value){SHOAL_TEXT, .text = value.text, .length = value.length};
    } else {
        TRY(json_add_value(&json, value, JSON_PLAIN));
        *exported = (shoal_value){SHOAL_JSON, .text = json.items, .length = json.count};
    }
    return true;
}

Value value_import(shoal_value value) {
    switch (value.type) {
    case SHOAL_BOOL:
        return value_of_bool(value.integer);
    case SHOAL_INTEGER:
        return value_of_long(value.integer);
    case SHOAL_VERTEX:
        return value_of_integer(VALUE_VERTEX, value.integer);
    case SHOAL_REAL:
        return value_of_double(value.real);
    case SHOAL_TEXT: {
        Text text = {value.length ? value.text : "", value.length};
        bool sound =
            text.data && text.length <= VALUE_LONGEST && text_valid_length(text) == text.length;
        return sound ? value_of_text(VALUE_STRING, text) : ABSENT_VALUE;
    }
    default:
        return ABSENT_VALUE;
    }
}
