/* For the parsers that consume a text from its start. */
#pragma once

#include "base/value.h"

/* Takes the byte if the text begins with it. */
static inline bool text_take_byte(Text *text, char byte) {
    bool taken = text->length && text->data[0] == byte;
    *text = text_from(*text, taken);
    return taken;
}
