#include "server/settings.h"

#include "base/lexer.h"
#include "base/number.h"

static const Limits USUAL_LIMITS = {
    .message = 10 << 20,
    .buffered = 64 << 20,
    .connections = 1024,
    .sessions = 1024,
    .queued = 8192,
    .idle_transaction = 60,
    .drain = 30,
};

static bool add_database(Arena *arena, const char *given, ServerSettings *settings) {
    Context *context = arena_context(arena);
    size_t length = strcspn(given, "=");
    ServedDatabase database = {arena_copy(arena, (Text){given, length}), given + length + 1};
    TRY(database.name);
    if (!given[length] || strchr(database.name, '/')) {
        database = (ServedDatabase){"g", given};
    }
    TRY((lexer_is_name(database.name) && *database.path) ||
        fail(context, ERROR_SYNTAX,
             "--db takes DIR, or NAME=DIR with one word as the name, not \"%s\"", given));
    VECTOR_EACH(other, &settings->databases) {
        TRY(strcmp(other->name, database.name) != 0 ||
            fail(context, ERROR_SYNTAX,
                 "two databases would be called %s; name each, as in --db shop=DIR",
                 database.name));
    }
    return VECTOR_PUSH(arena, &settings->databases, database);
}

/* HOST:PORT, [IPV6]:PORT, or a port alone. */
static bool read_address(Arena *arena, const char *given, ServerSettings *settings) {
    const char *colon = strrchr(given, ':');
    Text host = colon ? (Text){given, (size_t)(colon - given)} : text_of("127.0.0.1");
    if (text_starts_with(host, text_of("[")) && text_ends_with(host, text_of("]"))) {
        host = (Text){host.data + 1, host.length - 2};
    }
    int64_t port;
    TRY((host.length && integer_from_canonical(text_of(colon ? colon + 1 : given), &port) &&
         port >= 0 && port <= UINT16_MAX) ||
        fail(arena_context(arena), ERROR_SYNTAX,
             "--listen takes HOST:PORT, such as 127.0.0.1:8182 or [::1]:8182, not \"%s\"", given));
    settings->port = (uint16_t)port;
    return (settings->host = arena_copy(arena, host));
}

static bool add_origin(Arena *arena, const char *given, ServerSettings *settings) {
    Text origin = text_of(given);
    origin.length -= text_ends_with(origin, text_of("/"));
    const char *kept;
    TRY(kept = arena_copy(arena, origin));
    const char *scheme_end = strstr(kept, "://");
    TRY((scheme_end && !strpbrk(scheme_end + strlen("://"), "/* \r\n")) ||
        fail(arena_context(arena), ERROR_SYNTAX,
             "--allow-origin takes one origin, such as http://localhost:3000, not \"%s\"", given));
    return VECTOR_PUSH(arena, &settings->allowed_origins, kept);
}

static bool read_repeated(const Invocation *invocation, ServerSettings *settings) {
    Arena *arena = invocation->arena;
    VECTOR_EACH(argument, &invocation->arguments) {
        TRY(argument->flag || fail(arena_context(arena), ERROR_SYNTAX,
                                   "serve takes only flags, not \"%s\"", argument->value));
        const char *flag = argument->flag->name;
        TRY(strcmp(flag, "--db") != 0 || add_database(arena, argument->value, settings));
        TRY(strcmp(flag, "--allow-origin") != 0 || add_origin(arena, argument->value, settings));
        TRY(strcmp(flag, "--allow-host") != 0 ||
            VECTOR_PUSH(arena, &settings->allowed_hosts, argument->value));
    }
    return true;
}

static bool read_limits(Context *context, const CommandArguments *arguments, Limits *limits) {
    *limits = USUAL_LIMITS;
    TRY(arguments_size(context, arguments, "--max-message", &limits->message) &&
        arguments_size(context, arguments, "--max-buffer", &limits->buffered));
    TRY(limits->message <= 256 << 20 ||
        fail(context, ERROR_SYNTAX, "--max-message may be at most 256M"));
    return arguments_number(context, arguments, "--max-connections", 1, 1 << 16,
                            &limits->connections) &&
           arguments_number(context, arguments, "--max-sessions", 0, 1 << 16, &limits->sessions) &&
           arguments_number(context, arguments, "--max-queue", 1, 1 << 20, &limits->queued) &&
           arguments_duration(context, arguments, "--idle-transaction",
                              &limits->idle_transaction) &&
           arguments_duration(context, arguments, "--drain", &limits->drain);
}

bool server_settings_read(const Invocation *invocation, ServerSettings *settings) {
    const CommandArguments *arguments = &invocation->arguments;
    Context *context = arena_context(invocation->arena);
    *settings = (ServerSettings){
        .read_only = arguments_value(arguments, "--read-only"),
        .proxy_ends_tls = arguments_value(arguments, "--proxy-ends-tls"),
        .credentials = arguments_value(arguments, "--credentials"),
        .certificate = arguments_value(arguments, "--tls-certificate"),
        .key = arguments_value(arguments, "--tls-key"),
        .files = arguments_value(arguments, "--files"),
    };
    TRY(!settings->certificate == !settings->key ||
        fail(context, ERROR_SYNTAX, "TLS takes both --tls-certificate FILE and --tls-key FILE"));
    TRY(!settings->files || *settings->files ||
        fail(context, ERROR_SYNTAX, "--files needs a folder"));
    TRY(!invocation->report ||
        fail(context, ERROR_SYNTAX, "a server writes no --report; read its /metrics"));
    const char *address = arguments_value(arguments, "--listen");
    return read_address(invocation->arena, address ? address : "8182", settings) &&
           read_repeated(invocation, settings) &&
           read_limits(context, arguments, &settings->limits);
}

int server_settings_find(const ServerSettings *settings, Text name) {
    for (size_t i = 0; i < settings->databases.count; i++) {
        if (text_is(name, settings->databases.items[i].name)) {
            return (int)i;
        }
    }
    return settings->databases.count == 1 && text_is(name, "g") ? 0 : -1;
}
