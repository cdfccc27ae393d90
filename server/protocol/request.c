#include "server/protocol/request.h"

#include "base/number.h"
#include "server/protocol/graphbinary.h"
#include "server/protocol/graphson_reader.h"

RequestId request_id_of_bytes(const uint8_t bytes[16]) {
    RequestId id = {0};
    char *at = id.text;
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) {
            *at++ = '-';
        }
        *at++ = "0123456789abcdef"[bytes[i] >> 4];
        *at++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return id;
}

bool request_take_media_type(Context *context, Text *message, const Serialization **serialization) {
    if (text_starts_with(*message, text_of("{"))) {
        return true;
    }
    size_t length = message->length ? (uint8_t)*message->data : 0;
    TRY((length && length < message->length) ||
        fail(context, ERROR_SYNTAX, "a binary message must begin with its media type"));
    Text name = {message->data + 1, length};
    const Serialization *named = serialization_named(name);
    if (!named || named->encoding == ENCODING_TEXT) {
        name.length = text_valid_length(name);
        return fail(context, ERROR_SYNTAX,
                    "there is no serialization \"%.*s\"; use GraphBinary 1, or GraphSON 2 or 3",
                    TEXT_ARGUMENTS(name));
    }
    *serialization = named;
    *message = text_from(*message, 1 + length);
    return true;
}

typedef struct ArgumentReader {
    Context *context;
    const Syntax *arguments;
} ArgumentReader;

/* The argument of that name; NULL if it is missing or null. */
static const Syntax *find(const ArgumentReader *reader, const char *name) {
    const Syntax *items = reader->arguments->items;
    for (size_t i = 0; i < reader->arguments->count; i += 2) {
        if (items[i].value.type == VALUE_STRING && text_is(value_text(items[i].value), name)) {
            return items[i + 1].value.type == VALUE_NULL ? NULL : &items[i + 1];
        }
    }
    return NULL;
}

static bool refuse(const ArgumentReader *reader, const char *name, const char *expected) {
    return fail(reader->context, ERROR_INVALID, "the request's \"%s\" must be %s", name, expected);
}

static bool read_text(const ArgumentReader *reader, const char *name, Text *text) {
    const Syntax *node = find(reader, name);
    TRY(!node || node->value.type == VALUE_STRING || node->value.type == VALUE_UUID ||
        refuse(reader, name, "a string"));
    *text = node ? value_text(node->value) : text_of("");
    return true;
}

/* In the query of a URL, numbers are text. */
static bool read_amount(const ArgumentReader *reader, const char *name, double *amount) {
    const Syntax *node = find(reader, name);
    if (!node) {
        return true;
    }
    Value number = node->value;
    bool is_number = number.type == VALUE_STRING
                         ? number_parse(value_text(node->value), VALUE_DOUBLE, &number) == PARSED
                         : value_is_number(number);
    *amount = is_number ? number_to_real(number) : -1;
    return *amount >= 0 || refuse(reader, name, "a number that is not negative");
}

static bool read_names(const ArgumentReader *reader, const char *name, bool of_strings,
                       Syntax *map) {
    const Syntax *node = find(reader, name);
    *map = node ? *node : (Syntax){SYNTAX_MAP};
    bool sound = map->kind == SYNTAX_MAP;
    for (size_t i = 0; sound && i < map->count; i += of_strings ? 1 : 2) {
        sound = value_is_name(map->items[i].value);
    }
    return sound || refuse(reader, name, of_strings ? "a map of names to names" : "a map by names");
}

static bool holds_word(const Syntax *node, const char *word) {
    bool holds = syntax_is(node, SYNTAX_WORD, word);
    for (size_t i = 0; !holds && i < node->count; i++) {
        holds = holds_word(&node->items[i], word);
    }
    return holds;
}

static bool read_options(const ArgumentReader *reader, Request *request) {
    double batch_size = 0;
    double milliseconds = 0;
    Text materialize;
    TRY(read_amount(reader, "batchSize", &batch_size) &&
        read_amount(reader, "scriptEvaluationTimeout", &milliseconds) &&
        read_amount(reader, "evaluationTimeout", &milliseconds) &&
        read_text(reader, "materializeProperties", &materialize));
    request->batch_size = (uint32_t)SMALLER(batch_size, (double)INT32_MAX);
    request->timeout = milliseconds / 1000;
    request->omits_properties = text_is(materialize, "tokens");
    TRY(request->omits_properties || !materialize.length || text_is(materialize, "all") ||
        refuse(reader, "materializeProperties", "\"all\" or \"tokens\""));

    const Syntax *manages = find(reader, "manageTransaction");
    request->manages_transaction =
        manages && manages->value.type == VALUE_BOOL && manages->value.integer;
    return read_names(reader, "bindings", false, &request->bindings) &&
           (request->operation == OPERATION_BYTECODE || !holds_word(&request->bindings, "__") ||
            refuse(reader, "bindings", "values, and not traversals")) &&
           read_names(reader, "aliases", true, &request->aliases);
}

static bool read_gremlin(const ArgumentReader *reader, bool may_be_either, Request *request) {
    const Syntax *gremlin = find(reader, "gremlin");
    bool is_bytecode =
        gremlin && gremlin->kind == SYNTAX_CHAIN && syntax_is(gremlin->items, SYNTAX_WORD, "__");
    if (request->operation == OPERATION_BYTECODE || (may_be_either && is_bytecode)) {
        TRY(is_bytecode || refuse(reader, "gremlin", "bytecode"));
        request->operation = OPERATION_BYTECODE;
        request->bytecode = *gremlin;
        return true;
    }

    Text language;
    TRY((gremlin && gremlin->value.type == VALUE_STRING) ||
        refuse(reader, "gremlin", "a script, as in {\"gremlin\": \"g.V().count()\"}"));
    request->script = value_text(gremlin->value);
    TRY(read_text(reader, "language", &language));
    return !language.length || text_is(language, "gremlin-groovy") ||
           text_is(language, "gremlin-lang") ||
           refuse(reader, "language", "\"gremlin-lang\" or \"gremlin-groovy\"");
}

static bool read_operation(Context *context, Text name, RequestOperation *operation) {
    static const char *const NAMES[] = {"eval", "bytecode", "close", "authentication"};
    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        if (!name.length || text_is(name, NAMES[i])) {
            *operation = (RequestOperation)i;
            return true;
        }
    }
    return fail(context, ERROR_SYNTAX, "there is no op \"%.*s\"; use eval or bytecode",
                TEXT_ARGUMENTS(name));
}

bool request_read(Arena *arena, MessageEncoding encoding, Text bytes, Request *request) {
    static const Passage NOWHERE = {{""}, "bindings", 1, 1};
    SyntaxMaker maker = {arena, &NOWHERE};
    Envelope envelope = {0};
    bool read = encoding == ENCODING_GRAPHBINARY
                    ? graphbinary_read_request(&maker, bytes, &envelope)
                    : graphson_read_request(&maker, bytes, &envelope);
    *request = (Request){envelope.id};
    ArgumentReader reader = {arena_context(arena), &envelope.arguments};
    TRY(read && read_operation(reader.context, envelope.operation, &request->operation));

    TRY(read_text(&reader, "session", &request->session));
    TRY(request->session.length <= LONGEST_SESSION_NAME ||
        refuse(&reader, "session", "a short name, such as a UUID"));
    switch (request->operation) {
    case OPERATION_CLOSE:
        return true;
    case OPERATION_AUTHENTICATION:
        return read_text(&reader, "sasl", &request->sasl);
    default:
        TRY(!holds_word(&envelope.arguments, "Property") ||
            fail(reader.context, ERROR_INVALID,
                 "a request cannot hold a property; send its id, its key or its value"));
        return read_gremlin(&reader, !envelope.operation.length, request) &&
               read_options(&reader, request);
    }
}
