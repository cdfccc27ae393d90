#include "store/rows.h"

#include "base/packing.h"

enum {
    UNINDEXED_FIELDS = 8, /* Up to so many fields are searched without a hash table. */
    SCATTERED_SHARE = 8,  /* With under one value in so many rows, a scatter beats a gather. */
};

typedef struct SoughtField {
    const Rows *rows;
    Facet facet;
    Text key;
} SoughtField;

static bool is_sought_field(const void *data, uint32_t ordinal) {
    const SoughtField *sought = data;
    const Field *field = sought->rows->fields.items[ordinal];
    return field->facet == sought->facet &&
           (sought->key.length ? text_is(sought->key, field->key) : !*field->key);
}

static uint64_t hash_of(const SoughtField *sought) {
    return (sought->key.length ? hash_text(sought->key) : 0) + sought->facet;
}

static Column *find(const SoughtField *sought) {
    const Rows *rows = sought->rows;
    for (uint32_t i = 0; rows->index.count == 0 && i < rows->fields.count; i++) {
        if (is_sought_field(sought, i)) {
            return &rows->fields.items[i]->column;
        }
    }
    uint32_t ordinal = rows->index.count ? hash_table_find_by(&rows->index, hash_of(sought),
                                                              is_sought_field, sought)
                                         : NOT_FOUND;
    return ordinal == NOT_FOUND ? NULL : &rows->fields.items[ordinal]->column;
}

static Text key_text(const char *key) {
    return *key ? text_of(key) : (Text){key, 0};
}

Column *rows_find(const Rows *rows, Facet facet, const char *key) {
    return find(&(SoughtField){rows, facet, key_text(key)});
}

static bool index_fields(Rows *rows) {
    TRY(hash_table_reserve(&rows->index, rows->fields.count));
    while (rows->index.count < rows->fields.count) {
        const Field *field = rows->fields.items[rows->index.count];
        SoughtField sought = {rows, field->facet, text_of(field->key)};
        uint32_t ordinal;
        TRY(hash_table_intern_by(&rows->index, hash_of(&sought), is_sought_field, &sought,
                                 &ordinal));
    }
    return true;
}

/* The key is stored after its field, in the same allocation. */
static Column *add(Rows *rows, Facet facet, Text key) {
    Field *field = arena_allocate(rows->arena, sizeof *field + key.length + 1, 1);
    if (!field ||
        !VECTOR_RESERVE(rows->arena, &rows->fields, rows->fields.count ? 1 : UNINDEXED_FIELDS)) {
        return NULL;
    }
    char *kept = (char *)(field + 1);
    *(char *)mempcpy(kept, key.data, key.length) = '\0';
    *field = (Field){facet, kept, column_empty(rows->arena)};
    rows->fields.items[rows->fields.count++] = field;
    if (rows->fields.count > UNINDEXED_FIELDS && !index_fields(rows)) {
        rows->fields.count--;
        return NULL;
    }
    return &field->column;
}

static Column *find_or_add(Rows *rows, Facet facet, Text key) {
    Column *column = find(&(SoughtField){rows, facet, key});
    return column ? column : add(rows, facet, key);
}

Column *rows_column(Rows *rows, Facet facet, const char *key) {
    return find_or_add(rows, facet, key_text(key));
}

uint64_t *rows_words(const Rows *rows, Facet facet) {
    const Column *column = rows_find(rows, facet, "");
    return column ? column_words(column, rows->count) : NULL;
}

uint64_t *rows_new_words(Rows *rows, Facet facet) {
    Column *column = rows_column(rows, facet, "");
    if (!column) {
        return NULL;
    }
    column_clear(column);
    return column_add_plain(column, VALUE_LONG, rows->count);
}

bool rows_get(const Rows *rows, Facet facet, const char *key, size_t row, Value *value) {
    const Column *column = rows_find(rows, facet, key);
    *value = ABSENT_VALUE;
    return !column || column_get(column, row, rows->arena, value);
}

void rows_clear(Rows *rows) {
    rows->count = 0;
    VECTOR_EACH(field, &rows->fields) {
        column_clear(&(*field)->column);
    }
}

/* Finds or adds a column, and pads it to the number of rows so that more can be appended. */
static Column *padded_column(Rows *rows, Facet facet, Text key) {
    Column *column = find_or_add(rows, facet, key);
    return column && column_pad(column, rows->count) ? column : NULL;
}

static bool is_scattered(const Column *column, size_t chosen) {
    return column->count < chosen / SCATTERED_SHARE;
}

bool row_selection_open(Arena *arena, const Rows *from, const uint32_t *chosen, size_t count,
                        RowSelection *choice) {
    *choice = (RowSelection){chosen, count};
    size_t saved = 0;
    VECTOR_EACH(field, &from->fields) {
        const Column *column = &(*field)->column;
        choice->rows = LARGER(choice->rows, column->rows);
        saved += column->count && is_scattered(column, count) ? count : 0;
    }
    if (saved <= choice->rows) {
        return true;
    }
    uint32_t *positions;
    TRY(ALLOCATE(arena, positions, choice->rows));
    memset(positions, 0xFF, choice->rows * sizeof *positions);
    for (size_t i = 0; i < count; i++) {
        if (chosen[i] < choice->rows && positions[chosen[i]] != NOT_FOUND) {
            arena_release(positions); /* A row that is chosen twice has no one position. */
            return true;
        }
        if (chosen[i] < choice->rows) {
            positions[chosen[i]] = (uint32_t)i;
        }
    }
    choice->positions = positions;
    return true;
}

bool row_selection_apply(const RowSelection *choice, Column *column, const Column *from) {
    return choice->positions && is_scattered(from, choice->count)
               ? column_scatter(column, from, 0, choice->rows, choice->positions, choice->count)
               : column_gather(column, from, choice->chosen, choice->count);
}

bool rows_gather(Rows *rows, const Rows *from, const uint32_t *chosen, size_t count) {
    RowSelection choice;
    TRY(row_selection_open(rows->arena, from, chosen, count, &choice));
    VECTOR_EACH(field, &from->fields) {
        if ((*field)->column.count) {
            Column *column;
            TRY(column = padded_column(rows, (*field)->facet, text_of((*field)->key)));
            TRY(row_selection_apply(&choice, column, &(*field)->column));
        }
    }
    arena_release(choice.positions);
    rows->count += count;
    return true;
}

bool rows_extend(Rows *rows, const Rows *from, size_t begin, size_t end) {
    VECTOR_EACH(field, &from->fields) {
        const Column *source = &(*field)->column;
        if (column_place(source, end) > column_place(source, begin)) {
            Column *column;
            TRY(column = padded_column(rows, (*field)->facet, text_of((*field)->key)));
            TRY(column_extend(column, source, begin, end));
        }
    }
    rows->count += end - begin;
    return true;
}

static bool changes_nothing(const Rows *rows, const uint32_t *chosen, size_t count) {
    TRY(count == rows->count);
    for (size_t i = 0; i < count; i++) {
        TRY(chosen[i] == i);
    }
    return true;
}

bool rows_select(Rows *rows, const uint32_t *chosen, size_t count) {
    if (changes_nothing(rows, chosen, count)) {
        return true;
    }
    RowSelection choice;
    TRY(row_selection_open(rows->arena, rows, chosen, count, &choice));
    VECTOR_EACH(field, &rows->fields) {
        Column *column = &(*field)->column;
        Column selected = column_empty(rows->arena);
        TRY(column->count == 0 || row_selection_apply(&choice, &selected, column));
        column_release(column);
        *column = selected;
    }
    arena_release(choice.positions);
    rows->count = count;
    return true;
}

bool rows_borrow(Arena *arena, const Rows *from, Rows *rows) {
    Field *fields;
    *rows = (Rows){arena, from->count, .index = {arena}};
    TRY(ALLOCATE(arena, fields, from->fields.count) &&
        VECTOR_RESERVE(arena, &rows->fields, from->fields.count));
    VECTOR_EACH(field, &from->fields) {
        const Column *column = &(*field)->column;
        if (column->count) {
            *fields = **field;
            fields->column.data.arena = arena;
            if (column->rows > from->count) {
                fields->column = column_empty(arena);
                TRY(column_extend(&fields->column, column, 0, from->count));
            }
            rows->fields.items[rows->fields.count++] = fields++;
        }
    }
    return true;
}

bool field_pack(Buffer *buffer, Facet facet, const char *key, const Column *column) {
    return buffer_add_byte(buffer, facet) && buffer_add_sized(buffer, key_text(key)) &&
           column_pack(buffer, column);
}

bool rows_pack(Buffer *buffer, const Rows *rows, Text more_fields) {
    TRY(buffer_add_varint(buffer, rows->count));
    VECTOR_EACH(field, &rows->fields) {
        TRY(!(*field)->column.count ||
            field_pack(buffer, (*field)->facet, (*field)->key, &(*field)->column));
    }
    return buffer_add_text(buffer, more_fields) && buffer_add_byte(buffer, FACETS);
}

bool rows_unpack(Cursor *cursor, Rows *rows) {
    uint64_t count;
    uint64_t facet;
    TRY(cursor_varint(cursor, &count) && cursor_varint(cursor, &facet));
    while (facet < FACETS) {
        Text key;
        Column *column;
        TRY(cursor_sized(cursor, &key) && (column = padded_column(rows, (Facet)facet, key)));
        TRY(column_unpack(cursor, column) && cursor_varint(cursor, &facet));
    }
    rows->count += count;
    return true;
}
