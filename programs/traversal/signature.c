#include "programs/traversal/signature.h"

/* Takes the text before the first `separator` off `*rest`. */
static Text take_part(Text *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->length);
    Text part = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
    *rest = text_from(*rest, part.length + (end != NULL));
    return text_trim(part);
}

static bool fits_choice(Text choice, const Operand *operand) {
    Value value = operand->value;
    if (operand->traversal || operand->predicate) {
        return text_is(choice, operand->traversal ? "traversal" : "predicate");
    }
    if (value.type == VALUE_TOKEN && text_starts_with(value_text(value), choice)) {
        return value.length == choice.length || value.text[choice.length] == '.';
    }
    return text_is(choice, "value") || (text_is(choice, "integer") && value_is_integer(value)) ||
           (text_is(choice, "number") && value_is_number(value)) ||
           (text_is(choice, "bool") && value.type == VALUE_BOOL) ||
           (text_is(choice, "list") && value.type == VALUE_SET) ||
           (text_is(choice, "shape") && (value.type == VALUE_OPAQUE || value.type == VALUE_MAP)) ||
           text_is(choice, value_type_name(value.type));
}

static bool fits_word(Text word, const Operand *operand) {
    while (word.length) {
        if (fits_choice(take_part(&word, '/'), operand)) {
            return true;
        }
    }
    return false;
}

static bool fits_form(Text form, const Operand *operands, size_t count) {
    Text word = take_part(&form, ' ');
    if (word.length == 0) {
        return count == 0;
    }
    char mark = word.data[word.length - 1];
    bool optional = mark == '?' || mark == '*';
    bool repeats = mark == '+' || mark == '*';
    word.length -= optional || repeats;
    for (size_t taken = 0;; taken++) {
        if ((taken || optional) && fits_form(form, operands + taken, count - taken)) {
            return true;
        }
        TRY(taken < count && (taken == 0 || repeats) && fits_word(word, &operands[taken]));
    }
}

bool signature_fits(const char *signature, const Operands *operands) {
    static const Operand NONE;
    Text rest = text_of(signature);
    do {
        if (fits_form(take_part(&rest, '|'), operands->count ? operands->items : &NONE,
                      operands->count)) {
            return true;
        }
    } while (rest.length);
    return false;
}

bool signature_describe(Buffer *buffer, const char *name, const char *signature) {
    Text rest = text_of(signature);
    do {
        TRY(buffer_format(buffer, "%s%s(", buffer->count ? ", " : "", name));
        for (Text form = take_part(&rest, '|'); form.length;) {
            TRY(buffer_add_text(buffer, take_part(&form, ' ')));
            TRY(form.length == 0 || buffer_add_string(buffer, ", "));
        }
        TRY(buffer_add_byte(buffer, ')'));
    } while (rest.length);
    return true;
}

bool signature_refuse(Arena *arena, const Syntax *call, const char *name, const char *signature) {
    Buffer forms = {arena};
    return signature_describe(&forms, name, signature) &&
           syntax_fail(arena_context(arena), call, ERROR_INVALID, "expected %.*s", (int)forms.count,
                       forms.items);
}
