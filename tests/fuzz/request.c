#include "tests/fuzz/request.h"

#include "programs/traversal/groovy/evaluate.h"
#include "server/protocol/response.h"

static bool echo(Arena *arena, const Syntax *node) {
    Value value;
    TRY(evaluated_value(arena, node, &value));
    for (const Serialization *each = SERIALIZATIONS; each->media_type; each++) {
        TRY(response_add_result(&(Buffer){arena}, each, value, 1));
    }
    return true;
}

bool fuzz_request(Arena *arena, MessageEncoding encoding, Text input) {
    Request request;
    TRY(request_read(arena, encoding, input, &request));
    if (request.operation == OPERATION_BYTECODE) {
        Passage passage = {.line = 1, 1};
        Query query;
        return bytecode_make_statement(arena, &request.bytecode, &passage) &&
               evaluate_query(&(Evaluator){arena}, arena, &request.bytecode, &query);
    }
    for (size_t i = 1; i < request.bindings.count; i += 2) {
        TRY(echo(arena, &request.bindings.items[i]));
    }
    return true;
}
