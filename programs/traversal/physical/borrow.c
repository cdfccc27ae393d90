#include "programs/traversal/physical/borrow.h"

#include "base/cluster.h"
#include "programs/traversal/physical/operators.h"

static bool ask_for_rows(const VectorState *state, Arena *arena, const RecordBlocks *blocks,
                         size_t width, size_t place, Text **asked) {
    const Numbering *numbering = state->execution->numbering;
    HashTable *rows = &state->op->lookup->rows;

    Buffer *requests;
    *rows = (HashTable){arena};
    TRY(requests = buffers_open(arena, (size_t)state->context->ranks));
    VECTOR_EACH(block, blocks) {
        for (size_t i = 0; i < block->count; i++) {
            uint32_t vertex = (uint32_t)block->words[i * width + place];
            int owner = numbering_owner(numbering, vertex);
            uint32_t known = rows->count;
            uint32_t ordinal = 0;
            TRY(owner == numbering->rank || hash_table_intern(rows, vertex, &ordinal));
            TRY(rows->count == known || buffer_append(&requests[owner], &vertex, sizeof vertex));
        }
    }
    return cluster_exchange_buffers(arena, requests, asked);
}

/* Answers the requests of other ranks. Each reply is a vertex, a count and the neighbours. */
static bool lend_rows(const VectorState *state, Arena *arena, const Text *asked, Text **lent) {
    const Relation *relation = state->op->relation;
    Buffer *replies;
    TRY(replies = buffers_open(arena, (size_t)state->context->ranks));
    for (int rank = 0; rank < state->context->ranks; rank++) {
        const uint32_t *vertices = (const uint32_t *)asked[rank].data;
        for (size_t i = 0; i < asked[rank].length / sizeof *vertices; i++) {
            uint32_t head[] = {vertices[i], relation_degree(relation, vertices[i])};
            TRY(buffer_append(&replies[rank], head, sizeof head) &&
                buffer_append(&replies[rank],
                              (const uint32_t *)relation->neighbours.items +
                                  *relation_row(relation, vertices[i]),
                              head[1] * sizeof *head));
        }
    }
    return cluster_exchange_buffers(arena, replies, lent);
}

bool borrow_rows(const VectorState *state, Arena *arena, const RecordBlocks *blocks, size_t width,
                 size_t place) {
    VectorLookup *lookup = state->op->lookup;
    Text *asked;
    Text *lent;
    if (state->context->ranks == 1) {
        return true;
    }
    TRY(ask_for_rows(state, arena, blocks, width, place, &asked) &&
        lend_rows(state, arena, asked, &lent) &&
        ALLOCATE(arena, lookup->lists, lookup->rows.count));
    for (int rank = 0; rank < state->context->ranks; rank++) {
        const uint32_t *words = (const uint32_t *)lent[rank].data;
        for (size_t i = 0; i < lent[rank].length / sizeof *words; i += 2 + words[i + 1]) {
            lookup->lists[hash_table_find(&lookup->rows, words[i])] = &words[i + 1];
        }
    }
    return true;
}

static bool borrow_wave(VectorState *state) {
    RecordTable table;
    Arena *scratch;
    TRY((scratch = arena_child(state->arena)) && thread_buffers_list(state, scratch, &table) &&
        borrow_rows(state, scratch, &table.blocks, expressions_count(table.expressions),
                    expressions_place(table.expressions, state->op->key)) &&
        vector_emit(state, &table));
    thread_buffers_clear(state);
    arena_close(scratch);
    return true;
}

const VectorKind BORROW_ROWS = {"borrow neighbours", .absorb = thread_buffers_absorb,
                                .open = thread_buffers_open, .drain = borrow_wave};
