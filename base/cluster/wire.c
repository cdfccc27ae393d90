#include "base/cluster/wire.h"

#include "base/compression.h"
#include "base/threads.h"

#include <math.h>

enum {
    FRAME_BYTES = WIRE_STAGING / WIRE_FRAMES,
    /* For smaller messages, the link's latency matters more than its speed. */
    SMALLEST_MESSAGE = 16 << 10,
    SAMPLE_BYTES = 4 << 10,
    THREAD_SPEED = 200 << 20, /* Bytes that are compressed and expanded in a second. */
};

static const double BEST_LIKELY_RATIO = 0.1;
static const double WORST_USEFUL_RATIO = 0.9;

typedef struct Round {
    const Wire *wire;
    Text *frames;
    const int *arrived;
} Round;

/* A byte takes 1 / speed to send plain, and ratio / speed + 1 / (threads' speed) compressed. */
double wire_ratio(double speed, int threads) {
    double ratio = 1 - speed / ((double)THREAD_SPEED * threads);
    return ratio < BEST_LIKELY_RATIO ? 0 : fmin(ratio, WORST_USEFUL_RATIO);
}

bool wire_takes(const Wire *wire, size_t length) {
    return length >= SMALLER(SMALLEST_MESSAGE, wire->context->chunk_sizes.chunk_bytes);
}

int wire_cut(const Wire *wire, Text *message, Text frames[WIRE_FRAMES]) {
    size_t most = SMALLER(FRAME_BYTES, wire->context->chunk_sizes.chunk_bytes);
    int count = 0;
    while (count < WIRE_FRAMES && message->length) {
        size_t size = SMALLER(most, message->length);
        frames[count++] = (Text){message->data, size};
        *message = (Text){message->data + size, message->length - size};
    }
    return count;
}

/* A sample from the middle spares most of the work on a frame that will not shrink. Once the work
 * is done, any gain is worth having. */
static bool pack_frame(void *job, size_t index, int thread) {
    (void)thread;
    const Round *round = job;
    Text plain = round->frames[index];
    char *packed = round->wire->staging + index * FRAME_BYTES;
    size_t length = SMALLER(SAMPLE_BYTES, plain.length);
    Text sample = {plain.data + (plain.length - length) / 2, length};
    size_t size = compression_fit(packed, FRAME_BYTES, sample);
    if (size == 0 || (double)size > round->wire->ratio * (double)length) {
        return true;
    }
    size = length == plain.length ? size : compression_fit(packed, plain.length - 1, plain);
    round->frames[index] = size ? (Text){packed, size} : plain;
    return true;
}

bool wire_pack(const Wire *wire, Text *frames, int count) {
    return wire->ratio == 0 ||
           threads_run(wire->context, (size_t)count, pack_frame, &(Round){wire, frames});
}

static bool unpack_frame(void *job, size_t index, int thread) {
    (void)thread;
    const Round *round = job;
    Text plain = round->frames[index];
    size_t size = (size_t)round->arrived[index];
    if (size == plain.length) {
        return true;
    }
    char *packed = memcpy(round->wire->staging + index * FRAME_BYTES, plain.data, size);
    return compression_expand((Text){packed, size}, (char *)plain.data, plain.length) ||
           fail(round->wire->context, ERROR_IO, "rank %d cannot expand a message from another host",
                round->wire->context->rank);
}

bool wire_unpack(const Wire *wire, Text *frames, const int *arrived, int count) {
    return threads_run(wire->context, (size_t)count, unpack_frame, &(Round){wire, frames, arrived});
}
