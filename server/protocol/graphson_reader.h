/* Requests in GraphSON 2 or 3, with types or without. */
#pragma once

#include "server/protocol/request.h"

/* Local. As graphbinary_read_request. An object without "op" and "args" is itself the arguments. */
MUST_CHECK bool graphson_read_request(const SyntaxMaker *maker, Text bytes, Envelope *envelope);
