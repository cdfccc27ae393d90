#include "server/network/connection.h"

#include "base/budget.h"
#include "base/file.h"
#include "server/protocol/opaque.h"

#include <stdlib.h>

enum {
    LOGIN_SECONDS = 10,
    STALL_TIMEOUT_SECONDS =
        60,          /* How long a client may leave a message unfinished, or read nothing. */
    ID_BYTES = 4096, /* How much of a refused message is searched for its id. */
};

#define NO_ROOM "the server has no room for more requests now; try again later"

static Context *context_of(const Connection *connection) {
    return &connection->gateway->process.context;
}

void connection_drop(Connection *connection) {
    connection->is_surplus = true;
    lws_set_timeout(connection->wsi, PENDING_TIMEOUT_KILLED_BY_PARENT, LWS_TO_KILL_ASYNC);
}

/* Drops the oldest connection that has not logged in, so that such connections cannot keep users
 * out. False if there is none. */
static bool drop_oldest_unauthenticated(const Gateway *gateway) {
    Connection *oldest = NULL;
    Connection *connection;
    LIST_FOREACH(connection, &gateway->connections, link) {
        oldest = connection->login != LOGIN_DONE && !connection->is_surplus ? connection : oldest;
    }
    if (oldest) {
        connection_drop(oldest);
    }
    return oldest;
}

Connection *connection_open(Gateway *gateway) {
    Connection *connection = malloc(sizeof *connection);
    Outbox *outbox = connection ? outbox_open(&gateway->outboxes, connection) : NULL;
    if (!outbox) {
        free(connection);
        return NULL;
    }
    *connection = (Connection){.gateway = gateway, .outbox = outbox};
    connection->is_surplus =
        gateway->metrics->connections++ >= gateway->settings->limits.connections &&
        !drop_oldest_unauthenticated(gateway);
    connection->login = gateway->credentials ? LOGIN_NONE : LOGIN_DONE;
    TAILQ_INIT(&connection->held);
    LIST_INSERT_HEAD(&gateway->connections, connection, link);
    return connection;
}

static void refuse(QueuedCall *call, Status status, const char *message) {
    outbox_refuse(call->outbox, &call->header.addressee, status, "%s", message);
    call_free(call);
}

static QueuedCall *take_held(Connection *connection) {
    QueuedCall *call = TAILQ_FIRST(&connection->held);
    if (call) {
        TAILQ_REMOVE(&connection->held, call, link);
        connection->held_count--;
    }
    return call;
}

static void end_session(Connection *connection, NamedSession *session, QueuedCall *call) {
    if (call) {
        call->header.kind = CALL_CLOSE_SESSION;
        call->header.session = session->number;
        (void)!queue_add(&connection->gateway->queues->statements, call);
    }
    connection->gateway->metrics->sessions--;
    LIST_REMOVE(session, link);
    free(session);
}

void connection_close(Connection *connection) {
    Gateway *gateway = connection->gateway;
    queue_abandon(&gateway->queues->statements, connection->outbox);
    queue_abandon(&gateway->queues->jobs, connection->outbox);
    queue_abandon(&gateway->queues->passwords, connection->outbox);
    for (NamedSession *session = LIST_FIRST(&connection->sessions), *next; session;
         session = next) {
        next = LIST_NEXT(session, link);
        end_session(connection, session, call_new((CallHeader){0}));
    }
    for (QueuedCall *call; (call = take_held(connection));) {
        call_free(call);
    }
    connection_drop_incoming(connection);
    outbox_close(connection->outbox);
    gateway->metrics->connections--;
    LIST_REMOVE(connection, link);
    free(connection);
}

void connection_note_refusal(Connection *connection) {
    NamedSession *session;
    LIST_FOREACH(session, &connection->sessions, link) {
        session->was_refused = true;
    }
    connection->was_refused = true;
}

void connection_drop_incoming(Connection *connection) {
    arena_close(connection->incoming.arena);
    connection->incoming = (Buffer){0};
}

bool connection_receive(Connection *connection, Text bytes) {
    Buffer *incoming = &connection->incoming;
    Context *context = context_of(connection);
    context_recover(context);
    if (!incoming->arena) {
        connection->incoming_began = clock_seconds();
        TRY(incoming->arena = arena_open(context));
    }
    return buffer_add_text(incoming, bytes) &&
           incoming->count <= connection->gateway->settings->limits.message;
}

void connection_refuse_incoming(Connection *connection, CallHeader header, Text start) {
    Process apart;
    Arena *scratch = arena_open(process_init(&apart));
    Request request = {0};
    start.length = SMALLER(start.length, ID_BYTES);
    (void)!(scratch && start.length && request_read(scratch, header.encoding, start, &request));
    arena_close(scratch);

    header.addressee.id = request.id;
    connection_note_refusal(connection);
    size_t limit = connection->gateway->settings->limits.message;
    if (connection->incoming.count > limit) {
        outbox_refuse(connection->outbox, &header.addressee, STATUS_INVALID_ARGUMENTS,
                      REQUEST_TOO_LARGE, limit);
    } else {
        outbox_refuse(connection->outbox, &header.addressee, STATUS_TOO_MANY_REQUESTS, NO_ROOM);
    }
    connection_drop_incoming(connection);
}

/* Makes a call in `arena`, and takes ownership of the arena. */
static QueuedCall *make_call(Connection *connection, Arena *arena, CallHeader header,
                             Text message) {
    QueuedCall *call;
    if (!arena || !ALLOCATE(arena, call, 1)) {
        arena_close(arena);
        return NULL;
    }
    *call = (QueuedCall){
        .arena = arena, outbox_retain(connection->outbox), header, message, clock_seconds()};
    call->header.moment = clock_epoch_milliseconds();
    call->header.seed = unique_token();
    return call;
}

/* `secret` is a user and a password, with `separator` between them. */
static void check_password(Connection *connection, Text secret, char separator) {
    const char *end = secret.length ? memchr(secret.data, separator, secret.length) : NULL;
    Text user = {secret.data, end ? (size_t)(end - secret.data) : 0};
    Gateway *gateway = connection->gateway;
    connection->login = LOGIN_CHECKING;
    if (!end || secret.length > LONGEST_USER + 1 + LONGEST_PASSWORD) {
        outbox_add_login_result(connection->outbox, LOGIN_RESULT_REJECTED);
        return;
    }

    QueuedCall *call = make_call(connection, arena_open(context_of(connection)),
                                 (CallHeader){CALL_CHECK_PASSWORD}, secret);
    char *copy = call ? arena_copy(call->arena, secret) : NULL;
    if (copy) {
        copy[user.length] = '\0';
        call->message.data = copy;
    }
    if (!copy || !queue_add(&gateway->queues->passwords, call)) {
        call_free(call);
        outbox_add_login_result(connection->outbox, LOGIN_RESULT_REJECTED);
    }
}

bool connection_log_in(Connection *connection, const char *authorization) {
    Text secret = {0};
    TRY(strncasecmp(authorization, "Basic ", strlen("Basic ")) == 0);
    Arena *scratch = arena_open(context_of(connection));
    (void)!(scratch && base64_decode(scratch, text_of(authorization + strlen("Basic ")), &secret));
    check_password(connection, secret, ':');
    arena_close(scratch);
    return true;
}

static void hold(Connection *connection, QueuedCall *call) {
    if (connection->held_count >= (size_t)connection->gateway->settings->limits.queued) {
        refuse(call, STATUS_TOO_MANY_REQUESTS,
               "too many requests wait for this connection to log in");
        return;
    }
    TAILQ_INSERT_TAIL(&connection->held, call, link);
    connection->held_count++;
    if (connection->login == LOGIN_NONE) {
        connection->login = LOGIN_CHALLENGED;
        connection->challenged = clock_seconds();
        outbox_refuse(call->outbox, &call->header.addressee, STATUS_AUTHENTICATE,
                      "the server needs a user and a password, by SASL PLAIN");
    }
}

static void refuse_held(Connection *connection, const char *message) {
    connection->login = LOGIN_NONE;
    for (QueuedCall *call; (call = take_held(connection));) {
        refuse(call, STATUS_UNAUTHORIZED, message);
    }
}

/* SASL PLAIN sends an authorization identity, the user and the password, with zero bytes between.
 * The answer goes to the request that was challenged. */
static void authenticate(Connection *connection, Arena *scratch, QueuedCall *call,
                         const Request *request) {
    if (connection->login != LOGIN_CHALLENGED) {
        refuse(call, STATUS_UNAUTHORIZED, "the server has not asked for a password");
        return;
    }
    Text plain = {0};
    (void)!base64_decode(scratch, request->sasl, &plain);
    const char *end = plain.length ? memchr(plain.data, '\0', plain.length) : NULL;
    check_password(connection, end ? text_from(plain, (size_t)(end + 1 - plain.data)) : (Text){0},
                   '\0');
    call_free(call);
}

static NamedSession *find_session(const Connection *connection, Text name) {
    NamedSession *session = LIST_FIRST(&connection->sessions);
    while (session && !text_equal((Text){session->name, session->length}, name)) {
        session = LIST_NEXT(session, link);
    }
    return session;
}

/* Finds or opens a session. NULL if there is no room for another. */
static NamedSession *open_session(Connection *connection, Text name) {
    Gateway *gateway = connection->gateway;
    NamedSession *session = find_session(connection, name);
    if (session || gateway->metrics->sessions >= gateway->settings->limits.sessions) {
        return session;
    }
    if ((session = malloc(sizeof *session))) {
        *session = (NamedSession){.number = ++gateway->sessions_opened,
                                  name.length,
                                  .was_refused = connection->was_refused};
        memcpy(session->name, name.data, name.length);
        LIST_INSERT_HEAD(&connection->sessions, session, link);
        gateway->metrics->sessions++;
    }
    return session;
}

/* Whether the script is one statement such as stop().job(7). It then needs no other rank, and no
 * session unless it names a variable. */
static bool is_about_jobs(Arena *scratch, const Request *request) {
    static const char *const MIDDLE[] = {"(", ")", ".", "job", "("};
    Lexer lexer = {scratch, &(Passage){request->script, NULL, 1, 1}};
    Token token;
    TRY(request->operation == OPERATION_EVAL && lexer_next(&lexer, &token) &&
        token.kind == TOKEN_NAME);
    for (size_t i = 0; i < LENGTH(MIDDLE); i++) {
        TRY(lexer_next(&lexer, &token) && text_is(token.text, MIDDLE[i]));
    }
    TRY(lexer_next(&lexer, &token));
    bool has_argument =
        token.kind == TOKEN_LITERAL || (token.kind == TOKEN_NAME && !request->session.length);
    TRY((!has_argument || lexer_next(&lexer, &token)) && text_is(token.text, ")"));
    do {
        TRY(lexer_next(&lexer, &token));
    } while (text_is(token.text, ";"));
    return token.kind == TOKEN_END;
}

static void enqueue(Connection *connection, Arena *scratch, QueuedCall *call,
                    const Request *request) {
    Gateway *gateway = connection->gateway;
    Queue *queue = &gateway->queues->statements;
    NamedSession *session = NULL;
    if (is_about_jobs(scratch, request)) {
        queue = &gateway->queues->jobs;
    } else if (request->session.length) {
        if (!(session = open_session(connection, request->session))) {
            connection->was_refused = true;
            refuse(call, STATUS_TOO_MANY_REQUESTS,
                   "the server has as many sessions as --max-sessions allows; close one");
            return;
        }
        call->header.session = session->number;
        call->header.follows_refusal = session->was_refused;
    }
    connection->was_refused = false;

    /* A session must learn of a timeout in its turn, since that fails its transaction. */
    call->deadline =
        request->timeout > 0 && !call->header.session ? call->arrived + request->timeout : 0;
    bool is_queued = queue_add(queue, call);
    if (session) {
        session->was_refused = !is_queued;
    }
    if (!is_queued) {
        refuse(call, STATUS_TOO_MANY_REQUESTS,
               "as many requests are waiting as --max-queue allows; try again later");
    }
}

static void route(Connection *connection, Arena *scratch, QueuedCall *call,
                  const Request *request) {
    bool is_http = call->header.addressee.is_http;
    if (is_http && (request->session.length || request->operation > OPERATION_BYTECODE)) {
        refuse(call, STATUS_INVALID_ARGUMENTS,
               "HTTP takes only scripts and bytecode, and has no sessions; use WebSocket");
    } else if (request->operation == OPERATION_AUTHENTICATION) {
        authenticate(connection, scratch, call, request);
    } else if (connection->login != LOGIN_DONE) {
        hold(connection, call);
    } else if (request->operation == OPERATION_CLOSE) {
        NamedSession *session = find_session(connection, request->session);
        if (session) {
            end_session(connection, session, call);
        } else {
            refuse(call, STATUS_NO_CONTENT, "");
        }
    } else if (connection->gateway->drain_deadline > 0) {
        refuse(call, STATUS_TEMPORARY, SERVER_IS_STOPPING);
    } else {
        enqueue(connection, scratch, call, request);
    }
}

static void send_metrics(Connection *connection, Arena *scratch, QueuedCall *call) {
    const Gateway *gateway = connection->gateway;
    Buffer text = {scratch};
    if (connection->login != LOGIN_DONE) {
        hold(connection, call);
    } else if (metrics_describe(&text, gateway->metrics,
                                &gateway->queues->statements.process->memory)) {
        outbox_add(call->outbox,
                   &(OutboxPacket){.status = STATUS_SUCCESS, "text/plain; version=0.0.4"},
                   (Text){0}, buffer_text(&text), (Text){0});
        call_free(call);
    } else {
        refuse(call, STATUS_TOO_MANY_REQUESTS, NO_ROOM);
    }
}

static void admit(Connection *connection, QueuedCall *call) {
    Context *context = context_of(connection);
    Addressee *addressee = &call->header.addressee;
    context_recover(context);
    Arena *scratch = arena_open(context);
    Request request = {0};
    if (scratch && call->header.kind == CALL_METRICS) {
        send_metrics(connection, scratch, call);
        arena_close(scratch);
        return;
    }

    bool is_sound =
        scratch && request_read(scratch, call->header.encoding, call->message, &request);
    addressee->id = *request.id.text ? request.id : addressee->id;
    if (!is_sound) {
        connection_note_refusal(connection);
    }

    if (is_sound) {
        route(connection, scratch, call, &request);
    } else if (budget_ran_out(context)) {
        refuse(call, STATUS_TOO_MANY_REQUESTS, NO_ROOM);
    } else {
        refuse(call,
               context->error.kind == ERROR_INVALID ? STATUS_INVALID_ARGUMENTS
                                                    : STATUS_MALFORMED_REQUEST,
               context->error.message);
    }
    arena_close(scratch);
}

void connection_submit(Connection *connection, CallHeader header, Text request) {
    QueuedCall *call = make_call(connection, connection->incoming.arena, header, request);
    connection->incoming = (Buffer){0};
    if (call) {
        admit(connection, call);
    } else {
        connection_note_refusal(connection);
        outbox_refuse(connection->outbox, &header.addressee, STATUS_TOO_MANY_REQUESTS, NO_ROOM);
    }
}

void connection_finish_login(Connection *connection, LoginResult login_result) {
    if (login_result == LOGIN_RESULT_REJECTED) {
        refuse_held(connection, "the user or the password is wrong");
        return;
    }
    connection->login = LOGIN_DONE;
    for (QueuedCall *call; (call = take_held(connection));) {
        admit(connection, call);
    }
}

bool connection_check_timeouts(Connection *connection) {
    double now = clock_seconds();
    if (connection->login == LOGIN_CHALLENGED && now - connection->challenged > LOGIN_SECONDS) {
        refuse_held(connection, "the server needs a user and a password, and the client gave none");
    }
    return outbox_stalled_for(connection->outbox) < STALL_TIMEOUT_SECONDS &&
           (!connection->incoming.arena ||
            now - connection->incoming_began < STALL_TIMEOUT_SECONDS);
}
