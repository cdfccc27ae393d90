/* A request of Gremlin Server's protocol, from its bytes. Everything here is local. */
#pragma once

#include "base/uuid_text.h"
#include "server/protocol/bytecode.h"
#include "server/protocol/serialization.h"

enum {

    LONGEST_SESSION_NAME = 256,
};

/* In lower case; empty if the request has none. */
typedef struct RequestId {
    char text[UUID_LENGTH + 1];
} RequestId;

RequestId request_id_of_bytes(const uint8_t bytes[16]);

/* What the reader of a serialization finds in a message. */
typedef struct Envelope {
    RequestId id;
    Text operation;   /* Empty for a bare object of arguments, as HTTP has it. */
    Syntax arguments; /* A map. */
} Envelope;

typedef enum RequestOperation {
    OPERATION_EVAL,
    OPERATION_BYTECODE,
    OPERATION_CLOSE,
    OPERATION_AUTHENTICATION,
} RequestOperation;

typedef struct Request {
    RequestId id;
    RequestOperation operation;
    Text script;
    Syntax bytecode; /* A chain that begins with `__`. */
    Syntax bindings; /* `bindings` and `aliases` are maps by name. An alias's value is a string. */
    Syntax aliases;
    Text session; /* Empty if it has none. */
    Text sasl;
    uint32_t batch_size; /* 0 if it is not given. */
    double timeout;      /* In seconds; 0 if it is not given. */
    bool omits_properties;
    bool manages_transaction;
} Request;

/* Takes off the media type that a binary message begins with. Bare JSON has none, and leaves
 * `*serialization` as it is. */
MUST_CHECK bool request_take_media_type(Context *context, Text *message,
                                        const Serialization **serialization);

/* The request points into the bytes. Malformed bytes are an error of kind syntax, and wrong
 * arguments one of another kind. Even then the id is set, if the bytes go that far. */
MUST_CHECK bool request_read(Arena *arena, MessageEncoding encoding, Text bytes, Request *request);
