#include "threads.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>

/* Until glibc 2.42, isalpha() and its like have no tables on a thread that another copy made. */
void thread_enter_module(void) {
    uselocale(LC_GLOBAL_LOCALE);
}

/* Each copy of glibc numbers its thread-specific keys from 0, yet both keep the values in one array
 * (glibc's bug 24776). The libraries in this namespace get the functions below instead, which keep
 * theirs apart. Destructors are not run: Shoal's threads last as long as the process. */
enum {
    MOST_KEYS = 256
};

static atomic_uint key_count;
static _Thread_local const void *values[MOST_KEYS];

int pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    (void)destructor;
    *key = key_count++;
    return *key < MOST_KEYS ? 0 : EAGAIN;
}

int pthread_key_delete(pthread_key_t key) {
    (void)key;
    return 0;
}

void *pthread_getspecific(pthread_key_t key) {
    return (void *)values[key];
}

int pthread_setspecific(pthread_key_t key, const void *value) {
    values[key] = value;
    return 0;
}
