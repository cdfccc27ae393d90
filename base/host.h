/* What the machine allows this process. Local. */
#pragma once

#include "base/language.h"

enum {
    MOST_THREADS = 1024 /* In one rank. */
};

/* The bytes that each of so many ranks on this host may use, unless the user says otherwise: most
 * of the host's memory, or of the limit of the process's control groups if that is lower. */
size_t host_share(int ranks);

/* The most memory that the process has had resident, by the kernel's count; 0 if unknown. */
size_t host_peak_resident(void);

/* The threads of each of so many ranks on this host, unless the user says otherwise:
 * OMP_NUM_THREADS, or else its `cpus`, within its part of what cgroups and Slurm allow. */
int host_threads(int cpus, int ranks);

/* What control groups allow; SIZE_MAX where they set no limit. */
typedef struct GroupLimits {
    size_t memory; /* Past which the group is killed or throttled. */
    size_t cpus;   /* The quota of time, rounded up. */
} GroupLimits;

/* The lowest limits of the groups in `membership`, a file like /proc/self/cgroup, and of their
 * ancestors, in the hierarchies mounted at `root`. */
GroupLimits host_group_limits(const char *membership, const char *root);
