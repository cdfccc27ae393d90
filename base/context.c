#include "base/context.h"

#include "base/budget.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The value of an environment variable, which may lower `usual` but not raise it. */
static size_t lowered_by_environment(const char *variable, size_t usual) {
    const char *text = getenv(variable);
    size_t size = text ? strtoull(text, NULL, 10) : usual;
    return SMALLER(size, usual);
}

static size_t chunk_size(const char *variable, size_t usual) {
    size_t size = lowered_by_environment(variable, usual);
    return size ? size : usual;
}

/* /tmp comes last, since it often lies in memory. */
static const char *temporary_folder(void) {
    const char *folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    for (size_t i = 0; i < LENGTH(folders); i++) {
        if (folders[i] && access(folders[i], W_OK | X_OK) == 0) {
            return folders[i];
        }
    }
    return NULL;
}

Context *process_init(Process *process) {
    *process = (Process){
        .ranks = 1,
        .host_ranks = 1,
        .threads = 1,
        .memory.limit = SIZE_MAX,
        .memory.spares.lock = PTHREAD_MUTEX_INITIALIZER,
        .memory.eviction_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
        .context.process = process,
        .spill_folder = temporary_folder(),
        .cache_limit = SIZE_MAX,
        .chunk_sizes.chunk_bytes = chunk_size("SHOAL_CHUNK_BYTES", 256U << 20),
        .chunk_sizes.piece_bytes = chunk_size("SHOAL_PIECE_BYTES", 4U << 20),
        .chunk_sizes.part_rows = chunk_size("SHOAL_PART_ROWS", 1U << 16),
        .chunk_sizes.small_bytes = chunk_size("SHOAL_SMALL_BYTES", 256),
        .chunk_sizes.batch_rows = chunk_size("SHOAL_BATCH_ROWS", 1U << 12),
        .chunk_sizes.tile_edges = chunk_size("SHOAL_TILE_EDGES", 1U << 20),
        .chunk_sizes.cached_elements = chunk_size("SHOAL_CACHED_ELEMENTS", 1U << 20),
        .chunk_sizes.replica_values = chunk_size("SHOAL_REPLICA_VALUES", 1U << 22),
        .chunk_sizes.spill_bytes = chunk_size("SHOAL_SPILL_BYTES", SIZE_MAX),
        .chunk_sizes.progress_milliseconds =
            lowered_by_environment("SHOAL_PROGRESS_MILLISECONDS", 10000),
    };
    TAILQ_INIT(&process->memory.pinned);
    TAILQ_INIT(&process->memory.unpinned);
    context_reset(&process->context);
    return &process->context;
}

void context_reset(Context *context) {
    Process *process = context->process;
    *context = (Context){
        .process = process,
        .rank = process->rank,
        .ranks = process->ranks,
        .threads = process->threads,
        .chunk_sizes = process->chunk_sizes,
        .budget.limit = process->memory.limit,
        .cancellation.lock = PTHREAD_MUTEX_INITIALIZER,
        .error_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    meter_restart(context);
}

void context_record_error(Context *context, ErrorKind kind, uint64_t position, const char *format,
                          ...) {
    int cause = errno;
    pthread_mutex_lock(&context->error_lock);
    bool earlier = position && position < context->error.position && !context->failure_agreed;
    if (!context->failed || earlier) {
        va_list arguments;
        va_start(arguments, format);
        errno = cause;
        vsnprintf(context->error.message, sizeof context->error.message, format, arguments);
        va_end(arguments);
        context->error.kind = kind;
        context->error.shortage.needed = 0;
        context->error.position = position;
        context->failed = true;
    }
    pthread_mutex_unlock(&context->error_lock);
}

void context_recover(Context *context) {
    context->failed = false;
    context->failure_agreed = false;
}

const char *error_kind_name(ErrorKind kind) {
    static const char *const names[] = {"syntax",   "invalid", "unsupported", "limit",   "io",
                                        "internal", "limit",   "invalid",     "invalid", "invalid"};
    return names[kind];
}

static void print_line(const Context *context, void (*take)(void *, const char *),
                       const char *prefix, const char *format, va_list arguments) {
    char line[2048];
    vsnprintf(line, sizeof line, format, arguments);
    if (take) {
        take(context->messages.closure, line);
    } else {
        fprintf(stderr, "%s%s%s\n", context->progress.bar_is_up ? ERASE_LINE : "", prefix, line);
    }
}

void notify(const Context *context, const char *format, ...) {
    if (context->rank == 0 && !context->quiet && !context->muted) {
        va_list arguments;
        va_start(arguments, format);
        print_line(context, context->messages.take_notice, "", format, arguments);
        va_end(arguments);
    }
}

void warn(const Context *context, const char *format, ...) {
    if (context->rank == 0 && !context->muted) {
        va_list arguments;
        va_start(arguments, format);
        print_line(context, context->messages.take_warning, "warning: ", format, arguments);
        va_end(arguments);
    }
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int64_t clock_epoch_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

Phase meter_enter(Context *context, Phase phase) {
    Meter *meter = &context->meter;
    Phase ended = meter->phase;
    double now = clock_seconds();
    meter->seconds[ended] += now - meter->phase_began;
    meter->phase_began = now;
    meter->phase = phase;
    return ended;
}

void meter_restart(Context *context) {
    context->meter = (Meter){.phase = PHASE_COMPUTE, .phase_began = clock_seconds()};
    context->budget.peak = budget_used(context);
}
