/* The beginnings of rows of ascending positions, as bitmaps. Hubs have the first positions, so on a
 * skewed graph most of a long row lies there, where a word holds many neighbours and one
 * instruction intersects them. */
#pragma once

#include "compute/engine.h"

enum {
    HUB_BITMAP_STRIDE = 4, /* A hub bitmap has a multiple of so many words. */
    HUB_BITMAP_WORDS = 256 /* The most words of a hub bitmap. */
};

typedef struct HubBitmap {
    const uint64_t *bits;
    uint32_t words;
    uint32_t count; /* How many of the row's first neighbours the bits stand for. */
} HubBitmap;

/* By owned vertex. Those past the end have none. */
typedef VECTOR(HubBitmap) HubBitmaps;

/* Local. Each row gets the hub bitmap that saves the most bytes, if any does. */
MUST_CHECK bool hub_bitmaps_build(Engine *engine, Arena *arena, const Adjacency *rows,
                                  HubBitmaps *hub_bitmaps);
