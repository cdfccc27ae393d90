/* UUIDs as text, of 8-4-4-4-12 hexadecimal digits. Local. */
#pragma once

#include "base/text.h"

enum {
    UUID_LENGTH = 36
};

/* Whether `text` is a UUID in either case. If so, `lower` has it in lower case, without a zero
 * byte. */
bool uuid_text_parse(Text text, char lower[UUID_LENGTH]);
