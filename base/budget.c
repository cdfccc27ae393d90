#include "base/budget.h"

#include "base/evictable.h"

#include <malloc.h>
#include <stdio.h>

enum {
    MEGABYTE = 1 << 20,
    LEAST_TRIMMED = 8 * MEGABYTE,
};

static bool run_out(Context *context, size_t needed) {
    size_t limit = context->budget.limit;
    Error error = {ERROR_LIMIT, .shortage = {needed, limit}};
    snprintf(error.message, sizeof error.message,
             "out of memory: rank %d needs at least %zu MB and may use %zu MB; " USUAL_REMEDY,
             context->rank, (size_t)divide_up(needed, MEGABYTE), limit / MEGABYTE);
    pthread_mutex_lock(&context->error_lock);
    if (!context->failed) {
        context->error = error;
        context->failed = true;
    }
    pthread_mutex_unlock(&context->error_lock);
    return false;
}

static void raise_to(atomic_size_t *mark, size_t size) {
    size_t old = *mark;
    while (size > old && !atomic_compare_exchange_weak(mark, &old, size)) {
    }
}

static void trim_spares(Memory *memory, size_t charged) {
    size_t highest = memory->highest;
    spares_trim(&memory->spares, SMALLER(charged, highest - SMALLER(charged, highest)));
}

bool budget_charge(Context *context, size_t size) {
    Memory *memory = &context->process->memory;
    size_t limit = context->budget.limit;
    size_t charged = atomic_fetch_add(&memory->charged, size) + size;
    if (charged > limit && (charged = evictables_make_room(memory, limit)) > limit) {
        memory->charged -= size;
        return run_out(context, charged);
    }
    raise_to(&context->budget.peak, charged - SMALLER((size_t)memory->evictable, charged));
    raise_to(&memory->highest, charged);
    trim_spares(memory, charged);

    /* What was freed may stay resident in malloc's heaps, where large blocks cannot reuse it. */
    size_t idle = memory->freed;
    size_t room = limit - charged;
    if (idle > LARGER(room - SMALLER(room, (size_t)memory->spares.size), LEAST_TRIMMED) &&
        atomic_compare_exchange_strong(&memory->freed, &idle, 0)) {
        malloc_trim(0);
    }
    return true;
}

void budget_credit(Context *context, size_t size, bool heap) {
    Memory *memory = &context->process->memory;
    trim_spares(memory, atomic_fetch_sub(&memory->charged, size) - size);
    if (heap) {
        memory->freed += size;
    }
}

void budget_retire(Context *context, Pages pages, size_t charged) {
    spares_add(&context->process->memory.spares, pages);
    budget_credit(context, charged, false);
}

bool budget_explain(Context *context, const char *claim, size_t needed, const char *remedy) {
    Error *error = &context->error;
    if (budget_ran_out(context)) {
        snprintf(error->message, sizeof error->message,
                 "out of memory: %s %zu MB on a rank, which may use %zu MB; %s", claim,
                 (size_t)divide_up(LARGER(needed, error->shortage.needed), MEGABYTE),
                 error->shortage.limit / MEGABYTE, remedy);
    }
    return false;
}
