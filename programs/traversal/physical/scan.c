#include "programs/traversal/physical/operators.h"

static bool list_slots(const VectorState *state, RecordTable *table) {
    const VectorOperator *op = state->op;
    Code *codes;
    size_t count = 0;
    TRY(ALLOCATE(state->arena, codes, op->slot_count));
    for (size_t i = 0; i < op->slot_count; i++) {
        codes[count] = numbering_code(state->execution->numbering, op->slots[i]);
        count += code_set_has(&op->domain, codes[count]);
    }
    return VECTOR_PUSH(state->arena, &table->blocks, (RecordBlock){codes, count});
}

static bool list_labels(const VectorState *state, RecordTable *table) {
    const Numbering *numbering = state->execution->numbering;
    Code *firsts;
    TRY(ALLOCATE(state->arena, firsts, numbering->labels));
    table->step = (Code)1 << numbering->rank_bits;
    for (size_t label = 0; label < numbering->labels; label++) {
        firsts[label] = numbering_code(numbering, numbering->starts[label]);
        TRY(!numbering->counts[label] ||
            !numbering_has_label(numbering, &state->op->domain, label) ||
            VECTOR_PUSH(state->arena, &table->blocks,
                        (RecordBlock){&firsts[label], numbering->counts[label]}));
    }
    return true;
}

static bool scan(VectorState *state) {
    RecordTable table = {ONLY(state->op->result)};
    return (state->op->slots ? list_slots : list_labels)(state, &table) &&
           vector_emit(state, &table);
}

const VectorKind SCAN_VERTICES = {"scan", .finish = scan};
