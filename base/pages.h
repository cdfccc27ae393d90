/* Runs of huge pages, and the spare runs that a rank keeps to use again.
 *
 * A fresh page must be zeroed by the kernel and, in a virtual machine, found by the host. That can
 * cost more than a short program does. Everything here is local, and may be called from any
 * thread. Sizes are multiples of HUGE_PAGE. */
#pragma once

#include "base/language.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    HUGE_PAGE = 2 << 20,
    MOST_SPARES = 64,
};

/* A run of pages within one mapping. It is empty if `start` is NULL. */
typedef struct Pages {
    char *start;
    size_t size;
} Pages;

typedef struct Spares {
    pthread_mutex_t lock;
    atomic_size_t size; /* Of all runs. */
    size_t count;
    Pages runs[MOST_SPARES]; /* By falling size. */
} Spares;

/* Adds fresh pages, which read as zero, or unmaps the last ones. The run may move. If the system
 * refuses, this is false and the run is as it was; no error is recorded. */
MUST_CHECK bool pages_resize(Pages *pages, size_t size);

/* A spare run of that size or, failing that, the largest. It holds whatever it held before. */
Pages spares_take(Spares *spares, size_t size);

void spares_add(Spares *spares, Pages pages);

/* Unmaps spare pages until at most `size` bytes are left. */
void spares_trim(Spares *spares, size_t size);
