/* Routes the batches of an appender to the shuffles, once they are large enough. */
#include "loader/appender_batch.h"
#include "loader/dense_ids.h"
#include "loader/pooled_rows.h"

enum {
    /* With pieces of the usual size, a batch is enough for bags of hundreds of rows and still fits
     * the cache. Both shrink where memory is short. */
    PIECE_BYTES_PER_VALUE = 32,
    FEWEST_BATCH_VALUES = 1 << 12,
};

VECTORISED static uint64_t greatest_end(const Rows *edges, uint64_t greatest) {
    for (Facet end = FACET_SOURCE; end <= FACET_TARGET; end++) {
        const uint64_t *ids = rows_words(edges, end);
        if (!ids) {
            return UINT64_MAX;
        }
        for (size_t row = 0; row < edges->count; row++) {
            greatest = LARGER(greatest, ids[row]);
        }
    }
    return greatest;
}

/* Guesses whether the ids will turn out dense, assuming that every thread has seen as many edges as
 * this one. The bitmap of ends may take at most the memory of four pieces. */
static bool expects_dense_ids(const Appender *appender) {
    const Context *context = appender->context;
    uint64_t edges =
        appender->drained_edges * (uint64_t)context->ranks * (uint64_t)context->threads;
    return appender->by_source &&
           appender->greatest_end / 8 < 4 * context->chunk_sizes.piece_bytes &&
           dense_ids_suit(appender->commit->base->sharding, appender->greatest_end, edges);
}

static bool note_direct_ends(Appender *appender, const Rows *edges) {
    Words *ends = &appender->direct_ends;
    while (ends->count <= appender->greatest_end / 64) {
        TRY(VECTOR_PUSH(appender->arena, ends, 0));
    }
    for (Facet end = FACET_SOURCE; end <= FACET_TARGET; end++) {
        const uint64_t *ids = rows_words(edges, end);
        uint64_t *restrict bits = ends->items;
        for (size_t row = 0, count = edges->count; row < count; row++) {
            bitmap_set(bits, ids[row]);
        }
    }
    return true;
}

static bool drain_rows(Appender *appender, ElementKind kind, const char *label, Rows *rows) {
    if (rows->count == 0) {
        return true;
    }
    if (kind == KIND_EDGE) {
        appender->greatest_end = greatest_end(rows, appender->greatest_end);
        appender->drained_edges += rows->count;
    }
    bool is_direct = kind == KIND_EDGE && expects_dense_ids(appender);
    Facet route = kind == KIND_VERTEX ? FACET_ID : is_direct ? FACET_SOURCE : FACET_TARGET;
    uint32_t *shards;
    TRY((!is_direct || note_direct_ends(appender, rows)) &&
        shuffle_route(appender->scratch, appender->commit->base->sharding, rows, route, &shards));
    TRY(shuffle_add(is_direct ? appender->by_source : appender->shuffles[kind], label, rows,
                    shards));
    rows_clear(rows);
    return true;
}

static bool drain_batch(Appender *appender, LabelBatch *batch) {
    const char *label = batch->label.data;
    TRY(drain_rows(appender, batch->kind, label, batch->rows) &&
        load_report_count(appender->report, batch->kind, label, OUTCOME_READ, batch->waiting));
    batch->waiting = 0;
    return true;
}

bool appender_drain(Appender *appender) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        /* The pool goes first. After that, a pooled label only has its count to report. */
        TRY(drain_rows(appender, kind, POOLED_LABEL, &appender->pools[kind]));
        VECTOR_EACH(batch, &appender->batches[kind]) {
            TRY(!(*batch)->waiting || drain_batch(appender, *batch));
        }
    }
    appender->waiting = 0;
    arena_clear(appender->scratch);
    return true;
}

bool appender_drain_if_full(Appender *appender, size_t values, size_t bytes) {
    appender->waiting += values + bytes / PIECE_BYTES_PER_VALUE;
    size_t full = appender->context->chunk_sizes.piece_bytes / PIECE_BYTES_PER_VALUE;
    return appender->waiting < LARGER(full, FEWEST_BATCH_VALUES) || appender_drain(appender);
}
