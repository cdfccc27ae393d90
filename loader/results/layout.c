#include "loader/results/layout.h"

#include "base/compare.h"
#include "base/number.h"
#include "loader/writers/csv_cell.h"
#include "loader/writers/display.h"
#include "loader/writers/json_value.h"
#include "loader/writers/table_cell.h"

enum {
    WIDEST_COLUMN = 60, /* A longer cell sticks out, and does not widen all other rows. */
    /* In a table that cuts long cells. The last may be long, since it displaces no other. */
    LONGEST_LAST_CELL = 1000,
    COLUMN_GAP = 2,
    NUMBERS_AT_ONCE =
        1
        << 10, /* Cells for which add_csv_numbers reserves room at once, at the greatest length. */
};

bool layout_needs_sample(const Layout *layout) {
    return layout->format == RESULTS_TABLE ||
           (layout->format == RESULTS_CSV && !layout->names.length);
}

static bool is_record(Value row) {
    bool record = row.type == VALUE_MAP && row.length <= 2 * LAYOUT_MOST_KEYS;
    for (size_t i = 0; record && i < row.length; i += 2) {
        record = row.items[i].type == VALUE_STRING || row.items[i].type == VALUE_TOKEN;
    }
    return record;
}

/* Maps become columns if some key is in all that have any. That holds for project() and
 * elementMap() even where values are missing, and not for maps whose keys are data. */
static bool find_keys(Arena *arena, Layout *layout, const Value *rows, size_t count) {
    ValueSet keys = {{arena}};
    size_t uses[LAYOUT_MOST_KEYS] = {0};
    size_t most_uses = 0;
    size_t filled = 0;
    for (const Value *row = rows; row < rows + count; row++) {
        if (!is_record(*row)) {
            return true;
        }
        filled += row->length > 0;
        for (size_t i = 0; i < row->length; i += 2) {
            uint32_t key;
            TRY(value_set_intern(&keys, row->items[i], &key));
            if (key >= LAYOUT_MOST_KEYS) {
                return true;
            }
            uses[key]++;
            most_uses = LARGER(most_uses, uses[key]);
        }
    }
    if (filled && most_uses == filled) {
        layout->spreading = SPREADING_MAP;
        layout->names = value_of_items(VALUE_LIST, keys.values.items, keys.values.count);
    }
    return true;
}

/* The entries of an unfolded map are a table of two columns. */
static bool name_entries(Arena *arena, Layout *layout, const Value *rows, size_t count) {
    for (const Value *row = rows; row < rows + count; row++) {
        if (row->type != VALUE_ENTRY) {
            return true;
        }
    }
    Value *names;
    TRY(ALLOCATE(arena, names, 2));
    names[0] = value_of_string("key");
    names[1] = value_of_string("value");
    layout->spreading = SPREADING_ENTRY;
    layout->names = value_of_items(VALUE_LIST, names, 2);
    return true;
}

/* The column that has the key as its name, or else the number of columns. `guess` is tried first,
 * and is right if the keys come in order. */
static size_t find_column(Value names, Value key, size_t guess) {
    for (size_t tried = 0; tried < names.length; tried++) {
        size_t column = (guess + tried) % names.length;
        if (value_same(names.items[column], key)) {
            return column;
        }
    }
    return names.length;
}

typedef struct SpreadRow {
    Value cells[LAYOUT_MOST_KEYS + 1];
    size_t count;
} SpreadRow;

/* Puts the parts of a map or entry under their columns. A row with anything else follows whole, in
 * one more cell, since the header has been written. */
static void spread_row(const Layout *layout, Value row, SpreadRow *spread) {
    Value names = layout->names;
    bool is_map = layout->spreading == SPREADING_MAP && row.type == VALUE_MAP;
    bool is_entry = layout->spreading == SPREADING_ENTRY && row.type == VALUE_ENTRY;
    bool fits = is_map || is_entry;
    memset(spread->cells, 0, names.length * sizeof(Value));
    if (is_entry) {
        memcpy(spread->cells, row.items, 2 * sizeof(Value));
    }
    for (size_t i = 0; is_map && i < row.length; i += 2) {
        size_t column = find_column(names, row.items[i], i / 2);
        spread->cells[column] = row.items[i + 1];
        fits &= column < names.length;
    }
    spread->cells[names.length] = row;
    spread->count = names.length + !fits;
}

static bool widen(Buffer *scratch, ColumnShape *shape, Value cell) {
    size_t width;
    scratch->count = 0;
    TRY(table_cell_add(scratch, cell, &width));
    shape->width = (uint32_t)LARGER(shape->width, SMALLER(width, WIDEST_COLUMN));
    return true;
}

static bool measure(Arena *arena, Layout *layout, const Value *cells, size_t rows) {
    Buffer scratch = {arena};
    size_t columns = layout->names.length;
    TRY(ALLOCATE_ZEROED(arena, layout->shapes, columns));
    for (size_t column = 0; column < columns; column++) {
        layout->shapes[column].numeric = true;
        TRY(widen(&scratch, &layout->shapes[column], layout->names.items[column]));
    }
    for (size_t i = 0; i < rows; i++) {
        const Value *row = cells + i * layout->stride;
        SpreadRow spread;
        if (layout->spreading) {
            spread_row(layout, *row, &spread);
            row = spread.cells;
        }
        for (size_t column = 0; column < columns; column++) {
            ColumnShape *shape = &layout->shapes[column];
            shape->numeric &= row[column].type <= VALUE_NULL || value_is_number(row[column]);
            TRY(widen(&scratch, shape, row[column]));
        }
    }
    return true;
}

bool layout_settle(Arena *arena, Layout *layout, const Value *cells, size_t rows) {
    TRY(layout->names.length || !rows ||
        (name_entries(arena, layout, cells, rows) && find_keys(arena, layout, cells, rows)));
    return measure(arena, layout, cells, rows);
}

bool layout_settle_entries(Arena *arena, Layout *layout, const Value *entries, size_t rows) {
    return name_entries(arena, layout, entries, rows) && measure(arena, layout, entries, rows);
}

bool layout_encode(Buffer *buffer, const Layout *layout) {
    return buffer_append(buffer, &layout->spreading, sizeof layout->spreading) &&
           value_encode(buffer, layout->names) &&
           buffer_append(buffer, layout->shapes, layout->names.length * sizeof(ColumnShape));
}

bool layout_decode(Cursor *cursor, Layout *layout) {
    return cursor_read(cursor, &layout->spreading, sizeof layout->spreading) &&
           value_decode(cursor, &layout->names) &&
           ALLOCATE(cursor->arena, layout->shapes, layout->names.length) &&
           cursor_read(cursor, layout->shapes, layout->names.length * sizeof(ColumnShape));
}

static bool add_csv_text(const Layout *layout, Buffer *buffer, Value cell, uint64_t *remarks) {
    size_t start = buffer->count;
    TRY(display_add_shortest(buffer, cell));
    if (!layout->verbatim && csv_cell_is_formula(text_from(buffer_text(buffer), start))) {
        *remarks |= REMARK_GUARDED;
        TRY(csv_cell_guard(buffer, start));
    }
    return csv_cell_quote(buffer, start);
}

static bool add_csv_line(const Layout *layout, Buffer *buffer, const Value *cells, size_t count,
                         uint64_t *remarks) {
    TRY(buffer_reserve(buffer, 1));
    for (size_t i = 0; i < count; i++) {
        if (cells[i].type == VALUE_LONG) {
            TRY(buffer_reserve(buffer, NUMBER_TEXT_SIZE));
            buffer->count += integer_to_text(cells[i].integer, buffer->items + buffer->count);
        } else if (value_is_number(cells[i])) {
            TRY(display_add_shortest(buffer, cells[i]));
        } else if (cells[i].type > VALUE_NULL) {
            TRY(add_csv_text(layout, buffer, cells[i], remarks));
        } else if (count == 1) {
            TRY(buffer_add_string(buffer, "\"\"")); /* Readers skip an empty line. */
        }
        TRY(buffer_add_byte(buffer, i + 1 < count ? ',' : '\n'));
    }
    return true;
}

/* Padding is held back until text follows it, so that no line ends with spaces. */
static bool add_table_line(const Layout *layout, Buffer *buffer, const Value *cells, size_t count) {
    size_t padding = 0;
    for (size_t i = 0; i < count; i++) {
        ColumnShape shape = i < layout->names.length ? layout->shapes[i] : (ColumnShape){0};
        size_t start = buffer->count;
        size_t width;
        TRY(table_cell_add(buffer, cells[i], &width));
        TRY(!layout->cuts ||
            table_cell_cut(buffer, start, i + 1 < count ? WIDEST_COLUMN : LONGEST_LAST_CELL,
                           &width));
        size_t spare = shape.width - SMALLER(width, shape.width);
        padding += shape.numeric ? spare : 0;
        if (buffer->count > start) {
            TRY(table_cell_pad(buffer, start, padding));
            padding = 0;
        }
        padding += (shape.numeric ? 0 : spare) + COLUMN_GAP;
    }
    return buffer_add_byte(buffer, '\n');
}

static bool add_rule(const Layout *layout, Buffer *buffer) {
    for (size_t i = 0; i < layout->names.length; i++) {
        TRY(table_cell_pad(buffer, buffer->count, i ? COLUMN_GAP : 0));
        for (size_t dash = 0; dash < layout->shapes[i].width; dash++) {
            TRY(buffer_add_byte(buffer, '-'));
        }
    }
    return buffer_add_byte(buffer, '\n');
}

bool layout_add_header(const Layout *layout, Buffer *buffer, uint64_t *remarks) {
    Value names = layout->names;
    if (names.length && layout->format == RESULTS_CSV) {
        return add_csv_line(layout, buffer, names.items, names.length, remarks);
    }
    if (names.length && layout->format == RESULTS_TABLE) {
        return add_table_line(layout, buffer, names.items, names.length) &&
               add_rule(layout, buffer);
    }
    return true;
}

static bool add_json_row(const Layout *layout, Buffer *buffer, const Value *cells,
                         JsonDialect dialect) {
    if (!layout->names.length) {
        return json_add_value(buffer, *cells, dialect);
    }
    bool typed = dialect != JSON_PLAIN;
    TRY(buffer_add_string(buffer, typed ? "{\"@type\":\"g:Map\",\"@value\":[" : "{"));
    for (size_t i = 0; i < layout->names.length; i++) {
        TRY((i == 0 || buffer_add_byte(buffer, ',')) &&
            json_add_value(buffer, layout->names.items[i], dialect) &&
            buffer_add_byte(buffer, typed ? ',' : ':') &&
            json_add_value(buffer, cells[i], dialect));
    }
    return buffer_add_string(buffer, typed ? "]}" : "}");
}

static bool add_line(const Layout *layout, Buffer *buffer, const Value *cells, size_t count,
                     uint64_t *remarks) {
    return layout->format == RESULTS_CSV ? add_csv_line(layout, buffer, cells, count, remarks)
                                         : add_table_line(layout, buffer, cells, count);
}

static bool is_json(const Layout *layout) {
    return layout->format == RESULTS_GRAPHSON || layout->format == RESULTS_JSONL;
}

/* Adds a collection of the type `layout->whole`. In CSV it always has quotes, which one of several
 * members would need. */
static bool add_whole(const Layout *layout, Buffer *buffer, const Value *items, size_t count) {
    Value whole = value_of_items(layout->whole, items, count);
    size_t start = buffer->count;
    size_t width;
    if (is_json(layout)) {
        return json_add_value(buffer, whole,
                              layout->format == RESULTS_JSONL ? JSON_PLAIN : JSON_GRAPHSON);
    }
    return layout->format == RESULTS_TABLE
               ? table_cell_add(buffer, whole, &width)
               : display_add_shortest(buffer, whole) && csv_cell_enclose(buffer, start);
}

/* Finds the opening and the closing by cutting the text of an empty collection after its last
 * opening bracket. */
bool layout_open_whole(Arena *arena, Layout *layout, ValueType whole) {
    Buffer empty = {arena};
    layout->whole = whole;
    TRY(add_whole(layout, &empty, NULL, 0));
    size_t cut = empty.count;
    while (!strchr("[{", empty.items[cut - 1])) {
        cut--;
    }
    layout->opening = (Text){empty.items, cut};
    layout->closing = text_from(buffer_text(&empty), cut);
    return true;
}

size_t layout_separator_length(const Layout *layout) {
    return is_json(layout) ? 1 : 2;
}

/* Writes a collection of just this member, and takes away what is around it. */
static bool add_member(const Layout *layout, Buffer *buffer, const Value *member) {
    bool paired = layout->whole == VALUE_MAP || layout->whole == VALUE_BAG;
    TRY(buffer_append(buffer, ", ", layout_separator_length(layout)));
    size_t start = buffer->count;
    TRY(add_whole(layout, buffer, paired ? member->items : member, paired ? 2 : 1));
    buffer->count -= layout->opening.length + layout->closing.length;
    memmove(buffer->items + start, buffer->items + start + layout->opening.length,
            buffer->count - start);
    return true;
}

bool layout_add_row(const Layout *layout, Buffer *buffer, const Value *cells, uint64_t *remarks) {
    if (layout->whole) {
        return add_member(layout, buffer, cells);
    }
    if (layout->format == RESULTS_GRAPHSON) {
        return buffer_add_byte(buffer, ',') && add_json_row(layout, buffer, cells, JSON_GRAPHSON);
    }
    if (layout->format == RESULTS_JSONL) {
        return add_json_row(layout, buffer, cells, JSON_PLAIN) && buffer_add_byte(buffer, '\n');
    }
    if (!layout->spreading) {
        return add_line(layout, buffer, cells, layout->stride, remarks);
    }
    SpreadRow spread;
    spread_row(layout, *cells, &spread);
    *remarks |= spread.count > layout->names.length ? REMARK_LEFTOVER : 0;
    return add_line(layout, buffer, spread.cells, spread.count, remarks);
}

/* Writes the rows from `*row` on, for as long as they have only longs and doubles. */
static bool add_csv_numbers(Buffer *buffer, ResultPiece piece, size_t width, size_t *row) {
    size_t end = SMALLER(piece.count, *row + NUMBERS_AT_ONCE / width + 1);
    TRY(buffer_reserve(buffer, (end - *row) * width * NUMBER_TEXT_SIZE));

    char *line = buffer->items + buffer->count;
    size_t next = *row;
    for (char *at = line; next < end; next++, line = at) {
        size_t column = 0;
        for (; column < width; column++) {
            const Value *cell = &piece.columns[column][next];
            if (cell->type == VALUE_LONG) {
                at += integer_to_text(cell->integer, at);
            } else if (cell->type == VALUE_DOUBLE) {
                at += real_to_text(cell->real, false, at);
            } else {
                break;
            }
            *at++ = ',';
        }
        if (column < width) {
            break;
        }
        at[-1] = '\n';
    }

    buffer->count = (size_t)(line - buffer->items);
    *row = next;
    return true;
}

bool layout_add_piece(const Layout *layout, Buffer *buffer, ResultPiece piece, uint64_t *remarks) {
    size_t width = layout->stride;
    bool tries_numbers = layout->format == RESULTS_CSV && !layout->spreading && !layout->whole;
    Value cells[width];
    for (size_t row = 0; row < piece.count;) {
        size_t first = row;
        TRY(!tries_numbers || add_csv_numbers(buffer, piece, width, &row));
        if (row > first) {
            continue;
        }

        tries_numbers = false; /* The other rows of a piece are likely of the same types. */
        for (size_t column = 0; column < width; column++) {
            cells[column] = piece.columns[column][row];
        }
        TRY(layout_add_row(layout, buffer, cells, remarks));
        row++;
    }
    return true;
}
