#include "compute/hub_bitmaps.h"

#include "base/threads.h"

enum {
    STRIDE_BITS = HUB_BITMAP_STRIDE * 64,
    STRIDE_COST = HUB_BITMAP_STRIDE * sizeof(uint64_t) / sizeof(VertexIndex), /* In neighbours. */
    ROWS_AT_ONCE = 1 << 10,
};

typedef struct BitmapBuild {
    const Adjacency *rows;
    HubBitmap *hub_bitmaps;
} BitmapBuild;

static HubBitmap choose_hub_bitmap(const Adjacency *rows, size_t vertex) {
    const VertexIndex *row = rows->neighbours + rows->starts[vertex];
    int64_t length = (int64_t)adjacency_degree(rows, (VertexIndex)vertex);
    int64_t best = 0;
    HubBitmap hub_bitmap = {0};
    for (int64_t i = STRIDE_COST; i < length && row[i] < HUB_BITMAP_WORDS * 64; i++) {
        uint32_t strides = row[i] / STRIDE_BITS + 1;
        int64_t saving = i + 1 - (int64_t)strides * STRIDE_COST;
        if (saving > best) {
            best = saving;
            hub_bitmap = (HubBitmap){NULL, strides * HUB_BITMAP_STRIDE, (uint32_t)i + 1};
        }
    }
    return hub_bitmap;
}

static bool choose_hub_bitmaps(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const BitmapBuild *build = job;
    for (size_t vertex = begin; vertex < end; vertex++) {
        build->hub_bitmaps[vertex] = choose_hub_bitmap(build->rows, vertex);
    }
    return true;
}

static bool fill_hub_bitmaps(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const BitmapBuild *build = job;
    for (size_t vertex = begin; vertex < end; vertex++) {
        HubBitmap hub_bitmap = build->hub_bitmaps[vertex];
        const VertexIndex *row = build->rows->neighbours + build->rows->starts[vertex];
        for (size_t i = 0; i < hub_bitmap.count; i++) {
            bitmap_set((uint64_t *)hub_bitmap.bits, row[i]);
        }
    }
    return true;
}

bool hub_bitmaps_build(Engine *engine, Arena *arena, const Adjacency *rows,
                       HubBitmaps *hub_bitmaps) {
    size_t count = engine->projection->owned;
    while (count && !choose_hub_bitmap(rows, count - 1).count) {
        count--;
    }
    BitmapBuild build = {rows};
    TRY(ALLOCATE(arena, build.hub_bitmaps, count) &&
        threads_run_ranges(engine->context, count, ROWS_AT_ONCE, choose_hub_bitmaps, &build));

    size_t words = 0;
    for (size_t vertex = 0; vertex < count; vertex++) {
        words += build.hub_bitmaps[vertex].words;
    }
    uint64_t *bits;
    TRY(ALLOCATE_ZEROED(arena, bits, words));
    for (size_t vertex = 0; vertex < count; vertex++) {
        build.hub_bitmaps[vertex].bits = bits;
        bits += build.hub_bitmaps[vertex].words;
    }
    *hub_bitmaps = (HubBitmaps){build.hub_bitmaps, count};
    return threads_run_ranges(engine->context, count, ROWS_AT_ONCE, fill_hub_bitmaps, &build);
}
