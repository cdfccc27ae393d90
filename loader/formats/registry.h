/* The formats that can be imported. Everything here is local. */
#pragma once

#include "loader/format.h"

/* The format that --format calls `name`, or NULL. format_named also records a syntax error then. */
const Format *format_find(const char *name);
MUST_CHECK const Format *format_named(Context *context, const char *name);

/* The format that the source's flags name, or else the one that recognises it with most
 * confidence. */
MUST_CHECK const Format *format_choose(Context *context, const Source *source, Text head);
