#include "server/protocol/graphson_reader.h"

#include "loader/formats/graphson_value.h"
#include "server/protocol/graphbinary.h"

typedef struct GraphsonRequestReader {
    const SyntaxMaker *maker;
    GraphsonDecoder decoder;
    int depth;
} GraphsonRequestReader;

static bool read_node(GraphsonRequestReader *reader, const Json *json, Syntax *node);

static bool refuse(const GraphsonRequestReader *reader, const Json *type) {
    return maker_fail(reader->maker, "the request has a malformed %.*s",
                      TEXT_ARGUMENTS(json_text(type)));
}

/* The items of an array, or the keys and values of an object, from the token `first` on. */
static bool read_items(GraphsonRequestReader *reader, const Json *json, const Json *first,
                       SyntaxNodes *items) {
    for (const Json *item = first; item < json_next(json); item = json_next(item)) {
        Syntax node;
        TRY(read_node(reader, item, &node) && VECTOR_PUSH(reader->maker->arena, items, node));
    }
    return true;
}

static bool read_collection(GraphsonRequestReader *reader, SyntaxKind kind, const Json *json,
                            Syntax *node) {
    SyntaxNodes items = {0};
    TRY(read_items(reader, json, json + 1, &items));
    *node = bytecode_collection(reader->maker, kind, items);
    return kind != SYNTAX_MAP || items.count % 2 == 0 ||
           maker_fail(reader->maker, "a g:Map has a key without a value");
}

/* An instruction is an array of a name and its arguments. */
static bool read_instructions(GraphsonRequestReader *reader, Typed typed, const char *key,
                              SyntaxNodes *calls) {
    const Json *list = json_member(typed.body, key);
    if (!list || list->kind == JSON_NULL) {
        return true;
    }
    TRY(list->kind == JSON_ARRAY || refuse(reader, typed.type));
    JSON_EACH_ITEM(item, list) {
        SyntaxNodes arguments = {0};
        Syntax call;
        TRY((item->kind == JSON_ARRAY && item->inside && item[1].kind == JSON_STRING) ||
            refuse(reader, typed.type));
        TRY(read_items(reader, item, item + 2, &arguments) &&
            bytecode_call(reader->maker, json_text(item + 1), arguments, &call) &&
            VECTOR_PUSH(reader->maker->arena, calls, call));
    }
    return true;
}

static bool read_bytecode(GraphsonRequestReader *reader, Typed typed, Syntax *node) {
    SyntaxNodes sources = {0};
    SyntaxNodes steps = {0};
    return (typed.body->kind == JSON_OBJECT || refuse(reader, typed.type)) &&
           read_instructions(reader, typed, "source", &sources) &&
           read_instructions(reader, typed, "step", &steps) &&
           bytecode_traversal(reader->maker, sources, steps, node);
}

static bool read_member(GraphsonRequestReader *reader, Typed typed, const char *key, Syntax *node) {
    const Json *member = json_member(typed.body, key);
    return member ? read_node(reader, member, node) : refuse(reader, typed.type);
}

static bool read_predicate(GraphsonRequestReader *reader, Typed typed, Syntax *node) {
    static const char *const OF_SEVERAL[] = {"and", "or", "between", "inside", "outside"};
    const Json *name = json_member(typed.body, "predicate");
    Syntax value = bytecode_literal(reader->maker, NULL_VALUE);
    TRY((name && name->kind == JSON_STRING) || refuse(reader, typed.type));
    TRY(!json_member(typed.body, "value") || read_member(reader, typed, "value", &value));

    SyntaxNodes arguments = {0};
    TRY(VECTOR_PUSH(reader->maker->arena, &arguments, value));
    for (size_t i = 0; value.kind == SYNTAX_LIST && i < LENGTH(OF_SEVERAL); i++) {
        if (json_is(name, OF_SEVERAL[i])) {
            arguments = (SyntaxNodes){(Syntax *)value.items, value.count};
        }
    }
    return bytecode_predicate(reader->maker, json_text(name), arguments, node);
}

/* Before 3.8, the body was the configuration itself. */
static bool read_strategy(GraphsonRequestReader *reader, Typed typed, Text name, Syntax *node) {
    const Json *class = json_member(typed.body, "fqcn");
    const Json *options = class ? json_member(typed.body, "conf") : typed.body;
    Syntax map = {SYNTAX_MAP};
    TRY(!options || options->kind == JSON_NULL || read_node(reader, options, &map));
    TRY(map.kind == SYNTAX_MAP || refuse(reader, typed.type));
    return bytecode_strategy(reader->maker,
                             class && class->kind == JSON_STRING ? json_text(class) : name,
                             (SyntaxNodes){(Syntax *)map.items, map.count}, node);
}

static bool read_identity(GraphsonRequestReader *reader, Typed typed, const char *id_key,
                          const char *label_key, const Syntax *ends, Syntax *node) {
    const Json *label = json_member(typed.body, label_key);
    Syntax id;
    return read_member(reader, typed, id_key, &id) &&
           bytecode_element(reader->maker, &id,
                            label && label->kind == JSON_STRING ? json_text(label) : text_of(""),
                            ends, node);
}

static bool read_element(GraphsonRequestReader *reader, Typed typed, bool is_edge, Syntax *node) {
    Syntax ends[2];
    TRY(!is_edge || (read_identity(reader, typed, "outV", "outVLabel", NULL, &ends[0]) &&
                     read_identity(reader, typed, "inV", "inVLabel", NULL, &ends[1])));
    return read_identity(reader, typed, "id", "label", is_edge ? ends : NULL, node);
}

static bool read_scalar(GraphsonRequestReader *reader, const Json *json, Syntax *node) {
    *node = bytecode_literal(reader->maker, NULL_VALUE);
    const Json *type = graphson_typed(&reader->decoder, json).type;
    return (type && json_is(type, "janusgraph:RelationIdentifier")
                ? graphson_id(&reader->decoder, json, &node->value)
                : graphson_value(&reader->decoder, json, 0, &node->value)) ||
           maker_fail(reader->maker, "%s", reader->decoder.fault);
}

static bool is_enum(Text name) {
    const BinaryEnum *each = BINARY_ENUMS;
    while (each->family && !text_is(name, each->family)) {
        each++;
    }
    return each->family;
}

/* `name` is that of the type, after "g:". */
static bool read_typed(GraphsonRequestReader *reader, const Json *json, Typed typed, Text name,
                       Syntax *node) {
    const SyntaxMaker *maker = reader->maker;
    if (text_is(name, "List") || text_is(name, "Set") || text_is(name, "Map")) {
        SyntaxKind kind = text_is(name, "List")  ? SYNTAX_LIST
                          : text_is(name, "Set") ? SYNTAX_SET
                                                 : SYNTAX_MAP;
        return typed.body->kind == JSON_ARRAY ? read_collection(reader, kind, typed.body, node)
                                              : refuse(reader, typed.type);
    }
    if (text_is(name, "Bytecode")) {
        return read_bytecode(reader, typed, node);
    }
    if (text_is(name, "P") || text_is(name, "TextP")) {
        return read_predicate(reader, typed, node);
    }
    if (text_is(name, "Vertex") || text_is(name, "Edge")) {
        return read_element(reader, typed, text_is(name, "Edge"), node);
    }
    if (text_is(name, "Binding") || text_is(name, "Traverser")) {
        return read_member(reader, typed, "value", node);
    }
    if (text_is(name, "VertexProperty") || text_is(name, "Property")) {
        return bytecode_property(maker, node);
    }
    if (text_is(name, "Lambda")) {
        return bytecode_lambda(maker, node);
    }
    if (text_ends_with(name, text_of("Strategy"))) {
        return read_strategy(reader, typed, name, node);
    }
    if (text_is(name, "Class") || is_enum(name)) {
        Text word = json_text(typed.body);
        TRY(typed.body->kind == JSON_STRING || refuse(reader, typed.type));
        return is_enum(name) ? bytecode_enum(maker, name, word, node)
                             : bytecode_strategy(maker, word, (SyntaxNodes){0}, node);
    }
    return read_scalar(reader, json, node);
}

static bool read_node(GraphsonRequestReader *reader, const Json *json, Syntax *node) {
    TRY(bytecode_check_depth(reader->maker, ++reader->depth));
    Typed typed = graphson_typed(&reader->decoder, json);
    if (typed.type && text_starts_with(json_text(typed.type), text_of("g:"))) {
        TRY(read_typed(reader, json, typed, text_from(json_text(typed.type), 2), node));
    } else if (typed.type && json_is(typed.type, "janusgraph:JanusGraphP")) {
        TRY(read_predicate(reader, typed, node));
    } else if (!typed.type && json->kind >= JSON_ARRAY) {
        TRY(read_collection(reader, json->kind == JSON_ARRAY ? SYNTAX_LIST : SYNTAX_MAP, json,
                            node));
    } else {
        TRY(read_scalar(reader, json, node));
    }
    reader->depth--;
    return true;
}

/* Reads a request's id: a string, with a type or without. The JSON may be cut short. */
static bool read_id(const Json *json, RequestId *id) {
    const Json *value = json;
    for (size_t i = 1; json->kind == JSON_OBJECT && i < json->inside; i++) {
        value = json_is(&json[i], "@value") ? &json[i + 1] : value;
    }
    RequestId read = {0};
    TRY(value->kind == JSON_STRING && uuid_text_parse(json_text(value), read.text));
    *id = read;
    return true;
}

/* As json_member, but the last key may lack its value. */
static const Json *find_id(const JsonTape *tape) {
    const Json *end = tape->tokens.items + tape->tokens.count;
    if (!tape->tokens.count || tape->tokens.items->kind != JSON_OBJECT) {
        return NULL;
    }
    for (const Json *key = tape->tokens.items + 1; key + 1 < end; key = json_next(key + 1)) {
        if (json_is(key, "requestId")) {
            return key[1].kind == JSON_NULL ? NULL : key + 1;
        }
    }
    return NULL;
}

bool graphson_read_request(const SyntaxMaker *maker, Text bytes, Envelope *envelope) {
    JsonTape *tape;
    TRY((tape = json_tape_open(maker->arena)) && json_tape_read(tape, bytes));
    const Json *id = find_id(tape);
    bool has_sound_id = !id || read_id(id, &envelope->id);
    if (tape->fault) {
        return maker_fail(maker, "the request is not JSON, at byte %zu: %s", tape->fault_offset,
                          tape->fault);
    }
    const Json *root = tape->tokens.items;
    TRY((tape->tokens.count && root->kind == JSON_OBJECT &&
         root->inside + 1U == tape->tokens.count) ||
        maker_fail(maker, "a request is one JSON object, as in {\"gremlin\": \"g.V().count()\"}"));
    TRY(has_sound_id || maker_fail(maker, "the request's \"requestId\" must be a UUID"));

    const Json *operation = json_member(root, "op");
    const Json *arguments = json_member(root, "args");
    envelope->operation = operation ? json_text(operation) : text_of("");
    TRY(!operation || operation->kind == JSON_STRING ||
        maker_fail(maker, "the request's \"op\" must be a string"));
    GraphsonRequestReader reader = {maker, {maker->arena}};
    TRY(read_node(&reader, arguments ? arguments : root, &envelope->arguments));
    return envelope->arguments.kind == SYNTAX_MAP ||
           maker_fail(maker, "the request's \"args\" must be a map");
}
