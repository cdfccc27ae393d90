#include "compute/frontier.h"

#include "base/threads.h"
#include "compute/joined.h"

enum {
    BOTTOM_UP_GAIN = 4, /* Beamer's alpha. */
    ROW_COST = 16,      /* To begin a row costs as much as so many edges. */
    SCAN_SHARE = 16,    /* A pass over the bitmaps costs an edge for so many vertices. */
    ROWS_AHEAD = 8,
    BUFFERED = 4096,
    JOINED = 256,
    SHORT_ROW = 8, /* So many neighbours are copied at once, whether or not they are the row's. */
    TASKS_PER_BATCH = 8,
    SMALL_BATCHES = 4, /* A small level has fewer edges than so many batches have rows. */
    STREAK_LEVELS = 8,
    STREAKS_PER_TRIAL = 32,
    BOTTOM_UP_WORDS = 16, /* Words of the bitmap whose vertices look for a parent together. */
    PROBES = 4,
};

/* What one thread has found, on its way to the queue. A small level stays here until it is whole,
 * and then joins the queue in the order of the threads, so that each goes on where it was. */
typedef struct Findings {
    int thread;
    size_t count;
    size_t counted; /* How many of the vertices have their edges counted in `edges`. */
    uint64_t edges;
    uint64_t *marks; /* A bit for each local vertex; clear between steps. */
    VertexIndex vertices[BUFFERED];
} Findings;

/* Adds up the degrees of the vertices found since the last call. After a `top_down` step the next
 * likely is one too, so their rows are prefetched. */
static void count_edges(const Frontier *frontier, Findings *findings, bool top_down) {
    const VertexIndex *vertices = findings->vertices;
    uint64_t edges = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency rows = frontier->sides[side];
        size_t count = direction_has(frontier->direction, side) ? findings->count : 0;
        for (size_t i = findings->counted; i < count; i++) {
            edges += adjacency_degree(&rows, vertices[i]);
            if (top_down) {
                __builtin_prefetch(rows.neighbours + rows.starts[vertices[i]]);
                __builtin_prefetch(rows.neighbours + rows.starts[vertices[i]] + SHORT_ROW - 1);
            }
        }
    }
    findings->edges += edges;
    findings->counted = findings->count;
}

static void flush(Frontier *frontier, Findings *findings) {
    count_edges(frontier, findings, false);
    memcpy(frontier->queue.items + atomic_fetch_add(&frontier->tail, findings->count),
           findings->vertices, findings->count * sizeof *findings->vertices);
    findings->count = findings->counted = 0;
}

ALWAYS_INLINE void make_room(Frontier *frontier, Findings *findings, size_t count) {
    if (findings->count + count > BUFFERED) {
        flush(frontier, findings);
    }
}

static bool send_to_owner(const Frontier *frontier, VertexIndex mirror, int thread) {
    VertexHandle handle = mirrors_handle(&frontier->engine->projection->mirrors, mirror);
    VertexIndex original = handle_index(handle);
    return buffer_append(mail_box(frontier->mail, thread, handle_rank(handle)), &original,
                         sizeof original);
}

/* Marks up to 64 local vertices as reached, and gives a bit for each that was not. Which are new is
 * too random to branch on. */
ALWAYS_INLINE uint64_t mark_reached(const Frontier *frontier, const VertexIndex *vertices,
                                    size_t count) {
    uint64_t *reached = frontier->reached;
    uint64_t fresh = 0;
    if (frontier->alone) {
        for (size_t i = count; i-- > 0;) {
            VertexIndex vertex = vertices[i];
            uint64_t word = reached[vertex / 64];
            reached[vertex / 64] = word | UINT64_C(1) << vertex % 64;
            fresh = 2 * fresh + (~word >> vertex % 64 & 1);
        }
        return fresh;
    }
    for (size_t i = count; i-- > 0;) {
        uint64_t word = __atomic_load_n(&reached[vertices[i] / 64], __ATOMIC_RELAXED);
        fresh = 2 * fresh + (~word >> vertices[i] % 64 & 1);
    }
    for (uint64_t left = fresh; left; left &= left - 1) {
        VertexIndex vertex = vertices[__builtin_ctzll(left)];
        uint64_t bit = UINT64_C(1) << vertex % 64;
        bool lost = __atomic_fetch_or(&reached[vertex / 64], bit, __ATOMIC_RELAXED) & bit;
        fresh ^= (left & -left) * lost;
    }
    return fresh;
}

/* Adds the vertices that are not yet reached to the findings, or sends them to their owners if they
 * are mirrors. */
VECTORISED static bool claim(Frontier *frontier, Findings *findings, const VertexIndex *vertices,
                             size_t count) {
    VertexIndex owned = frontier->engine->projection->owned;
    for (size_t done = 0; done < count; done += 64) {
        make_room(frontier, findings, 64);
        VertexIndex *next = findings->vertices + findings->count;
        for (uint64_t fresh = mark_reached(frontier, vertices + done, SMALLER(count - done, 64));
             fresh; fresh &= fresh - 1) {
            VertexIndex vertex = vertices[done + (size_t)__builtin_ctzll(fresh)];
            if (vertex < owned) {
                *next++ = vertex;
            } else {
                TRY(send_to_owner(frontier, vertex, findings->thread));
            }
        }
        findings->count = (size_t)(next - findings->vertices);
    }
    return true;
}

static bool claim_listed(void *job, const void *records, size_t count, int sender, int thread) {
    (void)sender;
    Frontier *frontier = job;
    return claim(frontier, &frontier->findings[thread], records, count);
}

/* The owned vertices of a word that are not reached. */
static inline uint64_t unreached(const Frontier *frontier, size_t word) {
    size_t rest = frontier->engine->projection->owned - word * 64;
    return ~frontier->reached[word] & UINT64_MAX >> (64 - SMALLER(64, rest));
}

static size_t level_begin(const Frontier *frontier) {
    return frontier->levels.items[frontier->levels.count - 1];
}

/* Short rows are joined first, since a loop over each would mispredict its end. */
VECTORISED static bool claim_neighbours(void *job, size_t begin, size_t end, int thread) {
    Frontier *frontier = job;
    const VertexIndex *level = frontier->queue.items + level_begin(frontier);
    Findings *findings = &frontier->findings[thread];
    VertexIndex joined[JOINED];
    size_t count = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        if (!direction_has(frontier->direction, side)) {
            continue;
        }
        const Adjacency rows = frontier->sides[side];
        EdgeIndex last = rows.starts[frontier->engine->projection->owned];
        for (size_t i = begin; i < end; i++) {
            EdgeRange row = adjacency_row(&rows, level[i]);
            const VertexIndex *neighbours = rows.neighbours + row.begin;
            if (row.end - row.begin > SHORT_ROW || row.begin + SHORT_ROW > last) {
                TRY(claim(frontier, findings, neighbours, row.end - row.begin));
            } else {
                memcpy(joined + count, neighbours, SHORT_ROW * sizeof *joined);
                count += row.end - row.begin;
            }
            if (count > JOINED - SHORT_ROW) {
                TRY(claim(frontier, findings, joined, count));
                count = 0;
            }
        }
    }
    TRY(claim(frontier, findings, joined, count));
    count_edges(frontier, findings, true);
    return true;
}

/* Runs a task over the level, in stretches of about as many edges as a small batch has rows. */
static bool sweep_level(Frontier *frontier, RangeTask *task) {
    Context *context = frontier->engine->context;
    size_t count = frontier->queue.count - level_begin(frontier);
    size_t tasks = frontier->level_edges * TASKS_PER_BATCH / context->chunk_sizes.batch_rows + 1;
    return threads_run_shares(context, count, count / tasks + 1, task, frontier);
}

/* A step top-down, on one thread if `alone` and otherwise on all. */
static bool claim_level(Frontier *frontier, bool alone) {
    frontier->alone = alone;
    TRY(alone ? claim_neighbours(frontier, 0, frontier->queue.count - level_begin(frontier), 0)
              : sweep_level(frontier, claim_neighbours));
    frontier->alone = false;
    return true;
}

/* Each trial times one streak of levels on one thread and one on all. Its other streaks go the way
 * that took less time for an edge. */
static bool claim_small_level(Frontier *frontier) {
    SharingTrial *trial = &frontier->trial;
    uint64_t step = trial->levels++ % (STREAKS_PER_TRIAL * STREAK_LEVELS);
    bool is_timed = step < 2 * STREAK_LEVELS;
    bool alone = is_timed ? step < STREAK_LEVELS
                          : trial->seconds[true] * trial->edges[false] <
                                trial->seconds[false] * trial->edges[true];

    double began = clock_seconds();
    TRY(claim_level(frontier, alone));
    if (is_timed && step % STREAK_LEVELS == 0) {
        trial->seconds[alone] = trial->edges[alone] = 0; /* This level fills the caches. */
    } else if (is_timed) {
        trial->seconds[alone] += clock_seconds() - began;
        trial->edges[alone] += (double)frontier->level_edges;
    }
    return true;
}

static bool step_by_claims(Frontier *frontier) {
    const Context *context = frontier->engine->context;
    bool is_small = frontier->level_edges < context->chunk_sizes.batch_rows * SMALL_BATCHES;
    TRY(is_small && context->threads > 1 ? claim_small_level(frontier)
                                         : claim_level(frontier, context->threads == 1));
    return context->ranks == 1 ||
           mail_read(frontier->mail, sizeof(VertexIndex), claim_listed, frontier);
}

/* Adds the owned vertices that were found, and are not yet reached, to the level. */
VECTORISED static bool admit_found(void *job, size_t begin, size_t end, int thread) {
    Frontier *frontier = job;
    Findings *findings = &frontier->findings[thread];
    for (size_t word = begin; word < end; word++) {
        make_room(frontier, findings, 64);
        VertexIndex *next = findings->vertices + findings->count;
        uint64_t fresh = frontier->found[word] & unreached(frontier, word);
        frontier->reached[word] |= fresh;
        for (; fresh; fresh &= fresh - 1) {
            *next++ = (VertexIndex)(word * 64) + (VertexIndex)__builtin_ctzll(fresh);
        }
        findings->count = (size_t)(next - findings->vertices);
    }
    count_edges(frontier, findings, false);
    return true;
}

static bool sweep_words(Frontier *frontier, size_t vertices, RangeTask *task) {
    Context *context = frontier->engine->context;
    return threads_run_ranges(context, bitmap_words(vertices),
                              divide_up(context->chunk_sizes.batch_rows, 64), task, frontier);
}

VECTORISED static bool mark_neighbours(void *job, size_t begin, size_t end, int thread) {
    const Frontier *frontier = job;
    const Projection *projection = frontier->engine->projection;
    const VertexIndex *level = frontier->queue.items + level_begin(frontier);
    size_t last = frontier->queue.count - level_begin(frontier) - 1;
    Findings *findings = &frontier->findings[thread];
    TRY(findings->marks || ALLOCATE_ZEROED(frontier->engine->arena, findings->marks,
                                           bitmap_words(mirrors_locals(&projection->mirrors))));
    uint64_t *marks = findings->marks;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency rows = frontier->sides[side];
        for (size_t i = begin; direction_has(frontier->direction, side) && i < end; i++) {
            __builtin_prefetch(rows.starts + level[SMALLER(i + 2 * ROWS_AHEAD, last)]);
            __builtin_prefetch(rows.neighbours + rows.starts[level[SMALLER(i + ROWS_AHEAD, last)]]);
            EdgeRange row = adjacency_row(&rows, level[i]);
#pragma GCC unroll 4
            for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
                bitmap_set(marks, rows.neighbours[edge]);
            }
        }
    }
    return true;
}

static bool unite_marks(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Frontier *frontier = job;
    uint64_t *found = frontier->found;
    memset(found + begin, 0, (end - begin) * sizeof *found);
    for (int other = 0; other < frontier->engine->context->threads; other++) {
        uint64_t *marks = frontier->findings[other].marks;
        for (size_t word = begin; marks && word < end; word++) {
            found[word] |= marks[word];
            marks[word] = 0;
        }
    }
    return true;
}

static bool step_by_marks(Frontier *frontier) {
    const Mirrors *mirrors = &frontier->engine->projection->mirrors;
    return sweep_level(frontier, mark_neighbours) &&
           sweep_words(frontier, mirrors_locals(mirrors), unite_marks) &&
           engine_collect_mirror_bits(frontier->engine, frontier->found) &&
           sweep_words(frontier, mirrors->owned, admit_found);
}

/* A vertex that looks for a parent, and what is left of its row. */
typedef struct ParentSearch {
    const VertexIndex *next;
    uint32_t left;
    VertexIndex vertex;
} ParentSearch;

ALWAYS_INLINE size_t list_searches(const Adjacency *rows, VertexIndex first, uint64_t sought,
                                   ParentSearch *searches) {
    size_t count = 0;
    for (; sought; sought &= sought - 1) {
        VertexIndex vertex = first + (VertexIndex)__builtin_ctzll(sought);
        EdgeRange row = adjacency_row(rows, vertex);
        searches[count] =
            (ParentSearch){rows->neighbours + row.begin, (uint32_t)(row.end - row.begin), vertex};
        __builtin_prefetch(searches[count].next);
        count += row.end > row.begin;
    }
    return count;
}

/* Each search tries its next `probes` neighbours, or its last again. Those that are to go on are
 * kept. When one would stop is too random to branch on. */
ALWAYS_INLINE size_t probe(const uint64_t *reached, uint64_t *found, ParentSearch *searches,
                           size_t count, uint32_t probes) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        ParentSearch search = searches[i];
        uint64_t hit = 0;
#pragma GCC unroll 4
        for (uint32_t k = 0; k < probes; k++) {
            VertexIndex neighbour = search.next[SMALLER(k, search.left - 1)];
            hit |= reached[neighbour / 64] >> neighbour % 64;
        }
        found[search.vertex / 64] |= (hit & 1) << search.vertex % 64;
        searches[kept] = (ParentSearch){search.next + probes, search.left - probes, search.vertex};
        kept += ~hit & (search.left > probes);
    }
    return kept;
}

/* Marks as found the vertices of some words that are not reached, but have a neighbour that is. */
ALWAYS_INLINE void find_parents(const Frontier *frontier, const Adjacency rows, size_t begin,
                                size_t end) {
    ParentSearch searches[BOTTOM_UP_WORDS * 64];
    size_t count = 0;
    for (size_t word = begin; word < end; word++) {
        count +=
            list_searches(&rows, (VertexIndex)(word * 64),
                          unreached(frontier, word) & ~frontier->found[word], searches + count);
    }
    count = probe(frontier->reached, frontier->found, searches, count, 1);
    while (count) {
        count = probe(frontier->reached, frontier->found, searches, count, PROBES);
    }
}

/* A reached neighbour of a vertex that is not reached can only be in the level. The in side goes
 * first, because its rows begin with the hubs. */
VECTORISED static bool search_bottom_up(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Frontier *frontier = job;
    memset(frontier->found + begin, 0, (end - begin) * sizeof *frontier->found);
    for (size_t word = begin; word < end; word += BOTTOM_UP_WORDS) {
        for (Side side = SIDES; side-- > SIDE_OUT;) {
            if (direction_has(direction_reverse(frontier->direction), side)) {
                find_parents(frontier, frontier->sides[side], word,
                             SMALLER(end, word + BOTTOM_UP_WORDS));
            }
        }
    }
    return true;
}

static bool step_bottom_up(Frontier *frontier) {
    VertexIndex owned = frontier->engine->projection->owned;
    return engine_update_mirror_bits(frontier->engine, frontier->reached) &&
           sweep_words(frontier, owned, search_bottom_up) &&
           sweep_words(frontier, owned, admit_found);
}

static bool close_level(Frontier *frontier) {
    TRY(VECTOR_PUSH(frontier->engine->arena, &frontier->levels, frontier->queue.count));
    frontier->level_edges = 0;
    for (int thread = 0; thread < frontier->engine->context->threads; thread++) {
        Findings *findings = &frontier->findings[thread];
        flush(frontier, findings);
        frontier->level_edges += findings->edges;
        findings->edges = 0;
    }
    frontier->queue.count = frontier->tail;
    return true;
}

bool frontier_open(Engine *engine, Direction direction, const Indexes *sources,
                   Frontier *frontier) {
    const Projection *projection = engine->projection;
    Arena *arena = engine->arena;
    EdgeSelection selection = {direction};
    TRY(joined_selection(engine, &selection) &&
        (selection.view || projection_require(engine->projection, direction)));
    *frontier =
        (Frontier){engine, selection.direction, edge_selection_sides(&selection, projection)};
    frontier->unexplored = projection->totals[KIND_VERTEX] +
                           projection->totals[KIND_EDGE] * (direction == DIRECTION_BOTH ? 2 : 1);
    TRY(ALLOCATE_ZEROED(arena, frontier->reached,
                        bitmap_words(mirrors_locals(&projection->mirrors))));
    TRY(ALLOCATE(arena, frontier->found, bitmap_words(mirrors_locals(&projection->mirrors))));
    TRY(VECTOR_RESERVE(arena, &frontier->queue, (size_t)projection->owned + 1));
    TRY(ALLOCATE_ZEROED(arena, frontier->findings, (size_t)engine->context->threads) &&
        (frontier->mail = mail_open(arena)));
    for (int thread = 0; thread < engine->context->threads; thread++) {
        frontier->findings[thread].thread = thread;
    }
    return claim_listed(frontier, sources->items, sources->count, 0, 0) && close_level(frontier);
}

bool frontier_keep(Frontier *frontier, Checkpoint *checkpoint) {
    const Mirrors *mirrors = &frontier->engine->projection->mirrors;
    return CHECKPOINT_KEEP(checkpoint, frontier->reached, bitmap_words(mirrors_locals(mirrors))) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &frontier->queue) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &frontier->levels) &&
           CHECKPOINT_KEEP(checkpoint, &frontier->tail, 1) &&
           CHECKPOINT_KEEP(checkpoint, &frontier->level_edges, 1) &&
           CHECKPOINT_KEEP(checkpoint, &frontier->unexplored, 1);
}

bool frontier_advance(Frontier *frontier, bool *ended) {
    const Projection *projection = frontier->engine->projection;
    Reducer level[] = {{REDUCE_SUM, .word = frontier->queue.count - level_begin(frontier)},
                       {REDUCE_SUM, .word = frontier->level_edges}};
    TRY(engine_reduce(frontier->engine, level, LENGTH(level)));
    *ended = level[0].word == 0;
    if (*ended) {
        return true;
    }
    frontier->engine->context->meter.supersteps++;
    frontier->unexplored -= level[0].word + level[1].word;
    uint64_t cost = level[1].word + level[0].word * ROW_COST;
    uint64_t scan = projection->totals[KIND_VERTEX] / SCAN_SHARE;
    bool bottom_up = frontier->sides[SIDE_OUT].starts && frontier->sides[SIDE_IN].starts &&
                     level[1].word > scan && cost * BOTTOM_UP_GAIN > frontier->unexplored;
    TRY(bottom_up              ? step_bottom_up(frontier)
        : level[1].word > scan ? step_by_marks(frontier)
                               : step_by_claims(frontier));
    return close_level(frontier);
}
