/* Joining and leaving the other ranks, and fitting this one to its host and the network. */
#include "base/cluster/cpu_binding.h"
#include "base/cluster/state.h"
#include "base/host.h"
#include "base/launcher.h"

#include <math.h>
#include <stdlib.h>

enum {
    LINK_TRIALS = 3,
};

static void *allocate_or_abort(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memory;
}

static void open_cluster(Context *context, MPI_Comm communicator, bool is_whole_job) {
    Cluster *cluster = allocate_or_abort(1, sizeof *cluster);
    cluster->is_whole_job = is_whole_job;
    MPI_Comm_dup(communicator, &cluster->world);
    MPI_Comm_set_errhandler(cluster->world, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(cluster->world, &context->process->rank);
    MPI_Comm_size(cluster->world, &context->process->ranks);
    context_reset(context);
    cluster_define_agreement(cluster);

    size_t ranks = (size_t)context->ranks;
    cluster->requests = allocate_or_abort(2 * ranks, sizeof(MPI_Request));
    cluster->sent_sizes = allocate_or_abort(2 * ranks, sizeof(uint64_t));
    cluster->received_sizes = cluster->sent_sizes + ranks;
    cluster->sends = allocate_or_abort(2 * ranks, sizeof(Text));
    cluster->receives = cluster->sends + ranks;
    cluster->hosts = allocate_or_abort(ranks, sizeof(int));
    context->process->cluster = cluster;
}

/* Whether one of Open MPI's parameters has a value, with `part` in it. Only the tool interface
 * knows those of the user's and the site's files. */
static bool parameter_has(const char *name, const char *part) {
    int index;
    int length;
    MPI_T_cvar_handle handle;
    TRY(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) == MPI_SUCCESS);
    char *value = calloc((size_t)length + 1, 1);
    bool has =
        value && MPI_T_cvar_read(handle, value) == MPI_SUCCESS && *value && strcasestr(value, part);
    free(value);
    MPI_T_cvar_handle_free(&handle);
    return has;
}

/* Whether Open MPI's parameters ask for a binding. If they cannot be read, it assumes so. */
static bool parameters_bind(void) {
    int support;
    if (MPI_T_init_thread(MPI_THREAD_FUNNELED, &support) != MPI_SUCCESS) {
        return true;
    }
    bool asked = parameter_has("hwloc_base_binding_policy", "") ||
                 parameter_has("hwloc_base_cpu_list", "") ||
                 parameter_has("rmaps_base_mapping_policy", "pe=") ||
                 parameter_has("rmaps_rank_file_path", "");
    MPI_T_finalize();
    return asked;
}

/* Divides the host's CPUs among its ranks, and returns how many this rank may use. Ranks that are
 * only part of the launcher's job keep their binding. */
static int share_cpus(Context *context, MPI_Comm host) {
    Cluster *cluster = context->process->cluster;
    int host_rank;
    MPI_Comm_rank(host, &host_rank);
    cpu_set_t mine = cpu_binding_current();
    cpu_set_t *bound = allocate_or_abort((size_t)context->process->host_ranks, sizeof *bound);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, bound, sizeof mine, MPI_BYTE, host);
    cpu_set_t share;
    if (cluster->is_whole_job &&
        ((cpu_binding_widen_default(context, bound, host_rank, &share) && !parameters_bind()) ||
         cpu_binding_divide_places(context, bound, host_rank, &share))) {
        mine = cluster->share = share;
    }
    free(bound);

    cpu_set_t all;
    MPI_Allreduce(&mine, &all, sizeof mine, MPI_BYTE, MPI_BOR, host);
    return SMALLER(CPU_COUNT(&mine), CPU_COUNT(&all) / context->process->host_ranks);
}

static void find_hosts(Context *context, MPI_Comm host) {
    Cluster *cluster = context->process->cluster;
    int first;
    MPI_Comm_size(host, &context->process->host_ranks);
    MPI_Allreduce(&context->rank, &first, 1, MPI_INT, MPI_MIN, host);
    MPI_Allgather(&first, 1, MPI_INT, cluster->hosts, 1, MPI_INT, cluster->world);
    for (int rank = 0; rank < context->ranks; rank++) {
        cluster->network.hosts += cluster->hosts[rank] == rank;
    }
}

static int default_threads(Context *context) {
    if (!context->process->cluster) {
        cpu_set_t cpus = cpu_binding_current();
        return host_threads(CPU_COUNT(&cpus), 1);
    }
    MPI_Comm host;
    MPI_Comm_split_type(context->process->cluster->world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                        &host);
    find_hosts(context, host);
    int cpus = share_cpus(context, host);
    MPI_Comm_free(&host);
    return host_threads(cpus, context->process->host_ranks);
}

bool cluster_join(Context *context) {
    if (launcher_is_present()) {
        int support;
        if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &support) != MPI_SUCCESS) {
            return fail(context, ERROR_INTERNAL, "MPI did not start");
        }
        open_cluster(context, MPI_COMM_WORLD, true);
        context->process->cluster->started_mpi = true;
    }
    context->threads = context->process->threads = default_threads(context);
    return launcher_check_size(context, context->ranks);
}

static bool check_communicator(Context *context, MPI_Comm communicator) {
    int started;
    int ended;
    int is_intercommunicator;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended) {
        return fail(context, ERROR_INVALID,
                    "MPI is not running; call MPI_Init_thread, or pass MPI_COMM_NULL");
    }
    int joined;
    MPI_Comm_size(MPI_COMM_WORLD, &joined);
    TRY(launcher_check_size(context, joined));
    MPI_Comm_test_inter(communicator, &is_intercommunicator);
    return !is_intercommunicator ||
           fail(context, ERROR_INVALID, "an intercommunicator cannot be used");
}

bool cluster_borrow(Context *context, const void *communicator, bool is_whole_job) {
    MPI_Comm given = *(const MPI_Comm *)communicator;
    if (given != MPI_COMM_NULL) {
        TRY(check_communicator(context, given));
        open_cluster(context, given, is_whole_job);
    }
    context->threads = context->process->threads = default_threads(context);
    return !is_whole_job || launcher_check_size(context, context->ranks);
}

void cluster_leave(Context *context) {
    Cluster *cluster = context->process->cluster;
    if (cluster) {
        int ended;
        MPI_Finalized(&ended);
        if (!ended) {
            MPI_Op_free(&cluster->agreement_operation);
            MPI_Type_free(&cluster->agreement_type);
            MPI_Comm_free(&cluster->world);
        }
        if (cluster->started_mpi) {
            MPI_Finalize();
        }
        free(cluster->requests);
        free(cluster->sent_sizes);
        free(cluster->sends);
        free(cluster->hosts);
        free(cluster->wire.staging);
        free(cluster);
        context->process->cluster = NULL;
    }
}

/* The first rank of the next host, in the direction of `step`. */
static int next_host(const Context *context, int step) {
    int rank = context->rank;
    do {
        rank = (rank + step + context->ranks) % context->ranks;
    } while (context->process->cluster->hosts[rank] != rank);
    return rank;
}

/* Returns the bytes a second of the slowest link, by passing a block round a ring of the hosts. The
 * best trial counts, since the first ones open the connections and grow TCP's windows. */
static double measure_links(const Context *context, char *staging) {
    const Cluster *cluster = context->process->cluster;
    const int size = WIRE_STAGING / 2;
    double best = INFINITY;
    bool takes_part = cluster->hosts[context->rank] == context->rank;
    for (int trial = 0; takes_part && trial < LINK_TRIALS; trial++) {
        double began = clock_seconds();
        MPI_Sendrecv(staging, size, MPI_BYTE, next_host(context, 1), 0, staging + size, size,
                     MPI_BYTE, next_host(context, -1), 0, cluster->world, MPI_STATUS_IGNORE);
        best = fmin(best, clock_seconds() - began);
    }
    double slowest = takes_part ? best : 0;
    MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE, MPI_MAX, cluster->world);
    return size / slowest;
}

bool cluster_tune(Context *context, size_t link_speed) {
    Cluster *cluster = context->process->cluster;
    TRY(cluster_agree(context));
    if (cluster && CPU_COUNT(&cluster->share)) {
        cpu_binding_apply(&cluster->share, context->threads);
    }
    if (!cluster || cluster->network.hosts == 1) {
        return true;
    }
    char *staging = allocate_or_abort(WIRE_STAGING, 1);
    double speed = link_speed ? (double)link_speed : measure_links(context, staging);
    double ratio = wire_ratio(speed / context->process->host_ranks, context->threads);
    int compresses = ratio > 0;
    MPI_Allreduce(MPI_IN_PLACE, &compresses, 1, MPI_INT, MPI_LOR, cluster->world);
    cluster->network.link_speed = (uint64_t)speed;
    if (compresses) {
        cluster->wire = (Wire){context, staging, ratio};
    } else {
        free(staging);
    }
    return true;
}

Network cluster_network(const Context *context) {
    return context->process->cluster ? context->process->cluster->network : (Network){1};
}
