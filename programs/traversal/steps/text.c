/* Steps that change a string or, with Scope.local, each string of a list. Null stays null. */
#include "programs/traversal/steps/text.h"
#include "base/cancellation.h"
#include "loader/writers/display.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/functions/unicode.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/steps/families.h"

typedef bool Edit(const Row *row, Text text, Value *result);

typedef struct Editing {
    Edit *edit;
    Value first; /* The operands after the scope. */
    Value second;
} Editing;

static bool give_part(Text text, size_t start, size_t end, Value *result) {
    *result = value_of_text(
        VALUE_STRING, (Text){end > start ? text.data + start : "", LARGER(start, end) - start});
    return true;
}

static bool give_length(const Row *row, Text text, Value *result) {
    (void)row;
    *result = value_of_integer(VALUE_INT, (int64_t)unicode_length(text));
    return true;
}

static bool give_upper(const Row *row, Text text, Value *result) {
    Buffer buffer = {row->arena};
    return unicode_add_upper(&buffer, text) && string_of_buffer(&buffer, result);
}

static bool give_lower(const Row *row, Text text, Value *result) {
    Buffer buffer = {row->arena};
    return unicode_add_lower(&buffer, text) && string_of_buffer(&buffer, result);
}

static bool trim_start(const Row *row, Text text, Value *result) {
    (void)row;
    return give_part(text, unicode_leading_space(text), text.length, result);
}

static bool trim_end(const Row *row, Text text, Value *result) {
    (void)row;
    return give_part(text, 0, text.length - unicode_trailing_space(text), result);
}

static bool trim_both(const Row *row, Text text, Value *result) {
    return trim_start(row, text, result) && trim_end(row, value_text(*result), result);
}

static size_t byte_at(Text text, int64_t index) {
    index = index < 0 ? index + (int64_t)unicode_length(text) : index;
    return unicode_prefix(text, (size_t)LARGER(index, 0));
}

static bool give_substring(const Row *row, Text text, Value *result) {
    const Editing *editing = row->settings;
    return give_part(text, byte_at(text, editing->first.integer),
                     editing->second.type == VALUE_ABSENT ? text.length
                                                          : byte_at(text, editing->second.integer),
                     result);
}

/* How many bytes come before `sought`, which is not empty; all if it does not occur. */
static size_t span_before(Text text, Value sought) {
    const char *found =
        text.length ? memmem(text.data, text.length, sought.text, sought.length) : NULL;
    return found ? (size_t)(found - text.data) : text.length;
}

static bool give_replaced(const Row *row, Text text, Value *result) {
    const Editing *editing = row->settings;
    Buffer buffer = {row->arena};
    if (editing->first.length == 0 || editing->second.type == VALUE_NULL) {
        return give_part(text, 0, text.length, result);
    }
    for (size_t span; (span = span_before(text, editing->first)) < text.length;) {
        TRY(buffer_append(&buffer, text.data, span) &&
            buffer_add_text(&buffer, value_text(editing->second)) &&
            string_of_buffer(&buffer, result));
        text = text_from(text, span + editing->first.length);
    }
    return buffer.count == 0 ? give_part(text, 0, text.length, result)
                             : buffer_add_text(&buffer, text) && string_of_buffer(&buffer, result);
}

/* Empty parts are left out, but for one after a last separator: TinkerPop's way. */
static bool give_split(const Row *row, Text text, Value *result) {
    Value separator = ((const Editing *)row->settings)->first;
    Values parts = {0};
    while (text.length) {
        size_t size = separator.type == VALUE_NULL ? unicode_leading_word(text)
                      : separator.length           ? span_before(text, separator)
                                                   : unicode_prefix(text, 1);
        TRY(size == 0 ||
            VECTOR_PUSH(row->arena, &parts, value_of_text(VALUE_STRING, (Text){text.data, size})));
        text = text_from(text, size);
        TRY(separator.length == 0 || text.length != separator.length ||
            VECTOR_PUSH(row->arena, &parts, value_of_string("")));
        text =
            text_from(text, separator.type == VALUE_NULL ? unicode_leading_space(text)
                                                         : SMALLER(separator.length, text.length));
    }
    *result = value_of_items(VALUE_LIST, parts.items, parts.count);
    return true;
}

static bool edit_string(const Row *row, Value *result) {
    *result = NULL_VALUE;
    if (row->object.type == VALUE_STRING) {
        return ((const Editing *)row->settings)->edit(row, value_text(row->object), result);
    }
    return row->object.type == VALUE_NULL ||
           row_refuse(row, value_is_iterable(row->object)
                               ? "a string, or Scope.local for a list of them"
                               : "a string");
}

static bool map_members(const Row *row, RowMap *map, Value *result) {
    Row member = *row;
    Value *items;
    if (!value_is_iterable(row->object)) {
        return map(row, result);
    }
    TRY(collection_to_list(row->arena, row->object, result) &&
        ALLOCATE(row->arena, items, result->length));
    for (size_t i = 0; i < result->length; i++) {
        member.object = result->items[i];
        TRY(map(&member, &items[i]));
    }
    result->items = items;
    return true;
}

static bool edit_strings(const Row *row, Value *result) {
    return map_members(row, edit_string, result);
}

/* Gives the type of what the step makes of a string. */
static TypeSet read_editing(const Step *step, Editing *editing) {
    static const struct {
        const char *name;
        Edit *edit;
        TypeSet types;
    } EDITS[] = {
        {"length", give_length, TYPE_BIT(INT)},
        {"toUpper", give_upper, TYPE_BIT(STRING)},
        {"toLower", give_lower, TYPE_BIT(STRING)},
        {"trim", trim_both, TYPE_BIT(STRING)},
        {"lTrim", trim_start, TYPE_BIT(STRING)},
        {"rTrim", trim_end, TYPE_BIT(STRING)},
        {"substring", give_substring, TYPE_BIT(STRING)},
        {"replace", give_replaced, TYPE_BIT(STRING)},
        {"split", give_split, TYPE_BIT(LIST)},
    };
    size_t index = 0;
    while (index + 1 < LENGTH(EDITS) && !step_is(step, EDITS[index].name)) {
        index++;
    }
    size_t first = step_value(step, 0).type == VALUE_TOKEN;
    *editing = (Editing){EDITS[index].edit, step_value(step, first), step_value(step, first + 1)};
    return EDITS[index].types;
}

static bool lower_edit(Lowering *lowering, Step *step) {
    Editing *editing;
    TRY(ALLOCATE(lowering->arena, editing, 1));
    TypeSet types = read_editing(step, editing) | TYPE_BIT(NULL);
    return step_is_local(step)
               ? lower_map(lowering, edit_strings, editing, 0, types | TYPE_BIT(LIST))
               : lower_map(lowering, edit_string, editing, 0, types);
}

bool text_step_apply(Arena *arena, const Step *step, const Value *strings, size_t count,
                     Value *results) {
    Editing editing;
    Row row = {.arena = arena, .settings = &editing, .step = step};
    read_editing(step, &editing);
    for (size_t i = 0; i < count; i++) {
        TRY(cancellation_poll_row(arena_context(arena), i, strings[i]) &&
            editing.edit(&row, value_text(strings[i]), &results[i]));
    }
    return true;
}

static bool spell(const Row *row, Value *result) {
    Buffer buffer = {row->arena};
    *result = row->object;
    TRY(row->object.type != VALUE_NULL || row_refuse(row, "a value"));
    return row->object.type == VALUE_STRING ||
           (display_add(&buffer, row->object) && string_of_buffer(&buffer, result));
}

static bool spell_members(const Row *row, Value *result) {
    return map_members(row, spell, result);
}

static bool lower_as_string(Lowering *lowering, Step *step) {
    return lower_detach(lowering, lowering->object) &&
           lower_map(lowering, step_is_local(step) ? spell_members : spell, NULL, 0,
                     TYPE_BIT(STRING) | (step_is_local(step) ? TYPE_BIT(LIST) : 0));
}

const StepKind TEXT_STEPS[] = {
    {"asString", "Scope?", NULL, "the object as text", .lower = lower_as_string},
    {"length", "Scope?", NULL, "the number of characters of a string", .lower = lower_edit},
    {"toUpper", "Scope?", NULL, "a string in capitals", .lower = lower_edit},
    {"toLower", "Scope?", NULL, "a string in small letters", .lower = lower_edit},
    {"trim", "Scope?", NULL, "a string without white space at its ends", .lower = lower_edit},
    {"lTrim", "Scope?", NULL, "the text without the white space at its start", .lower = lower_edit},
    {"rTrim", "Scope?", NULL, "the text without the white space at its end", .lower = lower_edit},
    {"substring", "Scope? integer integer?", NULL,
     "the characters from one position up to another; negative ones count from the end",
     .lower = lower_edit},
    {"replace", "Scope? string/null string/null", NULL,
     "a string with the second text wherever it had the first", .lower = lower_edit},
    {"split", "Scope? string/null", NULL,
     "the parts between separators; null is white space, and \"\" gives the characters",
     .lower = lower_edit},
    {NULL},
};
