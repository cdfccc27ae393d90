/* Users' formats, as readers of an import. Everything here is local. */
#pragma once

#include "loader/input/input.h"

typedef VECTOR(const struct PluginFormat *) PluginFormats;

/* Adds the formats of a shared object, which last as long as `arena`. */
MUST_CHECK bool plugin_formats_load(Arena *arena, const char *path, PluginFormats *formats);

/* The format with that name, or NULL. */
const Format *plugin_format_named(const PluginFormats *formats, const char *name);

/* Gives a source the format that its flags or its ending name, if that is among them. */
void plugin_formats_choose(const PluginFormats *formats, Source *source);

/* Fails if a plugin has added formats and no source uses any of them. */
MUST_CHECK bool plugin_formats_check_use(Context *context, const PluginFormats *formats,
                                         const Sources *sources);
