/* Which of a host's CPUs a rank runs on. A CPU is a hardware thread, of which a core may have
 * several. Everything here is local. */
#pragma once

#include "base/context.h"

#include <sched.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

typedef struct Cpu {
    int package;
    int core; /* The number of its first CPU. */
    int number;
} Cpu;

/* Some CPUs, by package and core. */
typedef struct Topology {
    int count;
    Cpu cpus[CPU_SETSIZE];
} Topology;

/* Describes the `cpus` by a folder like CPU_FOLDER. */
void binding_read_topology(const char *folder, const cpu_set_t *cpus, Topology *topology);

/* The share of the `job`'s CPUs for one of a host's `ranks`, which are now bound as in `bound`.
 * Shares are runs of whole cores if there are enough, in the order in which the ranks lie now. */
cpu_set_t binding_share(const Topology *job, const cpu_set_t *bound, int ranks, int rank);

/* The CPUs of this process. OpenMP may have narrowed the calling thread to one of them. */
cpu_set_t binding_current(void);

/* Whether the `rank`th of this host's ranks, which are bound as in `bound`, is to move to `share`:
 * because no flag chose mpirun's binding, or because OpenMP pins the threads of unbound ranks. */
bool binding_widen_default(const Context *context, const cpu_set_t *bound, int rank,
                           cpu_set_t *share);
bool binding_divide_places(const Context *context, const cpu_set_t *bound, int rank,
                           cpu_set_t *share);

/* Moves a team of so many threads, the calling one among them, to the `cpus`. */
void binding_apply(const cpu_set_t *cpus, int threads);
