#include "server/network/gateway.h"

#include "server/network/http.h"
#include "server/network/http_guard.h"
#include "server/network/websocket.h"

#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    TICK_MICROSECONDS = 100000,
    MOST_SURPLUS = 64,         /* Connections over the limit that may wait to be told so. */
    OTHER_DESCRIPTORS = 16384, /* For the store, and MPI. */
    FEWEST_OTHER_DESCRIPTORS = 512,
    READ_BYTES = 64 << 10,
    HANDSHAKE_SECONDS = 10,
    KEEP_ALIVE_SECONDS = 60,
    FLUSH_SECONDS = 2, /* For the last responses, once the time to drain is over. */

    /* Requests that have come and are not done may take so much memory. A request is several times
     * larger while it is decoded. */
    LEAST_INCOMING_BYTES = 512 << 20,
    INCOMING_MESSAGES = 48,
};

#define PROTOCOL "gremlin"

/* Turns off Nagle's algorithm, and turns on keep-alives to detect a peer that has gone. */
static void tune_socket(int socket) {
    static const int OPTIONS[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60}, {IPPROTO_TCP, TCP_KEEPINTVL, 10},
        {IPPROTO_TCP, TCP_KEEPCNT, 6},
    };
    for (size_t i = 0; i < LENGTH(OPTIONS); i++) {
        setsockopt(socket, OPTIONS[i][0], OPTIONS[i][1], &OPTIONS[i][2], sizeof(int));
    }
}

static void accept_connection(Gateway *gateway, int listener) {
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
        return;
    }
    if (gateway->metrics->connections >= gateway->settings->limits.connections + MOST_SURPLUS) {
        close(socket);
        return;
    }
    tune_socket(socket);
    struct lws *wsi = lws_adopt_socket_vhost(gateway->host, socket);
    Connection *connection = wsi ? connection_open(gateway) : NULL;
    if (connection) {
        connection->wsi = wsi;
        lws_set_opaque_user_data(wsi, connection);
    }
}

static void cancel_all(Gateway *gateway) {
    gateway->has_cancelled = true;
    gateway->drain_deadline = clock_seconds();
    queue_abandon(&gateway->queues->statements, NULL);
    queue_abandon(&gateway->queues->jobs, NULL);
}

/* The first signal lets the requests finish, and a second cancels them. A launcher may repeat the
 * first at once. */
static void take_signal(Gateway *gateway) {
    struct signalfd_siginfo signal;
    double drain = gateway->settings->limits.drain;
    if (read(gateway->signals, &signal, sizeof signal) != sizeof signal) {
        return;
    }
    if (gateway->drain_deadline == 0) {
        gateway->drain_deadline = clock_seconds() + drain;
    } else if (!gateway->has_cancelled && clock_seconds() > gateway->drain_deadline - drain + 0.2) {
        cancel_all(gateway);
    }
}

static void take_outbox_events(Gateway *gateway) {
    for (OutboxEvent event; outboxes_take_event(&gateway->outboxes, &event);) {
        Connection *connection = event.owner;
        if (event.login_result) {
            connection_finish_login(connection, event.login_result);
        }
        if (event.is_broken) {
            connection_drop(connection);
        } else if (outbox_first(connection->outbox)) {
            http_resume(connection);
            lws_callback_on_writable(connection->wsi);
        }
    }
}

static bool serve_connection(Connection *connection, enum lws_callback_reasons reason, void *data,
                             size_t size) {
    switch (reason) {
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return http_upgrade(connection, data);
    case LWS_CALLBACK_HTTP:
        return http_begin(connection);
    case LWS_CALLBACK_HTTP_BODY:
        http_receive(connection, (Text){data, size});
        return true;
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
        return http_end(connection);
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return http_send(connection);
    case LWS_CALLBACK_ESTABLISHED:
        connection->is_websocket = true;
        return true;
    case LWS_CALLBACK_RECEIVE:
        websocket_receive(connection, (Text){data, size});
        return true;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return websocket_send(connection);
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY:
        lws_set_opaque_user_data(connection->wsi, NULL);
        connection_close(connection);
        return true;
    default:
        return true;
    }
}

static int handle_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *data,
                        size_t size) {
    Gateway *gateway = lws_context_user(lws_get_context(wsi));
    switch (reason) {
    case LWS_CALLBACK_OPENSSL_LOAD_EXTRA_SERVER_VERIFY_CERTS:
        return !SSL_CTX_set_min_proto_version(user, TLS1_2_VERSION);
    case LWS_CALLBACK_EVENT_WAIT_CANCELLED:
        take_outbox_events(gateway);
        return 0;
    case LWS_CALLBACK_RAW_RX_FILE:
        if (lws_get_socket_fd(wsi) == gateway->signals) {
            take_signal(gateway);
        } else {
            accept_connection(gateway, lws_get_socket_fd(wsi));
        }
        return 0;
    default: {
        Connection *connection = lws_get_opaque_user_data(wsi);
        if (!connection) {
            return reason == LWS_CALLBACK_HTTP || reason == LWS_CALLBACK_HTTP_CONFIRM_UPGRADE ? -1
                                                                                              : 0;
        }
        return serve_connection(connection, reason, data, size) ? 0 : -1;
    }
    }
}

static bool is_idle(const Gateway *gateway) {
    return queue_is_idle(&gateway->queues->statements) && queue_is_idle(&gateway->queues->jobs);
}

static void drain(Gateway *gateway) {
    if (!gateway->has_cancelled && clock_seconds() > gateway->drain_deadline) {
        cancel_all(gateway);
    }
    if (!gateway->is_closing && is_idle(gateway)) {
        gateway->is_closing = true;
        gateway->drain_deadline = LARGER(gateway->drain_deadline, clock_seconds());
    }
    Connection *connection;
    LIST_FOREACH(connection, &gateway->connections, link) {
        if (gateway->is_closing && !connection->is_websocket && !connection->http.is_open) {
            connection_drop(connection);
        } else if (gateway->is_closing && connection->is_websocket) {
            lws_callback_on_writable(connection->wsi);
        }
    }
}

static void tick(lws_sorted_usec_list_t *timer) {
    Gateway *gateway = lws_container_of(timer, Gateway, timer);
    queue_check_deadlines(&gateway->queues->statements);
    queue_check_deadlines(&gateway->queues->jobs);
    Connection *connection;
    LIST_FOREACH(connection, &gateway->connections, link) {
        if (!connection_check_timeouts(connection) || !http_check_peer(connection)) {
            connection_drop(connection);
        }
    }
    if (gateway->drain_deadline > 0) {
        drain(gateway);
    }
    lws_sul_schedule(gateway->library, 0, timer, tick, TICK_MICROSECONDS);
    if (gateway->is_closing) {
        lws_cancel_service(gateway->library);
    }
}

static bool is_done(const Gateway *gateway) {
    return gateway->is_closing && (LIST_EMPTY(&gateway->connections) ||
                                   clock_seconds() > gateway->drain_deadline + FLUSH_SECONDS);
}

void gateway_serve(Gateway *gateway) {
    tick(&gateway->timer);
    while (!is_done(gateway) && lws_service(gateway->library, 0) >= 0) {
    }
    lws_sul_cancel(&gateway->timer);
    for (Connection *connection = LIST_FIRST(&gateway->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        lws_set_opaque_user_data(connection->wsi, NULL);
        connection_close(connection);
    }
    queue_close(&gateway->queues->statements);
}

/* Sets the limit on open files to what the server needs. libwebsockets sizes its tables by it, so
 * one that is far too high is lowered. */
static bool allow_descriptors(Context *context, int64_t connections) {
    struct rlimit limit;
    TRY(getrlimit(RLIMIT_NOFILE, &limit) == 0 ||
        fail_system(context, "read", "the limit on open files"));
    rlim_t needed = (rlim_t)connections + MOST_SURPLUS;
    TRY(limit.rlim_max >= needed + FEWEST_OTHER_DESCRIPTORS ||
        fail(context, ERROR_LIMIT,
             "a process may open only %lu files; lower --max-connections, or raise `ulimit -n`",
             (unsigned long)limit.rlim_max));
    limit.rlim_cur = SMALLER(limit.rlim_max, needed + OTHER_DESCRIPTORS);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           fail_system(context, "set", "the limit on open files");
}

static void free_tls(void *tls) {
    SSL_CTX_free(tls);
}

/* Loads the certificate and key to report their faults, which libwebsockets would only log. */
static bool check_certificate(Gateway *gateway, Arena *arena) {
    const ServerSettings *settings = gateway->settings;
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    TRY(arena_defer(arena, free_tls, tls));
    bool has_certificate =
        tls && SSL_CTX_use_certificate_chain_file(tls, settings->certificate) == 1;
    if (has_certificate && SSL_CTX_use_PrivateKey_file(tls, settings->key, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(tls) == 1) {
        return (gateway->certificate = SSL_CTX_get0_certificate(tls));
    }
    unsigned long fault = ERR_get_error();
    const char *cause =
        ERR_SYSTEM_ERROR(fault) ? strerror(ERR_GET_REASON(fault)) : ERR_reason_error_string(fault);
    return fail(arena_context(arena), ERROR_INVALID, "cannot use %s as the %s of TLS, in PEM: %s",
                has_certificate ? settings->key : settings->certificate,
                has_certificate ? "key" : "certificate", cause ? cause : "OpenSSL gives no cause");
}

static void wake(void *library) {
    lws_cancel_service(library);
}

static bool open_library(Gateway *gateway) {
    static const struct lws_protocols PROTOCOLS[] = {
        {PROTOCOL, handle_event, .rx_buffer_size = READ_BYTES / 4,
         .tx_packet_size = 2 * LARGEST_WRITE},
        {NULL},
    };
    /* No pings: gremlinpython answers them only while it waits for a result. */
    static const lws_retry_bo_t NEVER_IDLE = {0};
    struct lws_context_creation_info information = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = PROTOCOLS,
        .ssl_cert_filepath = gateway->settings->certificate,
        .ssl_private_key_filepath = gateway->settings->key,
        .alpn = "http/1.1",
        .gid = -1,
        .uid = -1,
        .options = LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   (gateway->certificate ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0),
        .user = gateway,
        .max_http_header_data = LONGEST_HEADERS - 1,
        .pt_serv_buf_size = READ_BYTES,
        .timeout_secs = HANDSHAKE_SECONDS,
        .keepalive_timeout = KEEP_ALIVE_SECONDS,
        .retry_and_idle_policy = &NEVER_IDLE,
    };
    lws_set_log_level(0, NULL);
    TRY(gateway->library = lws_create_context(&information));
    gateway->outboxes.wake = wake;
    gateway->outboxes.closure = gateway->library;
    return (gateway->host = lws_create_vhost(gateway->library, &information));
}

/* Has libwebsockets poll a descriptor. It closes the descriptor, even if this fails. */
static bool watch(const Gateway *gateway, int descriptor) {
    return descriptor >= 0 && lws_adopt_descriptor_vhost(
                                  gateway->host, LWS_ADOPT_RAW_FILE_DESC,
                                  (lws_sock_file_fd_type){.filefd = descriptor}, PROTOCOL, NULL);
}

static bool start(Gateway *gateway, Arena *arena, const sigset_t *signals) {
    Context *context = arena_context(arena);
    const ServerSettings *settings = gateway->settings;
    TRY(allow_descriptors(context, settings->limits.connections) &&
        (!settings->certificate || check_certificate(gateway, arena)) &&
        listeners_open(arena, settings, &gateway->listeners));
    bool is_open =
        open_library(gateway) &&
        watch(gateway, gateway->signals = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC));
    for (size_t i = 0; i < gateway->listeners.count; i++) {
        is_open = is_open && watch(gateway, gateway->listeners.sockets[i]);
    }
    return is_open || fail(context, ERROR_IO, "libwebsockets could not be started");
}

Gateway *gateway_open(Arena *arena, const ServerSettings *settings, Credentials *credentials,
                      Queues *queues, const sigset_t *signals) {
    Gateway *gateway;
    if (!ALLOCATE(arena, gateway, 1)) {
        return NULL;
    }
    *gateway = (Gateway){settings, credentials, queues, queues->statements.metrics};
    outboxes_init(&gateway->outboxes, settings->limits.buffered, gateway->metrics);
    process_init(&gateway->process);
    gateway->process.memory.limit =
        LARGER(LEAST_INCOMING_BYTES, INCOMING_MESSAGES * settings->limits.message);
    context_reset(&gateway->process.context);
    if (!start(gateway, arena, signals)) {
        gateway_close(gateway);
        return NULL;
    }
    return gateway;
}

void gateway_announce(const Gateway *gateway, const Context *context) {
    const char *host = gateway->settings->host;
    bool is_v6 = strchr(host, ':');
    printf("listening on %s://%s%s%s:%d/gremlin, with %d rank%s; rank 0 is process %d\n",
           gateway->certificate ? "wss" : "ws", is_v6 ? "[" : "", host, is_v6 ? "]" : "",
           gateway->listeners.port, context->ranks, context->ranks == 1 ? "" : "s", getpid());
    fflush(stdout);
}

void gateway_close(Gateway *gateway) {
    if (gateway && gateway->library) {
        lws_context_destroy(gateway->library);
    }
}
