/* Steps that put a string together from several values. */
#include "loader/writers/display.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/functions/unicode.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/entries.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/property.h"
#include "programs/traversal/steps/argument.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/variable.h"

/* Replaces the object by a map from 0, 1, 2… to the values of so many pieces. */
static bool lower_pieces(Lowering *lowering, size_t count, EntryLowering *lower,
                         const void *closure) {
    Value *keys;
    TRY(ALLOCATE(lowering->arena, keys, count));
    for (size_t i = 0; i < count; i++) {
        keys[i] = value_of_long((int64_t)i);
    }
    return lower_entries(lowering, keys, count, lower, closure);
}

static bool add_string(const Row *row, Value piece, Buffer *buffer, bool *any) {
    if (piece.type == VALUE_STRING) {
        *any = true;
        return buffer_add_text(buffer, value_text(piece));
    }
    Row refused = *row;
    refused.object = piece;
    return piece.type == VALUE_NULL || row_refuse(&refused, "strings, as asString() makes them");
}

/* If the settings are not NULL, the object is a map of all pieces. The result is null if all pieces
 * are null. */
static bool concatenate(const Row *row, Value *result) {
    const Operands *operands = &row->step->operands;
    Buffer buffer = {row->arena};
    bool any = false;
    for (size_t i = 0; i <= operands->count; i++) {
        Value piece = row->settings ? row->object.items[2 * i + 1]
                      : i           ? operands->items[i - 1].value
                                    : row->object;
        TRY(add_string(row, piece, &buffer, &any));
    }
    *result = NULL_VALUE;
    return !any || string_of_buffer(&buffer, result);
}

static bool lower_addend(Lowering *lowering, size_t index, const void *step, Lane *value) {
    *value = lowering->object;
    return index == 0 ||
           lower_argument(lowering, &((const Step *)step)->operands.items[index - 1], value);
}

static bool lower_concat(Lowering *lowering, Step *step) {
    bool computed = false;
    VECTOR_EACH(operand, &step->operands) {
        computed |= operand->traversal != NULL;
    }
    TRY(!computed || lower_pieces(lowering, step->operands.count + 1, lower_addend, step));
    return lower_map(lowering, concatenate, computed ? step : NULL, 0,
                     TYPE_BIT(STRING) | TYPE_BIT(NULL));
}

typedef struct Placeholder {
    Text before;
    Text name;
    size_t turn; /* For %{_}: how many of those precede it. */
} Placeholder;

typedef struct Template {
    const Step *step;
    VECTOR(Placeholder) placeholders;
    Text rest;
} Template;

/* %{name} is a placeholder, unless a second % stands before it. */
static bool parse_template(Arena *arena, Template *template) {
    Text *rest = &template->rest;
    size_t turns = 0;
    for (size_t at = 0; at + 2 < rest->length;) {
        if (rest->data[at] != '%' || rest->data[at + 1] != '{' ||
            (at && rest->data[at - 1] == '%')) {
            at++;
            continue;
        }
        const char *name = rest->data + at + 2;
        const char *end = memchr(name, '}', rest->length - at - 2);
        if (!end) {
            break;
        }
        Placeholder placeholder = {{rest->data, at}, {name, (size_t)(end - name)}, turns};
        turns += text_is(placeholder.name, "_");
        TRY(VECTOR_PUSH(arena, &template->placeholders, placeholder));
        *rest = text_from(*rest, (size_t)(end + 1 - rest->data));
        at = 0;
    }
    return true;
}

typedef struct PropertyLookup {
    const GraphKey *key;
    Lane otherwise;
} PropertyLookup;

static bool give_property_or_variable(const Row *row, Value *result) {
    const PropertyLookup *lookup = row->settings;
    TRY(!value_has_properties(row->object) || property_read(row, row->object, lookup->key, result));
    *result = result->type == VALUE_ABSENT ? row_lane(row, lookup->otherwise) : *result;
    return result->type != VALUE_MULTI ||
           row_fail(row, "the vertex has several values of \"%s\"; pick one with %%{_} and by()",
                    lookup->key->name.text);
}

static bool lower_placeholder(Lowering *lowering, size_t index, const void *closure, Lane *value) {
    const Template *template = closure;
    const Placeholder *placeholder = &template->placeholders.items[index];
    if (text_is(placeholder->name, "_")) {
        return lower_by(lowering, step_by_in_turn(template->step, placeholder->turn),
                        lowering->object, value) &&
               lower_detach(lowering, *value);
    }
    TRY(lower_variable(lowering, placeholder->name, value) && lower_detach(lowering, *value));
    TypeSet objects = lowering_types(lowering);
    if (!(objects & (TYPES_ELEMENT | TYPE_BIT(VERTEX_PROPERTY)))) {
        return true;
    }
    PropertyLookup *lookup;
    TRY(ALLOCATE(lowering->arena, lookup, 1) &&
        (lookup->key = graph_need_key(lowering->graph, objects, placeholder->name, false)));
    lookup->otherwise = *value;
    return lower_to_owner(lowering, lowering->object) &&
           lower_compute(lowering, give_property_or_variable, lookup, LANE(*value),
                         lowering->object, *value, TYPES_ANY);
}

/* A traverser that has no value for some placeholder is dropped. */
static bool fill_template(const Row *row, Value *result) {
    const Template *template = row->settings;
    Value pieces = row->object;
    Buffer buffer = {row->arena};
    if (pieces.length < 2 * template->placeholders.count) {
        return true;
    }
    for (size_t i = 0; i < template->placeholders.count; i++) {
        if (pieces.items[2 * i + 1].type == VALUE_NULL) {
            return true;
        }
        TRY(buffer_add_text(&buffer, template->placeholders.items[i].before) &&
            display_add(&buffer, pieces.items[2 * i + 1]));
    }
    return buffer_add_text(&buffer, template->rest) && string_of_buffer(&buffer, result);
}

static bool lower_format(Lowering *lowering, Step *step) {
    Template *template;
    TRY(ALLOCATE(lowering->arena, template, 1));
    *template = (Template){step, .rest = value_text(step_value(step, 0))};
    TRY(parse_template(lowering->arena, template));
    if (template->placeholders.count > MOST_STEPS) {
        return syntax_fail(lowering->context, step->syntax, ERROR_LIMIT,
                           "format() takes at most %d placeholders", MOST_STEPS);
    }
    return lower_pieces(lowering, template->placeholders.count, lower_placeholder, template) &&
           lower_map(lowering, fill_template, template, 0, TYPE_BIT(STRING));
}

static bool join_members(const Row *row, Value *result) {
    Buffer buffer = {row->arena};
    Value members;
    bool begun = false;
    TRY(value_is_iterable(row->object) || row_refuse(row, "a list"));
    TRY(collection_to_list(row->arena, row->object, &members));
    for (size_t i = 0; i < members.length; i++) {
        if (members.items[i].type != VALUE_NULL) {
            TRY(!begun || buffer_add_text(&buffer, value_text(step_value(row->step, 0))));
            TRY(display_add(&buffer, members.items[i]));
            begun = true;
        }
    }
    *result = NULL_VALUE;
    return (members.length && !begun) || string_of_buffer(&buffer, result);
}

static bool lower_conjoin(Lowering *lowering, Step *step) {
    (void)step;
    return lower_detach(lowering, lowering->object) &&
           lower_map(lowering, join_members, NULL, 0, TYPE_BIT(STRING) | TYPE_BIT(NULL));
}

const StepKind COMPOSE_STEPS[] = {
    {"concat", "string/null/traversal*", NULL, "a string with others appended",
     .lower = lower_concat},
    {"format", "string", "by*",
     "a template, with properties or variables for each %{name}, and a by() for each %{_}",
     STEP_SEARCHES, .lower = lower_format},
    {"conjoin", "string", NULL,
     "the members of a list as text, with a separator between them; null if all are null",
     .lower = lower_conjoin},
    {NULL},
};
