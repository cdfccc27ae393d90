#include "command/answer.h"

#include "base/compare.h"
#include "base/threads.h"
#include "command/answer_rows.h"
#include "compute/community_sizes.h"
#include "compute/id_order.h"
#include "compute/mail.h"

#include "compute/sorter.h"

enum {
    BATCHES_PER_THREAD = 4,      /* In one write... */
    MOST_WIDE_BATCHES = 8,       /* ...but no more than so many if rows may be long. */
    MOST_GATHERED_BATCHES = 256, /* In one write of all ranks, which rank 0 may have to print. */
    LISTED_ITEM = 44,            /* Bytes for an item of a list in a batch, with its text... */
    PACKED_ITEM = 9,             /* ...in a sorter... */
    GATHERED_ITEM = 40,          /* ...and on its way to another rank. */
    CELL_TEXT = 32,              /* Bytes for two copies of a cell's text... */
    CELL_VALUES = 40,            /* ...and for its value, if rows wait for their turn or travel. */
    DESCENDING = 1,              /* A choice of `order`. */
};

typedef struct Listing {
    Engine *engine;
    const Answer *answer;
    AnswerRows rows;
    bool is_local;  /* Each rank lists its own vertices, and all at once. */
    Sorter *sorter; /* NULL if the rows are in order as they are. */
    size_t listed;  /* Without a sorter, how many vertices of `by_id` have been listed. */
    uint64_t room;  /* How many more rows this rank may list within `limit`. */
} Listing;

static bool asks_for_sizes(const Settings *settings) {
    return settings_integer(settings, "size") || settings_given(settings, "min_size");
}

bool answer_size_communities(Engine *engine, const Settings *settings, Answer *answer) {
    if (!asks_for_sizes(settings)) {
        return true;
    }
    VertexIndex owned = engine->projection->owned;
    int64_t least = settings_integer(settings, "min_size");
    int64_t *sizes;
    uint64_t *members;
    Column *column = NULL;
    TRY(ALLOCATE(engine->arena, sizes, owned) &&
        ALLOCATE_ZEROED(engine->arena, members, bitmap_words(owned)) &&
        community_sizes(engine, answer->columns.items[0], answer->members, sizes));
    TRY(!settings_integer(settings, "size") || (column = answer_column(engine, answer, "size")));
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        if (sizes[vertex] >= least && (!answer->members || bitmap_has(answer->members, vertex))) {
            bitmap_set(members, vertex);
        }
        TRY(!column || !sizes[vertex] || column_put(column, vertex, value_of_long(sizes[vertex])));
    }
    answer->members = members;
    arena_release(sizes);
    return true;
}

void answer_estimate_sizes(MemoryEstimate *estimate, const Settings *settings) {
    if (asks_for_sizes(settings)) {
        estimate_community_sizes(estimate);
    }
}

/* Makes a batch of the rows of the members in a stretch of `by_id`. */
static bool list_vertices(const Listing *listing, Arena *arena, size_t begin, size_t end,
                          Batch **listed) {
    const uint64_t *members = listing->answer->members;
    Batch *batch;
    VertexIndex *vertices;
    TRY(*listed = batch = batch_open(arena, NULL, 0));
    TRY(ALLOCATE(batch->arena, vertices, end - begin));
    for (size_t i = begin; i < end; i++) {
        vertices[batch->count] = listing->engine->projection->by_id[i];
        batch->count += !members || bitmap_has(members, vertices[batch->count]);
    }
    return answer_rows_fill(&listing->rows, vertices, batch);
}

static bool add_vertices(void *program, Visit visit) {
    const Listing *listing = program;
    Batch *batch;
    TRY(list_vertices(listing, listing->engine->arena, visit.begin, visit.end, &batch) &&
        batch_set_bulks(batch, 1) && sorter_add(listing->sorter, visit.thread, batch));
    batch_release(batch);
    return true;
}

static bool add_packed_batch(void *job, size_t index, int thread) {
    const Listing *listing = job;
    Batch *batch;
    TRY(batch = row_buffer_take(listing->answer->table, index, listing->engine->arena));
    TRY(sorter_add(listing->sorter, thread, batch));
    batch_release(batch);
    return true;
}

static Value as_id(Value cell) {
    return id_is_valid(cell) && !value_is_number(cell) ? id_normal(cell) : cell;
}

/* Results may be ids, which have an order of their own. */
static int order_cells(Value a, Value b) {
    return value_order(as_id(a), as_id(b));
}

/* A row without a value is no candidate for the least, so it comes last in either order. */
static int order_cells_absent_last(Value a, Value b) {
    int order = COMPARE(a.type == VALUE_ABSENT, b.type == VALUE_ABSENT);
    return order ? order : order_cells(a, b);
}

/* Plans to sort a table by all its columns, and vertices by their result, if `order` is given, and
 * then by id. */
static bool plan_sort(const Listing *listing, const Settings *settings, SortPlan *plan) {
    Arena *arena = listing->engine->arena;
    bool descending = settings_integer(settings, "order") == DESCENDING;
    const Answer *answer = listing->answer;
    size_t keys = answer->table ? answer->names.count
                                : settings_given(settings, "order") && answer->names.count;
    for (size_t i = 0; i < keys; i++) {
        Lane cell = (Lane)((answer->leading + i) % keys);
        SortKey key = {listing->rows.naming.by_id + listing->rows.naming.by_uuid + cell, descending,
                       descending ? order_cells : order_cells_absent_last};
        TRY(VECTOR_PUSH(arena, &plan->ordering, key));
    }
    if (!answer->table) {
        Lane id = listing->rows.naming.by_id ? 0 : LANE_ID;
        plan->lanes |= LANE(id);
        TRY(VECTOR_PUSH(arena, &plan->ordering, (SortKey){id, false, id_compare}));
    }
    int64_t limit = settings_integer(settings, "limit");
    plan->keep = limit < 0 ? 0 : (uint64_t)LARGER(limit, 1);
    plan->lanes |= listing->rows.lanes;
    return true;
}

/* Whether one rank's vertices, in the order of their ids, are the order that is wanted. */
static bool is_in_order(const Settings *settings) {
    return arena_context(settings->arena)->ranks == 1 && !settings_given(settings, "order");
}

/* Prepares next_rows, which then also fills `more_lanes`. It sorts only rows that are not in order
 * as they lie. */
static bool sort_rows(Listing *listing, const Settings *settings, LaneSet more_lanes) {
    Engine *engine = listing->engine;
    SortPlan plan = {.lanes = more_lanes};
    SortTotals totals;
    TRY(plan_sort(listing, settings, &plan));
    listing->rows.lanes |= more_lanes;
    listing->room = (uint64_t)settings_integer(settings, "limit");
    if (listing->is_local || (!listing->answer->table && is_in_order(settings))) {
        return true;
    }

    listing->rows.lanes = plan.lanes;
    TRY(listing->sorter = sorter_open(engine->arena, plan));
    TRY(listing->answer->table
            ? threads_run(engine->context, listing->answer->table->packed_batches.count,
                          add_packed_batch, listing)
            : engine_visit(engine, engine->projection->owned, add_vertices, listing, NULL, 0));
    TRY(sorter_finish(listing->sorter, &totals));
    listing->room -= SMALLER(listing->room, totals.bulk_before);
    return true;
}

static bool next_unsorted(Listing *listing, Arena *arena, Batch **batch) {
    size_t owned = listing->engine->projection->owned;
    while (!*batch && listing->listed < owned) {
        size_t begin = listing->listed;
        listing->listed = SMALLER(owned, begin + listing->engine->context->chunk_sizes.batch_rows);
        TRY(list_vertices(listing, arena, begin, listing->listed, batch));
        if ((*batch)->count == 0) {
            batch_release(*batch);
            *batch = NULL;
        }
    }
    return true;
}

/* NULL after this rank's last rows. */
static bool next_rows(Listing *listing, Arena *arena, Batch **batch) {
    *batch = NULL;
    TRY(listing->room == 0 || (listing->sorter ? sorter_next(listing->sorter, arena, batch)
                                               : next_unsorted(listing, arena, batch)));
    if (*batch) {
        (*batch)->count = SMALLER((*batch)->count, listing->room);
        listing->room -= (*batch)->count;
    }
    return true;
}

static size_t batches_per_write(const Listing *listing) {
    bool is_wide = listing->answer->table || listing->rows.stored.count;
    VECTOR_EACH(column, &listing->answer->columns) {
        is_wide |= (*column)->type == COLUMN_GENERAL;
    }
    size_t batches = (size_t)listing->engine->context->threads * BATCHES_PER_THREAD;
    return is_wide ? SMALLER(batches, MOST_WIDE_BATCHES) : batches;
}

/* The rows of one write: batches that have been listed, or else stretches of the vertices. */
typedef struct ListedRows {
    const Listing *listing;
    Batches batches;
    size_t first; /* Without batches, the place in `by_id` at which the first piece begins. */
} ListedRows;

static bool make_piece(const void *closure, size_t index, Arena *scratch, ResultPiece *piece) {
    const ListedRows *rows = closure;
    const Listing *listing = rows->listing;
    size_t stretch = listing->engine->context->chunk_sizes.batch_rows;
    size_t begin = rows->first + index * stretch;
    Batch *batch = rows->batches.count ? rows->batches.items[index] : NULL;
    TRY(batch ||
        list_vertices(listing, scratch, begin, SMALLER(begin + stretch, listing->listed), &batch));
    *piece = (ResultPiece){(const Value *const *)batch->lanes, NULL, batch->count};
    return true;
}

/* Takes the rows of the next write. Those that are neither sorted nor limited are left for the
 * formatting threads to list. */
static bool take_rows(Listing *listing, Arena *arena, ListedRows *rows, size_t *pieces) {
    const Context *context = listing->engine->context;
    size_t owned = listing->engine->projection->owned;
    size_t stretch = context->chunk_sizes.batch_rows;
    if (!listing->sorter && listing->room >= owned) {
        rows->first = listing->listed;
        listing->listed = SMALLER(owned, rows->first + batches_per_write(listing) * stretch);
        *pieces = divide_up(listing->listed - rows->first, stretch);
        return true;
    }

    for (Batch *batch; *pieces < batches_per_write(listing); ++*pieces) {
        TRY(next_rows(listing, arena, &batch));
        if (!batch) {
            break;
        }
        TRY(VECTOR_PUSH(arena, &rows->batches, batch));
    }
    return true;
}

/* The ranks write in turn, unless each lists its own vertices. */
static bool print_listed(Listing *listing, const Settings *settings, Arena *scratch,
                         Results *results) {
    Engine *engine = listing->engine;
    TRY(sort_rows(listing, settings, 0) &&
        results_begin(results, listing->rows.names.items, listing->rows.names.count));
    for (int turn = 0; turn < engine->context->ranks; arena_clear(scratch)) {
        ListedRows rows = {listing};
        ResultSource source = {0, make_piece, &rows, .has_no_bulks = true};
        TRY((!listing->is_local && turn != engine->context->rank) ||
            take_rows(listing, scratch, &rows, &source.pieces));

        Reducer any = {REDUCE_OR, .word = source.pieces};
        TRY(engine_reduce(engine, &any, 1) && results_write_source(results, source));
        turn += !any.word;
    }
    return true;
}

/* Prints rows that are ordered by id alone. They need no sort, and each rank writes a part of each
 * wave. */
static bool print_gathered(Listing *listing, Arena *scratch, Results *results) {
    const Context *context = listing->engine->context;
    size_t ranks = (size_t)context->ranks;
    Reducer batches = {REDUCE_MIN, .word = SMALLER(batches_per_write(listing),
                                                   divide_up(MOST_GATHERED_BATCHES, ranks))};
    TRY(engine_reduce(listing->engine, &batches, 1));

    VertexRows rows = {.lanes = listing->rows.lanes, answer_rows_fill, &listing->rows};
    TRY(id_order_number_members(listing->engine, listing->answer->members, &rows.order) &&
        results_begin(results, listing->rows.names.items, listing->rows.names.count));

    size_t stretch =
        SMALLER(context->chunk_sizes.batch_rows * batches.word, divide_up(rows.order.total, ranks));
    for (uint64_t first = 0; first < rows.order.total; first += ranks * stretch) {
        ListedRows listed = {listing};
        const Batch *gathered;
        TRY((gathered = id_order_gather(scratch, &rows, first, stretch)) &&
            batch_cut(scratch, gathered, scratch, &listed.batches));
        TRY(results_write_source(results, (ResultSource){listed.batches.count, make_piece, &listed,
                                                         .has_no_bulks = true}));
        arena_clear(scratch);
    }
    return true;
}

/* Whether all rows are wanted, in no other order than that of their ids. */
static bool goes_by_id(const Settings *settings) {
    return !settings_given(settings, "order") && settings_integer(settings, "limit") < 0;
}

bool answer_print(Engine *engine, const Settings *settings, const Answer *answer,
                  Results *results) {
    bool by_id = !answer->table && goes_by_id(settings);
    Listing listing = {engine, answer, .is_local = by_id && results_leave_rows(results)};
    Arena *scratch;
    TRY(answer_rows_open(engine, settings, answer, &listing.rows) &&
        (scratch = arena_child(engine->arena)));
    return by_id && !listing.is_local && engine->context->ranks > 1
               ? print_gathered(&listing, scratch, results)
               : print_listed(&listing, settings, scratch, results);
}

bool answer_limit(Engine *engine, const Settings *settings, Answer *answer) {
    if (settings_integer(settings, "limit") < 0) {
        return true;
    }
    Listing listing = {engine, answer};
    Mail *mail;
    Batch *batch;
    TRY(answer_rows_open(engine, settings, answer, &listing.rows) &&
        sort_rows(&listing, settings, LANE(LANE_HANDLE)) && (mail = mail_open(engine->arena)));
    do {
        TRY(next_rows(&listing, engine->arena, &batch));
        for (size_t row = 0; batch && row < batch->count; row++) {
            VertexHandle handle = batch->lanes[LANE_HANDLE][row].word;
            TRY(buffer_append(mail_box(mail, 0, handle_rank(handle)), &handle, sizeof handle));
        }
        batch_release(batch);
    } while (batch);

    Text *incoming;
    uint64_t *members;
    TRY(mail_deliver(mail, &incoming));
    TRY(answer->members =
            ALLOCATE_ZEROED(engine->arena, members, bitmap_words(engine->projection->owned)));
    for (int rank = 0; rank < engine->context->ranks; rank++) {
        for (size_t i = 0; i < incoming[rank].length / sizeof(VertexHandle); i++) {
            bitmap_set(members, handle_index(((const VertexHandle *)incoming[rank].data)[i]));
        }
    }
    return true;
}

bool answer_estimate(MemoryEstimate *estimate, const Settings *settings, bool prints) {
    PropertyNames stored;
    TRY(settings_properties(settings, "columns", &stored) &&
        estimate_properties(estimate, KIND_VERTEX, &stored));
    int64_t limit = settings_integer(settings, "limit");
    bool is_sorted = !is_in_order(settings) && !goes_by_id(settings);
    bool is_gathered = !is_in_order(settings) && goes_by_id(settings);
    if (is_sorted && (limit < 0 ? prints : limit > SORTER_MOST_KEPT)) {
        estimate_sorter(estimate, 1 + stored.count);
    } else if (prints && is_gathered) {
        estimate_id_order(estimate);
    }
    uint64_t batches = estimate->threads * BATCHES_PER_THREAD;
    batches = stored.count || estimate->list_items ? SMALLER(batches, MOST_WIDE_BATCHES) : batches;
    uint64_t rows = SMALLER(SMALLER(estimate->sizes.owned, (uint64_t)limit),
                            arena_context(settings->arena)->chunk_sizes.batch_rows * batches);
    estimate_pieces(estimate, prints * rows * (2 + stored.count) *
                                  (CELL_TEXT + (is_in_order(settings) ? 0 : CELL_VALUES)));
    if (is_sorted && (prints || limit >= 0)) {
        uint64_t sorted =
            estimate->threads * arena_context(settings->arena)->chunk_sizes.batch_rows;
        estimate_pieces(estimate, estimate->list_items *
                                      (limit < 0 || limit > SORTER_MOST_KEPT
                                           ? estimate->sizes.owned * PACKED_ITEM
                                           : SMALLER(sorted, estimate->sizes.owned) * LISTED_ITEM));
    }

    estimate_pieces(estimate, prints * rows * estimate->list_items *
                                  (LISTED_ITEM + is_gathered * GATHERED_ITEM));
    estimate_vector(estimate, prints ? 0 : estimate->sizes.owned, sizeof(VertexIndex));
    return true;
}
