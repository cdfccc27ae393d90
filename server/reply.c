#include "server/reply.h"

#include "base/cancellation.h"
#include "base/cluster.h"

enum {
    USUAL_BATCH_SIZE = 1024,
    BATCH_BYTES = 1 << 19, /* A batch also ends at this size, since drivers limit their messages. */
    MOST_WARNINGS = 16,

    /* While others wait, a client with a full outbox may read nothing for this long. */
    STALL_SECONDS = 2,
    MOST_DELAY_SECONDS = 10, /* The most that a slow reader may delay the others in all. */
};

static const Serialization *serialization_of(const Reply *reply) {
    return &SERIALIZATIONS[reply->addressee->serialization];
}

bool reply_await_room(Reply *reply) {
    Context *context = arena_context(reply->arena);
    QueuedCall *call = reply->call;
    for (double pause = 0; call; pause = 0.05) {
        double began = clock_seconds();
        bool has_room = outbox_has_room(call->outbox, pause);
        TRY(cancellation_poll(context));
        TRY(!call->is_abandoned || fail(context, ERROR_STOPPED, "the request was cancelled"));
        bool delays_others =
            (pause > 0 || !has_room) && queue_has_other_than(reply->queue, call->outbox);
        reply->delay_caused += delays_others ? clock_seconds() - began : 0;
        if (has_room) {
            break;
        }
        if (delays_others && (outbox_stalled_for(call->outbox) > STALL_SECONDS ||
                              reply->delay_caused > MOST_DELAY_SECONDS)) {
            return fail(
                context, ERROR_STOPPED,
                "stopped, since the client does not keep up with its results and others are "
                "waiting; read faster, ask for less, or raise the server's --max-buffer");
        }
    }
    return true;
}

static void send_batch(Reply *reply, Arena *scratch, Response response) {
    Text results = buffer_text(&reply->batch);
    response.results = reply->batched;
    outbox_respond(reply->call->outbox, scratch, reply->addressee, &response,
                   reply->batched
                       ? text_from(results, response_separator_length(serialization_of(reply)))
                       : (Text){0});
    reply->batch.count = reply->batched = 0;
}

/* On rank 0. A full batch is sent only once another result comes, so that the last is known. */
static bool make_room(Reply *reply) {
    if (reply->addressee->is_http) {
        return reply->batch.count <= reply->limit ||
               fail(arena_context(reply->arena), ERROR_LIMIT,
                    "the result is larger than the %zu bytes of --max-buffer, which HTTP sends at "
                    "once; ask for less, or stream it by WebSocket",
                    reply->limit);
    }
    if (reply->batched < (reply->batch_size ? reply->batch_size : USUAL_BATCH_SIZE) &&
        reply->batch.count < BATCH_BYTES) {
        return true;
    }
    Arena *scratch;
    TRY(reply_await_room(reply) && (scratch = arena_child(reply->arena)));
    send_batch(reply, scratch, (Response){STATUS_PARTIAL_CONTENT});
    arena_close(scratch);
    return true;
}

static bool add_encoded(Reply *reply, Text result, uint64_t times) {
    for (uint64_t i = 0; i < times; i++) {
        TRY(make_room(reply) && buffer_add_text(&reply->batch, result));
        reply->batched++;
    }
    return true;
}

static bool begin_rows(void *closure, const char *const *columns, size_t count) {
    Reply *reply = closure;
    reply->columns.count = 0;
    for (size_t i = 0; i < count; i++) {
        Value name = value_of_string(columns[i]);
        TRY(value_keep(reply->arena, &name) && VECTOR_PUSH(reply->arena, &reply->columns, name) &&
            VECTOR_PUSH(reply->arena, &reply->columns, NULL_VALUE));
    }
    return true;
}

/* The row of a table is a map by its columns, which lasts until the next. */
static Value result_at(Reply *reply, ResultRows rows, size_t row) {
    size_t width = reply->columns.count / 2;
    for (size_t i = 0; i < width; i++) {
        reply->columns.items[2 * i + 1] = rows.cells[row * width + i];
    }
    return width ? value_of_items(VALUE_MAP, reply->columns.items, 2 * width) : rows.cells[row];
}

/* Rank 0 adds its rows to the batch. The other ranks pack theirs for it, each as a count of repeats
 * and its bytes. */
static bool encode_rows(Reply *reply, ResultRows rows, Buffer *packed) {
    const Serialization *serialization = serialization_of(reply);
    Buffer encoded = {packed->arena};
    for (size_t row = 0; row < rows.count; row++) {
        uint64_t bulk = rows.bulks ? rows.bulks[row] : 1;
        if (bulk == 0) {
            continue;
        }
        Value result = result_at(reply, rows, row);
        uint64_t times = reply->sends_traversers ? 1 : bulk;
        bulk = reply->sends_traversers ? bulk : 0;
        if (reply->call && times == 1) {
            TRY(make_room(reply) &&
                response_add_result(&reply->batch, serialization, result, bulk));
            reply->batched++;
            continue;
        }
        encoded.count = 0;
        TRY(response_add_result(&encoded, serialization, result, bulk));
        TRY(reply->call ? add_encoded(reply, buffer_text(&encoded), times)
                        : buffer_add_varint(packed, times) &&
                              buffer_add_sized(packed, buffer_text(&encoded)));
    }
    return true;
}

static bool unroll(Reply *reply, Value whole, Buffer *packed) {
    bool is_map = whole.type == VALUE_MAP;
    for (size_t i = 0; i < whole.length; i += 1 + is_map) {
        Value member = is_map ? value_of_items(VALUE_ENTRY, whole.items + i, 2) : whole.items[i];
        TRY(encode_rows(reply, (ResultRows){&member, NULL, 1}, packed));
    }
    return true;
}

static bool write_rows(void *closure, ResultRows rows) {
    Reply *reply = closure;
    if (reply->is_muted) {
        return true;
    }
    Buffer packed = {arena_child(reply->arena)};
    Text *all;
    bool unrolls = reply->unrolls && rows.count == 1 && !reply->columns.count &&
                   rows.cells->type >= VALUE_LIST && rows.cells->type <= VALUE_MAP;
    TRY(packed.arena &&
        (unrolls ? unroll(reply, *rows.cells, &packed) : encode_rows(reply, rows, &packed)) &&
        cluster_gather(packed.arena, buffer_text(&packed), &all));
    for (int rank = 1; reply->call && rank < arena_context(reply->arena)->ranks; rank++) {
        for (Cursor cursor = {packed.arena, all[rank]}; cursor.rest.length;) {
            uint64_t times;
            Text result;
            TRY(cursor_varint(&cursor, &times) && cursor_sized(&cursor, &result) &&
                add_encoded(reply, result, times));
        }
    }
    arena_close(packed.arena);
    return true;
}

ResultSink reply_result_sink(Reply *reply) {
    return (ResultSink){begin_rows, write_rows, reply, .takes_bags = true};
}

static void take_warning(void *closure, const char *warning) {
    Reply *reply = closure;
    pthread_mutex_lock(&reply->warning_lock);
    if (reply->warnings.count < MOST_WARNINGS) {
        const char *kept = arena_copy(reply->arena, text_of(warning));
        (void)!(kept && names_add(reply->arena, &reply->warnings, kept));
    }
    pthread_mutex_unlock(&reply->warning_lock);
}

MessageSink reply_warning_sink(Reply *reply) {
    return (MessageSink){reply, take_warning};
}

/* The last response is made outside the budget, which may be what has run out. */
static void send_last(Reply *reply, Response response) {
    if (reply->call && reply->call->outbox) {
        Process apart;
        Arena *scratch = arena_open(process_init(&apart));
        response.warnings = reply->warnings;
        send_batch(reply, scratch, response);
        arena_close(scratch);
    }
}

void reply_succeed(Reply *reply) {
    bool is_empty = !reply->batched && !reply->addressee->is_http;
    send_last(reply, (Response){is_empty ? STATUS_NO_CONTENT : STATUS_SUCCESS});
}

static Status status_of(ErrorKind kind, Status for_mistake) {
    switch (kind) {
    case ERROR_FORBIDDEN:
        return STATUS_FORBIDDEN;
    case ERROR_BUSY:
        return STATUS_TEMPORARY;
    case ERROR_FAIL_STEP:
        return STATUS_FAIL_STEP;
    case ERROR_STOPPED:
        return STATUS_TIMEOUT;
    case ERROR_IO:
    case ERROR_INTERNAL:
        return STATUS_SERVER_ERROR;
    default:
        return for_mistake;
    }
}

void reply_fail(Reply *reply, Context *context, Status status) {
    const Error *error = &context->error;
    reply->batched = 0;
    send_last(reply, (Response){status_of(error->kind, status), error->message,
                                error_kind_name(error->kind)});
    context_recover(context);
}
