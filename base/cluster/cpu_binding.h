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

/* A set of CPUs, sorted by package and core. */
typedef struct Topology {
    int count;
    Cpu cpus[CPU_SETSIZE];
} Topology;

/* Reads the package and core of each of the `cpus` from a folder laid out like CPU_FOLDER. */
void cpu_binding_read_topology(const char *folder, const cpu_set_t *cpus, Topology *topology);

/* Divides the `job`'s CPUs among the `ranks` of a host, and returns the share of `rank`. `bound`
 * has each rank's current CPUs, whose order the shares keep. A share is a run of whole cores if
 * there are enough. */
cpu_set_t cpu_binding_share(const Topology *job, const cpu_set_t *bound, int ranks, int rank);

/* The CPUs of this process. OpenMP may have narrowed the calling thread to one of them. */
cpu_set_t cpu_binding_current(void);

/* Each of these says whether this host's `rank`th rank should move to other CPUs, and if so sets
 * `share`. `bound` has the current CPUs of the host's ranks. The first applies if mpirun bound the
 * ranks by its default, and the second if OpenMP pins the threads of ranks that are not bound. */
bool cpu_binding_widen_default(const Context *context, const cpu_set_t *bound, int rank,
                               cpu_set_t *share);
bool cpu_binding_divide_places(const Context *context, const cpu_set_t *bound, int rank,
                               cpu_set_t *share);

/* Moves a team of so many threads, the calling one among them, to the `cpus`. */
void cpu_binding_apply(const cpu_set_t *cpus, int threads);
