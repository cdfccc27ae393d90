#include "programs/traversal/functions/unicode.h"

#include <utf8proc.h>

enum {
    CAPITAL_DOTTED_I = 0x130,
    CAPITAL_SIGMA = 0x3A3,
    FINAL_SIGMA = 0x3C2,
    LONGEST_FOLDING = 4,
};

size_t unicode_length(Text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++) {
        count += !utf8_continues(text.data[i]);
    }
    return count;
}

size_t unicode_prefix(Text text, size_t count) {
    size_t size = 0;
    while (size < text.length && (utf8_continues(text.data[size]) || count-- > 0)) {
        size++;
    }
    return size;
}

/* The character that begins at `*at`, which moves past it. */
static int32_t read_forward(Text text, size_t *at) {
    utf8proc_int32_t point = (unsigned char)text.data[*at];
    utf8proc_ssize_t size = point < 0x80
                                ? 1
                                : utf8proc_iterate((const utf8proc_uint8_t *)text.data + *at,
                                                   (utf8proc_ssize_t)(text.length - *at), &point);
    *at += size > 0 ? (size_t)size : 1;
    return size > 0 ? point : 0xFFFD;
}

/* The character that ends at `*at`, which moves to its start. */
static int32_t read_backward(Text text, size_t *at) {
    do {
        --*at;
    } while (*at && utf8_continues(text.data[*at]));
    return read_forward(text, &(size_t){*at});
}

static bool is_space(int32_t point) {
    if (point < 0x80) {
        return (point >= '\t' && point <= '\r') || (point >= 0x1C && point <= ' ');
    }
    utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP && point != 0xA0 &&
           point != 0x2007 && point != 0x202F;
}

static size_t leading_span(Text text, bool space) {
    size_t size = 0;
    for (size_t at = 0; at < text.length && is_space(read_forward(text, &at)) == space;) {
        size = at;
    }
    return size;
}

size_t unicode_leading_space(Text text) {
    return leading_span(text, true);
}

size_t unicode_leading_word(Text text) {
    return leading_span(text, false);
}

size_t unicode_trailing_space(Text text) {
    size_t kept = text.length;
    for (size_t at = kept; at && is_space(read_backward(text, &at));) {
        kept = at;
    }
    return text.length - kept;
}

static bool add_character(Buffer *buffer, int32_t point) {
    utf8proc_uint8_t bytes[4];
    return point < 0x80 ? buffer_add_byte(buffer, point)
                        : buffer_append(buffer, bytes, (size_t)utf8proc_encode_char(point, bytes));
}

/* Appends a character in upper case. utf8proc's mapping gives only one character, so a letter whose
 * capital is several, such as ß, is first expanded by case folding. */
static bool add_capital(Buffer *buffer, int32_t point) {
    utf8proc_int32_t folded[LONGEST_FOLDING] = {point};
    utf8proc_ssize_t count = 1;
    if (utf8proc_category(point) != UTF8PROC_CATEGORY_LU) {
        count = utf8proc_decompose_char(point, folded, LONGEST_FOLDING, UTF8PROC_CASEFOLD, NULL);
    }
    for (utf8proc_ssize_t i = 0; i < SMALLER(count, LONGEST_FOLDING); i++) {
        TRY(add_character(buffer, utf8proc_toupper(count == 1 ? point : folded[i])));
    }
    return true;
}

bool unicode_add_upper(Buffer *buffer, Text text) {
    TRY(buffer_reserve(buffer, text.length));
    for (size_t at = 0; at < text.length;) {
        int32_t point = read_forward(text, &at);
        TRY(point < 0x80 ? buffer_add_byte(buffer, point - (point >= 'a' && point <= 'z') * 32)
                         : add_capital(buffer, point));
    }
    return true;
}

static bool has_case(int32_t point) {
    utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static bool ends_word(Text text, size_t start, size_t end) {
    return start && has_case(read_backward(text, &start)) &&
           (end == text.length || !has_case(read_forward(text, &end)));
}

bool unicode_add_lower(Buffer *buffer, Text text) {
    TRY(buffer_reserve(buffer, text.length));
    for (size_t at = 0; at < text.length;) {
        size_t start = at;
        int32_t point = read_forward(text, &at);
        if (point < 0x80) {
            TRY(buffer_add_byte(buffer, point + (point >= 'A' && point <= 'Z') * 32));
        } else if (point == CAPITAL_DOTTED_I) {
            TRY(buffer_add_string(buffer, "i\u0307"));
        } else {
            bool final = point == CAPITAL_SIGMA && ends_word(text, start, at);
            TRY(add_character(buffer, final ? FINAL_SIGMA : utf8proc_tolower(point)));
        }
    }
    return true;
}

bool unicode_add_reversed(Buffer *buffer, Text text) {
    TRY(buffer_reserve(buffer, text.length));
    for (size_t at = text.length; at;) {
        TRY(add_character(buffer, read_backward(text, &at)));
    }
    return true;
}

bool string_of_buffer(const Buffer *buffer, Value *string) {
    *string =
        buffer->count ? value_of_text(VALUE_STRING, buffer_text(buffer)) : value_of_string("");
    return buffer->count <= VALUE_LONGEST ||
           fail(arena_context(buffer->arena), ERROR_LIMIT, "a string may have at most %d bytes",
                VALUE_LONGEST);
}

bool unicode_is_letter_or_digit(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_ND;
}
