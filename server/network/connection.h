/* A client's connection, whatever it speaks: its login, its sessions, and the way from a message to
 * a queue. Everything here is for the network thread. */
#pragma once

#include "server/network/chunks.h"
#include "server/network/gateway.h"
#include "server/network/listener.h"

#include <libwebsockets.h>

enum {
    LARGEST_WRITE = 1 << 20
};

#define REQUEST_TOO_LARGE "the request is larger than the %zu bytes of --max-message"

typedef enum Login {
    LOGIN_NONE,
    LOGIN_CHALLENGED, /* The client has been asked for its password. */
    LOGIN_CHECKING,
    LOGIN_DONE,
} Login;

typedef struct NamedSession {
    LIST_ENTRY(NamedSession) link;
    uint64_t number;
    size_t length;
    char name[LONGEST_SESSION_NAME];
    bool was_refused; /* A request was refused since the last one that was queued. */
} NamedSession;

/* The state of a connection's current HTTP request. */
typedef struct HttpExchange {
    bool is_open;     /* It has begun, and has not been answered in full. */
    bool takes_body;  /* The rest of its body is wanted. */
    bool has_ended;   /* All of it has come. */
    bool is_paused;   /* Nothing is read from the socket. */
    bool has_headers; /* The headers of the response have been sent. */
    bool keeps_alive;
    bool is_head;
    bool is_chunked;
    Chunks chunks;
    const char *origin; /* The request's origin if --allow-origin lists it, or NULL. */
    CallHeader header;
} HttpExchange;

typedef struct Connection {
    LIST_ENTRY(Connection) link;
    Gateway *gateway;
    struct lws *wsi;
    Outbox *outbox;
    bool is_surplus; /* It was accepted only to be told of the limit, or is being dropped. */
    bool is_websocket;
    bool discards_message; /* The rest of a refused message is being discarded. */
    HttpExchange http;

    Buffer incoming; /* Its arena is NULL between messages. */
    double incoming_began;

    Login login;
    double challenged;
    QueuedCalls held; /* The calls that wait until the login is done. */
    size_t held_count;
    LIST_HEAD(, NamedSession) sessions;
    bool was_refused; /* A request was refused, which may have been the first of a session. */
} Connection;

struct Gateway {
    const ServerSettings *settings;
    Credentials *credentials;
    Queues *queues;
    Metrics *metrics;
    Outboxes outboxes;
    Process process; /* Its budget bounds the requests that have come and are not done. */
    uint64_t sessions_opened;

    struct lws_context *library;
    struct lws_vhost *host;
    X509 *certificate;
    Listeners listeners;
    int signals;
    lws_sorted_usec_list_t timer;
    LIST_HEAD(, Connection) connections;

    double drain_deadline; /* 0 until a signal has come. */
    bool has_cancelled;
    bool is_closing;
};

/* NULL if there is no memory. */
Connection *connection_open(Gateway *gateway);

/* Has libwebsockets close the connection soon. */
void connection_drop(Connection *connection);

/* Cancels its calls, ends its sessions, and frees it. */
void connection_close(Connection *connection);

/* Adds to the incoming message. False if that is then too large, or there is no room for it. */
MUST_CHECK bool connection_receive(Connection *connection, Text bytes);

/* Refuses the incoming message after connection_receive has failed, and forgets it. `start` is the
 * part of the request that has come, which is searched for its id. */
void connection_refuse_incoming(Connection *connection, CallHeader header, Text start);

/* Notes a request that was refused before its session was known. Any transaction that it may have
 * been part of must then not commit. */
void connection_note_refusal(Connection *connection);

/* Forgets the incoming message. */
void connection_drop_incoming(Connection *connection);

/* Takes the incoming message, of which `request` is a part, and answers or queues it. */
void connection_submit(Connection *connection, CallHeader header, Text request);

/* Begins a login with the value of an Authorization header. False if that is not of the scheme
 * Basic. */
bool connection_log_in(Connection *connection, const char *authorization);

/* Ends a login with the result of the password check. */
void connection_finish_login(Connection *connection, LoginResult login_result);

/* Call it periodically. False if the client has kept the server waiting for too long. */
bool connection_check_timeouts(Connection *connection);
