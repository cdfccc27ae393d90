#include "compute/walkers.h"

#include "base/progress.h"
#include "base/sort.h"
#include "base/threads.h"
#include "compute/mail.h"

#define NO_VERTEX UINT64_MAX

enum {
    /* For each row of a batch. */
    VERTICES_PER_ROW = 64,   /* Of the walks that a rank writes in a wave. */
    ATTACHED_PER_ROW = 1024, /* Bytes that it sends in a superstep. */

    WALKERS_PER_TASK = 64, /* They move in turns, so that their cache misses overlap. */
    BYTES_PER_VERTEX = 56, /* In the wave, as a value, and as text. */
    /* More for another rank's vertex: in mail, and while its id is fetched. */
    BYTES_PER_REMOTE_VERTEX = 80,
    BYTES_PER_WALK = 320,
};

/* A vertex of a walk, on its way to the rank that writes it. */
typedef struct Visited {
    uint64_t place; /* In that rank's `vertices`. */
    VertexHandle vertex;
} Visited;

typedef struct Walks {
    Engine *engine;
    WalkPlan plan;
    IdOrder order;
    uint64_t total;
    Mail *moving;
    Mail *visited;

    /* The wave has the walks from `begin` up to `end`, numbered by start and then in turn. */
    uint64_t begin;
    uint64_t end;
    uint32_t slots_per_rank;
    VertexHandle *vertices; /* `length` for each of this rank's slots. */
    VECTOR(const Walker *) present;
    atomic_size_t attached;
} Walks;

static bool record(const Walks *walks, const Walker *walker, int thread) {
    int rank = (int)(walker->slot / walks->slots_per_rank);
    Visited visited = {walker->slot % walks->slots_per_rank * walks->plan.length + walker->step,
                       walker->vertex};
    if (rank != walks->engine->context->rank) {
        return buffer_append(mail_box(walks->visited, thread, rank), &visited, sizeof visited);
    }
    walks->vertices[visited.place] = visited.vertex;
    return true;
}

/* Moves the walker once. It `stays` if its next move can follow here at once. */
static bool move_walker(Walks *walks, WalkerMove *move, int thread, bool *stays) {
    const Context *context = walks->engine->context;
    Walker *walker = move->walker;
    uint32_t step = walker->step;
    move->may_attach = atomic_load_explicit(&walks->attached, memory_order_relaxed) <
                       context->chunk_sizes.batch_rows * ATTACHED_PER_ROW;
    TRY(walks->plan.move(walks->plan.program, move));
    TRY(walker->step == step || record(walks, walker, thread));

    bool ends = move->rank < 0 || walker->step + 1 == walks->plan.length;
    walker->attached = move->attachment->count;
    move->attachment->count = 0;
    *stays = !ends && move->rank == context->rank && !walker->attached && move->may_attach;
    if (ends || *stays) {
        return true;
    }
    if (walker->attached) {
        walks->attached += walker->attached;
    }
    Buffer *box = mail_box(walks->moving, thread, move->rank);
    return buffer_append(box, walker, sizeof *walker) &&
           buffer_append(box, move->attachment->items, walker->attached);
}

static bool move_walkers(void *job, size_t begin, size_t end, int thread) {
    Walks *walks = job;
    Buffer attachment = {walks->moving->delivered};
    Walker walkers[WALKERS_PER_TASK];
    size_t count = 0;
    for (size_t i = begin; i < end; i++) {
        bool stays;
        walkers[count] = *walks->present.items[i];
        WalkerMove move = {&walkers[count], walks->present.items[i] + 1, &attachment};
        TRY(move_walker(walks, &move, thread, &stays));
        count += stays;
    }
    while (count) {
        for (size_t i = count; i-- > 0;) {
            bool stays;
            TRY(move_walker(walks, &(WalkerMove){&walkers[i], NULL, &attachment}, thread, &stays));
            if (!stays) {
                walkers[i] = walkers[--count];
            }
        }
    }
    buffer_release(&attachment);
    return true;
}

static bool start_walkers(Walks *walks) {
    const Projection *projection = walks->engine->projection;
    const IdOrder *order = &walks->order;
    uint64_t each = walks->plan.walks_per_start;
    int rank = projection->mirrors.rank;
    uint64_t position = walks->begin / each;
    size_t i =
        position ? sorted_count_through(order->positions, order->vertices.count, position - 1) : 0;
    for (; i < order->vertices.count && order->positions[i] * each < walks->end; i++) {
        VertexIndex vertex = order->vertices.items[i];
        uint64_t first = order->positions[i] * each;
        uint64_t hash = hash_combine(hash_mix(walks->plan.seed),
                                     id_key(id_normal(projection_id(projection, vertex))));
        for (uint64_t walk = LARGER(first, walks->begin); walk < SMALLER(first + each, walks->end);
             walk++) {
            Walker walker = {hash_combine(hash, walk - first), (uint32_t)(walk - walks->begin), 0,
                             handle_of(rank, vertex)};
            TRY(record(walks, &walker, 0));
            TRY(walks->plan.length == 1 ||
                buffer_append(mail_box(walks->moving, 0, rank), &walker, sizeof walker));
        }
    }
    return true;
}

static bool run_walkers(Walks *walks) {
    Engine *engine = walks->engine;
    for (;;) {
        Text *incoming;
        TRY(mail_deliver(walks->moving, &incoming));
        walks->present.count = 0;
        for (int rank = 0; rank < engine->context->ranks; rank++) {
            for (Text rest = incoming[rank]; rest.length;) {
                const Walker *walker = (const Walker *)rest.data;
                TRY(VECTOR_PUSH(engine->arena, &walks->present, walker));
                rest = text_from(rest, sizeof *walker + walker->attached);
            }
        }
        Reducer any = {REDUCE_OR, .word = walks->present.count};
        TRY(engine_reduce(engine, &any, 1));
        if (!any.word) {
            return true;
        }
        engine->context->meter.supersteps++;
        walks->attached = 0;
        TRY(threads_run_ranges(engine->context, walks->present.count, WALKERS_PER_TASK,
                               move_walkers, walks));
    }
}

static bool place_visited(void *job, const void *records, size_t count, int sender, int thread) {
    (void)sender;
    (void)thread;
    const Walks *walks = job;
    const Visited *visited = records;
    for (size_t i = 0; i < count; i++) {
        walks->vertices[visited[i].place] = visited[i].vertex;
    }
    return true;
}

/* Closes the gaps after walks that ended early. */
static void pack_walks(const Walks *walks, RowWave *wave) {
    uint64_t next = 0;
    for (size_t row = 0; row < wave->count; row++) {
        const VertexHandle *walk = walks->vertices + row * walks->plan.length;
        wave->starts[row] = next;
        for (size_t i = 0; i < walks->plan.length && walk[i] != NO_VERTEX; i++) {
            wave->vertices[next++] = walk[i];
        }
    }
    wave->starts[wave->count] = next;
}

static uint64_t walks_per_rank(const Context *context, uint64_t length) {
    size_t batch_rows = context->chunk_sizes.batch_rows;
    return SMALLER(divide_up(batch_rows * VERTICES_PER_ROW, length), batch_rows * 8);
}

static bool next_wave(void *program, Arena *arena, RowWave *wave) {
    Walks *walks = program;
    Context *context = walks->engine->context;
    uint64_t ranks = (uint64_t)context->ranks;
    walks->begin = walks->end;
    uint64_t count =
        SMALLER(walks->total - walks->begin, walks_per_rank(context, walks->plan.length) * ranks);
    walks->end += count;
    walks->slots_per_rank = (uint32_t)divide_up(count, ranks);

    count -= SMALLER(count, (uint64_t)context->rank * walks->slots_per_rank);
    *wave = (RowWave){SMALLER(count, walks->slots_per_rank), .is_last = walks->end == walks->total};
    TRY((wave->vertices = ALLOCATE(arena, walks->vertices, wave->count * walks->plan.length)) &&
        ALLOCATE(arena, wave->starts, wave->count + 1));
    memset(walks->vertices, 0xFF, wave->count * walks->plan.length * sizeof *walks->vertices);

    TRY(start_walkers(walks) && run_walkers(walks) &&
        mail_read(walks->visited, sizeof(Visited), place_visited, walks));
    pack_walks(walks, wave);
    progress_add(context, walks->end - walks->begin);
    return true;
}

bool walkers_open(Engine *engine, WalkPlan plan, const Indexes *starts, RowStream *stream) {
    Walks *walks;
    TRY(ALLOCATE(engine->arena, walks, 1));
    *walks = (Walks){engine, plan};
    *stream = (RowStream){next_wave, walks};
    TRY(id_order_number(engine, starts, &walks->order));
    walks->total = walks->order.total * plan.walks_per_start;
    progress_begin_with_rate(engine->context, "walking", walks->total, walks->total, "walks");
    return (walks->moving = mail_open(engine->arena)) &&
           (walks->visited = mail_open(engine->arena));
}

void estimate_walkers(MemoryEstimate *estimate, uint64_t length, uint64_t walks_per_start) {
    const Context *context = arena_context(estimate->sizes.outline->arena);
    uint64_t walks =
        SMALLER(walks_per_rank(context, length), estimate->sizes.owned * walks_per_start);
    uint64_t per_vertex = BYTES_PER_VERTEX + (context->ranks > 1) * BYTES_PER_REMOTE_VERTEX;
    estimate_pieces(estimate, estimate->sizes.owned * (sizeof(VertexIndex) + sizeof(uint64_t)));
    estimate_pieces(estimate, walks * (BYTES_PER_WALK + length * per_vertex));
    estimate_wave_ids(estimate, walks * length);
}
