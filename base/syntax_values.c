/* The values that syntax stands for: named literals, ranges and collections. */
#include "base/datetime.h"
#include "base/hash_table.h"
#include "base/syntax.h"
#include "base/uuid_text.h"

#include <math.h>
#include <utf8proc.h>

enum {
    LONGEST_RANGE = 1000000
};

static bool make_datetime(Arena *arena, const Syntax *call, Value *value) {
    if (call->count == 0) {
        *value = datetime_of_milliseconds(call->passage->moment);
        return true;
    }
    Value text = call->items[0].value;
    return (call->count == 1 && text.type == VALUE_STRING &&
            datetime_parse(value_text(text), value)) ||
           syntax_fail(arena_context(arena), call, ERROR_INVALID,
                       "expected a date such as \"2024-02-29\" or \"2024-02-29T13:05:09Z\"");
}

static bool make_uuid(Arena *arena, const Syntax *call, Value *value) {
    static const char PATTERN[] = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx";
    char *uuid;
    TRY(uuid = arena_copy(arena, text_of(PATTERN)));
    *value = value_of_text(VALUE_UUID, text_of(uuid));
    if (call->count == 0) {
        uint64_t draw = hash_combine(call->passage->seed, call->offset);
        for (size_t i = 0; uuid[i]; i++) {
            uuid[i] = uuid[i] == 'x' ? "0123456789abcdef"[hash_combine(draw, i) % 16] : uuid[i];
        }
        return true;
    }

    Value given = call->items[0].value;
    return (call->count == 1 && given.type == VALUE_STRING &&
            uuid_text_parse(value_text(given), uuid)) ||
           syntax_fail(arena_context(arena), call, ERROR_INVALID,
                       "expected a UUID of 8-4-4-4-12 hexadecimal digits");
}

bool syntax_resolve_literal(Arena *arena, Syntax *link) {
    Value value;
    if (syntax_calls(link, "datetime") || syntax_calls(link, "DateTime")) {
        TRY(make_datetime(arena, link, &value));
    } else if (syntax_calls(link, "UUID")) {
        TRY(make_uuid(arena, link, &value));
    } else if (syntax_is(link, SYNTAX_WORD, "true") || syntax_is(link, SYNTAX_WORD, "false")) {
        value = value_of_bool(link->name[0] == 't');
    } else if (syntax_is(link, SYNTAX_WORD, "null")) {
        value = NULL_VALUE;
    } else if (syntax_is(link, SYNTAX_WORD, "NaN") || syntax_is(link, SYNTAX_WORD, "Infinity")) {
        value = value_of_double(link->name[0] == 'N' ? NAN : INFINITY);
    } else {
        return true;
    }
    *link = syntax_literal(link, value);
    return true;
}

/* Takes the last character off a string that has one. */
static int32_t take_last_character(Text *text) {
    size_t end = text->length;
    int32_t point;
    while (utf8_continues(text->data[--text->length])) {
    }
    utf8proc_iterate((const uint8_t *)text->data + text->length, (ssize_t)(end - text->length),
                     &point);
    return point;
}

/* A range of integers, or of strings that share a `stem` and differ in their last character. */
typedef struct Range {
    int64_t first;
    int64_t last;
    ValueType type;
    Text stem;
} Range;

static bool range_between(Value first, Value last, Range *range) {
    if (value_is_integer(first) && value_is_integer(last)) {
        *range = (Range){first.integer, last.integer, LARGER(first.type, last.type)};
        return true;
    }
    TRY(first.type == VALUE_STRING && last.type == VALUE_STRING && first.length && last.length);
    Text other = value_text(last);
    *range = (Range){.type = VALUE_STRING, .stem = value_text(first)};
    range->first = take_last_character(&range->stem);
    range->last = take_last_character(&other);
    return text_equal(range->stem, other);
}

static bool add_member(Arena *arena, Range range, int64_t number, Syntax member,
                       SyntaxNodes *members) {
    member.value = value_of_integer(range.type, number);
    if (range.type == VALUE_STRING) {
        uint8_t *bytes;
        if (!utf8proc_codepoint_valid((int32_t)number)) {
            return true;
        }
        TRY(ALLOCATE(arena, bytes, range.stem.length + 4));
        uint8_t *end = mempcpy(bytes, range.stem.data, range.stem.length);
        end += utf8proc_encode_char((int32_t)number, end);
        member.value = value_of_text(VALUE_STRING, (Text){(char *)bytes, (size_t)(end - bytes)});
    }
    return VECTOR_PUSH(arena, members, member);
}

bool syntax_expand_range(Arena *arena, Syntax *node) {
    Context *context = arena_context(arena);
    Range range;
    if (!range_between(node->items[0].value, node->items[1].value, &range)) {
        return syntax_fail(context, node, ERROR_SYNTAX,
                           "expected a range of integers, or of strings that differ only in "
                           "their last character");
    }
    uint64_t span =
        (uint64_t)LARGER(range.first, range.last) - (uint64_t)SMALLER(range.first, range.last);
    uint64_t count = add_saturating(span, strcmp(node->name, "..") == 0);
    if (count > LONGEST_RANGE) {
        return syntax_fail(context, node, ERROR_LIMIT, "a range may hold at most %d values",
                           LONGEST_RANGE);
    }

    SyntaxNodes members = {0};
    TRY(VECTOR_RESERVE(arena, &members, count));
    for (int64_t i = 0; i < (int64_t)count; i++) {
        int64_t number = range.first < range.last ? range.first + i : range.first - i;
        TRY(add_member(arena, range, number, node->items[0], &members));
    }
    *node = syntax_node(node->items, SYNTAX_LIST, "", members.items, members.count);
    return true;
}

bool syntax_to_value(Arena *arena, const Syntax *node, Value *value) {
    if (node->kind == SYNTAX_LITERAL) {
        *value = node->value;
        return true;
    }
    if (node->kind == SYNTAX_SCHEMA) {
        const char *text;
        TRY(text = arena_format(arena, "@%s%s%s", node->name, node->count ? "." : "",
                                node->count ? node->items->name : ""));
        *value = value_of_string(text);
        return true;
    }
    if (node->kind != SYNTAX_LIST && node->kind != SYNTAX_SET && node->kind != SYNTAX_MAP) {
        return syntax_fail(arena_context(arena), node, ERROR_INVALID, "expected a value%s",
                           syntax_word(node) ? "; put text in quotes, or assign the variable first"
                                             : "");
    }
    Value *items;
    TRY(ALLOCATE(arena, items, node->count));
    for (size_t i = 0; i < node->count; i++) {
        TRY(syntax_to_value(arena, &node->items[i], &items[i]));
    }
    bool is_map = node->kind == SYNTAX_MAP || (node->kind == SYNTAX_SET && node->count == 0);
    ValueType type = is_map ? VALUE_MAP : node->kind == SYNTAX_SET ? VALUE_SET : VALUE_LIST;
    *value = value_of_items(type, items, node->count);
    return true;
}

bool syntax_make(Arena *arena, const Syntax *at, SyntaxKind kind, const char *name,
                 const Syntax *items, size_t count, Syntax *node) {
    Syntax *copies;
    TRY(ALLOCATE(arena, copies, count));
    for (size_t i = 0; i < count; i++) {
        copies[i] = items[i];
    }
    *node = syntax_node(at, kind, name, copies, count);
    return true;
}

bool syntax_replace_item(Arena *arena, Syntax *node, size_t index, const Syntax *item,
                         Syntax **copy) {
    const Syntax *former = &node->items[index];
    if (item->kind == former->kind && item->items == former->items &&
        item->count == former->count && item->value.type == former->value.type &&
        item->value.word == former->value.word) {
        return true;
    }
    if (!*copy) {
        TRY(ALLOCATE(arena, *copy, node->count));
        node->items = memcpy(*copy, node->items, node->count * sizeof *item);
    }
    (*copy)[index] = *item;
    return true;
}
