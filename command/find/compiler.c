#include "command/find/compiler.h"

const ReservedAttribute RESERVED_ATTRIBUTES[] = {
    {"_id", NULL, "id", true},   {"_from", "outV", "id", true},
    {"_to", "inV", "id", true},  {"_schema", NULL, "label", true},
    {"_uuid", NULL, "uuid"},     {"_from_uuid", "outV", "uuid"},
    {"_to_uuid", "inV", "uuid"}, {NULL},
};

bool find_add_step(const FindCompiler *compiler, Traversal *traversal, const Syntax *syntax,
                   const char *name, const Operand *operands, size_t count) {
    Step *step;
    return (step = step_new(compiler->arena, syntax, name, operands, count)) &&
           VECTOR_PUSH(compiler->arena, &traversal->steps, step);
}

bool find_open_child(const FindCompiler *compiler, const Syntax *syntax, Operand *child) {
    *child = (Operand){.syntax = syntax};
    return ALLOCATE_ZEROED(compiler->arena, child->traversal, 1);
}

Operand find_name_operand(const Syntax *syntax, const char *name) {
    return (Operand){value_of_string(name), .syntax = syntax};
}

bool find_resolve(const FindCompiler *compiler, FindAttribute *attribute) {
    for (const ReservedAttribute *each = RESERVED_ATTRIBUTES; each->name; each++) {
        if (strcmp(each->name, attribute->name) == 0 &&
            (!each->end || compiler->kind == KIND_EDGE)) {
            attribute->reserved = each;
            return true;
        }
    }
    return !compiler->manifest ||
           schema_require_selected(compiler->statement->context, compiler->manifest, compiler->kind,
                                   attribute->schema, attribute->name) ||
           statement_locate_error(compiler->statement, attribute->syntax);
}

bool find_add_attribute_steps(const FindCompiler *compiler, Traversal *traversal,
                              const FindAttribute *attribute) {
    const ReservedAttribute *reserved = attribute->reserved;
    Operand key = find_name_operand(attribute->syntax, attribute->name);
    return (!reserved || !reserved->end ||
            find_add_step(compiler, traversal, key.syntax, reserved->end, NULL, 0)) &&
           find_add_step(compiler, traversal, key.syntax, reserved ? reserved->step : "values",
                         &key, !reserved);
}

bool find_is_alias(const FindCompiler *compiler, const Syntax *link) {
    return compiler->as && strcmp(link->name, syntax_word(compiler->as->items)) == 0;
}
