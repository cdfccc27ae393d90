/* The serializations of Gremlin Server's protocol, by their media types. All is local. */
#pragma once

#include "loader/writers/json_value.h"

typedef enum MessageEncoding {
    ENCODING_GRAPHBINARY,
    ENCODING_JSON,
    ENCODING_TEXT, /* Lines as the Gremlin Console prints them. Only for responses. */
} MessageEncoding;

typedef struct Serialization {
    const char *media_type;
    MessageEncoding encoding;
    JsonDialect dialect;
    bool as_strings; /* Each result is sent as its display text. */
} Serialization;

/* The first is that of a client which names none. The table ends with a NULL media type. */
extern const Serialization SERIALIZATIONS[];

/* Letter case, spaces, and parameters other than `types` do not count. NULL if it is unknown. */
const Serialization *serialization_named(Text media_type);

/* The serialization that an Accept header prefers, or NULL. */
const Serialization *serialization_accepted(Text header);
