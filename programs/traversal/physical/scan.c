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

/* Adds the slots from `begin` up to `end`, as a block for each stretch of zones that may matter. */
static bool list_stretches(const VectorState *state, uint64_t begin, uint64_t end,
                           RecordTable *table) {
    const CodeColumn *column = state->op->column;
    size_t size = vector_rows(state->context);
    bool adjoins = false;
    for (uint64_t slot = begin, next = end; slot < end; slot = next) {
        uint64_t place = column ? slot - column->first : 0;
        bool matters = !column;
        if (column && place < column->count) {
            next = SMALLER(end, slot + size - place % size);
            matters = code_ranges_meet(column->zones[place / size], state->op->bounds);
        }
        if (matters && !adjoins) {
            Code *first;
            TRY(ALLOCATE(state->arena, first, 1) &&
                VECTOR_PUSH(state->arena, &table->blocks, (RecordBlock){first}));
            *first = numbering_code(state->execution->numbering, slot);
        }
        if (matters) {
            table->blocks.items[table->blocks.count - 1].count += next - slot;
        }
        adjoins = matters;
    }
    return true;
}

static bool list_labels(const VectorState *state, RecordTable *table) {
    const Numbering *numbering = state->execution->numbering;
    table->step = (Code)1 << numbering->rank_bits;
    for (size_t label = 0; label < numbering->labels; label++) {
        TRY(!numbering_has_label(numbering, &state->op->domain, label) ||
            list_stretches(state, numbering->starts[label],
                           numbering->starts[label] + numbering->counts[label], table));
    }
    return true;
}

static bool scan(VectorState *state) {
    RecordTable table = {ONLY(state->op->result)};
    return (state->op->slots ? list_slots : list_labels)(state, &table) &&
           vector_emit(state, &table);
}

const VectorKind SCAN_VERTICES = {"scan", .finish = scan};
