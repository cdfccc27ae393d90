#include "loader/arrow/table.h"
#include "tests/unit.h"

enum {
    ROWS = 1000,
    HUGE_ROW = 500,
    HUGE_BYTES = 17 << 20, /* More than a batch may hold beside any other row. */
};

/* Packs one column, and reads it back. Each batch's length goes into `lengths`, and its number of
 * bytes into `sizes`. Returns the number of batches. */
static size_t read_batches(Arena *arena, const Value *values, const uint64_t *bulks,
                           int64_t *lengths, int32_t *sizes) {
    InferredType type = {0};
    Chunk *chunk =
        chunk_pack(arena, &(ResultPiece){&values, bulks, ROWS}, &(TypeNotes){arena, 0, &type});
    ResultTable table = {.columns = {&(SchemaColumn){"value", &type}, 1}};
    TableSchema schema = {0};
    assert_true(chunk && table_add_to_schema(arena, &table, &schema) &&
                table_settle_schema(arena, &schema));

    size_t count = 0;
    for (ChunkPosition position = {0}; position.row < ROWS; count++) {
        ArrowOwner *owner = owner_open();
        struct ArrowArray batch = {0};
        assert_true(owner && table_read_batch(&table, &schema, chunk, &position, owner, &batch));
        ASSUME(batch.children);
        const void **buffers = batch.children[0]->buffers;
        bool borrows = (uintptr_t)buffers[2] - (uintptr_t)chunk < chunk->size;
        assert_int_equal(borrows, table_batch_borrows_chunk(chunk));
        assert_in_range(count, 0, ROWS - 1);
        lengths[count] = batch.length;
        sizes[count] = ((const int32_t *)buffers[1])[batch.length];
        batch.release(&batch);
    }
    return count;
}

static void fill(Value *values, Value each) {
    for (size_t row = 0; row < ROWS; row++) {
        values[row] = each;
    }
}

static void only_a_batch_of_a_whole_chunk_borrows_it(void **state) {
    Value values[ROWS];
    uint64_t bulks[ROWS];
    int64_t lengths[ROWS] = {0};
    int32_t sizes[ROWS] = {0};
    fill(values, value_of_string("ab"));
    assert_int_equal(read_batches(*state, values, NULL, lengths, sizes), 1);
    assert_int_equal(sizes[0], 2 * ROWS);

    for (size_t row = 0; row < ROWS; row++) {
        bulks[row] = 100;
    }
    assert_int_equal(read_batches(*state, values, bulks, lengths, sizes), 2);
    assert_int_equal(lengths[0] + lengths[1], 100 * ROWS);
}

static void a_huge_row_does_not_shorten_the_batches_around_it(void **state) {
    char *huge = arena_allocate(*state, HUGE_BYTES, 1);
    assert_non_null(huge);
    memset(huge, 'x', HUGE_BYTES);

    /* Among strings it lies in a flat column, and among numbers in an encoded one. */
    Value others[] = {value_of_string("ab"), value_of_long(12)};
    for (size_t i = 0; i < LENGTH(others); i++) {
        Value values[ROWS];
        int64_t lengths[ROWS] = {0};
        int32_t sizes[ROWS] = {0};
        fill(values, others[i]);
        values[HUGE_ROW] = value_of_text(VALUE_STRING, (Text){huge, HUGE_BYTES});
        assert_int_equal(read_batches(*state, values, NULL, lengths, sizes), 3);
        assert_int_equal(lengths[0], HUGE_ROW);
        assert_int_equal(lengths[1], 1);
        assert_true(sizes[1] >= HUGE_BYTES);
        assert_int_equal(sizes[2], 2 * (ROWS - HUGE_ROW - 1));
    }
}

UNIT_MAIN(UNIT(only_a_batch_of_a_whole_chunk_borrows_it),
          UNIT(a_huge_row_does_not_shorten_the_batches_around_it))
