#include "compute/mail.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    SPARE_BOXES = 4 /* They keep the boxes of two threads off one cache line. */
};

static bool open_boxes(Mail *mail) {
    const Context *context = arena_context(mail->arena);
    TRY(ALLOCATE(mail->arena, mail->boxes, (size_t)context->threads));
    for (int thread = 0; thread < context->threads; thread++) {
        TRY(mail->boxes[thread] = buffers_open(mail->arena, (size_t)context->ranks + SPARE_BOXES));
    }
    return (mail->delivered = arena_child(mail->arena));
}

Mail *mail_open(Arena *arena) {
    Mail *mail;
    if (!ALLOCATE(arena, mail, 1)) {
        return NULL;
    }
    *mail = (Mail){arena};
    return open_boxes(mail) ? mail : NULL;
}

bool mail_deliver(Mail *mail, Text **incoming) {
    const Context *context = arena_context(mail->arena);
    Buffer *joined = mail->boxes[0];
    arena_clear(mail->delivered);
    for (int thread = 1; thread < context->threads; thread++) {
        for (int rank = 0; rank < context->ranks; rank++) {
            TRY(buffer_add_text(&joined[rank], buffer_text(mail_box(mail, thread, rank))));
            mail_box(mail, thread, rank)->count = 0;
        }
    }
    TRY(cluster_exchange_buffers(mail->delivered, joined, incoming));

    /* A rank's own messages are not copied by the exchange, and their box will be written again. */
    Text *own = &(*incoming)[context->rank];
    TRY(own->length == 0 || (own->data = arena_copy(mail->delivered, *own)));
    for (int rank = 0; rank < context->ranks; rank++) {
        joined[rank].count = 0;
    }
    return true;
}

typedef struct MailReading {
    MailReader *reader;
    void *program;
    const char *records;
    size_t size;
    int sender;
} MailReading;

static bool read_range(void *job, size_t begin, size_t end, int thread) {
    const MailReading *reading = job;
    return reading->reader(reading->program, reading->records + begin * reading->size, end - begin,
                           reading->sender, thread);
}

bool mail_read(Mail *mail, size_t size, MailReader *reader, void *program) {
    Context *context = arena_context(mail->arena);
    Text *incoming;
    TRY(mail_deliver(mail, &incoming));
    for (int rank = 0; rank < context->ranks; rank++) {
        MailReading reading = {reader, program, incoming[rank].data, size, rank};
        TRY(threads_run_ranges(context, incoming[rank].length / size,
                               context->chunk_sizes.batch_rows, read_range, &reading));
    }
    return true;
}
