/* What the machine allows this process. Local. */
#pragma once

#include "base/language.h"

enum {
    MOST_THREADS = 1024 /* In one rank. */
};

/* The default memory limit of each of `ranks` ranks on this host: its share of most of the host's
 * memory, or of the cgroup's limit if that is lower. */
size_t host_share(int ranks);

/* The most memory that the process has had resident, by the kernel's count; 0 if unknown. */
size_t host_peak_resident(void);

/* The default number of threads of each of `ranks` ranks on this host: OMP_NUM_THREADS, or else
 * `cpus`, within its share of what cgroups and Slurm allow. */
int host_threads(int cpus, int ranks);

/* What control groups allow; SIZE_MAX where they set no limit. */
typedef struct GroupLimits {
    size_t memory; /* The bytes past which the group is killed or throttled. */
    size_t cpus;   /* The quota of CPU time, rounded up to whole CPUs. */
} GroupLimits;

/* The lowest limits of the groups in `membership`, a file like /proc/self/cgroup, and of their
 * ancestors, in the hierarchies mounted at `root`. */
GroupLimits host_group_limits(const char *membership, const char *root);
