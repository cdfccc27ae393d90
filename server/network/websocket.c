#include "server/network/websocket.h"

enum {
    WRITES_IN_TURN = 64 /* Writes to one connection before the others get a turn. */
};

_Static_assert(LWS_PRE <= PACKET_HEADROOM, "libwebsockets writes its header before the bytes");

/* Finds the request in the incoming message. False if its serialization is unknown. */
static bool open_message(Connection *connection, CallHeader *header, Text *request) {
    const Serialization *serialization = SERIALIZATIONS;
    bool is_text = !lws_frame_is_binary(connection->wsi);
    *request = buffer_text(&connection->incoming);
    bool is_known = is_text || request_take_media_type(&connection->gateway->process.context,
                                                       request, &serialization);
    *header = (CallHeader){CALL_REQUEST,
                           serialization->encoding,
                           {.serialization = (uint8_t)(serialization - SERIALIZATIONS), is_text}};
    return is_known;
}

void websocket_receive(Connection *connection, Text piece) {
    bool is_last = lws_is_final_fragment(connection->wsi);
    CallHeader header;
    Text request;
    if (connection->discards_message) {
        connection->discards_message = !is_last;
    } else if (!connection_receive(connection, piece)) {
        open_message(connection, &header, &request);
        connection_refuse_incoming(connection, header, request);
        connection->discards_message = !is_last;
    } else if (is_last && open_message(connection, &header, &request)) {
        connection_submit(connection, header, request);
    } else if (is_last) {
        connection_note_refusal(connection);
        outbox_refuse(connection->outbox, &header.addressee, STATUS_MALFORMED_REQUEST, "%s",
                      connection->gateway->process.context.error.message);
        connection_drop_incoming(connection);
    }

    /* A client that does not read its answers gets to ask no more. */
    if (is_last && !outbox_has_room(connection->outbox, 0)) {
        lws_rx_flow_control(connection->wsi, 0);
    }
}

bool websocket_send(Connection *connection) {
    struct lws *wsi = connection->wsi;
    OutboxPacket *packet;
    for (int writes = 0; (packet = outbox_first(connection->outbox)) && writes < WRITES_IN_TURN &&
                         !lws_partial_buffered(wsi);
         writes++) {
        size_t size = SMALLER(packet->length - packet->sent, LARGEST_WRITE);
        int flags = lws_write_ws_flags(packet->is_text ? LWS_WRITE_TEXT : LWS_WRITE_BINARY,
                                       packet->sent == 0, packet->sent + size == packet->length);
        TRY(lws_write(wsi, (unsigned char *)packet->bytes + packet->sent, size, flags) >= 0);
        outbox_advance(connection->outbox, size);
    }

    if (packet || lws_partial_buffered(wsi)) {
        lws_callback_on_writable(wsi);
    } else if (connection->gateway->is_closing) {
        lws_close_reason(wsi, LWS_CLOSE_STATUS_GOINGAWAY, NULL, 0);
        return false;
    }
    if (outbox_has_room(connection->outbox, 0)) {
        lws_rx_flow_control(wsi, 1);
    }
    return true;
}
