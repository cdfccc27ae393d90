/* Each `try_` function makes one collective call, and checks what it gives if it succeeds. */
#include "tests/unit.h"

/* What one rank sends another: nothing from or to rank 1, else sizes around a chunk of 64 bytes. */
static Text message(Arena *arena, int from, int to) {
    static const size_t sizes[] = {65, 1, 64, 5000, 128, 63, 0};
    size_t size = from == 1 || to == 1 ? 0 : sizes[(from * 3 + to) % LENGTH(sizes)];
    char *bytes;
    require(ALLOCATE(arena, bytes, size));
    for (uint64_t i = 0, seed = (uint64_t)from * 1000 + to; i < size; i++) {
        bytes[i] = (char)random_word(&seed);
    }
    return (Text){bytes, size};
}

static bool try_agree(Arena *arena) {
    return cluster_agree(arena_context(arena));
}

static bool try_reduce(Arena *arena) {
    Context *context = arena_context(arena);
    uint64_t rank = (uint64_t)context->rank;
    uint64_t ranks = (uint64_t)context->ranks;
    Reducer reducers[] = {{REDUCE_SUM, .word = rank},
                          {REDUCE_SUM, .word = UINT64_MAX - 1},
                          {REDUCE_MIN, .word = rank - 1},
                          {REDUCE_MAX, .word = rank - 1},
                          {REDUCE_OR, .word = 1U << rank},
                          {REDUCE_REAL_SUM, .real = 0.5},
                          {REDUCE_REAL_MIN, .real = -(double)rank},
                          {REDUCE_REAL_MAX, .real = -1.0 - (double)rank}};
    TRY(cluster_reduce(context, reducers, LENGTH(reducers)));
    assert_int_equal(reducers[0].word, ranks * (ranks - 1) / 2);
    assert_int_equal(reducers[1].word, UINT64_MAX - (ranks == 1));
    assert_int_equal(reducers[2].word, ranks == 1 ? UINT64_MAX : 0);
    assert_int_equal(reducers[3].word, UINT64_MAX);
    assert_int_equal(reducers[4].word, (1U << ranks) - 1);
    assert_true(reducers[5].real == 0.5 * context->ranks);
    assert_true(reducers[6].real == 1 - context->ranks && reducers[7].real == -1);
    return true;
}

/* Minima and maxima meet words with the top bit set, which a signed comparison would misplace. */
static uint64_t word_of(ReducerKind kind, int rank, size_t index) {
    return hash_combine((uint64_t)rank, index) >> (kind == REDUCE_SUM ? 8 : 0);
}

static bool try_reduce_words(Arena *arena) {
    Context *context = arena_context(arena);
    for (ReducerKind kind = REDUCE_SUM; kind <= REDUCE_OR; kind++) {
        uint64_t words[37];
        for (size_t i = 0; i < LENGTH(words); i++) {
            words[i] = word_of(kind, context->rank, i);
        }
        TRY(cluster_reduce_words(context, kind, words, LENGTH(words)));
        for (size_t i = 0; i < LENGTH(words); i++) {
            Reducer expected = reducer_empty(kind);
            for (int rank = 0; rank < context->ranks; rank++) {
                reducer_fold(&expected, (Reducer){kind, .word = word_of(kind, rank, i)});
            }
            assert_int_equal(words[i], expected.word);
        }
    }
    return true;
}

static bool try_gather_fixed(Arena *arena) {
    Context *context = arena_context(arena);
    int *all;
    TRY(ALLOCATE(arena, all, context->ranks));
    TRY(cluster_gather_fixed(context, &context->rank, sizeof *all, all));
    for (int rank = 0; rank < context->ranks; rank++) {
        assert_int_equal(all[rank], rank);
    }
    return true;
}

static bool try_prefix(Arena *arena) {
    Context *context = arena_context(arena);
    uint64_t before;
    uint64_t total;
    TRY(cluster_prefix(context, UINT64_C(1) << (32 + context->rank), &before, &total));
    assert_int_equal(before, ((UINT64_C(1) << context->rank) - 1) << 32);
    assert_int_equal(total, ((UINT64_C(1) << context->ranks) - 1) << 32);
    return true;
}

static bool try_broadcast(Arena *arena) {
    Context *context = arena_context(arena);
    for (int root = 0; root < context->ranks; root++) {
        Text bytes = root == context->rank ? message(arena, root, 3) : text_of("stale");
        TRY(cluster_broadcast(arena, root, &bytes));
        assert_true(text_equal(bytes, message(arena, root, 3)));
    }
    return true;
}

static bool try_gathers(Arena *arena) {
    Context *context = arena_context(arena);
    Text mine = message(arena, context->rank, 3);
    Text *everywhere;
    Text *at_first;
    TRY(cluster_gather_all(arena, mine, &everywhere) && cluster_gather(arena, mine, &at_first));
    for (int rank = 0; rank < context->ranks; rank++) {
        assert_true(text_equal(everywhere[rank], message(arena, rank, 3)));
        assert_true(text_equal(at_first[rank], context->rank ? (Text){0} : everywhere[rank]));
    }
    return true;
}

static bool try_exchange(Arena *arena) {
    Context *context = arena_context(arena);
    Buffer *outgoing;
    Text *incoming;
    uint64_t sent = context->meter.bytes_sent;
    TRY(outgoing = buffers_open(arena, (size_t)context->ranks));
    for (int peer = 0; peer < context->ranks; peer++) {
        TRY(buffer_add_text(&outgoing[peer], message(arena, context->rank, peer)));
        sent += peer == context->rank ? 0 : outgoing[peer].count;
    }
    TRY(cluster_exchange_buffers(arena, outgoing, &incoming));
    for (int peer = 0; peer < context->ranks; peer++) {
        assert_true(text_equal(incoming[peer], message(arena, peer, context->rank)));
        assert_int_equal((uintptr_t)incoming[peer].data % 8, 0);
    }
    assert_int_equal(context->meter.bytes_sent, sent);
    return true;
}

/* Adds a message as items of three bytes, which do not divide a chunk. */
static uint64_t add_triples(Buffer *buffer, int from, int to) {
    Text bytes = message(buffer->arena, from, to);
    require(buffer_append(buffer, bytes.data, bytes.length / 3 * 3));
    return buffer->count / 3;
}

static bool try_transfer(Arena *arena) {
    Context *context = arena_context(arena);
    Buffer send = {arena};
    Buffer expected = {arena};
    uint64_t *send_starts;
    uint64_t *receive_starts;
    char *received;
    TRY(ALLOCATE_ZEROED(arena, send_starts, context->ranks + 1));
    TRY(ALLOCATE_ZEROED(arena, receive_starts, context->ranks + 1));
    for (int peer = 0; peer < context->ranks; peer++) {
        send_starts[peer + 1] = add_triples(&send, context->rank, peer);
        receive_starts[peer + 1] = add_triples(&expected, peer, context->rank);
    }
    TRY(ALLOCATE(arena, received, expected.count));
    TRY(cluster_transfer(context, 3, send.items, send_starts, received, receive_starts));
    assert_true(text_equal((Text){received, expected.count}, buffer_text(&expected)));
    return true;
}

static bool (*const COLLECTIVES[])(Arena *) = {try_agree,        try_reduce,   try_reduce_words,
                                               try_gather_fixed, try_prefix,   try_broadcast,
                                               try_gathers,      try_exchange, try_transfer};

static void collectives_deliver_in_chunks_of_any_size(void **state) {
    const size_t chunks[] = {1 << 20, 61, 64};
    for (size_t chunk = 0; chunk < LENGTH(chunks); chunk++) {
        unit_context()->chunk_sizes.chunk_bytes = chunks[chunk];
        for (size_t i = 0; i < LENGTH(COLLECTIVES); i++) {
            require(COLLECTIVES[i](*state));
        }
        cluster_idle(unit_context());
    }
}

static void a_rank_that_fails_before_any_collective_fails_it_everywhere(void **state) {
    Context *context = unit_context();
    for (size_t i = 0; i < LENGTH(COLLECTIVES); i++) {
        for (int culprit = 0; culprit < context->ranks; culprit++) {
            /* The culprit returns to its statement, or goes on to some other collective. */
            bool guilty = context->rank == culprit;
            if (guilty) {
                fail_at(context, ERROR_INVALID, 0, "rank %d failed", culprit);
            }
            assert_false(COLLECTIVES[guilty ? (size_t)culprit % LENGTH(COLLECTIVES) : i](*state));

            /* Once agreed, ranks may make different calls, since none communicates. */
            assert_false(COLLECTIVES[(i + context->rank) % LENGTH(COLLECTIVES)](*state));
            expect_error(ERROR_INVALID, arena_format(*state, "rank %d failed", culprit));
            require(COLLECTIVES[i](*state));
        }
    }
}

static void the_error_earliest_in_the_input_wins_and_then_the_lowest_rank(void **state) {
    Context *context = unit_context();
    fail_at(context, ERROR_SYNTAX, 500, "late");
    fail_at(context, ERROR_SYNTAX, 100 - context->rank, "on rank %d", context->rank);
    fail_at(context, ERROR_SYNTAX, 600, "later");
    assert_false(cluster_agree(context));
    fail_at(context, ERROR_IO, 1, "after the agreement");
    expect_error(ERROR_SYNTAX, arena_format(*state, "on rank %d", context->ranks - 1));

    fail_at(context, ERROR_IO, 0, "on rank %d", context->rank);
    assert_false(cluster_agree(context));
    expect_error(ERROR_IO, "on rank 0");
}

static void a_rank_without_room_for_its_messages_fails_them_everywhere(void **state) {
    Context *context = unit_context();
    if (context->ranks == 1) {
        skip();
    }
    static const char large[100000];
    Text bytes = {large, sizeof large};
    Text *all;
    context->budget.limit = context->rank == 1 ? sizeof large / 2 : SIZE_MAX;
    assert_false(cluster_gather_all(*state, bytes, &all));
    assert_false(cluster_agree(context));
    expect_error(ERROR_LIMIT, "rank 1 needs");
    assert_false(cluster_broadcast(*state, 0, &bytes));
    assert_false(cluster_agree(context));
    expect_error(ERROR_LIMIT, "rank 1 needs");
}

UNIT_MAIN(UNIT(collectives_deliver_in_chunks_of_any_size),
          UNIT(a_rank_that_fails_before_any_collective_fails_it_everywhere),
          UNIT(the_error_earliest_in_the_input_wins_and_then_the_lowest_rank),
          UNIT(a_rank_without_room_for_its_messages_fails_them_everywhere))
