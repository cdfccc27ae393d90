/* A connection that speaks HTTP: Gremlin's endpoint, /health, /metrics, and the upgrade to
 * WebSocket. Everything here is for the network thread, and is false if the connection is to be
 * closed. */
#pragma once

#include "server/network/connection.h"

/* The request's headers ask for an upgrade to `protocol`. */
bool http_upgrade(Connection *connection, char *protocol);

/* The request's headers have come. */
bool http_begin(Connection *connection);

void http_receive(Connection *connection, Text piece);

/* The request's body has come. */
bool http_end(Connection *connection);

/* Reads from the socket again, once the outbox has a response. */
void http_resume(Connection *connection);

/* Sends as much of the response as the socket takes. */
bool http_send(Connection *connection);

/* Call it periodically. False if a client that waits for its answer has gone. */
bool http_check_peer(Connection *connection);
