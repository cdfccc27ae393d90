/* Finds the header of a table among its first rows, or that it has none. It is local. */
#pragma once

#include "loader/formats/csv/header.h"

/* Sets a header with its roles, which has no text if flags give columns of a file without one.
 * `header->count` is 0 if nothing tells which columns hold ids; it then has a doubt if the first
 * row looks like a header all the same. */
MUST_CHECK bool search_header(Arena *arena, const Source *source, Text head, Header *header);
