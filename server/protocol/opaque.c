#include "server/protocol/opaque.h"

#include "loader/formats/graphson_value.h"
#include "server/protocol/graphbinary.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>

enum {
    NANOSECONDS = 1000000000
};

static bool make_opaque(Arena *arena, const char *type, const char *content, Value *opaque) {
    const char *text;
    TRY(text = arena_format(arena, "{\"@type\":\"%s\",\"@value\":\"%s\"}", type, content));
    *opaque = value_of_text(VALUE_OPAQUE, text_of(text));
    return true;
}

bool opaque_of_bytes(Arena *arena, Text bytes, Value *opaque) {
    unsigned char *text;
    TRY(ALLOCATE(arena, text, divide_up(bytes.length, 3) * 4 + 1));
    EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.length);
    return make_opaque(arena, "gx:ByteBuffer", (const char *)text, opaque);
}

bool base64_decode(Arena *arena, Text text, Text *bytes) {
    unsigned char *decoded;
    text = text_trim(text);
    TRY(ALLOCATE(arena, decoded, text.length + 1));
    int length = EVP_DecodeBlock(decoded, (const unsigned char *)text.data, (int)text.length);
    length -= text_ends_with(text, text_of("=")) + text_ends_with(text, text_of("=="));
    *bytes = length < 0 ? (Text){0} : (Text){(const char *)decoded, (size_t)length};
    return true;
}

/* As Java spells it: PT26H3M4.5S, with a minus on each part if it is negative. */
bool opaque_of_duration(Arena *arena, int64_t seconds, int32_t nanoseconds, Value *opaque) {
    __int128 total = (__int128)seconds * NANOSECONDS + nanoseconds;
    const char *sign = total < 0 ? "-" : "";
    total = total < 0 ? -total : total;
    uint64_t whole = (uint64_t)(total / NANOSECONDS);
    uint32_t fraction = (uint32_t)(total % NANOSECONDS);

    Buffer text = {arena};
    TRY(buffer_add_string(&text, "PT"));
    TRY(whole < 3600 || buffer_format(&text, "%s%" PRIu64 "H", sign, whole / 3600));
    TRY(whole / 60 % 60 == 0 || buffer_format(&text, "%s%" PRIu64 "M", sign, whole / 60 % 60));
    if (whole % 60 || fraction || !whole) {
        TRY(buffer_format(&text, "%s%" PRIu64 ".%09" PRIu32, sign, whole % 60, fraction));
        while (text.items[text.count - 1] == '0') {
            text.count--;
        }
        text.count -= !fraction;
        TRY(buffer_add_byte(&text, 'S'));
    }
    return buffer_add_byte(&text, '\0') && make_opaque(arena, "gx:Duration", text.items, opaque);
}

/* Reads what Java writes, and days too. */
static bool parse_duration(const char *text, __int128 *total) {
    static const char UNITS[] = "DHMS";
    static const int SECONDS[] = {86400, 3600, 60, 1};
    TRY(*text++ == 'P');
    for (*total = 0; *text; text++) {
        text += *text == 'T';
        char *end;
        __int128 amount = (__int128)strtoll(text, &end, 10) * NANOSECONDS;
        int worth = *text == '-' ? -NANOSECONDS : NANOSECONDS;
        TRY(end > text);
        for (text = end + (*end == '.'); *text >= '0' && *text <= '9'; text++) {
            worth /= 10;
            amount += (*text - '0') * worth;
        }
        const char *unit = *text ? strchr(UNITS, *text) : NULL;
        TRY(unit);
        *total += amount * SECONDS[unit - UNITS];
        TRY(*total / NANOSECONDS > INT64_MIN && *total / NANOSECONDS < INT64_MAX);
    }
    return true;
}

static bool add_duration(Buffer *buffer, __int128 total) {
    __int128 nanoseconds = (total % NANOSECONDS + NANOSECONDS) % NANOSECONDS;
    return graphbinary_add_type(buffer, BINARY_DURATION) &&
           graphbinary_add_integer(buffer, (uint64_t)((total - nanoseconds) / NANOSECONDS), 8) &&
           graphbinary_add_integer(buffer, (uint64_t)nanoseconds, 4);
}

static bool add_content(Buffer *buffer, Arena *scratch, Value opaque) {
    JsonTape *tape;
    TRY((tape = json_tape_open(scratch)) && json_tape_read(tape, value_text(opaque)));
    GraphsonDecoder decoder = {scratch};
    Typed typed = tape->fault || !tape->tokens.count ? (Typed){0}
                                                     : graphson_typed(&decoder, tape->tokens.items);
    Value content;
    if (!typed.type || !graphson_value(&decoder, typed.body, 1, &content)) {
        return graphbinary_add_value(buffer, value_of_text(VALUE_STRING, value_text(opaque)));
    }

    const char *text = "";
    Text bytes = {0};
    __int128 total;
    TRY(content.type != VALUE_STRING || (text = arena_copy(scratch, value_text(content))));
    TRY(!json_is(typed.type, "gx:ByteBuffer") || base64_decode(scratch, text_of(text), &bytes));
    if (bytes.data) {
        return graphbinary_add_type(buffer, BINARY_BYTES) && graphbinary_add_string(buffer, bytes);
    }
    return json_is(typed.type, "gx:Duration") && parse_duration(text, &total)
               ? add_duration(buffer, total)
               : graphbinary_add_value(buffer, content);
}

bool opaque_add_graphbinary(Buffer *buffer, Value opaque) {
    Arena *scratch = arena_child(buffer->arena);
    bool added = scratch && add_content(buffer, scratch, opaque);
    arena_close(scratch);
    return added;
}
