/* Values as text for people, the way the Gremlin Console shows them: v[1], e[7][1-knows->2],
 * vp[name->marko], path[a, b], [a, b], {k=v}. Elements must be detached. Everything here is local.
 */
#pragma once

#include "base/value.h"

/* Appends a value, with reals and dates as Java spells them (1.0, 1.0E-7, 2024-02-29T13:05Z). This
 * is what Gremlin's asString() gives. */
MUST_CHECK bool display_add(Buffer *buffer, Value value);

/* Appends a value, with numbers as the shortest text that reads back the same (1, 1e-7), as in a
 * cell of a result. */
MUST_CHECK bool display_add_shortest(Buffer *buffer, Value value);

/* Repeats the bytes from `start` on, with `separator` between, until they stand `times` times. */
MUST_CHECK bool display_repeat(Buffer *buffer, size_t start, const char *separator, uint64_t times);

/* The part of a token after its family: "id" of "T.id". */
Text display_token_name(Value token);

/* Fails, for a value that no writer can show: a bare reference or a spread collection. */
MUST_CHECK bool display_refuse(const Buffer *buffer, Value value);
