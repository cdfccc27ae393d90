/* The sockets that a server listens on, and who may address it there. Everything here is local. */
#pragma once

#include "server/settings.h"

#include <openssl/types.h>

enum {
    MOST_LISTENERS = 8
};

typedef struct Listeners {
    int sockets[MOST_LISTENERS]; /* One for each address of the host. They do not block. */
    size_t count;
    uint16_t port;
} Listeners;

/* Refuses any address but loopback, unless there are credentials and TLS. The caller closes the
 * sockets, also after a failure. */
MUST_CHECK bool listeners_open(Arena *arena, const ServerSettings *settings, Listeners *listeners);

/* Whether a Host header names this server, and not a site whose name was pointed at it. `socket` is
 * that of the connection; `certificate` may be NULL. */
bool listener_is_named(const ServerSettings *settings, X509 *certificate, int socket,
                       const char *host);
