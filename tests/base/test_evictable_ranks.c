#include "base/evictable.h"
#include "base/threads.h"
#include "tests/unit.h"

#define MEGABYTE ((size_t)1 << 20)

static Evictable *holding(Arena *owner, size_t megabytes, Arena **contents) {
    Evictable *evictable;
    require((evictable = evictable_open(owner)) && (*contents = arena_child(owner)));
    require(arena_charge(*contents, megabytes * MEGABYTE));
    evictable_fill(evictable, *contents);
    return evictable;
}

static Evictable *unpinned(Arena *owner, size_t megabytes) {
    Evictable *evictable = holding(owner, megabytes, &(Arena *){0});
    evictable_unpin(evictable);
    return evictable;
}

static void the_least_recently_used_goes_first_and_nothing_pinned_goes(void **state) {
    Context *context = unit_context();
    context->budget.limit = 10 * MEGABYTE;
    Evictable *pinned = holding(*state, 2, &(Arena *){0});
    Evictable *first = unpinned(*state, 3);
    Evictable *second = unpinned(*state, 3);
    assert_int_equal(budget_used(context) / MEGABYTE, 2);
    require(evictable_pin(first));
    evictable_unpin(first);

    assert_false(arena_charge(*state, 9 * MEGABYTE));
    expect_error(ERROR_LIMIT, "at least 12 MB");
    assert_int_equal(context->process->memory.evictable, 6 * MEGABYTE);

    require(arena_charge(*state, 3 * MEGABYTE));
    assert_false(evictable_pin(second));
    assert_true(evictable_pin(first) && evictable_pin(pinned));
    assert_false(arena_charge(*state, 3 * MEGABYTE));
    expect_error(ERROR_LIMIT, "raise --memory");
}

static void what_is_derived_goes_before_its_owner_or_with_it(void **state) {
    Memory *memory = &unit_context()->process->memory;
    unit_context()->budget.limit = 10 * MEGABYTE;
    Arena *contents;
    Evictable *owner = holding(*state, 3, &contents);
    Evictable *derived = holding(contents, 3, &(Arena *){0});
    evictables_unpin_all(memory);
    require(arena_charge(*state, 5 * MEGABYTE) && evictable_pin(owner));
    assert_false(evictable_pin(derived));

    evictable_unpin(owner);
    require(evictable_pin(owner));
    derived = holding(contents, 1, &(Arena *){0});
    evictable_unpin(owner);
    evictable_unpin(derived);
    require(arena_charge(*state, 4 * MEGABYTE));
    assert_false(evictable_pin(owner));
    assert_int_equal(memory->evictable, 0);
}

static void what_one_rank_evicts_all_give_up(void **state) {
    Context *context = unit_context();
    Evictable *older = unpinned(*state, 4);
    Evictable *newer = unpinned(*state, 4);
    context->budget.limit = context->rank == context->ranks - 1 ? 10 * MEGABYTE : SIZE_MAX;
    require(arena_charge(*state, 4 * MEGABYTE));

    assert_false(evictable_pin_everywhere(context, older));
    assert_true(evictable_pin_everywhere(context, newer));
    assert_false(context->failed || evictable_pin(older));
}

static void a_failure_on_one_rank_evicts_nothing(void **state) {
    Context *context = unit_context();
    Evictable *evictable = unpinned(*state, 1);
    assert_false(context->rank == 0
                     ? fail_at(context, ERROR_IO, 0, "unlucky") || cluster_agree(context)
                     : evictable_pin_everywhere(context, evictable));
    expect_error(ERROR_IO, "unlucky");
    assert_false(evictable_is_pinned(evictable));
    assert_true(evictable_pin_everywhere(context, evictable));
}

static bool charge_a_megabyte(void *arena, size_t index, int thread) {
    (void)index;
    (void)thread;
    return arena_allocate(arena, 1, MEGABYTE / 2) && arena_charge(arena, MEGABYTE / 2);
}

static void threads_evict_as_they_allocate(void **state) {
    Context *context = unit_context();
    context->threads = 4;
    context->budget.limit = 65 * MEGABYTE;
    for (int i = 0; i < 64; i++) {
        unpinned(*state, 1);
    }
    assert_true(threads_run(context, 64, charge_a_megabyte, *state));
    assert_int_equal(context->process->memory.evictable, 0);
}

UNIT_MAIN(UNIT(the_least_recently_used_goes_first_and_nothing_pinned_goes),
          UNIT(what_is_derived_goes_before_its_owner_or_with_it),
          UNIT(what_one_rank_evicts_all_give_up), UNIT(a_failure_on_one_rank_evicts_nothing),
          UNIT(threads_evict_as_they_allocate))
