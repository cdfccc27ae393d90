#include "base/cluster/cpu_binding.h"

#include "base/launcher.h"

#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static int read_first_number(const char *folder, int cpu, const char *name, int usual) {
    char path[PATH_MAX];
    char text[32];
    snprintf(path, sizeof path, "%s/cpu%d/topology/%s", folder, cpu, name);
    FILE *file = fopen(path, "re");
    if (!file) {
        return usual;
    }
    int number = fgets(text, sizeof text, file) ? (int)strtol(text, NULL, 10) : usual;
    fclose(file);
    return number;
}

static int order_by_location(const void *a, const void *b) {
    const Cpu *first = a;
    const Cpu *second = b;
    int order = COMPARE(first->package, second->package);
    order = order ? order : COMPARE(first->core, second->core);
    return order ? order : COMPARE(first->number, second->number);
}

void cpu_binding_read_topology(const char *folder, const cpu_set_t *cpus, Topology *topology) {
    topology->count = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, cpus)) {
            topology->cpus[topology->count++] =
                (Cpu){read_first_number(folder, cpu, "physical_package_id", 0),
                      read_first_number(folder, cpu, "thread_siblings_list", cpu), cpu};
        }
    }
    qsort(topology->cpus, (size_t)topology->count, sizeof(Cpu), order_by_location);
}

static bool begins_core(const Topology *topology, int index) {
    return index == 0 || topology->cpus[index].core != topology->cpus[index - 1].core;
}

static int count_cores(const Topology *topology) {
    int cores = 0;
    for (int i = 0; i < topology->count; i++) {
        cores += begins_core(topology, i);
    }
    return cores;
}

static int first_index(const Topology *job, const cpu_set_t *bound) {
    int index = 0;
    while (index < job->count && !CPU_ISSET(job->cpus[index].number, bound)) {
        index++;
    }
    return index;
}

cpu_set_t cpu_binding_share(const Topology *job, const cpu_set_t *bound, int ranks, int rank) {
    int own = first_index(job, &bound[rank]);
    int position = 0;
    for (int other = 0; other < ranks; other++) {
        int index = first_index(job, &bound[other]);
        position += index < own || (index == own && other < rank);
    }

    int cores = count_cores(job);
    bool by_core = cores >= ranks;
    int units = by_core ? cores : job->count;
    cpu_set_t share;
    CPU_ZERO(&share);
    for (int i = 0, unit = -1; i < job->count; i++) {
        unit += !by_core || begins_core(job, i);
        if (units < ranks || unit * ranks / units == position) {
            CPU_SET(job->cpus[i].number, &share);
        }
    }
    return share;
}

/* Whether OMP_PROC_BIND or OMP_PLACES ask that each thread stay in its place. */
static bool pins_threads(void) {
    return omp_get_proc_bind() != omp_proc_bind_false && omp_get_num_places() > 0;
}

cpu_set_t cpu_binding_current(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) {
        CPU_ZERO(&cpus);
    }
    bool spreads = pins_threads() && omp_get_proc_bind() != omp_proc_bind_master;
    for (int place = 0; spreads && place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        int numbers[LARGER(count, 1)];
        omp_get_place_proc_ids(place, numbers);
        for (int i = 0; i < count; i++) {
            CPU_SET(numbers[i], &cpus);
        }
    }
    return cpus;
}

/* By default, mpirun(1) binds each of up to two ranks to a core, and each of more to a socket,
 * which leaves the job's other cores idle. If one of two ranks has several cores, the user chose
 * that. */
bool cpu_binding_widen_default(const Context *context, const cpu_set_t *bound, int rank,
                               cpu_set_t *share) {
    cpu_set_t cpus;
    Topology topology;
    TRY(launcher_has_bound() && launcher_cpus(&cpus));
    cpu_binding_read_topology(CPU_FOLDER, &bound[rank], &topology);
    TRY(context->ranks > 2 || count_cores(&topology) == 1);
    cpu_binding_read_topology(CPU_FOLDER, &cpus, &topology);
    *share = cpu_binding_share(&topology, bound, context->process->host_ranks, rank);
    return !CPU_EQUAL(share, &bound[rank]) && !launcher_has_binding_flag();
}

/* Ranks that may run on the same CPUs would pin their threads to the same first ones. */
bool cpu_binding_divide_places(const Context *context, const cpu_set_t *bound, int rank,
                               cpu_set_t *share) {
    TRY(pins_threads() && context->process->host_ranks > 1);
    for (int other = 0; other < context->process->host_ranks; other++) {
        TRY(CPU_EQUAL(&bound[other], &bound[rank]));
    }
    Topology topology;
    cpu_binding_read_topology(CPU_FOLDER, &bound[rank], &topology);
    *share = cpu_binding_share(&topology, bound, context->process->host_ranks, rank);
    return true;
}

/* Threads that OpenMP starts later inherit the calling thread's CPUs, unless it pins them: then it
 * goes by the places that it chose as the program was loaded. So the team is started now, and each
 * thread moves itself. A move that the system refuses only costs speed. */
void cpu_binding_apply(const cpu_set_t *cpus, int threads) {
    if (!pins_threads()) {
        sched_setaffinity(0, sizeof *cpus, cpus);
        return;
    }
    Topology topology;
    cpu_binding_read_topology(CPU_FOLDER, cpus, &topology);
#pragma omp parallel num_threads(threads)
    {
        cpu_set_t place;
        CPU_ZERO(&place);
        CPU_SET(topology.cpus[omp_get_thread_num() * topology.count / threads].number, &place);
        sched_setaffinity(0, sizeof place, &place);
    }
}
