/* `shoal serve` and `shoal password`, as `shoal --help` knows them. They run in shoal-server, since
 * loading its libraries would slow the start of every other command by a quarter. */
#include "command/command.h"

static const Flag SERVE_FLAGS[] = {
    {"--listen", "HOST:PORT", "where to listen (default: 127.0.0.1:8182); port 0 is any free one"},
    {"--read-only", NULL, "refuse statements that would change the database"},
    {"--credentials", "FILE", "admit only the users that `shoal password` has put there"},
    {"--tls-certificate", "FILE", "speak TLS, with this chain of certificates in PEM"},
    {"--tls-key", "FILE", "its private key, in PEM"},
    {"--proxy-ends-tls", NULL, "clients come through a proxy that speaks TLS to them"},
    {"--allow-host", "NAME", "a further name by which clients may address the server"},
    {"--allow-origin", "ORIGIN", "a web page that may use it, such as http://localhost:3000"},
    {"--files", "DIR", "the one folder to which statements may write results"},
    PLUGIN_FLAG,
    SPILL_FLAG,
    {"--max-message", "SIZE", "of a request (default: 10M)"},
    {"--max-buffer", "SIZE", "of the results that wait for one client (default: 64M)"},
    {"--max-connections", "N", "that are open at once (default: 1024)"},
    {"--max-sessions", "N", "that are open at once (default: 1024)"},
    {"--max-queue", "N", "requests that wait to run (default: 8192)"},
    {"--idle-transaction", "T", "roll back a transaction that is left so long (default: 60s)"},
    {"--drain", "T", "after SIGTERM, let requests run so long (default: 30s)"},
    {NULL},
};

const Command SERVE_COMMAND = {
    "serve",
    "",
    "answer Gremlin's drivers and HTTP; --db may be repeated, as --db NAME=DIR",
    "mpirun -np 8 shoal serve --db shop --listen 127.0.0.1:8182 --read-only",
    SERVE_FLAGS,
};

static const Flag PASSWORD_FLAGS[] = {
    {"--credentials", "FILE", "the users and their hashes; it is created if it is missing"},
    {NULL},
};

const Command PASSWORD_COMMAND = {
    "password",
    "USER",
    "set the password of a server's user, which it reads from stdin",
    "shoal password --credentials users ann",
    PASSWORD_FLAGS,
    .has_no_database = true,
};
