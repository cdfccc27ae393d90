#include "loader/key_types.h"

#include "base/cluster.h"
#include "base/datetime.h"

static const struct {
    const char *name;
    ValueType type;
} TYPE_NAMES[] = {
    {"bool", VALUE_BOOL},
    {"boolean", VALUE_BOOL},
    {"byte", VALUE_BYTE},
    {"short", VALUE_SHORT},
    {"int", VALUE_INT},
    {"integer", VALUE_INT},
    {"int32", VALUE_INT},
    {"uint32", VALUE_LONG},
    {"long", VALUE_LONG},
    {"int64", VALUE_LONG},
    {"biginteger", VALUE_BIGINT},
    {"float", VALUE_FLOAT},
    {"double", VALUE_DOUBLE},
    {"bigdecimal", VALUE_BIGDECIMAL},
    {"date", VALUE_DATETIME},
    {"datetime", VALUE_DATETIME},
    {"localdatetime", VALUE_DATETIME},
    {"string", VALUE_STRING},
    {"text", VALUE_STRING},
};

ValueType key_type_named(Text name) {
    for (size_t i = 0; i < LENGTH(TYPE_NAMES); i++) {
        if (text_is_any_case(name, TYPE_NAMES[i].name)) {
            return TYPE_NAMES[i].type;
        }
    }
    return VALUE_ABSENT;
}

bool key_types_add(Arena *arena, KeyTypes *types, const char *given) {
    Context *context = arena_context(arena);
    const char *colon = strrchr(given, ':');
    ValueType type = colon && colon > given ? key_type_named(text_of(colon + 1)) : VALUE_ABSENT;
    if (type == VALUE_ABSENT) {
        return fail(
            context, ERROR_SYNTAX,
            "--type takes KEY:TYPE, where the type is string, bool, byte, short, int, long, "
            "biginteger, float, double, bigdecimal or datetime, not \"%s\"",
            given);
    }
    Text key = {given, (size_t)(colon - given)};
    VECTOR_EACH(earlier, types) {
        if (text_equal(earlier->key, key)) {
            return earlier->type == type ||
                   fail(context, ERROR_SYNTAX,
                        "--type gives \"%.*s\" two types, and each holds for the whole import",
                        TEXT_ARGUMENTS(key));
        }
    }
    return VECTOR_PUSH(arena, types, (KeyType){key, type});
}

ValueType key_types_find(const KeyTypes *types, Text key) {
    for (size_t i = 0; types && i < types->count; i++) {
        if (text_equal(types->items[i].key, key)) {
            types->items[i].is_used = true;
            return types->items[i].type;
        }
    }
    return VALUE_ABSENT;
}

bool key_types_review(Context *context, const KeyTypes *types) {
    VECTOR_EACH(each, types) {
        Reducer used = {REDUCE_OR, .word = each->is_used};
        TRY(cluster_reduce(context, &used, 1));
        if (!used.word) {
            warn(context, "--type names the key \"%.*s\", which no record has",
                 TEXT_ARGUMENTS(each->key));
        }
    }
    return true;
}

/* A value that has no text of its own, such as a map, leaves `text->data` NULL. */
static bool spell_value(Arena *arena, Value value, ValueType wanted, Text *text) {
    char spelled[DATETIME_TEXT_SIZE + NUMBER_TEXT_SIZE];
    size_t length;
    bool is_single = value.type == VALUE_FLOAT;
    *text = (Text){0};
    if (value_has_text(value)) {
        *text = value.length ? value_text(value) : text_of("");
        return true;
    }
    if (value.type == VALUE_BOOL) {
        *text = text_of(wanted != VALUE_STRING ? (value.integer ? "1" : "0")
                                               : (value.integer ? "true" : "false"));
        return true;
    }
    if (value_is_integer(value)) {
        length = integer_to_text(value.integer, spelled);
    } else if (value_is_real(value)) {
        length = (wanted == VALUE_STRING ? real_to_java_text : real_to_text)(value.real, is_single,
                                                                             spelled);
    } else if (value.type == VALUE_DATETIME) {
        length = datetime_to_text(value, spelled);
    } else {
        return true;
    }
    *text = (Text){arena_copy(arena, (Text){spelled, length}), length};
    return text->data;
}

static bool convert_scalar(Arena *arena, ValueType type, CellReadings readings, Value *value,
                           bool *fits) {
    Text text;
    if (value->type == VALUE_NULL || value->type == type) {
        return true;
    }
    TRY(spell_value(arena, *value, type, &text));
    if (!text.data || (type != VALUE_STRING && cell_doubt(readings))) {
        *fits = false;
    } else if (type == VALUE_STRING) {
        *value = value_of_text(VALUE_STRING, text);
    } else {
        *fits &= cell_parse(text_trim(text), cell_locale(readings), type, value) == PARSED;
    }
    return true;
}

bool key_type_convert(Arena *arena, ValueType type, CellReadings readings, Value *value,
                      bool *fits) {
    *fits = true;
    if (type != VALUE_STRING && value->type == VALUE_STRING &&
        (cell_is_missing(value_text(*value)) || !value->length)) {
        *value = ABSENT_VALUE;
        return true;
    }
    if (value->type != VALUE_LIST && value->type != VALUE_SET) {
        return convert_scalar(arena, type, readings, value, fits);
    }
    TRY(value_collect(arena, VALUE_LIST, value->items, value->length, value));
    for (size_t i = 0; i < value->length; i++) {
        TRY(convert_scalar(arena, type, 0, (Value *)&value->items[i], fits));
    }
    return true;
}
