/* The first rows of a result, which wait on rank 0 until its layout can be settled; and the members
 * of one value, which are written whole if they end within that sample. */
#include "base/cluster.h"
#include "loader/results/state.h"

/* Local, on rank 0. Replaces the one map that the sample holds by its entries. */
static bool unfold_sample(Results *results) {
    Value map = results->sample.items[0];
    size_t entries = map.length / 2;
    if (results->layout.cuts && !results->itemised) {
        results->offered = entries;
        entries = SMALLER(entries, (size_t)results->options.most_rows);
    }
    results->sample.count = 0;
    for (size_t i = 0; i < entries; i++) {
        TRY(VECTOR_PUSH(results->statement, &results->sample,
                        value_of_items(VALUE_ENTRY, map.items + 2 * i, 2)));
    }
    return layout_settle_entries(results->statement, &results->layout, results->sample.items,
                                 entries);
}

bool results_write_sample(Results *results) {
    Layout *layout = &results->layout;
    TRY(layout_settle(results->statement, layout, results->sample.items,
                      results->sample.count / layout->stride));
    bool is_lone_map = !layout->names.length && results->sample.count == 1 &&
                       results->sample.items[0].type == VALUE_MAP;
    TRY(!is_lone_map || unfold_sample(results));
    size_t rows = results->sample.count / layout->stride;
    bool parted = layout->format == RESULTS_TABLE && layout->names.length && results->printed;
    results->printed |= rows || layout->names.length;
    TRY(!parted || buffer_add_byte(&results->ready, '\n'));
    TRY(layout_add_header(layout, &results->ready, &results->remarks));
    for (size_t row = 0; row < rows; row++) {
        TRY(layout_add_row(layout, &results->ready, results->sample.items + row * layout->stride,
                           &results->remarks));
    }
    return true;
}

/* Begins the line of a collection that has more members than the sample holds, and writes those of
 * the sample. */
static bool open_whole(Results *results) {
    const Layout *layout = &results->layout;
    Buffer members = {results->statement};
    results->sampling = false;
    results->has_rows = results->printed = true;
    VECTOR_EACH(member, &results->sample) {
        TRY(layout_add_row(layout, &members, member, &results->remarks));
    }
    if (results->context->rank == 0) {
        ASSUME(members.items);
        TRY(layout->format != RESULTS_GRAPHSON ||
            buffer_add_string(&results->ready, RESULT_OPENING));
        TRY(buffer_add_text(&results->ready, layout->opening) &&
            buffer_add_text(&results->ready,
                            text_from(buffer_text(&members), layout_separator_length(layout))));
    }
    return results_flush(results);
}

/* Rank 0 settles the layout, writes the sample, and sends the layout to the other ranks. */
static bool share_layout(Results *results) {
    Buffer encoded = {results->statement};
    results->sampling = false;
    if (results->context->rank == 0) {
        TRY(results_write_sample(results) && layout_encode(&encoded, &results->layout));
    }
    Cursor cursor = {results->statement, buffer_text(&encoded)};
    return cluster_broadcast(results->statement, 0, &cursor.rest) &&
           layout_decode(&cursor, &results->layout) && results_flush(results);
}

bool results_take_sample(Results *results, RowCursor *cursor) {
    Arena *arena = results->statement;
    size_t stride = results->layout.stride;
    uint64_t most = results->options.sink ? VALUE_LONGEST / 2 : LAYOUT_SAMPLE_ROWS;
    uint64_t room = most - results->sampled;
    uint64_t offered = 0;
    for (RowCursor ahead = *cursor; offered < room && row_cursor_has_more(&ahead);
         ahead.repeats = row_cursor_bulk(&ahead)) {
        offered += SMALLER(room - offered, row_cursor_bulk(&ahead) - ahead.repeats);
    }
    uint64_t before;
    uint64_t total;
    TRY(cluster_prefix(results->context, offered, &before, &total));
    if (results->options.sink && total >= room) {
        return fail(results->context, ERROR_LIMIT,
                    "a collection of %lu members or more cannot be one cell; unfold() it", most);
    }

    Buffer encoded = {arena};
    for (; before < room && row_cursor_has_more(cursor); before++, cursor->repeats++) {
        for (size_t i = 0; i < stride; i++) {
            TRY(value_encode(&encoded, cursor->rows.cells[cursor->row * stride + i]));
        }
    }
    Text *all;
    TRY(!total || cluster_gather(arena, buffer_text(&encoded), &all));
    for (int rank = 0; total && results->context->rank == 0 && rank < results->context->ranks;
         rank++) {
        for (Cursor bytes = {arena, all[rank]}; bytes.rest.length;) {
            Value cell;
            TRY(value_decode(&bytes, &cell) && VECTOR_PUSH(arena, &results->sample, cell));
        }
    }
    results->sampled += SMALLER(total, room);
    if (total < room) {
        return true;
    }
    if (results->layout.whole == VALUE_MAP && layout_needs_sample(&results->layout)) {
        results->layout.whole = VALUE_ABSENT; /* Its entries are the rows. */
    }
    return results->layout.whole ? open_whole(results) : share_layout(results);
}

bool results_begin_members(Results *results, ValueType whole) {
    const ResultSink *sink = results->options.sink;
    if (sink && sink->begin_entries && whole == VALUE_MAP) {
        return sink->begin_entries(sink->closure);
    }
    /* Of the formats, only GraphSON tells a bag from a list. */
    bool listed = whole == VALUE_BAG &&
                  !(sink ? sink->takes_bags : results->options.format == RESULTS_GRAPHSON);
    results->sampling = results->itemised = true;
    return layout_open_whole(results->statement, &results->layout, listed ? VALUE_LIST : whole);
}

/* Writes a collection whose members are all in the sample, as one ordinary row. */
static bool write_whole(Results *results, ValueType type) {
    bool paired = type == VALUE_MAP || type == VALUE_BAG;
    Values items = {0};
    VECTOR_EACH(member, &results->sample) {
        TRY(VECTOR_PUSH(results->statement, &items, paired ? member->items[0] : *member) &&
            (!paired || VECTOR_PUSH(results->statement, &items, member->items[1])));
    }
    Value whole = value_of_items(type, items.items, items.count);
    results->sampling = layout_needs_sample(&results->layout);
    results->sampled = results->sample.count = 0;
    return results_write_rows(results, (ResultRows){&whole, NULL, results->context->rank == 0});
}

bool results_close_whole(Results *results) {
    bool graphson = results->options.format == RESULTS_GRAPHSON;
    results->layout.whole = VALUE_ABSENT;
    if (results->sampling || results->context->rank != 0) {
        results->sampling = false;
        return true;
    }
    return ((results->context->failed && !graphson) ||
            buffer_add_text(&results->ready, results->layout.closing)) &&
           (graphson || buffer_add_byte(&results->ready, '\n'));
}

bool results_end_members(Results *results) {
    results->has_content = true;
    ValueType type = results->layout.whole;
    bool few = results->sampling;
    return !type || (results_close_whole(results) &&
                     (few ? write_whole(results, type) : results_flush(results)));
}
