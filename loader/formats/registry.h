/* The formats that can be imported. Everything here is local. */
#pragma once

#include "loader/format.h"

/* The format that --format spells so; or NULL, and from the second an error of kind syntax. */
const Format *format_find(const char *name);
MUST_CHECK const Format *format_named(Context *context, const char *name);

/* The format that the source's flags name, or else the one that is surest of it. */
MUST_CHECK const Format *format_choose(Context *context, const Source *source, Text head);
