#include "base/hash_table.h"
#include "base/threads.h"
#include "tests/unit.h"

enum {
    MEGABYTE = 1 << 20
};

/* On both sides of where bumping ends, and of where mapping begins. */
static const size_t SIZES[] = {
    0, 1, 7, 1000, 4095, 4096, 70000, 2 * MEGABYTE - 1, 2 * MEGABYTE, 5 * MEGABYTE};

static void expect_filled(const char *memory, size_t size, int byte) {
    assert_true(size == 0 || (memory[0] == (char)byte && !memcmp(memory, memory + 1, size - 1)));
}

static void allocations_are_aligned_zeroed_and_apart(void **state) {
    char *memory[LENGTH(SIZES)];
    for (size_t i = 0; i < LENGTH(SIZES); i++) {
        require(ALLOCATE_ZEROED(*state, memory[i], SIZES[i]));
        assert_int_equal((uintptr_t)memory[i] % 8, 0);
        expect_filled(memory[i], SIZES[i], 0);
        memset(memory[i], (int)i, SIZES[i]);
    }
    for (size_t i = 0; i < LENGTH(SIZES); i++) {
        expect_filled(memory[i], SIZES[i], (int)i);
    }
}

static void resizing_keeps_the_bytes_between_any_two_sizes(void **state) {
    for (size_t from = 0; from < LENGTH(SIZES); from++) {
        for (size_t to = 0; to < LENGTH(SIZES); to++) {
            char *memory = arena_resize(*state, NULL, SIZES[from], 1);
            require(memory);
            memset(memory, 'x', SIZES[from]);
            require(memory = arena_resize(*state, memory, SIZES[to], 1));
            expect_filled(memory, SMALLER(SIZES[from], SIZES[to]), 'x');
            memset(memory, 'y', SIZES[to]);
            arena_release(memory);
        }
    }
    assert_in_range(budget_used(unit_context()), 0, MEGABYTE);
}

static void a_vector_grows_through_many_remappings(void **state) {
    Words words = {0};
    for (uint64_t i = 0; i < 2000000; i++) {
        require(VECTOR_PUSH(*state, &words, i * 3));
    }
    for (uint64_t i = 0; i < words.count; i += 997) {
        assert_int_equal(words.items[i], i * 3);
    }
}

static void the_budget_refuses_what_does_not_fit_and_remembers_its_peak(void **state) {
    Budget *budget = &unit_context()->budget;
    budget->limit = 8 * MEGABYTE;
    char *memory;
    require(ALLOCATE_ZEROED(*state, memory, 3 * MEGABYTE));
    size_t used = budget_used(unit_context());

    assert_null(arena_allocate(*state, 6, MEGABYTE));
    expect_error(ERROR_LIMIT, "raise --memory");
    assert_null(arena_resize(*state, memory, 9, MEGABYTE));
    expect_error(ERROR_LIMIT, "raise --memory");
    assert_false(arena_charge(*state, 6 * MEGABYTE));
    expect_error(ERROR_LIMIT, "raise --memory");
    assert_int_equal(budget_used(unit_context()), used);
    expect_filled(memory, 3 * MEGABYTE, 0);

    arena_release(memory);
    assert_int_equal(budget_used(unit_context()), 0);
    assert_int_equal(budget->peak, used);
    assert_true(arena_charge(*state, 6 * MEGABYTE));
}

static void absurd_sizes_are_errors(void **state) {
    assert_null(arena_allocate(*state, SIZE_MAX / 2, 4));
    expect_error(ERROR_LIMIT, "too many");
    assert_null(arena_allocate(*state, (size_t)1 << 60, 1));
    expect_error(ERROR_LIMIT, "the system refused");

    Buffer buffer = {*state};
    require(buffer_add_string(&buffer, "some bytes"));
    assert_false(buffer_reserve(&buffer, SIZE_MAX - 3));
    expect_error(ERROR_LIMIT, "too many");
}

typedef struct Witness {
    char *log;
    char letter;
} Witness;

static void sign(void *witness) {
    const Witness *signing = witness;
    signing->log[strlen(signing->log)] = signing->letter;
}

static void closing_disposes_of_children_then_last_first_and_spares_what_moved(void **state) {
    char log[8] = "";
    Witness witnesses[] = {{log, 'a'}, {log, 'b'}, {log, 'c'}, {log, 'd'}};
    Arena *parent;
    Arena *child;
    Arena *kept;
    require((parent = arena_child(*state)) && (child = arena_child(parent)));
    require(kept = arena_child(parent));
    require(arena_defer(parent, sign, &witnesses[0]) && arena_defer(child, sign, &witnesses[1]));
    require(arena_defer(parent, sign, &witnesses[2]) && arena_defer(kept, sign, &witnesses[3]));
    char *text = arena_format(kept, "%s %d", "kept", 7);

    arena_move(kept, *state);
    arena_close(parent);
    assert_string_equal(log, "bca");
    assert_string_equal(text, "kept 7");
    arena_clear(*state);
    assert_string_equal(log, "bcad");
    assert_string_equal(arena_copy(*state, (Text){"again", 2}), "ag");
}

static void a_resource_that_cannot_be_deferred_is_disposed_of_at_once(void **state) {
    char log[2] = "";
    unit_context()->budget.limit = 0;
    assert_false(arena_defer(*state, sign, &(Witness){log, 'a'}));
    assert_string_equal(log, "a");
}

static bool churn(void *arena, size_t index, int thread) {
    size_t size = SIZES[index % 7];
    Arena *child;
    char *memory;
    TRY((child = arena_child(arena)) && ALLOCATE(arena, memory, size));
    memset(memory, thread, size);
    TRY(arena_copy(child, (Text){memory, size}));
    arena_close(child);
    bool intact = size == 0 || (memory[0] == thread && memory[size - 1] == thread);
    arena_release(memory);
    return intact || fail_at(arena_context(arena), ERROR_INTERNAL, 0, "allocations overlap");
}

static void threads_share_an_arena(void **state) {
    unit_context()->threads = 4;
    assert_true(threads_run(unit_context(), 20000, churn, *state));
}

static void freed_pages_are_used_again_and_zeroed_on_request(void **state) {
    const size_t size = 5 * MEGABYTE;
    char *held;
    char *first;
    char *second;
    require(ALLOCATE(*state, held, 8 * size) && ALLOCATE(*state, first, 3 * size));
    memset(first, 1, 3 * size);
    arena_release(first);
    require(ALLOCATE_ZEROED(*state, second, size) && second == first);
    expect_filled(second, size, 0);

    /* What is left of the freed block is too short for this one. */
    require(ALLOCATE_ZEROED(*state, second, 4 * size));
    expect_filled(second, 4 * size, 0);
}

static void spares_never_raise_the_peak_or_outlast_what_is_used(void **state) {
    const Memory *memory = &unit_context()->process->memory;
    char *blocks[2 * MOST_SPARES + 8] = {0};
    size_t most_spare = 0;
    for (uint64_t i = 0; i < 4000; i++) {
        char **block = &blocks[hash_mix(i) % LENGTH(blocks)];
        size_t size = (i / 500 % 2 ? 1 : hash_mix(~i) % 12) * MEGABYTE + 1;
        if (i % 3) {
            require(*block = arena_resize(*state, *block, size, 1));
        } else {
            arena_release(*block);
            *block = NULL;
        }
        assert_true(memory->charged + memory->spares.size <= memory->highest);
        assert_true(memory->spares.size <= memory->charged);
        most_spare = LARGER(most_spare, (size_t)memory->spares.size);
    }
    assert_true(most_spare > 0);
    arena_clear(*state);
    assert_int_equal(memory->spares.size, 0);
}

static void rewinding_spares_what_came_before_the_mark(void **state) {
    Arena *arena;
    char *kept[500];
    require(arena = arena_unshared(*state));
    for (size_t i = 0; i < LENGTH(kept); i++) {
        require(ALLOCATE(arena, kept[i], 40));
        memset(kept[i], (int)i, 40);
        ArenaMark mark = arena_mark(arena);
        char *passing;
        require(ALLOCATE_ZEROED(arena, passing, i * 11));
        arena_rewind(arena, mark);
    }
    for (size_t i = 0; i < LENGTH(kept); i++) {
        expect_filled(kept[i], 40, (int)i);
    }
}

UNIT_MAIN(UNIT(rewinding_spares_what_came_before_the_mark),
          UNIT(freed_pages_are_used_again_and_zeroed_on_request),
          UNIT(spares_never_raise_the_peak_or_outlast_what_is_used),
          UNIT(allocations_are_aligned_zeroed_and_apart),
          UNIT(resizing_keeps_the_bytes_between_any_two_sizes),
          UNIT(a_vector_grows_through_many_remappings),
          UNIT(the_budget_refuses_what_does_not_fit_and_remembers_its_peak),
          UNIT(absurd_sizes_are_errors),
          UNIT(closing_disposes_of_children_then_last_first_and_spares_what_moved),
          UNIT(a_resource_that_cannot_be_deferred_is_disposed_of_at_once),
          UNIT(threads_share_an_arena))
