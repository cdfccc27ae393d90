/* Tarjan's algorithm (1972) without recursion, and with one number for each vertex (Pearce, 2016):
 * 0 before the search reaches it, then the least number that it is known to reach, and at last its
 * component, counted down from above all of those. */
#include "compute/tarjan.h"

#include "base/cancellation.h"

#define FIRST_COMPONENT (NOT_FOUND - 1)

enum {
    POLL_VERTICES = 1 << 14
};

typedef struct SearchFrame {
    EdgeIndex next;
    VertexIndex vertex;
    uint32_t number;
} SearchFrame;

typedef struct DepthSearch {
    Engine *engine;
    Adjacency rows;
    uint32_t *numbers;
    uint32_t open; /* How many vertices have been reached, and have no component. */
    uint32_t component;
    VECTOR(SearchFrame) path;

    /* Vertices with a component fill this from the start, and Tarjan's stack fills it from the
     * end. */
    VertexIndex *members;
    size_t finished;
    size_t waiting;
} DepthSearch;

/* Pops a component off the stack, once the search has left a vertex that reaches nothing earlier
 * than itself. */
ALWAYS_INLINE void close_component(DepthSearch *search, SearchFrame root, VertexIndex owned) {
    while (search->waiting < owned &&
           search->numbers[search->members[search->waiting]] >= root.number) {
        VertexIndex member = search->members[search->waiting++];
        search->numbers[member] = search->component;
        search->members[search->finished++] = member;
    }
    search->members[search->finished++] = root.vertex;
    search->numbers[root.vertex] = search->component--;
    search->open = root.number - 1;
}

ALWAYS_INLINE SearchFrame reach(DepthSearch *search, VertexIndex vertex) {
    search->numbers[vertex] = ++search->open;
    return (SearchFrame){search->rows.starts[vertex], vertex, search->open};
}

ALWAYS_INLINE bool search_from(DepthSearch *search, VertexIndex start, VertexIndex owned,
                               size_t *steps) {
    uint32_t *numbers = search->numbers;
    for (SearchFrame frame = reach(search, start);;) {
        TRY(++*steps % POLL_VERTICES || cancellation_poll(search->engine->context));
        EdgeIndex end = search->rows.starts[frame.vertex + 1];
        uint32_t least = numbers[frame.vertex];
        for (; frame.next < end; frame.next++) {
            uint32_t number = numbers[SMALLER(search->rows.neighbours[frame.next], owned)];
            if (number == 0) {
                break;
            }
            least = SMALLER(least, number);
        }
        numbers[frame.vertex] = least;
        if (frame.next < end) {
            SearchFrame parent = frame;
            frame = reach(search, search->rows.neighbours[frame.next]);
            if (search->path.count == search->path.capacity) {
                __typeof__(search->path) path = search->path; /* Lets `search` be in registers. */
                TRY(VECTOR_RESERVE(search->engine->arena, &path, 1));
                search->path = path;
            }
            search->path.items[search->path.count++] = parent;
            continue;
        }

        if (least == frame.number) {
            close_component(search, frame, owned);
        } else {
            search->members[--search->waiting] = frame.vertex;
        }
        if (search->path.count == 0) {
            return true;
        }
        frame = search->path.items[--search->path.count];
        frame.next++;
        numbers[frame.vertex] =
            SMALLER(numbers[frame.vertex], numbers[search->rows.neighbours[frame.next - 1]]);
    }
}

bool tarjan_run(Engine *engine, const Adjacency *rows, const uint64_t *left_out,
                LocalComponents *components) {
    VertexIndex owned = engine->projection->owned;
    DepthSearch search = {engine, *rows, .component = FIRST_COMPONENT, .waiting = owned};
    TRY(ALLOCATE_ZEROED(engine->arena, search.numbers, (size_t)owned + 1) &&
        ALLOCATE(engine->arena, search.members, owned));
    search.numbers[owned] = NOT_FOUND; /* It stands for all mirrors. */
    for (VertexIndex vertex = 0; left_out && vertex < owned; vertex++) {
        search.numbers[vertex] = bitmap_has(left_out, vertex) ? NOT_FOUND : 0;
    }

    size_t steps = 0;
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        TRY(search.numbers[vertex] || search_from(&search, vertex, owned, &steps));
    }
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        search.numbers[vertex] = FIRST_COMPONENT - search.numbers[vertex]; /* NOT_FOUND stays. */
    }
    arena_release(search.path.items);
    *components = (LocalComponents){FIRST_COMPONENT - search.component,
                                    search.numbers,
                                    {search.members, search.finished, owned}};
    return true;
}
