/* What the files that implement base/cluster.h share. It is the engine's only way to MPI, and is
 * included only within this folder. */
#pragma once

#include "base/cluster.h"
#include "base/cluster/wire.h"

#include <mpi.h>
#include <sched.h>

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

/* Local. Sets `agreement_type` and `agreement_operation`. */
void cluster_define_agreement(Cluster *cluster);
