/* A row travels with its place in the receiver's stretch, so nothing is compared or sorted. */
#include "base/sort.h"
#include "base/threads.h"
#include "compute/id_order.h"
#include "compute/mail.h"

enum {
    LANE_PLACE = MOST_LANES - 1
};

/* At most a batch of this rank's numbered vertices, whose rows go to one rank. */
typedef struct Transfer {
    size_t begin;
    size_t end;
    int rank;
} Transfer;

typedef struct Gathering {
    Arena *arena;
    const VertexRows *rows;
    uint64_t first;
    size_t stretch;
    VECTOR(Transfer) transfers;
    Mail *mail;
    VECTOR(Text) arrivals; /* Packed batches. */
    Batch *gathered;
} Gathering;

/* How many of this rank's vertices have a lower number. */
static size_t count_before(const IdOrder *order, uint64_t position) {
    return position ? sorted_count_through(order->positions, order->vertices.count, position - 1)
                    : 0;
}

static bool list_transfers(Gathering *job) {
    const Context *context = arena_context(job->arena);
    size_t most = context->chunk_sizes.batch_rows;
    size_t begin = count_before(&job->rows->order, job->first);
    for (int rank = 0; rank < context->ranks; rank++) {
        size_t end =
            count_before(&job->rows->order, job->first + (size_t)(rank + 1) * job->stretch);
        for (; begin < end; begin = SMALLER(end, begin + most)) {
            TRY(VECTOR_PUSH(job->arena, &job->transfers,
                            (Transfer){begin, SMALLER(end, begin + most), rank}));
        }
    }
    return true;
}

/* Copies the rows to their places in the gathered batch, and frees their lanes. Values may point
 * into the batch's arena, so that lasts as long as the wave. */
static void place_rows(const Gathering *job, const Batch *batch) {
    const Value *places = batch->lanes[LANE_PLACE];
    LANES_EACH(lane, job->rows->lanes) {
        Value *to = job->gathered->lanes[lane];
        const Value *from = batch->lanes[lane];
        for (size_t row = 0; row < batch->count; row++) {
            to[places[row].word] = from[row];
        }
        arena_release(from);
    }
    arena_release(places);
    arena_release(batch->bulks);
}

static bool send_rows(void *untyped, size_t index, int thread) {
    const Gathering *job = untyped;
    const VertexRows *rows = job->rows;
    Transfer transfer = job->transfers.items[index];
    Batch *batch;
    Value *places;
    TRY((batch = batch_open(job->arena, NULL, transfer.end - transfer.begin)) &&
        rows->make(rows->closure, rows->order.vertices.items + transfer.begin, batch) &&
        (places = batch_new_lane(batch, LANE_PLACE)));

    uint64_t first = job->first + (size_t)transfer.rank * job->stretch;
    for (size_t row = 0; row < batch->count; row++) {
        places[row] = value_of_long((int64_t)(rows->order.positions[transfer.begin + row] - first));
    }
    if (transfer.rank == arena_context(job->arena)->rank) {
        place_rows(job, batch);
        return true;
    }

    TRY(batch_set_bulks(batch, 1) &&
        packed_batch_pack(mail_box(job->mail, thread, transfer.rank), batch,
                          rows->lanes | LANE(LANE_PLACE), NULL, batch->count));
    batch_release(batch);
    return true;
}

static bool receive_rows(void *untyped, size_t index, int thread) {
    (void)thread;
    const Gathering *job = untyped;
    const Batch *batch;
    TRY(batch = packed_batch_unpack(job->arena, job->arrivals.items[index]));
    place_rows(job, batch);
    return true;
}

static bool gather(Gathering *job) {
    Context *context = arena_context(job->arena);
    uint64_t total = job->rows->order.total;
    uint64_t later = total - SMALLER(total, job->first + (size_t)context->rank * job->stretch);
    TRY((job->gathered = batch_open(job->arena, NULL, SMALLER(later, job->stretch))) &&
        batch_new_lanes(job->gathered, job->rows->lanes));

    Text *incoming;
    TRY(list_transfers(job) && (job->mail = mail_open(job->arena)) &&
        threads_run(context, job->transfers.count, send_rows, job) &&
        mail_deliver(job->mail, &incoming));
    for (int rank = 0; rank < context->ranks; rank++) {
        for (Text rest = incoming[rank]; rest.length;) {
            Text packed = packed_batch_next(&rest);
            TRY(VECTOR_PUSH(job->arena, &job->arrivals, packed));
        }
    }
    return threads_run(context, job->arrivals.count, receive_rows, job);
}

Batch *id_order_gather(Arena *arena, const VertexRows *rows, uint64_t first, size_t stretch) {
    Gathering job = {arena, rows, first, stretch};
    return gather(&job) ? job.gathered : NULL;
}
