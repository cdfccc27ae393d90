#include "server/executor.h"

#include "base/cluster.h"
#include "server/evaluation.h"
#include "server/sources.h"

#include <math.h>
#include <sys/stat.h>

struct ServerExecutor {
    Arena *arena;
    Context *context;
    const ServerSettings *settings;
    Queue *queue;
    Instance *instances; /* One for each database of the settings. */
    Session model;       /* What each session begins as. */
    LIST_HEAD(, Client) clients;
    Arena *scratch; /* Of one call. */
    Reply reply;
    ResultSink result_sink;
};

/* Refuses a database that is served twice, since the process would wait for its own lock. */
static bool check_distinct(const ServerExecutor *executor, size_t index) {
    const ServedDatabase *all = executor->settings->databases.items;
    struct stat own;
    struct stat other;
    for (size_t i = 0; i < index && stat(all[index].path, &own) == 0; i++) {
        TRY(stat(all[i].path, &other) != 0 || own.st_dev != other.st_dev ||
            own.st_ino != other.st_ino ||
            fail(executor->context, ERROR_SYNTAX, "%s and %s are one database; serve it once",
                 all[i].name, all[index].name));
    }
    return true;
}

static bool open_databases(ServerExecutor *executor, Algorithms plugins) {
    const ServerSettings *settings = executor->settings;
    TRY(ALLOCATE_ZEROED(executor->arena, executor->instances, settings->databases.count));
    for (size_t i = 0; i < settings->databases.count; i++) {
        const char *path = settings->databases.items[i].path;
        TRY(instance_open(&executor->instances[i], executor->arena, path, !settings->read_only) &&
            check_distinct(executor, i));
        executor->instances[i].plugins = plugins;
    }
    return true;
}

ServerExecutor *executor_open(Arena *arena, const ServerSettings *settings, Queue *queue,
                              Algorithms plugins) {
    ServerExecutor *executor;
    if (!ALLOCATE(arena, executor, 1)) {
        return NULL;
    }
    *executor = (ServerExecutor){arena, arena_context(arena), settings, queue,
                                 .model = session_of(NULL, arena)};
    executor->result_sink = reply_result_sink(&executor->reply);
    Session *model = &executor->model;
    model->quiet = true;
    model->options.sink = &executor->result_sink;
    model->messages = reply_warning_sink(&executor->reply);
    bool opened = (executor->scratch = arena_child(arena)) &&
                  (model->results = results_open(arena, model->options)) &&
                  open_databases(executor, plugins);
    return opened ? executor : NULL;
}

static Client *find_client(const ServerExecutor *executor, uint64_t number) {
    Client *client = LIST_FIRST(&executor->clients);
    while (client && client->number != number) {
        client = LIST_NEXT(client, link);
    }
    return client;
}

/* The client is made in the call's arena, and is kept only once all ranks have it. */
static Client *make_client(const ServerExecutor *executor, uint64_t number, int database) {
    Arena *arena = arena_child(executor->scratch);
    Client *client;
    if (!arena || !ALLOCATE(arena, client, 1)) {
        return NULL;
    }
    *client = (Client){.arena = arena, number, database, executor->model};
    client->session.instance = &executor->instances[database];
    client->session.variables = (Variables){{{arena}}};
    return client;
}

static void close_client(Client *client) {
    if (client) {
        session_roll_back(&client->session);
        LIST_REMOVE(client, link);
        arena_close(client->arena);
    }
}

/* Decodes a request on all ranks, and finds or makes its client. `*status` is the one to send if
 * the request then proves to be wrong. */
static bool prepare(ServerExecutor *executor, Text message, Evaluation *evaluation,
                    Status *status) {
    Arena *arena = executor->scratch;
    const CallHeader *header = evaluation->header;
    Client *client = evaluation->client;
    SourceChoice choice;
    *status = STATUS_INVALID_ARGUMENTS;
    bool is_sound = cluster_broadcast(arena, 0, &message) &&
                    request_read(arena, header->encoding, message, &evaluation->request) &&
                    source_choose(arena, executor->settings, &evaluation->request,
                                  client ? client->database : -1, &choice) &&
                    (client || (client = make_client(executor, header->session, choice.database)));
    TRY(cluster_agree(executor->context) && is_sound);
    if (header->session && !evaluation->client) {
        arena_move(client->arena, executor->arena);
        LIST_INSERT_HEAD(&executor->clients, client, link);
    }

    *status =
        evaluation->request.operation == OPERATION_EVAL ? STATUS_EVALUATION : STATUS_SERVER_ERROR;
    evaluation->client = client;
    evaluation->source_names = choice.names;
    client->session.write_ban = executor->settings->read_only
                                    ? "the server was started with --read-only"
                                : header->is_get ? "it came by HTTP's GET; send it by POST"
                                                 : NULL;
    return true;
}

static void run_request(ServerExecutor *executor, const CallHeader *header, Text message) {
    Evaluation evaluation = {executor->scratch,       header,
                             &executor->reply,        &executor->result_sink,
                             executor->model.timeout, find_client(executor, header->session)};
    Status status;
    bool succeeded =
        prepare(executor, message, &evaluation, &status) && evaluation_run(&evaluation);
    succeeded = cluster_agree(executor->context) && succeeded;
    if (evaluation.client) {
        client_end_request(evaluation.client, succeeded);
    }
    if (succeeded) {
        reply_succeed(&executor->reply);
    } else {
        reply_fail(&executor->reply, executor->context, status);
    }
}

/* On rank 0. The session whose transaction is the next to have been idle for too long, or NULL. */
static Client *next_to_expire(const ServerExecutor *executor) {
    Client *first = NULL;
    Client *client;
    int64_t transactions = 0;
    LIST_FOREACH(client, &executor->clients, link) {
        bool is_open = client->session.transaction == TRANSACTION_OPEN;
        transactions += is_open;
        if (is_open && (!first || client->last_request < first->last_request) &&
            !queue_has_session(executor->queue, client->number)) {
            first = client;
        }
    }
    if (executor->queue->metrics) {
        executor->queue->metrics->transactions = transactions;
    }
    return first;
}

/* On rank 0. Waits for the next call. `*call` is NULL if a transaction expires or the server
 * stops. */
static CallHeader await_call(const ServerExecutor *executor, QueuedCall **call) {
    for (*call = NULL;;) {
        const Client *idle = next_to_expire(executor);
        double deadline =
            idle ? idle->last_request + executor->settings->limits.idle_transaction : INFINITY;
        bool has_ended;
        if (clock_seconds() >= deadline) {
            return (CallHeader){CALL_EXPIRE_TRANSACTION, .session = idle->number};
        }
        if ((*call = queue_take(executor->queue, deadline, &has_ended)) || has_ended) {
            return *call ? (*call)->header : (CallHeader){CALL_STOP};
        }
    }
}

/* Broadcasts rank 0's header by a reduction, which allocates nothing and so cannot run out of
 * memory. */
static CallHeader share_header(Context *context, CallHeader header) {
    uint64_t words[sizeof header / sizeof(uint64_t)] = {0};
    if (context->rank == 0) {
        memcpy(words, &header, sizeof words);
    }
    cluster_idle(context);
    if (!cluster_reduce_words(context, REDUCE_OR, words, LENGTH(words))) {
        return (CallHeader){CALL_STOP};
    }
    memcpy(&header, words, sizeof words);
    return header;
}

static void run_call(ServerExecutor *executor, const CallHeader *header, QueuedCall *call) {
    executor->reply = (Reply){executor->scratch,
                              &header->addressee,
                              call,
                              executor->queue,
                              executor->settings->limits.buffered,
                              .batch = {executor->scratch},
                              .warning_lock = PTHREAD_MUTEX_INITIALIZER};
    if (header->kind == CALL_REQUEST) {
        run_request(executor, header, call ? call->message : (Text){0});
    } else if (header->kind == CALL_EXPIRE_TRANSACTION) {
        client_expire(find_client(executor, header->session),
                      executor->settings->limits.idle_transaction);
    } else {
        close_client(find_client(executor, header->session));
        reply_succeed(&executor->reply);
    }
    arena_clear(executor->scratch);
}

void executor_serve(ServerExecutor *executor) {
    for (;;) {
        context_reset(executor->context);
        QueuedCall *call = NULL;
        CallHeader header = share_header(
            executor->context, executor->queue ? await_call(executor, &call) : (CallHeader){0});
        if (header.kind == CALL_STOP) {
            break;
        }
        run_call(executor, &header, call);
        if (call) {
            queue_finish(executor->queue);
        }
    }
    while (!LIST_EMPTY(&executor->clients)) {
        close_client(LIST_FIRST(&executor->clients));
    }
    for (size_t i = 0; i < executor->settings->databases.count; i++) {
        instance_close(&executor->instances[i]);
    }
}
