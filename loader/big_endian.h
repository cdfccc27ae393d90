#pragma once

#include "base/text.h"

/* Takes an integer of up to 8 bytes, as Java writes it, from the start of `rest`. It records no
 * error if there are too few. */
MUST_CHECK static inline bool text_take_big_endian(Text *rest, size_t size, uint64_t *word) {
    *word = 0;
    TRY(size <= rest->length);
    for (size_t i = 0; i < size; i++) {
        *word = *word << 8 | (uint8_t)rest->data[i];
    }
    *rest = text_from(*rest, size);
    return true;
}
