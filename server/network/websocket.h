/* A connection that has been upgraded to WebSocket. Everything here is for the network thread. */
#pragma once

#include "server/network/connection.h"

/* Takes a piece of a message. */
void websocket_receive(Connection *connection, Text piece);

/* Sends what the socket takes of the outbox. False if the connection is to be closed. */
bool websocket_send(Connection *connection);
