#include "programs/traversal/gremlin/assembly.h"

bool assembly_value(const LogicalPlan *plan, const Assembly *assembly, ExpressionSet expressions,
                    const Code *record, Arena *arena, Value *value) {
    const Term *term = &assembly->term;
    Code code = term->id ? record[expressions_place(expressions, term->id)] : NO_CODE;
    if (term->kind == TERM_SCALAR) {
        *value =
            code ? encoding_decode(&plan->expressions[term->id].encoding, code) : term->otherwise;
        return true;
    }
    if (term->kind == TERM_VERTEX || term->kind == TERM_EDGE) {
        VertexHandle vertex =
            handle_of(numbering_owner(&plan->access->numbering, code),
                      (VertexIndex)(record[expressions_place(expressions, assembly->index)] - 1));
        *value =
            term->kind == TERM_VERTEX
                ? graph_vertex(vertex)
                : graph_edge(
                      vertex,
                      (uint32_t)(record[expressions_place(expressions, assembly->ordinal)] - 1),
                      term->from_head);
        return true;
    }

    bool keyed = term->kind == TERM_MAP;
    Value *items;
    size_t count = 0;
    TRY(ALLOCATE(arena, items, term->count * (1 + keyed)));
    for (size_t i = 0; i < term->count; i++) {
        items[count] = keyed ? term->keys[i] : ABSENT_VALUE;
        TRY(assembly_value(plan, &assembly->items[i], expressions, record, arena,
                           &items[count + keyed]));
        count += items[count + keyed].type == VALUE_ABSENT ? 0 : 1 + keyed;
    }
    *value = value_of_items(keyed ? VALUE_MAP : VALUE_ENTRY, items, count);
    return true;
}

TypeSet assembly_types(const LogicalPlan *plan, const Assembly *assembly) {
    const Term *term = &assembly->term;
    const Encoding *encoding = &plan->expressions[term->id].encoding;
    switch (term->kind) {
    case TERM_SCALAR:
        return ((encoding->widens ? TYPES_NUMBER : (TypeSet)1 << encoding->type) |
                (TypeSet)1 << term->otherwise.type) &
               ~TYPES_START;
    case TERM_VERTEX:
        return TYPE_BIT(VERTEX);
    case TERM_EDGE:
        return TYPE_BIT(EDGE);
    case TERM_MAP:
        return TYPE_BIT(MAP);
    default:
        return TYPE_BIT(ENTRY);
    }
}
