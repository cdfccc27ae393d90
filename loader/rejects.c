/* Each rank sorts its rejects. Then, round by round, rank 0 gets the earliest of all ranks, so that
 * it never holds more than a batch from each. */
#include "loader/rejects.h"

#include "base/cluster.h"
#include "base/sort.h"

static const char *const COLUMNS[] = {"file", "line", "reason", "record"};

typedef VECTOR(Reject) Rejects;

Results *rejects_open(Arena *arena, const char *path) {
    return results_open(arena, (ResultOptions){RESULTS_CSV, path});
}

static int order_rejects(const void *items, uint32_t first, uint32_t second) {
    const Reject *a = (const Reject *)items + first;
    const Reject *b = (const Reject *)items + second;
    return a->origin != b->origin ? COMPARE(a->origin, b->origin) : strcmp(a->reason, b->reason);
}

static uint32_t *sort_rejects(Arena *arena, const Reject *rejects, size_t count) {
    uint32_t *order = sort_identity(arena, count);
    if (order) {
        sort_indexes(order, count, order_rejects, rejects);
    }
    return order;
}

/* Bytes that are not UTF-8 are written as \xE9, so that the file is. */
static bool make_valid(Arena *arena, Text text, Value *value) {
    Buffer valid = {arena};
    for (size_t length; (length = text_valid_length(text)) < text.length;) {
        TRY(buffer_append(&valid, text.data, length));
        TRY(buffer_format(&valid, "\\x%02X", (unsigned char)text.data[length]));
        text = text_from(text, length + 1);
    }
    TRY(!valid.count || buffer_add_text(&valid, text));
    text = valid.count ? buffer_text(&valid) : text;
    *value = text.length ? value_of_text(VALUE_STRING, text) : ABSENT_VALUE;
    return true;
}

static bool unpack_rejects(Arena *arena, Text packed, Rejects *rejects) {
    for (Cursor cursor = {arena, packed}; cursor.rest.length;) {
        Reject reject;
        Text reason;
        TRY(cursor_varint(&cursor, &reject.origin) && cursor_sized(&cursor, &reason) &&
            cursor_sized(&cursor, &reject.record));
        TRY((reject.reason = arena_copy(arena, reason)) && VECTOR_PUSH(arena, rejects, reject));
    }
    return true;
}

static bool write_round(Arena *arena, Results *file, const LoadReport *report, Text mine) {
    Text *all;
    Rejects rejects = {0};
    TRY(cluster_gather(arena, mine, &all));
    for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
        TRY(unpack_rejects(arena, all[rank], &rejects));
    }
    uint32_t *order;
    Value *cells;
    TRY(order = sort_rejects(arena, rejects.items, rejects.count));
    TRY(ALLOCATE(arena, cells, rejects.count * LENGTH(COLUMNS)));
    for (size_t i = 0; i < rejects.count; i++) {
        const Reject *reject = &rejects.items[order[i]];
        Value *row = &cells[i * LENGTH(COLUMNS)];
        row[1] = value_of_long((int64_t)origin_line(reject->origin));
        TRY(make_valid(arena, text_of(load_report_source(report, reject->origin)), &row[0]));
        TRY(make_valid(arena, text_of(reject->reason), &row[2]));
        TRY(make_valid(arena, reject->record, &row[3]));
    }
    return results_write(file, (ResultRows){cells, NULL, rejects.count});
}

bool rejects_write(Results *file, const LoadReport *report) {
    Context *context = arena_context(report->arena);
    const Reject *rejects = report->rejects.items;
    size_t count = report->rejects.count;
    uint32_t *order;
    Arena *scratch;
    TRY((order = sort_rejects(report->arena, rejects, count)) &&
        (scratch = arena_child(report->arena)));
    TRY(results_begin(file, COLUMNS, LENGTH(COLUMNS)));

    Reducer through = {REDUCE_MIN};
    for (size_t next = 0; through.word != UINT64_MAX; arena_clear(scratch)) {
        size_t last = next + context->chunk_sizes.batch_rows;
        through.word = last < count ? rejects[order[last]].origin : UINT64_MAX;
        TRY(cluster_reduce(context, &through, 1));
        Buffer mine = {scratch};
        for (; next < count && rejects[order[next]].origin <= through.word; next++) {
            const Reject *reject = &rejects[order[next]];
            TRY(buffer_add_varint(&mine, reject->origin) &&
                buffer_add_sized(&mine, text_of(reject->reason)) &&
                buffer_add_sized(&mine, reject->record));
        }
        TRY(write_round(scratch, file, report, buffer_text(&mine)));
    }
    return results_end_file(file) && results_publish(file);
}
