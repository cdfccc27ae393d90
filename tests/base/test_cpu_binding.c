#include "base/cluster/cpu_binding.h"
#include "base/file.h"
#include "tests/unit.h"

enum {
    CORES = 32, /* In two sockets, with the CPUs `core` and `core + CORES`. */
    MOST_RANKS = 80,
};

static Topology host_of_two_sockets(Arena *arena) {
    cpu_set_t all;
    CPU_ZERO(&all);
    require(folder_make(unit_context(), "cpus"));
    for (int cpu = 0; cpu < 2 * CORES; cpu++) {
        int core = cpu % CORES;
        const char *folder = arena_format(arena, "cpus/cpu%d/topology", cpu);
        require(folder_make(unit_context(), arena_format(arena, "cpus/cpu%d", cpu)));
        require(folder_make(unit_context(), folder));
        require(file_replace(arena, arena_format(arena, "%s/physical_package_id", folder),
                             text_of(core % 2 ? "1\n" : "0\n"), false));
        require(file_replace(arena, arena_format(arena, "%s/thread_siblings_list", folder),
                             text_of(arena_format(arena, "%d,%d\n", core, core + CORES)), false));
        CPU_SET(cpu, &all);
    }
    Topology topology;
    cpu_binding_read_topology("cpus", &all, &topology);
    path_remove("cpus");
    return topology;
}

/* As mpirun deals ranks out to the sockets in turn. */
static void bind_by_socket(cpu_set_t *bound, int ranks) {
    for (int rank = 0; rank < ranks; rank++) {
        CPU_ZERO(&bound[rank]);
        for (int cpu = rank % 2; cpu < 2 * CORES; cpu += 2) {
            CPU_SET(cpu, &bound[rank]);
        }
    }
}

static void shares_are_even_and_use_each_cpu_once(void **state) {
    Topology host = host_of_two_sockets(*state);
    cpu_set_t bound[MOST_RANKS];
    for (int ranks = 1; ranks <= 2 * CORES; ranks++) {
        bind_by_socket(bound, ranks);
        cpu_set_t used;
        CPU_ZERO(&used);
        int total = 0;
        for (int rank = 0; rank < ranks; rank++) {
            cpu_set_t share = cpu_binding_share(&host, bound, ranks, rank);
            int least = ranks <= CORES ? CORES / ranks * 2 : 1;
            assert_in_range(CPU_COUNT(&share), least, least + 2);
            CPU_OR(&used, &used, &share);
            total += CPU_COUNT(&share);
        }
        assert_int_equal(total, 2 * CORES);
        assert_int_equal(CPU_COUNT(&used), 2 * CORES);
    }
}

static void a_rank_keeps_its_socket_and_gets_whole_cores(void **state) {
    Topology host = host_of_two_sockets(*state);
    cpu_set_t bound[4];
    bind_by_socket(bound, 4);
    for (int rank = 0; rank < 4; rank++) {
        cpu_set_t share = cpu_binding_share(&host, bound, 4, rank);
        for (int core = 0; core < CORES; core++) {
            assert_int_equal(!CPU_ISSET(core, &share), !CPU_ISSET(core + CORES, &share));
            assert_true(!CPU_ISSET(core, &share) || core % 2 == rank % 2);
        }
    }
}

static void more_ranks_than_cpus_share_them_all(void **state) {
    Topology host = host_of_two_sockets(*state);
    cpu_set_t bound[MOST_RANKS];
    bind_by_socket(bound, MOST_RANKS);
    cpu_set_t share = cpu_binding_share(&host, bound, MOST_RANKS, MOST_RANKS - 1);
    assert_int_equal(CPU_COUNT(&share), 2 * CORES);
}

UNIT_MAIN(UNIT(shares_are_even_and_use_each_cpu_once),
          UNIT(a_rank_keeps_its_socket_and_gets_whole_cores),
          UNIT(more_ranks_than_cpus_share_them_all))
