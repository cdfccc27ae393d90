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
    bool was_refused; /* Since its last request that was queued. */
} NamedSession;

/* The HTTP request that a connection is at. */
typedef struct HttpExchange {
    bool is_open;     /* It has begun, and has not been answered in full. */
    bool takes_body;  /* The rest of its body is wanted. */
    bool has_ended;   /* All of it has come. */
    bool is_paused;   /* Nothing is read from the socket. */
    bool has_headers; /* Those of the response are sent. */
    bool keeps_alive;
    bool is_head;
    bool is_chunked;
    Chunks chunks;
    const char *origin; /* An allowed one, or NULL. */
    CallHeader header;
} HttpExchange;

typedef struct Connection {
    LIST_ENTRY(Connection) link;
    Gateway *gateway;
    struct lws *wsi;
    Outbox *outbox;
    bool is_surplus; /* It was taken only to be told of the limit, or is being dropped. */
    bool is_websocket;
    bool is_dropping; /* The rest of the message is, since that has been refused. */
    HttpExchange http;

    Buffer incoming; /* Its arena is NULL between messages. */
    double incoming_began;

    Login login;
    double challenged;
    Calls held; /* Until the login is done. */
    size_t held_count;
    LIST_HEAD(, NamedSession) sessions;
    bool was_refused; /* Its last request may have been the first of a session. */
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

/* Has the library close it soon. */
void connection_drop(Connection *connection);

/* Cancels its calls, ends its sessions, and frees it. */
void connection_close(Connection *connection);

/* Adds to the incoming message. False if that is then too large, or there is no room for it. */
MUST_CHECK bool connection_receive(Connection *connection, Text bytes);

/* Refuses the incoming message for that cause, and forgets it. `start` is as much of the request
 * as there is, in which its id is looked for. */
void connection_refuse_incoming(Connection *connection, CallHeader header, Text start);

/* For a request that is refused before its session is known. No transaction that it may have been
 * part of is to commit without it. */
void connection_note_refusal(Connection *connection);

/* Forgets the incoming message. */
void connection_drop_incoming(Connection *connection);

/* Takes the incoming message, of which `request` is a part, and answers or queues it. */
void connection_submit(Connection *connection, CallHeader header, Text request);

/* Begins a login with the value of an Authorization header. False if that is not of the scheme
 * Basic. */
bool connection_log_in(Connection *connection, const char *authorization);

/* Ends a login. */
void connection_take_verdict(Connection *connection, Verdict verdict);

/* To be called often. False if the client has kept the server waiting for too long. */
bool connection_look_after(Connection *connection);
