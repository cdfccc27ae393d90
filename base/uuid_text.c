#include "base/uuid_text.h"

#include "base/language.h"

#include <ctype.h>

bool uuid_text_parse(Text text, char lower[UUID_LENGTH]) {
    static const char PATTERN[] = "00000000-0000-0000-0000-000000000000";
    TRY(text.length == UUID_LENGTH);
    for (size_t i = 0; i < UUID_LENGTH; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        TRY(PATTERN[i] == '-' ? byte == '-' : isxdigit(byte));
        lower[i] = (char)tolower(byte);
    }
    return true;
}
