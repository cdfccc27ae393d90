/* Columns of every density against a plain array, in which 0 is no value. */
#include "base/compare.h"
#include "base/packing.h"
#include "store/rows.h"
#include "tests/unit.h"

enum {
    ROWS = 20000,
    KEYS = 12,
    STRETCH = 2500,
};

typedef int64_t Model[KEYS][ROWS];

static const char *key_name(Arena *arena, int key) {
    return arena_format(arena, "k%d", key);
}

static Value value_for(Arena *arena, int key, int64_t number) {
    bool is_text = key % 3 == 1 || (key % 3 == 2 && number % 2);
    return is_text ? value_of_text(VALUE_STRING, text_of(key_name(arena, (int)number)))
                   : value_of_long(number);
}

/* Half of the keys change their density from stretch to stretch, and so their form. */
static Rows fill(Arena *arena, Model model) {
    Rows rows = rows_empty(arena);
    for (int key = 0; key < KEYS; key++) {
        Column *column = rows_column(&rows, FACET_VALUES, key_name(arena, key));
        for (uint64_t row = 0; row < ROWS; row++) {
            uint64_t bits = key % 2 ? hash_combine(key, row / STRETCH) % 14 : (uint64_t)key;
            bool present = hash_combine(row, key) % (UINT64_C(1) << bits) == 0;
            model[key][row] = present && (key != 1 || row < 40 || row > ROWS - 900) ? row + 1 : 0;
            require(!model[key][row] ||
                    column_put(column, row, value_for(arena, key, model[key][row])));
        }
    }
    rows.count = ROWS;
    return rows;
}

static void assert_rows(Arena *arena, const Rows *rows, Model model, const uint32_t *chosen,
                        size_t count) {
    assert_int_equal(rows->count, count);
    for (int key = 0; key < KEYS; key++) {
        const Column *found = rows_find(rows, FACET_VALUES, key_name(arena, key));
        const Column column = found ? *found : column_empty(arena);
        uint64_t values = 0;
        for (size_t row = 0, after = 0; row < count; row++) {
            int64_t number = model[key][chosen[row]];
            Value value;
            require(column_get(&column, row, arena, &value));
            assert_int_equal(column_place(&column, row), values);
            assert_true(number ? value_same(value, value_for(arena, key, number))
                               : value.type == VALUE_ABSENT);
            if (number) {
                assert_int_equal(column_next(&column, after), row);
                after = row + 1;
                values++;
            }
        }
        assert_int_equal(column.count, values);
    }
}

static void rows_of_any_density_are_kept_cut_and_sent(void **state) {
    Model *model = arena_allocate(*state, 1, sizeof *model);
    Rows rows = fill(*state, *model);
    const uint32_t *all = sort_identity(*state, ROWS);
    assert_rows(*state, &rows, *model, all, ROWS);

    Rows received = rows_empty(*state);
    for (size_t begin = 0, step = 1; begin < ROWS; begin += step, step = step * 3 % 4001) {
        Rows piece = rows_empty(*state);
        Buffer packed = {*state};
        require(rows_extend(&piece, &rows, begin, SMALLER(begin + step, ROWS)));
        require(rows_pack(&packed, &piece, (Text){0}));
        require(rows_unpack(&(Cursor){*state, buffer_text(&packed)}, &received));
    }
    assert_rows(*state, &received, *model, all, ROWS);
}

static void rows_of_any_density_are_chosen_once_or_twice(void **state) {
    Model *model = arena_allocate(*state, 1, sizeof *model);
    const size_t counts[] = {0, 5, ROWS / 2, ROWS, ROWS + 7};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        Rows rows = fill(*state, *model);
        uint32_t *chosen = sort_identity(*state, counts[i]);
        for (size_t k = 0; k < counts[i]; k++) {
            chosen[k] = (uint32_t)(k * 7919 % ROWS);
        }
        Rows gathered = rows_empty(*state);
        require(rows_gather(&gathered, &rows, chosen, counts[i]));
        assert_rows(*state, &gathered, *model, chosen, counts[i]);
        require(rows_select(&rows, chosen, counts[i]));
        assert_rows(*state, &rows, *model, chosen, counts[i]);
    }
}

static void a_rare_key_takes_room_for_its_values_alone(void **state) {
    Column column = column_empty(*state);
    Buffer packed = {*state};
    for (uint64_t row = 0; row < 100; row++) {
        require(column_put(&column, row, value_of_long(1)));
    }
    require(column_put(&column, UINT64_C(1) << 40, value_of_long(2)));
    require(column_pack(&packed, &column));
    assert_in_range(column_size(&column), 1, 2000);
    assert_in_range(packed.count, 1, 1000);
}

UNIT_MAIN(UNIT(rows_of_any_density_are_kept_cut_and_sent),
          UNIT(rows_of_any_density_are_chosen_once_or_twice),
          UNIT(a_rare_key_takes_room_for_its_values_alone))
