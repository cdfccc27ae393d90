/* What waits to be sent to one client. Any thread of rank 0 adds to it, and the network thread
 * takes from it. It lasts until its connection and all its calls have released it. */
#pragma once

#include "server/metrics.h"

enum {
    PACKET_HEADROOM = 32 /* For the header of a WebSocket frame. */
};

/* One message of WebSocket, or the body of an HTTP response. */
typedef struct OutboxPacket {
    STAILQ_ENTRY(OutboxPacket) link;
    Status status;
    const char *media_type;
    bool is_text;
    size_t length;
    size_t sent;
    char headroom[PACKET_HEADROOM];
    char bytes[];
} OutboxPacket;

/* What the outboxes of a server share. */
typedef struct Outboxes {
    size_t limit; /* The bytes that each outbox may hold. All together may hold a few times that. */
    Metrics *metrics;
    void (*wake)(void *closure); /* Has the network thread call outboxes_take_event. */
    void *closure;

    pthread_mutex_t lock;
    pthread_cond_t has_room;
    TAILQ_HEAD(, Outbox) with_events;
} Outboxes;

/* The result of checking a password. */
typedef enum LoginResult {
    LOGIN_RESULT_NONE,
    LOGIN_RESULT_ACCEPTED,
    LOGIN_RESULT_REJECTED,
} LoginResult;

typedef struct Outbox Outbox;

void outboxes_init(Outboxes *outboxes, size_t limit, Metrics *metrics);

/* NULL if there is no memory. `owner` is the connection. */
Outbox *outbox_open(Outboxes *outboxes, void *owner);
Outbox *outbox_retain(Outbox *outbox);
void outbox_release(Outbox *outbox);

/* Drops what it holds and whatever is added later, and releases it. */
void outbox_close(Outbox *outbox);

/* Adds a packet like `model` that holds the three texts, however full the outbox is. If there is no
 * memory for it, the outbox breaks, and its connection is to be closed. */
void outbox_add(Outbox *outbox, const OutboxPacket *model, Text opening, Text middle, Text closing);

/* Adds a response with its results. `scratch` is for the text around them. */
void outbox_respond(Outbox *outbox, Arena *scratch, const Addressee *addressee,
                    const Response *response, Text results);

/* As outbox_respond, for a response that is only a status and a message. */
void outbox_refuse(Outbox *outbox, const Addressee *addressee, Status status, const char *format,
                   ...) FORMATS(4, 5);

void outbox_add_login_result(Outbox *outbox, LoginResult login_result);

/* Whether the outbox is within its limit, after waiting up to `seconds` for that. */
bool outbox_has_room(Outbox *outbox, double seconds);

/* For how many seconds it has held something of which the client has taken nothing. */
double outbox_stalled_for(Outbox *outbox);

/* The rest are for the network thread. */

typedef struct OutboxEvent {
    void *owner;
    LoginResult login_result;
    bool is_broken;
} OutboxEvent;

/* Takes the event of one outbox that has changed. False if there is none. */
bool outboxes_take_event(Outboxes *outboxes, OutboxEvent *event);

/* The packet to send, or NULL. */
OutboxPacket *outbox_first(Outbox *outbox);

/* Notes that `size` more bytes of the first packet are sent, and frees it after the last. */
void outbox_advance(Outbox *outbox, size_t size);
