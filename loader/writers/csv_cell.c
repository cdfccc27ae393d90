#include "loader/writers/csv_cell.h"

#include "base/number.h"

#include <ctype.h>

bool csv_cell_quote(Buffer *buffer, size_t start) {
    Text cell = text_from(buffer_text(buffer), start);
    bool special = !cell.length || text_trim(cell).length != cell.length;
    for (size_t i = 0; i < cell.length; i++) {
        char byte = cell.data[i];
        special |= byte == ',' || byte == '"' || byte == '\n' || byte == '\r';
    }
    return !special || csv_cell_enclose(buffer, start);
}

bool csv_cell_enclose(Buffer *buffer, size_t start) {
    Text cell = text_from(buffer_text(buffer), start);
    size_t quotes = 0;
    for (size_t i = 0; i < cell.length; i++) {
        quotes += cell.data[i] == '"';
    }

    TRY(buffer_reserve(buffer, quotes + 2));
    char *text = buffer->items + start;
    char *to = text + cell.length + quotes + 2;
    *--to = '"';
    for (size_t i = cell.length; i-- > 0;) {
        char byte = text[i];
        *--to = byte;
        if (byte == '"') {
            *--to = byte;
        }
    }
    *--to = '"';
    buffer->count += quotes + 2;
    return true;
}

static bool is_plain_word(Text text) {
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < 0x80 && !isalnum(byte) && byte != '_' && byte != '.') {
            return false;
        }
    }
    return true;
}

bool csv_cell_is_formula(Text text) {
    text = text_trim(text); /* Spreadsheets can be set to trim cells before they read them. */
    char first = text.length ? text.data[0] : '\0';
    if (first != '+' && first != '-' && first != '@') {
        return first == '=';
    }
    Value number;
    return !is_plain_word(text_from(text, 1)) &&
           number_parse(text, VALUE_DOUBLE, &number) == PARSED_MALFORMED;
}

bool csv_cell_guard(Buffer *buffer, size_t start) {
    TRY(buffer_reserve(buffer, 1));
    memmove(buffer->items + start + 1, buffer->items + start, buffer->count++ - start);
    buffer->items[start] = '\'';
    return true;
}

bool csv_cell_add_escaped(Buffer *buffer, Text text, char special) {
    for (size_t i = 0; i < text.length; i++) {
        TRY((text.data[i] != special || buffer_add_byte(buffer, '\\')) &&
            buffer_add_byte(buffer, text.data[i]));
    }
    return true;
}
