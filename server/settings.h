/* What the flags of `shoal serve` say. All ranks read the same. */
#pragma once

#include "command/command.h"

/* A database, under the name of its traversal source. */
typedef struct ServedDatabase {
    const char *name;
    const char *path;
} ServedDatabase;

typedef struct Limits {
    size_t message;  /* The bytes of one request. */
    size_t buffered; /* The bytes of results that wait for one client. */
    int64_t connections;
    int64_t sessions;
    int64_t queued;
    double idle_transaction; /* This and `drain` are in seconds. */
    double drain;
} Limits;

typedef struct ServerSettings {
    VECTOR(ServedDatabase) databases;
    const char *host;
    uint16_t port; /* 0 lets the system pick. */
    bool read_only;
    bool proxy_ends_tls;
    Names allowed_hosts;
    Names allowed_origins;
    Limits limits;

    /* Paths, each of which may be NULL. */
    const char *credentials;
    const char *certificate;
    const char *key;
    const char *files;
} ServerSettings;

/* Local. */
MUST_CHECK bool server_settings_read(const Invocation *invocation, ServerSettings *settings);

/* Local. The place of the database that a traversal source names, or -1. A lone one is also `g`. */
int server_settings_find(const ServerSettings *settings, Text name);
