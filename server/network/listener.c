#include "server/network/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <unistd.h>

typedef union Address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static struct in6_addr mapped(struct in_addr v4) {
    struct in6_addr v6 = {.s6_addr = {[10] = 0xff, 0xff}};
    v6.s6_addr32[3] = v4.s_addr;
    return v6;
}

static struct in6_addr number_of(const Address *address) {
    return address->any.sa_family == AF_INET ? mapped(address->v4.sin_addr) : address->v6.sin6_addr;
}

static bool is_loopback(struct in6_addr number) {
    return IN6_IS_ADDR_LOOPBACK(&number) ||
           (IN6_IS_ADDR_V4MAPPED(&number) && number.s6_addr[12] == 127);
}

static Address address_of(const struct addrinfo *found) {
    Address address = {0};
    memcpy(&address, found->ai_addr, SMALLER(found->ai_addrlen, sizeof address));
    return address;
}

static bool check_safety(Context *context, const ServerSettings *settings,
                         const struct addrinfo *found) {
    for (; found; found = found->ai_next) {
        Address address = address_of(found);
        if (is_loopback(number_of(&address))) {
            continue;
        }
        TRY(settings->credentials ||
            fail(context, ERROR_SYNTAX,
                 "other hosts can reach %s, so it needs --credentials FILE, which `shoal password` "
                 "writes, and TLS",
                 settings->host));
        TRY(settings->certificate || settings->proxy_ends_tls ||
            fail(context, ERROR_SYNTAX,
                 "other hosts can reach %s, so passwords need TLS: pass --tls-certificate FILE and "
                 "--tls-key FILE, or --proxy-ends-tls",
                 settings->host));
    }
    return true;
}

/* Opens a listening socket. If it is false, errno says why. */
static bool listen_at(const struct addrinfo *found, Listeners *listeners) {
    Address address = address_of(found);
    socklen_t size = found->ai_addrlen;
    /* The port has the same offset in IPv4 and IPv6. */
    address.v4.sin_port = htons(listeners->port);
    int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    TRY(descriptor >= 0);
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(descriptor, &address.any, size) != 0 || listen(descriptor, SOMAXCONN) != 0 ||
        getsockname(descriptor, &address.any, &size) != 0) {
        int cause = errno;
        close(descriptor);
        errno = cause;
        return false;
    }
    listeners->port = ntohs(address.v4.sin_port);
    listeners->sockets[listeners->count++] = descriptor;
    return true;
}

static bool repeats_an_address(const struct addrinfo *first, const struct addrinfo *found) {
    while (first->ai_addrlen != found->ai_addrlen ||
           memcmp(first->ai_addr, found->ai_addr, found->ai_addrlen) != 0) {
        first = first->ai_next;
    }
    return first != found;
}

static void free_addresses(void *found) {
    freeaddrinfo(found);
}

bool listeners_open(Arena *arena, const ServerSettings *settings, Listeners *listeners) {
    Context *context = arena_context(arena);
    struct addrinfo *first;
    *listeners = (Listeners){.port = settings->port};
    int fault =
        getaddrinfo(settings->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &first);
    TRY(!fault || fail(context, ERROR_INVALID, "cannot listen on %s: %s", settings->host,
                       gai_strerror(fault)));
    TRY(arena_defer(arena, free_addresses, first) && check_safety(context, settings, first));

    /* A name may also stand for an address of a family that this host has turned off. */
    bool is_sound = true;
    for (const struct addrinfo *found = first;
         found && is_sound && listeners->count < MOST_LISTENERS; found = found->ai_next) {
        is_sound = repeats_an_address(first, found) || listen_at(found, listeners) ||
                   errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT;
    }
    return (is_sound && listeners->count) ||
           fail(context, ERROR_IO, "cannot listen on port %d of %s: %m", settings->port,
                settings->host);
}

/* Without its port, and without the brackets of an IPv6 address. */
static Text bare_host(const char *host) {
    return *host == '[' ? (Text){host + 1, strcspn(host + 1, "]")}
                        : (Text){host, strcspn(host, ":")};
}

static bool is_own_address(int socket, const char *name) {
    struct in_addr v4;
    struct in6_addr named;
    if (inet_pton(AF_INET, name, &v4) == 1) {
        named = mapped(v4);
    } else {
        TRY(inet_pton(AF_INET6, name, &named) == 1);
    }
    Address own = {0};
    TRY(getsockname(socket, &own.any, &(socklen_t){sizeof own}) == 0);
    struct in6_addr reached = number_of(&own);
    return is_loopback(named) || IN6_ARE_ADDR_EQUAL(&named, &reached);
}

bool listener_is_named(const ServerSettings *settings, X509 *certificate, int socket,
                       const char *host) {
    char name[NI_MAXHOST];
    Text bare = bare_host(host);
    TRY(bare.length && bare.length < sizeof name && *bare.data != '.');
    snprintf(name, sizeof name, "%.*s", (int)bare.length, bare.data);
    VECTOR_EACH(allowed, &settings->allowed_hosts) {
        if (text_is_any_case(bare_host(*allowed), name)) {
            return true;
        }
    }
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, settings->host) == 0 ||
           is_own_address(socket, name) ||
           (certificate && (X509_check_host(certificate, name, 0, 0, NULL) == 1 ||
                            X509_check_ip_asc(certificate, name, 0) == 1));
}
