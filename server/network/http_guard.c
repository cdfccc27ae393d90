#include "server/network/http_guard.h"

#include <inttypes.h>

const Addressee HTTP_CLIENT = {.is_http = true};

Text http_header(const Connection *connection, enum lws_token_indexes name,
                 char room[LONGEST_HEADERS]) {
    if (lws_hdr_copy(connection->wsi, room, LONGEST_HEADERS, name) <= 0) {
        *room = '\0';
    }
    return text_trim(text_of(room));
}

/* The scheme, host and port of a URL. */
static Text origin_of(const char *url) {
    const char *mark = strstr(url, "://");
    size_t start = mark ? (size_t)(mark - url) + strlen("://") : 0;
    return (Text){url, start + strcspn(url + start, "/?#")};
}

/* The server has no pages, so its own origin is that of a driver, such as Java's. */
static bool admits_origin(Connection *connection, Text origin, const char *host) {
    VECTOR_EACH(allowed, &connection->gateway->settings->allowed_origins) {
        if (text_is_any_case(origin, *allowed)) {
            connection->http.origin = *allowed;
            return true;
        }
    }
    const char *mark = memmem(origin.data, origin.length, "://", strlen("://"));
    return mark &&
           text_is_any_case(text_from(origin, (size_t)(mark - origin.data) + strlen("://")), host);
}

/* A browser sends no Origin for an image or a link, but says where it is in other ways. */
static bool check_page(Connection *connection, const char *host) {
    char page[LONGEST_HEADERS];
    static const char SITE[] = "sec-fetch-site:";
    if (http_header(connection, WSI_TOKEN_ORIGIN, page).length ||
        http_header(connection, WSI_TOKEN_HTTP_REFERER, page).length) {
        Text origin = origin_of(page);
        if (admits_origin(connection, origin, host)) {
            return true;
        }
        outbox_refuse(
            connection->outbox, &HTTP_CLIENT, STATUS_FORBIDDEN,
            "pages of %.*s may not use this server, unless it is started with --allow-origin",
            TEXT_ARGUMENTS(origin));
        return false;
    }
    if (lws_hdr_custom_copy(connection->wsi, page, sizeof page, SITE, (int)strlen(SITE)) > 0 &&
        !strstr(page, "none") && !strstr(page, "same-origin")) {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, STATUS_FORBIDDEN,
                      "pages of other sites may not use this server");
        return false;
    }
    return true;
}

bool http_guard_admit(Connection *connection) {
    const Gateway *gateway = connection->gateway;
    char host[LONGEST_HEADERS];
    if (connection->is_surplus) {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, STATUS_TEMPORARY,
                      "the server has the %" PRId64 " connections that --max-connections allows",
                      gateway->settings->limits.connections);
        return false;
    }
    if (http_header(connection, WSI_TOKEN_HOST, host).length &&
        !listener_is_named(gateway->settings, gateway->certificate,
                           lws_get_socket_fd(connection->wsi), host)) {
        outbox_refuse(connection->outbox, &HTTP_CLIENT, STATUS_FORBIDDEN,
                      "this server is not known as %.200s, unless it is started with --allow-host",
                      host);
        return false;
    }
    return check_page(connection, host);
}

bool http_guard_path(Connection *connection, bool has_reports) {
    char *path = "";
    TRY(lws_http_get_uri_and_method(connection->wsi, &path, &(int){0}) >= 0);
    if (strcmp(path, "/") == 0 || strcmp(path, "/gremlin") == 0 || strcmp(path, "/gremlin/") == 0 ||
        (has_reports && (strcmp(path, "/health") == 0 || strcmp(path, "/metrics") == 0))) {
        return true;
    }
    outbox_refuse(
        connection->outbox, &HTTP_CLIENT, (Status)HTTP_STATUS_NOT_FOUND,
        "there is nothing at %.200s; the paths are /gremlin, and for GET /health and /metrics",
        path);
    return false;
}

void http_guard_log_in(Connection *connection) {
    char authorization[LONGEST_HEADERS];
    if (connection->gateway->credentials) {
        connection->login = LOGIN_NONE;
        http_header(connection, WSI_TOKEN_HTTP_AUTHORIZATION, authorization);
        connection_log_in(connection, authorization);
    }
}
