/* Strings as sequences of Unicode's characters. They are valid UTF-8. Everything here is local. */
#pragma once

#include "base/value.h"

size_t unicode_length(Text text);

bool unicode_is_letter_or_digit(int32_t character);

/* The bytes that the first `count` characters take, or all if there are fewer. */
size_t unicode_prefix(Text text, size_t count);

/* The length in bytes of the white space at either end, or of the text before the first white
 * space. As in Java, no-break spaces do not count as white space. */
size_t unicode_leading_space(Text text);
size_t unicode_trailing_space(Text text);
size_t unicode_leading_word(Text text);

/* These append. Cases do not depend on a locale, and may change the length: ß becomes SS. */
MUST_CHECK bool unicode_add_upper(Buffer *buffer, Text text);
MUST_CHECK bool unicode_add_lower(Buffer *buffer, Text text);
MUST_CHECK bool unicode_add_reversed(Buffer *buffer, Text text);

/* Makes a string of a buffer's bytes, without copying them. Fails if they are too many. */
MUST_CHECK bool string_of_buffer(const Buffer *buffer, Value *string);
