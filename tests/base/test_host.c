#include "base/file.h"
#include "base/host.h"
#include "tests/unit.h"

static void put(Arena *arena, const char *folder, const char *name, const char *text) {
    const char *path = arena_format(arena, "%s/%s", folder, name);
    require(path && folder_make(unit_context(), folder));
    require(file_replace(arena, path, text_of(text), false));
}

static void the_lowest_limit_of_a_group_and_its_ancestors_holds(void **state) {
    put(*state, "two", "member", "0::/job/step\n");
    assert_int_equal(host_group_limits("two/member", "two").memory, SIZE_MAX);
    put(*state, "two/job", "memory.max", "5000\n");
    put(*state, "two/job/step", "memory.max", "max\n");
    assert_int_equal(host_group_limits("two/member", "two").memory, 5000);
    put(*state, "two", "memory.max", "4000\n");
    assert_int_equal(host_group_limits("two/member", "two").memory, 4000);
    path_remove("two");
}

static void a_container_of_the_first_version_has_its_limit_at_the_root(void **state) {
    put(*state, "one", "member", "5:cpu:/other\n4:memory:/docker/abc\n");
    put(*state, "one/memory", "memory.limit_in_bytes", "3000\n");
    assert_int_equal(host_group_limits("one/member", "one").memory, 3000);
    assert_int_equal(host_group_limits("one/absent", "one").memory, SIZE_MAX);
    path_remove("one");
}

static void the_limit_at_which_a_group_is_throttled_counts(void **state) {
    put(*state, "high", "member", "0::/job\n");
    put(*state, "high/job", "memory.max", "5000\n");
    put(*state, "high/job", "memory.high", "2000\n");
    assert_int_equal(host_group_limits("high/member", "high").memory, 2000);
    path_remove("high");
}

static void a_quota_of_time_is_rounded_up_to_cpus(void **state) {
    put(*state, "quota", "member", "0::/job\n");
    put(*state, "quota/job", "cpu.max", "max 100000\n");
    assert_int_equal(host_group_limits("quota/member", "quota").cpus, SIZE_MAX);
    put(*state, "quota", "cpu.max", "250000 100000\n");
    assert_int_equal(host_group_limits("quota/member", "quota").cpus, 3);

    put(*state, "quota", "member", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
    put(*state, "quota/cpu", "cpu.cfs_period_us", "100000\n");
    put(*state, "quota/cpu", "cpu.cfs_quota_us", "-1\n");
    assert_int_equal(host_group_limits("quota/member", "quota").cpus, SIZE_MAX);
    put(*state, "quota/cpu", "cpu.cfs_quota_us", "50000\n");
    assert_int_equal(host_group_limits("quota/member", "quota").cpus, 1);
    path_remove("quota");
}

UNIT_MAIN(UNIT(the_limit_at_which_a_group_is_throttled_counts),
          UNIT(a_quota_of_time_is_rounded_up_to_cpus),
          UNIT(the_lowest_limit_of_a_group_and_its_ancestors_holds),
          UNIT(a_container_of_the_first_version_has_its_limit_at_the_root))
