/* libwebsockets does not keep pipelined requests apart, and does not read the socket while a
 * request without a body waits for its answer. So a connection is kept only after a POST of a
 * stated length that nothing has followed yet, and otherwise its socket is watched from here. */
#include "server/network/http.h"

#include "base/file.h"
#include "base/number.h"
#include "server/network/http_guard.h"

#include <poll.h>
#include <stdio.h>

enum {
    LONGEST_HEAD = 2048 /* Of a response. */
};

static int http_status_of(Status status) {
    return status == STATUS_TEMPORARY   ? HTTP_STATUS_SERVICE_UNAVAILABLE
           : status >= STATUS_FAIL_STEP ? HTTP_STATUS_INTERNAL_SERVER_ERROR
           : status == STATUS_MALFORMED_REQUEST || status == STATUS_INVALID_ARGUMENTS
               ? HTTP_STATUS_BAD_REQUEST
               : (int)status;
}

static bool add_header(struct lws *wsi, const char *name, const char *value, unsigned char **at,
                       unsigned char *end) {
    return !lws_add_http_header_by_name(wsi, (const unsigned char *)name,
                                        (const unsigned char *)value, (int)strlen(value), at, end);
}

static bool send_head(Connection *connection, const OutboxPacket *packet) {
    const HttpExchange *exchange = &connection->http;
    struct lws *wsi = connection->wsi;
    unsigned char head[LWS_PRE + LONGEST_HEAD];
    unsigned char *at = head + LWS_PRE;
    unsigned char *end = head + sizeof head;
    int status = http_status_of(packet->status);
    bool is_plain = strcmp(packet->media_type, "text/plain") == 0;
    TRY(!lws_add_http_common_headers(wsi, (unsigned)status,
                                     is_plain ? "text/plain; charset=utf-8" : packet->media_type,
                                     packet->length, &at, end));
    TRY(add_header(wsi, "cache-control:", "no-store", &at, end) &&
        add_header(wsi, "x-content-type-options:", "nosniff", &at, end));
    TRY(exchange->keeps_alive || add_header(wsi, "connection:", "close", &at, end));
    TRY(status != HTTP_STATUS_UNAUTHORIZED ||
        add_header(wsi, "www-authenticate:", "Basic realm=\"shoal\"", &at, end));
    TRY(status != HTTP_STATUS_METHOD_NOT_ALLOWED ||
        add_header(wsi, "allow:", "GET, POST", &at, end));
    TRY(!exchange->origin ||
        (add_header(wsi, "access-control-allow-origin:", exchange->origin, &at, end) &&
         add_header(wsi, "access-control-allow-headers:", "accept, authorization, content-type",
                    &at, end) &&
         add_header(wsi, "access-control-allow-credentials:", "true", &at, end)));
    return !lws_finalize_write_http_header(wsi, head + LWS_PRE, &at, end);
}

bool http_send(Connection *connection) {
    HttpExchange *exchange = &connection->http;
    OutboxPacket *packet = outbox_first(connection->outbox);
    if (!exchange->is_open || (!packet && !exchange->has_headers)) {
        return exchange->is_open || !connection->gateway->is_closing;
    }
    if (!exchange->has_headers) {
        /* Close if a password check is pending, since its result must not apply to a later
         * request. */
        exchange->keeps_alive &= exchange->has_ended && connection->login != LOGIN_CHECKING &&
                                 connection->gateway->drain_deadline == 0;
        exchange->has_headers = true;
        TRY(send_head(connection, packet));
    }
    if (packet) {
        size_t size = SMALLER(packet->length - packet->sent, LARGEST_WRITE);
        TRY(exchange->is_head || !size ||
            lws_write(connection->wsi, (unsigned char *)packet->bytes + packet->sent, size,
                      LWS_WRITE_HTTP) >= 0);
        outbox_advance(connection->outbox, size);
    }
    if (outbox_first(connection->outbox) || lws_partial_buffered(connection->wsi)) {
        lws_callback_on_writable(connection->wsi);
        return true;
    }
    bool keeps_alive = exchange->keeps_alive;
    *exchange = (HttpExchange){0};
    return keeps_alive && !lws_http_transaction_completed(connection->wsi);
}

bool http_upgrade(Connection *connection, char *protocol) {
    if (strcasecmp(protocol, "h2c") == 0) {
        *protocol = '-'; /* Java's client offers it. The library then goes on in HTTP/1.1. */
        return true;
    }
    TRY(strcasecmp(protocol, "websocket") == 0);
    if (http_guard_admit(connection) && http_guard_path(connection, false)) {
        http_guard_log_in(connection);
        return true;
    }
    connection->http = (HttpExchange){.is_open = true};
    http_send(connection);
    return false;
}

static void pause_reading(Connection *connection) {
    connection->http.keeps_alive = false;
    if (!connection->http.has_headers && !outbox_first(connection->outbox)) {
        connection->http.is_paused = true;
        lws_rx_flow_control(connection->wsi, 0);
    }
}

void http_resume(Connection *connection) {
    if (connection->http.is_paused) {
        connection->http.is_paused = false;
        lws_rx_flow_control(connection->wsi, 1 | LWS_RXFLOW_REASON_FLAG_PROCESS_NOW);
    }
}

bool http_check_peer(Connection *connection) {
    if (connection->http.is_chunked && connection->http.has_ended) {
        /* The library still waits for more of the body, and would give up on it. */
        lws_set_timeout(connection->wsi, NO_PENDING_TIMEOUT, 0);
    }
    struct pollfd watched = {lws_get_socket_fd(connection->wsi), POLLRDHUP};
    return !connection->http.is_paused || poll(&watched, 1, 0) <= 0;
}

/* Adds the parameters of the URL whose names begin so, as the members of a JSON object. */
static bool add_parameters(Buffer *json, struct lws *wsi, const char *prefix) {
    char parameter[LONGEST_HEADERS];
    TRY(buffer_add_byte(json, '{'));
    size_t start = json->count;
    for (int i = 0;
         lws_hdr_copy_fragment(wsi, parameter, sizeof parameter, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0;
         i++) {
        Text name = {parameter, strcspn(parameter, "=")};
        if (parameter[name.length] && text_starts_with(name, text_of(prefix))) {
            TRY((json->count == start || buffer_add_byte(json, ',')) &&
                json_add_string(json, text_from(name, strlen(prefix))) &&
                buffer_add_byte(json, ':') &&
                json_add_string(json, text_of(parameter + name.length + 1)));
        }
    }
    return true;
}

/* Turns ?gremlin=…&bindings.x=… into the body that a POST would have. */
static bool receive_query(Connection *connection) {
    Buffer *json = &connection->incoming;
    return connection_receive(connection, (Text){0}) && add_parameters(json, connection->wsi, "") &&
           (json->count == 1 || buffer_add_byte(json, ',')) &&
           buffer_add_string(json, "\"bindings\":") &&
           add_parameters(json, connection->wsi, "bindings.") &&
           buffer_add_string(json, "},\"aliases\":") &&
           add_parameters(json, connection->wsi, "aliases.") && buffer_add_string(json, "}}");
}

static void submit(Connection *connection, bool is_received) {
    CallHeader header = connection->http.header;
    Text request = buffer_text(&connection->incoming);

    /* A driver puts the media type before the body, as in a message of WebSocket. */
    const Serialization *serialization = SERIALIZATIONS;
    if (request.length && text_starts_with(text_from(request, 1), text_of("application/")) &&
        request_take_media_type(&connection->gateway->process.context, &request, &serialization)) {
        header.encoding = serialization->encoding;
    }

    if (!is_received) {
        connection_refuse_incoming(connection, header, request);
    } else if (connection->login == LOGIN_NONE) {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, STATUS_UNAUTHORIZED,
                      "the server needs a right user and password, by HTTP Basic");
        connection_drop_incoming(connection);
    } else {
        connection_submit(connection, header, request);
    }
}

static void refuse_body(Connection *connection, int status, const char *message) {
    connection->http.takes_body = false;
    outbox_refuse(connection->outbox, &HTTP_CLIENT, (Status)status, "%s", message);
    connection_drop_incoming(connection);
}

static void receive_data(Connection *connection, Text data) {
    if (!connection_receive(connection, data)) {
        connection->http.takes_body = false;
        submit(connection, false);
    }
}

static void receive_chunks(Connection *connection, Text piece) {
    HttpExchange *exchange = &connection->http;
    do {
        receive_data(connection, chunks_take(&exchange->chunks, &piece));
    } while (exchange->takes_body && piece.length && exchange->chunks.part < CHUNKS_ENDED);

    if (exchange->takes_body && exchange->chunks.part == CHUNKS_MALFORMED) {
        refuse_body(connection, HTTP_STATUS_BAD_REQUEST, "the body has a malformed chunk");
    } else if (exchange->takes_body && exchange->chunks.part == CHUNKS_ENDED) {
        exchange->takes_body = false;
        exchange->has_ended = true;
        submit(connection, true);
    }
}

void http_receive(Connection *connection, Text piece) {
    if (connection->http.takes_body) {
        (connection->http.is_chunked ? receive_chunks : receive_data)(connection, piece);
    }
}

bool http_end(Connection *connection) {
    HttpExchange *exchange = &connection->http;
    if (exchange->has_ended) {
        /* The library reports the end again if more bytes have come. */
        TRY(!exchange->is_paused);
        pause_reading(connection);
    } else if (exchange->takes_body && exchange->is_chunked) {
        /* The library assumes 100 MB for a body without a length. */
        refuse_body(connection, HTTP_STATUS_LENGTH_REQUIRED,
                    "send a body of more than 100 MB with a Content-Length");
    } else if (exchange->takes_body) {
        exchange->takes_body = false;
        submit(connection, connection_receive(connection, (Text){0}));
    }
    exchange->has_ended = true;
    return true;
}

/* A UUID of version 4. */
static RequestId random_id(void) {
    uint8_t bytes[16];
    memcpy(bytes, (uint64_t[]){unique_token(), unique_token()}, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return request_id_of_bytes(bytes);
}

static bool prepare_header(Connection *connection, bool is_get) {
    char text[LONGEST_HEADERS];
    const Serialization *accepted =
        serialization_accepted(http_header(connection, WSI_TOKEN_HTTP_ACCEPT, text));
    if (!accepted) {
        outbox_refuse(
            connection->outbox, &HTTP_CLIENT, (Status)HTTP_STATUS_NOT_ACCEPTABLE,
            "the server cannot answer in %.200s; accept application/json, or one of TinkerPop's "
            "media types for GraphSON 2, GraphSON 3 or GraphBinary 1",
            text);
        return false;
    }
    const Serialization *sent =
        serialization_named(http_header(connection, WSI_TOKEN_HTTP_CONTENT_TYPE, text));
    connection->http.header = (CallHeader){
        CALL_REQUEST,
        sent && !is_get && sent->encoding == ENCODING_GRAPHBINARY ? ENCODING_GRAPHBINARY
                                                                  : ENCODING_JSON,
        {random_id(), (uint8_t)(accepted - SERIALIZATIONS), .is_http = true},
        is_get};
    return true;
}

static bool begin_post(Connection *connection) {
    char text[LONGEST_HEADERS];
    int64_t length = 0;
    size_t limit = connection->gateway->settings->limits.message;
    Text coding = http_header(connection, WSI_TOKEN_HTTP_TRANSFER_ENCODING, text);
    bool is_coded = coding.length > 0;
    bool is_chunked = text_is_any_case(coding, "chunked");
    Text stated = http_header(connection, WSI_TOKEN_HTTP_CONTENT_LENGTH, text);
    if (is_coded ? !is_chunked || stated.length
                 : !integer_from_canonical(stated, &length) || length < 0) {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, (Status)HTTP_STATUS_LENGTH_REQUIRED,
                      "send the body either with a Content-Length or in plain chunks");
    } else if ((size_t)length > limit) {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, (Status)HTTP_STATUS_REQ_ENTITY_TOO_LARGE,
                      REQUEST_TOO_LARGE, limit);
    } else if (prepare_header(connection, false)) {
        connection->http.takes_body = true;
        connection->http.is_chunked = is_chunked;
        connection->http.keeps_alive = length > 0;
        if (text_is_any_case(http_header(connection, WSI_TOKEN_HTTP_EXPECT, text),
                             "100-continue")) {
            int size =
                snprintf(text + LWS_PRE, sizeof text - LWS_PRE, "HTTP/1.1 100 Continue\r\n\r\n");
            TRY(lws_write(connection->wsi, (unsigned char *)text + LWS_PRE, (size_t)size,
                          LWS_WRITE_HTTP) >= 0);
        }
    }
    return true;
}

static void send_text(Connection *connection, Status status, const char *text) {
    outbox_add(connection->outbox, &(OutboxPacket){.status = status, "text/plain"}, (Text){0},
               text_of(text), (Text){0});
}

static void begin_get(Connection *connection, const char *path) {
    if (strcmp(path, "/health") == 0) {
        bool stops = connection->gateway->drain_deadline > 0;
        send_text(connection, stops ? STATUS_TEMPORARY : STATUS_SUCCESS,
                  stops ? "stopping\n" : "ok\n");
        return;
    }
    http_guard_log_in(connection);
    if (strcmp(path, "/metrics") == 0) {
        connection->http.header = (CallHeader){CALL_METRICS, .addressee = HTTP_CLIENT};
        submit(connection, connection_receive(connection, (Text){0}));
    } else if (prepare_header(connection, true)) {
        submit(connection, receive_query(connection));
    }
}

bool http_begin(Connection *connection) {
    char *path;
    int method = lws_http_get_uri_and_method(connection->wsi, &path, &(int){0});
    TRY(!connection->http.is_open);
    connection->http = (HttpExchange){.is_open = true, .is_head = method == LWSHUMETH_HEAD};
    bool is_get = method == LWSHUMETH_GET || method == LWSHUMETH_HEAD;
    if (!http_guard_admit(connection) || !http_guard_path(connection, is_get)) {
        return true;
    }

    if (method == LWSHUMETH_POST) {
        http_guard_log_in(connection);
        return begin_post(connection);
    }
    if (is_get) {
        begin_get(connection, path);
    } else if (method == LWSHUMETH_OPTIONS) {
        send_text(connection, STATUS_SUCCESS, "");
    } else {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, (Status)HTTP_STATUS_METHOD_NOT_ALLOWED,
                      "use GET or POST");
    }
    lws_set_timeout(connection->wsi, NO_PENDING_TIMEOUT, 0);
    pause_reading(connection);
    return true;
}
