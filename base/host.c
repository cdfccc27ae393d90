#include "base/host.h"

#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MEMORY_PERCENT = 90 /* The rest is for MPI, stacks and the system. */
};

/* The `index`th number in a cgroup's file. 0 means no limit: the file is missing, or has "max" or
 * -1. */
static size_t read_number(const char *group, const char *name, int index) {
    char path[2 * PATH_MAX];
    char text[64] = "";
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    long long number = 0;
    for (char *at = text; index >= 0; index--) {
        number = strtoll(at, &at, 10);
    }
    return number > 0 ? (size_t)number : 0;
}

static void lower(size_t *lowest, size_t limit) {
    *lowest = limit ? SMALLER(*lowest, limit) : *lowest;
}

static size_t cpus_of(size_t quota, size_t period) {
    return period ? divide_up(quota, period) : 0;
}

/* A group has only the files of its own version and controllers. */
static void read_group(const char *group, GroupLimits *limits) {
    lower(&limits->memory, read_number(group, "memory.max", 0));
    lower(&limits->memory, read_number(group, "memory.high", 0));
    lower(&limits->memory, read_number(group, "memory.limit_in_bytes", 0));
    lower(&limits->cpus,
          cpus_of(read_number(group, "cpu.max", 0), read_number(group, "cpu.max", 1)));
    lower(&limits->cpus, cpus_of(read_number(group, "cpu.cfs_quota_us", 0),
                                 read_number(group, "cpu.cfs_period_us", 0)));
}

/* A container may have a group in the middle of the path mounted as its root, so the group is the
 * longest end of the path that exists. */
static void read_hierarchy(const char *root, const char *hierarchy, const char *path,
                           GroupLimits *limits) {
    char group[PATH_MAX];
    for (;; path = strchrnul(path + 1, '/')) {
        snprintf(group, sizeof group, "%s%s%s", root, hierarchy, path);
        if (!*path || access(group, F_OK) == 0) {
            break;
        }
    }
    const char *top = group + strlen(root) + strlen(hierarchy);
    for (char *end = group + strlen(group); end && end >= top; end = strrchr(group, '/')) {
        *end = '\0';
        read_group(group, limits);
    }
}

GroupLimits host_group_limits(const char *membership, const char *root) {
    GroupLimits limits = {SIZE_MAX, SIZE_MAX};
    FILE *file = fopen(membership, "re");
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        /* By cgroups(7), a line is "0::/path" in version 2, and "N:cpu,cpuacct:/path" in version 1.
         */
        char *path = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        for (const char *name; path && (name = strsep(&controllers, ","));) {
            const char *hierarchy = strcmp(name, "memory") == 0 ? "/memory"
                                    : strcmp(name, "cpu") == 0  ? "/cpu"
                                                                : "";
            if (*hierarchy || !*name) {
                read_hierarchy(root, hierarchy, path, &limits);
            }
        }
    }
    if (file) {
        fclose(file);
    }
    return limits;
}

static size_t read_variable(const char *name) {
    const char *value = getenv(name);
    long long number = value ? strtoll(value, NULL, 10) : 0;
    return number > 0 ? (size_t)number : 0;
}

/* Not every site confines a job to what Slurm has granted it on the host. */
static GroupLimits own_limits(void) {
    GroupLimits limits = host_group_limits("/proc/self/cgroup", "/sys/fs/cgroup");
    size_t cpus = read_variable("SLURM_CPUS_ON_NODE");
    size_t megabytes = read_variable("SLURM_MEM_PER_NODE");
    lower(&limits.cpus, cpus);
    lower(&limits.memory, (megabytes ? megabytes : cpus * read_variable("SLURM_MEM_PER_CPU"))
                              << 20);
    return limits;
}

int host_threads(int cpus, int ranks) {
    size_t threads = read_variable("OMP_NUM_THREADS");
    if (threads == 0) {
        size_t quota = own_limits().cpus / (size_t)ranks;
        threads = LARGER(1, SMALLER((size_t)cpus, quota));
    }
    size_t most = (size_t)SMALLER(omp_get_thread_limit(), MOST_THREADS);
    return (int)SMALLER(threads, most);
}

static size_t host_memory(void) {
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t allowed = own_limits().memory;
    return SMALLER(installed, allowed);
}

size_t host_share(int ranks) {
    return host_memory() / 100 * MEMORY_PERCENT / (size_t)ranks;
}

/* Reads VmHWM, which unlike getrusage's ru_maxrss is not inherited from the launcher. */
size_t host_peak_resident(void) {
    static const char KEY[] = "VmHWM:";
    size_t kilobytes = 0;
    FILE *file = fopen("/proc/self/status", "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, KEY, strlen(KEY)) == 0) {
            kilobytes = strtoull(line + strlen(KEY), NULL, 10);
        }
    }
    if (file) {
        fclose(file);
    }
    return kilobytes << 10;
}
