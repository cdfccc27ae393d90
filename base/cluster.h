/* The ranks of a job, and everything that passes between them.
 *
 * All functions here are collective. Each begins with the same agreement, a small reduction that
 * carries every rank's failure flag. So a rank that has failed need not know what the others are
 * about to do: whichever function it calls next, normally cluster_agree, meets theirs, and all
 * return false with the same error. From then until context_recover, they do not communicate. */
#pragma once

#include "base/buffer.h"

/* Joins the other ranks if a launcher started this process, and sets the rank, the number of ranks
 * and the default number of threads. Fails if the launcher is not one that MPI can work with. */
MUST_CHECK bool cluster_join(Context *context);

/* Replaces cluster_join in a program that runs MPI itself. The ranks are those of the MPI_Comm at
 * `communicator`, which is duplicated, and cluster_leave does not end MPI. MPI_COMM_NULL gives a
 * single rank. With `is_whole_job`, the ranks are checked against the launcher and share out its
 * cores, as in cluster_join. */
MUST_CHECK bool cluster_borrow(Context *context, const void *communicator, bool is_whole_job);

void cluster_leave(Context *context);

/* Call it once the number of threads is set. It moves the threads to the rank's share of the cores,
 * and decides from `link_speed` whether large messages between hosts are worth compressing. That is
 * the bytes that a host can send in a second; if it is 0, it is measured. */
MUST_CHECK bool cluster_tune(Context *context, size_t link_speed);

typedef struct Network {
    int hosts;
    uint64_t link_speed; /* 0 on one host. */
} Network;

/* Local. */
Network cluster_network(const Context *context);

/* Whether no rank has failed. */
MUST_CHECK bool cluster_agree(Context *context);

/* As cluster_agree, before a step that cannot be undone: afterwards the statement cannot be
 * cancelled. */
MUST_CHECK bool cluster_agree_to_finish(Context *context);

/* Waits, mostly asleep, until all ranks have called it. For when rank 0 waits for a user. */
void cluster_idle(Context *context);

typedef enum ReducerKind {
    REDUCE_SUM, /* Of `word`. It stays at UINT64_MAX rather than wrap. */
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_OR,
    REDUCE_REAL_SUM, /* Of `real`. */
    REDUCE_REAL_MIN,
    REDUCE_REAL_MAX,
} ReducerKind;

typedef struct Reducer {
    ReducerKind kind;
    union {
        uint64_t word;
        double real;
    };
} Reducer;

enum {
    MOST_REDUCERS = 12
};

/* Local. A reducer that holds the identity of its operation. */
Reducer reducer_empty(ReducerKind kind);

/* Local. Folds `other` into `reducer`. */
void reducer_fold(Reducer *reducer, Reducer other);

/* Reduces up to MOST_REDUCERS values in place, within the agreement itself. */
MUST_CHECK bool cluster_reduce(Context *context, Reducer *reducers, size_t count);

/* Reduces any number of words in place, all by one of the first four kinds. Sums must fit. */
MUST_CHECK bool cluster_reduce_words(Context *context, ReducerKind kind, uint64_t *words,
                                     size_t count);

/* `all` receives the `size` bytes at `mine` of each rank in turn. For a few words. */
MUST_CHECK bool cluster_gather_fixed(Context *context, const void *mine, size_t size, void *all);

/* The sum of `mine` over the ranks before this one, and over all. */
MUST_CHECK bool cluster_prefix(Context *context, uint64_t mine, uint64_t *before, uint64_t *total);

/* In the functions below, what is received lies in `arena`, aligned to 8 bytes, except that a
 * rank's bytes for itself are not copied. Messages are cut into chunks, so any size will do. */

/* Gives every rank the `bytes` of `root`. */
MUST_CHECK bool cluster_broadcast(Arena *arena, int root, Text *bytes);

/* Gives every rank the bytes of every rank, as an array by rank. */
MUST_CHECK bool cluster_gather_all(Arena *arena, Text mine, Text **all);

/* Gives rank 0 the bytes of every rank; elsewhere `all` holds empty texts. */
MUST_CHECK bool cluster_gather(Arena *arena, Text mine, Text **all);

/* Sends outgoing[r] to each rank r; (*incoming)[r] is what r sent here. */
MUST_CHECK bool cluster_exchange(Arena *arena, const Text *outgoing, Text **incoming);
MUST_CHECK bool cluster_exchange_buffers(Arena *arena, const Buffer *outgoing, Text **incoming);

/* An exchange whose sizes both sides know. Items of `size` bytes from send_starts[r] up to
 * send_starts[r + 1] go to rank r, whose own land from receive_starts[r] on. */
MUST_CHECK bool cluster_transfer(Context *context, size_t size, const void *send,
                                 const uint64_t *send_starts, void *receive,
                                 const uint64_t *receive_starts);
