#include "base/cluster/wire.h"
#include "tests/unit.h"

enum {
    MESSAGE_BYTES = WIRE_STAGING + 300000,
};

/* Sends a message to this same rank, and gives the share of its bytes that travelled. */
static double share_sent(Arena *arena, const char *message, double ratio) {
    Wire wire = {unit_context(), .ratio = ratio};
    char *copy;
    require(ALLOCATE(arena, wire.staging, WIRE_STAGING) && ALLOCATE(arena, copy, MESSAGE_BYTES));
    size_t total = 0;
    for (Text out = {message, MESSAGE_BYTES}, in = {copy, MESSAGE_BYTES}; out.length;) {
        Text sent[WIRE_FRAMES];
        Text received[WIRE_FRAMES];
        int arrived[WIRE_FRAMES];
        int count = wire_cut(&wire, &out, sent);
        require(wire_cut(&wire, &in, received) == count && wire_pack(&wire, sent, count));
        for (int i = 0; i < count; i++) {
            memcpy((char *)received[i].data, sent[i].data, sent[i].length);
            arrived[i] = (int)sent[i].length;
            total += sent[i].length;
        }
        require(wire_unpack(&wire, received, arrived, count));
    }
    assert_memory_equal(copy, message, MESSAGE_BYTES);
    return (double)total / MESSAGE_BYTES;
}

/* Each byte holds so many random bits. */
static const char *noise(Arena *arena, int bits) {
    char *bytes;
    require(ALLOCATE(arena, bytes, MESSAGE_BYTES));
    for (uint64_t i = 0, seed = 1; i < MESSAGE_BYTES; i++) {
        bytes[i] = (char)random_below(&seed, 1U << bits);
    }
    return bytes;
}

static void a_frame_is_compressed_only_if_it_shrinks_enough(void **state) {
    const char *half = noise(*state, 4);
    assert_true(share_sent(*state, half, 0.9) < 0.6);
    assert_true(share_sent(*state, half, 0.3) == 1);
    assert_true(share_sent(*state, noise(*state, 8), 0.9) == 1);
    assert_true(share_sent(*state, noise(*state, 0), 0) == 1);
}

static void faster_links_ask_for_more_and_threads_for_less(void **state) {
    (void)state;
    assert_true(wire_ratio(1e6, 1) > wire_ratio(1e8, 1) && wire_ratio(1e8, 1) > 0);
    assert_true(wire_ratio(1e9, 1) == 0 && wire_ratio(1e9, 16) > 0 && wire_ratio(1e10, 16) == 0);
}

static void a_short_frame_that_is_not_zstd_is_an_error(void **state) {
    Wire wire = {unit_context()};
    char bytes[100] = "not a frame";
    require(ALLOCATE(*state, wire.staging, WIRE_STAGING));
    assert_false(wire_unpack(&wire, &(Text){bytes, sizeof bytes}, &(int){20}, 1));
    expect_error(ERROR_IO, "cannot expand a message");
}

UNIT_MAIN(UNIT(a_frame_is_compressed_only_if_it_shrinks_enough),
          UNIT(faster_links_ask_for_more_and_threads_for_less),
          UNIT(a_short_frame_that_is_not_zstd_is_an_error))
