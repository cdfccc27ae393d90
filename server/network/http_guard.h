/* Checks of the headers of a request, or of an upgrade to WebSocket. A check that is false has put
 * its refusal in the outbox. Everything here is for the network thread. */
#pragma once

#include "server/network/connection.h"

enum {
    LONGEST_HEADERS = 32 << 10 /* Of one request, with its URL. */
};

/* For a refusal that comes before the request is read. */
extern const Addressee HTTP_CLIENT;

/* A header's value, copied to `room` with a zero byte after it. Empty if the request has none. */
Text http_header(const Connection *connection, enum lws_token_indexes name,
                 char room[LONGEST_HEADERS]);

/* Refuses a connection past the limit, and whatever a foreign web page could have a browser send.
 * Sets the origin of the exchange. */
bool http_guard_admit(Connection *connection);

/* Refuses any path but that of Gremlin, and with `has_reports` /health and /metrics. */
bool http_guard_path(Connection *connection, bool has_reports);

/* Forgets the login of an earlier request, and begins that of this one, if it has a password. */
void http_guard_log_in(Connection *connection);
