/* The agreement with which every collective function begins, and the reductions of a few words. */
#include "base/cancellation.h"
#include "base/cluster/state.h"

#include <math.h>
#include <time.h>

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

void cluster_define_agreement(Cluster *cluster) {
    MPI_Type_contiguous(sizeof(Agreement), MPI_BYTE, &cluster->agreement_type);
    MPI_Type_commit(&cluster->agreement_type);
    MPI_Op_create(merge_agreements, true, &cluster->agreement_operation);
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
