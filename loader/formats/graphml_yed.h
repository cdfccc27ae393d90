/* yEd keeps the caption of a node or an edge within its drawing. Everything here is local. */
#pragma once

#include "base/text.h"

#define YED_CAPTION_KEY "label"

/* Whether a tag's own text is a caption. If an attribute has it instead, that is `*text`; otherwise
 * `*text` is empty. `name` is as expat gives it. */
bool yed_is_caption(const char *name, const char **attributes, Text *text);
