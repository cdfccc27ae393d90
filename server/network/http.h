/* A connection that speaks HTTP: Gremlin's endpoint, /health, /metrics, and the upgrade to
 * WebSocket. Everything here is for the network thread, and is false if the connection is to be
 * closed. */
#pragma once

#include "server/network/connection.h"

/* Its headers ask for an upgrade to `protocol`. */
bool http_upgrade(Connection *connection, char *protocol);

/* Its headers have come. */
bool http_begin(Connection *connection);

void http_receive(Connection *connection, Text piece);

/* Its body has come. */
bool http_end(Connection *connection);

/* The outbox has a response. */
void http_resume(Connection *connection);

/* Sends what the socket takes of that. */
bool http_send(Connection *connection);

/* To be called often. */
bool http_look_after(Connection *connection);
