#include "base/cluster.h"

#include "base/binding.h"
#include "base/cancellation.h"
#include "base/host.h"
#include "base/launcher.h"
#include "base/wire.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum {
    LINK_TRIALS = 3,
};

/* Everything that an exchange needs is allocated up front, so that nothing can fail between an
 * agreement and the communication that follows it. */
typedef struct Cluster {
    MPI_Comm world;
    MPI_Datatype agreement_type;
    MPI_Op agreement_operation;
    MPI_Request *requests;
    uint64_t *sent_sizes;
    uint64_t *received_sizes;
    Text *sends;
    Text *receives;
    bool started_mpi;
    bool is_whole_job;

    int *hosts; /* For each rank, the lowest rank on its host. */
    Network network;
    cpu_set_t share; /* The CPUs that cluster_tune moves the threads to; empty if they stay. */
    Wire wire;       /* It has a staging area if any rank compresses. */
} Cluster;

typedef struct Agreement {
    uint8_t failed;
    uint8_t count;
    uint8_t kinds[MOST_REDUCERS];
    uint64_t words[MOST_REDUCERS];
    uint64_t progress;
} Agreement;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void merge_agreements(void *incoming, void *merged, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++) {
        const Agreement *from = (const Agreement *)incoming + i;
        Agreement *into = (Agreement *)merged + i;
        into->failed |= from->failed;
        into->progress += from->progress;
        for (size_t slot = 0; slot < into->count; slot++) {
            Reducer reducer = {into->kinds[slot], .word = into->words[slot]};
            reducer_fold(&reducer, (Reducer){reducer.kind, .word = from->words[slot]});
            into->words[slot] = reducer.word;
        }
    }
}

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
    MPI_Type_contiguous(sizeof(Agreement), MPI_BYTE, &cluster->agreement_type);
    MPI_Type_commit(&cluster->agreement_type);
    MPI_Op_create(merge_agreements, true, &cluster->agreement_operation);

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
    cpu_set_t mine = binding_current();
    cpu_set_t *bound = allocate_or_abort((size_t)context->process->host_ranks, sizeof *bound);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, bound, sizeof mine, MPI_BYTE, host);
    cpu_set_t share;
    if (cluster->is_whole_job &&
        ((binding_widen_default(context, bound, host_rank, &share) && !parameters_bind()) ||
         binding_divide_places(context, bound, host_rank, &share))) {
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
        cpu_set_t cpus = binding_current();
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
        binding_apply(&cluster->share, context->threads);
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

/* All ranks take the error that is earliest in the input; of those, the lowest rank's. */
static void share_error(Context *context) {
    MPI_Comm world = context->process->cluster->world;
    struct {
        long position;
        int rank;
    } first = {context->failed ? (long)(context->error.position & INT64_MAX >> 1) : INT64_MAX,
               context->rank};
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_LONG_INT, MPI_MINLOC, world);
    MPI_Bcast(&context->error, sizeof context->error, MPI_BYTE, first.rank, world);
    context->failed = true;
}

bool cluster_reduce(Context *context, Reducer *reducers, size_t count) {
    bool succeeded = cancellation_poll(context);
    if (context->ranks > 1 && !context->failure_agreed) {
        Cluster *cluster = context->process->cluster;
        Agreement agreement = {!succeeded, (uint8_t)count, .progress = context->progress.done};
        for (size_t i = 0; i < count; i++) {
            agreement.kinds[i] = (uint8_t)reducers[i].kind;
            agreement.words[i] = reducers[i].word;
        }
        MPI_Allreduce(MPI_IN_PLACE, &agreement, 1, cluster->agreement_type,
                      cluster->agreement_operation, cluster->world);
        for (size_t i = 0; i < count; i++) {
            reducers[i].word = agreement.words[i];
        }
        context->progress.done_elsewhere = agreement.progress - context->progress.done;
        if (agreement.failed) {
            share_error(context);
        }
    }
    context->failure_agreed = context->failed;
    return !context->failed;
}

bool cluster_agree(Context *context) {
    return cluster_reduce(context, NULL, 0);
}

bool cluster_agree_to_finish(Context *context) {
    TRY(cluster_agree(context));
    cancellation_end(context);
    return true;
}

void cluster_idle(Context *context) {
    if (context->ranks == 1) {
        return;
    }
    MPI_Request request;
    MPI_Ibarrier(context->process->cluster->world, &request);
    /* Sleeping a twentieth of the time waited so far adds that much latency, and no more. */
    double began = clock_seconds();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
        double pause = fmin((clock_seconds() - began) / 20, 0.01);
        nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
    }
}

bool cluster_reduce_words(Context *context, ReducerKind kind, uint64_t *words, size_t count) {
    TRY(cluster_agree(context));
    if (context->ranks == 1) {
        return true;
    }
    const MPI_Op operations[] = {[REDUCE_SUM] = MPI_SUM,
                                 [REDUCE_MIN] = MPI_MIN,
                                 [REDUCE_MAX] = MPI_MAX,
                                 [REDUCE_OR] = MPI_BOR};
    size_t chunk = divide_up(context->chunk_sizes.chunk_bytes, sizeof *words);
    for (size_t done = 0; done < count; done += chunk) {
        MPI_Allreduce(MPI_IN_PLACE, words + done, (int)SMALLER(chunk, count - done), MPI_UINT64_T,
                      operations[kind], context->process->cluster->world);
    }
    context->meter.bytes_sent += count * sizeof *words;
    return true;
}

bool cluster_gather_fixed(Context *context, const void *mine, size_t size, void *all) {
    TRY(cluster_agree(context));
    if (context->ranks == 1) {
        memcpy(all, mine, size);
    } else {
        MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE,
                      context->process->cluster->world);
    }
    return true;
}

bool cluster_prefix(Context *context, uint64_t mine, uint64_t *before, uint64_t *total) {
    Reducer sum = {REDUCE_SUM, .word = mine};
    TRY(cluster_reduce(context, &sum, 1));
    uint64_t through = mine;
    if (context->ranks > 1) {
        MPI_Scan(&mine, &through, 1, MPI_UINT64_T, MPI_SUM, context->process->cluster->world);
    }
    *before = through - mine;
    *total = sum.word;
    return true;
}

/* Whether a message goes in frames: it is large, crosses hosts, and compression is on. */
static bool is_framed(const Context *context, int peer, Text message) {
    const Cluster *cluster = context->process->cluster;
    return cluster->wire.staging && cluster->hosts[peer] != cluster->hosts[context->rank] &&
           wire_takes(&cluster->wire, message.length);
}

/* Sends one message and receives another, in frames that may be compressed. A rank that fails
 * midway still completes both, since its peers wait for that. */
static void move_frames(Context *context, Text out, int receiver, Text in, int sender) {
    const Cluster *cluster = context->process->cluster;
    while (out.length || in.length) {
        Text sent[WIRE_FRAMES];
        Text received[WIRE_FRAMES];
        MPI_Request requests[2 * WIRE_FRAMES];
        int sends = wire_cut(&cluster->wire, &out, sent);
        int receives = wire_cut(&cluster->wire, &in, received);
        for (int i = 0; i < receives; i++) {
            MPI_Irecv((char *)received[i].data, (int)received[i].length, MPI_BYTE, sender, 0,
                      cluster->world, &requests[i]);
        }
        wire_pack(&cluster->wire, sent, sends);
        for (int i = 0; i < sends; i++) {
            MPI_Isend(sent[i].data, (int)sent[i].length, MPI_BYTE, receiver, 0, cluster->world,
                      &requests[receives + i]);
            context->meter.bytes_sent += sent[i].length;
        }

        MPI_Status statuses[2 * WIRE_FRAMES];
        int arrived[WIRE_FRAMES];
        MPI_Waitall(receives + sends, requests, statuses);
        for (int i = 0; i < receives; i++) {
            MPI_Get_count(&statuses[i], MPI_BYTE, &arrived[i]);
        }
        wire_unpack(&cluster->wire, received, arrived, receives);
    }
}

/* Moves the messages that are not framed, with all peers at once, a chunk for each at a time. */
static void move_chunks(Context *context) {
    Cluster *cluster = context->process->cluster;
    size_t chunk = context->chunk_sizes.chunk_bytes;
    for (size_t done = 0;; done += chunk) {
        int pending = 0;
        for (int step = 1; step < context->ranks; step++) {
            int peer = (context->rank + step) % context->ranks;
            Text in = cluster->receives[peer];
            Text out = cluster->sends[peer];
            if (in.length > done && !is_framed(context, peer, in)) {
                MPI_Irecv((char *)in.data + done, (int)SMALLER(chunk, in.length - done), MPI_BYTE,
                          peer, 0, cluster->world, &cluster->requests[pending++]);
            }
            if (out.length > done && !is_framed(context, peer, out)) {
                size_t size = SMALLER(chunk, out.length - done);
                MPI_Isend(out.data + done, (int)size, MPI_BYTE, peer, 0, cluster->world,
                          &cluster->requests[pending++]);
                context->meter.bytes_sent += size;
            }
        }
        if (!pending) {
            return;
        }
        MPI_Waitall(pending, cluster->requests, MPI_STATUSES_IGNORE);
    }
}

/* Moves cluster->sends into the other ranks' cluster->receives. Frames go to one peer at a time, so
 * that one staging area does for any number of ranks. */
static bool move_payload(Context *context) {
    const Cluster *cluster = context->process->cluster;
    move_chunks(context);
    for (int step = 1; step < context->ranks; step++) {
        int receiver = (context->rank + step) % context->ranks;
        int sender = (context->rank - step + context->ranks) % context->ranks;
        Text out = cluster->sends[receiver];
        Text in = cluster->receives[sender];
        move_frames(context, is_framed(context, receiver, out) ? out : (Text){0}, receiver,
                    is_framed(context, sender, in) ? in : (Text){0}, sender);
    }
    return !context->failed;
}

bool cluster_exchange(Arena *arena, const Text *outgoing, Text **incoming) {
    Context *context = arena_context(arena);
    Cluster *cluster = context->process->cluster;
    Text *received;
    TRY(ALLOCATE(arena, received, (size_t)context->ranks));
    received[context->rank] = outgoing[context->rank];
    *incoming = received;
    TRY(cluster_agree(context));
    if (context->ranks == 1) {
        return true;
    }

    for (int peer = 0; peer < context->ranks; peer++) {
        cluster->sends[peer] = outgoing[peer];
        cluster->sent_sizes[peer] = outgoing[peer].length;
    }
    MPI_Alltoall(cluster->sent_sizes, 1, MPI_UINT64_T, cluster->received_sizes, 1, MPI_UINT64_T,
                 cluster->world);
    for (int peer = 0; peer < context->ranks; peer++) {
        if (peer != context->rank) {
            received[peer].length = cluster->received_sizes[peer];
            TRY(ALLOCATE(arena, received[peer].data, received[peer].length));
        }
        cluster->receives[peer] = received[peer];
    }

    return cluster_agree(context) && move_payload(context);
}

bool cluster_exchange_buffers(Arena *arena, const Buffer *outgoing, Text **incoming) {
    int ranks = arena_context(arena)->ranks;
    Text *texts;
    TRY(ALLOCATE(arena, texts, (size_t)ranks));
    for (int peer = 0; peer < ranks; peer++) {
        texts[peer] = buffer_text(&outgoing[peer]);
    }
    return cluster_exchange(arena, texts, incoming);
}

/* Sends the same bytes to the first `receivers` ranks. */
static bool send_to_first(Arena *arena, int receivers, Text mine, Text **all) {
    Text *outgoing;
    TRY(ALLOCATE_ZEROED(arena, outgoing, (size_t)arena_context(arena)->ranks));
    for (int peer = 0; peer < receivers; peer++) {
        outgoing[peer] = mine;
    }
    return cluster_exchange(arena, outgoing, all);
}

bool cluster_gather_all(Arena *arena, Text mine, Text **all) {
    return send_to_first(arena, arena_context(arena)->ranks, mine, all);
}

bool cluster_gather(Arena *arena, Text mine, Text **all) {
    return send_to_first(arena, 1, mine, all);
}

bool cluster_broadcast(Arena *arena, int root, Text *bytes) {
    Context *context = arena_context(arena);
    Reducer length = {REDUCE_SUM, .word = context->rank == root ? bytes->length : 0};
    TRY(cluster_reduce(context, &length, 1));
    if (context->ranks == 1) {
        return true;
    }
    if (context->rank != root) {
        bytes->length = length.word;
        TRY(ALLOCATE(arena, bytes->data, bytes->length));
    }

    TRY(cluster_agree(context));
    size_t chunk = context->chunk_sizes.chunk_bytes;
    for (size_t done = 0; done < bytes->length; done += chunk) {
        MPI_Bcast((char *)bytes->data + done, (int)SMALLER(chunk, bytes->length - done), MPI_BYTE,
                  root, context->process->cluster->world);
    }
    return true;
}

static Text items_for(int peer, const void *items, size_t size, const uint64_t *starts) {
    return (Text){(const char *)items + starts[peer] * size,
                  (starts[peer + 1] - starts[peer]) * size};
}

bool cluster_transfer(Context *context, size_t size, const void *send, const uint64_t *send_starts,
                      void *receive, const uint64_t *receive_starts) {
    TRY(cluster_agree(context));
    Text own = items_for(context->rank, send, size, send_starts);
    if (own.length) {
        memcpy((char *)receive + receive_starts[context->rank] * size, own.data, own.length);
    }
    if (context->ranks > 1) {
        for (int peer = 0; peer < context->ranks; peer++) {
            context->process->cluster->sends[peer] = items_for(peer, send, size, send_starts);
            context->process->cluster->receives[peer] =
                items_for(peer, receive, size, receive_starts);
        }
        TRY(move_payload(context));
    }
    return true;
}
