/* GraphSON that cannot be cut at lines: elements wrapped in {"vertices": […], "edges": […]} or in
 * an array, or pretty-printed one after another. One element at a time is in memory. Local. */
#pragma once

#include "loader/format.h"

/* Unless `wrapped`, an object at the top is itself an element. */
MUST_CHECK bool graphson_document_open(Arena *arena, const Source *source, bool wrapped,
                                       FormatReader *reader);
