/* `shoal serve`. The main threads of all ranks run the statements. Rank 0 has three more threads,
 * which never call MPI: one for the network, one to check passwords, and one for the statements on
 * jobs, which must not wait for the job that they are to show or stop. */
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/spill.h"
#include "loader/output_guard.h"
#include "programs/plugin/plugin.h"
#include "server/commands.h"
#include "server/executor.h"
#include "server/network/gateway.h"

#include <errno.h>
#include <math.h>

enum {
    /* The calls that may wait for the thread of jobs, or that of passwords. */
    MOST_SIDE_CALLS = 256
};

typedef struct Server {
    ServerSettings settings;
    Metrics metrics;
    Queues queues;
    Credentials *credentials;
    Gateway *gateway;
    ServerExecutor *executor;

    Process jobs_process; /* This and the next two run the statements on jobs, on rank 0 alone. */
    Arena *jobs_arena;
    ServerExecutor *jobs_executor;

    pthread_t threads[3];
    size_t thread_count;
} Server;

static sigset_t stopping_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGUSR1); /* The one that mpirun passes on without ending the job. */
    return signals;
}

void serve_block_signals(void) {
    sigset_t signals = stopping_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void *check_passwords(void *data) {
    Server *server = data;
    Queue *queue = &server->queues.passwords;
    for (const QueuedCall *call; (call = queue_take(queue, INFINITY, &(bool){0}));) {
        Text user = text_of(call->message.data);
        Text password = text_from(call->message, user.length + 1);
        bool accepted = credentials_check(server->credentials, user, password);
        outbox_add_login_result(call->outbox,
                                accepted ? LOGIN_RESULT_ACCEPTED : LOGIN_RESULT_REJECTED);
        queue_finish(queue);
    }
    return NULL;
}

static void *run_job_statements(void *data) {
    executor_serve(((Server *)data)->jobs_executor);
    return NULL;
}

static void *run_network(void *data) {
    gateway_serve(((Server *)data)->gateway);
    return NULL;
}

static bool start_thread(Server *server, Context *context, void *(*run)(void *)) {
    errno = pthread_create(&server->threads[server->thread_count], NULL, run, server);
    server->thread_count += !errno;
    return !errno || fail_system(context, "start", "a thread");
}

static bool open_jobs_executor(Server *server, Context *context) {
    Context *jobs_context = process_init(&server->jobs_process);
    jobs_context->quiet = true;
    return ((server->jobs_arena = arena_open(jobs_context)) &&
            output_guard_open(server->jobs_arena, server->settings.databases.items->path) &&
            output_guard_confine(jobs_context, NULL) &&
            (server->jobs_executor = executor_open(server->jobs_arena, &server->settings,
                                                   &server->queues.jobs, (Algorithms){0}))) ||
           fail(context, jobs_context->error.kind, "%s", jobs_context->error.message);
}

/* On rank 0. What can be refused is refused here, before a database is created. */
static bool open_network(Server *server, Arena *arena) {
    const ServerSettings *settings = &server->settings;
    Context *context = arena_context(arena);
    queue_init(&server->queues.statements, (size_t)settings->limits.queued, &server->metrics,
               context->process);
    queue_init(&server->queues.jobs, MOST_SIDE_CALLS, NULL, &server->jobs_process);
    queue_init(&server->queues.passwords,
               LARGER(MOST_SIDE_CALLS, (size_t)settings->limits.connections), NULL, NULL);
    sigset_t signals = stopping_signals();
    return (!settings->credentials ||
            (server->credentials = credentials_read(arena, settings->credentials))) &&
           (server->gateway =
                gateway_open(arena, settings, server->credentials, &server->queues, &signals));
}

static bool open_server(Server *server, Invocation *invocation) {
    Arena *arena = invocation->arena;
    Context *context = arena_context(arena);
    const char *spill_folder = arguments_value(&invocation->arguments, "--spill");
    TRY(server_settings_read(invocation, &server->settings) &&
        spill_check_folder(context, spill_folder));
    context->process->spill_folder = spill_folder ? spill_folder : context->process->spill_folder;

    Algorithms plugins = {0};
    VECTOR_EACH(argument, &invocation->arguments) {
        TRY(strcmp(argument->flag->name, "--plugin") != 0 ||
            plugin_load(arena, argument->value, &plugins));
    }
    const char *const secrets[] = {server->settings.credentials, server->settings.certificate,
                                   server->settings.key};
    for (size_t i = 0; i < LENGTH(secrets); i++) {
        TRY(!secrets[i] || output_guard_add_input(context, secrets[i]));
    }
    TRY(output_guard_confine(context, server->settings.files));

    bool leads = context->rank == 0;
    TRY((!leads || open_network(server, arena)) && cluster_agree(context));
    TRY(server->executor = executor_open(arena, &server->settings,
                                         leads ? &server->queues.statements : NULL, plugins));
    return !leads || (open_jobs_executor(server, context) &&
                      start_thread(server, context, run_job_statements) &&
                      start_thread(server, context, check_passwords));
}

bool serve_run(Invocation *invocation) {
    Context *context = arena_context(invocation->arena);
    cancellation_end(context); /* Each statement is timed by itself. */
    context->process->draws_bar = false;
    Server server = {0};
    bool opened = open_server(&server, invocation);
    opened = cluster_agree(context) && opened;
    opened = opened && (!server.gateway || start_thread(&server, context, run_network));
    opened = cluster_agree(context) && opened;
    if (opened) {
        if (server.gateway) {
            gateway_announce(server.gateway, context);
        }
        executor_serve(server.executor);
    }

    queue_close(&server.queues.jobs);
    queue_close(&server.queues.passwords);
    for (size_t i = 0; i < server.thread_count; i++) {
        pthread_join(server.threads[i], NULL);
    }
    gateway_close(server.gateway);
    arena_close(server.jobs_arena);
    return opened;
}
