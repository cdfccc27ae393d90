/* A Geoshape as JanusGraph's drivers send it in GraphBinary. */
#pragma once

#include "server/protocol/bytecode.h"

/* Takes it off `*rest`, which begins after the value's flag. */
MUST_CHECK bool shape_read(const SyntaxMaker *maker, Text *rest, Value *value);
