#include "programs/traversal/groovy/methods.h"

#include "base/number.h"
#include "loader/writers/display.h"
#include "partition/id.h"
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/functions/unicode.h"
#include "programs/traversal/groovy/operators.h"
#include "programs/traversal/operators/path.h"

#include <math.h>
#include <stdlib.h>

#define TYPES_COLLECTION (TYPE_BIT(LIST) | TYPE_BIT(SET) | TYPE_BIT(BAG))
#define TYPES_ITERABLE (TYPES_COLLECTION | TYPE_BIT(PATH))
#define TYPES_PAIR (TYPE_BIT(ENTRY) | TYPES_PROPERTIES)

#define method_fail(call, ...) \
    syntax_fail(arena_context((call)->arena), (call)->link, ERROR_INVALID, __VA_ARGS__)

static bool is_named(const MethodCall *call, const char *names) {
    return name_among(call->link->name, names);
}

static bool list_members(const MethodCall *call, Value *list) {
    return collection_to_list(call->arena, call->receiver, list);
}

static bool count_members(const MethodCall *call, Value *result) {
    Value whole = call->receiver;
    uint64_t count = 0;
    if (whole.type == VALUE_STRING) {
        count = unicode_length(value_text(whole));
    } else {
        for (size_t i = 0; i < collection_size(whole); i++) {
            count += collection_bulk(whole, i);
        }
    }
    *result = is_named(call, "isEmpty isPresent")
                  ? value_of_bool((count == 0) == is_named(call, "isEmpty"))
                  : value_of_integer(count > INT32_MAX ? VALUE_LONG : VALUE_INT, (int64_t)count);
    return true;
}

/* Equal numbers are the same key whatever their types, since a script cannot tell which type a
 * result has. */
static Value look_up(Value map, Value key) {
    Value found = value_lookup(map, key);
    for (size_t i = 0; found.type == VALUE_ABSENT && i < map.length; i += 2) {
        found = value_equal(map.items[i], key) ? map.items[i + 1] : found;
    }
    return found;
}

static bool get_by_key(const MethodCall *call, Value *result) {
    *result = look_up(call->receiver, call->arguments[0]);
    if (is_named(call, "containsKey")) {
        *result = value_of_bool(result->type != VALUE_ABSENT);
    } else if (result->type == VALUE_ABSENT) {
        *result = call->count == 2                   ? call->arguments[1]
                  : call->receiver.type == VALUE_BAG ? value_of_long(0)
                                                     : NULL_VALUE;
    }
    return true;
}

static bool get_by_label(const MethodCall *call, Value *result) {
    Values found = {0};
    for (size_t i = 0; i < call->receiver.length; i += 2) {
        TRY(!path_has_label(call->receiver, i, call->arguments[0]) ||
            VECTOR_PUSH(call->arena, &found, call->receiver.items[i]));
    }
    *result =
        found.count == 1 ? found.items[0] : value_of_items(VALUE_LIST, found.items, found.count);
    return found.count || method_fail(call, "the path has no label \"%.*s\"",
                                      TEXT_ARGUMENTS(value_text(call->arguments[0])));
}

/* Reads an integer argument. As an index in brackets, a negative one counts from the end of
 * `list`. */
static bool read_place(const MethodCall *call, size_t index, Value list, int64_t *place) {
    Value given = call->arguments[index];
    TRY(value_is_integer(given) || method_fail(call, "expected an integer, not a value of type %s",
                                               value_type_name(given.type)));
    *place = given.integer + (given.integer < 0 && is_named(call, "getAt") ? list.length : 0);
    return true;
}

static bool refuse_place(const MethodCall *call, Value list, int64_t place) {
    return method_fail(call, "there is no item %ld among %u", place, list.length);
}

static bool get_range(const MethodCall *call, Value list, Value *result) {
    int64_t first;
    int64_t last;
    Values items = {0};
    TRY(read_place(call, 0, list, &first) && read_place(call, 1, list, &last));
    bool includes_last = strcmp(call->link->items->name, "..") == 0;
    for (int64_t place = first; place != last || includes_last; place += first < last ? 1 : -1) {
        TRY((place >= 0 && place < list.length) || refuse_place(call, list, place));
        TRY(VECTOR_PUSH(call->arena, &items, list.items[place]));
        if (place == last) {
            break;
        }
    }
    *result = value_of_items(VALUE_LIST, items.items, items.count);
    return true;
}

/* As in Groovy, brackets past the end give null. */
static bool get_by_place(const MethodCall *call, Value *result) {
    Value list;
    int64_t place;
    if (call->receiver.type == VALUE_PATH && call->arguments[0].type == VALUE_STRING) {
        return get_by_label(call, result);
    }
    TRY(list_members(call, &list));
    if (syntax_is_range(call->link->items)) {
        return get_range(call, list, result);
    }
    TRY(read_place(call, 0, list, &place));
    TRY((place >= 0 && (place < list.length || is_named(call, "getAt"))) ||
        refuse_place(call, list, place));
    *result = place < list.length ? list.items[place] : NULL_VALUE;
    return true;
}

static bool get_end(const MethodCall *call, Value *result) {
    Value whole = call->receiver;
    if (whole.length == 0) {
        *result = call->count ? call->arguments[0] : ABSENT_VALUE;
        return call->count || method_fail(call, "%s() found nothing", call->link->name);
    }
    *result = collection_member(whole, is_named(call, "last") ? collection_size(whole) - 1 : 0);
    return true;
}

static bool get_only_value(const MethodCall *call, Value *result) {
    Text key = value_text(call->arguments[0]);
    if (call->receiver.length != 1) {
        return method_fail(
            call,
            call->receiver.length
                ? "the vertex has several values of \"%.*s\"; values() gives them all"
                : "the element has no property \"%.*s\", or is no longer in the graph",
            TEXT_ARGUMENTS(key));
    }
    *result = call->receiver.items[0];
    return true;
}

static bool cut_list(const MethodCall *call, Value *result) {
    int64_t place;
    TRY(list_members(call, result) && read_place(call, 0, *result, &place));
    size_t count = (size_t)SMALLER(LARGER(place, 0), result->length);
    if (result->length) {
        *result = is_named(call, "take")
                      ? value_of_items(VALUE_LIST, result->items, count)
                      : value_of_items(VALUE_LIST, result->items + count, result->length - count);
    }
    return true;
}

static bool has_member(const MethodCall *call, Value *result) {
    *result = value_of_bool(value_is_member(call->arguments[0], call->receiver));
    return true;
}

/* The keys or the values of a map or a tree, or the labels of a path. All keep their items in
 * pairs. */
static bool take_column(const MethodCall *call, Value *result) {
    bool firsts = is_named(call, "keySet keys");
    Values items = {0};
    for (size_t i = !firsts; i < call->receiver.length; i += 2) {
        TRY(VECTOR_PUSH(call->arena, &items, call->receiver.items[i]));
    }
    *result = value_of_items(firsts ? VALUE_SET : VALUE_LIST, items.items, items.count);
    return true;
}

static bool refuse_change(const MethodCall *call) {
    return method_fail(call, "a value never changes; assign a new one, as in list += [item], "
                             "map += [key: value] or list = list.toSorted()");
}

static bool take_distinct(const MethodCall *call, Value *result) {
    Collector set = collector_of(call->arena, VALUE_SET);
    TRY(!is_named(call, "unique") || !call->on_variable || refuse_change(call));
    TRY(collector_add_all(&set, call->receiver));
    *result = collector_value(&set);
    result->type = is_named(call, "unique toUnique") ? VALUE_LIST : VALUE_SET;
    return true;
}

static int order_values(const void *a, const void *b) {
    return value_order(*(const Value *)a, *(const Value *)b);
}

static bool rearrange(const MethodCall *call, Value *result) {
    Value list;
    Value *items;
    TRY(!is_named(call, "sort") || !call->on_variable || refuse_change(call));
    TRY(list_members(call, &list) && ALLOCATE(call->arena, items, list.length));
    for (size_t i = 0; i < list.length; i++) {
        items[i] = list.items[list.length - 1 - i];
    }
    if (!is_named(call, "reverse")) {
        qsort(items, list.length, sizeof *items, order_values);
    }
    *result = value_of_items(VALUE_LIST, items, list.length);
    return true;
}

static bool reduce(const MethodCall *call, Value *result) {
    Operation operation = is_named(call, "sum")   ? OPERATION_SUM
                          : is_named(call, "min") ? OPERATION_MIN
                                                  : OPERATION_MAX;
    Value list;
    TRY(list_members(call, &list));
    *result = list.length ? list.items[0] : NULL_VALUE;
    return !list.length || operation_fold(&(Step){.syntax = call->link}, call->arena, operation,
                                          result, list.items + 1, list.length - 1);
}

/* toString(), or join(separator). */
static bool make_text(const MethodCall *call, Value *result) {
    Buffer text = {call->arena};
    Value list = value_of_items(VALUE_LIST, &call->receiver, 1);
    TRY(!call->count || list_members(call, &list));
    for (size_t i = 0; i < list.length; i++) {
        TRY((i == 0 || display_add(&text, call->arguments[0])) &&
            display_add(&text, list.items[i]));
    }
    return string_of_buffer(&text, result);
}

static bool convert_number(const MethodCall *call, Value *result) {
    ValueType type = is_named(call, "intValue toInteger") ? VALUE_INT
                     : is_named(call, "longValue toLong") ? VALUE_LONG
                                                          : VALUE_DOUBLE;
    if (call->receiver.type == VALUE_STRING) {
        return number_parse(text_trim(value_text(call->receiver)), type, result) == PARSED ||
               method_fail(call, "the string is no number of type %s", value_type_name(type));
    }
    return number_convert(call->arena, call->receiver, type, result) &&
           (result->type != VALUE_ABSENT ||
            method_fail(call, "the number is out of range for %s", value_type_name(type)));
}

static bool take_magnitude(const MethodCall *call, Value *result) {
    Value sign = value_of_integer(VALUE_BYTE, number_to_real(call->receiver) < 0 ? -1 : 1);
    return operation_apply(&(Step){.syntax = call->link}, call->arena, OPERATION_MULT, sign,
                           call->receiver, result);
}

/* As in Java, a half goes up. */
static bool round_number(const MethodCall *call, Value *result) {
    int64_t places = 0;
    TRY(!call->count || read_place(call, 0, call->receiver, &places));
    double scale = pow(10, (double)places);
    double rounded = floor(number_to_real(call->receiver) * scale + 0.5) / scale;
    *result = value_is_integer(call->receiver) || !isfinite(rounded) ? call->receiver
              : call->count                                          ? value_of_double(rounded)
                            : id_sought(value_of_double(rounded));
    return true;
}

static bool edit_string(const MethodCall *call, Value *result) {
    Text given = value_text(call->receiver);
    Buffer text = {call->arena};
    return (is_named(call, "trim")          ? buffer_add_text(&text, text_trim(given))
            : is_named(call, "toLowerCase") ? unicode_add_lower(&text, given)
                                            : unicode_add_upper(&text, given)) &&
           string_of_buffer(&text, result);
}

static bool has_part(const MethodCall *call, Value *result) {
    TRY(call->arguments->type == VALUE_STRING || method_fail(call, "expected a string"));
    Text text = value_text(call->receiver);
    Text part = value_text(call->arguments[0]);
    *result = value_of_bool(is_named(call, "startsWith") ? text_starts_with(text, part)
                            : is_named(call, "endsWith")
                                ? text_ends_with(text, part)
                                : !part.length || (text.length && memmem(text.data, text.length,
                                                                         part.data, part.length)));
    return true;
}

static bool divide_wholly(const MethodCall *call, Value *result) {
    return operation_apply(&(Step){.syntax = call->link}, call->arena, OPERATION_DIV,
                           call->receiver, call->arguments[0], result);
}

static bool add_level(const MethodCall *call, Value tree, int64_t depth, Values *objects) {
    for (size_t i = 0; i < tree.length; i += 2) {
        bool is_wanted =
            call->count ? depth == call->arguments[0].integer : tree.items[i + 1].length == 0;
        TRY(is_wanted ? VECTOR_PUSH(call->arena, objects, tree.items[i])
                      : add_level(call, tree.items[i + 1], depth + 1, objects));
    }
    return true;
}

/* A tree's objects at a depth or, without an argument, its leaves. */
static bool take_level(const MethodCall *call, Value *result) {
    Values objects = {0};
    int64_t depth;
    TRY((!call->count || read_place(call, 0, call->receiver, &depth)) &&
        add_level(call, call->receiver, 1, &objects));
    *result = value_of_items(VALUE_LIST, objects.items, objects.count);
    return true;
}

static bool get_meta_property(const MethodCall *call, Value *result) {
    Value property = call->receiver;
    *result = property.length > PROPERTY_METAS && property.items[PROPERTY_METAS].type == VALUE_MAP
                  ? look_up(property.items[PROPERTY_METAS], call->arguments[0])
                  : ABSENT_VALUE;
    return result->type != VALUE_ABSENT ||
           method_fail(call, "the property has no such meta-property");
}

typedef struct ValueMethod {
    const char *names;
    TypeSet receivers;
    size_t arguments;
    /* NULL if the method just gives the receiver's `item`. */
    bool (*call)(const MethodCall *call, Value *result);
    size_t item;
} ValueMethod;

/* The first row whose name, receiver and number of arguments fit is taken. */
static const ValueMethod METHODS[] = {
    {"id", TYPES_ELEMENT, .item = ELEMENT_ID},
    {"label", TYPES_ELEMENT, .item = ELEMENT_LABEL},
    {"outVertex", TYPE_BIT(EDGE), .item = ELEMENT_OUT_VERTEX},
    {"inVertex", TYPE_BIT(EDGE), .item = ELEMENT_IN_VERTEX},
    {"id", TYPE_BIT(VERTEX_PROPERTY), .item = PROPERTY_ID},
    {"label", TYPE_BIT(VERTEX_PROPERTY), .item = PROPERTY_KEY},
    {"key getKey", TYPES_PAIR, .item = PROPERTY_KEY},
    {"value getValue", TYPES_PAIR, .item = PROPERTY_VALUE},
    {"element", TYPES_PROPERTIES, .item = PROPERTY_ELEMENT},
    {"value", TYPE_BIT(VERTEX_PROPERTY), 1, get_meta_property},
    {METHOD_ONLY_VALUE, TYPE_BIT(LIST), 1, get_only_value},
    {"size length isEmpty isPresent", TYPES_ITERABLE | TYPES_KEYED | TYPE_BIT(STRING), 0,
     count_members},
    {"get getAt containsKey", TYPES_KEYED, 1, get_by_key},
    {"getOrDefault", TYPES_KEYED, 2, get_by_key},
    {"get", TYPE_BIT(BAG), 1, get_by_key},
    {"get getAt", TYPES_ITERABLE, 1, get_by_place},
    {"first last get", TYPES_ITERABLE, 0, get_end},
    {"orElse", TYPE_BIT(LIST), 1, get_end},
    {"take drop", TYPES_ITERABLE, 1, cut_list},
    {"contains", TYPES_ITERABLE, 1, has_member},
    {"keySet keys values", TYPES_KEYED, 0, take_column},
    {"labels", TYPE_BIT(PATH), 0, take_column},
    {"toList objects", TYPES_ITERABLE, 0, list_members},
    {"entrySet", TYPES_KEYED, 0, take_distinct},
    {"toSet toUnique unique", TYPES_ITERABLE, 0, take_distinct},
    {"toSorted sort reverse", TYPES_ITERABLE, 0, rearrange},
    {"sum min max", TYPES_ITERABLE, 0, reduce},
    {"join", TYPES_ITERABLE, 1, make_text},
    {"toString", TYPES_ANY, 0, make_text},
    {"intValue longValue doubleValue toInteger toLong toDouble", TYPES_NUMBER | TYPE_BIT(STRING), 0,
     convert_number},
    {"intdiv", TYPES_NUMBER, 1, divide_wholly},
    {"abs", TYPES_NUMBER, 0, take_magnitude},
    {"round", TYPES_NUMBER, 0, round_number},
    {"round", TYPES_NUMBER, 1, round_number},
    {"toLowerCase toUpperCase trim", TYPE_BIT(STRING), 0, edit_string},
    {"contains startsWith endsWith", TYPE_BIT(STRING), 1, has_part},
    {"getLeafObjects", TYPE_BIT(TREE), 0, take_level},
    {"getObjectsAtDepth", TYPE_BIT(TREE), 1, take_level},
};

/* Reports an unknown method. `types` are those that the receiver may have, and `what` describes
 * them for the message. */
static bool refuse_method(const MethodCall *call, TypeSet types, const char *what) {
    Suggestion suggestion = {call->link->name};
    if (is_named(call, "add addAll put putAll clear")) {
        return refuse_change(call);
    }
    for (const ValueMethod *method = METHODS; method < METHODS + LENGTH(METHODS); method++) {
        if ((method->receivers & types) && is_named(call, method->names)) {
            return method_fail(call, "%s() takes %zu argument%s here", call->link->name,
                               method->arguments, method->arguments == 1 ? "" : "s");
        }
        for (const char *names = method->names; (method->receivers & types) && *names;
             names += *names == ' ') {
            const char *name;
            TRY(name = arena_copy(call->arena, (Text){names, strcspn(names, " ")}));
            suggestion_offer(&suggestion, name);
            names += strlen(name);
        }
    }
    return method_fail(call, "a %s has no method %s()%s", what, call->link->name,
                       suggestion.best ? suggestion_advice(&suggestion)
                                       : "; steps go before next() or toList()");
}

bool method_call(const MethodCall *call, Value *result) {
    TypeSet type = (TypeSet)1 << call->receiver.type;
    if (call->link->kind == SYNTAX_WORD && (type & TYPES_KEYED)) {
        Value key = value_of_string(call->link->name);
        return get_by_key(&(MethodCall){call->arena, call->link, call->receiver, &key, 0}, result);
    }
    for (const ValueMethod *method = METHODS; method < METHODS + LENGTH(METHODS); method++) {
        if ((method->receivers & type) && method->arguments == call->link->count &&
            is_named(call, method->names)) {
            *result = method->call ? ABSENT_VALUE : call->receiver.items[method->item];
            return !method->call || method->call(call, result);
        }
    }
    const char *what =
        arena_format(call->arena, "value of type %s", value_type_name(call->receiver.type));
    return what && refuse_method(call, type, what);
}

bool method_check(Arena *arena, const Syntax *link) {
    bool is_known =
        link->kind != SYNTAX_CALL || method_needs_graph(link) || syntax_calls(link, "traversal");
    for (size_t i = 0; i < LENGTH(METHODS); i++) {
        is_known |= name_among(link->name, METHODS[i].names);
    }
    return is_known || refuse_method(&(MethodCall){arena, link}, TYPES_ANY, "result");
}
