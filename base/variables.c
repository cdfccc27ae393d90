#include "base/variables.h"

enum {
    OVERHEAD_BYTES = 1536, /* About what a variable takes besides its name and its tree. */
    MOST_LEVELS = 2 * SYNTAX_DEEPEST, /* A pair of brackets is a chain and a call. */
};

static bool encode(Buffer *bytes, const Syntax *node, int level) {
    Context *context = arena_context(bytes->arena);
    TRY(level <= MOST_LEVELS ||
        fail(context, ERROR_LIMIT, "the variable would be nested more than %d deep",
             SYNTAX_DEEPEST));
    TRY(buffer_add_byte(bytes, (int)node->kind) &&
        buffer_append(bytes, node->name, strlen(node->name) + 1) &&
        value_encode(bytes, node->value) && buffer_add_varint(bytes, node->count));
    for (size_t i = 0; i < node->count; i++) {
        TRY(encode(bytes, &node->items[i], level + 1));
    }
    return true;
}

static bool decode(Cursor *cursor, const Syntax *at, Syntax *node) {
    uint8_t kind;
    Text name;
    uint64_t count;
    Value value;
    Syntax *items = NULL;
    TRY(cursor_read(cursor, &kind, 1) &&
        cursor_take(cursor, strnlen(cursor->rest.data, cursor->rest.length) + 1, &name) &&
        value_decode(cursor, &value) && cursor_varint(cursor, &count));
    TRY(count == 0 || ALLOCATE(cursor->arena, items, count));
    *node = (Syntax){kind, at->passage, at->offset, name.data, value, items, count};
    for (size_t i = 0; i < count; i++) {
        TRY(decode(cursor, at, &items[i]));
    }
    return true;
}

const Variable *variables_find(const Variables *variables, const char *name) {
    for (; variables; variables = variables->outer) {
        uint32_t index = dictionary_find(&variables->names, text_of(name));
        if (index != NOT_FOUND && variables->each.items[index].arena) {
            return &variables->each.items[index];
        }
    }
    return NULL;
}

bool variable_read(const Variable *variable, Arena *arena, const Syntax *at, Syntax *meaning) {
    Cursor cursor = {arena, {arena_copy(arena, variable->meaning), variable->meaning.length}};
    return cursor.rest.data && decode(&cursor, at, meaning);
}

static bool prepare(Variables *variables, Arena *scratch, Text name, Text meaning,
                    PreparedAssignment *assignment) {
    Arena *lasting = variables->names.table.arena;
    uint32_t index = dictionary_find(&variables->names, name);
    size_t others = index == NOT_FOUND
                        ? variables->bytes + name.length + OVERHEAD_BYTES
                        : variables->bytes - variables->each.items[index].meaning.length;
    if (others + meaning.length > MOST_VARIABLE_BYTES) {
        return fail(arena_context(scratch), ERROR_LIMIT,
                    "the variables of a session may hold %d MB together; assign null to some, or "
                    "keep a large result in the graph, by property()",
                    MOST_VARIABLE_BYTES >> 20);
    }
    if (index == NOT_FOUND) {
        TRY(VECTOR_RESERVE(lasting, &variables->each, 1) &&
            dictionary_intern(&variables->names, name, &index));
        variables->each.items[variables->each.count++] = (Variable){0};
        variables->bytes = others;
    }

    Arena *arena;
    TRY((arena = arena_child(scratch)) && (meaning.data = arena_copy(arena, meaning)));
    *assignment = (PreparedAssignment){index, {arena, meaning}};
    return true;
}

bool variables_prepare(Variables *variables, Arena *scratch, const char *name,
                       const Syntax *meaning, PreparedAssignment *assignment) {
    Buffer bytes = {scratch};
    TRY(encode(&bytes, meaning, 0) &&
        prepare(variables, scratch, text_of(name), buffer_text(&bytes), assignment));
    buffer_release(&bytes);
    return true;
}

void variables_swap(Variables *variables, PreparedAssignment *assignment) {
    Variable *variable = &variables->each.items[assignment->index];
    Variable former = *variable;
    *variable = assignment->variable;
    assignment->variable = former;
    variables->bytes += variable->meaning.length - former.meaning.length;
    if (variable->arena) {
        arena_move(variable->arena, variables->names.table.arena);
    }
}

void variables_assign(Variables *variables, const PreparedAssignment *assignment) {
    PreparedAssignment undoing = *assignment;
    variables_swap(variables, &undoing);
    arena_close(undoing.variable.arena);
}

void variables_spend(Variables *variables, const char *name) {
    uint32_t index = dictionary_find(&variables->names, text_of(name));
    if (index != NOT_FOUND) {
        variables->each.items[index].is_spent = true;
    }
}

bool variables_save(const Variables *variables, Buffer *bytes) {
    for (size_t i = 0; i < variables->each.count; i++) {
        const Variable *variable = &variables->each.items[i];
        TRY(!variable->arena || (buffer_add_sized(bytes, variables->names.keys.items[i]) &&
                                 buffer_add_sized(bytes, variable->meaning) &&
                                 buffer_add_byte(bytes, variable->is_spent)));
    }
    return true;
}

bool variables_restore(Variables *variables, Arena *scratch, Text bytes) {
    for (Cursor cursor = {scratch, bytes}; cursor.rest.length;) {
        Text name;
        Text meaning;
        uint8_t is_spent;
        PreparedAssignment assignment;
        TRY(cursor_sized(&cursor, &name) && cursor_sized(&cursor, &meaning) &&
            cursor_read(&cursor, &is_spent, 1) &&
            prepare(variables, scratch, name, meaning, &assignment));
        assignment.variable.is_spent = is_spent;
        variables_assign(variables, &assignment);
    }
    return true;
}
