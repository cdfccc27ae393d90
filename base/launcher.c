#include "base/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The environment variables in which a launcher gives a process its rank, and the number of
 * processes (for some launchers, only those on this host). */
typedef struct Launcher {
    const char *rank;
    const char *size;
} Launcher;

/* mpirun and Hydra start their daemons by srun, whose variables the ranks inherit, so the first
 * launcher that is found counts. Slurm's are those of a step: sbatch sets SLURM_NTASKS and
 * SLURM_PROCID for a script that runs once. */
static const Launcher LAUNCHERS[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},      /* Hydra, of MPICH and Intel MPI; srun --mpi=pmi2 */
    {"PMI_ID", "MPI_LOCALNRANKS"}, /* Hydra with -pmi-port */
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}, /* PMIx has no variable for the size. */
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

/* The variables in which mpirun's binding flags reach a rank. */
static const char *const BINDING_FLAGS[] = {
    "OMPI_MCA_hwloc_base_binding_policy",
    "OMPI_MCA_hwloc_base_bind_to_core",
    "OMPI_MCA_hwloc_base_bind_to_socket",
    "OMPI_MCA_rmaps_base_cpus_per_rank",
    "OMPI_MCA_orte_rankfile",
};

static const char *const BINDING_COMMANDS[] = {"taskset", "numactl", "hwloc-bind", "likwid-pin"};

bool launcher_is_present(void) {
    return getenv("OMPI_COMM_WORLD_RANK") || getenv("PMI_RANK") || getenv("PMIX_RANK");
}

static const char *variable_above(const char *variable, long limit) {
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) > limit ? variable : NULL;
}

bool launcher_check_size(Context *context, int joined) {
    for (const Launcher *each = LAUNCHERS; each < LAUNCHERS + LENGTH(LAUNCHERS); each++) {
        if (getenv(each->rank) || getenv(each->size)) {
            const char *variable = variable_above(each->size, joined);
            variable = variable ? variable : variable_above(each->rank, joined - 1);
            return !variable ||
                   fail(context, ERROR_INVALID,
                        "the launcher started several processes (%s=%s), but MPI has joined only "
                        "%d, so the job would run more than once; start it with the mpirun of the "
                        "Open MPI that Shoal was built with, or with srun --mpi=pmix",
                        variable, getenv(variable), joined);
        }
    }
    return true;
}

bool launcher_has_binding_flag(void) {
    for (size_t i = 0; i < LENGTH(BINDING_FLAGS); i++) {
        if (getenv(BINDING_FLAGS[i])) {
            return true;
        }
    }
    return false;
}

bool launcher_has_bound(void) {
    const char *command = getenv("OMPI_COMMAND");
    for (size_t i = 0; command && i < LENGTH(BINDING_COMMANDS); i++) {
        TRY(strcmp(command, BINDING_COMMANDS[i]) != 0);
    }
    return getenv("OMPI_MCA_orte_bound_at_launch");
}

/* Finds the entry that begins with `key` in a file of /proc, and reads the number after it. */
static bool find_entry(pid_t process, const char *name, int separator, const char *key,
                       long *number) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *file;
    TRY(file = fopen(path, "re"));
    char *entry = NULL;
    bool found = false;
    for (size_t room = 0; !found && getdelim(&entry, &room, separator, file) > 0;) {
        found = strncmp(entry, key, strlen(key)) == 0;
    }
    if (found) {
        *number = strtol(entry + strlen(key), NULL, 10);
    }
    free(entry);
    fclose(file);
    return found;
}

/* Walks up to the first ancestor without a rank. A wrapper script between the launcher and this
 * process has a rank too, and is bound as this process is. */
bool launcher_cpus(cpu_set_t *cpus) {
    long process = getppid();
    for (long rank; find_entry((pid_t)process, "environ", '\0', "OMPI_COMM_WORLD_RANK=", &rank);) {
        TRY(find_entry((pid_t)process, "status", '\n', "PPid:", &process));
    }
    return process > 0 && sched_getaffinity((pid_t)process, sizeof *cpus, cpus) == 0;
}
