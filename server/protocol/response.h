/* A response of Gremlin Server's protocol, as bytes. Everything here is local. */
#pragma once

#include "server/protocol/request.h"

typedef enum Status {
    STATUS_SUCCESS = 200,
    STATUS_NO_CONTENT = 204,
    STATUS_PARTIAL_CONTENT = 206,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_AUTHENTICATE = 407,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_MALFORMED_REQUEST = 498,
    STATUS_INVALID_ARGUMENTS = 499,
    STATUS_SERVER_ERROR = 500,
    STATUS_FAIL_STEP = 595,
    STATUS_TEMPORARY = 596,
    STATUS_EVALUATION = 597,
    STATUS_TIMEOUT = 598,
    STATUS_END,
} Status;

/* How a client wants its answer. It has no pointers, so that it can go to all ranks. */
typedef struct Addressee {
    RequestId id;
    uint8_t serialization; /* An index into SERIALIZATIONS. */
    bool is_text;          /* It came in a text message of WebSocket. */
    bool is_http;          /* It takes one response, and an error as plain JSON. */
} Addressee;

typedef struct Response {
    Status status;
    const char *message; /* `message` and the optional `kind` are for an error. */
    const char *kind;
    Names warnings;
    size_t results;
} Response;

/* Appends a result, after what separates it from one before: see response_separator_length.
 * Elements must be detached. With a `bulk` above 0 it is a traverser. */
MUST_CHECK bool response_add_result(Buffer *buffer, const Serialization *serialization,
                                    Value result, uint64_t bulk);

/* The length of the separator before a result, which is left out before the first. */
static inline size_t response_separator_length(const Serialization *serialization) {
    return serialization->encoding == ENCODING_JSON;
}

/* Appends what stands before the results, and sets `*closing` to what follows them. */
MUST_CHECK bool response_add_opening(Buffer *buffer, const Addressee *addressee,
                                     const Response *response, Text *closing);
