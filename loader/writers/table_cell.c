#include "loader/writers/table_cell.h"

#include "loader/writers/display.h"

#include <utf8proc.h>

static bool is_printable_ascii(Text text) {
    bool printable = true;
    for (size_t i = 0; i < text.length; i++) {
        printable &= text.data[i] >= ' ' && text.data[i] <= '~';
    }
    return printable;
}

static bool needs_escape(utf8proc_int32_t point) {
    const utf8proc_property_t *property = utf8proc_get_property(point);
    switch (property->bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
        return true;
    default:
        return property->category == UTF8PROC_CATEGORY_CC ||
               property->category == UTF8PROC_CATEGORY_ZL ||
               property->category == UTF8PROC_CATEGORY_ZP;
    }
}

static bool add_escape(Buffer *buffer, utf8proc_int32_t point) {
    const char *named = point == '\n' ? "\\n" : point == '\r' ? "\\r" : point == '\t' ? "\\t" : "";
    return *named ? buffer_add_string(buffer, named) : buffer_format(buffer, "\\u%04x", point);
}

/* Escapes the text from `start` on. The escaped copy is built after the text, and then moved over
 * it. */
static bool escape(Buffer *buffer, size_t start, size_t *width) {
    size_t end = buffer->count;
    *width = 0;
    for (size_t at = start; at < end;) {
        TRY(buffer_reserve(buffer, sizeof(utf8proc_int32_t)));
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)buffer->items + at,
                                                 (utf8proc_ssize_t)(end - at), &point);
        size_t before = buffer->count;
        if (size < 0 || needs_escape(point)) {
            TRY(add_escape(buffer, size < 0 ? 0xFFFD : point));
            *width += buffer->count - before;
        } else {
            TRY(buffer_append(buffer, buffer->items + at, (size_t)size));
            *width += (size_t)utf8proc_charwidth(point);
        }
        at += (size_t)LARGER(size, 1);
    }
    memmove(buffer->items + start, buffer->items + end, buffer->count - end);
    buffer->count -= end - start;
    return true;
}

bool table_cell_add(Buffer *buffer, Value value, size_t *width) {
    size_t start = buffer->count;
    TRY(value.type == VALUE_ABSENT || display_add_shortest(buffer, value));
    *width = buffer->count - start;
    return !*width || is_printable_ascii(text_from(buffer_text(buffer), start)) ||
           escape(buffer, start, width);
}

bool table_cell_cut(Buffer *buffer, size_t start, size_t most, size_t *width) {
    if (*width <= most) {
        return true;
    }
    size_t end = start;
    for (*width = 1;;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)buffer->items + end,
                                                 (utf8proc_ssize_t)(buffer->count - end), &point);
        size_t wider = *width + (size_t)utf8proc_charwidth(point);
        if (wider > most) {
            buffer->count = end;
            return buffer_add_string(buffer, "…");
        }
        *width = wider;
        end += (size_t)size;
    }
}

bool table_cell_pad(Buffer *buffer, size_t place, size_t count) {
    if (count) {
        TRY(buffer_reserve(buffer, count));
        memmove(buffer->items + place + count, buffer->items + place, buffer->count - place);
        memset(buffer->items + place, ' ', count);
        buffer->count += count;
    }
    return true;
}
