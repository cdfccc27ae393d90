#include "loader/formats/json_tape.h"

#include "loader/writers/json_value.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    ESCAPE_BYTES = sizeof "\\u0000" - 1,
    SURROGATE_MASK = 0xFC00,
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
};

const Json *json_member(const Json *object, const char *name) {
    if (object->kind == JSON_OBJECT) {
        JSON_EACH_KEY(key, object) {
            if (json_is(key, name)) {
                return key + 1 < json_next(object) ? key + 1 : NULL;
            }
            if (key + 1 == json_next(object)) {
                break;
            }
        }
    }
    return NULL;
}

const char *json_kind_name(const Json *json) {
    static const char *const names[] = {
        [JSON_NULL] = "null",       [JSON_BOOL] = "a boolean", [JSON_NUMBER] = "a number",
        [JSON_STRING] = "a string", [JSON_ARRAY] = "an array", [JSON_OBJECT] = "an object",
    };
    return names[json->kind];
}

bool json_copy(Buffer *buffer, const Json *json) {
    if (json->kind == JSON_STRING) {
        return json_add_string(buffer, json_text(json));
    }
    TRY(buffer_reserve(buffer, json->length));
    bool quoted = false;
    bool escaped = false;
    for (const char *at = json->text; at < json->text + json->length; at++) {
        if (quoted || !isspace((unsigned char)*at)) {
            buffer->items[buffer->count++] = *at;
        }
        quoted ^= *at == '"' && !escaped;
        escaped = *at == '\\' && !escaped;
    }
    return true;
}

ALWAYS_INLINE bool push(JsonTape *tape, JsonKind kind, const char *text, size_t length) {
    return VECTOR_PUSH(tape->arena, &tape->tokens, (Json){text, (uint32_t)length, kind});
}

/* A string that had escapes lies in yajl's own buffer, which the next one overwrites. */
ALWAYS_INLINE bool push_text(JsonTape *tape, JsonKind kind, const char *text, size_t length) {
    if (__builtin_expect((uintptr_t)text - (uintptr_t)tape->text.data >= tape->text.length, 0)) {
        TRY(text = arena_copy(tape->arena, (Text){text, length}));
    }
    return push(tape, kind, text, length);
}

static int on_null(void *tape) {
    return push(tape, JSON_NULL, "null", strlen("null"));
}

static int on_bool(void *tape, int truth) {
    const char *word = truth ? "true" : "false";
    return push(tape, JSON_BOOL, word, strlen(word));
}

/* Puts back the tokens that a 0 of the shorthand stands for. */
static bool expand(JsonTape *tape, const TypedNumber *number) {
    enum {
        TOKENS = 5
    };
    Text type = typed_number_type(number);
    Text digits = typed_number_digits(number);
    TRY(VECTOR_RESERVE(tape->arena, &tape->tokens, TOKENS));
    Json *json = tape->tokens.items + tape->tokens.count;
    json[0] = (Json){number->text, number->length, JSON_OBJECT, TOKENS - 1};
    json[1] = (Json){"@type", sizeof "@type" - 1, JSON_STRING};
    json[2] = (Json){type.data, (uint32_t)type.length, JSON_STRING};
    json[3] = (Json){"@value", sizeof "@value" - 1, JSON_STRING};
    json[4] = (Json){digits.data, (uint32_t)digits.length, JSON_NUMBER};
    tape->tokens.count += TOKENS;
    tape->base += number->length - 1;
    return true;
}

static int on_number(void *data, const char *text, size_t length) {
    JsonTape *tape = data;
    const Shorthand *shorthand = &tape->shorthand;
    if (tape->expanded < shorthand->numbers.count && length == 1 &&
        text == tape->text.data + shorthand->numbers.items[tape->expanded].place) {
        return expand(tape, &shorthand->numbers.items[tape->expanded++]);
    }
    return push_text(tape, JSON_NUMBER, text, length);
}

static int on_string(void *tape, const unsigned char *text, size_t length) {
    return push_text(tape, JSON_STRING, (const char *)text, length);
}

/* Where the parser stands, in the full text. */
static const char *position(const JsonTape *tape) {
    return tape->base + yajl_get_bytes_consumed(tape->parser);
}

ALWAYS_INLINE bool begin_collection(JsonTape *tape, JsonKind kind) {
    if (tape->depth == JSON_DEEPEST) {
        tape->fault = arena_format(tape->arena, "collections nest deeper than %d", VALUE_DEEPEST);
        return false;
    }
    tape->open[tape->depth++] = (uint32_t)tape->tokens.count;
    return push(tape, kind, position(tape) - 1, 0);
}

static int on_object(void *tape) {
    return begin_collection(tape, JSON_OBJECT);
}

static int on_array(void *tape) {
    return begin_collection(tape, JSON_ARRAY);
}

static int on_end(void *data) {
    JsonTape *tape = data;
    uint32_t first = tape->open[--tape->depth];
    Json *json = &tape->tokens.items[first];
    json->length = (uint32_t)(position(tape) - json->text);
    json->inside = (uint32_t)(tape->tokens.count - first - 1);
    return true;
}

static void close_parser(void *data) {
    JsonTape *tape = data;
    if (tape->parser) {
        yajl_free(tape->parser);
        tape->parser = NULL;
    }
}

static bool open_parser(JsonTape *tape) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_bool,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_string,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    tape->parser = yajl_alloc(&callbacks, NULL, tape);
    TRY(tape->parser || fail(arena_context(tape->arena), ERROR_LIMIT, "out of memory"));
    yajl_config(tape->parser, yajl_allow_multiple_values, 1);
    /* yajl's check lets overlong forms and surrogates through, so read_text makes a stricter
     * one. */
    yajl_config(tape->parser, yajl_dont_validate_strings, 1);
    return true;
}

JsonTape *json_tape_open(Arena *arena) {
    JsonTape *tape;
    if (!ALLOCATE_ZEROED(arena, tape, 1) || !arena_defer(arena, close_parser, tape)) {
        return NULL;
    }
    tape->arena = tape->shorthand.text.arena = arena;
    return tape;
}

/* HIGH_SURROGATE or LOW_SURROGATE if the text begins with the escape of one. */
static unsigned long surrogate_at(Text text) {
    char digits[ESCAPE_BYTES] = {0};
    if (text.length < ESCAPE_BYTES || !text_starts_with(text, text_of("\\u"))) {
        return 0;
    }
    memcpy(digits, text.data + 2, ESCAPE_BYTES - 2);
    return strtoul(digits, NULL, 16) & SURROGATE_MASK;
}

/* The length of the text before its first lone surrogate, which yajl would turn into a question
 * mark or into another character. */
static size_t paired_length(Text text) {
    for (size_t at = 0; at < text.length;) {
        const char *escape = memchr(text.data + at, '\\', text.length - at);
        if (!escape) {
            break;
        }
        at = (size_t)(escape - text.data);
        unsigned long half = surrogate_at(text_from(text, at));
        if (half == LOW_SURROGATE ||
            (half == HIGH_SURROGATE &&
             surrogate_at(text_from(text, at + ESCAPE_BYTES)) != LOW_SURROGATE)) {
            return at;
        }
        at += half == HIGH_SURROGATE ? 2 * ESCAPE_BYTES : 2;
    }
    return text.length;
}

const char *json_error_message(Arena *arena, yajl_handle parser) {
    unsigned char *message = yajl_get_error(parser, 0, NULL, 0);
    const char *cause = message ? strstr((const char *)message, "error: ") : NULL;
    Text words = text_trim(text_of(cause ? cause + strlen("error: ") : "it cannot be read"));
    words.length -= text_ends_with(words, text_of("."));
    const char *complaint = arena_format(arena, "malformed JSON: %.*s", TEXT_ARGUMENTS(words));
    yajl_free_error(parser, message);
    return complaint;
}

/* Tokenizes the first `length` bytes, and sets the fault if they have one. */
static bool tokenize(JsonTape *tape, size_t length) {
    yajl_status status = yajl_parse(tape->parser, (const unsigned char *)tape->text.data, length);
    tape->fault_offset = yajl_get_bytes_consumed(tape->parser);
    if (status == yajl_status_ok && length == tape->text.length && tape->depth == 0) {
        /* A line end completes a number, and shows up any other token that was left open. */
        status = yajl_parse(tape->parser, (const unsigned char *)"\n", 1);
    }
    TRY(status != yajl_status_error ||
        (tape->fault = json_error_message(tape->arena, tape->parser)));
    return status == yajl_status_ok || tape->fault;
}

/* `text` is the `full` text, or its shorthand. */
static bool read_text(JsonTape *tape, Text text, Text full) {
    tape->text = text;
    tape->base = full.data;
    tape->tokens.count = tape->expanded = 0;
    tape->fault = NULL;
    tape->cut = false;
    size_t valid = text_valid_length(text);
    size_t sound = paired_length((Text){text.data, valid});
    TRY((tape->parser || open_parser(tape)) && tokenize(tape, sound));

    if (!tape->fault && (sound < text.length || tape->depth)) {
        tape->fault_offset = sound;
        tape->cut = sound == text.length;
        tape->fault = tape->cut ? "the JSON ends in the middle of a record; was the file cut short?"
                      : sound < valid ? "a \\u escape is half of a surrogate pair"
                                      : "invalid UTF-8; name the file's encoding with --encoding";
    }
    if (tape->fault) {
        while (tape->depth) {
            on_end(tape);
        }
        close_parser(tape);
    }
    return true;
}

bool json_tape_read(JsonTape *tape, Text text) {
    Shorthand *shorthand = &tape->shorthand;
    TRY(shorthand_write(shorthand, text));
    if (shorthand->numbers.count) {
        TRY(read_text(tape, buffer_text(&shorthand->text), text));
        if (!tape->fault && tape->expanded == shorthand->numbers.count) {
            return true;
        }
        /* Only the full text shows what the fault is, and where. */
        shorthand->numbers.count = 0;
    }
    return read_text(tape, text, text);
}
