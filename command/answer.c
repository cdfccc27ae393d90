#include "command/answer.h"

#include "base/compare.h"
#include "base/threads.h"
#include "compute/community_sizes.h"
#include "compute/mail.h"
#include "compute/sorter.h"

enum {
    LANE_ID = MOST_LANES - 1, /* The cells of a row have the first lanes. */
    LANE_HANDLE = MOST_LANES - 2,
    MOST_CELLS = MOST_LANES - 2,
    MOST_STORED_CELLS = 48,
    BATCHES_PER_WRITE = 8,
    LISTED_ITEM = 44,  /* Bytes for an item of a list in a batch, with its text... */
    PACKED_ITEM = 9,   /* ...and in a sorter. */
    PRINTED_CELL = 56, /* Bytes: two copies of its value, and two of its text. */
    DESCENDING = 1,    /* A choice of `order`. */
};

typedef struct Listing {
    Engine *engine;
    const Answer *answer;
    bool is_local; /* Each rank lists its own vertices, and all at once. */
    Naming naming;
    PropertyNames stored;
    Names names;
    Sorter *sorter; /* NULL if the rows are in order as they are. */
    size_t listed;  /* Without a sorter, the vertices so far. */
    uint64_t room;  /* For how much more bulk this rank may list. */
} Listing;

bool answer_check(const Projection *projection, const Settings *settings) {
    PropertyNames stored;
    TRY(settings_properties(settings, "columns", &stored));
    VECTOR_EACH(name, &stored) {
        TRY(projection_require_key(projection, KIND_VERTEX, name->label, name->key));
    }
    return stored.count <= MOST_STORED_CELLS ||
           fail(arena_context(settings->arena), ERROR_LIMIT,
                "`columns` may name at most %d properties", MOST_STORED_CELLS);
}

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

static bool fill_lane(Batch *batch, Lane lane, const Column *column, const VertexIndex *vertices) {
    Value *values;
    TRY(values = batch_new_lane(batch, lane));
    for (size_t row = 0; row < batch->count; row++) {
        values[row] = ABSENT_VALUE;
        TRY(!column || column_get(column, vertices[row], batch->arena, &values[row]));
    }
    return true;
}

static bool fill_stored(Batch *batch, Lane lane, const Projection *projection, PropertyName name,
                        const VertexIndex *vertices) {
    Value *values;
    TRY(values = batch_new_lane(batch, lane));
    for (size_t row = 0; row < batch->count; row++) {
        TRY(property_of_vertex(projection, name, vertices[row], batch->arena, &values[row]));
    }
    return true;
}

static bool fill_batch(const Listing *listing, Batch *batch, const VertexIndex *vertices) {
    const Projection *projection = listing->engine->projection;
    Value *handles;
    Value *uuids = NULL;
    Lane lane = 0;
    TRY(batch_set_bulks(batch, 1) && (handles = batch_new_lane(batch, LANE_HANDLE)));
    TRY(fill_lane(batch, LANE_ID, projection_column(projection, KIND_VERTEX, FACET_ID, ""),
                  vertices));
    if (listing->naming.by_id) {
        batch_copy_lane(batch, lane++, LANE_ID);
    }
    TRY(!listing->naming.by_uuid || (uuids = batch_new_lane(batch, lane++)));
    for (size_t row = 0; row < batch->count; row++) {
        handles[row] = value_of_long((int64_t)mirrors_handle(&projection->mirrors, vertices[row]));
        if (uuids) {
            uuids[row] = value_of_long((int64_t)projection->uuids[vertices[row]]);
        }
    }
    VECTOR_EACH(column, &listing->answer->columns) {
        TRY(fill_lane(batch, lane++, *column, vertices));
    }
    VECTOR_EACH(name, &listing->stored) {
        TRY(fill_stored(batch, lane++, projection, *name, vertices));
    }
    return true;
}

/* The rows of a stretch of the vertices, in the order of their ids. */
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
    return fill_batch(listing, batch, vertices);
}

static bool add_vertices(void *program, Visit visit) {
    const Listing *listing = program;
    Batch *batch;
    TRY(list_vertices(listing, listing->engine->arena, visit.begin, visit.end, &batch) &&
        sorter_add(listing->sorter, visit.thread, batch));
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

/* A reader of JSON would keep only one of two columns of the same name. */
static bool add_stored_name(Listing *listing, PropertyName property) {
    Arena *arena = listing->engine->arena;
    const char *name = property.key;
    while (names_find(&listing->names, name) >= 0) {
        TRY(name = arena_format(arena, "%s.%s", property.label ? property.label : "stored", name));
    }
    return VECTOR_PUSH(arena, &listing->names, name);
}

static bool name_columns(Listing *listing, const Settings *settings) {
    Arena *arena = listing->engine->arena;
    if (!listing->answer->table) {
        listing->naming = answer_naming(listing->engine->projection, settings);
        TRY(settings_properties(settings, "columns", &listing->stored));
    }
    TRY(!listing->naming.by_id || VECTOR_PUSH(arena, &listing->names, "_id"));
    TRY(!listing->naming.by_uuid || VECTOR_PUSH(arena, &listing->names, "_uuid"));
    VECTOR_EACH(name, &listing->answer->names) {
        TRY(VECTOR_PUSH(arena, &listing->names, *name));
    }
    Wanted wanted = {.ids = true};
    VECTOR_EACH(name, &listing->stored) {
        TRY(add_stored_name(listing, *name) && wanted_add_key(arena, &wanted, name->key));
    }
    TRY(listing->names.count <= MOST_CELLS ||
        fail(listing->engine->context, ERROR_LIMIT, "a result may have at most %d columns",
             MOST_CELLS));
    return projection_load(listing->engine->projection, KIND_VERTEX, &wanted);
}

static bool plan_sort(const Listing *listing, const Settings *settings, SortPlan *plan) {
    Arena *arena = listing->engine->arena;
    bool descending = settings_integer(settings, "order") == DESCENDING;
    const Answer *answer = listing->answer;
    size_t keys = answer->table ? answer->names.count
                                : settings_given(settings, "order") && answer->names.count;
    for (size_t i = 0; i < keys; i++) {
        Lane cell = (Lane)((answer->leading + i) % keys);
        SortKey key = {listing->naming.by_id + listing->naming.by_uuid + cell, descending,
                       descending ? order_cells : order_cells_absent_last};
        TRY(VECTOR_PUSH(arena, &plan->ordering, key));
    }
    if (!answer->table) {
        Lane id = listing->naming.by_id ? 0 : LANE_ID;
        plan->lanes |= LANE(id);
        TRY(VECTOR_PUSH(arena, &plan->ordering, (SortKey){id, false, id_compare}));
    }
    int64_t limit = settings_integer(settings, "limit");
    plan->keep = limit < 0 ? 0 : (uint64_t)LARGER(limit, 1);
    plan->lanes |= LANE(listing->names.count) - 1;
    return true;
}

/* Whether vertices can be listed as they lie. */
static bool is_in_order(const Settings *settings) {
    return arena_context(settings->arena)->ranks == 1 && !settings_given(settings, "order");
}

static bool sort_rows(Listing *listing, const Settings *settings, LaneSet more_lanes) {
    Engine *engine = listing->engine;
    SortPlan plan = {.lanes = more_lanes};
    SortTotals totals;
    TRY(name_columns(listing, settings) && plan_sort(listing, settings, &plan));
    listing->room = (uint64_t)settings_integer(settings, "limit");
    if (listing->is_local || (!listing->answer->table && is_in_order(settings))) {
        return true;
    }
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

/* The rows of one write: batches that have been listed, or else stretches of the vertices. */
typedef struct ListedRows {
    const Listing *listing;
    Batch *batches[BATCHES_PER_WRITE];
    size_t first; /* Of the vertices. */
} ListedRows;

static bool make_piece(const void *closure, size_t index, Arena *scratch, ResultPiece *piece) {
    const ListedRows *rows = closure;
    const Listing *listing = rows->listing;
    size_t stretch = listing->engine->context->chunk_sizes.batch_rows;
    size_t begin = rows->first + index * stretch;
    Batch *batch = rows->batches[index];
    TRY(batch ||
        list_vertices(listing, scratch, begin, SMALLER(begin + stretch, listing->listed), &batch));
    *piece = (ResultPiece){(const Value *const *)batch->lanes, NULL, batch->count};
    return true;
}

/* Rows that are neither sorted nor limited are left for the threads to list. */
static bool take_rows(Listing *listing, Arena *arena, ListedRows *rows, size_t *pieces) {
    size_t owned = listing->engine->projection->owned;
    size_t stretch = listing->engine->context->chunk_sizes.batch_rows;
    if (!listing->sorter && listing->room >= owned) {
        rows->first = listing->listed;
        listing->listed = SMALLER(owned, rows->first + BATCHES_PER_WRITE * stretch);
        *pieces = divide_up(listing->listed - rows->first, stretch);
        return true;
    }
    for (size_t i = 0; i < BATCHES_PER_WRITE; i++) {
        TRY(next_rows(listing, arena, &rows->batches[*pieces]));
        *pieces += rows->batches[*pieces] != NULL;
    }
    return true;
}

bool answer_print(Engine *engine, const Settings *settings, const Answer *answer,
                  Results *results) {
    Listing listing = {engine, answer,
                       results_leave_rows(results) && !answer->table &&
                           !settings_given(settings, "order") &&
                           settings_integer(settings, "limit") < 0};
    Arena *scratch;
    TRY(sort_rows(&listing, settings, 0) && (scratch = arena_child(engine->arena)));
    TRY(results_begin(results, listing.names.items, listing.names.count));
    for (int turn = 0; turn < engine->context->ranks;) {
        ListedRows rows = {&listing};
        ResultSource source = {0, make_piece, &rows, .has_no_bulks = true};
        TRY((!listing.is_local && turn != engine->context->rank) ||
            take_rows(&listing, scratch, &rows, &source.pieces));
        Reducer any = {REDUCE_OR, .word = source.pieces};
        TRY(engine_reduce(engine, &any, 1) && results_write_source(results, source));
        turn += !any.word;
        arena_clear(scratch);
    }
    return true;
}

bool answer_limit(Engine *engine, const Settings *settings, Answer *answer) {
    if (settings_integer(settings, "limit") < 0) {
        return true;
    }
    Listing listing = {engine, answer};
    Mail *mail;
    Batch *batch;
    TRY(sort_rows(&listing, settings, LANE(LANE_HANDLE)) && (mail = mail_open(engine->arena)));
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
    if (!is_in_order(settings) && (limit < 0 ? prints : limit > SORTER_MOST_KEPT)) {
        estimate_sorter(estimate, 1 + stored.count);
    }
    uint64_t rows =
        SMALLER(SMALLER(estimate->sizes.owned, (uint64_t)limit),
                arena_context(settings->arena)->chunk_sizes.batch_rows * BATCHES_PER_WRITE);
    estimate_pieces(estimate, prints * rows * (2 + stored.count) * PRINTED_CELL);
    if (!is_in_order(settings) && (prints || limit >= 0)) {
        uint64_t sorted =
            estimate->threads * arena_context(settings->arena)->chunk_sizes.batch_rows;
        estimate_pieces(estimate, estimate->list_items *
                                      (limit < 0 || limit > SORTER_MOST_KEPT
                                           ? estimate->sizes.owned * PACKED_ITEM
                                           : SMALLER(sorted, estimate->sizes.owned) * LISTED_ITEM));
    }
    estimate_pieces(estimate, prints * rows * estimate->list_items * LISTED_ITEM);
    estimate_vector(estimate, prints ? 0 : estimate->sizes.owned, sizeof(VertexIndex));
    return true;
}
