/* Cells of CSV, quoted as RFC 4180 has it. A cell's text is first written as it is, from `start`
 * to the end of a buffer, and then amended in place. Everything here is local. */
#pragma once

#include "base/buffer.h"

/* Quotes the cell if it holds a comma, a quote or a line end, has white space at either end, or is
 * empty: a cell without any text at all stands for no value. */
MUST_CHECK bool csv_cell_quote(Buffer *buffer, size_t start);

/* Quotes the cell whatever it holds. */
MUST_CHECK bool csv_cell_enclose(Buffer *buffer, size_t start);

/* Whether a spreadsheet would run the text: it begins with =, or with +, - or @ before anything
 * but a plain word or number. */
bool csv_cell_is_formula(Text text);

/* Puts a ' before the cell, which makes a spreadsheet take it as text. */
MUST_CHECK bool csv_cell_guard(Buffer *buffer, size_t start);

/* Adds the text with a backslash before each `special` byte. */
MUST_CHECK bool csv_cell_add_escaped(Buffer *buffer, Text text, char special);
