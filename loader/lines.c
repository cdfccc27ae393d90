#include "loader/lines.h"

/* The first line end, or the length. It searches in strides, so that the kind of line end that a
 * file lacks is not sought to the end of the text for every line. */
static size_t find_line_end(Text text) {
    enum {
        STRIDE = 256
    };
    for (size_t at = 0; at < text.length; at += STRIDE) {
        const char *start = text.data + at;
        size_t size = SMALLER(STRIDE, text.length - at);
        const char *feed = memchr(start, '\n', size);
        const char *carriage = memchr(start, '\r', feed ? (size_t)(feed - start) : size);
        if (feed || carriage) {
            return (size_t)((carriage ? carriage : feed) - text.data);
        }
    }
    return text.length;
}

Text lines_take(Text *text) {
    Text line = {text->data, find_line_end(*text)};
    *text = text_from(*text, line.length);
    *text = text_from(*text, line_end_length(*text));
    return line;
}

VECTORISED uint64_t lines_count(Text text, size_t size) {
    enum {
        STRIDE = 224 /* A whole number of vectors, whose count fits in a byte. */
    };
    uint64_t count = 0;
    size_t at = 0;
    for (; at + STRIDE < size; at += STRIDE) {
        const char *bytes = text.data + at;
        uint8_t ends = 0;
        for (size_t i = 0; i < STRIDE; i++) {
            ends += (bytes[i] == '\n') | ((bytes[i] == '\r') & (bytes[i + 1] != '\n'));
        }
        count += ends;
    }
    for (; at < size; at++) {
        count += line_end_length(text_from(text, at)) == 1;
    }
    return count;
}

static const uint8_t AFTER_QUOTE[] = {QUOTING_INSIDE, QUOTING_BARE, QUOTING_MAY_OPEN};

/* The state outside quotes after `gap`, which has none; QUOTINGS if it leaves the state alone. */
static Quoting state_after_gap(Text gap, char separator) {
    while (gap.length && gap.data[gap.length - 1] == ' ' && separator != ' ') {
        gap.length--;
    }
    if (!gap.length) {
        return QUOTINGS;
    }
    char last = gap.data[gap.length - 1];
    bool separates = last == separator || is_line_end(last) || (last == '\t' && separator == ' ');
    return separates ? QUOTING_MAY_OPEN : QUOTING_BARE;
}

static Quoting state_after_byte(Quoting state, const char *byte, Delimiters delimiters) {
    static const uint8_t AFTER_ESCAPE[] = {QUOTING_BARE_ESCAPED, QUOTING_BARE_ESCAPED,
                                           QUOTING_INSIDE_ESCAPED};
    if (state == QUOTING_INSIDE_ESCAPED) {
        return QUOTING_INSIDE;
    }
    if (state == QUOTING_BARE_ESCAPED) {
        return is_line_end(*byte) ? QUOTING_MAY_OPEN : QUOTING_BARE;
    }
    if (*byte == '"' || *byte == delimiters.escape) {
        return (*byte == '"' ? AFTER_QUOTE : AFTER_ESCAPE)[state];
    }
    Quoting outside = state_after_gap((Text){byte, 1}, delimiters.separator);
    return state == QUOTING_INSIDE || outside == QUOTINGS ? state : outside;
}

static void scan_escaped(Text text, Delimiters delimiters, uint8_t after[QUOTINGS]) {
    for (int i = 0; i < QUOTINGS; i++) {
        after[i] = (uint8_t)i;
    }
    for (size_t at = 0; at < text.length; at++) {
        for (int i = 0; i < QUOTINGS; i++) {
            after[i] = state_after_byte(after[i], &text.data[at], delimiters);
        }
    }
}

void quoting_scan(Text text, Delimiters delimiters, uint8_t after[QUOTINGS]) {
    if (delimiters.escape) {
        scan_escaped(text, delimiters, after);
        return;
    }
    char separator = delimiters.separator;
    uint8_t states[QUOTINGS] = {QUOTING_MAY_OPEN, QUOTING_BARE, QUOTING_INSIDE};
    while (separator && text.length) {
        const char *quote = memchr(text.data, '"', text.length);
        Text gap = {text.data, quote ? (size_t)(quote - text.data) : text.length};
        Quoting outside = state_after_gap(gap, separator);
        for (int i = 0; i <= QUOTING_INSIDE; i++) {
            uint8_t state =
                states[i] == QUOTING_INSIDE || outside == QUOTINGS ? states[i] : outside;
            states[i] = quote ? AFTER_QUOTE[state] : state;
        }
        text = text_from(text, gap.length + (quote != NULL));
    }
    memcpy(after, states, sizeof states);
}

static bool find_terminator(Text text, bool complete, Text terminator, size_t *at) {
    const char *found = *at < text.length ? memmem(text.data + *at, text.length - *at,
                                                   terminator.data, terminator.length)
                                          : NULL;
    size_t undecided = complete ? 0 : SMALLER(terminator.length - 1, text.length - *at);
    *at = found ? (size_t)(found - text.data) + terminator.length : text.length - undecided;
    return found;
}

uint64_t delimited_lines_count(Text text, size_t size, Delimiters delimiters) {
    if (!delimiters.terminator.length) {
        return lines_count(text, size);
    }
    uint64_t count = 0;
    text.length = SMALLER(text.length, size + delimiters.terminator.length - 1);
    for (size_t at = 0; find_terminator(text, true, delimiters.terminator, &at);) {
        count++;
    }
    return count;
}

bool record_find_end(Text text, bool complete, Delimiters delimiters, size_t *at, Quoting *state) {
    if (delimiters.terminator.length) {
        return find_terminator(text, complete, delimiters.terminator, at);
    }
    text.length -= !complete && text.length > *at && text.data[text.length - 1] == '\r';
    while (*at < text.length) {
        Text rest = text_from(text, *at);
        Text line = lines_take(&rest);
        uint8_t after[QUOTINGS];
        quoting_scan(line, delimiters, after);
        *state = after[*state];
        bool line_ended = *at + line.length < text.length;
        *at = text.length - rest.length;
        *state = line_ended && *state == QUOTING_INSIDE_ESCAPED ? QUOTING_INSIDE : *state;
        if (line_ended && *state != QUOTING_INSIDE) {
            *state = QUOTING_MAY_OPEN;
            return true;
        }
    }
    return false;
}
